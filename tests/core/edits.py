"""The edits that a swap must survive. The benchmark makes the same ones under other reloaders.

In a source, `«old|new»` is an edit, and `«old|broken|mended»` is two in a row.
"""

import re
from dataclasses import dataclass, field
from textwrap import dedent, indent

TEMPLATE = """\
{top}
class {name}{base}:
{body}
    def __init__(self):
        self.frames = 0
{init}
    def Initialize(self, api):
        self.api = api
        api.spawn()
{initialize}
    def Run(self, dt):
        self.frames += 1
{run}
        self.api.show(self.frames, {show})

def CreateInstance():
    return {name}()
"""


def version(text, number):
    return re.sub(
        r"«(.*?)»", lambda edit: edit[1].split("|")[min(number, edit[1].count("|"))], text, flags=re.S
    )


@dataclass
class Edit:
    title: str
    show: str
    # What the first frame shows after each edit. Three frames are played before the first.
    expected: list
    top: str = ""
    name: str = "Guard"
    base: str = ""
    body: str = ""
    init: str = ""
    initialize: str = ""
    run: str = ""
    siblings: dict = field(default_factory=dict)
    faults: int = 0
    # Frames that may pass after an edit before the expected value shows.
    settle: int = 0

    def files(self, number):
        depths = {"top": 0, "body": 4, "init": 8, "initialize": 8, "run": 8}
        parts = {
            part: indent(dedent(version(getattr(self, part), number)), " " * n) for part, n in depths.items()
        }
        main = TEMPLATE.format(name=self.name, base=self.base, show=self.show, **parts)
        files = {name: version(text, number) for name, text in {"__init__.py": main, **self.siblings}.items()}
        return {name: text for name, text in files.items() if text}


class Game:
    """What the edited behavior sees of the game."""

    def __init__(self):
        self.spawned, self.shown, self.held = 0, None, None

    def spawn(self):
        self.spawned += 1

    def show(self, frames, value):
        self.shown = frames, value

    def hold(self, callback):
        self.held = callback

    def position(self):
        return 7


