"""Runs the behaviors that data gives to entities, and keeps them in step with traits and edits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ..data import Database
from ..data.values import differences
from ..errors import HotcueError
from ..world import Entity, Stage, World
from ..world.stage import Behaviors
from .crowds import Crowds
from .saving import WorldSaving
from .tunables import Tunables
from .vetting import Vetting, batch_columns

if TYPE_CHECKING:
    from ..host import Host
    from ..runtime.handle import Handle


class HostStage(Stage):
    def __init__(self, host: Host, data: Database, tunables: Tunables, vetting: Vetting) -> None:
        self._host, self._runtime, self._tunables = host, host.runtime, tunables
        self._vetting = vetting
        self.world = World(data, self)
        self.crowds = Crowds(host, self.world, self.give)
        #: By behavior and entity, the serial of the instance from data. The game may attach others.
        self.serials: dict[str, dict[int, int]] = {}
        #: The columns of each batch behavior, as the world was last told them.
        self._columns: dict[str, Mapping[str, Any]] = {}
        host.routes.append(self.crowds)
        host.extensions.register(self.crowds)
        host.extensions.register(WorldSaving(host, self))

    def is_loaded(self, behavior: str) -> bool:
        return self._host.factory(behavior) is not None

    def batch_columns(self, behavior: str) -> Mapping[str, Any] | None:
        if behavior not in self._columns and (columns := batch_columns(self._host, behavior)) is not None:
            self._columns[behavior] = columns
        return self._columns.get(behavior)

    def bad_parameters(self, behavior: str, parameters: Mapping[str, Any]) -> Mapping[str, str]:
        return self._vetting.bad_parameters(behavior, parameters)

    def hold_crowds(self) -> bool:
        runtime = self._runtime
        if runtime.depth and not runtime.in_frame:  # The end of a frame settles the world anyway.
            # Migrate may want a new column before its swap is announced, and may then fail the swap.
            self._catch_up()
            runtime.afterwards += [self.world.settle, self._catch_up]
        return runtime.depth > 0

    def _catch_up(self) -> None:
        if any(batch_columns(self._host, name) != columns for name, columns in self._columns.items()):
            self.code_changed()

    def code_changed(self) -> None:
        self._columns = {}
        self.world.inheritance.refresh(self.world.shapes.values())
        self.crowds.gather()

    def rebind(self, entity: Entity, old: Behaviors, new: Behaviors) -> None:
        for name in old:
            if name not in new:
                self.call(self._detach, entity, name)
            elif old[name] != new[name] and (handle := self._handle(entity, name)):
                self.give(handle, old[name], new[name])
        for name in new:
            if name not in old:
                self.call(self._attach, entity, name)

    def _attach(self, entity: Entity, name: str) -> None:
        # An Initialize before this one may have destroyed the entity, or changed its traits.
        serials = self.serials.setdefault(name, {})
        if entity and name in entity._shape.behaviors and entity._id not in serials:
            serials[entity._id] = self._runtime.serials.get(name, 0)
            self._runtime.attach(entity, self._host.library.get(name), dict(entity._shape.behaviors[name]))

    def _detach(self, entity: Entity, name: str) -> None:
        if name not in entity._shape.behaviors:
            if handle := self._handle(entity, name):
                handle.detach()
            # An instance that a load had no code for waits in the next save, and must not get a twin.
            if handle or self._host.ref(entity) not in self._runtime.dormant:
                self.serials.get(name, {}).pop(entity._id, None)

    def _handle(self, entity: Entity, name: str) -> Handle | None:
        serial = self.serials.get(name, {}).get(entity._id)
        return next((h for h in self._host.handles(entity) if (h.name, h.serial) == (name, serial)), None)

    def give(self, handle: Handle, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
        """Change the parameters that differ. The rest of the instance's state stays."""
        for field in sorted(differences(old, new)):
            if field in new:
                self.call(handle.set, field, new[field])
            else:
                self.call(handle.unset, field)
                self._tunables.tune(handle, [field])

    def release(self, entity: Entity, reason: str) -> None:
        for name in entity._shape.behaviors:
            self.serials.get(name, {}).pop(entity._id, None)
        self._runtime.detach(self._host.handles(entity), reason)

    def review_crowd(self, behavior: str, reason: str) -> None:
        self.crowds.review(behavior, reason)

    def call(self, function: Callable[..., object], *args: Any) -> object:
        with self._runtime:  # `host.call` would look through every instance for one to blame.
            return self._runtime.guard(None, function, *args)

    def report(self, error: HotcueError) -> None:
        self._host.report(error)
