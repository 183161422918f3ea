"""The level's floor plan, and moving about in it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from hotcue_arena_api import Point, View, polar


def length(dx: float, dy: float) -> float:
    # math.hypot rounds differently from one Python to the next, which would spoil replays.
    return math.sqrt(dx * dx + dy * dy)


def angle_of(dx: float, dy: float) -> float:
    return math.degrees(math.atan2(dy, dx))


def distance(one: Any, other: Any) -> float:
    return length(other.x - one.x, other.y - one.y)


def bearing(one: Any, other: Any) -> float:
    return angle_of(other.x - one.x, other.y - one.y)


def turn(start: float, end: float) -> float:
    """The shortest turn from one angle to another, from -180 to 180."""
    return (end - start + 180) % 360 - 180


class Pillar(NamedTuple):
    x: float
    y: float
    radius: float


@dataclass(frozen=True)
class Level:
    width: float
    height: float
    pillars: tuple[Pillar, ...]
    doors: dict[str, Point]
    places: dict[str, Point]  # Every named point, doors included.
    cast: tuple[tuple[str, Point], ...]  # The actors that are there from the start.

    @property
    def overview(self) -> View:
        return self.width / 2, self.height / 2, min(1200 / self.width, 600 / self.height)

    def move(self, actor: Any, dx: float, dy: float) -> bool:
        """Move `actor`, sliding along whatever is in the way. False if anything was."""
        x, y = wanted = actor.x + dx, actor.y + dy
        radius = actor.radius
        for pillar in self.pillars:
            if length(x - pillar.x, y - pillar.y) < pillar.radius + radius - 1e-6:
                out_x, out_y = polar(angle_of(x - pillar.x, y - pillar.y), pillar.radius + radius)
                x, y = pillar.x + out_x, pillar.y + out_y
        actor.x, actor.y = min(max(x, radius), self.width - radius), min(max(y, radius), self.height - radius)
        return bool((actor.x, actor.y) == wanted)

    def is_open(self, x: float, y: float) -> bool:
        inside = 0 <= x <= self.width and 0 <= y <= self.height
        return inside and all(length(x - pillar.x, y - pillar.y) > pillar.radius for pillar in self.pillars)

    def obstacle(self, start: Any, end: Any, margin: float = 0.0) -> Pillar | None:
        """The nearest pillar that comes within `margin` of the line between two actors."""
        span, nearest = distance(start, end) or 1.0, None
        ahead_x, ahead_y, limit = (end.x - start.x) / span, (end.y - start.y) / span, span
        for pillar in self.pillars:
            dx, dy = pillar.x - start.x, pillar.y - start.y
            along = dx * ahead_x + dy * ahead_y
            if 0 < along < limit and abs(dx * ahead_y - dy * ahead_x) < pillar.radius + margin:
                nearest, limit = pillar, along
        return nearest

    def heading(self, actor: Any, goal: Any) -> float:
        """The way from `actor` to `goal`: straight, or else past the nearer side of a pillar."""
        straight = bearing(actor, goal)
        pillar = self.obstacle(actor, goal, actor.radius)
        if pillar is None:
            return straight
        toward = bearing(actor, pillar)
        graze = math.degrees(
            math.asin(min(1.0, (pillar.radius + actor.radius + 2) / distance(actor, pillar)))
        )
        return toward + math.copysign(graze, turn(toward, straight))
