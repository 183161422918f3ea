"""The games in docs/examples run, each from a copy whose mods the test may edit."""

import re
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture
def example(tmp_path):
    return lambda name: shutil.copytree(EXAMPLES / name, tmp_path / name) / f"{name}.py"


def test_pygame_sheep_that_reach_the_pen_lose_their_behaviors(need, example, python):
    need(find_spec("pygame"), "pygame-ce")
    game = example("sheep")
    assert python(game, 30).endswith("12 sheep at large, 12 behaviors, 0 faults\n")
    mod = game.parent / "mods" / "grazer.py"
    step = "self.heading * self.speed * (1 + 6 * self.fright) * dt"
    mod.write_text(mod.read_text().replace(step, "Vector2(25, 0)"))
    assert python(game, 30).endswith("3 sheep at large, 3 behaviors, 0 faults\n")


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="arcade has no wheels for it")
def test_arcade_slimes_turn_at_the_wall_and_shoot(need, example, python, display):
    need(find_spec("arcade"), "arcade")
    assert re.search(r"\(136, 440\), [1-9] lasers, 0 faults", python(example("slimes"), 200, **display))


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="Panda3D has no wheels for it")
def test_panda_walks_its_round(need, example, python):
    need(find_spec("panda3d"), "panda3d")
    assert python(example("patrol"), 340).endswith("panda at (6, 6), 0 faults\n")


def test_dungeon_goes_by_turns(example, python):
    told = python(example("dungeon"), "wait", "wait", "wait", "hit", "confuse", *["hit"] * 12)
    assert told.count("The ogre reels.") == 3
    assert "The ogre strikes." in told.rpartition("reels")[2]
    assert told.endswith("You win.\n")


def test_maze_ghosts_catch_a_careless_player(example, python):
    *board, status = python(example("maze"), 200).splitlines()
    assert board[0] == "#" * 19
    assert re.fullmatch(r"score [1-9]\d+, caught [1-9]\d*, faults 0", status)
