"""What an `Initialize` or an `__init__` does, statement by statement, so that new ones can be run alone."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from types import FunctionType
from typing import Any

import hotcue

from ..code.loader import Loader
from ..code.lowering import Lowering
from ..code.source import Source, nested_codes
from ..code.syntax import (
    At,
    assignments,
    changed,
    is_call_free,
    last_name,
    names_bound,
    names_read,
    parameters,
    spell,
)
from ..errors import HotcueError

_PURE_MODULES = ("builtins", "collections", "math")
_IMPURE = ("open", "print", "input", "id", "next", "exec", "eval")


@dataclass(eq=False)
class Scope:
    """One function, in which `this` names the object and `api` the game's API."""

    function: FunctionType
    source: Source
    node: Any
    this: str
    api: str | None
    owner: type

    @cached_property
    def variables(self) -> set[str]:
        code = self.function.__code__
        return {*code.co_varnames, *code.co_cellvars, *code.co_freevars}

    def field(self, node: ast.AST) -> str | None:
        """`name`, if `node` is `self.name`."""
        if not (isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == self.this):
            return None
        is_private = node.attr[:2] == "__" != node.attr[-2:]
        return f"_{self.owner.__name__.lstrip('_')}" * is_private + node.attr

    def compile(self, body: list[Any], given: dict[str, Any]) -> Any:
        """A function of the object and the API that runs `body`. `given` are other variables."""
        here, names = At(body[0]), [self.this, self.api or "@api", *given]
        function = here.function(
            ast.FunctionDef, self.node.name, names, Lowering(self.source.routine_of).block(body)
        )
        holder = here(ast.ClassDef, self.owner.__name__, [], [], [function], [])
        module = compile(ast.Module([holder], []), self.source.filename, "exec", dont_inherit=True)
        code = next(code for code in nested_codes(module) if code.co_name == self.node.name)
        code = self.source.variant(code, self.function.__code__, None)
        run = FunctionType(code, self.function.__globals__)
        return lambda this, api: run(this, api, *given.values())


@dataclass(eq=False)
class Statement:
    node: Any
    scope: Scope
    text: str = field(init=False)

    def __post_init__(self) -> None:
        self.text = spell(self.node)

    @cached_property
    def assigns(self) -> list[str]:
        """The fields that it may assign."""
        stores = (node for node in ast.walk(self.node) if isinstance(getattr(node, "ctx", None), ast.Store))
        return list(dict.fromkeys(filter(None, map(self.scope.field, stores))))

    @property
    def plain(self) -> tuple[str, ast.expr] | None:
        """The field and the value, if it is `self.field = value`."""
        pairs = assignments(self.node)
        name = self.scope.field(pairs[0][0]) if len(pairs) == 1 else None
        return (name, pairs[0][1]) if name else None

    @property
    def value_text(self) -> str:
        return spell(self.plain[1]) if self.plain else ""

    @property
    def starts(self) -> bool:
        call = getattr(self.node, "value", None)
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
            return False
        receiver = last_name(call.func.value)
        return call.func.attr in ("start", "after") and (receiver == self.scope.api or "api" in receiver)

    def is_constant(self, loader: Loader) -> bool:
        """Whether it gives a field a value that is the same for every instance, and does nothing else."""
        if self.plain is None or names_read(self.plain[1]) & self.scope.variables:
            return False
        calls = (node.func for node in ast.walk(self.plain[1]) if isinstance(node, ast.Call))
        return all(_is_pure(_named(callee, self.scope.function), loader) for callee in calls)

    def only_fills(self, fields: Collection[str]) -> bool:
        """Whether it does nothing but set, or add to, these fields."""
        return _only_fills(self.node, self.scope, fields) and any(map(fields.__contains__, self._mentions()))

    def _mentions(self) -> Iterator[str | None]:
        return map(self.scope.field, ast.walk(self.node))

    @property
    def place(self) -> tuple[str, int]:
        return self.scope.source.filename, self.node.lineno


def statements_of(loader: Loader, cls: type, method: str, takes_api: bool) -> list[Statement]:
    """Those of a method, with calls such as `self.reset()` and `super().Initialize(api)` opened up."""
    return list(_opened(loader, cls.__mro__, cls.__mro__, method, takes_api, ()))


