import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hotcue_host.inspector import editors


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ("größe = 1; speed = tunable(-4, min=-9)  # é", 5, "größe = 1; speed = tunable(5, min=-9)  # é"),
        (
            "speed: float = hotcue.tunable(\n    1_0.0,  # why\n)",
            2.5,
            "speed: float = hotcue.tunable(\n    2.5,  # why\n)",
        ),
        ("speed = tunable(min=0, default=1)", 2, "speed = tunable(min=0, default=2)"),
        ('speed = tunable("a")', 'b"\n', 'speed = tunable("b\\"\\n")'),
        ("speed = tunable((1, 2))", (3, 4), "speed = tunable((3, 4))"),
    ],
)
def test_python(before, value, after):
    assert editors.python(before, 1, "speed", value) == after


@pytest.mark.parametrize(
    "text", ["speed = tunable(BASE)", "reach = tunable(1, doc='speed')", "speed = (", "\nspeed = tunable(1)"]
)
def test_python_that_has_no_such_literal(text):
    with pytest.raises(editors.Unfit):
        editors.python(text, 1, "speed", 2)


@pytest.mark.parametrize(
    ("before", "keys", "value", "after"),
    [
        ("a   =  1   # one\n", "a", 2, "a   =  2   # one\n"),
        ("a = { b = 1,c = 2 }\n", "a.c", 3, "a = { b = 1,c = 3 }\n"),
        ("a.b = 1\nc = 2\na.d = 3\n", "a.d", 4, "a.b = 1\nc = 2\na.d = 4\n"),
        ("a = [\n  1,  # one\n  0x2,\n]\n", "a", (5, 2), "a = [\n  5,  # one\n  0x2,\n]\n"),
        ("", "a.b.c", True, "[a.b]\nc = true\n"),
        ("", "tags", ["x"], '[tags]\n"$set" = ["x"]\n'),
        ("[[a]] # 1\nx = 1\n[[a]] # 2\nx = 2\n", "a", [{"x": 2}], "[[a]] # 2\nx = 2\n"),
    ],
)
def test_toml(before, keys, value, after):
    assert editors.toml(before, tuple(keys.split(".")), value) == after


@settings(max_examples=60, derandomize=True, deadline=None)
@given(*[st.lists(st.fixed_dictionaries({"x": st.integers(0, 3)}), max_size=4)] * 2, st.booleans())
def test_any_list_of_tables_becomes_any_other(old, new, inline):
    items = [f"x = {each['x']}" for each in old]
    text = (
        f"a = [{', '.join(f'{{ {item} }}' for item in items)}]\n"
        if inline or not old
        else "".join(f"[[a]]\n{i}\n" for i in items)
    )
    assert tomllib.loads(editors.toml(f"{text}[b]\nc = 1\n", ("a",), new)) == {"a": new, "b": {"c": 1}}


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ("id,v\nab,1\na,1\n", 2.0, "id,v\nab,1\na,2\n"),
        ('note,id,v\n"x,\ny",a, 1 \n', 2, 'note,id,v\n"x,\ny",a, 2 \n'),
        ("id,w,v\na,1", 2, "id,w,v\na,1,2"),
        ("id\tv\tw\na\t\t1\n", 2, "id\tv\tw\na\t2\t1\n"),
        ("id;v\na;1\n", 1.125, "id;v\na;1,1250\n"),
        ("id;v\na;1\nb;0.5\n", 1.5, "id;v\na;1.5\nb;0.5\n"),
        ('id,v\na,"0,5"\n', 0.75, 'id,v\na,"0,75"\n'),
        ("id,v\na,25%\n", 0.07, "id,v\na,7%\n"),
        ("id,v\na,FALSE\n", True, "id,v\na,TRUE\n"),
        ("id,v\na,x\n", 'y, "z"', 'id,v\na,"y, ""z"""\n'),
    ],
)
def test_csv(before, value, after):
    assert editors.csv(before, "a", ("v",), value) == after
