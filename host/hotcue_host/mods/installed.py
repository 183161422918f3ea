"""The distributions on `sys.path`, each read alone, so that one broken package hides no other."""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import invalidate_caches
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ..errors import HotcueError
from .files import Stamp, changed_within, entries, read, stamp
from .model import canonical

if TYPE_CHECKING:
    from importlib_metadata import EntryPoint

LONGEST_INSTALL = 60.0
"""Seconds without progress after which an install counts as abandoned."""
_HEADER = re.compile(r"^(Name|Version|Requires-Dist):[ \t]*(.*\S)", re.MULTILINE)


@dataclass
class _AlreadyRead:
    """As much of importlib-metadata's `SimplePath` as it takes to hand over a file without a second read."""

    content: bytes

    def joinpath(self, name: str) -> _AlreadyRead:
        return self

    def read_text(self, encoding: str) -> str:
        return self.content.decode("utf-8-sig")


@dataclass(eq=False)
class DistInfo:
    """A `.dist-info` folder. Each file is read once, when first needed."""

    path: str
    site: Path

    def __post_init__(self) -> None:
        self.name = self.path.rpartition(os.sep)[2]
        self.key = canonical(self.name.removesuffix(".dist-info").partition("-")[0])

    def text(self, name: str) -> str:
        return (read(f"{self.path}{os.sep}{name}") or b"").decode(errors="replace")

    @cached_property
    def entry_points(self) -> tuple[EntryPoint, ...]:
        """Those in Hotcue's groups. Raises `HotcueError` if they cannot be read."""
        content = read(f"{self.path}{os.sep}entry_points.txt") or b""
        if b"[hotcue" not in content:
            return ()
        from importlib_metadata import PathDistribution

        try:
            points = PathDistribution(cast(Any, _AlreadyRead(content))).entry_points
            return tuple(point for point in points if point.group.startswith("hotcue"))
        except (TypeError, ValueError) as error:
            cause = f"the entry points of {self.key} cannot be read ({error}). Each line is `name = module`."
            raise HotcueError(cause, Path(self.path, "entry_points.txt")) from None

    @cached_property
    def _headers(self) -> list[tuple[str, str]]:
        # Three one-line fields are all that is needed, and the email parser would double start-up.
        return _HEADER.findall(self.text("METADATA").replace("\r", "").partition("\n\n")[0])

    def header(self, name: str) -> list[str]:
        return [value for key, value in self._headers if key == name]

    @cached_property
    def files(self) -> list[str]:
        return [line.rsplit(",", 2)[0].strip('"') for line in self.text("RECORD").splitlines()]

    def is_finished(self) -> bool:
        """The last thing that pip and uv do is to write a RECORD that lists INSTALLER."""
        if f"{self.name}/INSTALLER" in self.files:
            return True
        if not self.files and stamp(f"{self.path}{os.sep}WHEEL") is None:
            return True
        # System packagers and freezers leave no such mark, and neither does an install that was killed.
        return not changed_within(LONGEST_INSTALL, stamp(self.path)) and all(
            (self.site / name).exists() for name in self.files if not name.startswith("..")
        )


def an_installer_is_at_work(site: Path) -> bool:
    return any(map(is_being_installed, _dist_infos(site))) or _uv_holds_its_lock(site)


def _uv_holds_its_lock(site: Path) -> bool:
    """uv removes the old version before it writes the new, and only its lock shows that more is to come."""
    if sys.platform == "win32":
        return False
    import fcntl

    # It locks a --target folder, or else the environment that holds lib/pythonX.Y/site-packages.
    for folder in [site, *site.parents[2:3]] if site.name == "site-packages" else [site]:
        try:
            with (folder / ".lock").open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            if isinstance(error, BlockingIOError):
                return True
    return False


def is_being_installed(dist_info: str) -> bool:
    """pip keeps the version that it replaces under a name with a tilde, until the new one is whole."""
    return changed_within(LONGEST_INSTALL, stamp(dist_info)) and (
        Path(dist_info).name.startswith("~") or not DistInfo(dist_info, Path(dist_info).parent).is_finished()
    )


def sites() -> list[str]:
    return list(dict.fromkeys(os.path.abspath(entry) for entry in sys.path))  # noqa: PTH100


class Installed:
    """What is installed, by canonical name. `scan` rereads only what changed."""

    def __init__(self) -> None:
        self.distributions: dict[str, DistInfo] = {}
        self._seen: dict[str, tuple[tuple[Stamp | None, ...], DistInfo]] = {}
        self.scan()

    def scan(self) -> None:
        before, self._seen, self.distributions = self._seen, {}, {}
        for site, path in ((each, info) for each in map(Path, sites()) for info in _dist_infos(each)):
            known, stamps = before.get(path), _stamps(path)
            self._seen[path] = known if known and known[0] == stamps else (stamps, DistInfo(path, site))
            distribution = self._seen[path][1]
            if not distribution.key.startswith("~"):
                self.distributions.setdefault(distribution.key, distribution)
        if before and before != self._seen:
            invalidate_caches()  # A new mod may have brought ordinary libraries with it.

    def is_as_scanned(self, dist_info: str) -> bool:
        return dist_info in self._seen and self._seen[dist_info][0] == _stamps(dist_info)

    def is_in_flux(self, dist_info: str) -> bool:
        """Whether an installer is at work beside this, or was until after the last scan."""
        site = Path(dist_info).parent
        return an_installer_is_at_work(site) or not all(map(self.is_as_scanned, _dist_infos(site)))

    def entry_points(self, group: str) -> list[EntryPoint]:
        """By name, leaving out those of broken and unfinished installs, which the catalog reports."""
        points: list[EntryPoint] = []
        for info in self.distributions.values():
            with suppress(HotcueError):
                points += [p for p in info.entry_points if p.group == group and info.is_finished()]
        return sorted(points, key=lambda point: point.name)


def _dist_infos(site: Path) -> list[str]:
    return [entry.path for entry in entries(site, ".dist-info")]


def _stamps(dist_info: str) -> tuple[Stamp | None, ...]:
    return stamp(f"{dist_info}{os.sep}entry_points.txt"), stamp(f"{dist_info}{os.sep}RECORD")
