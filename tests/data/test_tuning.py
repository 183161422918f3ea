import json

import pytest

from hotcue_host.data import Option, Property, Tuning
from hotcue_host.errors import HotcueError

FILES = {"game/tuning.toml": "[guard]\nspeed = 2", "game/levels/ice.toml": "tuning.guard.speed = 3"}
OPTIONS = {
    "game/_options.toml": 'volume = {category = "audio", default = 80, min = 0, max = 100}',
    "mod/_options.toml": 'corpses = {default = true, scope = "profile"}',
}


def test_the_strongest_layer_wins(tree):
    tuning = Tuning(tree.load(FILES), arguments=["guard.speed=5"])
    tuning.declare("guard.speed", Property(default=1.0))
    tuning.set_level(("levels", "ice"))
    tuning.set("guard.speed", 4)
    assert [value for _, value in tuning.why("guard.speed")] == [5, 4, 3, 2, 1]
    tuning.unset("guard.speed", "command line")
    tuning.unset("guard.speed")
    assert tuning["guard.speed"] == 3
    tuning.set_level(None)
    assert tuning.group("guard") == {"speed": 2}


def test_files_are_live_and_held_to_declarations(tree):
    data, heard = tree.load(FILES), []
    tuning = Tuning(data)
    tuning.declare("guard.speed", Property(default=1, max=9))
    tuning.subscribe(heard.append)
    data.refresh(tree.write({"game/tuning.toml": "[guard]\nspeed = 7"}))
    (error,) = data.refresh(tree.write({"game/tuning.toml": "[guard]\nspeed = 70"})).errors
    assert (tuning["guard.speed"], heard, error.line) == (7, [{"guard.speed"}], 2)
    with pytest.raises(HotcueError, match="at most 9"):
        tuning.set("guard.speed", 10)


def test_debug_variables_need_no_declaration_and_are_not_saved(tmp_path):
    tuning = Tuning(folder=tmp_path, arguments=["paths=TRUE", "name = Ada", "zoom=1.5"])
    tuning.set("god", True)
    assert dict(tuning) == {"paths": True, "name": "Ada", "zoom": 1.5, "god": True}
    assert (tuning.get("other", 3), list(tmp_path.iterdir())) == (3, [])
    assert tuning.asked == {"other": 3}
    with pytest.raises(HotcueError, match="name=value"):
        Tuning(arguments=["god"])


def test_options_are_saved_globally_or_by_profile(tree):
    data, folder = tree.load(OPTIONS, "mod"), tree.path / "saves"
    tuning = Tuning(data, folder=folder, profile="../a")
    tuning.set("volume", 10)
    tuning.set("corpses", False)
    again = Tuning(data, folder=folder, profile="../a")
    assert json.loads(again.analytics()) == {
        "global": {"audio": {"volume": 10}},
        "profile": {"general": {"corpses": False}},
    }
    again.set_profile("b")
    assert dict(again) == {"volume": 10, "corpses": True}
    assert len(list(folder.glob("profiles/*"))) == 1


def test_saved_options_that_no_longer_fit_are_passed_over_but_kept(tree):
    (file,) = tree.write({"saves/options.json": '{"volume": 500, "gone.mod": 1}'})
    tuning = Tuning(tree.load(OPTIONS), folder=file.parent)
    assert tuning["volume"] == 80
    assert "at most 100" in str(tuning.errors[0])
    tuning.set("volume", 1)
    assert (json.loads(file.read_text()), tuning.errors) == ({"volume": 1, "gone.mod": 1}, ())


def test_a_damaged_options_file_is_set_aside(tree):
    (file,) = tree.write({"saves/options.json": '{"volume": 5,,}'})
    tuning = Tuning(folder=file.parent)
    tuning.declare("volume", Option(default=80))
    assert (tuning["volume"], tuning.errors[0].line) == (80, 1)
    tuning.set("volume", 1)
    assert file.with_suffix(".damaged").read_text() == '{"volume": 5,,}'
