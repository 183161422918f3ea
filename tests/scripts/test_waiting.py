import asyncio
import random
from fractions import Fraction

import pytest

from hotcue import easing


def test_waits_count_game_time_from_the_first_tick(scene, timeline):
    scene("say('a'); await wait(2); say('b'); await next_frame(); say('c'); await wait(0); say('d')")
    assert timeline(9) == {1: ["a"], 3: ["b"], 4: ["c"], 5: ["d"]}


@pytest.mark.parametrize("dt", [1 / 60, 1 / 144, 0.07, 0.9])
@pytest.mark.parametrize(
    "line",
    [
        "await wait(0.1)",
        "await tween(float, 0, 1, 0.1)",
        "await wait_for('never', 0.1 + 0.9 * (DT > 0.1)); n += 9 * (DT > 0.1)",
        "await together(wait(0.05), wait(0.1))",
        "await race(wait(0.1), wait(5))",
    ],
)
def test_waits_in_a_row_do_not_drift(rig, scene, line, dt):
    scene(f"n = 0\nwhile n < 200:\n    {line}\n    n += 1\nsay(api.time)", top=f"DT = {dt}")
    rig.play(int(21 / dt) + 2, dt)
    assert -1e-6 < rig.said[0] - (20 + dt) < dt


def test_awaiting_a_script_gives_its_result_at_the_exact_time(scene, timeline):
    scene(
        "job = api.start(self.job()); say(await job); await wait(0.5); say(await job)",
        "async def job(self): await wait(1.5); return 7",
    )
    assert timeline(5) == {3: [7, 7]}


def test_any_kind_of_number_is_a_time(rig, scene):
    scene("await wait(self.time); say('up'); await wait(1e308); say('never')").instance.time = Fraction(3, 2)
    assert rig.play(5) == ["up"]
    assert not rig.faults


def test_pause_slow_motion_and_suspension_hold_a_wait(rig, scene):
    handle = scene("await wait(2); say('up')", frames=1)
    rig.host.paused = True
    assert rig.play(5) == []
    rig.host.paused = False
    handle.suspend()
    assert rig.play(5) == []
    handle.resume()
    rig.host.time_scale = 0.5
    assert (rig.play(3), rig.play(1)) == ([], ["up"])


def test_sleepers_wake_by_their_time_and_then_in_the_order_they_fell_asleep(rig, scene):
    scene(
        "for name, time in zip('abcde', (0.9, 0.2, 0.9, 0.201, 0.2)): api.start(self.nap(name, time))",
        "async def nap(self, name, time): await wait(time); self.api.say(name)",
    )
    assert "".join(rig.play(2)) == "bedac"


@pytest.mark.parametrize("seed", range(5))
def test_sleepers_that_wake_together_may_cancel_each_other_or_change_their_pace(rig, seed):
    chance, count = random.Random(seed), 40
    # For each wake of each: how long it sleeps next, and whom it cancels.
    plans = [
        [(chance.choice([2] * 8 + [1, 3]), chance.randrange(count * 12)) for _ in range(20)]
        for _ in range(count)
    ]
    guard = rig.start("""
        from hotcue import wait
        class Guard:
            async def nap(self, me, plan, scripts):
                for seconds, victim in plan:
                    self.api.say(me)
                    if victim < len(scripts):
                        scripts[victim].cancel()
                    await wait(seconds)
    """).instance
    scripts = []
    scripts += [guard.api.start(guard.nap(me, plan, scripts)) for me, plan in enumerate(plans)]
    due, steps, gone = {0: list(range(count))}, list(map(iter, plans)), set()
    for frame in range(19):
        woken = []
        for me in (me for me in due.pop(frame, []) if me not in gone):
            seconds, victim = next(steps[me])
            woken.append(me)
            gone.add(victim)
            due.setdefault(frame + seconds, []).append(me)
        assert rig.play() == woken


def test_timers(scene, timeline):
    scene("""
        api.after(2, say, 'once')
        api.after(1, say, 'never').cancel()
        beat = api.after(1.5, say, 'beat', repeat=True)
        await wait(5)
        beat.cancel()
    """)
    assert timeline(12) == {3: ["beat", "once"], 4: ["beat"], 6: ["beat"]}


