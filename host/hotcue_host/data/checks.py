"""Everything wrong with the data: what is refused, and what loads but is probably a mistake."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import UNSET

from ..errors import closest, place, suggest
from .database import Database
from .files import GAME
from .layers import Layer
from .resources import find_asset
from .state import Entry, address
from .values import Keys, dig, leaves, same, show, split

#: A suggestion compares a word with every candidate, so each check stops at so many findings in a kind.
_MOST = 100


@dataclass(frozen=True)
class Problem:
    severity: str
    cause: str
    file: str | None
    line: int | None
    mod: str | None

    def __str__(self) -> str:
        return f"{place(self.file, self.line)}: {self.cause}" if self.file else self.cause


def check(data: Database) -> list[Problem]:
    """An "error" for each reason that a file is refused, and a "warning" for each likely mistake."""
    problems = [
        Problem(severity, each.cause, each.file, each.line, data.mod_of(each.file))
        for severity, found in (("error", data.errors), ("warning", data.warnings))
        for each in found
    ]
    for kind in data.kinds():
        entries = [data.entry(kind, id) for id in data.ids(kind)]
        for find in (
            _conflicts,
            _stray_patches,
            _misspelt_keys,
            _odd_types,
            _loose_references,
            _missing_assets,
        ):
            problems += islice(find(data, kind, entries), _MOST)
    return problems


def _at(data: Database, entry: Entry, name: str, cause: str) -> Problem:
    origin = data.why(entry.kind, entry.id, name)[0]
    if origin.file is None:
        return _in(data, data.layers().of(address(entry.kind, entry.id))[0], entry.kind, entry.id, (), cause)
    return Problem(
        "warning", f"{address(entry.kind, entry.id)}: {cause}", origin.file, origin.line, origin.mod
    )


def _in(data: Database, layer: Layer, kind: str, id: str, keys: Keys, cause: str) -> Problem:
    file, line = layer.place(keys)
    return Problem("warning", f"{address(kind, id)}: {cause}", file, line, data.mod_of(layer.path))


def _conflicts(data: Database, kind: str, entries: list[Entry]) -> Iterator[Problem]:
    """Two mods set one field, or two files of one root do."""
    layers = data.layers()
    for id in layers.mentioned(kind):
        history = [layer for layer in layers.history(address(kind, id)) if layer.root]
        setters: dict[Keys, tuple[Layer, Any]] = {}
        for layer in history if len(history) > 1 else ():
            claims = dict(_claims(layer))
            for keys, value in claims.items():
                rivals = [setters[keys[:n]] for n in range(len(keys) + 1) if keys[:n] in setters]
                if value is UNSET:
                    rivals += [claim for other, claim in setters.items() if other[: len(keys)] == keys]
                for other, theirs in rivals[-1:]:
                    mods = data.mod_of(other.path), data.mod_of(layer.path)
                    rival = other.root == layer.root or (mods[0] not in (GAME, mods[1]))
                    if rival and (
                        theirs is not value and (UNSET in (theirs, value) or not same(theirs, value))
                    ):
                        cause = (
                            f"{mods[1]} {_verb(value, keys)}, but {mods[0]} {_verb(theirs, keys)} in "
                            f"{place(*other.place(keys))}. The later wins; change the load order or drop one"
                        )
                        yield _in(data, layer, kind, id, keys, cause)
            setters |= {keys: (layer, value) for keys, value in claims.items()}


def _claims(layer: Layer) -> Iterator[tuple[Keys, Any]]:
    for keys, value in leaves(layer.part.values):
        if keys[-1] == "$delete":
            yield from [(keys[:-1], UNSET)] if value else ()
        elif "$append" not in keys and "$remove" not in keys:
            yield tuple(key for key in keys if key != "$set"), value


def _verb(value: Any, keys: Keys) -> str:
    name = ".".join(keys) or "the entry"
    return "deletes it" if value is UNSET else f"sets {name} to {show(value, 30)}"


def _stray_patches(data: Database, kind: str, entries: list[Entry]) -> Iterator[Problem]:
    """A mod's file adds an entry where it seems to have meant to patch one."""
    layers = data.layers()
    firsts = {entry.id: layers.of(address(kind, entry.id))[0] for entry in entries}
    games = [id for id, layer in firsts.items() if data.mod_of(layer.path) == GAME]
    added = (entry for entry in entries if not entry.parent and data.mod_of(firsts[entry.id].path) != GAME)
    for entry in islice(added, _MOST):
        meant = _slip(entry.id, games)
        if (
            meant
            and entry.values.keys() <= data[kind, meant].keys()
            and len(entry.sets) < len(data[kind, meant])
        ):
            yield _in(
                data, firsts[entry.id], kind, entry.id, (), f"this patches nothing. Did you mean {meant!r}?"
            )


