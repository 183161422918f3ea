"""The watcher's clock is the test's, so that "it holds back" never depends on how busy the machine is."""

import os
import shutil
import sys
import threading
import time

import pytest

from hotcue_host.mods import Watcher, watcher

OLD = "".join(f"line_{number} = {number}\n" for number in range(20))
NEW = OLD.replace("= 0", "= 7")


class Rig:
    def __init__(self, folder):
        self.folder, self.file, self.now = folder, folder / "guard.py", 0.0
        self.file.write_text(OLD)
        self.watcher = Watcher()

    def after(self, seconds):
        """What is handed over this long after the watcher has noticed something."""
        deadline = time.monotonic() + 20
        while not self.watcher.ready:
            assert time.monotonic() < deadline, "nothing was noticed"
            time.sleep(0.001)
        taken = self.watcher.take()
        self.now += seconds
        return {path.name for path in taken | self.watcher.take()}

    def batch(self):
        while not (taken := self.after(0.1)):
            pass
        return taken


@pytest.fixture(params=["notified", "polling"])
def rig(request, make, monkeypatch):
    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", str(request.param == "polling"))
    rig = Rig(make.mods)
    monkeypatch.setattr(watcher, "monotonic", lambda: rig.now)
    monkeypatch.setattr(watcher, "POLL", 0.01)
    monkeypatch.setattr(watcher, "HEARTBEAT", 0.004)
    threads = threading.active_count()
    rig.watcher.watch([rig.folder])
    yield rig
    rig.watcher.close()
    assert threading.active_count() == threads


def test_no_quick_save_is_lost_and_none_waits(rig):
    first = rig.file.stat()
    for digit in "12345":
        with rig.file.open("r+") as file:
            file.write(OLD.replace("= 0", f"= {digit}"))
        os.utime(rig.file, ns=(first.st_atime_ns, first.st_mtime_ns))
        while not (taken := rig.after(0)):
            pass
        assert taken == {"guard.py"}


def test_saves_by_renaming_as_vim_and_others_do(rig):
    (rig.folder / ".guard.py.swp").write_text("swap")
    rig.file.rename(rig.folder / "guard.py~")
    assert rig.after(0.1) == set()
    rig.file.write_text(NEW)
    assert rig.batch() == {"guard.py"}
    (rig.folder / "sedA1b2").write_text(OLD)
    (rig.folder / "sedA1b2").replace(rig.file)
    assert rig.batch() == {"guard.py"}


def test_a_file_written_in_pieces_is_held_until_whole(rig):
    for piece in ("", NEW[:50], NEW[: NEW.index("line_12")], NEW[:-3]):
        rig.file.write_text(piece)
        assert rig.after(0.4) == set()
    rig.file.write_text(NEW)
    assert rig.batch() == {"guard.py"}


def test_a_save_that_begins_after_ready_is_not_taken(rig):
    rig.file.write_text(NEW)
    while not rig.watcher.ready:
        time.sleep(0.001)
    rig.file.write_text("")
    assert rig.after(1.0) == set()


@pytest.mark.parametrize("change", [lambda file: file.write_text("x = 1\n"), lambda file: file.unlink()])
def test_what_only_looked_unfinished_arrives(rig, change):
    change(rig.file)
    assert rig.after(0.1) == set()
    assert rig.batch() == {"guard.py"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_a_file_that_stays_open_is_held_but_does_not_starve_the_rest(rig):
    with rig.file.open("a") as writer:
        print("more = 1", file=writer, flush=True)
        assert rig.after(3) == set()
        (rig.folder / "other.py").write_text(NEW)
        assert rig.batch() == {"other.py"}
    assert rig.batch() == {"guard.py"}


def test_a_folder_that_is_deleted_and_made_again(rig):
    for text in (NEW, OLD):
        shutil.rmtree(rig.folder)
        assert rig.batch() == {"guard.py"}
        (rig.folder / "deep").mkdir(parents=True)
        rig.file.write_text(text)
        assert rig.batch() == {"guard.py"}
    shutil.rmtree(rig.folder)
    rig.folder.mkdir()
    for text in (NEW, OLD):
        rig.file.write_text(text)
        assert rig.batch() == {"guard.py"}


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_a_linked_file_and_a_folder_added_later(rig, tmp_path):
    target = tmp_path / "elsewhere.py"
    target.write_text(OLD)
    (rig.folder / "link.py").symlink_to(target)
    (rig.folder / "loop").symlink_to(rig.folder)
    assert rig.batch() == {"link.py"}
    target.write_text(NEW)
    assert rig.batch() == {"link.py"}
    rig.watcher.watch([rig.folder, tmp_path / ".venv/later"])
    (tmp_path / ".venv/later").mkdir(parents=True)
    (tmp_path / ".venv/later/new.py").write_text(NEW)
    assert rig.batch() == {"new.py"}


def test_a_checkout_is_held_until_it_ends(rig):
    lock = rig.folder / ".git/index.lock"
    lock.parent.mkdir()
    lock.touch()
    rig.file.write_text(NEW)
    assert rig.after(1.0) == set()
    lock.unlink()
    assert rig.batch() == {"guard.py"}


def test_a_flood_of_files_is_one_batch(rig, monkeypatch):
    monkeypatch.setattr(watcher, "FLOOD", 5)
    names = {f"part{number}.py" for number in range(30)}
    for name in names:
        (rig.folder / name).write_text(NEW)
    assert rig.after(0.01) == set()
    assert rig.batch() == names


def test_an_install_is_held_until_it_ends(rig, make):
    rig.watcher.watch([make.site / "*.dist-info", rig.folder])
    make.installed("guard", finished=False)
    assert rig.after(3) == set()
    rig.file.write_text(NEW)
    assert rig.batch() == {"guard.py"}
    make.installed("guard")
    assert rig.batch() == {"guard-1.0.dist-info"}
