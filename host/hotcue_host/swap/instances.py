"""Brings the instances of one behavior from what an old version declared to what the new one does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cache
from types import FunctionType, MappingProxyType
from typing import Any

from ..code.units import Default, cells_of
from ..runtime.handle import STARTED, Layer, Past
from ..scripts.matching import align
from ..state.image import class_fields
from ..state.shapes import ATOMS, MISSING
from .declared import Declared, Version, own_fields
from .merging import Merging
from .report import SwapReport
from .setup import Statement, runner


class Upgrade:
    def __init__(self, old: Declared, version: Version, merging: Merging, report: SwapReport) -> None:
        self.old, self.new, self.version = old, version.declared, version
        self._merging, self._journal, self._layouts, self._report = (
            merging,
            merging.journal,
            merging.layouts,
            report,
        )
        new = self.new
        before, after = {*old.fields, *old.assigned}, {*new.fields, *new.assigned}
        went = {text: name for name, text in old.assigned.items() if text and name not in after}
        self._renames = {
            went.pop(text): name for name, text in new.assigned.items() if name not in before and text in went
        }
        self._edited = [
            name for name, was in old.fields.items() if name in new.fields and was.differs(new.fields[name])
        ]
        self._added = [name for name in new.fields if name not in before]
        self._removed = before - after - self._renames.keys()
        self._unset = [name for name in new.assigned if name not in before]
        self._is_local = "<locals>" in version.cls.__qualname__
        self.migrates = hasattr(version.probe, "Migrate")
        self.needs_fresh = self._is_local or any(
            type(new.fields[name].value) not in ATOMS or new.fields[name].by_chance
            for name in (*self._edited, *self._added)
        )
        matched = align(old.starts, new.starts)
        self._stopped = {text for index, text in enumerate(old.starts) if index not in matched}
        self._started = Counter(
            text for index, text in enumerate(new.starts) if index not in matched.values()
        )
        self._runners: dict[Statement, Any] = {}
        self._scripts: dict[tuple[frozenset[str], frozenset[str]], list[Statement]] = {}
        self._given: set[Statement] = set()
        merging.renewed |= dict.fromkeys(self._edited)

    @property
    def is_idle(self) -> bool:
        changes = (
            self._edited,
            self._added,
            self._removed,
            self._renames,
            self._unset,
            self._started,
            self._stopped,
        )
        return not (any(changes) or self.migrates or self._is_local)

    def merge(self, layer: Layer) -> tuple[dict[str, Any] | None, list[Statement]]:
        """Gives what Migrate is to be handed, and the statements to run once the swap is certain."""
        instance = layer.instance
        fields = own_fields(instance, self._layouts)
        old = self.old.shared | fields if self.migrates else None
        if self._edited or self._added or self._removed or self._renames or self._is_local or layer.past:
            self._change(layer, dict(fields))
        if layer.phase != STARTED or not (self._unset or self._started or self._stopped):
            return old, []
        return old, self._to_run(layer)

    def _change(self, layer: Layer, fields: dict[str, Any]) -> None:
        instance, put, version = layer.instance, self._journal.put, self.version
        fresh = cache(lambda: self._fresh(layer))
        if self._is_local:
            fresh()
        if layer.past:
            self._recall(layer, fields)
        for was, name in self._renames.items():
            if was in fields and name not in fields:
                fields[name] = fields.pop(was)
                put(instance, name, fields[name])
                put(instance, was, MISSING)
                self._journal.set(layer, "marks", layer.marks | {name} if was in layer.marks else layer.marks)
        for name in (*self._edited, *self._added):
            if name not in fields and name in version.constants and layer.phase != STARTED:
                continue
            if name not in fields or (name in self.old.fields and not self._stays(layer, name)):
                put(instance, name, version.default_of(name, fresh, self._layouts))
                self._report.replaced[name] = self._report.replaced.get(name, 0) + 1
            elif name not in self.old.fields:
                self._journal.set(layer, "marks", layer.marks | {name})
            elif self.new.fields[name].inner and name not in layer.handle.params:
                default = self.new.fields[name]
                value = version.default_of(name, fresh, self._layouts)
                self._merging.keep(
                    fields[name], self.old.fields[name], Default(value, None, inner=default.inner)
                )
        for name in self._removed & fields.keys():
            is_unset = name in self.old.fields and not self._stays(layer, name)
            if is_unset and (hasattr(version.cls, name) or not self._still_used(name)):
                put(instance, name, MISSING)
            else:
                past = self._past(layer)
                self._journal.put(past, "undeclared", past.undeclared | {name})

    def _stays(self, layer: Layer, name: str) -> bool:
        return name in layer.marks or self.old.fields[name].by_chance

    def _still_used(self, name: str) -> bool:
        return name in self.version.blueprint.own_fields

    def _past(self, layer: Layer) -> Past:
        if layer.past is None:
            self._journal.set(layer, "past", Past())
        return layer.past  # type: ignore[return-value]

    def _recall(self, layer: Layer, fields: dict[str, Any]) -> None:
        """A field that an edit dropped has its value again if a later one brings it back."""
        past, put = self._past(layer), self._journal.put
        back = {name: value for name, value in past.retired.items() if name in (*self._added, *self._unset)}
        if self._report.rolled_back:
            back |= past.migrated
        for name, value in back.items():
            fields[name] = value
            put(layer.instance, name, value)
        put(past, "retired", {name: value for name, value in past.retired.items() if name not in back})
        put(past, "undeclared", past.undeclared - {*self._added, *self._unset})
        put(past, "migrated", {})

    def _fresh(self, layer: Layer) -> Any:
        """A new instance to take defaults from. What they hold of it comes to mean the live one."""
        blueprint, rehoming = self.version.blueprint, self._merging.rehoming
        fresh, live = (
            blueprint.factory(layer.inner) if blueprint.wraps else blueprint.factory(),
            layer.instance,
        )
        rehoming.alias(fresh, live)
        held = dict(own_fields(live, self._layouts))
        new = dict(own_fields(fresh, self._layouts))
        if self._is_local and type(fresh) is not type(live):
            rehoming.alias(type(fresh), type(live))
            held, new = held | class_fields(type(live)), new | class_fields(type(fresh))
            self._patch_local_class(type(live), type(fresh))
            rehoming.moved(type(live))
        cells = {n: c for f in held.values() if type(f) is FunctionType for n, c in cells_of(f).items()}
        for name, value in new.items():
            if type(value) is FunctionType and value.__closure__ and "<locals>" in value.__qualname__:
                closure = tuple(cells.get(name, cell) for name, cell in cells_of(value).items())
                twin = FunctionType(value.__code__, value.__globals__, None, value.__defaults__, closure)
                vars(twin).update(vars(value))
                rehoming.alias(value, twin)
            elif name in held and name not in self._edited:
                self._merging.unify(held[name], value, take=False)
        return fresh

    def _patch_local_class(self, live: type, fresh: type) -> None:
        """A class made inside CreateInstance belongs to one instance, and is changed in place."""
        before, after = class_fields(live), class_fields(fresh)
        for name in before.keys() - after.keys():
            if type(before[name]) is FunctionType:
                self._journal.put(live, name, MISSING)
        for name, value in after.items():
            follows = name in self.old.shared and before.get(name) == self.old.shared[name]
            if name not in before or (follows and type(value) in ATOMS):
                self._journal.put(live, name, value)

    def _to_run(self, layer: Layer) -> list[Statement]:
        fields = own_fields(layer.instance, self._layouts)
        missing = frozenset(name for name in self._unset if name not in fields or self._is_placeholder(name))
        begun = frozenset(layer.past.started if layer.past else ())
        if self._stopped:
            self._journal.put(self._past(layer), "started", {*begun, *self._stopped})
        if (missing, begun) not in self._scripts:
            starts, chosen = self._started - Counter(begun), []
            for statement in self.version.statements:
                if statement.starts and starts[statement.text] > 0:
                    starts[statement.text] -= 1
                    chosen.append(statement)
                elif not statement.starts and statement.only_fills(missing):
                    chosen.append(statement)
            self._scripts[missing, begun] = chosen
        return self._scripts[missing, begun]

    def _is_placeholder(self, name: str) -> bool:
        """Whether it has only just been given a default, which Initialize goes on to add to or replace."""
        return (
            name in self._added and name not in self.version.constants and name not in self._renames.values()
        )

    def prepare(self, layer: Layer, statements: list[Statement]) -> Callable[[], None]:
        """Raises if one of `statements` is needed and cannot be run."""
        fields, everything = own_fields(layer.instance, self._layouts), self.version.statements
        # Migrate has the last word on the fields that it has set.
        wanted = [
            s for s in statements if not (self.migrates and s.plain and self._was_migrated(layer, s, fields))
        ]
        for statement in wanted:
            if statement not in self._runners:
                earlier = everything[: everything.index(statement)]
                self._runners[statement] = runner(statement, earlier, self.old.lines)
        self._given.update(statements)

        def run() -> None:
            for statement in wanted:
                self._runners[statement](layer.instance, layer.handle.api)

        return run

    def _was_migrated(self, layer: Layer, statement: Statement, fields: dict[str, Any]) -> bool:
        name = statement.assigns[0]
        return name in fields and not statement.starts and not self._is_placeholder(name)

    def migrate(self, layer: Layer, old: dict[str, Any]) -> None:
        instance, put = layer.instance, self._journal.put
        before = dict(own_fields(instance, self._layouts))
        instance.Migrate(MappingProxyType(old))
        after = own_fields(instance, self._layouts)
        reshaped = {
            n: value for n, value in old.items() if n in before and n in after and after[n] is not before[n]
        }
        if reshaped:
            put(self._past(layer), "migrated", reshaped)
        # Migrate has had its turn with these. To hand them over again would undo later play.
        spent = {n: after[n] for n in (layer.past.undeclared if layer.past else ()) if n in after}
        spent = {name: value for name, value in spent.items() if not self._still_used(name)}
        for name in spent:
            put(instance, name, MISSING)
        if spent and layer.past:
            put(layer.past, "retired", layer.past.retired | spent)

    def finish(self) -> None:
        """Name each changed line of Initialize that live instances did not get."""
        known, carried = Counter(self.old.lines), {*self.version.constants, *self._renames.values()}
        for statement in self.version.statements:
            known[statement.text] -= 1
            got = statement in self._given or (statement.plain and statement.plain[0] in carried)
            if known[statement.text] < 0 and not got and (statement.assigns or not _binds_a_local(statement)):
                self._report.note(
                    *statement.place, "live instances did not get this line, since Initialize runs once"
                )


def _binds_a_local(statement: Statement) -> bool:
    return type(statement.node).__name__ in ("Assign", "AnnAssign", "FunctionDef", "AsyncFunctionDef")
