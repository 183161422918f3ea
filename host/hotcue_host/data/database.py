"""The database: a game's data, kept up to date with its files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import UNSET

from ..errors import HotcueError, suggest
from .cache import WORTH_CACHING, Cache
from .draft import Draft, Guard
from .files import Files, Root, plain
from .formats import Format
from .layers import Edits, Layers
from .listeners import Listeners
from .schema import Invalid, Kind, Property, Schema
from .stamps import RECENT, stamp
from .state import IN_MEMORY, Entry, Key, Part, Sheet, State, address, key_of
from .values import Frozen, Keys, differences, dig, leaves, put, same, split
from .why import Origin, origins

StrPath = str | os.PathLike[str]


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
        self.errors: tuple[HotcueError, ...] = ()
        self._files = Files(roots, formats)
        self._in_code = dict(kinds or {})
        self._state = State(self._files.mods, Schema(self._in_code))
        self._held: set[str] = set()
        self._listeners: Listeners[Changes] = Listeners()
        self._guards: list[Guard] = []
        self._overrides: dict[tuple[str, str, Keys], str] = {}
        self._undo: list[tuple[str, Sheet | None]] = []
        self._load(cache)

    def _load(self, where: bool | StrPath) -> None:
        first = Path(next(iter(self._files.mods), ""))
        if where is False or (where is True and not (self._files.mods and first.is_dir())):
            self._update(self._outdated())
            return
        cache = Cache(
            first / ".hotcue" / "cache" if where is True else Path(where), self._files, self._in_code
        )
        empty = self._state
        self._state = cache.load() or empty
        outdated = self._outdated()
        self._update(outdated)
        if self.errors and self._state is not empty:
            # The last good version of a bad file must not outlive the game that saw it.
            self._state = empty
            self._update(self._outdated())
        large = sum(map(len, self._state.entries.values())) >= WORTH_CACHING
        if outdated and not self.errors and (large or where is not True):
            cache.save(self._state)

    # Reading

    @property
    def roots(self) -> list[Root]:
        return [Root(Path(path), mod) for path, mod in self._files.mods.items()]

    def mod_of(self, file: str | None) -> str | None:
        return self._files.mods.get(self._files.root_of(file or "") or "")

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

    def guard(self, guard: Guard) -> None:
        """Let `guard` refuse edits and overrides. It is not asked when the roots change."""
        self._guards.append(guard)

    def refresh(self, changed: Iterable[StrPath] | None = None) -> Changes:
        """Take in edits to the `changed` files and folders, or look at every file."""
        known = self.errors
        return self._announce(
            self._update(self._outdated() if changed is None else self._affected(changed)), known
        )

    def set_roots(self, roots: Iterable[Root | StrPath]) -> Changes:
        """Add, remove or reorder roots, as when a mod comes or goes."""
        known, old = self.errors, self._state
        self._files = Files(roots, self._files.formats.values())
        if list(self._files.mods.items()) == list(old.mods.items()):
            return Changes()
        kept = {
            path: sheet for path, sheet in old.sheets.items() if sheet.root in (*self._files.mods, IN_MEMORY)
        }
        self._state = State(self._files.mods, Schema(self._in_code))
        self._apply(self._read(self._files.scan().keys() - kept.keys())[0] | kept)
        self._update(self._outdated())
        return self._announce(self._all_before(old), known)

    def declare(self, kind: str, declaration: Kind) -> Changes:
        """Add declarations. If the data does not fit them this raises, and nothing changes."""
        old = self._state
        in_code = self._in_code | {kind: self._in_code.get(kind, Kind()) | declaration}
        draft = Draft(State(old.mods, Schema(in_code)), old.sheets, in_code, self._held)
        _raise_first(draft.errors)
        draft.commit()
        self._state, self._in_code = draft.state, in_code
        return self._announce(self._all_before(old), self.errors)

    def override(self, kind: str, id: str, name: str, value: Any) -> Changes:
        """Set one value in memory, above all files, until a file changes it. A bad value raises."""
        keys = split(name, self[kind, id])
        path = self._overrides.setdefault((kind, id, keys), f"override {len(self._overrides)}")
        try:
            whole = isinstance(value, dict) or (isinstance(value, list | tuple) and keys[0] != "extends")
            part = Part(plain(put({}, keys, {"$set": value} if whole else value)))
        except Invalid as error:
            raise HotcueError(f"{name}: {error.cause}") from None
        return self._override(path, Sheet(IN_MEMORY, kind, (True, "", len(keys), path), {id: part}))

    def revert(self, kind: str, id: str, name: str) -> Changes:
        """Drop an override, if there is one."""
        path = self._overrides.get((kind, id, split(name, self[kind, id])), "")
        return self._override(path, None) if path in self._state.sheets else Changes()

    def undo(self) -> Changes:
        """Take back the latest `override` or `revert`, if there is one."""
        if not self._undo:
            return Changes()
        path, sheet = self._undo.pop()
        return self._override(path, sheet, record=False) if sheet or path in self._state.sheets else Changes()

    def overrides(self) -> dict[tuple[str, str, str], Any]:
        """The values now overridden, by kind, id and name."""
        return {
            (kind, id, ".".join(keys)): dig(self[kind, id], keys)
            for (kind, id, keys), path in self._overrides.items()
            if path in self._state.sheets and (kind, id) in self
        }

    def _override(self, path: str, sheet: Sheet | None, record: bool = True) -> Changes:
        draft = Draft(self._state, {path: sheet}, self._in_code, self._held)
        draft.consult(self._guards)
        _raise_first(draft.errors)
        if record:
            self._undo.append((path, self._state.sheets.get(path)))
        return self._announce(self._commit(draft), self.errors)

    # Transactions. Those that change entries return the entries as they were, by address.

    def _outdated(self) -> set[str]:
        found, known = self._files.scan(), self._state.stamps
        paths = set() if found == known else {path for path, _ in found.items() ^ known.items()}
        for path, includes in self._state.includes.items():
            if any(old == RECENT or old != stamp(other) for other, old in includes.items()):
                paths.add(path)
        return paths

    def _affected(self, changed: Iterable[StrPath]) -> set[str]:
        named = {os.path.realpath(Path(path).parent) + os.sep + Path(path).name for path in changed}
        paths = {path for path in named if path in self._state.stamps or self._files.is_data(path)}
        # A folder that is moved or deleted is reported without the files in it.
        if any(
            Path(path).is_dir() or not (Path(path).suffix or Path(path).exists()) for path in named - paths
        ):
            paths |= self._outdated()
        return paths | {path for path, includes in self._state.includes.items() if named & includes.keys()}

    def _read(self, paths: Iterable[str]) -> tuple[dict[str, Sheet | None], dict[str, HotcueError]]:
        edits: dict[str, Sheet | None] = {}
        unreadable = {}
        for path in sorted(paths):
            old = self._state.sheets.get(path)
            try:
                if not self._files.root_of(path) or not os.path.lexists(path):
                    edits |= {path: None} if old else {}
                elif (
                    old and any(part.values for part in old.parts.values()) and not Path(path).stat().st_size
                ):
                    # Editors empty a file just before they write it.
                    raise HotcueError("the file is empty; delete it if its entries should go", path)
                else:
                    edits[path] = self._files.read(path)
            except (HotcueError, OSError) as error:
                unreadable[path] = error if isinstance(error, HotcueError) else HotcueError(str(error), path)
        return edits, unreadable

    def _update(self, paths: set[str]) -> dict[str, Entry | None]:
        edits, unreadable = self._read(paths | self._held)
        self._held = set(unreadable)
        before = self._apply(edits, self._guards)
        self.errors = (*unreadable.values(), *self.errors)
        return before

    def _apply(self, edits: Edits, guards: Iterable[Guard] = ()) -> dict[str, Entry | None]:
        """Commit together all the edits that are good, and hold back the rest to try again next time."""
        errors: dict[str, HotcueError] = {}
        while True:
            draft = Draft(self._state, {**edits, **self._superseded(edits)}, self._in_code, self._held)
            draft.consult(guards)
            errors |= {str(error): error for error in draft.errors}
            if not (blamed := draft.blamed & edits.keys()):
                self.errors = tuple(errors.values())
                return {} if draft.blamed else self._commit(draft)
            self._held.update(path for path in blamed if draft.sheet(path).root)
            edits = {path: sheet for path, sheet in edits.items() if path not in blamed}

    def _superseded(self, edits: Edits) -> dict[str, None]:
        """The overrides of values that these edits change: a saved file has the last word."""
        active = {at: path for at, path in self._overrides.items() if path in self._state.sheets}
        layers = Layers(self._state, edits if active else {})

        def written(view: Layers, at: str, keys: Keys) -> list[Any]:
            found = (dig(layer.part.values, keys) for layer in view.history(at) if layer.root)
            return [value for value in found if value is not UNSET]

        return {
            path: None
            for (kind, id, keys), path in active.items()
            if (at := address(kind, id)) in layers.touched
            and not (layers.of(at) and same(written(self.layers(), at, keys), written(layers, at, keys)))
        }

    def _commit(self, draft: Draft) -> dict[str, Entry | None]:
        before = {at: self._state.entry(at) for at in draft.fresh}
        draft.commit()
        return before

    def _all_before(self, old: State) -> dict[str, Entry | None]:
        return {at: old.entry(at) for at in (*old.addresses(), *self._state.addresses())}

    def _announce(self, before: Mapping[str, Entry | None], known: Iterable[HotcueError]) -> Changes:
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
        reported = set(map(str, known))
        errors = tuple(error for error in self.errors if str(error) not in reported)
        changes = Changes(entries, frozenset(added), frozenset(removed), errors)
        if changes:
            self._listeners.tell(changes)
        return changes


def _shape(entry: Entry | None) -> object:
    return entry and (entry.parent, entry.sets, entry.declared)


def _raise_first(errors: list[HotcueError]) -> None:
    if errors:
        for other in errors[1:20]:
            errors[0].add_note(str(other))
        raise errors[0]
