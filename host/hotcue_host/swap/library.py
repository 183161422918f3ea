"""The loaded behaviors: it loads each when first wanted, and decides what is to be swapped."""

from __future__ import annotations

import logging
from bisect import insort
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..code.blueprint import Blueprint, Offer
from ..code.loader import Load
from ..code.units import Package
from ..errors import BeingInstalled, HotcueError, suggest
from ..runtime.behavior import Behavior
from ..runtime.runtime import Runtime
from .census import Census, no_collections
from .declared import Declarations
from .probation import Probation, Trial
from .report import SwapReport
from .transaction import Transaction

log = logging.getLogger("hotcue")
KEPT = 200


@dataclass
class _Setback:
    """A load or swap that failed, and is not tried again until one of these files is different."""

    inputs: dict[Path, bytes | None]
    message: str
    # Whether an install, or a change in live state, may be all that it needs.
    may_pass: bool = False


class Library:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.loader, self.catalog = runtime, runtime.loader, runtime.loader.catalog
        self.behaviors: dict[str, Behavior] = {}
        self.swaps: list[SwapReport] = []
        self.declarations = Declarations(runtime)
        self._probation = Probation(runtime, self._roll_back)
        self._setbacks: dict[object, _Setback] = {}
        # What each former class stands for now, for a game that still holds one.
        self._lineage: dict[type, list[type]] = {}
        self._problems: set[str] = set()
        # Called in a swap that is certain, before any wrapper that it adds is initialized.
        self.before_commit: Callable[[], None] = lambda: None
        self.census: Census | None = None
        self._follow_catalog()

    def get(self, name: str) -> Behavior:
        if name not in self.behaviors or self.behaviors[name].off:
            self._refuse_unknown(name)
        if name not in self.behaviors:
            behavior = Behavior(name)
            behavior.blueprints = self._load(name)
            self.behaviors[name] = behavior
            ordered = self.runtime.ordered.copy()  # A frame may be going through the old list.
            insort(ordered, behavior, key=self._turn)
            self.runtime.order(ordered)
        return self.behaviors[name]

    def source(self, name: str) -> Path:
        if name in self.behaviors and self.behaviors[name].blueprints:
            return Path(self.behaviors[name].blueprints[-1].file)
        self._refuse_unknown(name)
        provider = self.catalog.providers(name)[-1]
        package = self.loader.locate(provider.module.partition(".")[0], provider.mod)
        spec = package and self.loader.find_spec(package.private + provider.module[len(package.name) :])
        return Path(spec.origin) if spec and spec.origin else provider.mod.location

    def check(self, name: str, parameters: Iterable[str]) -> list[HotcueError]:
        blueprints = self.get(name).blueprints
        if not blueprints:
            return []  # Loading has reported it.
        try:
            probes = [self.declarations.of(blueprint).probe for blueprint in blueprints]
            for blueprint in blueprints if isinstance(self.runtime.api_factory, type) else ():
                blueprint.check_api(self.runtime.api_factory)  # type: ignore[arg-type]
        except BaseException as error:
            fault = self.runtime.faults.describe(self.runtime.contained(error))
            return [HotcueError(fault.cause, fault.file, fault.line)]
        pairs = list(zip(blueprints, probes, strict=True))
        unknown = [name for name in parameters if not any(each.takes(probe, name) for each, probe in pairs)]
        return [blueprints[0].unknown_parameter(probes[0], name) for name in unknown]

    def _refuse_unknown(self, name: str) -> None:
        if not self.catalog.providers(name):
            names = self.catalog.names()
            advice = (
                suggest(name, names) if names else "Put its file in a folder that is named in mods=[...]."
            )
            raise HotcueError(
                f"{self.catalog.game} has no behavior {name!r}. {self.catalog.why_off(name) or advice}"
            )

    def _sort(self) -> None:
        self._places = {mod.name: place for place, mod in enumerate(self.catalog.mods)}
        self.runtime.order(sorted(self.behaviors.values(), key=self._turn))

    def _turn(self, behavior: Behavior) -> tuple[int, str]:
        first = self.catalog.providers(behavior.name)[:1]
        return self._places[first[0].mod.name] if first else len(self._places), behavior.name

    def _offers(self, name: str) -> list[Offer]:
        return [
            (provider, self.loader.locate(provider.module.partition(".")[0], provider.mod))
            for provider in self.catalog.providers(name)
        ]

    def _load(self, name: str) -> list[Blueprint]:
        """The best that loads, innermost first. A broken override leaves the one beneath in charge."""
        found: list[Blueprint] = []
        running = self.behaviors[name].blueprints if name in self.behaviors else []
        for offer in reversed(self._offers(name)):
            blueprint = next((each for each in running if each.stands_for(offer)), None) or self._import(
                offer
            )
            if blueprint:
                found.insert(0, blueprint)
                if not blueprint.wraps:
                    return found
        if found and len(found) == len(self.catalog.providers(name)):
            self._fail([name], Load(), found[0].nothing_beneath(), behavior=name)
        return []

    def _import(self, offer: Offer) -> Blueprint | None:
        provider, load = offer[0], Load()
        if self._is_set_back(provider) and not self._setbacks[provider].may_pass:
            return None
        try:
            with self.loader.loading(load):
                return Blueprint(self.loader, *offer)
        except BaseException as error:
            for source in offer[1].sources if offer[1] else ():
                load.inputs |= source.inputs
            about: dict[str, Any] = {
                "default_mod": provider.mod.name,
                "default_file": str(provider.mod.location),
            }
            self._fail([provider], load, error, behavior=provider.behavior, **about)
            return None

    def _is_set_back(self, key: object) -> bool:
        inputs = self._setbacks[key].inputs if key in self._setbacks else {}
        if isinstance(key, Package):  # An edit to another package is that one's reason to try again.
            others = {
                path for each in self.loader.packages.values() if each is not key for path in each.inputs
            }
            inputs = {path: data for path, data in inputs.items() if path not in others}
        return bool(inputs) and all(self.loader.read(path) == data for path, data in inputs.items())

    def _fail(
        self, keys: list[object], load: Load, error: BaseException, may_pass: bool = False, **about: Any
    ) -> None:
        """The same error from the same files is reported once."""
        cause = self.runtime.faults.describe(self.runtime.contained(error)).cause
        message = f"{cause}{hash(frozenset(load.inputs.items()))}"
        told = (each.message for key, each in self._setbacks.items() if key in keys or each.inputs)
        if keys and message not in told and not isinstance(error, BeingInstalled):
            self.runtime.faults.add(error, **about)
        for key in keys:
            self._setbacks[key] = _Setback(load.inputs, message, may_pass or isinstance(error, ImportError))

    def _report_problems(self) -> None:
        for problem in self.catalog.problems:
            if str(problem) not in self._problems:
                self.runtime.faults.add(problem)
        self._problems = set(map(str, self.catalog.problems))

    def swapped_with(self, packages: set[Package]) -> set[Package]:
        return set[Package]().union(*self._groups([packages]))

    def update(self, changed: set[Path] | None) -> bool:
        """Apply edits and installs. True if the list of mods is different."""
        packages = list(self.loader.packages.values())
        touched = [package for package in packages if changed and not changed.isdisjoint(package.inputs)]
        # Saves of files that are loaded, the commonest case by far, need no look at anything else.
        plain = changed and all(path.is_file() and any(path in p.inputs for p in touched) for path in changed)
        touched += [package for package in packages if package in self._setbacks and package not in touched]
        differs = not plain and self.catalog.scan()
        if differs:
            self._follow_catalog()
        if self.catalog.installing:
            return bool(differs)
        misled = {package for package in packages if differs and self._imports_a_moved_library(package)}
        edited = [
            each
            for each in (touched if plain else packages)
            if each in misled or self.loader.is_outdated(each)
        ]
        for package in set(touched if plain else packages).difference(edited):
            self._setbacks.pop(package, None)  # The edit has been undone, and may be made again.
        for group in self._groups([*({package} for package in edited), misled]):
            self._swap_group(group, [package for package in edited if package in group])
        if not plain or self._setbacks:
            self._follow_providers()
        return bool(differs)

    def _follow_catalog(self) -> None:
        mods = {mod.name: mod for mod in self.catalog.mods}
        for package in self.loader.packages.values():
            package.mod = mods.get(package.mod.name, package.mod)
        self._report_problems()
        self._sort()

    def _imports_a_moved_library(self, package: Package) -> bool:
        located = package.located.items() if package.units else ()
        now = ((was, self.loader.locate(name, package.mod)) for name, was in located if was is not package)
        return any(found not in (was, None, package) for was, found in now)

    def _groups(self, seeds: list[set[Package]]) -> list[set[Package]]:
        """Each seed with the packages that must be swapped with it."""
        groups: list[set[Package]] = []
        for fresh in filter(None, seeds):
            group = set[Package]()
            while fresh:
                group |= fresh
                users = {
                    other for other in self.loader.packages.values() if other.units and other.imports & fresh
                }
                fresh = users.union(*(member.feeds for member in fresh)) - group
            joined = [other for other in groups if other & group]
            groups = [*(other for other in groups if not other & group), group.union(*joined)]
        return groups

    def _swap_group(self, group: set[Package], edited: list[Package]) -> None:
        held_back = [package for package in edited if self._is_set_back(package)]
        is_all = len(held_back) == len(edited)
        if is_all and not any(self._setbacks[package].may_pass for package in edited):
            return
        plans = self._plans(group)
        # An edit that was refused gets another try, but must not stand in the way of the others.
        if (held_back and self._swap(self._transaction(group, plans), [])) or is_all:
            return
        transaction = self._transaction(group, plans)
        transaction.load.pinned = {source.path: source for package in held_back for source in package.sources}
        self._swap(transaction, [package for package in edited if package not in held_back])

    def renewals(self, packages: set[Package]) -> Iterator[Transaction]:
        """Swaps that run the same code again, to have its variables as they were at first."""
        for group in self._groups([{package} for package in packages]):
            transaction = self._transaction(group, self._plans(group))
            transaction.load.pinned = {source.path: source for each in group for source in each.sources}
            transaction.forgets = True
            yield transaction

    def _plans(self, group: set[Package]) -> dict[Behavior, list[Offer]]:
        users = (each for each in self.runtime.ordered if any(b.package in group for b in each.blueprints))
        return {behavior: self._plan(behavior) for behavior in users}

    def _plan(self, behavior: Behavior) -> list[Offer]:
        """Those that are running, over any that an edit may yet turn one of them into a wrapper of."""
        running = [blueprint.offer for blueprint in behavior.blueprints]
        offers = self._offers(behavior.name)
        places = [place for place, offer in enumerate(offers) if behavior.blueprints[0].stands_for(offer)]
        return [*offers[: places[0] if places else 0], *running]

    def _follow_providers(self) -> None:
        for behavior in list(self.runtime.ordered):
            offers = self._offers(behavior.name)
            self._switch(behavior, None if offers else self.catalog.why_off(behavior.name))
            if behavior.blueprints and not offers:
                self._keep_unprovided(behavior)
                continue
            wanted, key = self._load(behavior.name), (behavior, *offers)
            arriving = [each for each in wanted if each not in behavior.blueprints]
            # While its edit does not load, a package still has the code that was turned down.
            is_same = key in self._setbacks and any(each.package in self._setbacks for each in arriving)
            if wanted and wanted != behavior.blueprints and not (is_same or self._is_set_back(key)):
                transaction = self._transaction(set(), {behavior: [each.offer for each in wanted]})
                for source in (source for each in arriving for source in each.sources):
                    transaction.load.inputs |= source.inputs
                self._swap(transaction, [key])
        self._unload_unused()

    def _switch(self, behavior: Behavior, off: str | None) -> None:
        """The instances of a mod that is switched off stop, and keep their state for its return."""
        if bool(off) != bool(behavior.off):
            behavior.off = off
            for handle in list(behavior.handles):
                self.runtime.roster.refresh(handle)

    def _keep_unprovided(self, behavior: Behavior) -> None:
        if behavior.handles and not behavior.off:
            blueprint = behavior.blueprints[-1]
            error = HotcueError("no mod provides this any longer", blueprint.file)
            outcome = "Its instances run on, with the code that they have."
            about: dict[str, Any] = {"behavior": behavior.name, "default_mod": blueprint.provider.mod.name}
            self._fail([behavior], Load(), error, **about, outcome=outcome)
        elif not behavior.handles:
            del self.behaviors[behavior.name]
            self._setbacks.pop(behavior, None)
            self._probation.forget(behavior)
            self._sort()

    def _unload_unused(self) -> None:
        """A mod that has been removed, and that nothing runs, is forgotten."""
        gone = [
            p for p in self.loader.packages.values() if self.catalog.locate(p.name, p.mod) != (p.mod, p.path)
        ]
        if gone:
            used = self.loader.in_use(b for behavior in self.behaviors.values() for b in behavior.blueprints)
            for package in gone:
                if package not in used and not self._probation.needs(package):
                    for cls in (cls for unit in package.units.values() for cls in unit.classes.values()):
                        self._lineage.pop(cls, None)
                    self.loader.unload(package)

    def _transaction(self, packages: set[Package], plans: dict[Behavior, list[Offer]]) -> Transaction:
        return Transaction(self.runtime, self.declarations, self._lineage, packages, plans)

    @no_collections()
    def _swap(self, transaction: Transaction, blamed: list[object]) -> bool:
        transaction.census, self.census = self.census, None
        try:
            transaction.prepare()
        except BaseException as error:
            for package in (key for key in blamed if isinstance(key, Package)):
                transaction.load.inputs |= {path: self.loader.read(path) for path in package.inputs}
            names, (mod, file) = ", ".join(transaction.report.behaviors) or None, transaction.suspect()
            about: dict[str, Any] = {"behavior": names, "default_mod": mod, "default_file": file}
            self._fail(
                blamed, transaction.load, error, transaction.has_run, **about, outcome="The old code runs on."
            )
            return False
        report = transaction.report
        for key in () if report.rolled_back else (*transaction.packages, *transaction.plans, *blamed):
            self._setbacks.pop(key, None)
        for key, setback in self._setbacks.items():
            if not isinstance(key, Package | tuple):  # What failed to load may have needed just this.
                setback.inputs = {}
        self._probation.begin(transaction, blamed)
        self.before_commit()
        transaction.commit()
        self.swaps.append(report)
        del self.swaps[:-KEPT]
        log.log(logging.WARNING if report.notes else logging.INFO, "%s", report)
        self.runtime.observe("hotcue_swapped", report=report)
        return True

    def _roll_back(self, trial: Trial) -> None:
        transaction = self._transaction(trial.packages, trial.plans)
        transaction.load.pinned, transaction.report.rolled_back = trial.sources, True
        if self._swap(transaction, [trial]):
            for key in trial.blamed:
                self._setbacks[key] = _Setback(trial.inputs, "")
        self._setbacks.pop(trial, None)
