"""How a save names classes, functions and a module's own objects, and finds them again in other code."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property
from itertools import chain
from types import CodeType, FunctionType, ModuleType
from typing import Any

from hotcue import GameAPI

from ..code.loader import Loader
from ..code.source import nested_codes
from ..code.units import MODULE, Unit, is_definition
from ..scripts.matching import align
from ..state.fingerprint import fingerprint, plain_name
from ..state.members import members
from ..state.shapes import ATOMS, Layouts, is_grid
from ..swap.pairing import Coded
from . import kinds


class Gone(Exception):
    """What a save names is not in the code. `mod` is given where that is because the mod is missing."""

    def __init__(self, what: str, mod: str | None = None) -> None:
        super().__init__(what)
        self.mod = mod


def unit_name(unit: Unit) -> str:
    return f"{unit.package.mod.name}/{unit.name}"


def is_constant_object(value: Any, layouts: Layouts) -> bool:
    """Whether it has an identity that state may rely on. Code goes by its own name."""
    if type(value) in ATOMS or isinstance(value, type | Enum | ModuleType):
        return False
    if type(value) is FunctionType:
        return layouts.is_mod_class(value) and (
            value.__name__ == "<lambda>" or not is_definition(value, layouts)
        )
    return not is_definition(value, layouts) and not (
        type(value) is tuple and ATOMS.issuperset(map(type, value))
    )


def inner_objects(value: Any, layouts: Layouts) -> Iterator[tuple[str, Any]]:
    layout = layouts[type(value)]
    if is_grid(value):
        return
    if isinstance(value, list | tuple) and layout.shape:
        yield from ((str(index), item) for index, item in enumerate(value) if type(item) not in ATOMS)
    elif type(value) is not FunctionType and not (
        type(value) is dict and ATOMS.issuperset(map(type, value.values()))
    ):
        yield from ((key, item) for key, (_, item) in members(value, layouts).items())


def api_codes(module: str, qualified: str) -> list[tuple[CodeType, dict[str, Any]]]:
    """The lambdas or inner functions of that name in the methods of a game's API, each with its globals."""
    methods, classes = [], [GameAPI]
    for cls in classes:
        classes += cls.__subclasses__()
        methods += [each for each in vars(cls).values() if type(each) is FunctionType]
    holders = [each for each in methods if qualified.startswith(f"{each.__qualname__}.")]
    for method in sorted(holders, key=lambda method: method.__module__ == module)[-1:]:
        codes = nested_codes(method.__code__)
        return [(code, method.__globals__) for code in codes if code.co_qualname == qualified]
    return []


