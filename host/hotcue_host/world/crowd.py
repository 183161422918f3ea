"""The owner of a batch behavior: all its members, as columns."""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

import hotcue

from ..errors import HotcueError, suggest
from . import neighbours
from .columns import Table, column_type
from .entity import Entity
from .nearest import nearest
from .neighbours import Array
from .queries import Filter

if TYPE_CHECKING:
    from .world import World


class Crowd(hotcue.Crowd):
    """Its own attributes are all private, so that any other name can be a column."""

    __slots__ = ("__weakref__", "_joined", "_name", "_world")
    _name: str
    _world: World
    #: For members in several tables, each column's buffer and the slices of it that the tables use.
    _joined: dict[str, tuple[Array, list[Array]]]

    def __init__(self, world: World, name: str) -> None:
        self._world, self._name, self._joined = world, name, {}

    def _tables(self) -> list[Table]:
        storage, stage = self._world.storage, self._world.stage
        if self._name not in storage.pinned and stage.hold_crowds():
            storage.pinned.add(self._name)
        tables = storage.tables_of.get(self._name, [])
        return tables if len(tables) < 2 else [table for table in tables if table.entities]

    def __getattr__(self, column: str) -> Array:
        if column[:1] == "_":
            raise AttributeError(column)
        tables = self._tables()
        defaults = self._world.stage.batch_columns(self._name) or {}
        if column not in defaults:
            raise AttributeError(
                f"the crowd has no column {column!r}; list it in @batch(...). {suggest(column, defaults)}"
            )
        if len(tables) == 1 and column in tables[0].arrays:
            return tables[0].column(column)
        return self._join(tables, column) if len(self) else np.zeros(0, column_type(defaults[column]))

    def _join(self, tables: list[Table], column: str) -> Array:
        """Move the tables' columns into one buffer. They stay there, so there is nothing to copy back."""
        buffer, parts = self._joined.get(column, (None, []))
        if (
            buffer is None
            or len(parts) != len(tables)
            or any(
                table.arrays[column] is not part or len(part) != len(table.entities)
                for table, part in zip(tables, parts, strict=True)
            )
        ):
            buffer = np.concatenate([table.column(column) for table in tables])
            parts = np.split(buffer, _starts(tables)[1:-1])
            for table, part in zip(tables, parts, strict=True):
                table.adopt(column, part)
            self._joined[column] = buffer, parts
        return buffer[:]

    def __setattr__(self, column: str, values: Any) -> None:
        if column.startswith("_"):
            object.__setattr__(self, column, values)
        else:  # After `crowd.x += 1` the two are the same memory, and NumPy copies nothing.
            np.copyto(self.__getattr__(column), values)

    def __len__(self) -> int:
        return sum(len(table.entities) for table in self._tables())

    def __bool__(self) -> bool:
        return bool(self._world.inheritance.shapes_in(self._name))

    def __repr__(self) -> str:
        return f"<crowd {self._name}>"

    def __deepcopy__(self, memo: object) -> Crowd:
        return self

    def members(self, rows: Any = ...) -> list[Entity]:
        tables = self._tables()
        starts = _starts(tables)
        if rows is not ... and not isinstance(rows, slice):
            rows = np.atleast_1d(rows)
            rows = rows if rows.dtype == bool else rows[rows != -1].astype(int, casting="unsafe")
        chosen = np.arange(starts[-1])[rows].tolist()
        places = ((bisect_right(starts, row) - 1, row) for row in chosen)
        found = (tables[table].entities[row - starts[table]] for table, row in places)
        return [
            entity for entity in found if entity is not None and self._name in entity._shape.recipe.crowds
        ]

    def __contains__(self, member: Any) -> bool:
        has_row = isinstance(member, Entity) and member._table in self._tables()
        return has_row and self._name in member._shape.recipe.crowds

    def row(self, member: Entity) -> int:
        if member not in self:  # None would do as an index, and stand for every row.
            raise HotcueError(f"{member!r} has no row in {self._name}; ask `member in crowd` first")
        tables: list[Any] = self._tables()
        return _starts(tables)[tables.index(member._table)] + member._row

    def having(self, *names: str, **values: Any) -> Array:
        tables = self._tables()
        starts = dict(zip(tables, _starts(tables), strict=False))
        wanted = Filter(names, values)
        found = [(shape, wanted.among(shape)) for shape in self._world.inheritance.shapes_in(self._name)]
        # Marking the fewer of the two sides keeps a filter that nearly all pass from looping over them.
        most = 2 * sum(len(some) for _, some in found) > len(self)
        mask = np.full(len(self), most)
        for shape, some in found:
            if not most or len(some) < len(shape.members):
                marked = shape.members.keys() - some.keys() if most else some.keys()
                entities = (shape.members[id] for id in marked)
                mask[[starts[e._table] + e._row for e in entities if e._table in starts]] = not most
        return self._among(mask)  # type: ignore[no-any-return]

    def _among(self, among: Any) -> Any:
        """`among`, less the members that left while the rows were held still."""
        tables = self._tables()
        if not (self._world.storage.waiting or any(table.holes for table in tables)):
            return among
        starts = dict(zip(tables, _starts(tables), strict=False))
        gone = [start + hole for table, start in starts.items() for hole in table.holes]
        gone += [
            starts[entity._table] + entity._row
            for entity in self._world.storage.waiting.values()
            if entity._table in starts and self._name not in entity._shape.recipe.crowds
        ]
        if gone:
            count = len(self)
            among = np.ones(count, bool) if among is None else neighbours.checked_mask(among, count).copy()
            among[gone] = False
        return among

    def near(self, x: float, y: float, radius: float) -> Array:
        close = neighbours.squared_distances(self.x, self.y, x, y) <= neighbours.checked_radius(radius) ** 2
        return np.flatnonzero(self._among(close))

    def pairs(self, radius: float, among: Any = None) -> tuple[Array, Array]:
        return neighbours.pairs(self.x, self.y, radius, self._among(among))

    def nearest(self, among: Any = None) -> tuple[Array, Array]:
        return nearest(self.x, self.y, self._among(among))


def _starts(tables: list[Table]) -> list[int]:
    return [0, *accumulate(len(table.entities) for table in tables)]
