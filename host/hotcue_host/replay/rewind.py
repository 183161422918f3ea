"""Going back in time: a ring of snapshots, each with the calls that followed it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from time import thread_time
from typing import TYPE_CHECKING, Any

from ..errors import HotcueError
from ..runtime.clock import SLACK
from .tape import EVENTS, LOAD, STEPS, Call, Listener

if TYPE_CHECKING:
    from ..host import Host

# What a call takes besides its arguments.
_CALL_BYTES = 300
# Of a longer pause only the outcome is kept, so that it does not push the play out.
_MOST_PAUSED = 600
# Snapshots get this share of the time of the game's thread, but are never further apart than these seconds.
_SHARE, _FURTHEST = 0.01, 20.0


@dataclass
class _Moment:
    snapshot: bytes
    calls: list[Call] = field(default_factory=list)
    seconds: float = 0.0
    size: int = 0


class Rewind(Listener):
    """Keeps the last `seconds` of play in at most `megabytes`, with a snapshot `every` so many seconds.

    By default that is every one. A game with a recorded step can catch up from an older snapshot, so
    there it is as often as a small share of the processor's time allows.
    """

    def __init__(
        self, host: Host, seconds: float = 30.0, *, every: float | None = None, megabytes: float = 64.0
    ) -> None:
        if not (seconds > 0 and megabytes > 0 and (every is None or every > 0)):
            raise ValueError("the seconds, every and megabytes of a rewind must be more than 0")
        self._host, self._tape = host, host.tape
        self._longest, self._every, self._most = seconds, every or 1.0, megabytes * 2**20
        # The thread's time by which the last snapshot has been paid for.
        self._affordable, self._is_thrifty = 0.0, every is None
        self._moments: deque[_Moment] = deque()
        #: How far back it can go now, and the bytes that this takes.
        self.seconds, self.size = 0.0, 0
        self._until_snapshot, self._paused_calls = 0.0, 0
        self._is_moving = False
        self._stretch: list[Call] = []
        self._place = 0
        self._tape.listen(self)

    def back(self, seconds: float) -> None:
        """Go back this far, or as far as there is. Inside a step, that waits until the step has ended."""
        self._tape.between_calls(partial(self._go_back, _checked(seconds)))

    def loop(self, seconds: float = 5.0) -> None:
        """Play the last `seconds` over and over with the input that they had, until `stop`."""
        self._tape.between_calls(partial(self._begin_loop, _checked(seconds)))

    def stop(self) -> None:
        """Hand the game back to the player, where the loop has got to."""
        self._stretch, self._tape.stand_in = [], None

    @property
    def looping(self) -> bool:
        return bool(self._stretch)

    @property
    def progress(self) -> float:
        """From 0 to 1 in each lap of a loop."""
        return self._place / len(self._stretch) if self._stretch else 0.0

    # Keeping

    def disturbed(self) -> None:
        self._until_snapshot = self._affordable = 0.0

    def before(self, name: str) -> None:
        if self._paused_calls > _MOST_PAUSED and not self._host.paused:
            self.disturbed()
        if self._until_snapshot > SLACK or self._is_moving or self._stretch:
            return
        # Before any other call, and before its first step, the game may be half-way through a change.
        if name in STEPS or (name in EVENTS and self._moments):
            can_wait = self._moments and self._moments[-1].seconds < min(_FURTHEST, self._longest) - SLACK
            if can_wait and thread_time() < self._affordable:
                self._until_snapshot = self._every
            else:
                self._add_moment()

    def after(self, call: Call) -> None:
        if call.name == LOAD and not self._is_moving:
            self.stop()
        if type(call.input) is not tuple and isinstance(call.input, HotcueError):
            self._tape.report_once(
                "input", call.input, "rewind can go back only to its snapshots, and not loop"
            )
        self._until_snapshot -= call.seconds
        if call.paused and not call.seconds:
            self._paused_calls += 1
            if self._paused_calls > _MOST_PAUSED:
                return
        elif self._paused_calls:
            if self._paused_calls > _MOST_PAUSED:
                self.disturbed()
            self._paused_calls = 0
        if self._moments:
            moment, size = self._moments[-1], call.size + _CALL_BYTES
            moment.calls.append(call)
            moment.seconds += call.seconds
            moment.size += size
            self.seconds += call.seconds
            self.size += size
            if self.size > self._most and not self._is_moving:
                self.stop()
                self._trim()
                if not self._moments:
                    self.disturbed()

    def _add_moment(self) -> bool:
        self._until_snapshot, self._paused_calls = self._every, 0
        began, snapshot = thread_time(), self._tape.snapshot()
        if self._is_thrifty and self._tape.has_step:
            self._affordable = began + (thread_time() - began) / _SHARE
        if isinstance(snapshot, bytes) and len(snapshot) > self._most:
            snapshot = HotcueError(f"one takes {len(snapshot):,} bytes. Give Rewind more megabytes.")
        if isinstance(snapshot, bytes):
            self._moments.append(_Moment(snapshot, size=len(snapshot)))
        else:
            self._tape.report_once("snapshot", snapshot, "rewind cannot take a snapshot")
        self._trim()
        return isinstance(snapshot, bytes)

    def _trim(self) -> None:
        moments = self._moments
        self.seconds, self.size = sum(m.seconds for m in moments), sum(m.size for m in moments)
        while moments and (
            self.size > self._most
            or self.seconds - moments[0].seconds >= self._longest - SLACK
            # Snapshots have long been failing, and catching up from this one would hold the game.
            or moments[0].seconds > self._longest + max(_FURTHEST, 2 * self._every)
        ):
            oldest = moments.popleft()
            self.seconds, self.size = self.seconds - oldest.seconds, self.size - oldest.size

    # Going back

    def _find(self, seconds: float) -> tuple[int, int]:
        """The moment to go back to, and how many of its calls to make again."""
        for index in reversed(range(len(self._moments))):
            calls = self._moments[index].calls
            kept = len(calls)
            # The events before a step go with it.
            while kept and (seconds > SLACK or calls[kept - 1].name not in (*STEPS, LOAD)):
                kept -= 1
                seconds -= calls[kept].seconds
            if seconds <= SLACK:
                break
        # Without the game's step, whatever the game does between its ticks would be left out.
        is_whole = self._tape.has_step and not _lacks_input(calls[:kept])
        return index, kept if is_whole else 0

    def _go_back(self, seconds: float) -> bool:
        self.stop()
        return bool(self._moments) and self._return_to(*self._find(seconds))

    def _return_to(self, index: int, kept: int) -> bool:
        moments, moment = self._moments, self._moments[index]
        calls = moment.calls[:kept]
        self._is_moving = True
        try:
            self._tape.restore(moment.snapshot)
        except Exception as error:
            self._is_moving = False
            self._give_up(error)
            return False
        while len(moments) > index:
            moments.pop()
        moments.append(_Moment(moment.snapshot, size=len(moment.snapshot)))
        self._is_moving, self._until_snapshot = False, self._every
        self._trim()
        return all(self._play(call)[0] for call in calls)

    def _play(self, call: Call) -> tuple[bool, Any]:
        """Whether it could be made again, and its result."""
        self._is_moving = True
        try:
            try:
                again = self._tape.prepare(call)
            except Exception as error:
                self._give_up(error)
                return False, None
            try:
                return True, again()
            except Exception:
                if call.raised:  # The game has dealt with it once.
                    return True, None
                self.stop()
                raise
        finally:
            self._is_moving = False

    def _give_up(self, error: Exception) -> None:
        self.stop()
        self._host.report(HotcueError(f"cannot rewind: {error}"))

    # Looping

    def _begin_loop(self, seconds: float) -> None:
        self.stop()
        if not self._moments:
            return
        index, kept = self._find(seconds)
        stretch = [call for moment in list(self._moments)[index:] for call in moment.calls][kept:]
        if lacking := _lacks_input(stretch):
            self._give_up(lacking)
        if lacking or not any(call.seconds for call in stretch):
            return
        # A snapshot of its own, so that an edit cannot change how a lap begins.
        if self._return_to(index, kept) and (not kept or self._add_moment()):
            self._stretch, self._place, self._tape.stand_in = stretch, 0, self._stand_in

    def _stand_in(self, name: str, live: Callable[[], Any]) -> Any:
        """Each of the game's steps plays the stretch up to its next frame."""
        if name in EVENTS:
            return None
        if self._host.paused and name != "step":
            return live()
        while self._stretch:
            if self._place == len(self._stretch):
                self._place = 0
                if not self._return_to(len(self._moments) - 1, 0):
                    break
            call = self._stretch[self._place]
            self._place += 1
            is_made, result = self._play(call)
            if is_made and call.seconds:
                return result
        return live()


def _lacks_input(calls: list[Call]) -> HotcueError | None:
    return next((call.input for call in calls if isinstance(call.input, HotcueError)), None)


def _checked(seconds: float) -> float:
    if not seconds >= 0:
        raise ValueError(f"cannot go back by {seconds} seconds")
    return seconds
