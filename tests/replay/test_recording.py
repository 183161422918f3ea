import gzip
import json
import sys
from random import Random

import pytest

from hotcue import GameAPI
from hotcue_host import Host, HotcueError, hookimpl
from hotcue_host.mods import Game
from hotcue_host.replay import replay, state


def test_the_command_says_the_same_or_names_the_first_difference(yard):
    yard.record()
    assert yard.hotcue("replay", "bug.replay") == (0, "The same as recorded, up to frame 30 (31 checks).")
    yard.edit("-= event.damage", "-= max(2, event.damage)")
    assert yard.hotcue("replay", "bug.replay") == (1, "frame 12: guard on 7: self.hp is -7, and was -6")
    status, text = yard.hotcue("replay", "--update", "bug.replay")
    assert (status, text.splitlines()[-1]) == (0, "Updated bug.replay.")
    assert str(yard.replay()) == "The same as recorded, up to frame 30 (31 checks)."


@pytest.mark.parametrize(
    ("old", "new", "first"),
    [
        ("self.hp = 5", "self.hp = 4", "frame 0: guard on 7: self.hp is 4, and was 5"),
        ("speed = 2.0", "speed = 4.0", "frame 1: the game: places[0] is 0.5, and was 0.25"),
        ("speed = 2.0", "speed = 2.0000000000000004", "frame 1: the game: places[0] is 0.25000000000000006"),
        ("wait(0.5)", "wait(0.75)", "frame 1: guard on 7: scripts[0].due is 0.875, and was 0.625"),
        (
            "range(1000)",
            "range(1, 9)",
            "frame 1: guard on 7: scripts[0], in Guard.patrol, lap is 1, and was 0",
        ),
        (
            "add(event.name)",
            "add(event.name[0])",
            "frame 6: guard on 7: self.heard is {'h'}, and was {'hit'}",
        ),
        ("self.hp -= event.damage", "self.api.detach()", "frame 6: guard on 7 is not there, and was"),
        ("self.hp -= event.damage", "1 / 0", "frame 6: guard on 7: its state is parked, and was running"),
    ],
)
def test_each_kind_of_difference_is_named(yard, old, new, first):
    yard.record()
    yard.edit(old, new)
    outcome = yard.replay()
    assert not outcome.ok and any(line.startswith(first) for line in str(outcome).splitlines()), outcome


def test_an_edit_that_changes_no_play_makes_no_difference(yard):
    yard.record()
    yard.edit("class Guard:", "# A comment.\nLIMIT = 3\n\n\nclass Guard:")
    yard.edit("self.hp = 5", "self.hp = 5\n        self.notes = [1, {2: 3}]")
    yard.edit("await wait(0.5)", "pause = 0.5\n            await wait(pause)")
    assert yard.replay().ok


def test_a_recording_may_begin_late_and_hold_loads_and_rewinds(yard):
    host = yard.open(rewind=True)
    yard.play(9)
    saved = host.snapshot()
    with host.record(yard.file):
        yard.play(30)
        host.restore(saved)
        yard.play(40)
        host.rewind.back(1)
        host.rewind.loop(1)
        yard.play(20)
    outcome = yard.replay()
    assert outcome.ok and outcome.frame == host.frame and outcome.checked > 90


def test_a_change_from_outside_is_kept_if_it_is_announced(yard):
    host = yard.open(rewind=True)
    with host.record(yard.file):
        yard.play(5)
        host.handles()[0].set("hp", 100)
        host.tape.disturb()
        states = yard.play(5)
    assert yard.replay().ok
    host.rewind.back(0.25)
    assert yard.state() == states[2]


def test_time_steps_are_kept_whoever_chose_them(yard):
    dice = Random(3)

    class Meddler:
        @hookimpl
        def hotcue_before_frame(self, host):
            host.paused, host.time_scale = dice.random() < 0.3, dice.choice([0, 0.5, 1, 2])
            if dice.random() < 0.2:
                host.step(0.01)

    with yard.open(plugins=[Meddler()], fixed_step=0.03).record(yard.file):
        for _ in range(60):
            yard.game.step(dice.random(), yard.Keys(1.0))
    outcome = yard.replay()
    assert outcome.ok and outcome.frame == yard.host.frame > 60


class Token:
    pass


class Still(GameAPI):
    def move(self, dx):
        pass


def plain(seed, mods):
    """No step, no keys for its owners, and nothing registered."""
    host = Host("yard", lambda owner: Still(), mods=mods, seed=seed, watch=False)
    host.attach(Token(), "guard")
    return host


