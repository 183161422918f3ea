import json
from types import SimpleNamespace

import pytest

from hotcue_host.data import Database
from hotcue_host.errors import HotcueError
from hotcue_host.world import Stage, World


class Rehearsal(Stage):
    """Knows some batch behaviors by their columns alone, and notes the errors that it is told of."""

    def __init__(self, batches):
        self.batches, self.errors, self.running = batches, [], False

    def is_loaded(self, behavior):
        if behavior.startswith("unknown"):
            raise HotcueError(f"there is no behavior {behavior!r}")
        return True

    def hold_crowds(self):
        return self.running

    def batch_columns(self, behavior):
        return self.batches.get(behavior)

    def report(self, error):
        self.errors.append(str(error))


@pytest.fixture
def make(tmp_path):
    """`make(files, **batches)` gives a world over a data folder, and `edit(name, text)` for its files."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if isinstance(text, str) else json.dumps(text), "utf-8")
        return path

    def make(files=(), **batches):
        for name, text in dict(files).items():
            write(name, text)
        data = Database([tmp_path], cache=False)
        assert data.errors == ()
        world = World(data, Rehearsal(batches))
        return SimpleNamespace(world=world, edit=lambda name, text: data.refresh([write(name, text)]))

    return make
