"""Works out what the head of a command means, and calls it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from types import MappingProxyType
from typing import Any, cast

from ...errors import HotcueError
from ..nodes import Array, Command, Place, Property, Symbol, Variable, placed, tag_of, walk
from ..runtime import GUARDED, builtins
from ..values import LIFECYCLE, identifier
from . import classes, control, operators, tasks
from .body import ZERO, Body, Convert, Kind, Value, is_attribute, listed
from .forms import Form, check_count, form
from .survey import Item, variables_in


@form("handle", 1)
def handle(body: Body, command: Command, used: bool) -> Value:
    result = ZERO
    for message, at in placed(command, 1):
        if not isinstance(message, Array) or len(message) < 2:
            raise HotcueError("handle takes messages, as in {handle ($door open 3)}", *at)
        values = body.operands(placed(message))
        result = body.keep(body.calling_script(f"__dta__.handle({body.this}, api, {listed(values)})"))
    return result


@cache
def forms() -> Mapping[str, Form]:
    members = (member for module in (classes, control, operators, tasks) for member in vars(module).values())
    found = [handle, *(member for member in members if isinstance(member, Form))]
    return MappingProxyType({name: form for form in found for name in form.names})


def translate_command(body: Body, command: Command, used: bool) -> Value:
    """A name means an object, else a func, else a built-in command, else a member of the game's API."""
    if not command.items:
        raise HotcueError("{} needs the name of a command inside", *command.at)
    head, program = command[0], body.program
    own = program.objects, program.funcs, program.lazy
    if isinstance(head, str) and not any(head in names for names in own):
        if special := forms().get(head):
            check_count(command, special.least, special.most)
            return special.translate(body, command, used)
        if builtin := builtins().get(head):
            check_count(command, builtin.least, builtin.most)
            arguments = "api, " * builtin.takes_api + listed(body.operands(placed(command, 1)))
            return Value(f"__dta__.{builtin.method}({arguments})", cast(Kind, builtin.gives))
    value = _invocation(body, command)
    body.kinds.clear()
    if used:
        return value
    if body.in_task:
        return Value(f"__dta__.launch(api, {value.text})")
    first, name = body.twice(value)
    return Value(f"{first} is None or __dta__.launch(api, {name})")


def _invocation(body: Body, command: Command) -> Value:
    head, program, items = command[0], body.program, placed(command, 1)
    is_game = head == "game" and head not in program.objects and head not in program.funcs
    if (is_game or head == Variable("api")) and items and (call := _direct(body, items[0][0], items[1:])):
        return call
    if head == Variable("this") and items and isinstance(message := items[0][0], str):
        is_read = message == "get" and len(items) == 2 and isinstance(items[1][0], str)
        if is_read and program.closed and "get" not in program.signatures:
            return body.value(Property(command[2:], command.at), command.at)
        parameters = body.handlers.get(message) if body.this == "self" else None
        if parameters is not None and len(parameters) < len(items):
            return _call(body, f"self._on_{identifier(message)}(api", parameters, items[1:])
    if not isinstance(head, str) or head in program.objects:
        return _message(body, command)
    if func := program.funcs.get(head):
        check_count(command, len(func.parameters), float("inf"))
        return _call(body, f"func_{identifier(head)}({body.this}, api", func.parameters, items)
    if head in program.lazy:
        program.lazy[head].append(command)
        return body.calling_script(f"__lazy__({body.this}, {str(head)!a}, {len(program.lazy[head]) - 1})")
    may_be_object = is_game or (program.computes_names and items and isinstance(items[0][0], str))
    return (not may_be_object and _direct(body, head, items)) or _message(body, command)


def _call(body: Body, opening: str, parameters: tuple[str, ...], items: list[Item]) -> Value:
    binders = [{parameter: "True"} for parameter in parameters]
    values = _arguments(body, items[: len(binders)], binders, body.value)
    return body.calling_script(f"{opening}, {listed(values)})")


