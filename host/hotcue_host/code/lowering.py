"""Rewrites a module so that its loops can be stopped and its scripts can be moved.

Line numbers are kept. Names that start with `@` cannot clash with a mod's own: they are hidden locals,
or the helpers in `scripts.support` and the watchdog's `@stop` and `@halt`.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Container
from typing import Any

from .routine import Routine, Step
from .spilling import BEGAN, Spilling, with_fields
from .syntax import At, Function, Pause, changed, last_name, spell, walk_scope

Block = list[ast.stmt]
_COMPOUND = (
    ast.If,
    ast.While,
    ast.For,
    ast.AsyncFor,
    ast.With,
    ast.AsyncWith,
    ast.Try,
    ast.TryStar,
    ast.Match,
)
# These give back what a container held, which nobody has forgotten to await.
_TAKE_OUT = ("pop", "popleft", "setdefault")


class Lowering:
    """Rewrites the statements of one scope. `routine_of` gives a function's steps, if it can be suspended."""

    def __init__(
        self, routine_of: Callable[[Function], Routine | None], routine: Routine | None = None
    ) -> None:
        self.routine_of, self.routine = routine_of, routine
        self.kept: Container[str] = ()

    def block(self, block: Block) -> Block:
        return [lowered for node in block for lowered in self.statement(node)]

    def statement(self, node: Any, at: Pause | None = None) -> Block:
        """`node` rewritten; with `at`, only what is left of it after that pause."""
        if isinstance(node, Function | ast.ClassDef):
            inner = Lowering(self.routine_of, self.routine_of(node) if isinstance(node, Function) else None)
            return [changed(node, body=inner.block(node.body))]
        if self.routine is None:
            return [self._nested(node) if isinstance(node, _COMPOUND) else node]
        step = self.routine.step_of[node]
        if isinstance(node, ast.With | ast.AsyncWith):
            return [self.unbegun(step), *self.within(step, self.block(node.body))]
        if isinstance(node, ast.Try):
            return self.attempt(step, self.block(node.body))
        if step.pauses and isinstance(node, ast.AugAssign):
            return self._augmented(step, at)
        value = getattr(node, "value", None)
        is_one_await = step.pauses == [value] and isinstance(value, ast.Await)  # It needs no rewriting.
        if at or (step.pauses and not is_one_await):
            node = Spilling(step, at, self.kept).rewrite(node)
        if isinstance(node, ast.Return | ast.Break | ast.Continue):
            return self._jump(step, node)
        if isinstance(node, ast.For):
            loop = self.counted(step, node)
            return [self.unbegun(step), loop, *self.ended(step, loop)]
        if step.kind == "Expr" and isinstance(self.routine.node, ast.AsyncFunctionDef):
            return [_checked_for_await(node)]
        return [self._nested(node) if isinstance(node, _COMPOUND) else node]

    def unbegun(self, step: Step) -> ast.stmt:
        """A `for` or a `with` has a count once its body has begun. Until then it can be tried again."""
        return At(step.node).assign(step.local("count"), None)

    def counted(self, step: Step, loop: ast.For) -> Any:
        here = At(loop.iter)
        target = At(loop.target)(ast.Tuple, [here.target(step.local("count")), loop.target], ast.Store())
        waits = not step.pauses and any(isinstance(node, Pause) for node in walk_scope(loop.body))
        items = with_fields(step, loop.iter) if waits else loop.iter
        iterator = here.keep(step.local("iterator"), here.call("@enumerate", items))
        return self._nested(changed(loop, target=target, iter=iterator))

    def ended(self, step: Step, loop: ast.For) -> Block:
        """Letting go of the iterator and the fields closes a generator that was left early, as in Python."""
        here, kept = At(step.node), [each for each in ast.walk(loop.iter) if isinstance(each, ast.NamedExpr)]
        fields = sorted({each.target.id for each in kept if each.target.id.startswith(step.local(BEGAN))})
        lines: Block = [here.assign(name, None) for name in (step.local("iterator"), *fields)]
        return lines + [here(ast.Delete, [here(ast.Name, name, ast.Del())]) for name in fields]

    def _nested(self, node: Any) -> Any:
        fields = {
            name: self.block(block)
            for name in ("body", "orelse", "finalbody")
            if (block := vars(node).get(name))
        }
        for name in ("handlers", "cases"):
            if clauses := vars(node).get(name):
                fields[name] = [changed(clause, body=self.block(clause.body)) for clause in clauses]
        if isinstance(node, ast.While | ast.For):
            fields["body"] = stoppable(node, fields["body"])
        return changed(node, **fields)

    def within(self, step: Step, body: Block, first: int = 0, at: Pause | None = None) -> Block:
        """The `with` of `step`, from item `first` on, with each manager in a hidden local."""
        here, spilling = At(step.node), Spilling(step, at, self.kept)
        managers = [spilling.rewrite(item.context_expr) for item in step.node.items]
        items = [
            changed(
                item,
                context_expr=here.call("@hold", here.keep(step.local(f"with{number}"), managers[number])),
            )
            for number, item in enumerate(step.node.items)
        ]
        return [changed(step.node, items=items[first:], body=[here.assign(step.local("count"), 0), *body])]

    def attempt(self, step: Step, body: Block) -> Block:
        """The `try` of `step` around `body`."""
        node, here = step.node, At(step.node)
        if node.handlers:
            handlers = [changed(handler, body=self.handling(step, handler.body)) for handler in node.handlers]
            if any(map(_catches_close, handlers)):
                handlers.insert(0, here(ast.ExceptHandler, here.call("@dropped"), None, [here(ast.Raise)]))
            body = [here(ast.Try, body, handlers, self.block(node.orelse), [])]
        return self.finishing(step, body)

    def handling(self, step: Step, block: Block) -> Block:
        here = At(block[0])
        return [here.assign(step.local("error"), here.call("@error")), *self.block(block)]

    def finishing(self, step: Step, body: Block, final: Block | None = None) -> Block:
        """The `finally` of `step` around `body`. It is skipped when a script is being moved or held."""
        if not step.node.finalbody:
            return body
        here, there, why = At(step.node), At(step.node.finalbody[0]), step.local("why")
        note = here(ast.ExceptHandler, None, None, [here.assign(why, here.call("@leaving")), here(ast.Raise)])
        wanted = there(ast.Compare, there.value(why), [ast.IsNot()], [there.value(False)])
        cleanup = there.when(wanted, final or self.block(step.node.finalbody))
        guarded = here(ast.Try, body, [note], [here.assign(why, None)], [cleanup])
        return [guarded] if final else [here.assign(why, None), guarded]

    def _jump(self, step: Step, node: Any) -> Block:
        """Note a return, break or continue for each `finally` that it passes through."""
        here, path, crossed = At(node), step.path(), []
        for outer, inner in zip(path[-2::-1], path[::-1], strict=False):
            if outer.kind in ("For", "While") and inner.kind != "else" and step.kind != "Return":
                break
            if outer.kind == "Try" and inner.kind != "finally" and outer.node.finalbody:
                crossed.append(outer)
        if not crossed:
            return [node]
        result = here.assign("@result", getattr(node, "value", None))
        jump = here(ast.Tuple, [here(ast.Constant, step.kind), here.value("@result")], ast.Load())
        notes = [here.assign(outer.local("why"), jump) for outer in crossed]
        return [result, *notes, changed(node, value=here.value("@result")) if step.kind == "Return" else node]

    def _augmented(self, step: Step, at: Pause | None) -> Block:
        """`a[b] += await c`, which reads `a`, `b` and `a[b]` before it waits."""
        node, here = step.node, At(step.node)
        target, reads = node.target, []
        role = spell(target)
        for field in ("value", "slice"):
            part = getattr(node.target, field, None)
            if part is not None and not isinstance(part, ast.Slice):
                reads.append(here.assign(step.local(f"{field} {role}"), part))
                target = changed(target, **{field: here.value(step.local(f"{field} {role}"))})
        total = step.local(f"total {role}")
        reads.append(here.assign(total, changed(target, ctx=ast.Load())))
        update = changed(
            node, target=here.target(total), value=Spilling(step, at, self.kept).rewrite(node.value)
        )
        return [
            *([] if at and total in self.kept else reads),
            update,
            here(ast.Assign, [target], here.value(total)),
        ]


def stoppable(loop: ast.stmt, body: Block) -> Block:
    """A loop's body behind the watchdog's check, which costs one read of a global."""
    here = At(loop, point=True)
    return [here.when("@stop", [here(ast.Expr, here.call("@halt"))]), *body]


def _checked_for_await(line: ast.Expr) -> ast.stmt:
    """A call whose result is thrown away, with a check that the result is not something to await."""
    if not isinstance(line.value, ast.Call) or last_name(line.value.func) in _TAKE_OUT:
        return line
    here = At(line)
    gives = here(ast.Compare, here.keep("@unused", line.value), [ast.IsNot()], [here.value(None)])
    return here.when(gives, [here(ast.Expr, here.call("@discard", "@unused"))])


def _catches_close(handler: ast.ExceptHandler) -> bool:
    caught = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return any(kind is None or last_name(kind) in ("BaseException", "GeneratorExit") for kind in caught)
