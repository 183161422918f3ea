"""Finds the plain mistakes in scripts, which Python itself would let pass in silence."""

from __future__ import annotations

import ast
import inspect
import time
from typing import Any

import hotcue

from ..errors import HotcueError
from .source import Source
from .syntax import last_name

_WAITS = (
    hotcue.wait,
    hotcue.next_frame,
    hotcue.wait_for,
    hotcue.until,
    hotcue.tween,
    hotcue.together,
    hotcue.race,
    hotcue.mark,
)


def check_scripts(source: Source, namespace: dict[str, Any]) -> None:
    for call, name in source.bare_calls:
        callee = _resolve(call.func, namespace)
        if callee is time.sleep:
            cause = "time.sleep stops the whole game. In a script, write `await wait(seconds)`."
            raise HotcueError(cause, source.path, call.lineno)
        if _is_on_self(call):
            classes = [value for value in namespace.values() if isinstance(value, type)]
            methods = [vars(cls)[name] for cls in classes if name in vars(cls)]
            callee = methods[0] if methods and all(map(inspect.iscoroutinefunction, methods)) else None
        if any(callee is wait for wait in _WAITS) or inspect.iscoroutinefunction(callee):
            raise _forgotten(source, call)


def check_api_calls(source: Source, api: type) -> None:
    for call, name in source.bare_calls:
        if isinstance(call.func, ast.Attribute) and last_name(call.func.value).endswith("api"):
            method = getattr(api, name, None)
            returns = getattr(method, "__annotations__", {}).get("return", "")
            label = returns if isinstance(returns, str) else getattr(returns, "__name__", "")
            if inspect.iscoroutinefunction(method) or label.rpartition(".")[2].startswith(
                ("Awaitable", "Action")
            ):
                raise _forgotten(source, call)


def _forgotten(source: Source, call: ast.Call) -> HotcueError:
    text = f"{ast.unparse(call.func)}(...)"
    cause = f"{text} does nothing unless it is awaited. Write `await {text}`, or pass it to api.start."
    return HotcueError(cause, source.path, call.lineno)


def _is_on_self(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Attribute) and getattr(call.func.value, "id", "") == "self"


def _resolve(node: ast.AST, namespace: dict[str, Any]) -> Any:
    if isinstance(node, ast.Name):
        return namespace.get(node.id)
    if isinstance(node, ast.Attribute) and inspect.ismodule(module := _resolve(node.value, namespace)):
        return vars(module).get(node.attr)
    return None
