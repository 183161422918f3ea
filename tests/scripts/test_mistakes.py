"""Faults in scripts: what the author is told, and what becomes of the scene."""

from textwrap import indent

import pytest

PART = "async def part(self): await wait(1)\n"


@pytest.mark.parametrize(
    "line",
    [
        "wait(1)",
        "self.part()",
        "api.fade(1)",
        "api.walk(1)",
        "self.api.run_to(1)",
        "[wait][0](1)",
        "together(api.walk(1))",
        "if api.run_to(1) == 'there': pass",
        "event = wait_for('x')\nif not event: pass",
    ],
)
def test_a_forgotten_await(rig, scene, line):
    scene(f"{line}\nsay('never')", PART, frames=2)
    (fault,) = rig.faults
    assert "guard.py, line 8: " in fault
    assert "does nothing unless it is awaited" in fault
    assert rig.said == []


def test_a_script_that_a_plain_method_calls_and_does_not_start(rig, scene):
    scene("pass", PART + "def OnEvent(self, event): self.part()")
    assert "line 10: self.part(...) does nothing unless it is awaited" in rig.faults[0]
    assert "api.start" in rig.faults[0]


def test_what_only_looks_like_a_forgotten_await(rig, scene):
    scene(
        """
        later = wait(1)
        jobs = [wait(1)]
        jobs.pop()
        api.start(self.part())
        for mark in [say]:
            mark('a')
        await later
        """,
        PART,
        top="class Other:\n    part = print\n    def go(self): self.part()",
    )
    assert (rig.play(3), rig.faults) == (["a"], [])


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("time.sleep(1)", "time.sleep stops the whole game. In a script, write `await wait(seconds)`"),
        ("await time.sleep(1)", "time.sleep stops the whole game"),
        ("await asyncio.sleep(1)", "asyncio cannot be awaited in a script"),
        ("await asyncio.sleep(0)", "Use hotcue.wait(seconds)"),
        ("await until(api.time > 1)", "write until(lambda: ...)"),
        ("await wait_for(lambda: True)", "For a condition, use until"),
        ("await tween(api.time, 0, 1, 1)", "tween needs a function"),
        ("await together([wait(1)])", "write * before it"),
        ("await together(api.fade(1), None, api.fade(1))", "None is not a script"),
        ("await wait(float('nan'))", "cannot wait for nan seconds"),
        ("await self.part", "add the () that calls it"),
        ("await say('x')", "Leave out `await`"),
        ("api.start(self.steps())", "steps is a generator. Make it an `async def`"),
        ("while True: await until(lambda: True)", "Add `await next_frame()`"),
        ("while True: pass", "no await"),
    ],
)
def test_plain_mistakes_get_plain_messages(rig, scene, line, advice, recwarn):
    scene(line, PART + "def steps(self): yield", frames=2, watchdog=0.1 if "pass" in line else None)
    (fault,) = rig.faults
    assert "guard.py, line 8: " in fault
    assert advice in fault
    assert not recwarn


def test_a_fault_shows_the_scripts_own_stack_even_after_a_swap(rig, scene):
    scene(
        "«|# A comment moves the lines.»\nawait self.part()",
        "async def part(self):\n    await wait(70)\n    self.helper()\ndef helper(self): 1 / 0",
        frames=1,
    )
    rig.swap()
    rig.play(71)
    lines = [line.strip().rpartition('", ')[2] for line in rig.host.faults[0].traceback.splitlines()[1:]]
    assert lines == [
        "line 9, in Run",
        "await self.part()",
        "line 12, in part",
        "self.helper()",
        "line 13, in helper",
        "def helper(self): 1 / 0",
        "ZeroDivisionError: division by zero",
    ]


