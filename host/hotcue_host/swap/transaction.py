"""One swap. Until `prepare` has returned, any failure leaves everything as it was."""

from __future__ import annotations

import gc
import weakref
from collections.abc import Iterator
from time import perf_counter
from types import CodeType
from typing import Any, NamedTuple

from ..code.blueprint import Blueprint, Offer
from ..code.loader import Load
from ..code.source import Source
from ..code.units import Package, Unit
from ..errors import HotcueError
from ..runtime.behavior import Behavior
from ..runtime.runtime import Runtime
from ..scripts.frames import frame_of
from ..state.image import reachable
from .cast import Cast
from .census import Census
from .declared import Declarations
from .heap import Heap
from .journal import Journal
from .merging import Merging
from .pairing import Pairing
from .rehoming import Rehoming
from .report import SwapReport
from .routines import Routines


class _Stranded(NamedTuple):
    error: HotcueError
    mod: str
    source: Source
    holders: list[Any]


class Transaction:
    """Runs `packages` anew, and moves each behavior in `plans` to the best of the providers listed for it.

    A module keeps its `__dict__` from one generation to the next, so no function is left with old globals.
    """

    def __init__(
        self,
        runtime: Runtime,
        declarations: Declarations,
        lineage: dict[type, list[type]],
        packages: set[Package],
        plans: dict[Behavior, list[Offer]],
    ) -> None:
        self.packages, self.plans = packages, plans
        self.former = {behavior: behavior.blueprints for behavior in plans}
        self.load, self.report = Load(), SwapReport([behavior.name for behavior in plans])
        self.has_run = False
        # For a load: variables go back to their defaults, and instances are left out.
        self.forgets = False
        self.census: Census | None = None
        self.changed: set[tuple[str, str]] = set()
        self.replaced: list[Source] = []
        self._runtime = runtime
        self._loader = runtime.loader
        self._declarations = declarations
        self._lineage = lineage
        self._began = perf_counter()
        self._journal = Journal(self._loader.layouts())
        self._namespaces: dict[Unit, dict[str, Any]] = {}
        self._located: dict[Package, dict[str, Package | None]] = {}
        self._stranded: dict[int, _Stranded] = {}

    def suspect(self) -> tuple[str | None, str | None]:
        """The mod and file to name when an error names none."""
        units = [unit for unit in self.load.previous.values() if unit.source]
        edited = [unit for unit in units if unit.source and self._loader.is_edited(unit.source)]
        blueprints = [stack[-1] for stack in self.former.values() if stack]
        for unit in edited:
            return unit.package.mod.name, unit.module.__file__
        return (blueprints[0].provider.mod.name, blueprints[0].file) if blueprints else (None, None)

    def prepare(self) -> None:
        try:
            self._prepare()
        except BaseException:
            self._journal.undo()
            raise

    def undo(self) -> None:
        self._journal.undo()

    def _prepare(self) -> None:
        self._cast = cast = Cast(self._runtime, self._declarations, self.former, self.report, self.forgets)
        in_use = self._in_use()
        pocketed = [] if self.forgets else list(self._pocketed())
        self._run_modules()
        self.has_run = True
        units, shared = self._pair_units(in_use)
        self._shared = shared
        fresh = [*self.load.units, *(unit for unit in units.values() if unit)]
        self._pairing = pairing = Pairing(units, dict.fromkeys(fresh), self._namespaces)
        cast.pair_classes(pairing)
        rehoming = Rehoming(self._journal)
        self._merging = merging = Merging(self._loader, rehoming, pairing, self.forgets)
        merging.settled |= self._libraries_values()
        self._routines = Routines(
            self._runtime, rehoming, pairing, merging.renewed, self.report, self._strand
        )
        rehoming.move_routine = self._routines.move
        within = cast.state() if shared else None
        self._heap = heap = Heap(self._runtime, merging, pairing, within, self.census)
        held = {old: self._namespaces.get(old) or dict(vars(old.module)) for old in units if not shared}
        for old, variables in held.items():
            merging.note_what_is_set(old, variables)
        heap.move_objects(cast.instance_ids())
        for old, variables in held.items():
            if new := units[old]:
                merging.variables(old, new, variables)
        heap.rebind_class_methods()  # First: what a function has become is settled once it has been moved.
        heap.move_functions()
        heap.rebind_methods()
        heap.rebind_partials()
        rehoming.outdated = heap.outdated_routines() | self._routines.edited_constants(self._namespaces)
        heap.gain_fields()
        for unit in dict.fromkeys(fresh):
            rehoming.module(unit.module)
        rehoming.finish()
        for unit in dict.fromkeys(fresh):
            merging.repoint(unit)
        for old, *entry in pocketed:
            if (new := units[old]) and new in self._loader.pockets:
                merging.pocket(self._loader.pockets[new], *entry)
        modules, known = [unit.module for unit in fresh], rehoming.count_aliases()
        cast.merge(merging)
        if rehoming.count_aliases() != known:
            rehoming.look_again()
            for module in dict.fromkeys(modules):
                rehoming.module(module)
        heap.finish_objects(self.report, lambda: [*modules, *cast.state(everyone=not shared)])
        cast.carry(rehoming, heap.objects, everyone=not shared)
        cast.migrate(rehoming, modules)
        heap.check(
            lambda: [*modules, *cast.state(everyone=not shared)],
            self._strand,
            refuse=not self.report.rolled_back,
        )
        self.changed, self.replaced = pairing.changed(), [old.source for old in units if old.source]

    def _pocketed(self) -> Iterator[tuple[Any, ...]]:
        """What play has changed in default arguments and on enums."""
        for unit in (unit for package in self.packages for unit in package.units.values()):
            if not (pockets := self._loader.pockets.get(unit)):
                continue
            for scope in pockets.defaults:
                for name, value in pockets.variables(scope).items():
                    if pockets.is_set(scope, name, value, self._journal.layouts):
                        yield unit, pockets, scope, name, value

    def _run_modules(self) -> None:
        loader, load, journal = self._loader, self.load, self._journal
        packages = sorted(self.packages, key=lambda package: package.private)
        for package in packages:
            journal.on_undo(
                _reinstate, loader, package, dict(package.units), dict(package.located), package.feeds
            )
            for unit in package.units.values():
                namespace = vars(unit.module)
                load.previous[namespace["__name__"]], self._namespaces[unit] = unit, dict(namespace)
                journal.on_undo(_refill, namespace, self._namespaces[unit])
        journal.on_undo(setattr, loader, "lingering", loader.lingering)
        loader.lingering = loader.lingering | {
            source: None for package in packages for source in package.sources
        }
        for package in packages:
            loader.set_units(package, {})
            self._located[package] = package.located
            package.located, package.feeds = {}, set()
        for namespace in (vars(unit.module) for unit in self._namespaces):
            _refill(namespace, {"__name__": namespace["__name__"], "__builtins__": loader.builtins})
        with loader.loading(load):
            for behavior, offers in self.plans.items():
                journal.set(
                    behavior, "blueprints", _stack(loader, offers, self.former[behavior], self.packages)
                )
            # Also those that are imported only in play, and libraries that nobody imports now.
            for unit in (unit for unit in self._namespaces if unit.is_late or unit.name == unit.package.name):
                if unit.source and (unit.source.path in load.pinned or unit.source.path.exists()):
                    loader.import_unit(unit.package, unit.name)
                    unit.package.units[unit.name].is_late = unit.is_late
        journal.on_undo(loader.undo, load)
        for value in (value for unit in load.units for value in vars(unit.module).values()):
            # numba's disk cache does not notice an edit to another file that a kernel reads.
            if type(value).__module__.startswith("numba.") and hasattr(value, "recompile"):
                value.recompile()

    def _pair_units(self, in_use: set[Package]) -> tuple[dict[Unit, Unit | None], bool]:
        """The successor of each old unit, and whether other behaviors still run the old ones."""
        units = {old: old.package.units.get(old.name) for old in self._namespaces}
        come = {new.source.digest: new for new in self.load.units if new.source and new not in units.values()}
        units |= {
            old: come.get(old.source.digest) for old, new in units.items() if old.source and not new
        }  # Renamed.
        # Another package may take the place of a behavior's, or of a library.
        heirs = {old.package: new.package for old, new in self._cast.takeovers()}
        heirs |= {
            was: user.located.get(name) for user, each in self._located.items() for name, was in each.items()
        }
        mains = {old.module: new.provider.module for old, new in self._cast.takeovers()}
        shared = False
        for old, new in heirs.items():
            if old and new and old is not new and old not in self.packages:
                shared = shared or old in self._in_use() or new in in_use
                for unit in old.units.values():
                    units[unit] = new.units.get(
                        mains.get(unit.module) or new.name + unit.name[len(old.name) :]
                    )
        return units, shared

    def _in_use(self) -> set[Package]:
        return self._loader.in_use(each for behavior in self._runtime.ordered for each in behavior.blueprints)

    def _libraries_values(self) -> set[int]:
        modules = [
            module for library in self.load.libraries.keys() - self.packages for module in library.modules
        ]
        modules = [module for module in modules if all(module is not unit.module for unit in self.load.units)]
        return {id(value) for value, _, _ in reachable(modules, self._journal.layouts)}

    def _strand(self, code: CodeType, line: int, reason: str, holder: object = None) -> None:
        """`holder` is given where it may be mere garbage, and the author is to be told only if it is not."""
        if old := self._pairing.linger(code):
            cause = f"{old.code.co_qualname} cannot move into the new code: {reason}"
            error = HotcueError(cause, old.source.path, line)
            entry = _Stranded(error, old.unit.package.mod.name, old.source, [])
            self._stranded.setdefault(id(old.code), entry).holders.append(holder and weakref.ref(holder))

    def commit(self) -> None:
        runtime, report = self._runtime, self.report
        with runtime:
            self._routines.commit()
            self._cast.commit(self._merging.rehoming, self._routines)
            if not self._shared:
                self._strand_the_rest()
            self._routines.commit()
            self._retire_old_code()
            self._heap.redirect_classes(self._lineage)
            self._cast.resume()
            self._fill_report()
        stranded, began, overridden = self._stranded, self._began, self._heap.overridden
        # Cycles are cut, so that only play's own references keep old code alive.
        for part in (self._merging.rehoming, self._journal, self):
            vars(part).clear()
        _tell(runtime, report, stranded, overridden)
        report.milliseconds = 1000 * (perf_counter() - began)

    def _strand_the_rest(self) -> None:
        """A coroutine or generator that only the game holds cannot be replaced."""
        rehoming, seen = self._merging.rehoming, self._routines.seen
        for each in self._heap.async_generators():
            self._strand(each.ag_code, each.ag_frame.f_lineno, "it is an async generator", each)
        for key in rehoming.outdated.keys() - seen:
            if frame := frame_of(routine := rehoming.outdated[key]):
                self._strand(frame.f_code, frame.f_lineno, "only the game or a library holds it", routine)

    def _retire_old_code(self) -> None:
        loader = self._loader
        for old in self._pairing.units if not self._shared else ():
            for source in (old.source, *old.lingering):
                loader.lingering.pop(source, None)  # type: ignore[arg-type]
            if old.package not in self.packages:  # Another mod has taken over from it.
                loader.set_units(old.package, {})
        loader.lingering |= dict.fromkeys(self._pairing.keep_lingering())

    def _fill_report(self) -> None:
        report, units = self.report, self._pairing.units.items()
        report.files = [
            new.source.filename for old, new in units if new and new.source not in (None, old.source)
        ]
        report.changed = [
            *sorted({name for _, name in self.changed if "<" not in name}),
            *self._merging.renewed,
        ]
        self._merging.tell(report)
        for code in self._pairing.edited_local_classes(self._cast.class_names()):
            text = f"each {code.co_name} class that play has already made keeps its variables"
            report.note(code.co_filename, code.co_firstlineno, text)
        for old, new in self._pairing.renamed:
            report.note(
                new.co_filename, new.co_firstlineno, f"{new.co_name} is taken for {old.co_name}, renamed"
            )


