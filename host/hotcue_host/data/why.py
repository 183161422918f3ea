"""Where a value came from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from msgspec import UNSET

from ..errors import place
from .layers import Layers, understood
from .merge import OPERATORS
from .schema import EVERY_KIND, KINDS, Property
from .state import Entry, address, key_of
from .values import Keys, dig, freeze, show, split


@dataclass(frozen=True)
class Origin:
    """One place that speaks of a value."""

    kind: str
    id: str
    #: The path of keys within that entry, which differs from the one asked for in a sub-prototype.
    keys: Keys
    #: As written there.
    value: Any
    #: "set", "patch" (`value` holds the operators), "override" or "default".
    how: str
    file: str | None = None
    line: int | None = None
    mod: str | None = None

    def __str__(self) -> str:
        verb = {"set": "set by", "patch": "patched by", "override": "overridden on", "default": "default for"}
        where = f" in {place(self.file, self.line)} (mod {self.mod})" if self.file else ""
        return f"{show(self.value)}, {verb[self.how]} {address(self.kind, self.id)}{where}"


def explain(entry: Entry, name: str, found: list[Origin]) -> str:
    """The value, and under it a line for each origin."""
    value = dig(entry.values, split(name, entry.values))
    value = found[0].value if name == "extends" else value
    lines = [
        f"{address(entry.kind, entry.id)} {name} "
        + ("is deleted" if value is UNSET else f"= {show(value, 400)}")
    ]
    lines.append(f"  {found[0]}")
    for above, origin in pairwise(found):
        combined = isinstance(above.value, dict) or (isinstance(value, tuple) and value != above.value)
        lines.append(f"  {'over' if combined else 'shadows'} {origin}")
    return "\n".join(lines)


def target(name: object, kind: str) -> str:
    """The address of an id in `kind`, or of a `kind/id`."""
    return str(name) if "/" in str(name) else address(kind, str(name))


def sub_kind(keys: Keys, declared: dict[str, Property]) -> str:
    """The kind in which an `extends` inside the table at `keys` looks."""
    wanted = declared.get(".".join(keys))
    return wanted.part if wanted and wanted.part else keys[-1]


def origins(layers: Layers, find: Callable[[str], Entry | None], at: str, keys: Keys) -> Iterator[Origin]:
    """The one that decides first, and then all that it shadows or builds on."""
    kind, id = key_of(at)
    declared = layers.schema[kind].properties
    entry = find(at)
    parent = find(address(*entry.parent)) if entry and entry.parent else None
    for layer in reversed(layers.of(at)):
        value: Any = understood(layer.part, declared, parent.values if parent else {}).values
        composed = []
        for depth, key in enumerate(keys, 1):
            if isinstance(value, dict):
                value = value.get("$set", value) if key not in value else value
            value = _behavior(value, key) if keys[: depth - 1] == ("behaviors",) else _inside(value, key)
            wanted = declared.get(".".join(keys[:depth]))
            name = value if wanted and wanted.part and isinstance(value, str) else dig(value, ("extends",))
            if name is not UNSET and depth < len(keys):
                composed.append((target(name, sub_kind(keys[:depth], declared)), keys[depth:]))
        if value is not UNSET:
            patches = isinstance(value, dict) and any(operator in value for operator in OPERATORS)
            how = "override" if not layer.root else "patch" if patches else "set"
            mod = layers.state.mods.get(layer.root)
            file, line = layer.place(keys)
            yield Origin(kind, id, keys, freeze(value), how, file, line, mod)
        for other, rest in reversed(composed):
            yield from origins(layers, find, other, rest)
    wanted = declared.get(keys[0])
    if parent and not (wanted and wanted.inherit == "never"):
        inherited = origins(layers, find, address(parent.kind, parent.id), keys)
        for origin in inherited:
            if origin.how != "default" or origin.kind != kind:
                yield origin
    yield from _default(layers, kind, id, keys)


def _inside(value: Any, key: str) -> Any:
    """A number reaches into a list, so that a guard can blame one item."""
    if isinstance(value, list | tuple) and key.isdecimal() and len(key) < 10 and int(key) < len(value):
        return value[int(key)]
    return dig(value, (key,))


def _behavior(behaviors: Any, name: str) -> Any:
    if not isinstance(behaviors, list | tuple):
        return dig(behaviors, (name,))
    tables = ({"name": item} if isinstance(item, str) else item for item in behaviors)
    return next((table for table in tables if table.get("name") == name), UNSET)


def _default(layers: Layers, kind: str, id: str, keys: Keys) -> Iterator[Origin]:
    for depth in range(len(keys), 0, -1):
        name = ".".join(keys[:depth])
        wanted = layers.schema[kind].properties.get(name)
        value = dig(wanted.asset or wanted.default, keys[depth:]) if wanted else None
        if wanted is None or value is None or value is UNSET:
            continue
        inside = ("properties", name, "asset" if wanted.asset else "default")
        for layer in reversed(layers.of(address(KINDS, EVERY_KIND)) + layers.of(address(KINDS, kind))):
            if dig(layer.part.values, inside) is not UNSET:
                mod = layers.state.mods.get(layer.root)
                file, line = layer.place(inside)
                yield Origin(kind, id, keys, value, "default", file, line, mod)
                return
        yield Origin(kind, id, keys, value, "default")
        return
