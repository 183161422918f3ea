"""Parses only the part of a file that an edit has changed or shifted."""

from __future__ import annotations

import ast
from itertools import takewhile
from operator import eq

from .syntax import Definition, first_line

_OPENINGS = ("@", "def ", "async def ", "class ")


def reparse(lines: list[str], filename: str, old_lines: list[str], old: ast.Module) -> ast.Module:
    """The tree of `lines`. Before and after the edit, it shares the top-level statements of `old`."""
    same = list(map(eq, lines, old_lines))
    first = sum(takewhile(bool, same))
    last = len(same) - sum(takewhile(bool, reversed(same))) if len(lines) == len(old_lines) else None
    # The text is cut only where a definition begins, which nothing above can run on into.
    cuts = [
        (row, place)
        for place, node in enumerate(old.body)
        if isinstance(node, Definition) and old_lines[row := first_line(node) - 1].startswith(_OPENINGS)
    ]
    start, head = max((cut for cut in cuts if cut[0] < first), default=(0, 0))
    after = (cut for cut in cuts if last is not None and cut[0] >= max(last, start))
    end, tail = min(after, default=(None, len(old.body)))
    text = "".join(lines[start:end])
    if "__future__" not in text + "".join(old_lines[start:end]):  # That changes how all the rest compiles.
        try:
            middle = ast.parse("\n" * start + text, filename)
            return ast.Module([*old.body[:head], *middle.body, *old.body[tail:]], [])
        except SyntaxError:
            pass  # The edit may run on into what follows. If not, the whole file gives the better message.
    return ast.parse("".join(lines), filename)
