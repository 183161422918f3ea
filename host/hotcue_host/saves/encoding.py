"""Values to the plain data of JSON, with shared and cyclic objects kept so."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable
from enum import Enum
from math import isfinite
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from hotcue import GameAPI

from ..state.fingerprint import fingerprint
from ..state.members import cells_of, defaults_of
from ..state.shapes import Layouts
from ..swap.classes import builtin_base
from ..swap.functions import target_of
from . import kinds
from .names import Names, api_codes, unit_name

# Deeper values go to the shared table, so that neither Python nor a JSON parser runs out of stack.
DEPTH = 24
PLAIN = frozenset({type(None), bool, int, str})
NUMBERS = frozenset({int, bool, float})
Node = Any


class Unsavable(Exception):
    """`path` leads to the value, innermost step first."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.path: list[str] = []


class Absent:
    """Stands for something that no loaded code has. It is written back as it was read."""

    __hotcue_state__ = True

    def __init__(self, reason: str, mod: str | None) -> None:
        self._reason, self._mod = reason, mod
        self._node: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        node = vars(self).get("_node", {})
        if name in node.get("fields", ()):
            return node["fields"][name]
        if name == "name" and "member" in node:
            return node["member"]
        raise AttributeError(f"{vars(self).get('_reason')} is not loaded, so this value has no {name}")


