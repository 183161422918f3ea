"""Tells whether a script that is being fast-forwarded is getting anywhere."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Container
from types import FrameType
from typing import Any

from ..code.routine import Step
from ..code.spilling import Unresumable
from ..code.syntax import walk_scope
from ..state.shapes import ATOMS
from .frames import Sites, stack_of


class Progress:
    def __init__(self, sites: Sites) -> None:
        self._sites = sites
        self._laps: set[object] = set()
        self._states: set[int] = set()
        # It has been here before, with the same variables and fields.
        self.is_circling = False
        # It has been once round a loop that has no way out.
        self.is_endless = False

    def note(self, routine: Any, instance: object) -> None:
        """Call this at each wait."""
        frames = list(stack_of(routine))
        if not frames or self.is_endless:
            return
        scopes = [dict(frame.f_locals) for frame in frames]
        spots = tuple((id(frame.f_code), frame.f_lasti) for frame in frames)
        counts = tuple(value for scope in scopes for name, value in scope.items() if name.endswith(":count"))
        if (spots, counts) in self._laps:
            self.is_endless = any(map(_has_no_exit, self._around(frames)))
        self._laps.add((spots, counts))
        values = (value for scope in (*scopes, getattr(instance, "__dict__", {})) for value in scope.values())
        state = hash((spots, *map(_gist, values)))
        self.is_circling = state in self._states
        self._states.add(state)

    def _around(self, frames: list[FrameType]) -> list[Step]:
        try:
            return [step for frame in frames if (site := self._sites.waiting(frame)) for step in site.path]
        except Unresumable:
            return []


def _gist(value: Any) -> object:
    """Not its identity, since a poll may make a new object each time."""
    if type(value) in ATOMS:
        return value
    return len(value) if type(value) in (list, dict, set, deque) else type(value)


def _has_no_exit(step: Step) -> bool:
    return (
        step.kind == "While"
        and bool(getattr(step.node.test, "value", None) in (True, 1))
        and not any(isinstance(node, ast.Break | ast.Return | ast.Raise) for node in walk_scope(step.body))
    )


def is_cleaning_up(sites: Sites, routine: Any, entered: Container[FrameType]) -> bool:
    """Whether a script that waits again after being cancelled in the frames `entered` is on its way out."""
    try:
        return any(
            any(step.kind in ("finally", "except") for step in site.path)
            if (site := sites.waiting(frame))
            else frame in entered
            for frame in stack_of(routine)
        )
    except Unresumable:
        return True
