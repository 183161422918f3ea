"""Module-level and class-level state. Only what play has changed is saved; the rest is in the code."""

from __future__ import annotations

import marshal
import re
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from types import FunctionType
from typing import Any, NamedTuple

from ..code.pockets import Pockets
from ..code.units import Default, Package, Unit, is_definition
from ..state.fingerprint import OPAQUE, fingerprint
from ..state.image import reachable
from ..state.members import cells_of, members
from ..state.shapes import ATOMS, MISSING, Layouts
from ..swap.merging import Merging
from ..swap.rehoming import Rehoming
from .decoding import Decoder
from .encoding import Encoder, Unsavable
from .names import Gone, Names, inner_objects, is_constant_object, unit_name
from .records import DefaultRecord, VariableRecord, converted

Scopes = dict[str, dict[str, VariableRecord]]


def default_record(default: Default) -> DefaultRecord:
    return DefaultRecord(default.print, default.recipe, default.by_chance, default.inner, default.own)


def default_from(record: DefaultRecord) -> Default:
    return Default(None, record.print, record.own, record.recipe, record.by_chance, record.inner)


class Variable(NamedTuple):
    unit: Unit
    scope: str
    name: str
    value: Any
    default: Default | None
    is_set: bool
    # Of a function: the variables of its closure, and its attributes, that play has changed.
    members: dict[str, Any]

    @property
    def path(self) -> str:
        return ".".join(filter(None, (self.unit.name, self.scope, self.name)))


def _unsaved(unit: Unit, scope: str) -> Any:
    holder = unit.holder(scope)
    return vars(type(holder) if isinstance(holder, Enum) else holder).get("__unsaved__", ())


def survey(names: Names, layouts: Layouts) -> Iterator[Variable]:
    for unit, scope in [
        (each, scope) for each in names.with_pockets(*names.units()) for scope in each.defaults
    ]:
        unsaved = _unsaved(unit, scope)
        for name, value in unit.variables(scope).items():
            default = unit.defaults[scope].get(name)
            is_set = name not in unsaved and unit.is_set(scope, name, value, layouts)
            if default is None and is_definition(value, layouts):
                continue  # Imported in play, or lent to old code.
            if is_set or (default and default.own and not is_definition(default.value, layouts)):
                is_set = is_set or bool(default and default.by_chance and name not in unsaved)
                yield Variable(unit, scope, name, value, default, is_set, {})
            elif default and default.own and type(value) is FunctionType and name not in unsaved:
                held = (
                    (key, item) for key, (_, item) in members(value, layouts).items() if "__" not in key[:3]
                )
                changed = {
                    key: item
                    for key, item in held
                    if not callable(item) and fingerprint(item, layouts) != default.inner.get(key, MISSING)
                }
                if changed:
                    yield Variable(unit, scope, name, value, default, False, changed)


def write(encoder: Encoder, found: list[Variable], leave_out: Callable[[str], None]) -> dict[str, Scopes]:
    """Comes first, so that state which holds a module's constant refers to it by name."""
    layouts, records = encoder.layouts, dict[str, Scopes]()
    constants = [
        ([unit_name(each.unit), each.scope, each.name], each.value) for each in found if not each.is_set
    ]
    for path, value in constants:  # It grows, so that the shortest path to a value comes first.
        if id(value) not in encoder.constants and is_constant_object(value, layouts):
            encoder.constants[id(value)] = path
            constants += [([*path, key], item) for key, item in inner_objects(value, layouts)]
    for each in found:
        unit, scope, name, value, default, is_set, held = each
        if (
            not is_set
            and default
            and str(default.print).startswith(OPAQUE)
            and name not in _unsaved(unit, scope)
        ):
            for kind in _hidden_in(value, layouts):
                leave_out(f"{each.path} holds a {kind}, whose state cannot be seen")
        if isinstance(unit, Pockets) and not (is_set or held):
            continue
        try:
            node = encoder.value(value if is_set else held or None)
        except Unsavable as error:
            if default and default.by_chance:
                leave_out(f"{each.path} is made by chance and holds {error}")
                continue
            error.path.append(each.path)
            raise
        record = VariableRecord(default_record(default) if default else None, is_set, node)
        records.setdefault(unit_name(unit), {}).setdefault(scope, {})[name] = record
    return records


