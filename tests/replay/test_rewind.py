import logging
import threading

import pytest

from hotcue import GameAPI
from hotcue_host import Host, hookimpl
from hotcue_host.replay import Rewind


def test_it_is_off_unless_switched_on(yard):
    assert yard.open().rewind is None and "tick" not in vars(yard.host)


@pytest.mark.parametrize("steps", [0, 1, 7, 24, 40, 63])
def test_back_lands_on_the_very_frame_and_play_goes_on_as_it_did(yard, steps):
    yard.open(rewind=True)
    states = yard.play(64)
    yard.host.rewind.back(steps / 8)
    assert yard.state() == states[63 - steps]
    assert yard.play(steps) == states[64 - steps :] and not yard.faults


@pytest.mark.parametrize(("cost", "snapshots"), [(0.0, 30), (0.025, 10), (100.0, 2)])
def test_snapshots_are_as_frequent_as_the_game_can_afford(yard, monkeypatch, cost, snapshots):
    host, taken = yard.open(rewind=True), []
    host.saves.part("count", lambda: taken.append(cost), None)
    monkeypatch.setattr("hotcue_host.replay.rewind.thread_time", lambda: host.time + sum(taken))
    yard.play(240)
    assert len(taken) == snapshots


def test_going_back_twice_adds_up_and_stops_at_the_start(yard):
    rewind, start = yard.open(rewind=True).rewind, yard.state()
    rewind.back(1)
    rewind.loop(1)
    states = yard.play(64)
    rewind.back(2)
    rewind.back(3)
    assert (yard.state(), rewind.seconds) == (states[23], 3)
    rewind.back(1000)
    assert yard.state() == start


def test_without_a_recorded_step_it_lands_on_a_snapshot(tmp_path):
    with Host("plain", lambda owner: GameAPI(), rewind=True, watch=False) as host:
        for _ in range(36):
            host.tick(0.125)
        host.rewind.back(2)
        assert host.time == 2


def test_asked_from_inside_a_tick_it_waits_for_the_step_to_end(yard):
    class Asker:
        @hookimpl
        def hotcue_before_frame(self, host):
            if wishes and host.frame == 30:
                host.rewind.back(wishes.pop())

    wishes = [2]
    yard.open(rewind=True, plugins=[Asker()])
    states = yard.play(31)
    assert states[-1] == states[14]


def test_it_goes_back_across_a_load(yard):
    host = yard.open(rewind=True)
    saved, states = host.snapshot(), yard.play(20)
    host.restore(saved)
    again = yard.play(8)
    host.rewind.back(0.5)
    assert yard.state() == again[3]
    host.rewind.back(1)
    assert yard.state() == states[15]


def test_a_loop_repeats_the_recorded_input_and_shows_each_edit_on_the_same_moment(yard):
    rewind = yard.open(rewind=True).rewind
    states = yard.play(44)

    def lap():
        for _ in range(16):
            yard.host.emit("hit", damage=99)
            yard.game.step(0.01, yard.Keys(-50.0, True))
            yield yard.state()

    rewind.loop(2)
    assert (yard.state(), rewind.looping, rewind.progress) == (states[27], True, 0)
    assert list(lap()) == list(lap()) == states[28:] and rewind.progress == 1
    for speed in (10.0, 18.0):
        yard.edit("speed = ", f"speed = {speed}  # ")
        yard.host.reload()
        gained = [now[1][1] - was[1][1] for now, was in zip(lap(), states[28:], strict=True)]
        assert gained == pytest.approx([(speed - 2) / 8 * step for step in range(1, 17)])
    rewind.stop()
    assert yard.play(1)[0][0] == 45 and not rewind.looping
    rewind.back(17 / 8)
    assert yard.state() == states[27] and not yard.faults


def test_a_loop_holds_still_in_a_pause_and_leaves_out_earlier_ones(yard):
    host = yard.open(rewind=True)
    states = yard.play(2)
    host.paused = True
    yard.play(2)
    host.paused = False
    states += yard.play(2)
    host.rewind.loop(5)
    assert yard.play(3) == states[:3]
    host.paused = True
    assert yard.play(2) == [states[2]] * 2
    host.step()
    assert yard.state() == states[3] and host.paused


