"""Hands work from the server's thread to the game's, a little in each frame."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass, field
from time import perf_counter
from types import GeneratorType
from typing import Any

from ..errors import HotcueError
from .showing import cause_of

#: Seconds of a frame after which the remaining work waits for the next.
BUDGET = 0.002


class Conflict(HotcueError):
    """A file is not as it was when the change was made."""


@dataclass
class Job:
    """Work that returns its answer. A generator is a long one, and may be set aside wherever it yields."""

    work: Callable[[], Any]
    #: It changes the game in a way that rewind and recordings cannot repeat.
    disturbs: bool = False
    answer: Future[Any] = field(default_factory=Future)
    seconds: float = 0.0
    #: Set for a question whose asker has left.
    abandoned: bool = False
    _rest: Generator[None, None, Any] | None = None

    def advance(self) -> bool:
        """Whether more is left. One that nobody waits for any longer is never begun."""
        if self.abandoned or (self._rest is None and not self.answer.set_running_or_notify_cancel()):
            return False
        began, result, failure = perf_counter(), None, None
        try:
            if self._rest is None and isinstance(result := self.work(), GeneratorType):
                self._rest = result
            if self._rest is not None:
                next(self._rest)
                return True
        except StopIteration as end:
            result = end.value
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # Only text crosses over: a traceback would hold the game's objects.
            failure = (Conflict if isinstance(error, Conflict) else HotcueError)(cause_of(error))
        finally:
            self.seconds += perf_counter() - began
        if failure:
            self.answer.set_exception(failure)
        else:
            self.answer.set_result(result)
        return False


class Desk:
    def __init__(self, disturbed: Callable[[], object] = tuple) -> None:
        self._disturbed = disturbed
        self.jobs: deque[Job] = deque()
        self._serving = False

    def serve(self) -> None:
        """On the game's thread. Jobs take turns, so that a long search does not hold up a slider."""
        if self._serving:  # A job may step the game.
            return
        self._serving, deadline = True, perf_counter() + BUDGET
        try:
            while self.jobs and perf_counter() < deadline:
                if (job := self.jobs.popleft()).advance():
                    self.jobs.append(job)
                if job.disturbs:
                    self._disturbed()
        finally:
            self._serving = False
