"""Finds all the state that can be reached from some roots, and can put it back as it was."""

from __future__ import annotations

import ast
import itertools
import types
from collections.abc import Callable, Container, Iterable, Iterator
from functools import partial
from operator import is_
from random import Random
from typing import Any

from .shapes import ATOMS, MISSING, Layouts

_CLASS_MACHINERY = ("__dict__", "__weakref__", "__doc__", "__abstractmethods__", "_abc_impl")


def class_fields(cls: type) -> dict[str, Any]:
    return {name: value for name, value in vars(cls).items() if name not in _CLASS_MACHINERY}


def visible_fields(cls: type) -> dict[str, Any]:
    """With those of its bases, but for `object`."""
    return {name: value for base in cls.__mro__[-2::-1] for name, value in vars(base).items()}


def put_class_field(cls: type, name: str, value: object) -> None:
    # Past the metaclass, since an enum's forbids this.
    if value is not MISSING:
        type.__setattr__(cls, name, value)
    elif name in vars(cls):
        type.__delattr__(cls, name)


def count_arguments(counter: Any) -> list[Any]:
    """What would make an `itertools.count` like this one, which shows its state only in its repr."""
    return list(ast.literal_eval(f"[{repr(counter)[6:-1]}]"))


def reachable(
    roots: Iterable[Any], layouts: Layouts, names: Container[str] | None = None
) -> Iterator[tuple[Any, list[Any], dict[str, Any]]]:
    """Each value once, atoms aside, with its parts and its fields. A module is given as a root only.

    With `names`, no other variables of modules and classes are gone into, unless they are code with state.
    """
    stack = list(roots)
    modules = set(map(id, stack))
    seen: dict[int, object] = {}
    while stack:
        value = stack.pop()
        cls = type(value)
        if id(value) in seen:
            continue
        seen[id(value)] = value
        if cls is list or cls is tuple or cls is dict:  # Most are.
            parts = [*itertools.chain.from_iterable(value.items())] if cls is dict else [*value]
            yield value, parts, {}
            for item in parts:
                if type(item) not in ATOMS:
                    stack.append(item)
            continue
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
        if names is not None and isinstance(value, type | types.ModuleType):
            fields = {name: item for name, item in fields.items() if name in names or _has_state(item)}
        for items in (parts, fields.values()):
            if not ATOMS.issuperset(map(type, items)):
                stack += [item for item in items if type(item) not in ATOMS]


def _has_state(code: Any) -> bool:
    if type(code) is types.FunctionType:
        return bool(code.__closure__ or code.__defaults__ or vars(code))
    return callable(code)


class Image:
    """A record of every mutable value under some roots, one level deep each."""

    def __init__(self, roots: Iterable[Any], layouts: Layouts, names: Container[str] | None = None) -> None:
        self._layouts = layouts
        self._records = list(reachable(roots, layouts, names))
        values = [value for value, _, _ in self._records]
        kinds = set(map(type, values))

        def those(wanted: Callable[[type], bool]) -> list[Any]:
            chosen = set(filter(wanted, kinds))
            return [value for value in values if type(value) in chosen] if chosen else []

        self._counters = [(each, count_arguments(each)) for each in those(lambda cls: cls is itertools.count)]
        self._vectors = [(each, each.copy()) for each in those(_is_vector)]
        generators = (each.bit_generator for each in those(lambda cls: hasattr(cls, "bit_generator")))
        self._generators = [(bits, bits.state) for bits in generators]

    def drew_lots(self) -> bool:
        """Whether a random generator has been used."""
        used = (any(self._repairs(*record)) for record in self._records if isinstance(record[0], Random))
        return any(used) or any(repr(bits.state) != repr(state) for bits, state in self._generators)

    def _rewound(self) -> dict[int, Any]:
        """An iterator cannot be wound back, so its holders get a new one."""
        twins = {
            id(each): itertools.count(*was) for each, was in self._counters if count_arguments(each) != was
        }
        for value, parts, _ in reversed(self._records):  # What an iterator wraps was met after it.
            shape = self._layouts[type(value)].shape
            if shape and shape.make and hasattr(value, "__next__"):
                parts = [twins.get(id(part), part) for part in parts]
                if not _same(shape.parts(value), parts):
                    twins[id(value)] = shape.make(type(value), parts)
        return twins

    def restore(self) -> None:
        twins = self._rewound()
        for bits, state in self._generators:
            bits.state = state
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
            if not _same(now, parts):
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


def _same(now: list[Any], before: list[Any]) -> bool:
    if len(now) != len(before):
        return False
    return all(map(is_, now, before)) or all(map(_same_part, now, before))


def _same_part(now: Any, before: Any) -> bool:
    """Some parts are made anew each time that they are asked for."""
    if type(now) is tuple is type(before):
        return _same(list(now), list(before))
    return now is before or (type(now) is type(before) and type(now) in ATOMS and now == before)


def _is_vector(cls: type) -> bool:
    """NumPy's arrays and the engines' vectors, which are values though they are mutable."""
    return hasattr(cls, "dot") and hasattr(cls, "copy") and hasattr(cls, "__setitem__")


def _is_writable(vector: Any) -> bool:
    return getattr(vector, "ndim", 1) > 0 and getattr(getattr(vector, "flags", None), "writeable", True)
