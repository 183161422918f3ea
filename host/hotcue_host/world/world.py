"""The world: entities, and everything that a game does with them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from itertools import islice
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from ..data import Database, Origin
from ..data.schema import TRAITS, Invalid
from ..errors import HotcueError
from . import snapshot
from .columns import Cells, fit_array
from .crowd import Crowd
from .entity import RESERVED, Entity
from .explain import explain, search
from .inheritance import Inheritance, Listener
from .queries import Filter, by_distance, select
from .recipes import Recipe, ShapeKey, edited
from .relations import Relations
from .shapes import Shape
from .stage import Stage
from .storage import Storage

System = TypeVar("System", bound=Callable[[list[Entity], float], object])


class World(Relations):
    """Entities whose values come from `data` and follow its edits. `host.world` also runs their behaviors."""

    def __init__(self, data: Database | None = None, stage: Stage | None = None) -> None:
        super().__init__()
        self.data = Database() if data is None else data
        self.stage = stage or Stage()
        #: Called with each new entity, once it has its values and behaviors.
        self.on_spawn: list[Callable[[Entity], object]] = []
        #: Called with each destroyed entity, and the reason.
        self.on_destroy: list[Callable[[Entity, str], object]] = []
        self.storage = Storage(self.stage.report)
        self.inheritance = Inheritance(self)
        self.shapes = self.inheritance.shapes
        #: The ids of entities that may have links, or behaviors that are not from data.
        self.tied: set[int] = set()
        self._spawnable = self.inheritance.spawnable
        self._entities: dict[int, Entity] = {}
        self._next_id = 1
        self._crowds: dict[str, Crowd] = {}
        self._systems: list[tuple[float, Callable[..., object], Filter]] = []
        #: Destroyed entities that a snapshot may bring back: those with ids below `_remembered`.
        self._departed: WeakValueDictionary[int, Entity] = WeakValueDictionary()
        self._remembered = 0

    # Entities

    def spawn(self, prototype: str | None = None, /, **values: Any) -> Entity:
        """A new entity from an id or a `kind/id`, with these values as its own. `traits=` adds traits."""
        shape = self._spawnable.get(prototype) or self.inheritance.spawning(prototype)
        if values and not shape.checked.isdisjoint(values):
            shape = self._with_traits(shape, values.pop("traits", ()))
            values = {name: _checked(shape.recipe, name, value) for name, value in values.items()}
        entity = shape.cls()
        entity._id = id = self._next_id
        entity._table = None
        self._next_id = id + 1
        if shape.busy or self.on_spawn:
            vars(entity).update(values)
            self._entities[id] = entity
            shape.add(entity)
            self.storage.admit(entity)
            self._welcome(shape, [entity])
        else:
            for name in values:  # Unlike a dict of its own, this keeps the compact layout of its class.
                setattr(entity, name, values[name])
            self._entities[id] = shape.members[id] = entity
        return entity

    def spawn_many(self, prototype: str | None, count: int, /, **values: Any) -> list[Entity]:
        """Many at once. A NumPy array gives each its own value; anything else is copied to all."""
        shape = self._spawnable.get(prototype) or self.inheritance.spawning(prototype)
        shape = self._with_traits(shape, values.pop("traits", ()))
        if count < 0:
            raise HotcueError(f"cannot spawn {count} entities")
        cells, sparse = {}, {}
        for name, value in values.items():
            each = _each(shape.recipe, name, value, count)
            if isinstance(each, np.ndarray):
                cells[name] = Cells(each, np.ones(count, bool), each)
            else:
                sparse[name] = each
        entities = [shape.cls() for _ in range(count)]
        for id, entity in enumerate(entities, self._next_id):
            entity._id, entity._table = id, None
            self._entities[id] = shape.members[id] = entity
        self._next_id += count
        for name, each in sparse.items():
            for entity, value in zip(entities, each, strict=True):
                vars(entity)[name] = value
        shape.forget_owners()
        self.storage.load(entities, cells)
        for _, _, wanted in self._systems:  # Index them now, while the game is loading, and not in a frame.
            wanted.pool(shape)
        self._welcome(shape, entities)
        return entities

    def _with_traits(self, shape: Shape, traits: str | Iterable[str]) -> Shape:
        key = shape.key
        for name in [traits] if isinstance(traits, str) else traits:
            key = key._replace(traits=edited(key.traits, self._known_trait(name), True))
        return self.inheritance.shape(key)

    def _welcome(self, shape: Shape, entities: list[Entity]) -> None:
        if len(shape.members) == len(entities):
            self.inheritance.review(shape.recipe.crowds)
        for entity in entities if shape.behaviors or self.on_spawn else ():
            if shape.behaviors and entity:
                self.stage.rebind(entity, {}, entity._shape.behaviors)
            for callback in self.on_spawn if entity else ():
                self.stage.call(callback, entity)

    def destroy(self, entity: Entity, reason: str = "destroyed") -> None:
        """End an entity, its links, its children and its behaviors. A second call does nothing."""
        id, shape = entity._id, entity._shape
        if self._entities.get(id) is not entity:
            return
        if shape.busy or id in self.tied or id < self._remembered or self.on_destroy:
            self._destroy_family(entity, reason)
        else:
            del self._entities[id], shape.members[id]

    def _destroy_family(self, root: Entity, reason: str) -> None:
        family = [root]
        for entity in family:
            if entity._id in self.tied:
                family += self.children(entity)
        attended, emptied = [], {}
        for entity in family:
            id, shape = entity._id, entity._shape
            del self._entities[id]
            shape.remove(entity)
            self.storage.evict(entity)
            if shape.behaviors or id in self.tied:
                attended.append(entity)
            if id in self.tied:
                self.tied.remove(id)
                self._links.remove(entity, None, None)
                self._links.remove(None, None, entity)
            if id < self._remembered:
                self._departed[id] = entity
            if not shape.members:
                emptied.update(shape.recipe.crowds)
        for entity in attended:
            self.stage.release(entity, reason)
        self.inheritance.review(emptied, reason)
        for entity in family:
            for callback in self.on_destroy:
                self.stage.call(callback, entity, reason)

    def clear(self, keep: Iterable[Entity] = (), reason: str = "cleared") -> None:
        """Destroy all but `keep` and their descendants, as when changing level."""
        kept = list(keep)
        for entity in kept:
            kept += self.children(entity)
        ids = {entity._id for entity in kept}
        for entity in kept:
            if (parent := self.parent(entity)) and parent._id not in ids:
                self.set_parent(entity, None, keep_place=True)
        for entity in self:
            if entity._id not in ids:
                self.destroy(entity, reason)

    def get(self, id: int) -> Entity | None:
        return self._entities.get(id)

    def __len__(self) -> int:
        return len(self._entities)

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Entity]:
        """In spawn order. Entities may come and go meanwhile."""
        return filter(None, list(self._entities.values()))

    def __contains__(self, entity: object) -> bool:
        return isinstance(entity, Entity) and self._entities.get(entity._id) is entity

    def _living(self, entity: Entity) -> Entity:
        if entity not in self:
            raise HotcueError(f"{entity!r} is not a living entity of this world")
        return entity

    def tie(self, entity: Entity) -> None:
        """Note that its end will concern others: it has a link, or a behavior that is not from data."""
        self.tied.add(self._living(entity)._id)

    # Values and traits

    def set(self, entity: Entity, name: str, value: Any) -> None:
        """Assign, after holding the value to its declaration. Plain assignment skips that check."""
        setattr(entity, name, _checked(self._living(entity)._shape.recipe, name, value))

    def values(self, entity: Entity) -> dict[str, Any]:
        """All its properties, own and inherited."""
        return {name: getattr(entity, name) for name in entity._shape.recipe.values | vars(entity)}

    def why(self, entity: Entity, name: str) -> list[Origin]:
        """What gave the value, and then all that this shadows. `name` may be dotted."""
        return explain(self.inheritance.recipes, entity, name)

    def listen(self, name: str, listener: Listener) -> Callable[[], None]:
        """Call `listener(entity, old, new)` when a value changes. Returns what ends that."""
        return self.inheritance.listen(_property_name(name), listener)

    def add_trait(self, entity: Entity, trait: str) -> None:
        """Make it the newest. Like `remove_trait`, this does nothing to a destroyed entity."""
        key = entity._shape.key
        self._change(entity, key._replace(traits=edited(key.traits, self._known_trait(trait), True)))

    def remove_trait(self, entity: Entity, trait: str) -> None:
        """Also one that comes from the prototype."""
        if trait not in entity.traits:
            self._known_trait(trait)
            return
        key = entity._shape.key
        key = key._replace(traits=edited(key.traits, trait, None))
        if trait in self.inheritance.shape(key).recipe.traits:
            key = key._replace(traits=edited(key.traits, trait, False))
        self._change(entity, key)

    def _known_trait(self, name: str) -> str:
        if (TRAITS, name) not in self.data:
            raise HotcueError(self.inheritance.recipes.unknown_trait(name))
        return name

    def _change(self, entity: Entity, key: ShapeKey, reason: str = "detached") -> None:
        if entity in self:
            self.inheritance.change(entity, key, reason)

    # Crowds

    def crowd(self, behavior: str) -> Crowd:
        """The members of a batch behavior, which may be none."""
        if behavior not in self._crowds and self.stage.batch_columns(behavior) is None:
            raise HotcueError(f"{behavior} has no crowd, since it is broken or lacks @batch(...)")
        return self.any_crowd(behavior)

    def any_crowd(self, behavior: str) -> Crowd:
        """The one object for a name, as a save needs it, whether or not that is a batch behavior now."""
        if behavior not in self._crowds:
            self._crowds[behavior] = Crowd(self, behavior)
        return self._crowds[behavior]

    def settle(self) -> None:
        """Make the joins, leaves and edits that waited while behaviors held the crowds' columns."""
        if self.storage.pinned:
            self.storage.release()
            if self.inheritance.overdue:
                self.inheritance.refresh()

    def join(self, entity: Entity, behavior: str, /, **values: Any) -> None:
        """Add an entity to a batch behavior, with these values in its columns. `host.attach` does this."""
        key = self._living(entity)._shape.key
        key = key._replace(crowds=edited(key.crowds, behavior, True))
        recipe = self.inheritance.shape(key).recipe
        if behavior not in recipe.crowds:
            self.crowd(behavior)
            raise HotcueError(next(p.cause for p in recipe.problems if p.name == f"behaviors.{behavior}"))
        for name, value in (vars(entity) | values).items():
            if name in recipe.columns:
                recipe.fit(name, value)
        for name, value in values.items():
            setattr(entity, name, value)
        self.inheritance.change(entity, key)

    def leave(self, entity: Entity, behavior: str, reason: str = "detached") -> None:
        """Take an entity out of a batch behavior. It keeps its own values."""
        key = entity._shape.key
        key = key._replace(crowds=edited(key.crowds, behavior, None))
        if behavior in self.inheritance.shape(key).recipe.crowds:
            key = key._replace(crowds=edited(key.crowds, behavior, False))
        self._change(entity, key, reason)

    def disband(self, behavior: str, keep: Iterable[Entity] = (), reason: str = "detached") -> None:
        """Take all but `keep` out of a batch behavior."""
        kept = set(keep)
        for shape in self.inheritance.shapes_in(behavior):
            for id in sorted(shape.members, reverse=True):  # From the end, where no row has to move.
                if (entity := shape.members.get(id)) and entity not in kept:
                    self.leave(entity, behavior, reason)

    # Queries and systems

    def query(self, /, *names: str, **values: Any) -> list[Entity]:
        """The entities that have these properties and values, in spawn order.

        `prototype=` takes in its heirs; `traits=` and `behaviors=` ask for one name or several.
        """
        return select(self.shapes.values(), Filter(names, values))

    def near(self, x: float, y: float, radius: float, /, *names: str, **values: Any) -> list[Entity]:
        """As `query`, within `radius` of a point, nearest first."""
        return list(by_distance(self, Filter(names, values), x, y, radius))

    def nearest(
        self, x: float, y: float, /, *names: str, within: float = math.inf, besides: Any = None, **values: Any
    ) -> Entity | None:
        found = by_distance(self, Filter(names, values), x, y, within)
        return next((entity for entity in found if entity is not besides), None)

    def search(self, text: str = "", start: int = 0, count: int = 50) -> tuple[int, list[Entity]]:
        """For tools: how many entities match all the words of `text`, and one page of them."""
        if not text.strip():
            return len(self), list(islice(self._entities.values(), start, start + count))
        ids = search(self.shapes.values(), text)
        return len(ids), [self._entities[id] for id in ids[start : start + count]]

    def system(self, /, *names: str, order: float = 0, **values: Any) -> Callable[[System], System]:
        """A decorator: call `system(entities, dt)` with this query each step, by `order`, then as added."""
        if not all(isinstance(name, str) for name in names):
            raise HotcueError('a system names its properties: write @world.system("hp"), or @world.system()')

        def add(system: System) -> System:
            added = (order, system, Filter(names, values))
            select(self.shapes.values(), added[2])  # For its indexes, as in `spawn_many`.
            self._systems = sorted([*self._systems, added], key=lambda each: each[0])
            return system

        return add

    def remove_system(self, system: Callable[..., object]) -> None:
        if all(each[1] != system for each in self._systems):
            raise HotcueError(f"{system!r} is not a system of this world")
        self._systems = [each for each in self._systems if each[1] != system]

    def step(self, dt: float) -> None:
        """Run the systems, then end the links whose time is up. A host does this at the end of each frame."""
        self.time += dt
        for _, system, wanted in self._systems:
            self.settle()
            self.stage.call(system, select(self.shapes.values(), wanted), dt)
        self._links.expire(self.time)
        self.settle()

    # Saving

    def snapshot(self, arrays: bool = False) -> dict[str, Any]:
        """All state as plain containers, with values as they are. `arrays` leaves columns as NumPy copies."""
        self._remembered = max(self._remembered, self._next_id)
        return snapshot.take(self, arrays)

    def restore(self, state: dict[str, Any]) -> None:
        """Go back to a snapshot, or raise and change nothing. No behavior or listener is called."""
        snapshot.prepare(self, state).apply()

    def entity(self, id: int) -> Entity:
        """The one object for an id, living or not, which is the one that `restore` gives that id."""
        entity = self._entities.get(id)
        if entity is None and (entity := self._departed.get(id)) is None:
            entity = self._departed[id] = self.inheritance.shape(ShapeKey()).cls()
            entity._id, entity._table = id, None
        return entity


