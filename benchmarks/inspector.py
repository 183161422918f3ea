"""What an open inspector adds to a frame of 10,000 behaviors, with Chromium showing each view in turn.

Two copies of one game play at 60 frames a second each, taking turns. The figure is the mean
time inside `host.tick`, by the clock on the wall, so it includes waiting for the server's thread.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

from hotcue import GameAPI
from hotcue_host import Host

from .harness import Row

COUNT = 10_000
VIEWS = ("owners", "tuning", "level", "frames", "events")
CHASER = """
from math import hypot
from hotcue import tunable

class Chaser:
    speed = tunable(40.0, min=0, max=200)

    def Initialize(self, api):
        self.api = api

    def Run(self, dt):
        dx, dy = self.api.to_player()
        step = self.speed * dt / (hypot(dx, dy) or 1.0)
        self.api.move(dx * step, dy * step)

def CreateInstance():
    return Chaser()
"""
BROWSER = """
import sys
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=sys.argv[1]).new_page()
    for url in sys.stdin:
        page.goto(url.strip())
        print(flush=True)
"""


class Body(GameAPI):
    def __init__(self, sprite):
        self._sprite = sprite

    def to_player(self):
        return -self._sprite.x, -self._sprite.y

    def move(self, dx, dy):
        self._sprite.x += dx
        self._sprite.y += dy


class Sprite:
    def __init__(self, number):
        self.x, self.y = 1e4 + number % 100 * 100, 1e4 + number // 100 * 100


def rows() -> Iterable[Row]:
    chromium = shutil.which("chromium")
    if not chromium:
        raise SystemExit("the inspector's benchmark needs chromium on PATH")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        TemporaryDirectory() as mods,
        subprocess.Popen([sys.executable, "-c", BROWSER, chromium], **pipes) as browser,
    ):
        Path(mods, "chaser.py").write_text(CHASER, "utf-8")
        with Host("bench", Body, mods=[mods]) as off, Host("bench", Body, mods=[mods], inspect=True) as on:
            for number in range(COUNT):
                off.attach(Sprite(number), "chaser"), on.attach(Sprite(number), "chaser")
            for view in VIEWS:
                print(f"{on.inspector.url}#{view}", file=browser.stdin, flush=True)
                browser.stdout.readline()
                play(on, off, 240)  # Until the page has found its pace.
                figures = play(on, off, 900)
                yield Row(f"A frame of 10,000 behaviors, inspector on {view}", "ms", figures, {"off": 1.05})


def play(on: Host, off: Host, frames: int) -> dict[str, float]:
    spent = {"hotcue": 0.0, "off": 0.0}
    turns = [("hotcue", on), ("off", off)]
    for _ in range(frames):
        turns.reverse()
        for name, host in turns:
            began = perf_counter()
            host.tick(1 / 60)
            spent[name] += (took := perf_counter() - began)
            sleep(max(0.0, 1 / 120 - took))
    return {name: 1000 * seconds / frames for name, seconds in spent.items()}
