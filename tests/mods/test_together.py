"""Many mods in one running host."""

import shutil
import subprocess
import sys
import time

import pytest

from hotcue import GameAPI
from hotcue_host import Host
from hotcue_host.errors import HotcueError
from hotcue_host.hooks import hookimpl


def guard(says, top=""):
    return f"""{top}
class Guard:
    asked = 0

    def OnEvent(self, event):
        self.asked += 1
        return {says}, self.asked

def CreateInstance():
    return Guard()
"""


WRAPPER = """
class Loud:
    shouts = 0

    def __init__(self, inner):
        self.inner = inner

    def OnEvent(self, event):
        self.shouts += 1
        word, asked = self.inner.OnEvent(event)
        return word + "!" * self.shouts, asked

def CreateInstance(inner):
    return Loud(inner)
"""


@pytest.fixture
def start(make):
    hosts = []

    def start(*names, watch=False, **options):
        hosts.append(Host("quest", lambda owner: GameAPI(), mods=[make.mods], watch=watch, **options))
        for name in names:
            hosts[-1].attach(name, name)
        return hosts[-1]

    yield start
    for host in hosts:
        host.close()


def answer(host, owner="guard"):
    host.reload()
    return host.ask(owner, "word")


def faults(host):
    return "\n".join(map(str, host.faults))


def test_overrides_come_and_go_and_the_state_stays(make, start):
    make.installed("guard", text=guard("'installed'"))
    host = start("guard")
    assert answer(host) == ("installed", 1)
    wheel = make.archive("better.whl", make.wheel_files("guard", "2.0", text=guard("'wheel'")))
    assert answer(host) == ("wheel", 2)
    make.project("zealous", provides="guard", requires=["guard>=2"], text=guard("'project'"))
    assert answer(host) == ("project", 3)
    shutil.rmtree(make.mods / "zealous")
    assert answer(host) == ("wheel", 4)
    wheel.unlink()
    assert answer(host) == ("installed", 5)
    assert faults(host) == ""


def test_a_newer_wheel_in_place_of_the_old_is_a_swap(make, start):
    old = make.archive("guard-1.whl", make.wheel_files("guard", "1", text=guard("'old'")))
    host = start("guard")
    assert answer(host) == ("old", 1)
    old.unlink()
    make.archive("guard-2.whl", make.wheel_files("guard", "2", text=guard("'new'")))
    assert answer(host) == ("new", 2)
    assert faults(host) == ""


def test_a_wrapper_comes_and_goes_and_both_keep_state(make, start):
    make.project("guard", text=guard("'halt'"))
    host = start("guard")
    assert answer(host) == ("halt", 1)
    make.project("loud", provides="guard", requires=["guard"], text=WRAPPER)
    assert answer(host) == ("halt!", 2)
    make.project("guard", text=guard("'stop'"))
    assert answer(host) == ("stop!!", 3)
    host.catalog.disable("loud")
    assert answer(host) == ("stop", 4)
    assert faults(host) == ""


def test_choices_apply_on_the_next_tick_and_are_remembered(make, start):
    for name in ("blue", "red"):
        make.project(name, provides="guard", text=guard(repr(name)))
    host = start("guard")
    assert "blue 1.0" in faults(host) and "red 1.0" in faults(host)
    for count, (choose, mod, word) in enumerate(
        [("reorder", ["blue"], "blue"), ("disable", "blue", "red"), ("enable", "blue", "blue")], 1
    ):
        getattr(host.catalog, choose)(mod)
        host.tick(0.1)
        assert host.ask("guard", "word") == (word, count)
        assert answer(start("guard")) == (word, 1)


def test_a_disabled_mod_stops_and_comes_back_with_its_state(make, start):
    make.project("guard", text=guard("'halt'"))
    host = start("guard")
    assert answer(host) == ("halt", 1)
    host.catalog.disable("guard")
    assert answer(host) is None
    with pytest.raises(HotcueError, match="disabled"):
        host.attach("second", "guard")
    host.catalog.enable("guard")
    assert answer(host) == ("halt", 2)


