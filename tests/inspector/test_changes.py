import os
import zipfile

import pytest

SPEED = ["tuning", "guard.speed"]
HP = ["data", "actors", "enemy", "hp"]
DELAY = ["data", "weapons", "bow", "fire_delay"]
OVERRIDES = "mods/inspector-overrides/data"


def test_a_drag_acts_at_once_and_is_one_undo(game):
    guard = game.host.attach("north", "guard").instance
    for speed in (50, 60, 70):
        game.post("set", address=SPEED, value=speed, gesture="drag")
        assert (guard.speed, type(guard.speed)) == (speed, float)
    assert game.get("state").items() >= {"undo": "guard.speed", "unsaved": 1}.items()
    game.post("undo")
    assert (guard.speed, game.get("state")["unsaved"]) == (40, 0)
    game.post("redo")
    assert guard.speed == 70


def test_each_kind_of_value_is_set_and_undone(game):
    sentry = game.host.world.spawn("sentry")
    guard = game.host.handles(sentry)[0].instance
    game.host.tick(0.25)
    readers = {
        ("data", "actors", "enemy", "hp"): lambda: sentry.hp,
        ("property", "#1", "hp"): lambda: sentry.hp,
        ("field", "#1", "guard", "walked"): lambda: guard.walked,
        ("field", "#1", "guard", "speed"): lambda: guard.speed,
        ("tuning", "guard.PATIENCE"): lambda: game.host.ask(sentry, "patience"),
        ("tuning", "debug.level"): lambda: game.host.tuning.get("debug.level", 1),
    }
    for address, read in readers.items():
        before = read()
        game.post("set", address=address, value=5)
        assert read() == 5
        game.post("undo")
        assert read() == before
    assert (vars(sentry), game.host.handles(sentry)[0].params.get("speed")) == ({}, None)


def test_a_field_that_is_reset_follows_the_tuning(game):
    guard = game.host.handles(game.host.world.spawn("sentry"))[0].instance
    game.run("set #1.guard.speed 5"), game.run("set guard.speed 90")
    assert guard.speed == 5
    game.run("reset #1.guard.speed")
    assert guard.speed == 90


def test_a_debug_variable_appears_once_the_game_asks_for_it(game):
    game.host.tuning.get("debug.paths", False)
    assert game.get("groups")["config"] == ["debug"]
    assert game.get("tuning", group="debug")["values"][0]["value"] is False
    assert game.save(["tuning", "debug.paths"], True) == "data/tuning.toml"
    assert game.read("data/tuning.toml") == "[debug]\npaths = true\n"


@pytest.mark.parametrize(
    ("address", "value", "message"),
    [
        (SPEED, 201, "at most 200"),
        (SPEED, "fast", "must be a number"),
        (["tuning", "guard.sped"], 5, "Did you mean 'guard.speed'"),
        (HP, 1.5, "whole number"),
        (["data", "actors", "enemi", "hp"], 5, "Did you mean 'enemy'"),
        (["field", "#1", "guard", "mood"], 3, "must be text"),
        (["field", "#1", "guard", "api"], 3, "no field 'api'"),
        (["property", "#1", "_id"], 3, "cannot be called"),
        (["property", "#9", "hp"], 3, "gone"),
        (["nothing"], 3, "not the address"),
    ],
)
def test_a_bad_value_changes_nothing(game, address, value, message):
    game.host.world.spawn("sentry")
    assert message in game.refusal("set", address=address, value=value)
    assert game.get("state").items() >= {"undo": None, "unsaved": 0, "faults": 0}.items()