def test_a_load_ends_a_loop(yard):
    host = yard.open(rewind=True)
    yard.play(8)
    saved = host.snapshot()
    host.rewind.loop(1)
    host.restore(saved)
    assert not host.rewind.looping and yard.play(1)[0][0] == 9


def test_a_script_that_has_lost_its_place_starts_over(yard, caplog):
    rewind = yard.open(rewind=True).rewind
    yard.play(40)
    rewind.loop(1)
    yard.edit(
        "        for lap",
        "        self.heard.add('anew')\n        secret = self.api.random.random()\n        for lap",
    )
    yard.edit("move(lap *", "move(secret * lap *")
    yard.host.reload()
    with caplog.at_level(logging.WARNING, "hotcue"):
        states = yard.play(25)
    assert rewind.looping and "anew" in states[-1][2][0][1]
    assert len(yard.faults) == 1 and "cannot move into the new code" in yard.faults[0]  # The swap's own.
    assert caplog.text.count("It starts over") == 1


def test_a_snapshot_that_no_longer_loads_leaves_the_game_as_it_is(yard):
    rewind = yard.open(rewind=True).rewind
    states = yard.play(40)
    yard.host.saves.owners = {}
    rewind.back(1)
    assert yard.state() == states[-1] and "cannot rewind: the game has no owner" in yard.faults[0]
    yard.host.saves.owners = yard.game.sprites
    rewind.back(1)
    assert yard.state() == states[-9]


def test_state_that_cannot_be_saved_is_reported_once(yard):
    rewind = Rewind(yard.open(), every=1)
    yard.host.handles()[0].instance.lock = threading.Lock()
    yard.play(100)
    rewind.back(1)
    assert yard.host.frame == 100 and len(yard.faults) == 1 and "self.lock is a" in yard.faults[0]
    del yard.host.handles()[0].instance.lock
    states = yard.play(40)
    rewind.back(1)
    assert yard.state() == states[-9]


def test_input_that_cannot_be_kept_leaves_the_snapshots(yard):
    rewind = Rewind(yard.open(), every=3)
    odd = type("Odd", (), {"push": 1.0, "punch": False})()
    for _ in range(40):
        yard.game.step(0.125, odd)
    assert len(yard.faults) == 1 and "arguments[1] is a" in yard.faults[0]
    rewind.loop(1)
    assert not rewind.looping and yard.host.frame == 40
    rewind.back(1)
    assert yard.host.frame == 24


def test_the_ring_is_bounded_in_time(yard):
    rewind = yard.open(rewind=4).rewind
    yard.play(200)
    assert 4 <= rewind.seconds <= 12
    held = rewind.seconds
    rewind.back(1000)
    assert yard.host.time == 25 - held


def test_the_ring_is_bounded_in_bytes(yard):
    rewind = Rewind(yard.open(), 1000, every=1, megabytes=0.1)
    for number in range(300):
        yard.host.emit("note", text=str(number) * 1000)
        states = yard.play(1)
        assert 0 < rewind.size <= 0.1 * 2**20
    assert 1 < rewind.seconds < 5
    rewind.back(0)
    assert [yard.state()] == states


def test_a_snapshot_too_large_for_the_ring_is_reported(yard):
    rewind = Rewind(yard.open(), megabytes=0.0001)
    yard.play(60)
    assert rewind.size == 0 and len(yard.faults) == 1 and "more megabytes" in yard.faults[0]


def test_a_long_pause_does_not_push_the_play_out(yard):
    rewind = Rewind(yard.open(), megabytes=0.5)
    states = yard.play(16)
    yard.host.paused = True
    for _ in range(2000):
        yard.host.tick(0.125)
    yard.host.emit("hit", damage=100)
    yard.host.paused = False
    later = yard.play(2)
    rewind.back(0.125)
    assert yard.state() == later[0]
    rewind.back(1)
    assert yard.state() == states[8]
