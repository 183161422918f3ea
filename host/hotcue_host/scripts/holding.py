"""Keeps a script that has failed, waiting just before the failing statement until that is mended."""

from __future__ import annotations

import ast
import dis
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import _GeneratorContextManager, suppress
from itertools import pairwise, takewhile
from types import CoroutineType, FrameType, TracebackType
from typing import Any

from ..code.routine import Step
from ..code.source import Source
from ..code.spilling import Unresumable
from ..code.syntax import is_call_free
from .frames import Frame, Site, Sites, position, with_past
from .matching import lost_cleanups, match
from .resuming import LEFT, Resumption
from .support import Handover, pending


def entries(traceback: TracebackType | None) -> Iterator[tuple[FrameType, int]]:
    """Each frame once, with the instruction at which the error first passed through it."""
    found = {}
    while traceback:
        found[traceback.tb_frame] = traceback.tb_lasti
        traceback = traceback.tb_next
    yield from (entry for entry in found.items() if not _is_relay(entry[0]))


def _is_relay(frame: FrameType) -> bool:
    return frame.f_code.co_qualname.startswith(f"{Handover.__name__}.")


def callers_of(frame: FrameType) -> Iterator[FrameType]:
    """Innermost first, without the handovers between a script's frames."""
    outer = frame.f_back
    while outer:
        if not _is_relay(outer):
            yield outer
        outer = outer.f_back


def _is_script(frame: FrameType) -> bool:
    return bool(frame.f_code.co_flags & inspect.CO_COROUTINE)


def _sites(sites: Sites, passed: Iterable[tuple[FrameType, int]]) -> list[tuple[Site, FrameType]]:
    """The script's own frames, down to the last that is a mod's."""
    own = []
    for frame, instruction in passed:
        if not _is_script(frame) or sites.routine(frame.f_code) is None:
            break
        own.append((frame, instruction))
    if not own:
        raise Unresumable("it is not a mod's")
    if len(own) > sys.getrecursionlimit() // 2:
        raise Unresumable("making it again could overflow the stack")
    found = [with_past(sites.at(frame.f_code, instruction), frame) for frame, instruction in own[:-1]]
    found.append(sites.failing(*own[-1]))
    return [(site, frame) for site, (frame, _) in zip(found, own, strict=True) if site]


def would_escape(sites: Sites, error: BaseException, frame: FrameType, waiting: Iterable[FrameType]) -> bool:
    """Whether `error`, now passing through `frame`, will end the script at a place where it can be held.

    This has to be known before the first `finally` runs. `waiting` are the frames of the script's parents.
    """
    callers = [(outer, outer.f_lasti) for outer in takewhile(_is_script, callers_of(frame))][::-1]
    try:
        own = _sites(sites, [*callers, *entries(error.__traceback__)])
    except Unresumable:
        return False
    return (
        len(own) > len(callers)
        and not any(_catches(*entry, error) for entry in own)
        and not caught_in(sites, waiting, error)
    )


def added_block(
    sites: Sites, error: BaseException, frame: FrameType, before: Iterable[Source]
) -> Step | None:
    """The `try` or `with` that `error` is now leaving, if the code `before` would never clean up after it."""
    own = frame.f_code
    routines = (
        source.routine_of(source.node_of(code))
        for source in before
        for code in source.codes.values()
        if (code.co_filename, code.co_qualname) == (own.co_filename, own.co_qualname)
    )
    with suppress(Unresumable):
        site = _sites(sites, entries(error.__traceback__))[0][0]
        if site.place and (earlier := next(routines, None)):
            now, step = site.routine.outline, site.routine.statement_at(position(own, frame.f_lasti))
            lost = lost_cleanups(now, site.place, earlier.outline, match(now, site.place, earlier.outline))
            return step if step and step.index in lost else None
    return None


def caught_in(sites: Sites, frames: Iterable[FrameType], error: BaseException) -> bool:
    try:
        return any((site := sites.waiting(frame)) and _catches(site, frame, error) for frame in frames)
    except Unresumable:
        return True


def cleans_up(sites: Sites, frames: Iterable[FrameType]) -> bool:
    """Whether ending a script here would run a `finally` or leave a `with`."""
    try:
        return any((site := sites.waiting(frame)) and has_cleanup(site) for frame in frames)
    except Unresumable:
        return True


def has_cleanup(site: Site) -> bool:
    return any(step.kind.endswith("With") or getattr(step.node, "finalbody", None) for step in site.path[:-1])


def has_only_begun(site: Site) -> bool:
    """Whether it has not waited yet, and so can be called again as a plain function would be."""
    above = site.routine.steps[: site.path[-1].index]
    in_loop = any(step.kind in ("For", "While") for step in site.path)
    return not (in_loop or has_cleanup(site) or any(step.pauses for step in above))


def _catches(site: Site, frame: FrameType, error: BaseException) -> bool:
    for step, inner in pairwise(site.path):
        handlers = step.node.handlers if step.kind == "Try" and not inner.is_clause else []
        if any(_matches(handler.type, frame, error) for handler in handlers):
            return True
        managers = range(len(step.node.items)) if step.kind.endswith("With") else ()
        if any(_may_swallow(frame.f_locals.get(step.local(f"with{number}")), error) for number in managers):
            return True
    return False


def _matches(kind: ast.expr | None, frame: FrameType, error: BaseException) -> bool:
    if kind is None or not is_call_free(kind):
        return True
    try:
        return isinstance(
            error, eval(compile(ast.Expression(kind), "", "eval"), frame.f_globals, dict(frame.f_locals))
        )
    except Exception:
        return True


def _may_swallow(manager: Any, error: BaseException) -> bool:
    if isinstance(manager, suppress):
        return isinstance(error, manager._exceptions)  # type: ignore[attr-defined]
    if isinstance(manager, _GeneratorContextManager):
        return any(step.opname == "CHECK_EXC_MATCH" for step in dis.get_instructions(manager.gen.gi_code))  # type: ignore[attr-defined]
    code = getattr(getattr(manager, "__exit__", None), "__code__", None)
    if code is None:
        return False
    steps = list(dis.get_instructions(code))
    results = [
        b if b.opname == "RETURN_CONST" else a for a, b in pairwise(steps) if b.opname.startswith("RETURN_")
    ]
    return any("CONST" not in result.opname or result.argrepr not in ("None", "False") for result in results)


def hold(
    sites: Sites, error: BaseException, left: Iterable[tuple[FrameType, Step]]
) -> CoroutineType[Any, Any, Any]:
    """The script that `error` ended, made again from its traceback. The blocks `left` have cleaned up."""
    passed = list(entries(error.__traceback__))
    first = next((index for index, (frame, _) in enumerate(passed) if _is_script(frame)), len(passed))
    awaited: Any = pending()
    for site, frame in reversed(_sites(sites, passed[first:])):
        read = sites.read(site, frame, frame)
        read.values |= {step.local(LEFT): True for where, step in left if where is frame}
        awaited = remade(read, awaited)
    awaited.send(None)
    return awaited  # type: ignore[no-any-return]


def remade(frame: Frame, awaited: Any) -> Any:
    plan = Resumption(None, frame.site.place, frame.site, frame.values, frame.cells, past=frame.site.past)
    return plan.begin(frame.namespace, frame.values, frame.cells, awaited, lambda code: None)