@pytest.mark.parametrize(
    ("address", "value", "file", "old", "new"),
    [
        (SPEED, 55, "mods/guard.py", "(40.0,", "(55.0,"),
        (["tuning", "guard.PATIENCE"], 4, "mods/guard.py", "(3,", "(4,"),
        (HP, 25, "data/actors.toml", "hp = 10", "hp = 25"),
        (DELAY, 0.75, "data/weapons.csv", "4,0.5", "4,0.75"),
        (["data", "actors", "sentry", "hp"], 7, "data/actors.toml", '["guard"]\n', '["guard"]\nhp = 7\n'),
    ],
)
def test_saving_changes_only_the_value(game, address, value, file, old, new):
    game.host.world.spawn("sentry")
    before = game.files()
    assert game.save(address, value) == file
    assert game.files() == before | {
        game.folder / file: before[game.folder / file].replace(old.encode(), new.encode())
    }
    assert game.get("state").items() >= {"unsaved": 0, "faults": 0}.items()


def test_undo_after_saving_is_a_new_live_change(game):
    guard = game.host.attach("north", "guard")
    game.save(SPEED, 55)
    assert (guard.instance.speed, game.host.tuning.why("guard.speed")) == (55, [("default", 55)])
    game.post("undo")
    assert (guard.instance.speed, game.get("unsaved")["unsaved"][0]["was"]) == (40, {"value": 55})


