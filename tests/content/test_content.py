import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hotcue_host.content import problems
from hotcue_host.data import Option, Resources

GUARD = """
from hotcue import tunable

REACH = tunable(5, min=1, max=9)

class Guard:
    speed = tunable(40.0, min=0, max=200)
    post = "gate"

    def OnEvent(self, event):
        return REACH

def CreateInstance():
    return Guard()
"""
FILES = {"mods/guard.py": GUARD, "data/foes.csv": "id,extends,hp\ngrunt,,10\nbrute,grunt,\n"}
HARD = {"mods/hard/data/foes/grunt.toml": "hp = 15"}


def test_data_and_tuning_alone_import_neither_numpy_nor_the_world(play):
    folder = play(FILES | {"data/tuning.toml": "guard.speed = 7"}).folder
    code = """
import sys
from hotcue_host import Host
with Host("test", lambda owner: None, mods="mods", data="data") as host:
    print(host.attach(1, "guard").instance.speed, host.data["foes", "brute"]["hp"])
    host.tick(0.1)
    host.reload()
print("numpy" in sys.modules, "hotcue_host.world" in sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert run.stdout.split() == ["7.0", "10", "False", "False"], run.stderr


def test_a_mods_data_comes_and_goes_with_the_mod(play):
    game = play(FILES)
    brute = game.world.spawn("brute")
    game.edit(HARD)
    assert (brute.hp, game.world.why(brute, "hp")[0].mod) == (15, "hard")
    game.host.catalog.disable("hard")
    game.host.reload()
    assert brute.hp == 10


def test_edits_in_several_roots_are_one_transaction(play):
    game, heard = play(FILES | HARD), []
    game.host.data.subscribe(heard.append)
    game.edit({"data/foes/imp.toml": "hp = 1", "mods/hard/data/foes/grunt.toml": 'extends = "imp"'})
    assert [set(changes.entries) for changes in heard] == [{("foes", id) for id in ("imp", "grunt", "brute")}]


def test_a_typo_changes_nothing_and_is_one_fault(play):
    game = play(FILES)
    brute = game.world.spawn("brute")
    game.edit({"data/foes.csv": "id,extends,hp\ngrunt,,1O\nbrute,grunt,40\n"})
    game.host.reload()
    assert brute.hp == 10
    assert "foes.csv, line 2" in game.fault()
    game.replace("data/foes.csv", "1O", "10")
    assert brute.hp == 40


def test_a_flood_of_errors_is_a_few_faults(play):
    game = play({"data/foes.csv": "id,extends\n" + "".join(f"foe{n},nobody\n" for n in range(500))})
    *first, last = game.host.faults
    game.host.faults.clear()
    assert (len(first), last.cause) == (20, "480 more errors are in host.data.errors")


def test_the_watcher_brings_data_and_assets_unasked(play):
    game = play(FILES | HARD | {"data/icon.txt": "old"}, watch=True)
    icon = Resources(game.host.data, Path.read_text, "?").acquire("icon.txt")
    brute = game.world.spawn("brute")
    game.write({"mods/hard/data/foes/grunt.toml": "hp = 99", "data/icon.txt": "new"})
    deadline = time.monotonic() + 20
    while (brute.hp, icon.value) != (99, "new") and time.monotonic() < deadline:
        time.sleep(0.005)
        game.host.tick(0.01)
    assert (brute.hp, icon.value) == (99, "new")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('behaviors = ["gaurd"]', "Did you mean 'guard'?"),
        ("behaviors.guard.sped = 1", "Did you mean 'speed'?"),
        ("behaviors.guard.speed = 900", "speed must be at most 200"),
        ('traits = ["frozn"]', "Did you mean 'frozen'?"),
    ],
)
@pytest.mark.parametrize("spawned", [False, True])
def test_an_edit_is_held_to_the_code_that_it_names(play, line, message, spawned):
    game = play(FILES | {"data/traits.toml": "[frozen]"})
    if spawned:
        game.world.spawn("brute")
    game.edit({"data/foes/grunt.toml": f"hp = 1\n{line}"})
    fault = game.fault()
    assert "grunt.toml, line 2" in fault and message in fault
    assert game.host.data["foes", "brute"]["hp"] == 10


def test_a_refused_file_applies_once_the_code_has_caught_up(play):
    game = play(FILES)
    game.edit({"data/foes/grunt.toml": "behaviors.guard.shift = 2"})
    assert "no parameter 'shift'" in game.fault()
    game.replace("mods/guard.py", 'post = "gate"', "shift = 1")
    assert game.host.handles(game.world.spawn("grunt"))[0].instance.shift == 2


def test_tuning_sets_tunables_beneath_parameters_and_above_defaults(play):
    game = play(FILES | {"data/tuning.toml": "[guard]\nspeed = 50"})
    host = game.host
    plain, given = host.attach(1, "guard").instance, host.attach(2, "guard", speed=1.0).instance
    assert (plain.speed, given.speed) == (50, 1)
    game.replace("mods/guard.py", "40.0", "45.0")
    host.tuning.set_arguments(["guard.speed=60"])
    assert (plain.speed, given.speed) == (60, 1)
    assert host.tuning.why("guard.speed") == [("command line", 60), ("game", 50), ("default", 45)]
    host.tuning.set_arguments([])
    game.edit({"data/tuning.toml": "[guard]\nspeed = 500"})
    assert "tuning.toml, line 2" in game.fault()
    assert plain.speed == 50
    game.edit({"data/tuning.toml": None})
    assert plain.speed == 45
    game.replace("mods/guard.py", "45.0", "46.0")
    assert (plain.speed, given.speed) == (46, 1)


def test_tuning_sets_a_modules_constant(play):
    game = play(FILES)
    game.host.attach(1, "guard")
    game.host.tuning.set("guard.REACH", 8)
    game.replace("mods/guard.py", "tunable(5", "tunable(6")
    assert game.host.ask(1, "reach") == 8
    game.host.tuning.unset("guard.REACH")
    game.replace("mods/guard.py", "tunable(6", "tunable(7")
    assert game.host.ask(1, "reach") == 7


def test_an_option_may_be_a_tunable(play, tmp_path):
    for expected in (30, 35):
        host = play(FILES).host
        host.tuning.set_folder(tmp_path / "settings")
        host.tuning.declare("guard.speed", Option(default=30.0))
        assert host.attach(1, "guard").instance.speed == expected
        host.tuning.set("guard.speed", 35)


def test_a_misspelt_tunable_names_its_line(play):
    game = play(FILES | {"data/tuning.toml": "[guard]\ndraw_paths = true\nsped = 50"})
    game.host.attach(1, "guard")
    assert "line 3: guard.sped: guard has no tunable 'sped'. Did you mean 'speed'?" in game.fault()


def test_an_edit_that_misspells_a_tunable_changes_nothing(play):
    game = play(FILES | {"data/tuning.toml": "[guard]\nspeed = 50"})
    guard = game.host.attach(1, "guard").instance
    game.replace("data/tuning.toml", "speed", "sped")
    assert ("tuning.toml, line 2" in game.fault(), guard.speed) == (True, 50)


def test_hotcue_check_lists_data_problems_and_fails(play):
    project = '[tool.hotcue]\ngame = "test"\nmods = ["mods"]\ndata = ["data"]'
    mistakes = {
        "data/loops.toml": 'a.extends = "b"\nb.extends = "a"',
        "data/foes/imp.toml": 'extends = "grnt"',
        "data/items.toml": "key.weight = 1\nmap.weight = 2\norb.wieght = 3",
        "mods/soft/data/foes/grunt.toml": "hp = 5",
    }
    game = play(FILES | HARD | mistakes | {"pyproject.toml": project})
    game.host.faults.clear()
    command = [sys.executable, "-m", "hotcue_host.cli", "check"]
    run = subprocess.run(command, cwd=game.folder, capture_output=True, text=True)
    for expected in (
        r"loops.toml, line 1 .* in a cycle",
        r"imp.toml, line 1 .* Did you mean 'grunt'",
        r"items.toml, line 3 .* Did you mean 'weight'",
        r"grunt.toml, line 1 .* soft sets hp to 5, but hard",
    ):
        assert re.search(expected, run.stdout), run.stdout
    assert (run.returncode, "4 problems" in run.stdout) == (1, True)


def test_problems_lists_every_kind_of_mistake_with_its_line(play):
    game = play(
        FILES
        | HARD
        | {
            "mods/soft/data/foes/grunt.toml": "hp = 5",
            "data/_kinds.toml": 'items.properties.icon.asset = "icons/{id}.png"',
            "data/items/key.toml": "weight = 1",
            "data/foes/imp.toml": 'extends = "grunt"\nbehaviors.guard.psot = "wall"',
            "data/foes/wisp.toml": 'extends = "imp"\nbehaviors = ["fly"]',
            "data/tuning.toml": "[guard]\nsped = 1\nspeed = -1",
        }
    )
    found = {(Path(each.file).name, each.line): each.cause for each in problems(game.host)}
    expected = {
        ("grunt.toml", 1): "soft sets hp to 5, but hard sets hp to 15",
        ("key.toml", 1): "there is no asset icons/key.png",
        ("imp.toml", 2): "Did you mean 'post'?",
        ("wisp.toml", 2): "has no behavior 'fly'",
        ("tuning.toml", 2): "Did you mean 'speed'?",
        ("tuning.toml", 3): "must be at least 0",
    }
    assert found.keys() == expected.keys()
    assert all(expected[place] in cause for place, cause in found.items()), found
