"""The world's part in a save: its entities, links and columns, and which instances data gave them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..hooks import hookimpl
from ..state.shapes import ATOMS
from ..world import Crowd, Entity, Link, World, snapshot
from ..world.entity import own_values
from ..world.stage import Behaviors
from .crowds import Membership

if TYPE_CHECKING:
    from ..host import Host
    from .stage import HostStage

State = dict[str, Any]
Remains = dict[Entity, tuple[type[Entity], State]]


class WorldSaving:
    def __init__(self, host: Host, stage: HostStage) -> None:
        self._stage, self._world = stage, stage.world
        self._empty = self._dump()
        #: From a load's commit until it is announced: a member of each shape, and the behaviors that it had.
        self._loaded: list[tuple[Entity, Behaviors]] | None = None
        #: What each destroyed entity of the load gets once that has succeeded.
        self._remains: Remains = {}
        saves, world, crowds = host.saves, stage.world, stage.crowds
        saves.register(Entity, "entity", self._entity_to_plain, self._entity_from_plain)
        saves.register(Crowd, "crowd", lambda crowd: crowd._name, lambda name: world.any_crowd(str(name)))
        saves.register(World, "world", lambda _: None, lambda _: world)
        saves.register(Link, "link")
        saves.register(
            Membership,
            "membership",
            lambda its: [its.owner, its.name],
            lambda plain: Membership(crowds, *plain),
        )
        # The game's API factory, and Migrate, may read the entities that they are given.
        saves.part("world", self._dump, self._restore, backup=self._backup)

    def _entity_to_plain(self, entity: Entity) -> Any:
        """A destroyed entity can still be read, so it keeps what cannot lead to other objects."""
        if entity.__hotcue_world__ is not self._world:
            raise ValueError("it belongs to another world")
        if entity:
            return entity._id
        own = {name: value for name, value in own_values(entity).items() if type(value) in ATOMS}
        return [entity._id, snapshot.key_to_plain(entity._shape.key), own]

    def _entity_from_plain(self, plain: Any) -> Entity:
        id, *remains = plain if isinstance(plain, list) else [plain]
        if type(id) is not int:
            raise TypeError(f"{id!r} is not the id of an entity")
        entity = self._world.entity(id)
        if remains:
            shape = self._world.inheritance.shape(snapshot.key_from_plain(remains[0]))
            self._remains[entity] = shape.cls, dict(remains[1])
        return entity

    def _dump(self) -> State:
        world, stage = self._world, self._stage
        shapes = (shape for shape in world.shapes.values() if shape.members and shape.behaviors)
        return world.snapshot(arrays=True) | {
            "given": sorted([min(shape.members), shape.behaviors] for shape in shapes),
            "serials": {
                name: [list(each), list(each.values())] for name, each in stage.serials.items() if each
            },
            "crowds": dict(stage.crowds.given),
            "tied": sorted(world.tied),
        }

    def _restore(self, state: State) -> Callable[[], object]:
        world, stage = self._world, self._stage
        plan = snapshot.prepare(world, state)
        with snapshot.checking():
            given = [(id, {name: dict(each) for name, each in names.items()}) for id, names in state["given"]]
            serials = {name: dict(zip(*each, strict=True)) for name, each in state["serials"].items()}
            crowds: dict[str, Any] = {name: dict(parameters) for name, parameters in state["crowds"].items()}
            tied = set(state["tied"])
            if not plan.has({id for id, _ in given} | tied):
                raise ValueError("it speaks of an entity that is not there")

        def commit() -> None:
            plan.apply()
            world.tied, stage.serials, stage.crowds.given = tied, serials, crowds
            self._loaded = [(world.entity(id), behaviors) for id, behaviors in given]

        return commit

    def _backup(self) -> Callable[[], object]:
        world, state, entities = self._world, self._dump(), dict(self._world._entities)

        departed = {entity: (type(entity), vars(entity)) for entity in world._departed.values()}

        def go_back() -> None:
            world.settle()
            world._departed.update(entities)  # So that each id has the same object again.
            self._restore(state)()
            _lay_out(departed)
            self._loaded = None

        return go_back

    @hookimpl
    def hotcue_loaded(self) -> None:
        """Data and code may have changed since the save, and that counts as an edit."""
        if self._loaded is None:  # The save is from before the game touched the world.
            self._restore(self._empty)()
        loaded, self._loaded = self._loaded or [], None
        _lay_out(self._remains)
        world, stage = self._world, self._stage
        had = {entity._shape: behaviors for entity, behaviors in loaded}
        world.inheritance.reattach(
            {shape: had.get(shape, {}) for shape in world.shapes.values() if shape.members},
            stage.crowds.given.keys() | {name for s in world.shapes.values() for name in s.recipe.crowds},
        )


def _lay_out(remains: Remains) -> None:
    while remains:
        entity, (cls, values) = remains.popitem()
        if not entity:
            entity.__class__, entity.__dict__ = cls, values
