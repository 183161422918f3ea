"""Edits after which a script could go on in a wrong way without anyone being told."""

import pytest

from tests.scripts.test_editing import words

KEPT = "goes on with the items that it had"
TABLES = """
    ROWS = [['a', 'b', '«c|C»'], ['x', 'y', 'z']]
    TEXTS = {0: 'ab«c|C»', 1: 'xyz'}
    N, PHASE, STATE = «3|4», 0, {'phase': 0}
"""
FIELDS = "def __init__(self): self.phase, self.ammo, self.row = 0, «3|5», ROWS[0]; self.queue = [*'abcdef']"


# The loop's items, what play does in the loop, all that it says, and whether it has to keep its items.
@pytest.mark.parametrize(
    ("items", "play", "said", "is_kept"),
    [
        ("ROWS[self.phase]", "self.phase = 1", "a b C", False),
        ("TEXTS[self.phase]", "self.phase = 1", "a b C", False),
        ("'xyz' if self.phase else 'ab«c|C»'", "self.phase = 1", "a b C", False),
        ("range(N - self.phase)", "self.phase += 1", "0 1 2 3", False),
        ("self.row", "self.row = ROWS[1]", "a b C", False),
        ("self.held", "self.held = ROWS[1]", "a b C", False),
        ("self.queue[:N]", "pass", "a b c d", False),
        ("self.queue[:N]", "self.queue.pop(0)", "a b c", True),
        ("range(N - len(api.game.said))", "pass", "0 1 2", True),
        ("[c for c in TEXTS[self.phase]]", "self.phase = 1", "a b c", True),
        ("TEXTS[phase]", "phase = 1", "a b c", True),
        ("TEXTS[PHASE]", "PHASE = 1", "a b c", True),
        ("TEXTS[STATE['phase']]", "STATE['phase'] = 1", "a b c", True),
    ],
)
def test_a_loop_does_not_follow_what_play_has_changed_since_it_began(rig, scene, items, play, said, is_kept):
    start = "global PHASE; phase, self.held = 0, ROWS[0]"
    scene(f"{start}\nfor x in {items}: say(x); {play}; await wait(1)", FIELDS, TABLES, 2)
    rig.swap()
    rig.play(5)
    assert (words(rig), KEPT in rig.told) == (said, is_kept)


def test_a_loop_keeps_its_row_through_a_save(rig, scene):
    scene("for x in ROWS[self.phase]: say(x); self.phase = 1; await wait(1)", FIELDS, TABLES, 2)
    rig.load_into_edit()
    assert rig.play(3) == ["C"]


def test_a_default_that_only_others_take_does_not_shorten_a_loop(rig, scene):
    scene("for x in range(self.ammo): say(x); self.ammo -= 1; await wait(1)", FIELDS, TABLES, 2)
    rig.host.attach(2, "guard")
    rig.swap()
    rig.host.handles(2)[0].detach()
    assert rig.play(3) == [2]


@pytest.mark.parametrize(
    "items",
    [
        "['«a|x»', 'b', '«c|a»', 'd']",
        "['«a|x»', 'b', 'c', '«d|a»'«|, 'e'»]",
        "['a', '«b|x»', '«c|b»', 'd']",
        "['«a|c»', 'b', '«c|x»', 'd']",
    ],
)
@pytest.mark.parametrize("source", ["tuple(L)", "{}"])
def test_items_that_were_either_moved_or_rewritten_stay_as_they_were(rig, scene, items, source):
    scene(f"for x in {source.format(items)}: say(x); await wait(1)", top=f"L = {items}", frames=2)
    rig.edit()
    rig.play(5)
    assert (words(rig), "either moved or rewritten" in rig.told) == ("a b c d", True)


OLD, NEW = "await wait(2); say('b')", "await wait(2); say('«b|B»')"


