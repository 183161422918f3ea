"""What Hotcue raises, and the wording that its messages share."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike, fspath


class HotcueError(Exception):
    """Bad input or a wrong call. The message names the place, the cause and the likely fix."""

    def __init__(self, cause: str, file: str | PathLike[str] | None = None, line: int | None = None) -> None:
        super().__init__(cause)
        self.cause, self.file, self.line = cause, None if file is None else fspath(file), line

    def __str__(self) -> str:
        return f"{place(self.file, self.line)}: {self.cause}" if self.file else self.cause


class BeingInstalled(ImportError):
    """An installer is at work on a mod. That is no fault: its code is read again when the installer ends."""


def place(file: str | None, line: int | None) -> str:
    return f"{file}, line {line}" if line else str(file)


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    by_lower = {name.lower(): name for name in known}
    matches = get_close_matches(word.lower(), by_lower, n=1, cutoff=cutoff)
    return by_lower[matches[0]] if matches else None


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of `known`, or else lists the first few."""
    names = sorted(known)
    if match := closest(word, names):
        return f"Did you mean {match!r}?"
    if not names:
        return "There are none."
    return f"There are: {', '.join(names[:12])}{', ...' if len(names) > 12 else '.'}"
