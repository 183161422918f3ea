"""A world's state as plain containers, column by column, and the way back."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import filterfalse, repeat
from operator import itemgetter, setitem
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.schema import TRAITS
from ..errors import HotcueError
from .columns import Cells, Table
from .entity import Entity
from .links import PARENT, Link, Links
from .recipes import ShapeKey
from .shapes import Shape

if TYPE_CHECKING:
    from .world import World

State = dict[str, Any]


def take(world: World, arrays: bool) -> State:
    _refuse_in_mid_run(world)
    shapes = sorted((s for s in world.shapes.values() if s.members), key=lambda shape: repr(shape.key))
    return {
        "next_id": world._next_id,
        "time": world.time,
        "shapes": [_of_shape(shape) for shape in shapes],
        "tables": [_of_table(table, arrays) for table in world.storage.tables.values() if table.entities],
        "links": [
            [link.source._id, link.kind, link.target._id, dict(link.data), link.expires]
            for link in world.links()
        ],
    }


def _refuse_in_mid_run(world: World) -> None:
    if world.storage.pinned:
        raise HotcueError("a batch behavior is running; save and load between frames")


def _of_shape(shape: Shape) -> State:
    ids = sorted(shape.members)
    groups: dict[tuple[str, ...], tuple[list[int], list[dict[str, Any]]]] = {}
    owned = list(map(vars, map(shape.members.__getitem__, ids)))
    names = list(map(tuple, owned))
    if names.count(names[0]) == len(names):
        groups[names[0]] = ids, owned
    else:
        for id, own, its_names in zip(ids, owned, names, strict=True):
            group = groups.get(its_names) or groups.setdefault(its_names, ([], []))
            group[0].append(id)
            group[1].append(own)
    return key_to_plain(shape.key) | {
        # What its rows held unless they were set, in case the data has changed by the time of the load.
        "inherited": {name: shape.recipe.values[name] for name in shape.recipe.columns},
        "groups": [
            {"ids": some, "values": {name: list(map(itemgetter(name), owns)) for name in its_names}}
            for its_names, (some, owns) in groups.items()
        ],
    }


def key_to_plain(key: ShapeKey) -> State:
    prototype = key.prototype and "/".join(key.prototype)
    return {"prototype": prototype, "traits": dict(key.traits), "crowds": dict(key.crowds)}


def key_from_plain(plain: State) -> ShapeKey:
    traits, crowds = (
        tuple((str(name), bool(present)) for name, present in plain[part].items())
        for part in ("traits", "crowds")
    )
    prototype = plain["prototype"]
    return ShapeKey(tuple(prototype.partition("/")[::2]) if prototype else None, traits, crowds)


def _of_table(table: Table, arrays: bool) -> State:
    keep: Any = np.array if arrays else np.ndarray.tolist
    columns = {}
    for name, dtype in table.columns.items():
        marks = np.asarray(table.marks[name])[: len(table.entities)]
        marked = True if marks.all() else keep(np.flatnonzero(marks))
        columns[name] = {"type": dtype, "values": keep(table.column(name)), "set": marked}
    return {"ids": [entity._id for entity in table.entities], "columns": columns}


def prepare(world: World, state: State) -> Plan:
    _refuse_in_mid_run(world)
    with checking():
        return Plan(world, state)


@contextmanager
def checking() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise HotcueError(f"the saved world is damaged ({type(error).__name__}: {error})") from error


class Plan:
    """A snapshot, checked and unpacked. Only `apply` touches the world's entities, and it cannot fail."""

    def __init__(self, world: World, state: State) -> None:
        self.world = world
        self.next_id, self.time = int(state["next_id"]), float(state["time"])
        self.groups: list[tuple[ShapeKey, list[int], list[dict[str, Any]]]] = []
        #: For each id, the place of its shape in the snapshot.
        self.numbers: dict[int, int] = {}
        for number, shape in enumerate(state["shapes"]):
            key = self._key(shape)
            for group in shape["groups"]:
                ids = list(group["ids"])
                self.groups.append((key, ids, _rows(group["values"], len(ids))))
                self.numbers.update(zip(ids, repeat(number)))
        self.ids = sorted(self.numbers)
        if len(self.ids) != sum(len(ids) for _, ids, _ in self.groups) or set(map(type, self.ids)) - {int}:
            raise ValueError("ids must be whole numbers, each used once")
        if self.ids and self.ids[-1] >= self.next_id:
            raise ValueError(f"entity {self.ids[-1]} comes after the next id")
        self.tables = [self._table(table, state["shapes"]) for table in state["tables"]]
        self.with_rows = {id for ids, _ in self.tables for id in ids}
        if len(self.with_rows) != sum(len(ids) for ids, _ in self.tables):
            raise ValueError("an entity has two rows")
        self.links = list(self._links(state["links"]))

    def has(self, ids: set[int]) -> bool:
        return ids <= self.numbers.keys()

    def _key(self, shape: State) -> ShapeKey:
        recipes, key = self.world.inheritance.recipes, key_from_plain(shape)
        for wanted in (key.prototype, *((TRAITS, name) for name, present in key.traits if present)):
            if wanted and not recipes.entry(wanted):
                raise HotcueError(f"the saved world uses {'/'.join(wanted)}, which is not in the data")
        return key

    def _table(self, table: State, shapes: list[State]) -> tuple[list[int], dict[str, Cells]]:
        ids = list(table["ids"])
        numbers = np.fromiter(map(self.numbers.__getitem__, ids), np.intp, len(ids))
        cells = {}
        for name, column in table["columns"].items():
            dtype = np.dtype(column["type"])
            if dtype.kind not in "biuf" or np.shape(values := np.array(column["values"], dtype)) != (
                len(ids),
            ):
                raise ValueError(f"the column {name} needs {len(ids)} numbers")
            marks = np.zeros(len(ids), bool)
            marks[... if column["set"] is True else column["set"]] = True
            inherited = np.zeros(len(shapes), dtype)
            for number in np.unique(numbers):
                inherited[number] = shapes[number]["inherited"][name]
            cells[name] = Cells(values, marks, inherited[numbers])
        return ids, cells

    def _links(self, links: list[Any]) -> Iterator[tuple[int, str, int, dict[str, Any], float | None]]:
        parents: dict[int, int] = {}
        for source, kind, target, data, expires in links:
            if source not in self.numbers or target not in self.numbers:
                raise ValueError(f"a link joins {source} and {target}, which are not both there")
            if kind == PARENT and parents.setdefault(source, target) != target:
                raise ValueError(f"entity {source} has two parents")
            yield source, str(kind), target, dict(data), None if expires is None else float(expires)
        while parents:
            line, at = set(), next(iter(parents))
            while at in parents:
                line.add(at)
                at = parents.pop(at)
            if at in line:
                raise ValueError(f"entity {at} is its own ancestor")

    def apply(self) -> None:
        world, living = self.world, self.world._entities
        for id in sorted(living.keys() - self.numbers.keys()):
            gone = world._departed[id] = living.pop(id)
            if gone._table:
                vars(gone).update(gone._table.own_cells(gone))
                gone._table = None
        for table in world.storage.tables.values():
            table.clear()
        for shape in world.shapes.values():
            shape.members.clear()
            shape.forget_owners()
        departed = dict(world._departed)
        for key, ids, owned in self.groups:
            self._fill(world.inheritance.shape(key), ids, owned, departed)
        entities = world._entities = dict(zip(self.ids, map(living.__getitem__, self.ids), strict=True))
        for ids, cells in self.tables:
            world.storage.load([entities[id] for id in ids], cells)
        if any(shape.table and shape.members for shape in world.shapes.values()):
            world.storage.load([entities[id] for id in self.ids if id not in self.with_rows], {})
        world._links = Links()
        for source, kind, target, data, expires in self.links:
            world._links.add(Link(entities[source], kind, entities[target], data, expires))
            world.tied.update((source, target))
        world._next_id, world.time = self.next_id, self.time
        world._remembered = max(world._remembered, self.next_id)
        # Ids from here on go to new entities, which nothing from before may be taken for.
        for id in [id for id in departed if id >= self.next_id or id in entities]:
            del world._departed[id]

    def _fill(self, shape: Shape, ids: list[int], owned: list[State], departed: dict[int, Entity]) -> None:
        living, cls = self.world._entities, shape.cls
        for id in filterfalse(living.__contains__, ids):
            entity = living[id] = departed[id] if id in departed else cls()
            entity._id = id
        entities = list(map(living.__getitem__, ids))
        for entity, own in zip(entities, owned, strict=True):
            if type(entity) is not cls:
                entity.__class__ = cls
            entity.__dict__, entity._table = own, None
        shape.members.update(zip(ids, entities, strict=True))


def _rows(columns: dict[str, list[Any]], count: int) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = list(map(dict.copy, repeat(dict.fromkeys(columns), count)))
    for name, values in columns.items():
        if len(values) != count or not isinstance(name, str):
            raise ValueError(f"{name} needs {count} values")
        deque(map(setitem, rows, repeat(name), values), 0)
    return rows
