"""Works out, once for each site, how to take up a frame there in new code."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from inspect import CO_COROUTINE, CO_ITERABLE_COROUTINE
from itertools import pairwise, repeat, takewhile
from operator import call
from types import CellType, CodeType, FunctionType, GeneratorType
from typing import Any

from ..code.routine import AFTER, BEFORE, Line, Past, Place
from ..code.spilling import BEGAN, Unresumable
from ..code.syntax import (
    At,
    Function,
    assignments,
    changed,
    names_bound,
    names_read,
    pauses,
)
from .building import items_again, names_any, setting
from .frames import Site
from .matching import Match, is_distinctive, lost_cleanups, recall
from .support import Awaiting
from .variants import compile_variant, shared_names

# The role of a hidden local that marks a block whose clean-up has run already.
LEFT = "left"
_HOLDERS = ast.Name | ast.Attribute | ast.Subscript | ast.NamedExpr
_ENDS_AS_IT_BEGAN = "a script waits here, and that wait ends as it began"


class Resumption:
    """From a place in the `old` outline, with the locals `names` and `cells`, into the routine at `start`.

    `renewed` names the constants and fields that the edit gave new values.
    """

    def __init__(
        self,
        old: Sequence[Line] | None,
        place: Place | None,
        start: Site,
        names: Collection[str],
        cells: Collection[str],
        renewed: Collection[str] = (),
        past: Past | None = None,
    ) -> None:
        self.notes: list[tuple[int, str]] = []
        # The old names of the iterators that it replaces, which should come to it with their old items.
        self.outdated: set[str] = set()
        self._start, self._new, self._old = start, start.routine.outline, old or start.routine.outline
        key, matches = (tuple(self._old), place, past), start.routine.matches
        if place and key not in matches:
            matches[key] = recall(self._old, place, self._new, past)
        found: Match | None = matches.get(key)
        self._steps, self._place = (found.steps, place) if found else ({}, None)
        at, cut = (found.place, found.past) if found else (None, None)
        self.site = Site(start.source, start.code, start.routine, at, cut)
        self._path, self._has_failed = self.site.path, has_failed(place, past)
        self._shared = shared_names(start.code)
        self._variables = {*start.code.co_varnames, *self._shared}
        # The old name of each variable that the new code has.
        self._came_from = dict(self._carry([*names, *cells]))
        self._check_blocks(names)
        # Whether the new code lacks a `finally` that is still due.
        self.drops_finally = any(
            self._old[block].kind == "Try" and f"@{block}:{LEFT}" not in names
            for block in (lost_cleanups(self._old, place, self._new, found) if place and found else ())
        )
        if self.drops_finally:
            self.notes.append(
                (self.site.line, "a script waits here, and the finally around it is gone and will not run")
            )
        # New lines from the place on, if the line that it waits on is not what it was.
        self._substitutes = list(self._look_at_edited_wait())
        self._check_extraction()
        self._note_passed_over()
        prelude = [*self._new_variables({*names, *cells}), *self._new_iterators(renewed)]
        self.may_fail = bool(prelude)
        taken = tuple(name for name in self._came_from if name not in self._shared)
        # Shared no longer. A cell may be empty, or be filled later by a load, so it is read on priming.
        self._boxed = [name for name in taken if place and self._came_from[name] in cells]
        prelude[:0] = [_unboxed(At(start.routine.node), name) for name in self._boxed]
        self._code = compile_variant(self.site, taken, prelude)
        self._arguments = [self._came_from[name] for name in taken]
        self._as_they_are = self._arguments == list(names)
        self._function: FunctionType | None = None

    def begin(
        self,
        namespace: dict[str, Any],
        values: dict[str, Any],
        cells: dict[str, CellType],
        pending: object,
        owner: Callable[[CodeType], type | None],
    ) -> Any:
        """The new coroutine or generator. Its first step takes it to `pending`, and no further."""
        if type(pending) is GeneratorType and not pending.gi_code.co_flags & CO_ITERABLE_COROUTINE:
            pending = Awaiting(pending) if self._code.co_flags & CO_COROUTINE else pending
        function = self._function
        if function is None:
            closure = tuple(self._cell(name, values, cells, owner) for name in self._code.co_freevars)
            function = FunctionType(self._code, namespace, closure=closure)
            self._function = None if closure else function
        if self._as_they_are:
            return function(pending, *values.values())
        return function(
            pending,
            *[
                values[name] if name in values else cells[name] if self._boxed else cells[name].cell_contents
                for name in self._arguments
            ],
        )

    def begin_all(
        self,
        namespace: dict[str, Any],
        values: dict[str, list[Any]],
        cells: dict[str, list[CellType]],
        pendings: list[Any],
        owner: Callable[[CodeType], type | None],
    ) -> list[Any]:
        """The same for many coroutines that await plain waits or each other."""
        shared = [self._came_from.get(name, "") for name in self._code.co_freevars]
        is_plain = cells.keys() >= set(shared) and values.keys() >= set(self._arguments)
        if is_plain and "__class__" not in shared:
            closures = zip(*map(cells.__getitem__, shared), strict=True)
            make = partial(FunctionType, self._code, namespace, None, None)
            functions = map(make, closures) if shared else repeat(make(None))
            return list(map(call, functions, pendings, *map(values.__getitem__, self._arguments)))
        return [
            self.begin(namespace, _row(values, row), _row(cells, row), pending, owner)
            for row, pending in enumerate(pendings)
        ]

    def _cell(
        self,
        name: str,
        values: dict[str, Any],
        cells: dict[str, CellType],
        owner: Callable[[CodeType], type | None],
    ) -> CellType:
        old = self._came_from.get(name)
        if name == "__class__" and (cls := owner(self._start.code)):
            return CellType(cls)
        if old is None:
            return CellType()
        return cells[old] if old in cells else CellType(values[old])

    def _carry(self, names: list[str]) -> Iterator[tuple[str, str]]:
        renames = {}
        for before, after in self._steps.items():
            if self._old[before].text == self._new[after].text:
                continue
            for (was, value), (now, same) in zip(
                self._old[before].assigns, self._new[after].assigns, strict=False
            ):
                if was != now and value == same and now not in names:
                    renames[was] = now
                elif was == now and value != same and was in names and self._is_above(after):
                    line = self._start.routine.steps[after].node.lineno
                    self.notes.append((line, f"this line has already run, so {was} keeps its value"))
        for name in names:
            if name[0] == "@":
                step, _, role = name[1:].partition(":")
                now = f"@{self._steps.get(int(step))}:{role}"
                # A field that its loop no longer reads may be a method that the edit has removed.
                if int(step) in self._steps and (now in self._variables or not role.startswith(BEGAN)):
                    yield now, name
            elif name in self._variables:
                yield name, name
            if name in renames and name not in self._variables:
                yield renames[name], name

    def _look_at_edited_wait(self) -> Iterator[Line]:
        old, new = self._place, self.site.place
        if (
            old
            and new
            and old.pause >= 0
            and (new.pause < 0 or self._old[old.step].text != self._new[new.step].text)
        ):
            self.notes.append((self.site.line, _ENDS_AS_IT_BEGAN))
            known = {line.text for line in self._old}
            yield from (line for line in self._new[new.step :] if line.text not in known)

    def _note_passed_over(self) -> None:
        if self._place and self._place.pause == BEFORE and self._place.step not in self._steps:
            side = "after" if self.site.place and self.site.place.pause == AFTER else "at"
            self.notes.append(
                (self.site.line, f"a script's next line is gone, so it goes on {side} this one")
            )

    def _check_extraction(self) -> None:
        if self._place and (called := {name for line in self._substitutes for name in line.awaited}):
            source, kept = self._start.source, {line.text for line in self._new}
            gone = [line for line in self._old[: self._place.step + 1] if line.text not in kept]
            for node in source.statements:
                routine = isinstance(node, Function) and node.name in called and source.routine_of(node)
                if routine and _have_a_line_in_common(gone, routine.outline):
                    raise Unresumable(f"lines that have run were moved into {node.name}")

    @property
    def has_edited_call(self) -> bool:
        return (self.site.line, _ENDS_AS_IT_BEGAN) in self.notes

    def has_taken_in(self, callee: Site) -> bool:
        """Whether the call that it waits on was replaced with the lines of `callee`, which is under way."""
        return _have_a_line_in_common(self._substitutes, callee.routine.outline)

    def _is_above(self, index: int) -> bool:
        return (
            bool(self._path)
            and index < self._path[-1].index
            and self._start.routine.steps[index].kind != "For"
        )

    def _check_blocks(self, names: Collection[str]) -> None:
        needed = set()
        for step, inner in pairwise(self._path):
            if step.kind in ("AsyncFor", "TryStar"):
                raise Unresumable("it is now inside an async for or a try with except*")
            if inner.kind == "except":
                needed.add(step.local("error"))
            elif step.kind == "For" and inner.kind != "else":
                needed.add(step.local("iterator"))
            elif step.kind in ("With", "AsyncWith"):
                needed |= {step.local(f"with{number}") for number in range(len(step.node.items))}
        at_a_head = f"@{self._place.step}:" if self._place else "@"
        entered = [
            name
            for name in names
            if name.partition(":")[2].startswith("with") and f"{name.split(':')[0]}:{LEFT}" not in names
        ]
        if sum(not name.startswith(at_a_head) for name in entered) > sum(":with" in name for name in needed):
            raise Unresumable("a with that it is inside was removed, and would never be left")
        if self.site.place and self.site.place.pause >= 0:
            step = self._path[-1]
            pause = step.pauses[self.site.place.pause]
            items = takewhile(
                lambda item: pause not in pauses(item.context_expr), getattr(step.node, "items", ())
            )
            needed |= {step.local(f"with{number}") for number, _ in enumerate(items)}
        if needed - self._came_from.keys():
            raise Unresumable("it is now inside a for, with or except that it never entered")

    def _new_variables(self, had: set[str]) -> Iterator[ast.stmt]:
        """Assignments for the variables that later lines read, and that only lines above the place set."""
        missing = (
            {name for name in self._variables if name[0] != "@"} - self._came_from.keys() - {"__class__"}
        )
        if not missing or (self._old is self._new):
            return
        above = self._old[: self._place.step + (self._place.pause != BEFORE)] if self._place else ()
        # One that the old lines could have set too is unset because of the way that play went.
        missing -= {name for line in above for name in line.bound}
        missing -= {step.node.name for step in self._path if step.kind == "except"}
        unused = had - self._variables - {name for line in self._old for name in line.bound}
        if missing & self._start.routine.parameters.keys() and any(name[0] not in "@_" for name in unused):
            raise Unresumable("one of its parameters was either renamed or replaced")
        yield from setting(self.site, missing, self._came_from.keys(), self.notes)

    def _new_iterators(self, renewed: Collection[str]) -> Iterator[ast.stmt]:
        """A loop whose items were edited goes on in the new items."""
        was, renewed = {after: before for before, after in self._steps.items()}, set(renewed)
        loops = [step for step in self._path[:-1] if step.local("iterator") in self._came_from]
        for step in loops:
            items, target, here = step.node.iter, step.node.target, At(step.node.iter)
            iterator, count = step.local("iterator"), step.local("count")
            old = self._old[was[step.index]].assigns[-1][1]
            edited = old != self._new[step.index].assigns[-1][1]
            if not (edited or self._came_from[iterator] in renewed or names_any(items, renewed)):
                continue
            items = items_again(self._start.source, step, old, self._came_from, renewed)
            if items or self._came_from[iterator] in renewed:
                self.outdated.add(self._came_from[iterator])
            if not items:
                self.notes.append(
                    (step.node.lineno, "this loop has begun, and goes on with the items that it had")
                )
                continue
            bound = names_bound(target)
            rebound = {name for line in step.body for name in names_bound(line)}
            known = [_as_value(target)] if bound <= self._came_from.keys() - rebound else []
            # A line may have failed on the old item, and a loop inside may be going through it.
            inner = (names_read(each.node.iter) & bound for each in loops if each.index > step.index)
            feeds = known and (self._has_failed or any(inner))
            results = [here.target(iterator), here.target(count), target if feeds else here.target("@item")]
            call = here.call(
                "@reiterate",
                here(ast.Tuple, [items, items, *_sources(items)], ast.Load()),
                iterator,
                count,
                *known,
            )
            yield here(ast.Assign, [here(ast.Tuple, results, ast.Store())], call)
            renewed |= bound
        self._note_old_values(renewed)

    def _note_old_values(self, renewed: Collection[str]) -> None:
        """What was worked out from an edited constant, or handed to a wait, is as it was."""
        for step in self._start.routine.steps[: self._path[-1].index + 1] if renewed and self._path else ():
            for target, value in assignments(step.node) if step is not self._path[-1] else ():
                name = getattr(target, "id", "")
                if name in self._came_from and name not in renewed and names_any(value, renewed):
                    self.notes.append(
                        (step.node.lineno, f"this line has already run, so {name} keeps its value")
                    )
        if self._path and any(names_any(pause, renewed) for pause in self._path[-1].pauses):
            self.notes.append((self.site.line, _ENDS_AS_IT_BEGAN))


def has_failed(place: Place | None, past: Past | None) -> bool:
    """One whose awaited line was cut stands before a line too, but it has a past."""
    return place is not None and place.pause == BEFORE and past is None


def _row(columns: dict[str, list[Any]], row: int) -> dict[str, Any]:
    return {name: column[row] for name, column in columns.items()}


def _sources(items: ast.expr) -> Iterator[ast.expr]:
    """The variables and fields that are passed to the calls in `items`."""
    for each in items.args if isinstance(items, ast.Call) else ():
        yield from [each] if isinstance(each, _HOLDERS) else _sources(each)


def _have_a_line_in_common(some: Sequence[Line], others: Sequence[Line]) -> bool:
    """Only lines that do something count: many functions begin with `api = self.api`."""
    texts = {line.text for line in some if is_distinctive(line) and (line.kind == "Expr" or line.awaited)}
    return any(line.text in texts for line in others)


def _unboxed(here: At, name: str) -> ast.stmt:
    read = here.assign(name, here(ast.Attribute, here.value(name), "cell_contents", ast.Load()))
    unset = here(ast.Delete, [here(ast.Name, name, ast.Del())])
    return here(ast.Try, [read], [here(ast.ExceptHandler, here.value("ValueError"), None, [unset])], [], [])


def _as_value(target: Any) -> Any:
    parts = {"elts": list(map(_as_value, target.elts))} if hasattr(target, "elts") else {}
    parts |= {"value": _as_value(target.value)} if isinstance(target, ast.Starred) else {}
    return changed(target, ctx=ast.Load(), **parts)
