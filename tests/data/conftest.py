import textwrap

import pytest

from hotcue_host.data import Database, Root, stamps


class Tree:
    """A game's data root, `game/`, and mods' roots beside it."""

    def __init__(self, path):
        self.path = path

    def write(self, files):
        """Text, bytes, or None to delete. Gives the paths."""
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(textwrap.dedent(content).encode() if isinstance(content, str) else content)
        return [self.path / name for name in files]

    def roots(self, *mods):
        return [Root(self.path / name, name) for name in ("game", *mods)]

    def open(self, files=None, *mods, **options):
        self.write(files or {})
        return Database(self.roots(*mods), **options)

    def load(self, files=None, *mods, **options):
        data = self.open(files, *mods, **options)
        assert [str(error) for error in data.errors] == []
        return data

    def error(self, files, *mods, **options):
        """The first error, with its path cut short."""
        return self.short(self.open(files, *mods, **options).errors[0])

    def short(self, message):
        return str(message).replace(str(self.path), "").replace("\\", "/").removeprefix("/")


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path.resolve())


@pytest.fixture
def settled(monkeypatch):
    """Files count as settled at once, and not two seconds after they are written."""
    monkeypatch.setattr(stamps, "_COARSEST_CLOCK_NS", 0)
