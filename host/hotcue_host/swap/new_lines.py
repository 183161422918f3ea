"""The lines that an edit adds to Initialize: which of them live instances get, and which they do not."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

from ..code.syntax import Function, last_name, names_bound, walk_scope
from ..errors import HotcueError
from ..runtime.handle import Layer
from ..scripts.matching import align
from .declared import Declared, Version
from .report import SwapReport
from .setup import Statement, runner


class NewLines:
    def __init__(self, old: Declared, version: Version) -> None:
        self._old, self._statements, new = old, version.statements, version.declared
        matched = align(old.starts, new.starts)
        self.stopped = {text for index, text in enumerate(old.starts) if index not in matched}
        # A start that has only moved here, from a helper or out of an `if`, is not new.
        added = Counter(new.launches) - Counter(old.launches)
        starts = [statement for statement in self._statements if statement.starts]
        self.started = [
            s for index, s in enumerate(starts) if index not in matched.values() and added[s.starts]
        ]
        self._dropped = Counter(old.lines) - Counter(new.lines)
        self._chosen: dict[tuple[frozenset[str], frozenset[str]], list[Statement]] = {}
        self._runners: dict[Statement, Any] = {}
        self._given: set[str] = set()

    def choose(self, missing: frozenset[str], begun: frozenset[str]) -> list[Statement]:
        """For an instance that lacks the fields `missing`, and in which the starts `begun` have run."""
        if (missing, begun) not in self._chosen:
            starts = [statement for statement in self.started if statement.text not in begun]
            parts = (
                each if each in starts else not each.starts and each.filling(missing)
                for each in self._statements
            )
            self._chosen[missing, begun] = [part for part in parts if part]
        return self._chosen[missing, begun]

    def prepare(
        self, layer: Layer, statements: list[Statement], settled: Collection[str]
    ) -> Callable[[], None]:
        """Raises if a line is needed and cannot be run. `settled` are the fields that Migrate has set."""
        self._given.update(statement.whole.text for statement in statements)
        wanted = [each for each in statements if each.starts or not (each.plain and each.plain[0] in settled)]
        for statement in wanted:
            if statement not in self._runners:
                self._runners[statement] = self._runner(statement)

        def run() -> None:
            for statement in wanted:
                before = len(layer.handle._scripts)
                self._runners[statement](layer.instance, layer.handle.api)
                if statement.starts:
                    layer.begun = {**(layer.begun or {}), statement.text: layer.handle.scripts[before:]}

        return run

    def _runner(self, statement: Statement) -> Any:
        if statement.plain and self._dropped[statement.value_text]:
            cause = (
                "live instances have made this call without keeping its result, and it must not be made "
                f"twice. Set {statement.plain[0]} in Migrate."
            )
            raise HotcueError(cause, *statement.place)
        earlier = self._statements[: self._statements.index(statement.whole)]
        return runner(statement, earlier, self._old.lines)

    def report(self, report: SwapReport, carried: Collection[str], renewed: Collection[str]) -> None:
        """Name each line that would now do something else, and that live instances did not get.

        `carried` are fields that they got otherwise, and `renewed` the names that have new values.
        """
        known, edited = Counter(self._old.lines), set(renewed)
        for statement in self._statements:
            known[statement.text] -= 1
            read = {
                last_name(node)
                for node in walk_scope([statement.node])
                if isinstance(getattr(node, "ctx", None), ast.Load)
            }
            if isinstance(statement.node, Function) or (
                known[statement.text] >= 0 and edited.isdisjoint(read)
            ):
                continue
            if isinstance(statement.node, ast.Assign | ast.AnnAssign) and not statement.assigns:
                edited |= names_bound(statement.node)
            elif statement.text not in self._given and not (
                statement.plain and statement.plain[0] in carried
            ):
                report.note(
                    *statement.place, "live instances did not get this line, since Initialize runs once"
                )
        if self.stopped:
            report.note(
                None, None, "what a removed line of Initialize has started runs on, until handle.restart()"
            )
