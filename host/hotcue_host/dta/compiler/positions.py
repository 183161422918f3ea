"""Give generated Python the lines of the DTA that it came from."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from itertools import accumulate
from typing import Any

from ..nodes import NOWHERE, Place

_MARK = re.compile("\0([0-9]+)\1|\2")


def marked(site: int, text: str) -> str:
    """`text`, noted as coming from the place numbered `site`. Marks nest."""
    return f"\0{site}\1{text}\2"


def parse(
    text: str, sites: list[Place], file: str, start: int
) -> tuple[ast.Module, list[tuple[int, Any, Any]]]:
    """The tree of marked `text`, and the table from a column to its file and line.

    A node's line is its line in `file`, as far as Python's rules allow. Its column is its offset in the
    generated text, counted from `start`: that is its own, and the table turns it into the exact place.
    """
    parts = _MARK.split(text)
    source = "".join(parts[::2])
    open_places, table, offset = [NOWHERE], [(start, NOWHERE)], start
    for before, site in zip(parts[::2], parts[1::2], strict=False):
        offset += len(before)
        open_places = open_places[:-1] if site is None else [*open_places, sites[int(site)]]
        if table[-1][0] == offset:
            table.pop()
        if not table or table[-1][1] != open_places[-1]:
            table.append((offset, open_places[-1]))
    tree = ast.parse(source)
    line_starts = list(accumulate((len(line) + 1 for line in source.split("\n")), initial=start))
    _Placer(file, table, line_starts).place(tree, 1, False)
    return tree, [(offset, *at) for offset, at in [*table, (start + len(source), NOWHERE)]]


class _Placer:
    def __init__(self, file: str, table: list[tuple[int, Place]], line_starts: list[int]) -> None:
        self.offsets = [offset for offset, _ in table]
        self.lines = [at.line or 0 if at.file == file else 0 for _, at in table]
        self.line_starts = line_starts
        self.tunable_lines: set[int] = set()

    def place(self, node: Any, line: int, in_order: bool) -> int:
        """Place `node` no earlier than `line`, and return the last line that it reaches."""
        placed = hasattr(node, "lineno")
        if placed:
            node.col_offset += self.line_starts[node.lineno - 1]
            node.end_col_offset += self.line_starts[node.end_lineno - 1]
            line = max(line, self.lines[bisect_right(self.offsets, node.col_offset) - 1])
            if isinstance(node, ast.Assign) and _is_tunable(node.value):
                # `tunable` knows its callers by line.
                while line in self.tunable_lines:
                    line += 1
                self.tunable_lines.add(line)
            node.lineno = line
        # A task that faults is resumed at the statement whose span holds the fault, so none may overlap.
        in_order = in_order or isinstance(node, ast.AsyncFunctionDef)
        last = line
        for child in () if type(node) in (ast.Name, ast.Constant) else ast.iter_child_nodes(node):
            last = max(last, self.place(child, last if in_order else line, in_order))
        if placed:
            node.end_lineno = last
        return last


def _is_tunable(value: ast.expr) -> bool:
    return isinstance(value, ast.Call) and getattr(value.func, "id", "") == "tunable"