def test_a_repeating_timer_keeps_count_at_any_frame_rate(rig, scene):
    scene("api.after(0.1, say, 'beat', repeat=True)", frames=1)
    assert len(rig.play(600, 1 / 60) + rig.play(10, 1.0)) == 200


def test_a_timer_can_cancel_itself_and_can_start_what_its_callback_gives(scene, timeline):
    scene(
        """
        self.timer = api.after(0, lambda: (say('frame'), self.timer.cancel()), repeat=True)
        api.after(2, self.later)
        api.after(4, lambda: api.walk(1))
        """,
        "async def later(self): await wait(1); self.api.say('later')",
    )
    assert timeline(9) == {2: ["frame"], 4: ["later"], 6: ["arrived"]}


def test_wait_for_gives_its_owners_event_or_none(rig, scene):
    scene("for _ in range(3): event = await wait_for('knock', 2); say(event and event.n)", frames=1)
    rig.host.attach(2, "guard").suspend()
    rig.host.send(2, "knock", n=0)
    rig.host.send(1, "knock", n=1)
    rig.host.emit("knock", n=2)
    assert [rig.play() for _ in range(3)] == [[1, 2], [], [None]]


def test_until_looks_at_once_and_then_each_frame(scene, timeline):
    scene("await until(lambda: True); say('a'); await until(lambda: api.time >= 3); say('b')")
    assert timeline(5) == {1: ["a"], 3: ["b"]}


def test_a_tween_ends_exactly_on_its_end(rig, scene):
    scene("await tween(say, (0, 10), (8, 2), 2, easing.ease_in); await tween(say, 0, 0.3, 0)")
    assert rig.play(4) == [(0, 10), (1, 9), (8, 2), 0.3]


def test_a_tween_may_write_into_what_it_started_from(rig, scene):
    scene("at = [0]\nawait tween(lambda to: (at.clear(), at.extend(to), say(*to)), at, [4], 4)")
    assert rig.play(6) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("name", ["linear", "ease_in", "ease_out", "ease_in_out", "overshoot"])
def test_each_easing_goes_smoothly_from_0_to_1(name):
    values = [getattr(easing, name)(step / 100) for step in range(101)]
    assert (values[0], values[-1]) == pytest.approx((0, 1))
    assert all(abs(values[step + 1] - values[step]) < 0.05 for step in range(100))


def test_together_gives_all_results_in_order(scene, timeline):
    scene("say(await together(api.walk(3), api.fade(1), wait(2), together()))")
    assert timeline(6) == {2: ["fade over"], 4: ["arrived", ["there", "faded", None, []]]}


def test_a_race_cancels_the_losers_before_it_goes_on(scene, timeline):
    scene("say(await race(api.walk(9), api.fade(9), wait(2)))")
    assert timeline(12) == {3: ["stopped", "fade over", (2, None)]}


@pytest.mark.parametrize("dt", [0.01, 0.25, 5])
def test_the_order_of_timed_waits_does_not_depend_on_the_frame_rate(rig, scene, dt):
    scene(
        "api.after(0.35, say, 'timer'); say(await race(wait(0.5), self.steps())); await wait(0.2); say('z')",
        "async def steps(self):\n    for n in range(3): await wait(0.1); self.api.say(n)",
    )
    rig.play(int(1 / dt) + 2, dt)
    assert rig.said == [0, 1, 2, (1, None), "timer", "z"]


def test_catching_up_has_a_limit(rig, scene):
    scene("while True: await wait(1e-9); say(0)", frames=1)
    assert len(rig.play()) == 1001


def test_a_race_of_events_misses_none_that_come_in_one_frame(rig, scene):
    scene("while True: say((await race(wait_for('a'), wait_for('b')))[1].name)", frames=1)
    for name in "abba":
        rig.host.emit(name)
    assert "".join(rig.play()) == "abba"


