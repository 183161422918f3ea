"""Makes a generator that an error has ended again, waiting just before the failing statement."""

from __future__ import annotations

import gc
import inspect
from collections.abc import Container, Iterator
from itertools import pairwise
from types import FrameType, GeneratorType
from typing import Any

from ..code.spilling import Unresumable
from ..state.shapes import Layouts
from .frames import Sites, position
from .holding import entries, has_cleanup, remade
from .support import Handover, Support, pending

# How many references away from its caller a generator is looked for.
_DEPTH = 8


def revive(
    sites: Sites, support: Support, layouts: Layouts, error: BaseException, known: Container[Any]
) -> Iterator[tuple[Any, Any]]:
    """Each generator that `error` ended and something still holds, with its successor or else None."""
    inner = None
    for (caller, _), (frame, instruction) in reversed(list(pairwise(entries(error.__traceback__)))):
        start = frame.f_code.co_flags & inspect.CO_GENERATOR and sites.routine(frame.f_code)
        if not start:
            inner = None
            continue
        delegates = inner and start.routine.pause_at(position(frame.f_code, instruction))
        try:
            site = sites.at(frame.f_code, instruction) if delegates else sites.failing(frame, instruction)
            if site is None or has_cleanup(site):
                raise Unresumable("it has cleaned up")
            inner = remade(
                sites.read(site, frame, frame), Handover(support, inner) if delegates else pending()
            )
            support.prime(inner)
        except Unresumable:
            inner = None
        found = _ended(frame, caller, layouts, known)
        yield from ((each, inner if len(found) == 1 else None) for each in found)


def _ended(frame: FrameType, caller: FrameType, layouts: Layouts, known: Container[Any]) -> set[Any]:
    """An ended frame does not know its generator, so the nearest that could have been it is taken."""
    level = [*caller.f_locals.values(), *map(caller.f_globals.get, caller.f_code.co_names)]
    seen: dict[int, Any] = {}
    for _ in range(_DEPTH):
        alike = (each for each in level if type(each) is GeneratorType and each.gi_code is frame.f_code)
        if found := {each for each in alike if not each.gi_frame and each not in known}:
            return found
        holders = {
            id(each): each
            for each in level
            if id(each) not in seen and (layouts[type(each)].open or layouts[type(each)].shape)
        }
        seen |= holders
        level = gc.get_referents(*holders.values())
    return set()
