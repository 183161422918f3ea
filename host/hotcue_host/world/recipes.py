"""What an entity inherits, worked out from its prototype, its traits and its batch behaviors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..data import Database, Entry, Frozen, Key, Origin, Property
from ..data.schema import TRAITS
from ..errors import HotcueError, suggest
from .columns import column_type, fit_column
from .entity import RESERVED
from .stage import Stage

Edits = tuple[tuple[str, bool], ...]
"""Names added (True) or taken away (False) in play, the newest last."""
_ZEROS: Mapping[str | None, Any] = {"bool": False, "int": 0, "float": 0.0, "number": 0.0, None: 0.0}


class ShapeKey(NamedTuple):
    prototype: Key | None = None
    traits: Edits = ()
    crowds: Edits = ()


def edited(edits: Edits, name: str, present: bool | None) -> Edits:
    """`edits` with a new last word on `name`, or with none."""
    others = tuple(edit for edit in edits if edit[0] != name)
    return others if present is None else (*others, (name, present))


class Problem(NamedTuple):
    """Something in an entry that an entity cannot use."""

    key: Key | None
    name: str
    cause: str


@dataclass
class Recipe:
    values: dict[str, Any] = field(default_factory=dict)
    traits: tuple[str, ...] = ()
    #: Names and parameters. A batch's parameters that are columns are in `values` instead.
    behaviors: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    #: The batch behaviors, with the defaults of their columns.
    crowds: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    declared: dict[str, Property] = field(default_factory=dict)
    #: The prototype and its ancestors, by id and by `kind/id`.
    lineage: frozenset[str] = frozenset()
    #: The entries that it is made from, the prototype first.
    layers: list[Key] = field(default_factory=list)
    #: What had to be left out.
    problems: list[Problem] = field(default_factory=list)

    def fit(self, name: str, value: Any) -> Any:
        return fit_column(name, value, self.columns[name])

    def moves_rows(self, other: Recipe) -> bool:
        """Whether the two differ in anything that a table holds."""
        return (self.columns, self.crowds.keys()) != (other.columns, other.crowds.keys()) or any(
            self.values[name] != other.values[name] for name in self.columns
        )


class Recipes:
    def __init__(self, data: Database, stage: Stage) -> None:
        self.data, self._stage = data, stage
        self._proposed: Mapping[Key, Entry | None] = {}
        # Entities outlive the deletion of their prototype's file, on its last values.
        self._last_seen: dict[Key, Entry] = {}

    def find(self, name: str) -> Key:
        """The prototype that an id or a `kind/id` stands for."""
        kind, slash, id = name.partition("/")
        if slash:
            self.data.entry(kind, id)
            return kind, id
        kinds = [kind for kind in self.data.kinds() if kind != TRAITS]
        found = [kind for kind in kinds if (kind, name) in self.data]
        if len(found) > 1:
            choices = " or ".join(repr(f"{kind}/{name}") for kind in found)
            raise HotcueError(f"more than one kind has a {name!r}; write {choices}")
        if not found:
            known = {id for kind in kinds for id in self.data.ids(kind)}
            raise HotcueError(f"there is no prototype {name!r}. {suggest(name, known)}")
        return found[0], name

    def entry(self, key: Key) -> Entry | None:
        if proposed := self._proposed.get(key):
            return proposed
        if key in self.data:
            self._last_seen[key] = self.data.entry(*key)
        return self._last_seen.get(key)

    def supposing(self, entries: Mapping[Key, Entry | None]) -> Recipes:
        """The recipes as they would be after an edit."""
        other = copy(self)
        other._proposed = entries
        return other

    def unknown_trait(self, name: str) -> str:
        return f"there is no trait {name!r}. {suggest(name, self.data.ids(TRAITS))}"

    def resolve(self, key: ShapeKey) -> Recipe:
        recipe = Recipe()
        base = self.entry(key.prototype) if key.prototype else None
        recipe.declared = self.data.declarations(base.kind if base else "") | (base.declared if base else {})
        recipe.lineage = frozenset(
            name for entry in self._chain(base) for name in (entry.id, f"{entry.kind}/{entry.id}")
        )
        traits = self._traits(recipe, base, key.traits)
        entries = [base, *traits] if base else traits
        recipe.traits = tuple(trait.id for trait in traits)
        recipe.layers = [(entry.kind, entry.id) for entry in entries]
        self._declare(recipe, with_defaults=base is None)
        self._behaviors(recipe, entries, key.crowds)
        for entry in entries:
            self._lay(recipe, entry, entry.values if entry is base else self._set_values(entry))
        return recipe

    def _chain(self, entry: Entry | None) -> Iterator[Entry]:
        seen = set()  # A deleted entry's last parent may since have become its heir.
        while entry and (entry.kind, entry.id) not in seen:
            seen.add((entry.kind, entry.id))
            yield entry
            entry = self.entry(entry.parent) if entry.parent else None

    def _set_values(self, trait: Entry) -> dict[str, Any]:
        """A trait's values without declared defaults, which would mask the prototype's."""
        names = {name for entry in self._chain(trait) for name in entry.sets}
        return {name: value for name, value in trait.values.items() if name in names}

    def _traits(self, recipe: Recipe, base: Entry | None, edits: Edits) -> list[Entry]:
        """The oldest first. A trait's own traits come just beneath it."""
        seen = {name for name, present in edits if not present}
        wanted: list[tuple[str, Entry | None]] = [
            (name, base) for name in (base.values.get("traits", ()) if base else ())
        ]
        wanted += [(name, None) for name, present in edits if present]
        found = []
        while wanted:
            name, named_by = wanted.pop()
            if name in seen:
                continue
            seen.add(name)
            if trait := self.entry((TRAITS, name)):
                found.append(trait)
                wanted += [(inner, trait) for inner in trait.values.get("traits", ())]
            else:
                self._refuse(recipe, self.unknown_trait(name), named_by, "traits")
        return found[::-1]

    def _declare(self, recipe: Recipe, with_defaults: bool) -> None:
        for name, declared in recipe.declared.items():
            if "." in name or name in RESERVED or name.startswith("_"):
                continue
            if with_defaults and declared.default is not None:
                recipe.values[name] = declared.default
            if declared.dense and declared.type in _ZEROS:
                recipe.columns[name] = column_type(_ZEROS[declared.type])
                recipe.values[name] = recipe.fit(name, declared.default or 0)
            elif declared.dense:
                self._refuse(recipe, f"{name} is a {declared.type}, and only numbers and bools can be dense")

    def _behaviors(self, recipe: Recipe, entries: list[Entry], edits: Edits) -> None:
        wanted: dict[str, Mapping[str, Any]] = {}
        named_by = {}
        for entry in entries:
            for name, parameters in entry.behaviors.items():
                wanted[name], named_by[name] = {**wanted.get(name, {}), **parameters}, entry
        for name, present in edits:
            if present:
                wanted.setdefault(name, {})
            else:
                wanted.pop(name, None)
        for name, parameters in wanted.items():
            try:
                if not self._stage.is_loaded(name):
                    continue
                defaults = self._stage.batch_columns(name)
                if defaults is not None:
                    _join(recipe, name, defaults)
            except HotcueError as error:
                self._refuse(recipe, error.cause, named_by.get(name), f"behaviors.{name}")
            else:
                bad = self._stage.bad_parameters(name, parameters)
                for key, cause in bad.items():
                    setter = next(e for e in reversed(entries) if key in e.behaviors.get(name, ()))
                    self._refuse(recipe, cause, setter, f"behaviors.{name}.{key}")
                apart = {*bad, *(defaults or ())}
                recipe.behaviors[name] = Frozen({k: v for k, v in parameters.items() if k not in apart})

    def _lay(self, recipe: Recipe, entry: Entry, values: Mapping[str, Any]) -> None:
        given = [(name, name, value) for name, value in values.items() if name not in ("traits", "behaviors")]
        for crowd, columns in recipe.crowds.items():
            parameters = entry.behaviors.get(crowd, {})
            given += [(f"behaviors.{crowd}.{n}", n, parameters[n]) for n in parameters if n in columns]
        for path, name, value in given:
            try:
                if name in RESERVED or name.startswith("_"):
                    raise HotcueError(f"an entity's property cannot be called {name!r}; rename it")
                recipe.values[name] = recipe.fit(name, value) if name in recipe.columns else value
            except HotcueError as error:
                self._refuse(recipe, error.cause, entry, path)

    def _refuse(self, recipe: Recipe, cause: str, entry: Entry | None = None, name: str = "") -> None:
        recipe.problems.append(Problem((entry.kind, entry.id) if entry else None, name, cause))

    def locate(self, problem: Problem) -> HotcueError:
        if not problem.key:
            return HotcueError(problem.cause)
        return HotcueError(
            f"{'/'.join(problem.key)}: {problem.cause}", *self.data.place(*problem.key, problem.name)
        )

    def origins(self, key: Key, name: str) -> list[Origin]:
        try:
            return self.data.why(*key, name)
        except HotcueError:
            return []

    def why(self, recipe: Recipe, name: str) -> list[Origin]:
        """Every place that gives the inherited value, the one that decides first."""
        found: list[Origin] = []
        crowds = [crowd for crowd, columns in reversed(recipe.crowds.items()) if name in columns]
        for key in reversed(recipe.layers):
            for path in (*(f"behaviors.{crowd}.{name}" for crowd in crowds), name):
                found += [o for o in self.origins(key, path) if key[0] != TRAITS or o.how != "default"]
        declared = recipe.declared.get(name)
        if declared and declared.default is not None and not any(o.how == "default" for o in found):
            found.append(Origin("_kinds", "*", (name,), declared.default, "default"))
        found += [Origin("behaviors", c, (name,), _plain(recipe.crowds[c][name]), "default") for c in crowds]
        if not found and name in recipe.values:  # the zero of a dense property, or a deleted entry's value
            kind, id = recipe.layers[0] if recipe.layers else ("_kinds", "*")
            found.append(Origin(kind, id, (name,), recipe.values[name], "default"))
        return found


def _plain(number: Any) -> Any:
    return number.item() if isinstance(number, np.generic) else number


def _join(recipe: Recipe, name: str, defaults: Mapping[str, Any]) -> None:
    columns = {column: column_type(default) for column, default in defaults.items()}
    for other, others in recipe.crowds.items():
        for column in others:
            if columns.get(column, recipe.columns[column]) != recipe.columns[column]:
                raise HotcueError(
                    f"{name} needs {column} as {columns[column]}, and {other} on the same entity as "
                    f"{recipe.columns[column]}; give both the same type of default"
                )
    values = {}
    for column, default in defaults.items():
        declared = recipe.declared.get(column)
        start = default if declared is None or declared.default is None else declared.default
        values[column] = fit_column(column, start, columns[column])
    recipe.crowds[name] = defaults
    recipe.columns |= columns
    recipe.values |= values
