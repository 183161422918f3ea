"""The arena's side of `ArenaAPI`, whose docstrings say what each method does."""

from __future__ import annotations

import re
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any, get_args

from hotcue import Ref
from hotcue_arena_api import ArenaAPI, Point, Pose, View, polar
from hotcue_host.errors import suggest

from .actions import Talk, Walk
from .geometry import bearing, distance
from .state import Speech

if TYPE_CHECKING:
    from .game import Arena

POSES = get_args(Pose)
COLOR = "#[0-9a-fA-F]{6}"


def plain(number: float) -> float:
    """Refuse now, as the behavior's own fault, what would otherwise stop the game when it is next drawn."""
    if not -1e6 < number < 1e6:
        raise ValueError(f"{number} is out of range: the arena takes numbers within a million of 0")
    return float(number)  # pygame refuses some of NumPy's numbers.


class Body(ArenaAPI):
    def __init__(self, arena: Arena, actor: Any) -> None:
        self._arena, self._actor = arena, actor

    def position(self) -> Point:
        return self._actor.x, self._actor.y

    def player_position(self) -> Point:
        return self._arena.round.player.x, self._arena.round.player.y

    def player_distance(self) -> float:
        return distance(self._actor, self._arena.round.player)

    def player_angle(self) -> float:
        return bearing(self._actor, self._arena.round.player)

    def sees_player(self) -> bool:
        return self._arena.level.obstacle(self._actor, self._arena.round.player) is None

    def health(self) -> float:
        return float(max(0.0, 1 - self._actor.wounds / self._actor.health))

    def place(self, name: str) -> Point:
        places = self._arena.level.places
        if name not in places:
            raise LookupError(f"the level has no place {name!r}. {suggest(name, places)}")
        return places[name]

    def move(self, dx: float, dy: float) -> bool:
        return self._arena.level.move(self._actor, plain(dx), plain(dy))

    def chase(self, distance: float) -> None:
        actor, player = self._actor, self._arena.round.player
        actor.angle = self._arena.level.heading(actor, player)
        room = max(0.0, self.player_distance() - actor.radius - player.radius)
        self.move(*polar(actor.angle, min(distance, room)))

    def face(self, angle: float) -> None:
        self._actor.angle = plain(angle % 360)

    def strike(self, reach: float, damage: float, arc: float = 140.0) -> bool:
        if reach < 0:
            raise ValueError(f"a reach cannot be negative, as {reach} is")
        return self._arena.combat.strike(self._actor, plain(reach), plain(damage), plain(arc))

    def shoot(self, angle: float, weapon: str | None = None) -> None:
        self._arena.combat.shoot(self._actor, plain(angle % 360), weapon or self._actor.weapon)

    def spawn(self, actor: str, at: Point | None = None) -> Ref:
        x, y = map(plain, self.position() if at is None else at)
        return self._arena.host.ref(self._arena.spawn_actor(actor, x, y))

    def die(self) -> None:
        self._actor.wounds = self._actor.health

    def pose(self, pose: Pose) -> None:
        if pose not in POSES:
            raise ValueError(f"there is no pose {pose!r}. {suggest(str(pose), POSES)}")
        self._actor.pose = pose

    def tint(self, color: str | None) -> None:
        if color is not None and not re.fullmatch(COLOR, color):
            raise ValueError(f'{color!r} is not a color: write one as in "#ff8800"')
        self._actor.color = color or self._actor.color
        if color is None:
            del self._actor.color

    def shake(self, pixels: float) -> None:
        self._arena.show("shake", self._actor, size=plain(pixels))

    def begin_scene(self) -> None:
        self._arena.round.director = self._actor

    def end_scene(self) -> None:
        if self._arena.round.director == self._actor:
            self._arena.end_scene()

    def camera(self) -> View:
        return self._arena.round.camera or self._arena.level.overview

    def set_camera(self, view: View) -> None:
        x, y, zoom = map(plain, view)
        self._arena.round.camera = x, y, min(max(zoom, 0.1), 6.0)

    def set_difficulty(self, name: str) -> None:
        self._arena.tables.row("difficulties", name)
        self._arena.round.difficulty = name

    def walk_to(self, x: float, y: float, speed: float = 240.0) -> Awaitable[None]:
        return Walk(self._actor, plain(x), plain(y), abs(plain(speed)))

    def walk_player_to(self, x: float, y: float, speed: float = 240.0) -> Awaitable[None]:
        return Walk(self._arena.round.player, plain(x), plain(y), abs(plain(speed)))

    def say(self, text: str) -> Awaitable[None]:
        return self._talk(text, ())

    def choose(self, question: str, *options: str) -> Awaitable[str]:
        if not options:
            raise ValueError('choose needs options after the question, as in choose("Go on?", "yes", "no")')
        return self._talk(question, options)

    def _talk(self, text: str, options: tuple[str, ...]) -> Talk:
        return Talk(self, Speech(self._actor.label, self._actor.color, str(text), tuple(map(str, options))))
