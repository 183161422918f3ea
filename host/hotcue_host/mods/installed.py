"""The distributions on `sys.path`, each read alone, so that one broken package hides no other."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import invalidate_caches
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import HotcueError
from .files import Stamp, changed_within, entries, read, stamp
from .model import canonical

if TYPE_CHECKING:
    from importlib_metadata import EntryPoint

LONGEST_INSTALL = 60.0
"""Seconds without progress after which an install counts as abandoned."""


@dataclass(eq=False)
class DistInfo:
    """A `.dist-info` folder. Each file is read once, when first needed."""

    path: str

    def text(self, name: str) -> str | None:
        content = read(f"{self.path}{os.sep}{name}")
        return None if content is None else content.decode("utf-8-sig", "replace")

    @cached_property
    def key(self) -> str:
        return canonical(self.path.rpartition(os.sep)[2].removesuffix(".dist-info").partition("-")[0])

    @cached_property
    def entry_points(self) -> tuple[EntryPoint, ...]:
        """Those in Hotcue's groups. Raises `HotcueError` if they cannot be read."""
        if "[hotcue" not in (self.text("entry_points.txt") or ""):
            return ()
        from importlib_metadata import Distribution

        try:
            points = Distribution.at(self.path).entry_points
            return tuple(point for point in points if point.group.startswith("hotcue"))
        except (OSError, TypeError, ValueError) as error:
            cause = f"the entry points of {self.key} cannot be read ({error}). Each line is `name = module`."
            raise HotcueError(cause, Path(self.path, "entry_points.txt")) from None

    @cached_property
    def _headers(self) -> str:
        return (self.text("METADATA") or "").replace("\r", "").partition("\n\n")[0]

    def header(self, name: str) -> list[str]:
        # Three one-line fields are all that is needed, and the email parser would double start-up.
        return re.findall(rf"(?mi)^{name}:[ \t]*(.*\S)", self._headers)

    @cached_property
    def files(self) -> list[str]:
        return [line.rsplit(",", 2)[0].strip('"') for line in (self.text("RECORD") or "").splitlines()]

    def is_finished(self) -> bool:
        """The last thing that pip and uv do is to write a RECORD that lists INSTALLER."""
        if any(name.endswith(".dist-info/INSTALLER") for name in self.files):
            return True
        if not self.files and stamp(f"{self.path}{os.sep}WHEEL") is None:
            return True
        # System packagers and freezers leave no such mark, and neither does an install that was killed.
        site = Path(self.path).parent
        return not changed_within(LONGEST_INSTALL, stamp(self.path)) and all(
            (site / name).exists() for name in self.files if not name.startswith("..")
        )


def is_being_installed(dist_info: str) -> bool:
    """pip keeps the version that it replaces under a name with a tilde, until the new one is whole."""
    return changed_within(LONGEST_INSTALL, stamp(dist_info)) and (
        Path(dist_info).name.startswith("~") or not DistInfo(dist_info).is_finished()
    )


def sites() -> list[str]:
    return list(dict.fromkeys(os.path.abspath(entry) for entry in sys.path))  # noqa: PTH100


class Installed:
    """What is installed, by canonical name. `scan` rereads only what changed."""

    def __init__(self) -> None:
        self.distributions: dict[str, DistInfo] = {}
        self.stashed: list[str] = []
        """The dist-info folders that pip has set aside while it replaces or removes them."""
        self._seen: dict[str, tuple[tuple[Stamp | None, ...], DistInfo]] = {}
        self.scan()

    def scan(self) -> None:
        before, self._seen, self.distributions, self.stashed = self._seen, {}, {}, []
        for path, stamps in self._dist_infos():
            known = before.get(path)
            self._seen[path] = known if known and known[0] == stamps else (stamps, DistInfo(path))
            distribution = self._seen[path][1]
            if distribution.key.startswith("~"):
                self.stashed.append(path)
            else:
                self.distributions.setdefault(distribution.key, distribution)
        if before and before != self._seen:
            invalidate_caches()  # A new mod may have brought ordinary libraries with it.

    def entry_points(self, group: str) -> list[EntryPoint]:
        """By name, leaving out those of broken and unfinished installs, which the catalog reports."""
        points: list[EntryPoint] = []
        for info in self.distributions.values():
            with suppress(HotcueError):
                points += [p for p in info.entry_points if p.group == group and info.is_finished()]
        return sorted(points, key=lambda point: point.name)

    @staticmethod
    def _dist_infos() -> Iterator[tuple[str, tuple[Stamp | None, ...]]]:
        for site in sites():
            for entry in entries(site):
                if entry.name.endswith(".dist-info"):
                    parts = ("", "entry_points.txt", "RECORD")
                    yield entry.path, tuple(stamp(f"{entry.path}{os.sep}{part}") for part in parts)
