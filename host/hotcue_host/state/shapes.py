"""How each kind of value comes apart and goes back together.

A value is an atom, or has *parts* (the items of a container), or *fields* (the attributes of an open
object), or both. Anything else belongs to the game or a library, and is never looked into or altered.
"""

from __future__ import annotations

import functools
import gc
import types
import weakref
from collections import ChainMap, OrderedDict, UserDict, UserList, defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import _GeneratorContextManager, suppress
from copy import copy
from dataclasses import dataclass
from enum import property as enum_property
from itertools import chain, cycle
from random import Random
from typing import Any

from hotcue import Event
from hotcue._waits import Request

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range, type(...)})
_SIMPLE = ATOMS - {range}

_OPEN = (
    Event,
    Request,
    types.SimpleNamespace,
    functools.partialmethod,
    functools.cached_property,
    _GeneratorContextManager,
    suppress,
    ChainMap,
    UserDict,
    UserList,
    enum_property,
)


@dataclass(frozen=True, slots=True)
class Shape:
    """A mutable value is refilled in place by `fill`. An immutable one is made anew by `make`."""

    parts: Callable[[Any], list[Any]]
    fill: Callable[[Any, list[Any]], object] | None = None
    make: Callable[[Any, list[Any]], Any] | None = None


def _pairs(mapping: dict[Any, Any]) -> list[Any]:
    return list(chain.from_iterable(dict.items(mapping)))


def _refill(base: Any, put: Callable[[Any, list[Any]], object]) -> Callable[[Any, list[Any]], None]:
    def fill(container: Any, parts: list[Any]) -> None:
        base.clear(container)
        put(container, parts)

    return fill


def _fill_mapping(mapping: Any, parts: list[Any]) -> None:
    base: Any = OrderedDict if isinstance(mapping, OrderedDict) else dict
    base.clear(mapping)
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        base.__setitem__(mapping, key, value)


def _fill_defaultdict(mapping: defaultdict[Any, Any], parts: list[Any]) -> None:
    mapping.default_factory = parts[0]
    _fill_mapping(mapping, parts[1:])


def _cell_parts(cell: types.CellType) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _fill_cell(cell: types.CellType, parts: list[Any]) -> None:
    if parts:
        cell.cell_contents = parts[0]
    else:
        del cell.cell_contents


def _immutable(base: Any) -> Shape:
    return Shape(lambda value: list(base.__iter__(value)), make=base.__new__)


def _scalar(base: Any) -> Shape:
    return Shape(
        lambda value: list(base.__getnewargs__(value)), make=lambda cls, parts: base.__new__(cls, *parts)
    )


def _called(parts: Callable[[Any], Iterable[Any]]) -> Shape:
    return Shape(lambda value: list(parts(value)), make=lambda cls, parts: cls(*parts))


def _sequence_iterator(iterator: Any) -> list[Any]:
    _, (items,), *position = iterator.__reduce__()
    return [items, *(index for index in position if index is not None)]


def _round_of(rounds: Any) -> list[Any]:
    """The items of an `itertools.cycle`, from the next on. It shows them only to the collector."""
    *source, seen = [item for item in gc.get_referents(rounds) if item is not cycle]
    if source:
        return [*(copy(source[0]) if type(source[0]) in FORWARD_ITERATORS else [source[0]]), *seen]
    return [next(rounds) for _ in seen]


def _make_iterator(start: Callable[[Any], Any]) -> Callable[[Any, list[Any]], Any]:
    def make(cls: type, parts: list[Any]) -> Any:
        iterator = start(parts[0])
        if parts[1:]:
            iterator.__setstate__(parts[1])
        return iterator

    return make


_SAMPLES: tuple[Any, ...] = (
    [],
    (),
    "",
    "é",
    b"",
    range(0),
    set(),
    {},
    {}.values(),
    {}.items(),
    OrderedDict(),
)
FORWARD_ITERATORS = frozenset(
    {type(iter(sample)) for sample in _SAMPLES} | {type(reversed(v)) for v in _SAMPLES[7:]}
)

