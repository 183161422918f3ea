"""What scripts compute with, and the checks that keep every other Python object opaque."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Generator, Mapping
from numbers import Integral, Real
from typing import Any, ClassVar

from hotcue import Action, Event, Ref, Script

from .failures import ScriptError, nearest, no_member
from .nodes import Array, Command, Property, Variable
from .writer import brief

LIFECYCLE = ("Initialize", "Run", "OnEvent", "Shutdown", "Migrate")
SCALARS = frozenset({bool, int, float, str, type(None)})
PLAIN = SCALARS | {tuple}
SEQUENCES = (Array, list, tuple)
_BY_VALUE = (str, int, float, Ref, Real)


class Object:
    """What `$this` is. Its properties are its public attributes, and its handlers are `_on_` methods."""

    __hotcue_state__ = True
    __handlers__: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    _name = ""
    _deleted = False

    def __dta_name__(self) -> str:
        return self._name

    def __bool__(self) -> bool:
        return not self._deleted


class Task:
    """What a task command gives. It answers `done` and `cancel`."""

    __hotcue_state__ = True

    def __init__(self, script: Script) -> None:
        self.script = script

    def __await__(self) -> Generator[Any, Any, Any]:
        return self.script.__await__()


class Keyword(Array):
    """`(name value)`, on its way to a Python function."""

    __slots__ = ()


class Progress(Action[float]):
    """The variable of an `interp_task`. Each await gives one value: the first at once, then one a frame."""

    __hotcue_state__ = True

    def __init__(self, start: float, end: float, seconds: float | None = None) -> None:
        self.start, self.end = float(start), float(end)
        self.seconds = abs(end - start) if seconds is None else seconds
        self.elapsed, self.started, self.done = 0.0, False, False

    def update(self, dt: float) -> bool:
        if self.started and not dt:
            return False
        self.elapsed, self.started = self.elapsed + dt, True
        if self.elapsed >= self.seconds - 1e-7:
            return self.skip()
        self.result = self.start + (self.end - self.start) * self.elapsed / self.seconds
        return True

    def skip(self) -> bool:
        self.result, self.done = self.end, True
        return True


SAVED = (Array, Command, Property, Variable, Keyword, Object, Task, Progress)


def identifier(name: str) -> str:
    """`name`, fit to end a Python identifier."""
    if name.isascii() and name.isidentifier():
        return name
    return re.sub(r"\W", lambda match: f"_x{ord(match[0]):x}_", name, flags=re.ASCII)


def is_field(name: object) -> bool:
    return isinstance(name, str) and not name.startswith("_") and name not in LIFECYCLE


def number(value: Any) -> int | float:
    if type(value) is float or type(value) is int:
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    raise ScriptError(f"{brief(value)} is not a number")


def integer(value: Any) -> int:
    if type(value) is int or isinstance(value, Integral):
        return int(value)
    raise ScriptError(f"{brief(value)} is not an int")


def counted(start: object, end: object) -> range:
    first, limit = integer(start), integer(end)
    return range(first, limit, 1 if first <= limit else -1)


def text(value: object) -> str:
    if isinstance(value, str):
        return str.__str__(value)
    raise ScriptError(f"{brief(value)} is not a string or a symbol")


def sequence(value: object) -> Array | list[Any] | tuple[Any, ...]:
    if isinstance(value, SEQUENCES):
        return value
    raise ScriptError(f"{brief(value)} is not an array")


def own_array(value: object) -> Array:
    if isinstance(value, Array):
        return value
    raise ScriptError(f"{brief(sequence(value))} is the game's own; change a copy, made with {{array ...}}")


def script_object(value: object) -> Object:
    if isinstance(value, Object) and value:
        return value
    raise ScriptError(
        f"{brief(value)} is {'deleted' if isinstance(value, Object) else 'not a script object'}"
    )


def truth(value: object) -> bool:
    return isinstance(value, SEQUENCES) or bool(value)


def equal(a: object, b: object) -> bool:
    return bool(a == b) if isinstance(a, _BY_VALUE) and isinstance(b, _BY_VALUE) else a is b


def index_in(array: Any, index: object, spare: int = 0) -> int:
    if 0 <= (at := integer(index)) < len(array) + spare:
        return at
    raise ScriptError(f"{brief(array)} has no item {at}; it has {len(array)}, counted from 0")


def elem(array: Any, index: object) -> Any:
    items = array.items if type(array) is Array else array
    if isinstance(items, SEQUENCES):
        return items[index if type(index) is int and 0 <= index < len(items) else index_in(array, index)]
    if isinstance(array, str | Mapping) or not hasattr(type(array), "__getitem__"):
        sequence(array)
    return number(array[integer(index)])  # An engine's vector gives its numbers, and nothing else.


def record(value: Any) -> Mapping[Any, Any] | None:
    """The fields of a value that is plain data: an event, a mapping, a named tuple or a frozen dataclass."""
    if isinstance(value, Event):
        return {"name": value.name} | value.payload
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if dataclasses.is_dataclass(type(value)) and value.__dataclass_params__.frozen:
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value if isinstance(value, Mapping) else None


def get(value: Any, *path: Any) -> Any:
    """Follow a property path through objects, records and arrays."""
    for key in path:
        if isinstance(key, str) and not is_field(key):
            raise ScriptError(f"{brief(key)} cannot be the name of a property")
        if isinstance(value, Object):
            if not hasattr(script_object(value), text(key)):
                raise ScriptError(no_member(value, key))
            value = getattr(value, key)
        elif isinstance(value, SEQUENCES) and not isinstance(key, str):
            value = elem(value, key)
        elif (fields := record(value)) is None:
            raise ScriptError(f"{brief(value)} has no {brief(key)} that a script can read")
        elif isinstance(key, str | int) and key in fields:
            value = fields[key]
        else:
            known = filter(is_field, fields)
            raise ScriptError(f"{brief(value)} has no {brief(key)}. {nearest(key, known)}")
    return value
