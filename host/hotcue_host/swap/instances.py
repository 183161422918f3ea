"""Brings the instances of one behavior from what an old version declared to what the new one does."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import cached_property, partial
from itertools import islice
from sys import getrefcount
from types import FunctionType, MappingProxyType
from typing import Any

from ..code.units import Default, cells_among
from ..runtime.handle import STARTED, Layer, Past
from ..runtime.script import Script
from ..state.image import class_fields, reachable
from ..state.members import KIND, cells_of, items_or_members
from ..state.shapes import ATOMS, MISSING
from . import functions
from .declared import Declared, Version, fields_of_all, own_fields, silence
from .helpers import as_stored
from .merging import Merging
from .new_lines import NewLines
from .report import SwapReport
from .setup import Statement, renames


class Upgrade:
    def __init__(self, old: Declared, version: Version, merging: Merging, report: SwapReport) -> None:
        self.old, self.new, self.version = old, version.declared, version
        self._merging, self._report = merging, report
        self._journal, self._layouts, new = merging.journal, merging.layouts, self.new
        before = dict.fromkeys(old.fields, "") | old.assigned
        after = dict.fromkeys(new.fields, "") | as_stored(new.assigned, version.cls, before)
        self._renames = renames(before, after)
        self._edited = [
            name
            for name, was in old.fields.items()
            if name in new.fields and _is_edited(was, new.fields[name])
        ]
        self._added = [name for name in new.fields if name not in before]
        for name in (name for name in self._added if f"_{name}" in old.fields.keys() - after.keys()):
            if _kind(old.fields[f"_{name}"]) == _kind(new.fields[name]):  # A property has become a field.
                self._renames[f"_{name}"] = name
        self._removed = before.keys() - after.keys() - self._renames.keys()
        self._removed |= old.shared.keys() - new.shared.keys() - after.keys()
        self._unset = [name for name in new.assigned if name in after and name not in before]
        self._is_local = "<locals>" in version.cls.__qualname__
        self._lines = NewLines(old, version)
        self._changes_fields = any((self._edited, self._added, self._removed, self._renames, self._is_local))
        self._changes_lines = any((self._unset, self._lines.started, self._lines.stopped))
        self.migrates = hasattr(version.probe, "Migrate")
        self._needs_fresh = self._is_local or any(
            new.fields[name].by_chance or not (type(new.fields[name].value) in ATOMS or name in version.flat)
            for name in (*self._edited, *self._added)
        )
        # What the edit that is being taken back had started.
        self.to_cancel: list[Script] = []
        self._spares: dict[Layer, tuple[Any, Any]] = {}
        self._linked: set[Layer] = set()
        self._recalled: set[str] = set()
        self._renewed: dict[tuple[str, int], tuple[Any, Any]] = {}
        merging.renewed |= dict.fromkeys(self._edited)

    @property
    def is_idle(self) -> bool:
        return not (self._changes_fields or self._changes_lines or self.migrates)

    def make_spares(self, layers: list[Layer]) -> None:
        """New instances to take defaults from. All come first: undoing their traces would undo a merge."""
        declarations, blueprint = self.version.declarations, self.version.blueprint
        if layers and self._needs_fresh:
            with declarations.leaving_no_trace(blueprint):
                for layer in layers:
                    inner = declarations.inner_for(blueprint)
                    self._spares[layer] = declarations.create(blueprint, inner), inner

    def merge_all(self, layers: list[Layer]) -> list[tuple[Layer, dict[str, Any] | None, list[Statement]]]:
        """As `merge`. Where only plain defaults change, most instances repeat the merge of one like them."""
        if self._needs_fresh or self._removed or self._renames or self._changes_lines or self.migrates:
            return [(layer, *self.merge(layer)) for layer in layers]
        names, groups = [*self._edited, *self._added], dict[object, list[Layer]]()
        for layer, kinds in zip(layers, self._kinds(layers, names), strict=True):
            groups.setdefault((kinds, layer.marks, layer.phase, not layer.past), []).append(layer)
        for group in groups.values():
            self._merge_alike(group, names)
        return [(layer, None, []) for layer in layers]

    def _kinds(self, layers: list[Layer], names: list[str]) -> list[tuple[type, ...]]:
        """For each, the classes of its instance and of these fields."""
        fields = fields_of_all(instances := [layer.instance for layer in layers], self._layouts)
        columns = ([type(each.get(name, MISSING)) for each in fields] for name in names)
        return list(zip(map(type, instances), *columns, strict=True))

    def _merge_alike(self, layers: list[Layer], names: list[str]) -> None:
        first, *others = layers
        tallies = self._report.replaced, self._report.kept
        before, marks = [dict(each) for each in tallies], first.marks
        # No value is kept at hand: the merge counts the references to it.
        kinds = set(map(type, map(own_fields(first.instance, self._layouts).get, names)))
        self.merge(first)
        if first.past or self._journal.unplaced or not kinds <= ATOMS:
            for layer in others:
                self.merge(layer)
        elif others:
            instances = [layer.instance for layer in others]
            for tally, was in zip(tallies, before, strict=True):
                for name in [name for name in names if tally.get(name) != was.get(name)]:
                    tally[name] += len(others)
                    if tally is self._report.replaced:
                        defaults = [self.version.default_of(name, None, self._layouts) for _ in others]
                        self._journal.put_all(instances, name, defaults)
            if first.marks != marks:
                self._journal.set_all(others, "marks", first.marks)

    def merge(self, layer: Layer) -> tuple[dict[str, Any] | None, list[Statement]]:
        """Gives what Migrate is to be handed, and the statements to run once the swap is certain."""
        fields, layout = own_fields(layer.instance, self._layouts), self._layouts[type(layer.instance)]
        # A dict or list that something else holds too may be the game's, which play has put in this field.
        tables = (name for name in self._edited if isinstance(fields.get(name), dict | list))
        shared = [name for name in tables if getrefcount(fields[name]) > 2 + bool(layout.slots)]
        fields = fields | self._journal.unplaced.get(id(layer.instance), {})
        old = self.old.shared | fields if self.migrates else None
        if self._changes_fields or layer.past:
            self._change(layer, dict(fields), [] if self._merging.is_a_load else shared, old)
        if layer in self._spares:
            silence(self._spares.pop(layer)[0])
        return old, self._to_run(layer) if self._changes_lines and layer.phase == STARTED else []

    def _change(
        self, layer: Layer, fields: dict[str, Any], shared: list[str], old: dict[str, Any] | None
    ) -> None:
        instance, put, version = layer.instance, self._journal.put, self.version
        fresh = partial(self._fresh, layer)
        if self._is_local:
            fresh()
        if layer.past:
            self._recall(layer, fields)
        for was, name in self._renames.items():
            if was in fields and self._follows_default(layer, was, name):
                del fields[was]
                fields.pop(name, None)
                put(instance, was, MISSING)
            elif was in fields and (name not in fields or was == f"_{name}"):
                put(instance, name, fields.setdefault(name, fields.pop(was)))
                put(instance, was, MISSING)
                self._journal.set(layer, "marks", layer.marks | {name} if was in layer.marks else layer.marks)
        for name in (*self._edited, *self._added):
            default, earlier = self.new.fields[name], self.old.fields.get(name)
            if name not in fields and name in version.constants and layer.phase != STARTED:
                continue
            if name not in fields or (earlier and not self._stays(layer, name)):
                live, value = fields.get(name), version.default_of(name, fresh, self._layouts)
                if earlier and earlier.own and default.own and type(live) not in ATOMS:
                    value = self._renewed.setdefault((name, id(live)), (live, value))[
                        1
                    ]  # Instances may share it.
                    if old is not None:
                        with suppress(TypeError):  # Such as a generator.
                            old[name] = copy(live)
                    self._merging.unify(live, value, take=True)
                put(instance, name, value)
                self._report.replaced[name] = self._report.replaced.get(name, 0) + 1
            elif earlier is None:
                self._journal.set(layer, "marks", layer.marks | {name})
            elif not self._merges_inside(layer, name, fields[name], fresh, shared) and (
                not earlier.by_chance or (earlier.inner and default.inner)
            ):
                self._report.kept[name] = self._report.kept.get(name, 0) + 1
        for name in self._removed & fields.keys():
            is_unset = name in self.old.fields and not self._stays(layer, name)
            is_unused = not self._still_used(name)
            is_method = type(getattr(version.cls, name, None)) is FunctionType and not callable(fields[name])
            if is_unset and (is_unused or hasattr(version.cls, name)):
                put(instance, name, MISSING)
            elif is_method or (is_unused and self._report.rolled_back):
                # The mended edit gets the value back, unless the mistake was in this very line.
                past = self._past(layer)
                put(past, "retired", past.retired | {_withdrawn(name, self.old): fields[name]})
                put(instance, name, MISSING)
            else:
                past = self._past(layer)
                put(past, "undeclared", past.undeclared | {name})
                if is_unused and not self.migrates:
                    self._report.note(
                        None, None, f"{name} is no longer used. Migrate can carry its value to another field"
                    )

    def _merges_inside(
        self, layer: Layer, name: str, live: Any, fresh: Callable[[], Any], shared: list[str]
    ) -> bool:
        """Whether all of the edit to its default has reached a value that play has changed."""
        default, earlier = self.new.fields[name], self.old.fields[name]
        if not (default.own and default.inner):
            return False
        value = self.version.default_of(name, fresh, self._layouts)
        if name in layer.handle.params or (name in shared and not self._is_shared_within(layer, name)):
            if type(live) not in ATOMS and self._merging.is_same_kind(live, value):
                self._merging.rehoming.alias(value, live)  # For new fields that hold it too.
            return False
        made = Default(value, None, inner=default.inner)
        merged, is_whole = self._merging.keep(
            name, live, earlier, made, marks := set(layer.marks), layer.instance
        )
        self._journal.set(layer, "marks", frozenset(marks))
        if merged is not live:
            self._journal.put(layer.instance, name, merged)
        return is_whole

    def _is_shared_within(self, layer: Layer, name: str) -> bool:
        """Whether a dict has the keys that it began with, and its other holder is the instance's own."""
        fields = dict(own_fields(layer.instance, self._layouts))
        table = fields.pop(name)
        nearby = islice(reachable(fields.values(), self._layouts), 1000)
        has_keys = self.old.fields[name].inner.keys() <= {KIND, *items_or_members(table, self._layouts)}
        return has_keys and any(
            held is table
            for value, _, inner in nearby
            if value is not layer.instance
            for held in inner.values()
        )

    def _follows_default(self, layer: Layer, was: str, name: str) -> bool:
        """Whether a renamed field is unset, and is to stay so."""
        earlier = self.old.fields.get(was)
        is_plain = earlier and type(earlier.print) is not str and name in self._added
        return bool(is_plain) and name not in layer.marks and not self._stays(layer, was)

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
        keys = {
            key: name for name in (*self._added, *self._unset) for key in (name, _withdrawn(name, self.new))
        }
        back = {keys[key]: value for key, value in past.retired.items() if key in keys}
        self._recalled |= back.keys()
        if self._report.rolled_back:
            back |= past.migrated
        for name, value in back.items():
            fields[name] = value
            put(layer.instance, name, value)
        put(
            past, "retired", {key: value for key, value in past.retired.items() if key.split()[0] not in keys}
        )
        put(past, "undeclared", past.undeclared - {*self._added, *self._unset})
        put(past, "migrated", {})

    def _fresh(self, layer: Layer) -> Any:
        """Its spare. What the defaults in that hold of it comes to mean the live instance."""
        (fresh, inner), live, rehoming = self._spares[layer], layer.instance, self._merging.rehoming
        if layer in self._linked:
            return fresh
        self._linked.add(layer)
        if inner:
            rehoming.alias(inner, layer.inner)
        rehoming.alias(fresh, live)
        held = dict(own_fields(live, self._layouts))
        new = dict(own_fields(fresh, self._layouts))
        if self._is_local and type(fresh) is not type(live):
            rehoming.alias(type(fresh), type(live))
            held, new = held | class_fields(type(live)), new | class_fields(type(fresh))
            self._patch_local_class(type(live), type(fresh))
            rehoming.moved(type(live))
        cells = cells_among(held.values())
        for name, value in new.items():
            if type(value) is FunctionType and value.__closure__ and "<locals>" in value.__qualname__:
                closure = tuple(cells.get(name, cell) for name, cell in cells_of(value).items())
                rehoming.alias(value, functions.copy(value, closure))
            elif name in held and name not in self._edited and name not in self._apart:
                self._merging.unify(held[name], value, take=False)
        return fresh

    @cached_property
    def _apart(self) -> set[str]:
        """The fields whose defaults share no object with the edited and added ones."""
        fields, changed, held = self.new.fields, {*self._edited, *self._added}, self.version.held
        if self._is_local or not held or any(fields[name].by_chance for name in changed):
            return set()
        wanted = set[int]().union(*(held[name] for name in changed))
        return {name for name in fields if wanted.isdisjoint(held[name]) and not fields[name].by_chance}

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
        if self._report.rolled_back:
            self.to_cancel += [
                script for text in self._lines.stopped for script in (layer.begun or {}).get(text, ())
            ]
        elif self._lines.stopped:
            self._journal.put(self._past(layer), "started", {*begun, *self._lines.stopped})
        return self._lines.choose(missing, begun)

    def _is_placeholder(self, name: str) -> bool:
        """Whether it has only just been given a default, which Initialize goes on to add to or replace."""
        return (
            name in self._added and name not in self.version.constants and name not in self._renames.values()
        )

    def prepare(self, layer: Layer, statements: list[Statement]) -> Callable[[], None]:
        """Migrate has the last word on the fields that it has set."""
        fields = own_fields(layer.instance, self._layouts) if self.migrates else ()
        return self._lines.prepare(
            layer, statements, [name for name in fields if not self._is_placeholder(name)]
        )

    def drop_unused(self, layer: Layer, holds_removed: Callable[[Any], bool]) -> None:
        """A field that no code names need not keep an edit from removing its class."""
        fields = own_fields(layer.instance, self._layouts)
        for name in [name for name in (layer.past.undeclared if layer.past else ()) if name in fields]:
            if not self._still_used(name) and holds_removed(fields[name]):
                self._journal.put(layer.instance, name, MISSING)
        if layer.past:
            retired = {name: value for name, value in layer.past.retired.items() if not holds_removed(value)}
            self._journal.put(layer.past, "retired", retired)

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
        if not self._report.rolled_back:
            carried = {*self.version.constants, *self._renames.values(), *self._recalled}
            self._lines.report(self._report, carried, self._merging.renewed)
            for was, name in self._renames.items():
                self._report.note(None, None, f"{name} is taken for {was}, renamed, and has its value")


def _is_edited(was: Default, new: Default) -> bool:
    """One counted or random part does not hide an edit to the rest."""
    is_mixed = was.by_chance and new.by_chance and KIND in was.inner and KIND in new.inner
    return was.differs(new) or (is_mixed and was.inner != new.inner)


def _kind(default: Default) -> object:
    return type(default.print) in (int, float) or default.inner.get(KIND, type(default.print))


def _withdrawn(name: str, declared: Declared) -> str:
    default = declared.fields.get(name)
    return f"{name} = {declared.assigned.get(name, default and default.print)}"
