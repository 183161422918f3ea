"""Finding entities by their properties and by where they are."""

from __future__ import annotations

import heapq
import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from numbers import Real
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import HotcueError
from .columns import Table, fit_column
from .entity import MISSING, Entity, differs
from .links import PARENT
from .neighbours import checked_radius, squared_distances
from .shapes import Shape

if TYPE_CHECKING:
    from .world import World

_WORTH_ARRAYS = 32
_ID = attrgetter("_id")
Hit = tuple[float, int, Entity]
"""A squared distance, then an id to settle ties."""


class Filter:
    """Properties that must be there, and values that they must have."""

    def __init__(self, names: Iterable[str], values: Mapping[str, Any]) -> None:
        self.names, self.values = tuple(names), dict(values)
        self.prototype = self.values.pop("prototype", None)
        self.traits = _names(self.values.pop("traits", ()))
        self.behaviors = _names(self.values.pop("behaviors", ()))
        #: Whether it asks anything that a shape answers for all its members.
        self.is_about_shapes = len(self.values) < len(values)

    def rules_out(self, shape: Shape) -> bool:
        recipe = shape.recipe
        return bool(
            (self.prototype is not None and self.prototype not in recipe.lineage)
            or (self.traits and not self.traits.issubset(recipe.traits))
            or (self.behaviors and not self.behaviors.issubset(recipe.behaviors))
        )

    def pool(self, shape: Shape) -> Mapping[int, Entity]:
        """Members among which are all that pass, found without looking at each where that can be done."""
        recipe, pool = shape.recipe, shape.members
        if self.rules_out(shape):
            return {}
        for name in self.names:
            if name not in recipe.values and name not in vars(Entity):
                pool = min(pool, shape.may_own(name), key=len)
        for name, value in self.values.items():
            if name not in vars(Entity) and differs(recipe.values.get(name, MISSING), value):
                pool = min(pool, shape.may_own(name), key=len)
        return pool

    def among(self, shape: Shape, pool: Mapping[int, Entity] | None = None) -> Mapping[int, Entity]:
        found = self.pool(shape) if pool is None else pool
        for name in self.names if found else ():
            if name not in shape.recipe.values:
                found = {id: entity for id, entity in found.items() if hasattr(entity, name)}
        for name, value in self.values.items() if found else ():
            if name in shape.recipe.columns:
                value = _as_stored(name, value, shape.recipe.columns[name])
            found = {id: entity for id, entity in found.items() if getattr(entity, name, MISSING) == value}
        return found

    def rows(self, table: Table, mask: Any = True) -> Any:
        """`mask`, less the rows that a column rules out."""
        for name in self.values.keys() & table.columns.keys():
            mask = mask & (table.column(name) == _as_stored(name, self.values[name], table.columns[name]))
        return mask


def _as_stored(name: str, value: Any, dtype: str) -> Any:
    """So that 0.1 finds the float32 nearest to it. What a column cannot hold equals nothing in it."""
    try:
        return fit_column(name, value, dtype)
    except HotcueError:
        return math.nan


def _names(given: str | Iterable[str]) -> frozenset[str]:
    return frozenset([given] if isinstance(given, str) else given)


def select(shapes: Iterable[Shape], wanted: Filter) -> list[Entity]:
    found: list[Entity] = []
    few: list[Entity] = []  # Most shapes have so few members that it is quicker to look at all in one go.
    for shape in shapes:
        if not shape.members or (wanted.is_about_shapes and wanted.rules_out(shape)):
            continue
        if len(shape.members) < _WORTH_ARRAYS and not shape.table:
            few += shape.members.values()
        else:
            found += wanted.among(shape).values()
    for name in wanted.names:
        few = [entity for entity in few if hasattr(entity, name)]
    for name, value in wanted.values.items():
        few = [entity for entity in few if getattr(entity, name, MISSING) == value]
    return sorted(found + few, key=_ID)


def by_distance(world: World, wanted: Filter, x: float, y: float, radius: float) -> Iterator[Entity]:
    """The entities within `radius`, nearest first. There is no index, so none can be out of date."""
    radius = checked_radius(radius)
    pools = {shape: pool for shape in world.shapes.values() if shape.members and (pool := wanted.pool(shape))}
    children = {link.source._id: link.source for link in world.links(kind=PARENT)}
    scanned = dict.fromkeys(
        shape.table
        for shape, pool in pools.items()
        if shape.table and len(pool) >= _WORTH_ARRAYS and {"x", "y"} <= shape.table.columns.keys()
    )
    # A child's row holds a place relative to its parent, and one that waits to join a crowd has no row.
    apart = children | world.storage.waiting
    places = ((entity, *world.transform(entity)[:2]) for entity in apart.values() if _is_placed(entity))
    hits = _hits(places, x, y, radius)
    for shape, pool in pools.items():
        if shape.table not in scanned:
            hits += [hit for hit in _sparse_hits(pool, x, y, radius) if hit[1] not in apart]
    heapq.heapify(hits)  # A search for the nearest reads only the first few.
    rows = [(hit for hit in _scan(table, wanted, x, y, radius) if hit[1] not in apart) for table in scanned]
    for _, id, entity in heapq.merge(map(heapq.heappop, repeat(hits, len(hits))), *rows):
        if id in pools.get(entity._shape, ()) and wanted.among(entity._shape, {id: entity}):
            yield entity


def _is_placed(entity: Entity) -> bool:
    if not (hasattr(entity, "x") and hasattr(entity, "y")):
        return False
    if not (isinstance(entity.x, Real) and isinstance(entity.y, Real)):
        raise HotcueError(f"{entity} is at ({entity.x!r}, {entity.y!r}), which is no place")
    return True


def _sparse_hits(pool: Mapping[int, Entity], x: float, y: float, radius: float) -> list[Hit]:
    reach = radius + 1e-9 * (radius + abs(x))  # Most are ruled out by x alone, and rounding must not be.
    left, right = x - reach, x + reach
    try:
        return _hits([(e, e.x, e.y) for e in pool.values() if left <= e.x <= right], x, y, radius)
    except (AttributeError, TypeError):
        return _hits([(e, e.x, e.y) for e in pool.values() if _is_placed(e)], x, y, radius)


def _hits(places: Iterable[tuple[Entity, float, float]], x: float, y: float, radius: float) -> list[Hit]:
    limit = _squared(radius)
    return [
        (distance, entity._id, entity)
        for entity, at_x, at_y in places
        if (distance := (at_x - x) * (at_x - x) + (at_y - y) * (at_y - y)) <= limit
    ]


def _squared(radius: float) -> float:
    """Finite, so that what is infinitely far is never found."""
    return min(radius * radius, sys.float_info.max)


def _scan(table: Table, wanted: Filter, x: float, y: float, radius: float) -> Iterator[Hit]:
    distances = squared_distances(table.column("x"), table.column("y"), x, y)
    rows = np.flatnonzero(wanted.rows(table, distances <= _squared(radius)))
    batch = 16
    while len(rows):  # In growing batches, since a search for the nearest reads only the first few.
        left = distances[rows]
        now = left <= (np.partition(left, batch)[batch] if batch < len(left) else math.inf)
        entities = map(table.entities.__getitem__, rows[now].tolist())
        hits = zip(left[now].tolist(), entities, strict=True)
        yield from sorted((distance, entity._id, entity) for distance, entity in hits if entity is not None)
        rows, batch = rows[~now], batch * 8