LOCKED = """
    say('locked')
    try:
        with self.bars():
            for n in 1, 2:
                await self.part(api, say, n)
    finally:
        say('unlocked')
"""
BARS = """
@contextmanager
def bars(self):
    try: yield
    finally: self.api.say('no bars')
async def part(self, api, say, n):
    await wait(1)
"""
# Each says n, once it is mended.
TYPOS = {
    "a name": "«sya|say»(n)",
    "an attribute of the API": "await api.«wlak|walk»(0); api.game.said.pop(); say(n)",
    "a forgotten await": "«|await »api.walk(0); api.game.said.pop(); say(n)",
    "a missing line": "«|word = int(n)»\n    say(word)",
    "a missing import": "«|import math»\n    say(math.floor(n))",
    "a line to delete": "«nonsense|»\n    say(n)",
    "a condition": "if «m|n»: say(n)",
    "a loop's items": "for m in «rnage|range»(1): say(n)",
    "a with": "with «supress|suppress»(): say(n)",
    "a handler": "try: raise KeyError(n)\n    except KeyError as error: «sya|say»(*error.args)",
    "a finally": "try: return\n    finally: «sya|say»(n)\n    say('never')",
    "a handler for something else": "try: «sya|say»(n)\n    except KeyError: pass",
    "a lambda that is polled": "await until(lambda: «m|n»); say(n)",
    "a tween's function": "await tween(lambda v: «sya|say»(v), 0, n, 0)",
}


@pytest.mark.parametrize("title", TYPOS)
def test_while_edits_are_watched_a_typo_does_not_cost_the_scene(rig, scene, title):
    handle = scene(LOCKED, f"{BARS}    {TYPOS[title]}\n", frames=5, watch=True)
    assert (rig.said, handle.state) == (["locked"], "parked")
    assert "waits at this line until it is mended" in rig.faults[0]
    rig.edit()
    assert rig.play(4) == [1, 2, "no bars", "unlocked"]
    assert len(rig.faults) == 1


@pytest.mark.parametrize("title", TYPOS)
def test_otherwise_its_clean_up_runs(rig, scene, title):
    scene(LOCKED, f"{BARS}    {TYPOS[title]}\n", frames=5)
    assert rig.said == ["locked", "no bars", "unlocked"]
    assert len(rig.faults) == 1


def test_a_held_script_waits_through_edits_that_do_not_mend_it(rig, scene):
    scene(LOCKED, f"{BARS}    «sya|sya |asy|say»(n)\n", frames=3, watch=True)
    for _ in range(3):
        assert rig.play(2) == []
        rig.edit()
    assert rig.play(4) == [1, 2, "no bars", "unlocked"]


@pytest.mark.parametrize(
    "wait", ["next_frame()", "api.fade(2)", "wait_for('x', 1)", "until(lambda: api.time > 2)"]
)
def test_a_typo_is_held_after_any_kind_of_wait(rig, scene, wait):
    scene(f"try: await {wait}; «sya|say»('a')\nfinally: say('z')", frames=5, watch=True)
    assert "z" not in rig.said
    rig.edit()
    assert rig.play() == ["a", "z"]


def test_a_typo_is_held_in_a_script_that_a_variable_holds_and_that_has_been_loaded(rig, scene):
    scene(
        "job = self.part(api, say, 1)\ntry: await job\nfinally: say('z')",
        f"{BARS}    with self.bars(): «sya|say»(n)\n",
        frames=1,
    )
    saved = rig.host.snapshot()
    rig.open(watch=True).restore(saved)
    assert rig.play(3) == []
    rig.edit()
    assert rig.play() == [1, "no bars", "z"]


def test_a_held_script_cleans_up_when_it_is_detached(rig, scene):
    scene(LOCKED, f"{BARS}    sya(n)\n", frames=3, watch=True).detach()
    assert rig.said == ["locked", "no bars", "unlocked"]


def test_a_held_script_can_be_saved_and_loaded_into_mended_code(rig, scene):
    scene(LOCKED, f"{BARS}    «sya|say»(n)\n", frames=3, watch=True)
    saved = rig.host.snapshot()
    rig.edit()
    rig.open().restore(saved)
    assert rig.play(4) == [1, 2, "no bars", "unlocked"]


