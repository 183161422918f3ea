"""Edits made while a script waits. `«old|new»` marks an edit."""

import gc
from textwrap import indent
from types import CoroutineType

import pytest

from hotcue_host.code.lowering import Lowering

# The lines of Run; how many frames it plays before the edit; and all that it says, from start to end.
EDITS = {
    "lines added above and below": (
        "«|say('x')\n»say('a')\nawait wait(2)\n«|say('y')\n»say('b')",
        1,
        "a y b",
    ),
    "lines removed above and below": (
        "«say('x')\n|»say('a')\nawait wait(2)\n«say('y')\n|»say('b')",
        1,
        "x a b",
    ),
    "every line reworded": (
        "say('«a|A»')\nawait wait(«2|3»)\nsay('«b|B»')\nawait wait(1)\nsay('«c|C»')",
        1,
        "a B C",
    ),
    "a beat added above, among identical waits": (
        "«|say('x')\nawait wait(1)\n»say('a')\nawait wait(1)\nsay('b')\nawait wait(1)\nsay('c')",
        2,
        "a b c",
    ),
    "a beat removed above, among identical waits": (
        "«say('a')\nawait wait(1)\n|»say('b')\nawait wait(1)\nsay('c')\nawait wait(1)\nsay('d')",
        2,
        "a b c d",
    ),
    "nothing but identical beats": (
        "say('«a|A»')\n" + "await wait(1)\nsay(api.time)\n" * 3 + "«await wait(1)\nsay(api.time)|»",
        2,
        "a 2.0 3.0 4.0",
    ),
    "the awaited line deleted": ("say('a')\n«await wait(2)\n|»say(api.time)", 1, "a 3.0"),
    "the awaited line deleted, with the one before": ("«say('a')\nawait wait(2)\n|»say('b')", 1, "a b"),
    "the awaited line deleted, last in its loop": (
        "for n in 1, 2:\n    say(n)\n«    await wait(2)|»",
        1,
        "1 2",
    ),
    "the block around the pause deleted": ("«if api:\n    await wait(2)\n    say('x')\n|»say('b')", 1, "b"),
    "its case deleted": (
        "match 1:\n«    case 1: await wait(2); say('x')\n|»    case 2: await wait(2); say('y')\nsay('b')",
        1,
        "b",
    ),
    "its elif deleted, among arms that wait alike": (
        "if not api: await wait(2); say('x')\n«elif api.time: await wait(2); say('a')\n|»"
        "else: await wait(2); say('y')\nsay('b')",
        1,
        "b",
    ),
    "its else deleted, under an arm that waits alike": (
        "if not api: await wait(2); say('x')\n«else: await wait(2); say('a')\n|»say('b')",
        1,
        "b",
    ),
    "its else deleted, which ends the loop": (
        "for n in 'a': say(n)\n«else: await wait(2); say('x')\n|»say('b')",
        1,
        "a b",
    ),
    "its handler deleted": (
        "try: say('a'); {}[0]\nexcept OSError: pass\n«except KeyError: await wait(2)\n|»"
        "else: say('x')\nfinally: say('z')",
        1,
        "a z",
    ),
    "the awaited line replaced by another kind": (
        "«await wait(2)|await api.walk(1)»\nsay('b')",
        1,
        "arrived b",
    ),
    "the awaited line edited and its old text used later": (
        "say('a')\nawait wait(«2|4»)\nsay(api.time)«|\nawait wait(2)\nsay(-api.time)»",
        1,
        "a 3.0 -5.0",
    ),
    "a typo mended in the spoken line, and a line added": (
        "«|await self.speak('Over here')\n»await self.speak('«Helo|Hello»')\n«|await self.speak('Bye')»",
        1,
        "Helo Bye",
    ),
    "the result now kept": ("«|got = »await api.walk(2)\nsay(«'b'|got»)", 1, "arrived there"),
    "wrapped in a try": (
        "«await wait(2)\nsay('a')|try:\n    await wait(2)\n    say('a')\nfinally:\n    say('z')»",
        1,
        "a z",
    ),
    "taken out of a try": (
        "«try:\n    await wait(2)\nfinally:\n    say('z')|await wait(2)\nsay('a')\nsay('z')»",
        1,
        "a z",
    ),
    "wrapped in a while": (
        "«await wait(2)\nsay(api.time)|while api.time < 4:\n    await wait(2)\n    say(api.time)»",
        1,
        "3.0 5.0",
    ),
    "the condition of its if now false": ("if «True|False»:\n    await wait(2)\n    say('«a|A»')", 1, "A"),
    "its if inverted, and the arms swapped": (
        "if «|not »api: await wait(2); say('«a|x»')\nelse: await wait(2); say('«x|a»')",
        1,
        "a",
    ),
    "the same from the else, with lines above the pauses": (
        "if «not |»api: say('«x|a»'); await wait(2); say('«y|b»')\n"
        "else: say('«a|x»'); await wait(2); say('«b|y»')",
        1,
        "a b",
    ),
    "the arms swapped and reworded": (
        "if api.time «<|>» 2: await wait(2); say('«hello|die!»')\nelse: await wait(2); say('«die|hello!»')",
        1,
        "hello!",
    ),
    "its condition and both arms reworded": (
        "if api.time < «2|3»: await wait(2); say('«a|q»')\nelse: await wait(2); say('«b|r»')",
        1,
        "q",
    ),
    "a case added above its own, which is edited": (
        "match 3, 4:\n«|    case (0, n): await wait(2); say('zero')\n»"
        "    case (3, n) if n > «1|2 and api.time»: await wait(2); say(f'big«|ger»{n}')\n"
        "    case _: await wait(2); say('small')",
        1,
        "bigger4",
    ),
    "the arms swapped under the same test": (
        "«|len('')\n»if api: await wait(2); say('«x|a»')\nelse: await wait(2); say('«a|x»')",
        1,
        "a",
    ),
    "cases reordered": (
        "match 1:\n    case «1|2»: await wait(2); say('«a|x»')\n    case «2|1»: await wait(2); say('«x|a»')",
        1,
        "a",
    ),
    "handlers reordered": (
        "try: {}[0]\nexcept «Key|OS»Error: await wait(2); say('«a|x»')\n"
        "except «OS|Key»Error: await wait(2); say('«x|a»')",
        1,
        "a",
    ),
    "an elif added above its else": (
        "if not api: say('x')\n«|elif api.time > 9: await wait(2); say('y')\n»else: await wait(2); say('a')",
        1,
        "a",
    ),
    "put into the else of a new if": (
        "«|if not api: await wait(2); say('x')\nelse: »await wait(2); say('a')",
        1,
        "a",
    ),
    "the lines after its if made its else": (
        "if api«| or 1»: await wait(2); say('a')\n«|else: »await wait(2); say('x'); say('y'); say('z')",
        1,
        "a",
    ),
    "its else made a guard above it": (
        "if «api|not api»: await wait(2); say(«'a')|'x'); return»\n«else: |»await wait(2); say('«x|a»')",
        1,
        "a",
    ),
    "the condition of its while": (
        "n = 0\nwhile n < «9|2»:\n    await wait(1)\n    say(n := n + 1)",
        1,
        "1 2",
    ),
    "a finally": ("try:\n    await wait(2)\nfinally:\n    say('«z|Z»')", 1, "Z"),
    "inside a finally, with a return on its way": (
        "async def part():\n    try: return 7\n    finally: await wait(2); say('«z|Z»')\nsay(await part())",
        1,
        "Z 7",
    ),
    "inside a handler that now names its error": (
        "try: {}['k']\nexcept KeyError«| as error»:\n    await wait(2)\n    say(«0|error.args[0]»)",
        1,
        "k",
    ),
    "inside a with": ("with self.lock():\n    await wait(2)\n    say('«a|A»')", 1, "lock A unlock"),
    "inside an async with": (
        "async with self.bars():\n    await wait(2)\n    say('«a|A»')",
        2,
        "bars A no-bars",
    ),
    "inside a case": ("match 1, 2:\n    case (1, n):\n        await wait(2)\n        say(n«| * 5»)", 1, "10"),
    "an argument after the await": (
        "say(f'{say(1)}-{await api.walk(2)}-{«2|3»}')",
        1,
        "1 arrived None-there-3",
    ),
    "in a condition": ("if await api.walk(2) == '«here|there»':\n    say('yes')", 1, "arrived yes"),
    "a new local": ("«|name = 'Ann'\ntitle = f'Dr.{name}'\n»await wait(2)\nsay(«0|title»)", 1, "Dr.Ann"),
    "a new local that several lines build": (
        "«|party = ['hero']\nparty.append('dog')\nparty += ['cat']\n»await wait(2)\nsay(«0|'+'.join(party)»)",
        1,
        "hero+dog+cat",
    ),
    "a new local built by key, and in a loop": (
        "«|bag = {'a': [], 'x': 0}\nfor n in range(2):\n    if n: bag['a'].append(n)\n"
        "bag['b'] = 2\ndel bag['x']\n»await wait(2)\nsay(«0|bag»)",
        1,
        "{'a': [1], 'b': 2}",
    ),
    "a new local that only another arm adds to": (
        "«|party = ['hero']\n»if not api: «pass|party.append('x')»\nelse: await wait(2); say(«0|party»)",
        1,
        "['hero']",
    ),
    "a new local that lines above only read": (
        "«|party = ['a', 'b']\n»say(«'a'|party[0]»)\n«|n = len(party)\n»await wait(2)\nsay(«0|party[1]»)",
        1,
        "a b",
    ),
    "a new name for a list that has been added to": (
        "self.bag = []\n«self.bag|bag = self.bag; bag».append(1)\nawait wait(2)\nsay(«self.|»bag)",
        1,
        "[1]",
    ),
    "a new local from old ones": ("n = len('abc')\n«|m = n * 2\n»await wait(2)\nsay(«0|m»)", 1, "6"),
    "a new local that is a function": (
        "«|def twice(n): return 2 * n\n»await wait(2)\nsay(«0|twice(4)»)",
        1,
        "8",
    ),
    "a new local that nothing later needs": ("«|n = say('x')\n»await wait(2)\nsay('«a|A»')", 1, "A"),
    "a local renamed": ("«n|count» = api.time\nawait wait(2)\nsay(«n|count»)", 1, "1.0"),
    "a local that a closure shares": (
        "n = 1\ndef bump():\n    nonlocal n\n    n += «1|10»\nawait wait(2)\nbump()\nsay(n)",
        1,
        "11",
    ),
    "closures made in a comprehension": (
        "k = 1\nadd = [lambda n=n: n + k for n in (1, 2)]\nlast = [lambda: m for m in (3, 4)]\n"
        "await wait(2)\nk = «10|20»\nsay(add[0]() + last[0]())",
        1,
        "25",
    ),
    "a comprehension that hides a local": (
        "n = 1\nget = lambda: n\n[n for n in 'ab']\nawait wait(2)\nsay([n for n in '«c|C»'][0]); say(get())",
        1,
        "C 1",
    ),
    "a global, and a deleted local": (
        "global TOTAL\nTOTAL = n = 1\ndel n\nawait wait(2)\nTOTAL += «1|5»\nsay(globals()['TOTAL'])",
        1,
        "6",
    ),
    "a class of its own": ("class Box: n = 1\nbox = Box()\nawait wait(2)\nsay(box.n * «2|3»)", 1, "3"),
    "locals that no closure shares any longer, one of them unset": (
        "n = 1\nawait wait(2)\nm = 2\nsay(«(lambda: n + m)()|n + m + 1»)",
        1,
        "4",
    ),
    "a longer range": ("for n in range(«2|4»):\n    say(n)\n    await wait(1)", 2, "0 1 2 3"),
    "a loop's list": ("for s in [«|'x', »'a', 'b', '«c|C»']:\n    say(s)\n    await wait(1)", 2, "a b C"),
    "a loop's list given a name": (
        "«|lines = ['a', 'b', 'c', 'd']\n»for s in «['a', 'b', 'c']|lines»:\n    say(s)\n    await wait(1)",
        2,
        "a b c d",
    ),
    "a loop's item edited": ("for s in 'a', '«b|B»', 'c':\n    say(s)\n    await wait(1)", 2, "a b c"),
    "a loop's item deleted": ("for s in ['a', «'b', |»'c']:\n    say(s)\n    await wait(1)", 2, "a b c"),
    "a table of lines": ("for _, s in LINES:\n    say(s)\n    await wait(1)", 2, "a b y c"),
    "a numbered table": ("for n, (_, s) in enumerate(LINES):\n    say(s)\n    await wait(1)", 2, "a b y c"),
    "a dict of lines": ("for _, s in BY_KEY.items():\n    say(s)\n    await wait(1)", 2, "a b y c"),
    "a table from which the current line is deleted": (
        "for s in FEWER:\n    say(s)\n    await wait(1)",
        2,
        "a b c",
    ),
    "a called script": ("await self.part(4)\nsay('«a|A»')", 1, "new4 A"),
    "branches": ("await together(self.part(1), self.part(2))\nsay('«a|A»')", 1, "new1 new2 A"),
    "a script that a local holds": ("job = self.guarded()\nawait job\nsay('«a|A»')", 1, "NEW end A"),
    "a script that has not begun": ("job = self.part(1)\nawait wait(2)\nawait job", 1, "new1"),
    "the condition of an until": ("await until(lambda: api.time > «99|2»)\nsay(api.time)", 1, "3.0"),
    "inside a coroutine of the game's": ("say(await api.fade(3) + '«.|!»')", 1, "fade over faded!"),
}
TOP = """
    LINES = [«|['z', 'x'], »['p', 'a'], ['q', 'b'], «|['z', 'y'], »['p', 'c']]
    BY_KEY = {«|0: 'x', »1: 'a', 2: 'b', «|9: 'y', »3: 'c'}
    FEWER = ['a', «'b', |»'c']
"""
METHODS = """
    async def speak(self, line):
        self.api.say(line)
        await wait(2)
    async def part(self, n):
        await wait(2)
        self.api.say(f'«old|new»{n}')
    async def guarded(self):
        try:
            await wait(2)
            self.api.say('«OLD|NEW»')
        finally:
            self.api.say('end')
    @contextmanager
    def lock(self):
        self.api.say('lock')
        try: yield
        finally: self.api.say('«stuck|unlock»')
    @asynccontextmanager
    async def bars(self):
        self.api.say('bars')
        await wait(1)
        try: yield
        finally: self.api.say('no-bars')
"""


