"""The Host: it wires the parts together and owns the order of a frame."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from hotcue import Crowd, Event

from .code.blueprint import Tunable
from .code.loader import Loader
from .errors import HotcueError
from .mods import Catalog, Extensions
from .runtime.clock import Clock, checked
from .runtime.events import make_event
from .runtime.faults import Faults
from .runtime.handle import Handle, Ref
from .runtime.runtime import Runtime
from .swap.library import Library
from .swap.watching import Changes, Watching

if TYPE_CHECKING:
    from .content import Content
    from .data import Database, Tuning
    from .inspector import Inspector
    from .replay import Recorder, Rewind, Tape
    from .saves import Saves
    from .world import World

StrPath = str | os.PathLike[str]
Step = TypeVar("Step", bound=Callable[..., Any])


class Host:
    """Loads the behaviors of `game`, hands each `api(owner)`, and swaps them as they are edited.

    docs/reference.md describes every argument.
    """

    def __init__(
        self,
        game: str,
        api: Callable[[Any], Any],
        *,
        mods: Iterable[StrPath] | StrPath = (),
        watch: bool = True,
        seed: int | str | None = None,
        data: Iterable[StrPath] | StrPath = (),
        alive: Callable[[Any], object] | None = None,
        expected: Iterable[type[BaseException]] | type[BaseException] = (),
        api_version: str | None = None,
        max_dt: float = 0.25,
        fixed_step: float | None = None,
        watchdog: float | None = 1.0,
        raise_faults: bool = False,
        plugins: Iterable[object] = (),
        mod_list: StrPath | None = None,
        inspect: bool | int = False,
        rewind: bool | float = False,
    ) -> None:
        self.game, self.paused, self.time_scale = game, False, 1.0
        self.inspector: Inspector | None = None
        self.rewind: Rewind | None = None
        self._clock, self._data_roots, self._closed = Clock(max_dt, fixed_step), _paths(data), False
        self._faults = Faults(raise_faults, lambda fault: self._observe("hotcue_fault", fault=fault))
        self.faults = self._faults.recent
        early: list[HotcueError] = []
        self._problem: Callable[[HotcueError], object] = early.append
        self.extensions = Extensions(plugins, lambda error: self._problem(error))
        languages = [each for found in self.extensions.call("hotcue_languages") for each in found]
        self.catalog = Catalog(
            game,
            _paths(mods),
            api_version=api_version,
            mod_list=mod_list,
            suffixes=(".py", *(language.suffix for language in languages)),
            extensions=self.extensions,
            shared=[str(getattr(api, "__module__", "")).partition(".")[0]],
        )
        with ExitStack() as closing:
            self._loader = self._faults.loader = Loader(self.catalog, languages)
            closing.callback(self._loader.close)
            self.runtime = Runtime(
                self._loader,
                self._faults,
                self._clock,
                self.extensions,
                self._observe,
                api=api,
                seed=int.from_bytes(os.urandom(6)) if seed is None else seed,
                alive=alive,
                expected=(expected,) if isinstance(expected, type) else tuple(expected),
                watchdog=watchdog,
                watching=watch,
            )
            closing.callback(self.runtime.close)
            self.routes = self.runtime.routes
            # Bound here, since one more call would double the cost of a send.
            self.send, self.emit = self.runtime.events.send, self.runtime.events.emit
            self.library = Library(self.runtime)
            self.swaps = self.library.swaps
            self._watching = Watching(self.library, watch, self._mods_changed, lambda: self.saves.wake())
            closing.callback(self._watching.close)
            self._problem = self.report
            for problem in early:
                self.report(problem)
            if self._has_data():
                _ = self._content
            if rewind:
                from .replay import Rewind

                self.rewind = Rewind(self) if rewind is True else Rewind(self, rewind)
            if inspect:
                from .inspector import Inspector

                self.inspector = Inspector(self, 0 if inspect is True else inspect)
            self._closing = closing.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Shut every behavior down, and leave no thread or module behind."""
        if not self._closed:
            self._refuse_inside_frame("close")
            self._closed = True
            with self._closing:
                try:
                    self.runtime.detach(self.handles(), "closed")
                finally:
                    self._observe("hotcue_closing")

    # Behaviors

    def attach(self, owner: object, name: str, /, **params: Any) -> Handle:
        """Give `owner` a behavior. Keywords set its attributes before Initialize."""
        self._refuse_if_closed()
        if name not in self.library.behaviors and not self.catalog.providers(name):
            self.reload()  # Its file may be newer than the last look.
        for route in self.routes:
            if (routed := route.attach(owner, name, params)) is not None:
                return routed  # type: ignore[no-any-return]
        return self.runtime.attach(owner, self.library.get(name), params)

    def detach(self, handle_or_owner: object, reason: str = "detached") -> None:
        """End one behavior, or all of an owner's."""
        with self.runtime:
            if not isinstance(handle_or_owner, Handle):
                for route in self.routes:
                    route.detach(handle_or_owner, reason)
                self.runtime.forget(handle_or_owner)
            self.runtime.detach(self._chosen(handle_or_owner), reason)

    def clear(self, keep: Iterable[object] = (), reason: str = "cleared") -> None:
        """For changing level: detach everything but the owners and handles in `keep`."""
        keep = list(keep)
        kept = {handle for item in keep for handle in self._chosen(item)}
        with self.runtime:
            self.runtime.dormant = {ref: None for ref in map(self.ref, keep) if ref in self.runtime.dormant}
            for route in self.routes:
                route.clear(keep, reason)
            ending = (handle for handle in self.handles() if not isinstance(handle.owner, Crowd))
            self.runtime.detach([handle for handle in ending if handle not in kept], reason)

    def handles(self, owner: object = ...) -> list[Handle]:
        """The behaviors on one owner, or on all, in the order that they run."""
        if owner is ...:
            found: Iterable[Handle] = (h for behavior in self.runtime.ordered for h in behavior.handles)
        else:
            ref = self.runtime.owners.find(owner)
            found = () if ref is None else ref._handles
        return [handle for handle in found if not handle.ended]

    def owners(self) -> list[Any]:
        """Each owner that has behaviors. It is much quicker than going through `handles()`."""
        return [ref._owner for ref in self.runtime.owners.held()]

    def _chosen(self, handle_or_owner: object) -> list[Handle]:
        return [handle_or_owner] if isinstance(handle_or_owner, Handle) else self.handles(handle_or_owner)

    def ref(self, owner: object) -> Ref:
        """An opaque reference to `owner`, for handing to behaviors."""
        return self.runtime.owners.ref(owner)

    def ask(self, owner: object, name: str | Event, /, **payload: Any) -> Any:
        """Deliver an event at once, and give the first answer that is not None."""
        with self.runtime:
            return self.runtime.events.ask(owner, make_event(name, payload))

    def call(self, callback: Callable[..., Any], /, *args: Any) -> Any:
        """Call something that a behavior gave the game, with a fault in it contained."""
        with self.runtime:
            try:
                return callback(*args)
            except BaseException as error:
                return self.runtime.fail(self.runtime.handle_behind(callback), error)

    def skip(self, handle_or_owner: object, to: str | None = None) -> bool:
        """Fast-forward a cutscene to its end or to a mark. False if it stopped short of that."""
        handles = self._chosen(handle_or_owner)
        scripts = [script for handle in handles for script in handle.scenes()]
        return self.runtime.scheduler.skip(scripts, to) and not any(handle.parked for handle in handles)

    # Time

    def tick(self, dt: float | None = None) -> None:
        """One frame. Without `dt`, one turn."""
        self._between_frames("tick")
        if not self.paused:
            for step in self._clock.steps(dt, self.time_scale):
                self._frame(step)

    def step(self, dt: float | None = None) -> None:
        """One frame, even while paused. By default it is as long as the last."""
        self._refuse_inside_frame("step")
        self._frame(self._clock.fixed_step or self._clock.dt if dt is None else checked(dt))

    def tick_owner(self, owner: object, dt: float = 1.0) -> None:
        """A turn for one owner alone: time passes for its scripts and for no others."""
        self._between_frames("tick_owner")
        ref = self.runtime.owners.find(owner)
        if ref is not None and not self.paused:
            self._frame(checked(dt), ref)

    def poll(self) -> None:
        """What `tick` does before its frame: apply edits, and answer the inspector."""
        self._between_frames("poll")

    def _between_frames(self, call: str) -> None:
        if self.runtime.depth or self._closed:
            self._refuse_inside_frame(call)
            self._refuse_if_closed()
        self._watching.update()
        self._loader.follow_builtins()
        if self.extensions.has("hotcue_before_frame"):
            self._observe("hotcue_before_frame")

    def _frame(self, dt: float, owner: Ref | None = None) -> None:
        runtime, scheduler = self.runtime, self.runtime.scheduler
        with runtime:
            runtime.in_frame, runtime.ticks = True, runtime.ticks + 1
            try:
                if owner is None:
                    self._clock.advance(dt)
                    scheduler.now = self._clock.time
                else:
                    scheduler.advance_owner(owner, dt)
                runtime.sweep()
                runtime.roster.admit()
                if runtime.events.is_busy() or scheduler.queues.is_busy():
                    scheduler.wake(dt, runtime.events.deliver, owner)
                    runtime.meter.charge(None)
                for route in self.routes:
                    route.before_run()
                if self.extensions.has("hotcue_before_run"):
                    self._observe("hotcue_before_run")
                runtime.roster.run(dt, owner)
                runtime.meter.end_frame(runtime.ordered)
                runtime.finish_detaches()
                for route in self.routes:
                    route.after_run(dt if owner is None else 0.0)
            finally:
                runtime.in_frame = False
        if self.extensions.has("hotcue_after_frame"):
            self._observe("hotcue_after_frame", dt=dt if owner is None else 0.0)

    @property
    def time(self) -> float:
        return self._clock.time

    @property
    def frame(self) -> int:
        return self._clock.frame

    @property
    def seed(self) -> int | str:
        return self.runtime.seed

    def timings(self, total: bool = False) -> dict[str, float]:
        """Milliseconds by behavior: for each of the recent frames, or in `total` since the start."""
        return {each.name: self.runtime.meter.milliseconds(each, total) for each in self.runtime.ordered}

    # Code

    def reload(self) -> None:
        """Apply edits and installs now. Called from inside a frame, it waits for the next."""
        self._refuse_if_closed()
        self._watching.update(everything=True)

    def edit(self, path: StrPath, text: str | None) -> None:
        """Have `text` stand in for a mod's file, from the next `reload` until it is given as None."""
        self._loader.edits.pop(Path(path), None)
        if text is not None:
            self._loader.edits[Path(path)] = text.encode()

    def watch(self, folders: Iterable[StrPath] | StrPath, callback: Callable[[Changes], object]) -> None:
        """Call `callback` between frames with the files that changed in `folders`, or None on `reload`.

        Giving the same callback again replaces its folders.
        """
        self._watching.add(_paths(folders), callback)

    def source(self, name: str) -> Path:
        """The file to edit, for a behavior."""
        return self.library.source(name)

    def factory(self, name: str) -> Callable[..., Any] | None:
        """The `CreateInstance` of a behavior, beneath any wrappers. None while it is broken."""
        return next((blueprint.factory for blueprint in self.library.get(name).blueprints), None)

    def tunables(self, name: str) -> dict[str, Tunable]:
        blueprints = self.library.get(name).blueprints
        return {field: tunable for blueprint in blueprints for field, tunable in blueprint.tunables()}

    def check(self, name: str, parameters: Iterable[str] = ()) -> list[HotcueError]:
        """What is wrong with a behavior, or with giving it `parameters`, without running it."""
        return self.library.check(name, parameters)

    def report(self, error: BaseException) -> None:
        """Add a fault of the game's own."""
        self._faults.add(error)

    # Saves

    @cached_property
    def saves(self) -> Saves:
        from .saves import Saves

        return Saves(self.library, lambda: self.world)

    def save(self, path: StrPath, **options: Any) -> None:
        """Write all live state to a file, atomically."""
        self.saves.save(Path(path), **options)

    def load(self, path: StrPath, **options: Any) -> Any:
        """Replace all live state with that in a file, or else raise and change nothing."""
        return self.saves.load(Path(path), **options)

    def snapshot(self, **options: Any) -> bytes:
        """What `save` would write."""
        return self.saves.snapshot(**options)

    def restore(self, snapshot: bytes | str, **options: Any) -> Any:
        return self.saves.restore(snapshot, **options)

    # Replay

    @cached_property
    def tape(self) -> Tape:
        from .replay import Tape

        return Tape(self)

    def recorded(self, step: Step) -> Step:
        """Wrap the function that plays one frame of the game. Its arguments are the input to record."""
        return self.tape.recorded(step)  # type: ignore[return-value]

    def record(self, path: StrPath, *, setup: Any = None, check_every: int = 1) -> Recorder:
        """Record from here on, for `hotcue replay`."""
        from .replay import Recorder

        self._refuse_if_closed()
        return Recorder(self, Path(path), setup, check_every)

    # Data

    @cached_property
    def _content(self) -> Content:
        from .content import Content

        return Content(self, self._data_roots)

    @cached_property
    def data(self) -> Database:
        return self._content.data

    @cached_property
    def world(self) -> World:
        return self._content.world

    @cached_property
    def tuning(self) -> Tuning:
        return self._content.tuning

    def _mods_changed(self) -> None:
        if "_content" in vars(self):
            self._content.mods_changed()
        elif self._has_data():
            _ = self._content

    def _has_data(self) -> bool:
        """Other data of mods is read when the game first asks, but tuning acts unasked."""
        return bool(self._data_roots) or any(
            any(mod.data.glob("tuning*")) for mod in self.catalog.mods if mod.data
        )

    def _observe(self, hook: str, **arguments: object) -> None:
        self.extensions.call(hook, host=self, **arguments)

    def _refuse_inside_frame(self, call: str) -> None:
        if self.runtime.depth:
            raise HotcueError(
                f"host.{call} cannot be called while a behavior runs. Call it from the game's loop."
            )

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise HotcueError("this host is closed")


def _paths(paths: Iterable[StrPath] | StrPath) -> list[Path]:
    return [Path(path).resolve() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
