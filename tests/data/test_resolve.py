import copy
import json
from enum import Enum

import pytest

from hotcue_host.data import Database, EnumLink, Kind, Property
from hotcue_host.errors import HotcueError


def test_ids_come_from_files_and_folders(tree):
    data = tree.load(
        {
            "game/heroes.csv": "id,hp,speed\nleper,1,2\n",
            "game/heroes/leper/leper.toml": "hp = 35",
            "game/heroes/leper/leper.art.json": '{"sprite": "a"}',
            "game/heroes/dlc/jester.toml": "hp = 19\nborn = 2020-01-02",
            "game/gems.json": '[{"id": "ruby", "worth": 5}]',
            "game/heroes/.leper.toml": "not data",
            "game/~$heroes.xlsx": "a lock file",
            "game/_shared/macros.toml": "not data",
            "game/heroes/notes.txt": "not data",
        }
    )
    assert data.dump() == {
        "gems": {"ruby": {"worth": 5}},
        "heroes": {
            "leper": {"hp": 35, "speed": 2, "sprite": "a"},
            "jester": {"hp": 19, "born": "2020-01-02"},
        },
    }


def test_a_root_may_be_one_file(tree):
    table, entry, nested = tree.write(
        {
            "gems.toml": "[ruby]\nworth = 5",
            "game/foes/orc.toml": "hp = 1",
            "mod/foes/orc.toml": "[stats]\na = 1",
        }
    )
    assert Database([table, entry]).dump() == {"gems": {"ruby": {"worth": 5}}, "foes": {"orc": {"hp": 1}}}
    assert Database([tree.path / "game", nested])["foes", "orc"] == {"hp": 1, "stats": {"a": 1}}


def test_values_are_immutable_yet_plain(tree):
    values = tree.load({"game/a/x.toml": "t = {list = [{k = 1}]}"})["a", "x"]
    with pytest.raises(TypeError, match="assign a changed copy"):
        values["t"]["list"][0]["k"] = 2
    assert json.dumps(copy.deepcopy(values)) == '{"t": {"list": [{"k": 1}]}}'


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        ("hp = 2", {"hp": 2}),
        ("stats.b = 3", {"stats": {"a": 1, "b": 3}}),
        ('stats."$set" = {c = 1}', {"stats": {"c": 1}}),
        ('stats.a."$delete" = true', {"stats": {"b": 2}}),
        ('stats."$remove" = ["a"]', {"stats": {"b": 2}}),
        ('tags = ["z"]', {"tags": ("z",)}),
        ('tags = {"$append" = ["z"], "$remove" = "x"}', {"tags": ("y", "z")}),
        ('hp."$delete" = true', {"hp": None}),
    ],
)
@pytest.mark.parametrize("as_heir", [False, True])
def test_patching_and_inheriting_are_alike(tree, patch, expected, as_heir):
    base = {"hp": 1, "tags": ("x", "y"), "stats": {"a": 1, "b": 2}}
    id, head = ("heir", 'extends = "base"\n') if as_heir else ("base", "")
    data = tree.load({"game/a/base.json": json.dumps(base), f"mod/a/{id}.toml": head + patch}, "mod")
    assert data["a", id] == {name: value for name, value in (base | expected).items() if value is not None}


def test_a_mod_deletes_an_entry_and_a_later_one_starts_it_afresh(tree):
    files = {"game/a/x.toml": "hp = 1", "one/a/x.toml": '"$delete" = true', "two/a/x.toml": "mp = 2"}
    assert tree.load(files, "one").dump() == {}
    assert tree.load({}, "one", "two")["a", "x"] == {"mp": 2}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ('behaviors = ["shoot"]', {"chase": {"speed": 1}, "shoot": {}}),
        ('behaviors = ["chase"]', {"chase": {"speed": 1}}),
        ('behaviors = [{name = "shoot", rate = 2}]', {"chase": {"speed": 1}, "shoot": {"rate": 2}}),
        ("behaviors.chase.turn = 2", {"chase": {"speed": 1, "turn": 2}}),
        ('behaviors."$set" = ["shoot"]', {"shoot": {}}),
        ('behaviors = {"$append" = ["shoot"], "$remove" = ["chase"]}', {"shoot": {}}),
        ('behaviors."$delete" = true', {}),
    ],
)
def test_behaviors_add_up(tree, written, expected):
    data = tree.load({"game/a.toml": f'[x]\nbehaviors.chase.speed = 1\n[y]\nextends = "x"\n{written}'})
    assert data.entry("a", "y").behaviors == expected


