"""The types, besides a mod's own, that a save may make. It can make no others."""

from __future__ import annotations

import builtins
import logging
import math
import re
import sys
import types
from base64 import b64decode, b64encode
from collections import ChainMap, Counter, UserDict, UserList, deque
from collections.abc import Callable, Iterator
from contextlib import _GeneratorContextManager, nullcontext, suppress
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any

import hotcue
from hotcue import Event
from hotcue._waits import NextFrame, Request, Tween, WaitFor, Yield

from ..runtime.handle import Past
from ..runtime.script import Joining, OneWait, Timer
from ..runtime.services import Stream
from ..state.image import count_arguments
from ..state.shapes import FORWARD_ITERATORS, SHAPES


@dataclass(frozen=True)
class Converter:
    name: str
    to_plain: Callable[[Any], Any]
    from_plain: Callable[[Any], Any]


def _text(data: Any) -> str:
    return b64encode(data).decode()


def _standard(module: str, name: str, to_plain: Any, spread: bool = False) -> tuple[str, Converter]:
    def from_plain(plain: Any) -> Any:
        cls = getattr(__import__(module), name)
        return cls(*plain) if spread else getattr(cls, "fromisoformat", cls)(plain)

    return f"{module}.{name}", Converter(name, to_plain, from_plain)


def _array_to_plain(array: Any) -> list[Any]:
    if array.dtype.kind not in "biufcSUmM":
        raise TypeError("an array of objects or records")
    return [array.dtype.str, list(array.shape), _text(array.tobytes())]


def _array_from_plain(plain: list[Any]) -> Any:
    import numpy

    return numpy.frombuffer(bytearray(b64decode(plain[2])), numpy.dtype(str(plain[0]))).reshape(plain[1])


def _generator_from_plain(state: Any) -> Any:
    from numpy import random

    kinds = (random.PCG64, random.PCG64DXSM, random.MT19937, random.Philox, random.SFC64)
    bits = {kind.__name__: kind for kind in kinds}[state["bit_generator"]](0)
    bits.state = state
    return random.Generator(bits)


def _pygame(module: str, name: str) -> tuple[str, Converter]:
    return f"pygame.{module}.{name}", Converter(
        name, list, lambda plain: getattr(sys.modules["pygame"], name)(*plain)
    )


# By the type's full name, so that no library is imported before one of its values is met.
CONVERTERS = types.MappingProxyType(
    dict(
        [
            ("builtins.float", Converter("float", repr, float)),
            ("builtins.int", Converter("int", hex, lambda text: int(text, 16))),
            (
                "builtins.str",
                Converter("str", lambda text: list(map(ord, text)), lambda c: "".join(map(chr, c))),
            ),
            ("builtins.bytes", Converter("bytes", _text, b64decode)),
            ("builtins.ellipsis", Converter("...", lambda value: None, lambda plain: ...)),
            ("builtins.object", Converter("object", lambda value: None, lambda plain: object())),
            (
                "re.Pattern",
                Converter("Pattern", lambda p: [p.pattern, p.flags], lambda plain: re.compile(*plain)),
            ),
            ("logging.Logger", Converter("Logger", lambda logger: logger.name, logging.getLogger)),
            ("numpy.ndarray", Converter("ndarray", _array_to_plain, _array_from_plain)),
            (
                "numpy.generic",
                Converter("scalar", _array_to_plain, lambda plain: _array_from_plain(plain)[()]),
            ),
            (
                "numpy.random._generator.Generator",
                Converter("Generator", lambda rng: rng.bit_generator.state, _generator_from_plain),
            ),
            _standard("builtins", "complex", lambda number: [number.real, number.imag], spread=True),
            _standard("builtins", "range", lambda span: [span.start, span.stop, span.step], spread=True),
            _standard("itertools", "count", count_arguments, spread=True),
            _standard("array", "array", lambda array: [array.typecode, array.tolist()], spread=True),
            _standard("fractions", "Fraction", lambda part: [part.numerator, part.denominator], spread=True),
            _standard("datetime", "timedelta", lambda t: [t.days, t.seconds, t.microseconds], spread=True),
            *(
                _standard("datetime", name, lambda when: when.isoformat())
                for name in ("datetime", "date", "time")
            ),
            _standard("decimal", "Decimal", str),
            _standard("uuid", "UUID", str),
            _standard("pathlib", "Path", lambda path: path.as_posix()),
            ("pathlib._local.Path", _standard("pathlib", "Path", lambda path: path.as_posix())[1]),
            *(_pygame("math", name) for name in ("Vector2", "Vector3")),
            *(_pygame("rect", name) for name in ("Rect", "FRect")),
            _pygame("color", "Color"),
        ]
    )
)
# Subclasses of these are saved as the base is. Those of the others would lose their class.
WITH_SUBCLASSES = ("numpy.generic", "pathlib.Path", "pathlib._local.Path")

_OWN = (
    Event,
    Past,
    Joining,
    OneWait,
    Timer,
    Stream,
    Yield,
    NextFrame,
    types.SimpleNamespace,
    Counter,
    suppress,
    nullcontext,
    ChainMap,
    UserDict,
    UserList,
)
_NUMBER = int | float
# The host's own objects are relied on outside any guard, so a load checks their fields.
FIELDS: Any = types.MappingProxyType(
    {
        Joining: {"branches": list, "first_wins": bool},
        OneWait: {"request": object, "begun": bool},
        Past: {"undeclared": set, "retired": dict, "started": set, "migrated": dict},
        Timer: {"callback": object, "args": tuple, "interval": _NUMBER | None},
        Tween: {"seconds": _NUMBER, "elapsed": _NUMBER},
        WaitFor: {"name": str, "timeout": _NUMBER | None},
    }
)
_PURE = (
    "abs",
    "all",
    "any",
    "bool",
    "dict",
    "float",
    "int",
    "len",
    "list",
    "max",
    "min",
    "round",
    "set",
    "setattr",
)


@cache
def builtin_classes() -> dict[type, str]:
    """Those that `state.shapes` takes apart, by names that are the same in every Python."""
    errors = (
        cls for cls in vars(builtins).values() if isinstance(cls, type) and issubclass(cls, BaseException)
    )
    names = {
        cls: cls.__name__ for cls in (*SHAPES, *_OWN, *errors, hotcue.Cancelled, _GeneratorContextManager)
    }
    return names | dict.fromkeys(FORWARD_ITERATORS, "iterator") | {type(reversed([])): "reversed"}


@cache
def harmless_callables() -> dict[str, Any]:
    """What a mod may keep as a callback or a `default_factory`, without having defined it."""
    found = {name: getattr(builtins, name) for name in (*_PURE, "str", "sum", "tuple")}
    for module in (math, hotcue.easing):
        found |= {
            f"{module.__name__}.{n}": each
            for n, each in vars(module).items()
            if callable(each) and n[0] != "_"
        }
    return found | {"deque": deque, "Counter": Counter, "math": math}


def plain_data_classes() -> Iterator[type]:
    """A game's events, actions, enums and named tuples need no registering."""
    pending: list[type] = [
        Event,
        Request,
        Enum,
        *(cls for cls in tuple.__subclasses__() if hasattr(cls, "_fields")),
    ]
    while pending:
        cls = pending.pop()
        yield cls
        pending += type.__subclasses__(cls)


def is_plain_data(cls: type) -> bool:
    return issubclass(cls, Event | Request | Enum) or (issubclass(cls, tuple) and hasattr(cls, "_fields"))
