"""Compiles a variant of a routine that skips straight to one place. No earlier statement is in its way."""

from __future__ import annotations
import __future__

import ast
from collections.abc import Collection
from copy import deepcopy
from itertools import pairwise
from types import CodeType
from typing import Any

from ..code.lowering import Block, Lowering
from ..code.routine import AFTER, BEFORE, Step
from ..code.source import nested_codes
from ..code.spilling import RECEIVED, Spilling, Unresumable
from ..code.syntax import At, Function, Pause, changed, pauses, spell
from .frames import Site

PENDING = "@pending"


def compile_variant(site: Site, names: tuple[str, ...], prelude: Block) -> CodeType:
    """Its parameters are the pending wait and then the locals `names`. Shared variables are its closure."""
    key = (id(site.code), site.place, site.past, names, spell(prelude))
    if key not in site.source.compiled:
        site.source.compiled[key] = _compile(site, names, prelude)
    return site.source.compiled[key]


def shared_names(code: CodeType) -> tuple[str, ...]:
    return (*code.co_cellvars, *code.co_freevars)


def _compile(site: Site, names: tuple[str, ...], prelude: Block) -> CodeType:
    node, original, here = site.routine.node, site.code, At(site.routine.node)
    shared = shared_names(original)
    declared = [step.node for step in site.routine.steps if step.kind == "Global"]
    declared += [here(ast.Nonlocal, list(shared))] if shared else []
    # Every local must stay one, and a generator a generator, though the lines that made them so are skipped.
    unreached: Block = [here.assign(name, None) for name in original.co_varnames if name not in shared]
    unreached += [] if isinstance(node, ast.AsyncFunctionDef) else [here(ast.Expr, here(ast.Yield))]
    body = _Resumption(site, names, prelude).body()
    first = next(iter(site.routine.parameters), None)
    if first and "super" in original.co_names:
        body = [_ExplicitSuper(first).visit(line) for line in deepcopy(body)]
    body = [*declared, *body, here.when(False, unreached or [here(ast.Pass)])]
    top = At([*node.decorator_list, node][0])  # A code's line numbers count from its first decorator.
    inner: ast.stmt = top.function(type(node), node.name, (PENDING, *names), body)
    inner = here.function(ast.FunctionDef, "@closure", shared, [inner])
    scopes = original.co_qualname.split(".")[:-1]
    classes = [
        name for name, after in zip(scopes, [*scopes[1:], ""], strict=False) if "<" not in name + after
    ]
    if classes:  # So that `self.__private` is mangled as it was.
        inner = here(ast.ClassDef, classes[-1], [], [], [inner], [])
    try:
        flags = original.co_flags & __future__.annotations.compiler_flag
        module = compile(ast.Module([inner], []), original.co_filename, "exec", flags, dont_inherit=True)
    except SyntaxError as error:  # Such as too many nested blocks.
        raise Unresumable(error.msg) from None
    code = next(code for code in nested_codes(module) if code.co_varnames[:1] == (PENDING,))
    if site.past:
        code = code.replace(co_consts=(*code.co_consts, site.past))
    return site.source.variant(code, original, site.place)


class _ExplicitSuper(ast.NodeTransformer):
    """`super()` takes a function's first argument for `self`, and a variant's first is the pending wait."""

    def __init__(self, first: str) -> None:
        self.first = first

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "super" and not node.args:
            return At(node).call(node.func, "__class__", self.first)
        return node if isinstance(node, Function | ast.Lambda | ast.ClassDef) else self.generic_visit(node)


