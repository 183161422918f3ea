"""What one version of a behavior declares. A save keeps it, to merge by the rules of a swap."""

from __future__ import annotations

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import repeat, takewhile
from operator import is_
from sys import getrefcount
from types import BuiltinMethodType, CoroutineType, GeneratorType, MethodWrapperType, ModuleType
from typing import Any

from ..code.blueprint import Blueprint
from ..code.effects import Purity
from ..code.source import Source
from ..code.units import Default, is_definition, needs_recipe, recipe
from ..runtime.handle import Inner, Layer
from ..runtime.runtime import Runtime
from ..scripts.frames import frame_of
from ..state.fingerprint import digest, extent, fingerprint
from ..state.image import Image, reachable
from ..state.members import CHANCE, in_common, member_prints
from ..state.shapes import ATOMS, MISSING, Layouts, is_plain
from .helpers import setters
from .setup import Statement, evaluator, launch, statements_of

# Enough tries that a random choice between two values is all but sure to show.
_TRIES = 24


@dataclass
class Declared:
    fields: dict[str, Default] = field(default_factory=dict)
    # Initialize: each statement, those that start something, and the right side that it gives each field.
    lines: list[str] = field(default_factory=list)
    starts: list[str] = field(default_factory=list)
    assigned: dict[str, str] = field(default_factory=dict)
    # What is started anywhere in its code.
    launches: list[str] = field(default_factory=list)
    # The variables of its class, for Migrate.
    shared: dict[str, Any] = field(default_factory=dict)


class _Analysis:
    """What the source of one class's Initialize shows."""

    def __init__(self, blueprint: Blueprint, cls: type) -> None:
        loader = blueprint.loader
        purity = Purity(loader.source_of, loader.layouts())
        self.statements = statements_of(loader, cls, "Initialize", takes_api=True)
        sources = {each.scope.source: each.scope.api for each in self.statements}
        self.launches = [
            name
            for source, api in sources.items()
            for node in source.statements
            if (name := launch(node, api))
        ]
        assigns = [name for statement in self.statements for name in statement.assigns]
        self.assigned = {name: each.value_text for each in self.statements for name in each.assigns}
        self.computed = {statement.plain[0] for statement in self.statements if statement.plain}
        # What a setter is handed is no default: the value is kept under some other name.
        once = {name for name in assigns if assigns.count(name) == 1} - setters(cls)
        self.constants = {
            statement.plain[0]: evaluator(statement)
            for statement in self.statements
            if statement.plain and statement.plain[0] in once and statement.is_constant(purity)
        }


