"""The simulation, with no window."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from urllib.request import ProxyHandler, build_opener

import pytest

from hotcue_arena import DATA, bot
from hotcue_arena.game import Arena
from hotcue_arena.news import News
from hotcue_arena.state import Input


@pytest.fixture
def arena(tmp_path):
    """A round with no intro, on a copy of the data and an empty folder of mods."""
    (tmp_path / "mods").mkdir()
    data = shutil.copytree(DATA, tmp_path / "data")
    with Arena(1, mods=[tmp_path / "mods"], data=data, watch=False) as arena:
        arena.restart()
        yield arena


def play(arena, frames, input=None):
    for _ in range(frames):
        arena.step(input or bot.play(arena))


def edit(arena, file, old, new):
    """Gives the number of the line that was edited."""
    path = arena.data_folder / file
    text = path.read_text()
    path.write_text(text.replace(old, new, 1))
    arena.host.reload()
    return text[: text.index(old)].count("\n") + 1


def add_mod(arena, name, method):
    source = f"class Mod:\n    def Initialize(self, api):\n        self.api = api\n    {method}\n"
    (arena.data_folder.parent / "mods" / f"{name}.py").write_text(
        f"{source}def CreateInstance(): return Mod()\n"
    )
    arena.host.reload()


def test_a_player_who_stands_still_dies_and_can_play_again(arena):
    while arena.round.died_at is None:
        play(arena, 1, Input())
        assert arena.time < 30
    play(arena, 70, Input())
    play(arena, 1, Input(presses=("confirm",)))
    assert (arena.round.deaths, arena.round.player.wounds, arena.enemies()) == (1, 0, [])
    assert not arena.host.faults


def test_a_dash_is_fast_and_safe(arena):
    player, x = arena.round.player, arena.round.player.x
    play(arena, 1, Input(1, 0, presses=("dash",)))
    assert not arena.combat.hurt(player, 10)
    play(arena, 20, Input())
    assert player.x - x > 120
    assert arena.combat.hurt(player, 10)


def test_a_power_up_lasts_for_its_seconds(arena):
    player = arena.round.player
    edit(arena, "powerups.csv", "spreading,10", "spreading,1")
    arena.world.spawn("powerups/fan", x=player.x, y=player.y, expires=9.0)
    play(arena, 2, Input())
    play(arena, 1, Input(aim=0, fire=True))
    assert len(arena.shots()) == 5
    play(arena, 60, Input())
    assert player.weapon == "blaster"


def test_an_edit_to_a_weapon_reaches_shots_in_flight(arena):
    play(arena, 1, Input(aim=0, fire=True))
    [shot] = arena.shots()
    x = shot.x
    edit(arena, "weapons.csv", "blaster,10,860", "blaster,10,60")
    play(arena, 1, Input())
    assert shot.x - x == pytest.approx(1, abs=0.01)


def test_an_edit_to_a_prototype_reaches_its_live_behaviors(arena):
    play(arena, 110, Input())
    [handle] = arena.host.handles(arena.enemies()[0])
    timer = handle.instance.timer
    edit(arena, "actors/grunt.toml", '["grunt"]', "{ grunt = { speed = 5.0 } }")
    assert (handle.instance.speed, handle.instance.timer) == (5.0, timer)


@pytest.mark.parametrize(
    ("file", "old", "new", "advice"),
    [
        ("weapons.csv", "860", "86o", "86o"),
        ("weapons.csv", "0.15,1,", "0.15,0,", "pellets"),
        ("waves.csv", "2c,2,east", "2c,2,eats", "Did you mean 'east'?"),
        ("waves.csv", "east,orb", "east,orbb", "Did you mean 'orb'?"),
        ("actors/orb.toml", "health", "helth", "Did you mean 'health'?"),
        ("actors/orb.toml", '["orb"]', '["orbs"]', "Did you mean 'orb'?"),
        ("actors/orb.toml", "shape = []", "shape = [1, 2]", "each corner"),
        ("actors/orb.toml", '"#c58bff"', '"purple"', "purple"),
        ("rules.toml", '"pit"', '"pitt"', "Did you mean 'pit'?"),
        ("levels/pit.tmx", 'x="880"', 'x="88o"', "88o"),
        ("levels/pit.tmx", 'type="cue"', 'type="cuee"', "Did you mean 'cue'?"),
    ],
)
def test_a_typo_changes_nothing_and_names_its_line(arena, file, old, new, advice):
    before = {key: dict(arena.host.data[key]) for key in arena.host.data}
    line = edit(arena, file, old, new)
    [fault] = arena.host.faults
    assert (fault.file, fault.line) == (str(arena.data_folder / file), line)
    assert advice in fault.cause
    assert {key: dict(arena.host.data[key]) for key in arena.host.data} == before


def test_a_behavior_that_no_prototype_names_joins_as_a_guest(arena):
    add_mod(arena, "drifter", "def Run(self): self.api.move(1, 0)")
    play(arena, 31, Input())
    assert [handle.name for handle in arena.host.handles()] == ["drifter"]


@pytest.mark.parametrize(
    "call",
    ["move(float('nan'), 0)", "strike(-1, 1)", "shoot(0, 'nil')", "tint('red')", "pose(1)", "spawn('nil')"],
)
def test_a_bad_call_is_the_fault_of_the_behavior_that_made_it(arena, call):
    add_mod(arena, "rogue", f"def Run(self): self.api.{call}")
    play(arena, 40, Input())
    assert [(fault.behavior, fault.line) for fault in arena.host.faults] == [("rogue", 4)]


def test_numpy_numbers_from_a_behavior_can_be_drawn(need, arena):
    need(find_spec("pygame"), "pygame-ce")
    from hotcue_arena.window import Picture

    picture = Picture(arena, News())
    add_mod(
        arena, "vector", "def Run(self): from numpy import float32 as f; self.api.strike(f(900), f(3), 360)"
    )
    while not arena.round.player.wounds:
        play(arena, 1, Input())
        assert arena.time < 1
    picture.advance()
    picture.draw()


def test_a_broken_scene_does_not_hold_the_player(arena):
    add_mod(arena, "scene", "async def Run(self): self.api.begin_scene(); 1 / 0")
    play(arena, 40, Input())
    assert arena.round.director and len(arena.host.faults) == 1
    play(arena, 1, Input(presses=("skip",)))
    assert arena.round.director is None


def test_a_destroyed_player_is_a_death(arena):
    arena.world.spawn("powerups/fan", x=arena.round.player.x, y=arena.round.player.y, expires=9.0)
    play(arena, 150, Input())
    arena.world.destroy(arena.round.player)
    play(arena, 200)
    assert arena.round.player and not arena.host.faults


def test_a_seed_gives_one_game_whether_or_not_it_is_drawn(need, python, tmp_path):
    need(find_spec("pygame"), "pygame-ce")
    demo = ("-m", "hotcue_host.cli", "demo", "--headless", "--frames", 600, "--seed")
    summary = python(*demo, 5, PYTHONHASHSEED="1")
    assert "Grunt" in summary and "faults: 0" in summary
    assert python(*demo, 5, "--screenshot", "last.png", PYTHONHASHSEED="2") == summary
    assert (tmp_path / "last.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("hide", "reason"), [("", "there is no display"), ("sys.modules['pygame'] = None", "pygame-ce is not")]
)
def test_with_no_window_the_demo_shows_a_swap(need, python, hide, reason):
    need(hide or find_spec("pygame"), "pygame-ce")
    told = python("-c", f"import sys, hotcue_host.cli as cli; {hide}\ncli.main()", "demo", "--frames", 60)
    assert told.startswith(f"No window: {reason}")
    assert "walks 115 pixels a second" in told and told.endswith("walks 345 pixels a second\n")


def test_headless_with_the_inspector_plays_until_stopped(need, tmp_path):
    need(find_spec("uvicorn"), "hotcue[inspector]")
    command = [sys.executable, "-m", "hotcue_host.cli", "demo", "--headless", "--inspect"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url, direct = demo.stdout.readline().split()[-1], build_opener(ProxyHandler({}))
            while (state := json.load(direct.open(f"{url}api/state")))["frame"] < 5:
                pass
            assert state["game"] == "arena" and state["rewind"]
        finally:
            demo.kill()
