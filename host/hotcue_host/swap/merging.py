"""The three-way merge of one variable: its old default, its new default and its live value."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from functools import _lru_cache_wrapper, cache
from inspect import CO_OPTIMIZED
from types import CellType, FunctionType
from typing import Any

from ..code.loader import Loader
from ..code.units import MODULE, Default, Unit, is_definition, plain_names
from ..state.fingerprint import fingerprint
from ..state.image import class_fields
from ..state.members import STEP, cells_of, members
from ..state.shapes import ATOMS, MISSING, is_grid
from . import functions
from .inside import Inside
from .pairing import Pairing
from .rehoming import Rehoming
from .report import SwapReport
from .setup import renames


class Merging:
    """A *fresh* value is what new code has just made, and a *live* one is what play has had."""

    def __init__(
        self, loader: Loader, rehoming: Rehoming, pairing: Pairing | None = None, forgets: bool = False
    ) -> None:
        """A load has no old code, and so no `pairing`."""
        self.rehoming, self.journal, self.layouts = rehoming, rehoming.journal, rehoming.layouts
        self._pairing, self.is_a_load, self._forgets = pairing, pairing is None, forgets
        # Variables whose edited default did not reach them, since play has set them.
        self.overruled: dict[str, None] = {}
        # The names of the variables that have taken new values.
        self.renewed: dict[str, None] = {}
        # The ids of live values that have met their fresh twins, and of values that are neither.
        self.settled: set[int] = set()
        # The new name of each variable that has one.
        self.renamed: dict[str, str] = {}
        # The fields that objects have only just been given, each with the object's id.
        self.gained: set[tuple[int, str]] = set()
        # Those that hold a value of play's, and that the code no longer declares.
        self.abandoned: dict[str, None] = {}
        # The old functions, as their decorators left them, that have no successor.
        self.removed: list[Any] = []
        self.is_assigned: Callable[[type, str], bool] = cache(loader.is_assigned)
        self._set: set[tuple[Unit, str, str]] = set()

    def note_what_is_set(self, old: Unit, before: dict[str, Any]) -> None:
        """Comes first, since a value's print changes when the functions and classes in it are renamed."""
        scopes = {MODULE: before} | {name: class_fields(cls) for name, cls in old.classes.items()}
        self._set |= {
            (old, scope, name)
            for scope, variables in scopes.items()
            for name, value in plain_names(variables).items()
            if old.is_set(scope, name, value, self.layouts)
        }

    def variables(self, old: Unit, new: Unit, before: dict[str, Any]) -> None:
        """`before` is what the module held. Classes still hold what they did."""
        self._scope(old, MODULE, new, MODULE, new.module, before)
        assert self._pairing
        for name, cls in old.classes.items():
            fresh = self._pairing.classes[cls]
            home = fresh and self._pairing.home_of(fresh)
            if fresh and home:
                self._scope(old, name, *home, fresh, class_fields(cls))

    def _scope(self, old: Unit, scope: str, new: Unit, now: str, holder: Any, before: dict[str, Any]) -> None:
        olds, news = old.defaults.get(scope, {}), new.defaults.get(now, {})
        is_enum = isinstance(holder, type) and issubclass(holder, Enum)
        heirs = {} if self._forgets or olds.keys() <= news.keys() else self._renames(olds, news)
        # Second names come last, when the values that they name have been dealt with.
        for name in sorted(before, key=lambda name: not (name in olds and olds[name].own)):
            live, was, default = before[name], olds.get(name), news.get(name)
            if name[:2] == "__" == name[-2:] or is_enum:
                if type(live) is FunctionType and scope != MODULE:
                    self._renew(live, _found(holder, name), None, None)
            elif (old, scope, name) in self._set:
                if self._forgets and name not in before.get("__unsaved__", ()):
                    continue
                if was is None and type(live) is FunctionType and live.__name__ == name:
                    continue  # It was only lent to old code.
                if name in heirs:
                    self.renamed[name] = name = heirs[name]
                    default = news[name]
                new.marks.add((now, name))
                if was and not default:
                    self.abandoned[name] = None
                # It may be the game's.
                is_rebound = isinstance(live, dict | list) and was and live is not was.value
                marks = {path for each, path in old.marks if each == scope and path.startswith(name + STEP)}
                live, merged = (live, False) if is_rebound else self.keep(name, live, was, default, marks)
                new.marks |= {(now, path) for path in marks}
                self.journal.put(holder, name, live)
                if was and default and was.differs(default) and not merged:
                    self.overruled[name] = None
            elif was and is_definition(live, self.layouts):
                if was.own and self._pairing:
                    heir = _found(holder, name)
                    heir = _found(holder, self._pairing.new_name(live, name)) if heir is MISSING else heir
                    self._renew(live, heir, was, default)
            elif was and default and (was.differs(default) or not default.own):
                if was.own and default.own:
                    self.unify(live, default.value, take=True)
                if was.differs(default) or self.rehoming.resolve(default.value) is not live:
                    self.renewed[name] = None
            elif was and default:
                self.journal.put(holder, name, live)
                default.print = was.print
                self.unify(live, default.value, take=False)

    def _renames(self, olds: dict[str, Default], news: dict[str, Default]) -> dict[str, str]:
        """Each variable for which a function that is otherwise the same uses a new one, of that default."""
        assert self._pairing
        before, after = (
            {name: f"{each.print!r}{each.recipe}" for name, each in side.items() if each.own}
            for side in (olds, news)
        )
        codes = ((self._pairing.old[key].code, new.code) for key, new in self._pairing.codes.items())
        uses = {
            pair
            for old, new in codes
            if old.co_code == new.co_code and new.co_flags & CO_OPTIMIZED
            for pair in zip(old.co_names, new.co_names, strict=False)
        }
        return dict(renames(before, after).items() & uses)

    def pocket(self, new: Unit, old: Unit, scope: str, name: str, live: Any) -> None:
        was, last = old.defaults[scope].get(name), scope.rpartition(".")[2]
        if scope not in new.defaults and last[-1] == ")":  # A method may have moved to another class.
            heirs = [each for each in new.defaults if each.endswith(f".{last}") and each not in old.defaults]
            scope = heirs[0] if len(heirs) == 1 else scope
        if scope in new.defaults and (was is None or name in new.defaults[scope]):
            default = new.defaults[scope].get(name)
            live, merged = self.keep(name, live, was, default, set())
            self.journal.put_variable(new.holder(scope), name, self.rehoming.carry(live))
            if was and default and was.differs(default) and not merged:
                self.overruled[f"{name} of {scope}"] = None

    def repoint(self, unit: Unit) -> None:
        """Live objects now stand in place of some that the module made."""
        for scope, defaults in unit.defaults.items():
            for name, default in defaults.items():
                fresh, default.value = default.value, self.rehoming.carry(default.value)
                default.original = fresh if (scope, name) in unit.marks else None

    def keep(
        self,
        name: str,
        live: Any,
        was: Default | None,
        default: Default | None,
        marks: set[str],
        holder: object = None,
    ) -> tuple[Any, bool]:
        """A value that play has changed stays, and merges inside. Gives it, and whether it has the edit."""
        if not (was and default and default.own) or type(live) in ATOMS or live is default.value:
            return live, False
        if not self.is_same_kind(live, default.value):
            return live, False
        # For second names and new holders. Equal tuples may be one object by chance.
        is_original = (self.is_a_load or live is was.value) and not isinstance(live, tuple | frozenset | Enum)
        if is_original and not (callable(live) or self.rehoming.has_alias(default.value)):
            self.rehoming.alias(default.value, live)
        if not default.inner:
            return live, False
        inside = Inside(self, holder, marks)
        merged = inside.merge(name, live, default.value, was.inner, default.inner)
        # An edit may lie where the members do not show it, as in the size of a font.
        return merged, inside.is_whole and str(was.inner) != str(default.inner)

    def tell(self, report: SwapReport) -> None:
        for name in self.overruled:
            report.note(None, None, f"{name} keeps the value that play has given it, and not its new default")
        for name in self.abandoned:
            report.note(None, None, f"{name} has a value from play, and is no longer declared where it was")
        for was, name in self.renamed.items():
            report.note(None, None, f"{name} is taken for {was}, renamed, and has its value")

    def was_called(self, cls: type, name: str) -> bool:
        olds = (old for old, new in self._pairing.classes.items() if new is cls) if self._pairing else ()
        return cls.__qualname__ == name or any(old.__qualname__ == name for old in olds)

    def is_set(self, name: str) -> bool:
        """Whether play has changed some variable of this name."""
        return any(name == each for _, _, each in self._set)

    def is_same_kind(self, live: Any, fresh: Any) -> bool:
        return type(self.rehoming.resolve(live)) is type(fresh) or self.rehoming.resolve(type(live)) is type(
            fresh
        )

    def unify(self, live: Any, fresh: Any, take: bool) -> None:
        """One of two twins stands for both from now on, the fresh one if `take`; and so for all they hold."""
        rehoming = self.rehoming
        if (
            type(live) in ATOMS
            or live is fresh
            or not self.is_same_kind(live, fresh)
            or isinstance(live, type | Enum)
        ):
            return
        if (
            rehoming.has_alias(fresh)
            or rehoming.has_alias(live)
            or not self.settled.isdisjoint((id(live), id(fresh)))
        ):
            return
        if type(live) is FunctionType:
            if self._is_version_of(live, fresh):
                self._renew(live, fresh, None, None)
            return
        live = rehoming.resolve(live)
        layout = self.layouts[type(live)]
        self.settled |= {id(live), id(fresh)}
        # An edited object is changed in place, since a timer or the game may hold one of its methods.
        in_place = take and layout.open and not layout.shape
        if in_place or not take:
            rehoming.alias(fresh, live)
        elif layout.open or (layout.shape and layout.shape.fill):  # Equal tuples may be one object by chance.
            rehoming.alias(live, fresh)
        if is_grid(live):
            return
        held, new = members(live, self.layouts), members(fresh, self.layouts)
        pairs = [(held[key][1], value) for key, (_, value) in new.items() if key in held]
        for inner, twin in pairs:  # A key says better than its text which lambda is which.
            if (
                type(inner) is FunctionType is type(twin)
                and inner.__name__ == "<lambda>"
                and not inner.__closure__
            ):
                self._renew(inner, twin, None, None)
        if layout.shape and not isinstance(live, dict | set | frozenset):
            before, after = layout.shape.parts(live), layout.shape.parts(fresh)
            if len(before) == len(after) and not ATOMS.issuperset(map(type, before)):
                pairs += self._in_step(before, after, take)
        for name in {**held, **new} if in_place else ():
            self.journal.put(live, name, new[name][1] if name in new else MISSING)
        for inner, twin in pairs:
            if type(inner) not in ATOMS:
                self.unify(inner, twin, take)

    def _in_step(self, before: list[Any], after: list[Any], edited: bool) -> list[tuple[Any, Any]]:
        """Items pair by place, except that those which an edit has only reordered pair by content."""
        if not edited:
            return list(zip(before, after, strict=True))
        prints = [[fingerprint(item, self.layouts) for item in side] for side in (before, after)]
        places = {print: place for place, print in enumerate(prints[1])}
        moved = [
            (item, after[places[print]])
            for item, print in zip(before, prints[0], strict=True)
            if print in places
        ]
        return [*moved, *zip(before, after, strict=True)]

    def _is_version_of(self, live: FunctionType, fresh: Any) -> bool:
        paired = self._pairing and self._pairing.codes.get(id(live.__code__))
        return type(fresh) is FunctionType and fresh.__code__ is (paired.code if paired else live.__code__)

    def _renew(self, live: Any, fresh: Any, was: Default | None, default: Default | None) -> None:
        """Whoever holds the old function, or the decorator's wrapper of it, runs the new one."""
        rehoming = self.rehoming
        if live is fresh or id(live) in self.settled or isinstance(live, type):
            return
        if not self._pairing or not self._pairing.function_in(live):
            return
        if fresh is MISSING:
            self.removed.append(live.__func__ if isinstance(live, staticmethod | classmethod) else live)
            return
        self.settled.add(id(live))
        if type(live) is not FunctionType:
            shape = self.layouts[type(live)].shape
            if isinstance(live, _lru_cache_wrapper):
                live.cache_clear()
            if shape and shape.make and type(live) is type(fresh):  # A property, or a static or class method.
                for inner, twin in zip(shape.parts(live), shape.parts(fresh), strict=False):
                    if twin is not None:
                        self._renew(inner, twin, None, None)
            if shape and shape.fill and type(live) is type(fresh):  # A partial.
                self.journal.fill(live, shape.parts(live), shape.parts(fresh))
                rehoming.alias(fresh, live)
            elif callable(live) and not shape:
                rehoming.alias(live, fresh)
            return
        fits = self._is_version_of(live, fresh) and live.__globals__ is fresh.__globals__
        if fits and live.__code__.co_freevars == fresh.__code__.co_freevars and not rehoming.has_alias(fresh):
            self._adopt(live, fresh, was, default)
        elif callable(fresh) and rehoming.resolve(fresh) is not live:
            functions.forward(self.journal, live, fresh)
            rehoming.alias(live, fresh)

    def _adopt(
        self, live: FunctionType, fresh: FunctionType, was: Default | None, default: Default | None
    ) -> None:
        """The old object stays, so that `unsubscribe(self.method)` still finds what was subscribed."""
        functions.adopt(self.journal, live, fresh)
        self.rehoming.alias(fresh, live)
        if not (live.__closure__ or vars(live) or vars(fresh)):
            return
        held, cells = members(live, self.layouts), cells_of(live)
        for key, (name, value) in members(fresh, self.layouts).items():
            current = held[key][1] if key in held else MISSING
            if type(current) is FunctionType:
                self._renew(current, value, None, None)
            elif was and default and key in was.inner and key in held and name[:2] != "__":
                # A decorator's own state, such as a count of calls, is merged like any variable.
                is_set = fingerprint(current, self.layouts) != was.inner[key]
                if is_set and not self._forgets:
                    default.inner[key] = was.inner[key]
                    continue
            if key[0] == ".":
                self.journal.put(live, name, value)
            else:
                self.journal.fill(cells[name], self.layouts[CellType].shape.parts(cells[name]), [value])  # type: ignore[union-attr]
        for name in vars(live).keys() - vars(fresh).keys():
            if name[:2] == "__" or (was and f".{name}" in was.inner):
                self.journal.put(live, name, MISSING)


def _found(holder: Any, name: str) -> Any:
    """What a name stands for now, in a module, or in a class and its bases."""
    scopes = getattr(holder, "__mro__", [holder])
    return next((vars(scope)[name] for scope in scopes if name in vars(scope)), MISSING)
