"""Shots, blows, deaths and what the dead leave behind."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from hotcue_arena_api import Hit, polar

from .geometry import bearing, distance, length, turn
from .state import Boost

if TYPE_CHECKING:
    from .game import Arena


class Combat:
    def __init__(self, arena: Arena) -> None:
        self.arena = arena

    def shoot(self, actor: Any, angle: float, name: str) -> None:
        """A shot is an entity of its weapon's prototype, so an edit to the table reaches those in flight."""
        arena, weapon = self.arena, self.arena.tables.row("weapons", name)
        side = "player" if actor == arena.round.player else "enemy"
        for pellet in range(weapon.pellets):
            heading = angle + weapon.spread * (pellet - (weapon.pellets - 1) / 2)
            heading += arena.round.random.uniform(-weapon.scatter, weapon.scatter)
            dx, dy = polar(heading, actor.radius + 4)
            arena.world.spawn(f"weapons/{name}", x=actor.x + dx, y=actor.y + dy, angle=heading, team=side)

    def strike(self, actor: Any, reach: float, damage: float, arc: float) -> bool:
        player = self.arena.round.player
        self.arena.show("swing", actor, size=reach, angle=actor.angle, arc=arc)
        ahead = abs(turn(actor.angle, bearing(actor, player))) <= arc / 2
        return ahead and distance(actor, player) <= reach + player.radius and self.hurt(player, damage)

    def hurt(self, actor: Any, damage: float) -> bool:
        arena, state = self.arena, self.arena.round
        if actor.armor or actor.wounds >= actor.health or arena.time < actor.safe_until:
            return False
        if actor == state.player:
            damage *= arena.difficulty.damage
            state.combo = 0
            arena.show("shake", actor, size=9)
            arena.show("sparks", actor, size=14)
        else:
            damage /= arena.waves.toughness()
        actor.wounds += damage
        actor.hurt_at, actor.safe_until = arena.time, arena.time + actor.grace
        if actor.wounds < actor.health:
            arena.host.send(actor, Hit(damage=damage))
        elif actor != state.player:
            self._reward(actor)
        return True

    def multiplier(self) -> int:
        """Quick kills build it up, and a pause or a wound ends it."""
        state, per_step = self.arena.round, int(self.arena.tables.rules.combo_kills)
        return min(1 + state.combo // per_step, 8) if self.arena.time < state.combo_ends else 1

    def _reward(self, enemy: Any) -> None:
        arena, state = self.arena, self.arena.round
        state.combo = state.combo + 1 if arena.time < state.combo_ends else 1
        state.combo_ends = arena.time + arena.tables.rules.combo_seconds
        points = round(enemy.score * self.multiplier() * arena.difficulty.score)
        state.score += points
        state.kills[enemy.label] = state.kills.get(enemy.label, 0) + 1
        arena.show("text", enemy, text=str(points))
        weights = {name: row.weight for name, row in arena.tables["powerups"].items() if row.weight}
        if weights and state.random.random() < enemy.drops:
            [name] = state.random.choices(list(weights), list(weights.values()))
            arena.world.spawn(
                f"powerups/{name}",
                x=enemy.x,
                y=enemy.y,
                expires=arena.time + arena.tables.rules.pickup_seconds,
            )

    def move_shots(self, shots: list[Any], dt: float) -> None:
        arena = self.arena
        targets = {"player": arena.enemies(), "enemy": [arena.round.player]}
        for shot in shots:
            # In short hops, so that a fast shot cannot jump over a small target.
            hops = int(shot.speed * dt / 24) + 1
            dx, dy = polar(shot.angle, shot.speed * dt / hops)
            if not all(self._fly(shot, dx, dy, targets[shot.team]) for _ in range(hops)):
                arena.show("sparks", shot, size=3, angle=shot.angle + 180, arc=140)
                arena.world.destroy(shot)

    def _fly(self, shot: Any, dx: float, dy: float, targets: list[Any]) -> bool:
        """Move a shot on, and tell whether it flies further."""
        x, y, radius = shot.x + dx, shot.y + dy, shot.radius
        shot.x, shot.y = x, y
        for target in targets:
            reach = target.radius + radius
            if abs(target.x - x) > reach or length(target.x - x, target.y - y) > reach:
                continue
            if target not in shot.pierced and self.hurt(target, shot.damage):
                self.arena.level.move(target, *polar(shot.angle, shot.push / target.mass))
                shot.pierced = (*shot.pierced, target)
                if len(shot.pierced) > shot.pierce:
                    return False
        return self.arena.level.is_open(x, y)

    def part_crowds(self, enemies: list[Any], dt: float) -> None:
        if self.arena.round.director is not None:
            return
        bodies = sorted(enemies, key=lambda actor: actor.x)
        widest = max((actor.radius for actor in bodies), default=0.0)
        for index, one in enumerate(bodies):
            for other in bodies[index + 1 :]:
                if other.x - one.x > one.radius + widest:
                    break
                overlap = one.radius + other.radius - distance(one, other)
                if overlap > 0:
                    dx, dy = polar(bearing(one, other), overlap / (one.mass + other.mass) / 2)
                    self.arena.level.move(one, -dx * other.mass, -dy * other.mass)
                    self.arena.level.move(other, dx * one.mass, dy * one.mass)

    def collect_pickups(self, pickups: list[Any], dt: float) -> None:
        arena, state, player = self.arena, self.arena.round, self.arena.round.player
        for pickup in pickups:
            if state.died_at is None and distance(pickup, player) < player.radius + 22:
                player.wounds = max(0.0, player.wounds - pickup.heal)
                arena.show("ring", pickup, size=70)
                arena.show("text", pickup, text=pickup.label)
                if pickup.trait:
                    arena.world.add_trait(player, pickup.trait)
                    ends = arena.time + pickup.seconds
                    state.boosts[pickup.trait] = Boost(pickup.label, pickup.color, arena.time, ends)
            elif arena.time < pickup.expires:
                continue
            arena.world.destroy(pickup)
