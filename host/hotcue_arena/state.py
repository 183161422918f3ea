"""The plain values of the arena: what goes into a frame, what lasts outside the world, and what comes out."""

from __future__ import annotations

from dataclasses import dataclass, field
from random import Random
from typing import Any, Literal, NamedTuple

from hotcue_arena_api import View

DT = 1 / 60
EffectKind = Literal["sparks", "burst", "ring", "swing", "text", "shake"]


class Input(NamedTuple):
    """All that the player does in one frame. Held controls are values; single presses are listed."""

    move_x: float = 0.0
    move_y: float = 0.0
    aim: float | None = None
    fire: bool = False
    presses: tuple[str, ...] = ()


@dataclass
class Speech:
    """The line or question on screen."""

    speaker: str
    color: str
    text: str
    options: tuple[str, ...] = ()
    selected: int = 0
    age: float = 0.0
    confirmed: bool = False


class Boost(NamedTuple):
    label: str
    color: str
    began: float
    ends: float


@dataclass
class Round:
    """All the state of the game that is in neither the world nor the behaviors."""

    random: Random
    difficulty: str
    player: Any = None
    score: int = 0
    best: int = 0
    deaths: int = 0
    died_at: float | None = None
    combo: int = 0
    combo_ends: float = 0.0
    kills: dict[str, int] = field(default_factory=dict)
    wave: int = 0
    wave_began: float = 0.0
    arrived: dict[str, int] = field(default_factory=dict)  # How many of each row of the wave have come in.
    guests: list[str] = field(default_factory=list)  # The guest behaviors that this wave has let in.
    boosts: dict[str, Boost] = field(default_factory=dict)  # By the trait that each has given the player.
    director: Any = None  # The actor whose cutscene is playing.
    speech: Speech | None = None
    camera: View | None = None


class Effect(NamedTuple):
    """Something to show. The simulation lists these anew each frame and never reads them."""

    kind: EffectKind
    x: float = 0.0
    y: float = 0.0
    color: str = "white"
    size: float = 0.0
    angle: float = 0.0
    arc: float = 360.0
    text: str = ""
