"""A module's state that is in no variable."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from enum import Enum, EnumType
from functools import _lru_cache_wrapper, cached_property
from types import FunctionType, SimpleNamespace
from typing import Any

from ..state.fingerprint import fingerprint
from ..state.members import defaults_of
from ..state.shapes import ATOMS, Layouts
from .syntax import parameters
from .units import SECOND_NAME, Unit, default_for, plain_names

_WRAPPERS = frozenset({FunctionType, staticmethod, classmethod, property, _lru_cache_wrapper})


class Pockets(Unit):
    """Its scopes are enums, their members and functions' defaults."""

    def record(self, layouts: Layouts) -> None:
        for scope, holder in self._find():
            values = _held_by(holder)
            if type(holder) is FunctionType:
                values = {name: value for name, value in values.items() if type(value) not in ATOMS}
                node = self.source.node_of(holder.__code__) if values and self.source else None
                written = parameters(node.args) if node else {}
                # A second name for a value may be the game's, and is no more saved than an import is.
                values = {n: v for n, v in values.items() if not isinstance(written.get(n), SECOND_NAME)}
                if not values:
                    continue
            self.defaults[scope] = {name: default_for(value, layouts) for name, value in values.items()}

    def _find(self) -> Iterator[tuple[str, Any]]:
        for scope, cls in self.classes.items():
            if issubclass(cls, Enum):
                yield scope, cls
                yield from ((f"{scope}.{each.name}", each) for each in cls.__members__.values())
        namespace, seen = vars(self.module), set()
        found = [item for holder in (self.module, *self.classes.values()) for item in vars(holder).items()]
        for name, value in found:  # It grows by what decorators hold.
            if type(value) in _WRAPPERS and id(value) not in seen:
                seen.add(id(value))
                is_function = type(value) is FunctionType
                if held := (value.__closure__ if is_function else [value]):
                    found += [(name, each) for each in gc.get_referents(*held)]
                if is_function and (
                    value.__kwdefaults__ or not ATOMS.issuperset(map(type, value.__defaults__ or ()))
                ):
                    qualified = value.__code__.co_qualname
                    if value.__globals__ is namespace and "<locals>" not in qualified:
                        yield f"{qualified.replace('<lambda>', name)}()", value

    @cached_property
    def holders(self) -> dict[str, Any]:
        """Not those that `record` met: a swap goes on to put the old functions and members in their place."""
        return dict(self._find())

    def holder(self, scope: str) -> Any:
        return self.holders.get(scope, SimpleNamespace())  # Play may have replaced a function.

    def variables(self, scope: str) -> dict[str, Any]:
        values, is_function = _held_by(self.holder(scope)), scope[-1] == ")"
        return {
            name: value for name, value in values.items() if not is_function or name in self.defaults[scope]
        }

    def is_set(self, scope: str, name: str, value: Any, layouts: Layouts) -> bool:
        default = self.defaults[scope].get(name)
        return default is None or fingerprint(value, layouts) != default.print


def _held_by(holder: Any) -> dict[str, Any]:
    if type(holder) is FunctionType:
        return defaults_of(holder)
    members = holder.__members__ if isinstance(holder, EnumType) else ()
    return {
        name: value
        for name, value in plain_names(dict(vars(holder))).items()
        if name not in members
        and (name[0] + name[-1] != "__" or (name == "_value_" and type(value) not in ATOMS))
    }
