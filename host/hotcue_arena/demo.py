"""`hotcue demo`: in a window, or headless."""

from __future__ import annotations

import os
import random
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from hotcue_host.errors import HotcueError

from . import bot
from .game import Arena
from .news import News, print_the_log, shorten, sources
from .state import DT
from .tour import show_a_swap

MINUTE = 3600
NO_PYGAME = "pygame-ce is not installed (pip install pygame-ce)"


@dataclass(frozen=True)
class Demo:
    frames: int | None
    seed: int | None
    mods: tuple[Path, ...]
    screenshot: Path | None
    record: Path | None
    swarm: int
    inspect: bool

    def run(self, headless: bool) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        if self.screenshot and not find_spec("pygame"):
            raise HotcueError(f"a screenshot cannot be drawn: {NO_PYGAME}.")
        if self.screenshot and not self.screenshot.parent.is_dir():
            raise HotcueError("the screenshot's folder does not exist.", self.screenshot)
        print_the_log()
        if headless:
            self._play_headless(MINUTE)
        elif obstacle := _why_no_window():
            print(f"No window: {obstacle}. A bot plays a short round instead.\n")
            self._play_headless(MINUTE // 3)
            show_a_swap()
        else:
            self._play_in_window()

    @contextmanager
    def _open(self, in_window: bool = False) -> Iterator[tuple[Arena, News]]:
        news, seed = News(), random.randrange(1_000_000) if in_window else 0
        # The inspector saves changes to stock mods in a mods folder.
        mods = self.mods or ([Path("mods")] if self.inspect else [])
        with Arena(
            seed if self.seed is None else self.seed,
            mods=mods,
            swarm=self.swarm,
            plugins=[news],
            inspect=self.inspect,
            rewind=(in_window or self.inspect) and not self.swarm,
        ) as arena:
            if self.record:
                arena.host.record(self.record, setup=self.swarm or None)
            arena.host.data.subscribe(news.data_changed)
            if inspector := arena.host.inspector:
                print(f"Inspector: {inspector.url}\nIt saves changes to stock mods in {mods[-1]}", flush=True)
            with suppress(KeyboardInterrupt):
                yield arena, news
            print(summary(arena))

    def _play_in_window(self) -> None:
        from .window import Window

        with self._open(in_window=True) as (arena, news):
            print("Edit any of these while the game plays, and save:")
            for path in (*dict(sources(arena)).values(), arena.data_folder):
                print(f"  {shorten(path)}", flush=True)
            window = Window(arena, news)
            window.play(self.frames)
            if self.screenshot:
                window.picture.save(self.screenshot)

    def _play_headless(self, default_frames: int) -> None:
        in_real_time = self.inspect and self.frames is None
        frames = default_frames if self.frames is None else self.frames
        with self._open() as (arena, news):
            picture = None
            if self.screenshot:
                from .window import Picture

                picture = Picture(arena, news)
            total = worst = 0.0
            for _ in every_frame() if in_real_time else range(frames):
                began = time.perf_counter()
                arena.step(bot.play(arena))
                took = time.perf_counter() - began
                total, worst = total + took, max(worst, took)
                if picture:
                    picture.advance()
            if picture and self.screenshot:
                picture.save(self.screenshot)
            # Standard output stays the same from run to run.
            mean = total / max(frames, 1)
            print(f"ms a frame: {mean * 1000:.2f} mean, {worst * 1000:.2f} worst", file=sys.stderr)


def every_frame() -> Iterator[None]:
    """For ever, at the pace of the game."""
    due = time.monotonic()
    while True:
        yield
        now = time.monotonic()
        due = max(due + DT, now)
        time.sleep(due - now)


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
