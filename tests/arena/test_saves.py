"""A game that is saved, loaded in another process and played on is exactly the game that was not."""

import json
import os
import re
import sys
from pathlib import Path
from random import Random

import pytest

from hotcue_arena import bot
from hotcue_arena.game import Arena
from hotcue_host import HotcueError

PLAYED_ON = 120


def play(arena):
    """One frame, described without the help of the code that saves."""
    arena.step(bot.play(arena))
    state = vars(arena.round) | {"random": hash(arena.round.random.getstate()[1])}
    entities = [(each, sorted(arena.world.values(each).items())) for each in arena.actors()]
    things = [(each, each.x, each.y) for each in arena.shots() + arena.pickups()]
    fields = [(each, sorted(vars(each.instance).items())) for each in arena.host.handles()]
    described = repr((arena.time, state, entities, things, fields, arena.effects, arena.host.faults))
    return re.sub(r" at 0x\w+", "", described)


def chapter(arena):
    if arena.round.director:
        return "intro"
    return next(
        (f"boss, {enemy.color}" for enemy in arena.enemies() if enemy.boss), f"wave {arena.round.wave}"
    )


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """From the intro to the boss's death: saves at random frames of each chapter, and what followed each."""
    folder, dice = tmp_path_factory.mktemp("saves"), Random(0)
    chapters, due, sequels = [], set(), {}
    with Arena(4, watch=False) as arena:
        while arena.round.wave < 6:
            frame = arena.host.frame
            if chapter(arena) not in chapters:
                chapters.append(chapter(arena))
                due |= {frame + offset for offset in dice.sample(range(190), 4 if frame == 0 else 1)}
            if frame in due:
                arena.host.save(folder / f"{frame}.json")
                sequels[str(frame)] = []
            if unfinished := [sequel for sequel in sequels.values() if len(sequel) < PLAYED_ON]:
                described = play(arena)
                for sequel in unfinished:
                    sequel.append(described)
            else:
                arena.step(bot.play(arena))
        assert not arena.host.faults
    assert chapters[0] == "intro" and sum(name.startswith("boss") for name in chapters) == 3
    return folder, sequels


@pytest.mark.parametrize("version", ["this Python", "another Python"])
def test_a_loaded_game_goes_on_exactly(need, python, unbroken, version):
    executable = sys.executable
    if version == "another Python":
        executable = need(os.environ.get("HOTCUE_OTHER_PYTHON"), "HOTCUE_OTHER_PYTHON, a Python with Hotcue")
    folder, sequels = unbroken
    loaded = json.loads(python(__file__, folder, executable=executable))
    for frame, sequel in sequels.items():
        for expected, got in zip(sequel, loaded[frame], strict=False):
            assert got == expected, f"after the save of frame {frame}"


def test_a_save_with_a_damaged_round_is_refused():
    with Arena(watch=False) as arena:
        saved, before = arena.host.snapshot(), arena.round
        with pytest.raises(HotcueError, match="score"):
            arena.host.restore(saved.replace(b'"score":0', b'"score":"0"'))
        assert arena.round is before


if __name__ == "__main__":
    sequels = {}
    for file in Path(sys.argv[1]).glob("*.json"):
        with Arena(99, watch=False) as arena:
            arena.host.load(file)
            sequels[file.stem] = [play(arena) for _ in range(PLAYED_ON)]
    print(json.dumps(sequels))
