"""Module-level and class-level state. Only what play has changed is saved; the rest is in the code."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..code.units import MODULE, Default, Unit, is_definition
from ..state.image import Image
from ..state.shapes import MISSING
from ..swap.merging import Merging
from .decoding import Decoder
from .encoding import Encoder, Unsavable
from .names import Gone, Names, inner_objects, is_constant_object, unit_name
from .records import DefaultRecord, VariableRecord, converted

Scopes = dict[str, dict[str, VariableRecord]]


def default_record(default: Default) -> DefaultRecord:
    return DefaultRecord(default.print, default.recipe, default.by_chance, default.inner, default.own)


def default_from(record: DefaultRecord) -> Default:
    return Default(None, record.print, record.own, record.recipe, record.by_chance, record.inner)


def _variables(unit: Unit, layouts: Any) -> Iterator[tuple[str, str, Any, Default | None, bool]]:
    for scope, defaults in unit.defaults.items():
        holder = unit.holder(scope)
        unsaved = vars(holder).get("__unsaved__", ())
        for name, value in unit.variables(scope).items():
            default = defaults.get(name)
            is_set = name not in unsaved and unit.is_set(scope, name, value, layouts)
            if is_set and default is None and is_definition(value, layouts):
                continue  # Imported in play, or lent to old code.
            is_data = default and default.own and not is_definition(default.value, layouts)
            if is_set or is_data:
                yield (
                    scope,
                    name,
                    value,
                    default,
                    is_set or bool(default and default.by_chance and name not in unsaved),
                )


def write(encoder: Encoder) -> dict[str, Scopes]:
    """Comes first, so that state which holds a module's constant refers to it by name."""
    layouts = encoder.layouts
    found = [
        (unit_name(unit), *entry) for unit in encoder.names.units() for entry in _variables(unit, layouts)
    ]
    constants = [([home, scope, name], value) for home, scope, name, value, _, is_set in found if not is_set]
    for path, value in constants:  # It grows, so that the shortest path to a value comes first.
        if id(value) not in encoder.known and is_constant_object(value, layouts):
            encoder.known[id(value)] = {"$": "constant", "path": path}
            constants += [([*path, key], item) for key, item in inner_objects(value, layouts)]
    records: dict[str, Scopes] = {}
    for home, scope, name, value, default, is_set in found:
        try:
            node = encoder.value(value) if is_set else None
        except Unsavable as error:
            if default and default.by_chance:
                continue
            error.path.append(f"{home.partition('/')[2]}.{f'{scope}.' * bool(scope)}{name}")
            raise
        record = VariableRecord(default_record(default) if default else None, is_set, node)
        records.setdefault(home, {}).setdefault(scope, {})[name] = record
    return records


def convert(scopes: Scopes, function: Any) -> Scopes:
    return {
        s: {n: converted(record, function, "value") for n, record in each.items()}
        for s, each in scopes.items()
    }


def reset(names: Names, merging: Merging) -> None:
    """Put the variables that play has changed in this process back as their modules made them."""
    layouts, journal, units = merging.layouts, merging.journal, names.units()
    changed = [
        (unit, scope, name, value, default)
        for unit in units
        for scope, name, value, default, is_set in _variables(unit, layouts)
        if is_set
    ]
    if changed:
        journal.on_undo(Image([unit.module for unit in units], layouts).restore)
    for unit, scope, name, value, default in changed:
        journal.set(unit, "marks", unit.marks - {(scope, name)})
        journal.put(unit.holder(scope), name, default.original if default else MISSING)
        if default and default.pristine:
            default.pristine.restore()
            if default.value is value:
                merging.rehoming.alias(value, default.original)
        if default:
            journal.set(default, "value", default.original)


def read(decoder: Decoder, merging: Merging, saved: dict[str, Scopes]) -> dict[str, Scopes]:
    """Gives those of missing mods."""
    kept, names, journal = {}, decoder.names, merging.journal
    for home, scopes in saved.items():
        scopes = convert(scopes, decoder.settled)
        try:
            for scope, records in scopes.items():
                holder = names.find_class(f"{home}:{scope}") if scope != MODULE else names.unit(home).module
                unit = names.home_of(holder) if scope != MODULE else names.unit(home)
                now = next((name for name, cls in unit.classes.items() if cls is holder), MODULE)
                for name, record in records.items():
                    was, default = (
                        default_from(record.default) if record.default else None,
                        unit.defaults.get(now, {}).get(name),
                    )
                    is_edited = bool(was and default and was.differs(default))
                    if record.is_set and not (is_edited and was and was.by_chance) and name[:2] != "__":
                        journal.put(holder, name, record.value)
                        merging.keep(record.value, was, default)
                        journal.set(unit, "marks", unit.marks | {(now, name)})
                    elif is_edited:
                        merging.renewed[name] = None
        except Gone as gone:
            if gone.mod:
                kept[home] = scopes
    return kept
