"""Errors in running scripts, with the script's own call stack."""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections.abc import Iterable
from itertools import groupby, islice
from operator import itemgetter
from types import FrameType, TracebackType

from ..errors import HotcueError, place, suggest
from .nodes import NOWHERE, Place
from .writer import brief


class ScriptError(HotcueError):
    """A command failed. `calls` holds the place of each script call under way, the innermost first."""

    def __init__(self, cause: str, calls: list[Place] | None = None) -> None:
        self.calls = _places(_live_frames()) if calls is None else calls
        super().__init__(cause, *(self.calls[0] if self.calls else NOWHERE))

    def __str__(self) -> str:
        return super().__str__() + (f"\n{_listed(self.calls)}" if len(self.calls) > 1 else "")


def explain(error: Exception) -> None:
    """Reword what Python raised in compiled script. The game's own exceptions stay, and gain a note."""
    frames = list(_raised_frames(error.__traceback__))[::-1]
    if isinstance(error, ScriptError) or not (calls := _places(frames)):
        return
    calls += _places(_live_frames(frames[-1][0].f_back))
    if isinstance(error, RecursionError):
        raise ScriptError(
            "calls are nested too deeply; does a func call itself without end?", calls
        ) from None
    if frames[0][0].f_globals.get("__dta__"):
        raise ScriptError(_reworded(error), calls) from None
    if not any(note.startswith("Script calls:") for note in getattr(error, "__notes__", ())):
        error.add_note(_listed(calls))


def nearest(name: object, known: Iterable[str]) -> str:
    """`suggest`, kept quick and short however many and long the names that a script has made."""
    return suggest(brief(name).strip('"'), [each[:70] for each in islice(known, 1000)])


def no_member(owner: object, name: str) -> str:
    if owner is None:
        return f"{name!r} is no command here, and the game's API can only be used from a handler"
    public = [member for member in dir(owner) if not member.startswith("_")]
    if hasattr(owner, "__handlers__"):
        fields = [field for field in public if not callable(getattr(owner, field))]
        return f"there is no property [{name[:70]}]. {nearest(name, fields)}"
    return f"the game's API has no {name[:70]!r}. {nearest(name, public)}"


def _reworded(error: Exception) -> str:
    if isinstance(error, AttributeError) and error.name:
        return no_member(error.obj, error.name)
    if isinstance(error, ZeroDivisionError):
        return "division by zero"
    return "that array has no such item" if isinstance(error, IndexError) else str(error)


def _live_frames(frame: FrameType | int | None = 1) -> Iterable[tuple[FrameType, int]]:
    frame = sys._getframe(frame) if isinstance(frame, int) else frame
    while frame:
        yield frame, frame.f_lasti
        frame = frame.f_back


def _raised_frames(traceback: TracebackType | None) -> Iterable[tuple[FrameType, int]]:
    while traceback:
        yield traceback.tb_frame, traceback.tb_lasti
        traceback = traceback.tb_next


def _places(frames: Iterable[tuple[FrameType, int]]) -> list[Place]:
    places = []
    for frame, offset in frames:
        if "__dta__" in frame.f_globals:
            column = next(islice(frame.f_code.co_positions(), offset // 2, None))[2] or 0
            table = frame.f_globals["__dta__"].places
            _, file, line = table[bisect_right(table, column, key=itemgetter(0)) - 1]
            if file is not None:
                places.append(Place(file, line))
    return places


def _listed(calls: list[Place]) -> str:
    runs = [(place(*at), len(list(run))) for at, run in groupby(calls)]
    lines = [text if count == 1 else f"{text} ({count} times)" for text, count in runs]
    shown = lines if len(lines) <= 20 else [*lines[:15], f"... {len(lines) - 20} more", *lines[-5:]]
    return "\n  ".join(["Script calls:", *shown])
