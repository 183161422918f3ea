"""Takes down the calls by which a game drives its host, and makes them again.

Only outermost calls are kept. What the game's step does inside itself happens again when it is called again.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import partial, wraps
from sys import getsizeof
from typing import TYPE_CHECKING, Any, Protocol

from ..errors import HotcueError
from ..hooks import hookimpl
from ..runtime.faults import log
from ..runtime.handle import Handle
from ..state.shapes import ATOMS

if TYPE_CHECKING:
    from ..host import Host

GAME, LOAD = "game", "load"
STEPS = (GAME, "tick", "step", "tick_owner")
EVENTS = ("send", "emit")
METHODS = (*STEPS[1:], *EVENTS, "ask", "skip", "attach", "detach", "clear")
_OWNER_FIRST = ("tick_owner", "send", "ask", "skip", "attach", "detach")
Arguments = tuple[tuple[Any, ...], dict[str, Any]]


@dataclass(slots=True)
class Call:
    name: str
    # Its arguments: as they are if they cannot change, else encoded. For a load, the snapshot.
    # An error says why there are none.
    input: Arguments | bytes | HotcueError
    paused: bool = False
    scale: float = 1.0
    # For each `tick` in it, the lengths of the frames that ran.
    ticks: list[list[float]] = field(default_factory=list)
    raised: str = ""
    size: int = 0
    seconds: float = 0.0


class Listener(Protocol):
    def before(self) -> None: ...
    def after(self, call: Call) -> None: ...


class Tape:
    """While anything listens, it stands in front of the host's methods. Otherwise it costs nothing."""

    def __init__(self, host: Host) -> None:
        self._host, self._listeners = host, list[Listener]()
        self._functions: dict[str, Callable[..., Any]] = {}
        # Takes the place of the game's steps and events, while a stretch is looped.
        self.stand_in: Callable[[str, Callable[[], Any]], Any] | None = None
        # The call that is under way, and the earlier one that it repeats.
        self._call: Call | None = None
        self._source: Call | None = None
        self._frames: list[float] | None = None
        self._pace = False, 1.0
        self._turns, self._has_loaded, self._is_polling = 0, False, False
        self._later: list[Callable[[], object]] = []
        self._reported: set[str] = set()

    @property
    def playing(self) -> bool:
        """True inside a call that is being made again, in which a game may want to keep quiet."""
        return self._source is not None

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
            for name in METHODS:
                setattr(host, name, self._wrap(name, getattr(host, name)))
            self._functions[LOAD] = host.saves.restore
            vars(host.saves)["restore"] = self._restore
            host.extensions.register(self)
        self._listeners = [*self._listeners, listener]

    def leave(self, listener: Listener) -> None:
        self._listeners = [each for each in self._listeners if each is not listener]
        if not self._listeners:
            vars(self._host).update({name: self._functions[name] for name in METHODS})
            vars(self._host.saves).pop("restore", None)
            self._host.extensions.unregister(self)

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
        self._functions[name], runtime = function, self._host.runtime

        @wraps(function)
        def taken(*args: Any, **kwargs: Any) -> Any:
            if self._call or runtime.depth or not self._listeners:
                inside_step = name == "tick" and self._call and not runtime.depth
                return self._tick(*args, **kwargs) if inside_step else function(*args, **kwargs)
            if self.stand_in and name in (*STEPS, *EVENTS):
                result = self.stand_in(name, partial(self._take, name, args, kwargs))
            else:
                result = self._take(name, args, kwargs)
            if self._later:
                self._catch_up()
            return result

        return taken

    def _catch_up(self) -> None:
        while self._later and not (self._call or self._host.runtime.depth):
            self._later.pop(0)()

    def _take(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        host = self._host
        for listener in self._listeners:
            listener.before()
        call = Call(name, (args, kwargs), host.paused, host.time_scale)
        size = _size_if_constant((*args, *kwargs.values()) if kwargs else args)
        if size is None:
            call.input = self.encoded(call)
            size = getsizeof(call.input)
        call.size, time, frame = size, host.time, host.frame
        self._call, self._turns, self._has_loaded = call, 0, False
        try:
            return (self._tick if name == "tick" else self._functions[name])(*args, **kwargs)
        except Exception as error:
            call.raised = f"{type(error).__name__}: {error}"
            raise
        except BaseException:
            name = ""  # Cut short by Ctrl-C or by quitting, which will not happen again.
            raise
        finally:
            self._call = None
            call.seconds = host.time - time if host.frame != frame else self._turns
            if name:
                self._tell(self._load(self.snapshot()) if self._has_loaded else call)

    def _tick(self, *args: Any, **kwargs: Any) -> None:
        assert self._call
        host, ticks = self._host, self._call.ticks
        given = self._source.ticks[len(ticks) : len(ticks) + 1] if self._source else None
        self._frames = []
        ticks.append(self._frames)
        try:
            if not given:
                self._functions["tick"](*args, **kwargs)
                return
            # Whoever watches a loop sees and sets their own pace, and not the recorded one.
            recorded, (host.paused, host.time_scale) = (host.paused, host.time_scale), self._pace
            self._is_polling = True
            host.poll()
            self._pace, (host.paused, host.time_scale) = (host.paused, host.time_scale), recorded
            self._is_polling = False
            for dt in given[0]:
                self._functions["step"](dt)
        finally:
            self._frames, self._is_polling = None, False

    @hookimpl
    def hotcue_after_frame(self, dt: float) -> None:
        self._turns += 1
        if self._frames is not None:
            self._frames.append(dt)
        elif self._call is None:
            cause = "the game looked `host.tick` up earlier, and its frames go unseen. Switch this on first."
            self._tell(Call("tick", HotcueError(cause), seconds=dt))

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
        host, (args, kwargs) = self._host, call.input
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
            return partial(self._play, call, *call.input)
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
                    log.warning("%s. It starts over.", error.cause.partition(". Undo")[0])
        finally:
            self._call = None
        self._tell(self._load(snapshot))


def _size_if_constant(values: tuple[Any, ...]) -> int | None:
    """About how many bytes they take, if they are safe to keep without a copy."""
    size = 32 * len(values)
    for value in values:
        cls = type(value)
        if cls is str or cls is bytes:
            size += len(value)
        elif cls not in ATOMS and not isinstance(value, Enum):
            is_tuple = cls is tuple or (isinstance(value, tuple) and hasattr(cls, "_fields"))
            if not is_tuple or (inner := _size_if_constant(value)) is None:
                return None
            size += 64 + inner
    return size
