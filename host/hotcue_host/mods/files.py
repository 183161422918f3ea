"""What discovery and the watcher both ask of the file system."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

Stamp = tuple[int, int, int, int]
"""Size, inode, and the times of the last write and the last change of any kind."""

COARSEST_CLOCK = 2.5
"""Seconds within which two writes can get one time: FAT counts in twos."""

_LITTER = re.compile(
    r"^[.#]|^~\$|^(__pycache__|__MACOSX|node_modules|4913|Thumbs\.db|desktop\.ini)$|___jb_\w+___$"
    r"|(~|\.(py[co]|sw[a-px]|tmp|bak|orig|log|part|crdownload|egg-info))$"
)


def is_litter(name: str) -> bool:
    """Whether this is the name of something that editors, browsers and tools leave beside real files."""
    return _LITTER.search(name) is not None


def stamp(path: str | Path) -> Stamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (making a Path costs more than the call)
    except OSError:
        return None
    return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def changed_within(seconds: float, stamped: Stamp | None) -> bool:
    return stamped is not None and abs(time.time() - max(stamped[2:]) / 1e9) < seconds


def entries(folder: str | Path, ending: str = "") -> list[os.DirEntry[str]]:
    """What is in a folder, by name. One that is missing or unreadable holds nothing."""
    try:
        with os.scandir(folder) as found:
            return sorted((each for each in found if each.name.endswith(ending)), key=lambda each: each.name)
    except OSError:
        return []


def files_under(folder: Path) -> Iterator[Path]:
    """What a mod ships: its files at any depth, without litter, tests, builds and virtual environments."""
    for entry in entries(folder):
        if is_litter(entry.name):
            continue
        if not entry.is_dir():
            yield Path(entry.path)
        elif entry.name not in ("dist", "tests") and not Path(entry.path, "pyvenv.cfg").exists():
            yield from files_under(Path(entry.path))


def user_folder(kind: Literal["cache", "config"]) -> Path:
    """Hotcue's own folder among the user's caches or settings."""
    on_windows = os.environ.get("LOCALAPPDATA" if kind == "cache" else "APPDATA")
    base = os.environ.get(f"XDG_{kind.upper()}_HOME") or on_windows or os.path.expanduser(f"~/.{kind}")  # noqa: PTH111 (it cannot fail)
    return Path(base, "hotcue").resolve()


def read(path: str | Path) -> bytes | None:
    """With half the system calls of `read_bytes`, which counts when there are hundreds of mods."""
    try:
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            pieces = [os.read(descriptor, 2**16)]
            while pieces[-1]:
                pieces.append(os.read(descriptor, 2**16))
        finally:
            os.close(descriptor)
    except OSError:
        return None
    return b"".join(pieces)
