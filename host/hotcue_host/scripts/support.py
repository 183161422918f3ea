"""What rewritten code calls while it runs: see `code.lowering` and `variants`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Iterable
from functools import partial
from itertools import chain
from types import CoroutineType, FrameType, coroutine
from typing import Any

from hotcue._waits import Request, Yield

from ..code.lint import forgotten
from ..code.spilling import Unresumable
from ..state.shapes import MISSING, Layouts
from .loops import Unclear, reiterate


@coroutine
def pending() -> Generator[Any, Any, Any]:
    """Stands in for the wait that a moved script was in. The scheduler still has the real one."""
    return (yield)


@coroutine
def _nothing() -> Generator[Any, Any, None]:
    yield from ()


class _Again(chain[Any]):
    """The rest of a moved loop. Unlike a mod's own `chain`, it is no reason for a generator to stay."""

    __slots__ = ()


class _Unfit(BaseException):
    """A new line above a script's place has failed. No `except Exception` of the script's may catch this."""


class Support:
    def __init__(self) -> None:
        self.dropping = False
        self._tell: Callable[[str, int, str], None] | None = None
        # Whether the running script is to be held at the statement that raised this error.
        self.holds: Callable[[BaseException, FrameType], bool] = lambda error, frame: False

    def builtins(self, layouts: Callable[[], Layouts]) -> dict[str, Any]:
        return {
            "@again": partial(_Again, (None,)),
            "@delegate": lambda value: value if type(value) is CoroutineType else iter(value),
            "@discard": _discard,
            "@dropped": lambda: BaseException if self.dropping else _Unfit,
            "@enumerate": enumerate,
            "@error": sys.exception,
            "@hold": lambda manager, entered=False: Held(self, manager, entered),
            "@leaving": lambda: self.leaving(sys.exception(), sys._getframe(1)),
            "@left_by": _left_by,
            "@reiterate": lambda *arguments: self._reiterate(layouts(), *arguments),
            "@unfit": _Unfit,
        }

    def leaving(self, error: Any, frame: FrameType) -> Any:
        """False if clean-up is to be skipped, because the script is only being moved or held."""
        return False if self.dropping or type(error) is _Unfit or self.holds(error, frame) else error

    def _reiterate(self, layouts: Layouts, made: Any, old: Any, index: int, current: Any = MISSING) -> Any:
        try:
            return reiterate(layouts, made, old, index, current)
        except Unclear as reason:
            if not self._tell:
                raise
            script = sys._getframe(2)
            self._tell(script.f_code.co_filename, script.f_lineno, f"{reason}, so it keeps those that it had")
            return old, index, current

    def prime(self, routine: Any, tell: Callable[[str, int, str], None] | None = None) -> None:
        """Take a routine that `Resumption.begin` made to its wait. Raises `Unresumable`.

        A load has no old code to stay in. With `tell`, a loop keeps its old items if the new are unclear.
        """
        self._tell = tell
        try:
            routine.send(None)
        except _Unfit as unfit:
            cause = unfit.__context__
            reason = cause if isinstance(cause, Unresumable) else f"a new line above it failed with {cause!r}"
            raise Unresumable(str(reason)) from None

    def drop(self, routines: Iterable[Any]) -> None:
        """End coroutines or generators without running their `finally` blocks."""
        before, self.dropping = self.dropping, True
        try:
            for routine in routines:
                routine.close()
        finally:
            self.dropping = before


class Held:
    """A context manager that can be taken up after it was entered, and dropped without being left."""

    def __init__(self, support: Support, manager: Any, entered: bool) -> None:
        self._support, self._manager, self._entered = support, manager, entered

    def _call(self, method: str, *arguments: Any) -> Any:
        if not hasattr(type(self._manager), method):
            raise TypeError(
                f"{type(self._manager).__name__!r} object does not support the context manager protocol"
            )
        return getattr(self._manager, method)(*arguments)

    def __enter__(self) -> Any:
        return None if self._entered else self._call("__enter__")

    def __exit__(self, cls: Any, error: Any, traceback: Any) -> Any:
        skip = error is not None and self._support.leaving(error, sys._getframe(1)) is False
        return None if skip else self._call("__exit__", cls, error, traceback)

    def __aenter__(self) -> Any:
        return _nothing() if self._entered else self._call("__aenter__")

    def __aexit__(self, cls: Any, error: Any, traceback: Any) -> Any:
        skip = error is not None and self._support.leaving(error, sys._getframe(1)) is False
        return _nothing() if skip else self._call("__aexit__", cls, error, traceback)


class Handover:
    """Gives a moved script something that it was awaiting, and that is under way already.

    Closing the old script would close that too, so the old one is kept until it has ended.
    """

    __hotcue_state__ = True  # So that a swap looks behind it for old code.

    def __init__(self, support: Support, handed_over: Any) -> None:
        self._support, self.handed_over = support, handed_over
        self._reached = False
        # None until the move is certain: until then, what is handed over is not this object's to close.
        self.old_script: Any = None

    def take_over_from(self, script: Any, former: object) -> None:
        """`former` is what `script` awaited. An earlier handover passes its duty on, so none pile up."""
        self.old_script = script
        if type(former) is Handover:
            self.old_script, former.old_script = former.old_script, None
            self._support.drop([script])

    def __await__(self) -> Any:
        return self

    __iter__ = __await__

    def __next__(self) -> Any:
        return self.send(None)

    def send(self, value: Any) -> Any:
        if not self._reached:
            self._reached = True
            return None
        inner = self.handed_over
        return self._relay(inner.send, value) if hasattr(inner, "send") else self._relay(next, inner)

    def throw(self, *error: Any) -> Any:
        return self._relay(getattr(self.handed_over, "throw", pending().throw), *error)

    def close(self) -> None:
        if self.old_script is not None:
            try:
                getattr(self.handed_over, "close", tuple)()
            finally:
                self._release()

    def _relay(self, method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except BaseException:
            self._release()
            raise

    def _release(self) -> None:
        old, self.old_script = self.old_script, None
        self._support.drop([] if old is None else [old])


class Awaiting:
    """Lets a coroutine await a generator, as it did through some object's `__await__`."""

    def __init__(self, generator: Any) -> None:
        self._generator = generator

    def __await__(self) -> Any:
        return self._generator


def _left_by(why: Any, kind: str) -> bool:
    if isinstance(why, BaseException):
        raise why
    return why is not None and why[0] == kind


def _discard(value: object) -> None:
    if isinstance(value, CoroutineType) and value.cr_frame and not value.cr_suspended:
        value.close()
        raise forgotten(f"{value.__name__}(...)")
    if isinstance(value, Request | Yield):
        raise forgotten("this call")
