"""Finds the objects of mods' classes, and whatever may hold mods' code, anywhere in the process."""

from __future__ import annotations

import gc
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby, repeat
from operator import call, is_
from types import AsyncGeneratorType, CoroutineType, FunctionType, GeneratorType, MethodType
from typing import Any

from ..code.loader import Loader
from ..code.source import Source
from ..code.units import Package

ByKind = dict[type, list[Any]]
_CODE_HOLDERS = (FunctionType, MethodType, partial, GeneratorType, CoroutineType, AsyncGeneratorType)


def everything(generation: int | None = None) -> list[Any]:
    """What is frozen can only be had along with all generations, which are then frozen too."""
    if gc.get_freeze_count() <= 2000:  # Python freezes a few hundred of its own.
        return gc.get_objects(generation)
    gc.unfreeze()
    steps: list[Any] = [gc.get_objects, gc.freeze]
    found: list[list[Any]] = list(map(call, steps))  # No other thread comes between these.
    return found[0]


def sort(values: Iterable[Any], classes: Iterable[type], loader: Loader) -> ByKind:
    """The objects of `classes`, and those that hold code. Of functions, only the mods' own."""
    found: ByKind = {kind: [] for kind in (*classes, *_CODE_HOLDERS)}
    for kind, alike in groupby([each for each in values if type(each) in found], type):
        found[kind] += alike
    found[FunctionType] = [each for each in found[FunctionType] if each.__builtins__ is loader.builtins]
    return found


class Census:
    """A look at the whole heap ahead of a swap, which then has only to look at what has been made since."""

    def __init__(self, loader: Loader, packages: Iterable[Package]) -> None:
        self._loader = loader
        self._found: ByKind = {}
        self._marker: list[None] = []
        units = [unit for package in packages for unit in package.units.values()]
        classes = [cls for unit in units for _, cls in (*unit.former, *unit.classes.items())]
        # Play goes on meanwhile. What it drops must end when it would have, so all is held weakly.
        is_possible = gc.isenabled() and all(cls.__weakrefoffset__ for cls in classes)
        if is_possible and not any(map(_changes_classes, loader.sources())):
            with no_collections():
                gc.collect(1)  # Now all is in the oldest generation, and what is made from here on is not.
                self._found = _weakly(sort(everything(2), classes, loader))
                self._marker = []

    def find(self, classes: Collection[type]) -> ByKind | None:
        """As `sort` gives of everything. None if it cannot tell, and after the first time."""
        earlier, self._found = self._found, {}
        if not earlier.keys() >= {*classes, *_CODE_HOLDERS} or (young := self._made_since()) is None:
            return None
        found = sort(young, classes, self._loader)
        for kind, references in earlier.items():
            values = [each for each in map(call, references) if each is not None]
            if not all(map(is_, map(type, values), repeat(kind))):
                return None  # The game has changed the class of one.
            if kind in found:
                found[kind][:0] = values
        return found

    def _made_since(self) -> list[Any] | None:
        """None if some of that has grown old. A Python with no generations gives the census itself too."""
        young = gc.get_objects(0) + gc.get_objects(1)
        bounds = [each for each in young if each is self._marker or each is self]
        return young if bounds == [self._marker] else None


def _weakly(found: ByKind) -> ByKind:
    """Apart from the frame that collects, which the traceback of some finalizer may keep."""
    return {kind: list(map(weakref.ref, values)) for kind, values in found.items()}


def _changes_classes(source: Source) -> bool:
    """An old object that takes a mod's class meanwhile would be missed."""
    return "__class__" in source.text and any(name == "__class__" for _, name in source.assigned)


@contextmanager
def no_collections() -> Iterator[None]:
    """Making many objects at once sets off collections, each of which may look at the whole heap."""
    restore: Callable[[], None] = gc.enable if gc.isenabled() else gc.disable
    gc.disable()
    try:
        yield
    finally:
        restore()
