"""A shape is the class that all entities with one prototype, traits and batch behaviors share."""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import compress, repeat
from operator import is_not
from typing import TYPE_CHECKING, Any

from .entity import MISSING, Entity, stored_property, watched_property

if TYPE_CHECKING:
    from .columns import Table
    from .recipes import Recipe, ShapeKey

_WORTH_INDEXING = 256


class Shape:
    """Inherited values are class attributes, so that reading one, or missing one, runs no Python code."""

    def __init__(
        self,
        key: ShapeKey,
        world: object,
        watched: Collection[str],
        notify: Callable[[Entity, str, Any], None],
    ) -> None:
        self.key, self._watched, self._notify = key, watched, notify
        name = "/".join(key.prototype or ["Entity"]).replace("\0", "")
        self.cls: type[Entity] = type(
            name, (Entity,), {"__slots__": (), "_shape": self, "__hotcue_world__": world}
        )
        self.members: dict[int, Entity] = {}
        #: For rare properties that queries ask for, the members that may have a value of their own.
        self.owners: dict[str, dict[int, Entity]] = {}
        #: The properties that too many members own for an index, with how many members there were.
        self._common: dict[str, int] = {}
        self._installed: set[str] = set()
        self.recipe: Recipe

    def follow(self, recipe: Recipe, table: Table | None) -> None:
        self.owners = {
            name: owners
            for name, owners in self.owners.items()
            if name not in recipe.columns
            and recipe.values.get(name, MISSING) is self.recipe.values.get(name, MISSING)
        }
        self.recipe, self.table = recipe, table
        #: The names that `spawn` must check a value for.
        self.checked = frozenset([*recipe.declared, *recipe.columns, *dir(Entity), "_shape"])
        #: Its ordinary behaviors, each of which gets an instance for each member.
        self.behaviors = {name: p for name, p in recipe.behaviors.items() if name not in recipe.crowds}
        #: Whether members need more than a place in `members` as they come and go.
        self.busy = bool(table or recipe.behaviors or self.owners)
        for name in {*self._installed, *recipe.values, *self._watched}:
            self.install(name)

    def install(self, name: str) -> None:
        """Give the class the cheapest attribute that does all that `name` needs."""
        if name in self._watched:
            attribute = watched_property(stored_property(self, name), name, self._notify)
        elif name in self.recipe.columns or name in self.owners:
            attribute = stored_property(self, name)
        elif name in self.recipe.values:
            attribute = self.recipe.values[name]
        else:
            if name in self._installed:
                self._installed.remove(name)
                delattr(self.cls, name)
            return
        self._installed.add(name)
        setattr(self.cls, name, attribute)

    def add(self, entity: Entity) -> None:
        self.members[entity._id] = entity
        for name, owners in self.owners.items():
            if name in vars(entity):
                owners[entity._id] = entity

    def remove(self, entity: Entity) -> None:
        self.members.pop(entity._id, None)
        for owners in self.owners.values():
            owners.pop(entity._id, None)

    def forget_owners(self) -> None:
        self._common.clear()
        while self.owners:
            self.install(self.owners.popitem()[0])

    def may_own(self, name: str) -> dict[int, Entity]:
        """Members among which are all whose `name` is not as inherited. It lets a query skip a crowd."""
        if name in self.owners:
            return self.owners[name]
        count = len(self.members)
        if count < max(_WORTH_INDEXING, 2 * self._common.get(name, 0)) or name in self.recipe.columns:
            return self.members
        values = map(getattr, self.members.values(), repeat(name), repeat(MISSING))
        inherited = self.recipe.values.get(name, MISSING)
        owners = dict(compress(self.members.items(), map(is_not, values, repeat(inherited))))
        # An indexed property is slower to read and write, which a common one would not repay.
        if len(owners) * 8 < count:
            self.owners[name], self.busy = owners, True
            self.install(name)
        else:
            self._common[name] = count
        return owners