class Version:
    """A behavior's loaded code, as a probe of it shows it."""

    def __init__(self, declarations: Declarations, blueprint: Blueprint, like: Any = None) -> None:
        """If CreateInstance fails, the instance `like` serves for all but the defaults."""
        self.declarations, self.blueprint, layouts = declarations, blueprint, blueprint.loader.layouts()
        fields: dict[str, Default] = {}
        # Whether CreateInstance makes the same class each time.
        self.is_steady = True
        with declarations.leaving_no_trace(blueprint) as used_chance:
            try:
                self.probe = declarations.create(blueprint)
            except Exception:
                if like is None:
                    raise
                self.probe = like
            self.form, self.cls = blueprint.form(self.probe), type(self.probe)
            # Most edits leave these the same objects, and then the lists of bound methods stay right.
            methods = (getattr(self.probe, name, None) for name in ("Run", "OnEvent"))
            self.methods = [getattr(method, "__func__", method) for method in methods]
            if self.cls not in blueprint.analyses or "<locals>" in self.cls.__qualname__:
                blueprint.analyses = {self.cls: _Analysis(blueprint, self.cls)}
            analysis = blueprint.analyses[self.cls]
            self.statements: list[Statement] = analysis.statements
            self.constants: dict[str, Any] = dict(analysis.constants)
            if self.probe is not like:
                values = self._values(self.probe, layouts)
                fields = {name: self._default(name, value, layouts) for name, value in values.items()}
                with suppress(LookupError, StopIteration):
                    for _ in takewhile(lambda attempt: attempt == 0 or used_chance(), range(_TRIES)):
                        self._compare(fields, other := declarations.create(blueprint), layouts)
                        declarations.discard(other)
                declarations.discard(self.probe)
        for name in (analysis.computed - self.constants.keys()) & fields.keys():
            # CreateInstance gave only a placeholder.
            fields[name].by_chance, fields[name].recipe, fields[name].inner = True, "", {}
        self.declared = Declared(
            fields,
            [statement.text for statement in self.statements],
            [statement.text for statement in self.statements if statement.starts],
            analysis.assigned,
            analysis.launches,
            self._class_variables(layouts),
        )

    def _compare(self, fields: dict[str, Default], other: Any, layouts: Layouts) -> None:
        self.is_steady = self.is_steady and type(other).__qualname__ == self.cls.__qualname__
        for name, value in self._values(other, layouts).items():
            if default := fields.get(name):
                default.own = value is not default.value
                if fingerprint(value, layouts, other) != default.print:
                    default.by_chance, default.recipe = True, ""
                    common = in_common(default.inner, member_prints(value, layouts, other))
                    default.inner = {} if common == CHANCE else common

    def _values(self, probe: Any, layouts: Layouts) -> dict[str, Any]:
        values = dict(own_fields(probe, layouts))
        for name, evaluate in list(self.constants.items()):
            try:
                values[name] = evaluate(probe, None)
            except Exception:
                del self.constants[name]  # It needs what earlier lines do, so it is no constant.
        return values

    def _default(self, name: str, value: Any, layouts: Layouts) -> Default:
        default = Default(value, fingerprint(value, layouts, self.probe))
        default.inner = member_prints(value, layouts, self.probe)
        if needs_recipe(value, default.print, layouts):
            for statement in (*self._constructor, *self.statements):
                if statement.plain and statement.plain[0] == name:
                    default.recipe = recipe(statement.plain[1], statement.scope.function.__globals__, layouts)
        return default

    @cached_property
    def _constructor(self) -> list[Statement]:
        return statements_of(self.blueprint.loader, self.cls, "__init__", takes_api=False)

    def _class_variables(self, layouts: Layouts) -> dict[str, Any]:
        bases = [base for base in reversed(self.cls.__mro__) if layouts.is_mod_class(base)]
        found = {name: value for base in bases for name, value in vars(base).items() if name[0] != "_"}
        return {name: value for name, value in found.items() if not is_definition(value, layouts)}

    @cached_property
    def digest(self) -> str:
        """Of all the code that it runs."""
        packages = self.blueprint.loader.in_use([self.blueprint])
        sources: Iterator[Source] = (source for package in packages for source in package.sources)
        return digest("".join(sorted(source.digest for source in sources)))

    def marks(self, layers: list[Layer]) -> list[frozenset[str]]:
        """For each, the fields that are set, with those added that now differ from their defaults."""
        layouts, marks = self.blueprint.loader.layouts(), [layer.marks for layer in layers]
        unset = self.declared.fields.keys() - frozenset.intersection(*set(marks) or [frozenset()])
        instances = [layer.instance for layer in layers]
        fields = fields_of_all(instances, layouts)
        for name, was in self.declared.fields.items():
            if was.by_chance or name not in unset:
                continue
            values, plain = [each.get(name, was.value) for each in fields], is_plain(was.value)
            if all(map(is_, values, repeat(was.value))) or (plain and _all_equal(values, was.value)):
                continue
            most, with_name = extent(was.value, layouts, self.probe), cache(frozenset({name}).union)
            differing: set[int] = set()  # Many instances may hold one large object.
            for place, value in enumerate(values):
                if value is was.value or name in marks[place]:
                    continue
                if id(value) in differing or not (
                    _equals(value, was.value)
                    if plain
                    else fingerprint(value, layouts, instances[place], most) == was.print
                ):
                    marks[place] = with_name(marks[place])
                    differing.add(id(value))
        return marks

    @cached_property
    def held(self) -> dict[str, dict[int, Any]]:
        """By field, what its default holds, by id. Empty if that cannot be seen, as in `self.log.append`."""
        layouts = self.blueprint.loader.layouts()
        held = {
            name: {id(each): each for each, _, _ in reachable([default.value], layouts)}
            for name, default in self.declared.fields.items()
        }
        values = (each for found in held.values() for each in found.values())
        bound = (each.__self__ for each in values if isinstance(each, BuiltinMethodType | MethodWrapperType))
        return held if all(isinstance(each, type | ModuleType | None) for each in bound) else {}

    @cached_property
    def flat(self) -> set[str]:
        """The fields whose default is a list, dict or set of atoms, which nothing else holds."""
        return {
            name
            for name, default in self.declared.fields.items()
            if default.own and not default.by_chance and type(default.value) in (list, dict, set)
            if is_plain(default.value, depth=0)
            if [id(default.value) in found for found in self.held.values()].count(True) == 1
            # The default, `held`, the call and the probe. Any other is opaque, as `self.table.keys()` is.
            if getrefcount(default.value) <= 3 + (name not in self.constants)
        }

    def default_of(self, name: str, fresh: Any, layouts: Layouts) -> Any:
        """A field's default for one instance. `fresh` gives a new instance, if one is needed."""
        default = self.declared.fields[name]
        if type(default.value) in ATOMS and not default.by_chance:
            return default.value
        if name in self.flat:
            return default.value.copy()
        if name in self.constants:
            return self.constants[name](None, None)
        return own_fields(fresh(), layouts).get(name, MISSING)


