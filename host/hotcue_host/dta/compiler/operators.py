"""Arithmetic, comparisons, assignment and quoting, as Python's own operators where that is safe."""

from __future__ import annotations

from types import MappingProxyType
from typing import Any

from ...errors import HotcueError
from ..nodes import Array, Command, Place, Property, Symbol, placed
from .body import Body, Kind, Value, listed
from .forms import check_count, form
from .survey import variable_name

_MATH = MappingProxyType(
    {
        "sqrt": "math.sqrt({})",
        "sin": "math.sin(math.radians({}))",
        "cos": "math.cos(math.radians({}))",
        "atan2": "math.degrees(math.atan2({}, {}))",
        "pow": "math.pow({}, {})",
        "/": "{} / {}",
    }
)


@form("+ - *", 0)
def arithmetic(body: Body, command: Command, used: bool) -> Value:
    operator, items = command[0], placed(command, 1)
    if operator == "+" and not 2 <= len(items) <= 8:
        return Value(f"__dta__.add({listed(body.operands(items))})", "number")
    if operator == "*" and len(items) > 2:
        warning = HotcueError("* multiplies two values and ignores the rest; nest another *", *command.at)
        body.program.warnings[command.at], items = warning, items[:2]
    elif operator != "+":
        check_count(command, 1 if operator == "-" else 2, 2)
    values = body.operands(items, body.number)
    kind: Kind = "float" if any(value.kind == "float" for value in values) else "wide"
    return Value("-" * (len(values) == 1) + f" {operator} ".join(value.text for value in values), kind)


@form(" ".join(_MATH), 1, 2)
def float_function(body: Body, command: Command, used: bool) -> Value:
    template = _MATH[command[0]]
    check_count(command, template.count("{}"), template.count("{}"))
    values = body.operands(placed(command, 1), body.number)
    return Value(template.format(*(value.text for value in values)), "float")


@form("abs min max clamp", 1)
def extreme(body: Body, command: Command, used: bool) -> Value:
    if count := {"abs": 1, "clamp": 3}.get(command[0]):
        check_count(command, count, count)
    values = _numbers(body, command)
    text = f"{command[0]}({listed(values)})" if len(values) > 1 or count else values[0].text
    if command[0] == "clamp":
        text = f"min(max({listed(values[:2])}), {values[2].text})"
    return Value(
        text,
        "float" if all(value.kind == "float" for value in values) else "wide" if count == 1 else "number",
    )


def _numbers(body: Body, command: Command) -> list[Value]:
    return body.operands(placed(command, 1), lambda node, at: body.settled(body.number(node, at)))


@form("< > <= >=", 2, 2)
def order(body: Body, command: Command, used: bool) -> Value:
    a, b = _numbers(body, command)
    return Value(f"{a.text} {command[0]} {b.text}", "test")


@form("== !=", 2, 2)
def equality(body: Body, command: Command, used: bool) -> Value:
    a, b = body.operands(placed(command, 1))
    if "any" not in (a.kind, b.kind):
        return Value(f"{a.text} {command[0]} {b.text}", "test")
    return Value(f"{'not ' * (command[0] == '!=')}equal({a.text}, {b.text})", "test")


@form("!", 1, 1)
def negation(body: Body, command: Command, used: bool) -> Value:
    return Value(f"not {body.test(*placed(command)[1]).text}", "test")


@form("elem", 2, 2)
def element(body: Body, command: Command, used: bool) -> Value:
    array, index = body.operands(placed(command, 1))
    if body.in_task or array.fixed or not index.text.isdigit():
        return Value(f"elem({array.text}, {index.text})")
    first, name = body.twice(array)
    checked = f"{name}[{index.text}] if {first}.__class__ is tuple else elem({name}, {index.text})"
    return Value(checked, item=f"{array.text}[{index.text}]")


@form("set", 2, 2)
def assignment(body: Body, command: Command, used: bool) -> Value:
    target, source = placed(command, 1)
    return assign(body, *target, body.value(*source), used)


@form("++ -- += -= *= /=", 1, 2)
def update(body: Body, command: Command, used: bool) -> Value:
    takes = 1 if command[0] in ("++", "--") else 2
    check_count(command, takes, takes)
    changed = Command([Symbol(command[0][0]), command[1], command[2] if takes == 2 else 1], command.at)
    return assign(body, command[1], command.at, body.value(changed, command.at), used)


@form("find_elem", 2, 3)
def search(body: Body, command: Command, used: bool) -> Value:
    index = body.keep(Value(f"__dta__.index_of({listed(body.operands(placed(command, 1)[:2]))})", "int"))
    if len(command) == 4:
        with body.block(f"if {index.text} >= 0"):
            assign(body, *placed(command)[3], index, used=False)
    return Value(f"{index.text} >= 0", "test")


@form("quote '", 1, 1)
def quote(body: Body, command: Command, used: bool) -> Value:
    return body.literal(command[1])


@form("unquote ,", 1, 1)
def unquote(body: Body, command: Command, used: bool) -> Value:
    return body.value(*placed(command)[1])


@form("quasiquote `", 1, 1)
def quasiquote(body: Body, command: Command, used: bool) -> Value:
    def filled(node: Any, at: Place) -> Value:
        if isinstance(node, Command) and node[:1] in (["unquote"], [","]):
            return body.value(node, at)
        if not isinstance(node, Array):
            return body.literal(node)
        return Value(f"__dta__.built({node.brackets!a}, {listed(body.operands(placed(node), filled))})")

    return filled(*placed(command)[1])


def assign(body: Body, target: Any, at: Place, value: Value, used: bool) -> Value:
    if not isinstance(target, Property):
        name = body.variable(variable_name(target, at)).text
        body.store(name, value)
        return Value(name, value.kind)
    field = body.field(target)
    value = body.keep(value) if used or not field else value
    if field:
        body.emit(f"{field} = {value.text}")
    else:
        body.emit(f"__dta__.put({value.text}, {body.this}, {listed(body.operands(placed(target)))})")
    return value._replace(fixed=True)
