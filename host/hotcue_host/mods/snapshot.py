"""What the watched files looked like when they were last seen."""

from __future__ import annotations

import os
import zlib
from pathlib import Path

from .files import COARSEST_CLOCK, Stamp, changed_within, entries, is_litter, read, stamp

Changes = dict[str, Stamp | None]
"""Each changed file, with its stamp from before the change."""


class Snapshot:
    """The files under a root: a folder, one file, or `folder/*.ending` for just those entries."""

    def __init__(self, root: Path) -> None:
        self.root = str(root)
        self.ending = root.name[1:] if root.name.startswith("*") else None
        self.links: set[str] = set()
        """Symbolic links. No notification comes from the far side of one."""
        self._parent = str(root.parent)
        self._listed_at: Stamp | None = None
        self._files: dict[str, Stamp] = {}
        self._folders: set[str] = set()
        self._checksums: dict[str, int] = {}
        self.update(self.root)

    def holds(self, path: str) -> bool:
        inside = path == self.root or path.startswith(self.root + os.sep)
        return inside and not any(map(is_litter, path[len(self.root) :].split(os.sep)))  # noqa: PTH206

    def update(self, under: str) -> Changes:
        """Look again at a file, or at all that is in a folder."""
        if self.ending:
            listed_at, self._listed_at = self._listed_at, stamp(self._parent)
            if listed_at == self._listed_at and not changed_within(COARSEST_CLOCK, listed_at):
                return {}
            paths = [entry.path for entry in entries(self._parent) if entry.name.endswith(self.ending)]
        else:
            paths = self._walk(under)
        inside = "" if self.ending else under + os.sep
        is_folder = self.ending or under in self._folders
        known = [path for path in self._files if path.startswith(inside)] if is_folder else []
        changes: Changes = {}
        for path in {*known, *paths}:
            before, now = self._files.pop(path, None), stamp(path)
            if now:
                self._files[path] = now
            if self._content_changed(path, now) or before != now:
                changes[path] = before
        return changes

    def _content_changed(self, path: str, now: Stamp | None) -> bool:
        """Two quick saves of one size can have one stamp, so a file that is new is known by its bytes."""
        before = self._checksums.pop(path, None)
        is_recent = changed_within(COARSEST_CLOCK, now)
        if now is None or self.ending or now[0] > 2**20 or (before is None and not is_recent):
            return False
        checksum = zlib.crc32(read(path) or b"")
        if is_recent:
            self._checksums[path] = checksum
        return before is not None and before != checksum

    def _walk(self, top: str) -> list[str]:
        if Path(top).is_symlink():
            if Path(top).parent.resolve().is_relative_to(os.path.realpath(top)):
                return []  # It leads back up to itself.
            self.links.add(top)
        if not Path(top).is_dir():
            return [top]
        files: list[str] = []
        folders, followed = [top], {os.path.realpath(top)}
        for folder in folders:
            children = entries(folder)
            if any(entry.name == "pyvenv.cfg" for entry in children):
                continue
            for entry in children:
                if is_litter(entry.name):
                    continue
                if entry.is_symlink():
                    self.links.add(entry.path)
                    if (target := os.path.realpath(entry.path)) in followed or not Path(target).exists():
                        continue
                    followed.add(target)
                (folders if entry.is_dir() else files).append(entry.path)
        self._folders.update(folders)
        return files
