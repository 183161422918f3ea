"""The keys that act on the game from outside: pause, quick-save, quick-load, rewind and loop."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import pygame
from click import get_app_dir

from hotcue_host import Host, HotcueError

from ..news import News

if TYPE_CHECKING:
    from hotcue_host.replay import Rewind

SECONDS = 5


class Commands:
    def __init__(self, host: Host, news: News) -> None:
        self.host, self.news = host, news
        self.file = Path(get_app_dir("hotcue"), "arena-quicksave.json")
        self.keys = {
            pygame.K_p: self.pause,
            pygame.K_F5: self.save,
            pygame.K_F9: self.load,
            pygame.K_BACKSPACE: self.rewind,
            pygame.K_l: self.loop,
        }

    def press(self, key: int) -> None:
        if command := self.keys.get(key):
            try:
                command()
            except (HotcueError, OSError) as error:
                self.news.tell(f"cannot {command.__name__}", str(error), is_bad=True)

    def pause(self) -> None:
        self.host.paused = not self.host.paused

    def save(self) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.host.save(self.file)
        self.news.tell("saved", str(self.file))

    def load(self) -> None:
        if not self.file.exists():
            raise HotcueError("there is no quick-save yet. F5 makes one.")
        self.host.load(self.file)
        self.news.tell("loaded", str(self.file))

    def rewind(self) -> None:
        self._history().back(SECONDS)
        self.news.tell("rewound", f"to {self.host.time:.1f} seconds")

    def loop(self) -> None:
        history = self._history()
        if history.looping:
            history.stop()
        else:
            history.loop(SECONDS)

    def _history(self) -> Rewind:
        if self.host.rewind is None:
            raise HotcueError("no history is kept with --swarm.")
        return self.host.rewind
