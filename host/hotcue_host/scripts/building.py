"""Which lines above a script's place go into making a value, and which of those may be run in a swap."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable
from typing import Any

from ..code.syntax import PURE_CALLS, Function, Pause, assignments, is_call_free, last_name, walk_scope

_FRESH = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp
_CHANGING = frozenset(
    "append extend insert add update setdefault remove discard pop popitem clear sort reverse".split()  # noqa: SIM905
)
_ITERATING = ("cycle", "chain", "islice", "pairwise", "product", "zip_longest")
_OF_TEXT = ("split", "splitlines", "strip", "upper", "lower")


def containers(lines: Iterable[ast.AST]) -> set[str]:
    """The variables that are given a list, dict or set of their own, rather than one that play has."""
    return {
        target.id
        for line in lines
        for target, value in assignments(line)
        if isinstance(target, ast.Name)
        and isinstance(value, _FRESH | ast.BinOp | ast.IfExp)
        and any(isinstance(node, _FRESH) for node in ast.walk(value))
    }


def changed_by(line: ast.AST) -> set[str]:
    """The variables whose containers `line` changes."""
    nodes = list(ast.walk(line))
    stores = (
        node for node in nodes if isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load)
    )
    methods = (node for node in nodes if isinstance(node, ast.Attribute) and node.attr in _CHANGING)
    return set(map(_root, (*stores, *methods)))


def handed_on(line: ast.AST) -> set[str]:
    """The variables that `line` gives another name, or gives to a call that could change them."""
    calls = (
        node
        for node in ast.walk(line)
        if isinstance(node, ast.Call) and last_name(node.func) not in PURE_CALLS
    )
    given = [each for call in calls for each in (*call.args, *(keyword.value for keyword in call.keywords))]
    given += [value for _, value in assignments(line)]
    return {each.id for each in given if isinstance(each, ast.Name)}


def is_plain(node: Any, own: set[str]) -> bool:
    """Whether it does no more than set variables and fill the containers `own`, with no other call."""
    if isinstance(node, Function):
        return not node.decorator_list and is_call_free(node.args) and not changed_by(node) & own
    if isinstance(node, ast.If | ast.For):
        head = (
            is_call_free(node.test) if isinstance(node, ast.If) else is_call_free(node.iter, allow_pure=True)
        )
        return head and all(is_plain(line, own) for line in (*node.body, *node.orelse))
    if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
        fills = (
            isinstance(call.func, ast.Attribute) and call.func.attr in _CHANGING and _root(call.func) in own
        )
        return fills and all(map(is_call_free, ast.iter_child_nodes(call)))
    if isinstance(node, ast.Delete):
        return all(_root(target) in own for target in node.targets) and is_call_free(node)
    targets = (
        [node.target] if isinstance(node, ast.AugAssign) else [target for target, _ in assignments(node)]
    )
    names = (name for target in targets for name in getattr(target, "elts", [target]))
    return (
        bool(targets)
        and all(isinstance(name, ast.Name) or _root(name) in own for name in names)
        and is_call_free(node)
    )


def is_repeatable(items: ast.expr, renewed: Collection[str]) -> bool:
    """Whether a loop's items can be worked out again."""

    def is_pure(callee: Any) -> bool:
        # A method of a constant is taken for a string's. Any other might be `slime.split()`.
        owner = getattr(callee, "value", callee)
        is_text = (
            isinstance(owner, ast.Constant | ast.Call)
            or last_name(owner) in renewed
            or last_name(owner).isupper()
        )
        return last_name(callee) in (*PURE_CALLS, *_ITERATING, *_OF_TEXT * is_text)

    return not any(
        isinstance(node, Pause | ast.NamedExpr) or (isinstance(node, ast.Call) and not is_pure(node.func))
        for node in walk_scope([items])
    )


def _root(node: Any) -> str:
    """`a` of `a[b].append`. What has other attributes on the way is no builtin container."""
    node = node.value if isinstance(node, ast.Attribute) and node.attr in _CHANGING else node
    while isinstance(node, ast.Subscript):
        node = node.value
    return getattr(node, "id", "")