def _property_name(name: str) -> str:
    if name in RESERVED or name.startswith("_"):
        raise HotcueError(f"an entity's property cannot be called {name!r}")
    return name


def _checked(recipe: Recipe, name: str, value: Any) -> Any:
    if declared := recipe.declared.get(_property_name(name)):
        try:
            value = declared.fit(name, value.item() if isinstance(value, np.generic) else value)
        except Invalid as error:
            raise HotcueError(error.cause) from None
    return recipe.fit(name, value) if name in recipe.columns else value


def _each(recipe: Recipe, name: str, value: Any, count: int) -> Any:
    """One checked value for each of `count` entities: an array for a column, and else a list."""
    dtype = recipe.columns.get(name)
    if not isinstance(value, np.ndarray):
        value = _checked(recipe, name, value)
        return np.full(count, value, dtype) if dtype else [deepcopy(value) for _ in range(count)]
    if value.shape[:1] != (count,) or (dtype and value.ndim > 1):
        raise HotcueError(f"{name} needs {count} values, one for each entity, not an array of {value.shape}")
    if not dtype:
        return [_checked(recipe, name, item) for item in value.tolist()]
    if declared := recipe.declared.get(name):
        for item in np.unique(value) if declared.choices or not count else (value.min(), value.max()):
            _checked(recipe, name, item)
    return fit_array(name, value, dtype)
