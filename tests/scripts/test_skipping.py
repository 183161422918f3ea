import pytest

from hotcue import mark
from hotcue_host import HotcueError

SCENE = """
    api.after(1.25, say, 'beat', repeat=True)
    try:
        for line in 'ab':
            say(line)
            await wait(2)
        await together(self.later('c', 3), self.later('d', 1), tween(self.aim, 0, 7, 2))
        say(await race(self.later('e', 2), self.later('never', 2.5)))
        say(await wait_for('knock', 1))
        for _ in range(3):
            await next_frame()
        say(self.angle)
    finally:
        say('unlocked')
"""
METHODS = """
    async def later(self, word, time): await wait(time); self.api.say(word)
    def aim(self, angle): self.angle = angle
    async def pace(self):
        while True:
            await self.api.walk(2)
"""


@pytest.mark.parametrize("watched", [1, 30, 85, 130])
def test_a_skipped_scene_does_all_that_a_watched_one_does_in_the_same_order(rig, scene, watched):
    handle = scene(SCENE, METHODS)
    while "unlocked" not in rig.said:
        rig.play(1, 1 / 16)
    expected, rig.said[:] = list(rig.said), []
    handle.restart()
    rig.play(watched, 1 / 16)
    time = rig.host.time
    assert rig.host.skip(1)
    assert rig.said == expected
    assert rig.host.time == handle.api.time == time


def test_timers_keep_pace_with_a_loop_that_empties_a_list(rig, scene):
    scene("api.after(2.5, say, '!'); lines = [*'dcba']\nwhile lines: say(lines.pop()); await wait(1)")
    assert rig.host.skip(1)
    assert "".join(rig.said) == "abc!d"


def test_the_games_actions_and_coroutines_complete(rig, scene):
    scene("say(await api.walk(50)); say(await api.fade(50)); await until(bool, skip=lambda: say('opened'))")
    assert rig.host.skip(1)
    assert rig.said == ["arrived", "there", "fade over", "faded", "opened"]


@pytest.mark.parametrize(
    "wait",
    [
        "api.choose()",
        "api.poll()",
        "until(lambda: api.game.held)",
        "wait_for('answer')",
        "race(api.choose(), wait(10))",
        "together(api.choose(), wait(1))",
        "race(api.poll(), wait_for('never'))",
        "self.nag()",
    ],
)
def test_it_stops_where_the_player_is_needed(rig, scene, wait):
    scene(
        f"api.after(20, say, 'late'); await wait(5); say('asks'); await {wait}; await wait(5); say('z')",
        """
        async def nag(self):
            while not self.api.game.held:
                await wait(0.5)
        """,
    )
    assert not rig.host.skip(1)
    assert not rig.host.skip(1)
    assert rig.said == ["asks"]
    rig.held.append("yes")
    rig.host.emit("answer")
    rig.play()
    assert rig.host.skip(1)
    assert rig.said == ["asks", "z"]


def test_a_branch_that_waits_for_another_is_not_in_the_way(rig, scene):
    scene(
        """
        await together(until(lambda: 'a' in api.game.said), self.later('a', 5))
        await race(wait_for('escape'), until(bool), self.later('b', 5))
        """,
        METHODS,
    )
    assert rig.host.skip(1)
    assert rig.said == ["a", "b"]


def test_to_a_mark(rig, scene, timeline):
    scene(
        """
        api.after(8, say, 'timer')
        api.start(tween(self.aim, 0, 10, 10))
        await wait(5); await mark('one'); say('a')
        await self.part(); say('c')
        """,
        METHODS + "    async def part(self): await wait(1); await mark('two'); await wait(3)",
        frames=1,
    )
    assert rig.host.skip(1, to="two")
    assert rig.said == ["a"]
    assert timeline(1) == {}
    assert rig.handle.instance.angle == 7
    assert timeline(4) == {3: ["timer"], 5: ["c"]}


def test_a_mark_that_never_comes_is_false(rig, scene):
    scene("await wait(5); say('end')\nif not api: await mark('aside')")
    assert not rig.host.skip(1, to="aside")


def test_a_mark_that_no_code_has_is_an_error_and_nothing_is_skipped(rig, scene):
    (script,) = scene("await wait(5); say('a'); await mark('gate')").scripts
    for skip in (lambda: rig.host.skip(1, to="gaet"), lambda: script.skip("gaet")):
        with pytest.raises(HotcueError, match=r"no script has the mark 'gaet'\. Did you mean 'gate'"):
            skip()
    assert rig.said == []
    assert rig.host.skip(1, to="gate")


@pytest.mark.parametrize(
    "run", ["await mark(f'act{1}')", "from hotcue import mark as cue; await cue('act1')", "await api.act(1)"]
)
def test_a_mark_whose_name_cannot_be_read_may_be_any(rig, scene, run):
    async def act(self, number):
        await mark(f"act{number}")

    handle = scene(f"await wait(5); {run}")
    if "api" in run:
        handle.api.__class__ = type("Acts", (type(handle.api),), {"act": act})
    assert rig.host.skip(1, to="act1")


def test_an_endless_loop_is_not_fast_forwarded_past_its_first_round(rig, scene):
    scene("await wait(5); say('intro'); n = 0\nwhile True: n += 1; say(n); await wait(1)")
    assert not rig.host.skip(1)
    assert rig.said == ["intro", 1, 2]
    assert rig.play(2) == [3, 4]


def test_an_endless_dialogue_is_skipped_up_to_its_choice(rig, scene):
    scene("while True:\n    for line in 'abc': say(line); await wait(2)\n    await api.choose()")
    assert not rig.host.skip(1)
    assert rig.said == ["a", "b", "c"]


@pytest.mark.parametrize(
    "run", ["api.start(self.pace()); await wait(60)", "await race(self.pace(), wait(60))"]
)
def test_endless_company_does_not_hold_a_skip_up(rig, scene, run):
    scene(run, METHODS)
    assert rig.host.skip(1)
    assert rig.said.count("arrived") == 1


def test_a_script_can_be_skipped_from_its_own_behavior_and_others_are_left_alone(rig, scene):
    scene(
        "self.job = api.start(self.later(api.owner, 50))",
        METHODS + "    def OnEvent(self, event): self.api.say(self.job.skip())",
    )
    rig.host.attach(2, "guard")
    rig.play()
    rig.host.send(2, "key")
    assert rig.play(3) == [2, True]


def test_many_branches(rig, scene):
    scene("await together(*[self.later(n, n) for n in range(2000, 0, -1)])", METHODS)
    assert rig.host.skip(1)
    assert rig.said == list(range(1, 2001))


@pytest.mark.parametrize("watch", [False, True])
@pytest.mark.parametrize("run", ["await self.later()", "await together(self.later(), wait(1))"])
def test_a_scene_that_meets_a_fault_has_not_reached_its_end(rig, scene, run, watch):
    (script,) = scene(run, "async def later(self): await wait(5); sya('a')", watch=watch).scripts
    assert not rig.host.skip(1)
    assert not script.skip()
    assert not rig.host.skip(1)


def test_a_typo_met_while_skipping_holds_the_scene_with_its_timers(rig, scene, timeline):
    scene("api.after(7, say, 'timer'); await wait(5)\n«sya|say»('a')", watch=True)
    assert not rig.host.skip(1)
    rig.play(9)
    rig.edit()
    assert timeline(4) == {10: ["a"], 11: ["timer"]}