@pytest.mark.parametrize("installed", [False, True])
def test_a_service_stays_right_across_swaps(make, start, installed):
    def bank(version, step):
        text = f"coins = []\ndef pay():\n    coins.append({step})\n    return sum(coins)\n"
        if not installed:
            return make.archive("bank.whl", make.wheel_files("bank", version, text=text, points=""))
        for old in make.site.glob("bank-*"):
            shutil.rmtree(old)
        return make.installed("bank", version, requires=["hotcue"], points="", text=text)

    bank("1", 1)
    make.project("guard", requires=["bank>=1,<3"], text=guard("pay()", "from bank import pay"))
    make.project("thief", requires=["bank"], text=guard("bank.pay()", "import bank"))
    host = start("guard", "thief")
    assert (answer(host), answer(host, "thief")) == ((1, 1), (2, 1))
    bank("2", 10)
    assert (answer(host), answer(host, "thief")) == ((12, 2), (22, 2))
    make.project("guard", requires=["bank>=1,<3"], text=guard("-pay()", "from bank import pay"))
    assert (answer(host), answer(host, "thief")) == ((-32, 3), (42, 3))
    assert faults(host) == ""
    bank("3", 100)
    assert answer(host, "thief") == (142, 4)
    assert "guard 1.0 is not loaded: it requires bank>=1,<3, but there is bank 3" in faults(host)


def test_a_library_and_a_wrapper_by_way_of_uv(make, start, tmp_path):
    def uv(*arguments):
        where = [
            "--offline",
            "--cache-dir",
            tmp_path / "uv",
            "--python",
            sys.executable,
            "--target",
            make.site,
        ]
        subprocess.run(
            [sys.executable, "-m", "uv", "pip", *arguments, *where], check=True, capture_output=True
        )

    def wheel(name, version, **parts):
        path = tmp_path / f"{name}-{version}-py3-none-any.whl"
        return make.archive(path, make.wheel_files(name, version, **parts))

    def words(version, word):
        text = f"said = []\ndef say():\n    said.append({word!r})\n    return ' '.join(said)\n"
        return wheel("words", version, requires=["hotcue"], points="", text=text)

    def after(*arguments):
        swaps, deadline = len(host.swaps), time.monotonic() + 30
        uv(*arguments)
        while len(host.swaps) == swaps and time.monotonic() < deadline:
            host.tick(0.01)
            time.sleep(0.01)
        return host.ask("guard", "word")

    speaker = wheel("guard", "1", requires=["words"], text=guard("say()", "from words import say"))
    loud = wheel("loud", "1", points="[hotcue.quest]\nguard = loud\n", text=WRAPPER)
    uv("install", "--no-deps", words("1", "halt"), speaker)
    host = start("guard", watch=True, watchdog=60)
    assert after("install", loud) == ("halt!", 1)
    assert after("install", "--no-deps", words("2", "stop")) == ("halt stop!!", 2)
    assert after("uninstall", "loud") == ("halt stop stop", 3)
    assert faults(host) == ""


def test_a_mod_that_fails_to_load_leaves_nothing_behind(make, start):
    make.file("registry.py", "names = []")
    make.file("guard.py", guard("list(registry.names)", "import registry; registry.names.append('guard')"))
    make.file("bad/part.py", "import registry; registry.names.append('bad')")
    make.file("bad/__init__.py", guard("'bad'", "from . import part\n1 / 0"))
    make.file("worse.zip", "no archive")
    host = start("guard")
    modules, path = set(sys.modules), list(sys.path)
    host.attach("bad", "bad")
    assert answer(host) == (["guard"], 1)
    assert "ZeroDivisionError" in faults(host) and "worse.zip" in faults(host)
    assert ([name for name in set(sys.modules) - modules if "bad" in name], sys.path) == ([], path)


def test_a_broken_override_leaves_the_one_beneath_running(make, start):
    make.installed("guard", text=guard("'installed'"))
    host = start("guard")
    make.file("guard.py", guard("'mine'", "import nowhere"))
    assert answer(host) == ("installed", 1)
    assert "nowhere" in faults(host)
    make.file("guard.py", guard("'mine'"))
    assert answer(host) == ("mine", 2)


