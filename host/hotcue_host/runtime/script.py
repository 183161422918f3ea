"""A script, and the things besides coroutines that the scheduler can run as one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from types import CoroutineType
from typing import TYPE_CHECKING, Any

from hotcue._waits import NEXT_FRAME, Action, Request, WaitFor

from ..scripts.frames import stack_of

if TYPE_CHECKING:
    from .behavior import Behavior
    from .handle import Handle

# What a script may be waiting for, besides NEXT_FRAME, an Action, a WaitFor, a Joining or another Script.
READY, JOINED, SLEEP, HELD, DOOMED, RUNNING = "ready", "joined", "sleep", "held", "doomed", "running"


class Script:
    __slots__ = ("active_for", "cohort", "coro", "done", "due", "handle", "parent", "request", "result")

    def __init__(self, handle: Handle, coro: Any, parent: Script | None = None) -> None:
        self.handle, self.coro, self.parent = handle, coro, parent
        # Its behavior, or None while its handle is frozen. Reading the handle would slow each wake.
        self.active_for: Behavior | None = None
        # Shared by sleepers of one behavior and one time, until anything is done to them.
        self.cohort: object = None
        self.request: Any = READY
        # When its wait ends, or, for a wait of no known length, when it began.
        self.due = 0.0
        self.done = False
        # Until it is done, what its await is about to give.
        self.result: Any = None

    def cancel(self) -> None:
        self.handle.runtime.scheduler.cancel(self)

    def skip(self, to: str | None = None) -> bool:
        return self.handle.runtime.scheduler.skip([self], to)

    __await__: Any = Request.__await__

    @property
    def is_running(self) -> bool:
        return self.request is RUNNING or getattr(self.coro, "cr_running", False)

    @property
    def stack(self) -> list[tuple[str, int, str]]:
        """The file, line and function of each frame that it waits in, outermost first."""
        frames = [
            frame
            for frame in stack_of(self.coro)
            if not frame.f_globals["__name__"].startswith(("hotcue.", "hotcue_host."))
        ]
        return [(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_qualname) for frame in frames]

    @property
    def waiting_for(self) -> str:
        """In words, for people."""
        request, handle = self.request, self.handle
        if self.done:
            return "nothing: it has ended"
        if request is SLEEP:
            now = handle.runtime.scheduler.now if handle.frozen_at is None else handle.frozen_at
            return f"{max(0.0, self.due - now):.2f} s"
        if isinstance(request, WaitFor):
            return f"the event {request.name!r}"
        if isinstance(request, Joining):
            return f"{'the first' if request.first_wins else 'all'} of {len(request.branches)} branches"
        if isinstance(request, Action | Script):
            return type(request).__name__ if isinstance(request, Action) else "another script"
        return "its fault to be mended" if request is HELD else "the next frame"

    def __repr__(self) -> str:
        name = getattr(getattr(self.coro, "callback", self.coro), "__qualname__", "script")
        return f"<{name}, waiting for {self.waiting_for}>"


@dataclass(eq=False)
class Joining:
    __hotcue_state__ = True

    branches: list[Script]
    first_wins: bool


class _Bare:
    """Has the methods of a coroutine, and no frame to unwind."""

    __hotcue_state__ = True

    def throw(self, error: BaseException) -> Any:
        raise error

    def close(self) -> None:
        pass


@dataclass(eq=False)
class Timer(_Bare):
    callback: Callable[..., object]
    args: tuple[Any, ...]
    interval: float | None
    cr_running = False

    def send(self, value: object) -> Any:
        self.cr_running = True
        try:
            result = self.callback(*self.args)
        finally:
            del self.cr_running
        if isinstance(result, CoroutineType | Request):
            return result  # The scheduler starts it, and then calls `again`.
        return self.again(result)

    def again(self, result: object = None) -> Any:
        if self.interval is None:
            raise StopIteration(result)
        return float(self.interval) if self.interval > 0 else NEXT_FRAME


@dataclass(eq=False)
class OneWait(_Bare):
    """A script that is a single wait, as in `race(wait(3), ...)`."""

    request: Any
    begun: bool = False

    def send(self, value: object) -> Any:
        if self.begun:
            raise StopIteration(value)
        request, self.request, self.begun = self.request, None, True
        return request
