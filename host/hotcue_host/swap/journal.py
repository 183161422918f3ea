"""Changes to live objects, kept so that they can be taken back."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from itertools import repeat
from typing import Any

from ..state.image import put_class_field
from ..state.shapes import MISSING, Layouts


class Journal:
    def __init__(self, layouts: Layouts) -> None:
        self.layouts = layouts
        self.undos: list[tuple[Any, ...]] = []

    def on_undo(self, function: Callable[..., object], *arguments: Any) -> None:
        self.undos.append((function, *arguments))

    def set(self, target: object, name: str, value: object) -> None:
        """Set an attribute, past any `__setattr__`."""
        before = object.__getattribute__(target, name)
        object.__setattr__(target, name, value)
        self.undos.append((object.__setattr__, target, name, before))

    def set_all(self, targets: list[Any], name: str, value: object) -> None:
        """The same for many, which all have one value now."""
        self.undos.append((_set_all, targets, name, object.__getattribute__(targets[0], name)))
        _set_all(targets, name, value)

    def put(self, holder: Any, name: str, value: object) -> None:
        """Set or, with `MISSING`, remove a field of an object, a class or a module."""
        if isinstance(holder, type):
            self.undos.append((put_class_field, holder, name, vars(holder).get(name, MISSING)))
            put_class_field(holder, name, value)
        else:
            layout = self.layouts[type(holder)]
            self.undos.append((layout.put, holder, name, layout.fields(holder).get(name, MISSING)))
            layout.put(holder, name, value)

    def put_member(self, holder: Any, key: Any, value: object) -> None:
        """As `put`, but a dict's members are its keys."""
        if isinstance(holder, dict):
            self.undos.append((_put_key, holder, key, holder.get(key, MISSING)))
            _put_key(holder, key, value)
        else:
            self.put(holder, key, value)

    def fill(self, container: object, before: list[Any], parts: list[Any]) -> None:
        fill: Any = self.layouts[type(container)].shape.fill  # type: ignore[union-attr]
        self.undos.append((fill, container, before))
        fill(container, parts)

    def undo(self) -> None:
        while self.undos:
            function, *arguments = self.undos.pop()
            function(*arguments)


def _put_key(table: dict[Any, Any], key: Any, value: object) -> None:
    if value is MISSING:
        table.pop(key, None)
    else:
        table[key] = value


def _set_all(targets: list[Any], name: str, value: object) -> None:
    deque(map(object.__setattr__, targets, repeat(name), repeat(value)), maxlen=0)
