"""Questions about syntax trees, and a short way to build them."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Pause = ast.Await | ast.Yield | ast.YieldFrom
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
N = TypeVar("N", bound=ast.AST)

BODIES = frozenset({"body", "orelse", "finalbody", "handlers", "cases"})
# The fields of each kind of statement or clause that hold more of them.
BLOCKS = {
    cls: [name for name in vars(cls)["_fields"] if name in BODIES]
    for cls in (*ast.stmt.__subclasses__(), ast.ExceptHandler, ast.match_case)
}
_SILENT = frozenset({"ctx", "kind", "type_comment", "str"})
PURE_CALLS = frozenset(
    {"range", "enumerate", "zip", "reversed", "sorted", "list", "tuple", "len", "items", "keys", "values"}
)


def spell(node: Any, header_only: bool = False) -> str:
    """A node as words that depend on neither its layout nor the version of Python."""
    words: list[str] = []
    _spell(node, words, BODIES | _SILENT if header_only else _SILENT)
    return " ".join(words)


def _spell(node: Any, words: list[str], skip: frozenset[str] = _SILENT) -> None:
    cls = type(node)
    if cls is ast.Name:
        words.append(node.id)
    elif cls is ast.Constant:
        words.append(repr(node.value))
    elif cls is list:
        for item in node:
            _spell(item, words)
    elif isinstance(node, ast.AST):
        if cls is not ast.Attribute and cls is not ast.Expr:
            words.append(cls.__name__)
        for field in node._fields:
            if field not in skip:
                _spell(getattr(node, field, None), words)
                if cls is ast.Slice:  # Any of its parts may be missing.
                    words.append(":")
        if cls is ast.Call or cls is ast.Tuple or cls is ast.List:
            words.append(")")
    elif node is not None:
        words.append(f".{node}")


def operands(node: ast.AST) -> list[Any]:
    """The expressions that `node` itself evaluates, in order. Blocks and inner scopes are left out."""
    if isinstance(node, ast.Dict):
        return [part for pair in zip(node.keys, node.values, strict=True) for part in pair if part]
    if isinstance(node, Comprehension):
        return [node.generators[0].iter]
    if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.NamedExpr):
        return [node.value] if node.value else []
    if isinstance(node, ast.For | ast.AsyncFor):
        return [node.iter]
    if isinstance(node, ast.With | ast.AsyncWith):
        return [item.context_expr for item in node.items]
    if isinstance(node, ast.Name | ast.Constant | ast.Lambda | Function | ast.ClassDef):
        return []
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr | ast.keyword)]


def pauses(node: ast.AST) -> list[Pause]:
    """The awaits and yields among the operands of `node`, in the order that they are reached."""
    found = [pause for operand in operands(node) for pause in pauses(operand)]
    return [*found, node] if isinstance(node, Pause) else found


def walk_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every node of one function's own code, in source order."""
    for node in nodes:
        yield node
        if not isinstance(node, ast.Lambda | Function | ast.ClassDef):
            yield from walk_scope(ast.iter_child_nodes(node))


def is_call_free(node: ast.AST, *, allow_pure: bool = False) -> bool:
    """Whether evaluating `node` again does nothing but give a value."""
    return not any(
        isinstance(inner, Pause | ast.NamedExpr)
        or (isinstance(inner, ast.Call) and not (allow_pure and last_name(inner.func) in PURE_CALLS))
        for inner in walk_scope([node])
    )


def first_line(node: Definition) -> int:
    """That of its first decorator, from which its code counts lines."""
    return (node.decorator_list[0] if node.decorator_list else node).lineno


def last_name(node: ast.AST) -> str:
    """`c` of `a.b.c`, or of `c`."""
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def names_read(node: ast.AST) -> set[str]:
    """The variables that `node` takes from around it."""
    read, own = set(), set()
    for inner in ast.walk(node):
        if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Load):
            read.add(inner.id)
        elif isinstance(inner, ast.AugAssign) and isinstance(inner.target, ast.Name):
            read.add(inner.target.id)
        elif isinstance(inner, ast.comprehension):
            own |= names_bound(inner.target)
        elif isinstance(inner, ast.Lambda):
            own |= set(parameters(inner.args)) - names_read(inner.args)
    return read - own


def names_bound(node: ast.AST) -> set[str]:
    found = set()
    for inner in walk_scope([node]):
        if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
            found.add(inner.id)
        elif isinstance(inner, ast.alias):
            found.add(inner.asname or inner.name.partition(".")[0])
        elif isinstance(inner, Function | ast.ClassDef | ast.MatchAs | ast.MatchStar | ast.ExceptHandler):
            found.add(inner.name or "")
    return found


def parameters(arguments: ast.arguments) -> dict[str, ast.expr | None]:
    """Each parameter's name, with its default if it has one."""
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [
        *[None] * (len(positional) - len(arguments.defaults)),
        *arguments.defaults,
        *arguments.kw_defaults,
    ]
    found = {
        arg.arg: default for arg, default in zip([*positional, *arguments.kwonlyargs], defaults, strict=True)
    }
    return found | {arg.arg: None for arg in (arguments.vararg, arguments.kwarg) if arg}


def assignments(node: ast.AST) -> list[tuple[ast.expr, ast.expr]]:
    """The (target, value) pairs of a plain assignment, with `a, b = 1, 2` taken apart."""
    if isinstance(node, ast.AnnAssign):
        return [(node.target, node.value)] if node.value else []
    if not isinstance(node, ast.Assign):
        return []
    target, value = node.targets[0], node.value
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
        return list(zip(target.elts, value.elts, strict=True))
    return [(target, value) for target in node.targets]


def changed(node: N, **fields: Any) -> N:
    """A copy of one node. Trees are shared, and never altered."""
    twin = type(node).__new__(type(node))
    twin.__dict__ = vars(node) | fields
    return twin


class At:
    """Builds nodes that all stand at the place of another, so that line numbers stay true."""

    def __init__(self, node: Any, *, point: bool = False) -> None:
        self.place = {
            "lineno": node.lineno,
            "col_offset": 0 if point else node.col_offset,
            "end_lineno": node.lineno if point else node.end_lineno,
            "end_col_offset": 0 if point else node.end_col_offset,
        }

    def __call__(self, cls: type[N], *fields: Any) -> N:
        return cls(*fields, **self.place)

    def value(self, value: Any) -> Any:
        """`value` if it is a node, the variable that a string names, or else a constant."""
        if isinstance(value, str):
            return self(ast.Name, value, ast.Load())
        return value if isinstance(value, ast.AST) else self(ast.Constant, value)

    def target(self, name: str) -> ast.Name:
        return self(ast.Name, name, ast.Store())

    def assign(self, name: str, value: Any) -> ast.Assign:
        return self(ast.Assign, [self.target(name)], self.value(value))

    def keep(self, name: str, value: Any) -> ast.NamedExpr:
        return self(ast.NamedExpr, self.target(name), self.value(value))

    def call(self, function: Any, *arguments: Any) -> ast.Call:
        return self(ast.Call, self.value(function), [self.value(argument) for argument in arguments], [])

    def when(self, test: Any, body: list[ast.stmt], orelse: Iterable[ast.stmt] = ()) -> ast.If:
        return self(ast.If, self.value(test), body, list(orelse))

    def function(self, cls: type[N], name: str, names: Iterable[str], body: list[Any]) -> N:
        arguments = ast.arguments([], [self(ast.arg, name) for name in names], None, [], [], None, [])
        return self(cls, name, arguments, body, [])
