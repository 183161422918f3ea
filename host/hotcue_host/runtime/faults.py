"""Turns errors into reports that a mod's author can act on."""

from __future__ import annotations

import logging
import reprlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from traceback import FrameSummary, StackSummary, walk_tb

import hotcue

from ..code.loader import Loader
from ..errors import HotcueError, closest, place
from ..state.fingerprint import plain_name
from .watchdog import Stuck

log = logging.getLogger("hotcue")
KEPT = 200
_OURS = (str(Path(__file__).parent.parent), str(Path(hotcue.__file__).parent), "<frozen importlib")
ASYNCIO_ADVICE = "asyncio cannot be awaited in a script, which runs in game time. Use hotcue.wait(seconds)."


@dataclass(frozen=True)
class Fault:
    """Something that went wrong. It holds only text, so that it keeps no owner or old code alive."""

    cause: str
    file: str | None = None
    line: int | None = None
    mod: str | None = None
    behavior: str | None = None
    owner: str | None = None
    outcome: str = ""
    traceback: str = field(default="", repr=False)

    def __str__(self) -> str:
        who = f"{self.behavior} on {self.owner}" if self.owner else self.behavior
        who = " ".join(filter(None, [who, self.mod and f"(mod {self.mod})"]))
        text = ": ".join(filter(None, [who, self.file and place(self.file, self.line), self.cause]))
        return f"{text}{'' if text[-1] in '.?' else '.'} {self.outcome}" if self.outcome else text


def name_of(owner: object) -> str:
    try:
        return _SHORT.repr1(owner, 1)
    except Exception:
        return type(owner).__name__


_SHORT = reprlib.Repr()
_SHORT.maxother = _SHORT.maxstring = 80


class Faults:
    loader: Loader

    def __init__(self, strict: bool, observe: Callable[[Fault], object]) -> None:
        self.recent: list[Fault] = []
        self._strict, self._observe = strict, observe
        self.unraised: BaseException | None = None

    def add(
        self,
        error: BaseException,
        *,
        behavior: str | None = None,
        owner: str | None = None,
        default_mod: str | None = None,
        default_file: str | None = None,
        outcome: str = "",
    ) -> None:
        """The defaults stand in where the error itself shows no mod or file."""
        found = self.describe(error)
        fault = replace(
            found,
            mod=found.mod or default_mod,
            file=found.file or default_file,
            behavior=behavior,
            owner=owner,
            outcome=outcome,
        )
        # A crowd that fails in one way is one entry in the log.
        if not any(old.owner != owner and replace(old, owner=owner) == fault for old in self.recent[-1:]):
            log.error("%s", f"{fault}\n{fault.traceback}".rstrip())
        self.recent.append(fault)
        if (
            len(self.recent) > KEPT
        ):  # A crowd's faults make room for each other, and not by pushing out the rest.
            alike = (
                n
                for n, old in enumerate(self.recent[:-1])
                if (old.line, old.cause) == (fault.line, fault.cause)
            )
            del self.recent[next(alike, 0)]
        if self._strict and self.unraised is None:
            self.unraised = error
            error.add_note(str(fault))
        self._observe(fault)

    def raise_pending(self) -> None:
        """Raising waits for the end of the game's call, so that the host is never left half-way."""
        error, self.unraised = self.unraised, None
        if error is not None:
            raise error

    def describe(self, error: BaseException) -> Fault:
        frames, mods = [], []
        for frame, number in walk_tb(error.__traceback__):
            code = frame.f_code
            source = self.loader.source_of(code)
            if source or not code.co_filename.startswith(_OURS):
                number = number or code.co_firstlineno
                text = source.line(number) if source else None
                frames.append(FrameSummary(code.co_filename, number, code.co_name, line=text))
                if source:
                    mods.append((frames[-1], self.loader.unit_of(frame.f_globals)))
        last, unit = mods[-1] if mods else (frames[-1] if frames else None, None)
        file, line = (last.filename, last.lineno) if last else (None, None)
        mod = unit.package.mod.name if unit else None
        language = self.loader.languages.get(Path(file or "").suffix)
        if language and (told := language.explain(error)):
            notes = "\n".join(getattr(told, "__notes__", ()))
            return Fault(told.cause, told.file, told.line, mod, traceback=notes)
        cause = _cause(error, frames)
        if isinstance(error, HotcueError) and error.file:
            file, line = error.file, error.line
        elif isinstance(error, SyntaxError) and error.filename and error.filename[0] != "<":
            file, line = error.filename, error.lineno
            frames = [FrameSummary(file, line, "<module>", line=error.text or "")]
        trace = "".join(StackSummary.from_list(frames).format())
        if trace:
            trace = f"Traceback (most recent call last):\n{trace}{cause}"
        return Fault(cause, file, line, mod, traceback=trace)


def _cause(error: BaseException, frames: list[FrameSummary]) -> str:
    if isinstance(error, HotcueError):
        return error.cause
    if isinstance(error, RuntimeError) and frames and "asyncio" in Path(frames[-1].filename).parts:
        return ASYNCIO_ADVICE
    try:
        text = error.msg if isinstance(error, SyntaxError) else str(error)
    except (Exception, SystemExit, Stuck):
        text = ""
    if isinstance(error, SystemExit):
        text = f"a behavior cannot exit the game (sys.exit({text})). To end itself, it calls api.detach()"
    elif isinstance(error, TypeError) and text.endswith(("in 'await' expression", "can't be awaited")):
        text += ". Leave out `await` where there is nothing to wait for, or add the () that calls it"
    elif near := _misspelt(error):
        text += f". Did you mean {near!r}?"
    return plain_name(f"{type(error).__name__}: {text}" if text else type(error).__name__)


def _misspelt(error: BaseException) -> str | None:
    if not isinstance(error, AttributeError | NameError) or not error.name:
        return None
    try:
        if isinstance(error, AttributeError):
            known = dir(error.obj)
        else:
            frame = [*walk_tb(error.__traceback__)][-1][0]
            known = [*frame.f_code.co_varnames, *frame.f_globals]
    except Exception:
        return None
    return closest(
        error.name, [name for name in known if name[0] not in "_@" and name != error.name], cutoff=0.66
    )
