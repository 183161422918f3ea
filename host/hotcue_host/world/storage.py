"""Keeping each entity's row in the right table, without moving rows under a running batch behavior."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import HotcueError
from .columns import Cells, Table, inherited_columns, numbered_shapes
from .entity import Entity

if TYPE_CHECKING:
    from .recipes import Recipe
    from .shapes import Shape


class Storage:
    """An entity without a row keeps its dense values in its `__dict__`, so a row can always wait."""

    def __init__(self, report: Callable[[HotcueError], None]) -> None:
        self._report = report
        self.tables: dict[tuple[Any, ...], Table] = {}
        #: By crowd, in the same order.
        self.tables_of: dict[str, list[Table]] = {}
        #: The crowds that running behaviors have looked at. Their rows hold still until `release`.
        self.pinned: set[str] = set()
        self.waiting: dict[int, Entity] = {}

    def table_for(self, recipe: Recipe) -> Table | None:
        if not recipe.columns and not recipe.crowds:
            return None
        key = tuple(sorted(recipe.crowds)), tuple(sorted(recipe.columns.items()))
        if key not in self.tables:
            # Sorted, so that the order of a crowd's rows does not depend on history that a save lacks.
            self.tables = dict(sorted({**self.tables, key: Table(key[0], dict(key[1]))}.items()))
            for crowd in key[0]:
                self.tables_of[crowd] = [table for table in self.tables.values() if crowd in table.crowds]
        return self.tables[key]

    def is_pinned(self, table: Table | None) -> bool:
        return table is not None and not self.pinned.isdisjoint(table.crowds)

    def release(self) -> None:
        """Let rows move again, and make the moves that waited."""
        self.pinned.clear()
        for table in self.tables.values():
            if table.holes:
                table.close_holes()
        if not self.waiting:
            return
        waiting, self.waiting = self.waiting, {}
        for entity in waiting.values():
            if entity and entity._table is not entity._shape.table:
                self.evict(entity)
                self.admit(entity)

    def admit(self, entity: Entity) -> None:
        """Give a row to an entity that has none, if its shape calls for one."""
        table = entity._shape.table
        if self.is_pinned(table):
            self.waiting[entity._id] = entity
        elif table:
            table.append(entity)
            for name in table.columns.keys() & vars(entity).keys():
                self._move_in(entity, table, name)

    def _move_in(self, entity: Entity, table: Table, name: str) -> None:
        try:
            table.cells[name][entity._row] = entity._shape.recipe.fit(name, vars(entity)[name])
        except HotcueError as error:
            self._report(error)
        else:
            table.marks[name][entity._row] = True
            del vars(entity)[name]

    def evict(self, entity: Entity) -> None:
        if table := entity._table:
            vars(entity).update(table.own_cells(entity))
            table.vacate(entity)
            if not self.is_pinned(table):
                table.close_holes()

    def reshape(self, entity: Entity, shape: Shape) -> None:
        """Change an entity's class. Its own values stay, and inherited ones follow."""
        table = entity._table
        if not table or not (table is shape.table or self._must_linger(table, shape.table)):
            self.evict(entity)
            entity.__class__ = shape.cls
            self.admit(entity)
            return
        vars(entity).update(table.own_cells(entity))
        entity.__class__ = shape.cls
        for name in table.columns.keys() & shape.recipe.columns.keys():
            table.cells[name][entity._row], table.marks[name][entity._row] = shape.recipe.values[name], False
            if name in vars(entity):
                self._move_in(entity, table, name)
        if table is not shape.table:
            self.waiting[entity._id] = entity

    def _must_linger(self, table: Table, target: Table | None) -> bool:
        """Whether a crowd that the entity stays in may be in mid-Run, with more to write to its row."""
        return (
            target is not None
            and not set(table.crowds).isdisjoint(target.crowds)
            and (self.is_pinned(table) or self.is_pinned(target))
            and all(target.columns.get(name, dtype) == dtype for name, dtype in table.columns.items())
        )

    @contextmanager
    def rebuilding(self, shapes: list[Shape]) -> Iterator[None]:
        """Take these shapes' rows out while their recipes change, and then put them where they belong."""
        tables = {shape.table for shape in shapes}
        blocks = [table.export() for table in self.tables.values() if table in tables]
        rowless = {id: entity for s in shapes if not s.table for id, entity in s.members.items()}
        blocks.append(([rowless[id] for id in sorted(rowless)], {}))
        for table in filter(None, tables):
            table.clear()
        try:
            yield
        finally:
            for entities, cells in blocks:
                self.load(entities, cells)

    def load(self, entities: list[Entity], cells: Mapping[str, Cells]) -> None:
        """Give rows to many entities that have none, in order. `cells` may come from other tables."""
        shapes, numbers = numbered_shapes(entities)
        for table in dict.fromkeys(shape.table for shape in shapes):
            rows = np.flatnonzero(np.array([shape.table is table for shape in shapes])[numbers])
            some = entities if len(rows) == len(entities) else [entities[row] for row in rows.tolist()]
            self._load(table, some, {name: Cells(*(a[rows] for a in c)) for name, c in cells.items()})

    def _load(self, table: Table | None, entities: list[Entity], cells: Mapping[str, Cells]) -> None:
        columns = table.columns if table and not self.is_pinned(table) else {}
        kept = {name for name, column in cells.items() if column.values.dtype.name == columns.get(name)}
        for name in sorted(cells.keys() - kept):
            rows = np.flatnonzero(cells[name].own())
            for row, value in zip(rows.tolist(), cells[name].values[rows].tolist(), strict=True):
                vars(entities[row])[name] = value
            for shape in numbered_shapes(entities)[0]:
                shape.forget_owners()
        if not table or self.is_pinned(table):
            for entity in entities:
                entity._table = None
                self.admit(entity)
        else:
            filled = {}
            for name, inherited in inherited_columns(entities, columns).items():
                unset = Cells(inherited, np.zeros(len(entities), bool), inherited)
                filled[name] = (cells[name] if name in kept else unset).rebased(inherited)
            table.extend(entities, filled)
            if new := columns.keys() - kept:
                for entity in entities:
                    if not new.isdisjoint(entity.__dict__):
                        for name in new & vars(entity).keys():
                            self._move_in(entity, table, name)