def test_a_game_that_only_calls_its_host_is_recorded_too(yard, monkeypatch):
    monkeypatch.setitem(sys.modules, "plain", sys.modules[__name__])
    game = Game("yard", headless="plain:plain", mods=(yard.folder / "mods",))
    with plain(5, game.mods) as host:
        host.record(yard.file)
        token, other = host.handles()[0].owner, host.attach("other", "guard", speed=1)
        host.tick_owner("other")
        host.send(token, "hit", damage=2)
        host.send(Token(), "hit", damage=1)
        host.tick()
        host.ask("other", "hit", damage=1)
        host.step(0.5)
        host.detach(other)
        host.tick(dt=0.1)
    assert str(replay(yard.file, game)) == "The same as recorded, up to frame 3 (5 checks)."
    yard.edit("-= event.damage", "-= 1")
    assert str(replay(yard.file, game)) == "frame 1: guard on Token 1: self.hp is 4, and was 3"


def test_setup_reaches_the_game_and_checks_may_be_sparse(yard):
    with yard.open(guards=3).record(yard.file, setup=3, check_every=10):
        yard.play(30)
    assert str(yard.replay()) == "The same as recorded, up to frame 30 (4 checks)."


def test_a_crash_of_the_game_is_in_the_file_and_happens_again(yard):
    script = "from yard import *; y = Yard(1, ['mods']); y.host.record('bug.replay'); y.step(.1, Keys()); "
    assert "TypeError" in yard.run("-c", script + "y.step(.1, Keys('far'))").stderr
    outcome = yard.replay()
    assert not outcome.ok and not outcome.differences and "keys.push * dt" in outcome.faults[0]


def test_a_killed_game_leaves_most_of_its_recording(yard):
    script = "from yard import *; y = Yard(1, ['mods']); y.host.record('bug.replay', check_every=50); "
    yard.run("-c", script + "[y.step(.1, Keys()) for _ in range(650)]; import os; os._exit(1)")
    assert str(yard.replay()).startswith("The same as recorded, up to frame 600")


def test_input_that_cannot_be_kept_ends_the_recording_and_not_the_game(yard):
    recorder = yard.open().record(yard.file)
    yard.play(3)
    yard.host.emit("found", thing=Token())
    yard.play(3)
    assert not recorder.active and yard.host.frame == 6
    assert "ends before frame 3: in a call of host.emit, keywords['thing'] is a" in yard.faults[0]
    assert str(yard.replay()).startswith("The same as recorded, up to frame 3")


def test_state_that_cannot_be_saved_is_reported_once_and_passes_no_replay(yard):
    yard.edit("self.hp = 5", "self.hp = 5\n        self.lock = __import__('threading').Lock()")
    yard.record()
    assert len(yard.faults) == 1 and "self.lock is a" in yard.faults[0]
    outcome = yard.replay()
    assert not outcome.ok and "Nothing was compared" in str(outcome)


def test_a_tick_that_goes_unseen_is_reported(yard):
    tick = yard.open().tick
    yard.host.record(yard.file)
    tick(0.1)
    assert "looked `host.tick` up earlier" in yard.faults[0]


def test_an_edit_during_the_recording_is_mentioned(yard):
    with yard.open().record(yard.file):
        yard.play(3)
        yard.edit("speed = 2.0", "speed = 3.0")
        yard.host.reload()
        yard.play(3)
    assert "Note: guard was edited while this was recorded" in str(yard.replay())


def test_a_place_that_cannot_be_written_is_refused_at_once(yard):
    with pytest.raises(HotcueError, match="cannot be written"):
        yard.open().record(yard.folder / "yard.py" / "bug.replay")


def test_a_recording_stops_at_the_size_that_can_be_read(yard, monkeypatch):
    monkeypatch.setattr("hotcue_host.saves.records.MOST_BYTES", 9000)
    yard.record(60)
    assert "too large" in yard.faults[0] and yard.replay().ok


def test_one_line_makes_a_regression_test_of_the_sample_of_version_1(yard):
    (yard.folder / "test_bug.py").write_text("def test_bug(replay):\n    replay('version-1.replay')\n")
    assert yard.run("-m", "pytest", "-q").returncode == 0
    yard.edit("-= event.damage", "-= 1")
    assert "frame 6: guard on 7: self.hp is 4, and was -5" in yard.run("-m", "pytest", "-q").stdout


