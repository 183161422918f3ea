"""The game's values as JSON or text, at a bounded cost and whatever their own code does."""

from __future__ import annotations

import math
import reprlib
from collections import deque
from itertools import islice
from types import MemberDescriptorType, ModuleType
from typing import Any

from ..data import Frozen
from ..errors import HotcueError

Json = dict[str, Any]
MOST_FIELDS = 200
_MOST_ITEMS = 200
_BUILT_IN = (dict, list, tuple, set, frozenset, deque, str)


class _Short(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother = 3, 200, 200
        self.maxdict = self.maxlist = self.maxtuple = self.maxset = self.maxfrozenset = self.maxdeque = 8

    def repr1(self, x: Any, level: int) -> str:
        # reprlib sorts a whole dict or set, and leaves a subclass to spell itself out in full.
        if issubclass(type(x), _BUILT_IN):
            base = next(cls for cls in _BUILT_IN if issubclass(type(x), cls))
            if type(x) in (base, Frozen) or len(x) > 200:
                x = x[:400] if base is str else base(islice(x.items() if base is dict else x, 9))
        return super().repr1(x, level)

    def repr_instance(self, x: Any, level: int) -> str:
        if type(x).__repr__ is object.__repr__:  # type: ignore[comparison-overlap]
            return f"<{type(x).__name__}>"
        try:
            text = str.__str__(repr(x))[: self.maxother + 1]
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return f"<{type(x).__name__}, whose repr raised {type(error).__name__}>"
        return text if len(text) <= self.maxother else f"{text[: self.maxother]}..."


_SHORT = _Short()


def show(value: object) -> str:
    try:
        return _SHORT.repr(value)[:1000]
    except KeyboardInterrupt:
        raise
    except BaseException:
        return f"<{type(value).__name__}>"


def label(owner: object) -> str:
    """What to call an owner: its `name` if it has one in plain text."""
    if type(owner) is str:
        return owner[:200]
    name = peek(owner, "name")
    return name[:200] if type(name) is str and name else show(owner)


def peek(thing: object, name: str, default: Any = None) -> Any:
    """For many objects. Asking for an instance's whole `__dict__` makes it slower from then on."""
    try:
        return getattr(thing, name, default)
    except Exception:
        return default


def cause_of(error: BaseException) -> str:
    try:
        return str(error) if isinstance(error, HotcueError) else f"{type(error).__name__}: {error}"[:1000]
    except Exception:
        return type(error).__name__


def is_plain(value: object) -> bool:
    """Whether it is small, and comes back from a browser's JSON as it went."""
    ahead = [value]
    for item in ahead:
        cls = type(item)
        if cls is dict or cls is Frozen or cls is list or cls is tuple:
            parts: Any = item
            if len(ahead) + len(parts) > _MOST_ITEMS:
                return False
            is_table = isinstance(parts, dict)
            if is_table and any(type(key) is not str for key in parts):
                return False
            ahead += parts.values() if is_table else parts
        elif not _is_atom(item):
            return False
    return True


def _is_atom(item: Any) -> bool:
    cls = type(item)
    if cls is float or cls is int:
        return math.isfinite(item) if cls is float else abs(item) < 2**53
    return cls is bool or item is None or (cls is str and len(item) <= 2000)


def present(value: Any) -> Json:
    """A copy under "value" if it can be edited, and else "text"."""
    return {"value": _copy(value)} if is_plain(value) else {"text": show(value)}


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list | tuple) else value


def fields(thing: object) -> dict[str, Any]:
    """Its own and its class's variables. No property or `__getattr__` is run to get them."""
    found: dict[str, Any] = {}
    for cls in reversed(type(thing).__mro__[:-1]):
        for name, value in vars(cls).items():
            if name[:1] == "_" and type(value) is not MemberDescriptorType:
                continue
            if type(value) is MemberDescriptorType:
                try:
                    found[name] = value.__get__(thing)
                except AttributeError:  # A slot that has no value yet.
                    continue
            elif not hasattr(type(value), "__get__"):
                found[name] = value
    found.update(islice(_own(thing).items(), MOST_FIELDS))
    return {
        name: value
        for name, value in found.items()
        if type(name) is str and name[:2] != "__" and not issubclass(type(value), type | ModuleType)
    }


def _own(thing: object) -> dict[str, Any]:
    try:
        own = object.__getattribute__(thing, "__dict__")
    except Exception:
        return {}
    return own if type(own) is dict else {}
