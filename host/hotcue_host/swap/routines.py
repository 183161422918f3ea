"""Moves suspended coroutines and generators into new code."""

from __future__ import annotations

import gc
import itertools
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import compress, pairwise, repeat
from operator import is_
from types import CodeType, CoroutineType, GeneratorType
from typing import Any, NamedTuple

from ..code.routine import BEFORE
from ..code.spilling import Unresumable
from ..code.units import Unit
from ..runtime.runtime import Runtime
from ..scripts import alike, constants
from ..scripts.alike import Columns
from ..scripts.frames import (
    Frame,
    Site,
    Sites,
    awaited_by,
    frame_of,
    has_begun,
    is_plain_wait,
    stack_of,
    unwrapped,
)
from ..scripts.holding import has_only_begun
from ..scripts.resuming import Resumption, has_failed
from ..scripts.support import Handover, pending
from ..state.shapes import ATOMS, SHAPES
from .census import everything
from .pairing import Pairing
from .rehoming import Rehoming
from .report import SwapReport

_ROUTINES = (CoroutineType, GeneratorType)
_OPAQUE = {each for each in vars(itertools).values() if type(each) is type and each not in SHAPES}
Strand = Callable[[CodeType, int, str], None]
Plan = tuple[Resumption, dict[str, Any]]


class _Link(NamedTuple):
    """One coroutine or generator in a chain of them, of which each awaits the next."""

    routine: Any
    frame: Frame
    # None if it stays in the code that it has.
    plan: Plan | None
    # The iterators of its loops through edited items, as they were.
    loops: dict[str, Any]


