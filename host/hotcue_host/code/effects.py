"""What evaluating an expression may involve: chance, or effects besides giving a value."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import hotcue

from ..state.shapes import Layouts
from .source import Source, nested_codes
from .syntax import last_name, walk_scope

_CHANCE = ("random", "_random", "secrets", "uuid", "time", "numpy.random")
_CHANCE_NAMES = ("urandom", "getpid", "now", "today", "get_ticks")
_PURE = (
    "builtins", "collections", "decimal", "fractions", "itertools", "math", "numpy",
    "pygame.color", "pygame.math", "pygame.rect",
)  # fmt: skip
_IMPURE_BUILTINS = ("open", "print", "input", "id", "next", "exec", "eval", "setattr", "delattr")
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")


def named(node: ast.AST, namespace: dict[str, Any]) -> Any:
    """What `a.b.c` stands for among a module's variables, or None."""
    if isinstance(node, ast.Name):
        return namespace.get(node.id, namespace["__builtins__"].get(node.id))
    return getattr(named(node.value, namespace), node.attr, None) if isinstance(node, ast.Attribute) else None


def _constructors(cls: type, layouts: Layouts) -> list[Any]:
    found = [
        vars(base).get(name) for base in cls.__mro__ if layouts.is_mod_class(base) for name in _CONSTRUCTORS
    ]
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    found += [item.default_factory for item in fields if item.default_factory is not dataclasses.MISSING]
    return [getattr(each, "__func__", each) for each in found if each]


def callees(expression: ast.AST, namespace: dict[str, Any], layouts: Layouts) -> Iterator[Any]:
    """All that it may call, through the mods' own functions and classes too, as far as names show."""
    pending = [named(node.func, namespace) for node in walk_scope([expression]) if isinstance(node, ast.Call)]
    seen: dict[int, object] = {}
    while pending:
        callee = pending.pop()
        if id(callee) not in seen and callable(seen.setdefault(id(callee), callee)):
            yield callee
            if isinstance(callee, type) and layouts.is_mod_class(callee):
                pending += _constructors(callee, layouts)
            elif type(callee) is FunctionType and layouts.is_mod_class(callee):
                pending += _mentioned(callee)


def _mentioned(function: FunctionType) -> list[Any]:
    names = {name: None for code in nested_codes(function.__code__) for name in code.co_names}
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    for _ in range(2):  # As in `numpy.random.rand`.
        holders = [
            value for value in values if isinstance(value, ModuleType) or _is_from(type(value), _CHANCE)
        ]
        values += [getattr(holder, name) for holder in holders for name in names if hasattr(holder, name)]
    return values


def _is_from(thing: Any, modules: Iterable[str]) -> bool:
    module = getattr(thing, "__module__", None) or type(getattr(thing, "__self__", None)).__module__
    return any(module == each or str(module).startswith(f"{each}.") for each in modules)


def is_chance(callee: Any, layouts: Layouts) -> bool:
    is_named_so = getattr(callee, "__name__", "") in _CHANCE_NAMES and not layouts.is_mod_class(callee)
    return is_named_so or _is_from(callee, _CHANCE)


class Purity:
    """Whether code does no more than work out a value, and fill the object that it is making."""

    def __init__(self, source_of: Callable[[CodeType], Source | None], layouts: Layouts) -> None:
        self._source_of, self._layouts = source_of, layouts
        self._known: dict[Any, bool] = {}

    def of_nodes(self, nodes: Iterable[ast.AST], namespace: dict[str, Any], own: Iterable[str] = ()) -> bool:
        """`own` are the function's variables. All but the first may be someone else's objects."""
        this = next(iter(own), None)
        for node in walk_scope(nodes):
            stores = isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store)
            if isinstance(node, ast.Global) or (stores and _root_name(node) != this):
                return False
            callee = node.func if isinstance(node, ast.Call) and not _is_super(node.func) else None
            if callee and (_root_name(callee) in own or not self._of_callee(named(callee, namespace))):
                return False
        return True

    def _of_callee(self, callee: Any) -> bool:
        if not self._layouts.is_mod_class(callee):
            is_builtin_method = not isinstance(getattr(callee, "__self__", None), ModuleType | type | None)
            is_listed = (
                _is_from(callee, _PURE) and getattr(callee, "__name__", "open") not in _IMPURE_BUILTINS
            )
            return callee is hotcue.tunable or (
                is_listed and not is_builtin_method and not _is_from(callee, _CHANCE)
            )
        if isinstance(callee, type):
            return all(map(self._of_callee, _constructors(callee, self._layouts)))
        if type(callee) is not FunctionType:
            return False
        if callee not in self._known:
            self._known[callee] = True
            # One with no source is what `dataclass` has written.
            if (source := self._source_of(callee.__code__)) and (node := source.node_of(callee.__code__)):
                body = node.body if isinstance(node.body, list) else [node.body]
                names = callee.__code__.co_varnames
                own = names if callee.__name__ in _CONSTRUCTORS else ("", *names)
                self._known[callee] = self.of_nodes(body, callee.__globals__, own)
        return self._known[callee]


def _root_name(node: Any) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return getattr(node, "id", "@")


def _is_super(callee: Any) -> bool:
    """`super`, or `super().__init__`, whose code is looked at as one of the class's constructors."""
    inner = (
        callee.value.func
        if last_name(callee) in _CONSTRUCTORS and isinstance(callee.value, ast.Call)
        else callee
    )
    return getattr(inner, "id", "") == "super"
