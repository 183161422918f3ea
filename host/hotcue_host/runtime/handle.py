"""One behavior on one owner."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal

import hotcue
from hotcue import Event

from ..errors import HotcueError
from ..state.members import STEP
from .behavior import Behavior, idle
from .faults import name_of
from .script import Script, Timer
from .services import Log, Stream

if TYPE_CHECKING:
    from ..code.blueprint import Blueprint, Form
    from .runtime import Runtime

Phase = Literal["new", "started", "ended"]
NEW: Phase = "new"
STARTED: Phase = "started"
ENDED: Phase = "ended"
NOTHING: frozenset[Any] = frozenset()


class Ref(hotcue.Ref):
    __slots__ = ("__weakref__", "_alive", "_form", "_handles", "_lead", "_on_event", "_owner")

    def __init__(self, owner: object, alive: Callable[[Any], object] | None) -> None:
        self._owner, self._alive = owner, alive
        self._set_handles(())
        # How far its own turns have taken this owner ahead of the clock.
        self._lead = 0.0

    def _set_handles(self, handles: tuple[Handle, ...]) -> None:
        self._handles = handles
        # Copied from its only handle, if it has just one, since each object on the way costs a cache miss.
        self._form: Form | None = None
        self._on_event: Callable[[Event], Any] = idle

    def __bool__(self) -> bool:
        return self._owner is not GONE and (self._alive is None or bool(self._alive(self._owner)))

    def __repr__(self) -> str:
        return "<ref, gone>" if self._owner is GONE else f"<ref to {name_of(self._owner)}>"

    def __deepcopy__(self, memo: object) -> Ref:
        return self

    def __copy__(self) -> Ref:
        return self


GONE = object()


class Layer:
    """One instance. A handle has more than one where wrappers stand around a behavior."""

    __slots__ = (
        "begun",
        "beneath",
        "blueprint",
        "form",
        "handle",
        "inner",
        "instance",
        "marks",
        "past",
        "phase",
        "script",
    )

    def __init__(self, handle: Handle, blueprint: Blueprint, beneath: Layer | None) -> None:
        self.handle, self.blueprint, self.beneath = handle, blueprint, beneath
        self.inner = Inner(self) if beneath else None
        self.phase = NEW
        # The fields that are set, as against following their defaults.
        self.marks: frozenset[str] = NOTHING
        self.past: Past | None = None
        self.script: Script | None = None
        # What each line that an edit added to Initialize has started.
        self.begun: dict[str, list[Script]] | None = None

    def create(self) -> None:
        self.instance: Any = self.blueprint.factory(self.inner) if self.inner else self.blueprint.factory()
        self.form = self.blueprint.form(self.instance)

    def having(self, method: str) -> Layer | None:
        """A wrapper that lacks a method leaves it to the behavior beneath."""
        return self if getattr(self.form, method) else self.beneath and self.beneath.having(method)

    def initialize(self, api: Any) -> None:
        if self.phase == NEW and self.form.initialize:
            self.instance.Initialize(api)
        elif self.beneath:
            self.beneath.initialize(api)
        if self.phase == NEW:
            self.phase = STARTED

    def run(self, dt: float) -> None:
        if layer := self.having("run"):
            if layer.form.run_is_script:
                layer.script = layer.script or self.handle.start(layer.instance.Run())
            else:
                layer.instance.Run(*[dt] * layer.form.run_takes_dt)

    def hear(self, event: Event) -> Any:
        """A wrapper takes the events that it listens for, and the rest pass it by."""
        if self.form.on_event and (self.form.listens is None or event.name in self.form.listens):
            return self.instance.OnEvent(event)
        return self.beneath and self.beneath.hear(event)

    def shut_down(self, reason: str) -> None:
        phase, self.phase = self.phase, ENDED
        if phase == STARTED and self.form.shutdown:
            self.instance.Shutdown(*[reason] * self.form.shutdown_takes_reason)
        elif self.beneath:
            self.beneath.shut_down(reason)


class Past:
    """What earlier swaps did to one instance, which later ones must not undo or repeat."""

    __hotcue_state__ = True

    def __init__(self) -> None:
        # Fields that the code no longer declares, and those of them that Migrate has had its turn with.
        self.undeclared: set[str] = set()
        self.retired: dict[str, Any] = {}
        # Lines of Initialize that started something, and what Migrate last replaced, for a rollback.
        self.started: set[str] = set()
        self.migrated: dict[str, Any] = {}


class Inner:
    """What a wrapper is handed: the behavior beneath, with all four methods in one shape."""

    def __init__(self, wrapper: Layer) -> None:
        vars(self)["_wrapper"] = wrapper

    @classmethod
    def around(cls, probe: Any) -> Inner:
        """For a wrapper that is only being looked at."""
        return cls(SimpleNamespace(beneath=SimpleNamespace(instance=probe)))  # type: ignore[arg-type]

    def Initialize(self, api: Any = None) -> None:
        if beneath := self._wrapper.beneath:
            beneath.initialize(self._wrapper.handle.api if api is None else api)

    def Run(self, dt: float = 0.0) -> None:
        self._wrapper.beneath.run(dt)

    def OnEvent(self, event: Event) -> Any:
        return self._wrapper.beneath.hear(event)

    def Shutdown(self, reason: str | None = None) -> None:
        if beneath := self._wrapper.beneath:
            beneath.shut_down(reason or self._wrapper.handle.reason)

    def __getattr__(self, name: str) -> Any:
        if name[:2] == "__" or not self._wrapper.beneath:
            raise AttributeError(name)
        return getattr(self._wrapper.beneath.instance, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._wrapper.beneath.instance, name, value)


class Handle:
    """What `attach` returns."""

    __slots__ = (
        "__weakref__", "_random", "_scripts", "api", "behavior", "ended", "frozen_at", "layers", "listens",
        "on_event", "params", "parked", "reason", "ref", "runtime", "serial", "suspended",
    )  # fmt: skip

    def __init__(
        self, runtime: Runtime, behavior: Behavior, ref: Ref, serial: int, params: dict[str, Any]
    ) -> None:
        self.runtime = runtime
        self.behavior = behavior
        self.ref = ref
        self.serial = serial
        self.params = params
        self.api: Any = None
        self.layers: list[Layer] = []
        self.suspended = self.parked = self.ended = False
        self.reason = "detached"
        # The time at which its scripts stopped, while they are stopped.
        self.frozen_at: float | None = None
        self.on_event: Callable[[Event], Any] = idle
        self.listens: frozenset[str] | None = NOTHING
        self._scripts: dict[Script, None] = {}
        self._random: Stream | None = None

    @property
    def name(self) -> str:
        return self.behavior.name

    @property
    def owner(self) -> Any:
        """None once the owner is gone."""
        return None if self.ref._owner is GONE else self.ref._owner

    @property
    def instance(self) -> Any:
        """What `CreateInstance` returned, outermost if there are wrappers; None if it failed."""
        return self.layers[-1].instance if self.layers else None

    @property
    def state(self) -> str:
        """ "running", "suspended", "parked" after a fault, or "detached"."""
        if self.ended or self.parked:
            return "detached" if self.ended else "parked"
        return "suspended" if self.suspended or self.behavior.off else "running"

    @property
    def scripts(self) -> list[Script]:
        """Its scripts and timers that have not ended, in the order that they were started."""
        return list(self._scripts)

    def scenes(self) -> list[Script]:
        """What a skip fast-forwards: its `async def Run`, or else every script that it has started."""
        runs = [layer.script for layer in self.layers if layer.script and not layer.script.done]
        return runs or [each for each in self._scripts if not (each.parent or isinstance(each.coro, Timer))]

    def suspend(self) -> None:
        """Stop Run, events and the clock of its scripts, until `resume`."""
        self.suspended = True
        self.runtime.roster.refresh(self)

    def resume(self) -> None:
        self.suspended = False
        self.runtime.roster.refresh(self)

    def restart(self) -> None:
        """Call Shutdown, then Initialize on a new instance with the same parameters."""
        self.runtime.restart(self)

    def detach(self, reason: str = "detached") -> None:
        self.runtime.detach([self], reason)

    def set(self, field: str, value: object) -> None:
        """Give a field a value that edits to its default will not replace."""
        if self.layers:
            self.apply(field, value)
        self.params[field] = value

    def unset(self, field: str) -> None:
        """Give a field back its default, which it then follows."""
        self.params.pop(field, None)
        for layer in self.layers:
            if field in layer.marks:
                layer.marks = frozenset(mark for mark in layer.marks if mark.partition(STEP)[0] != field)
                self.runtime.reset_field(layer, field)

    def apply(self, field: str, value: object) -> None:
        takers = [layer for layer in self.layers if layer.blueprint.takes(layer.instance, field)]
        if not takers:
            raise self.layers[0].blueprint.unknown_parameter(self.layers[0].instance, field)
        for layer in takers:
            setattr(layer.instance, field, value)
            layer.marks |= {field}

    def __repr__(self) -> str:
        return f"<{self.name} on {name_of(self.owner)}, {self.state}>"

    # The services behind `GameAPI`.

    @property
    def time(self) -> float:
        return self.runtime.scheduler.now + self.ref._lead

    @property
    def random(self) -> Stream:
        if self._random is None:
            self._random = Stream(f"{self.runtime.seed} {self.name} {self.serial}")
        return self._random

    @property
    def log(self) -> Log:
        return Log(self.name, name_of(self.owner))

    def start(self, script: Awaitable[Any]) -> Script:
        return self.runtime.scheduler.start(self, script)

    def after(
        self, seconds: float, callback: Callable[..., object], args: tuple[Any, ...], repeat: bool
    ) -> Script:
        if not callable(callback):
            raise HotcueError(
                f"api.after needs a function, not {name_of(callback)}. Leave out the () after its name."
            )
        if not seconds == seconds + 0.0:
            raise ValueError(f"cannot wait for {seconds} seconds")
        return self.runtime.scheduler.after(
            self, seconds, Timer(callback, args, seconds + 0.0 if repeat else None)
        )
