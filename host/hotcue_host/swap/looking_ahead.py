"""Does, in the frames before a swap, those parts of it that play can go on after."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from math import inf
from pathlib import Path
from time import monotonic
from types import FrameType

from ..code.source import Source
from ..code.spilling import Unresumable
from ..mods import Watcher
from ..runtime.runtime import Runtime
from ..scripts import alike
from ..scripts.frames import Site, Sites
from ..scripts.resuming import Resumption
from .census import Census
from .library import Library

LONGEST_FRAME = 0.1
"""Seconds between ticks past which a game may be waiting for its player, and an edit is not put off."""
MANY = 100
"""With fewer instances a swap is short, and is not worth a frame's delay."""
SLICE = 0.01
"""Seconds after which a frame begins no further step."""
_SHOW_LOCALS = {"locals", "vars", "exec", "eval"}


class LookingAhead:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._polls = -inf, -inf
        self._steps: Iterator[None] | None = None

    def note_poll(self) -> None:
        self._polls = self._polls[1], monotonic()

    def takes_frame(self, watcher: Watcher) -> bool:
        """If so, the saved files stay with the watcher, which then sees whether they are still whole."""
        before, now = self._polls
        instances = sum(len(behavior.handles) for behavior in self._library.runtime.ordered)
        if now - before >= LONGEST_FRAME or instances < MANY:
            return False
        if self._steps is None:
            if not (saved := watcher.take(keep=True)):
                return True
            self._steps = self._prepare(saved)
        has_worked = False
        for _ in self._steps:
            has_worked = True
            if monotonic() - now > SLICE:
                break
        return has_worked

    def reset(self) -> None:
        self._steps = self._library.census = None

    def _prepare(self, saved: set[Path]) -> Iterator[None]:
        library, loader = self._library, self._library.loader
        packages = {each for each in loader.packages.values() if not saved.isdisjoint(each.inputs)}
        if compiled := loader.compile_ahead(packages):
            yield
            for rehearse in _rehearsals(library.runtime, compiled):
                with suppress(Exception):  # The swap itself says why a script cannot move.
                    rehearse()
                yield
            library.census = Census(loader, library.swapped_with(packages))
            yield


def _rehearsals(runtime: Runtime, compiled: dict[Source, Source]) -> list[partial[Resumption]]:
    """For each place that scripts wait at: what leaves its match and its variant in the new source."""
    handles = (handle for behavior in runtime.ordered for handle in behavior.handles)
    groups = alike.by_code([script.coro for handle in handles for script in handle._scripts])
    sites, places = Sites(runtime.loader), dict[tuple[Site, tuple[str, ...], tuple[str, ...]], None]()
    for column in (column for columns in groups for column in columns):
        old = sites.routine(column[0].cr_code)
        if old and old.source in compiled and id(old.code) not in compiled[old.source].codes:
            for each in {each.cr_frame.f_lasti: each for each in column if each.cr_suspended}.values():
                with suppress(Unresumable):
                    if site := sites.waiting(each.cr_frame):
                        frame = sites.read(site, each.cr_frame, each)
                        places[site, tuple(frame.values), tuple(frame.cells)] = None
                _let_go(each.cr_frame)
    return [
        partial(Resumption, site.routine.outline, site.place, start, names, cells, (), site.past)
        for site, names, cells in places
        for start in _namesakes(site, compiled[site.source])
    ]


def _let_go(frame: FrameType) -> None:
    """Before 3.13 a frame that has been read keeps a copy of its locals, and so what play drops meanwhile."""
    if type(copied := frame.f_locals) is dict and _SHOW_LOCALS.isdisjoint(frame.f_code.co_names):
        copied.clear()


def _namesakes(old: Site, source: Source) -> Iterator[Site]:
    for code in source.codes.values():
        node = code.co_qualname == old.code.co_qualname and source.node_of(code)
        if node and type(node) is type(old.routine.node) and (routine := source.routine_of(node)):
            yield Site(source, code, routine, None)
