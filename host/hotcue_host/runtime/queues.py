"""Where waiting scripts are filed. Dicts serve as ordered sets, so that any script can leave at once."""

from __future__ import annotations

from heapq import heappop, heappush
from operator import attrgetter

from hotcue._waits import NEXT_FRAME, Action, WaitFor

from .clock import SLACK
from .script import JOINED, READY, SLEEP, Script, asleep

# Sleepers share a bucket for each slice of time, which costs a quarter of what a heap of scripts does.
SLICES_A_SECOND = 64.0
# A wait that ends later than this never ends, and needs no bucket.
NEVER = 1e300
_by_due = attrgetter("due")


class Queues:
    def __init__(self) -> None:
        self.ready: dict[Script, None] = {}
        self.each_frame: dict[Script, None] = {}
        self.buckets: dict[int, dict[Script, None]] = {}
        self._slices: list[int] = []
        # By the event's name, or by the script whose end they await.
        self.waiting: dict[str | Script, dict[Script, None]] = {}

    def add(self, script: Script) -> None:
        request = script.request
        if request is READY or request is JOINED:
            self.ready[script] = None
        elif request is NEXT_FRAME or isinstance(request, Action):
            self.each_frame[script] = None
        elif isinstance(request, WaitFor | Script):
            self.waiting.setdefault(_key(request), {})[script] = None
        if is_timed(script):
            self.bucket(int(script.due * SLICES_A_SECOND))[script] = None

    def bucket(self, number: int) -> dict[Script, None]:
        if number not in self.buckets:
            self.buckets[number] = {}
            heappush(self._slices, number)
        return self.buckets[number]

    def remove(self, script: Script) -> None:
        script.wake = asleep
        self.ready.pop(script, None)
        self.each_frame.pop(script, None)
        if is_timed(script):
            self.buckets.get(int(script.due * SLICES_A_SECOND), {}).pop(script, None)
        if isinstance(script.request, WaitFor | Script):
            key = _key(script.request)
            self.waiting.get(key, {}).pop(script, None)
            if not self.waiting.get(key, True):
                del self.waiting[key]

    def take_due(self, now: float) -> list[Script]:
        """The sleepers whose time has come, earliest first."""
        now += SLACK
        current = int(now * SLICES_A_SECOND)
        due: list[Script] = []
        while self._slices and self._slices[0] < current:
            due += self.buckets.pop(heappop(self._slices))
        if bucket := self.buckets.get(current):
            due += [script for script in bucket if script.due <= now]
            self.buckets[current] = {script: None for script in bucket if script.due > now}
        due.sort(key=_by_due)
        return due


def _key(request: WaitFor | Script) -> str | Script:
    return request.name if isinstance(request, WaitFor) else request


def is_timed(script: Script) -> bool:
    request = script.request
    return (
        request is SLEEP or (isinstance(request, WaitFor) and request.timeout is not None)
    ) and script.due < NEVER