def words(rig):
    return " ".join(map(str, rig.said))


@pytest.mark.parametrize("title", EDITS)
def test_it_goes_on_in_the_new_lines(rig, scene, title):
    run, frames, expected = EDITS[title]
    handle = scene(run, METHODS, TOP, frames)
    before = list(rig.said)
    rig.swap()
    assert rig.said == before
    rig.play(12)
    assert (words(rig), rig.faults, handle.scripts) == (expected, [], [])


def test_a_pending_wait_keeps_its_remaining_time_and_the_report_says_so(rig, scene, timeline):
    scene("await wait(«5|50»); say('«a|A»')", frames=3)
    rig.swap()
    assert timeline(9) == {6: ["A"]}
    assert "line 8: a script waits here" in str(rig.host.swaps[-1])


def test_an_assignment_that_has_run_is_not_run_again_and_the_report_says_so(rig, scene):
    scene("n = «1|100»\nawait wait(2)\nsay(n)", frames=1)
    rig.swap()
    assert rig.play(3) == [1]
    assert "n keeps its value" in str(rig.host.swaps[-1])


def test_a_call_above_that_might_have_filled_a_new_local_is_not_made_and_the_report_says_so(rig, scene):
    scene("«|party = ['hero']; say(party)»\nawait wait(2)\nsay(«0|party»)", frames=1)
    rig.swap()
    assert rig.play(3) == [["hero"]]
    assert "line 8: the new party is made without this line" in rig.told


