"""Laying one file's values over what is beneath them. Inheritance and patches are the same thing."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import UNSET, msgpack

from ..errors import closest
from .schema import Invalid
from .state import as_table
from .values import Frozen, Keys, freeze, show

OPERATORS = ("$set", "$append", "$remove", "$delete")
Compose = Callable[[Any, Keys], Frozen]
"""Gives the values of the sub-prototype that an `extends` inside a table names."""


def merge(below: Any, value: Any, keys: Keys, compose: Compose) -> Any:
    """Tables merge key by key, and anything else replaces. UNSET stands for no value, in and out."""
    if not isinstance(value, dict):
        return freeze(value)
    if "extends" in value:
        below = compose(value["extends"], keys)
    for operator in OPERATORS:
        if operator in value:
            below = _operate(below, operator, value[operator], keys, compose)
    rest = [key for key in value if key != "extends" and key not in OPERATORS]
    if value and not rest:
        return below
    table = dict(below) if isinstance(below, dict) else {}
    for key in rest:
        refuse_misspelt_operator(key, keys)
        table[key] = merge(table.get(key, UNSET), value[key], (*keys, key), compose)
        if table[key] is UNSET:
            del table[key]
    return Frozen(table)


def refuse_misspelt_operator(key: str, keys: Keys) -> None:
    if key.startswith("$") and (meant := closest(key, OPERATORS, 0.7)):
        hint = "It belongs under a property's name." if meant == key else f"Did you mean {meant!r}?"
        raise Invalid(f"{key!r} has no meaning here. {hint}", (*keys, key))


def _operate(below: Any, operator: str, operand: Any, keys: Keys, compose: Compose) -> Any:
    if operator == "$set":
        return merge(UNSET, operand, keys, compose)
    if operator == "$delete":
        return UNSET if deletes(operand, keys) else below
    items = freeze(operand if isinstance(operand, list | tuple) else [operand])
    below = () if below is UNSET else below
    if operator == "$remove" and isinstance(below, dict):
        names = set(map(str, items))
        return Frozen({key: value for key, value in below.items() if key not in names})
    if not isinstance(below, tuple):
        raise Invalid(f"{operator} needs a list, and {'.'.join(keys)} is {show(below)}", (*keys, operator))
    return below + items if operator == "$append" else without(below, items)


def deletes(operand: Any, keys: Keys = ()) -> bool:
    if operand not in (True, False):
        raise Invalid(f"$delete must be true or false, not {show(operand)}", (*keys, "$delete"))
    return bool(operand)


def without(items: tuple[Any, ...], unwanted: tuple[Any, ...]) -> tuple[Any, ...]:
    gone = set(map(_identity, unwanted))
    return tuple(item for item in items if _identity(item) not in gone)


def _identity(item: Any) -> Any:
    return (msgpack.encode(item, order="sorted"),) if isinstance(item, dict | tuple) else item


def inherit(rule: str, inherited: Any, below: Any, value: Any, keys: Keys, compose: Compose) -> Any:
    """`merge` for a whole property. `below` is `inherited` with the entry's earlier files on top."""
    if isinstance(value, dict) and any(operator in value for operator in OPERATORS):
        return merge(below, value, keys, compose)
    if rule == "append":
        return merge(inherited, {"$append": value}, keys, compose)
    return merge(UNSET if rule == "replace" and below is inherited else below, value, keys, compose)


def inherit_traits(inherited: Any, below: Any, value: Any, compose: Compose) -> Any:
    traits = inherit("append", inherited, below, value, ("traits",), compose)
    if traits is UNSET:
        return traits
    traits = traits if isinstance(traits, tuple) else (traits,)
    if not all(isinstance(trait, str) for trait in traits):
        raise Invalid(f'traits must be a list of ids, such as ["flying"], not {show(value)}', ("traits",))
    return tuple(dict.fromkeys(traits))


def inherit_behaviors(inherited: Any, below: Any, value: Any, compose: Compose) -> Any:
    """Behaviors add up. They stay a list of names until one has parameters, and are then a table."""
    keys = ("behaviors",)
    table = as_table(below or ())
    if not isinstance(value, dict):
        listed = _behavior_table(value)
        table = as_table(inherited or ())
        table = Frozen(
            {**table, **{name: as_table(below or ())[name] for name in listed if name in (below or ())}}
        )
        patch: dict[str, Any] = listed
    else:
        patch = {key: item for key, item in value.items() if key != "$append"}
        patch |= _behavior_table(value.get("$append", ()))
        if "$set" in value:
            patch["$set"] = _behavior_table(value["$set"])
    merged = merge(table, patch, keys, compose)
    if merged is UNSET:
        return merged
    for name, parameters in merged.items():
        if not isinstance(parameters, dict):
            raise Invalid(
                f"behaviors.{name} must be a table of parameters, not {show(parameters)}. "
                f"Write [behaviors.<behavior>], and {name} = ... under it",
                (*keys, name),
            )
    return merged if any(merged.values()) else tuple(merged)


def _behavior_table(value: Any) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    table: dict[str, Any] = {}
    for item in value if isinstance(value, list | tuple) else [value]:
        parameters = dict(item) if isinstance(item, dict) else {"name": item}
        if not isinstance(name := parameters.pop("name", None), str):
            raise Invalid(f"a behavior is a name, or a table with one, not {show(item)}", ("behaviors",))
        table[name] = parameters
    return table
