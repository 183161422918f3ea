"""Swaps: how many edits survive, how soon they run, and what they cost a frame.

`python -m benchmarks.swaps` swaps 2,000 times under load, and fails if memory grows.
"""

from __future__ import annotations

import copy
import gc
import importlib
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

from hotcue import GameAPI
from hotcue_host import Host
from tests.core.edits import EDITS, Game, passes

from .harness import Row

LOADED = """\
import enum
from dataclasses import dataclass
from hotcue import wait

VERSION = 0

class Mood(enum.Enum):
    CALM = 1
    ANGRY = 2

@dataclass
class Target:
    x: float
    y: float

class Guard:
    def __init__(self):
        self.hp, self.speed, self.mood, self.seen = 10, 40.0, Mood.CALM, []

    def Initialize(self, api):
        self.api, self.target = api, Target(1.0, 2.0)
        self.route = [(0, 0), (5, 0), (5, 5)]
        api.start(self.patrol())
        api.hold(lambda: self.hp * 0 + VERSION)

    async def patrol(self):
        while True:
            for x, y in self.route:
                self.target.x, self.target.y = x, y + 0
                await wait(0.2)

    def Run(self, dt):
        self.hp -= 1
        self.version = VERSION

def CreateInstance():
    return Guard()
"""
FILLER = """
def helper_{0}(x, y):
    total = x * {0} + y
    if total > 100:
        return total / 2
    return max(total, 0)
"""


def padded(source: str, lines: int) -> str:
    return source + "".join(FILLER.format(number) for number in range((lines - source.count("\n")) // 6))


RUN, SCRIPT, SHIFT = "Run edited", "the script too", "every line shifted too"
_ROUTE = "        self.route ="
_WAITS = "".join(f"\n{' ' * 16}await wait(self.api.random.random() / 50 + {n} * 0)" for n in range(20))


def _stalls(number: int) -> dict[str, dict[str, str]]:
    """What each kind of edit replaces, besides a constant and a line of Run."""
    script, added = {"y + 0": f"y + {number}"}, "".join(f"; self.new{n} = NEW" for n in range(number))
    return {
        RUN: {},
        SCRIPT: script,
        SHIFT: script | {"import enum": "\n" * number + "import enum"},
        "a default edited and a field added": {"40.0": f"40.{number:02}", ", []": ", []" + added, "NEW": "0"},
        "a class held in state": {_ROUTE: "        self.kind = Target\n" + _ROUTE},
        "a list added": {", []": ", []" + added, "NEW": "[]"},
        "a script of 20 waits edited": {"y + 0": f"y + {number}{_WAITS}", "wait(0.2)": "wait(0)"},
        "with a Migrate": {"    def Run(": "    def Migrate(self, old): pass\n\n    def Run("},
        "a default edited inside a played dict": {
            ", []": f", dict(gold=0, price={number})",
            _ROUTE: "        self.seen['gold'] += 1\n" + _ROUTE,
        },
    }


def write_version(path: Path, source: str, number: int, edit: str = SCRIPT) -> None:
    always = {"VERSION = 0": f"VERSION = {number}", "hp -= 1": f"hp -= {number + 1}"}
    for old, new in (always | _stalls(number)[edit]).items():
        source = source.replace(old, new)
    path.write_text(source)


class Api(Game, GameAPI):
    pass


@contextmanager
def playing(source: str, count: int, watch: bool = False, edit: str = SCRIPT) -> Iterator[tuple[Host, Path]]:
    with tempfile.TemporaryDirectory() as folder:
        write_version(path := Path(folder, "guard.py"), source, 0, edit)
        with Host("bench", lambda owner: Api(), mods=[folder], watch=watch) as host:
            for owner in range(count):
                host.attach(owner, "guard")
            host.tick(0.1)
            yield host, path
            assert not host.faults, host.faults


def stall(count: int, edit: str, watch: bool) -> dict[str, float]:
    """The longest frame from a save until its swap is done, less an ordinary frame."""
    source, longest, frames, copies = padded(LOADED, 200), [], [], []
    with playing(source, count, watch, edit) as (host, path):
        states = [{k: v for k, v in vars(h.instance).items() if k != "api"} for h in host.handles()]
        play = partial(host.tick, 0.01)
        for number in range(1, 3 + 20_000 // count):
            play()
            write_version(path, source, number, edit)
            times = [] if watch else [_timed(lambda: (host.reload(), play()))]
            while len(host.swaps) < number and not host.faults:
                times.append(_timed(play))
                time.sleep(0.001)
            longest.append(max(times))
            frames.append(_timed(play))
            copies.append(_timed(lambda: copy.deepcopy(states)))
        assert host.swaps[-1].scripts == count * ("y + 0" in _stalls(0)[edit])
    return {"hotcue": min(longest) - min(frames), "deepcopy": min(copies)}


def _timed(work) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


# Each reloader runs in a process of its own, on a package that it imports as usual.


@contextmanager
def reloading(tool: str, folder: Path, watch: bool) -> Iterator[tuple]:
    """Gives the game, what plays a frame, and what applies a saved file."""
    game = Api()
    if tool == "hotcue":
        logging.disable()
        with Host("bench", lambda owner: game, mods=[folder], watch=watch) as host:
            game.instance = host.attach(1, "guard").instance
            yield game, host.tick, lambda path: host.reload()
        return
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    apply = _peer(tool, folder, watch)
    game.instance = importlib.import_module("guard").CreateInstance()
    scripts: list = []
    game.start = scripts.append
    game.instance.Initialize(game)
    apply(None)

    def play():
        for script in scripts:
            with suppress(StopIteration, RuntimeError):
                script.send(None)
        game.instance.Run(1.0)

    yield game, play, apply


def _peer(tool: str, folder: Path, watch: bool):
    if tool == "jurigged":
        import jurigged

        watcher = jurigged.watch(f"{folder}{os.sep}*", logger=lambda event: None, autostart=watch)
        return lambda path: path and watcher.refresh(str(path))
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell.instance()
    shell.run_cell("%load_ext autoreload\n%autoreload 3\nimport guard")
    return lambda path: shell.run_cell("pass")


def _try_edit(tool: str, number: int) -> bool:
    edit, clock = EDITS[number], [time.time()]
    with tempfile.TemporaryDirectory() as folder:
        (package := Path(folder, "guard")).mkdir()

        def write(files, apply=lambda path: None):
            changed = [
                package / n
                for n, text in files.items()
                if not (package / n).exists() or (package / n).read_text() != text
            ]
            clock[0] += 0.25
            for path in changed:
                path.write_text(files[path.name])
                os.utime(path, (clock[0], clock[0]))
            importlib.invalidate_caches()
            for path in changed:
                apply(path)

        write(edit.files(0))
        with reloading(tool, Path(folder), watch=False) as (game, play, apply), suppress(Exception):
            return passes(edit, game, lambda files: write(files, apply), play) is None
    return False


def _score(tool: str) -> int:
    if tool != "hotcue":
        importlib.import_module(tool)  # Once, before the forks.
    score = 0
    for number in range(len(EDITS)):
        if hasattr(os, "fork"):
            if not (child := os.fork()):
                os._exit(_try_edit(tool, number))
            score += os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        else:
            score += _apart("edit", tool, number)
    return score


def _latency(tool: str, lines: int) -> float:
    source = LOADED.replace("self.version = VERSION", "self.version = 0 + 0")
    source, times = padded(source.replace("api.start(self.patrol())", ""), lines), []
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "guard.py")).write_text(source)
        with reloading(tool, Path(folder), watch=True) as (game, play, _):
            for number in range(1, 16):
                time.sleep(0.3)
                started = time.perf_counter()
                path.write_text(source.replace("0 + 0", f"0 + {number}"))
                while play() or game.instance.version != number:
                    assert time.perf_counter() - started < 30, f"{tool} never took the edit"
                    time.sleep(0.001)
                times.append(1000 * (time.perf_counter() - started))
    return median(times)


def _apart(*arguments: object) -> float:
    command = [sys.executable, "-m", "benchmarks.swaps", *map(str, arguments)]
    return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1])


