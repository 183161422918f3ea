"""Loaded code: a package of a mod, its modules, and the defaults of their variables."""

from __future__ import annotations

import ast
import dis
import gc
import marshal
import types
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

from ..mods import Mod
from ..state.fingerprint import OPAQUE, Fingerprint, digest, fingerprint
from ..state.image import class_fields
from ..state.members import Prints, cells_of, member_prints
from ..state.shapes import ATOMS, Layouts, is_grid, is_plain
from .effects import callees, is_chance
from .source import Source, nested_codes
from .syntax import BLOCKS, Function, assignments, names_read, spell

MODULE = ""
SECOND_NAME = ast.Name | ast.Attribute | ast.Subscript


@dataclass(slots=True)
class Default:
    """What a variable held when its module had just run."""

    value: Any
    print: Fingerprint
    # False for an import or a second name, whose value is some other variable's to merge.
    own: bool = True
    # The source text, where the value alone cannot show whether it was edited.
    recipe: str = ""
    by_chance: bool = False
    # The same of each of its keys or fields. For a function, of what its closure and attributes held.
    inner: Prints = field(default_factory=dict)
    # Once play has set it: what the latest version of the module made, which nothing has touched.
    original: Any = None
    # Plain data as the module made it, for a load to go back to.
    packed: bytes | None = None

    def differs(self, newer: Default) -> bool:
        if self.recipe != newer.recipe:
            return True
        return not newer.by_chance and (
            self.print != newer.print or type(self.print) is not type(newer.print)
        )


@dataclass(eq=False)
class Unit:
    """One module in one generation. The module object itself lasts from one generation to the next."""

    name: str
    package: Package
    module: types.ModuleType
    source: Source | None
    classes: dict[str, type] = field(default_factory=dict)
    # By scope (`MODULE` or a class's name), then by variable.
    defaults: dict[str, dict[str, Default]] = field(default_factory=dict)
    marks: set[tuple[str, str]] = field(default_factory=set)
    # Earlier versions that a script or a callback still runs.
    lingering: list[Source] = field(default_factory=list)
    # Whether it was first imported in play, by a function.
    is_late: bool = False
    # Earlier classes that a rollback has left in use, for the next edit to take up.
    former: list[tuple[str, type]] = field(default_factory=list)
    # For saves: the fields that each class's constructor sets.
    constructors: dict[type, dict[str, str]] = field(default_factory=dict)

    def variables(self, scope: str) -> dict[str, Any]:
        return plain_names(vars(self.module) if scope == MODULE else class_fields(self.classes[scope]))

    def record(self, layouts: Layouts) -> None:
        """Note the classes and defaults, now that the module has run."""
        self.classes = dict(_classes_in(vars(self.module), self.module.__name__, ""))
        bodies = dict(_scopes(self.source.tree.body, MODULE)) if self.source else {}
        scopes = [MODULE, *(name for name, cls in self.classes.items() if not issubclass(cls, Enum))]
        for scope in scopes:
            origins = dict(_origins(bodies.get(scope, [])))
            self.defaults[scope] = {
                name: self._default(name, value, origins.get(name), layouts)
                for name, value in self.variables(scope).items()
            }

    def _default(self, name: str, value: Any, origin: ast.AST | None, layouts: Layouts) -> Default:
        if origin is None or isinstance(origin, SECOND_NAME):
            return Default(value, fingerprint(value, layouts) if type(value) in ATOMS else None, own=False)
        if is_definition(value, layouts):
            return Default(value, None, inner=member_prints(value, layouts))
        default = default_for(value, layouts)
        default.by_chance = any(
            is_chance(each, layouts) for each in callees(origin, vars(self.module), layouts)
        )
        if default.by_chance or needs_recipe(value, default.print, layouts):
            # Later lines may go on to fill it, as in `SPRITE.fill(RED)`.
            lines = (
                [node for node in self.source.tree.body if isinstance(node, ast.Expr | ast.For)]
                if self.source
                else []
            )
            filling: list[Any] = [origin, *(node for node in lines if name in names_read(node))]
            default.recipe = recipe(ast.Module(filling, []), vars(self.module), layouts)
        return default

    def holder(self, scope: str) -> Any:
        return self.module if scope == MODULE else self.classes[scope]

    def is_set(self, scope: str, name: str, value: Any, layouts: Layouts) -> bool:
        """Whether play has given this variable its value."""
        default = self.defaults.get(scope, {}).get(name)
        if default is None or (scope, name) in self.marks:
            return True
        if type(value) not in ATOMS and (not default.own or is_definition(default.value, layouts)):
            return value is not default.value
        return fingerprint(value, layouts) != default.print