@pytest.mark.parametrize(
    "run",
    [
        f"if api.time < «5|9»: {NEW}\n«|else: {OLD}»",
        f"if api.time < «5|9»: {NEW}\n«|elif api.time < 20: {OLD}»",
        f"if api: len('«a|A»'); {NEW}\n«|else: len('a'); {OLD}»",
        f"«|if not api: len('a'); {OLD}\nel»if api: len('«a|A»'); {NEW}",
        f"if not api: pass\n«|elif api.time > 9: len('a'); {OLD}\n»else: len('«a|A»'); {NEW}",
        f"match 1:\n    case 1«| if api»: {NEW}\n«|    case _: {OLD}»",
    ],
)
def test_it_does_not_stray_into_a_new_copy_of_its_branch(rig, scene, run):
    scene(run, frames=1)
    rig.edit()
    assert rig.play(3) == ["b" if "several branches" in rig.told else "B"]


@pytest.mark.parametrize(
    "run",
    [
        "say('«a|x»'); await wait(1); say('b'); await wait(1); say('«c|a»'); await wait(1)",
        "say('a'); await wait(1); say('«b|x»'); await wait(1); say('«c|b»'); await wait(1)",
        "«for x in 'abc': say(x)|say('a'); await wait(1); say('b'); await wait(1); say('c')»; await wait(1)",
        "async def part(«x|last='z'»): say('a'); await wait(1); say('b'); await wait(1); say(«x|last»)\n"
        "await part('c')",
    ],
)
def test_lines_that_can_be_read_in_two_ways_finish_as_they_were(rig, scene, run):
    scene(run, frames=2)
    rig.edit()
    rig.play(5)
    assert (words(rig), "line " in rig.told) == ("a b c", True)


def test_a_loop_through_a_field_that_was_given_a_tuple_takes_its_edit(rig, scene):
    scene("self.held = L\nfor x in self.held: say(x); await wait(1)", top="L = 'a', 'b', '«c|C»'", frames=2)
    rig.swap()
    assert rig.play(3) == ["C"]


def test_a_load_says_what_an_edit_did_not_reach(rig, scene, caplog):
    scene("n = 0\nfor x in range(«3|9» - n): n += 1; await wait(1)", frames=2)
    save = rig.host.snapshot()
    rig.edit()
    caplog.clear()
    rig.host.restore(save)
    assert KEPT in caplog.text


def test_a_save_does_without_a_field_that_a_loop_has_only_read(rig, scene):
    scene("for x in 'ab' if api.game else '': say(x); await wait(1)", frames=1)
    rig.host.restore(rig.host.snapshot())
    assert rig.play(3) == ["b"]


def test_a_loop_keeps_its_row_edit_after_edit(rig, scene):
    top = "ROWS = ['ab«c|C|D»', 'xyz']"
    scene(
        "self.phase = 0\nfor x in ROWS[self.phase]: say(x); self.phase = 1; await wait(1)", top=top, frames=2
    )
    rig.swap()
    rig.swap()
    assert rig.play(3) == ["D"]


def test_a_script_that_stays_in_its_old_code_keeps_its_old_list(rig, scene):
    scene("for x in LINES: say(x); await wait(1)", top="LINES = ['«a|x»', 'b', '«c|a»', 'd']", frames=2)
    rig.edit()
    assert rig.play(3) == ["c", "d"] and "goes on as it was" in rig.told


def test_the_sides_of_a_slice_are_told_apart(rig, scene):
    scene("for x in 'abcdef'[«:2|2:»]: say(x); await wait(1)", frames=1)
    rig.swap()
    assert rig.play(9)[-2:] == ["e", "f"]


def test_a_generator_that_a_moved_loop_draws_on_moves_again(rig, scene):
    steps = "def steps(self):\n    while True: yield «1|2|3»"
    scene("for x in self.steps(): say(x); await wait(1)", steps, frames=1)
    assert [rig.swap() and rig.play() for _ in range(2)] == [[2], [3]]