def test_a_finally_that_is_deleted_does_not_run_and_the_report_says_so(rig, scene):
    scene("«try: |»await wait(2)\n«finally: say('z')|»\nsay('a')", frames=1)
    rig.swap()
    assert rig.play(3) == ["a"]
    assert "the finally around it is gone" in rig.told


@pytest.mark.parametrize(
    "middle",
    [
        "«say('gold'); await wait(3)||say('gold'); await wait(3)»",
        "say('gold'); «await wait(3)|pass|await wait(3)»",
        "«say('gold')||say('gold')»\n«await wait(3)|||await wait(3)»",
        "«if api: say('gold'); await wait(3)||len('')|if api: say('gold'); await wait(3)»",
        "«await self.give()||await self.give()»",
    ],
)
def test_lines_that_are_cut_and_put_back_do_not_run_again(rig, scene, timeline, middle):
    give = "async def give(self): self.api.say('gold'); await wait(3)\n# «1|2|3|4»"
    scene(f"say('a'); await wait(3)\n{middle}\nsay('c')", give, frames=4)
    for _ in range(3):
        rig.swap()
    assert rig.said == ["a", "gold"]
    assert timeline(9) == {7: ["c"]}


def test_a_cut_is_forgotten_once_the_script_has_gone_on(rig, scene):
    scene(
        "for n in 1, 2:\n    «say(n)|pass|say(n)»\n    await wait(2)\n    say(0)\n    await wait(2)", frames=1
    )
    rig.swap()
    rig.play(2)
    rig.swap()
    assert rig.play(9) == [2, 0]


