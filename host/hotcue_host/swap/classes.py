"""Moves objects to the new versions of their classes."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from enum import Enum, Flag
from functools import partial, reduce
from operator import or_
from types import BuiltinFunctionType
from typing import Any

from ..errors import HotcueError
from ..state.image import class_fields, put_class_field
from .journal import Journal

_LINE = "__hotcue_line__"


def change_classes(journal: Journal, values: list[Any], new: type) -> list[Any]:
    """`values` itself, where Python allows. Otherwise copies, to which the values now forward."""
    if not values or getattr(type(values[0]), "_fields", None) == getattr(new, "_fields", None):
        with suppress(TypeError):  # Its slots or its base have changed.
            if values:
                journal.set_all(values, "__class__", new)
            return values
    return [_rebuilt(journal, value, new) for value in values]


def _rebuilt(journal: Journal, value: Any, new: type) -> Any:
    old = type(value)
    before, after = journal.layouts[old], journal.layouts[new]
    if isinstance(value, tuple) and hasattr(new, "_fields") and hasattr(old, "_fields"):
        return named_tuple(new, value._asdict())  # type: ignore[attr-defined]
    was, shape = before.shape, after.shape if builtin_base(old) is builtin_base(new) else None
    twin = shape.make(new, was.parts(value)) if was and shape and shape.make else blank(new)()
    if was and shape and shape.fill:
        shape.fill(twin, was.parts(value))
    for name, item in before.fields(value).items():
        after.put(twin, name, item)
        if name not in after.fields(twin):
            journal.unplaced.setdefault(id(twin), {})[name] = item
    if not before.shape:
        _forward(journal, value, twin)
    return twin


def builtin_base(cls: type) -> Any:
    return next(base for base in cls.__mro__ if type(vars(base).get("__new__")) is BuiltinFunctionType)


def blank(cls: Any) -> Callable[[], Any]:
    """Makes empty objects, through their builtin base so that none of their own code runs."""
    base = builtin_base(cls)
    return partial(base.__new__, cls, *[int] * (base is partial))


def named_tuple(new: Any, old: dict[str, Any]) -> Any:
    items = new._field_defaults | old
    if len(new._fields) == len(old) and not items.keys() >= set(new._fields):
        return tuple.__new__(new, old.values())  # A field was renamed.
    for name in new._fields:
        if name not in items:
            raise HotcueError(
                f"live {new.__name__} tuples have no value for {name}. Give that field a default."
            )
    return tuple.__new__(new, [items[name] for name in new._fields])


def _forward(journal: Journal, value: Any, twin: Any) -> None:
    old = type(value)
    if "__hotcue_forwarder__" not in vars(old):
        twins: dict[int, Any] = {}
        methods = {
            "__slots__": (),
            "__module__": __name__,
            "twins": twins,
            "__getattribute__": lambda self, name: getattr(twins[id(self)], name),
            "__setattr__": lambda self, name, item: setattr(twins[id(self)], name, item),
            "__del__": lambda self: twins.pop(id(self), None),
        }
        journal.put(old, "__hotcue_forwarder__", type.__new__(type(old), old.__name__, (old,), methods))
    forwarder = vars(old)["__hotcue_forwarder__"]
    forwarder.twins[id(value)] = twin
    journal.set(value, "__class__", forwarder)


def successor(member: Enum, old: Any, new: Any) -> Enum | None:
    """The member of the enum `new` that stands for `member`, by name or else by value."""
    if member._name_ in new.__members__:
        return new.__members__[member._name_]  # type: ignore[no-any-return]
    if isinstance(member, Flag) and member._name_ not in old.__members__:
        parts = [successor(part, old, new) for part in old.__members__.values() if part.value & member.value]
        return None if None in parts else reduce(or_, parts, new(0))
    renamed = (each for name, each in new.__members__.items() if name not in old.__members__)
    return next((each for each in renamed if each._value_ == member._value_), None)


def become(journal: Journal, member: Enum, fresh: Enum) -> bool:
    """Make an old member the new one, so that `is` holds wherever it is kept."""
    kinds = type(member)._member_type_, type(fresh)._member_type_  # type: ignore[attr-defined]
    if kinds != (object, object) and (kinds[0] is not kinds[1] or member._value_ != fresh._value_):
        return False
    if member._name_ != fresh._name_:  # Its hash would change inside sets and dicts.
        return False
    journal.set(member, "__class__", type(fresh))
    for name, item in vars(fresh).items():
        journal.put(member, name, item)
    return True


class _Forwarded:
    def __init__(self, line: list[type], name: str) -> None:
        self._line, self._name = line, name

    def __get__(self, value: object, cls: object = None) -> Any:
        return getattr(self._line[0], self._name)


def on_newest(function: Callable[..., Any], old: type, /, *args: Any, **keywords: Any) -> Any:
    """Call the function of a class method on the newest version of a class."""
    return function(vars(old).get(_LINE, [old])[0], *args, **keywords)


def redirect(old: type, new: type, lineage: dict[type, list[type]]) -> None:
    """A game that holds the old class makes and reads the newest through it. This cannot be undone."""
    line = lineage[new] = lineage.pop(old, [old])
    line[0] = new
    put_class_field(old, _LINE, line)
    inherited: Any = old.__new__

    def create(cls: type, *args: Any, **keywords: Any) -> Any:
        if cls is old:
            return line[0](*args, **keywords)
        return inherited(cls) if inherited is object.__new__ else inherited(cls, *args, **keywords)

    put_class_field(old, "__new__", staticmethod(create))
    for name, value in class_fields(new).items():
        if name[0] != "_" and (isinstance(value, classmethod) or not hasattr(type(value), "__get__")):
            put_class_field(old, name, _Forwarded(line, name))
