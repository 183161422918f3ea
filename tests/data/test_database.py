import json
import random
import shutil

import pytest

from hotcue_host.data import Database, Document, Format
from hotcue_host.errors import HotcueError

FAMILY = {
    "game/a/base.toml": "hp = 1\nspeed = 2",
    "game/a/heir.toml": 'extends = "base"\nspeed = 3',
    "game/a/other.toml": "hp = 9",
}


def test_an_edit_is_one_transaction_over_the_file_and_its_heirs(tree):
    data = tree.load(FAMILY)
    other, heard = data.entry("a", "other"), []
    stop = data.subscribe(lambda changes: heard.append((changes.entries, data["a", "heir"]["hp"])))
    data.refresh(tree.write({"game/a/base.toml": "hp = 5\nspeed = 7"}))
    assert heard == [({("a", "base"): {"hp", "speed"}, ("a", "heir"): {"hp"}}, 5)]
    assert data.entry("a", "other") is other
    stop()
    assert data.refresh(tree.write({"game/a/base.toml": "hp = 5.0\nspeed = 7"}))
    assert len(heard) == 1


def test_a_failing_listener_does_not_stop_the_others(tree, caplog):
    data, heard = tree.load(FAMILY), []
    data.subscribe(lambda changes: 1 / 0)
    data.subscribe(heard.append)
    data.override("a", "base", "hp", 2)
    assert len(heard) == 1
    assert "ZeroDivisionError" in caplog.text


def test_a_comment_changes_nothing_but_the_lines(tree):
    data = tree.load(FAMILY)
    assert not data.refresh(tree.write({"game/a/base.toml": "# note\nhp = 1\nspeed = 2"}))
    assert data.why("a", "heir", "hp")[0].line == 2


@pytest.mark.parametrize("bad", ["hp = 5\nspeed = ", 'hp = 5\nextends = "heir"', "", None])
def test_a_bad_file_changes_nothing_and_holds_up_no_other(tree, bad):
    data = tree.load(FAMILY)
    before = data.dump()
    assert len(data.refresh(tree.write({"game/a/base.toml": bad})).errors) == 1
    assert data.dump() == before
    changes = data.refresh(tree.write({"game/a/heir.toml": 'extends = "base"\nspeed = 4'}))
    assert (data["a", "heir"], changes.errors, len(data.errors)) == ({"hp": 1, "speed": 4}, (), 1)
    data.refresh(tree.write({"game/a/base.toml": "hp = 6"}))
    assert (data["a", "heir"]["hp"], data.errors) == (6, ())


def test_a_refused_file_goes_in_once_what_it_needs_is_there(tree):
    data = tree.load(FAMILY)
    assert data.refresh(tree.write({"game/a/other.toml": 'extends = "new"'})).errors
    data.refresh(tree.write({"game/a/new.toml": "hp = 4"}))
    assert (data["a", "other"], data.errors) == ({"hp": 4}, ())


def test_an_entry_that_is_referred_to_cannot_go(tree):
    data = tree.load(
        {"game/_kinds.toml": 'a.properties.gun.ref = "b"', "game/a/x.toml": 'gun = "y"', "game/b/y.toml": ""}
    )
    (error,) = data.refresh(tree.write({"game/b/y.toml": None})).errors
    assert tree.short(error).endswith("y.toml takes it away.")
    assert ("b", "y") in data


def test_folders_that_come_and_go(tree):
    data = tree.load({"game/a/v1.0/x.toml": "hp = 1", "spare/y.toml": "hp = 2"})
    shutil.rmtree(tree.path / "game/a/v1.0")
    assert data.refresh([tree.path / "game/a/v1.0"]).removed == {("a", "x")}
    assert data.refresh([(tree.path / "spare").rename(tree.path / "game/b")]).added == {("b", "y")}


def test_ids_keep_the_order_of_the_rows(tree):
    data = tree.load({"game/waves.csv": "id,n\nz,1\na,2"})
    assert data.refresh(tree.write({"game/waves.csv": "id,n\na,2\nm,3\nz,1"})).added == {("waves", "m")}
    assert data.ids("waves") == ["a", "m", "z"]


def test_mods_come_go_and_change_places(tree):
    data = tree.load(FAMILY | {"one/a/base.toml": "hp = 2", "one/a/n.toml": "", "two/a/base.toml": "hp = 3"})
    data.override("a", "other", "hp", 0)
    data.refresh(tree.write({"game/a/heir.toml": "broken"}))
    assert data.set_roots(tree.roots("one", "two")).added == {("a", "n")}
    assert [(each.value, each.mod) for each in data.why("a", "heir", "hp")] == [
        (3, "two"),
        (2, "one"),
        (1, "game"),
    ]
    assert data.set_roots(tree.roots("two", "one")).entries.keys() == {("a", "base"), ("a", "heir")}
    assert data.set_roots(tree.roots()).removed == {("a", "n")}
    assert (data["a", "heir"]["hp"], data["a", "other"]["hp"], len(data.errors)) == (1, 0, 1)