def test_a_held_branch_holds_its_siblings_and_their_time(rig, scene, timeline):
    scene(
        "await together(self.part(api, say, 1), api.walk(4)); say('end')",
        f"{BARS}    «sya|say»(n)\n",
        frames=10,
        watch=True,
    )
    rig.edit()
    assert timeline(5) == {11: [1], 14: ["arrived", "end"]}


@pytest.mark.parametrize("watch", [False, True])
@pytest.mark.parametrize(
    "edit", ["«say|sya|say»(n)", "«|nonsense|»\n    say(n)", "«|say(0); 1 / 0|»\n    say(n)"]
)
def test_a_typo_in_an_edit_is_rolled_back_and_the_scene_goes_on(rig, scene, watch, edit):
    handle = scene(LOCKED, f"{BARS}    {edit}\n", frames=1, watch=watch)
    rig.swap()
    assert rig.play(6) == [*[0] * ("0" in edit), 1, 2, "no bars", "unlocked"]
    (fault,) = rig.faults
    assert "The edit is taken back" in fault
    assert handle.state == "running"


@pytest.mark.parametrize(
    "catching",
    [
        "try: await self.part(api, say, 1)\nexcept NameError: pass",
        "with suppress(NameError): await self.part(api, say, 1)",
        "with Swallow(): await self.part(api, say, 1)",
        "try: await race(self.part(api, say, 1))\nexcept (KeyError, Exception): pass",
    ],
)
def test_an_error_that_the_script_catches_is_no_fault(rig, scene, catching):
    scene(
        f"{catching}\nsay('on')",
        f"{BARS}    with self.bars(): nonsense\n",
        top="class Swallow:\n    def __enter__(self): pass\n    def __exit__(self, *error): return True",
        watch=True,
    )
    assert (rig.play(3), rig.faults) == (["no bars", "on"], [])


@pytest.mark.parametrize(
    "failing",
    [
        "for m in map(lambda m: 1 // m, [1, 0]): say(m)",
        "for m, in [1], []: say(m)",
        "with Fails(): say(1)",
    ],
)
def test_a_block_that_has_begun_is_never_held_at_its_start(rig, scene, failing):
    top = "class Fails:\n    def __enter__(self): pass\n    def __exit__(self, *error): 1 / 0"
    scene(LOCKED, f"{BARS}    {failing}\n", top, frames=3, watch=True)
    assert rig.said == ["locked", 1, "no bars", "unlocked"]


def test_an_expected_error_ends_the_script_and_is_no_fault(rig, scene):
    handle = scene(LOCKED, f"{BARS}    raise KeyError\n", frames=3, watch=True, expected=KeyError)
    assert (rig.said, rig.faults, handle.state) == (["locked", "no bars", "unlocked"], [], "running")


def test_a_fault_elsewhere_in_the_behavior_never_leaves_the_player_locked_in(rig, scene):
    scene(LOCKED, f"{BARS}def OnEvent(self, event): «nonsense|pass»", frames=1)
    rig.host.emit("anything")
    assert rig.play() == ["no bars", "unlocked"]
    rig.edit()
    assert rig.play() == ["locked"]


def test_a_repeating_timer_goes_on_once_its_typo_is_mended(rig, scene):
    scene("api.after(1, lambda: api.«sya|say»('beat'), repeat=True)", frames=5)
    rig.edit()
    assert rig.play(2) == ["beat", "beat"]


STATES = """
async def idle(self): await next_frame(); await self.chase()
async def chase(self): await next_frame(); self.word = '«a|A»'; await self.idle()
"""


@pytest.mark.parametrize("watch", [False, True])
def test_states_that_await_each_other_for_ever_are_a_fault_and_clean_up(rig, scene, watch):
    scene("try: await self.idle()\nfinally: say('unlocked')", STATES, frames=1100, watch=watch)
    (fault,) = rig.faults
    assert "RecursionError" in fault
    assert rig.said == ["unlocked"]


