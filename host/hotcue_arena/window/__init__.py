"""The window: the only part of the arena that needs pygame."""

from __future__ import annotations

from pathlib import Path

import pygame

from hotcue_host import hookimpl

from .. import bot
from ..game import Arena
from ..news import News
from ..state import DT
from .canvas import SIZE, Canvas
from .commands import Commands
from .controls import Controls
from .hud import draw_hud
from .notices import Notices
from .scene import Scene


class Picture:
    """The game as drawn on a surface, which needs no display."""

    def __init__(self, arena: Arena, news: News, surface: pygame.Surface | None = None) -> None:
        pygame.font.init()
        self.arena, self.canvas = arena, Canvas(surface or pygame.Surface(SIZE))
        self.scene, self.notices = Scene(self.canvas, arena), Notices(arena)
        self.news = news
        arena.host.extensions.register(self)

    @hookimpl
    def hotcue_loaded(self) -> None:
        self.scene.particles.live.clear()

    def advance(self) -> None:
        """Call after each of the arena's steps."""
        self.scene.particles.add(self.arena.effects)
        self.scene.particles.advance(DT)
        self.notices.advance(DT, self.news.take())

    def draw(self, bot_plays: bool = False) -> None:
        self.scene.draw()
        draw_hud(self.canvas, self.arena)
        if self.arena.host.paused:
            self.notices.draw_pause(self.canvas)
        self.notices.draw(self.canvas, bot_plays)

    def save(self, file: Path) -> None:
        self.draw()
        pygame.image.save(self.canvas.surface, file)


class Window:
    def __init__(self, arena: Arena, news: News) -> None:
        pygame.display.set_caption("Hotcue arena")
        self.arena, self.controls, self.commands = arena, Controls(), Commands(arena.host, news)
        self.picture = Picture(arena, news, pygame.display.set_mode(SIZE, pygame.SCALED | pygame.RESIZABLE))
        pygame.mouse.set_cursor(pygame.SYSTEM_CURSOR_CROSSHAIR)

    def play(self, frames: int | None) -> None:
        """Until the window is closed, or for `frames`."""
        clock, owed, steps = pygame.Clock(), 0.0, 0
        while steps != frames and self._take_events():
            # Every step is the same length, so a slow screen shows fewer of them and the game keeps its pace.
            owed = min(owed + clock.tick(62) / 1000, 4 * DT)
            while owed > DT / 2 and steps != frames:
                owed, steps = owed - DT, steps + 1
                self._step()
                self.picture.advance()
            self.picture.draw(bot_plays=not self.controls.in_use)
            pygame.display.flip()

    def _step(self) -> None:
        player = self.arena.round.player
        if self.controls.in_use:
            self.arena.step(self.controls.read(self.picture.scene.project(player.x, player.y)))
        else:
            self.arena.step(bot.play(self.arena, patient=True))

    def _take_events(self) -> bool:
        for event in pygame.event.get():
            key = event.key if event.type == pygame.KEYDOWN else None
            if event.type == pygame.QUIT or key == pygame.K_ESCAPE:
                return False
            if key:
                self.commands.press(key)
            self.controls.notice(event)
        return True