def _slip(word: str, known: Iterable[str]) -> str | None:
    """The known name that `word` is a misspelling of. `slot2` is none of `slot1`, nor `at_x` of `at_y`."""
    letters = re.sub(r"\d|(?<=_)[xyz]$", "", word)
    near = (name for name in known if abs(len(name) - len(word)) < 2)
    return closest(word, (name for name in near if re.sub(r"\d|(?<=_)[xyz]$", "", name) != letters), 0.8)


def _names(values: Any) -> dict[str, Any]:
    return {".".join(keys): value for keys, value in leaves(values) if keys[0] != "behaviors"}


def _misspelt_keys(data: Database, kind: str, entries: list[Entry]) -> Iterator[Problem]:
    """A name that is new to an entry, and is nearly one that is declared, inherited or much more usual."""
    declared = {*data.declarations(kind), "extends", "traits", "behaviors"}
    counts = Counter(name for entry in entries for name in _names(entry.own))
    usual = dict(counts.most_common(_MOST))
    layers = data.layers()

    @cache
    def slip(name: str, beneath: frozenset[str]) -> str | None:
        return _slip(name, {*declared, *beneath, *(other for other, n in usual.items() if n > counts[name])})

    for entry in entries:
        beneath = frozenset(_names(data[entry.parent]) if entry.parent else ())
        now = _names(entry.values)
        for layer in layers.of(address(kind, entry.id)):
            written = {re.sub(r"\.\$\w+", "", name) for name in _names(layer.part.values)}
            for name in sorted(written & now.keys() - declared - beneath):
                if (
                    meant := slip(name, beneath if len(beneath) < _MOST else frozenset())
                ) and meant not in written:
                    cause = f"{name!r} may be misspelt. Did you mean {meant!r}? If not, declare it"
                    yield _in(data, layer, kind, entry.id, split(name, entry.values), cause)
            beneath |= written


def _odd_types(data: Database, kind: str, entries: list[Entry]) -> Iterator[Problem]:
    """Text in an undeclared property that is a number in most entries."""
    declared = data.declarations(kind)
    own = [
        (entry, name, value) for entry in entries for name, value in entry.own.items() if name not in declared
    ]
    numbers = Counter(name for _, name, value in own if type(value) in (int, float))
    texts = Counter(name for _, name, value in own if isinstance(value, str))
    for entry, name, value in own:
        if isinstance(value, str) and numbers[name] >= texts[name]:
            yield _at(data, entry, name, f"{name} is the text {show(value)}, and a number in other {kind}")


def _loose_references(data: Database, kind: str, entries: list[Entry]) -> Iterator[Problem]:
    """An undeclared `weapon` is taken to name one of the `weapons`, if there is such a kind."""
    declared, kinds = data.declarations(kind), set(data.kinds())
    for entry in entries:
        for name, value in entry.own.items():
            targets = kinds & {name, name + "s", name.removesuffix("s"), name.removesuffix("y") + "ies"}
            if targets and name not in declared and name != "behaviors":
                target = min(targets, key=lambda each: each != name)
                for id in value if isinstance(value, tuple) else (value,):
                    if id and isinstance(id, str) and (target, id) not in data:
                        hint = suggest(id, data.ids(target))
                        yield _at(
                            data,
                            entry,
                            name,
                            f"{name} names {address(target, id)!r}, which does not exist. {hint}",
                        )


def _missing_assets(data: Database, kind: str, entries: list[Entry]) -> Iterator[Problem]:
    roots = data.roots
    for name in (name for name, declared in data.declarations(kind).items() if declared.asset):
        for entry in entries:
            path = dig(entry.values, split(name, entry.values))
            if path and not find_asset(roots, path):
                folders = (
                    Path(root, path).parent for root, _ in roots if ".." not in path and not Path(path).anchor
                )
                near = closest(
                    Path(path).name, (file.name for folder in folders for file in folder.glob("*")), 0.85
                )
                hint = f"Did you mean {near!r}?" if near else f"Add it, or set {name}."
                layer = data.layers().of(address(kind, entry.id))[-1]
                yield _in(
                    data,
                    layer,
                    kind,
                    entry.id,
                    split(name, entry.values),
                    f"there is no asset {path}. {hint}",
                )