class Encoder:
    """With `careful`, it looks at each string and integer too, for the few that JSON cannot hold."""

    def __init__(
        self, names: Names, layouts: Layouts, converters: dict[type, kinds.Converter], careful: bool
    ) -> None:
        self.names, self.layouts, self._converters = names, layouts, converters
        self._plain = PLAIN - {int, str} if careful else PLAIN
        self._careful = careful
        # How to write the things that belong to the host, by class, and those of no known class.
        self.writers: dict[type, Callable[[Any], Node]] = {}
        self.last_resort: Callable[[Any], Node | None] = lambda value: None
        # Values that are written as a mere name, by id.
        self.known: dict[int, Node] = {}
        self.constants: dict[int, list[str]] = {}
        self._seen: dict[int, tuple[Any, Node]] = {}
        self._shared: dict[int, int] = {}
        self._deferred: list[tuple[Any, Node]] = []
        self._depth = 0

    def value(self, value: Any) -> Node:
        cls = type(value)
        if cls in self._plain or (cls is float and value - value == 0.0):
            return value
        key = id(value)
        if key in self.known:
            return self.known[key]
        if key in self.constants:
            print = fingerprint(value, self.layouts)
            return self.known.setdefault(key, {"$": "constant", "path": self.constants[key], "print": print})
        if key in self._seen:
            return {"$": self._shared.setdefault(key, len(self._shared))}
        if cls is tuple and self._is_flat(value):
            return {"$": "tuple", "items": value}
        if self._careful and ((cls is int and abs(value) < 2**63) or (cls is str and _is_text(value))):
            return value
        node: Node = [] if cls is list else {}
        self._seen[key] = value, node
        if self._depth >= DEPTH:
            self._deferred.append((value, node))
            return self.value(value)
        self._depth += 1
        try:
            self._write(value, node)
        except Unsavable:  # The save may go on without it, and must not refer to half of it.
            del self._seen[key]
            raise
        finally:
            self._depth -= 1
        return node

    def finish(self) -> list[Node]:
        """The shared table. Where a shared value was first written, a reference now stands."""
        try:
            while self._deferred:
                self._write(*self._deferred.pop())
        except Unsavable as error:
            error.path.append("deep inside a value, ...")
            raise
        table = []
        for key, number in self._shared.items():
            node = self._seen[key][1] if key in self._seen else {}
            table.append(node.copy())
            node.clear()
            node.extend(["$", number]) if type(node) is list else node.update({"$": number})
        return table

    def _is_flat(self, items: Any) -> bool:
        return self._plain.issuperset(map(type, items)) or (
            not self._careful and NUMBERS.issuperset(map(type, items)) and _all_finite(items)
        )

    def items(self, items: Iterable[Any], step: Callable[[int], str] = "[{}]".format) -> list[Node]:
        nodes: list[Node] = []
        try:
            nodes += map(self.value, items)
        except Unsavable as error:
            error.path.append(step(len(nodes)))
            raise
        return nodes

    def fields(self, fields: dict[str, Any], step: str = ".{}") -> dict[str, Node]:
        nodes, plain = dict(fields), self._plain
        try:
            for name, item in fields.items():
                if (cls := type(item)) not in plain and not (cls is float and item - item == 0.0):
                    nodes[name] = self.value(item)
        except Unsavable as error:
            error.path.append(step.format(name))
            raise
        return nodes

    def _write(self, value: Any, node: Node) -> None:
        cls = type(value)
        if cls is list:
            node += value if self._is_flat(value) else self.items(value)
            if node and type(node[0]) is str and node[0] == "$":
                node.insert(0, "$")
        elif cls is dict and {str} >= set(map(type, value)) and "$" not in value and not self._careful:
            node.update(value if self._is_flat(value.values()) else self.fields(value, "[{!r}]"))
        else:
            if cls not in self.writers:
                self.writers[cls] = self._writer(cls)
            node.update(self.writers[cls](value))

    def _writer(self, cls: type) -> Callable[[Any], Node]:
        if converter := self._converter(cls):
            return lambda value: {
                "$": "=" + converter.name,
                "value": self.value(_converted(converter, value)),
            }
        if cls is Absent:
            return lambda absent: {"$": absent._node["$"]} | self.fields(_without_tag(absent._node))
        if issubclass(cls, type | ModuleType) or cls in (FunctionType, MethodType, BuiltinMethodType):
            return self._code
        name, layout = self.names.of_class(cls), self.layouts[cls]
        if name is None:
            return self._code if hasattr(cls, "__wrapped__") or "__call__" in vars(cls) else self._unknown
        if issubclass(cls, Enum):
            return lambda member: {
                "$": name,
                "member": member._name_,
                "value": _plain_or_none(member._value_),
            }
        shape, is_open = layout.native, layout.open or not layout.shape
        unsaved = {*getattr(cls, "__unsaved__", ()), *["__orig_class__"] * hasattr(cls, "__parameters__")}
        if not shape and (base := builtin_base(cls)) not in (object, SimpleNamespace):
            raise Unsavable(f"a {cls.__name__}, whose base {base.__name__} keeps its contents out of sight")

        is_named_tuple = issubclass(cls, tuple) and hasattr(cls, "_fields")

        def write(value: Any) -> Node:
            node: Node = {"$": name}
            if shape:
                parts = shape.parts(value)
                node["items"] = parts if self._is_flat(parts) else self.items(parts, _steps(value, parts))
            if is_named_tuple:
                node["names"] = list(value._fields)
            if is_open and ((fields := layout.fields(value)) or not shape):
                node["fields"] = self.fields(
                    {n: v for n, v in fields.items() if n not in unsaved} if unsaved else fields
                )
            return node

        return write

    def is_registered(self, cls: type) -> bool:
        return any(base in self._converters for base in cls.__mro__) or str(
            self.names.of_class(cls)
        ).startswith("game:")

    def _converter(self, cls: type) -> kinds.Converter | None:
        for base in cls.__mro__:
            name = f"{base.__module__}.{base.__name__}"
            if base in self._converters:
                return self._converters[base]
            if name in kinds.CONVERTERS and (base is cls or name in kinds.WITH_SUBCLASSES):
                return kinds.CONVERTERS[name]
        return None

    def _code(self, value: Any) -> Node:
        names = self.names
        if name := next((name for name, each in names.harmless.items() if each is value), None):
            return {"$": "builtin", "name": name}
        if isinstance(value, type):
            return {"$": "class", "name": name} if (name := names.of_class(value)) else self._unknown(value)
        if isinstance(value, ModuleType):
            unit = next((unit for unit in names.units() if unit.module is value), None)
            return {"$": "module", "name": unit_name(unit)} if unit else self._unknown(value)
        if isinstance(value, MethodType | BuiltinMethodType):
            holder, name = value.__self__, value.__name__
            if has_method(holder, name, self.layouts) and getattr(holder, name, None) == value:
                return {"$": "bound", "self": self.value(holder), "name": name}
            if isinstance(value, MethodType):
                return {"$": "method", "items": self.items((value.__func__, holder), lambda index: "")}
        if type(value) is FunctionType and (target := target_of(value)):
            return self._code(target)
        if name := names.of_function(value):
            return {"$": "function", "name": name}
        if type(value) is FunctionType and (found := names.of_code(value.__code__, value.__globals__)):
            return {"$": "closure", "code": self.value(found)} | self._captured(value)
        if type(value) is FunctionType:
            own, qualified = value.__code__, value.__code__.co_qualname
            for place, (code, _) in enumerate(api_codes(value.__module__, qualified)):
                if code == own or (code.co_name != "<lambda>" and code.co_firstlineno == own.co_firstlineno):
                    return {
                        "$": "api closure",
                        "code": [value.__module__, qualified, place],
                    } | self._captured(value)
        return self._unknown(value)

    def _captured(self, function: FunctionType) -> Node:
        cells, defaults = cells_of(function), defaults_of(function)
        return {"cells": self.fields(cells, "'s {}"), "defaults": self.fields(defaults, "'s {}")}

    def _unknown(self, value: Any) -> Node:
        if node := self.last_resort(value):
            return node
        cls = type(value)
        if isinstance(value, io.IOBase):
            raise Unsavable("an open file" if not value.closed else "a file")
        if callable(value) and hasattr(value, "__qualname__"):
            raise Unsavable(f"{value.__qualname__}, a function of neither a mod nor the API's class")
        if self.layouts.is_mod_class(cls):
            raise Unsavable(f"a {cls.__name__}, whose class is not at the top level of its module")
        kind = f"{cls.__module__}.{cls.__qualname__}".removeprefix("builtins.")
        raise Unsavable(f"a {kind}, a type that the game has not registered with host.saves.register")


