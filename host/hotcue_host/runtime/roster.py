"""Keeps the lists from which `Run` and `OnEvent` are called in line with the handles."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from .behavior import Behavior, CallList, idle
from .clock import Clock
from .handle import NOTHING, Handle, Layer, Ref

if TYPE_CHECKING:
    from .runtime import Runtime


class Roster:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.arriving: list[Handle] = []

    def refresh(self, handle: Handle) -> None:
        """Bring the lists and queues into line with the state of `handle`."""
        top = handle.layers[-1] if handle.layers else None
        active = top is not None and not (
            handle.parked or handle.suspended or handle.ended or handle.behavior.off
        )
        hearer, behavior = top and top.having("on_event"), handle.behavior
        handle.on_event = hearer.instance.OnEvent if hearer and active else idle
        handle.listens = hearer.form.listens if hearer else NOTHING
        if hearer and handle.listens is not None and hearer.beneath:
            handle.listens, handle.on_event = None, hearer.hear if active else idle
        if hearer and active and (missed := behavior.missed) is not None:
            handle.on_event = lambda event: missed.append((handle, event))
        if hearer and handle.ref._handles == (handle,):
            handle.ref._form, handle.ref._on_event = hearer.form, handle.on_event
        else:
            handle.ref._set_handles(handle.ref._handles)
        if handle in behavior.runs.index:
            behavior.runs.put(handle, self._run_of(handle) if active else idle)
        for calls in behavior.hears.values():
            calls.put(handle, handle.on_event)
        if active:
            self._runtime.scheduler.thaw(handle)
        else:
            self._runtime.scheduler.freeze(handle)

    def keep_events(self, behavior: Behavior, keep: bool) -> None:
        """Keep events from code that is about to be taken back, or else deliver those that were kept."""
        missed, behavior.missed = behavior.missed or [], [] if keep else None
        for handle in behavior.handles:
            self.refresh(handle)
        for handle, event in missed:
            if handle.state == "running":
                self._runtime.guard(handle, handle.layers[-1].hear, event)

    def _run_of(self, handle: Handle) -> Callable[..., Any]:
        layer: Any = handle.layers[-1].having("run")
        run: Callable[..., Any] = layer.instance.Run
        if layer.form.run_takes_dt != handle.behavior.runs.takes_argument:
            run = partial(_run_with_clock, self._runtime.clock, layer)
        return run if self._runtime.owners.alive is None else partial(_run_if_alive, handle.ref, run)

    def relist(self, behavior: Behavior) -> None:
        """Make a behavior's lists anew, since its methods have changed."""
        behavior.runs, behavior.hears = CallList(behavior), {}
        self._runtime.events.listeners.clear()
        self.arriving = [
            *(handle for handle in self.arriving if handle.behavior is not behavior),
            *behavior.handles,
        ]

    def admit(self) -> None:
        """Those attached since the last pass join the lists."""
        if not self.arriving:
            return
        arriving, self.arriving = self.arriving, []
        # By behavior, with the old ones kept meanwhile, so that each list's bound methods lie together.
        _outgoing = [handle.on_event for handle in arriving]
        for handle in sorted(arriving, key=attrgetter("behavior.name")):
            if handle.ended or not handle.layers:
                continue
            behavior, runner = handle.behavior, handle.layers[-1].having("run")
            if runner and not runner.form.run_is_script:
                if not behavior.runs.calls:
                    behavior.runs.takes_argument = runner.form.run_takes_dt
                behavior.runs.add(handle)
            for name in (None,) if handle.listens is None else handle.listens:
                if name not in behavior.hears:
                    behavior.hears[name] = CallList(behavior)
                    self._runtime.events.listeners.clear()
                behavior.hears[name].add(handle)
            self.refresh(handle)

    def run(self, dt: float, owner: Ref | None = None) -> None:
        self.admit()
        if owner is not None:
            for handle in owner._handles:
                if handle.state == "running":
                    self._runtime.meter.charge(handle.behavior)
                    self._runtime.guard(handle, handle.layers[-1].run, dt)
            return
        for behavior in self._runtime.ordered:
            if behavior.runs.calls:
                self._runtime.meter.charge(behavior)
                behavior.runs.call_all(dt, self._runtime.fail)


def _run_with_clock(clock: Clock, layer: Layer, dt: float | None = None) -> None:
    layer.run(clock.dt if dt is None else dt)


def _run_if_alive(ref: Ref, run: Callable[..., Any], *dt: float) -> None:
    if ref:
        run(*dt)
