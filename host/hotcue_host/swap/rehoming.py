"""Walks live state, and puts the new in place of each thing that a swap has outdated."""

from __future__ import annotations

import gc
import sys
import weakref
from collections.abc import Callable
from itertools import compress, islice
from operator import is_
from types import BuiltinMethodType, CoroutineType, FunctionType, GeneratorType, MethodWrapperType
from typing import Any

from ..code.units import plain_names
from ..state.image import class_fields
from ..state.shapes import ATOMS, Layouts
from .journal import Journal

_ROUTINES = (CoroutineType, GeneratorType)
_BOUND = (BuiltinMethodType, MethodWrapperType)
_SET_ITERATOR = type(iter(set[Any]()))
# The collector tracks all but atoms, and tuples and dicts of them. Early 3.13 misses some objects' dicts.
_UNTRACKED_IS_PLAIN = sys.version_info[:2] != (3, 13)


class Rehoming:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.layouts: Layouts = journal.layouts
        self.move_routine: Callable[[Any], Any] = lambda routine: routine
        # Things that have no successor, by id, and whether the walk has met any.
        self.doomed: dict[int, Any] = {}
        self.met_doomed = False
        # Classes whose objects may hash differently now, and those whose objects the caller wants to know of.
        self.rehashed: set[type] = set()
        self._aliases: dict[int, tuple[Any, Any]] = {}
        self._done: dict[int, tuple[Any, Any]] = {}
        self._open: list[Any] = []
        self._suspected: dict[object, tuple[dict[int, Any], set[type], bool]] = {}
        self._clean: dict[int, Any] = {}
        # Coroutines and generators that are in old code, by id.
        self.outdated: dict[int, Any] = {}

    def alias(self, value: Any, replacement: Any) -> None:
        """Wherever `value` is met, `replacement` is to stand."""
        if value is not replacement:
            self._aliases[id(value)] = (value, replacement)

    def has_alias(self, value: Any) -> bool:
        return id(value) in self._aliases

    def count_aliases(self) -> int:
        return len(self._aliases)

    def look_again(self) -> None:
        """What has been walked may hold something that has been given an alias since."""
        self._clean = {}
        self._done = {key: entry for key, entry in self._done.items() if entry[0] is not entry[1]}

    def resolve(self, value: Any) -> Any:
        while id(value) in self._aliases:
            value = self._aliases[id(value)][1]
        return value

    def carry_all(self, values: list[Any]) -> None:
        """Bring up to date what `values` hold. Most often nothing has to change, and that is quick to see."""
        if not self.is_untouched(values):
            self._narrow_down(values)
            for value in values:
                self.moved(value)
        self.finish()

    def _suspects(self) -> tuple[dict[int, Any], set[type], bool]:
        """By id, with their classes, and whether what the collector does not track can be passed over."""
        sizes = len(self.doomed), len(self.outdated), len(self._aliases)  # They only ever grow.
        if sizes not in self._suspected:
            found = self.doomed | self.outdated | {key: value for key, (value, _) in self._aliases.items()}
            are_tracked = _UNTRACKED_IS_PLAIN and all(map(gc.is_tracked, found.values()))
            self._suspected = {sizes: (found, set(map(type, found.values())), are_tracked)}
        return self._suspected[sizes]

    def _narrow_down(self, level: list[Any]) -> None:
        """Leave for the slow walk only what is outdated, and whatever holds that directly."""
        layouts, suspects = self.layouts, set(self._suspects()[0])
        # The slow walk knows how far into these to go.
        special = {*_ROUTINES, *_BOUND, _SET_ITERATOR, weakref.ref, *self.rehashed}
        met, code, levels = dict[int, Any](), dict[int, Any](), list[list[Any]]()
        while level:
            classes = list(map(type, level))
            kinds = set(classes) - ATOMS
            suspects.update(map(id, _of_kinds(level, classes, kinds & special)))
            alike = _of_kinds(level, classes, {cls for cls in kinds if issubclass(cls, FunctionType | type)})
            code.update(zip(map(id, alike), alike, strict=True))
            opened = {cls for cls in kinds if layouts[cls].open or layouts[cls].shape}
            holders = _of_kinds(level, classes, opened)
            found = dict(zip(map(id, holders), holders, strict=True))
            for known in (met.keys(), suspects, self._clean.keys()):
                for key in found.keys() & known:
                    del found[key]
            met |= found
            levels.append(list(found.values()))
            level = gc.get_referents(*levels[-1])
        while suspects:
            near = (each for each in levels if not suspects.isdisjoint(map(id, gc.get_referents(*each))))
            holders = [
                met.pop(id(each))
                for level in near
                for each in level
                if not suspects.isdisjoint(map(id, gc.get_referents(each))) and id(each) in met
            ]
            # One that cannot be changed is made anew, and so is outdated in its turn.
            suspects = {id(each) for each in holders if (shape := layouts[type(each)].shape) and shape.make}
            self._open += [each for each in holders if id(each) not in suspects]
        self._clean |= met
        for each in code.values():  # Functions and classes hold state too, and stay the same objects.
            self.moved(each)

    def is_untouched(self, level: list[Any]) -> bool:
        """Whether nothing that can be reached from `level` is outdated. No Python runs for each value."""
        clean, layouts = self._clean, self.layouts
        known, (suspects, suspect_kinds, are_tracked) = len(clean), self._suspects()
        while level := list(filter(gc.is_tracked, level)) if are_tracked else level:
            classes = list(map(type, level))
            kinds = set(classes)
            alike = _of_kinds(level, classes, kinds & suspect_kinds)
            if (
                kinds & self.rehashed
                or weakref.ref in kinds
                or not suspects.keys().isdisjoint(map(id, alike))
            ):
                for _ in range(len(clean) - known):
                    clean.popitem()
                return False
            holders = {
                cls
                for cls in kinds - ATOMS
                if layouts[cls].open or layouts[cls].shape or cls in _ROUTINES + _BOUND
            }
            before, level = len(clean), _of_kinds(level, classes, holders)
            clean.update(zip(map(id, level), level, strict=True))
            level = gc.get_referents(*islice(reversed(clean.values()), len(clean) - before))
        return True

    def carry(self, value: Any) -> Any:
        """What `value` has become, with all that it holds brought up to date."""
        result = self.moved(value)
        self.finish()
        return result

    def finish(self) -> None:
        while self._open:
            self._refill(self._open.pop())

    def moved(self, value: Any) -> Any:
        """What `value` has become. What it holds is brought up to date by `finish`."""
        cls, key = type(value), id(value)
        if cls in ATOMS or key in self._clean:
            return value
        if key in self._done:
            return self._done[key][1]
        self._done[key] = (value, value)
        if key in self._aliases:
            result = self.moved(self._aliases[key][1])
        elif cls in _ROUTINES:
            result = self.move_routine(value)
        elif cls in _BOUND:  # As in `roll = DICE.random`.
            bound = getattr(value, "__self__", None)
            result = getattr(self.moved(bound), value.__name__) if self.has_alias(bound) else value
        else:
            self.met_doomed = self.met_doomed or key in self.doomed
            layout, result = self.layouts[cls], value
            if layout.shape and layout.shape.make:
                result = self._remade(value, layout.shape)
            if layout.open or (layout.shape and layout.shape.fill) or self._is_mod_code(value):
                self._open.append(result)
        self._done[key] = (value, result)
        return result

    def _is_mod_code(self, value: Any) -> bool:
        if type(value) is FunctionType and str(value.__module__).startswith("namedtuple_"):
            return True  # It holds the defaults of a named tuple.
        return (type(value) is FunctionType or isinstance(value, type)) and self.layouts.is_mod_class(value)

    def _remade(self, value: Any, shape: Any) -> Any:
        parts = shape.parts(value)
        if ATOMS.issuperset(map(type, parts)):
            return value
        if isinstance(value, tuple):
            self._move_innermost_first(parts)
        moved = list(map(self.moved, parts))
        if all(map(is_, moved, parts)) and not (type(value) is frozenset and self._rehashes(parts)):
            return value
        twin, layout = shape.make(type(value), moved), self.layouts[type(value)]
        for name, item in layout.fields(value).items() if layout.open else ():
            layout.put(twin, name, item)
        return twin

    def _move_innermost_first(self, parts: list[Any]) -> None:
        """A search leaves chains of `(parent, step)` that are longer than Python's stack is deep."""
        found: dict[int, Any] = {}
        level = parts
        while level := [
            each
            for each in level
            if isinstance(each, tuple) and id(each) not in self._done and id(each) not in found
        ]:
            found |= zip(map(id, level), level, strict=True)
            level = [item for each in level for item in each]
        for inner in reversed(found.values()):
            self.moved(inner)

    def _rehashes(self, parts: list[Any]) -> bool:
        return bool(self.rehashed) and any(
            type(part) in self.rehashed or (type(part) is tuple and self._rehashes(list(part)))
            for part in parts
        )

    def _is_misfiled(self, value: Any, parts: list[Any]) -> bool:
        """A set is not filled anew without need, since a loop through it would lose its place."""
        if not (isinstance(value, set | dict) and self._rehashes(parts)):
            return False
        return isinstance(value, dict) or not set.__eq__(value, set(parts))

    def _refill(self, value: Any) -> None:
        cls = type(value)
        layout = self.layouts[cls]
        if cls is dict and ATOMS.issuperset(map(type, value)):  # Such as the fields of an object.
            clean = self._clean
            for key, item in [p for p in value.items() if type(p[1]) not in ATOMS and id(p[1]) not in clean]:
                if (moved := self.moved(item)) is not item:
                    self.journal.set_item(value, key, moved)
        elif layout.shape and layout.shape.fill:
            parts = layout.shape.parts(value)
            if not ATOMS.issuperset(map(type, parts)):
                items = list(map(self.moved, parts))
                if not all(map(is_, items, parts)) or self._is_misfiled(value, parts):
                    self.journal.fill(value, parts, items)
        if layout.open:
            self.fields(value, layout.fields(value))
        elif cls is FunctionType:
            for held in (*(value.__closure__ or ()), value.__kwdefaults__, vars(value) or None):
                self.moved(held)
            if (defaults := self.moved(value.__defaults__)) is not value.__defaults__:
                self.journal.set(value, "__defaults__", defaults)
        elif isinstance(value, type):
            self.fields(value, class_fields(value))

    def module(self, module: Any) -> None:
        variables = plain_names(vars(module))
        for value in variables.values():
            if type(value) in (list, dict, tuple) and len(value) > 100:
                self.is_untouched([value])  # A large table is then passed over.
        self.fields(module, variables)

    def fields(self, holder: Any, fields: dict[str, Any]) -> None:
        for name, item in [pair for pair in fields.items() if type(pair[1]) not in ATOMS]:
            if (moved := self.moved(item)) is not item:
                self.journal.put(holder, name, moved)


def _of_kinds(values: list[Any], classes: list[type], kinds: set[type]) -> list[Any]:
    """`classes` are those of the `values`."""
    return list(compress(values, map(kinds.__contains__, classes))) if kinds else []
