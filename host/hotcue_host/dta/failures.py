"""Errors in running scripts, with the script's own call stack."""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby, islice, takewhile
from operator import itemgetter
from pathlib import Path
from traceback import StackSummary
from types import FrameType, TracebackType

from ..errors import HotcueError, place, suggest
from .nodes import NOWHERE, Place
from .writer import brief

Frames = list[tuple[FrameType, int]]  # Each with the offset of its instruction, the innermost first.


class ScriptError(HotcueError):
    """A command failed. `calls` holds the place of each script call under way, the innermost first."""

    def __init__(self, cause: str, calls: list[Place] | None = None) -> None:
        self.calls = _places(_live_frames(sys._getframe())) if calls is None else calls
        super().__init__(cause, *(self.calls[0] if self.calls else NOWHERE))

    def __str__(self) -> str:
        return super().__str__() + (f"\n{_listed(self.calls)}" if len(self.calls) > 1 else "")


def reword(error: Exception) -> None:
    """Raise what Python raised in compiled script as a `ScriptError`. The game's own errors gain a note."""
    frames = _frames_of(error)
    if isinstance(error, ScriptError) or not (calls := _places(frames)):
        return
    if cause := _own_cause(error, frames):
        raise ScriptError(cause, calls) from None
    error.add_note(_listed(calls))


def explain(error: BaseException) -> HotcueError | None:
    """The same for a fault's report, which has one line for its cause and notes for the rest."""
    frames = _frames_of(error)
    if not (calls := _places(frames)):
        return None
    cause, inside = _own_cause(error, frames), []
    if cause is None:
        cause = error.cause if isinstance(error, HotcueError) else f"{type(error).__name__}: {error}"
        games = takewhile(lambda each: not _is_script(each[0]), frames)
        inside = StackSummary.extract((frame, frame.f_lineno) for frame, _ in games).format()
    callers = [place(Path(file or "").name, line) for file, line in list(dict.fromkeys(calls))[1:4]]
    told = HotcueError(cause + f" (called from {'; '.join(callers)})" * bool(callers), *calls[0])
    told.add_note("".join([*inside, _listed(calls)]))
    return told


def nearest(name: object, known: Iterable[str]) -> str:
    """`suggest`, kept quick and short however many and long the names that a script has made."""
    return suggest(brief(name).strip('"'), [each[:70] for each in islice(known, 1000)])


def no_member(owner: object, name: str) -> str:
    if owner is None:
        what = "a task belongs to a behavior" if name == "start" else f"{name[:70]!r} is no command here"
        return f"{what}; the game's API and tasks can only be used from a handler, such as Initialize"
    public = [member for member in dir(owner) if not member.startswith("_")]
    if hasattr(owner, "__handlers__"):
        fields = [field for field in public if not callable(getattr(owner, field))]
        return f"there is no property [{name[:70]}]. {nearest(name, fields)}"
    return f"the game's API has no {name[:70]!r}. {nearest(name, public)}"


def _own_cause(error: BaseException, frames: Frames) -> str | None:
    """What went wrong, in the script's terms; or None if it went wrong in the game's code."""
    if isinstance(error, ScriptError):
        return error.cause
    if isinstance(error, RecursionError):
        return "calls are nested too deeply; does a func call itself without end?"
    if not isinstance(error, Exception | SystemExit):  # The host's watchdog.
        return "the watchdog stopped this; is this loop endless? In a task, put {sleep 0} in the loop"
    module = str(frames[0][0].f_globals.get("__name__"))
    if not (_is_script(frames[0][0]) or module.startswith((f"{__package__}.", "hotcue."))):
        return None
    if isinstance(error, AttributeError) and error.name:
        return no_member(error.obj, error.name)
    if isinstance(error, ZeroDivisionError):
        return "division by zero"
    if isinstance(error, LookupError):
        return "that array has no such item"
    return str(error).replace("object is not subscriptable", "is not an array")


def _is_script(frame: FrameType) -> bool:
    return "__dta__" in frame.f_globals


def _live_frames(frame: FrameType | None) -> Iterator[tuple[FrameType, int]]:
    while frame:
        yield frame, frame.f_lasti
        frame = frame.f_back


def _frames_of(error: BaseException) -> Frames:
    traceback: TracebackType | None = error.__traceback__
    frames = []
    while traceback:
        frames.append((traceback.tb_frame, traceback.tb_lasti))
        traceback = traceback.tb_next
    return frames[::-1]


def _places(frames: Iterable[tuple[FrameType, int]]) -> list[Place]:
    places = []
    for frame, offset in frames:
        if _is_script(frame):
            line, _, column, _ = next(islice(frame.f_code.co_positions(), offset // 2, None))
            table = frame.f_globals["__dta__"].places
            if column and table[0][0] <= column <= table[-1][0]:
                places.append(Place(*table[bisect_right(table, column, key=itemgetter(0)) - 1][1:]))
            else:  # Code from before a swap, whose table is gone.
                places.append(Place(frame.f_code.co_filename, line))
    return [at for at in places if at.file]


def _listed(calls: list[Place]) -> str:
    runs = [(place(*at), len(list(run))) for at, run in groupby(calls)]
    lines = [text if count == 1 else f"{text} ({count} times)" for text, count in runs]
    shown = lines if len(lines) <= 20 else [*lines[:15], f"... {len(lines) - 20} more", *lines[-5:]]
    return "\n  ".join(["Script calls:", *shown])
