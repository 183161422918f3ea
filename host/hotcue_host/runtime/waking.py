"""A frame's pass through the scripts whose waits are over, in a fixed order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from heapq import heappop, heappush
from itertools import count, islice
from operator import length_hint
from typing import TYPE_CHECKING, Any

from hotcue import Event
from hotcue._waits import NEXT_FRAME

from .clock import SLACK
from .queues import NEVER, SLICES_A_SECOND, Lane, is_timed
from .script import JOINED, READY, RUNNING, SLEEP, Script

if TYPE_CHECKING:
    from .handle import Ref
    from .scheduler import Scheduler

# How often one script may catch up on short waits, or scripts start scripts, within a frame.
MOST_ROUNDS = 1000
# The scripts that are ready, and the stretches of lanes that are to be woken.
Waiting = tuple[list[Script], list[tuple[Lane, int, int]]]
Deliver = Callable[[], Iterable[tuple[Any, Event]]]


class Waking:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._meter = scheduler, scheduler.runtime.meter
        # During a pass: the waits that began in it and are over already, and how many each script has had.
        self._late: list[tuple[float, int, Script]] | None = None
        self._caught_up: Counter[Script] = Counter()
        self._serials = count()
        self._lane: tuple[Lane, Iterator[Any]] | None = None

    def _waiting_now(self, owner: Ref | None) -> Waiting:
        """Taken as a frame begins, so that no wait which begins within a frame ends in it."""
        queues = self._scheduler.queues
        queues.tidy()
        if owner is None:
            lanes = map(queues.lanes.get, self._scheduler.runtime.ordered) if queues.lanes else ()
            return list(queues.ready), [(lane, 0, lane.fence()) for lane in lanes if lane]
        own, places = scripts_of(owner), queues.each_frame
        stretches = [(queues.lanes[s.handle.behavior], places[s], places[s] + 1) for s in own if s in places]
        return [script for script in own if script in queues.ready], stretches

    def wake(self, deliver: Deliver, owner: Ref | None) -> None:
        queues, waiting = self._scheduler.queues, self._waiting_now(owner)
        try:
            events = deliver()
            self._late = []
            self._wake_ready(waiting[0])
            for ref, event in events if queues.waiting else ():
                if self._late:  # One that an event has set free may be about to wait for the next.
                    self._catch_up(NEVER)
                if event.name in queues.waiting:
                    self._wake_by(event, ref)
            self._wake_sleepers(self._due(owner))
            for stretch in waiting[1]:
                self._wake_lane(*stretch, is_fenced=owner is None)
            for _ in range(MOST_ROUNDS):
                self._catch_up(NEVER)
                ready = [s for s in queues.ready if s.request is READY and owner in (None, s.handle.ref)]
                if not ready:
                    break
                self._wake_ready(ready)
        finally:
            self._late = self._lane = None
            for lane, _, stop in waiting[1] if owner is None else ():
                lane.unfence(stop)
            self._caught_up.clear()
            # A dict that has been emptied is as large, and as slow to go through, as it was when full.
            queues.ready = dict(queues.ready.items()) if queues.ready else {}

    def note_late(self, script: Script) -> None:
        """`script` has begun a wait that may be over already."""
        if self._late is not None and _is_clocked(script):
            heappush(self._late, (script.due, next(self._serials), script))

    def _catch_up(self, until: float) -> None:
        """In order of time, so that the outcome of a race does not depend on the length of a frame."""
        while self._late and self._late[0][0] < until:
            time, _, script = heappop(self._late)
            stands = script.due == time <= self._scheduler.now + SLACK and _is_clocked(script)
            if stands and script.handle.frozen_at is None and self._caught_up[script] < MOST_ROUNDS:
                self._caught_up[script] += 1
                self._meter.charge(script.handle.behavior)
                self._scheduler.resume(script, time, script.result)

    def _due(self, owner: Ref | None) -> list[Script]:
        if owner is None:
            return self._scheduler.queues.take_due(self._scheduler.now)
        own = [s for s in scripts_of(owner) if is_timed(s) and s.handle.frozen_at is None]
        due = sorted(
            (script for script in own if script.due <= self._scheduler.now + SLACK),
            key=lambda script: script.due,
        )
        for script in due:
            self._scheduler.queues.buckets[int(script.due * SLICES_A_SECOND)].discard(script)
        return due

    def _wake_ready(self, scripts: list[Script]) -> None:
        for script in scripts:
            if script in self._scheduler.queues.ready:
                self._meter.charge(script.handle.behavior)
                self._scheduler.resume(
                    script, script.due if script.request is JOINED else self._scheduler.now, script.result
                )

    def _wake_by(self, event: Event, ref: Ref | None) -> None:
        for script in list(self._scheduler.queues.waiting[event.name]) if ref is None else scripts_of(ref):
            if script in self._scheduler.queues.waiting.get(event.name, ()):
                self._meter.charge(script.handle.behavior)
                self._scheduler.resume(script, self._scheduler.now, event)

    def _wake_sleepers(self, scripts: list[Script]) -> None:
        """Scripts that wake together most often sleep as long again, and share the checks and the sums."""
        meter, now, late = self._meter, self._scheduler.now + SLACK, self._late
        # Of the script before. `self` is equal to no script's.
        behavior: object = self
        cohort: object = self
        last_request: object = self
        due = end = -NEVER
        bucket: list[Script] = []
        for script in scripts:
            if script.cohort is not cohort or late:
                if late:
                    self._catch_up(script.due - SLACK)
                    behavior = self
                if script.due != due or script.active_for is not behavior or script.request is not SLEEP:
                    cohort = last_request = self
                    if script.due > now or not script.active_for:
                        continue  # An earlier script has moved, skipped or suspended it.
                    if script.active_for is not behavior:
                        behavior = meter.charge(script.active_for)
                    due = script.due
                    if script.request is not SLEEP:
                        if is_timed(script):
                            self._scheduler.resume(script, due)
                        continue
                cohort = script.cohort = script.cohort or script
            script.request = RUNNING
            try:
                request = script.coro.send(None)
            except BaseException as error:
                script.cohort = None
                self._scheduler.ended(script, error, due)
                continue
            # The commonest case of `Scheduler.follow`, spelt out for speed.
            if request is not last_request or script.cohort is not cohort:
                if (
                    script.cohort is not cohort
                    or type(request) is not float
                    or not now < due + request < NEVER
                ):
                    script.cohort = None
                    self._scheduler.follow(script, request, due)
                    continue
                last_request, end = request, due + request
                bucket = self._scheduler.queues.bucket(end)
            script.request = SLEEP
            script.due = script.cohort = end
            bucket.append(script)
        self._catch_up(NEVER)

    def _wake_lane(self, lane: Lane, start: int, stop: int, is_fenced: bool) -> None:
        self._meter.charge(lane.behavior)
        wakes: Any = iter(lane.wakes)
        wakes.__setstate__(start)
        self._lane, again = (lane, wakes), NEXT_FRAME
        for wake in wakes if is_fenced else islice(wakes, stop - start):
            try:
                if (request := wake(None)) is again:
                    continue
            except BaseException as end:
                if type(wake) is partial:  # Only Ctrl-C gets out of a poll.
                    raise
                self._scheduler.ended(self._taken_from_lane(), end, self._scheduler.now)
            else:
                if request is Lane:
                    return
                self._scheduler.follow(self._taken_from_lane(), request, self._scheduler.now)

    def in_lane(self) -> Script | None:
        """The script that a pass through a lane has reached."""
        return self._lane and self._lane[0].scripts[-1 - length_hint(self._lane[1])]

    def _taken_from_lane(self) -> Script:
        script = self.in_lane()
        assert script
        self._scheduler.queues.remove(script)
        return script


def _is_clocked(script: Script) -> bool:
    return script.request is JOINED or is_timed(script)


def scripts_of(owner: Ref) -> list[Script]:
    return [script for handle in owner._handles for script in handle._scripts]
