"""Finds all the state that can be reached from some roots, and can put it back as it was."""

from __future__ import annotations

import ast
import itertools
import types
from collections.abc import Iterable, Iterator
from functools import partial
from operator import is_
from typing import Any

from .shapes import ATOMS, MISSING, Layouts

_CLASS_MACHINERY = ("__dict__", "__weakref__", "__doc__", "__abstractmethods__", "_abc_impl")


def class_fields(cls: type) -> dict[str, Any]:
    return {name: value for name, value in vars(cls).items() if name not in _CLASS_MACHINERY}


def put_class_field(cls: type, name: str, value: object) -> None:
    # Past the metaclass, since an enum's forbids this.
    if value is not MISSING:
        type.__setattr__(cls, name, value)
    elif name in vars(cls):
        type.__delattr__(cls, name)


def count_arguments(counter: Any) -> list[Any]:
    """What would make an `itertools.count` like this one, which shows its state only in its repr."""
    return list(ast.literal_eval(f"[{repr(counter)[6:-1]}]"))


def reachable(roots: Iterable[Any], layouts: Layouts) -> Iterator[tuple[Any, list[Any], dict[str, Any]]]:
    """Each value once, atoms aside, with its parts and its fields. A module is given as a root only."""
    stack = list(roots)
    modules = set(map(id, stack))
    seen: dict[int, object] = {}
    while stack:
        value = stack.pop()
        cls = type(value)
        if id(value) in seen:
            continue
        seen[id(value)] = value
        layout = layouts[cls]
        parts = layout.shape.parts(value) if layout.shape else []
        fields = dict(layout.fields(value)) if layout.open else {}
        if cls is types.ModuleType and id(value) in modules:
            fields = {name: item for name, item in vars(value).items() if name[:2] != "__"}
        elif cls is types.FunctionType and layouts.is_mod_class(value):
            parts = [*(value.__closure__ or ()), value.__defaults__, vars(value)]
        elif issubclass(cls, type) and layouts.is_mod_class(value):
            fields = {name: item for name, item in class_fields(value).items() if name[:2] != "__"}
        elif cls is types.CoroutineType and value.cr_frame:
            parts = [*value.cr_frame.f_locals.values(), value.cr_await]
        elif cls is types.GeneratorType and value.gi_frame:
            parts = [*value.gi_frame.f_locals.values(), value.gi_yieldfrom]
        yield value, parts, fields
        for items in (parts, fields.values()):
            if not ATOMS.issuperset(map(type, items)):
                stack += [item for item in items if type(item) not in ATOMS]


class Image:
    """A record of every mutable value under some roots, one level deep each."""

    def __init__(self, roots: Iterable[Any], layouts: Layouts) -> None:
        self._layouts = layouts
        self._records = list(reachable(roots, layouts))
        values = [value for value, _, _ in self._records]
        self._counters = {
            id(value): (value, repr(value), count_arguments(value)) for value in values if _counts(value)
        }
        self._vectors = [(value, value.copy()) for value in values if _is_vector(type(value))]

    def restore(self) -> None:
        # A counter cannot be wound back, so its holders get a new one.
        twins = {
            key: itertools.count(*arguments)
            for key, (counter, text, arguments) in self._counters.items()
            if repr(counter) != text
        }
        for value, parts, fields in self._records:
            if twins:
                parts = [twins.get(id(part), part) for part in parts]
                fields = {name: twins.get(id(item), item) for name, item in fields.items()}
            for repair in self._repairs(value, parts, fields):
                repair()
        for vector, saved in self._vectors:
            same = vector == saved
            if not (same if isinstance(same, bool) else same.all()) and _is_writable(vector):
                vector[:] = saved

    def changed(self) -> bool:
        return any(any(self._repairs(*record)) for record in self._records)

    def _repairs(self, value: Any, parts: list[Any], fields: dict[str, Any]) -> Iterator[partial[Any]]:
        layout = self._layouts[type(value)]
        if layout.shape and layout.shape.fill:
            now = layout.shape.parts(value)
            if len(now) != len(parts) or not all(map(is_, now, parts)):
                yield partial(layout.shape.fill, value, parts)
        if layout.open:
            current, put = layout.fields(value), layout.put
        elif fields:
            current = {name: item for name, item in vars(value).items() if name[:2] != "__"}
            current = {name: item for name, item in current.items() if name not in _CLASS_MACHINERY}
            put = put_class_field if isinstance(value, type) else layout.put  # type: ignore[assignment]
        else:
            return
        for name in [*fields, *(current.keys() - fields.keys())]:
            if current.get(name, MISSING) is not fields.get(name, MISSING):
                yield partial(put, value, name, fields.get(name, MISSING))


def _counts(value: object) -> bool:
    return type(value) is itertools.count


def _is_vector(cls: type) -> bool:
    """NumPy's arrays and the engines' vectors, which are values though they are mutable."""
    return hasattr(cls, "dot") and hasattr(cls, "copy") and hasattr(cls, "__setitem__")


def _is_writable(vector: Any) -> bool:
    return getattr(vector, "ndim", 1) > 0 and getattr(getattr(vector, "flags", None), "writeable", True)
