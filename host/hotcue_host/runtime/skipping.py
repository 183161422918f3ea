"""Fast-forwards scripts. Their time runs ahead, so that branches finish in the order they would have."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import TYPE_CHECKING

from hotcue._waits import NEXT_FRAME, Action, Tween, Until

from ..scripts.frames import Sites, stack_of
from ..scripts.marks import check_mark
from ..scripts.progress import Progress, is_cleaning_up
from .queues import is_timed
from .script import JOINED, READY, Joining, Script

if TYPE_CHECKING:
    from .scheduler import Scheduler

MOST_STEPS = 100_000
# Half a minute of frames. A loop with nothing to show for so many rounds is waiting for the player.
MOST_POLLS = 1800


class Skip:
    """The *leaders* are the targets and what they await. The skip goes on for as long as one of them can.

    The other scripts and timers of the same behaviors keep pace, unless the targets are being cancelled.
    """

    def __init__(
        self, scheduler: Scheduler, targets: list[Script], to: str | None = None, cancelling: bool = False
    ) -> None:
        if to and targets:
            check_mark(to, scheduler.runtime.loader, [script.handle.api for script in targets])
        self._scheduler, self._targets, self._to, self.cancelling = scheduler, targets, to, cancelling
        self._outer, self._began = scheduler.skipping, scheduler.now
        self._handles = {} if cancelling else {script.handle: None for script in targets}
        self._sites = Sites(scheduler.runtime.loader)
        self._arrived = False
        self._members: dict[Script, Progress] = {}
        # Waits by the time of their end. Only the entry with a script's latest ticket counts.
        self._agenda: list[tuple[float, int, Script]] = []
        self._tickets: dict[Script, int] = {}
        self._serials = count()
        self._blocked: list[Script] = []
        self._entered = (
            {frame for script in targets for frame in stack_of(script.coro)} if cancelling else set()
        )

    def run(self, error: BaseException | None = None) -> bool:
        """With `error`, that is first raised in the targets."""
        scheduler = self._scheduler
        scheduler.skipping = self
        try:
            for script in self._targets if error else ():
                scheduler.resume(script, self._began, error=error)
            for script in (*self._targets, *(each for handle in self._handles for each in handle._scripts)):
                self._enlist(script)
            if self._members:
                self._advance()
        finally:
            end, scheduler.now, scheduler.skipping = scheduler.now, self._began, self._outer
            if end > self._began:
                self._come_back(end)
        if any(script.handle.parked for script in self._targets):
            return False
        return self._arrived if self._to else all(script.done for script in self._targets)

    def stops_at(self, mark: str) -> bool:
        self._arrived = self._arrived or mark == self._to
        return mark == self._to

    def filed(self, script: Script) -> None:
        """`script` has begun a wait."""
        if script in self._members:
            self._plan(script)
        elif script.parent in self._members or script.handle in self._handles:
            self._enlist(script)
        if self._outer:
            self._outer.filed(script)

    def _enlist(self, script: Script) -> None:
        if script not in self._members and not script.done:
            self._members[script] = Progress(self._sites)
            if not is_timed(script):
                script.due = self._scheduler.now
            self._plan(script)

    def _plan(self, script: Script) -> None:
        request = script.request
        self._tickets.pop(script, None)
        self._members[script].note(script.coro, script.handle.instance)
        for awaited in _awaited_by(script):
            self._enlist(awaited)
        if isinstance(request, Tween):
            self._book(script, script.due + request.seconds - request.elapsed)
        elif request is NEXT_FRAME:
            self._book(script, script.due + self._scheduler.runtime.clock.dt)
        elif isinstance(request, Action):
            if not self._is_endless(script):
                self._book(script, script.due)
        elif request is READY or request is JOINED or is_timed(script):
            self._book(script, script.due)

    def _book(self, script: Script, time: float) -> None:
        self._tickets[script] = ticket = next(self._serials)
        heappush(self._agenda, (time, ticket, script))

    def _is_endless(self, script: Script) -> bool:
        progress = self._members.get(script)
        return bool(progress and (progress.is_endless or (script.parent and self._is_endless(script.parent))))

    def _leaders(
        self, scripts: Iterable[Script], above: tuple[Script, ...] = ()
    ) -> Iterator[tuple[Script, bool]]:
        """Each that can go on, and whether it is only going round in a circle."""
        for script in scripts:
            if script.done or script in above or script not in self._members or self._is_endless(script):
                continue
            if self.cancelling and not above and not is_cleaning_up(self._sites, script.coro, self._entered):
                continue  # It has caught its cancellation, and must not play on.
            if self._can_go(script):
                yield script, any(self._members[each].is_circling for each in (*above, script))
            yield from self._leaders(_awaited_by(script), (*above, script))

    def _can_go(self, script: Script) -> bool:
        stopped = script.handle.frozen_at is not None and not self.cancelling
        return script in self._tickets and not (stopped or script.done or script.is_running)

    def _advance(self) -> None:
        scheduler, polls, before_polling = self._scheduler, 0, self._began
        for _ in range(MOST_STEPS):
            circling: set[Script] | None = set()
            for script, is_circling in self._leaders(self._targets):
                if not is_circling:
                    circling, polls = None, 0
                    break
                circling.add(script)  # type: ignore[union-attr]
            if self._arrived or circling == set():
                return
            if circling:
                before_polling, polls = before_polling if polls else scheduler.now, polls + 1
                if polls > MOST_POLLS * len(circling):
                    self._rewind(circling, before_polling)
                    return
            if not self._step(circling):
                return

    def _rewind(self, scripts: Iterable[Script], time: float) -> None:
        """Polling has led nowhere, so the time that it took has not passed."""
        scheduler = self._scheduler
        lost, scheduler.now = scheduler.now - time, time
        scheduler.shift(scripts, -lost)

    def _step(self, only: set[Script] | None) -> bool:
        """End the next wait, or the next of `only`, which the rest catch up with later. False to stop."""
        scheduler, passed = self._scheduler, []
        while True:
            entry = time, ticket, script = heappop(self._agenda)
            if self._tickets.get(script) == ticket:
                if only is None or script in only:
                    break
                passed.append(entry)
        for entry in passed:
            heappush(self._agenda, entry)
        can_go = self._can_go(script)
        leads = isinstance(script.request, Action) and self._leads(script)
        del self._tickets[script]
        if not can_go:
            return True
        action, value, error = script.request, script.result, None
        scheduler.now = max(scheduler.now, time)
        if isinstance(action, Action):
            try:
                if not action.skip():
                    self._blocked += [script] * isinstance(action, Until)
                    return isinstance(action, Until) or not leads
                value = action.result
            except BaseException as failure:
                error = failure
            if not isinstance(action, Tween | Until):  # Its length is unknown, and at least a frame.
                time = scheduler.now = max(scheduler.now, time + scheduler.runtime.clock.dt)
        scheduler.resume(script, time, value, error)
        while self._blocked:  # What it has done may be what another is waiting for.
            if isinstance((other := self._blocked.pop(0)).request, Until):
                self._book(other, scheduler.now)
        return True

    def _leads(self, script: Script) -> bool:
        while script.parent:
            script = script.parent
        return script in self._targets or any(script is each.request for each in self._members)

    def _come_back(self, end: float) -> None:
        """What is still waiting has that much less to wait."""
        for script in self._members:
            if isinstance(script.request, Tween):
                script.request.elapsed += max(0.0, end - script.due)
            if not is_timed(script):
                script.due = self._began
            if script.handle.frozen_at is not None:
                script.handle.frozen_at = min(script.handle.frozen_at, self._began)
        self._scheduler.shift(self._members, self._began - end)


def _awaited_by(script: Script) -> list[Script]:
    request = script.request
    return request.branches if isinstance(request, Joining) else [request] * isinstance(request, Script)