class Names:
    def __init__(
        self, loader: Loader, layouts: Layouts, registered: dict[type, str], renamed: Mapping[str, str]
    ) -> None:
        self._loader, self._layouts, self._renamed = loader, layouts, renamed
        theirs = {
            cls: f"{suffix}:{cls.__name__}"
            for suffix, each in loader.languages.items()
            for cls in each.types()
        }
        self._builtin = kinds.builtin_classes() | theirs | registered
        self.harmless = kinds.harmless_callables()
        # Saved names of classes that stand for others now: those of behaviors.
        self.successors: dict[str, type] = {}
        self._constants: dict[object, Any] = {}
        self._indexed = -1
        self._by_module: dict[str, list[Unit]] = {}
        self._siblings: dict[tuple[int, str], list[Coded]] = {}

    def units(self) -> list[Unit]:
        return [unit for package in self._loader.packages.values() for unit in package.units.values()]

    def with_pockets(self, *units: Unit) -> list[Unit]:
        return [*units, *filter(None, map(self._loader.pockets.get, units))]

    def scope(self, home: str, scope: str) -> tuple[Unit, str]:
        """Where the variables of a saved scope are now."""
        with suppress(Gone):
            for unit in self.with_pockets(self.unit(home)):
                if (
                    scope in unit.defaults
                    and scope not in self._renamed
                    and f"{home}:{scope}" not in self.successors
                ):
                    return unit, scope
        if scope == MODULE:
            return self.unit(home), scope
        unit = self.home_of(cls := self.find_class(f"{home}:{scope}"))
        return unit, next((name for name, each in unit.classes.items() if each is cls), MODULE)

    def _of_mod(self, mod: str) -> Iterator[Unit]:
        yield from (unit for unit in self.units() if unit.package.mod.name == mod)

    def _called(self, module: str) -> list[Unit]:
        if self._indexed != self._loader.generation:
            self._indexed, self._by_module = self._loader.generation, {}
            for unit in self.units():
                self._by_module.setdefault(unit.name, []).append(unit)
        return self._by_module.get(module, [])

    def unit(self, name: str) -> Unit:
        """A module of an enabled mod. The same module of another will do, since mods get renamed."""
        mod, _, module = name.rpartition("/")
        module = self._renamed.get(module, module)
        units = self._called(module)
        # Loose files of one name go by their paths while there are two, and neither will do for the other.
        is_path = "/" in mod
        mods = ((unit, unit.package.mod) for unit in units)
        if own := [
            unit
            for unit, its in mods
            if its.name == mod or (is_path and its.location.as_posix().endswith(mod))
        ]:
            return own[0]
        enabled = next((each for each in self._loader.catalog.mods if each.name == mod), None)
        top = module.partition(".")[0]
        if enabled and top in self._loader.catalog.modules(enabled):
            package = self._loader.locate(top, enabled)
            try:
                self._loader.import_unit(package, module)  # type: ignore[arg-type]
            except ModuleNotFoundError:
                raise Gone(f"the module {module}") from None
            except Exception:
                raise Gone(f"the module {module}", mod) from None
            return package.units[module]  # type: ignore[union-attr]
        if units and not is_path:
            return units[0]
        raise Gone(f"the module {module}", None if enabled else mod)

    def home_of(self, cls: Any) -> Unit:
        if unit := self._loader.unit_of({"__name__": cls.__module__}):
            return unit
        raise Gone(f"the class {cls.__name__}")

    def of_class(self, cls: type) -> str | None:
        if cls in self._builtin:
            return self._builtin[cls]
        if self._layouts.is_mod_class(cls):
            unit = self._loader.unit_of({"__name__": cls.__module__})
            name = (
                next((name for name, each in (*unit.classes.items(), *unit.former) if each is cls), None)
                if unit
                else None
            )
            return f"{unit_name(unit)}:{name}" if unit and name else None
        return f"{cls.__module__}:{cls.__qualname__}" if kinds.is_plain_data(cls) else None

    def has_class(self, name: str, mod: str) -> bool:
        with suppress(Gone):
            return self.home_of(self.find_class(name)).package.mod.name == mod
        return False

    def find_class(self, name: str) -> type:
        if name in self.successors:
            return self.successors[name]
        home, _, qualified = name.rpartition(":")
        if "/" not in home:
            found = self._by_name.get(name) or (
                self._others.get(name) or self._others.get(qualified) if home else None
            )
            if found is None:
                raise Gone(f"the type {name}, which the game has not registered,")
            return found
        qualified = self._renamed.get(qualified, qualified)
        try:
            units = [self.unit(home)]
        except Gone as gone:
            if gone.mod:
                raise
            units = []
        for unit in chain(units, self._of_mod(home.rpartition("/")[0])):
            found = unit.classes.get(qualified) or vars(unit.module).get(qualified)
            if isinstance(found, type) and self._layouts.is_mod_class(found):
                return found
        raise Gone(f"the class {qualified}")

    @cached_property
    def _by_name(self) -> dict[str, type]:
        return {name: cls for cls, name in self._builtin.items()}

    @cached_property
    def _others(self) -> dict[str, type]:
        """By full name, and by their own for a game whose module is now `__main__` or no longer is."""
        found = [cls for cls in kinds.plain_data_classes() if cls.__module__ == plain_name(cls.__module__)]
        own = {
            cls.__qualname__: cls
            for cls in found
            if not issubclass(cls, tuple) or cls.__module__ == "__main__"
        }
        return own | {f"{cls.__module__}:{cls.__qualname__}": cls for cls in reversed(found)}

    def of_function(self, function: Any) -> str | None:
        """The name of a function that its module or class holds."""
        unit = self._loader.unit_of({"__name__": getattr(function, "__module__", None)})
        name = getattr(function, "__qualname__", "")
        if unit and self._defined(unit, name) is function:
            return f"{unit_name(unit)}:{name}"
        for unit in self.units():  # What a decorator has replaced goes by the name that it is under.
            for scope, defaults in unit.defaults.items():
                for name, default in defaults.items():
                    if (
                        default.value is function
                        and default.own
                        and default.print is None
                        and self._is_mods(function)
                    ):
                        return f"{unit_name(unit)}:{f'{scope}.' * bool(scope)}{name}"
        return None

    def find_function(self, name: str) -> Any:
        home, _, qualified = name.rpartition(":")
        scope, _, last = qualified.rpartition(".")
        last = self._renamed.get(last, last)
        holder: Any = self.find_class(f"{home}:{scope}") if scope else self.unit(home).module
        found = _unbound(inspect.getattr_static(holder, last, None))
        if not self._is_mods(found):
            raise Gone(f"the function {qualified}")
        return found

    def _is_mods(self, function: Any) -> bool:
        return callable(function) and str(getattr(function, "__module__", "")).startswith(self._loader.prefix)

    def _defined(self, unit: Unit, qualified: str) -> Any:
        scope, _, name = qualified.rpartition(".")
        return _unbound(unit.variables(scope).get(name)) if scope == MODULE or scope in unit.classes else None

    def of_code(self, code: CodeType, namespace: dict[str, Any]) -> tuple[str, int, tuple[str, ...]] | None:
        """Its name, and its place among the texts of all the functions that have that name."""
        unit, source = self._loader.unit_of(namespace), self._loader.source_of(code)
        if not (unit and source):
            return None
        siblings = self._named(source, unit, code.co_qualname)
        index = next((index for index, each in enumerate(siblings) if each.code is code), None)
        texts = tuple(each.text for each in siblings) if "<" in code.co_qualname else ()
        return None if index is None else (f"{unit_name(unit)}:{code.co_qualname}", index, texts)

    def find_code(self, name: str, index: int, texts: tuple[str, ...]) -> Coded:
        home, _, qualified = name.rpartition(":")
        for unit, wanted in self._homes_of(
            home, [self._renamed.get(part, part) for part in qualified.split(".")]
        ):
            if siblings := self._named(unit.source, unit, wanted):
                found = align(texts, [each.text for each in siblings]).get(index) if texts else -1
                if found is not None:
                    return siblings[found]
        raise Gone(f"the function {qualified}")

    def _homes_of(self, home: str, parts: list[str]) -> Iterator[tuple[Unit, str]]:
        try:
            bases = self.find_class(f"{home}:{parts[0]}").__mro__ if parts[1:] else ()
        except Gone:
            bases = ()
        for base in bases:
            if unit := self._loader.unit_of({"__name__": base.__module__}):
                yield unit, ".".join([base.__qualname__, *parts[1:]])
        yield self.unit(home), ".".join(parts)

    def _named(self, source: Any, unit: Unit, qualified: str) -> list[Coded]:
        key = id(source), qualified
        if key not in self._siblings:
            codes = source.codes.values() if source else ()
            self._siblings[key] = [
                Coded(code, source, unit) for code in codes if code.co_qualname == qualified
            ]
        return self._siblings[key]

    def find_constant(self, print: object, home: str, scope: str, name: str, *path: str) -> Any:
        unit, scope = self.scope(home, scope)
        name = self._renamed.get(name, name)
        value = unit.variables(scope).get(name) if scope in unit.defaults else None
        key = home, scope, name, path, print
        if key not in self._constants:
            self._constants[key] = self._follow(value, path, print)
        value = self._constants[key]
        if not is_constant_object(value, self._layouts):
            raise Gone(f"the value {'.'.join((name, *path))}")
        return value

    def _follow(self, root: Any, path: tuple[str, ...], print: object) -> Any:
        """An item that an edit has only moved within its list is known by its content."""
        found, level = root, [root]
        for key in path:
            found = dict(inner_objects(found, self._layouts)).get(key)
        if path and fingerprint(found, self._layouts) != print:
            for key in path:
                inner = ((each, dict(inner_objects(each, self._layouts))) for each in level)
                level = [
                    item
                    for each, items in inner
                    for at, item in items.items()
                    if at == key or isinstance(each, list | tuple)
                ]
            return next((item for item in level if fingerprint(item, self._layouts) == print), found)
        return found


def _unbound(member: Any) -> Any:
    return member.__func__ if isinstance(member, staticmethod | classmethod) else member