def test_a_long_scene_of_identical_beats(rig, scene):
    scene("say('«a|A»')\n" + "await wait(1)\nsay('beat')\n" * 400, frames=100)
    rig.swap()
    rig.play(400)
    assert rig.said == ["a", *["beat"] * 400]


def test_a_line_is_rewritten_once_however_many_places_it_follows(rig, scene, monkeypatch):
    scene("await wait(1)\n" * 30 + "say('«a|A»')")
    for owner in range(2, 22):
        rig.play()
        rig.host.attach(owner, "guard")
    lines, rewrite = [], Lowering.statement
    monkeypatch.setattr(Lowering, "statement", lambda *given: lines.append(given) or rewrite(*given))
    rig.swap()
    assert len(lines) < 150
    assert rig.play(40) == ["A"] * 21


def test_an_awaitable_of_the_mods_own(rig, scene):
    top = "class Beat:\n    def __await__(self): yield from wait(2).__await__(); return '«a|A»'"
    scene("say(await Beat())", top=top, frames=1)
    rig.swap()
    assert rig.play(3) == ["A"]


def test_waits_that_a_variable_holds_are_saved(rig, scene):
    scene(
        "waits = [next_frame(), wait(2), until(lambda: 1)]\nfor w in waits * 2: await w\nsay(api.time)",
        frames=1,
    )
    rig.host.restore(rig.host.snapshot())
    assert rig.play(9) == [7]


