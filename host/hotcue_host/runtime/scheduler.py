"""Starts scripts, files each under what it waits for, and ends them."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from types import CoroutineType, GeneratorType
from typing import TYPE_CHECKING, Any

from hotcue import Cancelled
from hotcue._waits import NEXT_FRAME, Action, Branches, Mark, Request, Tween, WaitFor, Yield

from ..errors import HotcueError
from .clock import SLACK
from .faults import ASYNCIO_ADVICE, name_of
from .queues import Queues, is_timed
from .script import DOOMED, JOINED, READY, RUNNING, SLEEP, Joining, OneWait, Script, Timer
from .skipping import Skip
from .waking import Deliver, Waking, scripts_of

if TYPE_CHECKING:
    from .handle import Handle, Ref
    from .runtime import Runtime

# Scripts that start scripts in a loop would otherwise double for ever.
MOST_STARTS = 200_000
# How many waits in a row may be over at once, before the script is taken to be in a loop of them.
MOST_ANSWERS = 100_000
_NEVER_WAITS = (
    "this loop awaits only things that are over at once, so the frame never ends. Add `await next_frame()`."
)


class Scheduler:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.queues = runtime, Queues()
        # The clock's time, except that it runs ahead during a skip.
        self.now = self.dt = 0.0
        self.passes = 0
        self.skipping: Skip | None = None
        self._doomed: list[Script] = []
        self._starts = 0
        self.waking = Waking(self)

    def start(self, handle: Handle, awaitable: Any, parent: Script | None = None) -> Script:
        if isinstance(awaitable, Yield | Request | Script):
            awaitable = OneWait(awaitable[0] if isinstance(awaitable, Yield) else awaitable)
        elif inspect.iscoroutinefunction(awaitable):
            awaitable = awaitable()
        elif not inspect.isawaitable(awaitable):
            raise _not_a_script(awaitable)
        elif not isinstance(awaitable, CoroutineType):
            awaitable = _awaiting(awaitable)
        elif awaitable.cr_suspended or awaitable.cr_running:
            raise HotcueError(f"this call of {awaitable.__name__} has been started already. Call it again.")
        try:
            self._count_start(handle)
        except HotcueError:
            awaitable.close()
            raise
        return self._add(Script(handle, awaitable, parent), READY, 0.0)

    def after(self, handle: Handle, seconds: float, timer: Timer) -> Script:
        self._count_start(handle)
        return self._add(Script(handle, timer), SLEEP if seconds > 0 else NEXT_FRAME, float(seconds))

    def _count_start(self, handle: Handle) -> None:
        self._starts += 1
        if self.runtime.in_frame and handle.behavior.is_storm(self._starts, MOST_STARTS):
            cause = f"more than {MOST_STARTS:,} scripts and timers were started in one frame."
            raise HotcueError(f"{cause} Does one start itself?")

    def _add(self, script: Script, request: Any, seconds: float) -> Script:
        handle = script.handle
        if handle.ended and not self.skipping:
            script.coro.close()
            script.coro, script.done = None, True
        else:
            handle._scripts[script] = None
            self.file(script, request, (self.now if handle.frozen_at is None else handle.frozen_at) + seconds)
        return script

    def file(self, script: Script, request: Any, due: float) -> None:
        script.request, script.due, script.cohort = request, due, None
        if script.handle.frozen_at is None:
            script.active_for = script.handle.behavior
            self.queues.add(script)
            self.rewire(script)
            if due <= self.now + SLACK:
                self.waking.note_late(script)
        if self.skipping:
            self.skipping.filed(script)

    def rewire(self, script: Script) -> None:
        if (place := self.queues.each_frame.get(script)) is not None:
            wake = script.coro.send if script.request is NEXT_FRAME else partial(self._poll, script)
            self.queues.lanes[script.handle.behavior].wakes[place] = wake

    def freeze(self, handle: Handle) -> None:
        if handle.frozen_at is None:
            handle.frozen_at = self.now
            for script in handle._scripts:
                script.active_for = None
                self.queues.remove(script)

    def thaw(self, handle: Handle) -> None:
        if handle.frozen_at is not None:
            lost, handle.frozen_at = self.now - handle.frozen_at, None
            for script in handle._scripts:
                if isinstance(script.request, Script) and script.request.done:
                    script.request, script.result = READY, script.request.result
                self.file(script, script.request, script.due + lost)

    def shift(self, scripts: Iterable[Script], seconds: float) -> None:
        for script in scripts:
            if is_timed(script):
                self.queues.remove(script)
                self.file(script, script.request, script.due + seconds)

    def advance_owner(self, owner: Ref, dt: float) -> None:
        owner._lead += dt
        self.shift([script for script in scripts_of(owner) if script.handle.frozen_at is None], -dt)

    def wake(self, dt: float, deliver: Deliver, owner: Ref | None) -> None:
        """Deliver the frame's events, and then wake the scripts whose waits are over."""
        self.dt, self._starts = dt, 0
        self.passes += 1
        self.waking.wake(deliver, owner)
        self.bury()

    def _poll(self, script: Script, nothing: None) -> Any:
        action = script.request
        try:
            finished = action.update(self.dt)
        except BaseException as error:
            self.resume(script, self.now, error=error)
        else:
            if finished and script.request is action:
                spare = max(0.0, action.elapsed - action.seconds) if isinstance(action, Tween) else 0.0
                self.resume(script, self.now - spare, action.result)
        return NEXT_FRAME

    def resume(
        self, script: Script, time: float, value: Any = None, error: BaseException | None = None
    ) -> None:
        """Run `script` to its next wait, which is counted from `time`."""
        if script.done:
            return
        self.queues.remove(script)
        script.request, script.result = RUNNING, None
        if type(value) is _Failure:
            value, error = None, value.error
        try:
            request = script.coro.send(value) if error is None else script.coro.throw(error)
        except BaseException as end:
            self.ended(script, end, time)
        else:
            self.follow(script, request, time)

    def follow(self, script: Script, request: Any, time: float) -> None:
        """File `script` under what it has asked for. What is over at once is answered at once."""
        answers = 0
        while script.request is not DOOMED:
            script.request, error, value = RUNNING, None, None
            try:
                if self._begin(script, request, time):
                    return
                value = [] if isinstance(request, Branches) else getattr(request, "result", None)
                time += max(0.0, request.seconds) if isinstance(request, Tween) else 0.0
                if (answers := answers + 1) > MOST_ANSWERS:
                    raise HotcueError(_NEVER_WAITS)
            except BaseException as failure:
                error = failure
            if script.request is DOOMED:
                return
            try:
                request = script.coro.send(value) if error is None else script.coro.throw(error)
            except BaseException as end:
                return self.ended(script, end, time)

    def _begin(self, script: Script, request: Any, time: float) -> bool:
        """False if there is nothing to wait for."""
        if type(request) is float:
            self.file(script, SLEEP, time + request)
        elif request is NEXT_FRAME or (isinstance(request, Script) and not request.done):
            self.file(script, request, self.now)
        elif isinstance(script.coro, Timer):  # Its callback has given something to await.
            self.start(script.handle, request)
            return self._begin(script, script.coro.again(), time)
        elif isinstance(request, WaitFor):
            self.file(script, request, max(time + (request.timeout or 0.0), self.now + 2 * SLACK))
        elif isinstance(request, Action):
            if request.update(self.now - time if isinstance(request, Tween) else 0.0):
                return False
            if script.request is not DOOMED:
                self.file(script, request, self.now)
        elif isinstance(request, Branches) and request.branches:
            self._branch(script, request, time)
        elif isinstance(request, Mark) and self.skipping and self.skipping.stops_at(request.name):
            self.file(script, READY, self.now)
        elif isinstance(request, Mark | Script | Branches):
            return False
        else:
            getattr(request, "cancel", tuple)()
            raise HotcueError(ASYNCIO_ADVICE)
        return True

    def _branch(self, script: Script, request: Branches, time: float) -> None:
        branches: list[Script] = []
        try:
            for each in request.branches:
                branches.append(self.start(script.handle, each, script))
        except BaseException:
            for branch in branches:
                self.cancel(branch)
            for each in request.branches[len(branches) + 1 :]:
                getattr(each, "close", tuple)()
            raise
        self.file(script, Joining(branches, request.first_wins), time)
        for branch in branches:
            if branch.request is READY and (script.handle.frozen_at is None or self.skipping):
                self.resume(branch, time)

    def ended(self, script: Script, end: BaseException, time: float) -> None:
        failed = not isinstance(end, StopIteration | Cancelled)
        if (
            failed
            and isinstance(script.coro, Timer)
            and script.coro.interval is not None
            and script.request is not DOOMED
        ):
            self.follow(script, script.coro.again(), time)
            self.runtime.fail(script.handle, end)
            return
        if failed and script.request is not DOOMED and self.runtime.mending.hold(script, end):
            return
        parent = script.parent if script.parent and isinstance(script.parent.request, Joining) else None
        self._finish(script, end.value if isinstance(end, StopIteration) else None, time)
        if parent:
            self._branch_ended(parent, script, end if failed else None, time)
        elif failed:
            self.runtime.mending.give_up(script, end)

    def _finish(self, script: Script, result: Any, time: float) -> None:
        self.queues.remove(script)
        script.done, script.result, script.request, script.coro = True, result, None, None
        script.handle._scripts.pop(script, None)
        for waiter in list(self.queues.waiting.get(script, ())):
            self.queues.remove(waiter)
            waiter.result = result
            self.file(waiter, JOINED, max(time, waiter.due))

    def _branch_ended(self, parent: Script, branch: Script, error: BaseException | None, time: float) -> None:
        joining = parent.request
        if not (error or joining.first_wins or all(other.done for other in reversed(joining.branches))):
            return
        parent.request = RUNNING
        for other in joining.branches:
            self.cancel(other)
        if joining.first_wins:
            value: Any = (joining.branches.index(branch), branch.result)
        else:
            value = [other.result for other in joining.branches]
        parent.result = _Failure(error) if error else value
        if parent.request is not DOOMED:
            self.file(parent, JOINED, time)

    def cancel(self, script: Script) -> None:
        if script.done or script.request is DOOMED:
            return
        self.queues.remove(script)
        if script.is_running:
            script.request = DOOMED
            self._doomed.append(script)
        else:
            self._unwind(script)

    def bury(self) -> None:
        """Finish cancelling the scripts that were running when they were cancelled."""
        while self._doomed:
            self._unwind(self._doomed.pop(0))

    def _unwind(self, script: Script) -> None:
        """A `finally` that waits is fast-forwarded, so that all of it runs."""
        for _ in range(8):
            if script.done:
                return
            self.queues.remove(script)
            request, script.request = script.request, RUNNING
            for branch in request.branches if isinstance(request, Joining) else ():
                self.cancel(branch)
            if isinstance(request, Action):
                self.runtime.guard(script.handle, request.cancel)
            if script.coro is not None and not getattr(script.coro, "cr_suspended", True):
                script.coro.close()
                self.ended(script, Cancelled(), self.now)
            elif not script.done:
                Skip(self, [script], cancelling=True).run(Cancelled())
        if not script.done:
            with suppress(Exception):  # It catches every cancellation. GeneratorExit may get past that.
                script.coro.close()
            self.runtime.support.drop([script.coro])
            self.ended(script, Cancelled(), self.now)

    def skip(self, scripts: list[Script], to: str | None) -> bool:
        with self.runtime:
            return Skip(self, scripts, to).run()


class _Failure:
    """A branch's error, on its way to the script that awaits the branches."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


def _not_a_script(value: object) -> HotcueError:
    if isinstance(value, GeneratorType) and value.__name__ != "<genexpr>":
        return HotcueError(
            f"{value.__name__} is a generator. Make it an `async def`, with `await` for `yield`."
        )
    advice = "Pass the call of an `async def`, or a wait."
    if isinstance(value, list | tuple | GeneratorType):
        advice = "To pass each of its items, write * before it."
    return HotcueError(f"{name_of(value)} is not a script. {advice}")


async def _awaiting(awaitable: Any) -> Any:
    return await awaitable
