"""Dense properties: tables of NumPy columns, with a row for each entity."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..errors import HotcueError
from .entity import Entity
from .neighbours import Array


def column_type(default: Any) -> str:
    if isinstance(default, np.generic):
        return default.dtype.name
    return "bool" if isinstance(default, bool) else "int64" if isinstance(default, int) else "float32"


def fit_column(name: str, value: Any, dtype: str) -> Any:
    """`value` as a column of this type gives it back. Only a float may be rounded."""
    if isinstance(value, float | int | np.bool_ | Real):
        try:
            stored = np.dtype(dtype).type(value).item()
            if stored == value or isinstance(stored, float):
                return stored
        except (OverflowError, ValueError):
            pass
    hint = "; for fractions, give it a float default" if isinstance(value, float) else ""
    raise HotcueError(f"{name} is a column of {dtype}, and cannot hold {value!r}{hint}")


def fit_array(name: str, values: Any, dtype: str) -> Array:
    given = np.asarray(values)
    if given.dtype.kind in "biuf":
        with np.errstate(invalid="ignore"):
            stored = given.astype(dtype)
        if stored.dtype.kind == "f" or np.array_equal(stored, given):
            return stored
    return np.array([fit_column(name, value, dtype) for value in values], dtype)


class Cells(NamedTuple):
    """One column of some entities, outside any table."""

    values: Array
    marks: Array
    #: What each inherited then.
    inherited: Array

    def own(self) -> Array:
        # A batch writes without marking, so a value that differs from the inherited one is own too.
        return self.marks | _unlike(self.values, self.inherited)  # type: ignore[no-any-return]

    def rebased(self, inherited: Array) -> tuple[Array, Array]:
        """The values and marks once the entities inherit something else."""
        own = self.own()
        return np.where(own, self.values, inherited), self.marks | own & _unlike(self.inherited, inherited)


def _unlike(one: Any, other: Any) -> Any:
    """`!=` for numbers or arrays, with NaN equal to itself."""
    return (one != other) & ((one == one) | (other == other))


class Table:
    """The rows of all entities that have the same columns and are in the same crowds."""

    def __init__(self, crowds: tuple[str, ...], columns: Mapping[str, str]) -> None:
        self.crowds, self.columns = crowds, dict(columns)
        #: By row. None is a hole: its entity left while a crowd was holding the rows still.
        self.entities: list[Any] = []
        self.holes: list[int] = []
        self.arrays: dict[str, Array] = {}
        #: For single values, a memoryview is several times faster than an array.
        self.cells: dict[str, Any] = {}
        #: Which cells were assigned singly.
        self.marks: dict[str, Any] = {}
        self.clear()

    def clear(self) -> None:
        self.entities, self.holes, self._capacity = [], [], 0
        for name, dtype in self.columns.items():
            self.adopt(name, np.zeros(0, dtype))
            self.marks[name] = np.zeros(0, bool).data

    def column(self, name: str) -> Array:
        return self.arrays[name][: len(self.entities)]

    def adopt(self, name: str, array: Array) -> None:
        """Keep a column in `array`, which already holds its values."""
        self.arrays[name], self.cells[name] = array, array.data
        self._capacity = min(self._capacity, len(array))

    def _reserve(self, count: int) -> None:
        used = len(self.entities)
        if used + count <= self._capacity:
            return
        self._capacity = max(used + count, 2 * used, 16)
        for name, dtype in self.columns.items():
            values, marks = np.empty(self._capacity, dtype), np.zeros(self._capacity, bool)
            values[:used], marks[:used] = self.column(name), self.marks[name][:used]
            self.adopt(name, values)
            self.marks[name] = marks.data

    def append(self, entity: Entity) -> None:
        """Give `entity` a row of inherited values."""
        self._reserve(1)
        row, inherited, marks = len(self.entities), entity._shape.recipe.values, self.marks
        for name, cells in self.cells.items():
            cells[row], marks[name][row] = inherited[name], False
        self.entities.append(entity)
        entity._table, entity._row = self, row

    def extend(self, entities: list[Entity], columns: Mapping[str, tuple[Array, Array]]) -> None:
        self._reserve(len(entities))
        rows = slice(len(self.entities), len(self.entities) + len(entities))
        for name, (values, marks) in columns.items():
            self.arrays[name][rows], np.asarray(self.marks[name])[rows] = values, marks
        for row, entity in enumerate(entities, rows.start):
            entity._table, entity._row = self, row
        self.entities += entities

    def own_cells(self, entity: Entity) -> dict[str, Any]:
        row, recipe = entity._row, entity._shape.recipe
        return {
            name: cells[row]
            for name, cells in self.cells.items()
            if name in recipe.columns and (self.marks[name][row] or _unlike(cells[row], recipe.values[name]))
        }

    def vacate(self, entity: Entity) -> None:
        self.entities[entity._row] = None
        self.holes.append(entity._row)
        entity._table = None

    def close_holes(self) -> None:
        """Move the last row into each."""
        self.holes.sort()
        while self.holes:
            row, last = self.holes.pop(), self.entities.pop()
            if (end := len(self.entities)) != row:
                self.entities[row], last._row = last, row
                for name, cells in self.cells.items():
                    marks = self.marks[name]
                    cells[row], marks[row] = cells[end], marks[end]

    def export(self) -> tuple[list[Entity], dict[str, Cells]]:
        inherited = inherited_columns(self.entities, self.columns)
        count = len(self.entities)
        return list(self.entities), {
            name: Cells(self.column(name).copy(), np.array(self.marks[name][:count]), inherited[name])
            for name in self.columns
        }


def numbered_shapes(entities: Iterable[Entity]) -> tuple[list[Any], Array]:
    """The shapes that occur, and each entity's place in that list."""
    classes: list[Any] = list(map(type, entities))
    numbers = {cls: number for number, cls in enumerate(dict.fromkeys(classes))}
    if len(numbers) == 1:
        return [classes[0]._shape], np.zeros(len(classes), np.intp)
    return [cls._shape for cls in numbers], np.fromiter(map(numbers.get, classes), np.intp, len(classes))


def inherited_columns(entities: list[Entity], columns: Mapping[str, str]) -> dict[str, Array]:
    shapes, numbers = numbered_shapes(entities)
    return {
        name: np.array([shape.recipe.values[name] for shape in shapes], dtype)[numbers]
        for name, dtype in columns.items()
    }
