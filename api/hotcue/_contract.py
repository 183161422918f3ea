"""The whole contract between a host and a behavior."""

from __future__ import annotations

from ._typing import Protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from builtins import property as service
    from collections.abc import Awaitable, Callable, Generator
    from random import Random
    from typing import Any

    from ._events import Event
else:

    class service:
        """A property that a game's API may shadow with an attribute of its own."""

        def __init__(self, read):
            self.read, self.__doc__ = read, read.__doc__

        def __get__(self, api, cls=None):
            return self if api is None else self.read(api)


class Behavior(Protocol):
    """What `CreateInstance()` returns. No base class is needed, and every method is optional.

    A wrapper, `CreateInstance(inner)`, is handed an object with exactly this shape.
    """

    def Initialize(self, api: Any) -> None:
        """Once, inside `attach`. A swap or a load does not call it again."""

    def Run(self, dt: float) -> None:
        """Every frame. `Run(self)` works too, and `async def Run(self)` is a script."""

    def OnEvent(self, event: Event) -> Any:
        """For each event. What it returns answers `host.ask`."""

    def Shutdown(self, reason: str = "detached") -> None:
        """Once, when the behavior is detached. `Shutdown(self)` works too."""


class Ref:
    """An opaque, savable reference to an owner. It is false once the owner is gone."""

    __slots__ = ()


class Script(Protocol):
    """A started script or timer. Awaiting it waits for its end and gives its result."""

    __slots__ = ()

    done: bool
    result: Any

    def cancel(self) -> None:
        """End it now. Its `finally` blocks run."""

    def skip(self, to: str | None = None) -> bool:
        """Fast-forward to the end, or to `await mark(to)`. False if it stopped short of that."""

    def __await__(self) -> Generator[Any, Any, Any]: ...


class Log(Protocol):
    """A `logging.Logger` that names the behavior and its owner. Calling it logs at INFO."""

    def __call__(self, message: object, *args: object) -> None: ...
    def debug(self, message: object, *args: object) -> None: ...
    def info(self, message: object, *args: object) -> None: ...
    def warning(self, message: object, *args: object) -> None: ...
    def error(self, message: object, *args: object) -> None: ...


class GameAPI:
    """The base of a game's API. Its public members are all that a behavior is handed.

    The host binds these services after the game's factory returns, so a subclass needs no
    `super().__init__()`.
    """

    __slots__ = ("_hotcue",)
    _hotcue: Any

    @service
    def me(self) -> Ref:
        """This behavior's owner, as a reference that can be stored, sent and saved."""
        return self._hotcue.ref  # type: ignore[no-any-return]

    @service
    def time(self) -> float:
        """Seconds of game time since the host started."""
        return self._hotcue.time  # type: ignore[no-any-return]

    @service
    def random(self) -> Random:
        """This instance's own random stream, which follows from the host's seed."""
        return self._hotcue.random  # type: ignore[no-any-return]

    @service
    def log(self) -> Log:
        """This instance's logger."""
        return self._hotcue.log  # type: ignore[no-any-return]

    def send(self, to: object, event: str | Event, /, **payload: Any) -> None:
        """Queue an event for one owner. It arrives at the start of the next frame."""
        self._hotcue.runtime.events.post(self._hotcue, to, event, payload)

    def emit(self, event: str | Event, /, **payload: Any) -> None:
        """Queue an event for every listener. It arrives at the start of the next frame."""
        self._hotcue.runtime.events.post(self._hotcue, ..., event, payload)

    def start(self, script: Awaitable[Any]) -> Script:
        """Begin `script` when scripts next wake. It ends when this behavior is detached."""
        return self._hotcue.start(script)  # type: ignore[no-any-return]

    def after(
        self, seconds: float, callback: Callable[..., object], /, *args: Any, repeat: bool = False
    ) -> Script:
        """Call `callback(*args)` after `seconds` of game time; with `repeat`, at that interval."""
        return self._hotcue.after(seconds, callback, args, repeat)  # type: ignore[no-any-return]

    def detach(self, reason: str = "detached") -> None:
        """End this behavior. Shutdown is called at the end of the frame."""
        self._hotcue.detach(reason)