def _hidden_in(value: Any, layouts: Layouts) -> Iterator[str]:
    for item, parts, fields in reachable([value], layouts):
        # A pattern shows nothing, but neither can it change.
        if not (parts or fields or type(item) is re.Pattern) and str(fingerprint(item, layouts)).startswith(
            OPAQUE
        ):
            yield type(item).__name__


def convert(scopes: Scopes, function: Any) -> Scopes:
    return {
        s: {n: converted(record, function, "value") for n, record in each.items()}
        for s, each in scopes.items()
    }


def reset(names: Names, rehoming: Rehoming, saved: dict[str, Scopes]) -> set[Package]:
    """Put back what play has changed since the save. Gives the packages that must run again for it."""
    stale, journal = set(), rehoming.journal
    for unit, scope, name, _, default, is_set, held in list(survey(names, journal.layouts)):
        record = saved.get(unit_name(unit), {}).get(scope, {}).get(name)
        if not (is_set or held) or (
            record and (record.is_set or (held and held.keys() <= _keys(record.value)))
        ):
            continue
        if default is None or (type(default.value) in ATOMS and not default.by_chance):
            journal.set(unit, "marks", unit.marks - {(scope, name)})
            journal.put_variable(unit.holder(scope), name, default.value if default else MISSING)
        elif default.packed and not default.by_chance:
            rehoming.alias(default.value, fresh := marshal.loads(default.packed))
            journal.set(unit, "marks", unit.marks - {(scope, name)})
            journal.put_variable(unit.holder(scope), name, fresh)
            journal.set(default, "value", fresh)
        else:
            stale.add(unit.package)
    return stale


def _keys(node: Any) -> set[str]:
    return set(node) if isinstance(node, dict) else set()


def read(
    decoder: Decoder, merging: Merging, saved: dict[str, Scopes], renamed: Mapping[str, str]
) -> dict[str, Scopes]:
    """Gives those of missing mods."""
    kept, names = dict[str, Scopes](), decoder.names
    for home, scopes in saved.items():
        scopes = convert(scopes, decoder.settled)
        for scope, records in scopes.items():
            try:
                unit, now = names.scope(home, scope)
            except Gone as gone:
                kept |= {home: scopes} if gone.mod else {}
                merging.abandoned |= {n: None for n, each in records.items() if each.is_set and not gone.mod}
                continue
            for name, record in records.items():
                if now in unit.defaults and name[:2] != "__":
                    heir = name if name in unit.defaults[now] else renamed.get(name, name)
                    _put(merging, unit, now, heir if heir in unit.defaults[now] else name, record)
    return kept


def _put(merging: Merging, unit: Unit, scope: str, name: str, record: VariableRecord) -> None:
    journal, default = merging.journal, unit.defaults[scope].get(name)
    was = default_from(record.default) if record.default else None
    is_edited = bool(was and default and was.differs(default))
    if record.is_set and not (is_edited and was and was.by_chance):
        merged, is_whole = merging.keep(name, record.value, was, default, set())
        merging.abandoned |= {name: None} if was and not default else {}
        merging.overruled |= {name: None} if is_edited and not is_whole else {}
        journal.put_variable(unit.holder(scope), name, merged)
        journal.set(unit, "marks", unit.marks | {(scope, name)})
        if default and merging.rehoming.resolve(default.value) is record.value:
            journal.set(default, "value", record.value)
    elif is_edited:
        merging.renewed[name] = None
    elif record.value and default and type(function := default.value) is FunctionType:
        cells = cells_of(function)
        for key, value in record.value.items():
            if key in cells:
                journal.set(cells[key], "cell_contents", value)
            elif key[0] == "." and key[1] != "_":
                journal.put(function, key[1:], value)
