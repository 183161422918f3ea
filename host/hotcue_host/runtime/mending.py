"""What becomes of a script that fails: it is held until an edit mends it, or else it cleans up and ends."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from types import FrameType
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from ..scripts import holding
from ..scripts.frames import Sites, stack_of
from ..scripts.reviving import revive
from .script import HELD, READY, Script

if TYPE_CHECKING:
    from ..code.source import Source
    from .handle import Handle
    from .runtime import Runtime
    from .scheduler import Scheduler

_VERDICT, _LEFT = "_hotcue_held", "_hotcue_left"


class Mending:
    def __init__(self, runtime: Runtime, watching: bool) -> None:
        self._runtime, self._watching = runtime, watching
        # The code that a fault would take its behavior back to. The swap layer fills this in.
        self.fallback: Callable[[Handle, BaseException], Iterable[Source]] = lambda handle, error: ()
        # Generators that a fault has ended, each with what the next swap is to put in its place, if anything.
        self._ended: WeakKeyDictionary[Any, tuple[Any, Handle | None]] = WeakKeyDictionary()
        runtime.support.holds = self._will_hold

    def _may_hold(self, script: Script, error: BaseException) -> bool:
        runtime = self._runtime
        cancelling = runtime.scheduler.skipping is not None and runtime.scheduler.skipping.cancelling
        if cancelling or script.handle.ended or not runtime.is_fault(error):
            return False
        return self._watching or runtime.on_probation(script.handle, error)

    def _will_hold(self, error: BaseException, frame: FrameType) -> bool:
        """Asked by each `finally` and `with` on the way out. The first answer stands for the rest."""
        if not frame.f_code.co_flags & inspect.CO_COROUTINE:
            return False
        script, sites = _script_running(frame, self._runtime.scheduler), Sites(self._runtime.loader)
        if _VERDICT not in vars(error):
            wanted = script is not None and self._may_hold(script, error)
            vars(error)[_VERDICT] = wanted and holding.would_escape(
                sites, error, frame, _parents_frames(script)
            )
        before = self.fallback(script.handle, error) if script and vars(error)[_VERDICT] else ()
        if before and (block := holding.added_block(sites, error, frame, before)):
            # This is its last chance, since the rollback will take it away.
            vars(error).setdefault(_LEFT, []).append((frame, block))
            return False
        return bool(vars(error)[_VERDICT])

    def hold(self, script: Script, error: BaseException) -> bool:
        sites = Sites(self._runtime.loader)
        verdict = vars(error).pop(_VERDICT, None)
        if verdict is None:
            verdict = self._may_hold(script, error) and not holding.caught_in(
                sites, _parents_frames(script), error
            )
        if not verdict:
            return False
        try:
            script.coro = holding.hold(sites, error, vars(error).pop(_LEFT, ()))
        except Exception:  # Whatever the reason, the script's own error is the one to report.
            return False
        script.request = HELD
        self._runtime.fail(script.handle, error, "The script waits at this line until it is mended.")
        if not script.handle.parked:  # It goes on once the edit has been taken back.
            self._runtime.afterwards.append(lambda: self.release(script.handle, self._runtime.scheduler))
        return True

    def keep_generators(self, handle: Handle | None, error: BaseException) -> str:
        """Gives a sentence for the author about any that cannot go on."""
        runtime, lost = self._runtime, ""
        with suppress(Exception):  # The mod's own error is the one to report.
            for old, new in revive(
                Sites(runtime.loader), runtime.support, runtime.loader.layouts(), error, self._ended
            ):
                self._ended[old] = new, handle
                if new is None:
                    lost = f" The generator {old.__name__} has ended, and only a restart brings it back."
        return lost

    def successors(self) -> list[tuple[Any, Any]]:
        # A successor may hold its instance, and so the key, which then never goes by itself.
        for old in [old for old, (_, handle) in self._ended.items() if handle and handle.ended]:
            del self._ended[old]
        return [(old, new) for old, (new, _) in self._ended.items() if new is not None]

    def give_up(self, script: Script, error: BaseException) -> None:
        if self._runtime.is_fault(error):
            _start_again(script)
        self._runtime.fail(script.handle, error)

    def parked(self, handle: Handle) -> None:
        """With nobody to mend the fault, scripts that hold something, such as the controls, let go of it."""
        if not self._watching:
            sites = Sites(self._runtime.loader)
            for script in handle.scripts:
                if (
                    not script.done
                    and not script.is_running
                    and holding.cleans_up(sites, stack_of(script.coro))
                ):
                    while script.parent:
                        script = script.parent
                    script.cancel()
                    _start_again(script)

    def release(self, handle: Handle, scheduler: Scheduler) -> None:
        for script in handle._scripts:
            if script.request is HELD:
                scheduler.file(script, READY, scheduler.now)


def _start_again(script: Script) -> None:
    """A `Run` that a fault has ended starts from its top when the instance revives."""
    for layer in script.handle.layers:
        if layer.script is script:
            layer.script = None


def _script_running(frame: FrameType, scheduler: Scheduler) -> Script | None:
    """Read from the scheduler's frame, since noting it at each wake would slow every script."""
    suspendable = inspect.CO_COROUTINE | inspect.CO_GENERATOR
    waker = next(
        (outer for outer in holding.callers_of(frame) if not outer.f_code.co_flags & suspendable), None
    )
    held = waker.f_locals if waker else {}
    script = (
        scheduler.waking.in_lane()
        if "lane" in held and held.get("self") is scheduler.waking
        else held.get("script")
    )
    return script if isinstance(script, Script) else None


def _parents_frames(script: Script | None) -> Iterator[FrameType]:
    while script and (script := script.parent):
        yield from stack_of(script.coro)
