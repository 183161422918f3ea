"""Draws the level and everything in it, through the camera. It only reads the game."""

from __future__ import annotations

import math
from typing import Any

import pygame
from pygame import Rect, Vector2

from ..game import Arena
from .canvas import ACCENT, BAD, DIM, FLOOR, GRID, INK, NIGHT, SIZE, STEEL, Canvas, mix
from .particles import Particles

MIDDLE = Vector2(SIZE) / 2 + (0, 8)
DIAMOND = ((1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0))
CELL, DOOR = 40, 110


class Scene:
    def __init__(self, canvas: Canvas, arena: Arena) -> None:
        self.canvas, self.arena, self.particles = canvas, arena, Particles()
        self.origin, self.zoom = Vector2(), 1.0

    def project(self, x: float, y: float) -> Vector2:
        return self.origin + Vector2(x, y) * self.zoom

    def draw(self) -> None:
        arena = self.arena
        x, y, self.zoom = arena.round.camera or arena.level.overview
        self.origin = MIDDLE - Vector2(x, y) * self.zoom + self.particles.jolt()
        self._draw_level()
        if arena.swarm:
            arena.swarm.draw(
                pygame.surfarray.pixels3d(self.canvas.surface), self.zoom, (self.origin.x, self.origin.y)
            )
        for pickup in arena.pickups():
            self._draw_pickup(pickup)
        for actor in reversed(arena.actors()):
            if actor.wounds < actor.health:
                self._draw_actor(actor)
        for shot in arena.shots():
            self._draw_shot(shot)
        self.particles.draw(self.canvas, self.project, self.zoom)

    def _draw_level(self) -> None:
        level, surface, zoom = self.arena.level, self.canvas.surface, self.zoom
        floor = Rect(self.origin, (level.width * zoom, level.height * zoom))
        surface.fill(NIGHT)
        pygame.draw.rect(surface, FLOOR, floor)
        for across in range(CELL, int(level.width), CELL):
            pygame.draw.line(surface, GRID, self.project(across, 0), self.project(across, level.height))
        for down in range(CELL, int(level.height), CELL):
            pygame.draw.line(surface, GRID, self.project(0, down), self.project(level.width, down))
        for ring in (92, 100):
            pygame.draw.aacircle(surface, mix(GRID, STEEL, 0.3), floor.center, ring * zoom, 1)
        pygame.draw.rect(surface, STEEL, floor.inflate(8, 8), 4, border_radius=6)
        opening = self.arena.waves.open_doors()
        for name, (x, y) in level.doors.items():
            upright = min(x, level.width - x) < min(y, level.height - y)
            door = Rect((0, 0), Vector2((10, DOOR) if upright else (DOOR, 10)) * zoom)
            door = door.move_to(center=self.project(x, y))
            if name in opening:
                self.canvas.glow(BAD, door.center, 130 * zoom, 0.45 + 0.15 * self._pulse(9))
            pygame.draw.rect(surface, BAD if name in opening else DIM, door, border_radius=4)
        for pillar in level.pillars:
            at, radius = self.project(pillar.x, pillar.y), pillar.radius * zoom
            pygame.draw.aacircle(surface, NIGHT, at + Vector2(4, 6) * zoom, radius + 2)
            pygame.draw.aacircle(surface, STEEL, at, radius)
            pygame.draw.aacircle(surface, GRID, at, radius - 3 * zoom)
            pygame.draw.aacircle(surface, mix(GRID, STEEL, 0.5), at, radius * 0.55, 2)

    def _draw_actor(self, actor: Any) -> None:
        canvas, now = self.canvas, self.arena.time
        at, radius, angle = self.project(actor.x, actor.y), actor.radius * self.zoom, actor.angle
        color, glow = actor.color, 0.35
        if actor.pose == "windup":
            radius, glow = radius * (1.14 + 0.06 * self._pulse(40)), 0.8
            canvas.fan(color, 46, at, radius * 3.4, angle, actor.warning_arc)
        elif actor.pose == "attack":
            glow = 0.8
        elif actor.pose == "stunned":
            angle, glow = angle + 12 * self._pulse(18), 0.1
        if now - actor.hurt_at < 0.07:
            color = "white"
        canvas.glow(color, at, radius * 3.2, glow)
        canvas.shape(tuple(map(tuple, actor.shape)), color, at, radius, angle + actor.spin * now)
        eye = at + Vector2(radius * (0 if actor.spin else 0.25), 0).rotate(angle)
        pygame.draw.aacircle(canvas.surface, INK if glow > 0.5 else color, eye, radius * 0.17)
        if actor.guest:
            canvas.text(actor.guest, 18, color, midtop=at + Vector2(0, radius + 8))
        if actor.armor:
            pygame.draw.aacircle(canvas.surface, mix(ACCENT, INK, self._pulse(8)), at, radius * 1.8, 2)
        if actor.wounds and actor.team == "enemy" and not actor.boss:
            bar = Rect(0, 0, radius * 2, 3).move_to(midbottom=at - (0, radius + 9))
            canvas.bar(bar, 1 - actor.wounds / actor.health, actor.color)

    def _draw_shot(self, shot: Any) -> None:
        at, radius = self.project(shot.x, shot.y), shot.radius * self.zoom
        self.canvas.glow(shot.color, at, radius * 5, 0.6)
        if shot.team == "player":  # Streaks are ours and dots are theirs, whatever the colors.
            tail = at - Vector2(shot.speed * 0.022 * self.zoom, 0).rotate(shot.angle)
            pygame.draw.aaline(self.canvas.surface, shot.color, at, tail, max(1, round(radius)))
        else:
            pygame.draw.aacircle(self.canvas.surface, shot.color, at, radius)
            pygame.draw.aacircle(self.canvas.surface, INK, at, radius / 2)

    def _draw_pickup(self, pickup: Any) -> None:
        if pickup.expires - self.arena.time < 2.5 and self._pulse(22) < -0.3:
            return
        at = self.project(pickup.x, pickup.y + 3 * self._pulse(4))
        self.canvas.glow(pickup.color, at, 46 * self.zoom, 0.45)
        self.canvas.shape(DIAMOND, pickup.color, at, 17 * self.zoom)
        self.canvas.text(pickup.label[:1], 21, center=at + Vector2(0, 1))

    def _pulse(self, rate: float) -> float:
        return math.sin(self.arena.time * rate)
