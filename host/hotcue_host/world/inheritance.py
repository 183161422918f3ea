"""All of a world's shapes, kept in step with the data, and the listeners that hear of changed values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ..data import Changes, Entry, Key
from .entity import Entity, differs
from .recipes import Problem, Recipe, Recipes, ShapeKey
from .shapes import Shape
from .stage import Behaviors

if TYPE_CHECKING:
    from .world import World

Listener = Callable[[Entity, Any, Any], object]


class Inheritance:
    def __init__(self, world: World) -> None:
        self._world, self._stage, self._storage = world, world.stage, world.storage
        self.recipes = Recipes(world.data, world.stage)
        self.shapes: dict[ShapeKey, Shape] = {}
        #: By the name given to `spawn`.
        self.spawnable: dict[str | None, Shape] = {}
        self.listeners: dict[str, list[Listener]] = {}
        self._prune_at = 256
        self._reported: set[str] = set()
        #: Shapes whose data changed while a batch behavior held its rows.
        self.overdue: dict[Shape, None] = {}
        world.data.subscribe(self._data_changed)
        world.data.guard(self._objections)

    def shape(self, key: ShapeKey) -> Shape:
        if key not in self.shapes:
            if len(self.shapes) >= self._prune_at:
                self.prune()
            shape = Shape(key, self._world, self.listeners, self.notify)
            self._follow(shape, self.recipes.resolve(key))
            self.shapes[key] = shape
        return self.shapes[key]

    def spawning(self, prototype: str | None) -> Shape:
        shape = self.shape(ShapeKey(None if prototype is None else self.recipes.find(prototype)))
        self.spawnable[prototype] = shape
        return shape

    def prune(self) -> None:
        """Forget the unused shapes, since traits combine in countless ways."""
        for key in [key for key, shape in self.shapes.items() if not shape.members]:
            del self.shapes[key]
        self.spawnable.clear()
        self._prune_at = 2 * len(self.shapes) + 256

    def _follow(self, shape: Shape, recipe: Recipe) -> None:
        shape.follow(recipe, self._storage.table_for(recipe))
        for problem in recipe.problems:
            self._report(problem)

    def complain(self, recipe: Recipe, name: str, cause: str) -> None:
        """Report something wrong with the value at the dotted `name`."""
        setters = (key for key in reversed(recipe.layers) if self.recipes.origins(key, name))
        self._report(Problem(next(setters, None), name, cause))

    def _report(self, problem: Problem) -> None:
        error = self.recipes.locate(problem)
        if str(error) not in self._reported:
            self._reported.add(str(error))
            self._stage.report(error)

    def shapes_in(self, crowd: str) -> list[Shape]:
        """Those that have members in a crowd, in an order that does not depend on history."""
        found = (shape for shape in self.shapes.values() if shape.members and crowd in shape.recipe.crowds)
        return sorted(found, key=lambda shape: repr(shape.key))

    def listen(self, name: str, listener: Listener) -> Callable[[], None]:
        def replace(listeners: list[Listener]) -> None:
            self.listeners[name] = listeners
            if not listeners:
                del self.listeners[name]
            for shape in self.shapes.values():
                shape.install(name)

        replace([*self.listeners.get(name, ()), listener])
        return lambda: replace([other for other in self.listeners.get(name, ()) if other is not listener])

    def notify(self, entity: Entity, name: str, old: Any) -> None:
        if entity and differs(old, new := getattr(entity, name, None)):
            for listener in self.listeners.get(name, ()):
                self._stage.call(listener, entity, old, new)

    def change(self, entity: Entity, key: ShapeKey, reason: str = "detached") -> None:
        """Give a living entity other traits or crowds."""
        old, new = entity._shape, self.shape(key)
        if new is old:
            return
        before = self._watched_values([entity], old.recipe, new.recipe)
        old.remove(entity)
        self._storage.reshape(entity, new)
        new.add(entity)
        if len(new.members) == 1 or not old.members:
            self.review(old.recipe.crowds | new.recipe.crowds, reason)
        if old.behaviors != new.behaviors:
            self._stage.rebind(entity, old.behaviors, new.behaviors)
        for watched in before:
            self.notify(*watched)

    def review(self, crowds: Iterable[str], reason: str = "detached") -> None:
        for name in crowds:
            self._stage.review_crowd(name, reason)

    def _watched_values(
        self, entities: Iterable[Entity], old: Recipe, new: Recipe
    ) -> list[tuple[Entity, str, Any]]:
        names = [name for name in self.listeners if old.values.get(name) != new.values.get(name)]
        return [(entity, name, getattr(entity, name, None)) for name in names for entity in entities]

    def _touched_by(self, keys: Iterable[Key]) -> list[Shape]:
        changed = set(keys)
        redeclared = any(kind == "_kinds" for kind, _ in changed)
        return [
            shape
            for shape in self.shapes.values()
            if redeclared or shape.recipe.problems or not changed.isdisjoint(shape.recipe.layers)
        ]

    def _objections(self, entries: Mapping[Key, Entry | None]) -> Iterator[tuple[Key, str, str]]:
        """Why an edit must be refused: it would take from living entities something that works."""
        recipes = self.recipes.supposing(entries)
        for shape in self._touched_by(entries):
            for problem in recipes.resolve(shape.key).problems:
                if problem.key and entries.get(problem.key) and problem not in shape.recipe.problems:
                    yield problem.key, problem.name, problem.cause

    def _data_changed(self, changes: Changes) -> None:
        self.spawnable.clear()
        self.refresh(self._touched_by(changes.entries))

    def refresh(self, shapes: Iterable[Shape] = ()) -> None:
        """Work these shapes out again. Every value changes before any behavior or listener hears of it."""
        self.overdue.update(dict.fromkeys(shapes))
        if self._storage.pinned or not self.overdue:
            return
        fresh = {shape: self.recipes.resolve(shape.key) for shape in self.overdue}
        self.overdue = {}
        watched = [
            value
            for shape, recipe in fresh.items()
            for value in self._watched_values(shape.members.values(), shape.recipe, recipe)
        ]
        crowds = {name for shape, recipe in fresh.items() for name in (*shape.recipe.crowds, *recipe.crowds)}
        behaviors = {shape: shape.behaviors for shape in fresh}
        with self._storage.rebuilding([s for s, recipe in fresh.items() if recipe.moves_rows(s.recipe)]):
            for shape, recipe in fresh.items():
                self._follow(shape, recipe)
        self.reattach(behaviors, crowds)
        for value in sorted(watched, key=lambda value: value[0]._id):
            self.notify(*value)

    def reattach(self, behaviors: Mapping[Shape, Behaviors], crowds: Iterable[str]) -> None:
        """Bring instances into line with the shapes, whose members have the `behaviors` given."""
        rebound = sorted(
            (id, entity, old)
            for shape, old in behaviors.items()
            if old != shape.behaviors
            for id, entity in shape.members.items()
        )
        self.review(sorted(crowds))
        for _, entity, old in rebound:
            if entity:
                self._stage.rebind(entity, old, entity._shape.behaviors)
