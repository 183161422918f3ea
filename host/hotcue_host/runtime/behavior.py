"""All the instances of one behavior, and the lists from which they are called."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from operator import length_hint
from typing import TYPE_CHECKING, Any

from hotcue import Crowd

if TYPE_CHECKING:
    from ..code.blueprint import Blueprint
    from .handle import Handle


def idle(argument: object = None) -> None:
    """Takes the place of a method that is not to be called."""


class CallList:
    """Bound methods in attach order. Entries may be silenced during a pass, but come and go only between."""

    def __init__(self, behavior: Behavior) -> None:
        self.behavior = behavior
        self.calls: list[Callable[..., Any]] = []
        self.handles: list[Any] = []
        self.index: dict[Handle, int] = {}
        self.takes_argument = True
        self.rest: Iterator[Any] = iter(())

    def add(self, handle: Handle) -> None:
        self.index[handle] = len(self.calls)
        self.calls.append(idle)
        self.handles.append(handle)

    def put(self, handle: Handle, call: Callable[..., Any]) -> None:
        if handle in self.index:
            self.calls[self.index[handle]] = call

    def remove(self, handle: Handle) -> None:
        position = self.index.pop(handle, None)
        if position is None:
            return
        self.calls[position], self.handles[position] = idle, None
        if len(self.index) < 0.9 * len(self.calls):
            self.calls = [self.calls[position] for position in self.index.values()]
            self.handles = list(self.index)
            self.index = {handle: position for position, handle in enumerate(self.handles)}

    def has_yet_to_call(self, handle: Handle) -> bool:
        return self.index.get(handle, -1) >= len(self.calls) - length_hint(self.rest)

    def call_all(self, argument: object, fail: Callable[[Handle, BaseException], object]) -> None:
        calls = self.rest = iter(self.calls)
        while True:
            try:
                if self.takes_argument:
                    for call in calls:
                        call(argument)
                else:
                    for call in calls:
                        call()
                return
            except BaseException as error:
                fail(self.handles[-1 - length_hint(calls)], error)


class Behavior:
    def __init__(self, name: str) -> None:
        self.name = name
        # Innermost first. Empty while the behavior is broken.
        self.blueprints: list[Blueprint] = []
        # Why it is not to run, while the player has its mod switched off.
        self.off: str | None = None
        # While its code waits to be taken back: the events that came meanwhile.
        self.missed: list[tuple[Handle, Any]] | None = None
        self.handles: dict[Handle, None] = {}
        self.runs = CallList(self)
        # By event name; under None, those that hear everything.
        self.hears: dict[str | None, CallList] = {}
        self.sent: list[object] = []
        # Seconds of real time in all, and as the meter's last two windows began.
        self.spent, self.spent_before = 0.0, (0.0, 0.0)

    def is_storm(self, count: int, most: int) -> bool:
        """Whether `count` is over `most` plus ten for each owner, or each member of its crowd."""
        if count <= most + 10 * len(self.handles):
            return False
        owner = next(iter(self.handles)).owner if len(self.handles) == 1 else None
        return not isinstance(owner, Crowd) or count > most + 10 * len(owner)