def has_method(holder: Any, name: str, layouts: Layouts) -> bool:
    """Whether a save may name this method of `holder`."""
    cls = holder if isinstance(holder, type) else type(holder)
    owner = next((base for base in cls.__mro__ if name in vars(base)), None)
    if owner is None or layouts.is_mod_class(owner):
        return owner is not None
    is_ours = isinstance(holder, GameAPI) or cls.__module__.startswith(("hotcue.", "hotcue_host.runtime"))
    is_container = layouts[cls].shape is not None and layouts[cls].shape.fill is not None  # type: ignore[union-attr]
    is_open = name[0] != "_" or (isinstance(holder, GameAPI) and name[1] != "_" and owner is not GameAPI)
    return holder is not cls and is_open and (is_ours or is_container)


def _converted(converter: kinds.Converter, value: Any) -> Any:
    try:
        return converter.to_plain(value)
    except Exception as error:
        raise Unsavable(f"a {type(value).__name__} that cannot be written ({error})") from None


def _steps(value: Any, parts: list[Any]) -> Callable[[int], str]:
    if isinstance(value, dict):
        first = len(parts) % 2
        return lambda index: f"[{parts[index - 1]!r}]" if (index - first) % 2 and index else "'s key"
    return "[{}]".format if isinstance(value, tuple) else lambda index: "'s content"


def _without_tag(node: dict[str, Any]) -> dict[str, Any]:
    return {name: item for name, item in node.items() if name != "$"}


def _plain_or_none(value: Any) -> Any:
    return value if type(value) in PLAIN else None


def _all_finite(numbers: Any) -> bool:
    try:
        return isfinite(sum(numbers))
    except OverflowError:
        return False


def _is_text(text: str) -> bool:
    return text.isascii() or text.encode("utf-8", "replace").decode() == text
