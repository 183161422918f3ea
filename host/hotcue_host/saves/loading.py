"""Builds the state of a save beside that of the host, and then puts it in its place."""

from __future__ import annotations

import logging
import random
from collections.abc import Callable, Mapping
from typing import Any

from hotcue import Event

from ..errors import HotcueError
from ..runtime.handle import Handle, Layer, Ref
from ..state.image import reachable
from ..swap.cast import Merges
from ..swap.classes import change_classes
from ..swap.declared import Declared
from ..swap.helpers import Gain, setters
from ..swap.instances import Upgrade
from ..swap.journal import Journal
from ..swap.merging import Merging
from ..swap.objects import hand_to_property
from ..swap.rehoming import Rehoming
from ..swap.report import SwapReport
from ..swap.transaction import Transaction
from . import variables
from .attachments import Attachments
from .decoding import Decoder
from .encoding import Absent
from .names import Gone
from .records import CodeRecord, Save, damaged
from .routines import RoutineReader
from .scripts import Scripts
from .store import Kept, Store
from .writing import code_key

_DAMAGE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError, RuntimeError)


class Loading:
    def __init__(
        self,
        store: Store,
        save: Save,
        find_owner: Callable[[Any], Any] | None,
        lost_scripts: str,
        renamed: Mapping[str, str],
    ) -> None:
        self._store, self._save, self._runtime = store, save, store.library.runtime
        layouts = store.library.loader.layouts()
        self._journal, self._kept = Journal(layouts), Kept(code=save.code, time=save.clock.time)
        self._merging = Merging(self._runtime.loader, Rehoming(self._journal))
        self._merges = Merges(self._runtime)
        self._decoder = decoder = Decoder(
            store.names(layouts, renamed), layouts, store.converters, save.shared, renamed
        )
        self._journal.unplaced = decoder.unplaced
        self._routines = RoutineReader(decoder, self._runtime, store.game_sources, self._merging.renewed)
        self._attachments = Attachments(
            store.library, decoder, self._journal, save, self._kept, find_owner, renamed
        )
        self._scripts = Scripts(decoder, self._attachments, self._routines, self._kept, lost_scripts)
        self._renamed, self._report = renamed, SwapReport([])
        self._changed: set[Handle] = set()
        self._early: list[Any] = []
        self._renewals: list[Transaction] = []

    def run(self) -> Any:
        """Gives what was saved as `extra`."""
        runtime = self._runtime
        with runtime:
            try:
                extra, events, parts = self._read()
                self._merge(extra, events, parts, self._early)
                commits = [
                    part.restore(parts[name]) for name, part in self._store.parts.items() if name in parts
                ]
            except BaseException:
                runtime.support.drop(self._routines.made)
                self._journal.undo()
                raise
            self._commit(extra, events, commits)
        self._tell()
        # With the cycles cut, the file's outline is freed now, and no collection has to go through it.
        for each in (self._decoder, self._attachments, self):
            vars(each).clear()
        runtime.observe("hotcue_loaded")
        return extra

    def _read(self) -> tuple[Any, list[Any], dict[str, Any]]:
        save, decoder = self._save, self._decoder
        try:
            self._attachments.find_behaviors()
            self._reset_variables()
            self._attachments.pair_classes()
            self._attachments.make_handles()
            self._kept.variables = variables.read(decoder, self._merging, save.variables, self._renamed)
            decoder.read_chains()
            late = {name: node for name, node in save.parts.items() if not self._put_early(name, node)}
            self._attachments.fill_handles()
            extra = decoder.value(save.extra)
            events = decoder.value(save.events)
            parts = decoder.fields(late)
            decoder.finish()
            self._gain_fields()
            decoder.hash_keys()
            self._scripts.settle()
            events = [(ref, event) for ref, event in events if type(event) is not Absent]
            if not all(
                isinstance(event, Event) and event.name and (ref is None or type(ref) is Ref)
                for ref, event in events
            ):
                raise TypeError("an event is not one")
        except _DAMAGE as error:
            raise damaged(error) from error
        self._kept.parts = {name: state for name, state in parts.items() if name not in self._store.parts}
        return extra, events, parts

    def _reset_variables(self) -> None:
        stale = variables.reset(self._decoder.names, self._merging.rehoming, self._save.variables)
        for renewal in self._store.library.renewals(stale):
            state = random.getstate()
            renewal.prepare()
            random.setstate(state)
            self._journal.on_undo(renewal.undo)
            self._renewals.append(renewal)

    def _put_early(self, name: str, node: Any) -> bool:
        part = self._store.parts.get(name)
        if not (part and part.backup and self._attachments.handles):
            return False
        self._early.append(self._decoder.settled(node))
        commit = part.restore(self._early[-1])
        self._journal.on_undo(part.backup())
        commit()
        return True

    def _gain_fields(self) -> None:
        self._gains: list[tuple[Gain, list[Any]]] = []
        decoder, instances = self._decoder, {id(layer.instance) for layer in self._attachments.layers()}
        for name, before in {
            name: each for code in self._save.code.values() for name, each in code.classes.items()
        }.items():
            try:
                cls = decoder.names.find_class(name)
            except Gone:
                continue
            if values := [value for value in decoder.made.get(cls, ()) if id(value) not in instances]:
                unsaved = getattr(cls, "__unsaved__", ())
                gain = Gain(
                    self._store.library.loader,
                    cls,
                    {n: text for n, text in before.items() if n not in unsaved},
                )
                for value in values if gain.added else ():
                    self._merging.gained.update(
                        (id(value), name) for name in gain.apply(self._journal, value)
                    )
                self._gains.append((gain, values))

    def _merge(self, *others: Any) -> None:
        rehoming, units = self._merging.rehoming, self._decoder.names.units()
        modules = [unit.module for unit in units]

        def roots() -> list[Any]:
            handles = self._attachments.handles
            scripts = [(script.coro, script.request) for handle in handles for script in handle._scripts]
            return [*(layer.instance for layer in self._attachments.layers()), *scripts]

        try:
            for unit in units if rehoming.count_aliases() else ():
                rehoming.module(unit.module)
            rehoming.finish()
            self._upgrade()
            for cls, values in self._decoder.made.items() if self._changed else ():
                for name in sorted(setters(cls)):
                    hand_to_property(self._journal, name, values)
            self._routines.prime()
            self._merges.migrate(rehoming, lambda: modules)
        except HotcueError:
            raise
        except BaseException as error:
            fault = self._runtime.faults.describe(self._runtime.contained(error))
            raise HotcueError(
                f"the save does not fit this code: {fault.cause}", fault.file, fault.line
            ) from error
        if any(absent._mod is None for absent in self._decoder.absent):
            for value, _, _ in reachable([*roots(), *modules, *others], self._journal.layouts):
                if type(value) is Absent and value._mod is None:
                    advice = "Put it back, replace it in Migrate, or give load its new name in renamed=."
                    raise HotcueError(f"this save holds {value._reason} which is gone. {advice}")
        for gain, values in self._gains:
            for value in values if gain.lacking else ():
                gain.check(self._journal, value)

    def _upgrade(self) -> None:
        report, rehoming = self._report, self._merging.rehoming
        for (blueprint, key), layers in self._attachments.by_code.items():
            version = self._store.library.declarations.of(blueprint, like=layers[0].instance)
            is_same = key == code_key(layers[0].handle.name, version)
            unsaved = getattr(version.cls, "__unsaved__", ())
            if not is_same and version.is_steady:
                self._change_class(layers, self._save.code[key].cls, version.cls)
            if not is_same or unsaved:
                upgrade = Upgrade(_declared(self._save.code[key], unsaved), version, self._merging, report)
                upgrade.migrates = upgrade.migrates and not is_same
                self._merges.add(upgrade, layers)
                rehoming.look_again()
                for layer in layers:
                    rehoming.moved(layer.instance)
                self._changed.update(layer.handle for layer in layers if not is_same)
        rehoming.finish()

    def _change_class(self, layers: list[Layer], was: str, cls: type) -> None:
        """CreateInstance may make another class than it did."""
        names = self._decoder.names
        for layer in layers if names.of_class(cls) not in (None, was) else ():
            if names.of_class(type(layer.instance)) == was:
                (instance,) = change_classes(self._journal, [layer.instance], cls)
                self._merging.rehoming.alias(layer.instance, instance)
                layer.instance, layer.form = instance, layer.blueprint.form(instance)

    def _commit(self, extra: Any, events: list[Any], commits: list[Callable[[], object]]) -> None:
        runtime, save, clock = self._runtime, self._save, self._runtime.clock
        self._attachments.replace_all()
        for renewal in self._renewals:
            renewal.commit()
        for name in save.clock.__struct_fields__:
            setattr(clock, name, getattr(save.clock, name))
        runtime.scheduler.now, runtime.seed = clock.time, save.seed
        runtime.serials = self._attachments.serials()
        runtime.events.pending = events
        self._start(commits)

    def _tell(self) -> None:
        """What the edits since the save have not reached."""
        report, merging = self._report, self._merging
        merging.tell(report)
        for gain, values in self._gains:
            stale = gain.edited(merging.renewed)
            for name in stale if stale and not merging.settled.issuperset(map(id, values)) else ():
                report.note(None, None, f"{type(values[0]).__name__} objects keep the {name} that they have")
        if report.notes or report.kept:
            level = logging.WARNING if report.notes else logging.INFO
            logging.getLogger("hotcue").log(level, "loaded into edited code:%s", report.details)

    def _start(self, commits: list[Callable[[], object]]) -> None:
        runtime, self._kept.absent = self._runtime, [each for each in self._decoder.absent if each._mod]
        runtime.dormant = {record.owner: None for _, record in self._kept.handles}
        self._store.kept = self._kept
        self._scripts.file(runtime)
        for commit in commits:
            commit()
        self._merges.run_new_lines()
        self._attachments.start(self._changed)


def _declared(record: CodeRecord, unsaved: Any) -> Declared:
    """What is not saved counts as new, and so gets its default or its line of Initialize."""
    fields = {
        name: variables.default_from(each) for name, each in record.fields.items() if name not in unsaved
    }
    assigned = {name: text for name, text in record.assigned.items() if name not in unsaved}
    return Declared(fields, record.lines, record.starts, assigned, record.launches, dict(record.shared))
