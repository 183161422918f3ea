"""Which lines above a script's place go into making a value, and which of those may be run in a swap."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from inspect import CO_OPTIMIZED
from typing import Any

from ..code.routine import AFTER, Step
from ..code.source import Source
from ..code.spilling import Unresumable, with_fields
from ..code.syntax import (
    PURE_CALLS,
    At,
    Function,
    Pause,
    assignments,
    is_call_free,
    last_name,
    names_bound,
    names_read,
    operands,
    spell,
    walk_scope,
)
from .branches import OTHER, sides
from .frames import Site

_FRESH = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp
_CHANGING = frozenset(
    "append extend insert add update setdefault remove discard pop popitem clear sort reverse".split()  # noqa: SIM905
)
_ITERATING = ("cycle", "chain", "islice", "pairwise", "product", "zip_longest")
_NOT_PLAY = ("<", "__init__", "Initialize")
_OF_TEXT = ("split", "splitlines", "strip", "upper", "lower")


def setting(
    site: Site, missing: set[str], kept: Set[str], notes: list[tuple[int, str]]
) -> Iterator[ast.stmt]:
    """The lines above `site` that give those of the `missing` variables that the rest of it needs."""
    routine, outline, path = site.routine, site.routine.outline, site.path
    passed = routine.steps[: path[-1].index + (site.place.pause == AFTER)] if site.place else []
    wanted = set(_read_first(site, missing))
    if not wanted:
        return
    found: list[ast.stmt] = []
    side = sides(outline, path[-1].index) if passed else ()
    passed = [step for step in passed if side[step.index] != OTHER]
    own = missing & _containers(step.node for step in passed)
    for step in reversed(passed):
        names = wanted & set(outline[step.index].bound)
        for part in _own_parts(step) if (filled := wanted & own) else ():
            names |= filled & _changed_by(part)
            if not _is_plain(step.node, own):
                notes += [
                    (part.lineno, f"the new {name} is made without this line")
                    for name in sorted(filled & _handed_on(part))
                ]
        if not names:
            continue
        # The statement itself, or the block off the script's path that holds it.
        line = next((outer for outer in step.path() if outer not in path[:-1]), None)
        if line is None or not _is_plain(line.node, own):
            raise Unresumable(
                f"later lines need {min(names)}, and a line above that makes it cannot safely be run"
            )
        if line.node not in found:
            found.insert(0, line.node)
            wanted |= names_read(line.node) & missing
    here = At(routine.node)
    for name in sorted(wanted & routine.parameters.keys() | (wanted & set(site.code.co_freevars))):
        default = routine.parameters.get(name)
        if default is None or not is_call_free(default):
            raise Unresumable(f"it now needs {name}, which it was never given")
        yield here.assign(name, default)
    for node in found:
        if names_bound(node) & kept:
            raise Unresumable("a new line above it sets both new variables and ones that it already has")
        yield At(node)(ast.Assign, [node.target], node.value) if isinstance(node, ast.AnnAssign) else node


def _read_first(site: Site, names: set[str]) -> Iterator[str]:
    """Those of `names` that the rest of the routine may read before it has set them."""
    steps, outline, place, path = site.routine.steps, site.routine.outline, site.place, site.path
    first = place.step if place else 0
    loop = next((step for step in path[:-1] if step.kind in ("For", "While")), None)
    unset = set(names)
    for step in [*steps[first:], *(steps[loop.index : first] if loop else ())]:
        if place and place.pause == AFTER and path[-1] in step.path() and step.index >= first:
            continue
        yield from unset & {name for part in _own_parts(step) for name in names_read(part)}
        if step.parent is None or step.parent in path:
            unset -= set(outline[step.index].bound)


def _own_parts(step: Step) -> list[Any]:
    """Its syntax, without the steps that it holds."""
    node = step.node
    if step.is_clause:
        return list(filter(None, [getattr(node, "guard", None), getattr(node, "type", None)]))
    return operands(node) if step.body or step.kind == "Match" else [node]


def _containers(lines: Iterable[ast.AST]) -> set[str]:
    """The variables that are given a list, dict or set of their own, rather than one that play has."""
    return {
        target.id
        for line in lines
        for target, value in assignments(line)
        if isinstance(target, ast.Name)
        and isinstance(value, _FRESH | ast.BinOp | ast.IfExp)
        and any(isinstance(node, _FRESH) for node in ast.walk(value))
    }


def _changed_by(line: ast.AST) -> set[str]:
    """The variables whose containers `line` changes."""
    nodes = list(ast.walk(line))
    stores = (
        node for node in nodes if isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load)
    )
    methods = (node for node in nodes if isinstance(node, ast.Attribute) and node.attr in _CHANGING)
    return set(map(_root, (*stores, *methods)))


def _handed_on(line: ast.AST) -> set[str]:
    """The variables that `line` gives another name, or gives to a call that could change them."""
    calls = (
        node
        for node in ast.walk(line)
        if isinstance(node, ast.Call) and last_name(node.func) not in PURE_CALLS
    )
    given = [each for call in calls for each in (*call.args, *(keyword.value for keyword in call.keywords))]
    given += [value for _, value in assignments(line)]
    return {each.id for each in given if isinstance(each, ast.Name)}


def _is_plain(node: Any, own: set[str]) -> bool:
    """Whether it does no more than set variables and fill the containers `own`, with no other call."""
    if isinstance(node, Function):
        return not node.decorator_list and is_call_free(node.args) and not _changed_by(node) & own
    if isinstance(node, ast.If | ast.For):
        head = (
            is_call_free(node.test) if isinstance(node, ast.If) else is_call_free(node.iter, allow_pure=True)
        )
        return head and all(_is_plain(line, own) for line in (*node.body, *node.orelse))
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


def items_again(source: Source, loop: Step, old: str, began: Mapping[str, str], renewed: Set[str]) -> Any:
    """The items of a loop as they would have been when it began, or None if that cannot be known.

    `old` is their text before the edit. `began` has the old name of each hidden local that holds a field.
    """
    items, recalled = loop.node.iter, set()
    inner, functions = {"self", *names_bound(items)}, {code.co_name for code in source.codes.values()}
    played = _changed_in_play(source, loop.node) - inner

    def recall(field: Any, name: str) -> bool:
        # What it held has taken the edit too if it is itself renewed. A property has to be asked again.
        is_current = began.get(name) in renewed or not names_any(field, {*renewed, *functions})
        if name in began and spell(field) in old and is_current:
            recalled.add(field)
        return field in recalled

    def is_steady(node: Any) -> bool:
        if not isinstance(node, ast.Name | ast.Attribute):
            parts, callee = ast.iter_child_nodes(node), getattr(node, "func", None)
            return all(is_steady(getattr(part, "value", part) if part is callee else part) for part in parts)
        names = set(map(last_name, ast.walk(node))) - {"", *inner}
        # A field of anything else may be the game's, and change at any time.
        is_own = len(names) < 2 or any(name.isupper() or name in renewed for name in names)
        return node in recalled or spell(node) not in old or (is_own and played.isdisjoint(names))

    again = with_fields(loop, items, recall)
    return again if _is_repeatable(items, renewed) and is_steady(items) else None


def _changed_in_play(source: Source, loop: ast.For) -> set[str]:
    """The variables and fields that the code could assign or alter while `loop` is under way."""
    wanted, found = set(map(last_name, ast.walk(loop.iter))), names_bound(loop)
    fields = {node.attr for node in ast.walk(loop.iter) if isinstance(node, ast.Attribute)}
    codes = (
        code for code in source.codes.values() if code.co_flags & CO_OPTIMIZED and wanted & {*code.co_names}
    )
    functions = (source.node_of(code) for code in codes if not code.co_name.startswith(_NOT_PLAY))
    for node in (node for scope in (loop, *filter(None, functions)) for node in ast.walk(scope)):
        found.update(node.names if isinstance(node, ast.Global) else ())
        # A loop straight through a container has followed what was done to it.
        if isinstance(node, ast.Attribute) and node.attr in _CHANGING and not last_name(loop.iter):
            found.add(last_name(node.value))
        elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            # `self.lines = lines` does nothing to the variable.
            found |= {node.attr} & fields if isinstance(node, ast.Attribute) else {last_name(node.value)}
    return found


def names_any(node: ast.AST, names: Collection[str]) -> bool:
    return any(last_name(inner) in names for inner in ast.walk(node))


def _is_repeatable(items: ast.expr, renewed: Collection[str]) -> bool:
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