def _opened(
    loader: Loader, mro: Any, bases: Any, name: str, takes_api: bool, above: tuple[object, ...]
) -> Iterator[Statement]:
    owner = next((base for base in bases if name in vars(base)), None)
    function = inspect.unwrap(vars(owner)[name]) if owner else None
    source = type(function) is FunctionType and function not in above and loader.source_of(function.__code__)
    node = source and source.node_of(function.__code__)  # type: ignore[union-attr]
    if not (source and isinstance(node, ast.FunctionDef) and node.args.args):
        return
    names = list(parameters(node.args))
    scope = Scope(function, source, node, names[0], names[1] if takes_api and names[1:] else None, owner)  # type: ignore[arg-type]
    for line in node.body:
        call = line.value if isinstance(line, ast.Expr) else None
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
            given, receiver = [last_name(argument) for argument in call.args], call.func.value
            is_super = isinstance(receiver, ast.Call) and last_name(receiver.func) == "super"
            if is_super or (scope.field(call.func) and given in ([], [scope.api]) and not call.keywords):
                within = mro[mro.index(owner) + 1 :] if is_super else mro
                passes_api = given == [scope.api]
                if inner := list(
                    _opened(loader, mro, within, call.func.attr, passes_api, (*above, function))
                ):
                    yield from inner
                    continue
        if (
            isinstance(line, ast.Assign | ast.AnnAssign)
            and len(pairs := assignments(line)) > 1
            and is_call_free(line)
        ):
            yield from (Statement(At(line)(ast.Assign, [target], value), scope) for target, value in pairs)
        elif not (isinstance(call, ast.Constant) or isinstance(line, ast.Pass)):
            yield Statement(line, scope)


def runner(statement: Statement, earlier: list[Statement], known: Collection[str]) -> Any:
    """Runs `statement` alone, after what sets its locals. `known` are the texts of lines that ran before."""
    scope, body = statement.scope, [statement.node]
    wanted = (names_read(statement.node) - names_bound(statement.node)) & scope.variables - {
        scope.this,
        scope.api,
    }
    for other in reversed(earlier):
        if other.scope is scope and wanted & names_bound(other.node):
            is_definition = isinstance(
                other.node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Import | ast.ImportFrom
            )
            if other.assigns or not (is_definition or is_call_free(other.node) or other.text not in known):
                break
            body.insert(0, other.node)
            wanted = (wanted | names_read(other.node) & scope.variables) - names_bound(other.node)
    given = {name: item.default for name, item in inspect.signature(scope.function).parameters.items()}
    cells = zip(scope.function.__code__.co_freevars, scope.function.__closure__ or (), strict=True)
    given |= {name: cell.cell_contents for name, cell in cells if name in wanted and name != "__class__"}
    for name in sorted(wanted - {scope.this, scope.api, "__class__"}):
        if given.get(name, inspect.Parameter.empty) is inspect.Parameter.empty:
            cause = (
                f"live objects need this line, and it uses {name}, which they no longer have. "
                f"Work the value out in this line, give {name} a default, or set the field in Migrate."
            )
            raise HotcueError(cause, *statement.place)
    return scope.compile(
        body, {name: given[name] for name in sorted(wanted & given.keys() - {scope.this, scope.api})}
    )


def evaluator(statement: Statement) -> Any:
    """Gives the value of a constant statement."""
    assert statement.plain
    return statement.scope.compile([changed(At(statement.node)(ast.Return), value=statement.plain[1])], {})


def _only_fills(node: Any, scope: Scope, fields: Collection[str]) -> bool:
    if isinstance(node, ast.If | ast.For | ast.Try):
        blocks = [
            *node.body,
            *node.orelse,
            *(line for each in getattr(node, "handlers", ()) for line in each.body),
        ]
        return all(_only_fills(line, scope, fields) for line in blocks)
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return isinstance(node.value.func, ast.Attribute) and _root(node.value.func.value, scope) in fields
    targets = (
        [node.target] if isinstance(node, ast.AugAssign) else [target for target, _ in assignments(node)]
    )
    leaves = [leaf for target in targets for leaf in getattr(target, "elts", [target])]
    return bool(leaves) and all(isinstance(leaf, ast.Name) or _root(leaf, scope) in fields for leaf in leaves)


def _root(node: Any, scope: Scope) -> str | None:
    """`a`, of `self.a.b[c]`."""
    while isinstance(node, ast.Attribute | ast.Subscript) and not scope.field(node):
        node = node.value
    return scope.field(node)


def _named(node: ast.AST, function: FunctionType) -> Any:
    if isinstance(node, ast.Name):
        return function.__globals__.get(node.id, function.__builtins__.get(node.id))
    return getattr(_named(node.value, function), node.attr, None) if isinstance(node, ast.Attribute) else None


def _is_pure(callee: Any, loader: Loader) -> bool:
    module = str(getattr(callee, "__module__", ""))
    if isinstance(callee, type) and module.startswith(loader.prefix):
        return True
    return callee is hotcue.tunable or (module in _PURE_MODULES and callee.__name__ not in _IMPURE)
