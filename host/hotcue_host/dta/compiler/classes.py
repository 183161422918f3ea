"""Funcs, handlers, classes and the objects made from them."""

from __future__ import annotations

from ...errors import HotcueError, suggest
from ..hints import split_hints
from ..nodes import Array, Command, Place, placed
from ..values import identifier
from .body import ZERO, Body, Lines, Unit, Value, constant, is_attribute, listed
from .control import count_steps
from .forms import form
from .survey import Item, Routine, members, name_and_entries, word


def function(unit: Unit, python_name: str, routine: Routine, owner: str = "") -> Lines:
    """`def name(self, api, ...)`: `$this` and `$api` are the caller's to give."""
    body = Body(unit, owner + python_name, routine.at, routine.body)
    body.handlers = unit.behavior_handlers if owner == "Behavior" else {}
    parameters = ", ".join(["self", "api", *map(body.bind, routine.parameters)])
    count_steps(body, routine.body)
    body.emit(f"return {body.run(routine.body, used=True).text}")
    return body.function(f"def {python_name}({parameters})")


def define_class(
    unit: Unit,
    name: str,
    base: str,
    handlers: list[Routine],
    fields: list[Array],
    at: Place,
    extra: Lines | None = None,
) -> None:
    signatures = {handler.name: handler.parameters for handler in handlers}
    lines = [
        (0, f"__handlers__ = {base}.__handlers__ | {signatures!a}"),
        *_constructor(unit, name, fields, at),
    ]
    for handler in handlers:
        lines += function(unit, f"_on_{identifier(handler.name)}", handler, owner=name)
    indented = [(indent + 1, text) for indent, text in [*lines, *(extra or ())]]
    section = unit.definitions if base == "Object" else unit.subclasses
    section += [(0, unit.mark(at, f"class {name}({base}):")), *indented]


def class_name(name: str) -> str:
    return "Object" if name == "Object" else f"Class_{identifier(name)}"


def _constructor(unit: Unit, owner: str, fields: list[Array], at: Place) -> Lines:
    body = Body(unit, owner, at)
    for entry in fields:
        body.at = entry.at
        items, hints = split_hints(entry)
        text = body.value(*_field_value(entry, items)).text
        if hints:
            text = f"tunable({text}, {', '.join(f'{key}={constant(hint)}' for key, hint in hints.items())})"
        name = str(entry[0])
        body.emit(f"self.{name} = {text}" if is_attribute(name) else f"setattr(self, {name!a}, {text})")
    body.at = at
    return body.function("def __init__(self)") if fields else []


def _field_value(entry: Array, items: list[object]) -> Item:
    return items[0] if len(items) == 1 else Array(items), entry.at


@form("func class", 1)
def definition(body: Body, command: Command, used: bool) -> Value:
    return ZERO


@form("new", 1)
def new(body: Body, command: Command, used: bool) -> Value:
    if (base := word(command, 1)) not in body.program.classes:
        raise HotcueError(f"there is no class {base}. {suggest(base, body.program.classes)}", *command.at)
    name, entries = name_and_entries(command)
    handlers, fields = members(entries, of_new=True)
    cls = class_name(base)
    if handlers:
        label = identifier(name[0]) if isinstance(name[0], str) else ""
        parent, cls = cls, body.unit.unique(f"{body.name}_new_{identifier(base)}_{label}")
        define_class(body.unit, cls, parent, handlers, [], command.at)
    given = [
        item for entry in fields for item in (placed(entry)[0], _field_value(entry, split_hints(entry)[0]))
    ]
    return body.calling_script(f"__dta__.new(api, {cls}, {listed(body.operands([name, *given]))})")
