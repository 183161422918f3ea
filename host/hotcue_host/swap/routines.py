"""Moves suspended coroutines and generators into new code."""

from __future__ import annotations

from collections.abc import Callable, Collection
from types import CodeType, CoroutineType, GeneratorType
from typing import Any

from ..code.spilling import Unresumable
from ..runtime.runtime import Runtime
from ..scripts.frames import Frame, Site, Sites, awaited_by, frame_of, has_begun, is_plain_wait
from ..scripts.resuming import Resumption
from ..scripts.support import Handover, pending
from ..state.shapes import ATOMS
from .pairing import Pairing
from .rehoming import Rehoming
from .report import SwapReport

Strand = Callable[[CodeType, int, str], None]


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
        self._sites = Sites(runtime.loader)
        self._plans: dict[tuple[Site, tuple[str, ...]], tuple[Resumption, dict[str, Any]] | str] = {}
        self._replaced: list[tuple[Any, Any]] = []
        self.seen: set[int] = set()
        rehoming.journal.on_undo(self._abandon)

    def move(self, routine: Any) -> Any:
        """Its successor, waiting at the same place; or itself, if it need not or cannot move."""
        chain = self._read(routine)
        if not any(id(frame.site.code) in self._pairing.old for _, frame in chain):
            for _, frame in chain:
                self._rehoming.moved(frame.values)
            return routine
        plans = []
        for _, frame in chain:
            if not (plan := self._plan(frame)):
                break
            plans.append(plan)
        for _, frame in chain[len(plans) :]:
            self._rehoming.moved(frame.values)
            self._pairing.linger(frame.site.code)
        return self._resume(routine, chain[: len(plans)], plans) if plans else routine

    def _read(self, routine: Any) -> list[tuple[Any, Frame]]:
        """Its frames that are a mod's, outermost first, as far as they can be read."""
        chain = []
        while type(routine) in (CoroutineType, GeneratorType) and (frame := frame_of(routine)):
            self.seen.add(id(routine))
            try:
                if routine.cr_running if type(routine) is CoroutineType else routine.gi_running:
                    raise Unresumable("it is running")
                site = self._sites.waiting(frame, has_begun(routine))
                if site is None:
                    self._pairing.linger(frame.f_code)
                    break
                chain.append((routine, self._sites.read(site, frame, routine)))
            except Unresumable as reason:
                self._strand(frame.f_code, frame.f_lineno, str(reason))
                break
            routine = awaited_by(routine)
        return chain

    def _plan(self, frame: Frame) -> tuple[Resumption, dict[str, Any]] | None:
        site, key = frame.site, (frame.site, tuple(frame.values))
        if key not in self._plans:
            new, start, namespace = self._pairing.codes.get(id(site.code)), site, frame.namespace
            try:
                if id(site.code) in self._pairing.old:
                    found = new and self._sites.routine(new.code)
                    if not (new and found) or type(found.routine.node) is not type(site.routine.node):
                        raise Unresumable("its function is gone, or no longer waits")
                    start, namespace = found, vars(new.unit.module)
                plan = Resumption(
                    site.routine.outline, site.place, start, frame.values, frame.cells, self._renewed
                )
                self._plans[key] = plan, namespace
                for line, note in plan.notes:
                    self._report.note(start.source.filename, line, note)
            except Unresumable as reason:
                self._plans[key] = str(reason)
                self._strand(site.code, site.line, str(reason))
        found_plan = self._plans[key]
        return None if isinstance(found_plan, str) else found_plan

    def _resume(self, old: Any, chain: list[tuple[Any, Frame]], plans: list[tuple[Resumption, Any]]) -> Any:
        moved, leaf = self._rehoming.moved, chain[-1][0]
        handover = None if is_plain_wait(leaf) else Handover.of(self._support, awaited_by(leaf))
        new: Any = handover or pending()
        for (_, frame), (plan, namespace) in zip(reversed(chain), reversed(plans), strict=True):
            values = frame.values
            for name, value in values.items():
                if type(value) not in ATOMS:
                    values[name] = moved(value)
            for cell in frame.cells.values():
                moved(cell)
            new = plan.begin(namespace, values, frame.cells, new, self._pairing.class_of)
        if has_begun(old):
            try:
                new.send(None)
            except Exception as error:
                self._strand(
                    chain[0][1].site.code, chain[0][1].site.line, f"a new line above it failed: {error!r}"
                )
                return old
        self._replaced.append((old, new if handover is None else (new, handover)))
        return new

    def commit(self) -> None:
        """End the old ones, without running their `finally` blocks."""
        replaced, self._replaced = self._replaced, []
        self._support.drop(old for old, new in replaced if type(new) is not tuple)
        for old, new in replaced:
            if type(new) is tuple:
                new[1].take_over_from(old)

    def _abandon(self) -> None:
        self._support.drop(new[0] if type(new) is tuple else new for _, new in self._replaced)
        self._replaced.clear()