def _direct(body: Body, name: object, items: list[Item]) -> Value | None:
    """A plain call of a public member of the API, which costs what it does in Python."""
    if not isinstance(name, str) or not is_attribute(name) or name in (*GUARDED, *LIFECYCLE):
        return None
    if not body.program.closed or any(_is_keyword(node) for node, _ in items):
        return None
    arguments = listed(body.operands(items))
    if items and not isinstance(items[0][0], Symbol):
        return Value(f"api.{name}({arguments})")
    # It may be a property, or a part of the API for which the leading word is a message.
    if body.in_task:
        return Value(f"__dta__.use(api.{name}, {arguments})")
    first, member = body.twice(Value(f"api.{name}"))
    if not items:
        # Looking at a method before calling it costs as much as the call, so that is done once for a class.
        body.unit.probed.add(known := f"__has_method_{name}__")
        probe = f"__dta__.probe(api, {name!a}, {member}, {known!a})"
        slow = f"{member} if {first}.__class__ in PLAIN else {probe}"
        return Value(f"api.{name}() if api.__class__ is {known} else {slow}")
    return Value(
        f"({member} if {first}.__class__ is MethodType else partial(__dta__.use, {member}))({arguments})"
    )


def _message(body: Body, command: Command) -> Value:
    head, *items = placed(command)
    message = items[0][0] if items else None
    signatures = sorted(body.program.signatures.get(message, ())) if isinstance(message, str) else []
    if not any(_is_keyword(node) for node, _ in items) and not (signatures and len(items) > 2):
        return body.calling_script(f"__dta__.send({body.this}, api, {listed(body.operands([head, *items]))})")
    # What the arguments mean depends on who gets them.
    receiver = body.keep(Value(f"__dta__.receiver(api, {body.value(*head).text})")).text

    def argument(node: Any, at: Place) -> Value:
        if not _is_keyword(node):
            return body.value(node, at)
        result = body.temp()
        with body.block(f"if __dta__.is_python({receiver})"):
            values = body.operands(placed(node, 1))
            value = values[0].text if len(values) == 1 else f"__dta__.built('()', {listed(values)})"
            body.emit(f"{result} = Keyword(({str(node[0])!a}, {value}))")
        with body.block("else"):
            return body.keep(body.value(node, at), result)

    binders: list[dict[str, str]] = [{} for _ in items]
    for parameters in signatures:
        body.unit.spend(command.at)
        for index, name in enumerate(parameters[: len(items) - 1]):
            binders[index + 1][name] = f"__dta__.binds({receiver}, {str(message)!a}, {index}, {name!a})"
    values = _arguments(body, items, binders, argument)
    return body.calling_script(f"__dta__.send({body.this}, api, {receiver}, {listed(values)})")


def _arguments(body: Body, items: list[Item], binders: list[dict[str, str]], convert: Convert) -> list[Value]:
    """Parameters are bound one at a time, so a later argument sees an earlier parameter's new value.

    `binders` gives, for each argument, the parameters it may be for and the test that says whether it is.
    """
    later: set[str] = set()
    calls_later = False
    for item, names in zip(reversed(items), reversed(binders), strict=True):
        for name in [name for name in names if name not in later]:
            if not (calls_later and body.program.is_shared(name)):
                del names[name]
        later |= variables_in([item])
        calls_later = calls_later or any(isinstance(node, Command) for node in walk(item[0]))
    if not any(binders):
        return body.operands(items, convert)
    values, undo = [], []
    for item, names in zip(items, binders, strict=True):
        values.append(value := body.keep(convert(*item), body.temp()))
        for name, test in names.items():
            variable = body.variable(name)
            outer = body.keep(variable)
            undo.append((test, f"{value.text}, {variable.text} = {variable.text}, {outer.text}"))
            with body.block(f"if {test}"):
                body.emit(f"{variable.text} = {value.text}")
    for test, statement in reversed(undo):
        with body.block(f"if {test}"):
            body.emit(statement)
    return values


def _is_keyword(node: Any) -> bool:
    tag = tag_of(node)
    return isinstance(tag, Symbol) and len(node) > 1 and tag.isidentifier() and not tag.startswith("_")
