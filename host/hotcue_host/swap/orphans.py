"""Functions that have to keep their old code, and whether anything can still call them."""

from __future__ import annotations

import gc
from collections.abc import Callable, Container
from dataclasses import Field
from types import CellType, FunctionType, MethodType
from typing import Any, get_overloads

from ..code.loader import Loader
from ..code.units import Default
from ..state.shapes import Layouts
from .census import ByKind
from .merging import Merging
from .pairing import Pairing

_DECLARATIONS = ("__dataclass_fields__", "_field_defaults")
_PARTS = (dict, tuple, CellType, FunctionType, Field)


class Orphans:
    def __init__(self, merging: Merging, pairing: Pairing, found: ByKind) -> None:
        self._merging, self._pairing, self._found = merging, pairing, found
        # By id: each, and why.
        self.all: dict[int, tuple[FunctionType, str]] = {}
        # The id of the function inside each decorator's wrapper that has been removed, by the wrapper's.
        self._inside: dict[int, int] = {}
        self._held: set[int] = set()

    def look_for_holders(self, loader: Loader) -> None:
        """Of removed functions but for methods. Comes before the swap has listed them anywhere itself."""
        pairing, functions = self._pairing, self._found[FunctionType]
        gone, wrappers = pairing.old.keys() - pairing.codes.keys(), self._merging.removed
        self._inside = {id(each): id(pairing.function_in(each)) for each in wrappers}
        methods = {id(member) for cls in pairing.classes for member in vars(cls).values()}
        removed = {id(each): each for each in functions if id(each.__code__) in gone and _is_called(each)}
        removed |= {id(each): each for each in wrappers if self._inside[id(each)] in removed}
        if wanted := tuple(each for key, each in removed.items() if key not in methods):
            own = set(map(id, (functions, wrappers, removed, wanted)))
            own |= {id(each.holders) for each in loader.pockets.values()}
            own |= pairing.definitions(self._merging.layouts) | _parts_of_classes(self._merging.layouts)
            holders = (each for each in gc.get_referrers(*wanted) if not (id(each) in own or _defines(each)))
            self._held = {self._inside.get(key, key) for key in map(id, gc.get_referents(*holders))}

    def tell(self, live: Container[int], strand: Callable[..., None]) -> None:
        """`live` are the ids of what state holds. Other holders may yet prove to be garbage."""
        for key, (function, reason) in self.all.items():
            code = function.__code__
            is_made_in_play = "<locals>" in code.co_qualname and key not in self._pairing.definitions(
                self._merging.layouts
            )
            if key in live or key in self._held or is_made_in_play:
                strand(code, code.co_firstlineno, reason, function)
        for method in self._found[MethodType] if self.all else ():
            if entry := self.all.get(self._inside.get(key := id(method.__func__), key)):
                strand(entry[0].__code__, entry[0].__code__.co_firstlineno, entry[1], method)


def _is_called(function: FunctionType) -> bool:
    """Python keeps annotations and the stubs of overloads for itself."""
    return function.__code__.co_name != "__annotate__" and function not in get_overloads(function)


def _parts_of_classes(layouts: Layouts) -> set[int]:
    """The ids of what the descriptors and field declarations of all versions of the classes are made of."""
    classes, bases = dict[int, type](), [object]
    while bases := [each for base in bases for each in type.__subclasses__(base) if id(each) not in classes]:
        classes.update(zip(map(id, bases), bases, strict=True))
    members = (entry for cls in filter(layouts.is_mod_class, classes.values()) for entry in vars(cls).items())
    level = [each for name, each in members if name in _DECLARATIONS or hasattr(type(each), "__get__")]
    found: set[int] = set()
    while level:
        found.update(map(id, level))
        parts = (each for each in gc.get_referents(*level) if type(each) in _PARTS and id(each) not in found)
        level = [each for each in parts if not (type(each) is dict and "__builtins__" in each)]
    return found


def _defines(holder: Any) -> bool:
    """Whether it is a part of some version of a module, a class or a decorator's wrapper."""
    if type(holder) is dict:
        return not holder.keys().isdisjoint(("__builtins__", "__module__", "__wrapped__"))
    return isinstance(holder, Default | staticmethod | classmethod | property)
