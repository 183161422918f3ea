"""All that a behavior can sense and do in the arena. A game publishes its API as one typed file like this.

Distances are pixels, with y pointing down. Angles are degrees, clockwise from east. Times are seconds.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable
from typing import Literal

from hotcue import Event, GameAPI, Ref

VERSION = "1.0"

Point = tuple[float, float]
View = tuple[float, float, float]  # The point at the centre of the screen, and the zoom.
Pose = Literal["idle", "windup", "attack", "stunned"]


def polar(angle: float, length: float) -> Point:
    """The step `(dx, dy)` that goes `length` in the direction `angle`."""
    return math.cos(math.radians(angle)) * length, math.sin(math.radians(angle)) * length


class Hit(Event):
    """Sent to an actor that was hurt and lives."""

    damage: float


class Pressed(Event):
    """Emitted once for each press of "dash", "confirm", "skip", "up" or "down"."""

    button: str


class WaveStarted(Event):
    """Emitted as each wave is announced. The first is number 1."""

    number: int


class ArenaAPI(GameAPI, ABC):
    """What `Initialize` is handed. `Shutdown(self, reason)` gets "killed" when the actor died."""

    # Senses

    @abstractmethod
    def position(self) -> Point:
        """Where this actor is."""

    @abstractmethod
    def player_position(self) -> Point:
        """Where the player is."""

    @abstractmethod
    def player_distance(self) -> float:
        """How far the player's centre is from this actor's."""

    @abstractmethod
    def player_angle(self) -> float:
        """The direction from this actor to the player."""

    @abstractmethod
    def sees_player(self) -> bool:
        """Whether no pillar stands between this actor and the player."""

    @abstractmethod
    def health(self) -> float:
        """The share of its health that this actor has left, from 0 to 1."""

    @abstractmethod
    def place(self, name: str) -> Point:
        """A named point of the level, such as "centre" or the door "north"."""

    # Acts

    @abstractmethod
    def move(self, dx: float, dy: float) -> bool:
        """Take a step. False if a wall or a pillar was in the way."""

    @abstractmethod
    def chase(self, distance: float) -> None:
        """Face the player and go `distance` toward them, around any pillar."""

    @abstractmethod
    def face(self, angle: float) -> None:
        """Turn to `angle`."""

    @abstractmethod
    def strike(self, reach: float, damage: float, arc: float = 140.0) -> bool:
        """Swing at what is within `reach` and inside the `arc` ahead. True if that hurt the player."""

    @abstractmethod
    def shoot(self, angle: float, weapon: str | None = None) -> None:
        """Fire once, with a row of the weapons table: by default this actor's own."""

    @abstractmethod
    def spawn(self, actor: str, at: Point | None = None) -> Ref:
        """Make an actor from its prototype, by default where this one stands."""

    @abstractmethod
    def die(self) -> None:
        """End this actor at the end of the frame. The player scores nothing for it."""

    # Looks

    @abstractmethod
    def pose(self, pose: Pose) -> None:
        """Show the player what is coming."""

    @abstractmethod
    def tint(self, color: str | None) -> None:
        """Paint this actor, as in "#ff8800". None goes back to its prototype's color."""

    @abstractmethod
    def shake(self, pixels: float) -> None:
        """Shake the screen."""

    # Cutscenes

    @abstractmethod
    def begin_scene(self) -> None:
        """Hold the player and the waves. The skip key now fast-forwards this actor's scripts."""

    @abstractmethod
    def end_scene(self) -> None:
        """Give back the controls and the camera."""

    @abstractmethod
    def camera(self) -> View:
        """What the screen shows now."""

    @abstractmethod
    def set_camera(self, view: View) -> None:
        """Show `view`. To glide there: `await tween(api.set_camera, api.camera(), view, seconds)`."""

    @abstractmethod
    def set_difficulty(self, name: str) -> None:
        """Play at a row of the difficulties table."""

    @abstractmethod
    def walk_to(self, x: float, y: float, speed: float = 240.0) -> Awaitable[None]:
        """Take this actor to a point, in a straight line."""

    @abstractmethod
    def walk_player_to(self, x: float, y: float, speed: float = 240.0) -> Awaitable[None]:
        """Take the player to a point, in a straight line."""

    @abstractmethod
    def say(self, text: str) -> Awaitable[None]:
        """Show a line until it has been read, or the player moves it on."""

    @abstractmethod
    def choose(self, question: str, *options: str) -> Awaitable[str]:
        """Ask the player, and give the option picked. Skipping stops here."""