def test_a_script_stays_in_reach_after_its_callee_is_taken_back(rig, scene):
    step = "async def step(self):\n    await next_frame()\n    «pass|1 / 0|pass»"
    scene("while True: await self.step(); say(«1|1|2»)", step, frames=2)
    rig.edit(), rig.play(2), rig.edit()
    assert rig.play(2) == [2, 2]


def test_a_table_that_a_loop_has_been_through_still_merges(rig, scene):
    fields = "def __init__(self): self.stats = {'hp': 10, 'speed': «1|2»}"
    scene("for key in self.stats: await wait(1)\nself.stats['hp'] -= 1; await wait(99)", fields, frames=5)
    assert rig.swap().stats == {"hp": 9, "speed": 2}


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_loop_that_has_ended_lets_go_of_its_fields(rig, scene, is_moved):
    patrol = "def patrol(self):\n    try: yield 1\n    finally: self.api.say('closed')"
    run = (
        "self.route = self.patrol()\nfor x in self.route: await wait(1); break\nself.route = None; say(«1|2»)"
    )
    scene(run, patrol, frames=1)
    assert not is_moved or rig.swap()
    assert rig.play(2) == ["closed", 1 + is_moved]


def test_annotations_do_not_keep_a_loop_from_its_new_items(rig, scene):
    scene("for x in list('ab«c|C»'): say(x); await wait(1)", top="def first(items: list): pass", frames=2)
    rig.swap()
    assert rig.play(3) == ["C"]


def test_a_save_loads_though_its_loop_could_be_read_in_two_ways(rig, scene, caplog):
    scene("for x in ['«a|x»', 'b', '«c|a»', 'd']: say(x); await wait(1)", frames=2)
    save = rig.host.snapshot()
    rig.edit()
    rig.open().restore(save)
    assert rig.play(3) == ["c", "d"] and "keeps those that it had" in caplog.text


def test_a_method_that_a_loop_had_among_its_items_can_be_removed(rig, scene):
    methods = "def a(self): return 1\n«def b(self): return 2|»\ndef c(self): return 3"
    scene("for move in [self.a, «self.b, |»self.c]: say(move()); await wait(1)", methods, frames=1)
    rig.swap()
    assert rig.play(3) == [3]


def test_a_field_is_not_taken_for_the_variable_of_its_name(rig, scene):
    talk = """
        async def talk(self, lines):
            self.lines = lines
            for x in lines: self.api.say(x); await wait(1)
    """
    scene("await self.talk(LINES)", talk, "LINES = ['a', 'b', '«c|C»']", frames=2)
    rig.swap()
    assert rig.play(3) == ["C"]


@pytest.mark.parametrize(
    ("items", "methods"),
    [
        (
            "self.row",
            "def Initialize(self, api): self.api = api; self.reset()\n"
            "def reset(self): self.row = «[0, 1]|[0, 1, 2]»",
        ),
        ("range(self.n + «0|0 * 1»)", "@property\ndef n(self): return «2|3»"),
    ],
    ids=["a default that a helper sets", "a property"],
)
def test_a_loop_takes_an_edit_to_what_is_behind_its_field(rig, scene, items, methods):
    scene(f"for x in {items}: say(x); await wait(1)", methods, frames=1)
    rig.swap()
    assert rig.play(4) == [1, 2]


def test_a_loop_through_a_set_meets_each_member_once(rig, scene):
    top = "from dataclasses import dataclass\n@dataclass(frozen=True)\nclass Cell: n: int"
    start = "self.cells = {Cell(n) for n in range(200)}; [self.cells.remove(Cell(n)) for n in range(20, 200)]"
    scene(f"{start}\nfor cell in self.cells: say(cell.n); await wait(«1|1.0»)", top=top, frames=10)
    rig.swap(), rig.play(12)
    assert sorted(rig.said) == list(range(20))
