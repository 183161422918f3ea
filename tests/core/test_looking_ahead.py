"""A swap of many instances takes two frames, and play goes on between them."""

import gc
import time
from math import inf
from textwrap import dedent

import pytest

from hotcue_host.swap import looking_ahead
from hotcue_host.swap.census import Census

GUARD = """
    class Shot:
        def power(self):
            return «1|2|3»

    class Guard:
        def Initialize(self, api):
            self.api = api
            self.sweep = self.sweeping()
            next(self.sweep)
            api.hold((Shot(), lambda: «1|2|3»))

        def sweeping(self):
            try:
                yield
            finally:
                self.api.say("swept")

        def Run(self):
            self.version = «1|2|3»
"""


def tick_until(host, condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)
        host.tick()


def save(rig):
    rig.version += 1
    rig.write(rig.sources["guard.py"])


@pytest.fixture
def host(rig, monkeypatch):
    """It has looked ahead to the first edit."""
    monkeypatch.setattr(looking_ahead, "MANY", 1)
    monkeypatch.setattr(looking_ahead, "LONGEST_FRAME", inf)
    rig.start(GUARD, 1, watch=True)
    save(rig)
    tick_until(rig.host, lambda: rig.host.library.census)
    assert rig.handle.instance.version == 1
    return rig.host


def held(rig):
    return [(shot.power(), callback()) for shot, callback in rig.held]


@pytest.mark.parametrize(
    "meanwhile", [tuple, lambda: gc.collect(0), lambda: gc.collect(1), lambda: (gc.freeze(), gc.unfreeze())]
)
def test_what_is_made_meanwhile_moves_too(rig, host, meanwhile):
    host.attach(2, "guard")
    meanwhile()
    host.attach(3, "guard")
    tick_until(host, lambda: host.swaps)
    assert held(rig) == [(2, 2)] * 3
    assert [handle.instance.version for handle in host.handles()] == [2] * 3
    assert not rig.faults


def test_what_is_dropped_meanwhile_ends_at_once(rig, host):
    rig.handle.instance.sweep = None
    assert rig.said == ["swept"]


def test_a_second_save_meanwhile_is_not_lost(rig, host):
    save(rig)
    tick_until(host, lambda: rig.handle.instance.version == 3)
    assert held(rig) == [(3, 3)]
    assert not rig.faults


def test_reload_does_not_wait(rig, host):
    host.reload()
    assert held(rig) == [(2, 2)]


def test_a_game_that_waits_for_its_player_has_the_edit_in_its_next_turn(rig, monkeypatch):
    monkeypatch.setattr(looking_ahead, "MANY", 1)
    monkeypatch.setattr(looking_ahead, "LONGEST_FRAME", 0.0)
    rig.start(GUARD, 1, watch=True)
    save(rig)
    tick_until(rig.host, lambda: rig.host.swaps or rig.host.library.census)
    assert rig.handle.instance.version == 2


@pytest.mark.parametrize("change", ["", "class Pair(tuple): pass", "def curse(self): self.__class__ = Shot"])
def test_the_heap_is_not_looked_at_early_where_that_could_show(rig, change):
    rig.start(dedent(GUARD) + change)
    census = Census(rig.host.library.loader, rig.host.library.loader.packages.values())
    assert (census.find([]) is None) == bool(change)


def test_a_script_that_has_gone_on_since_its_move_was_prepared(rig, monkeypatch):
    monkeypatch.setattr(looking_ahead, "MANY", 1)
    monkeypatch.setattr(looking_ahead, "LONGEST_FRAME", inf)
    monkeypatch.setattr(looking_ahead, "SLICE", -inf)
    text = """
        from hotcue import next_frame
        class Guard:
            async def Run(self):
                for count in range(10**9):
                    self.api.say((count, 0, «1|2»)); await next_frame()
                    self.api.say((count, 1, «1|2»)); await next_frame()
    """
    rig.start(text, 1, watch=True)
    save(rig)
    tick_until(rig.host, lambda: rig.host.swaps)
    assert rig.play(2)[0][2] == 2 and not rig.faults
    assert [each[:2] for each in rig.said] == [divmod(frame, 2) for frame in range(len(rig.said))]


def test_what_a_script_drops_after_its_move_was_prepared_ends_at_once(rig):
    text = """
        from hotcue import next_frame
        class Guard:
            def sweeping(self):
                try: yield
                finally: self.api.say("swept")
            async def Run(self):
                next(sweep := self.sweeping())
                await next_frame()
                sweep = None
                self.api.say(«1|2»); await next_frame()
    """
    rig.start(text, 1)
    save(rig)
    list(looking_ahead.LookingAhead(rig.host.library)._prepare({rig.folder / "guard.py"}))
    assert rig.host.library.census and rig.play() == ["swept", 1]
