"""Swaps and faults on screen, and the files there are to edit."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

from pygame import Rect

from ..game import Arena
from ..news import Item, shorten, sources
from .canvas import ACCENT, BAD, DIM, GOOD, SIZE, Canvas

WIDTH, HEIGHT = SIZE
WRAP = 760
KEYS = "WASD move    Mouse or arrows shoot    Space dash    P pause, more keys"
MORE_KEYS = "F5 save    F9 load    Backspace rewind    L loop    R restart    Esc quit"


@dataclass
class Notice:
    item: Item
    seconds: float


class Notices:
    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self.shown: list[Notice] = []

    def advance(self, dt: float, news: list[Item]) -> None:
        for notice in self.shown:
            notice.seconds -= dt
        self.shown = [notice for notice in self.shown if notice.seconds > 0]
        if news:  # Faults pile up until a good save, which most likely mends them.
            all_bad = all(item.is_bad for item in news)
            self.shown = [notice for notice in self.shown if notice.item.is_bad and all_bad]
        self.shown += [Notice(item, 30 if item.is_bad else 6) for item in news]
        del self.shown[:-3]

    def draw(self, canvas: Canvas, bot_plays: bool) -> None:
        top = 80
        for notice in self.shown:
            text = "\n".join(notice.item.text.splitlines()[:6])[:600]
            color = BAD if notice.item.is_bad else GOOD
            body = canvas.measure(text, 22, wrap=WRAP)
            box = Rect(52, top, max(body.width, 200) + 32, body.height + 50)
            canvas.panel(box, color)
            canvas.text(notice.item.title.upper(), 20, color, topleft=(box.x + 16, box.y + 13))
            canvas.text(text, 22, wrap=WRAP, topleft=(box.x + 16, box.y + 36))
            top = box.bottom + 8
        y, hint = HEIGHT - 21, "The bot is playing. WASD takes over." if bot_plays else KEYS
        free = canvas.text(hint, 20, DIM, midright=(WIDTH - 36, y)).left - 120
        for _, source in islice(sources(self.arena), 1):
            label = canvas.text("Edit and save", 20, DIM, midleft=(36, y))
            _draw_path(canvas, shorten(source), label.right + 10, y, free - label.right + 90)

    def draw_pause(self, canvas: Canvas) -> None:
        rows = [*islice(sources(self.arena), 11), ("data", self.arena.data_folder)]
        box = Rect(0, 0, 1000, 150 + 28 * len(rows)).move_to(midbottom=(WIDTH // 2, HEIGHT - 66))
        canvas.panel(box)
        canvas.text("PAUSED", 56, center=(box.centerx, box.y + 44))
        canvas.text(MORE_KEYS, 22, DIM, center=(box.centerx, box.y + 84))
        for index, (name, path) in enumerate(rows):
            y = box.y + 130 + 28 * index
            canvas.text(name, 22, midright=(box.x + 150, y))
            _draw_path(canvas, shorten(path), box.x + 170, y, 800)


def _draw_path(canvas: Canvas, path: str, x: int, y: int, room: int) -> None:
    if (width := canvas.measure(path, 20, ACCENT).width) > room:
        path = "..." + path[-(len(path) * room // width - 4) :]
    canvas.text(path, 20, ACCENT, midleft=(x, y))
