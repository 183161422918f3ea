"""Finds the objects of mods' classes, and whatever may hold mods' code, anywhere in the process."""

from __future__ import annotations

import gc
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby, repeat
from operator import call, is_, is_not
from types import AsyncGeneratorType, CoroutineType, FunctionType, GeneratorType, MethodType
from typing import Any

from ..code.loader import Loader

ByKind = dict[type, list[Any]]
_CODE_HOLDERS = (FunctionType, MethodType, partial, GeneratorType, CoroutineType, AsyncGeneratorType)


def everything(generation: int | None = None) -> list[Any]:
    frozen = gc.get_freeze_count() > 2000  # Python freezes a few hundred of its own.
    if frozen:
        gc.unfreeze()
    found = gc.get_objects(generation)
    if frozen:
        gc.freeze()
    return found


def sort(values: Iterable[Any], classes: Iterable[type], loader: Loader) -> ByKind:
    """The objects of `classes`, and those that hold code. Of functions, only the mods' own."""
    found: ByKind = {kind: [] for kind in (*classes, *_CODE_HOLDERS)}
    for kind, alike in groupby([each for each in values if type(each) in found], type):
        found[kind] += alike
    found[FunctionType] = [each for each in found[FunctionType] if each.__builtins__ is loader.builtins]
    return found


class Census:
    """A look at the whole heap ahead of a swap, which then has only to look at what has been made since."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        units = [unit for package in loader.packages.values() for unit in package.units.values()]
        classes = [cls for unit in units for _, cls in (*unit.former, *unit.classes.items())]
        with no_collections():
            gc.collect(1)  # Now all is in the oldest generation, and what is made from here on is not.
            found = sort(everything(2), classes, loader)
            self._marker: list[None] = []
            # Play goes on meanwhile, and what it drops must end when it would have.
            self._found = {
                kind: list(map(weakref.ref, values)) if kind.__weakrefoffset__ else values
                for kind, values in found.items()
            }

    def find(self, classes: Collection[type]) -> ByKind | None:
        """As `sort` gives of everything. None if it cannot tell, and after the first time."""
        earlier, self._found = self._found, {}
        young = self._made_since()
        if young is None or not earlier.keys() >= {*classes, *_CODE_HOLDERS}:
            return None
        found = sort(young, classes, self._loader)
        for kind, values in earlier.items():
            if kind.__weakrefoffset__:
                values = list(filter(partial(is_not, None), map(call, values)))
            if not all(map(is_, map(type, values), repeat(kind))):
                return None  # Play has changed the class of one.
            if kind in found:
                found[kind][:0] = values
        return found

    def _made_since(self) -> list[Any] | None:
        """None if some of that has grown old. A Python with no generations gives the census itself too."""
        young = gc.get_objects(0) + gc.get_objects(1)
        bounds = [each for each in young if each is self._marker or each is self]
        return young if bounds == [self._marker] else None


@contextmanager
def no_collections() -> Iterator[None]:
    """Making many objects at once sets off collections, each of which may look at the whole heap."""
    restore: Callable[[], None] = gc.enable if gc.isenabled() else gc.disable
    gc.disable()
    try:
        yield
    finally:
        restore()
