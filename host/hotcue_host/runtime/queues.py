"""Where waiting scripts are filed. Dicts serve as ordered sets, so that any script can leave at once."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable
from heapq import heappop, heappush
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


class Queues:
    def __init__(self) -> None:
        self.ready: dict[Script, None] = {}
        # With the place of each in its lane.
        self.each_frame: dict[Script, int] = {}
        self.lanes: dict[Behavior, Lane] = {}
        self.buckets: dict[int, dict[Script, None]] = {}
        self._slices: list[int] = []
        # For a bucket whose scripts all wake at one time, which then need no sorting: that time.
        self._only_due: dict[int, float | None] = {}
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
            self.bucket(script.due)[script] = None

    def bucket(self, due: float) -> dict[Script, None]:
        number = int(due * SLICES_A_SECOND)
        if number not in self.buckets:
            self.buckets[number], self._only_due[number] = {}, due
            heappush(self._slices, number)
        elif self._only_due[number] != due:
            self._only_due[number] = None
        return self.buckets[number]

    def remove(self, script: Script) -> None:
        self.ready.pop(script, None)
        if (place := self.each_frame.pop(script, None)) is not None:
            lane = self.lanes[script.handle.behavior]
            lane.wakes[place], lane.holes = _gone, lane.holes + 1
            if not script.is_running:  # Else the pass may yet need to know who it was.
                lane.scripts[place] = None
        if is_timed(script):
            self.buckets.get(int(script.due * SLICES_A_SECOND), {}).pop(script, None)
        if isinstance(script.request, WaitFor | Script):
            key = _key(script.request)
            self.waiting.get(key, {}).pop(script, None)
            if not self.waiting.get(key, True):
                del self.waiting[key]

    def is_busy(self) -> bool:
        return bool(self.ready or self.lanes or self.buckets)

    def tidy(self) -> None:
        """Close up the lanes' holes, between frames."""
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
            number = heappop(self._slices)
            bucket = self.buckets.pop(number)
            due += bucket if self._only_due.pop(number) is not None else sorted(bucket, key=_by_due)
        if due and due[-1].due > now:
            cut = bisect(due, now, key=_by_due)
            self.bucket(due[cut].due)
            self.bucket(due[-1].due).update(dict.fromkeys(due[cut:]))
            del due[cut:]
        return due


def _key(request: WaitFor | Script) -> str | Script:
    return request.name if isinstance(request, WaitFor) else request


def is_timed(script: Script) -> bool:
    request = script.request
    return (
        request is SLEEP or (isinstance(request, WaitFor) and request.timeout is not None)
    ) and script.due < NEVER
