"""A transaction: work out all that some edits would change, and only then change it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from msgspec import UNSET

from ..errors import HotcueError, suggest
from . import limits
from .layers import Edits, Layer, Layers
from .resolve import Dangling, Resolver
from .schema import KINDS, Invalid, Kind, Schema, parse_kind
from .stamps import RECENT
from .state import Entry, Key, Packed, Sheet, State, address, key_of
from .values import Frozen, Keys, dig
from .why import origins

Guard = Callable[[Mapping[Key, Entry | None]], Iterable[tuple[Key, str, str]]]
"""Is given the entries that an edit would make, or None for those it would remove, and yields its
objections: the entry, the property (or "") and the reason."""
_HINTS = 20  # each one compares a word with every id, so a flood of errors goes without


class _TooDeep(Exception):
    pass


class Draft(Layers):
    """`state` with `edits`, resolved. If there are `errors`, `blamed` has the edits to try without."""

    def __init__(
        self, state: State, edits: Edits, in_code: Mapping[str, Kind], held: Collection[str]
    ) -> None:
        super().__init__(state, edits)
        self.held = held
        self.errors: list[HotcueError] = []
        self.blamed: set[str] = set()
        self.fresh: dict[str, Entry | None] = {}
        #: For each address that has to be resolved again, the edit that is the reason.
        self.stale = dict(self.touched)
        #: The `extends` being followed: from which address, written where.
        self._trail: list[tuple[str, Layer, Keys]] = []
        self._resolving: list[str] = []
        self._depth = 0
        self._ids: dict[str, set[str]] = {}
        if declaring := [path for at, path in self.touched.items() if key_of(at)[0] == KINDS]:
            self._declare(in_code)
            self.stale = dict.fromkeys([*state.addresses(), *state.files], declaring[-1]) | self.stale
        self._spread()
        for at in self.stale:
            try:
                self.entry(at)
            except _TooDeep:
                _, layer, keys = self._trail[0]
                self.report(
                    at, layer, Invalid(f"extends goes deeper than the limit of {limits.ANCESTORS}", keys)
                )
                self._trail, self._resolving, self._depth = [], [], 0
                self.fresh[at] = Entry(*key_of(at), Frozen())
        self._match_ids()

    def _declare(self, in_code: Mapping[str, Kind]) -> None:
        declared = dict(in_code)
        for name in sorted(self.ids(KINDS)):
            at = address(KINDS, name)
            try:
                if entry := self.entry(at):
                    declared[name] = declared.get(name, Kind()) | parse_kind(entry.values)
            except Invalid as error:
                layers = self.of(at)
                setting = [layer for layer in layers if dig(layer.part.values, error.keys) is not UNSET]
                self.report(at, (setting or layers)[-1], error)
        self.schema = Schema(declared)

    def _spread(self) -> None:
        """Mark what is built from a stale entry, and what refers to one that comes or goes."""
        queue = list(self.stale)
        for at in queue:
            kind, id = key_of(at)
            users = [
                *self.state.users.get(at, ()),
                *(address(other, id) for other in self.schema[kind].generates),
            ]
            if "?" + at in self.state.users and not self.exists(at):
                users += self.state.users["?" + at]
            for user in sorted(users):
                if user not in self.stale:
                    self.stale[user] = self.stale[at]
                    queue.append(user)

    def _match_ids(self) -> None:
        for kind, rules in self.schema.declared.items():
            if rules.ids is None:
                continue
            ids = self.ids(kind)
            for id in sorted(ids.difference(rules.ids)):
                hint = suggest(id, rules.ids) if self.has_time_for_hints() else ""
                at = address(kind, id)
                self.report(at, self.of(at)[0], Invalid(f"the game knows no {kind} {id!r}. {hint}"))
            for at in (address(kind, id) for id in rules.ids if id not in ids):
                cause = self.touched.get(at)
                self.errors.append(HotcueError(f"the game needs {at!r}, and no file gives it", cause))
                self.blamed.update([cause] if cause else [])

    def consult(self, guards: Iterable[Guard]) -> None:
        said = set()  # Every heir, and more than one guard, may object to one line.
        for guard in guards if self.fresh and not self.blamed else ():
            entries = {key_of(at): entry for at, entry in self.fresh.items() if entry or self.state.entry(at)}
            for key, name, reason in guard(entries):
                at = address(*key)
                origin = next(origins(self, self.entry, at, tuple(name.split("."))), None)
                file, line = (origin.file, origin.line) if origin else (self.stale[at], None)
                if (file, line, reason) not in said:
                    said.add((file, line, reason))
                    self.errors.append(HotcueError(f"{at}: {reason}", file, line))
                self.blamed.add(file if file and file in self.edits else self.stale[at])

    def ids(self, kind: str) -> set[str]:
        if kind not in self._ids:
            stale = {id for other, id in map(key_of, self.stale) if other == kind}
            settled = set(self.state.entries.get(kind, ())) - stale
            self._ids[kind] = settled | {id for id in stale if self.exists(address(kind, id))}
        return self._ids[kind]

    def exists(self, at: str) -> bool:
        return bool(self.of(at))

    def entry(self, at: str) -> Entry | None:
        if at not in self.stale:
            return self.state.entry(at)
        if at not in self.fresh:
            self._resolving.append(at)
            layers = self.of(at)
            self.fresh[at] = Resolver(self, at, layers).resolve() if layers else None
            self._resolving.pop()
        return self.fresh[at]

    def ancestor(self, at: str, layer: Layer, keys: Keys) -> Entry | None:
        """The entry that the `extends` at `keys` in `layer` names."""
        self._trail.append((self._resolving[-1], layer, keys))
        self._depth += len(keys)
        if self._depth > limits.ANCESTORS:
            raise _TooDeep
        entry = self._break_cycle(at) if at in self._resolving else self.entry(at)
        self._depth -= len(keys)
        self._trail.pop()
        return entry

    def _break_cycle(self, at: str) -> Entry:
        steps = self._trail[self._resolving.index(at) :]

        def guilt(index: int) -> tuple[Any, ...]:
            source, layer, _ = steps[index]
            old = self.state.entry(source)
            is_new = not old or steps[(index + 1) % len(steps)][0] not in old.uses
            return layer.path in self.edits, is_new, self.position(layer.path)

        start = max(range(len(steps)), key=guilt)
        last = steps[start]
        names = " -> ".join(step[0] for step in (*steps[start:], *steps[: start + 1]))
        self.report(last[0], last[1], Invalid(f"extends goes in a cycle: {names}. Remove one step", last[2]))
        return Entry(*key_of(at), Frozen())

    def has_time_for_hints(self) -> bool:
        return len(self.errors) < _HINTS

    def report(self, at: str, layer: Layer, error: Invalid) -> None:
        cause, culprit = error.cause, layer.path if layer.path in self.edits else self.stale.get(at)
        if isinstance(error, Dangling):
            culprit = self.touched.get(error.missing, culprit)
            cause += self._hint(error.missing)
        self.errors.append(HotcueError(f"{at}: {cause}".rstrip(), *layer.place(error.keys)))
        self.blamed.update([culprit] if culprit else [])

    def _hint(self, missing: str) -> str:
        if missing in self.touched:
            return f" A change to {self.touched[missing]} takes it away."
        if not self.has_time_for_hints():
            return ""
        kind, id = key_of(missing)
        for path in self.held:
            name = Path(path).name.partition(".")[0]
            if name in (kind, id) and path not in self.state.sheets:
                return f" Mend {path} first."
        return " " + suggest(id, self.ids(kind))

    def commit(self) -> dict[str, Entry | None]:
        """Make the change, and give the entries as they were."""
        state = self.state
        before = {at: state.entry(at) for at in self.fresh}
        state.schema = self.schema
        for path, sheet in self.edits.items():
            self._commit_sheet(path, sheet)
        for at, paths in self.files.items():
            state.files[at] = paths
            if not paths:
                del state.files[at]
        for at, entry in self.fresh.items():
            kind, id = key_of(at)
            old = before[at]
            for used in old.uses if old else ():
                state.users[used].discard(at)
            for used in entry.uses if entry else ():
                state.users.setdefault(used, set()).add(at)
            if entry:
                if kind not in state.entries:
                    state.entries[kind] = Packed(Entry)
                state.entries[kind][id] = entry
                state.unsorted.update(() if old else (kind,))
            elif old:
                del state.entries[kind][id]
                if not state.entries[kind]:
                    del state.entries[kind]
        return before

    def _commit_sheet(self, path: str, sheet: Sheet | None) -> None:
        state = self.state
        old = state.sheets.pop(path, None)
        state.stamps.pop(path, None)
        state.includes.pop(path, None)
        state.warnings.pop(path, None)
        state.unsorted.update(
            each.kind for each in (old, sheet) if each and each.root and _listing(old) != _listing(sheet)
        )
        if sheet:
            state.sheets[path] = sheet
        if sheet and sheet.warnings:
            state.warnings[path] = sheet.warnings
        if sheet and sheet.root:
            state.stamps[path] = sheet.stamps.get(path, RECENT)
            if includes := {other: stamp for other, stamp in sheet.stamps.items() if other != path}:
                state.includes[path] = includes


def _listing(sheet: Sheet | None) -> list[str]:
    return list(sheet.parts) if sheet else []
