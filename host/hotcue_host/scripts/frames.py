"""Reads the frames of coroutines and generators."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from operator import itemgetter
from types import CellType, CodeType, CoroutineType, FrameType, GeneratorType
from typing import Any

from hotcue._waits import Request, next_frame

from ..code.loader import Loader
from ..code.routine import BEFORE, Past, Place, Routine, Step, covers
from ..code.source import Source
from ..code.spilling import RECEIVED, Unresumable
from .support import Handover, pending

_PLAIN_WAITS = (Request.__await__.__code__, pending.__code__)
_YIELDING = type(next_frame().__await__())
_UNMOVABLE = {"AsyncFor": "an async for", "TryStar": "a try with except*"}


@dataclass(frozen=True, eq=False, slots=True)
class Site:
    """A place in one version of a routine. A routine that has not begun has no place."""

    source: Source
    code: CodeType
    routine: Routine
    place: Place | None
    past: Past | None = None

    @property
    def line(self) -> int:
        return (self.path[-1].node if self.place else self.routine.node).lineno

    @property
    def path(self) -> list[Step]:
        return self.routine.steps[self.place.step].path() if self.place else []


@dataclass(slots=True)
class Frame:
    site: Site
    namespace: dict[str, Any]
    values: dict[str, Any]
    # The variables that it shares with closures.
    cells: dict[str, CellType]


def frame_of(routine: Any) -> FrameType | None:
    return routine.cr_frame if type(routine) is CoroutineType else routine.gi_frame


def awaited_by(routine: Any) -> Any:
    return routine.cr_await if type(routine) is CoroutineType else routine.gi_yieldfrom


def unwrapped(awaited: Any) -> Any:
    return awaited.handed_over if type(awaited) is Handover else awaited


def is_plain_wait(routine: Any) -> bool:
    """Whether what it awaits, if anything, does no more than pass on what the scheduler sends."""
    awaited = awaited_by(routine)
    if type(awaited) is GeneratorType:
        return awaited.gi_code in _PLAIN_WAITS
    return awaited is None or (type(routine) is CoroutineType and type(awaited) is _YIELDING)


def has_begun(routine: Any) -> bool:
    return routine.cr_suspended if type(routine) is CoroutineType else routine.gi_suspended


def stack_of(routine: Any) -> Iterator[FrameType]:
    """The frames of a suspended script, outermost first."""
    while type(routine := unwrapped(routine)) in (CoroutineType, GeneratorType):
        if frame := frame_of(routine):
            yield frame
        routine = awaited_by(routine)


def position(code: CodeType, instruction: int) -> tuple[int | None, ...]:
    return next(islice(code.co_positions(), instruction // 2, None))


class Sites:
    """Finds sites, and remembers them for as long as one swap or save lasts."""

    def __init__(self, loader: Loader) -> None:
        self.source_of = loader.source_of
        self._sites: dict[tuple[int, int], Site | Unresumable | None] = {}
        self._positions: dict[int, list[tuple[int | None, ...]]] = {}
        self._same: dict[object, Site | None] = {}
        self._names: dict[tuple[Site, int], tuple[frozenset[str], tuple[str, ...]]] = {}

    def routine(self, code: CodeType) -> Site | None:
        """The start of the routine that `code` runs, or None if it is not a mod's."""
        source = self.source_of(code)
        if source is None:
            return None
        original = source.variants[id(code)][1] if id(code) in source.variants else code
        node = source.node_of(original) if original.co_name[0] != "<" else None
        routine = node and source.routine_of(node)
        return Site(source, original, routine, None) if routine else None

    def waiting(self, frame: FrameType, begun: bool = True) -> Site | None:
        key = id(frame.f_code), frame.f_lasti
        if key not in self._sites:
            try:
                found = with_past(self.at(frame.f_code, frame.f_lasti, begun), frame)
                # Scripts that wait at one place may be in as many variants as there are places.
                same = found and (id(found.code), found.place, found.past)
                self._sites[key] = self._same.setdefault(same, found)
            except Unresumable as reason:
                self._sites[key] = reason.with_traceback(None)
        site = self._sites[key]
        if isinstance(site, Unresumable):
            raise Unresumable(*site.args)
        return site

    def at(self, code: CodeType, instruction: int, begun: bool = True) -> Site | None:
        start = self.routine(code)
        if start is None:
            return None
        if id(code) not in self._positions:
            self._positions[id(code)] = list(code.co_positions())
        spot = self._positions[id(code)][instruction // 2]
        if not begun or spot[2:] == (0, 0):
            place = start.source.variants[id(code)][2] if id(code) in start.source.variants else None
        elif (place := start.routine.pause_at(spot)) is None:
            raise Unresumable("it waits inside a comprehension, or on entering or leaving an async block")
        return _checked(start, place)

    def failing(self, frame: FrameType, instruction: int) -> Site | None:
        """The place just before the statement that has failed in `frame`."""
        start = self.routine(frame.f_code)
        if start is None:
            return None
        spot = position(frame.f_code, instruction)
        step = start.routine.statement_at(spot)
        if step and spot[2:] == (0, 0) and step.kind != "While" and id(frame.f_code) in start.source.variants:
            return _checked(start, start.source.variants[id(frame.f_code)][2])
        if step is None or step.kind == "Try":
            raise Unresumable("it failed between statements")
        items = getattr(step.node, "items", [])
        if frame.f_locals.get(step.local("count")) is not None or (
            items[1:] and not covers(items[0].context_expr, spot)
        ):
            raise Unresumable("it failed in the middle of a loop or a with")
        return _checked(start, Place(step.index, BEFORE))

    def read(self, site: Site, frame: FrameType, holder: object) -> Frame:
        """`holder` is the coroutine or generator, or the frame itself once that has ended."""
        dropped, shared = self._names_at(site, frame.f_code)
        values = dict(frame.f_locals)
        for name in dropped.intersection(values):
            del values[name]
        cells = dict(zip(shared, _cells([holder], len(shared)), strict=True)) if shared else {}
        return Frame(site, frame.f_globals, values, cells)

    def read_all(
        self, site: Site, coroutines: list[Any], scopes: list[Any]
    ) -> tuple[dict[str, list[Any]], dict[str, list[CellType]]]:
        """The values and cells of many, by name. `scopes` are their locals, which all have the same names."""
        dropped, shared = self._names_at(site, coroutines[0].cr_code)
        values = {name: list(map(itemgetter(name), scopes)) for name in scopes[0] if name not in dropped}
        return values, dict(zip(shared, _cell_columns(coroutines, len(shared)), strict=True))

    def _names_at(self, site: Site, code: CodeType) -> tuple[frozenset[str], tuple[str, ...]]:
        if (key := (site, id(code))) not in self._names:
            self._names[key] = _names_at(site, code)
        return self._names[key]


def _cells(holders: list[Any], count: int) -> list[CellType]:
    """Python shows the values of shared variables and not their cells. The collector knows the cells."""
    found = [item for item in gc.get_referents(*holders) if type(item) is CellType]
    if len(found) != count * len(holders):
        raise Unresumable("the variables that it shares with its closures cannot be told apart")
    return found


def _cell_columns(coroutines: list[Any], count: int) -> list[list[CellType]]:
    """Each holds at least its own `count`, so the total shows whether any holds more."""
    found = _cells(coroutines, count) if count else []
    return [found[place::count] for place in range(count)]


def with_past(site: Site | None, frame: FrameType) -> Site | None:
    """A variant's past is its last constant, and counts until its first wait has ended."""
    past = frame.f_code.co_consts[-1] if frame.f_code.co_consts else None
    if site and type(past) is Past and RECEIVED not in frame.f_locals:
        return replace(site, past=past) if site.place == site.source.variants[id(frame.f_code)][2] else site
    return site


def _checked(start: Site, place: Place | None) -> Site:
    for step in start.routine.steps[place.step].path()[:-1] if place else ():
        if step.kind in _UNMOVABLE:
            raise Unresumable(f"it waits inside {_UNMOVABLE[step.kind]}")
    return Site(start.source, start.code, start.routine, place)


def _names_at(site: Site, code: CodeType) -> tuple[frozenset[str], tuple[str, ...]]:
    """The locals that do not matter at `site`, and those that are cells, in the order of their slots."""
    path, in_a_head = site.path, site.place and site.place.pause >= 0
    current = tuple(step.local("") for step in (path if in_a_head else path[:-1]))
    stale = {path[-1].local("iterator"), path[-1].local("count")} if in_a_head else set()
    hidden = {name for name in code.co_varnames if name[0] == "@" and not name.startswith(current)}
    shared = [name for name in code.co_varnames if name in code.co_cellvars]
    shared += [name for name in code.co_cellvars if name not in code.co_varnames] + list(code.co_freevars)
    return frozenset({*hidden, *stale, *shared}), tuple(shared)
