"""One generated function: its statements, its temporaries and its variables.

A bound variable is always a Python local. Scoping is dynamic all the same: around each call into other
script, the locals that any callee could read are lent to the module's globals, and then taken back.
So a task holds no global while it sleeps, and code that shares nothing pays nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from keyword import iskeyword
from typing import Any, Literal, NamedTuple

from ...errors import HotcueError
from ..nodes import INT_LIMIT, Array, Command, Place, Property, Variable, placed
from ..values import identifier, is_field
from .positions import marked
from .survey import MAX_NODES, RESERVED, Item, Program, too_large

MAX_CHARACTERS = 40 * MAX_NODES
# A "wide" number may be an int that has outgrown 32 bits, and a "test" is only fit to be tested.
Kind = Literal["any", "int", "float", "number", "wide", "test"]
Lines = list[tuple[int, str]]


class Value(NamedTuple):
    """A Python expression. Nothing that runs later can change one that is `fixed`."""

    text: str
    kind: Kind = "any"
    fixed: bool = False
    item: str = ""  # For an `elem`, the same with no check of what it is taken from.


ZERO = Value("0", "int", fixed=True)
Convert = Callable[[Any, Place], Value]


class Unit:
    """The module being generated."""

    def __init__(self, program: Program, command: Callable[[Body, Command, bool], Value]) -> None:
        self.program, self.command = program, command
        self.sites: dict[Place, int] = {}
        self.definitions: Lines = []
        self.subclasses: Lines = []  # These come last, after every class that they can build on.
        self.behavior_handlers: dict[str, tuple[str, ...]] = {}
        self.globals: set[str] = set()
        self.probed: set[str] = set()
        self.bound: set[str] = set()
        self.names: set[str] = set()
        self._nodes = self._characters = 0

    def mark(self, at: Place, text: str) -> str:
        return marked(self.sites.setdefault(at, len(self.sites)), text)

    def spend(self, at: Place, characters: int = 0) -> None:
        self._nodes += 1
        self._characters += characters
        if self._nodes > 2 * MAX_NODES or self._characters > MAX_CHARACTERS:
            raise too_large(at)

    def unique(self, name: str) -> str:
        while name in self.names:
            name += f"_{len(self.names)}"
        self.names.add(name)
        return name


class Body:
    def __init__(
        self, unit: Unit, name: str, at: Place, source: Iterable[Item] = (), in_task: bool = False
    ) -> None:
        self.unit, self.program, self.name, self.at, self.in_task = unit, unit.program, name, at, in_task
        self.source = list(source)
        self.this = "self"
        self.handlers: Mapping[str, tuple[str, ...]] = {}  # Those of `self`, where its class is certain.
        self.lines: Lines = []
        self.scope: dict[str, list[Value]] = {}
        self.tasks: dict[str, int] = {}
        # What was just assigned to variables. A call, a loop or the end of a branch makes it unknown.
        self.kinds: dict[str, Kind] = {}
        self._globals: set[str] = set()
        self._kept: set[str] = set()
        self._indent = self._temps = self._depth = 0

    # Statements

    def emit(self, statement: str) -> None:
        self.unit.spend(self.at, len(statement))
        self.lines.append((self._indent, self.unit.mark(self.at, statement)))

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.emit(f"{header}:")
        self._indent, count = self._indent + 1, len(self.lines)
        yield
        if len(self.lines) == count:
            self.emit("pass")
        self._indent -= 1
        self.kinds.clear()

    def apart(self, convert: Convert, item: Item) -> tuple[Lines, Value]:
        """Translate `item`, but hand back the statements that it needs, for `replay` to place."""
        outer, self.lines, self._indent = (self.lines, self._indent), [], 0
        value, lines = convert(*item), self.lines
        self.lines, self._indent = outer
        return lines, value

    def replay(self, lines: Lines) -> None:
        self.lines += [(indent + self._indent, text) for indent, text in lines]

    def run(self, items: list[Item], used: bool = False) -> Value:
        """Each in turn, giving the last one's value if that is `used`."""
        for item in items[: len(items) - used]:
            # Numbering anew for each keeps a statement's text the same when others are edited.
            temps, kept, outer, self.at, self._kept = self._temps, self._kept, self.at, item[1], set()
            value = self.raw(*item, used=False)
            if not value.fixed and not value.text.isidentifier():
                self.emit(value.text)
            if self.in_task and self._kept:  # They may hold what a save cannot.
                self.emit(f"{' = '.join(sorted(self._kept))} = None")
            self._temps, self._kept, self.at = temps, kept, outer
        return self.value(*items[-1]) if used and items else ZERO

    def function(self, header: str) -> Lines:
        declared = [(0, f"global {', '.join(sorted(self._globals))}")] if self._globals else []
        lines = [*declared, *self.lines] or [(0, "pass")]
        return [(0, self.unit.mark(self.at, f"{header}:")), *((indent + 1, text) for indent, text in lines)]

    # Temporaries and variables

    def temp(self) -> str:
        self._temps += 1
        return f"t{self._temps}"

    def keep(self, value: Value, name: str = "") -> Value:
        """Evaluate `value` now."""
        if value.fixed and not name:
            return value
        self.emit(f"{(name := name or self.temp())} = {value.text}")
        self._kept.add(name)
        return Value(name, value.kind, fixed=True)

    def twice(self, value: Value) -> tuple[str, str]:
        """The text that evaluates `value`, and a name for it after that."""
        if value.fixed or value.text.isidentifier():
            return value.text, value.text
        return f"({(name := self.temp())} := {value.text})", name

    def variable(self, name: str) -> Value:
        if name in RESERVED:
            return Value(self.this if name == "this" else "api", fixed=True)
        if self.scope.get(name):
            value = self.scope[name][-1]
        else:
            self.program.free.add(name)
            value = Value(self._global(name))
        return value._replace(kind=self.kinds.get(value.text, value.kind))

    def store(self, target: str, value: Value) -> None:
        self.emit(f"{target} = {value.text}")
        if self.program.closed and not self.in_task:
            self.kinds[target] = value.kind

    def bind(self, name: str, kind: Kind = "any") -> str:
        """The local for a new binding, which lasts until the `scoped` block around it ends."""
        bindings = self.scope.setdefault(name, [])
        known = self.program.closed and not self.in_task and name not in self.program.assigned
        bindings.append(Value(f"v{len(bindings) or ''}_{identifier(name)}", kind if known else "any"))
        self.unit.bound.add(name)
        self.kinds.pop(bindings[-1].text, None)
        return bindings[-1].text

    @contextmanager
    def scoped(self) -> Iterator[None]:
        outer = {name: list(bindings) for name, bindings in self.scope.items()}
        self.unit.spend(self.at, len(outer))
        yield
        self.scope = outer

    def calling_script(self, call: str) -> Value:
        self.unit.spend(self.at, len(self.scope))
        self.kinds.clear()
        shared = [name for name in self.scope if self.program.is_shared(name)]
        if not shared:
            return Value(call)
        inner = ", ".join(self.scope[name][-1].text for name in shared)
        lent, outer = ", ".join(map(self._global, shared)), ", ".join(self.temp() for _ in shared)
        self.emit(f"{outer}, {lent} = {lent}, {inner}")
        with self.block("try"):
            result = self.keep(Value(call))
        with self.block("finally"):
            self.emit(f"{inner}, {lent} = {lent}, {outer}")
        return result

    def _global(self, name: str) -> str:
        self._globals.add(python_name := f"var_{identifier(name)}")
        self.unit.globals.add(python_name)
        return python_name

    # Expressions

    def raw(self, node: Any, at: Place, used: bool = True) -> Value:
        self.unit.spend(at)
        if isinstance(node, Variable):
            return self.variable(node.name)
        if not isinstance(node, Array):
            kinds: Mapping[type, Kind] = {int: "int", float: "float"}
            return Value(constant(node), kinds.get(type(node), "any"), fixed=True)
        outer, self.at, self._depth = self.at, at, self._depth + 1
        if isinstance(node, Command):
            value = self.unit.command(self, node, used)
        else:
            value = self._property(node) if isinstance(node, Property) else self.literal(node)
        if not value.fixed and not value.text.isidentifier():
            value = value._replace(text=f"({self.unit.mark(at, value.text)})")
            if self._depth % 12 == 0:  # Python's parser takes only so many brackets.
                value = self.keep(value)
        self.at, self._depth = outer, self._depth - 1
        return value

    def value(self, node: Any, at: Place) -> Value:
        return self.settled(self.raw(node, at))

    def settled(self, value: Value) -> Value:
        if value.kind == "test":
            return Value(f"(1 if {value.text} else 0)", "int")
        if value.kind != "wide":
            return value
        first, name = self.twice(value)
        fits = f"{first}.__class__ is float or {-INT_LIMIT} <= {name} < {INT_LIMIT}"
        return Value(f"({name} if {fits} else wrap_int({name}))", "number")

    def test(self, node: Any, at: Place) -> Value:
        value = self.raw(node, at)
        value = self.settled(value) if value.kind == "wide" else value
        if value.kind != "any":
            return value._replace(kind="test")
        if self.in_task:
            return Value(f"truth({value.text})", "test")
        first, name = self.twice(value)
        return Value(f"({first} or ({name}.__class__ not in SCALARS and truth({name})))", "test")

    def number(self, node: Any, at: Place) -> Value:
        """A number that may be wide."""
        value = self.raw(node, at)
        if value.item:  # Only a number will do, and those a script may take from anything that has items.
            value = Value(f"({self.unit.mark(at, value.item)})")
        if value.kind != "any":
            return self.settled(value) if value.kind == "test" else value
        if self.in_task:  # A task's locals are saved, so it is given no more of them than it needs.
            return Value(f"number({value.text})", "number")
        first, name = self.twice(value)
        return Value(
            f"({name} if {first}.__class__ is float or {name}.__class__ is int else number({name}))", "number"
        )

    def operands(self, items: list[Item], convert: Convert | None = None) -> list[Value]:
        """Values to be used together. Those before one that needs statements are evaluated ahead of these."""
        parts = [(self.temp(), *self.apart(convert or self.value, item)) for item in items]
        last = max((index for index, (_, lines, _) in enumerate(parts) if lines), default=0)
        values = []
        for index, (name, lines, value) in enumerate(parts):
            self.replay(lines)
            values.append(self.keep(value, name) if index < last and not value.fixed else value)
        return values

    def literal(self, node: Any) -> Value:
        if not isinstance(node, Array | Variable):
            return self.raw(node, self.at)
        return Value(f"__dta__.literal{constant(node)}")

    def field(self, path: Property) -> str | None:
        """`[name]` as an attribute, where that is sure to reach a property and nothing else."""
        if not path.items:
            raise HotcueError("[] needs the name of a property inside", *path.at)
        name = path[0]
        plain = len(path) == 1 and is_field(name) and is_attribute(name)
        return f"{self.this}.{name}" if plain else None

    def _property(self, path: Property) -> Value:
        return Value(self.field(path) or f"get({self.this}, {listed(self.operands(placed(path)))})")


def is_attribute(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not iskeyword(name) and not name.startswith("_")


def constant(node: Any) -> str:
    """The Python literal for an atom, or the arguments from which `Runtime.literal` builds any other node."""
    if isinstance(node, Array):
        return f"({node.brackets!a}, {', '.join(map(constant, node))})"
    if isinstance(node, Variable):
        return f"('$', {node.name!a})"
    if isinstance(node, str):
        return ascii(str(node))
    if node is None or type(node) in (int, float):
        return f"({node!r})" if repr(node).startswith("-") else repr(node)
    raise HotcueError(f"a {type(node).__name__} cannot be written into a command; put it in a variable")


def listed(values: Iterable[Value]) -> str:
    return ", ".join(value.text for value in values)
