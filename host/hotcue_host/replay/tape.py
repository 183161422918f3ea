"""Takes down the calls by which a game drives its host, and makes them again.

Only outermost calls are kept. What the game's step does inside itself happens again when it is called again.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import Enum
from functools import partial, wraps
from sys import getsizeof
from typing import TYPE_CHECKING, Any

import msgspec

from ..errors import HotcueError
from ..runtime.faults import log
from ..runtime.handle import Handle

if TYPE_CHECKING:
    from ..host import Host

GAME, LOAD = "game", "load"
STEPS = (GAME, "tick", "step", "tick_owner")
EVENTS = ("send", "emit")
METHODS = (*STEPS[1:], *EVENTS, "ask", "skip", "attach", "detach", "clear")
_OWNER_FIRST = ("tick_owner", "send", "ask", "skip", "attach", "detach")
_SMALL = frozenset({type(None), bool, int, float})


class Call(msgspec.Struct, gc=False):
    name: str
    # Its arguments: a tuple if they cannot change, or else encoded with the keywords. For a load, the
    # snapshot. An error says why there are none.
    input: tuple[Any, ...] | bytes | HotcueError
    # For each `tick` in it, the lengths of the frames that ran.
    ticks: list[list[float]] = msgspec.field(default_factory=list)
    paused: bool = False
    scale: float = 1.0
    size: int = 0
    keywords: dict[str, Any] | None = None
    raised: str = ""
    seconds: float = 0.0


class Listener:
    def before(self, name: str) -> None:
        """An outermost call is about to be made."""

    def after(self, call: Call) -> None:
        """It has returned or raised."""

    def disturbed(self) -> None:
        """The state no longer follows from the calls."""


class Tape:
    """While anything listens, it stands in front of the host's methods. Otherwise it costs nothing."""

    def __init__(self, host: Host) -> None:
        self._host, self._listeners = host, list[Listener]()
        self._runtime, self._clock = host.runtime, host.runtime.clock
        # What each name of a call leads to, and the methods as the host had them.
        self._functions: dict[str, Callable[..., Any]] = {}
        self._own: dict[str, Callable[..., Any]] = {}
        # Takes the place of the game's steps and events, while a stretch is looped.
        self.stand_in: Callable[[str, Callable[[], Any]], Any] | None = None
        # The call that is under way, and the earlier one that it repeats.
        self._call: Call | None = None
        self._source: Call | None = None
        self._pace = False, 1.0
        self._ticks: list[list[float]] = []
        self._has_loaded = self._is_polling = False
        self._later: list[Callable[[], object]] = []
        self._reported: set[str] = set()

    @property
    def playing(self) -> bool:
        """True inside a call that is being made again, in which a game may want to keep quiet."""
        return self._source is not None

    @property
    def in_call(self) -> bool:
        return self._call is not None

    @property
    def has_step(self) -> bool:
        return GAME in self._functions

    def recorded(self, step: Callable[..., Any]) -> Callable[..., Any]:
        if self.has_step:
            raise HotcueError("this host has a recorded step already. Let that one call the others.")
        return self._wrap(GAME, step)

    def listen(self, listener: Listener) -> None:
        host = self._host
        if not self._listeners:
            self._own = {name: getattr(host, name) for name in METHODS}
            wrapped = {name: self._wrap(name, function) for name, function in self._own.items()}
            self._outermost_tick = wrapped["tick"]
            self._functions |= {"tick": self._tick, LOAD: host.saves.restore}
            vars(host).update(wrapped, tick=self._tick)
            vars(host.saves)["restore"] = self._restore
        self._listeners = [*self._listeners, listener]

    def leave(self, listener: Listener) -> None:
        self._listeners = [each for each in self._listeners if each is not listener]
        if not self._listeners:
            vars(self._host).update(self._own)
            vars(self._host.saves).pop("restore", None)

    def disturb(self) -> None:
        """Say that the state was changed by something that is not recorded, such as a tool or a cheat."""
        for listener in self._listeners:
            listener.disturbed()

    def between_calls(self, work: Callable[[], object]) -> None:
        """Do `work` now, or else when the game's call ends. A call that is made again does not ask twice."""
        if not self.playing or self._is_polling:
            self._later.append(work)
            self._catch_up()

    def report_once(self, topic: str, error: Exception, outcome: str) -> None:
        if topic not in self._reported:
            self._reported.add(topic)
            cause = error.cause if isinstance(error, HotcueError) else f"{error!r}."
            self._host.report(HotcueError(f"{outcome}: {cause}"))

    def snapshot(self) -> bytes | HotcueError:
        try:
            return self._host.snapshot()
        except Exception as error:  # The game's own parts may raise anything.
            return error if isinstance(error, HotcueError) else HotcueError(f"saving raised {error!r}.")

    # Taking down

    def _wrap(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        self._functions[name], runtime = function, self._runtime

        @wraps(function)
        def taken(*args: Any, **kwargs: Any) -> Any:
            if self._call or runtime.depth or not self._listeners:
                return function(*args, **kwargs)
            if self.stand_in and name in (*STEPS, *EVENTS):
                result = self.stand_in(name, partial(self._take, name, args, kwargs))
            else:
                result = self._take(name, args, kwargs)
            if self._later:
                self._catch_up()
            return result

        return taken

    def _catch_up(self) -> None:
        while self._later and not (self._call or self._runtime.depth):
            self._later.pop(0)()

    def _take(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        host, runtime, clock = self._host, self._runtime, self._clock
        for listener in self._listeners:
            listener.before(name)
        size = _size_if_constant([*args, *kwargs.values()] if kwargs else [*args])
        call = Call(name, args, [], host.paused, host.time_scale, size or 0, kwargs or None)
        if size is None:
            call.input, call.keywords = self.encoded(call), None
            call.size = getsizeof(call.input)
        time, frame, turns = clock.time, clock.frame, runtime.ticks
        self._call, self._has_loaded = call, False
        try:
            return self._functions[name](*args, **kwargs)
        except Exception as error:
            call.raised = f"{type(error).__name__}: {error}"
            raise
        except BaseException:
            name = ""  # Cut short by Ctrl-C or by quitting, which will not happen again.
            raise
        finally:
            self._call = None
            # Most steps are as long as the last. Sharing the lists spares the garbage collector.
            call.ticks = self._ticks = self._ticks if call.ticks == self._ticks else call.ticks
            if self._has_loaded:
                call = self._load(self.snapshot())
            else:  # An owner's own turn leaves the clock alone, and counts as a second.
                call.seconds = clock.time - time if clock.frame != frame else runtime.ticks - turns
            for listener in self._listeners if name else ():
                listener.after(call)

    def _tick(self, dt: float | None = None) -> None:
        """Stands for `host.tick`. Inside a call it notes the frames, or runs the recorded ones."""
        call = self._call
        if call is None or self._runtime.depth:
            self._outermost_tick(dt)
            return
        frames = self._clock.log = []
        call.ticks.append(frames)
        try:
            if self._source and len(call.ticks) <= len(self._source.ticks):
                self._tick_as_recorded(self._source.ticks[len(call.ticks) - 1])
            else:
                self._own["tick"](dt)
        finally:
            self._clock.log = None

    def _tick_as_recorded(self, frames: list[float]) -> None:
        host = self._host
        # Whoever watches a loop sees and sets their own pace, and not the recorded one.
        recorded, (host.paused, host.time_scale) = (host.paused, host.time_scale), self._pace
        self._is_polling = True
        try:
            host.poll()
        finally:
            self._is_polling = False
            self._pace, (host.paused, host.time_scale) = (host.paused, host.time_scale), recorded
        for dt in frames:
            self._functions["step"](dt)

    def _restore(self, snapshot: bytes | str, **options: Any) -> Any:
        """A load cannot be made again, since its file may change. The state that it led to is kept."""
        outer, self._call = self._call, self._call or Call(LOAD, b"")
        try:
            extra = self._functions[LOAD](snapshot, **options)
        finally:
            self._call = outer
        self._has_loaded = True
        if not outer:
            self._tell(self._load(self.snapshot()))
        return extra

    def _load(self, snapshot: bytes | HotcueError) -> Call:
        return Call(LOAD, snapshot, size=getsizeof(snapshot))

    def _tell(self, call: Call) -> None:
        for listener in self._listeners:
            listener.after(call)

    # Arguments

    def encoded(self, call: Call) -> bytes | HotcueError:
        if not isinstance(call.input, tuple):
            return call.input
        host, args, kwargs = self._host, call.input, call.keywords
        # While someone holds a reference to it, saves take an object for an owner.
        _owner = call.name in _OWNER_FIRST and args and type(args[0]) is not Handle and host.ref(args[0])
        values = {"arguments": list(args)} | ({"keywords": kwargs} if kwargs else {})
        key = host.saves.key or (self._key if call.name != "attach" else None)
        try:
            return host.saves.encode(values, key)
        except Exception as error:
            what = "the game's step" if call.name == GAME else f"host.{call.name}"
            return HotcueError(f"in a call of {what}, {error}")

    def _key(self, owner: object) -> tuple[Any, ...]:
        """Where the game has no keys, an owner goes by its first behavior."""
        return next(((handle.name, handle.serial) for handle in self._host.handles(owner)), ("", id(owner)))

    def _owner(self, key: Any) -> Any:
        saves = self._host.saves
        if not saves.key:
            return next((h.owner for h in self._host.handles() if (h.name, h.serial) == key), object())
        try:
            owner = saves.owners[key] if isinstance(saves.owners, Mapping) else saves.owners(key)  # type: ignore[misc]
        except (LookupError, TypeError):
            owner = None
        if owner is None:
            raise HotcueError(f"host.saves.owners has no owner with the key {key!r}.")
        return owner

    # Making again

    def prepare(self, call: Call) -> Callable[[], Any]:
        """What makes `call` again. Raises HotcueError if it cannot be made, and then nothing has changed.

        A load is made here, since only making it can tell.
        """
        if isinstance(call.input, HotcueError):
            raise call.input
        if call.name not in self._functions:
            raise HotcueError("it needs the game's step. Hand that to host.recorded when the game is built.")
        if isinstance(call.input, tuple):
            return partial(self._play, call, call.input, call.keywords or {})
        if call.name == LOAD:
            self.restore(call.input)
            return lambda: None
        values = self._host.saves.decode(call.input, self._owner)
        args, kwargs = values.get("arguments"), values.get("keywords", {})
        if type(args) is not list or type(kwargs) is not dict:
            raise HotcueError("its arguments are damaged.")
        return partial(self._play, call, tuple(args), kwargs)

    def _play(self, call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        host = self._host
        self._source, self._pace = call, (host.paused, host.time_scale)
        host.paused, host.time_scale = call.paused, call.scale
        try:
            return self._take(call.name, args, kwargs)
        finally:
            self._source, (host.paused, host.time_scale) = None, self._pace

    def restore(self, snapshot: bytes) -> None:
        """Into code that may have been edited since. A script that has lost its place starts over."""
        self._call = Call(LOAD, snapshot)
        try:
            try:
                self._functions[LOAD](snapshot)
            except HotcueError as error:
                self._functions[LOAD](snapshot, lost_scripts="restart")
                if error.cause not in self._reported:
                    self._reported.add(error.cause)
                    log.warning(
                        "%s. It starts over, if its function is left.", error.cause.partition(". Undo")[0]
                    )
        finally:
            self._call = None
        self._tell(self._load(snapshot))


def _size_if_constant(values: list[Any]) -> int | None:
    """About how many bytes they take, if they are safe to keep without a copy."""
    size = 0
    for value in values:  # It grows.
        if type(value) in _SMALL:
            continue
        if isinstance(value, tuple) and (type(value) is tuple or hasattr(value, "_fields")):
            values += value
        elif type(value) in (str, bytes):
            size += len(value)
        elif not isinstance(value, Enum):
            return None
    return size + 48 * len(values)
