"""What scripts await. Each is plain data that it yields to the host, which does the waiting."""

from __future__ import annotations

from contextvars import ContextVar

from ._typing import Generic, TypeVar
from .easing import linear

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Generator
    from typing import Any

    from ._events import Event

T = TypeVar("T")


class Cancelled(BaseException):
    """Raised at a script's `await` when it is cancelled or its behavior is detached."""


class Request(Generic[T]):
    __slots__ = ()

    def __await__(self) -> Generator[Any, Any, T]:
        return (yield self)  # type: ignore[no-any-return]


class Action(Request[T]):
    """Something that takes several frames. A game's API returns one to be awaited.

    Keep its progress in attributes: they are carried through swaps and saves.
    """

    result: T = None  # type: ignore[assignment]

    def update(self, dt: float) -> bool:
        """Advance by `dt` and return True when finished. Called with 0 when awaited, then once a frame."""
        raise NotImplementedError(f"{type(self).__name__} needs an update(self, dt) method")

    def skip(self) -> bool:
        """Finish now, as if watched, and return True. By default it cannot be skipped, like a choice."""
        return False

    def cancel(self) -> None:
        """Tidy up: the script that awaited this has ended early."""


class Yield(list):  # type: ignore[type-arg]
    """Yields its one item, by the quickest way there is: no Python frame, and no slot wrapper."""

    __slots__ = ()
    __await__: Any = list.__reversed__


NEXT_FRAME = Ellipsis


class NextFrame(Yield):
    __slots__ = ()
    __await__: Any = [NEXT_FRAME].__reversed__  # Bound already, which is a tenth of a wake.


_NEXT_FRAME: Yield = NextFrame([NEXT_FRAME])
# Only a memo: a wait has no state, and making one costs more than waking a script does.
_sleeps: dict[float, Yield] = {}
_last_sleep = 0.0, _NEXT_FRAME


if TYPE_CHECKING:

    def next_frame() -> Awaitable[None]:
        """Wait until the next frame."""

else:
    # A builtin that returns a constant, since a call of a Python function is an eighth of a wake.
    next_frame = ContextVar("next_frame", default=_NEXT_FRAME).get


def wait(seconds: float) -> Awaitable[None]:
    """Wait for `seconds` of game time. Waits in a row add up exactly, whatever the frame rate."""
    global _last_sleep
    last, request = _last_sleep
    if seconds is not last:  # A crowd waits at one line, and hashing a float is slow.
        _last_sleep = seconds, (request := _sleeps.get(seconds) or _sleep(seconds))
    return request


def _sleep(seconds: float) -> Yield:
    if not (seconds > 0.0 or seconds <= 0.0):
        raise ValueError(f"cannot wait for {seconds} seconds")
    if len(_sleeps) >= 250:
        _sleeps.clear()
    return _sleeps.setdefault(seconds, Yield([float(seconds)]) if seconds > 0.0 else _NEXT_FRAME)


class WaitFor(Request["Event | None"]):
    def __init__(self, name: str, timeout: float | None) -> None:
        self.name, self.timeout = name, timeout


def wait_for(event_name: str | type[Event], timeout: float | None = None) -> Awaitable[Event | None]:
    """Wait for an event sent to this owner or emitted to all. Gives the event, or None on time-out."""
    name = event_name if isinstance(event_name, str) else getattr(event_name, "name", None)
    if not isinstance(name, str):
        raise TypeError(
            f"wait_for needs an event's name or class, not {event_name!r}. For a condition, use until"
        )
    return WaitFor(name, None if timeout is None else float(timeout))


class Until(Action[None]):
    def __init__(self, predicate: Callable[[], object], finish: Callable[[], object] | None) -> None:
        self.predicate, self.finish = predicate, finish

    def update(self, dt: float) -> bool:
        return bool(self.predicate())

    def skip(self) -> bool:
        if self.finish is None:
            return self.update(0.0)
        self.finish()
        return True


def until(predicate: Callable[[], object], *, skip: Callable[[], object] | None = None) -> Awaitable[None]:
    """Wait until `predicate()` is true, looking now and once a frame. Skipping calls `skip`, if given."""
    if not callable(predicate):
        raise TypeError(f"until needs a function, not {predicate!r}: write until(lambda: ...)")
    return Until(predicate, skip)


class Tween(Action[None]):
    def __init__(
        self,
        apply: Callable[[Any], object],
        start: Any,
        end: Any,
        seconds: float,
        ease: Callable[[float], float],
    ) -> None:
        self.apply, self.start, self.end, self.seconds, self.ease = apply, start, end, seconds, ease
        self.elapsed = 0.0

    def update(self, dt: float) -> bool:
        self.elapsed += dt
        if self.elapsed >= self.seconds - 1e-7:
            return self.skip()
        self.apply(_between(self.start, self.end, self.ease(self.elapsed / self.seconds)))
        return False

    def skip(self) -> bool:
        self.apply(self.end)
        return True


def _between(start: Any, end: Any, share: float) -> Any:
    if isinstance(start, tuple | list):
        return tuple(_between(a, b, share) for a, b in zip(start, end, strict=True))
    return start + (end - start) * share


def tween(
    apply: Callable[[T], object], start: T, end: T, seconds: float, ease: Callable[[float], float] = linear
) -> Awaitable[None]:
    """Call `apply(value)` each frame as the value (a number, tuple or vector) goes from `start` to `end`."""
    if not callable(apply):
        raise TypeError(
            f"tween needs a function to give each value to, not {apply!r}: write lambda value: ..."
        )
    # A copy of `start`, which may be the very vector or list that `apply` alters.
    return Tween(apply, _between(start, end, 0.0), end, float(seconds), ease)


class Branches(Request["Any"]):
    def __init__(self, branches: tuple[Awaitable[Any], ...], first_wins: bool) -> None:
        self.branches, self.first_wins = branches, first_wins


def together(*branches: Awaitable[Any]) -> Awaitable[list[Any]]:
    """Run all at once, and give their results in order when the last has ended."""
    return Branches(branches, first_wins=False)


def race(*branches: Awaitable[Any]) -> Awaitable[tuple[int, Any]]:
    """Run all at once. When one ends, cancel the rest and give `(its index, its result)`."""
    if not branches:
        raise ValueError("race needs at least one thing to wait for")
    return Branches(branches, first_wins=True)


class Mark(Request[None]):
    def __init__(self, name: str) -> None:
        self.name = name


def mark(name: str) -> Awaitable[None]:
    """Name this place, for `skip(to=name)` and as a landmark for swaps. It takes no time."""
    return Mark(name)
