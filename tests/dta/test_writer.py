import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hotcue_host import dta
from hotcue_host.dta import Array, Command, Property, Symbol, Variable
from hotcue_host.errors import HotcueError

AWKWARD = ["TRUE", "FALSE", "kDataUnhandled", "#else", "/*", "*/", "//", "0x", "e", "é"]
texts = st.lists(st.sampled_from([*AWKWARD, *"()[]{}\"'\\nq;#$.-+019 \t\r\nA"]), max_size=5).map("".join)
atoms = st.one_of(
    st.none(),
    st.integers(-(2**31), 2**31 - 1),
    st.floats(allow_nan=False, allow_infinity=False),
    (texts | st.text()).filter(lambda text: "\\n" not in text and "\\q" not in text),
    texts.filter(lambda text: "'" not in text and "\r\n" not in text).map(Symbol),
    texts.filter(lambda text: text and not set(text) & set("()[]{} \t\r\n")).map(Variable),
)
nodes = st.recursive(
    atoms,
    lambda inner: st.one_of(*(st.lists(inner, max_size=5).map(kind) for kind in (Array, Command, Property))),
)


def typed(node):
    return type(node), [typed(item) for item in node] if isinstance(node, Array) else repr(node)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(nodes, max_size=4))
def test_writing_then_reading_is_the_identity(items):
    assert typed(dta.parse(dta.write(items))) == typed(Array(items))


def test_python_values_are_written_as_arrays():
    text = dta.write({"cart": {"load": [1, 2.0], "open": True, "label": "hay"}})
    assert text == '(cart (load (1 2.0)) (open 1) (label "hay"))\n'


def test_long_arrays_are_broken_into_lines():
    text = dta.write([[Symbol("rows"), *([Symbol(f"row{n}"), n] for n in range(20))]])
    assert text.splitlines()[:2] == ["(rows", "   (row0 0)"]


@pytest.mark.parametrize(
    "value", ["C:\\new", Symbol("it's here"), 2**31, float("nan"), Variable("a b"), object()]
)
def test_what_would_read_back_differently_is_refused(value):
    with pytest.raises(HotcueError, match="no way to write"):
        dta.write([value])
