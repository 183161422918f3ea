"""Game time, and the time that behaviors cost."""

from __future__ import annotations

from math import inf
from time import perf_counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .behavior import Behavior

# Sums of floats miss by a hair: ten frames of 0.1 must count as a second.
SLACK = 1e-7
_WINDOW = 30


def checked(dt: float) -> float:
    if not dt >= 0:
        raise ValueError(f"dt is the seconds since the last frame, and cannot be {dt}")
    return dt


class Clock:
    def __init__(self, max_dt: float, fixed_step: float | None) -> None:
        if not (max_dt > 0 and (fixed_step is None or fixed_step > 0)):
            raise ValueError("max_dt and fixed_step are seconds, and must be more than 0")
        self.max_dt, self.fixed_step = max_dt, fixed_step
        self.time = self.unspent = self.rounding = 0.0
        self.dt = 1 / 60
        self.frame = 0
        # While a tape is taking a tick down: the lengths of its frames.
        self.log: list[float] | None = None

    def steps(self, dt: float | None, scale: float) -> list[float]:
        """The frames that one tick of the game amounts to."""
        if dt is None:
            return [1.0]
        dt = float(min(checked(dt), self.max_dt) * scale)
        if not 0 <= dt < inf:
            raise ValueError(f"time_scale cannot be {scale}")
        if self.fixed_step is None:
            return [dt]
        count = int((self.unspent + dt + SLACK) / self.fixed_step)
        self.unspent += dt - count * self.fixed_step
        return [self.fixed_step] * count

    def advance(self, dt: float) -> None:
        # Kahan's sum, so that hours of frames add up without drift.
        step = dt - self.rounding
        time = self.time + step
        self.time, self.rounding = time, (time - self.time) - step
        self.dt = dt or self.dt
        self.frame += 1
        if self.log is not None:
            self.log.append(dt)


class Meter:
    """Charges real time to one behavior after another, with one clock read at each change."""

    def __init__(self) -> None:
        self.charging: Behavior | None = None
        self._since = 0.0
        self._frames = self._earlier_frames = 0

    def charge(self, behavior: Behavior | None) -> Behavior | None:
        now = perf_counter()
        if (last := self.charging) is not None:
            last.spent += now - self._since
        self.charging = behavior
        self._since = now
        return behavior

    def end_frame(self, behaviors: list[Behavior]) -> None:
        self.charge(None)
        self._frames += 1
        if self._frames == _WINDOW:
            self._earlier_frames, self._frames = self._frames, 0
            for behavior in behaviors:
                behavior.spent_before = behavior.spent_before[1], behavior.spent

    def milliseconds(self, behavior: Behavior, total: bool) -> float:
        recent = (behavior.spent - behavior.spent_before[0]) / max(1, self._frames + self._earlier_frames)
        return 1000 * (behavior.spent if total else recent)