@dataclass(eq=False)
class Package:
    """A top-level module or package of a mod: what a swap replaces as a whole."""

    name: str
    path: Path
    mod: Mod
    private: str
    units: dict[str, Unit] = field(default_factory=dict)
    # What each name that it imports stands for: another mod's package, or None for ordinary Python.
    located: dict[str, Package | None] = field(default_factory=dict)
    # Packages whose variables it alters while it loads, by registering with them. They are swapped with it.
    feeds: set[Package] = field(default_factory=set)

    @property
    def imports(self) -> set[Package]:
        return {package for package in self.located.values() if package and package is not self}

    @property
    def sources(self) -> list[Source]:
        return [unit.source for unit in self.units.values() if unit.source]

    @property
    def inputs(self) -> set[Path]:
        return {path for source in self.sources for path in source.inputs}

    @property
    def modules(self) -> list[types.ModuleType]:
        return [unit.module for unit in self.units.values()]


def default_for(value: Any, layouts: Layouts) -> Default:
    default = Default(value, fingerprint(value, layouts), inner=member_prints(value, layouts))
    if type(value) in (list, dict, set) and is_plain(value):
        default.packed = marshal.dumps(value)
    return default


def plain_names(namespace: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in namespace.items() if name[:2] != "__" or name[-2:] != "__"}


def is_definition(value: Any, layouts: Layouts) -> bool:
    """Code, as against state: a swap always renews it."""
    cls = type(value)
    if cls is types.FunctionType:
        # A closure that a factory made holds state. One that decorates a `def` goes by that def's name.
        return "<locals>" not in value.__qualname__ or _wraps_a_def(value)
    if layouts[cls].open and layouts.is_mod_class(cls):
        return False
    return (
        cls in (types.ModuleType, types.UnionType)
        or cls.__module__ == "typing"
        or callable(value)
        or hasattr(cls, "__get__")
    )


def _wraps_a_def(function: types.FunctionType) -> bool:
    held = [*gc.get_referents(*function.__closure__ or ()), *vars(function).values()]
    return any(type(item) is types.FunctionType and "<lambda>" not in item.__qualname__ for item in held)


def cells_among(values: Iterable[Any]) -> dict[str, types.CellType]:
    """The variables that the closures among `values` share."""
    functions = (each for each in values if type(each) is types.FunctionType)
    return {name: cell for each in functions for name, cell in cells_of(each).items()}


def needs_recipe(value: Any, print: Fingerprint, layouts: Layouts) -> bool:
    layout = layouts[type(value)]
    return str(print).startswith(OPAQUE) or not (type(value) in ATOMS or layout.open or layout.shape)


def recipe(expression: ast.AST, namespace: dict[str, Any], layouts: Layouts) -> str:
    """Changes with the expression, the functions that it calls, and the constants that they name."""
    called = callees(expression, namespace, layouts)
    functions = [each for each in called if type(each) is types.FunctionType and layouts.is_mod_class(each)]
    read = [
        (names_read(expression), namespace),
        *((each.__code__.co_names, each.__globals__) for each in functions),
    ]
    constants = [
        (name, scope[name])
        for names, scope in read
        for name in sorted(names)
        if type(scope.get(name, scope)) in ATOMS or (type(scope.get(name)) is tuple and is_grid(scope[name]))
    ]
    texts = sorted(map(_gist, functions))
    return digest(f"{spell(expression)}{constants}{texts}")


def _gist(function: types.FunctionType) -> str:
    """Its names and literals, which unlike its bytecode are the same in every Python."""
    steps = (step for code in nested_codes(function.__code__) for step in dis.get_instructions(code))
    words = {repr(step.argval) for step in steps if "CONST" in step.opname or "SMALL_INT" in step.opname}
    literals = sorted(
        word for word in words if word[0] in "-('\"0123456789" and word != "()" and "<code" not in word
    )
    return f"{sorted({name for code in nested_codes(function.__code__) for name in code.co_names})}{literals}"


def _classes_in(namespace: Any, module: str, prefix: str) -> Iterator[tuple[str, type]]:
    for name, value in namespace.items():
        if isinstance(value, type) and value.__module__ == module:
            qualified = value.__qualname__
            # A class that a function made goes by its variable's name. A second name for a class is skipped.
            if qualified == prefix + name or (
                not prefix
                and namespace.get(qualified) is not value
                and "." not in qualified.replace(".<locals>.", "")
            ):
                yield prefix + name, value
                yield from _classes_in(vars(value), module, f"{prefix}{name}.")


def _flat(block: list[Any]) -> Iterator[Any]:
    for node in block:
        yield node
        if not isinstance(node, Function | ast.ClassDef):
            for name in BLOCKS[type(node)]:
                yield from _flat(getattr(node, name))


def _scopes(block: list[Any], scope: str) -> Iterator[tuple[str, list[Any]]]:
    yield scope, block
    for node in _flat(block):
        if isinstance(node, ast.ClassDef):
            yield from _scopes(node.body, f"{scope}.{node.name}".lstrip("."))


def _origins(block: list[Any]) -> Iterator[tuple[str, ast.AST]]:
    """Each variable that a scope assigns or defines, with the expression or definition."""
    for node in _flat(block):
        if isinstance(node, Function | ast.ClassDef):
            yield node.name, node
        for target, value in assignments(node):
            for name in getattr(target, "elts", [target]):
                if isinstance(name, ast.Name):
                    yield name.id, value
