"""Branches, loops and bindings."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...errors import HotcueError
from ..nodes import Array, Command, Place, Variable, placed, walk
from ..writer import brief
from .body import ZERO, Body, Value, listed
from .forms import form
from .survey import Item, variable_name


@form("if unless", 1)
def conditional(body: Body, command: Command, used: bool) -> Value:
    test, *rest = placed(command, 1)
    with body.block(f"if {'not ' * (command[0] == 'unless')}{body.test(*test).text}"):
        body.run(rest)
    return ZERO


@form("if_else", 3, 3)
def either(body: Body, command: Command, used: bool) -> Value:
    test, *branches = placed(command, 1)
    result, kinds = body.temp(), set()
    for header, branch in zip((f"if {body.test(*test).text}", "else"), branches, strict=True):
        with body.block(header):
            value = body.run([branch], used)
            kinds.add(body.keep(value, result).kind if used else "any")
    return Value(result, kinds.pop() if len(kinds) == 1 else "any", fixed=True) if used else ZERO


@form("&& ||", 0)
def logic(body: Body, command: Command, used: bool) -> Value:
    every, result = command[0] == "&&", body.temp()
    parts = [body.apart(body.test, item) for item in placed(command, 1)]
    if not any(lines for lines, _ in parts):
        return Value(
            (" and " if every else " or ").join(value.text for _, value in parts) or str(every), "test"
        )
    body.emit(f"{result} = {every}")
    for lines, value in parts:
        with body.block(f"if {'not ' * (not every)}{result}"):
            body.replay(lines)
            body.keep(value, result)
    return Value(result, "test", fixed=True)


@form("cond", 0)
def cond(body: Body, command: Command, used: bool) -> Value:
    return _first_of(body, command, 1, used, body.test)


@form("switch", 1)
def switch(body: Body, command: Command, used: bool) -> Value:
    subject = body.keep(body.value(*placed(command)[1]))

    def matches(key: Any, at: Place) -> Value:
        keys = body.operands(placed(key) if type(key) is Array else [(key, at)])
        return Value(" or ".join(f"equal({subject.text}, {key.text})" for key in keys) or "False", "test")

    return _first_of(body, command, 2, used, matches)


def _first_of(
    body: Body, command: Command, start: int, used: bool, test: Callable[[Any, Place], Value]
) -> Value:
    """Run the first clause that applies. A loop that runs once keeps the code flat, and needs no flag."""
    result = body.keep(Value("None"), body.temp()) if used else ZERO
    with body.block("while True"):
        for clause, at in placed(command, start):
            if type(clause) is Array and not clause.items:
                raise HotcueError(f"a clause of {command[0]} is (test command ...), not ()", *at)
            always = type(clause) is not Array or clause[0] == "default"
            with body.block(f"if {True if always else test(*placed(clause)[0]).text}"):
                value = body.run(placed(clause, 1) if type(clause) is Array else [(clause, at)], used)
                if used:
                    body.keep(value, result.text)
                body.emit("break")
        body.emit("break")
    return result


@form("do", 0)
def do(body: Body, command: Command, used: bool) -> Value:
    items = placed(command, 1)
    with body.scoped():
        count = 0
        while count < len(items) and _is_binding(binding := items[count][0]):
            if len(binding) > 2:
                raise HotcueError(f"{brief(binding)} should be ($name) or ($name value)", *binding.at)
            value = body.value(*placed(binding)[-1])
            body.store(body.bind(variable_name(binding[0], binding.at), value.kind), value)
            count += 1
        return body.run(items[count:], used)


@form("with", 1)
def with_object(body: Body, command: Command, used: bool) -> Value:
    target, *rest = placed(command, 1)
    outer, inner = body.this, f"with_{body.this}"
    body.emit(f"{inner} = __dta__.this({body.value(*target).text})")
    body.this = inner
    value = body.run(rest, used)
    body.this = outer
    return body.keep(value, body.temp()) if used else ZERO


@form("while", 1)
def loop(body: Body, command: Command, used: bool) -> Value:
    test, *rest = placed(command, 1)
    with while_true(body, command, test):
        body.run(rest)
    return ZERO


@form("foreach foreach_int", 2)
def foreach(body: Body, command: Command, used: bool) -> Value:
    counts = command[0] == "foreach_int"
    variable, *rest = placed(command, 1)
    if counts and len(rest) < 2:
        raise HotcueError("foreach_int takes a variable, a start and an end, as in $i 0 10", *command.at)
    if counts:
        items = f"counted({listed(body.operands(rest[:2]))})"
    elif type(rest[0][0]) is Array:
        items = f"[{listed(body.operands(placed(rest[0][0])))}]"
    else:
        items = f"__dta__.each({body.value(*rest[0]).text})"
    with (
        body.scoped(),
        body.block(f"for {body.bind(variable_name(*variable), 'int' if counts else 'any')} in {items}"),
    ):
        body.kinds.clear()
        count_steps(body, rest[1 + counts :])
        body.run(rest[1 + counts :])
    return ZERO


@contextmanager
def while_true(body: Body, command: Command, test: Item, negated: bool = False) -> Iterator[None]:
    body.kinds.clear()
    lines, value = body.apart(body.test, test)
    goes_on = f"{'not ' * negated}{value.text}"
    with body.block(f"while {True if lines else goes_on}"):
        count_steps(body, placed(command))
        if lines:
            body.replay(lines)
            with body.block(f"if not {goes_on}"):
                body.emit("break")
        yield


def count_steps(body: Body, items: list[Item]) -> None:
    steps = 3 + sum(not isinstance(inner, Command) for node, _ in items for inner in walk(node))
    # Rounded up in a task: a swap finds its place by the text of statements, so this one should not vary.
    body.emit(f"__dta__.step({steps | 63 * body.in_task})")


def _is_binding(node: Any) -> bool:
    return type(node) is Array and bool(node.items) and isinstance(node[0], Variable)
