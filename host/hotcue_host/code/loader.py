"""Imports mods under names that are private to one host, always from source."""

from __future__ import annotations

import ast
import builtins
import importlib
import inspect
import linecache
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, SourceFileLoader
from importlib.util import resolve_name, spec_from_file_location
from itertools import count
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from ..hooks import Language
from ..mods import Catalog, Mod
from ..mods.files import is_litter
from ..state.fingerprint import fingerprint, plain_name
from ..state.image import Image
from ..state.members import member_prints
from ..state.shapes import Layouts
from .lint import check_scripts
from .pockets import Pockets
from .source import Source
from .units import Package, Unit


@dataclass
class Load:
    """One attempt to run some modules, which leaves nothing behind if it fails."""

    # Sources to run in place of what is on disk, and modules to run them in.
    pinned: dict[Path, Source] = field(default_factory=dict)
    previous: dict[str, Unit] = field(default_factory=dict)
    # Each file that the outcome depends on; None where there was none.
    inputs: dict[Path, bytes | None] = field(default_factory=dict)
    units: list[Unit] = field(default_factory=list)
    libraries: dict[Package, Image] = field(default_factory=dict)


class Loader:
    def __init__(self, catalog: Catalog, languages: Iterable[Language]) -> None:
        self.catalog = catalog
        # The lowest free name, and so the same in each run: numba's cache imports modules by name.
        claim, prefixes = ModuleType("hotcue"), (f"_hotcue{number:x}_" for number in count())
        self.prefix = next(prefix for prefix in prefixes if sys.modules.setdefault(prefix, claim) is claim)
        self.packages: dict[Path, Package] = {}
        # Goes up whenever a module is run.
        self.generation = 0
        self.edits: dict[Path, bytes] = {}
        # Earlier versions of files, which scripts or callbacks still run.
        self.lingering: dict[Source, None] = {}
        # Compilers such as numba look a loop's `@stop` up in the real builtins, and then drop the check.
        vars(builtins).setdefault("@stop", False)
        # Every frame of a mod has this dict, and no other frame does.
        self.builtins: dict[str, Any] = vars(builtins) | {"__import__": self._import}
        self.on_new_package: Callable[[], None] = lambda: None
        self._builtin_count = len(vars(builtins))
        self.languages = {language.suffix: language for language in languages}
        self._by_private: dict[str, Package] = {}
        self._by_file: dict[str, list[Unit]] = {}
        self._load: Load | None = None
        # By the running source: its next version, compiled before the swap.
        self._ahead: WeakKeyDictionary[Source, Source] = WeakKeyDictionary()
        # The real `import_module` goes past `__import__`, and so would not know the mods' plain names.
        self._importlib = ModuleType("importlib")
        vars(self._importlib).update(
            vars(importlib), import_module=self._import_module, __getattr__=partial(getattr, importlib)
        )
        # For each module that may import whatever it finds: the files that its package had when it ran.
        self._listings: WeakKeyDictionary[Unit, set[Path]] = WeakKeyDictionary()
        self.pockets: WeakKeyDictionary[Unit, Pockets] = WeakKeyDictionary()
        sys.meta_path.insert(0, self)

    def close(self) -> None:
        for package in list(self.packages.values()):
            self.unload(package)
        with suppress(ValueError):
            sys.meta_path.remove(self)
            del sys.modules[self.prefix]

    def follow_builtins(self) -> None:
        """Take up names that the game has added since, as Panda3D and gettext do."""
        if len(vars(builtins)) != self._builtin_count:
            self._builtin_count = len(vars(builtins))
            self.builtins.update(vars(builtins), __import__=self._import)

    def layouts(self) -> Layouts:
        return Layouts(self.prefix)

    def read(self, path: Path) -> bytes | None:
        if path in self.edits:
            return self.edits[path]
        try:
            return path.read_bytes()
        except OSError:
            return None

    def is_edited(self, source: Source) -> bool:
        """A file that is gone or empty is in the middle of a save, and is not a new version."""
        return any(
            (now := self.read(path)) != data and now is not None and now.strip(b"\0\t\n\r \xef\xbb\xbf")
            for path, data in source.inputs.items()
        )

    def is_outdated(self, package: Package) -> bool:
        listings = (self._listings[unit] for unit in package.units.values() if unit in self._listings)
        return any(map(self.is_edited, package.sources)) or any(
            self._files(package) - was for was in listings
        )

    def _files(self, package: Package) -> set[Path]:
        found = (path for suffix in (".py", *self.languages) for path in package.path.rglob(f"*{suffix}"))
        return {path for path in found if not is_litter(path.name) and self.read(path)}

    def locate(self, name: str, importer: Mod) -> Package | None:
        found = self.catalog.locate(name, importer)
        return found and self.package(name, *found)

    def package(self, name: str, mod: Mod, path: Path) -> Package:
        if path not in self.packages:
            names = (f"{self.prefix}{number}_{name}" for number in count())
            package = Package(name, path, mod, next(each for each in names if each not in self._by_private))
            self.packages[path] = self._by_private[package.private] = package
            if mod.origin == "installed":  # Other mods' folders are watched from the start.
                self.on_new_package()
        return self.packages[path]

    def import_unit(self, package: Package, name: str) -> ModuleType:
        """The module of `package` that has the plain dotted `name`."""
        return importlib.import_module(package.private + name[len(package.name) :])

    def unit_of(self, namespace: Mapping[str, Any]) -> Unit | None:
        name = str(namespace.get("__name__"))
        package = self._by_private.get(name.partition(".")[0])
        return package.units.get(plain_name(name)) if package else None

    def source_of(self, code: CodeType) -> Source | None:
        for source in (*(unit.source for unit in self._by_file.get(code.co_filename, ())), *self.lingering):
            if source and (id(code) in source.codes or id(code) in source.variants):
                return source
        return None

    def sources(self) -> list[Source]:
        """All the code that may run."""
        return [*(source for each in self.packages.values() for source in each.sources), *self.lingering]

    def is_assigned(self, cls: type, field: str) -> bool:
        """Whether any mod's code may change a field once an object of `cls` has been made."""
        private = field.rpartition("__")[2]
        wanted = {(base.__name__, name) for base in cls.__mro__ for name in (field, f"__{private}")}
        return any(not source.assigned.isdisjoint({("", field), *wanted}) for source in self.sources())

    def place_of(self, thing: Any) -> tuple[str, int] | None:
        """Where a function or a class is defined."""
        if code := getattr(inspect.unwrap(getattr(thing, "__func__", thing)), "__code__", None):
            return code.co_filename, code.co_firstlineno
        unit = self.unit_of({"__name__": getattr(thing, "__module__", "")})
        if not (unit and unit.source):
            return None
        classes = (node for node in unit.source.statements if isinstance(node, ast.ClassDef))
        return unit.source.filename, next((node.lineno for node in classes if node.name == thing.__name__), 1)

    def in_use(self, blueprints: Iterable[Any]) -> set[Package]:
        """The packages of these blueprints, and all that they import."""
        found: set[Package] = set()
        fresh = {blueprint.package for blueprint in blueprints} - {None}
        while fresh:
            found |= fresh
            fresh = {library for package in fresh for library in package.imports} - found
        return found

    def unload(self, package: Package) -> None:
        self.set_units(package, {})
        del self.packages[package.path], self._by_private[package.private]

    def set_units(self, package: Package, units: dict[str, Unit]) -> None:
        for unit in list(package.units.values()):
            self._forget(unit)
        for unit in units.values():
            self._remember(unit)

    def _remember(self, unit: Unit) -> None:
        unit.package.units[unit.name] = unit
        self.generation += 1
        sys.modules[unit.package.private + unit.name[len(unit.package.name) :]] = unit.module
        if source := unit.source:
            self._by_file.setdefault(source.filename, []).append(unit)
            # With no time stamp, debuggers and tracebacks keep to the text that is really running.
            linecache.cache[source.filename] = (len(source.text), None, source.lines, source.filename)

    def _forget(self, unit: Unit) -> None:
        if unit.package.units.get(unit.name) is unit:
            del unit.package.units[unit.name]
            sys.modules.pop(unit.package.private + unit.name[len(unit.package.name) :], None)
            if unit.source:
                self._by_file[unit.source.filename].remove(unit)
                linecache.cache.pop(unit.source.filename, None)

    @contextmanager
    def loading(self, load: Load) -> Iterator[None]:
        outer, self._load = self._load, load
        self.follow_builtins()
        try:
            yield
            self._settle(load)
        except BaseException:
            self.undo(load)
            raise
        finally:
            self._load = outer

    def undo(self, load: Load) -> None:
        for unit in load.units:
            self._forget(unit)
            parent, _, name = unit.name.rpartition(".")
            if parent in unit.package.units:
                vars(unit.package.units[parent].module).pop(name, None)
        for image in load.libraries.values():
            image.restore()

    def _settle(self, load: Load) -> None:
        layouts = self.layouts()
        loaded = {unit.package for unit in load.units}
        for unit in load.units:
            unit.record(layouts)
            pockets = Pockets(unit.name, unit.package, unit.module, unit.source, unit.classes)
            pockets.record(layouts)
            if pockets.defaults:
                self.pockets[unit] = pockets
        for package in loaded:
            for library in package.imports & load.libraries.keys():
                if load.libraries[library].changed():
                    self._note_feeding(package, library)

    def _note_feeding(self, package: Package, library: Package) -> None:
        """What a mod registers with a library while loading is part of that library's defaults."""
        package.feeds.add(library)
        layouts = self.layouts()
        for unit in library.units.values():
            for scope, defaults in unit.defaults.items():
                for name, value in unit.variables(scope).items():
                    if name in defaults and defaults[name].own and (scope, name) not in unit.marks:
                        defaults[name].value = value
                        defaults[name].inner = member_prints(value, layouts)
                        if defaults[name].print is not None:
                            defaults[name].print = fingerprint(value, layouts)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        globals = globals or sys._getframe(1).f_globals
        importer = None if level else self._by_private.get(globals.get("__name__", "").partition(".")[0])
        top, dot, rest = name.partition(".")
        if importer and top not in importer.located:
            own = top == importer.name and top not in sys.stdlib_module_names
            found = importer if own else self.locate(top, importer.mod)
            importer.located[top] = None if found is importer and not own else found
            if top in ("importlib", "pkgutil") and (unit := self.unit_of(globals)):
                self._listings[unit] = self._files(importer)
        package = importer and importer.located[top]
        if not package:
            module = builtins.__import__(name, globals, locals, fromlist, level)
            return self._importlib if module is importlib else module
        module = builtins.__import__(package.private + dot + rest, globals, locals, fromlist, 0)
        if self._load and package is not importer and package not in self._load.libraries:
            self._watch_library(package, self._load)
        return module

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        return self._import(resolve_name(name, package), sys._getframe(1).f_globals, None, ["__name__"])

    def _watch_library(self, library: Package, load: Load) -> None:
        layouts = self.layouts()
        for unit in library.units.values():
            for scope in unit.defaults:
                changed = unit.variables(scope).items()
                unit.marks |= {
                    (scope, name) for name, value in changed if unit.is_set(scope, name, value, layouts)
                }
        load.libraries[library] = Image(library.modules, layouts)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top, *rest = name.split(".")
        package = self._by_private.get(top)
        if package is None:
            return None
        stem = (package.path if rest or package.path.is_dir() else package.path.with_suffix("")).joinpath(
            *rest
        )
        suffixes = [".py", *self.languages]
        files = [stem / f"__init__{suffix}" for suffix in suffixes]
        files += [stem.with_name(stem.name + suffix) for suffix in suffixes]
        load = self._load or Load()
        if not rest and package.path.suffix in suffixes and not package.path.is_dir():
            files = [package.path]
        kept = load.previous[name].source if name in load.previous else None
        file = next((file for file in files if file in load.pinned), None)
        file = file or next((file for file in files if file.is_file()), kept.path if kept else None)
        if file:
            folders = [str(stem)] if file.stem == "__init__" else None
            runner = _Runner(name, str(file), self, package)
            return spec_from_file_location(name, file, loader=runner, submodule_search_locations=folders)
        if stem.is_dir():
            spec = ModuleSpec(name, _Runner(name, "", self, package), is_package=True)
            spec.submodule_search_locations = [str(stem)]
            return spec
        load.inputs.update(dict.fromkeys(files))
        for native in (stem.with_name(stem.name + suffix) for suffix in EXTENSION_SUFFIXES):
            if native.is_file():
                return spec_from_file_location(name, native)
        return None

    def source_for(self, package: Package, path: Path, running: Source | None, load: Load) -> Source:
        earlier = running if running and running.path == path else None
        source = load.pinned.get(path) or self._current(package, path, earlier, load)
        if earlier and earlier is not source:
            source.take_variants(earlier)
        return source

    def _current(self, package: Package, path: Path, running: Source | None, load: Load) -> Source:
        ahead = running and self._ahead.pop(running, None)
        if running and not self.is_edited(running):
            load.inputs.update({file: self.read(file) for file in running.inputs})
            return running
        if ahead and all(self.read(file) == data for file, data in ahead.inputs.items()):
            load.inputs |= ahead.inputs
            return ahead

        def read(file: Path) -> bytes:
            data = load.inputs[file] = self.read(file)
            return file.read_bytes() if data is None else data

        root = package.path if package.path.is_dir() else package.path.parent
        return Source(path, read, root, self.languages.get(path.suffix), running)

    def compile_ahead(self, packages: Iterable[Package]) -> dict[Source, Source]:
        """The next version of each edited source. If one does not compile, the swap itself reports why."""
        edited = [(package, each) for package in packages for each in package.sources if self.is_edited(each)]
        try:
            compiled = {each: self._current(package, each.path, each, Load()) for package, each in edited}
        except Exception:
            return {}
        self._ahead |= compiled
        return compiled

    def run(self, package: Package, module: ModuleType, path: str) -> None:
        if self._load is None:  # An import statement inside a function, in play.
            with self.loading(load := Load()):
                self.run(package, module, path)
                load.units[0].is_late = True
            return
        self.catalog.require_whole(package.mod)
        load, previous = self._load, self._load.previous.get(module.__name__)
        source = (
            self.source_for(package, Path(path), previous.source if previous else None, load)
            if path
            else None
        )
        unit = Unit(plain_name(module.__name__), package, module, source)
        load.units.append(unit)
        self._remember(unit)
        vars(module)["__builtins__"] = self.builtins
        try:
            if source:
                exec(source.code, vars(module))
                check_scripts(source, vars(module))
        except BaseException:
            self._forget(unit)
            raise

    def reuse(self, name: str) -> ModuleType | None:
        previous = self._load and self._load.previous.get(name)
        return previous.module if previous else None


class _Runner(SourceFileLoader):
    """Based on the standard loader, so that `importlib.resources` finds a mod's own files."""

    def __init__(self, name: str, path: str, loader: Loader, package: Package) -> None:
        super().__init__(name, path)
        self._loader, self._package = loader, package

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.reuse(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.run(self._package, module, self.path)
