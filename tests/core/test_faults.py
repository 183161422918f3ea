import logging
import signal
import threading
import time

import pytest

FRAGILE = """
class Guard:
    bad = None
    def __init__(self):
        self.frames = 0
    def check(self, where):
        if where == self.bad: «1 / 0|pass»
    def Initialize(self, api):
        self.api = api
        self.check("Initialize")
        api.say(("init", api.owner))
        api.after(1, self.check, "timer")
    def Run(self):
        self.frames += 1
        self.check("Run")
    def OnEvent(self, event):
        self.check("OnEvent")
"""


@pytest.mark.parametrize("where", ["Initialize", "Run", "OnEvent", "timer"])
def test_a_fault_parks_one_instance_is_told_once_and_an_edit_revives_it(rig, where):
    broken = rig.start(FRAGILE, params={"bad": where})
    sound = rig.host.attach(2, "guard")
    for _ in range(3):
        rig.host.emit("ping")
        rig.play()
    (fault,) = rig.host.faults
    assert str(fault).startswith(
        f"guard on 1 (mod guard): {rig.folder / 'guard.py'}, line 6: ZeroDivisionError"
    )
    assert "hotcue_host" not in fault.traceback
    assert (broken.state, sound.instance.frames) == ("parked", 3)
    frames = broken.instance.frames
    rig.edit()
    rig.play()
    assert (broken.state, broken.instance.frames, rig.said.count(("init", 1))) == ("running", frames + 1, 1)


def test_faults_in_create_and_shutdown(rig):
    rig.start("class Guard:\n    def Shutdown(self): 1 / 0\ndef CreateInstance(): return «[][0]|Guard()»")
    rig.edit()
    rig.host.detach(1)
    assert [fault.cause[:9] for fault in rig.host.faults] == ["IndexErro", "ZeroDivis"]
    assert rig.host.handles() == []


def test_expected_exceptions_are_no_fault(rig):
    rig.start("class Guard:\n    def Run(self):\n        self.api.say(1)\n        {}[0]", expected=KeyError)
    assert (rig.play(2), rig.faults) == ([1, 1], [])


def test_tests_can_have_faults_raised(rig):
    rig.start("class Guard:\n    def Run(self): 1 / 0", raise_faults=True)
    with pytest.raises(ZeroDivisionError):
        rig.play()


def test_faults_are_logged(rig, caplog):
    rig.start("class Guard:\n    def Run(self): self.api.sya(1)", frames=1)
    assert caplog.record_tuples[0][:2] == ("hotcue", logging.ERROR)
    assert "Did you mean 'say'?" in caplog.text


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("raise SystemExit(1)", "cannot exit the game"),
        ("self.Run()", "RecursionError"),
        ("raise GeneratorExit", "GeneratorExit"),
        ("while True: self.api.emit('storm')", "events in one frame"),
    ],
)
def test_runaways_are_contained(rig, body, cause):
    rig.start(f"class Guard:\n    def Run(self):\n        {body}", frames=2, watchdog=30)
    (fault,) = rig.faults
    assert cause in fault


def test_events_that_breed_are_stopped(rig):
    rig.start(
        "class Guard:\n    def OnEvent(self, event):\n        for _ in range(9): self.api.emit('more')",
        watchdog=30,
    )
    rig.host.emit("more")
    rig.play(20)
    assert "Does answering 'more' send it again?" in rig.faults[0]


def test_ctrl_c_stops_the_game(rig):
    rig.start("class Guard:\n    def Run(self): raise KeyboardInterrupt")
    with pytest.raises(KeyboardInterrupt):
        rig.play()
    assert not rig.faults


class TestProbation:
    SOURCE = """
        class Guard:
            def __init__(self):
                self.frames = 0
                self.speed = «1|2|3»
            def Initialize(self, api):
                self.api = api
                api.hold(self.rare)
            def Run(self):
                self.frames += 1
                self.api.say(self.speed)
            def rare(self):
                return «'old'|1 / 0|'new'»
            def OnEvent(self, event):
                return self.rare() if event.name == "rare" else [][0]
    """

    def test_a_late_fault_in_a_changed_function_rolls_back_until_the_next_edit(self, rig):
        guard = rig.start(self.SOURCE, frames=1).instance
        rig.host.attach(2, "guard")
        rig.swap(), rig.play(100)
        rig.host.send(1, "rare"), rig.host.send(2, "rare")
        rig.play()
        rig.host.reload()
        assert (rig.play(), guard.frames, guard.rare()) == ([1, 1], 103, "old")
        assert len(rig.faults) == 1
        assert rig.host.swaps[-1].rolled_back
        rig.edit()
        assert (rig.play(), guard.rare()) == ([3, 3], "new")

    @pytest.mark.parametrize(("frames", "state"), [(59, "running"), (60, "parked")])
    def test_any_fault_in_the_first_60_ticks_rolls_back(self, rig, frames, state):
        rig.start(self.SOURCE)
        rig.swap(), rig.play(frames)
        rig.host.send(1, "other")
        rig.play()
        assert (rig.handle.state, rig.handle.instance.speed) == (state, 1 if state == "running" else 2)

    def test_a_callback_that_the_game_calls_through_the_host(self, rig):
        rig.start(self.SOURCE)
        rig.swap(), rig.play(100)
        assert [rig.host.call(rig.held[0]), rig.host.call(rig.held[0])] == [None, "old"]

    def test_a_rollback_undoes_migrate(self, rig):
        guard = rig.start(
            """
            class Guard:
                def __init__(self):
                    self.«hp = 10|health = {"now": 10}»
                    self.name = "a"
                def Run(self):
                    «self.hp -= 1|1 / 0»
                «|def Migrate(self, old):
                    if "hp" in old:
                        self.health, self.name = {"now": old["hp"]}, [old["name"]]»
        """,
            frames=3,
        ).instance
        rig.edit(), rig.play(2)
        assert (guard.hp, guard.name) == (6, "a")


