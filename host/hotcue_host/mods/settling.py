"""Tell a finished save from one that is still going on."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from .files import Stamp, changed_within, stamp
from .installed import an_installer_is_at_work

# How many quiet seconds must follow a change that looks like this.
SEVERAL_FILES = 0.05
DELETED = 0.3
CUT_SHORT = 0.5
INSTALLED = 0.5
EMPTIED = 2.0

LONGEST_CHECKOUT = 10.0
SMALL_CUT = 32
"""An ordinary edit often removes this many bytes."""


def quiet_needed(path: str, before: Stamp | None, now: Stamp | None) -> float:
    """How long a file must be left alone before its change is believed."""
    if path.endswith(".dist-info"):
        return INSTALLED
    if now is None:
        return DELETED
    size, old_size = now[0], before[0] if before else 0
    if size == 0:
        return EMPTIED if old_size else DELETED
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            if _has_a_writer(file.fileno()):
                return float("inf")
            file.seek(size - 1)
            ends_a_line = file.read(1) == b"\n"
    except OSError:
        return CUT_SHORT
    lost = old_size - size
    cut_short = lost > min(SMALL_CUT, old_size // 4) or (not ends_a_line and (lost > 0 or before is None))
    return CUT_SHORT if cut_short else 0.0


def busy_folders(paths: Iterable[str]) -> tuple[str, ...]:
    """The folders above these files in which git or an installer has more to write, each as a prefix."""
    parents = set(map(Path, set(map(os.path.dirname, paths))))
    return tuple(
        str(folder).rstrip(os.sep) + os.sep
        for folder in parents.union(*(parent.parents for parent in parents))
        if changed_within(LONGEST_CHECKOUT, stamp(folder / ".git" / "index.lock"))
        or ((folder in parents or folder.name == "site-packages") and an_installer_is_at_work(folder))
    )


def _has_a_writer(descriptor: int) -> bool:
    """Linux refuses a read lease on a file that is open for writing."""
    if sys.platform != "linux":
        return False
    import fcntl
    import signal

    try:
        # A writer that arrives during the lease signals us, and the default signal is fatal.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