def test_a_renamed_script_goes_on_under_its_new_name(rig, scene):
    scene(
        "await self.«walk|stroll»(); say('done')",
        """
        async def «walk|stroll»(self):
            self.api.say('sets off')
            await wait(2)
            self.api.say('«old|new»')
        """,
        frames=1,
    )
    rig.swap()
    rig.play(4)
    assert rig.said == ["sets off", "new", "done"]


def test_a_new_parameter_takes_its_default(rig, scene):
    scene(
        "await self.part()",
        "async def part(self«|, word='hi'»): await wait(2); self.api.say(«0|word»)",
        frames=1,
    )
    rig.swap()
    assert rig.play(3) == ["hi"]


def test_super_private_names_and_decorators(rig):
    rig.start(
        """
        from functools import wraps
        from hotcue import wait
        def twice(script):
            @wraps(script)
            async def wrapper(self):
                for _ in range(2):
                    await script(self)
            return wrapper
        class Base:
            async def bow(self): self.api.say('«bow|BOW»')
        class Guard(Base):
            __word = '«old|new»'
            @twice
            async def Run(self):
                await wait(2)
                self.api.say(self.__word)
                await super().bow()
            # «1|2|3»
        """,
        frames=1,
    )
    rig.swap()
    rig.swap()
    assert [line for _, line, _ in rig.handle.scripts[0].stack] == [7, 15]
    assert rig.play(6) == ["new", "BOW", "new", "BOW"]


def test_many_swaps_in_one_wait_leave_nothing_behind(rig, scene):
    versions = "|".join(map(str, range(6)))
    scene(f"try: await api.fade(9)\nfinally: say(«{versions}»)", frames=1)
    for _ in range(5):
        rig.swap()
        rig.play()
    gc.collect()
    codes = [each.cr_code for each in gc.get_objects() if type(each) is CoroutineType]
    assert 1 <= sum(code.co_filename.startswith(str(rig.folder)) for code in codes) <= 2
    assert rig.play(9) == ["fade over", 5]


def test_a_moved_script_can_still_be_cancelled(rig, scene):
    handle = scene("try: await api.fade(9)\nfinally: say('«z|Z»')", frames=1)
    rig.swap()
    handle.detach()
    assert rig.said == ["fade over", "Z"]


GENERATORS = """
    class Guard:
        def Initialize(self, api):
            self.api, self.steps = api, self.patrol()
            self.all = {'same': self.steps}
        def leg(self):
            got = yield 'a'
            yield f'«b|B»{got}'
            return 'r'
        def patrol(self):
            try:
                yield (yield from self.leg())
                yield from 'x'
                yield '«c|C»'
            finally:
                self.api.say('closed')
        def Migrate(self, old): «pass|pass|raise ValueError»
"""


def test_a_generator_in_state(rig):
    guard = rig.start(GENERATORS).instance
    assert next(guard.steps) == "a"
    rig.swap()
    assert guard.steps is guard.all["same"]
    assert (guard.steps.send(1), rig.said) == ("B1", [])
    assert (list(guard.steps), rig.said) == (["r", "x", "C"], ["closed"])


