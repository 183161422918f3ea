"""Telling that a file is unchanged without reading it."""

from __future__ import annotations

import os
import time

ABSENT = 0
#: Written so lately that another write could leave the same times. Such a file is always read again.
RECENT = 1
_COARSEST_CLOCK_NS = 2_000_000_000  # FAT


def stamp_of(status: os.stat_result) -> int:
    # ctime catches tools that put the old mtime back.
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size))


def stamp(path: str) -> int:
    """The stamp to keep for a file that is about to be read."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return ABSENT
    now = time.time_ns()
    age = min(abs(now - status.st_mtime_ns), abs(now - status.st_ctime_ns))
    return RECENT if age < _COARSEST_CLOCK_NS else stamp_of(status)
