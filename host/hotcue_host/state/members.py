"""The keys, fields and items of a value at every depth, for merging them one by one."""

from __future__ import annotations

import gc
from collections import OrderedDict
from collections.abc import Iterable
from enum import Enum
from types import CellType, FunctionType
from typing import Any

from .fingerprint import fingerprint
from .shapes import ATOMS, Layouts

# By member: a fingerprint, or the same again. `KIND` has the name of the class.
Prints = dict[str, Any]
KIND = ""
# Starts what stands for a value that was met before, and is followed by the path to it.
SEEN, STEP = "@", "\n"
# Stands for a value that is not the same in each new instance.
CHANCE = "~"
# What lies beyond is merged as a whole.
_MOST_MEMBERS, _MOST_OPENED, _DEPTH = 1000, 1000, 30


def defaults_of(function: FunctionType) -> dict[str, Any]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    given = dict(zip(names[::-1], (function.__defaults__ or ())[::-1], strict=False))
    return given | (function.__kwdefaults__ or {})


def cells_of(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def members(value: Any, layouts: Layouts) -> dict[str, tuple[Any, Any]]:
    """The keys or fields of a value, with their values, by names that last from one version to the next."""
    if type(value) is FunctionType:
        held = {
            name: (name, item) for name, cell in cells_of(value).items() for item in gc.get_referents(cell)
        }
        return held | {f".{name}": (name, item) for name, item in vars(value).items()}
    layout = layouts[type(value)]
    if isinstance(value, dict) and layout.shape:
        base: Any = OrderedDict if isinstance(value, OrderedDict) else dict
        return by_key(base.items(value), layouts)
    return {name: (name, item) for name, item in layout.fields(value).items()} if layout.open else {}


def by_key(entries: Iterable[tuple[Any, Any]], layouts: Layouts) -> dict[str, tuple[Any, Any]]:
    found: dict[str, tuple[Any, Any]] = {}
    for entry in entries:
        name = str(fingerprint(entry[0], layouts))
        found[f"{name} {len(found)}" if name in found else name] = entry  # Two sprites may look alike.
    return found


def items_or_members(value: Any, layouts: Layouts) -> dict[str, tuple[Any, Any]]:
    if type(value) in (list, tuple):
        return {str(place): (place, item) for place, item in enumerate(value)}
    return members(value, layouts)


def member_prints(value: Any, layouts: Layouts, holder: object = None) -> Prints:
    """Empty for what merges as a whole."""
    if type(value) is FunctionType:
        return {key: fingerprint(item, layouts) for key, (_, item) in members(value, layouts).items()}
    if not _opens(value, layouts):
        return {}
    top: Prints = {}
    paths, opened = {id(holder): "self", id(value): ""}, [(value, top, 0)]
    for each, prints, depth in opened:  # It grows, so that a shared value is opened at its shortest path.
        prints[KIND] = type(each).__qualname__
        for key, (_, item) in items_or_members(each, layouts).items():
            if type(item) not in ATOMS and id(item) in paths:
                prints[key] = SEEN + paths[id(item)]
            elif depth < _DEPTH and len(opened) < _MOST_OPENED and _opens(item, layouts):
                paths[id(item)] = paths[id(each)] + STEP + key
                opened.append((item, prints.setdefault(key, {}), depth + 1))
            else:
                prints[key] = fingerprint(item, layouts, holder)
    return top


def in_common(one: Any, other: Any) -> Any:
    """The prints of two new instances, with `CHANCE` where they differ."""
    if type(one) is dict is type(other) and one.keys() == other.keys() and one.get(KIND) == other.get(KIND):
        return {key: in_common(one[key], other[key]) for key in one}
    return one if one == other else CHANCE


def _opens(value: Any, layouts: Layouts) -> bool:
    cls = type(value)
    if cls is list or cls is tuple:  # One of plain values, such as a position or a route, is one value.
        inner = value if len(value) <= _MOST_MEMBERS else ()
        return any(type(item) not in (list, tuple) and _opens(item, layouts) for item in inner)
    layout = layouts[cls]
    if isinstance(value, dict) and layout.shape and len(value) <= _MOST_MEMBERS:
        # An object's print changes in play, so as a key it cannot be found again.
        return not (layout.fields(value) or any(_opens(key, layouts) for key in value))
    return layout.open and not (layout.shape or isinstance(value, Enum))
