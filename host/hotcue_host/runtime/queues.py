"""Where waiting scripts are filed, in such a way that any can leave at once."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from itertools import count
from operator import attrgetter
from typing import Any

from hotcue._waits import NEXT_FRAME, Action, WaitFor

from .behavior import Behavior
from .clock import SLACK
from .script import JOINED, READY, SLEEP, Script

# Sleepers share a bucket for each slice of time, which costs a quarter of what a heap of scripts does.
SLICES_A_SECOND = 64.0
# A wait that ends later than this never ends, and needs no bucket.
NEVER = 1e300
_by_due = attrgetter("due")


def _gone(nothing: None) -> Any:
    return NEXT_FRAME


def _fence(nothing: None) -> Any:
    return Lane


class Lane:
    """One behavior's scripts that wake each frame, with a bare list of the calls that wake them.

    A script that leaves makes a hole, so that a pass through the list is never disturbed.
    """

    def __init__(self, behavior: Behavior) -> None:
        self.behavior = behavior
        self.scripts: list[Any] = []
        self.wakes: list[Callable[[None], Any]] = []
        self.holes = 0

    def fence(self) -> int:
        """Mark the present end, at which a pass then stops with no need to count."""
        self.wakes.append(_fence)
        self.scripts.append(None)
        return len(self.wakes)

    def unfence(self, stop: int) -> None:
        if stop == len(self.wakes):
            del self.wakes[-1], self.scripts[-1]
        else:
            self.wakes[stop - 1], self.holes = _gone, self.holes + 1


class Bucket(list[Any]):
    """The sleepers of one slice of time. Filling a dict would take a third of a wake, so it is a list."""

    def __init__(self, due: float) -> None:
        # If all wake at one time, and so need no sorting: that time.
        self.only_due: float | None = due
        # Worked out only when one leaves early.
        self._places: dict[Script, int] = {}
        self._indexed = 0

    def discard(self, script: Script) -> None:
        self._places.update(zip(self[self._indexed :], count(self._indexed)))
        self._indexed = len(self)
        if script in self._places:
            self[self._places.pop(script)] = None
            if 2 * len(self._places) < len(self):
                self[:], self._places, self._indexed = self._places, {}, 0

    def in_order(self) -> Iterable[Script]:
        scripts = filter(None, self) if self._indexed else self
        return scripts if self.only_due is not None else sorted(scripts, key=_by_due)


class Queues:
    def __init__(self) -> None:
        self.ready: dict[Script, None] = {}
        # With the place of each in its lane.
        self.each_frame: dict[Script, int] = {}
        self.lanes: dict[Behavior, Lane] = {}
        self.buckets: dict[int, Bucket] = {}
        self._slices: list[int] = []
        self._emptied = 0
        # By the event's name, or by the script whose end they await.
        self.waiting: dict[str | Script, dict[Script, None]] = {}

    def add(self, script: Script) -> None:
        request = script.request
        if request is READY or request is JOINED:
            self.ready[script] = None
        elif request is NEXT_FRAME or isinstance(request, Action):
            behavior = script.handle.behavior
            lane = self.lanes.get(behavior) or self.lanes.setdefault(behavior, Lane(behavior))
            self.each_frame[script] = len(lane.wakes)
            lane.scripts.append(script)
            lane.wakes.append(_gone)
        elif isinstance(request, WaitFor | Script):
            self.waiting.setdefault(_key(request), {})[script] = None
        if is_timed(script):
            self.bucket(script.due).append(script)

    def bucket(self, due: float) -> Bucket:
        bucket = self.buckets.get(number := int(due * SLICES_A_SECOND))
        if bucket is None:
            bucket = self.buckets[number] = Bucket(due)
            heappush(self._slices, number)
        elif bucket.only_due != due:
            bucket.only_due = None
        return bucket

    def remove(self, script: Script) -> None:
        script.cohort = None
        self.ready.pop(script, None)
        if (place := self.each_frame.pop(script, None)) is not None:
            lane = self.lanes[script.handle.behavior]
            lane.wakes[place], lane.holes = _gone, lane.holes + 1
            if not script.is_running:  # Else the pass may yet need to know who it was.
                lane.scripts[place] = None
        if is_timed(script) and (bucket := self.buckets.get(int(script.due * SLICES_A_SECOND))):
            bucket.discard(script)
            self._emptied += not bucket
        if isinstance(script.request, WaitFor | Script):
            key = _key(script.request)
            self.waiting.get(key, {}).pop(script, None)
            if not self.waiting.get(key, True):
                del self.waiting[key]

    def is_busy(self) -> bool:
        return bool(self.ready or self.lanes or self.buckets)

    def tidy(self) -> None:
        """Drop empty buckets and close up the lanes' holes, between frames."""
        if 2 * self._emptied > len(self.buckets):
            self.buckets = {number: bucket for number, bucket in self.buckets.items() if bucket}
            self._slices, self._emptied = sorted(self.buckets), 0
        for lane in [lane for lane in self.lanes.values() if 4 * lane.holes > len(lane.wakes)]:
            kept = [place for place, wake in enumerate(lane.wakes) if wake is not _gone]
            lane.scripts, lane.wakes = [lane.scripts[at] for at in kept], [lane.wakes[at] for at in kept]
            lane.holes = 0
            self.each_frame.update({script: place for place, script in enumerate(lane.scripts)})
            if not kept:
                del self.lanes[lane.behavior]

    def take_due(self, now: float) -> list[Script]:
        """The sleepers whose time has come, earliest first."""
        now += SLACK
        current = int(now * SLICES_A_SECOND)
        due: list[Script] = []
        while self._slices and self._slices[0] <= current:
            due += self.buckets.pop(heappop(self._slices)).in_order()
        if due and due[-1].due > now:
            cut = bisect(due, now, key=_by_due)
            self.bucket(due[cut].due)
            self.bucket(due[-1].due).extend(due[cut:])
            del due[cut:]
        return due


def _key(request: WaitFor | Script) -> str | Script:
    return request.name if isinstance(request, WaitFor) else request


def is_timed(script: Script) -> bool:
    request = script.request
    return (
        request is SLEEP or (isinstance(request, WaitFor) and request.timeout is not None)
    ) and script.due < NEVER
