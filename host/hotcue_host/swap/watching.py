"""Hands saved files, between frames, to the library and to whoever else watches."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from ..mods import Watcher
from .library import Library
from .looking_ahead import LookingAhead

Changes = set[Path] | None


class Watching:
    def __init__(
        self, library: Library, watch: bool, mods_changed: Callable[[], object], wake: Callable[[], object]
    ) -> None:
        self._library, self._mods_changed, self._wake = library, mods_changed, wake
        self._watcher = Watcher() if watch else None
        self._callbacks: dict[Callable[[Changes], object], list[Path]] = {}
        self._owed = self._busy = False
        self._ahead = LookingAhead(library)
        library.loader.on_new_package = self._follow
        self._follow()

    def add(self, folders: list[Path], callback: Callable[[Changes], object]) -> None:
        self._callbacks[callback] = folders
        self._follow()

    def _follow(self) -> None:
        if self._watcher:
            own = (folder for folders in self._callbacks.values() for folder in folders)
            self._watcher.watch([*self._library.catalog.roots(), *own])

    def update(self, everything: bool = False) -> None:
        library, watcher = self._library, self._watcher
        self._owed = self._owed or everything or library.catalog.stale
        self._ahead.note_poll()
        if library.runtime.depth or self._busy or not (self._owed or (watcher and watcher.ready)):
            return
        if watcher and not self._owed and self._ahead.takes_frame(watcher):
            return
        changed: Changes = None if self._owed or not watcher else watcher.take()
        if changed == set():
            return
        self._owed, self._busy = False, True
        try:
            with library.runtime:
                differs = library.update(changed)
            if differs:
                self._mods_changed()
                self._follow()
            if library.runtime.dormant:
                self._wake()
            for callback, folders in list(self._callbacks.items()):
                own = changed and {path for path in changed if any(map(path.is_relative_to, folders))}
                if own != set():
                    callback(own)
        finally:
            self._busy = False
            self._ahead.reset()

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
            self._watcher = None
