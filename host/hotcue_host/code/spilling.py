"""Keeps what an expression has worked out before an `await` in hidden locals, and reads it back."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Container
from typing import Any

from .routine import Step
from .syntax import At, Comprehension, Pause, changed, last_name, operands, pauses, spell

RECEIVED = "@received"
# Begins the role of a hidden local that holds what a field was when a loop began.
BEGAN = "began "
_SYNTAX_ONLY = (ast.Starred, ast.keyword, ast.FormattedValue, ast.JoinedStr, ast.Slice)


class Unresumable(Exception):
    """A script cannot be taken up at this place. The message says why."""


class Spilling:
    """Rewrites the expressions of one step.

    With `at`, the result is the rest of the evaluation after that pause. Hidden locals are named by the
    text of their expression, so one that an edit has changed is not in `kept`, and is worked out anew.
    """

    def __init__(self, step: Step, at: Pause | None = None, kept: Container[str] = ()) -> None:
        self.step, self.at, self.kept = step, at, kept
        self._uses: Counter[str] = Counter()

    def rewrite(self, node: Any) -> Any:
        new = self._rewrite(node)
        if isinstance(node, ast.YieldFrom) and isinstance(new, ast.YieldFrom):
            # From 3.15, Python goes through a list with no iterator, and its place could not be read.
            return changed(new, value=At(node).call("@delegate", new.value))
        return new

    def _rewrite(self, node: Any) -> Any:
        if self.at and node is self.at:
            for operand in operands(node):
                self.rewrite(operand)  # Only so that later hidden locals get the same names.
            return At(node).value(RECEIVED)
        children = operands(node)
        waits = [pauses(child) for child in children]
        if not any(waits):
            return node
        last = max(index for index, found in enumerate(waits) if found)
        here = next((index for index, found in enumerate(waits) if self.at in found), -1)
        if isinstance(node, Comprehension):
            # Its iterable may not assign to hidden locals, so only a bare await can be taken up there.
            if here >= 0 and pauses(node) != children:
                raise Unresumable("it waits inside a comprehension")
            first = (
                changed(node.generators[0], iter=self.rewrite(children[0]))
                if here >= 0
                else node.generators[0]
            )
            return changed(node, generators=[first, *node.generators[1:]])
        chooses = isinstance(node, ast.BoolOp | ast.IfExp)
        new = [
            self._spill(child, index < here, child is getattr(node, "func", None))
            if index < last and not chooses
            else self.rewrite(child)
            for index, child in enumerate(children)
        ]
        if here > 0 and isinstance(node, ast.IfExp):
            return new[here]
        if here > 0 and isinstance(node, ast.BoolOp):
            return changed(node, values=new[here:]) if new[here + 1 :] else new[here]
        if here > 1 and isinstance(node, ast.Compare):
            return changed(node, left=new[here - 1], ops=node.ops[here - 1 :], comparators=new[here:])
        return _with_operands(node, children, new)

    def _spill(self, node: Any, done: bool, is_callee: bool = False) -> Any:
        if isinstance(node, ast.Constant) or (is_callee and isinstance(node, ast.Name)):
            return node
        if is_callee and isinstance(node, ast.Attribute):
            # The method is looked up again, which finds its new code.
            return changed(node, value=self._spill(node.value, done, isinstance(node.value, ast.Name)))
        if isinstance(node, _SYNTAX_ONLY) or type(node).__name__ == "Interpolation":
            children = operands(node)
            return _with_operands(node, children, [self._spill(child, done) for child in children])
        text = spell(node)
        self._uses[text] += 1
        name = self.step.local(f"{self._uses[text]} {text}")
        value = self.rewrite(node)
        if done and name in self.kept:
            return At(node).value(name)
        if done and pauses(node):
            raise Unresumable("an earlier await in the same statement was edited")
        return At(node).keep(name, value)


def with_fields(step: Step, node: Any, recall: Callable[[Any, str], bool] | None = None) -> Any:
    """A loop's items, with each field that they read put in a hidden local, or else recalled from that."""

    def rewrite(node: Any, is_number: bool, is_opened: bool = False) -> Any:
        if isinstance(node, ast.Attribute):
            name, here = step.local(BEGAN + spell(node)), At(node)
            if is_opened or any(last_name(each).isupper() for each in ast.walk(node)):
                # To hold a container is not to hold what was in it, and constants need no holding.
                return node
            return here.value(name) if recall and recall(node, name) else here.keep(name, node)
        callee, parts = getattr(node, "func", None), [] if isinstance(node, Comprehension) else operands(node)
        name, index = last_name(callee) if callee else "", getattr(node, "slice", None)
        opens = isinstance(node, ast.Subscript | ast.Starred) or name in ("len", "list", "sorted", "tuple")
        opens |= isinstance(node, ast.BinOp) and not is_number
        new = [
            rewrite(
                part,
                is_number or name == "range" or part is index,
                part is callee or (opens and part is not index),
            )
            for part in parts
        ]
        return _with_operands(node, parts, new)

    return rewrite(node, False)


def _with_operands(node: Any, old: list[Any], new: list[Any]) -> Any:
    swap = {id(before): after for before, after in zip(old, new, strict=True)}
    fields = {
        name: [swap.get(id(item), item) for item in value]
        if isinstance(value, list)
        else swap.get(id(value), value)
        for name, value in ast.iter_fields(node)
    }
    return changed(node, **fields)
