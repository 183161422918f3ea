"""Fast-forwards scripts. Their time runs ahead, so that branches finish in the order they would have."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from hotcue._waits import NEXT_FRAME, Action, Tween

from .queues import is_timed
from .script import JOINED, READY, Joining, Script

if TYPE_CHECKING:
    from .scheduler import Scheduler

# Ten minutes of frames. A script that is still going is polling for the player, or has no end.
MOST_STEPS = 36_000


class Skip:
    def __init__(
        self, scheduler: Scheduler, scripts: list[Script], to: str | None, alone: bool = False
    ) -> None:
        """Unless `alone`, the other scripts and timers of the same behaviors keep pace."""
        self._scheduler, self._targets, self._to, self._alone = scheduler, scripts, to, alone
        self._arrived = False
        self._blocked: set[Script] = set()

    def stops_at(self, mark: str) -> bool:
        self._arrived = self._arrived or mark == self._to
        return mark == self._to

    def run(self, error: BaseException | None = None) -> bool:
        """With `error`, that is first raised in the targets."""
        scheduler = self._scheduler
        outer, scheduler.skipping, began = scheduler.skipping, self, scheduler.now
        try:
            for script in self._targets if error else ():
                scheduler.resume(script, began, error=error)
            for script in self._company():
                if not is_timed(script):
                    script.due = began
            for _ in range(MOST_STEPS):
                if self._arrived or not self._step():
                    break
        finally:
            ahead, scheduler.now, scheduler.skipping = scheduler.now - began, began, outer
            for script in self._company() if ahead else ():
                if is_timed(script):
                    scheduler.shift([script], -ahead)
                else:
                    script.due = began
        return self._arrived if self._to else all(script.done for script in self._targets)

    def _company(self) -> list[Script]:
        family = [member for script in self._targets for member in _family(script)]
        handles = {} if self._alone else {script.handle: None for script in [*self._targets, *family]}
        return list(dict.fromkeys([*family, *(script for handle in handles for script in handle._scripts)]))

    def _can_go(self, script: Script) -> bool:
        request = script.request
        timely = request in (READY, JOINED, NEXT_FRAME) or isinstance(request, Action) or is_timed(script)
        stopped = script.handle.frozen_at is not None and not self._alone
        return timely and not (stopped or script.is_running or script in self._blocked)

    def _ends_at(self, script: Script) -> float:
        request = script.request
        if isinstance(request, Tween):
            return script.due + request.seconds - request.elapsed
        return script.due + self._scheduler.runtime.clock.dt * (request is NEXT_FRAME)

    def _step(self) -> bool:
        scheduler = self._scheduler
        if not any(self._can_go(member) for script in self._targets for member in _family(script)):
            return False
        script = min(filter(self._can_go, self._company()), key=self._ends_at)
        time = scheduler.now = max(scheduler.now, self._ends_at(script))
        action, value, error = script.request, script.result, None
        if isinstance(action, Action):
            try:
                if not action.skip():
                    self._blocked.add(script)
                    return True
                value = action.result
            except BaseException as failure:
                error = failure
        self._blocked.clear()  # What this script does next may be what another is waiting for.
        scheduler.resume(script, time, value, error)
        return True


def _family(script: Script, seen: tuple[Script, ...] = ()) -> Iterator[Script]:
    """A script, and those whose end it is waiting for."""
    if not script.done and script not in seen:
        yield script
        request = script.request
        for member in (
            request.branches if isinstance(request, Joining) else [request] * isinstance(request, Script)
        ):
            yield from _family(member, (*seen, script))
