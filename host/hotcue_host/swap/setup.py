"""What an `Initialize` or an `__init__` does, statement by statement, so that new ones can be run alone."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType
from typing import Any

from ..code.effects import Purity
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
from ..state.members import cells_of


@dataclass(eq=False)
class Scope:
    """One function, in which `this` names the object and `api` the game's API."""

    function: FunctionType
    source: Source
    node: Any
    this: str
    api: str | None
    owner: type
    # The arguments that its caller passes.
    passed: dict[str, ast.expr | None]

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

    def spell(self, node: ast.AST) -> str:
        """The same whatever the parameters are called."""
        words = {self.this: "self", self.api: "api"}
        return " ".join(words.get(word, word) for word in spell(node).split(" "))

    def compile(self, body: list[Any], given: dict[str, Any]) -> Any:
        """A function of the object and the API that runs `body`. `given` are other variables."""
        here, names = At(body[0]), (self.this, self.api or "@api", *given)
        key = (
            id(self.function.__code__),
            self.owner.__name__,
            tuple(At(body[-1]).place.values()),
            names,
            spell(body),
        )
        if (code := self.source.compiled.get(key)) is None:
            lowered = Lowering(self.source.routine_of).block(body)
            function = here.function(ast.FunctionDef, self.node.name, names, lowered)
            holder = here(ast.ClassDef, self.owner.__name__, [], [], [function], [])
            module = compile(ast.Module([holder], []), self.source.filename, "exec", dont_inherit=True)
            code = next(code for code in nested_codes(module) if code.co_name == self.node.name)
            code = self.source.compiled[key] = self.source.variant(code, self.function.__code__, None)
        run = FunctionType(code, self.function.__globals__)
        return lambda this, api: run(this, api, *given.values())


@dataclass(eq=False)
class Statement:
    node: Any
    scope: Scope
    # The statement that this is a part of.
    within: Statement | None = None

    @property
    def whole(self) -> Statement:
        return self.within or self

    @cached_property
    def text(self) -> str:
        if isinstance(self.node, ast.AnnAssign) and self.node.value:
            return self.scope.spell(At(self.node)(ast.Assign, [self.node.target], self.node.value))
        return self.scope.spell(self.node)

    @cached_property
    def assigns(self) -> list[str]:
        """The fields that it may assign."""
        stores = (node for node in ast.walk(self.node) if isinstance(getattr(node, "ctx", None), ast.Store))
        return list(dict.fromkeys(filter(None, map(self.scope.field, stores))))

    @cached_property
    def plain(self) -> tuple[str, ast.expr] | None:
        """The field and the value, if it is `self.field = value`."""
        pairs = assignments(self.node)
        name = self.scope.field(pairs[0][0]) if len(pairs) == 1 else None
        return (name, pairs[0][1]) if name else None

    @property
    def value_text(self) -> str:
        return self.scope.spell(self.plain[1]) if self.plain else ""

    @cached_property
    def starts(self) -> str:
        return launch(self.node, self.scope.api)

    def is_constant(self, purity: Purity) -> bool:
        """Whether it gives a field a value that is the same for every instance, and does nothing else."""
        if self.plain is None or names_read(self.plain[1]) & self.scope.variables:
            return False
        return purity.of_nodes([self.plain[1]], self.scope.function.__globals__)

    def filling(self, fields: Collection[str]) -> Statement | None:
        """The part of it that does nothing but set, or add to, these fields."""
        part = _filling(self.node, self.scope, fields)
        if part and any(self.scope.field(node) in fields for node in ast.walk(part)):
            return self if part is self.node else Statement(part, self.scope, self)
        return None

    @property
    def place(self) -> tuple[str, int]:
        return self.scope.source.filename, self.node.lineno


def launch(node: Any, api: str | None = None) -> str:
    """The name of what a statement starts with `api.start` or `api.after`, or else nothing."""
    call = getattr(node, "value", None)
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
        return ""
    receiver, kind = last_name(call.func.value), call.func.attr
    if kind not in ("start", "after") or not (receiver == api or "api" in receiver):
        return ""
    started = call.args[kind == "after" :][:1]
    return " ".join([kind, *(last_name(getattr(each, "func", each)) for each in started)])


def renames(before: dict[str, str], after: dict[str, str]) -> dict[str, str]:
    """Each name that went, with one that came and has the same text. Equal texts pair in order."""
    came = [(name, text) for name, text in after.items() if text and name not in before]
    # A private field's name follows its class's.
    private = {name.partition("__")[2]: name for name in after if name not in before and name[0] == "_"}
    found = {}
    for was, text in before.items():
        if was not in after and was[0] == "_" and "__" in was and was.partition("__")[2] in private:
            found[was] = private[was.partition("__")[2]]
        elif was not in after and (heir := next((entry for entry in came if entry[1] == text), None)):
            came.remove(heir)
            found[was] = heir[0]
    return found


def statements_of(loader: Loader, cls: type, method: str, takes_api: bool) -> list[Statement]:
    """Those of a method, with calls such as `self.reset()` and `super().Initialize(api)` opened up."""
    return list(_opened(loader, cls.__mro__, cls.__mro__, method, [None] * takes_api, ()))


