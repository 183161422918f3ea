"""Makes function objects run new code, wherever they are held."""

from __future__ import annotations

import ast
from contextlib import nullcontext
from functools import WRAPPER_ASSIGNMENTS
from types import CellType, CodeType, FunctionType
from typing import Any
from warnings import catch_warnings

from hotcue import GameAPI

from ..code.spilling import Unresumable
from ..code.syntax import parameters
from ..state.members import cells_of, defaults_of
from ..state.shapes import ATOMS, SHAPES
from .journal import Journal
from .pairing import KINDS, Coded

_TARGET = "_hotcue_target"
_SPARE = "__hotcue_cells__"


def fits(function: FunctionType, new: Coded) -> bool:
    """Whether the new code is all that it needs."""
    old = function.__code__
    if (old.co_flags ^ new.code.co_flags) & KINDS:
        return False
    if function.__defaults__ or function.__kwdefaults__ or function.__globals__ is not vars(new.unit.module):
        return False
    same_names = (old.co_freevars, old.co_qualname) == (new.code.co_freevars, new.code.co_qualname)
    return same_names and (old.co_argcount, old.co_kwonlyargcount) == (
        new.code.co_argcount,
        new.code.co_kwonlyargcount,
    )


def _give_code(journal: Journal, function: FunctionType, code: CodeType) -> None:
    if code is not function.__code__:
        journal.on_undo(_set_code, function, function.__code__)
        _set_code(function, code)


def _set_code(function: FunctionType, code: CodeType) -> None:
    # Python warns when a plain function becomes a coroutine or a generator, or the reverse.
    changes_kind = (function.__code__.co_flags ^ code.co_flags) & KINDS
    with catch_warnings(action="ignore", category=DeprecationWarning) if changes_kind else nullcontext():
        function.__code__ = code


def adopt(journal: Journal, live: FunctionType, fresh: FunctionType) -> None:
    """`live` becomes what `fresh` is, but for its closure."""
    _give_code(journal, live, fresh.__code__)
    for name in ("__kwdefaults__", "__name__", "__qualname__", "__doc__"):
        if getattr(live, name) is not getattr(fresh, name):
            journal.set(live, name, getattr(fresh, name))
    before, after = live.__defaults__, fresh.__defaults__
    if before and after and len(before) == len(after):  # `cache={}` is state.
        pairs = zip(before, after, strict=True)
        after = tuple(
            old if type(old) is type(new) in (dict, list, set) and not new else new for old, new in pairs
        )
    if before is not after:
        journal.set(live, "__defaults__", after)


def forward(journal: Journal, function: FunctionType, target: Any) -> None:
    """`function` cannot take the new code itself, so it calls `target`."""
    # A function's new code must have as many free variables as its old.
    names = "".join(f"v{number}, " for number in range(len(function.__closure__ or ())))
    text = f"def outer({names}):\n def forward(*a, {_TARGET}, **k):\n  return {_TARGET}(*a, **k); ({names})"
    code: Any = compile(text, __file__, "exec")
    for _ in range(2):
        code = next(item for item in code.co_consts if type(item) is CodeType)
    _give_code(journal, function, code.replace(co_name=function.__name__))
    journal.set(function, "__kwdefaults__", {_TARGET: target})
    journal.set(function, "__defaults__", None)


def copy(function: FunctionType, cells: tuple[CellType, ...] | None) -> FunctionType:
    twin = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, cells)
    for name in (*WRAPPER_ASSIGNMENTS, "__kwdefaults__", "__dict__"):
        setattr(twin, name, getattr(function, name))
    return twin


def target_of(function: FunctionType) -> Any:
    """What a forwarding function calls, or None."""
    return (function.__kwdefaults__ or {}).get(_TARGET)


def remade(function: FunctionType, new: Coded, instance_of: Any) -> FunctionType:
    """A closure with the code `new` and the variables that `function` holds. Raises `Unresumable`."""
    held = getattr(function, _SPARE, {}) | cells_of(function)
    fresh = closure(new, held, defaults_of(function), instance_of)
    if function.__qualname__ != function.__code__.co_qualname:
        for name in ("__name__", "__qualname__", "__doc__"):
            setattr(fresh, name, getattr(function, name))
    vars(fresh).update(vars(function))
    if held.keys() - set(new.code.co_freevars):
        vars(fresh)[_SPARE] = held  # The next edit, or a rollback, may want them again.
    return fresh


def closure(new: Coded, held: dict[str, CellType], given: dict[str, Any], instance_of: Any) -> FunctionType:
    """`held` and `given` are the variables and the defaults that an earlier version had."""
    cells = tuple(held[n] if n in held else _supplied(n, held, instance_of) for n in new.code.co_freevars)
    fresh = FunctionType(new.code, vars(new.unit.module), closure=cells)
    node = new.source.node_of(new.code)
    if node and (node.args.defaults or any(node.args.kw_defaults)):
        wanted = parameters(node.args).items()
        defaults = {name: _default(given, name, default, held) for name, default in wanted if default}
        keywords = {argument.arg for argument in node.args.kwonlyargs}
        fresh.__defaults__ = tuple(value for name, value in defaults.items() if name not in keywords) or None
        fresh.__kwdefaults__ = {name: value for name, value in defaults.items() if name in keywords} or None
    return fresh


def _supplied(name: str, held: dict[str, CellType], instance_of: Any) -> CellType:
    """`self` and `api` can be had from each other."""
    for value in (value for cell in held.values() for value in SHAPES[CellType].parts(cell)):
        if name == "self" and isinstance(value, GameAPI) and len(value._hotcue.layers) == 1:
            return CellType(value._hotcue.instance)
        if name == "api" and (handle := instance_of(value)):
            return CellType(handle.api)
    raise Unresumable(f"it now uses {name}, which it did not capture when it was made")


def _default(given: dict[str, Any], name: str, node: ast.expr, held: dict[str, CellType]) -> Any:
    if isinstance(node, ast.Constant) and type(node.value) in ATOMS:
        return node.value
    if name in given:
        return given[name]
    if isinstance(node, ast.Name) and node.id in held:
        return held[node.id].cell_contents
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise Unresumable(f"the default of its new parameter {name} is worked out when it is made") from None
