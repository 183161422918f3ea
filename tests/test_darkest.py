import pytest

from hotcue_host import darkest
from hotcue_host.data import Database


@pytest.fixture
def load(tmp_path):
    def load(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        return Database([tmp_path], formats=darkest.hotcue_formats())

    return load


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (".a 4 -9 .b 1.50 .c .5", {"a": (4, -9), "b": 1.5, "c": 0.5}),
        (".a 22.5% .b -7%", {"a": 0.225, "b": -0.07}),
        ('.a "two words" "" .b SPD-5 .c "12"', {"a": ("two words", ""), "b": "SPD-5", "c": "12"}),
        (".a True .b false .c false.", {"a": True, "b": False, "c": False}),
        (".rgba #0a0b0c // .no 1", {"rgba": "#0a0b0c"}),
        (".launch 021 .target @~12 .id 7", {"launch": "021", "target": "@~12", "id": "7"}),
        (".a .b 1", {"a": (), "b": 1}),
        ('.a 3%.b false.c "x".d 2.e 1', {"a": 0.03, "b": False, "c": "x", "d": 2, "e": 1}),
        ('.icon art/a.png .url "a//b: c"', {"icon": "art/a.png", "url": "a//b: c"}),
        ("\r\n\t.a 1\r\n2\r\n", {"a": (1, 2)}),
    ],
)
def test_fields(load, text, fields):
    assert load("heroes/monk/monk.info.darkest", f"skill: {text}")["heroes", "monk"]["skill"] == (fields,)


def test_a_heros_files_add_up_and_records_keep_their_order(load):
    load("heroes/monk/monk.art.darkest", "icon: .size 3")
    data = load("heroes/monk/monk.info.darkest", "skill: .id kick .level 0\nskill: .id kick .level 1")
    assert [skill["level"] for skill in data["heroes", "monk"]["skill"]] == [0, 1]
    assert data["heroes", "monk"]["icon"] == ({"size": 3},)


def test_each_record_of_a_catalogue_is_an_entry_that_knows_its_line(load):
    data = load("effects/monk.effects.darkest", 'effect: .name "Daze 1"\neffect: .name Calm\n.stress -4')
    assert list(data.ids("effects")) == ["Daze 1", "Calm"]
    assert data.why("effects", "Calm", "stress")[0].line == 3


def test_a_lone_value_is_a_list_or_text_where_that_is_declared(load):
    load("_kinds.toml", '[effects.properties]\nbuff_ids = { type = "list" }\nranks = { type = "str" }')
    text = (
        'effect: .name a .gone 1\neffect: .name a .buff_ids "calm" .ranks 021\neffect: .name b .buff_ids x y'
    )
    assert load("effects/my.effects.darkest", text).table("effects") == {
        "a": {"name": "a", "buff_ids": ("calm",), "ranks": "021"},
        "b": {"name": "b", "buff_ids": ("x", "y")},
    }


def test_slips_in_real_files_are_warned_of_and_cost_nothing(load, caplog):
    text = 'colour: .id a ".dim 1\n.\n/------\ncolour: .id b .dim 1 .dim 2\ncolour: .id b .dim 3'
    data = load("colours/my.colours.darkest", text)
    assert data.table("colours") == {"a": {"id": "a", "dim": 1}, "b": {"id": "b", "dim": 3}}
    assert [message.split(", line ")[1][0] for message in caplog.messages] == list("12345")


@pytest.mark.parametrize("text", ["\n.hp 3", "\neffect: 3", "\neffect: .chance 1"])
def test_what_cannot_be_placed_is_refused(load, text):
    (error,) = load("effects/my.effects.darkest", text).errors
    assert (error.file.endswith("my.effects.darkest"), error.line) == (True, 2)