def _opened(
    loader: Loader, mro: Any, bases: Any, name: str, given: list[ast.expr | None], above: tuple[object, ...]
) -> Iterator[Statement]:
    """`given` are the call's arguments after `self`, with None for the API."""
    owner = next((base for base in bases if name in vars(base)), None)
    function: Any = inspect.unwrap(vars(owner)[name]) if owner else None
    source = (
        loader.source_of(function.__code__)
        if type(function) is FunctionType and function not in above
        else None
    )
    node = source.node_of(function.__code__) if source else None
    if not (owner and source and isinstance(node, ast.FunctionDef) and node.args.args):
        return
    this, *others = parameters(node.args)
    passed = dict(zip(others, given, strict=False))
    scope = Scope(
        function, source, node, this, next((n for n in passed if passed[n] is None), None), owner, passed
    )
    for line in node.body:
        call = line.value if isinstance(line, ast.Expr) else None
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and not call.keywords:
            receiver, arguments = call.func.value, list(call.args)
            within: Any = mro if scope.field(call.func) else ()
            if isinstance(receiver, ast.Call) and last_name(receiver.func) == "super":
                within = mro[mro.index(owner) + 1 :]
            elif (base := function.__globals__.get(getattr(receiver, "id", ""))) and any(
                base is each for each in mro
            ):
                within, arguments = base.__mro__, arguments[1:]
            inner = [None if last_name(each) == scope.api else each for each in arguments]
            if opened := list(_opened(loader, mro, within, call.func.attr, inner, (*above, function))):
                yield from opened
                if not any(inner):
                    continue
        if _comes_apart(line, scope):
            pairs = assignments(line)
            yield from (Statement(At(line)(ast.Assign, [target], value), scope) for target, value in pairs)
        elif not (isinstance(call, ast.Constant) or isinstance(line, ast.Pass)):
            yield Statement(line, scope)


def runner(statement: Statement, earlier: list[Statement], known: Collection[str]) -> Any:
    """Runs `statement` alone, after what sets its locals. `known` are the texts of lines that ran before."""
    scope = statement.scope
    # An instance that left early then must not get the line now.
    exits = [
        changed(each.node, body=each.node.body[-1:])
        for each in earlier
        if each.scope is scope and _only_returns(each.node)
    ]
    body = [*exits, statement.node]
    wanted = set().union(*(names_read(node) - names_bound(node) for node in body)) & scope.variables - {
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
    given |= {
        name: each.value if isinstance(each, ast.Constant) else inspect.Parameter.empty
        for name, each in scope.passed.items()
    }
    cells = cells_of(scope.function).items()
    given |= {name: cell.cell_contents for name, cell in cells if name in wanted and name != "__class__"}
    kept = {
        each.plain[1].id: assignments(each.node)[0][0]
        for each in earlier
        if each.scope is scope and each.plain and isinstance(each.plain[1], ast.Name)
    }
    for name in sorted(wanted - {scope.this, scope.api, "__class__"}):
        if name in kept:  # After `self.owner = owner`, the object has what it was really given.
            body.insert(0, At(statement.node).assign(name, changed(kept[name], ctx=ast.Load())))
            wanted.remove(name)
        elif given.get(name, inspect.Parameter.empty) is inspect.Parameter.empty:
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


def _only_returns(node: Any) -> bool:
    return isinstance(node, ast.If) and isinstance(node.body[-1], ast.Return) and not node.orelse


def _comes_apart(line: Any, scope: Scope) -> bool:
    """Whether `a, b = c, d` or `a = b = c` is the same as two assignments."""
    pairs = assignments(line)
    if len(pairs) < 2:
        return False
    if len(line.targets) > 1:
        return isinstance(line.value, ast.Constant)
    targets = {spell(target) for target, _ in pairs}
    return not any(spell(node) in targets for node in ast.walk(line.value))


def _filling(node: Any, scope: Scope, fields: Collection[str]) -> Any:
    if isinstance(node, ast.If | ast.For | ast.Try):
        blocks = {name: getattr(node, name) for name in ("body", "orelse")}
        kept = {
            name: [part for line in block if (part := _filling(line, scope, fields))]
            for name, block in blocks.items()
        }
        handled = (line for handler in getattr(node, "handlers", ()) for line in handler.body)
        if kept == blocks and all(_filling(line, scope, fields) is line for line in handled):
            return node
        if isinstance(node, ast.If) and any(kept.values()):
            return changed(node, body=kept["body"] or [At(node)(ast.Pass)], orelse=kept["orelse"])
        return None
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        fills = isinstance(node.value.func, ast.Attribute) and _root(node.value.func.value, scope) in fields
    else:
        targets = (
            [node.target] if isinstance(node, ast.AugAssign) else [each for each, _ in assignments(node)]
        )
        leaves = [leaf for target in targets for leaf in getattr(target, "elts", [target])]
        is_local = [isinstance(leaf, ast.Name) and is_call_free(node, allow_pure=True) for leaf in leaves]
        fills = bool(leaves) and all(
            local or _root(leaf, scope) in fields for leaf, local in zip(leaves, is_local, strict=True)
        )
    return node if fills else None


def _root(node: Any, scope: Scope) -> str | None:
    """`a`, of `self.a.b[c]`."""
    while isinstance(node, ast.Attribute | ast.Subscript) and not scope.field(node):
        node = node.value
    return scope.field(node)
