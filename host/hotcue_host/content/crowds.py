"""Batch behaviors: one instance, whose owner is the crowd, stands in for an instance on each member."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hotcue import Event

from ..errors import HotcueError
from ..hooks import hookimpl
from ..runtime.handle import Handle, Ref
from ..world import Crowd, Entity, World
from .vetting import batch_columns

if TYPE_CHECKING:
    from ..host import Host

Parameters = Mapping[str, Any]


@dataclass(frozen=True)
class Membership:
    """What `attach` returns for a batch behavior."""

    _crowds: Crowds
    owner: Entity
    name: str

    @property
    def instance(self) -> Any:
        """The one that the whole crowd shares."""
        handle = self._crowds.handle(self.name)
        return handle and handle.instance

    @property
    def state(self) -> str:
        handle = self._crowds.handle(self.name)
        return handle.state if handle and self.owner and self.name in self.owner.behaviors else "detached"

    def detach(self, reason: str = "detached") -> None:
        self._crowds.detach(self, reason)

    def __repr__(self) -> str:
        return f"<{self.name} on {self.owner}, {self.state}>"


class Crowds:
    """The host's `Route` to the world. An instance lasts from its crowd's first member to its last."""

    def __init__(
        self, host: Host, world: World, give: Callable[[Handle, Parameters, Parameters], None]
    ) -> None:
        self._host, self._world, self._give = host, world, give
        #: For each running batch behavior, the parameters that data has given its instance.
        self.given: dict[str, Parameters] = {}

    def handle(self, name: str) -> Handle | None:
        return next(iter(self._host.handles(self._world.any_crowd(name))), None)

    def review(self, name: str, reason: str) -> None:
        shapes, handle = self._world.inheritance.shapes_in(name), self.handle(name)
        if not shapes:
            if self._host.ref(self._world.any_crowd(name)) not in self._host.runtime.dormant:
                self.given.pop(name, None)
            if handle:
                handle.detach(reason)
            return
        parameters = self._agreed(name, [shape.recipe for shape in shapes])
        old, self.given[name] = self.given.get(name), parameters
        if handle:
            self._give(handle, old or {}, parameters)
        elif old is None:
            crowd, behavior = self._world.crowd(name), self._host.library.get(name)
            self._world.stage.call(self._host.runtime.attach, crowd, behavior, dict(parameters))

    def _agreed(self, name: str, recipes: list[Any]) -> Parameters:
        agreed: dict[str, Any] = {}
        for recipe in recipes:
            for field, value in recipe.behaviors[name].items():
                if agreed.setdefault(field, value) != value:
                    cause = (
                        f"{field} is {value!r} here, and {agreed[field]!r} for other members of {name}, "
                        "which has one instance for all. To let it differ, make it a column in @batch(...)"
                    )
                    self._world.inheritance.complain(recipe, f"behaviors.{name}.{field}", cause)
        return agreed

    def gather(self) -> None:
        """Move into its crowd each entity that the game gave a behavior which has since become a batch."""
        for behavior in list(self._host.runtime.ordered):
            columns = batch_columns(self._host, behavior.name)
            for handle in list(behavior.handles) if columns is not None else ():
                if isinstance(owner := handle.owner, Entity) and not handle.ended:
                    values = {name: value for name, value in handle.params.items() if name in (columns or ())}
                    handle.detach()
                    self._world.stage.call(self.attach, owner, behavior.name, values)

    @hookimpl
    def hotcue_detached(self, handle: Handle) -> None:
        """When the instance is ended some other way, as by `api.detach()`, it ends for every member."""
        is_crowd = isinstance(handle.owner, Crowd) and handle.name in self.given
        if is_crowd and handle.reason != "closed" and not self.handle(handle.name):
            self._world.disband(handle.name, reason=handle.reason)

    # The route

    def attach(self, owner: Any, name: str, params: dict[str, Any]) -> Membership | None:
        owner = _unwrapped(owner)
        is_entity, columns = isinstance(owner, Entity), batch_columns(self._host, name)
        if is_entity:
            self._world.tie(owner)
        if columns is None:
            return None
        if not is_entity:
            raise HotcueError(f"{name} is a batch behavior, so its owner must come from host.world.spawn()")
        shared = {field: value for field, value in params.items() if field not in columns}
        if shared:
            field = min(shared)
            cause = f"{field} is shared by all of {name}. Set it in data or tuning, or make it a column"
            raise HotcueError(self._world.stage.bad_parameters(name, shared).get(field, cause))
        self._world.join(owner, name, **params)
        return Membership(self, owner, name)

    def detach(self, owner: Any, reason: str) -> None:
        if isinstance(owner, Membership):
            self._world.leave(owner.owner, owner.name, reason)
        elif isinstance(owner := _unwrapped(owner), Entity) and owner in self._world:
            for name in list(owner._shape.recipe.crowds):
                self._world.leave(owner, name, reason)

    def clear(self, keep: Iterable[Any], reason: str) -> None:
        keep = list(map(_unwrapped, keep))
        for name in list(self.given):
            if not any(item is self._world.any_crowd(name) or item is self.handle(name) for item in keep):
                members = [item.owner for item in keep if isinstance(item, Membership) and item.name == name]
                members += [item for item in keep if isinstance(item, Entity)]
                self._world.disband(name, members, reason)

    def redirects(self, owner: Any) -> bool:
        return isinstance(owner, Entity) and bool(owner._shape.recipe.crowds) and owner in self._world

    def redirect(self, owner: Any, event: Event) -> Iterable[tuple[Any, Event]]:
        if hasattr(event, "member"):
            raise HotcueError(
                f"{event.name!r} cannot have a `member`: that tells a batch whom it was sent to"
            )
        event = copy(event)
        object.__setattr__(event, "member", owner)
        return [(self._world.crowd(name), event) for name in owner._shape.recipe.crowds]

    def before_run(self) -> None:
        self._world.settle()

    def after_run(self, dt: float) -> None:
        self._world.step(dt)


def _unwrapped(owner: Any) -> Any:
    return owner._owner if isinstance(owner, Ref) else owner
