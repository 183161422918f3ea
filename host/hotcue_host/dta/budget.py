"""The work and the memory that one mod's scripts may use."""

from __future__ import annotations

import gc
from sys import getrefcount, getsizeof
from time import thread_time
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from .failures import ScriptError
from .nodes import Array

MAX_STEPS = 30_000_000
MAX_SECONDS = 2.0
MAX_MEMORY = 128 << 20
MAX_TEXT = 1_000_000
ITEM_BYTES = 64
_AUDIT_FLOOR = 256 << 10
_STRIDE = 2000

T = TypeVar("T")


class Budget:
    """Each call from the game sets `spent` to 0. The tasks of one frame share their steps."""

    def __init__(self) -> None:
        self.spent, self._stride = 0, _STRIDE
        self._deadline = self._time = -1.0
        # By id. Strings, tuples and the like take no weak reference, so they are kept until an audit.
        self._watched = WeakValueDictionary[int, object]()
        self._kept: dict[int, object] = {}
        self._bytes, self._audit_at = 0, _AUDIT_FLOOR

    def step(self, count: int) -> None:
        self._stride -= count
        if self._stride < 0:
            self._take_stock()

    def _take_stock(self) -> None:
        # Some steps take far longer than others, such as comparing long strings, so the clock counts too.
        if not self.spent or self._deadline < 0:
            self._deadline = thread_time() + MAX_SECONDS
        self.spent, self._stride = self.spent + _STRIDE - self._stride, _STRIDE
        if self.spent > MAX_STEPS or thread_time() > self._deadline:
            self.spent = 0
            raise ScriptError(
                f"stopped at the limit of {MAX_STEPS:,} steps or {MAX_SECONDS:g} s; is this loop endless? "
                "Long work goes in a thread_task, with {sleep 0} in the loop"
            )

    def woke(self, api: Any) -> None:
        """A task goes on. Only a wait that took time earns new steps."""
        self._deadline = -1.0
        if api.time != self._time:
            self._time, self.spent = api.time, 0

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
    return 512 + 4 * getsizeof(value) + 2 * ITEM_BYTES * len(getattr(value, "__dict__", ()))