def _tell(
    runtime: Runtime, report: SwapReport, stranded: dict[int, _Stranded], overridden: list[Any]
) -> None:
    if overridden or any(all(entry.holders) for entry in stranded.values()):
        gc.collect()
    for name in {name: None for method, name in overridden if method()}:
        report.note(None, None, f"the game holds the method that {name} overrides, and goes on calling that")
    for key, (error, mod, source, holders) in stranded.items():
        if any(holder is None or holder() for holder in holders):
            source.told.add(key)
            report.note(error.file, error.line, error.cause)
            names = ", ".join(report.behaviors) or None
            runtime.faults.add(error, behavior=names, default_mod=mod, outcome="It goes on in its old code.")


def _stack(
    loader: Any, offers: list[Offer], former: list[Blueprint], renewed: set[Package]
) -> list[Blueprint]:
    found: list[Blueprint] = []
    for offer in reversed(offers):
        kept = (each for each in former if each.stands_for(offer) and each.package not in renewed)
        found.insert(0, next(kept, None) or Blueprint(loader, *offer))
        if not found[0].wraps:
            return found
    raise found[0].nothing_beneath()


def _refill(namespace: dict[str, Any], values: dict[str, Any]) -> None:
    namespace.clear()
    namespace.update(values)


def _reinstate(
    loader: Any, package: Package, units: dict[str, Unit], located: Any, feeds: set[Package]
) -> None:
    loader.set_units(package, units)
    package.located, package.feeds = located, feeds
