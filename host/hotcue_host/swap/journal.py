"""Changes to live objects, kept so that they can be taken back."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from itertools import repeat
from types import FunctionType
from typing import Any

from ..errors import HotcueError
from ..state.image import put_class_field
from ..state.shapes import MISSING, Layouts


class Journal:
    def __init__(self, layouts: Layouts) -> None:
        self.layouts = layouts
        self.undos: list[tuple[Any, ...]] = []
        self._refills: list[tuple[Any, ...]] = []
        # By the id of an object that was rebuilt: the fields for which it has no slot now.
        self.unplaced: dict[int, dict[str, Any]] = {}

    def on_undo(self, function: Callable[..., object], *arguments: Any) -> None:
        self.undos.append((function, *arguments))

    def set(self, target: object, name: str, value: object) -> None:
        """Set an attribute, past any `__setattr__`."""
        before = object.__getattribute__(target, name)
        object.__setattr__(target, name, value)
        self.undos.append((object.__setattr__, target, name, before))

    def set_all(self, targets: list[Any], name: str, value: object) -> None:
        """The same for many, which all have one value now."""
        self.undos.append(
            (_set_all, targets, name, type(targets[0]) if name == "__class__" else getattr(targets[0], name))
        )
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

    def put_all(self, holders: list[Any], name: str, values: list[Any]) -> None:
        """The same for many objects of one class."""
        layout = self.layouts[type(holders[0])]
        before = [layout.fields(each).get(name, MISSING) for each in holders]
        self.undos.append((_exhaust, map(layout.put, holders, repeat(name), before)))
        _exhaust(map(layout.put, holders, repeat(name), values))

    def set_item(self, table: dict[Any, Any], key: object, value: object) -> None:
        """For a key that it has."""
        self.undos.append((table.__setitem__, key, table[key]))
        table[key] = value

    def put_variable(self, holder: Any, name: str, value: Any) -> None:
        """As `put`, but a function's variables are its default arguments."""
        if type(holder) is not FunctionType:
            self.put(holder, name, value)
        elif name in (keywords := holder.__kwdefaults__ or {}):
            self.set(holder, "__kwdefaults__", keywords | {name: value})
        elif given := holder.__defaults__:
            names = holder.__code__.co_varnames[: holder.__code__.co_argcount][-len(given) :]
            pairs = zip(names, given, strict=False)
            self.set(holder, "__defaults__", tuple(value if each == name else was for each, was in pairs))

    def fill(self, container: Any, before: list[Any], parts: list[Any], size: int | None = None) -> None:
        """`size` is how many keys it is to have, if not as many as before."""
        fill: Any = self.layouts[type(container)].shape.fill  # type: ignore[union-attr]
        self.undos.append((fill, container, before))
        if not isinstance(container, dict | set):
            return fill(container, parts)  # type: ignore[no-any-return]
        # Keys must be hashed again last of all, when they have their old classes and fields back.
        self.undos[-1] = (self._refills.append, (fill, container, before))
        size = len(container) if size is None else size
        fill(container, parts)
        if len(container) != size:
            raise HotcueError("keys of a live set or dict would become equal, and their entries be lost")

    def undo(self) -> None:
        for function, *arguments in reversed(self.undos):
            function(*arguments)
        for fill, container, before in self._refills:
            fill(container, before)
        self.undos.clear()
        self._refills.clear()


def _set_all(targets: list[Any], name: str, value: object) -> None:
    # Through the descriptor, since `object.__setattr__` refuses objects whose base has one of its own.
    put = vars(object if name == "__class__" else type(targets[0]))[name].__set__
    _exhaust(map(put, targets, repeat(value)))


def _exhaust(calls: Iterator[object]) -> None:
    deque(calls, maxlen=0)
