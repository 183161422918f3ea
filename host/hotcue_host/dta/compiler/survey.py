"""What the compiler has to know of a whole program before it can translate any part."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...errors import HotcueError
from ..hints import split_hints
from ..nodes import Array, Command, Place, Property, Variable, placed, tag_of, walk
from ..tokens import slip
from ..values import LIFECYCLE, is_field
from ..writer import brief

MAX_NODES = 50_000
ASSIGNING = ("set", "++", "--", "+=", "-=", "*=", "/=", "find_elem")
RESERVED = ("this", "api")
Item = tuple[Any, Place]


class Routine(NamedTuple):
    """A func or a handler."""

    name: str
    parameters: tuple[str, ...]
    body: list[Item]
    at: Place


class Program:
    """A behavior is `closed`: no code but its own can see its variables, so most can be Python locals."""

    def __init__(self, closed: bool) -> None:
        self.closed = closed
        self.funcs: dict[str, Routine] = {}
        self.classes = {"Object"}
        self.signatures: dict[str, set[tuple[str, ...]]] = {}
        self.objects: set[str] = set()
        self.computes_names = not closed
        self.assigned: set[str] = set()
        self.free: set[str] = set()  # Variables that some code uses without having bound them.
        self.lazy: dict[str, list[Command]] = {}  # Python commands that evaluate their own arguments.
        self.warnings: dict[Place, HotcueError] = {}
        self.column = 0

    def survey(self, top: Array) -> dict[tuple[str, str], Command]:
        """Take in a file, and return its funcs and classes, which all exist before any command runs."""
        defined: dict[tuple[str, str], Command] = {}
        for count, node in enumerate(walk(top)):
            if count > MAX_NODES:
                raise too_large(top.at)
            head = node[0] if isinstance(node, Command) and len(node) > 1 else None
            if head in ASSIGNING:
                target = node[-1 if head == "find_elem" else 1]
                self.assigned.update([target.name] if isinstance(target, Variable) else ())
            elif head == "new":
                self._note_object(node)
            elif head in ("func", "class"):
                if node[:2] == ["class", "Object"]:
                    raise HotcueError("Object is built in; give this class another name", *node.at)
                first = defined.setdefault((head, word(node, 1)), node)
                if first != node:
                    raise HotcueError(f"{head} {node[1]} is also defined on line {first.line}", *node.at)
        for (kind, name), node in defined.items():
            if kind == "func":
                self.funcs[name] = routine(node, 1)
                self.assigned.update(self.funcs[name].parameters)
            else:
                self.classes.add(name)
                self.note_handlers(placed(node, 2))
        return defined

    def note_handlers(self, entries: list[Item]) -> None:
        for name, parameters, _, _ in members(entries)[0]:
            self.signatures.setdefault(name, set()).add(parameters)
            self.assigned.update(parameters)

    def is_shared(self, variable: str) -> bool:
        """Whether a callee may look at its caller's binding."""
        return not self.closed or variable in self.free

    def _note_object(self, new: Command) -> None:
        name, entries = name_and_entries(new)
        self.note_handlers(entries)
        if isinstance(name[0], str):
            self.objects.add(name[0])
        else:
            self.computes_names = True


def variables_in(nodes: list[Item]) -> set[str]:
    return {inner.name for node, _ in nodes for inner in walk(node) if isinstance(inner, Variable)}


def word(array: Array, index: int) -> str:
    if index >= len(array) or not isinstance(array[index], str):
        raise HotcueError(f"{brief(array)} needs a name as item {index}", *array.at)
    return str(array[index])


def variable_name(node: object, at: Place) -> str:
    """The name of a variable that may be given a value."""
    if not isinstance(node, Variable):
        raise HotcueError(f"{brief(node)} is not a variable; write $name", *at)
    if node.name in RESERVED:
        raise HotcueError(f"${node.name} cannot be given a value; use another name", *at)
    return node.name


def routine(array: Array, start: int) -> Routine:
    """From `name ($parameter ...) body ...`, where the parameters may be left out."""
    name, body, parameters = word(array, start), placed(array, start + 1), list[str]()
    if body and _is_parameter_list(body[0][0]):
        given = placed(body.pop(0)[0])
        as_in_python = name == "Initialize" and [item for item, _ in given] == [Variable("api")]
        parameters = [] if as_in_python else [variable_name(*item) for item in given]
    if len(set(parameters)) < len(parameters):
        raise HotcueError(f"two parameters of {name} have the same name", *array.at)
    return Routine(name, tuple(parameters), body, array.at)


def members(entries: list[Item], of_new: bool = False) -> tuple[list[Routine], list[Array]]:
    """The handlers and the properties of an object. As in any lookup, the first of a name is the one.

    `(name $variable)` gives a property its value in `new`, and is a handler in a class.
    """
    first: dict[str, Array] = {}
    for entry, at in entries:
        if not isinstance(name := tag_of(entry), str):
            hint = slip(entry) or "write (name ...)"
            raise HotcueError(f"{brief(entry)} is neither a property nor a handler; {hint}", *at)
        if not is_field(name) and name not in LIFECYCLE:
            raise HotcueError(f"a name cannot start with _, as {name} does", *at)
        first.setdefault(name, entry)
    handlers = {name: routine(entry, 0) for name, entry in first.items() if _is_handler(entry, of_new)}
    return list(handlers.values()), [entry for name, entry in first.items() if name not in handlers]


def name_and_entries(new: Command) -> tuple[Item, list[Item]]:
    """The parts of `{new Class name entry ...}` after the class."""
    rest = placed(new, 2)
    return rest.pop(0) if rest and type(rest[0][0]) is not Array else ("", new.at), rest


def too_large(at: Place) -> HotcueError:
    return HotcueError(f"this script is too large: the limit is about {MAX_NODES:,} items; split it", *at)


def _is_parameter_list(node: Any) -> bool:
    return type(node) is Array and all(isinstance(item, Variable) for item in node)


def _is_handler(entry: Array, of_new: bool) -> bool:
    script = Command | Property if of_new else Command | Property | Variable
    if entry[0] in LIFECYCLE or any(isinstance(item, script) for item in entry):
        return True
    items = split_hints(entry)[0]
    return bool(items) and _is_parameter_list(items[0]) and items != [Array()]
