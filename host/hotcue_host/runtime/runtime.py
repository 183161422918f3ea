"""Attaches and detaches behaviors, calls them, and contains their faults."""

from __future__ import annotations

import copy
import gc
from collections.abc import Callable, Iterable
from typing import Any

from hotcue import Cancelled, Event, GameAPI

from ..code.loader import Loader
from ..errors import HotcueError
from ..mods import Extensions
from ..scripts.support import Support
from .behavior import Behavior
from .clock import Clock, Meter
from .events import Events
from .faults import Faults, name_of
from .handle import ENDED, GONE, NEW, STARTED, Handle, Layer, Ref
from .mending import Mending
from .owners import Owners
from .roster import Roster
from .routes import Route
from .scheduler import Scheduler
from .watchdog import Stuck, Watchdog

MOST_ROUNDS = 1000
_ENDLESS = (
    "ending it starts another, which ends at once, and so on without end. Does Initialize detach or restart?"
)


class Runtime:
    def __init__(
        self,
        loader: Loader,
        faults: Faults,
        clock: Clock,
        extensions: Extensions,
        observe: Callable[..., object],
        *,
        api: Callable[[Any], Any],
        seed: int | str,
        alive: Callable[[Any], object] | None,
        expected: tuple[type[BaseException], ...],
        watchdog: float | None,
        watching: bool,
    ) -> None:
        self.loader = loader
        self.faults = faults
        self.clock = clock
        self.extensions = extensions
        self.observe = observe
        self.api_factory, self.seed, self.expected = api, seed, expected
        self.routes: list[Route] = []
        self.ordered: list[Behavior] = []
        self.serials: dict[str, int] = {}
        # The owners of saved behaviors whose mods are missing.
        self.dormant: dict[Ref, None] = {}
        self.in_frame = False
        # Unlike the clock's frame, a load does not wind this back.
        self.ticks = 0
        # How many calls from the game are under way. Behaviors are swapped and shut down only at depth 0.
        self.depth = 0
        self.meter, self.owners, self.support = Meter(), Owners(alive), Support()
        self.events, self.scheduler, self.mending = Events(self), Scheduler(self), Mending(self, watching)
        self.roster = Roster(self)
        # The swap layer fills these in.
        self.on_probation: Callable[[Handle | None, BaseException], bool] = lambda handle, error: False
        self.roll_back: Callable[[Handle | None, BaseException], bool] = lambda handle, error: False
        self.reset_field: Callable[[Layer, str], None] = lambda layer, field: None
        # To be called when the game's outermost call ends.
        self.afterwards: list[Callable[[], None]] = []
        self._leaving: list[tuple[Handle, list[Event]]] = []
        self._restarting: dict[Handle, None] = {}
        loader.builtins.update(self.support.builtins(loader.layouts))
        self.watchdog = Watchdog(watchdog, loader.builtins, lambda: self.scheduler.passes)

    def close(self) -> None:
        self.watchdog.close()

    def __enter__(self) -> None:
        """Around each of the game's calls. Leaving the outermost finishes what was put off."""
        self.depth += 1

    def __exit__(self, kind: object, *error: object) -> None:
        try:
            if self.depth == 1 and kind is None:
                self.finish_detaches()
                while self.afterwards:
                    self.afterwards.pop(0)()
                    self.finish_detaches()
        finally:
            self.depth -= 1
        if self.faults.unraised is not None and self.depth == 0 and kind is None:
            self.faults.raise_pending()

    def guard(self, handle: Handle | None, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except BaseException as error:
            self.fail(handle, error)
            return None

    def is_fault(self, error: BaseException) -> bool:
        return not isinstance(error, (KeyboardInterrupt, Cancelled, GeneratorExit, *self.expected))

    def contained(self, error: BaseException) -> BaseException:
        """Whatever catches a mod's error passes it through here. Ctrl-C alone is raised again."""
        if isinstance(error, Stuck):
            self.watchdog.stand_down()
        if isinstance(error, KeyboardInterrupt):
            raise error
        return error

    def handle_behind(self, thing: Any) -> Handle | None:
        """The handle of an instance, or of the instance that a method or a closure holds."""
        cells = getattr(thing, "__closure__", None) or ()
        held = [thing, getattr(thing, "__self__", None), *gc.get_referents(*cells)]
        apis = [*held, *(getattr(value, "__dict__", {}).get("api") for value in held)]
        for api in apis:
            if isinstance(api, GameAPI) and hasattr(api, "_hotcue"):
                return api._hotcue  # type: ignore[no-any-return]
        ids = set(map(id, held))
        handles = (handle for behavior in self.ordered for handle in behavior.handles)
        return next(
            (handle for handle in handles if any(id(each.instance) in ids for each in handle.layers)), None
        )

    def order(self, behaviors: list[Behavior]) -> None:
        self.ordered = behaviors
        self.events.listeners.clear()

    def fail(self, handle: Handle | None, error: BaseException, outcome: str = "") -> None:
        if isinstance(self.contained(error), self.expected):
            return
        unfinished = handle is not None and (not handle.layers or handle.layers[-1].phase == NEW)
        excused = self.on_probation(handle, error)
        if excused:
            outcome = "The edit is taken back, and the code before it runs on."
        elif handle and not handle.ended:
            outcome = outcome or "It is parked, with its state, until the next edit."
        outcome += self.mending.keep_generators(handle, error)
        if (not excused or self.roll_back(handle, error)) and not (
            handle and handle.parked and not handle.ended
        ):
            blueprints = handle.behavior.blueprints if handle else []
            self.faults.add(
                error,
                behavior=handle.name if handle else None,
                owner=name_of(handle.owner) if handle else None,
                default_mod=blueprints[-1].provider.mod.name if blueprints else None,
                default_file=blueprints[-1].file if blueprints else None,
                outcome=outcome,
            )
        if handle and not handle.ended and (unfinished or not excused) and not handle.parked:
            handle.parked = True
            self.mending.parked(handle)
            self.roster.refresh(handle)

    def attach(self, owner: object, behavior: Behavior, params: dict[str, Any]) -> Handle:
        ref = self.owners.ref(owner)
        if ref._owner is GONE:
            raise HotcueError(f"{behavior.name} cannot be attached to an owner that is gone")
        handle = Handle(self, behavior, ref, self.serials.get(behavior.name, 0), params)
        with self:
            self.bind_api(handle)
            created = self._create(handle)
            for field, value in params.items() if created else ():
                handle.apply(field, value)
            self.serials[behavior.name] = handle.serial + 1
            self.enrol(handle)
            if created:
                self._initialize(handle)
        return handle

    def enrol(self, handle: Handle) -> None:
        self.owners.hold(handle.ref)
        handle.ref._set_handles((*handle.ref._handles, handle))
        handle.behavior.handles[handle] = None
        self.roster.arriving.append(handle)

    def bind_api(self, handle: Handle) -> None:
        api = self.api_factory(handle.ref._owner)
        if isinstance(api, GameAPI):
            if getattr(api, "_hotcue", None) is not None:
                # The game hands out one object. Each behavior needs its own services on the same state.
                shared, api = api, copy.copy(api)
                if hasattr(shared, "__dict__"):
                    object.__setattr__(api, "__dict__", vars(shared))
            object.__setattr__(api, "_hotcue", handle)
        handle.api = api

    def _create(self, handle: Handle) -> bool:
        layers: list[Layer] = []
        handle.layers, handle.parked = [], False
        try:
            for blueprint in handle.behavior.blueprints:
                blueprint.check_api(type(handle.api))
                layers.append(Layer(handle, blueprint, layers[-1] if layers else None))
                layers[-1].create()
        except self.expected as error:  # Nothing is normal that leaves no instance.
            self.fail(
                handle, HotcueError(f"CreateInstance raised {error!r}").with_traceback(error.__traceback__)
            )
        except BaseException as error:
            self.fail(handle, error)
        else:
            handle.layers = layers
        handle.parked = not handle.layers
        return bool(handle.layers)

    def _initialize(self, handle: Handle) -> None:
        if self.extensions.has("hotcue_attached"):
            self.observe("hotcue_attached", handle=handle)
        self.revive(handle)

    def revive(self, handle: Handle) -> None:
        """Go on from wherever `handle` got to: make its instances, initialize them, and run."""
        if handle.ended:
            return
        if not handle.layers:
            if self._create(handle):
                try:
                    for field, value in handle.params.items():
                        handle.apply(field, value)
                except Exception as error:
                    handle.layers = []
                    self.fail(handle, error)
                else:
                    self._initialize(handle)
            return
        handle.parked = False
        top = handle.layers[-1]
        if top.phase == NEW:
            earlier, phases = set(handle._scripts), [layer.phase for layer in handle.layers]
            try:
                top.initialize(handle.api)
            except BaseException as error:
                if self.is_fault(error):  # Initialize will be tried again, and will start them again.
                    for script in handle.scripts:
                        if script not in earlier and phases == [layer.phase for layer in handle.layers]:
                            script.cancel()
                else:
                    top.phase = STARTED
                self.fail(handle, error)
        self.mending.release(handle, self.scheduler)
        runner = top.having("run")
        if runner and runner.form.run_is_script and not (handle.parked or handle.ended):
            self.guard(handle, runner.run, 0.0)
        self.roster.refresh(handle)

    def sweep(self) -> None:
        """Detach the behaviors of owners that the game says are no longer alive."""
        if self.owners.alive is not None:
            self.detach([handle for ref in self.owners.held() if not ref for handle in ref._handles], "died")

    def detach(self, handles: Iterable[Handle], reason: str) -> None:
        with self:
            for handle in handles:
                if not handle.ended:
                    self._leaving.append(
                        (handle, self.events.undelivered(handle) if handle.state == "running" else [])
                    )
                    handle.ended, handle.reason = True, reason
                    self.roster.refresh(handle)
                    self._stop_scripts(handle)

    def forget(self, owner: object) -> None:
        """The game has said that an owner is gone, though it may have no behaviors."""
        if (ref := self.owners.known(owner)) is not None:
            self.dormant.pop(ref, None)
            if not ref._handles:
                self.owners.release(ref)

    def _stop_scripts(self, handle: Handle) -> None:
        for script in handle.scripts:
            if script.parent is None:
                self.scheduler.cancel(script)

    def restart(self, handle: Handle) -> None:
        with self:
            self._restarting[handle] = None

    def finish_detaches(self) -> None:
        self.scheduler.bury()
        rounds, most = 0, MOST_ROUNDS
        while self._leaving or self._restarting:
            rounds += 1
            if rounds == MOST_ROUNDS:  # A chain of barrels may be as long as there are barrels.
                most += sum(len(behavior.handles) for behavior in self.ordered)
            if rounds > most:
                self._end_chain()
            leaving, self._leaving = self._leaving, []
            for handle, events in leaving:
                self._finish_detach(handle, events)
            restarting, self._restarting = self._restarting, {}
            for handle in restarting:
                if not handle.ended:
                    self._restart(handle)

    def _end_chain(self) -> None:
        for handle in (*self._restarting, *(handle for handle, _ in self._leaving)):
            self.fail(handle, HotcueError(_ENDLESS))
            for layer in handle.layers if handle.ended else ():
                layer.phase = ENDED
        self._leaving, self._restarting = [(handle, []) for handle, _ in self._leaving], {}

    def _finish_detach(self, handle: Handle, events: list[Event]) -> None:
        behavior, ref = handle.behavior, handle.ref
        if handle.layers:
            for event in events:
                self.guard(handle, handle.layers[-1].hear, event)
            self._shut_down(handle, handle.reason)
        self._stop_scripts(handle)
        del behavior.handles[handle]
        for calls in (behavior.runs, *behavior.hears.values()):
            calls.remove(handle)
        if self.extensions.has("hotcue_detached"):
            self.observe("hotcue_detached", handle=handle)
        ref._set_handles(tuple(other for other in ref._handles if other is not handle))
        if not ref._handles and ref in self.dormant:
            self.owners.let_go(ref)
        elif not ref._handles:
            self.owners.release(ref)
        handle.api = None

    def _shut_down(self, handle: Handle, reason: str) -> None:
        for layer in reversed(handle.layers):  # Also those that a wrapper did not pass it on to.
            self.guard(handle, layer.shut_down, reason)

    def _restart(self, handle: Handle) -> None:
        self._stop_scripts(handle)
        handle.reason = "restarted"
        self._shut_down(handle, handle.reason)
        self._stop_scripts(handle)
        handle.layers, handle.reason = [], "detached"
        self.revive(handle)
        if handle not in handle.behavior.runs.index:
            self.roster.relist(handle.behavior)
