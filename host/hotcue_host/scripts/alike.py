"""Sorts scripts into groups that wait in the same way, so that each group can be moved in one go."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from types import CoroutineType, GeneratorType
from typing import Any

# For each depth, outermost first, one coroutine of each script.
Columns = list[list[Any]]

_CODE, _AWAITED = attrgetter("cr_code"), attrgetter("cr_await")


def by_code(scripts: list[Any]) -> Iterator[Columns]:
    """Groups that are in the same functions, and await the same kind of thing. No frame is looked at."""
    unsorted: list[Columns] = [[scripts]]
    for columns in unsorted:  # It grows by the groups that go deeper.
        for *above, last in _split(columns, map(type, columns[-1])):
            if type(last[0]) is CoroutineType:
                for group in _split([*above, last], map(id, map(_CODE, last))):
                    unsorted.append([*group, list(map(_AWAITED, group[-1]))])
            elif above and type(last[0]) is GeneratorType:
                yield from _split(above, map(id, map(attrgetter("gi_code"), last)))
            elif above:
                yield above


def by_place(columns: Columns) -> Iterator[tuple[Columns, Columns]]:
    """Groups that wait at the same instructions, with the same variables. Each comes with its locals."""
    if not all(all(map(attrgetter("cr_frame"), column)) for column in columns):
        return  # Some have ended.
    places, scopes = _each("cr_frame.f_lasti", columns), _each("cr_frame.f_locals", columns)
    keys = zip(*places, *(map(tuple, column) for column in scopes), strict=True)
    for group in _split([*columns, *scopes], keys):
        yield group[: len(columns)], group[len(columns) :]


def _each(path: str, columns: Columns) -> Columns:
    read: Callable[[Any], Any] = attrgetter(path)
    return [list(map(read, column)) for column in columns]


def _split(columns: Columns, keys: Iterable[object]) -> list[Columns]:
    """The rows that have equal keys."""
    keys = list(keys)
    rows: dict[object, list[int]] = {key: [] for key in dict.fromkeys(keys)}
    if len(rows) == 1:
        return [columns]
    for row, key in enumerate(keys):
        rows[key].append(row)
    return [[list(map(column.__getitem__, chosen)) for column in columns] for chosen in rows.values()]
