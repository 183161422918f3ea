"""What the live objects of one class need from an edit to it, besides its new methods and fields."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..code.loader import Loader
from ..code.syntax import Function, is_call_free, names_read
from ..state.image import Image, visible_fields
from ..state.shapes import ATOMS, MISSING
from .functions import defaults_of
from .helpers import constructor
from .journal import Journal
from .pairing import Pairing
from .report import SwapReport


class Objects:
    def __init__(self, loader: Loader, journal: Journal, pairing: Pairing, old: type, new: type) -> None:
        """Made while `old` still has its old code."""
        self._loader, self._journal, self._pairing = loader, journal, pairing
        self._old, self._new = old, new
        self._edited: dict[str, tuple[Any, Any, bool]] = {}

    def unwrap(self, values: list[Any]) -> None:
        """A property that has become a plain field gives it its value."""
        names = [name for name in _setters(self._old) - _setters(self._new) if name in self._looked_up()]
        for name in (name for name in names if not callable(getattr(self._new, name, None))):
            for value in values:
                with suppress(Exception):  # It may not have been given a value yet.
                    self._journal.put(value, name, getattr(value, name))

    def wrap(self, values: list[Any]) -> None:
        """A field that has become a property is handed to it."""
        fields = self._journal.layouts[self._new].fields
        for name in sorted(_setters(self._new) - _setters(self._old)):
            if holders := [value for value in values if name in fields(value)]:
                self._journal.on_undo(Image(holders, self._journal.layouts).restore)
            for value in holders:
                held = fields(value)[name]
                self._journal.put(value, name, MISSING)
                setattr(value, name, held)

    def compare(self) -> None:
        """Find the fields of which new objects get another value than the live ones did."""
        before = dict(self._constants(self._old, is_old=True))
        for name, (value, is_fixed) in self._constants(self._new, is_old=False):
            was, was_fixed = before.get(name, (value, False))
            if _is_frozen(was) and _is_frozen(value) and repr(was) != repr(value):
                self._edited[name] = was, value, is_fixed and was_fixed

    def renew(self, values: list[Any], report: SwapReport) -> None:
        """A constant that no other line assigns is replaced. The author is told of the others."""
        fields = self._journal.layouts[self._new].fields
        for name, (was, now, is_fixed) in self._edited.items():
            stale = [value for value in values if repr(fields(value).get(name, MISSING)) == repr(was)]
            if stale and is_fixed and name not in set(self._assigned_in_play()):
                report.replaced[f"{self._new.__name__}.{name}"] = len(stale)
                for value in stale:
                    self._journal.put(value, name, now)
            elif stale:
                text = f"live {self._new.__name__} objects keep their {name}, and new ones get {now!r}"
                file, line = self._loader.place_of(self._new) or (None, None)
                report.note(file, line, text)

    def _constants(self, cls: type, is_old: bool) -> Iterator[tuple[str, tuple[Any, bool]]]:
        """Each with its value, and whether a caller cannot give it another."""
        for item in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
            yield item.name, (item.default, not item.init)
        statements = constructor(self._loader, cls)
        assigns = [name for statement in statements for name in statement.assigns]
        for statement in statements:
            scope, (name, node) = statement.scope, statement.plain or ("", None)
            if node and assigns.count(name) == 1 and is_call_free(node):
                namespace, defaults = scope.function.__globals__, defaults_of(scope.function)
                names = (self._pairing.earlier(namespace) if is_old else namespace) | defaults
                if (read := names_read(node) & scope.variables) <= defaults.keys():
                    with suppress(Exception):
                        yield name, (eval(compile(ast.Expression(node), "", "eval"), names), not read)

    def _looked_up(self) -> set[str]:
        return {name for each in self._sources() for code in each.codes.values() for name in code.co_names}

    def _assigned_in_play(self) -> Iterator[str]:
        for function in (node for source in self._sources() for node in source.statements):
            if isinstance(function, Function) and function.name not in ("__init__", "__post_init__"):
                nodes = (node for node in ast.walk(function) if isinstance(node, ast.Attribute))
                yield from (node.attr for node in nodes if not isinstance(node.ctx, ast.Load))

    def _sources(self) -> list[Any]:
        return [unit.source for unit in self._pairing.units.values() if unit and unit.source]


def _is_frozen(value: Any) -> bool:
    return type(value) in ATOMS or (type(value) is tuple and all(map(_is_frozen, value)))


def _setters(cls: type) -> set[str]:
    return {name for name, each in visible_fields(cls).items() if type(each) is property and each.fset}
