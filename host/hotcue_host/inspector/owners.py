"""Naming, finding and searching the game's owners and entities."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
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
            name = handle.name
            if name in found:
                name += f":{sum(other.name == name for other in found.values()) + 1}"
            found[name] = handle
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
        kinds = {word for word in words if word in names}
        for owners in _chunks(host.owners(), _CHUNK):
            if len(found) < enough:
                yield
                for owner in owners if kinds or not world else (o for o in owners if o not in world):
                    if _has_words(host, owner, words, kinds) and _has_values(host, owner, pairs):
                        found[id(owner)] = owner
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
        page = list(self._rows(islice(found.values(), start, start + count)))
        return {"total": max(len(found), 0 if pairs else total), "more": len(found) >= enough, "owners": page}

    def _everyone(self, start: int, count: int) -> Generator[None, None, Json]:
        """The game's own objects, and then the entities."""
        own, world = self._host.owners(), world_of(self._host)
        if world:
            chunks, own = _chunks(own, 10 * _CHUNK), []
            for some in chunks:
                yield
                own += [owner for owner in some if owner not in world]
        page = own[start : start + count]
        total, entities = world.search("", max(0, start - len(own)), count - len(page)) if world else (0, [])
        return {"total": len(own) + total, "more": False, "owners": list(self._rows(page + entities))}

    def _rows(self, owners: Iterable[Any]) -> Iterator[Json]:
        """Frames pass during a search, and an owner may have gone since it was found."""
        for owner in owners:
            states = {name: handle.state for name, handle in self.handles(owner).items()}
            if is_entity(self._host, owner):
                yield self.mention(owner) | {"behaviors": dict.fromkeys(owner.behaviors, "running") | states}
            elif states:
                yield self.mention(owner) | {"behaviors": states}


def _chunks(items: list[Any], size: int) -> Iterator[list[Any]]:
    return (items[first : first + size] for first in range(0, len(items), size))


def _has_words(host: Host, owner: Any, words: list[str], kinds: set[str]) -> bool:
    """`kinds` are the words that may be part of a behavior's name or state."""
    for word in words:
        for handle in host.handles(owner) if word in kinds else ():
            if word in handle.name.lower() or word == handle.state:
                break
        else:
            if word not in label(owner).lower():
                return False
    return True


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
