from contextlib import ExitStack
from textwrap import dedent

import pytest

from hotcue import GameAPI
from hotcue_host import Host
from tests.core.edits import version


class Api(GameAPI):
    def __init__(self, owner, rig):
        self.owner, self.say, self.hold, self.game = owner, rig.said.append, rig.held.append, rig


class Rig:
    """A mods folder and a host. Sources have edits marked in them, as `«old|new»`."""

    def __init__(self, folder, closing):
        self.folder, self._closing = folder, closing
        self.said, self.held, self.sources, self.version = [], [], {}, 0
        folder.mkdir()

    def write(self, text, file="guard.py"):
        self.sources[file] = dedent(text).lstrip("\n")
        self._save(file)

    def _save(self, file):
        path, text = self.folder / file, version(self.sources[file], self.version)
        if "class Guard" in text and "def CreateInstance" not in text:
            text += "\n\ndef CreateInstance():\n    return Guard()\n"
        if "class Guard" in text and "def Initialize" not in text:
            text += "\nGuard.Initialize = lambda self, api: setattr(self, 'api', api)\n"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8") if text else path.unlink(missing_ok=True)

    def open(self, **options):
        options = {"watch": False, "seed": 1, "max_dt": 100, "mods": [self.folder]} | options
        self.host = self._closing.enter_context(Host("rig", lambda owner: Api(owner, self), **options))
        return self.host

    def start(self, text, frames=0, params=(), **options):
        """Write the behavior `guard`, attach it to the owner 1, and play."""
        self.write(text)
        self.handle = self.open(**options).attach(1, "guard", **dict(params))
        self.play(frames)
        return self.handle

    def play(self, frames=1, dt=1.0):
        """Gives what was said meanwhile."""
        before = len(self.said)
        for _ in range(frames):
            self.host.tick(dt)
        return self.said[before:]

    def edit(self):
        self.version += 1
        for file in self.sources:
            self._save(file)
        self.host.reload()

    def swap(self):
        """Make the next edit, which must be taken. Gives the instance."""
        self.edit()
        assert not self.faults
        return self.handle.instance

    def load_into_edit(self, **options):
        """Save, and load that into the next edit in a new host. Gives the instance."""
        save = self.host.snapshot()
        self.edit()
        self.open().restore(save, **options)
        (self.handle,) = self.host.handles(1)
        return self.handle.instance

    @property
    def told(self):
        return "\n".join([*map(str, self.host.swaps), *self.faults])

    @property
    def faults(self):
        return [str(fault) for fault in self.host.faults]


@pytest.fixture
def rig(tmp_path):
    with ExitStack() as closing:
        yield Rig(tmp_path / "mods", closing)