def test_a_broken_edit_of_an_override_that_was_taken_back_is_one_fault(make, start):
    make.installed("guard", text=guard("'installed'"))
    host = start("guard")
    for count, text in enumerate([guard("1 / 0"), guard("(")], 1):
        make.file("guard.py", text)
        for _ in range(3):
            answer(host)
        assert (answer(host)[0], len(host.faults)) == ("installed", count)
    make.file("guard.py", guard("'mine'"))
    assert answer(host)[0] == "mine"


def test_a_broken_override_of_many_behaviors_is_one_fault(make, start):
    for name in "abc":
        make.installed(name, text=guard("'installed'"))
    host = start(*"abc")
    points = "[hotcue.quest]\na = pack\nb = pack\nc = pack\n"
    make.archive("pack.whl", make.wheel_files("pack", points=points, text="1 / 0"))
    assert ([answer(host, name)[0] for name in "abc"], len(host.faults)) == (["installed"] * 3, 1)


def test_the_methods_that_an_override_lacks_are_no_faults(make, start):
    make.installed("guard", text=guard("'installed'"))
    host = start("guard")
    make.file("guard.py", "class Mute: pass\ndef CreateInstance(): return Mute()")
    assert (answer(host), faults(host)) == (None, "")


def test_a_first_use_in_the_middle_of_an_upgrade_waits_for_its_end(make, start):
    old = make.installed("guard", text=guard("'old'"))
    host = start()
    stash = old.rename(old.with_name("~uard-1.0.dist-info"))
    make.file(make.site / "guard/__init__.py", guard("'half'"))
    host.attach("guard", "guard")
    assert answer(host) is None
    make.installed("guard", "2.0", text=guard("'new'"))
    shutil.rmtree(stash)
    assert answer(host) == ("new", 1)


@pytest.mark.parametrize("installed", [False, True])
@pytest.mark.parametrize(
    "call",
    ["import_module('guard.words')", "import_module('.words', 'guard')", "__import__('guard.words').words"],
)
def test_a_mod_imports_its_own_modules_by_a_name_in_a_string(make, start, call, installed):
    text = guard("words.WORD", f"from importlib import import_module, resources\nwords = {call}")
    make.installed("guard", text=text) if installed else make.file("guard/__init__.py", text)
    words = make.file((make.site if installed else make.mods) / "guard/words.py", "WORD = 'halt'")
    host = start("guard")
    assert answer(host) == ("halt", 1)
    make.file(words, "WORD = 'stop'")
    assert (answer(host), faults(host), "guard" in sys.modules) == (("stop", 2), "", False)


def test_a_package_that_discovers_its_modules_sees_a_new_one(make, start):
    top = """
import importlib, pkgutil
WORDS = [importlib.import_module(f"guard.{each.name}").WORD for each in pkgutil.iter_modules(__path__)]
"""
    make.file("guard/__init__.py", guard("WORDS", top))
    host = start("guard")
    make.file("guard/a.py", "")
    assert (answer(host), faults(host)) == (([], 1), "")
    make.file("guard/a.py", "WORD = (")
    assert (answer(host), answer(host), len(host.faults)) == (([], 2), ([], 3), 1)
    make.file("guard/a.py", "WORD = 'halt'")
    assert (answer(host), answer(host), len(host.swaps)) == ((["halt"], 4), (["halt"], 5), 1)


def test_any_other_package_is_not_swapped_for_a_new_file(make, start):
    make.file("guard/__init__.py", guard("'halt'"))
    host = start("guard")
    make.file("guard/notes.py", "WORD = 'halt'")
    assert (answer(host), host.swaps) == (("halt", 1), [])


def test_only_the_mods_in_use_are_imported(make, start):
    make.installed("idle", text="raise SystemExit")
    make.file("unused.py", "raise SystemExit")
    make.installed("guard", text=guard("'halt'"))
    host = start("guard")
    assert (answer(host), faults(host)) == (("halt", 1), "")


def test_a_failing_extension_is_disabled_and_play_goes_on(make, start):
    class Clumsy:
        @hookimpl
        def hotcue_after_frame(self):
            raise OSError("the disk is full")

    make.file("guard.py", guard("'halt'"))
    host = start("guard", plugins=[Clumsy()])
    for _ in range(3):
        host.tick(0.1)
    [fault] = host.faults
    assert all(words in str(fault) for words in ("Clumsy", "disabled", "the disk is full", __file__))
    assert answer(host) == ("halt", 1)