def test_several_values_go_into_one_file(game):
    game.run("set actors/enemy.hp 11"), game.run("set actors/crate.hp 12"), game.run("save")
    assert [line for line in game.read("data/actors.toml").split("\n") if "hp" in line] == [
        "hp = 11  # low",
        "hp = 12",
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_a_spreadsheet_keeps_its_encoding_and_its_ways(start, encoding):
    table = 'Waffen;;\r\nID;Näme;Fire Delay\r\nbow;"Bogen; groß";0,5\r\nsling;Schleuder;1\r\n'
    game = start({"data/weapons.csv": table.encode(encoding)})
    game.save(DELAY, 1.25)
    assert (game.folder / "data/weapons.csv").read_bytes() == table.replace("0,5", "1,25").encode(encoding)


@pytest.mark.parametrize(
    ("address", "file"), [(SPEED, "mods/guard.py"), (HP, "data/actors.toml"), (DELAY, "data/weapons.csv")]
)
def test_a_file_changed_meanwhile_is_not_overwritten(game, address, file):
    game.post("set", address=address, value=77)
    game.write(file, theirs := game.read(file) + "# mine\n")
    assert game.refusal("save", address=address).startswith("409")
    assert (game.read(file), game.get("unsaved")["unsaved"][0]["value"]) == (theirs, 77)
    game.post("save", address=address, anyway=True)
    assert "77" in game.read(file) and game.read(file).endswith("# mine\n")


def test_nor_is_a_value_that_the_game_had_not_yet_loaded(game):
    game.host.attach("north", "guard")
    game.write("mods/guard.py", theirs := game.read("mods/guard.py").replace("40.0", "45.0"))
    game.post("set", address=SPEED, value=77)
    assert game.refusal("save", address=SPEED).startswith("409")
    assert (game.read("mods/guard.py"), game.host.tuning["guard.speed"]) == (theirs, 77)


def test_a_tunable_in_init_is_there_before_any_instance(start):
    bell = (
        "from hotcue import tunable\nclass Bell:\n    def __init__(self):\n        self.pitch = tunable(1)\n"
    )
    game = start({"mods/bell.py": bell + "CreateInstance = Bell\n"})
    assert [row["name"] for row in game.get("tuning", group="bell")["values"]] == ["bell.pitch"]
    assert game.save(["tuning", "bell.pitch"], 2) == "mods/bell.py"


def test_a_tuning_file_that_sets_it_is_where_it_goes(start):
    game = start(
        {
            "data/tuning.toml": "guard.speed = 50 # tuned\n",
            "data/levels/ice.toml": "tuning.guard.speed = 20\n",
        }
    )
    assert game.save(SPEED, 60) == "data/tuning.toml"
    game.host.tuning.set_level(("levels", "ice"))
    assert game.save(SPEED, 10) == "data/levels/ice.toml"
    assert game.read("data/tuning.toml") == "guard.speed = 60.0 # tuned\n"


def test_a_formula_is_kept_and_overridden(game):
    game.write("mods/guard.py", theirs := game.read("mods/guard.py").replace("40.0", "8.0 * 5"))
    assert game.save(SPEED, 60) == f"{OVERRIDES}/tuning.toml"
    assert game.read("mods/guard.py") == theirs


def test_another_format_gets_a_patch_beside_it(start):
    game = start({"data/spells/fire.json": '{"heat": 3}', "data/weapons.csv": "id,label\nbow,Bow\n"})
    assert game.save(["data", "spells", "fire", "heat"], 4) == "data/spells/fire.tuned.toml"
    assert game.save(["data", "weapons", "bow", "label"], "=1+1") == "data/weapons.tuned.toml"


def package(game):
    info = "hotcue_watch-1.0.dist-info"
    files = {
        "watchman/__init__.py": game.read("mods/guard.py"),
        "watchman/data/spells.toml": "[fire]\nheat = 3\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: hotcue-watch\nVersion: 1.0\n",
        f"{info}/INSTALLER": "pip\n",
        f"{info}/entry_points.txt": "[hotcue.castle]\nwatchman = watchman\n",
    }
    return files | {f"{info}/RECORD": "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])}


@pytest.mark.parametrize("form", ["installed", "wheel"])
def test_a_package_is_never_edited(start, game, form, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(game.folder / "cache"))
    if form == "wheel":
        with zipfile.ZipFile(game.folder / "mods/hotcue_watch-1.0-py3-none-any.whl", "w") as wheel:
            for name, text in package(game).items():
                wheel.writestr(name, text)
    else:
        for name, text in package(game).items():
            game.write(f"site/{name}", text)
        monkeypatch.syspath_prepend(game.folder / "site")
    game = start()
    game.host.attach("north", "watchman")
    before = game.files()
    assert game.save(["tuning", "watchman.speed"], 60) == f"{OVERRIDES}/tuning.toml"
    assert game.save(["data", "spells", "fire", "heat"], 4) == f"{OVERRIDES}/spells.toml"
    assert before.items() <= game.files().items()
    again = start().host
    assert (again.attach("north", "watchman").instance.speed, again.data["spells", "fire"]["heat"]) == (60, 4)


def test_with_nowhere_to_write_it_stays_live(start, tmp_path):
    data = "lib/site-packages/castle/data"
    game = start(files={f"{data}/actors.toml": "[enemy]\nhp = 1\n"}, data=[tmp_path / data])
    before = game.files()
    game.post("set", address=HP, value=2)
    assert "mods folder" in game.refusal("save", address=HP)
    assert (game.files(), game.host.data["actors", "enemy"]["hp"]) == (before, 2)


def test_a_write_with_no_effect_is_taken_back(start):
    game = start(
        {"mods/zealot/data/tuning.dta": "(guard (speed 5))", "mods/zealot/data/tuning.tuned.toml": "[broken"}
    )
    before = game.files()
    game.post("set", address=SPEED, value=60)
    assert "did not take effect" in game.refusal("save", address=SPEED)
    assert (game.files(), game.host.tuning["guard.speed"]) == (before, 60)


@pytest.mark.skipif(os.name == "nt", reason="links need special rights")
def test_a_link_out_of_the_folders_is_not_followed(start, game):
    game.write("elsewhere/guard.py", source := game.read("mods/guard.py"))
    (game.folder / "mods/scout.py").symlink_to(game.folder / "elsewhere/guard.py")
    (game.folder / "mods/inspector-overrides").symlink_to(game.folder / "elsewhere")
    game.host.reload()
    game.post("set", address=["tuning", "scout.speed"], value=60)
    assert "not saved" in game.refusal("save", address=["tuning", "scout.speed"])
    assert [path.read_text() for path in (game.folder / "elsewhere").iterdir()] == [source]
