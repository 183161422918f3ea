"""A small, savable stand-in for a value, which tells later whether a default or a field has changed."""

from __future__ import annotations

import marshal
import re
import types
from contextlib import suppress
from enum import Enum
from hashlib import blake2b
from math import inf, isfinite
from typing import Any

from .shapes import ATOMS, Layouts

Fingerprint = str | float | None

# Starts the fingerprint of a value with a part that cannot be read, such as a font or a lock.
OPAQUE = "?"
PRIVATE_PREFIX = re.compile(r"_hotcue[0-9a-f]+_\d+_")
_LARGE = 50
_LONGEST = 60
_DEPTH = 40
_FOREIGN_DEPTH = 2


def plain_name(text: str) -> str:
    """`text` without the prefix that keeps one host's modules apart from another's."""
    return PRIVATE_PREFIX.sub("", text)


def digest(data: str | bytes | memoryview) -> str:
    return blake2b(
        data.encode("utf-8", "replace") if isinstance(data, str) else data, digest_size=8
    ).hexdigest()


def code_text(code: types.CodeType) -> str:
    """What a function does, whatever it is called and wherever it stands."""
    constants = [
        code_text(item) if isinstance(item, types.CodeType) else repr(item)
        for item in code.co_consts
        if item != code.co_qualname
    ]
    return digest(f"{code.co_code!r}{code.co_names}{code.co_varnames}{code.co_freevars}{constants}")


def fingerprint(value: object, layouts: Layouts, holder: object = None, most: float = inf) -> Fingerprint:
    """Equal for values of equal structure. References back to `holder` count as the same.

    It gives up on a value with an `extent` of over `most`, which then equals none that is within it.
    """
    cls = type(value)
    if value is None or cls is bool or (cls is float and isfinite(value)):  # type: ignore[arg-type]
        return value  # type: ignore[return-value]
    if cls is int and -(2**53) < value < 2**53:  # type: ignore[operator]
        return value  # type: ignore[return-value]
    if cls is str and len(text := repr(value)) <= _LONGEST:
        return text
    reader = _Reader(layouts, holder, most)
    try:
        text = reader.text(value, 0, 0)
    except OverflowError:
        return "too large"
    return OPAQUE * reader.opaque + (text if len(text) <= _LONGEST else "#" + digest(text))


def extent(value: object, layouts: Layouts, holder: object) -> int:
    """Well over how many objects there are in any value with the fingerprint of this one."""
    reader = _Reader(layouts, holder, inf)
    reader.text(value, 0, 0)
    return 4 * len(reader.seen) + 10


class _Reader:
    __slots__ = ("layouts", "most", "opaque", "seen")

    def __init__(self, layouts: Layouts, holder: object, most: float) -> None:
        self.layouts, self.most, self.opaque = layouts, most, False
        self.seen: dict[int, tuple[object, str]] = {id(holder): (holder, "self")}

    def text(self, value: Any, depth: int, foreign: int) -> str:
        cls = type(value)
        if cls in ATOMS:
            return hex(value) if cls is int and value.bit_length() > 64 else repr(value)
        if cls is list or cls is tuple or cls is dict:
            if len(value) > _LARGE:
                with suppress(ValueError):  # It takes only builtin values, a hundred times faster.
                    return digest(marshal.dumps(value, 2))
            if _is_flat(value):
                return repr(value)
        if id(value) not in self.seen:
            if len(self.seen) > self.most:
                raise OverflowError
            self.seen[id(value)] = (value, "...")
            text = self._structure(value, depth + 1, foreign) if depth < _DEPTH else self._unreadable(cls)
            self.seen[id(value)] = (value, text if len(text) < 200 else digest(text))
        return self.seen[id(value)][1]

    def _structure(self, value: Any, depth: int, foreign: int) -> str:
        cls = type(value)
        if issubclass(cls, type):
            return value.__qualname__  # type: ignore[no-any-return]
        if cls is types.ModuleType:
            return plain_name(value.__name__)
        if issubclass(cls, Enum):
            return f"{cls.__qualname__}.{value._name_}"
        if cls is types.MethodType:
            return f"{self.text(value.__self__, depth, foreign)}.{getattr(value, '__name__', '')}"
        if cls is types.FunctionType:
            if "<" not in value.__qualname__:
                return value.__qualname__  # type: ignore[no-any-return]
            held = self.text((value.__closure__, value.__defaults__), depth, foreign)
            return f"{value.__qualname__}{code_text(value.__code__)}{held}"
        if cls is types.GeneratorType:
            frame = value.gi_frame
            place = frame and (value.gi_suspended and frame.f_lasti, [*frame.f_locals.values()])
            return f"{value.__qualname__}{self.text(place, depth, foreign)}"
        layout = self.layouts[cls]
        if not (layout.shape or layout.open):
            return self._foreign(value, depth, foreign + 1)
        texts = (
            [self.text(part, depth, foreign) for part in layout.shape.parts(value)] if layout.shape else []
        )
        if isinstance(value, set | frozenset):
            texts.sort()
        if layout.open:
            texts += sorted(f"{k}={self.text(v, depth, foreign)}" for k, v in layout.fields(value).items())
        return f"{cls.__qualname__}({', '.join(texts)})"

    def _foreign(self, value: Any, depth: int, foreign: int) -> str:
        cls = type(value)
        if cls.__module__ == "itertools" and cls.__name__ == "count":
            return repr(value)
        if callable(value) and isinstance(name := getattr(value, "__qualname__", None), str):
            return name
        if foreign > _FOREIGN_DEPTH or cls.__module__ == "itertools":
            return self._unreadable(cls)
        try:
            reduced = value.__reduce_ex__(2)
        except Exception:
            return self._unreadable(cls)
        return cls.__qualname__ + self.text(
            reduced if isinstance(reduced, str) else reduced[1:3], depth, foreign
        )

    def _unreadable(self, cls: type) -> str:
        self.opaque = True
        return cls.__qualname__


def _is_flat(items: Any) -> bool:
    return ATOMS.issuperset(map(type, items)) and (
        type(items) is not dict or ATOMS.issuperset(map(type, items.values()))
    )