def test_inheritance_rules_and_defaults(tree):
    data = tree.load(
        {
            "game/_kinds.toml": """
                "*".properties.speed = {default = 2.0}
                [a.properties]
                tags = {inherit = "append"}
                drops = {inherit = "replace"}
                abstract = {inherit = "never", default = false}
                icon = {asset = "icons/{kind}/{id}.png"}
                "stats.hp" = {type = "float", default = 5}
            """,
            "game/a.toml": """
                x = {tags = ["p"], drops = {gold = 1}, abstract = true, traits = ["t"], speed = 3}
                y = {extends = "x", tags = ["q"], drops = {gem = 1}, traits = ["u", "t"], stats.mp = 1}
            """,
            "game/traits/t.toml": "slow = true",
        }
    )
    assert data["a", "y"] == {
        "tags": ("p", "q"),
        "drops": {"gem": 1},
        "abstract": False,
        "icon": "icons/a/y.png",
        "traits": ("t", "u"),
        "speed": 3,
        "stats": {"hp": 5, "mp": 1},
    }
    assert type(data["a", "y"]["speed"]) is float
    assert data["traits", "t"] == {"slow": True}
    assert data.entry("a", "y").parent == ("a", "x")
    assert set(data.entry("a", "y").own) == {"tags", "drops", "traits", "stats"}


def test_sub_prototypes(tree):
    data = tree.load(
        {
            "game/movement.toml": "walk = {speed = 1, turn = 2}\nfly = {speed = 9}",
            "game/a.toml": """
                x.legs = "walk"
                y = {extends = "x", legs.turn = 3}
                z = {extends = "y", legs = "fly", wings.extends = "movement/fly"}
            """,
        },
        kinds={"a": Kind(properties={"legs": Property(part="movement")})},
    )
    assert data["a", "y"] == {"legs": {"speed": 1, "turn": 3}}
    assert data["a", "z"] == {"legs": {"speed": 9}, "wings": {"speed": 9}}
    origin = data.why("a", "y", "legs.speed")[0]
    assert (origin.kind, origin.id, origin.keys, origin.line) == ("movement", "walk", ("speed",), 1)


def test_generated_entries_follow_their_source(tree):
    data = tree.load(
        {
            "game/_kinds.toml": '[trinkets.generates]\nitems = {type = "trinket"}',
            "game/trinkets/dice.toml": "price = 5",
            "game/items/dice.toml": "stack = 2",
        }
    )
    assert data["items", "dice"] == {"price": 5, "type": "trinket", "stack": 2}
    assert data.why("items", "dice", "type")[0].line == 2
    assert data.refresh(tree.write({"game/trinkets/book.toml": "price = 1"})).added == {
        ("trinkets", "book"),
        ("items", "book"),
    }
    assert ("items", "book") in data.refresh(tree.write({"game/trinkets/book.toml": None})).removed


