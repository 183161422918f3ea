import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name

import pytest

from hotcue_host.mods import Game
from hotcue_host.replay import replay

YARD = Path(__file__).parent / "yard"


class Project:
    """A copy of the yard, whose files a test may edit."""

    def __init__(self, folder, closing):
        self.folder, self.file, self._closing = folder, folder / "bug.replay", closing
        self.Keys = resolve_name("yard:Keys")

    def open(self, seed=1, **options):
        self.game = resolve_name("yard:Yard")(seed, [self.folder / "mods"], **options)
        self.host = self._closing.enter_context(self.game.host)
        return self.host

    def play(self, steps, dt=0.125):
        """With input that follows from the frame, and an event from outside. Gives the state after each."""
        keys, states = self.Keys(), []
        for _ in range(steps):
            frame = self.host.frame
            keys.push, keys.punch = frame % 7 * 1.5, frame % 16 == 11
            if frame % 16 == 5:
                self.host.send(self.game.sprites[8], "shout", by=self.host.ref(self.game.sprites[7]))
                self.host.emit("hit", damage=10)
            self.game.step(dt, keys)
            states.append(self.state())
        return states

    def state(self):
        guards = [(each.instance.hp, sorted(each.instance.heard)) for each in self.host.handles()]
        return self.host.frame, [sprite.x for sprite in self.game.sprites.values()], guards

    def record(self, steps=30):
        with self.open().record(self.file):
            self.play(steps)
        return self.file

    def edit(self, old, new, file="mods/guard.py"):
        text = (self.folder / file).read_text("utf-8")
        assert text.count(old) == 1
        (self.folder / file).write_text(text.replace(old, new), "utf-8")

    def replay(self, **options):
        return replay(self.file, Game.find(self.folder), **options)

    def run(self, *arguments):
        """Python, in a new process."""
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, encoding="utf-8", timeout=120)

    def hotcue(self, *arguments):
        done = self.run("-m", "hotcue_host.cli", *arguments)
        return done.returncode, (done.stdout + done.stderr).strip()

    @property
    def faults(self):
        return [str(fault) for fault in self.host.faults]


@pytest.fixture
def yard(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(YARD)
    with ExitStack() as closing:
        yield Project(shutil.copytree(YARD, tmp_path / "yard"), closing)
