"""Finds, at load, the plain mistakes in scripts that Python itself would let pass in silence."""

from __future__ import annotations

import ast
import inspect
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import hotcue

from ..errors import HotcueError
from ..state.image import visible_fields
from .source import Source
from .syntax import BLOCKS, Function, last_name, names_bound, parameters, walk_scope

OWN_WAITS = frozenset({"wait", "next_frame", "wait_for", "until", "tween", "together", "race", "mark"})
_AWAITABLE = re.compile(r"([\w.]+\.)?(Awaitable|Coroutine|Action)\b")


class _Call(NamedTuple):
    """A call whose result is thrown away, tested, or given to a variable."""

    node: ast.Call
    line: ast.stmt
    function: Function
    class_name: str


def forgotten(call: str, file: Path | None = None, line: int | None = None) -> HotcueError:
    cause = f"{call} does nothing unless it is awaited. Write `await` before it, or pass it to api.start."
    return HotcueError(cause, file, line)


def check_scripts(source: Source, namespace: dict[str, Any]) -> None:
    def gives_a_wait(call: _Call) -> bool:
        callee = _resolve(call, call.node.func, namespace)
        if callee is time.sleep and isinstance(call.function, ast.AsyncFunctionDef):
            cause = "time.sleep stops the whole game. In a script, write `await wait(seconds)`."
            raise HotcueError(cause, source.path, call.node.lineno)
        name = callee.__name__ if inspect.isfunction(callee) else ""
        is_wait = inspect.iscoroutinefunction(callee) or (name in OWN_WAITS and callee is vars(hotcue)[name])
        own = (
            (*names_bound(ast.Module(call.function.body, [])), *parameters(call.function.args))
            if is_wait
            else ()
        )
        return is_wait and getattr(call.node.func, "id", None) not in own

    _check(source, gives_a_wait)


def check_api_calls(source: Source, api: type) -> None:
    def gives_a_wait(call: _Call) -> bool:
        callee = call.node.func
        is_on_api = isinstance(callee, ast.Attribute) and last_name(callee.value).lstrip("_") == "api"
        return is_on_api and last_name(callee) in waits

    waits = {name for name, member in visible_fields(api).items() if _is_awaited(member)}
    if waits:
        _check(source, gives_a_wait)


def _is_awaited(method: Any) -> bool:
    if inspect.isfunction(method):
        with suppress(NameError):  # From 3.14, annotations are worked out when they are read.
            gives = method.__annotations__.get("return")
            gives = method.__globals__.get(gives, gives) if isinstance(gives, str) else gives
            if isinstance(gives, type):
                return issubclass(gives, hotcue.Action) or inspect.iscoroutinefunction(method)
            return inspect.iscoroutinefunction(method) or _AWAITABLE.match(str(gives)) is not None
    return inspect.iscoroutinefunction(method)


def _check(source: Source, gives_a_wait: Callable[[_Call], bool]) -> None:
    for call in _calls(source.tree.body, None, "", []):
        if gives_a_wait(call) and not _may_be_awaited_later(call):
            raise forgotten(f"{ast.unparse(call.node.func)}(...)", source.path, call.node.lineno)


def _calls(block: list[Any], function: Function | None, class_name: str, found: list[_Call]) -> list[_Call]:
    for line in block:
        kind = type(line)
        if kind is ast.Expr or kind is ast.Assign:
            value = line.value.value if type(line.value) is ast.Await else line.value
            if (
                function
                and type(value) is ast.Call
                and (value is line.value or last_name(value.func) == "sleep")
            ):
                found.append(_Call(value, line, function, class_name))
        elif kind is ast.ClassDef:
            _calls(line.body, None, "" if function or class_name else line.name, found)
        elif kind is ast.FunctionDef or kind is ast.AsyncFunctionDef:
            _calls(line.body, line, class_name, found)
        elif kind is not ast.Return:
            for part in _tested(line):
                if function and type(part) is ast.Call:
                    found.append(_Call(part, line, function, class_name))
            for name in BLOCKS[kind]:
                _calls(getattr(line, name), function, class_name, found)
    return found


def _tested(node: ast.AST) -> Iterator[ast.AST]:
    """The expressions whose truth or value decides an `if`, a `while` or a `match`."""
    parts = [part for part in (vars(node).get("test"), vars(node).get("subject")) if part]
    while parts:
        yield (part := parts.pop())
        if isinstance(part, ast.BoolOp | ast.UnaryOp | ast.Compare):
            parts += ast.iter_child_nodes(part)


def _may_be_awaited_later(call: _Call) -> bool:
    """A variable that is only ever compared was meant to hold the answer, and not the question."""
    if isinstance(getattr(call.line, "value", None), ast.Await):
        return True
    if not isinstance(call.line, ast.Assign):
        return False
    name, nodes = getattr(call.line.targets[0], "id", "_"), list(ast.walk(call.function))
    tested = {part for node in nodes for part in _tested(node)}
    reads = [
        node
        for node in nodes
        if isinstance(node, ast.Name) and node.id == name and type(node.ctx) is ast.Load
    ]
    is_shared = any(isinstance(node, ast.Global | ast.Nonlocal) for node in walk_scope(call.function.body))
    return name == "_" or is_shared or not tested.issuperset(reads)


def _resolve(call: _Call, node: ast.AST, namespace: dict[str, Any]) -> Any:
    if isinstance(node, ast.Name):
        return namespace.get(call.class_name if node.id == "self" else node.id)
    holder = _resolve(call, node.value, namespace) if isinstance(node, ast.Attribute) else None
    scopes = holder.__mro__ if isinstance(holder, type) else [holder] * inspect.ismodule(holder)
    return next((vars(scope)[name] for scope in scopes if (name := last_name(node)) in vars(scope)), None)
