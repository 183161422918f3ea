"""The database: a game's data, kept up to date with its files."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import UNSET

from ..errors import HotcueError, suggest
from .draft import Guard
from .files import Files, Root
from .formats import Format
from .layers import Layers
from .listeners import Listeners
from .loader import Before, Loader, StrPath
from .overrides import Overrides
from .schema import Kind, Property
from .state import Entry, Key, State, address, key_of
from .values import Frozen, differences, dig, leaves, split
from .why import Origin, origins


@dataclass(frozen=True)
class Changes:
    """What one transaction did. It is false if no entry changed."""

    #: Every entry that changed, came or went, heirs included, with the properties whose values differ.
    entries: Mapping[Key, frozenset[str]] = field(default_factory=dict)
    added: frozenset[Key] = frozenset()
    removed: frozenset[Key] = frozenset()
    #: Why files were refused, leaving out what an earlier transaction reported.
    errors: tuple[HotcueError, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.entries)


class Database:
    """Entries by kind and id, from `roots` of which the later patch the earlier.

    A bad file never raises. It stays at its last good version, or is left out, and is listed in `errors`.
    `cache` is a file, or False for none, or True for one in the first root if there is much data.
    """

    def __init__(
        self,
        roots: Iterable[Root | StrPath] = (),
        *,
        kinds: Mapping[str, Kind] | None = None,
        formats: Iterable[Format] = (),
        cache: bool | StrPath = True,
    ) -> None:
        self._loader = Loader(Files(roots, formats), kinds or {})
        self._overrides = Overrides(self._loader)
        self._listeners: Listeners[Changes] = Listeners()
        self._file_listeners: Listeners[list[StrPath] | None] = Listeners()
        self._loader.load(cache)
        self._reported: set[str] = set()
        self._new_errors()

    @property
    def _state(self) -> State:
        return self._loader.state

    # Reading

    @property
    def errors(self) -> tuple[HotcueError, ...]:
        """Why files are being refused now."""
        return self._loader.errors

    @property
    def warnings(self) -> list[HotcueError]:
        """Slips that a format found in files that load all the same. Each is logged once."""
        return [HotcueError(*slip) for slips in self._state.warnings.values() for slip in slips]

    @property
    def roots(self) -> list[Root]:
        return [Root(Path(path), mod) for path, mod in self._loader.files.mods.items()]

    def mod_of(self, file: str | None) -> str | None:
        return self._loader.files.mods.get(self._loader.files.root_of(file or "") or "")

    def kinds(self) -> list[str]:
        return sorted(kind for kind in self._state.entries if not kind.startswith("_"))

    def ids(self, kind: str) -> list[str]:
        """In the order of the files, and of the rows in them."""
        return list(self._state.in_order(kind))

    def entry(self, kind: str, id: str) -> Entry:
        try:
            return self._state.entries[kind][id]
        except KeyError:
            raise self._unknown(kind, id) from None

    def __getitem__(self, key: Key) -> Frozen:
        """`data["weapons", "rocket"]`: the resolved values."""
        return self.entry(*key).values

    def __contains__(self, key: Key) -> bool:
        return key[1] in self._state.entries.get(key[0], ())

    def __iter__(self) -> Iterator[Key]:
        return ((kind, id) for kind in self.kinds() for id in self.ids(kind))

    def table(self, kind: str) -> dict[str, Frozen]:
        """Every entry of a kind as it is now, by id."""
        return {id: entry.values for id, entry in self._state.in_order(kind).items()}

    def dump(self) -> dict[str, dict[str, Frozen]]:
        return {kind: self.table(kind) for kind in self.kinds()}

    def declarations(self, kind: str, id: str | None = None) -> dict[str, Property]:
        """By dotted name. With an id, also those that the entry's files make beside a value."""
        return self._state.schema[kind].properties | ({} if id is None else self.entry(kind, id).declared)

    def why(self, kind: str, id: str, name: str) -> list[Origin]:
        """What set a property, then all that this shadows. `name` may be dotted: `"movement.speed"`."""
        values = self[kind, id]
        keys = split(name, values)
        found = list(origins(self.layers(), self._state.entry, address(kind, id), keys))
        if not found or (dig(values, keys) is UNSET and found[0].how != "patch" and name != "extends"):
            known = [*values, *(".".join(keys) for keys, _ in leaves(values))]
            raise HotcueError(f"{address(kind, id)} has no property {name!r}. {suggest(name, set(known))}")
        return found

    def place(self, kind: str, id: str, name: str) -> tuple[str | None, int | None]:
        """The file and line that set a property, where there are any."""
        origin = next(origins(self.layers(), self._state.entry, address(kind, id), split(name, {})), None)
        return (origin.file, origin.line) if origin else (None, None)

    def layers(self) -> Layers:
        return Layers(self._state, {})

    def _unknown(self, kind: str, id: str) -> HotcueError:
        if kind not in self._state.entries:
            return HotcueError(f"there is no kind {kind!r}. {suggest(kind, self.kinds())}")
        return HotcueError(f"there is no {address(kind, id)!r}. {suggest(id, self._state.entries[kind])}")

    # Changing

    def subscribe(self, listener: Callable[[Changes], object]) -> Callable[[], None]:
        """Call `listener` after each transaction that changes an entry. Returns what ends that."""
        return self._listeners.add(listener)

    def on_files(self, listener: Callable[[list[StrPath] | None], object]) -> Callable[[], None]:
        """Call `listener` with the files of each refresh, data or not, or None if any may have changed."""
        return self._file_listeners.add(listener)

    def guard(self, guard: Guard) -> None:
        """Let `guard` refuse edits and overrides. It is not asked when the roots change."""
        self._loader.guards.append(guard)

    def refresh(self, changed: Iterable[StrPath] | None = None) -> Changes:
        """Take in edits to the `changed` files and folders, or look at every file."""
        loader, paths = self._loader, None if changed is None else list(changed)
        before = loader.update(loader.outdated() if paths is None else loader.affected(paths))
        self._file_listeners.tell(paths)
        return self._announce(before)

    def set_roots(self, roots: Iterable[Root | StrPath]) -> Changes:
        """Add, remove or reorder roots, as when a mod comes or goes."""
        files = Files(roots, self._loader.files.formats.values())
        if list(files.mods.items()) == list(self._state.mods.items()):
            return Changes()
        before = self._loader.change_files(files)
        self._file_listeners.tell(None)
        return self._announce(before)

    def declare(self, kind: str, declaration: Kind) -> Changes:
        """Add declarations. If the data does not fit them this raises, and nothing changes."""
        return self._announce(self._loader.declare(kind, declaration))

    def override(self, kind: str, id: str, name: str, value: Any) -> Changes:
        """Set one value in memory, above all files, until a file changes it. A bad value raises."""
        return self._announce(self._overrides.set((kind, id, split(name, self[kind, id])), value))

    def revert(self, kind: str, id: str, name: str) -> Changes:
        """Drop an override, if there is one."""
        return self._announce(self._overrides.revert((kind, id, split(name, self[kind, id]))))

    def undo(self) -> Changes:
        """Take back the latest `override` or `revert`, if there is one."""
        return self._announce(self._overrides.undo())

    def overrides(self) -> dict[tuple[str, str, str], Any]:
        """The values now overridden, by kind, id and name."""
        return {
            (kind, id, ".".join(keys)): dig(self[kind, id], keys)
            for kind, id, keys in self._overrides.active()
            if (kind, id) in self
        }

    def _announce(self, before: Before) -> Changes:
        entries = {}
        added: set[Key] = set()
        removed: set[Key] = set()
        for at, old in before.items():
            new, key = self._state.entry(at), key_of(at)
            names = differences(old.values if old else {}, new.values if new else {})
            if names or _shape(old) != _shape(new):
                entries[key] = names
                added.update(() if old else [key])
                removed.update(() if new else [key])
        changes = Changes(entries, frozenset(added), frozenset(removed), self._new_errors())
        if changes:
            self._listeners.tell(changes)
        return changes

    def _new_errors(self) -> tuple[HotcueError, ...]:
        reported, self._reported = self._reported, set(map(str, (*self.errors, *self.warnings)))
        for warning in self.warnings:
            if str(warning) not in reported:
                logging.getLogger("hotcue.data").warning("%s", warning)
        return tuple(error for error in self.errors if str(error) not in reported)


def _shape(entry: Entry | None) -> object:
    return entry and (entry.parent, entry.sets, entry.declared)