class Routines:
    def __init__(
        self,
        runtime: Runtime,
        rehoming: Rehoming,
        pairing: Pairing,
        renewed: Collection[str],
        report: SwapReport,
        strand: Strand,
    ) -> None:
        self._support, self._rehoming, self._pairing = runtime.support, rehoming, pairing
        self._renewed, self._report, self._strand = renewed, report, strand
        self._sites, self._contained = Sites(runtime.loader), runtime.contained
        self._plans: dict[tuple[Site, tuple[str, ...], bool, tuple[str, ...]], Plan | None] = {}
        self._edited: dict[int, tuple[Any, Any]] = {}
        self._successors: dict[Any, Any] = {}
        # For a move that others can repeat: where each frame was, and how it was taken up.
        self._courses: dict[Any, list[Any]] = {}
        # The outermost of each chain, old and new, with the handover at its far end and what that replaces.
        self._replaced: list[tuple[Any, Any, Handover | None, Any]] = []
        self.seen: set[int] = set()
        rehoming.journal.on_undo(self._abandon)
        for ended, successor in runtime.mending.successors():
            rehoming.alias(ended, successor)

    def edited_constants(self, before: dict[Unit, dict[str, Any]]) -> dict[int, Any]:
        """By id, old sequences, which loops are to give up for the new. `before` is what modules held."""
        scopes: list[Any] = [(held, vars(unit.module)) for unit, held in before.items()]
        scopes += [(vars(old), vars(new)) for old, new in self._pairing.classes.items() if new]
        self._edited = constants.edited_sequences(
            scopes, self._renewed, filter(None, (u.source for u in before))
        )
        self.seen.update(self._edited)
        return {key: old for key, (old, _) in self._edited.items()}

    def _is_edited(self, items: Any) -> bool:
        return id(items) in self._edited or (type(items) in (list, dict) and self._rehoming.has_alias(items))

    def _follow_fields(self, groups: list[Columns]) -> None:
        """A field that has taken a new default is, for a loop through it, like an edited constant."""
        sources = (unit.source for unit in self._pairing.units.values() if unit and unit.source)
        if fields := self._report.replaced and self._report.replaced.keys() & constants.looped_over(sources):
            self._renewed = {*self._renewed, *fields}
            for column in (column for columns in groups for column in columns):
                if not fields.isdisjoint(column[0].cr_code.co_names):
                    self._rehoming.outdated |= zip(map(id, column), column, strict=True)

    def move_all(self, scripts: list[Any]) -> list[Any]:
        """What each has become. Most wait where many others do, and repeat the move of the first."""
        rehoming = self._rehoming
        groups = list(alike.by_code(scripts)) if rehoming.outdated or self._report.replaced else []
        self._follow_fields(groups)
        old = [each for each in groups if any(id(column[0]) in rehoming.outdated for column in each)]
        for columns, scopes in [group for each in old for group in alike.by_place(each)]:
            rehoming.moved(first := columns[0][0])
            if columns[0][1:] and len(course := self._courses.get(first, [])) == len(columns):
                self._repeat(course, [each[1:] for each in columns], [each[1:] for each in scopes])
        found = list(map(self._successors.get, scripts, scripts)) if self._successors else scripts
        if rehoming.is_untouched(list(compress(scripts, map(is_, scripts, found)))):
            return found
        return [rehoming.moved(old) if old is new else new for old, new in zip(scripts, found, strict=True)]

    def _repeat(self, course: list[tuple[Site, Plan]], columns: Columns, scopes: Columns) -> None:
        """`scopes` are their locals. If any of the others is special, each moves alone."""
        if not all(map(self._successors.keys().isdisjoint, columns)):
            return
        try:
            reads = [
                self._sites.read_all(site, column, scope)
                for (site, _), column, scope in zip(course, columns, scopes, strict=True)
            ]
        except Unresumable:
            return
        held = (column for values, cells in reads for column in (*values.values(), *cells.values()))
        if not self._rehoming.is_untouched(list(itertools.chain.from_iterable(held))):
            return
        made = [pending() for _ in columns[0]]
        for (_, (plan, namespace)), column, read in reversed([*zip(course, columns, reads, strict=True)]):
            made = plan.begin_all(namespace, *read, made, self._pairing.class_of)
            self._successors.update(zip(column, made, strict=True))
            self.seen.update(map(id, column))
        for new in made:
            new.send(None)
        self._replaced += zip(columns[0], made, repeat(None), repeat(None))

    def move(self, routine: Any) -> Any:
        """Its successor, waiting at the same place; or itself, if it need not or cannot move.

        A frame that cannot go into the new code is made again in its old, since what it holds has moved.
        """
        if routine in self._successors:
            return self._successors[routine]
        try:
            return self._move(routine)
        except BaseException as error:  # Scripts move when the swap can no longer be refused.
            for frame in stack_of(routine):
                self._strand(frame.f_code, frame.f_lineno, self._reason(error))
            return routine

    def _reason(self, error: BaseException) -> str:
        is_foreseen = isinstance(self._contained(error), Unresumable)
        return str(error) if is_foreseen else f"moving it failed with {error!r}"

    def _move(self, routine: Any) -> Any:
        chain, is_outdated = self._read(routine)
        if not is_outdated:
            return routine
        if type(routine) is GeneratorType and id(routine) in self._pinned:
            raise Unresumable("an itertools object or a generator expression holds it")
        leaf = chain[-1].routine
        chain = self._without_failed_call(chain)
        try:
            return self._resume(chain, leaf, is_first_try=True)
        except Unresumable as reason:
            for index, link in enumerate(chain):
                frame, plan = link.frame, link.plan
                if plan and plan[0].may_fail:
                    self._keep_back(frame.site, str(reason))
                    frame.values |= {
                        name: self._rehoming.moved(frame.values[name]) for name in plan[0].outdated
                    }
                    chain[index] = link._replace(plan=None)
            return self._resume(chain, leaf, is_first_try=False)

    @cached_property
    def _pinned(self) -> set[int]:
        """By id, what is drawn on by iterators that cannot be made again, and would run dry if it moved."""
        level = [
            each
            for each in everything()
            if type(each) in _OPAQUE or (type(each) is GeneratorType and each.gi_code.co_name == "<genexpr>")
        ]
        pinned: set[int] = set()
        while level:
            held = [each for each in gc.get_referents(*level) if isinstance(each, Iterator | tuple)]
            level = [each for each in held if id(each) not in pinned and type(each) is not GeneratorType]
            pinned.update(map(id, held))
        return pinned

    def _without_failed_call(self, chain: list[_Link]) -> list[_Link]:
        """A bad argument fails in the callee and is mended in the caller, which has to call again."""
        last = chain[-1].frame.site
        if type(chain[-1].routine) is not CoroutineType or not has_failed(last.place, last.past):
            return chain
        for depth, ((routine, frame, plan, loops), callee) in reversed([*enumerate(pairwise(chain))]):
            site, inner = frame.site, callee.frame.site
            if not has_only_begun(inner) or self._pairing.is_edited(inner.code):
                break
            if plan and plan[0].has_edited_call and site.place and site.place.pause == 0:
                frame = replace(frame, site=replace(site, place=site.place._replace(pause=BEFORE)))
                return [*chain[:depth], _Link(routine, frame, self._plan(frame, anew=True), loops)]
        return chain

    def _read(self, routine: Any) -> tuple[list[_Link], bool]:
        """Its frames that are a mod's, outermost first, and whether any has old code or old values."""
        chain: list[_Link] = []
        is_outdated, moved = False, self._rehoming.moved
        while type(routine) in _ROUTINES and routine not in self._successors:
            if not (frame := self._frame(routine)):
                break
            edited = tuple(constants.outdated_items(frame, self._is_edited))
            frame.values |= {
                n: self._edited[id(v)][1] for n in edited if id(v := frame.values[n]) in self._edited
            }
            is_old = bool(edited) or self._pairing.is_outdated(frame.site.code, self._renewed)
            plan = self._plan(frame, True, edited) if is_old else None
            if chain and (caller := chain[-1]).plan and caller.plan[0].has_taken_in(frame.site):
                site = caller.frame.site
                self._strand(
                    site.code, site.line, f"the lines of {frame.site.code.co_name} were moved into it"
                )
                chain[-1] = caller._replace(plan=None)
            loops = {name: frame.values[name] for name in edited if name.endswith(":iterator")}
            chain.append(_Link(routine, frame, plan, loops))
            for name, value in frame.values.items():
                if type(value) not in ATOMS and not (plan and name in plan[0].outdated):
                    frame.values[name] = successor = moved(value)
                    is_old = is_old or successor is not value
            for cell in frame.cells.values():
                moved(cell)
            is_outdated, routine = is_outdated or is_old, awaited_by(routine)
            if type(routine) is Handover:
                self._excuse(routine.old_script)
                routine = routine.handed_over
        return chain, is_outdated or bool(
            chain and type(routine) in _ROUTINES and routine in self._successors
        )

    def _frame(self, routine: Any) -> Frame | None:
        self.seen.add(id(routine))
        if frame := frame_of(routine):
            try:
                if routine.cr_running if type(routine) is CoroutineType else routine.gi_running:
                    raise Unresumable("it is running")
                if site := self._sites.waiting(frame, has_begun(routine)):
                    return self._sites.read(site, frame, routine)
                self._strand(frame.f_code, frame.f_lineno, "it has no statements to go by")
            except Unresumable as reason:
                self._strand(frame.f_code, frame.f_lineno, str(reason))
        return None

    def _excuse(self, husk: Any) -> None:
        """What a handover keeps will never run again, so the author need not hear of it."""
        while type(husk) in _ROUTINES:
            self.seen.add(id(husk))
            husk = awaited_by(husk)

    def _plan(self, frame: Frame, anew: bool, edited: tuple[str, ...] = ()) -> Plan | None:
        """How to take `frame` up in the new code, or else in its own. The locals `edited` have new items."""
        site, key = frame.site, (frame.site, tuple(frame.values), anew, edited)
        if key not in self._plans:
            try:
                start, namespace = self._new_start(site) if anew else (site, frame.namespace)
                renewed = {*self._renewed, *edited} if anew else ()
                plan = Resumption(
                    site.routine.outline, site.place, start, frame.values, frame.cells, renewed, site.past
                )
                if plan.drops_finally and self._report.rolled_back:  # Nobody chose to do without it.
                    raise Unresumable("it is inside a try whose finally the edit added")
                self._plans[key] = plan, namespace
                for line, note in plan.notes:
                    self._report.note(start.source.filename, line, note)
            except Exception as error:
                self._plans[key] = None
                self._keep_back(site, self._reason(error))
        return self._plans[key]

    def _keep_back(self, site: Site, reason: str) -> None:
        self._strand(site.code, site.line, reason)
        if not self._pairing.is_edited(site.code):  # That is no fault, but edited items have not reached it.
            self._report.note(site.source.filename, site.line, f"a script goes on as it was: {reason}")

    def _new_start(self, site: Site) -> tuple[Site, dict[str, Any]]:
        new = self._pairing.codes.get(id(site.code))
        start = new and self._sites.routine(new.code)
        if not (new and start) or type(start.routine.node) is not type(site.routine.node):
            raise Unresumable("its function is gone, or no longer waits")
        return start, vars(new.unit.module)

    def _resume(self, chain: list[_Link], leaf: Any, is_first_try: bool) -> Any:
        """Raises `Unresumable` if a new line above the place fails."""
        old = chain[0].routine
        for link in (link for link in chain if not link.plan):
            link.frame.values.update(
                zip(link.loops, map(self._with_old_items, link.loops.values()), strict=True)
            )
        plans = [link.plan or self._plan(link.frame, anew=False) for link in chain]
        if None in plans:
            for link in chain:
                self._pairing.linger(link.frame.site.code)
            return old
        former, handover, shared = awaited_by(leaf), None, None
        if not is_plain_wait(leaf):
            # State may hold it too, and then it has moved already.
            awaited = unwrapped(former)
            shared = self._successors.get(awaited) if type(awaited) in _ROUTINES else None
            handover = Handover(self._support, shared or awaited)
        new: Any = handover or pending()
        made = {}
        for (routine, frame, *_), (plan, namespace) in zip(reversed(chain), reversed(plans), strict=True):  # type: ignore[misc]
            new = plan.begin(namespace, frame.values, frame.cells, new, self._pairing.class_of)
            made[routine] = new
        if chain[0].frame.site.place:
            try:
                self._support.prime(new)
            except BaseException:
                self._support.drop(made.values())
                raise
            if is_first_try and not handover and not any(plan and plan[0].may_fail for plan in plans):
                self._courses[old] = [
                    (link.frame.site, plan) for link, plan in zip(chain, plans, strict=True)
                ]
        self._successors |= made
        self._replaced.append((old, new, None if shared else handover, former))
        return new

    def _with_old_items(self, value: Any) -> Any:
        """For a loop that stays in its old code, where the new items may not fit."""
        if type(value) is list and self._is_edited(value):
            return list(map(self._rehoming.moved, value))
        if isinstance(value, Iterator) and (shape := SHAPES.get(type(value))) and shape.make:
            return shape.make(type(value), list(map(self._with_old_items, shape.parts(value))))
        return self._rehoming.moved(value)

    def commit(self) -> None:
        """End the old ones, without running their `finally` blocks."""
        replaced, self._replaced = self._replaced, []
        self._support.drop(old for old, _, handover, _ in replaced if not handover)
        for old, _, handover, former in replaced:
            if handover:
                handover.take_over_from(old, former)

    def _abandon(self) -> None:
        self._support.drop(new for _, new, _, _ in self._replaced)
        self._replaced.clear()