def test_a_deep_script_can_be_moved_and_cancelled(rig, scene):
    handle = scene("try: await self.idle()\nfinally: say('unlocked')", STATES, frames=800)
    guard = rig.swap()
    rig.play(2)
    handle.detach()
    assert (guard.word, rig.said, rig.faults) == ("A", ["unlocked"], [])


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("«say('b')|say('new'); sya('b')»", "new b"),
        ("«api.say('b')|api.say('new'); api.sya('b')»", "new b"),
        ("«say('b')|say('new'); say('b' + 1)»", "new b"),
        ("«say('b')|say('new'); say(b)»", "new b"),
        ("«say('b')|say('B'); sya('d')»", "B"),
        ("«say('b')|say('b'); sya('b')»", "b"),
        ("«await api.walk(0)|await api.walk(1); await api.wlak(0)»", "arrived arrived"),
    ],
)
def test_a_rollback_tells_the_line_that_failed_from_a_new_one_above_it(rig, scene, line, said):
    scene(f"await wait(2)\n{line}\nsay('c')", frames=1)
    rig.swap()
    assert rig.play(6) == [*said.split(), "c"]
    assert ("goes on after this one" in rig.told) == (" " not in said)


@pytest.mark.parametrize(
    ("added", "said"),
    [
        ("try: say('lock'); typo\nfinally: say('unlock')\nsay('b')", "lock unlock b"),
        ("try: say('lock'); sya('b')\nfinally: await wait(1); say('unlock')", "lock unlock b"),
        ("try: typo\nfinally: self.added()\nsay('b')", "added b"),
        ("with self.bars(): sya('b')", "no-bars b"),
        ("try:\n    with self.bars(), self.bars(): sya('b')\nfinally: say('z')", "no-bars no-bars z b"),
    ],
)
def test_clean_up_that_a_bad_edit_added_runs_before_the_rollback(rig, scene, added, said):
    scene(
        "try:\n" + indent(f"await wait(2)\n«say('b')|{added}»", "    ") + "\nfinally: say('end')",
        BARS.replace("no bars", "no-bars") + "«|def added(self): self.api.say('added')»",
        frames=1,
    )
    rig.swap()
    assert rig.play(6) == [*said.split(), "end"]
    assert len(rig.faults) == 1


def test_clean_up_added_around_a_call_that_fails(rig, scene):
    run = "await wait(2)\n«|try: »await self.part(api, say, 1)«|\nfinally: say('unlock')»\nsay('b')"
    scene(run, f"{BARS}    «say|sya»(n)\n", frames=1)
    rig.swap()
    assert (rig.play(6), len(rig.faults)) == (["unlock", 1, "b"], 1)


def test_a_rollback_for_a_fault_elsewhere_keeps_a_finally_that_is_due(rig, scene):
    run = "«|try: »await wait(4)«|\nfinally: say('unlock')»\nsay('b')"
    scene(run, "def OnEvent(self, event): «pass|typo»", frames=1)
    rig.swap()
    rig.host.emit("anything")
    assert rig.play(6) == ["unlock", "b"]
    assert "whose finally the edit added" in rig.faults[1]


MOVES = """
    def pattern():
        n = 0
        while True:
            n += 1
            yield f'jab{n}'
            yield KICK
    def combo():
        yield from pattern()
    def relay():
        inner = pattern()
        while True:
            yield next(inner)
    SHARED = pattern()
    class Guard:
        def __init__(self):
            self.moves, self.all, self.combo, self.relay = pattern(), {'a': [pattern()]}, combo(), relay()
            self.numbered = enumerate(pattern())
        def Run(self): self.api.say(NEXT)
"""
TAKERS = [
    "next(self.moves)",
    "next(self.all['a'][0])",
    "next(self.combo)",
    "next(self.relay)",
    "next(self.numbered)[1]",
    "next(SHARED)",
]