def test_overrides_are_inherited_checked_and_undone(tree):
    data = tree.load(FAMILY | {"game/_kinds.toml": "a.properties.hp.max = 10"})
    data.override("a", "base", "hp", 4)
    assert ("a", "heir") in data.override("a", "base", "hp", 5).entries
    with pytest.raises(HotcueError, match="at most 10"):
        data.override("a", "base", "hp", 11)
    assert [(each.how, each.line) for each in data.why("a", "heir", "hp")] == [("override", None), ("set", 1)]
    data.revert("a", "base", "hp")
    seen = [data["a", "heir"]["hp"]]
    while data.undo():
        seen.append(data["a", "heir"]["hp"])
    assert seen == [1, 5, 4, 1]


def test_an_override_lasts_until_a_file_changes_that_value(tree):
    data = tree.load(FAMILY)
    data.override("a", "base", "hp", 4)
    data.refresh(tree.write({"game/a/base.toml": "hp = 1\nspeed = 8"}))
    assert data.overrides() == {("a", "base", "hp"): 4}
    data.refresh(tree.write({"game/a/base.toml": "hp = 6"}))
    assert (data["a", "heir"]["hp"], data.overrides()) == (6, {})
    assert not data.undo()


def test_a_guard_refuses_an_edit(tree):
    data = tree.load(FAMILY)
    data.guard(lambda new: [(key, "hp", "unlucky") for key in new if new[key].values["hp"] == 13][:1])
    (error,) = data.refresh(tree.write({"game/a/base.toml": "\nhp = 13"})).errors
    assert tree.short(error) == "game/a/base.toml, line 2: a/base: unlucky"
    assert data["a", "base"]["hp"] == 1


def test_wrong_names_get_a_suggestion(tree):
    data = tree.load(FAMILY)
    with pytest.raises(HotcueError, match="Did you mean 'heir'"):
        data["a", "hier"]
    with pytest.raises(HotcueError, match="Did you mean 'speed'"):
        data.why("a", "heir", "sped")


def include(source):
    other = source.path.parent / source.text()
    return Document({"n": int(source.text(other))}, lines={("n",): (str(other), 1)})


def test_a_formats_includes_are_followed_and_confined(tree):
    files = {"game/a/x.inc": "n.txt", "game/a/n.txt": "1", "secret.txt": "7"}
    data = tree.load(files, formats=[Format(".inc", include)])
    data.refresh(tree.write({"game/a/n.txt": "2"}))
    assert data["a", "x"] == {"n": 2}
    assert data.why("a", "x", "n")[0].file.endswith("n.txt")
    assert "ValueError" in str(data.refresh(tree.write({"game/a/n.txt": "two"})).errors[0])
    assert "is outside" in str(data.refresh(tree.write({"game/a/x.inc": "../../secret.txt"})).errors[0])


def plain_model(files, overrides, id):
    """What an entry should be, worked out from nothing each time."""
    layers = [files[mod, id] for mod in ("game", "mod") if (mod, id) in files]
    parent = next((layer["extends"] for layer in reversed(layers) if "extends" in layer), None)
    values = plain_model(files, overrides, parent) if parent else {}
    for name, value in (item for layer in layers for item in layer.items() if item[0] != "extends"):
        if value == {"$delete": True}:
            values.pop(name, None)
        elif isinstance(value, dict):
            values[name] = (*values.get(name, ()), *value["$append"])
        else:
            values[name] = value
    return values | overrides.get(id, {})


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_match_a_plain_model(tree, seed):
    rng, ids, overrides = random.Random(seed), list("pqrstu"), {}
    files = {("game", id): {} for id in ids}
    tree.write({f"game/a/{id}.json": "{}" for id in ids})
    cache = tree.path / "cache"
    data = Database(tree.roots("mod"), cache=cache)
    for _ in range(60):
        before, id, mod, roll = data.table("a"), rng.choice(ids), rng.choice(["game", "mod"]), rng.random()
        name = f"{mod}/a/{id}.json"
        if roll < 0.1:
            overrides[id] = {"tuned": rng.randrange(9)}
            changes = data.override("a", id, "tuned", overrides[id]["tuned"])
        elif roll < 0.2 and (mod, id) in files:
            assert not data.refresh(tree.write({name: "{oops"}))
            changes = data.refresh(tree.write({name: json.dumps(files[mod, id])}))
        elif roll < 0.3 and ("mod", id) in files:
            del files["mod", id]
            changes = data.refresh(tree.write({f"mod/a/{id}.json": None}))
        elif roll < 0.4:
            data, overrides = Database(tree.roots("mod"), cache=cache), {}
            changes = None
        else:
            new = {key: rng.choice([1, 2, 3, {"$delete": True}]) for key in rng.sample("xyz", 2)}
            new |= {"tags": {"$append": [rng.randrange(9)]}} if rng.random() < 0.5 else {}
            new |= {"extends": rng.choice(ids[: ids.index(id)])} if id != "p" and rng.random() < 0.7 else {}
            files[mod, id] = new
            paths = tree.write({name: json.dumps(new)})
            changes = data.refresh(rng.choice([paths, None]))
        expected = {id: plain_model(files, overrides, id) for id in ids}
        assert (data.table("a"), data.errors) == (expected, ())
        if changes is not None:
            told = {key[1] for key, names in changes.entries.items() if names}
            assert told == {id for id in ids if before[id] != expected[id]}
        for name in expected[id].keys() - {"tags"}:
            assert data.why("a", id, name)[0].value == expected[id][name]
