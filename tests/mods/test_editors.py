"""Saves as editors and tools make them, into a host that watches. Nothing here calls `reload`.

The watcher's clock is the test's, so a busy machine cannot make a pause longer than it is meant to be.
"""

import shutil
import time

import pytest

from hotcue import GameAPI
from hotcue_host import Host
from hotcue_host.mods import watcher

# The last lines matter, so that the start of the file alone is a valid but wrong version.
SOURCE = """\
class Guard:
    frames = 0

    def Run(self):
        self.frames += 1

    def OnEvent(self, event):
        return VERSION


def CreateInstance():
    return Guard()


VERSION = "half written"
# ------------------------------------------------------------
VERSION = {}
"""


class Game:
    def __init__(self, make):
        self.make, self.file, self.now = make, make.file("guard.py", SOURCE.format(0)), 0.0

    def start(self, names=("guard",)):
        self.host = Host("quest", lambda owner: GameAPI(), mods=[self.make.mods], watchdog=60)
        self.handles = [self.host.attach(name, name) for name in names]
        self.seen = [{0}]

    def play(self, seconds):
        for _ in range(round(seconds / 0.05)):
            self.now += 0.05
            self.host.tick(0.05)
            versions = {self.host.ask(handle.owner, "version") for handle in self.handles}
            self.seen += [versions] * (versions != self.seen[-1])
            time.sleep(0.004)

    def comes_to(self, version):
        """Every instance gets there in one frame, by way of no other version, with its state."""
        expected, deadline = [*self.seen, {version}], time.monotonic() + 20
        assert all(type(each) is int for versions in self.seen for each in versions)
        while len(self.seen) < len(expected) and time.monotonic() < deadline:
            self.play(0.05)
        assert self.seen == expected
        assert {handle.instance.frames for handle in self.handles} == {self.host.frame}


@pytest.fixture(params=["notified", "polling"])
def game(request, make, monkeypatch):
    game = Game(make)
    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", str(request.param == "polling"))
    monkeypatch.setattr(watcher, "monotonic", lambda: game.now)
    monkeypatch.setattr(watcher, "POLL", 0.005)
    monkeypatch.setattr(watcher, "HEARTBEAT", 0.004)
    yield game
    game.host.close()


def in_place(game, text):
    with game.file.open("r+") as file:
        file.write(text)


def truncate_and_pause(game, text):
    game.file.write_text("")
    game.play(1.5)
    game.file.write_text(text)


def in_two_pieces(game, text):
    cut = text.index("# ---")
    game.file.write_text(text[:cut])
    game.play(0.4)
    with game.file.open("a") as file:
        file.write(text[cut:])


def by_renaming(game, text):
    scratch = game.make.file("guard.py.tmp4821", text[:40])
    game.play(0.2)
    scratch.write_text(text)
    scratch.replace(game.file)


def as_vim_does(game, text):
    game.make.file(".guard.py.swp", "not Python")
    game.make.file("4913", "").unlink()
    backup = game.file.replace(game.file.with_name("guard.py~"))
    game.play(0.2)
    game.file.write_text(text)
    backup.unlink()


def as_jetbrains_does(game, text):
    new = game.make.file("guard.py___jb_tmp___", text)
    old = game.file.rename(game.file.with_name("guard.py___jb_old___"))
    game.play(0.1)
    new.rename(game.file)
    old.unlink()


@pytest.mark.parametrize(
    "save", [in_place, truncate_and_pause, in_two_pieces, by_renaming, as_vim_does, as_jetbrains_does]
)
def test_no_save_is_lost_and_none_is_taken_early(game, save):
    game.start()
    for version in (1, 2, 3):
        save(game, SOURCE.format(version))
        game.comes_to(version)
    assert (list(game.host.faults), len(game.host.swaps)) == ([], 3)
    assert game.host.catalog.names() == ["guard"]


@pytest.mark.parametrize(
    "lose",
    [lambda file: file.unlink(), lambda file: file.write_text(""), lambda file: shutil.rmtree(file.parent)],
    ids=["deleted", "emptied", "folder deleted"],
)
def test_the_old_code_plays_on_until_the_file_is_back(game, lose):
    game.start()
    for version in (1, 2):
        lose(game.file)
        game.play(2.5)
        game.make.file("guard.py", SOURCE.format(version))
        game.comes_to(version)
    game.file.write_text(SOURCE.format(3))
    game.comes_to(3)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_checkout_of_fifty_files_arrives_in_one_frame(game, make):
    names = [f"guard{number}" for number in range(50)]
    make.git("init")
    for version in (1, 0):
        for name in names:
            make.file(f"{name}.py", SOURCE.format(version))
        make.git("add", ".")
        make.git("commit", "-m", "version")
    game.start(names)
    make.git("checkout", "HEAD~")
    game.comes_to(1)
    assert list(game.host.faults) == []