def test_scripts_that_wake_each_frame_keep_their_order_as_others_come_and_go(rig, scene):
    scene("for _ in range(api.owner): await next_frame(); say(api.owner)")
    for owner in (4, 2, 5, 3):
        rig.host.attach(owner, "guard")
    frames = [rig.play() for _ in range(7)]
    assert frames == [[], [1, 4, 2, 5, 3], [4, 2, 5, 3], [4, 5, 3], [4, 5], [5], []]


def test_an_error_in_a_branch_cancels_the_others_and_can_be_caught(rig, scene, timeline):
    scene(
        """
        try: await together(api.walk(9), self.trip())
        except KeyError: say('caught')
        """,
        "async def trip(self): await wait(1); raise KeyError",
        watch=True,
    )
    assert timeline(4) == {2: ["stopped", "caught"]}
    assert not rig.faults


LOCKED = """
    try:
        {}
        say('never')
    finally:
        say('fading')
        await together(wait(5), api.walk(3))
        say('unlocked')
"""


@pytest.mark.parametrize("wait", ["wait(9)", "wait_for('x')", "api.choose()", "race(wait(9), api.poll())"])
@pytest.mark.parametrize("how", ["cancel", "detach", "close"])
def test_ending_a_script_runs_all_of_its_finally_at_once(rig, scene, wait, how):
    handle = scene(LOCKED.format(f"await {wait}"), "def Shutdown(self): self.api.say('shut')", frames=2)
    {"cancel": handle.scripts[0].cancel, "detach": handle.detach, "close": rig.host.close}[how]()
    assert rig.said == ["fading", "arrived", "unlocked", *["shut"] * (how != "cancel")]
    assert not handle.scripts
    assert not rig.faults


def test_a_script_that_detaches_itself_stops_at_its_next_await(rig, scene):
    scene(LOCKED.format("api.detach(); say('still here'); await api.walk(1)"))
    assert rig.play(3) == ["still here", "fading", "arrived", "unlocked"]


@pytest.mark.parametrize("catch", ["except Cancelled", "except"])
def test_catching_the_cancellation_does_not_play_the_rest_of_the_scene(rig, scene, catch):
    handle = scene(
        LOCKED.format("await self.careless(); await wait(1)"),
        f"""
        async def careless(self):
            try: await wait(9)
            {catch}: self.api.say('caught')
        """,
        frames=1,
    )
    handle.detach()
    assert rig.said == ["caught", "fading", "arrived", "unlocked"]


def test_a_script_that_catches_every_cancellation_still_ends(rig, scene):
    handle = scene(
        """
        try:
            while True:
                with suppress(Cancelled): await wait(1)
        finally: say('unlocked')
        """,
        frames=1,
    )
    handle.detach()
    assert (rig.said, handle.scripts) == (["unlocked"], [])


def test_a_finally_that_needs_the_player_is_cut_short(rig, scene):
    handle = scene(
        """
        try:
            try: await wait(9)
            finally: say(await api.choose())
        finally: say('unlocked')
        """,
        frames=1,
    )
    handle.detach()
    assert rig.said == ["unlocked"]


def test_detaching_ends_timers_and_scripts_that_have_not_begun(rig, scene, recwarn):
    handle = scene("api.after(1, say, 'timer'); api.start(api.fade(1)); api.detach()")
    assert rig.play(4) == []
    assert not handle.scripts
    assert not recwarn


def test_an_owners_turn_moves_only_its_own_scripts(rig, scene):
    scene("await wait(2); say(api.owner)")
    rig.host.attach(2, "guard")
    rig.play()
    rig.host.tick_owner(2)
    rig.host.tick_owner(2)
    assert rig.said == [2]
    assert rig.play(2) == [1]


def test_the_games_loop_may_be_an_asyncio_task(rig, scene):
    async def game():
        scene("say(await api.fade(2)); await wait(2); say('«old|new»'); await asyncio.sleep(1)", watch=True)
        for frame in range(8):
            rig.play()
            await asyncio.sleep(0)
            if frame == 3:
                rig.swap()

    asyncio.run(game())
    assert rig.said == ["fade over", "faded", "new"]
    assert "asyncio cannot be awaited" in rig.faults[0]
