"""A behavior's factory in one generation of its code, and the checks of the contract."""

from __future__ import annotations

import ast
import importlib
import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

from ..errors import HotcueError, closest, suggest
from ..mods import Provider
from .lint import check_api_calls
from .loader import Loader
from .source import Source
from .syntax import Function, assignments, last_name
from .units import Package

METHODS = {"Initialize": "self, api", "Run": "self, dt", "OnEvent": "self, event", "Shutdown": "self"}
_OTHER_NAMES = {
    "update": "Run",
    "tick": "Run",
    "onupdate": "Run",
    "init": "Initialize",
    "start": "Initialize",
}
# A provider, with its package. That is None for a module of the game itself.
Offer = tuple[Provider, Package | None]


@dataclass(frozen=True, slots=True)
class Form:
    """Which of the four methods the instances of one class have, and how to call them."""

    initialize: bool
    run: bool
    on_event: bool
    shutdown: bool
    run_takes_dt: bool
    run_is_script: bool
    shutdown_takes_reason: bool
    listens: frozenset[str] | None


@dataclass(frozen=True)
class Tunable:
    default: Any
    min: float | None
    max: float | None
    step: float | None
    doc: str
    file: str
    line: int


class Blueprint:
    def __init__(self, loader: Loader, provider: Provider, package: Package | None) -> None:
        self.loader, self.provider, self.package, self.offer = loader, provider, package, (provider, package)
        if package is None and provider.mod.origin == "folder":
            cause = f"{provider.behavior} names the module {provider.module}, which this mod does not have."
            raise HotcueError(cause, provider.mod.location)
        self.module: ModuleType = (
            loader.import_unit(self.package, provider.module)
            if self.package
            else importlib.import_module(provider.module)  # Part of the game itself, and so never swapped.
        )
        self.file = self.module.__file__ or provider.module
        self._check_version(loader.catalog.api_version)
        self.factory = self._find_factory()
        # Of a batch behavior, with their defaults.
        self.columns: dict[str, Any] | None = getattr(self.factory, "__hotcue_batch__", None)
        self.wraps = not _accepts(self.factory, 0) or (
            _accepts(self.factory, 1) and "inner" in _names(self.factory)
        )
        if self.wraps and not _accepts(self.factory, 1):
            cause = f"{provider.factory} takes no arguments, or one (`inner`) to wrap the behavior beneath."
            raise HotcueError(cause, *self.place_of(self.factory))
        self._forms: dict[type, Form] = {}
        self._apis: set[type] = set()
        # For the swap layer: what it has worked out from this code, by class.
        self.analyses: dict[type, Any] = {}

    def stands_for(self, offer: Offer) -> bool:
        provider, mine = offer[0], self.provider
        return offer[1] is self.package and (provider.module, provider.factory) == (mine.module, mine.factory)

    def nothing_beneath(self) -> HotcueError:
        cause = (
            f"{self.provider.factory} takes an argument, so it wraps another mod's {self.provider.behavior}, "
            "and there is none. Install that mod, or take the argument away."
        )
        return HotcueError(cause, *self.place_of(self.factory))

    @property
    def sources(self) -> list[Source]:
        return self.package.sources if self.package else []

    def place_of(self, thing: Any) -> tuple[str, int]:
        return self.loader.place_of(thing) or (self.file, 1)

    def _find_factory(self) -> Callable[..., Any]:
        name, found = self.provider.factory, self.module
        if name != "CreateInstance" and not self.file.endswith(".py"):
            raise HotcueError(f"only Python can have a factory of another name, such as {name}.", self.file)
        for part in name.split("."):
            found = getattr(found, part, None)  # type: ignore[assignment]
        if callable(found):
            return found
        own = {key: value for key, value in vars(self.module).items() if callable(value)}
        if near := _near(name, own):
            raise HotcueError(f"there is no {name}. Rename {near} to {name}.", *self.place_of(own[near]))
        classes = [
            cls for cls in own.values() if isinstance(cls, type) and cls.__module__ == self.module.__name__
        ]
        likely = next((cls for cls in classes if any(hasattr(cls, method) for method in METHODS)), None)
        fix = f"def {name}(): return {likely.__name__ if likely else 'MyBehavior'}()"
        raise HotcueError(f"there is no {name}. Add `{fix}` at the top level.", *self.place_of(likely))

    def _check_version(self, api_version: str | None) -> None:
        wanted = getattr(self.module, "API_VERSION", None)
        if wanted is None:
            return
        from packaging.specifiers import InvalidSpecifier, SpecifierSet

        lines = (
            n for s in self.sources for n, text in enumerate(s.lines, 1) if text.startswith("API_VERSION")
        )
        try:
            fits = SpecifierSet(str(wanted)).contains(api_version or "0", prereleases=True)
        except InvalidSpecifier:
            cause = f'API_VERSION = {wanted!r} is not a range of versions. Write one such as ">=1.2,<2".'
            raise HotcueError(cause, self.file, next(lines, 1)) from None
        if api_version is not None and not fits:
            cause = f"this needs API version {wanted}, and the game has {api_version}. Update one of them."
            raise HotcueError(cause, self.file, next(lines, 1))

    def form(self, instance: Any) -> Form:
        """Checks the contract, once for each class."""
        cls = type(instance)
        if form := self._forms.get(cls):
            return form
        form = self._check(instance)
        # Where the methods are the instance's own, or each has its own class, there is nothing to reuse.
        if any(hasattr(cls, name) for name in METHODS) and "<locals>" not in cls.__qualname__:
            self._forms[cls] = form
        return form

    def forms(self, instances: list[Any]) -> list[Form]:
        found: list[Any] = list(map(self._forms.get, map(type, instances)))
        return found if all(found) else list(map(self.form, instances))

    def _check(self, instance: Any) -> Form:
        if instance is None or isinstance(instance, type) or inspect.iscoroutine(instance):
            what = f"the class {instance.__name__} itself" if isinstance(instance, type) else repr(instance)
            cause = f"{self.provider.factory} returned {what}. Return an instance, as in `return Guard()`."
            raise HotcueError(cause, *self.place_of(self.factory))
        methods = {name: getattr(instance, name, None) for name in METHODS}
        self._check_spelling(instance, [name for name, method in methods.items() if method is None])
        for name, method in methods.items():
            if method is not None:
                self._check_method(name, method, instance)
        if (migrate := getattr(instance, "Migrate", None)) and not _accepts(migrate, 1):
            raise HotcueError(
                "Migrate has the wrong signature. Write `def Migrate(self, old)`.", *self.place_of(migrate)
            )
        run, shutdown = methods["Run"], methods["Shutdown"]
        return Form(
            initialize=methods["Initialize"] is not None,
            run=run is not None,
            on_event=methods["OnEvent"] is not None,
            shutdown=shutdown is not None,
            run_takes_dt=_accepts(run, 1),
            run_is_script=inspect.iscoroutinefunction(run)
            or inspect.iscoroutinefunction(run and inspect.unwrap(run)),
            shutdown_takes_reason=_accepts(shutdown, 1),
            listens=getattr(methods["OnEvent"], "__hotcue_listens__", None),
        )

    def _check_spelling(self, instance: Any, absent: list[str]) -> None:
        holder = instance if isinstance(instance, ModuleType) else type(instance)
        mine = [vars(base) for base in getattr(holder, "__mro__", [holder]) if base is not object]
        own = {name: value for names in mine for name, value in names.items() if inspect.isfunction(value)}
        own = {name: value for name, value in own.items() if name[0] != "_" and name not in METHODS}
        guesses = {near: name for name in (*absent, "Migrate") if (near := _near(name, own)) and near != name}
        if len(absent) == len(METHODS):
            guesses |= {name: _OTHER_NAMES[_squash(name)] for name in own if _squash(name) in _OTHER_NAMES}
        for wrong, right in guesses.items():
            if wrong not in self.attributes and not hasattr(instance, right):
                cause = f"{wrong} is never called. Did you mean {right}? Rename it, or start its name with _."
                raise HotcueError(cause, *self.place_of(own[wrong]))

    def _check_method(self, name: str, method: Any, instance: Any) -> None:
        is_async = inspect.iscoroutinefunction(method)
        counts = (0,) if is_async else (0, 1) if name in ("Run", "Shutdown") else (1,)
        if not callable(method):
            raise HotcueError(f"{name} must be a method, not {method!r}.", *self.place_of(type(instance)))
        if inspect.isgeneratorfunction(method) or inspect.isasyncgenfunction(method):
            cause = f"{name} has a yield, so it would never run. Write `async def Run(self)` and await."
        elif is_async and name != "Run":
            cause = f"{name} cannot be async. Make it a plain def that calls `api.start(self.my_script())`."
        elif not any(_accepts(method, count) for count in counts):
            fix = "async def Run(self)" if is_async else f"def {name}({METHODS[name]})"
            cause = f"{name} has the wrong signature. Write `{fix}`."
        else:
            return
        raise HotcueError(cause, *self.place_of(method))

    def check_api(self, api: type) -> None:
        if api not in self._apis:
            for source in self.sources:
                check_api_calls(source, api)
            self._apis.add(api)

    @cached_property
    def attributes(self) -> set[str]:
        """Every name that the package's code looks up."""
        codes = (code for source in self.sources for code in source.codes.values())
        return {name for code in codes if code.co_flags & inspect.CO_OPTIMIZED for name in code.co_names}

    @cached_property
    def creation_names(self) -> set[str]:
        """Every name that making an instance may come to look up, in this package or a library."""
        by_name: dict[str, set[str]] = {}
        for source in (source for package in self.loader.in_use([self]) for source in package.sources):
            for code in source.codes.values():
                if code.co_flags & inspect.CO_OPTIMIZED:  # What runs unnamed counts as always called.
                    key = code.co_name if code.co_name[:2] != "__" and "<" not in code.co_qualname else ""
                    by_name.setdefault(key, set()).update(code.co_names)
        found, fresh = set[str](), {"", *self.provider.factory.split(".")}
        while fresh:
            found |= fresh
            fresh = {name for each in fresh for name in by_name.get(each, ())} - found
        return found

    @cached_property
    def own_fields(self) -> set[str]:
        """Every `self.name` in the package, but for those in `Migrate`."""
        functions = (node for source in self.sources for node in source.statements)
        return {
            node.attr
            for function in functions
            if isinstance(function, Function) and function.name != "Migrate" and function.args.args
            for node in ast.walk(function)
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == function.args.args[0].arg
        }

    def takes(self, instance: Any, parameter: str) -> bool:
        cls = type(instance)
        return (
            hasattr(cls, parameter)
            or hasattr(instance, parameter)
            or any(parameter in getattr(base, "__annotations__", ()) for base in cls.__mro__)
            or parameter in self.own_fields
        )

    def unknown_parameter(self, instance: Any, parameter: str) -> HotcueError:
        names = {*dir(instance), *self.own_fields}
        known = [
            name for name in names if name[0] != "_" and not callable(getattr(type(instance), name, None))
        ]
        cause = f"{self.provider.behavior} has no parameter {parameter!r}. {suggest(parameter, known)}"
        return HotcueError(cause, *self.place_of(type(instance)))

    def tunables(self) -> Iterator[tuple[str, Tunable]]:
        """By field name, or `module.NAME` for a constant. A library's come before the mod's own."""
        packages = [*self.package.imports, self.package] if self.package else []
        for unit in (unit for package in packages for unit in package.units.values()):
            declared, file = vars(unit.module).get("__tunables__", {}), str(unit.module.__file__)
            for node in unit.source.statements if declared and unit.source else ():
                for target, value in assignments(node):
                    called = last_name(value.func) if isinstance(value, ast.Call) else ""
                    called = getattr(vars(unit.module).get(called), "__name__", called)
                    if called == "tunable" and value.lineno in declared:  # Other calls may share its line.
                        name = f"{unit.name}." * (node.col_offset == 0) + last_name(target)
                        default, least, most, step, doc = declared[value.lineno]
                        yield name, Tunable(default, least, most, step, doc, file, value.lineno)


def _accepts(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # A builtin, which does not say.
        return count == 0
    return True


def _names(function: Any) -> list[str]:
    return list(inspect.signature(function).parameters)


def _squash(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _near(name: str, candidates: Any) -> str | None:
    squashed = {_squash(candidate): candidate for candidate in candidates}
    if not any(abs(len(other) - len(name)) < 3 and other[:1] == name[0].lower() for other in squashed):
        return None
    shuffled = (other for other in squashed if sorted(other) == sorted(_squash(name)))
    match = closest(_squash(name), squashed, cutoff=0.82) or next(shuffled, None)
    return squashed[match] if match else None
