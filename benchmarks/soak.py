"""`python -m benchmarks.soak --minutes 30` plays the arena in real time under every kind of change.

A bot plays while code and data are edited, a mod is installed, upgraded and removed, the game is saved,
loaded and rewound, and Chromium shows the inspector. It passes if memory stays flat, every change takes
effect, and the only faults are the planted ones, which include removing a mod that is in use.
"""

from __future__ import annotations

import argparse
import gc
import logging
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count, cycle, takewhile
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from hotcue_arena import DATA, bot
from hotcue_arena.demo import every_frame
from hotcue_arena.game import Arena
from hotcue_arena.news import News
from hotcue_arena.window import Picture
from hotcue_host import Fault, hookimpl

STOCK = Path(__file__).parent.parent / "behaviors"
EDITS = [
    ("mods/grunt.py", "tunable(115.0", "tunable(115.{}"),
    ("data/weapons.csv", "blaster,10,860", "blaster,10,860.{}"),
    ("mods/orb.py", "wait(0.4)", "wait(0.4{})"),
    ("data/actors/grunt.toml", "health = 30.0", "health = 30.{}"),
    ("mods/rhino.py", "api.shake(12)", "api.shake(12.{})"),
    ("data/waves.csv", "grunt,5,0,0.9", "grunt,5,0,0.9{}"),
    ("mods/intro.py", '"Doors!"', '"Doors {}!"'),
    ("data/levels/pit.tmx", 'x="240"', 'x="240.{}"'),
]
MISTAKES = [
    ("mods/orb.py", "wait(0.4)", "wait(0.4 planted{})"),
    ("data/actors/grunt.toml", "health = 30.0", "planted{} = 30.0"),
    ("mods/grunt.py", "self.timer -= dt", "self.timer -= planted{}"),
]
# How far each measure may rise from the middle third of the run to the last, as a share.
FLAT = {"resident MB": 0.03, "Python blocks": 0.03, "modules": 0.01, "threads": 0.0, "open files": 0.25}
PATIENCE = 3600  # Frames.

Chore = Iterator[None]
"""It yields once for each frame that it waits."""


class Soak:
    def __init__(self, folder: Path) -> None:
        self.folder, self.serial = folder, count(1)
        self.done: Counter[str] = Counter()
        self.wrong: list[str] = []
        self.planted: tuple[str, int] | None = None
        self.is_removing = False
        shutil.copytree(DATA, folder / "data")
        for name in ("mods", "site"):
            (folder / name).mkdir()
        for name in ("grunt", "orb", "rhino", "intro"):
            shutil.copy(STOCK / name / f"hotcue_{name}" / "__init__.py", folder / "mods" / f"{name}.py")
        self.originals = {file: (folder / file).read_text("utf-8") for file, _, _ in EDITS}
        sys.path.append(str(folder / "site"))
        self.news = News()
        self.arena = Arena(
            mods=[folder / "mods"], data=folder / "data", plugins=[self, self.news], inspect=True, rewind=True
        )
        self.arena.host.data.subscribe(lambda changes: self.done.update(["data reloads"]))
        for name in ("grunt", "orb", "rhino"):  # An edit to what was never loaded is no swap.
            self.arena.host.check(name)

    @hookimpl
    def hotcue_fault(self, fault: Fault) -> None:
        if (fault.file, fault.line) == self.planted:
            self.done["planted faults"] += 1
        elif self.is_removing and fault.behavior == "visitor" and "no mod provides" in fault.cause:
            self.done["warnings of a mod removed while in use"] += 1
        else:
            self.wrong.append(f"{fault}\n{fault.traceback}")

    @hookimpl
    def hotcue_swapped(self) -> None:
        self.done["swaps"] += 1

    def chores(self) -> Chore:
        host, opening, latest = self.arena.host, self.folder / "opening.json", self.folder / "latest.json"
        yield from rest(2)
        host.save(opening)
        for lap, mistake in enumerate(cycle(MISTAKES), 1):
            for edit in EDITS:
                yield from self._edit(*edit)
                yield from rest(1)
            yield from self._plant(*mistake)
            yield from self._install(lap)
            host.save(latest)
            yield from rest(2)
            host.load(opening if lap % 16 == 0 else latest)
            yield from rest(6)
            host.rewind.back(2)
            self.done.update(["saves", "loads", "rewinds"])

    def _write(self, file: str, old: str, new: str) -> None:
        text = self.originals[file].replace(old, new.format(next(self.serial)), 1)
        (self.folder / file).write_text(text, "utf-8")

    def _edit(self, file: str, old: str, new: str) -> Chore:
        self._write(file, old, new)
        yield from self._expect("swaps" if file.endswith(".py") else "data reloads", file)

    def _plant(self, file: str, old: str, new: str) -> Chore:
        text = self.originals[file]
        self.planted = str(self.folder / file), text[: text.index(old)].count("\n") + 1
        self._write(file, old, new)
        self.arena.spawn_actor("grunt", 0, 0)
        yield from self._expect("planted faults", file)
        yield from rest(1)
        yield from self._edit(*next(edit for edit in EDITS if edit[0] == file))
        self.planted = None

    def _install(self, lap: int) -> Chore:
        """A copy of the shrapnel, under another name: installed, upgraded and removed in turn."""
        project, host = self.folder / "visitor", self.arena.host
        self.is_removing = lap % 3 == 0
        if self.is_removing:
            command, wanted = ["uninstall", "hotcue-visitor"], None
        else:
            command, wanted = (
                ["install", "--no-deps", "--no-build-isolation", str(project)],
                float(100 + lap % 400),
            )
            (project / "hotcue_visitor").mkdir(parents=True, exist_ok=True)
            for file in ("pyproject.toml", "hotcue_shrapnel/__init__.py"):
                text = (STOCK / "shrapnel" / file).read_text("utf-8").replace("shrapnel", "visitor")
                text = text.replace("0.1.0", f"0.{lap}.0").replace("150.0", str(wanted))
                (project / file.replace("shrapnel", "visitor")).write_text(text, "utf-8")
        options = ["--quiet", "--offline", "--no-cache", "--target", str(self.folder / "site")]
        with subprocess.Popen([sys.executable, "-m", "uv", "pip", *command, *options]) as installer:
            yield from self._until(lambda: installer.poll() == 0, "the installer")

        def speed() -> Any:
            return host.factory("visitor")().speed if "visitor" in host.catalog.names() else None

        yield from self._until(lambda: speed() == wanted, f"the {command[0]}")
        self.done[f"{command[0]}s"] += 1

    def _expect(self, what: str, file: str) -> Chore:
        before = self.done[what]
        yield from self._until(lambda: self.done[what] > before, f"{what} from {file}")

    def _until(self, condition: Callable[[], bool], what: str) -> Chore:
        for _ in range(PATIENCE):
            if condition():
                return
            yield
        self.wrong.append(f"waited in vain for {what}")


