"""The work and the memory that one mod's scripts may use."""

from __future__ import annotations

import gc
from sys import getrefcount
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from .failures import ScriptError
from .nodes import Array

MAX_STEPS = 10_000_000
MAX_MEMORY = 128 << 20
MAX_TEXT = 1_000_000
ITEM_BYTES = 64
_AUDIT_FLOOR = 256 << 10

T = TypeVar("T")


class Budget:
    """Steps are counted, not timed, so that a script stops at the same command on every machine."""

    def __init__(self) -> None:
        self.steps = MAX_STEPS
        self._time: float | None = None
        # By id. Strings, tuples and the like take no weak reference, so they are kept until an audit.
        self._watched = WeakValueDictionary[int, object]()
        self._kept: dict[int, object] = {}
        self._bytes, self._audit_at = 0, _AUDIT_FLOOR

    def step(self, count: int) -> None:
        self.steps -= count
        if self.steps < 0:
            self.steps = MAX_STEPS
            raise ScriptError(
                f"stopped after {MAX_STEPS:,} steps in one call; is this loop endless? "
                "Long work goes in a thread_task, with {sleep 0} in the loop"
            )

    def woke(self, api: Any) -> None:
        """A task goes on. Only a wait that took time earns new steps."""
        if api.time != self._time:
            self._time, self.steps = api.time, MAX_STEPS

    def reserve(self, size: int) -> None:
        """Call before taking `size` bytes."""
        self._bytes += size
        if self._bytes > self._audit_at:
            self._audit(size)
        self.step(size >> 4)

    def hold(self, value: T) -> T:
        """Count `value` against the mod's memory for as long as anything refers to it."""
        held = self._watched if type(value).__weakrefoffset__ else self._kept
        if id(value) not in held:
            self.reserve(_size(value))
            held[id(value)] = value
        return value

    def _audit(self, wanted: int) -> None:
        used = self._in_use()
        if used + wanted > MAX_MEMORY:
            gc.collect()
            used = self._in_use()
        if used + wanted > MAX_MEMORY:
            raise ScriptError(
                f"this mod's arrays, strings, objects, tasks and events would take over {MAX_MEMORY >> 20} MB"
            )
        # Auditing again only after growth in proportion to what is held keeps the cost linear.
        self._bytes = used + wanted
        self._audit_at = self._bytes + max(_AUDIT_FLOOR, min(used, MAX_MEMORY >> 3))

    def _in_use(self) -> int:
        # Reference counts see every holder, be it a field, a suspended task or the game's event queue.
        # The first object looked at is a fresh one, which shows the count of a value that nothing uses.
        values, used, unused = [*self._kept.values(), object()], [], 0
        self._kept.clear()
        while values:
            value = values.pop()
            count = getrefcount(value)
            unused = unused or count
            if count > unused:
                used.append(value)
        self._kept.update((id(value), value) for value in reversed(used))
        return sum(map(_size, [*used, *self._watched.values()]))


def _size(value: object) -> int:
    if isinstance(value, str):
        return 160 + len(value) * (1 if value.isascii() else 4)
    if isinstance(value, Array | list | tuple | dict):
        return 320 + ITEM_BYTES * len(value)
    return 1024 + 2 * ITEM_BYTES * len(getattr(value, "__dict__", ()))