@pytest.mark.parametrize("taker", TAKERS)
def test_a_generator_in_state_outlives_a_typo_that_is_rolled_back(rig, taker):
    rig.start(MOVES.replace("NEXT", taker).replace("KICK", "«'kick'|bite|'bite'»"), frames=1)
    rig.swap()
    assert rig.play(3) == ["kick", "jab2"]
    rig.edit()
    assert (rig.play(2), len(rig.faults)) == (["bite", "jab3"], 1)


@pytest.mark.parametrize("taker", TAKERS[:-1])
def test_generators_wait_at_a_typo_until_it_is_mended(rig, taker):
    rig.start(MOVES.replace("NEXT", taker).replace("KICK", "«bite|bite |'bite'»"))
    rig.host.attach(2, "guard")
    for _ in range(2):
        rig.play(3)
        rig.edit()
    rig.play(2)
    assert rig.said == ["jab1", "jab1", "bite", "bite", "jab2", "jab2"]


def test_a_typo_in_a_generator_that_a_script_holds(rig, scene):
    run = "moves = self.moves()\nfor _ in 'ab': say(next(moves)); await wait(1)"
    scene(run, "def moves(self): yield 'a'; yield «b|'b'»", frames=3, watch=True)
    rig.edit()
    assert rig.play(2) == ["b"]


@pytest.mark.parametrize(
    "line", ["try: yield bite\n            finally: pass", "for _ in map(abs, [1, 'a']): pass"]
)
def test_a_generator_that_cannot_go_on_is_reported(rig, line):
    rig.start(MOVES.replace("NEXT", TAKERS[0]).replace("yield KICK", line), frames=2)
    assert "The generator pattern has ended" in rig.faults[0]


@pytest.mark.parametrize(
    "line",
    [
        "«|if foe: »say(foe.name)",
        "«|if not foe: pass\nelse: »say(foe.name)",
        "«|for foe in []: »say(foe.name)",
        "if api:\n    «|if foe: »say(foe.name)",
    ],
)
def test_a_guard_put_around_the_failing_line_is_tested(rig, scene, line):
    scene(f"foe = None\nsay('a')\n{line}\nsay('b')", frames=2, watch=True)
    rig.edit()
    rig.play(2)
    assert (rig.said, len(rig.faults)) == (["a", "b"], 1)


@pytest.mark.parametrize("pause", ["«'1'|1»", "«1|'1'|1»"])
def test_a_typo_in_the_current_item_of_a_table_can_be_mended_or_taken_back(rig, scene, pause):
    top = f"LINES = [('a', 1), ('b', {pause}), ('c', 1)]"
    scene("for line, pause in LINES: await wait(pause + 0); say(line)", top=top, frames=1, watch=True)
    if "|'1'" not in pause:
        rig.play()
    rig.edit()
    rig.play(5)
    assert (rig.said, len(rig.faults)) == (["a", "b", "c"], 1)


def test_a_new_helper_with_a_typo_runs_once(rig, scene):
    lines = "self.api.say('a'); await wait(1); self.api.{}('b')"
    part = f"«|async def part(self): {lines.format('sya')}|async def part(self): {lines.format('say')}»"
    scene("await wait(1)\n«|await self.part()|await self.part()»\nsay('c')", part, frames=1, watch=True)
    rig.swap()
    rig.play(4)
    rig.edit()
    rig.play(4)
    assert rig.said == ["a", "b", "c"]


@pytest.mark.parametrize("versions", ["«'bda'|'bad'»", "«'bad'|'bda'|'bad'»"])
@pytest.mark.parametrize("call", ["await self.go({})", "for spot in [{}]: await self.go(spot)"])
def test_a_bad_argument_that_fails_in_a_helper_can_be_mended_or_taken_back(rig, scene, call, versions):
    go = "async def go(self, spot): await wait({'bad': 1}[spot]); self.api.say(spot)"
    run = f"say('a'); await wait(2)\n{call.format(versions)}\nsay('c')"
    scene(run, go, frames=4 if versions.startswith("«'bda") else 1, watch=True)
    rig.edit()
    rig.play(5)
    assert (rig.said, len(rig.faults)) == (["a", "bad", "c"], 1)