def rest(seconds: float) -> Chore:
    return iter([None] * round(seconds * 60))


def browse(url: str, stop: Any, answers: Any) -> None:
    """Keep the inspector open, going from view to view. An error on the page or from the game ends this."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        statuses, errors = Counter[int](), []
        page.on("response", lambda response: statuses.update([response.status]))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        for link in cycle(page.wait_for_selector("nav").query_selector_all("a")):
            link.click()
            page.wait_for_timeout(5000)
            answers.value = statuses[200]
            if errors or max(statuses) >= 500:
                sys.exit(f"the inspector failed: {errors} {statuses}")
            if stop.is_set():
                return


def measure() -> dict[str, float]:
    gc.collect()
    process = psutil.Process()
    files = process.num_handles() if sys.platform == "win32" else process.num_fds()
    figures = (
        process.memory_info().rss / 1e6,
        sys.getallocatedblocks(),
        len(sys.modules),
        process.num_threads(),
        files,
    )
    return dict(zip(FLAT, figures, strict=True))


def play(soak: Soak, minutes: float) -> list[dict[str, float]]:
    """Gives the measures, taken at 60 even intervals."""
    arena, chores, samples = soak.arena, soak.chores(), []
    picture, began = Picture(arena, soak.news), time.monotonic()
    for frame, _ in enumerate(takewhile(lambda _: len(samples) < 60, every_frame())):
        arena.step(bot.play(arena))
        picture.advance()
        if frame % 20 == 0:
            picture.draw()
        next(chores)
        if time.monotonic() - began > minutes * (len(samples) + 1):
            samples.append(measure())
            figures = ", ".join(f"{name} {value:,.0f}" for name, value in samples[-1].items())
            print(
                f"{(time.monotonic() - began) / 60:5.1f} min: wave {arena.round.wave}, {figures}", flush=True
            )
    chores.close()
    soak.done["frames"] = frame + 1
    return samples


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    minutes = parser.parse_args().minutes
    logging.getLogger("hotcue").addHandler(logging.NullHandler())
    with TemporaryDirectory() as folder:
        soak, processes = Soak(Path(folder).resolve()), get_context("spawn")
        stop, answers = processes.Event(), processes.Value("i")
        with soak.arena as arena:
            browser = processes.Process(target=browse, args=(arena.host.inspector.url, stop, answers))
            browser.start()
            try:
                samples = play(soak, minutes)
            finally:
                stop.set()
                while browser.is_alive():
                    arena.step(bot.play(arena))
                    browser.join(1 / 60)
    if browser.exitcode or not answers.value:
        soak.wrong.append("the inspector did not stay open")
    print(", ".join(f"{number:,} {what}" for what, number in soak.done.items()))
    print(f"{answers.value:,} answers from the inspector")
    for name, allowed in FLAT.items():
        middle, last = (median(sample[name] for sample in part) for part in (samples[20:40], samples[40:]))
        print(
            f"{name}: {middle:,.1f} in the middle third, {last:,.1f} in the last ({last / middle - 1:+.1%})"
        )
        if last > middle * (1 + allowed):
            soak.wrong.append(f"{name} grew by more than {allowed:.0%}")
    print("\n".join(["FAILED", *soak.wrong]) if soak.wrong else "passed")
    return bool(soak.wrong)


if __name__ == "__main__":
    sys.exit(main())