def test_a_loaded_generator_moves_when_only_the_one_it_delegates_to_is_edited(rig):
    assert next(rig.start(GENERATORS.replace("«c|C»", "c")).instance.steps) == "a"
    rig.host.restore(rig.host.snapshot())
    rig.swap()
    assert list(rig.host.handles()[0].instance.steps) == ["BNone", "r", "x", "c"]


def test_a_refused_swap_leaves_generators_as_they_were(rig):
    guard = rig.start(GENERATORS).instance
    assert [next(guard.steps) for _ in range(4)] == ["a", "bNone", "r", "x"]
    rig.swap()
    rig.edit()
    gc.collect()
    assert "ValueError" in rig.faults[0]
    assert (next(guard.steps), rig.said) == ("C", [])


def test_leaving_a_loop_closes_its_generator_at_once(rig, scene):
    scene(
        "for _ in self.steps(): break\nsay('left'); await wait(1)",
        "def steps(self):\n    try: yield\n    finally: self.api.say('closed')",
    )
    assert rig.play() == ["closed", "left"]


# The lines of Run, and the reason that the author is given.
STRANDED = {
    "a new local from a call": ("«|n = say('x')|n = 5»\nawait wait(2)\nsay(«'old'|n»)", "later lines need n"),
    "a new local filled from a call": (
        "«|n = []; n.append(say(1))|n = 5»\nawait wait(2)\nsay(«'old'|n»)",
        "later lines need n",
    ),
    "a new local that fails": ("«|n = 1 / 0|n = 5»\nawait wait(2)\nsay(«'old'|n»)", "ZeroDivisionError"),
    "a with that it never entered": (
        "«if api:|with suppress():|if api:»\n    await wait(2)\nsay(«'old'|5»)",
        "never entered",
    ),
    "a with removed": (
        "«with suppress():|if api:|with suppress():»\n    await wait(2)\nsay(«'old'|5»)",
        "never be left",
    ),
    "a line moved across": (
        "«len('a')||len('a')»\nawait wait_for('x', 2)\n«|len('a')|»\nsay(«'old'|5»)",
        "moved",
    ),
    "two lines that could be it": (
        "«await wait(2)|await wait(3); await wait(4)|await wait(3)»\nsay(«'old'|5»)",
        "several",
    ),
}


@pytest.mark.parametrize("title", STRANDED)
@pytest.mark.parametrize("mended", [False, True])
def test_where_the_place_cannot_be_told_it_stays_in_old_code_until_a_later_edit(rig, scene, title, mended):
    run, reason = STRANDED[title]
    scene(
        "try: await self.part(api, say)\nexcept Exception: say('caught')\nfinally: say('«z|Z»')",
        "async def part(self, api, say):\n" + indent(run, "    "),
        frames=1,
    )
    rig.edit()
    (fault,) = rig.faults
    assert all(part in fault for part in ("guard.py, line", "Guard.part", reason, "goes on in its old code"))
    if mended:
        rig.edit()
    assert rig.play(4) == [5 if mended else "old", "Z"]
    assert len(rig.faults) == 1


def test_a_script_in_old_code_keeps_its_generators_and_what_it_calls_moves(rig, scene):
    scene(
        "«|n = say('x')»\nfor word in self.words():\n    await self.speak(word)\nsay(«'old'|n»)",
        """
        def words(self): yield 'a'; yield '«b|B»'
        async def speak(self, word): await wait(2); self.api.say(word + '«.|!»')
        """,
        frames=1,
    )
    rig.edit()
    assert rig.play(6) == ["a!", "B!", "old"]
    assert len(rig.faults) == 1


@pytest.mark.parametrize("pause", ["await wait(2)", "await self.api.walk(2)"])
@pytest.mark.parametrize("direction", ["out", "in"])
def test_lines_moved_into_or_out_of_a_helper_do_not_run_twice(rig, scene, pause, direction):
    lines = f"self.api.say('a'); {pause}; self.api.say('b')"
    versions = [lines, "await self.part()"][:: 1 if direction == "out" else -1]
    scene(f"«{'|'.join(versions)}»\nsay('c')", f"async def part(self): {lines}", frames=1)
    rig.edit()
    rig.play(9)
    assert [word for word in rig.said if word != "arrived"] == ["a", "b", "c"]
    assert "were moved into" in rig.faults[0]


