"""A function that can be suspended, seen as a numbered list of steps."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from .syntax import (
    Function,
    Pause,
    assignments,
    changed,
    last_name,
    names_bound,
    names_read,
    parameters,
    pauses,
    spell,
)

BEFORE, AFTER = -1, -2


class Place(NamedTuple):
    """Where a routine waits: at a step's nth pause, or `BEFORE` or `AFTER` the step."""

    step: int
    pause: int


@dataclass(eq=False, slots=True)
class Step:
    """A statement, or a clause of one: `else`, `except`, `finally` or `case`."""

    index: int
    kind: str
    node: Any
    parent: Step | None
    body: list[ast.stmt] = field(default_factory=list)
    pauses: list[Pause] = field(default_factory=list)
    # As variants have it. Each place compiles all that follows it, so they share this.
    lowered: list[ast.stmt] | None = None

    @property
    def is_clause(self) -> bool:
        return self.kind.islower()

    def path(self) -> list[Step]:
        """From the outermost step that holds this one, down to this one."""
        return [*(self.parent.path() if self.parent else ()), self]

    def local(self, role: str) -> str:
        """The name of a hidden local, which holds what would otherwise be on the unreadable value stack."""
        return f"@{self.index}:{role}"


class Line(NamedTuple):
    """A step as plain data: all that is needed to find it again in edited code, even from a save."""

    kind: str
    text: str
    parent: int
    awaited: tuple[str, ...] = ()
    assigns: tuple[tuple[str, str], ...] = ()
    bound: tuple[str, ...] = ()


class Past(NamedTuple):
    """Where a routine began its present wait, in a version that had lines which have since been cut."""

    outline: tuple[Line, ...]
    place: Place


class Routine:
    def __init__(self, node: Function) -> None:
        self.node = node
        self.steps: list[Step] = []
        self.step_of: dict[ast.AST, Step] = {}
        # By a place in an earlier outline, where that is in this one.
        self.matches: dict[object, Any] = {}
        self._add_block(node.body, None)

    def _add(self, kind: str, node: Any, parent: Step | None, body: list[ast.stmt]) -> Step:
        step = Step(len(self.steps), kind, node, parent, body)
        self.steps.append(step)
        self._add_block(body, step)
        return step

    def _add_block(self, block: list[ast.stmt], parent: Step | None) -> None:
        for node in block:
            body = [] if isinstance(node, Function | ast.ClassDef) else getattr(node, "body", [])
            step = self.step_of[node] = self._add(type(node).__name__, node, parent, body)
            step.pauses = pauses(node)
            for kind, clause, body in _clauses(node):
                self._add(kind, clause, step, body)

    @cached_property
    def outline(self) -> tuple[Line, ...]:
        return tuple(map(_line, self.steps))

    @cached_property
    def loops(self) -> list[tuple[Step, set[str]]]:
        """Each `for`, with the variables that its items read."""
        return [(step, names_read(step.node.iter)) for step in self.steps if step.kind == "For"]

    @cached_property
    def parameters(self) -> dict[str, ast.expr | None]:
        return parameters(self.node.args)

    @cached_property
    def _pauses(self) -> dict[object, list[Place]]:
        found: dict[object, list[Place]] = {}
        for step in self.steps:
            for number, pause in enumerate(step.pauses):
                position = pause.lineno, pause.end_lineno, pause.col_offset, pause.end_col_offset
                found.setdefault(position, []).append(Place(step.index, number))
        return found

    def pause_at(self, position: tuple[int | None, ...]) -> Place | None:
        """The pause that has this entry of `co_positions()`."""
        found = self._pauses.get(position, [])
        return found[0] if len(found) == 1 else None

    def statement_at(self, position: tuple[int | None, ...]) -> Step | None:
        """The innermost statement in which this entry of `co_positions()` begins."""
        inside = (step for step in reversed(self.steps) if not step.is_clause and covers(step.node, position))
        return next(inside, None)


def covers(node: Any, position: tuple[int | None, ...]) -> bool:
    start = (position[0] or 0, position[2] or 0)
    return bool((node.lineno, node.col_offset) <= start < (node.end_lineno, node.end_col_offset))


def _clauses(node: Any) -> Iterator[tuple[str, Any, list[ast.stmt]]]:
    for handler in getattr(node, "handlers", ()):
        yield "except", handler, handler.body
    for case in getattr(node, "cases", ()):
        yield "case", case, case.body
    for kind, block in (("else", "orelse"), ("finally", "finalbody")):
        if body := getattr(node, block, None):
            yield kind, None, body


def _line(step: Step) -> Line:
    is_block = bool(step.body or step.kind == "Match")
    text = spell(step.node, header_only=is_block) if step.node else step.kind
    awaited = tuple(last_name(getattr(pause.value, "func", pause.value)) for pause in step.pauses)  # type: ignore[arg-type]
    pairs = [(step.node.target, step.node.iter)] if step.kind == "For" else assignments(step.node)
    assigns = tuple((target.id, spell(value)) for target, value in pairs if isinstance(target, ast.Name))
    if step.kind == "For":
        assigns += (("@iterable", spell(step.node.iter)),)
    head = (
        changed(step.node, body=[], orelse=[], finalbody=[], handlers=[], cases=[])
        if is_block and step.node
        else step.node
    )
    bound = tuple(sorted(names_bound(head) - {""})) if head else ()
    return Line(step.kind, text, step.parent.index if step.parent else -1, awaited, assigns, bound)
