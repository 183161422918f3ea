"""Keeping a `State` in step with the files, taking the good edits and holding back the bad."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from ..errors import HotcueError
from .cache import WORTH_CACHING, Cache
from .draft import Draft, Guard
from .files import Files
from .layers import Edits
from .schema import Kind, Schema
from .stamps import RECENT, stamp
from .state import IN_MEMORY, Entry, Sheet, State

StrPath = str | os.PathLike[str]
Before = dict[str, Entry | None]
"""What each transaction returns: the entries that it may have changed, as they were, by address."""


class Loader:
    def __init__(self, files: Files, in_code: Mapping[str, Kind]) -> None:
        self.files, self.in_code = files, dict(in_code)
        self.state = self._empty()
        self.errors: tuple[HotcueError, ...] = ()
        self.guards: list[Guard] = []
        #: Gives the edits that have to go with some others.
        self.entailed: Callable[[Edits], Edits] = lambda edits: {}
        #: Refused files. Each update tries them again, since an edit elsewhere may be what they lacked.
        self._held: set[str] = set()

    def _empty(self) -> State:
        return State(self.files.mods, Schema(self.in_code))

    def load(self, where: bool | StrPath) -> None:
        first = Path(next(iter(self.files.mods), ""))
        if where is False or (where is True and not (self.files.mods and first.is_dir())):
            self.update(self.outdated())
            return
        cache = Cache(first / ".hotcue" / "cache" if where is True else Path(where), self.files, self.in_code)
        cached = cache.load()
        self.state = cached or self.state
        self.update(outdated := self.outdated())
        if cached and self.errors:
            # The last good version of a bad file must not outlive the game that saw it.
            self.state = self._empty()
            self.update(self.outdated())
        if not outdated or self.errors:
            return
        if where is not True or sum(map(len, self.state.entries.values())) >= WORTH_CACHING:
            cache.save(self.state)

    def outdated(self) -> set[str]:
        """The files that are new, gone or changed, by their stamps."""
        found, known = self.files.scan(), self.state.stamps
        paths = set() if found == known else {path for path, _ in found.items() ^ known.items()}
        for path, includes in self.state.includes.items():
            if any(old == RECENT or old != stamp(other) for other, old in includes.items()):
                paths.add(path)
        return paths

    def affected(self, changed: Iterable[StrPath]) -> set[str]:
        """The files to read again after what a watcher reports."""
        named = {str(Path(path).parent.resolve() / Path(path).name) for path in changed}
        paths = {path for path in named if path in self.state.stamps or self.files.is_data(path)}
        # A folder that is moved or deleted is reported without the files in it.
        gone = tuple(path + os.sep for path in named - paths if not os.path.lexists(path))
        if any(Path(path).is_dir() for path in named):
            paths |= self.outdated()
        elif gone:
            paths.update(path for path in self.state.stamps if path.startswith(gone))
        for path, includes in self.state.includes.items():
            if any(other in named or other.startswith(gone) for other in includes):
                paths.add(path)
        return paths

    def update(self, paths: set[str]) -> Before:
        return self._take(*self._read(paths | self._held), self.guards)

    def change_files(self, files: Files) -> Before:
        """Start again from other roots, with the last good version of each file that stays."""
        old = self.state
        self.files = files
        self.state = self._empty()
        kept = {path: sheet for path, sheet in old.sheets.items() if sheet.root in (*files.mods, IN_MEMORY)}
        edits, unreadable = self._read(files.scan().keys() - kept.keys())
        self._take(edits | kept, unreadable, ())
        self._take(*self._read(self.outdated() | self._held), ())
        return self._all_of(old)

    def declare(self, kind: str, declaration: Kind) -> Before:
        old = self.state
        in_code = self.in_code | {kind: self.in_code.get(kind, Kind()) | declaration}
        draft = Draft(State(old.mods, Schema(in_code)), old.sheets, in_code, self._held)
        _raise_first(draft.errors)
        draft.commit()
        self.state, self.in_code = draft.state, in_code
        return self._all_of(old)

    def insist(self, edits: Edits) -> Before:
        """Apply `edits`, or raise."""
        draft = self._draft(edits, self.guards)
        _raise_first(draft.errors if draft.blamed else ())
        return draft.commit()

    def _all_of(self, old: State) -> Before:
        return {at: old.entry(at) for at in (*old.addresses(), *self.state.addresses())}

    def _read(self, paths: Iterable[str]) -> tuple[dict[str, Sheet | None], dict[str, HotcueError]]:
        edits: dict[str, Sheet | None] = {}
        unreadable = {}
        for path in sorted(paths):
            old = self.state.sheets.get(path)
            try:
                if not self.files.root_of(path) or not os.path.lexists(path):
                    edits |= {path: None} if old else {}
                elif (
                    old and any(part.values for part in old.parts.values()) and not Path(path).stat().st_size
                ):
                    # Editors empty a file just before they write it.
                    raise HotcueError("the file is empty; delete it if its entries should go", path)
                else:
                    edits[path] = self.files.read(path)
            except HotcueError as error:
                unreadable[path] = error
            except OSError as error:
                unreadable[path] = HotcueError(f"cannot be read: {error.strerror}", path)
        return edits, unreadable

    def _draft(self, edits: Edits, guards: Sequence[Guard]) -> Draft:
        draft = Draft(self.state, edits, self.in_code, self._held)
        draft.consult(guards)
        return draft

    def _take(self, edits: Edits, unreadable: Mapping[str, HotcueError], guards: Sequence[Guard]) -> Before:
        self._held = set(unreadable)
        draft = self._draft({**edits, **self.entailed(edits)}, guards)
        if not draft.blamed:
            self.errors = (*unreadable.values(), *draft.errors)
            return draft.commit()
        # Going root by root puts the blame on a mod, and not on what the mod breaks.
        by_root: dict[int, dict[str, Sheet | None]] = {}
        for path, sheet in edits.items():
            by_root.setdefault(draft.position(path)[0], {})[path] = sheet
        before: Before = {}
        refused: Edits = {}
        errors: list[HotcueError] = []
        for rank in sorted(by_root):
            self._held = set(unreadable)
            taken, refused, errors = self._sift({**refused, **by_root[rank]}, guards)
            before = taken | before
        self.errors = (*unreadable.values(), *errors)
        return before

    def _sift(self, edits: Edits, guards: Sequence[Guard]) -> tuple[Before, Edits, list[HotcueError]]:
        """Commit those of `edits` that work together. Also gives the others, and what is wrong with them."""
        errors: dict[str, HotcueError] = {}
        refused: dict[str, Sheet | None] = {}
        while True:
            trying = {path: sheet for path, sheet in edits.items() if path not in refused}
            draft = self._draft({**trying, **self.entailed(trying)}, guards)
            errors |= {str(error): error for error in draft.errors}
            if not draft.blamed or not trying:
                return draft.commit(), refused, list(errors.values())
            for path in draft.blamed & trying.keys() or trying:
                refused[path] = edits[path]
                self._held.add(path)


def _raise_first(errors: Sequence[HotcueError]) -> None:
    if errors:
        for other in errors[1:20]:
            errors[0].add_note(str(other))
        raise errors[0]
