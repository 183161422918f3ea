"""What a game does with links, and the scene hierarchy that is made of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from ..errors import HotcueError
from .entity import Entity
from .links import PARENT, Link, Links
from .transform import Transform


class Relations(ABC):
    """The part of `World` that joins entities to one another."""

    def __init__(self) -> None:
        self.time = 0.0
        self._links = Links()

    @abstractmethod
    def tie(self, entity: Entity) -> None: ...

    def link(
        self, source: Entity, kind: str, target: Entity, /, *, timeout: float | None = None, **data: Any
    ) -> Link:
        """Link two entities, in place of any link of that kind between them. `timeout` is in game time."""
        self.tie(source)
        self.tie(target)
        if timeout is not None and not timeout >= 0:
            raise HotcueError(f"a link's timeout must be zero or more, not {timeout}")
        if kind == PARENT:
            self._refuse_cycle(source, target)
            self._links.remove(source, PARENT, None)
        link = Link(source, kind, target, data, None if timeout is None else self.time + timeout)
        self._links.add(link)
        return link

    def unlink(self, source: Entity | None, kind: str | None = None, target: Entity | None = None) -> int:
        """Remove the links that match, where None is any. Returns how many."""
        return len(self._links.remove(source, kind, target)) if self.links(source, kind, target) else 0

    def links(
        self, source: Entity | None = None, kind: str | None = None, target: Entity | None = None
    ) -> list[Link]:
        """The links that match, where None is any, oldest first."""
        return self._links.find(source, kind, target)

    def targets(self, source: Entity, kind: str) -> list[Entity]:
        return [link.target for link in self.links(source, kind)]

    def sources(self, target: Entity, kind: str) -> list[Entity]:
        return [link.source for link in self.links(None, kind, target)]

    def parent(self, child: Entity) -> Entity | None:
        return next(iter(self.targets(child, PARENT)), None)

    def children(self, parent: Entity) -> list[Entity]:
        return self.sources(parent, PARENT)

    def set_parent(self, child: Entity, parent: Entity | None, keep_place: bool = False) -> None:
        """The child's x, y, angle and scale become relative. With `keep_place` it does not move."""
        place = self.transform(child) if keep_place else None
        if place and parent is not None:
            place = self.transform(parent).inverse() @ place
        if parent is None:
            self.unlink(child, PARENT)
        else:
            self.link(child, PARENT, parent)
        for name, old, new in zip(Transform._fields, Transform.of(child), place or (), strict=False):
            if new != old:
                setattr(child, name, new)

    def transform(self, entity: Entity) -> Transform:
        """Where it is in the world, through all its parents."""
        place = Transform.of(entity)
        while parent := self.parent(entity):
            place, entity = Transform.of(parent) @ place, parent
        return place

    def _refuse_cycle(self, child: Entity, parent: Entity) -> None:
        above: Entity | None = parent
        while above and above is not child:
            above = self.parent(above) if self._links.lead_to(child, PARENT) else None
        if above:
            raise HotcueError(f"{child} cannot be a child of {parent}: it would be its own ancestor")