def with_line(number, **changes):
    def spoil(data):
        lines = gzip.decompress(data).splitlines()
        lines[number - 1] = json.dumps(json.loads(lines[number - 1]) | changes).encode()
        return gzip.compress(b"\n".join(lines))

    return spoil


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-5], "damaged or cut off"),
        (lambda data: data[:200] + b"?" + data[201:], "damaged or cut off"),
        (lambda data: b"", "not a Hotcue recording"),
        (gzip.decompress, "not a Hotcue recording, which is a gzip file"),
        (lambda data: gzip.compress(b'{"format":"hotcue save","version":1}'), "not a Hotcue recording"),
        (lambda data: gzip.compress(b"[" * 100_000), "not a Hotcue recording"),
        (lambda data: gzip.compress(gzip.decompress(data).splitlines()[0]), "it has no start"),
        (lambda data: gzip.compress(b" " * 2**20) * 257, "256 MB at most"),
        (with_line(1, version=2, novelty=1), "format version 2, newer than the 1"),
        (with_line(1, game="arena"), "of the game 'arena', not of 'yard'"),
        (with_line(1, setup={"mods": ["elsewhere"]}), "could not build the game"),
        (with_line(4, call="save"), "line 4: .*'save' is not a call"),
        (with_line(4, ticks=[[-1]]), "line 4: .*damaged"),
        (with_line(4, input=7), "line 4: .*damaged"),
        (with_line(4, input=[{"arguments": [{"$": "subprocess:Popen"}]}, []]), "line 4: .*Popen"),
        (with_line(4, input=[{"arguments": [{"$": "function", "name": "/os:system"}]}, []]), "line 4: .*os"),
        (with_line(4, call="load", input={}), "line 4: .*not a Hotcue save"),
    ],
)
def test_a_bad_file_gets_a_clear_message(yard, spoil, message):
    yard.file.write_bytes(spoiled := spoil((yard.folder / "version-1.replay").read_bytes()))
    with pytest.raises(HotcueError, match=f"bug.replay.*{message}|yard.py.*{message}"):
        yard.replay(update=True)
    assert yard.file.read_bytes() == spoiled


def test_a_file_that_was_unpacked_edited_and_packed_again_plays(yard):
    text = gzip.decompress(yard.record(5).read_bytes())
    yard.file.write_bytes(gzip.compress(text.replace(b"\n", b"\r\n\r\n")))
    assert yard.replay().ok


def test_a_game_must_say_how_it_is_built(yard):
    yard.record(1)
    yard.edit('headless = "yard:headless"', "", "pyproject.toml")
    with pytest.raises(HotcueError, match='Add headless = "module:function"'):
        yard.replay()


def test_a_trend_gives_back_exactly_what_it_was_given():
    dice, writer, reader, values = Random(0), state.Trend(), state.Trend(), {}
    for step in range(2000):
        name = dice.choice("abcde")
        values = values | {name: dice.choice([1, 1.0, "1", step * 0.1, 1e308, -1e308]), "time": step / 60}
        values.pop(dice.choice("abcdefgh"), None)
        got = reader.after(json.loads(json.dumps(writer.changes_to(values), allow_nan=False)))
        assert sorted(map(repr, got.items())) == sorted(map(repr, values.items()))


def test_every_kind_of_value_has_a_name(yard):
    yard.edit(
        "self.hp = 5",
        """self.hp = 5
        import collections, numpy
        ring = ["$", {"$": 1}]
        ring.append(ring)
        chain = None
        for _ in range(2000):
            chain = [chain]
        self.bag = {
            (1, 2): ring, "deep": chain, "far": float("inf"), "me": api.me, "mood": Mood.CALM,
            "counts": collections.Counter("aab"), "grid": numpy.zeros(999), "cells": {(0, 1), (2, 3)},
            "call": lambda: self.hp,
        }""",
    )
    yard.edit("class Guard:", "import enum\nMood = enum.Enum('Mood', 'CALM')\nclass Guard:")
    values = {
        name.removeprefix("guard on 7: self.bag"): value for name, value in state.take(yard.open()).items()
    }
    assert values["[(1, 2)][0]"] == "'$'" and values["[(1, 2)][2]"] == "the same as self.bag[(1, 2)]"
    assert (values["['far']"], values["['me']"], values["['mood']"]) == ("'inf'", "7", "Mood.CALM")
    assert (values["['counts']['a']"], values["['cells']"]) == (2, "{(0, 1), (2, 3)}")
    assert max(map(len, [*values, *map(str, values.values())])) < 300
