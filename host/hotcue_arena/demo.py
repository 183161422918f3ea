"""`hotcue demo`: in a window, headless, or as a short tour where no window can be had."""

from __future__ import annotations

import os
import random
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from hotcue_host.errors import HotcueError

from . import bot
from .game import Arena
from .geometry import length
from .news import News, print_the_log, shorten, sources
from .state import DT, Input

MINUTE = 3600
NO_PYGAME = "pygame-ce is not installed (pip install pygame-ce)"


@dataclass(frozen=True)
class Demo:
    frames: int | None
    seed: int | None
    mods: tuple[Path, ...]
    screenshot: Path | None
    swarm: int

    def run(self, headless: bool) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        if self.screenshot and not find_spec("pygame"):
            raise HotcueError(f"a screenshot cannot be drawn: {NO_PYGAME}.")
        if self.screenshot and not self.screenshot.parent.is_dir():
            raise HotcueError("the screenshot's folder does not exist.", self.screenshot)
        print_the_log()
        if headless:
            self._play_headless(MINUTE if self.frames is None else self.frames)
        elif obstacle := _why_no_window():
            print(f"No window: {obstacle}. A bot plays a short round instead.\n")
            self._play_headless(1200 if self.frames is None else self.frames)
            replace(self, mods=(), swarm=0)._show_a_swap()
        else:
            self._play_in_window()

    @contextmanager
    def _open(self, default_seed: int = 0) -> Iterator[tuple[Arena, News]]:
        news, seed = News(), default_seed if self.seed is None else self.seed
        with Arena(seed, mods=self.mods, swarm=self.swarm, plugins=[news]) as arena:
            arena.host.data.subscribe(news.data_changed)
            yield arena, news

    def _play_in_window(self) -> None:
        from .window import Window

        with self._open(random.randrange(1_000_000)) as (arena, news):
            print("Edit any of these while the game plays, and save:")
            for path in (*dict(sources(arena)).values(), arena.data_folder):
                print(f"  {shorten(path)}", flush=True)
            window = Window(arena)
            window.play(self.frames, lambda: window.picture.advance(news.take()))
            if self.screenshot:
                window.picture.save(self.screenshot)
            print(summary(arena))

    def _play_headless(self, frames: int) -> None:
        with self._open() as (arena, news):
            picture = None
            if self.screenshot:
                from .window import Picture

                picture = Picture(arena)
            total = worst = 0.0
            for _ in range(frames):
                began = time.perf_counter()
                arena.step(bot.play(arena))
                took = time.perf_counter() - began
                total, worst = total + took, max(worst, took)
                if picture:
                    picture.advance(news.take())
            if picture and self.screenshot:
                picture.save(self.screenshot)
            print(summary(arena))
            # Standard output stays the same from run to run.
            print(
                f"ms a frame: {total / max(frames, 1) * 1000:.2f} mean, {worst * 1000:.2f} worst",
                file=sys.stderr,
            )

    def _show_a_swap(self) -> None:
        with TemporaryDirectory() as folder:
            with Arena(watch=False) as stock:
                source = stock.host.source("grunt").read_text("utf-8")
            copy = Path(folder, "grunt.py")
            copy.write_text(source, "utf-8")
            with replace(self, mods=(Path(folder),))._open() as (arena, _):
                arena.restart()
                for _ in range(150):
                    arena.step(Input())
                print(f"\nNow a live edit, to a temporary copy of the grunt.\nBefore: {_pace(arena)}")
                copy.write_text(source.replace("self.speed * dt", "self.speed * 3 * dt"), "utf-8")
                print("Saved:  `self.speed * dt` is now `self.speed * 3 * dt`")
                arena.host.reload()
                print(f"After:  {_pace(arena)}")


def summary(arena: Arena) -> str:
    state = arena.round
    kills = ", ".join(f"{count} {name}" for name, count in state.kills.items()) or "none"
    running = ", ".join(sorted({handle.name for handle in arena.host.handles()})) or "none"
    lines = [
        f"{arena.host.frame} frames ({arena.time:.1f} s), seed {arena.seed}, {state.difficulty}",
        f"wave {state.wave}, score {state.score}, best {max(state.best, state.score)}, deaths {state.deaths}",
        f"kills: {kills}",
        f"behaviors running: {running}",
        f"swaps: {len(arena.host.swaps)}, faults: {len(arena.host.faults)}",
    ]
    return "\n".join(lines + ([arena.swarm.summary()] if arena.swarm else []))


def _pace(arena: Arena) -> str:
    """Play one frame, and describe the oldest enemy's part in it."""
    if not arena.enemies():
        return "no enemy is in the arena"
    enemy = arena.enemies()[0]
    x, y = enemy.x, enemy.y
    arena.step(Input())
    return f"grunt {enemy.id} at ({x:.0f}, {y:.0f}) walks {length(enemy.x - x, enemy.y - y) / DT:.0f} pixels a second"


def _why_no_window() -> str | None:
    if not find_spec("pygame"):
        return NO_PYGAME
    import pygame

    if not getattr(pygame, "IS_CE", False):
        return "the installed pygame is not pygame-ce"
    try:
        pygame.display.init()
    except pygame.error as error:
        return f"there is no display ({error})"
    # With no display SDL quietly picks a driver that shows nothing.
    return "there is no display" if pygame.display.get_driver() in ("dummy", "offscreen") else None