def rows() -> Iterator[Row]:
    scores = {tool: _apart("score", tool) for tool in ("hotcue", "jurigged", "IPython")}
    yield Row(f"Edits survived, of {len(EDITS)}", "edits (more is better)", scores)
    for lines in (200, 2000):
        figures = {tool: _apart("latency", tool, lines) for tool in ("hotcue", "jurigged")}
        yield Row(f"File saved to new code running, {lines:,} lines", "ms", figures, {"jurigged": 0.5})
    for count, edits in ((1000, _stalls(0)), (100_000, (RUN, SCRIPT))):
        for edit in edits:
            work = f"What a swap adds to the longest frame, {count:,} instances with a script each, {edit}"
            yield Row(work, "ms", stall(count, edit, watch=True), {"deepcopy": 1.0})
    for edit in (RUN, SCRIPT):
        work = f"The whole swap in one call of `reload`, 1,000 instances, {edit}"
        yield Row(work, "ms", stall(1000, edit, watch=False), {"deepcopy": 1.0})


def soak() -> None:
    import tracemalloc

    source, sizes = padded(LOADED, 200), []
    with playing(source, 100) as (host, path):
        tracemalloc.start()
        for number in range(1, 2001):
            write_version(path, source, number)
            host.reload(), host.tick(0.1)
            if number % 250 == 0:
                gc.collect(), gc.collect()
                guards = sum(isinstance(each, type) and each.__name__ == "Guard" for each in gc.get_objects())
                sizes.append(tracemalloc.get_traced_memory()[0] // 1024)
                print(f"{number:,} swaps: {sizes[-1]:,} KB, {guards} version of the class", flush=True)
    assert sizes[-1] < 1.05 * sizes[1], "memory grew"


if __name__ == "__main__":
    if sys.argv[1:]:
        job, tool, *numbers = sys.argv[1:]
        print(float({"score": _score, "edit": _try_edit, "latency": _latency}[job](tool, *map(int, numbers))))
    else:
        soak()