SHAPES: types.MappingProxyType[type, Shape] = types.MappingProxyType(
    {
        list: Shape(list.copy, _refill(list, list.extend)),
        set: Shape(lambda items: list(set.__iter__(items)), _refill(set, set.update)),
        dict: Shape(_pairs, _fill_mapping),
        OrderedDict: Shape(lambda items: list(chain.from_iterable(OrderedDict.items(items))), _fill_mapping),
        defaultdict: Shape(lambda items: [items.default_factory, *_pairs(items)], _fill_defaultdict),
        deque: Shape(
            lambda items: [items.maxlen, *items],
            lambda items, parts: deque.__init__(items, parts[1:], parts[0]),
        ),
        bytearray: Shape(lambda data: [bytes(data)], lambda data, parts: bytearray.__init__(data, parts[0])),
        Random: Shape(lambda rng: [rng.getstate()], lambda rng, parts: rng.setstate(parts[0])),
        BaseException: Shape(
            lambda error: list(error.args),
            lambda error, parts: object.__setattr__(error, "args", tuple(parts)),
        ),
        functools.partial: Shape(
            lambda call: [call.func, call.args, call.keywords],
            lambda call, parts: call.__setstate__((*parts, vars(call))),
        ),
        types.CellType: Shape(_cell_parts, _fill_cell),
        tuple: _immutable(tuple),
        frozenset: _immutable(frozenset),
        int: _scalar(int),
        float: _scalar(float),
        str: _scalar(str),
        slice: _called(lambda cut: (cut.start, cut.stop, cut.step)),
        types.MethodType: _called(lambda method: (method.__func__, method.__self__)),
        types.MappingProxyType: _called(gc.get_referents),
        property: _called(lambda access: (access.fget, access.fset, access.fdel, access.__doc__)),
        staticmethod: _called(lambda method: (method.__func__,)),
        classmethod: _called(lambda method: (method.__func__,)),
        cycle: Shape(_round_of, make=lambda cls, parts: cycle(parts)),
        weakref.ref: _called(lambda reference: (reference(),)),
        **dict.fromkeys((enumerate, zip, map, filter), _called(lambda iterator: iterator.__reduce__()[1])),
        **dict.fromkeys(FORWARD_ITERATORS, Shape(_sequence_iterator, make=_make_iterator(iter))),
        **dict.fromkeys(
            (reversed, type(reversed([]))), Shape(_sequence_iterator, make=_make_iterator(reversed))
        ),
    }
)


def _vector_shape(cls: type) -> Shape | None:
    """For a mod's subclass of one of pygame's vectors, rectangles or colours."""
    base: Any = next(
        (each for each in cls.__mro__ if each.__module__ in ("pygame.math", "pygame.rect", "pygame.color")),
        None,
    )
    return base and Shape(list, lambda value, parts: base.__init__(value, *parts))


def is_plain(value: Any, depth: int = 3) -> bool:
    """Whether it is made of nothing but builtin containers and the simplest atoms."""
    if type(value) in (list, tuple, set, dict):
        items = [*value, *value.values()] if type(value) is dict else value
        return _SIMPLE.issuperset(map(type, items)) or (
            depth > 0 and all(is_plain(item, depth - 1) for item in items)
        )
    return type(value) in _SIMPLE


def is_grid(value: Any) -> bool:
    """Whether it is a list or tuple of nothing but atoms, or of tuples of them. It is quick on large ones."""
    if type(value) not in (list, tuple):
        return False
    kinds = set(map(type, value))
    return kinds <= ATOMS or (kinds == {tuple} and ATOMS.issuperset(map(type, chain.from_iterable(value))))


@dataclass(frozen=True, slots=True)
class Layout:
    """What there is to see in the objects of one class."""

    shape: Shape | None
    open: bool
    has_dict: bool
    slots: dict[str, Any]
    # The shape of its builtin base, even if it is the game's own class.
    native: Shape | None

    def fields(self, value: object) -> dict[str, Any]:
        """The attributes of `value`: its real `__dict__` where that is all, so do not alter the result."""
        found: dict[str, Any] = object.__getattribute__(value, "__dict__") if self.has_dict else {}
        if self.slots:
            found = dict(found)
            for name, slot in self.slots.items():
                with suppress(AttributeError):
                    found[name] = slot.__get__(value)
        return found

    def put(self, value: object, name: str, item: object) -> None:
        """Set a field, or remove it by giving `MISSING`, past any `__setattr__` or property."""
        if name not in self.slots:
            if self.has_dict:
                fields = object.__getattribute__(value, "__dict__")
                if item is MISSING:
                    fields.pop(name, None)
                else:
                    fields[name] = item
        elif item is MISSING:
            with suppress(AttributeError):
                self.slots[name].__delete__(value)
        else:
            self.slots[name].__set__(value, item)


MISSING: Any = type("Missing", (), {"__repr__": lambda self: "nothing"})()


class Layouts(dict[type, Layout]):
    """`layouts[cls]`, worked out once. It holds its classes, so it lasts for one swap or save."""

    def __init__(self, module_prefix: str) -> None:
        self._prefix = module_prefix

    def is_mod_class(self, cls: Any) -> bool:
        """It serves for functions too."""
        return str(getattr(cls, "__module__", "")).startswith(self._prefix)

    def is_mod_frame(self, frame: types.FrameType) -> bool:
        return str(frame.f_globals.get("__name__")).startswith(self._prefix)

    def __missing__(self, cls: type) -> Layout:
        is_open = not issubclass(cls, type) and (
            self.is_mod_class(cls)
            or issubclass(cls, _OPEN)
            or getattr(cls, "__hotcue_state__", False) is True
        )
        base = next((base for base in cls.__mro__ if base in SHAPES), None)
        # The game's own kind of list or dict is as much its own as any other of its objects.
        known = is_open or base is cls or cls.__module__ in ("builtins", "collections")
        slots = {
            name: slot
            for owner in cls.__mro__[::-1]
            if "__slots__" in vars(owner)
            for name, slot in vars(owner).items()
            if isinstance(slot, types.MemberDescriptorType) and not (owner is Event and cls is not Event)
        }
        native = SHAPES[base] if base else _vector_shape(cls) if is_open else None
        shape = native if known else None
        layout = self[cls] = Layout(shape, is_open, cls.__dictoffset__ != 0, slots, native)
        return layout
