"""Sparks, rings, swings and floating text: what the simulation's effects look like as they fade."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from random import Random

import pygame
from pygame import Vector2

from ..state import Effect
from .canvas import FLOOR, Canvas, mix

LIFETIMES = {"ring": 0.45, "swing": 0.16, "text": 0.9, "burst": 0.3}


@dataclass
class Particle:
    effect: Effect
    at: Vector2
    lifetime: float
    velocity: Vector2 | None = None  # Only a spark has one.
    age: float = 0.0


class Particles:
    def __init__(self) -> None:
        self.random = Random(0)  # Its own, so that drawing never changes the game.
        self.live: list[Particle] = []
        self.shake = 0.0

    def add(self, effects: Iterable[Effect]) -> None:
        uniform = self.random.uniform
        for effect in effects:
            if effect.kind == "shake":
                self.shake = max(self.shake, min(effect.size, 40))
            if effect.kind in LIFETIMES:
                self.live.append(Particle(effect, Vector2(effect.x, effect.y), LIFETIMES[effect.kind]))
            if effect.kind in ("sparks", "burst"):
                for _ in range(min(round(effect.size), 80)):
                    heading = effect.angle + uniform(-0.5, 0.5) * effect.arc
                    velocity = Vector2(uniform(90, 320 + 9 * effect.size), 0).rotate(heading)
                    self.live.append(
                        Particle(effect, Vector2(effect.x, effect.y), uniform(0.2, 0.6), velocity)
                    )

    def advance(self, dt: float) -> None:
        self.shake *= 0.0005**dt
        for particle in self.live:
            particle.age += dt
            if particle.velocity is not None:
                particle.at += particle.velocity * dt
                particle.velocity *= 0.01**dt
        self.live = [particle for particle in self.live if particle.age < particle.lifetime]

    def jolt(self) -> Vector2:
        return Vector2(self.shake if self.shake > 0.5 else 0, 0).rotate(self.random.uniform(0, 360))

    def draw(self, canvas: Canvas, project: Callable[[float, float], Vector2], zoom: float) -> None:
        for particle in self.live:
            effect, spent, at = particle.effect, particle.age / particle.lifetime, project(*particle.at)
            faded, size = mix(effect.color, FLOOR, spent * spent), effect.size * zoom
            if particle.velocity is not None:
                pygame.draw.aaline(canvas.surface, faded, at, at - particle.velocity * 0.035 * zoom, 2)
            elif effect.kind == "burst":
                canvas.glow(effect.color, at, size * 4.5, 0.9 * (1 - spent))
            elif effect.kind == "ring":
                pygame.draw.aacircle(canvas.surface, faded, at, size * (1 - (1 - spent) ** 3) + 3, 2)
            elif effect.kind == "swing":
                opacity = round(190 * (1 - spent))
                canvas.fan(effect.color, opacity, at, min(size, 900), effect.angle, effect.arc)
            else:
                canvas.text(effect.text, 22, effect.color, center=at - Vector2(0, 20 + 34 * spent))