def test_annotations_stay_unevaluated(rig):
    rig.start(
        """
        from __future__ import annotations
        from hotcue import wait
        class Guard:
            async def Run(self):
                await wait(2)
                def word(name: Unknown) -> Unknown: return name
                self.api.say(word('«a|A»'))
        """,
        frames=1,
    )
    rig.swap()
    assert rig.play(3) == ["A"]


def test_a_removed_script_finishes_with_the_helpers_that_it_had(rig):
    rig.start(
        """
        from hotcue import wait
        «WORD = 'old'|»
        class Guard:
            async def Run(self):
                «await self.part()|pass»
                self.api.say('«a|A»')
            «async def part(self): await wait(2); self.api.say(WORD)|»
        """,
        frames=1,
    )
    rig.edit()
    assert "Guard.part cannot move into the new code: its function is gone" in rig.faults[0]
    assert rig.play(4) == ["old", "A"]


@pytest.mark.parametrize(
    "run", ["[await wait(2) for _ in 'a']", "async for _ in self.items(): await wait(2)"]
)
def test_what_cannot_be_read_finishes_in_old_code_and_the_author_is_told(rig, scene, run):
    scene(f"{run}\nsay('«old|new»')", "async def items(self): yield", frames=1)
    rig.edit()
    assert "Guard.Run cannot move" in rig.faults[0]
    assert rig.play(4) == ["old"]


@pytest.mark.parametrize("step", ["resuming.recall", "resuming.Resumption.begin", "frames.Sites.read"])
def test_an_unforeseen_error_in_moving_a_script_costs_only_that_move(rig, scene, monkeypatch, step):
    guard = scene("try: await wait(2)\nfinally: say('«z|Z»')", "def word(self): return '«a|A»'", frames=1)
    monkeypatch.setattr(f"hotcue_host.scripts.{step}", lambda *arguments: 1 / 0)
    rig.edit()
    (fault,) = rig.faults
    assert "Guard.Run cannot move into the new code: moving it failed with ZeroDivisionError" in fault
    assert (guard.instance.word(), rig.play(3)) == ("A", ["z"])


# A loop's items, what stands above the class, and all that it says. The edit comes at the third item.
ITEMS = [
    ("TEXT.split()", "TEXT = '«|z »a b c «d|D»'", "a b c D"),
    ("TEXT.strip().upper().split()", "TEXT = 'a b c «d|e» '", "A B C E"),
    ("islice(cycle(L), 6)", "L = ['«a|A»', 'b', 'c', 'd']", "a b c d A b"),
    ("cycle(L)", "L = [«|'z', »'a', '«b|B»']", "a b a B z a B z"),
    ("chain(L, L)", "L = ['a', '«b|B»']", "a b a B"),
    ("[«|'z', »'a', 'b', 'a', 'c']", "", "a b a c"),
    ("[«|'z', »'a', 'a', 'a', 'a']", "", "a a a a"),
    ("[«|'z', »'a', 'b', «|'y', »'«cat|cats»', 'd']", "", "a b cat d"),
    ("['a', 'b', «'c', 'dog'|'dogs'»]", "", "a b c dogs"),
    ("«'abcde'|'dcaeb'»", "", "a b c d e"),
    ("reversed('«d|D»cba«|z»')", "", "a b c D"),
    ("{«|'z': 0, »'a': 0, 'b': 0, '«c|C»': 0, 'd': 0}", "", "a b c d"),
    ("«[1, 2, 3, 4]|[3, 6, 9, 12]»", "", "1 2 3 12"),
    ("(n * «10|30» for n in range(5))", "", "0 10 20 90 120"),
    ("range(0, 100, «20|15»)", "", "0 20 40 45 60 75 90"),
    ("'«LRLRL|RLRLR»'", "", "L R L L R"),
    ("L", "L = [«|Line('z'), »Line('a'), Line('b'), Line('c'), Line('d')]", "a b c d"),
    ("L", "L = [«|Line('z'), »Line('a'), Line('b'), Line('«c|C»'), Line('d')]", "a b c d"),
    ("self.lines", "", "a b c D"),
    ("self.held", "L = [«|'z', »'a', 'b', 'c', '«d|D»']", "a b c D"),
    ("self.under_way", "L = ['a', 'b', 'c', '«d|D»']", "a b c D"),
]
LOOPING = """
    from itertools import chain, cycle, islice
    L = ()
    class Line:
        def __init__(self, text): self.text = text
        def __str__(self): return self.text
    async def talk(say, lines):
        for line in lines: say(line); await wait(1)
    async def read(say, text):
        for line in text.split(): say(line); await wait(1)
    """