class _Resumption(Lowering):
    def __init__(self, site: Site, names: Collection[str], prelude: Block) -> None:
        super().__init__(site.source.routine_of, site.routine)
        self.site, self.kept, self.prelude = site, names, Lowering(self.routine_of).block(prelude)

    def body(self) -> Block:
        routine, place = self.site.routine, self.site.place
        if place is None:
            return [*self.prelude, *self.block(routine.node.body)]
        path = routine.steps[place.step].path()
        unset = [step for step in path[:-1] if step.kind == "Try" and step.local("why") not in self.kept]
        resets = [At(step.node).assign(step.local("why"), None) for step in unset]
        here = At(routine.node)
        failure = here(
            ast.ExceptHandler, here.value("Exception"), None, [here(ast.Raise, here.value("@unfit"))]
        )
        prelude = [here(ast.Try, self.prelude, [failure], [], [])] if self.prelude else []
        return [*prelude, *resets, *self._rest(routine.node.body, path)]

    def block(self, block: Block) -> Block:
        steps = [self.site.routine.step_of[node] for node in block]
        for step in steps:
            step.lowered = step.lowered or self.statement(step.node)
        return [line for step in steps for line in step.lowered or ()]

    def statement(self, node: Any, at: Pause | None = None) -> Block:
        if isinstance(node, ast.Global | ast.Nonlocal):
            return [At(node)(ast.Pass)]
        # A variable that is declared nonlocal may not be annotated, and annotations of locals do nothing.
        lines = super().statement(node, at)
        return [changed(line, simple=0) if isinstance(line, ast.AnnAssign) else line for line in lines]

    def _rest(self, block: Block, path: list[Step]) -> Block:
        step = path[0]
        entered = self._inside(step, path[1:]) if path[1:] else self._at(step)
        return [*entered, *self.block(block[block.index(step.node) + 1 :])]

    def _wait(self, here: At) -> ast.stmt:
        is_async = isinstance(self.site.routine.node, ast.AsyncFunctionDef)
        return here.assign(RECEIVED, here(ast.Await if is_async else ast.YieldFrom, here.value(PENDING)))

    def _at(self, step: Step) -> Block:
        assert self.site.place
        node, number, here = step.node, self.site.place.pause, At(step.node)
        if number in (BEFORE, AFTER):
            return [self._wait(At(node, point=True)), *(self.statement(node) if number == BEFORE else [])]
        pause = step.pauses[number]
        wait = self._wait(At(pause))
        if isinstance(node, ast.With | ast.AsyncWith):
            item = next(index for index, item in enumerate(node.items) if pause in pauses(item.context_expr))
            return self._held(step, item, [wait, *self.within(step, self.block(node.body), item, pause)])
        if isinstance(node, ast.While):
            (loop,) = self.statement(node)
            rest = Spilling(step, pause, self.kept).rewrite(node).test
            test = here(ast.IfExp, self._first_time(step), rest, loop.test)  # type: ignore[attr-defined]
            return [wait, here.assign(f"@first{step.index}", True), changed(loop, test=test)]
        return [wait, *self.statement(node, pause)]

    def _first_time(self, step: Step) -> ast.expr:
        here, flag = At(step.node), f"@first{step.index}"
        return here(
            ast.BoolOp, ast.And(), [here.value(flag), here(ast.UnaryOp, ast.Not(), here.keep(flag, False))]
        )

    def _held(self, step: Step, count: int, body: Block) -> Block:
        """`body` inside the first `count` managers of a `with`, which have been entered already."""
        here = At(step.node)
        items = [
            ast.withitem(here.call("@hold", step.local(f"with{number}"), True)) for number in range(count)
        ]
        return [changed(step.node, items=items, body=body)] if items else body

    def _inside(self, step: Step, path: list[Step]) -> Block:
        clause = path[0] if path[0].is_clause else None
        body = self._rest(clause.body, path[1:]) if clause else self._rest(step.body, path)
        if step.kind == "Try":
            name = clause and clause.kind == "except" and clause.node.name
            if name and name not in self.kept:  # Python unbinds it as an error leaves the handler.
                body.insert(0, At(step.node).assign(name, step.local("error")))
            return self._inside_try(step, clause.kind if clause else "try", body)
        if clause or step.kind == "If":
            return body
        if step.kind in ("With", "AsyncWith"):
            return self._held(step, len(step.node.items), body)
        return self._inside_loop(step, body)

    def _inside_loop(self, step: Step, rest: Block) -> Block:
        """The first time round is the rest of the body. After that, the loop is as it was written."""
        here, flag = At(step.node), f"@first{step.index}"
        head: dict[str, Any]
        if step.kind == "While":
            loop: Any = self.statement(step.node)[0]
            head = {"test": here(ast.BoolOp, ast.Or(), [here.value(flag), loop.test])}
            whole = loop.body
        else:
            loop = self.counted(step, step.node)
            head = {"target": here.target("@item"), "iter": here.call("@again", step.local("iterator"))}
            whole = [here(ast.Assign, [loop.target], here.value("@item")), *loop.body]
        return [
            here.assign(flag, True),
            changed(loop, body=[here.when(self._first_time(step), rest, whole)], **head),
            *(self.ended(step, loop) if step.kind == "For" else ()),
        ]

    def _inside_try(self, step: Step, part: str, rest: Block) -> Block:
        here = At(step.node)
        if part == "try":
            return self.attempt(step, rest)
        if part == "else":
            return self.finishing(step, rest)
        if part == "except":
            again = here(ast.Raise, here.value(step.local("error")))
            return self.finishing(
                step, [here(ast.Try, [again], [here(ast.ExceptHandler, None, None, rest)], [], [])]
            )
        # Leave the try again in the way that it was left, which brings the script back into the finally.
        why, path = step.local("why"), step.path()
        in_loop = any(a.kind in ("For", "While") and b.kind != "else" for a, b in pairwise(path))
        jumps: dict[str, ast.stmt] = {
            "Return": here(ast.Return, here(ast.Subscript, here.value(why), here.value(1), ast.Load()))
        }
        jumps |= {"Break": here(ast.Break), "Continue": here(ast.Continue)} if in_loop else {}
        again_ = [
            here.when(here.call("@left_by", why, here(ast.Constant, kind)), [jump])
            for kind, jump in jumps.items()
        ]
        return self.finishing(step, list(again_), rest)
