"""Naming, finding and searching the game's owners and entities."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from itertools import count as counter
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from msgspec import UNSET, Meta

from ..errors import HotcueError, suggest
from .knobs import is_entity, world_of
from .showing import Json, label, peek

if TYPE_CHECKING:
    from ..host import Host
    from ..runtime.handle import Handle, Ref

Natural = Annotated[int, Meta(ge=0, le=2**53)]
PageSize = Annotated[int, Meta(ge=0, le=500)]
_CHUNK = 200
#: A search stops counting this far past the page that was asked for.
_COUNTED = 1000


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
        host, world = self._host, world_of(self._host)
        words = [word.lower() for word in q[:200].split() if "=" not in word]
        pairs = [word.partition("=")[::2] for word in q[:200].split() if "=" in word]
        if not words and not pairs:
            return (yield from self._everyone(start, count))
        enough, found = start + count + _COUNTED, dict[int, Any]()
        # The world finds entities much faster, but knows no states and only the behaviors from data.
        names = " ".join([*host.timings(), "running suspended parked"]).lower()
        entities_too = not world or any(word in names for word in words)
        for refs in _chunks(held(host), _CHUNK):
            if len(found) < enough:
                yield
                for ref in refs if entities_too else (ref for ref in refs if ref._owner not in world):
                    if _has_words(ref, words) and _has_values(host, ref._owner, pairs):
                        found[id(ref._owner)] = ref._owner
        total, entities = 0, []
        if world:
            yield
            total, entities = world.search(
                " ".join(words).replace("#", ""), 0, len(world) if pairs else enough
            )
        for some in _chunks(entities, _CHUNK):
            if len(found) < enough:
                yield
                found |= {id(e): e for e in some if _has_values(host, e, pairs)}
        page = [self._row(owner) for owner in islice(found.values(), start, start + count)]
        return {"total": max(len(found), 0 if pairs else total), "more": len(found) >= enough, "owners": page}

    def _everyone(self, start: int, count: int) -> Generator[None, None, Json]:
        """The game's own objects, and then the entities."""
        refs, world = held(self._host), world_of(self._host)
        if world:
            chunks, refs = _chunks(refs, 10 * _CHUNK), []
            for some in chunks:
                yield
                refs += [ref for ref in some if ref._owner not in world]
        page = [ref._owner for ref in refs[start : start + count] if ref._handles]
        total, entities = world.search("", max(0, start - len(refs)), count - len(page)) if world else (0, [])
        return {
            "total": len(refs) + total,
            "more": False,
            "owners": [self._row(each) for each in page + entities],
        }

    def _row(self, owner: Any) -> Json:
        states = {name: handle.state for name, handle in self.handles(owner).items()}
        crowds = dict.fromkeys(owner.behaviors, "running") if is_entity(self._host, owner) else {}
        return self.mention(owner) | {"behaviors": crowds | states}


def held(host: Host) -> list[Ref]:
    """One for each owner with behaviors. Going through `host.handles()` would take ten times as long."""
    return host.runtime.owners.held()


def _chunks(items: list[Any], size: int) -> Iterator[list[Any]]:
    return (items[first : first + size] for first in range(0, len(items), size))


def _has_words(ref: Ref, words: list[str]) -> bool:
    for word in words:
        for handle in ref._handles:
            if word in handle.name.lower() or word == handle.state:
                break
        else:
            if word not in label(ref._owner).lower():
                return False
    return bool(ref._handles)


def _has_values(host: Host, owner: Any, pairs: list[tuple[str, str]]) -> bool:
    for name, wanted in pairs:
        values = [peek(owner, name, UNSET)]
        if values[0] is UNSET:
            values = [peek(handle.instance, name, UNSET) for handle in host.handles(owner)]
        for value in values:
            if value is not UNSET and (not wanted or wanted.lower() == _spelt(value)):
                break
        else:
            return False
    return True


def _spelt(value: object) -> str:
    return f"{value:g}" if type(value) is float else label(value).lower()
