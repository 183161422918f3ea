from textwrap import dedent

import pytest

from hotcue import GameAPI
from hotcue_host import Host


class Api(GameAPI):
    def __init__(self, game, owner):
        self.body, self.world, self.note = owner, game.host.world, game.notes.append


class Game:
    """A real host over `data/` and `mods/` in a temporary folder. Behaviors write to `notes`."""

    def __init__(self, folder, files, options):
        self.folder, self.notes = folder, []
        for name in ("data", "mods"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        self.write(files)
        options = {"api": lambda owner: Api(self, owner), "watch": False, "seed": 1} | options
        self.host = Host("test", mods=[folder / "mods"], data=[folder / "data"], **options)

    @property
    def world(self):
        return self.host.world

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                (self.folder / name).unlink()
            else:
                (self.folder / name).write_text(dedent(text).lstrip("\n"), "utf-8")

    def edit(self, files):
        self.write(files)
        self.host.reload()

    def replace(self, name, old, new):
        text = (self.folder / name).read_text("utf-8")
        assert old in text
        self.edit({name: text.replace(old, new)})

    def heard(self):
        notes = self.notes[:]
        self.notes.clear()
        return notes

    def fault(self):
        """The one fault that there has been, which is then forgotten."""
        (fault,) = self.host.faults
        self.host.faults.clear()
        return str(fault)


@pytest.fixture
def play(tmp_path):
    """`play(files, **options)` gives a `Game`. A fault that the test did not take fails it."""
    games = []

    def play(files, **options):
        games.append(Game(tmp_path / str(len(games)), files, options))
        return games[-1]

    yield play
    for game in games:
        game.host.close()
    assert [str(fault) for game in games for fault in game.host.faults] == []
