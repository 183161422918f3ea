"""Whatever a behavior holds comes back through JSON, in another host."""

import json

import pytest

from hotcue_host import HotcueError

PRELUDE = """
import array, collections, datetime, decimal, enum, fractions, functools, itertools, math, pathlib, random, re
import types, typing, uuid, weakref
from dataclasses import dataclass, field
import numpy
from hotcue import Event, easing

class Mood(enum.Enum):
    CALM, ANGRY = 1, 2
class Tag(enum.IntFlag):
    A, B = 1, 2
class Point(typing.NamedTuple):
    x: int
    y: int
@dataclass(frozen=True, slots=True)
class Cell:
    x: int
@dataclass
class Node:
    next: object = None
class Pack(list):
    pass
class Hit(Event):
    damage: int
IDLE = Node("idle")
TABLE = {"a": [Node(1), lambda: "from the table"]}
def double(x): return 2 * x
def adder(n):
    def add(x, k=n): return x + n + k
    return add
def count():
    for i in range(9):
        yield i
def advanced(iterator, times=1):
    for _ in range(times):
        next(iterator)
    return iterator
def chain(n):
    node = None
    for _ in range(n):
        node = Node(node)
    return node
def length(node):
    size = 0
    while node:
        node, size = node.next, size + 1
    return size
def looped():
    items = []
    pair = (items, 1)
    items.append(pair)
    return pair
"""

EQUAL = [
    "[None, True, 1, 1.0, -0.0, 'é\\n', 2**200, -(10**5000), 1e308, 1j, b'\\0\\xff', ..., range(1, 9, 2)]",
    "[math.inf, -math.inf, (math.inf,), {'a': math.inf}]",
    "['\\ud800', {'\\ud800': 1}, 2**70]",
    "[['$', 3], ['$'], {'$': 3}, {'$': 'tuple'}, {}, [], ()]",
    "{1: 'a', (1, 2): 'b', None: 'c', Mood.CALM: 'd', Cell(1): 'e', frozenset([Cell(2)]): 'f', 'g': {Cell(3)}}",
    "[collections.OrderedDict(a=1), collections.Counter('aab'), collections.deque([1, 2], 5), bytearray(b'a')]",
    "[Mood.ANGRY, Tag.A | Tag.B, Tag(0), Point(1, 2), Pack([1]), Node(Node()), Mood, Node, double, easing.ease_in]",
    "[decimal.Decimal('1.10'), fractions.Fraction(1, 3), datetime.datetime(2020, 1, 2), datetime.timedelta(1)]",
    "[uuid.UUID(int=5), pathlib.Path('a/b'), re.compile('a+', re.I), array.array('d', [1.5]), slice(1, 2)]",
    "[types.SimpleNamespace(a=[1]), numpy.float32(1.5), numpy.bool_(True), numpy.float64(2)]",
]
HOLDS = {
    "math.nan": "math.isnan(v)",
    "[[1]] * 2": "v[0] is v[1]",
    "[{'a': 1}] * 2": "v[0] is v[1]",
    "looped()": "v[0][0] is v",
    "[self, api, api.me, api.random]": "v == [self, api, api.me, api.random]",
    "[IDLE, TABLE['a'][0], TABLE['a'][1]]": "v[0] is IDLE and v[1] is TABLE['a'][0] and v[2] is TABLE['a'][1]",
    "chain(5000)": "length(v) == 5000",
    "collections.defaultdict(list, a=[1])": "v['b'] == [] and v['a'] == [1]",
    "collections.defaultdict(lambda: 7)": "v[0] == 7",
    "[self.OnEvent, api.emit, [].append]": "v[:2] == [self.OnEvent, api.emit] and v[2](1) is None",
    "functools.partial(setattr, self, 'z')": "v(3) is None and self.z == 3",
    "adder(2)": "v(1) == 5",
    "advanced(count(), 2)": "next(v) == 2",
    "advanced(iter({'a': 1, 'b': 2}))": "list(v) == ['b']",
    "advanced(zip('abc', reversed([1, 2, 3])))": "list(v) == [('b', 2), ('c', 1)]",
    "advanced(itertools.cycle('abc'))": "[next(v) for _ in range(4)] == list('bcab')",
    "advanced(itertools.cycle('abc'), 5)": "[next(v) for _ in range(4)] == list('cabc')",
    "advanced(itertools.count(5, 2))": "next(v) == 7",
    "random.Random(4)": "v.random() == random.Random(4).random()",
    "numpy.random.default_rng(4)": "v.random() == numpy.random.default_rng(4).random()",
    "numpy.arange(6.0).reshape(2, 3).T": "v.tolist() == [[0, 3], [1, 4], [2, 5]] and v.flags.writeable",
    "[Hit(3), Event('boom', size=2)]": "(v[0].name, v[0].damage, v[1].name, v[1].size) == ('hit', 3, 'boom', 2)",
    "weakref.ref(self)": "v() is self",
    "ValueError('no')": "type(v) is ValueError and v.args == ('no',)",
    "__import__('pygame').Vector2(1, 2)": "v.length_squared() == 5",
}


def behavior(value, test):
    return f"""{PRELUDE}
class Guard:
    def Initialize(self, api):
        self.api = api
        self.v = (lambda: {value})() if api else None
    def OnEvent(self, event):
        v, api = self.v, self.api
        return bool({test})
"""


@pytest.mark.parametrize(
    ("value", "test"),
    [
        *((text, f"v == {text} and list(map(type, v)) == list(map(type, {text}))") for text in EQUAL),
        *HOLDS.items(),
    ],
)
def test_round_trip(rig, value, test):
    rig.start(behavior(value, test))
    data = rig.host.snapshot()
    json.loads(data, parse_int=len, parse_constant=pytest.fail)
    host = rig.open()
    host.restore(data)
    assert host.ask(1, "check") is True, rig.faults


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("[1, 2, open(__file__)]", "guard on 1: self.v[2] is an open file"),
        ("{'a': Node(__import__('threading').Lock())}", "guard on 1: self.v['a'].next is a _thread.lock"),
        ("{3: __import__('os').system}", "self.v[3] is system"),
        ("(x for x in [1])", "make it a list"),
    ],
)
def test_what_cannot_be_saved_is_named_and_the_earlier_save_stays(rig, tmp_path, value, message):
    rig.start(behavior(value, "True"))
    (tmp_path / "slot").write_text("earlier")
    with pytest.raises(HotcueError) as refusal:
        rig.host.save(tmp_path / "slot")
    assert message in str(refusal.value)
    assert (tmp_path / "slot").read_text() == "earlier"