MOOD = "from enum import Enum, auto\nclass Mood(Enum):\n"
BAG = "from dataclasses import dataclass, field\n@dataclass\nclass Bag:\n    gold: int = 0\n"
EDITS = [
    Edit("method edited", "self.step()", [2], body="def step(self): return «1|2»"),
    Edit("method added", "«1|self.step()»", [2], body="«|def step(self): return 2»"),
    Edit(
        "override removed",
        "self.step()",
        ["base"],
        top="class Base:\n    def step(self): return 'base'",
        base="(Base)",
        body="«def step(self): return 'own'|»",
    ),
    Edit("module constant", "SPEED", [2], top="SPEED = «1|2»"),
    Edit("derived constant", "DOUBLE", [4], top="SPEED = «1|2»\nDOUBLE = SPEED * 2"),
    Edit("class attribute", "self.speed", [2], body="speed = «1|2»"),
    Edit("default that play never changed", "self.speed", [2], init="self.speed = «1|2»"),
    Edit("default that play changed", "self.hp", [6], init="self.hp = «10|50»", run="self.hp -= 1"),
    Edit("new attribute in __init__", "«0|self.armor»", [5], init="«|self.armor = 5»"),
    Edit("new attribute in Initialize", "«0|self.home»", [7], initialize="«|self.home = api.position()»"),
    Edit("class renamed", "«1|2»", [2], name="«Guard|Sentry»"),
    Edit(
        "base class changed",
        "self.step()",
        ["fly"],
        top="class Walker:\n    def step(self): return 'walk'\nclass Flyer:\n    def step(self): return 'fly'",
        base="(«Walker|Flyer»)",
    ),
    Edit(
        "sibling's function",
        "step()",
        [2],
        top="from .aid import step",
        siblings={"aid.py": "def step(): return «1|2»\n"},
    ),
    Edit(
        "sibling's constant",
        "SPEED",
        [2],
        top="from .aid import SPEED",
        siblings={"aid.py": "SPEED = «1|2»\n"},
    ),
    Edit(
        "new sibling", "«1|aid.SPEED»", [2], top="«|from . import aid»", siblings={"aid.py": "«|SPEED = 2\n»"}
    ),
    Edit(
        "enum in state, unrelated edit",
        "(self.mood is Mood.ANGRY, «1|2»)",
        [(True, 2)],
        top=MOOD + "    CALM = auto()\n    ANGRY = auto()",
        run="if self.frames == 1: self.mood = Mood.ANGRY",
    ),
    Edit(
        "enum in state, member added",
        "(self.mood is Mood.ANGRY, Mood.«CALM|WARY».name)",
        [(True, "WARY")],
        top=MOOD + "    CALM = auto()\n«|    WARY = auto()\n»    ANGRY = auto()",
        run="if self.frames == 1: self.mood = Mood.ANGRY",
    ),
    Edit(
        "dataclass gains a field",
        "(self.bag.gold, «0|self.bag.keys»)",
        [(4, 3)],
        top=BAG + "«|    keys: int = 3»",
        init="self.bag = Bag()",
        run="self.bag.gold += 1",
    ),
    Edit(
        "dataclass gains a default_factory field",
        "(self.a.gold, «0|self.a.items, self.a.items is self.b.items»)",
        [(1, [], False)],
        top=BAG + "«|    items: list = field(default_factory=list)»",
        run="if self.frames == 1: self.a, self.b = Bag(1), Bag(2)",
    ),
    Edit(
        "__slots__ gains a slot",
        "«0|self.armor»",
        [4],
        body="__slots__ = ('frames', 'api'«|, 'armor'»)",
        run="«|self.armor = self.frames»",
    ),
    Edit(
        "bound method that the game holds",
        "self.api.held()",
        [(2, 4)],
        body="def on_hit(self): return «1|2», self.frames",
        initialize="api.hold(self.on_hit)",
    ),
    Edit(
        "lambda that the game holds",
        "self.api.held()",
        [(2, 4)],
        initialize="api.hold(lambda: («1|2», self.frames))",
    ),
    Edit(
        "closure that the game holds",
        "self.api.held()",
        [14],
        initialize="home = api.position()\ndef where():\n    return home * «1|2»\napi.hold(where)",
    ),
    Edit(
        "decorated method",
        "self.step()",
        [[2]],
        top="import functools\ndef boxed(f):\n    @functools.wraps(f)\n    def box(self): return [f(self)]\n    return box",
        body="@boxed\ndef step(self): return «1|2»",
    ),
    Edit(
        "method that calls super()",
        "self.step()",
        [12],
        top="class Base:\n    def step(self): return 10",
        base="(Base)",
        body="def step(self): return super().step() + «1|2»",
    ),
    Edit(
        "suspended generator",
        "next(self.route)",
        ["new"],
        body="def walk(self):\n    yield 'a'\n    yield 'b'\n    yield 'c'\n    yield '«old|new»'",
        init="self.route = self.walk()",
    ),
    Edit(
        "suspended script",
        "self.said",
        [["a", "new"]],
        top="from hotcue import next_frame",
        body="""
            async def scene(self):
                self.said.append('a')
                for _ in range(3):
                    await next_frame()
                self.said.append('«old|new»')
        """,
        init="self.said = []",
        initialize="api.start(self.scene())",
    ),
    Edit("syntax error, then mended", "«1|(|2»", [1, 2], faults=1),
    Edit(
        "import raises half-way, then mended",
        "(FIRST, LAST)",
        [(1, 1), (3, 3)],
        top="FIRST = «1|2|3»\n«|1 / 0|»\nLAST = «1|2|3»",
        faults=1,
    ),
    Edit("new code raises on its first frame", "«1|1 / 0»", [1], faults=1, settle=1),
    Edit("two saves of equal size within a second", "«1|2|3»", [2, 3]),
]


def passes(edit, game, write, play):
    """`write(files)` saves and applies one version, and `play()` is a frame. Gives what was wrong, or None."""
    for _ in range(3):
        play()
    frames = 3
    for number, expected in enumerate(edit.expected, 1):
        write(edit.files(number))
        for _ in range(1 + edit.settle):
            play()
            frames += 1
        if game.shown != (frames, expected):
            return f"it showed {game.shown}, not {(frames, expected)}"
    return None if game.spawned == 1 else "Initialize ran again"
