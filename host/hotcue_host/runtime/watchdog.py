"""Stops a call into a mod that does not return.

A thread looks at the stacks twenty times a second, so watching costs a frame nothing. It counts looks and
not seconds, which makes a laptop's sleep one look. To stop a call it raises a flag that every loop in a
mod reads. If that is not enough, it raises an exception in the thread, though never in the game's code.
"""

from __future__ import annotations

import atexit
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import perf_counter
from types import CodeType, FrameType
from typing import Any

_NAME = "hotcue-watchdog"
_LEAST = 0.01
_DEBUGGERS = ("bdb", "pdb", "pydev", "_pydev", "debugpy", "ipdb", "pudb")
# Ignored by default, so that one which arrives late does no harm. It only makes a blocking call return.
_NUDGE: Any = getattr(signal, "SIGURG", None) if hasattr(signal, "pthread_kill") else None


class Stuck(BaseException):
    """Not an `Exception`, so that `except Exception` in the stuck loop does not swallow it."""

    def __str__(self) -> str:
        return (
            "this ran on without returning, and the watchdog stopped it. Look for a loop that never ends, "
            "or one in a script with no await"
        )


@dataclass
class _Call:
    """One call from the host into a mod."""

    thread: int
    entry: FrameType
    # The function of the game or of a library that the mod is inside, if any.
    outside: FrameType | None
    innermost: bool
    looks: int = 0


@dataclass
class _Repeat:
    """A loop that was stopped. The other instances are about to enter it, and each gets half the time."""

    code: CodeType
    line: int
    seconds: float
    progress: Callable[[], object]
    quiet_looks: int = 0
    place: object = None
    since: float = 0.0

    def is_stuck(self, frame: FrameType) -> bool:
        if frame.f_code is not self.code or frame.f_lineno != self.line:
            return False
        # A script's frame is the same after a wait, in which it has not been running.
        now, place = perf_counter(), (frame, self.progress())
        if place != self.place:
            self.place, self.since = place, now
        if now - self.since < self.seconds:
            return False
        self.seconds, self.quiet_looks = max(self.seconds / 2, min(self.seconds, _LEAST)), 0
        return True


def _ignore(number: int, frame: FrameType | None) -> None:
    """Running any Python code is enough: that is when a pending exception is raised."""


class Watchdog:
    def __init__(
        self, seconds: float | None, builtins: dict[str, Any], progress: Callable[[], object]
    ) -> None:
        """`progress` changes whenever scripts wake anew, since a script's frame outlasts a call."""
        self._builtins, self._progress = builtins, progress
        self._stuck: _Call | None = None
        self._repeat: _Repeat | None = None
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None
        builtins.update({"@stop": False, "@halt": self._halt})
        if seconds:
            self._interval = min(0.05, seconds / 5)
            self._limit = seconds / self._interval
            if _can_handle() and signal.getsignal(_NUDGE) == signal.SIG_DFL:
                signal.signal(_NUDGE, _ignore)
            self._thread = threading.Thread(target=self._watch, name=_NAME, daemon=True)
            self._thread.start()
            atexit.register(self.close)

    def close(self) -> None:
        if self._thread:
            self._closing.set()
            self._thread.join()
            self._thread = None
            atexit.unregister(self.close)
            is_last = all(thread.name != _NAME for thread in threading.enumerate())
            if is_last and _can_handle() and signal.getsignal(_NUDGE) is _ignore:
                signal.signal(_NUDGE, signal.SIG_DFL)

    def _halt(self) -> None:
        stuck, repeat, frame = self._stuck, self._repeat, sys._getframe(1)
        if repeat and repeat.is_stuck(frame):
            raise Stuck
        call = stuck and next(self._calls(threading.get_ident(), frame), None)
        if stuck and call and call.entry is stuck.entry:
            self._repeat = _Repeat(
                frame.f_code, frame.f_lineno, self._interval * self._limit / 4, self._progress
            )
            raise Stuck

    def stand_down(self) -> None:
        self._stuck, self._builtins["@stop"] = None, self._repeat is not None

    def _calls(self, thread: int, top: FrameType) -> Iterator[_Call]:
        """The calls on one stack, innermost first. There are none while a debugger has it paused."""
        frame: FrameType | None = top
        outside, last_mod, foreign, innermost = None, None, None, True
        while frame:
            module = str(frame.f_globals.get("__name__"))
            is_mod = frame.f_builtins is self._builtins
            if module.startswith(_DEBUGGERS):
                return
            if is_mod and not last_mod:
                outside = foreign
            if is_mod:
                last_mod = frame
            elif last_mod and module.startswith("hotcue_host."):
                yield _Call(thread, last_mod, outside, innermost)
                last_mod, foreign, innermost = None, frame, False
            elif not last_mod and (foreign or not _is_standard(module)):
                foreign = frame
            frame = frame.f_back

    def _watch(self) -> None:
        calls: list[_Call] = []
        progress = None
        while not self._closing.wait(self._interval):
            before, progress = progress, self._progress()
            calls = self._look({call.entry: call for call in calls} if before == progress else {})

    def _look(self, earlier: dict[FrameType, _Call]) -> list[_Call]:
        calls = [call for thread, top in sys._current_frames().items() for call in self._calls(thread, top)]
        for call in calls:
            if last := earlier.get(call.entry):
                # One long call into the game, an import or a compiler is not the mod's doing.
                call.looks = last.looks + (call.outside is None or call.outside is not last.outside)
        stuck = next((call for call in calls if call.looks >= self._limit), None)
        if repeat := self._repeat:
            repeat.quiet_looks += 1
            if repeat.quiet_looks > self._limit / 2 + 2:
                self._repeat = None
        self._stuck, self._builtins["@stop"] = stuck, bool(stuck or self._repeat)
        if stuck and stuck.looks >= self._limit + 2:
            self._interrupt(stuck)
        return calls

    def _interrupt(self, stuck: _Call) -> None:
        import ctypes

        send = ctypes.pythonapi.PyThreadState_SetAsyncExc
        arguments = (ctypes.c_ulong(stuck.thread), ctypes.py_object(Stuck))
        top = sys._current_frames().get(stuck.thread)
        now = next(self._calls(stuck.thread, top), None) if top else None
        # The other thread cannot move between the last look and the call, which keeps the GIL.
        if (
            now
            and now.entry is stuck.entry
            and now.innermost
            and not now.outside
            and sys._current_frames().get(stuck.thread) is top
        ):
            send(*arguments)
            if (
                _NUDGE
                and stuck.thread == threading.main_thread().ident
                and signal.getsignal(_NUDGE) is _ignore
            ):
                signal.pthread_kill(stuck.thread, _NUDGE)


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names and "importlib" not in module


def _can_handle() -> bool:
    return _NUDGE is not None and threading.current_thread() is threading.main_thread()
