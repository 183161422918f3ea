"""A player that needs no hands. It has no memory: its input follows from the game as it stands."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hotcue_arena_api import polar

from .geometry import bearing, distance, length
from .state import Input

if TYPE_CHECKING:
    from .game import Arena


def play(arena: Arena, patient: bool = False) -> Input:
    """The bot's input for the next frame. A `patient` one leaves time for a person to read the screen."""
    state, level, player = arena.round, arena.level, arena.round.player
    if speech := state.speech:
        ready = bool(speech.options) and speech.age > 4 if patient else speech.age > 0.2
        return Input(presses=("confirm",) * ready)
    if state.director and arena.host.faults and not patient:  # The scene may be waiting for an edit.
        return Input(presses=("skip",))
    if state.died_at is not None:
        return Input(presses=("confirm",) * (arena.time - state.died_at > 3))

    # Everything pulls or pushes, and the bot follows the sum.
    centre_x, centre_y, _ = level.overview
    pulls = [((centre_x - player.x) / centre_x * 0.7, (centre_y - player.y) / centre_y * 0.9)]
    pulls += [polar(level.heading(player, pickup), 1.0) for pickup in arena.pickups()[:1]]
    enemies = sorted(arena.enemies(), key=lambda enemy: distance(player, enemy))
    danger = False
    for threat in enemies + [shot for shot in arena.shots() if shot.team != "player"]:
        gap = max(distance(player, threat) - threat.radius, 10.0)
        danger = danger or gap < 40
        pulls.append(polar(bearing(threat, player) + 40, (110 / gap) ** 2))
    in_sight = [enemy for enemy in enemies if not level.obstacle(player, enemy, 6)]
    if enemies and not in_sight:
        pulls.append(polar(level.heading(player, enemies[0]), 1.0))
    move_x = move_y = 0.0
    for pull_x, pull_y in pulls:
        move_x, move_y = move_x + pull_x, move_y + pull_y
    if length(move_x, move_y) < 0.15:
        move_x = move_y = 0.0
    aim = bearing(player, in_sight[0]) if in_sight else None
    return Input(move_x, move_y, aim, bool(in_sight), ("dash",) * danger)
