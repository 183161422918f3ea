"""Objects of a mod's other classes gain the fields that an edit has added to them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection
from typing import Any

from ..code.loader import Loader
from ..errors import HotcueError
from ..state.image import visible_fields
from ..state.shapes import MISSING
from .journal import Journal
from .setup import Statement, renames, runner, statements_of


def constructor(loader: Loader, cls: type) -> list[Statement]:
    methods = ("__init__", "__post_init__")
    return [
        statement for method in methods for statement in statements_of(loader, cls, method, takes_api=False)
    ]


def declared_fields(loader: Loader, cls: type) -> dict[str, str]:
    """The fields that a new object gets, each with the text of what sets it."""
    found = {item.name: "" for item in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else {}
    for statement in constructor(loader, cls):
        found |= dict.fromkeys(statement.assigns, statement.value_text)
    return found


def setters(cls: type) -> set[str]:
    return {name for name, each in visible_fields(cls).items() if type(each) is property and each.fset}


def as_stored(fields: dict[str, str], cls: type, before: Collection[str]) -> dict[str, str]:
    """A line that now assigns `_hp` through the property `hp` has added no field."""
    backed = {name for name in fields if name not in before and f"_{name}" in before} & setters(cls)
    return {"_" * (name in backed) + name: text for name, text in fields.items()}


class Gain:
    """What objects that were made with the fields `before` lack, in the class `cls`."""

    def __init__(self, loader: Loader, cls: type, before: dict[str, str]) -> None:
        after = as_stored(declared_fields(loader, cls), cls, before)
        # A constant is no sign of a rename, and can be had anyway.
        self._renames = renames(
            before, {n: text if text[:1].isalpha() and text.islower() else "" for n, text in after.items()}
        )
        self.added = [name for name in after if name not in before]
        self._texts = [(name, before[name], text) for name, text in after.items() if name in before]
        for name in (name for name in self.added if f"_{name}" not in after):
            if before.get(f"_{name}") == after[name]:  # A property has become a field.
                self._renames[f"_{name}"] = name
        self._defaults: dict[str, Callable[[], Any]] = {}
        self._steps: list[tuple[Collection[str], Any]] = []
        # Why some field cannot be had, by field.
        self.lacking: dict[str, HotcueError] = {}
        for item in dataclasses.fields(cls) if self.added and dataclasses.is_dataclass(cls) else ():
            if item.default_factory is not dataclasses.MISSING:
                self._defaults[item.name] = item.default_factory
            elif item.default is not dataclasses.MISSING:
                self._defaults[item.name] = lambda value=item.default: value  # type: ignore[misc]
            elif item.name in self.added and item.init:
                advice = "Give it a default, or set it in Migrate."
                cause = f"live {cls.__name__} objects have no {item.name}. {advice}"
                self.lacking[item.name] = HotcueError(cause, *loader.place_of(cls) or ())
        statements = constructor(loader, cls) if self.added else []
        for index, statement in enumerate(statements):
            if part := statement.filling(self.added):
                try:
                    self._steps.append((part.assigns, runner(part, statements[:index], ())))
                except HotcueError as error:
                    self.lacking |= dict.fromkeys(part.assigns, error)

    def edited(self, renewed: Collection[str]) -> list[str]:
        """The fields that start otherwise now, as far as their text shows."""
        return [name for name, was, now in self._texts if was != now or now in renewed]

    def apply(self, journal: Journal, value: Any) -> list[str]:
        """Gives the fields that it lacked."""
        layout = journal.layouts[type(value)]
        for was, name in self._renames.items():
            if was in (fields := layout.fields(value) | journal.unplaced.get(id(value), {})):
                journal.put(value, name, fields.get(name, fields[was]))
                journal.put(value, was, MISSING)
        missing = [name for name in self.added if name not in layout.fields(value)]
        for name in missing:
            journal.put(value, name, self._defaults[name]() if name in self._defaults else MISSING)
        for assigns, run in self._steps if missing else ():
            if all(name in missing for name in assigns):
                run(value, None)
        return missing

    def check(self, journal: Journal, value: Any) -> None:
        for name, error in self.lacking.items():
            if name not in journal.layouts[type(value)].fields(value):
                raise error
