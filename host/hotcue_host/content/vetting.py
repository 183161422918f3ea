"""Holding data to the code that it names: behaviors, their parameters and their tunables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..data import Database, Entry, Key, Property, Tuning, check
from ..data.files import plain
from ..data.schema import TRAITS, Invalid
from ..errors import HotcueError, closest, suggest

if TYPE_CHECKING:
    from ..code.blueprint import Tunable
    from ..host import Host


def problems(host: Host) -> list[HotcueError]:
    """All that is wrong, or probably wrong, with a host's data. It loads behaviors that the data names."""
    data, tuning, vetting = host.data, host.tuning, Vetting(host, host.data)
    found = [HotcueError(each.cause, each.file, each.line) for each in check(data)]
    found += [
        HotcueError(f"{kind}/{id}: {cause}", *data.place(kind, id, name))
        for kind, id in data
        for name, cause in vetting.mistakes(data.entry(kind, id), {})
    ]
    for behavior in sorted({name.partition(".")[0] for name in tuning}.intersection(host.catalog.names())):
        tuning.declare_group(behavior, declarations(host, behavior))
        found += misspelt_tuning(host, tuning, behavior)
    # An heir that names the same behavior repeats its parent's mistake, at its parent's line.
    unique = {(error.file, error.line, error.cause.partition(": ")[2]): error for error in reversed(found)}
    return [*reversed(unique.values()), *tuning.errors]


class Vetting:
    def __init__(self, host: Host, data: Database) -> None:
        self._host, self._data = host, data
        #: Asking the host makes a trial instance, so each behavior's answers last as long as its code.
        self._known: dict[str, _Known] = {}

    def objections(self, entries: Mapping[Key, Entry | None]) -> Iterator[tuple[Key, str, str]]:
        """The database's guard. A mistake that is already there does not hold up other edits to its file."""
        for key, entry in entries.items():
            if entry and (mistakes := list(self.mistakes(entry, entries))):
                old = set(self.mistakes(self._data.entry(*key), {})) if key in self._data else ()
                yield from ((key, *mistake) for mistake in mistakes if mistake not in old)

    def mistakes(self, entry: Entry, edits: Mapping[Key, Entry | None]) -> Iterator[tuple[str, str]]:
        """The dotted name and the cause of each, among the traits and behaviors that `entry` itself names."""
        data = self._data
        for name in entry.values.get("traits", ()) if "traits" in entry.sets else ():
            # A game with no entries of that kind gives `traits` a meaning of its own.
            if not edits.get((TRAITS, name), (TRAITS, name) in data) and TRAITS in data.kinds():
                yield "traits", f"there is no trait {name!r}. {suggest(name, data.ids(TRAITS))}"
        for behavior, parameters in entry.behaviors.items() if "behaviors" in entry.sets else ():
            try:
                if parameters or not self._host.catalog.providers(behavior):
                    for name, cause in self.bad_parameters(behavior, parameters).items():
                        yield f"behaviors.{behavior}.{name}", cause
            except HotcueError as unknown:
                yield f"behaviors.{behavior}", unknown.cause

    def bad_parameters(self, behavior: str, parameters: Mapping[str, Any]) -> dict[str, str]:
        """Why, by name. A batch behavior's columns count as parameters. An unknown behavior raises."""
        host, causes = self._host, {}
        columns = batch_columns(host, behavior) or {}
        for name in [name for name in parameters if name not in columns]:
            known = self._of(behavior)
            if name not in known.unknown:
                known.unknown[name] = host.check(behavior, [name]) if known.works else []
            if known.unknown[name]:
                column = closest(name, columns)
                as_column = f"{behavior} has no parameter {name!r}. Did you mean {column!r}?"
                causes[name] = as_column if column else known.unknown[name][0].cause
            elif name in known.declared:
                try:
                    known.declared[name].fit(name, parameters[name])
                except Invalid as error:
                    causes[name] = error.cause
        return causes

    def _of(self, behavior: str) -> _Known:
        code = list(self._host.library.get(behavior).blueprints)
        if behavior not in self._known or self._known[behavior].code != code:
            works = not self._host.check(behavior)
            self._known[behavior] = _Known(code, works, declarations(self._host, behavior), {})
        return self._known[behavior]


class _Known(NamedTuple):
    code: object
    works: bool
    declared: dict[str, Property]
    unknown: dict[str, list[HotcueError]]


def batch_columns(host: Host, behavior: str) -> Mapping[str, Any] | None:
    """With those that its wrappers add. None for an ordinary or a broken one. An unknown name raises."""
    blueprints = host.library.get(behavior).blueprints
    if not blueprints or blueprints[0].columns is None:
        return None
    return {name: default for each in blueprints for name, default in (each.columns or {}).items()}


def declarations(host: Host, behavior: str) -> dict[str, Property]:
    """Those of a behavior's tunables that data can express. A module's constant goes by its bare name."""
    found = {name.rpartition(".")[2]: declaration(each) for name, each in host.tunables(behavior).items()}
    return {name: declared for name, declared in found.items() if declared}


def declaration(tunable: Tunable) -> Property | None:
    """None for a default that data cannot express, such as a vector."""
    limits: dict[str, Any] = {"min": tunable.min, "max": tunable.max, "step": tunable.step}
    if type(tunable.default) is int and float in map(type, limits.values()):
        limits["type"] = "number"
    try:
        return Property(default=plain(tunable.default), doc=tunable.doc, **limits)
    except (Invalid, ValueError):
        return None


def misspelling(host: Host, tuning: Tuning, name: str) -> str | None:
    """Any name may be a debug variable, so only one that is nearly a tunable's counts."""
    behavior, _, field = name.partition(".")
    if name not in tuning.declarations and (meant := closest(field, declarations(host, behavior), 0.75)):
        return f"{behavior} has no tunable {field!r}. Did you mean {meant!r}?"
    return None


def misspelt_tuning(host: Host, tuning: Tuning, behavior: str) -> Iterator[HotcueError]:
    for name in (f"{behavior}.{field}" for field in tuning.group(behavior)):
        if cause := misspelling(host, tuning, name):
            yield HotcueError(f"{name}: {cause}", *tuning.place(name))