KINDS = """
    [a]
    closed = true
    [a.properties]
    hp = {type = "int", min = 1, max = 9, required = true}
    size = {choices = ["small", "large"]}
    color = {pattern = "#???"}
    tags = {}
    weapon = {ref = "weapons"}
"""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("hp = 10", "hp must be at most 9, not 10"),
        ("hp = 1.5", "hp must be a whole number, not 1.5"),
        ("hp = true", "hp must be a whole number, not true"),
        ('hp."$delete" = true', "hp is required"),
        ('size = "smal"', "Did you mean 'small'?"),
        ('color = "red"', "color must be text like #???"),
        ('weapon = "lazer"', "weapon names 'weapons/lazer', which does not exist. Did you mean 'laser'?"),
        ('wepon = "laser"', "a have no property 'wepon'. Did you mean 'weapon'?"),
        ('extends = "y"', "cycle: a/x -> a/y -> a/x"),
        ('extends = "nobody"', "which does not exist"),
        ('extends = ["y"]', "extends must be one id"),
        ('tags."$apend" = [1]', "Did you mean '$append'?"),
        ('hp."$append" = [1]', "$append needs a list"),
        ("traits = [1]", "traits must be a list of ids"),
        ("behaviors.speed = 1", "must be a table of parameters"),
    ],
)
def test_a_bad_patch_is_left_out_and_its_line_named(tree, line, message):
    data = tree.open(
        {
            "game/_kinds.toml": KINDS,
            "game/a.toml": 'x.hp = 1\ny.extends = "x"',
            "game/weapons/laser.toml": "",
            "mod/a/x.toml": f"# a patch\n{line}",
        },
        "mod",
    )
    (error,) = map(tree.short, data.errors)
    assert error.startswith("mod/a/x.toml, line 2: ")
    assert message in error
    assert data.table("a") == {"x": {"hp": 1}, "y": {"hp": 1}}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("hp = {mim = 1}", "Did you mean 'min'?"),
        ('hp = {type = "integer"}', "'integer'"),
        ("hp = {default = 0, min = 1}", "the default must be at least 1"),
    ],
)
def test_bad_declarations(tree, line, message):
    error = tree.error({"game/_kinds.toml": f"[a.properties]\n{line}"})
    assert error.startswith("game/_kinds.toml, line 2")
    assert message in error


def test_a_mods_declarations_cannot_knock_out_the_games_files(tree):
    data = tree.open({"game/a/x.toml": "hp = 50", "mod/_kinds.toml": "a.properties.hp.max = 9"}, "mod")
    assert data["a", "x"] == {"hp": 50}
    assert "hp must be at most 9" in str(data.errors[0])


def test_enums_are_checked_both_ways_and_stay_so(tree):
    data = tree.load({"game/gems.toml": "ruby.worth = 1\njade.worth = 2"})
    with pytest.raises(HotcueError, match="line 2: gems/jade: the game knows no gems 'jade'"):
        EnumLink(data, "gems", Enum("Gem", "RUBY"))
    with pytest.raises(HotcueError, match="needs 'gems/opal'"):
        EnumLink(data, "gems", Enum("Gem", "RUBY JADE OPAL"))
    Gem = Enum("Gem", "RUBY JADE")
    gems = EnumLink(data, "gems", Gem)
    assert "needs 'gems/jade'" in str(
        data.refresh(tree.write({"game/gems.toml": "ruby.worth = 7"})).errors[0]
    )
    data.refresh(tree.write({"game/gems.toml": "ruby.worth = 3\njade.worth = 2"}))
    assert gems[Gem.RUBY]["worth"] == 3
    assert gems.members["jade"] is Gem.JADE


@pytest.mark.parametrize("order", [1, -1])
def test_a_chain_past_the_limit_is_refused(tree, order):
    rows = [f"e{n},e{n - 1}" for n in range(1, 300)][::order]
    assert "limit of 100" in tree.error({"game/a.csv": "\n".join(["id,extends", "e0,", *rows])})


def test_sub_prototypes_cannot_double_for_ever(tree):
    rows = [f'e{n} = {{l.extends = "a/e{n - 1}", r.extends = "a/e{n - 1}"}}' for n in range(1, 45)]
    assert "limit of 1000" in tree.error({"game/a.toml": "\n".join(["e0.v = 1", *rows])})
