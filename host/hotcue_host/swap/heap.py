"""Finds everything in the process that belongs to the old code, whoever holds it, and moves it."""

from __future__ import annotations

import inspect
import weakref
from collections.abc import Callable, Collection, Iterable
from enum import Enum
from functools import cache, cached_property, partial
from itertools import compress, repeat
from types import AsyncGeneratorType, CoroutineType, FunctionType, GeneratorType, MethodType
from typing import Any

from ..code.spilling import Unresumable
from ..errors import HotcueError
from ..runtime.runtime import Runtime
from ..scripts.frames import frame_of, has_begun
from ..state.image import reachable, visible_fields
from ..state.shapes import MISSING
from . import classes, functions
from .census import Census, everything, sort
from .helpers import Gain, declared_fields
from .merging import Merging
from .objects import Objects
from .orphans import Orphans
from .pairing import Coded, Pairing
from .report import SwapReport


class Heap:
    def __init__(
        self,
        runtime: Runtime,
        merging: Merging,
        pairing: Pairing,
        within: Iterable[Any] | None,
        census: Census | None,
    ) -> None:
        """With `within`, only what can be reached from there is moved: others still use the old code."""
        self._runtime, self._merging, self._pairing = runtime, merging, pairing
        self._rehoming, self._journal = merging.rehoming, merging.journal
        self._exclusive = within is None
        if within is None:
            found = census and census.find(pairing.classes)
            self._by_kind = found or sort(everything(), pairing.classes, runtime.loader)
        else:
            values = (value for value, _, _ in reachable(within, merging.layouts))
            self._by_kind = sort(values, pairing.classes, runtime.loader)
        # All that has moved, and so may hold something else that has to.
        self.objects: list[Any] = []
        self._gains: list[tuple[Gain, list[Any]]] = []
        # With all the objects of each class, and those of them that are not behaviors.
        self._changes: list[tuple[Objects, list[Any], list[Any]]] = []
        # Bound methods that are outdated, with the name of what should be called.
        self.overridden: list[tuple[weakref.ref[Any], str]] = []
        self._orphans = Orphans(merging, pairing, self._by_kind)

    def move_objects(self, skip: Collection[int]) -> None:
        """`skip` are the ids of the behaviors' own instances, whose fields merge by other rules."""
        rehoming, loader = self._rehoming, self._runtime.loader
        for old, new in self._pairing.classes.items():
            values = self._by_kind[old]
            if new is None:
                rehoming.doomed |= {id(value): value for value in (old, *values)} if self._exclusive else {}
                continue
            rehoming.alias(old, new)
            self._move_local_subclasses(old)
            if issubclass(old, Enum):
                self._move_members(old, new, values)
                continue
            if inspect.getattr_static(new, "__hash__") not in (None, object.__hash__):
                rehoming.rehashed.add(new)
            objects = Objects(loader, self._merging, self._pairing, old, new)
            objects.unwrap(values)
            twins = classes.change_classes(self._journal, values, new)
            if twins is not values:
                for value, twin in zip(values, twins, strict=True):
                    rehoming.alias(value, twin)
            self.objects += twins
            self._forget_cached(old, twins)
            if helpers := [twin for value, twin in zip(values, twins, strict=True) if id(value) not in skip]:
                self._gains.append((Gain(loader, new, declared_fields(loader, old)), helpers))
                objects.read_old_constructor()
            self._changes.append((objects, twins, helpers))

    def _move_local_subclasses(self, old: type) -> None:
        """A class that a function made in play has no new version, but its base has."""
        classes, layouts = self._pairing.classes, self._merging.layouts
        subclasses: list[type] = type.__subclasses__(old)
        for cls in subclasses if self._exclusive else ():
            if cls not in classes and layouts.is_mod_class(cls) and "<locals>" in cls.__qualname__:
                before = cls.__bases__
                cls.__bases__ = tuple(classes.get(base) or base for base in before)
                self._journal.on_undo(setattr, cls, "__bases__", before)

    def redirect_classes(self, lineage: dict[type, list[type]]) -> None:
        for old, new in self._pairing.classes.items() if self._exclusive else ():
            if new and not issubclass(old, Enum | type):
                classes.redirect(old, new, lineage)

    def _forget_cached(self, old: type, values: list[Any]) -> None:
        for name, member in (entry for base in old.__mro__[:-1] for entry in vars(base).items()):
            if isinstance(member, cached_property) and self._pairing.is_edited(member.func.__code__):
                for value in values:
                    self._journal.put(value, name, MISSING)

    def _move_members(self, old: Any, new: Any, members: list[Any]) -> None:
        successors = [
            classes.successor(member, old, new) if issubclass(new, Enum) else None for member in members
        ]
        for member, fresh in zip(members, successors, strict=True):
            if fresh is None:
                self._rehoming.doomed |= {id(member): member} if self._exclusive else {}
            elif (
                self._exclusive
                and not self._rehoming.has_alias(fresh)
                and classes.become(self._journal, member, fresh)
            ):
                self._rehoming.alias(fresh, member)
            else:
                self._rehoming.alias(member, fresh)

    def gain_fields(self) -> None:
        for gain, values in self._gains:
            for value in values if gain.added else ():
                if not self._rehoming.has_alias(value):
                    self._merging.gained.update(zip(repeat(id(value)), gain.apply(self._journal, value)))

    def finish_objects(self, report: SwapReport, roots: Callable[[], list[Any]]) -> None:
        """After the merge, which has dealt with those that are part of a default."""
        live = cache(lambda: {id(value) for value, _, _ in reachable(roots(), self._merging.layouts)})
        for objects, values, helpers in self._changes:
            objects.renew([each for each in helpers if id(each) not in self._merging.settled], live, report)
            objects.wrap(values, live)

    def rebind_methods(self) -> None:
        """A method that was inherited may be overridden now, and then whoever has it bound needs the new."""
        overrides, resolve = {}, self._rehoming.resolve
        for old, new in self._pairing.classes.items():
            now = visible_fields(new) if new else {}
            for name, was in visible_fields(old).items():
                is_inherited = type(was) is FunctionType is type(now.get(name)) and name not in vars(old)
                if is_inherited and resolve(now[name]) is not resolve(was):
                    overrides[new, id(was)] = now[name]
        for method in self._by_kind[MethodType] if overrides else ():
            if found := overrides.get((type(method.__self__), id(method.__func__))):
                self._rehoming.alias(method, MethodType(found, method.__self__))
                self.overridden.append((weakref.ref(method), found.__qualname__))

    def rebind_class_methods(self) -> None:
        """The game may hold one that is bound to an old class. Its function then passes on to the newest."""
        methods = self._by_kind[MethodType] if self._exclusive else ()
        bound = (each for each in methods if isinstance(each.__self__, type))
        outdated = {id(each.__func__) for each in bound if self._pairing.classes.get(each.__self__)}
        # Not those of a library that has not run again, whose classes would be left with the forwarder.
        members = (each for cls in self._pairing.classes if outdated for each in vars(cls).values())
        declared = {id(each.__func__): each.__func__ for each in members if type(each) is classmethod}
        for function in (declared[key] for key in declared.keys() & outdated & self._merging.settled):
            if type(now := self._rehoming.resolve(function)) is FunctionType is type(function):
                # The classes take a copy, which later swaps renew as they do any method.
                own = functions.copy(now, now.__closure__) if now is function else now
                self._rehoming.alias(function, own)
                functions.forward(self._journal, function, partial(classes.on_newest, own))

    def rebind_partials(self) -> None:
        """One of a mod's function may be given an old class. What its arguments hold may be the game's."""
        layouts, resolve = self._merging.layouts, self._rehoming.resolve
        for each in self._by_kind[partial] if self._exclusive else ():
            # A weak proxy raises at any question once its object has gone.
            is_mods = type(each.func) not in weakref.ProxyTypes and layouts.is_mod_class(each.func)
            given = [*each.args, *each.keywords.values()] if is_mods or each.func is classes.on_newest else []
            if any(map(self._rehoming.has_alias, given)):
                keywords = {name: resolve(value) for name, value in each.keywords.items()}
                parts = [each.func, tuple(map(resolve, each.args)), keywords]
                self._journal.fill(each, [each.func, each.args, each.keywords], parts)

    def move_functions(self) -> None:
        """Those that no variable of a module or a class names: closures, lambdas and decorated functions."""
        if self._exclusive:
            self._orphans.look_for_holders(self._runtime.loader)
        by_code: dict[int, list[FunctionType]] = {key: [] for key in self._pairing.old}
        for function in self._by_kind[FunctionType]:
            if (key := id(function.__code__)) in by_code and id(function) not in self._merging.settled:
                by_code[key].append(function)
        for key, group in by_code.items():
            new = self._pairing.codes.get(key)
            if group and self._exclusive and new and functions.fits(group[0], new):
                if id(new.code) != key:
                    self._journal.set_all(group, "__code__", new.code)
                self.objects += [cell for function in group for cell in function.__closure__ or ()]
            else:
                for function in group:
                    self._remake(function, new)

    def _handle_of(self, instance: Any) -> Any:
        return self._handles.get(id(instance))

    @cached_property
    def _handles(self) -> dict[int, Any]:
        handles = (handle for behavior in self._runtime.ordered for handle in behavior.handles)
        return {id(layer.instance): handle for handle in handles for layer in handle.layers}

    def _remake(self, function: FunctionType, new: Coded | None) -> None:
        try:
            if new is None:
                raise Unresumable("it has been removed")
            fresh = functions.remade(function, new, self._handle_of)
        except Unresumable as reason:
            self._orphans.all[id(function)] = function, str(reason)
            self._rehoming.doomed[id(function)] = function
            return
        same_cells = function.__code__.co_freevars == new.code.co_freevars
        if self._exclusive and same_cells and function.__globals__ is fresh.__globals__:
            functions.adopt(self._journal, function, fresh)
        else:
            if self._exclusive:
                functions.forward(self._journal, function, fresh)
            self._rehoming.alias(function, fresh)
        self._rehoming.moved(function)

    def async_generators(self) -> list[Any]:
        return [each for each in self._by_kind[AsyncGeneratorType] if each.ag_frame]

    def outdated_routines(self) -> dict[int, Any]:
        """By id, the coroutines and generators that are part of the way through old code."""
        generators, coroutines = self._by_kind[GeneratorType], self._by_kind[CoroutineType]
        codes = [each.gi_code for each in generators] + [each.cr_code for each in coroutines]
        keys, renewed = list(map(id, codes)), self._merging.renewed
        distinct = dict(zip(keys, codes, strict=True))
        old = {key for key, code in distinct.items() if self._pairing.is_outdated(code, renewed)}
        routines = compress(generators + coroutines, map(old.__contains__, keys))
        return {id(each): each for each in routines if has_begun(each) or frame_of(each)}

    def check(self, roots: Callable[[], list[Any]], strand: Callable[..., None], refuse: bool) -> None:
        """After Migrate: refuse what cannot be moved, and tell of functions that keep their old code.

        A rollback cannot be refused, so what it cannot move waits for the next edit.
        """
        doomed, lacking = self._rehoming.doomed, [entry for entry in self._gains if entry[0].lacking]
        live: set[int] = set()
        if self._rehoming.met_doomed or lacking:
            live = {id(value) for value, _, _ in reachable(roots(), self._merging.layouts)}
            for gain, values in lacking if refuse else ():
                for value in (value for value in values if id(value) in live):
                    gain.check(self._journal, value)
            for key in live & doomed.keys() - self._orphans.all.keys():
                if refuse:
                    raise self._in_use(doomed[key])
                self._pairing.keep_class(doomed[key] if isinstance(doomed[key], type) else type(doomed[key]))
        self._orphans.tell(live, strand)

    def _in_use(self, value: Any) -> HotcueError:
        cls = value if isinstance(value, type) else type(value)
        name = f"{cls.__name__}.{value._name_}" if isinstance(value, Enum) else f"the class {cls.__name__}"
        cause = f"{name} has been removed, and live state still holds it. Keep it, or replace it in Migrate."
        return HotcueError(cause, *self._runtime.loader.place_of(self._pairing.classes[cls] or cls) or ())
