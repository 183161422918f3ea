"""Tables as people save them: a header with an `id` column, and a row for each entry."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from ...errors import HotcueError
from .. import limits
from ..formats import Document, Source
from ..values import Keys
from .cells import Doubt, decimal_marks, read_cell

Row = tuple[int, Sequence[Any]]
"""A line number and its cells: text, or from a workbook also numbers and booleans."""
HEADER_WITHIN = 50
NO_HEADER = f"no header with an `id` column in the first {HEADER_WITHIN} rows; name the column of ids `id`"
_END = "\0end"
_INVISIBLE = " \t\n\u00a0\u200b\u202f\ufeff"
_SLIP = re.compile(r"\D*+\d|(?:[-\u2013\u2014?]+|n/?a|nan|null|tbd)$", re.IGNORECASE)


def read_csv(source: Source) -> Document:
    text = source.text()

    def header_width(delimiter: str) -> int:
        try:
            return next(
                (
                    len(cells)
                    for _, cells in islice(_rows(text, delimiter), HEADER_WITHIN)
                    if is_header(cells)
                ),
                0,
            )
        except HotcueError:
            return 0

    delimiter = max(",;\t|", key=header_width)
    return read_rows(list(_rows(text, delimiter)), "," if delimiter == ";" else ".")


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    # An unclosed quote swallows the rest of the file, and so also this last row.
    reader = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                break
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise HotcueError(f"{error}; is a quote left open?", line=line) from None
    raise HotcueError(
        'a quote is never closed; close it, or write "" for a quote in a quoted cell', line=line
    )


def is_header(cells: Sequence[Any]) -> bool:
    return any(_text(cell).lower() == "id" for cell in cells)


def _text(cell: Any) -> str:
    return cell.strip(_INVISIBLE) if isinstance(cell, str) else str(cell)


def read_rows(rows: Sequence[Row], usual_decimal: str) -> Document:
    start = next((index for index, row in enumerate(rows[:HEADER_WITHIN]) if is_header(row[1])), None)
    if start is None:
        raise HotcueError(NO_HEADER, line=1)
    names = _header(*rows[start])
    entries: dict[str, Any] = {}
    lines: dict[Keys, int] = {}
    columns: dict[Keys, list[tuple[str, Any]]] = {keys: [] for keys in names if keys}
    for line, id, filled in _records(rows[start + 1 :], names):
        if id in entries:
            raise HotcueError(f"the id {id!r} is already on line {lines[id,]}; rename one", line=line)
        entries[id], lines[id,] = {}, line
        for keys, cell in filled:
            columns[keys].append((id, cell))

    marks = {
        keys: decimal_marks(cell for _, cell in cells if isinstance(cell, str))
        for keys, cells in columns.items()
    }
    in_table = set().union(*marks.values())
    written: dict[Keys, str] = {}
    doubts: dict[Keys, str] = {}
    for keys, cells in columns.items():
        for (id, cell), value in zip(
            cells, _column(cells, marks[keys] or in_table, usual_decimal), strict=True
        ):
            written[id, *keys] = _text(cell)
            if isinstance(value, Doubt):
                doubts[id, *keys] = f"{'.'.join(keys)}: {value}, or declare the property as text"
                value = cell
            _place(entries[id], keys, value, lines[id,])
    return Document(entries, lines, by_id=True, written=written, doubts=doubts)


def _name(cell: Any) -> Keys:
    """`Fire Delay` is fire_delay. A name in camelCase keeps its capitals."""
    text = _text(cell)
    words = (word.strip() for word in text.split("."))
    return (
        tuple(
            word if re.fullmatch(r"[a-z]\w+", word) and word != "iD" else "_".join(word.lower().split())
            for word in words
        )
        if text
        else ()
    )


def _header(line: int, cells: Sequence[Any]) -> list[Keys]:
    names = [_name(cell) for cell in cells]
    seen = set()
    for keys in filter(None, names):
        if keys in seen and not keys[0].startswith("#"):
            raise HotcueError(f"two columns are called {'.'.join(keys)!r}; rename one", line=line)
        if len(keys) >= limits.NESTING:
            raise HotcueError(
                f"a column's name is nested deeper than the limit of {limits.NESTING}", line=line
            )
        seen.add(keys)
    return names


def _records(rows: Sequence[Row], names: list[Keys]) -> Iterator[tuple[int, str, list[tuple[Keys, Any]]]]:
    id_column = names.index(("id",))
    for line, row in rows:
        cells = {
            index: _text(cell) if isinstance(cell, str) else cell
            for index, cell in enumerate(row)
            if _text(cell)
        }
        if not cells or (is_header(row) and [_name(cell) for cell in row] == names):
            continue
        id = _text(cells.pop(id_column, ""))
        if re.match(r"#(?![A-Z/0]+[!?]$|N/A$)", id or _text(next(iter(cells.values())))):
            continue
        for index, cell in cells.items():
            if index >= len(names) or not names[index]:
                raise HotcueError(
                    f"{_text(cell)[:40]!r} is in column {index + 1}, which has no name. Name the column "
                    "(with # first for notes), or put quotes round a cell that holds the separator",
                    line=line,
                )
        values = [(names[index], cell) for index, cell in cells.items() if names[index][0][:1] != "#"]
        if not id and values:
            raise HotcueError("this row has no id; give it one, or start it with # to skip it", line=line)
        if (not values and not re.fullmatch(r"[\w.+/-]*", id)) or (
            id.startswith("#") or id.rstrip(":") in ("Total", "TOTAL", "Totals", "Sum")
        ):
            raise HotcueError(
                f"{id[:40]!r} looks like a note or a total, not an id; start it with # to skip it", line=line
            )
        if id:
            yield line, id, values


def _column(cells: list[tuple[str, Any]], marks: set[str], usual_decimal: str) -> list[Any]:
    """Each cell's value, or its `Doubt`."""
    values: list[Any] = []
    for _, cell in cells:
        try:
            if isinstance(cell, str):
                possible = marks or {usual_decimal}.intersection(cell)
                cell = read_cell(cell, next(iter(possible)) if len(possible) == 1 else None)
            values.append(cell)
        except Doubt as doubt:
            values.append(doubt)
    if 2 * sum(type(value) in (int, float) for value in values) < len(values):
        return values
    return [
        Doubt(
            f"{value[:40]!r} is not a number, unlike the rest of its column. Mend it (an empty cell inherits)"
        )
        if isinstance(value, str) and _SLIP.match(value)
        else value
        for value in values
    ]


def _place(entry: dict[str, Any], keys: Keys, value: Any, line: int) -> None:
    for key in keys[:-1]:
        entry = entry.setdefault(key, {})
        if not isinstance(entry, dict):
            break
    if not isinstance(entry, dict) or keys[-1] in entry:
        raise HotcueError(
            f"{keys[0]} is given both whole and in parts; use `{keys[0]}.extends` for a base", line=line
        )
    entry[keys[-1]] = value
