"""Gives each behavior's `tunable` fields and constants the values that the tuning store has for them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ..data import Entry, Key, Tuning
from ..data.values import differences
from ..errors import HotcueError
from ..hooks import hookimpl
from .vetting import declarations, misspelling, misspelt_tuning

if TYPE_CHECKING:
    from ..host import Host
    from ..runtime.handle import Handle


class Tunables:
    """A parameter from `attach` or from a prototype beats the store, which beats the default in the code."""

    def __init__(self, host: Host, tuning: Tuning) -> None:
        self._host, self._tuning = host, tuning
        #: For each behavior that has been attached, what its instances have been given.
        self._given: dict[str, dict[str, Any]] = {}
        #: Those that have ever been tuned, of which a swap would keep the value as if play had set it.
        self._constants: set[tuple[str, str]] = set()
        self._reported: set[str] = set()
        self._loaded: tuple[Key | None, dict[str, dict[str, Any]]] = None, {}
        host.saves.part("tuning", self._dump, self._restore)
        tuning.subscribe(self._tuning_changed)
        self._follow({handle.name for handle in host.handles()})

    @hookimpl
    def hotcue_attached(self, handle: Handle) -> None:
        if handle.name not in self._given:
            self._follow([handle.name])
        self.tune(handle, self._given[handle.name])

    @hookimpl
    def hotcue_swapped(self) -> None:
        self._follow(self._given)

    def _dump(self) -> dict[str, Any]:
        return {
            "level": self._tuning.level,
            "given": {name: each for name, each in self._given.items() if each},
        }

    def _restore(self, state: Any) -> Callable[[], object]:
        try:
            level = state["level"] and (str(state["level"][0]), str(state["level"][1]))
            given = {str(name): dict(values) for name, values in state["given"].items()}
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise HotcueError(f"the saved tuning is damaged ({error!r})") from error
        return lambda: setattr(self, "_loaded", (level, given))

    @hookimpl
    def hotcue_loaded(self) -> None:
        """The instances hold what the store gave them then. What it has changed since counts as an edit."""
        (level, given), self._loaded, self._given = self._loaded, (None, {}), {}
        if level != self._tuning.level:
            self._tuning.set_level(level if level and level in self._host.data else None)
        self._given = {name: given.get(name, {}) for name in self._host.library.behaviors}
        self._follow(self._given)

    def tune(self, handle: Handle, fields: Iterable[str]) -> None:
        given = self._given.get(handle.name, {})
        for field in fields if handle.layers else ():
            if field in handle.params:
                continue
            if field not in given:
                handle.unset(field)
            else:
                with suppress(HotcueError):  # The tunable is a constant, or belongs to a helper class.
                    handle.apply(field, given[field])

    def objections(self, entries: Mapping[Key, Entry | None]) -> Iterator[tuple[Key, str, str]]:
        """The database's guard: a slip in a name must not send its field back to the default."""
        for key, entry in entries.items():
            for name, inside, _ in self._tuning.offered(entry) if entry else ():
                is_new = name.partition(".")[0] in self._given and name not in self._tuning
                if is_new and (cause := misspelling(self._host, self._tuning, name)):
                    yield key, inside, cause

    def _tuning_changed(self, names: frozenset[str]) -> None:
        self._follow(self._given.keys() & {name.partition(".")[0] for name in names})

    def _follow(self, behaviors: Iterable[str]) -> None:
        host, tuning = self._host, self._tuning
        for name in sorted(behaviors):
            if name not in host.library.behaviors:  # Its mod has gone.
                del self._given[name]
                continue
            declared = declarations(host, name)
            tuning.declare_group(name, declared)
            tuned = tuning.group(name)
            new = {
                field: tuning[f"{name}.{field}"]
                for field, own in declared.items()
                # The game may declare the same name, as an option, with another default.
                if field in tuned or tuning.get(f"{name}.{field}") not in (None, own.default)
            }
            changed, self._given[name] = differences(self._given.get(name, {}), new), new
            for handle in list(host.library.get(name).handles) if changed else ():
                self.tune(handle, changed)
            self._constants.update((name, field) for field in changed)
            self._set_constants(name, new)
            for error in misspelt_tuning(host, tuning, name):
                if str(error) not in self._reported:
                    self._reported.add(str(error))
                    host.report(error)

    def _set_constants(self, behavior: str, values: dict[str, Any]) -> None:
        for blueprint in self._host.library.get(behavior).blueprints:
            packages = [*blueprint.package.imports, blueprint.package] if blueprint.package else []
            modules = {unit.name: unit.module for package in packages for unit in package.units.values()}
            for name, tunable in blueprint.tunables():
                module, _, constant = name.rpartition(".")
                if module and (behavior, constant) in self._constants:
                    setattr(modules[module], constant, values.get(constant, tunable.default))
