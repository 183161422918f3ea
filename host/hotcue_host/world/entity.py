"""An entity, and the properties that need more than a plain attribute."""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .columns import Table
    from .shapes import Shape

MISSING: Any = object()
RESERVED = ("id", "prototype", "traits", "behaviors")


class Entity:
    """An id with properties. Own values are its `__dict__` and its row; the rest come from its class.

    It is false once destroyed, and can still be read then.
    """

    __slots__ = ("__dict__", "__weakref__", "_id", "_row", "_table")
    __hotcue_world__: object
    _id: int
    _row: int
    _table: Table | None
    _shape: Shape

    if TYPE_CHECKING:

        @property
        def id(self) -> int: ...
        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: Any) -> None: ...
    else:
        id = property(attrgetter("_id"), doc="Unique in its world, and never used again.")

    @property
    def prototype(self) -> str | None:
        """The id that it was spawned from."""
        key = self._shape.key.prototype
        return key[1] if key else None

    @property
    def traits(self) -> tuple[str, ...]:
        """The prototype's traits and then those added in play, the newest last."""
        return self._shape.recipe.traits

    @property
    def behaviors(self) -> tuple[str, ...]:
        """The behaviors that data gives it, and the batch behaviors that it has joined."""
        return tuple(self._shape.recipe.behaviors)

    def __bool__(self) -> bool:
        return self._shape.members.get(self._id) is self

    def __repr__(self) -> str:
        return f"<{self.prototype or 'entity'} {self._id}{'' if self else ', destroyed'}>"

    def __copy__(self) -> Entity:
        return self

    def __deepcopy__(self, memo: object) -> Entity:
        return self


def own_values(entity: Entity) -> dict[str, Any]:
    return vars(entity) | (entity._table.own_cells(entity) if entity._table else {})


def differs(old: Any, new: Any) -> bool:
    if old is new:
        return False
    different = old != new
    return bool(different.any() if hasattr(different, "any") else different)


def stored_property(shape: Shape, name: str) -> property:
    """A property that lives in the entity's row if it has one, and else as a plain attribute would."""
    inherited = shape.recipe.values.get(name, MISSING)

    def read_sparse(entity: Entity) -> Any:
        value = entity.__dict__.get(name, inherited)
        if value is MISSING:
            raise AttributeError(f"{entity} has no property {name!r}", name=name, obj=entity)
        return value

    def read(entity: Entity) -> Any:
        try:
            return entity._table.cells[name][entity._row]  # type: ignore[union-attr]
        except (AttributeError, KeyError):  # It is destroyed, or waits to join a running crowd.
            return read_sparse(entity)

    def write(entity: Entity, value: Any) -> None:
        try:
            entity._table.cells[name][entity._row] = value  # type: ignore[union-attr]
            entity._table.marks[name][entity._row] = True  # type: ignore[union-attr]
        except (AttributeError, KeyError):
            entity.__dict__[name] = shape.recipe.fit(name, value)
        except (TypeError, ValueError):
            write(entity, shape.recipe.fit(name, value))

    def write_sparse(entity: Entity, value: Any) -> None:
        entity.__dict__[name] = value
        if name in shape.owners and entity:
            shape.owners[name][entity._id] = entity

    def erase(entity: Entity) -> None:
        if name not in own_values(entity):
            raise AttributeError(f"{entity} has no value of its own for {name!r}")
        entity.__dict__.pop(name, None)
        if (table := entity._table) and name in table.cells:
            table.cells[name][entity._row], table.marks[name][entity._row] = inherited, False

    if name in shape.recipe.columns:
        return property(read, write, erase)
    return property(read_sparse, write_sparse, erase)


def watched_property(stored: property, name: str, notify: Callable[[Entity, str, Any], None]) -> property:
    """`stored`, with a call of `notify(entity, name, old value)` after each write."""

    def write(entity: Entity, value: Any) -> None:
        old = getattr(entity, name, None)
        stored.__set__(entity, value)
        notify(entity, name, old)

    def erase(entity: Entity) -> None:
        old = getattr(entity, name, None)
        stored.__delete__(entity)
        notify(entity, name, old)

    return property(stored.fget, write, erase)
