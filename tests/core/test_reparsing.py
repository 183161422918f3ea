"""Compiling only what an edit touched gives what compiling the whole file does."""

import ast
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hotcue_host.code.source import Source, nested_codes

LINES = '''\
"""A guard."""
SPEED = 1; LIMIT = 2

def plain(x, key=lambda: 1):
    """Its text."""
    return x + SPEED

@decorated
@decorated(
    2)
class Guard(Base):
    hp = 3
    async def patrol(self):
        for step in super().route:
            await step
TEXT = """
def quoted():
"""
@ \\
decorated
def odd(): return 1
if SPEED:
    def nested(): pass
async def script(x: int):
    while x:
        await x
def plain(): yield 2
'''.splitlines(keepends=True)
TYPED = [
    *LINES,
    '"""\n',
    "x = (\n",
    ")\n",
    "x = \\\n",
    "    more = 1\n",
    "else: pass\n",
    "# A note\n",
    "x = 1",
]
FUTURE = "from __future__ import annotations\n"
EDITS = st.lists(
    st.tuples(st.integers(0, len(LINES)), st.integers(0, 1), st.sampled_from(["", *TYPED])), max_size=2
)


def source(lines, earlier=None):
    return Source(Path("guard.py"), lambda path: "".join(lines).encode(), Path(), None, earlier)


def outcome(lines, earlier=None):
    try:
        made = source(lines, earlier)
    except SyntaxError as error:
        return error.msg, error.lineno
    codes = list(nested_codes(made.code))
    return ast.dump(made.tree, include_attributes=True), codes, [list(code.co_positions()) for code in codes]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(EDITS)
@example([(2, 1, FUTURE), (1, 1, "\n")])
def test_any_edit(edits):
    lines = LINES.copy()
    for row, replaced, text in edits:
        lines[row : row + replaced] = [text]
    assert outcome(lines, source(LINES)) == outcome(lines)


@pytest.mark.parametrize(("added", "shared"), [("", 7), ("\n", 4)])
def test_what_is_neither_changed_nor_shifted_is_not_parsed_again(added, shared):
    earlier = source(LINES)
    later = source([line.replace("hp = 3", f"hp = 4{added}") for line in LINES], earlier)
    assert len(set(later.tree.body) & set(earlier.tree.body)) == shared - (not added)