class Declarations:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._loader, self._support = runtime, runtime.loader, runtime.support
        runtime.reset_field = self._reset_field
        self._last_probed: tuple[object, Version] | None = None

    def of(self, blueprint: Blueprint, like: Any = None) -> Version:
        """Probed anew each time, since defaults may follow from variables that play changes."""
        return Version(self, blueprint, like)

    def class_of(self, blueprint: Blueprint) -> type:
        with self.leaving_no_trace(blueprint):
            cls = type(probe := self.create(blueprint))
            self.discard(probe)
        return cls

    def inner_for(self, blueprint: Blueprint) -> Inner | None:
        """A wrapper may read and change what it wraps, so it is given a probe of that."""
        stacks = (behavior.blueprints for behavior in self._runtime.ordered) if blueprint.wraps else ()
        beneath = next((stack[stack.index(blueprint) - 1] for stack in stacks if blueprint in stack), None)
        return Inner.around(silence(self.create(beneath))) if beneath else None

    def create(self, blueprint: Blueprint, inner: Inner | None = None) -> Any:
        """For use inside `leaving_no_trace`."""
        arguments = [inner or self.inner_for(blueprint)] * blueprint.wraps
        try:
            return blueprint.factory(*arguments)
        except (LookupError, StopIteration):  # Play may have used up a pool that it draws from.
            for unit in (unit for each in self._loader.in_use([blueprint]) for unit in each.units.values()):
                for scope, name in unit.marks & {(s, n) for s, names in unit.defaults.items() for n in names}:
                    default = unit.defaults[scope][name]
                    pool = default.value if default.original is None else default.original
                    setattr(unit.holder(scope), name, pool.copy() if hasattr(pool, "copy") else pool)
            return blueprint.factory(*arguments)

    def discard(self, probe: Any) -> None:
        """End the generators and coroutines that it made for itself, and let it die unnoticed."""
        for value in own_fields(probe, self._loader.layouts()).values():
            frame = frame_of(value) if type(value) in (GeneratorType, CoroutineType) else None
            if frame and any(held is probe for held in frame.f_locals.values()):
                self._support.drop([value])
        silence(probe)

    @contextmanager
    def leaving_no_trace(self, *blueprints: Blueprint) -> Iterator[Any]:
        """Around calls of CreateInstance that the game did not ask for. It gives a test for randomness."""
        modules = [module for package in self._loader.in_use(blueprints) for module in package.modules]
        names = set().union(*(blueprint.creation_names for blueprint in blueprints))
        image, state = Image(modules, self._loader.layouts(), names), random.getstate()
        numpy: Any = sys.modules.get("numpy.random")
        numpy_state = numpy and numpy.get_state()
        try:
            yield (
                lambda: (
                    random.getstate() != state
                    or image.drew_lots()
                    or bool(numpy and _moved(numpy, numpy_state))
                )
            )
        finally:
            image.restore()
            random.setstate(state)
            if numpy:
                numpy.set_state(numpy_state)

    def _reset_field(self, layer: Layer, name: str) -> None:
        # A trait or an edit takes a value from many instances at once, and one probe serves them all.
        occasion = layer.blueprint, layer.handle.runtime.clock.frame
        if self._last_probed is None or self._last_probed[0] != occasion:
            self._last_probed = occasion, self.of(layer.blueprint)
        version, layouts, value = self._last_probed[1], self._loader.layouts(), MISSING

        def fresh() -> Any:
            with self.leaving_no_trace(layer.blueprint):
                return silence(self.create(layer.blueprint))

        if name in version.declared.fields:
            value = version.default_of(name, fresh, layouts)
        if value is not MISSING or hasattr(version.cls, name):
            layouts[type(layer.instance)].put(layer.instance, name, value)


def own_fields(instance: Any, layouts: Layouts) -> dict[str, Any]:
    """None for a module that is its own instance, whose variables are merged as a module's."""
    return {} if type(instance) is type(sys) else layouts[type(instance)].fields(instance)


def fields_of_all(instances: list[Any], layouts: Layouts) -> list[dict[str, Any]]:
    kinds = set(map(type, instances))
    if type(sys) not in kinds and all(layouts[cls].has_dict and not layouts[cls].slots for cls in kinds):
        return list(map(object.__getattribute__, instances, repeat("__dict__")))
    return [own_fields(instance, layouts) for instance in instances]


def _all_equal(values: list[Any], plain: Any) -> bool:
    return set(map(type, values)) == {type(plain)} and _equals(values, [plain] * len(values))


def _equals(value: Any, plain: Any) -> bool:
    try:
        return (type(value) is type(plain) or type(value) in ATOMS) and (
            value == plain or (value != value and plain != plain)
        )
    except Exception:  # It holds an array, whose `==` is no answer.
        return False


def silence(probe: Any) -> Any:
    cls = type(probe)
    if hasattr(cls, "__del__"):
        quiet = {
            "__slots__": (),
            "__module__": cls.__module__,
            "__qualname__": cls.__qualname__,
            "__del__": lambda self: None,
        }
        object.__setattr__(probe, "__class__", type.__new__(type(cls), cls.__name__, (cls,), quiet))
    return probe


def _moved(numpy: Any, state: Any) -> bool:
    return bool(numpy.get_state()[2] != state[2])
