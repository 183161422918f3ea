"""Smooth shapes, glows and text, of which the most recent are kept."""

from __future__ import annotations

from functools import lru_cache

import pygame
from pygame import Color, Rect, Surface, Vector2
from pygame.typing import ColorLike, Point

SIZE = (1280, 720)
NIGHT, FLOOR, GRID, STEEL = "#070912", "#0d1224", "#161e39", "#34447c"
INK, DIM, ACCENT, GOOD, BAD, GOLD = "#e9eeff", "#8490b8", "#4fe3ff", "#5cf2a0", "#ff5470", "#ffd45c"

Outline = tuple[tuple[float, float], ...]
OVERSAMPLE = 4  # pygame has no smooth polygon, so shapes are drawn large and shrunk.


def mix(first: ColorLike, second: ColorLike, share: float) -> Color:
    return Color(first).lerp(second, min(max(share, 0.0), 1.0))


class Canvas:
    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self._font = lru_cache(None)(lambda size: pygame.Font(None, size))
        self._lettering = lru_cache(96)(self._render_text)
        self._sprite = lru_cache(48)(_render_shape)
        self._halo = lru_cache(48)(_render_halo)

    def shape(self, outline: Outline, color: str, at: Point, radius: float, angle: float = 0.0) -> None:
        """Draw `outline`, given for a radius of 1 and facing east. An empty one is a circle."""
        sprite = pygame.transform.rotozoom(self._sprite(outline, color, round(radius)), -angle, 1)
        self.surface.blit(sprite, sprite.get_rect(center=at))

    def glow(self, color: str, at: Point, radius: float, strength: float = 0.4) -> None:
        halo = self._halo(color, max(2, round(radius / 2) * 2), round(strength * 16) / 16)
        self.surface.blit(halo, halo.get_rect(center=at), special_flags=pygame.BLEND_RGB_ADD)

    def fan(self, color: str, opacity: int, at: Vector2, radius: float, angle: float, arc: float) -> None:
        """A see-through slice of a circle."""
        layer = Surface((2 * radius + 2, 2 * radius + 2), pygame.SRCALPHA)
        middle = Vector2(layer.get_rect().center)
        rim = [middle + Vector2(radius, 0).rotate(angle + arc * (step / 24 - 0.5)) for step in range(25)]
        pygame.draw.polygon(layer, (*Color(color)[:3], opacity), [middle, *rim])
        self.surface.blit(layer, at - middle)

    def panel(self, rect: Rect, edge: ColorLike | None = STEEL, opacity: int = 232) -> None:
        layer = Surface(rect.size, pygame.SRCALPHA)
        pygame.draw.rect(layer, (*Color(NIGHT)[:3], opacity), layer.get_rect(), border_radius=8)
        if edge:
            pygame.draw.rect(layer, edge, layer.get_rect(), 2, border_radius=8)
        self.surface.blit(layer, rect)

    def bar(self, rect: Rect, share: float, color: ColorLike) -> None:
        pygame.draw.rect(self.surface, mix(NIGHT, color, 0.2), rect, border_radius=3)
        filled = Rect(rect.topleft, (rect.width * min(max(share, 0.0), 1.0), rect.height))
        pygame.draw.rect(self.surface, color, filled, border_radius=3)

    def text(self, text: str, size: int, color: str = INK, wrap: int = 0, **anchor: Point) -> Rect:
        """Write `text` at an anchor such as `center=(x, y)`, and return where it went."""
        lettering = self._lettering(text, size, color, wrap)
        rect = lettering.get_rect(**anchor)
        self.surface.blit(lettering, rect)
        return rect

    def measure(self, text: str, size: int, color: str = INK, wrap: int = 0) -> Rect:
        lettering = self._lettering(text, size, color, wrap)
        return Rect(0, 0, lettering.get_bounding_rect().right, lettering.get_height())

    def _render_text(self, text: str, size: int, color: str, wrap: int) -> Surface:
        # SDL refuses a NUL or half a surrogate pair, and a mod's error message may hold anything.
        printable = text[:2000].replace("\0", " ").encode(errors="replace")
        return self._font(size).render(printable.decode(), True, color, wraplength=wrap)


def _render_shape(outline: Outline, color: str, radius: int) -> Surface:
    reach = max((Vector2(point).length() for point in outline), default=1.0)
    side = 2 * round(radius * reach) + 8
    large = Surface((side * OVERSAMPLE, side * OVERSAMPLE), pygame.SRCALPHA)
    large.fill((*Color(color)[:3], 0))  # Shrinking blends the edge with this, where black would dull it.
    middle = Vector2(large.get_rect().center)
    rim = [Vector2(point) for point in outline] or [Vector2(1, 0).rotate(step * 6) for step in range(60)]
    points = [middle + point * radius * OVERSAMPLE for point in rim]
    stroke = (1.1 + min(radius, 40) / 50) * OVERSAMPLE
    if len(points) > 2:
        pygame.draw.polygon(large, mix(NIGHT, color, 0.24), points)
    for start, end in zip(points, points[1:] + points[:1], strict=True):
        pygame.draw.aaline(large, color, start, end, round(2 * stroke))
        pygame.draw.circle(large, color, start, stroke)
    return pygame.transform.smoothscale(large, (side, side))


def _render_halo(color: str, radius: int, strength: float) -> Surface:
    small = Surface((64, 64))
    for ring in range(32, 0, -1):
        pygame.draw.circle(small, mix("black", color, strength * (1 - ring / 32) ** 2), (32, 32), ring)
    return pygame.transform.smoothscale(small, (2 * radius, 2 * radius))
