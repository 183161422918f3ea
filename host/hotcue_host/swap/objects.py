"""What the live objects of one class need from an edit to it, besides its new methods and fields."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ..code.loader import Loader
from ..code.syntax import is_call_free, last_name, names_read
from ..state.image import Image
from ..state.members import defaults_of
from ..state.shapes import ATOMS, MISSING
from .helpers import constructor, setters
from .journal import Journal
from .merging import Merging
from .pairing import Pairing
from .report import SwapReport


class _Start(NamedTuple):
    """What gives a field its first value."""

    text: str
    reads: set[str]
    # `MISSING` unless it is plain, and can be worked out with no object and no call.
    value: Any
    # Whether it is the same for every object, and nothing else in the constructor is worked out from it.
    is_fixed: bool


class Objects:
    """`live` gives the ids of what behaviors hold. Other objects are the game's to hold, or garbage."""

    def __init__(self, loader: Loader, merging: Merging, pairing: Pairing, old: type, new: type) -> None:
        self._loader, self._merging, self._pairing = loader, merging, pairing
        self._journal, self._fields = merging.journal, merging.layouts[new].fields
        self._old, self._new = old, new
        self._before: dict[str, _Start] = {}

    def unwrap(self, values: list[Any]) -> None:
        """A property that has become a plain field gives it its value."""
        for name in sorted(setters(self._old) - setters(self._new)):
            default = getattr(self._new, name, MISSING)
            is_field = not (callable(default) or isinstance(default, property))
            for value in values if is_field and self._is_named(name) else ():
                try:
                    held = getattr(value, name)
                except Exception:  # This may be the very fault that is being taken back.
                    held = getattr(value, f"_{name}", MISSING)
                if repr(held) != repr(default):
                    self._journal.put(value, name, held)

    def wrap(self, values: list[Any], live: Callable[[], Collection[int]]) -> None:
        for name in sorted(setters(self._new) - setters(self._old)):
            hand_to_property(self._journal, name, [value for value in values if id(value) in live()])
            for value in (value for value in values if id(value) not in live()):
                with suppress(Exception):
                    hand_to_property(self._journal, name, [value])

    def read_old_constructor(self) -> None:
        """While the old class still has its old code."""
        self._before = dict(self._starts(self._old, self._pairing.earlier))

    def renew(self, values: list[Any], live: Callable[[], Collection[int]], report: SwapReport) -> None:
        """A constant that no other line assigns is replaced. The author is told of other edited fields."""
        for name, now in dict(self._starts(self._new, dict)).items() if values else ():
            was = self._before.get(name, now)
            if was.text == now.text and now.reads.isdisjoint(self._merging.renewed):
                continue
            is_known = MISSING not in (was.value, now.value)
            if is_known and repr(was.value) == repr(now.value):
                continue
            if is_known and was.is_fixed and now.is_fixed and not self._merging.is_assigned(self._new, name):
                stale = [each for each in values if repr(self._fields(each).get(name)) == repr(was.value)]
                for value in stale:
                    self._journal.put(value, name, now.value)
                if count := sum(id(value) in live() for value in stale):
                    report.replaced[f"{self._new.__name__}.{name}"] = count
            elif any(id(value) in live() for value in values):
                file, line = self._loader.place_of(self._new) or (None, None)
                report.note(file, line, f"live {self._new.__name__} objects keep the {name} that they have")

    def _starts(self, cls: type, variables: Callable[[Any], Any]) -> Iterator[tuple[str, _Start]]:
        for item in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
            value = item.default if _is_frozen(item.default) else MISSING
            yield item.name, _Start(repr(value), set(), value, not item.init)
        statements = constructor(self._loader, cls)
        for each in statements:  # As in `super().__init__(speed=5)`.
            call = getattr(each.node, "value", None)
            if isinstance(call, ast.Call) and last_name(call.func) == "__init__":
                yield "inherited fields", _Start(each.text, names_read(call), MISSING, False)
        plain = [(each.scope, *each.plain) for each in statements if each.plain]
        reads = {node: set(map(last_name, ast.walk(node))) for _, _, node in plain}
        for scope, name, node in plain:
            given, value = defaults_of(scope.function), MISSING
            taken = {each: given.get(each, MISSING) for each in names_read(node) & scope.variables}
            is_plain = is_call_free(node) and ast.Attribute not in map(type, ast.walk(node))
            if is_plain and not any(each is MISSING for each in taken.values()):
                with suppress(Exception):
                    code = compile(ast.Expression(node), scope.source.filename, "eval")
                    value = eval(code, variables(scope.function.__globals__) | taken)
            value = value if _is_frozen(value) else MISSING
            is_used = any(name in names for other, names in reads.items() if other is not node)
            is_fixed = not (taken or is_used or any(map(self._merging.is_set, reads[node])))
            text = scope.spell(node) + (repr(value) if taken else "")
            yield name, _Start(text, reads[node], value, is_fixed)

    def _is_named(self, name: str) -> bool:
        sources = [unit.source for unit in self._pairing.units.values() if unit and unit.source]
        return any(name in code.co_names for source in sources for code in source.codes.values())


def hand_to_property(journal: Journal, name: str, values: list[Any]) -> None:
    """A field that has become a property is given to its setter."""
    fields = (
        journal.layouts[type(each)].fields(each) | journal.unplaced.get(id(each), {}) for each in values
    )
    holders = [(value, each[name]) for value, each in zip(values, fields, strict=True) if name in each]
    if holders:
        journal.on_undo(Image([value for value, _ in holders], journal.layouts).restore)
    for value, held in holders:
        journal.put(value, name, MISSING)
        setattr(value, name, held)


def _is_frozen(value: Any) -> bool:
    return type(value) in ATOMS or (type(value) is tuple and all(map(_is_frozen, value)))