class TestWatchdog:
    @pytest.mark.parametrize(
        "loop",
        [
            "while True: pass",
            "while True:\n            try: self.api.say\n            except BaseException: pass",
            "while True: self.api.game.faults",
            "any(False for _ in iter(int, 1))",
            pytest.param(
                "__import__('time').sleep(60)",
                marks=pytest.mark.skipif(not hasattr(signal, "SIGURG"), reason="Windows"),
            ),
        ],
    )
    def test_a_call_that_never_returns_is_stopped_at_its_line(self, rig, loop):
        rig.start(f"class Guard:\n    def Run(self):\n        {loop}", frames=2, watchdog=0.1)
        (fault,) = rig.host.faults
        assert "watchdog" in fault.cause
        assert fault.line in (3, 4, 5)

    def test_at_the_top_of_an_edited_module(self, rig):
        rig.start("«|while True: pass»\nclass Guard:\n    def Run(self): self.api.say(1)", watchdog=0.1)
        rig.edit()
        assert (rig.host.faults[0].line, rig.play()) == (1, [1])

    def test_off_the_main_thread(self, rig):
        rig.start("class Guard:\n    def Run(self):\n        any(False for _ in iter(int, 1))", watchdog=0.1)
        thread = threading.Thread(target=rig.play, daemon=True)
        thread.start(), thread.join(60)
        assert "watchdog" in rig.faults[0]

    def test_it_never_fires_into_the_game(self, rig):
        def slow_call_into_the_game():
            end = time.monotonic() + 1.0
            while time.monotonic() < end:
                pass
            return "whole"

        rig.slow = slow_call_into_the_game
        rig.start("class Guard:\n    def Run(self): self.api.say(self.api.game.slow())", watchdog=0.3)
        assert (rig.play(), rig.faults) == (["whole"], [])

    def test_it_waits_for_a_debugger(self, rig):
        import bdb

        class Pausing(bdb.Bdb):
            def user_line(self, frame):
                lines.append(frame.f_lineno)
                time.sleep(1.0)
                self.set_continue()

        lines, rig.debugger = [], Pausing()
        source = "«|\n»class Guard:\n    def Run(self):\n        self.api.game.debugger.set_trace()\n        self.api.say(1)"
        rig.start(source, watchdog=0.3)
        rig.swap()
        assert (rig.play(), rig.faults) == ([1], [])
        assert lines in ([4], [5])  # Newer Pythons stop on the call itself.


def test_a_crowd_that_hangs_in_one_loop_costs_little_more_than_one_does(rig):
    rig.start("""
        import time
        class Guard:
            def Run(self):
                began = time.perf_counter()
                try:
                    while self.api.owner % 10: pass
                finally:
                    self.api.say(time.perf_counter() - began)
    """, watchdog=0.2)  # fmt: skip
    handles = [rig.host.attach(owner, "guard") for owner in range(2, 41)]
    spent = sorted(rig.play())
    assert [handle.owner for handle in handles if handle.state == "running"] == [10, 20, 30, 40]
    assert spent[20] < spent[-1] / 4


def test_events_wait_for_the_code_that_a_rollback_brings_back(rig):
    rig.start("""
        class Guard:
            hp = 10
            def OnEvent(self, event): self.«hp|hpp» -= event.damage
    """)
    guards = [rig.handle.instance, *(rig.host.attach(owner, "guard").instance for owner in (2, 3))]
    rig.swap()
    rig.host.emit("hit", damage=1)
    rig.host.send(3, "hit", damage=2)
    rig.play()
    assert [guard.hp for guard in guards] == [10, 9, 7] and len(rig.faults) == 1


@pytest.mark.parametrize("again", ["api.game.host.handles(1)[-1].restart()", "api.detach()"])
def test_a_behavior_that_replaces_itself_without_end_is_stopped(rig, again):
    rig.start(f"""
        class Guard:
            def Initialize(self, api):
                self.api = api
                {again}
            def Shutdown(self, reason):
                if reason == "detached": self.api.game.host.attach(1, "guard")
    """)
    assert len(rig.faults) == 1 and "without end" in rig.faults[0]


def test_a_long_chain_of_deaths_is_no_storm(rig):
    rig.start("""
        class Guard:
            def Shutdown(self): self.api.game.host.detach(self.api.owner + 1)
    """)
    for owner in range(2, 2500):
        rig.host.attach(owner, "guard")
    rig.host.detach(1)
    assert not rig.faults and not rig.host.handles()


def test_timers_that_breed_are_stopped(rig, monkeypatch):
    monkeypatch.setattr("hotcue_host.runtime.scheduler.MOST_STARTS", 100)
    rig.start("""
        class Guard:
            async def Run(self): self.go()
            def go(self): self.api.after(0, self.go), self.api.after(0, self.go)
    """, frames=12)  # fmt: skip
    assert len(rig.faults) == 1 and "Does one start itself?" in rig.faults[0]


@pytest.mark.parametrize("wrong", [-1, float("nan")])
def test_a_wrong_length_of_time_is_refused_and_spoils_nothing(rig, wrong):
    rig.start("class Guard: pass")
    host = rig.host
    host.time_scale = wrong
    for call in (lambda: host.tick(1), lambda: host.step(wrong), lambda: host.tick_owner(1, wrong)):
        with pytest.raises(ValueError, match="cannot be"):
            call()
    host.step(1)
    assert host.time == 1
