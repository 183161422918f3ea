"""Naming, finding and searching the game's owners and entities."""

from __future__ import annotations

from collections.abc import Generator
from itertools import count as counter
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from msgspec import Meta

from ..errors import HotcueError, suggest
from .knobs import is_entity, world_of
from .showing import Json, fields, label

if TYPE_CHECKING:
    from ..host import Host
    from ..runtime.handle import Handle, Ref

Natural = Annotated[int, Meta(ge=0, le=2**53)]
PageSize = Annotated[int, Meta(ge=0, le=500)]
_CHUNK = 250


class Gone(HotcueError):
    """A key stands for no living owner."""


class Owners:
    """An entity's key is `#` and its id. Any other owner gets `@` and a number, and is not kept alive."""

    def __init__(self, host: Host) -> None:
        self._host, self._numbers = host, counter(1)
        self._keys: WeakKeyDictionary[Ref, str] = WeakKeyDictionary()
        self._refs: WeakValueDictionary[str, Ref] = WeakValueDictionary()
        #: The keys of deleted owners that an undo has brought back, with those that they have now.
        self.successors: dict[str, str] = {}

    def key(self, owner: Any) -> str:
        if is_entity(self._host, owner):
            return f"#{owner.id}"
        if (ref := self._host.ref(owner)) not in self._keys:
            key = self._keys[ref] = f"@{next(self._numbers)}"
            self._refs[key] = ref
        return self._keys[ref]

    def current(self, key: str) -> str:
        while key in self.successors:
            key = self.successors[key]
        return key

    def find(self, key: str) -> Any:
        key, world = self.current(key), world_of(self._host)
        if world and key[:1] == "#" and key[1:].isdecimal() and (entity := world.get(int(key[1:20]))):
            return entity
        if (ref := self._refs.get(key)) and (handles := self._host.handles(ref)):
            return handles[0].owner
        raise Gone(f"there is no owner {key[:40]}, or it is gone")

    def handle(self, key: str, behavior: str) -> Handle:
        handles = self.handles(self.find(key))
        if behavior not in handles:
            raise HotcueError(f"{key} has no behavior {behavior!r}. {suggest(behavior, handles)}")
        return handles[behavior]

    def handles(self, owner: Any) -> dict[str, Handle]:
        """By name. A second of the same behavior is `name:2`."""
        found: dict[str, Handle] = {}
        for handle in self._host.handles(owner):
            twins = sum(other.name == handle.name for other in found.values())
            found[f"{handle.name}:{twins + 1}" if twins else handle.name] = handle
        return found

    def mention(self, owner: Any) -> Json:
        name = (owner.prototype or "entity") if is_entity(self._host, owner) else label(owner)
        return {"key": self.key(owner), "label": name}

    def link(self, value: Any) -> Json | None:
        """The owner that a value is or refers to, if any."""
        try:
            if is_entity(self._host, value):
                return self.mention(value)
            handles = [] if value is ... or isinstance(value, int | str) else self._host.handles(value)
        except Exception:  # Even isinstance can raise, as it does for a dead proxy.
            return None
        return self.mention(handles[0].owner) if handles else None

    def search(self, q: str = "", start: Natural = 0, count: PageSize = 100) -> Generator[None, None, Json]:
        """Each word is part of a name, a behavior's state, an entity's id, or `field=value`."""
        words, world = q[:200].lower().split(), world_of(self._host)
        found: dict[int, Any] = {}
        handles = every_handle(self._host)
        for first in range(0, len(handles), _CHUNK):
            yield
            for handle in handles[first : first + _CHUNK]:
                owner = handle.owner
                entity = world is not None and owner in world
                if not handle.ended and (_matches(handle, words, entity) if words else not entity):
                    found[id(owner)] = owner
        if world and words:
            yield
            entities = world.search(q[:200].replace("#", ""), 0, len(world))[1]
            for first in range(0, len(entities), 20 * _CHUNK):
                yield
                found.update(zip(map(id, some := entities[first : first + 20 * _CHUNK]), some, strict=True))
        total, page = len(found), list(found.values())[start : start + count]
        if world and not words:
            more, entities = world.search("", max(0, start - total), count - len(page))
            total, page = total + more, page + entities
        return {"total": total, "owners": [self._row(owner) for owner in page]}

    def _row(self, owner: Any) -> Json:
        states = {name: handle.state for name, handle in self.handles(owner).items()}
        crowds = dict.fromkeys(owner.behaviors, "running") if is_entity(self._host, owner) else {}
        return self.mention(owner) | {"behaviors": crowds | states}


def instances(host: Host, behavior: str, most: int | None = None) -> list[Handle]:
    return list(islice(host.library.get(behavior).handles, most))


def every_handle(host: Host, most: int | None = None) -> list[Handle]:
    """Several times quicker than `host.handles()`, since it leaves passing over ended ones to the caller."""
    found: list[Handle] = []
    for behavior in host.timings():
        found += instances(host, behavior, most)
    return found[:most] if most else found


def _matches(handle: Handle, words: list[str], entity: bool) -> bool:
    """The world's own search knows an entity's other names."""
    for word in words:
        name, equals, wanted = word.partition("=")
        if equals:
            held = {} if entity else fields(handle.owner)
            held = {key.lower(): value for key, value in (held | fields(handle.instance)).items()}
            if name not in held or (wanted and wanted != _spelt(held[name])):
                return False
        elif word not in handle.name.lower() and word != handle.state:
            called = (handle.owner.prototype or "") if entity else label(handle.owner)
            if word not in called.lower():
                return False
    return True


def _spelt(value: object) -> str:
    return f"{value:g}" if type(value) is float else label(value).lower()