@pytest.mark.parametrize(("items", "top", "said"), ITEMS)
def test_a_loop_goes_on_in_edited_items(rig, scene, items, top, said):
    scene(
        f"self.held, self.under_way = L, iter(L)\nfor line in {items}: say(line); await wait(1)",
        "def __init__(self): self.lines = [«|'z', »'a', 'b', 'c', '«d|D»']",
        LOOPING + top,
        frames=3,
    )
    rig.swap()
    rig.play(5)
    assert (words(rig), rig.faults) == (said, [])


@pytest.mark.parametrize(
    "run",
    [
        "await talk(say, L)",
        "await talk(say, LIST)",
        "api.start(talk(say, L))",
        "await read(say, TEXT)",
        "lines = L\nfor _, line in enumerate(lines): say(line); await wait(1)",
        "for act in [«|'', »L[:0], L]:\n    for line in act: say(line); await wait(1)",
    ],
)
def test_edited_items_reach_a_loop_under_another_name_edit_after_edit(rig, scene, run):
    items = "«|'z', |'y', 'z', »'a', 'b', '«c|C|see»'"
    top = f"L = ({items})\n    LIST = [{items}, ''][:-1]\n    TEXT = '«|z |y z »a b «c|C|see»'"
    scene(run, top=LOOPING + top, frames=2)
    rig.swap()
    rig.swap()
    rig.play(5)
    assert words(rig) == "a b see"


@pytest.mark.parametrize("items", ["[0, «1, ||1, »2]", "range(«3|0|3»)"])
def test_items_that_are_cut_and_put_back_do_not_come_again(rig, scene, items):
    scene(f"for n in {items}: say(n); await wait(1)", frames=2)
    rig.swap()
    rig.host.restore(rig.host.snapshot())
    rig.edit()
    assert rig.play(3) == [2]


def test_a_loop_that_draws_on_a_live_generator_loses_no_items(rig, scene):
    scene(
        "self.rest = self.all()\nfor line, _ in zip(self.rest, range(N)): say(line); await wait(1)",
        "def all(self): yield from 'abc'; yield '«d|D»'",
        LOOPING + "N = «4|5»",
        frames=2,
    )
    rig.edit()
    assert rig.play(4) == ["c", "D"]
    assert "under way" in rig.told


def test_a_tuple_that_only_equals_an_edited_constant_is_left_alone(rig, scene):
    scene("await talk(say, ('a', 'b'))", top=LOOPING + "L = ('a', '«b|B»')", frames=1)
    rig.swap()
    assert rig.play(3) == ["b"]


@pytest.mark.parametrize(
    ("run", "note"),
    [
        ("for line in str(TEXT).title(): say(line); await wait(1)", "goes on with the items that it had"),
        ("lines = list(TEXT)\nfor line in lines: say(line); await wait(1)", "lines keeps its value"),
        ("await talk(say, list(TEXT))", "that wait ends as it began"),
    ],
)
def test_items_that_cannot_be_had_again_are_reported(rig, scene, run, note):
    scene(run, top=LOOPING + "TEXT = '1«2|3»'", frames=1)
    rig.swap()
    assert rig.play(3) == ["2"]
    assert note in rig.told


@pytest.mark.parametrize("items", ["[«|'z', »'a', 'b', '«c|C»']", "['a', '«b|B»', '«c|C»']"])
@pytest.mark.parametrize("loop", ["line in L", "_, line in enumerate(L)"])
def test_a_save_is_loaded_into_an_edited_table(rig, scene, items, loop):
    scene(f"for {loop}: say(line); await wait(1)", top=f"L = {items}", frames=2)
    saved = rig.host.snapshot()
    rig.swap()
    rig.host.restore(saved)
    assert rig.play(4) == ["C"]


@pytest.mark.parametrize(
    "items",
    ["islice(self.moves, 3)", "chain('a', islice(map(str, self.moves), 1, 3))", "(m for m in self.moves)"],
)
def test_a_generator_that_a_sealed_iterator_draws_on_stays_in_old_code(rig, scene, items):
    run = f"self.moves = self.all()\nfor move in {items}: say(move); await wait(1)"
    scene(run, "def all(self): yield 'a'; yield 'b'; yield '«c|C»'", LOOPING, frames=2)
    rig.edit()
    (fault,) = rig.faults
    assert "Guard.all cannot move into the new code: an itertools object" in fault
    assert rig.play(4) == ["c"]
