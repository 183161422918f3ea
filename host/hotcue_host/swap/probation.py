"""New code is on trial: a fault in it takes the swap back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from traceback import walk_tb
from weakref import WeakSet

from ..code.blueprint import Offer
from ..code.source import Source
from ..code.units import Package
from ..runtime.behavior import Behavior
from ..runtime.handle import Handle
from ..runtime.runtime import Runtime
from .transaction import Transaction

TICKS = 60


@dataclass(eq=False)
class Trial:
    """One swap, and all that is needed to go back on it."""

    packages: set[Package]
    plans: dict[Behavior, list[Offer]]
    sources: dict[Path, Source]
    inputs: dict[Path, bytes | None]
    blamed: list[object]
    # The file and name of each function that the swap changed.
    changed: set[tuple[str, str]]
    ends: int
    # Instances that had a fault already, which says nothing about the edit.
    excused: WeakSet[Handle]
    failed: bool = False


class Probation:
    def __init__(self, runtime: Runtime, roll_back: Callable[[Trial], None]) -> None:
        self._runtime, self._roll_back = runtime, roll_back
        self._trials: list[Trial] = []
        runtime.on_probation = lambda handle, error: self._trial_for(handle, error) is not None
        runtime.roll_back, runtime.mending.fallback = self._convict, self._fallback

    def begin(self, swap: Transaction, blamed: list[object]) -> None:
        self._trials = [
            trial
            for trial in self._trials
            if trial.packages.isdisjoint(swap.packages) and trial.plans.keys().isdisjoint(swap.plans)
        ]
        if swap.report.rolled_back or not all(swap.former.values()):
            return
        plans = {
            behavior: [blueprint.offer for blueprint in stack] for behavior, stack in swap.former.items()
        }
        sources = {source.path: source for source in swap.replaced}
        parked = WeakSet(handle for behavior in plans for handle in behavior.handles if handle.parked)
        ends = self._runtime.ticks + TICKS
        inputs, blamed = swap.load.inputs, blamed or list(swap.packages)
        self._trials.append(Trial(swap.packages, plans, sources, inputs, blamed, swap.changed, ends, parked))

    def forget(self, behavior: Behavior) -> None:
        self._trials = [trial for trial in self._trials if behavior not in trial.plans]

    def needs(self, package: Package) -> bool:
        return any(
            offer[1] is package for t in self._trials for offers in t.plans.values() for offer in offers
        )

    def _trial_for(self, handle: Handle | None, error: BaseException) -> Trial | None:
        ran = {
            (frame.f_code.co_filename, frame.f_code.co_qualname) for frame, _ in walk_tb(error.__traceback__)
        }
        for trial in reversed(self._trials):
            files = {str(path) for path in trial.inputs}
            involved = (handle and handle.behavior in trial.plans) or any(file in files for file, _ in ran)
            is_new = self._runtime.ticks <= trial.ends
            if ((is_new and involved) or trial.changed & ran) and handle not in trial.excused:
                return trial
        return None

    def _fallback(self, handle: Handle, error: BaseException) -> list[Source]:
        trial = self._trial_for(handle, error)
        return list(trial.sources.values()) if trial else []

    def _convict(self, handle: Handle | None, error: BaseException) -> bool:
        """True the first time, so that a crowd which fails in one frame is one fault."""
        trial = self._trial_for(handle, error)
        if trial is None or trial.failed:
            return False
        trial.failed = True
        for behavior in trial.plans:
            self._runtime.roster.keep_events(behavior, True)
        self._runtime.afterwards.append(lambda: self._go_back(trial))
        return True

    def _go_back(self, trial: Trial) -> None:
        if trial in self._trials:
            self._trials.remove(trial)
            self._roll_back(trial)
        for behavior in trial.plans:
            self._runtime.roster.keep_events(behavior, False)
