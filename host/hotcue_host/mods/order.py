"""Decide which mods load, and in what order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import HotcueError
from .mod_list import ModList
from .model import Manifest, Mod, canonical

if TYPE_CHECKING:
    from packaging.version import Version


class LoadOrder:
    """Mods load by origin, folder, the player's list and name, but each after those it requires.

    `outside(name)` gives the version of a requirement that is no mod: "" if unknown, None if missing.
    """

    def __init__(
        self, found: Iterable[Manifest], choices: ModList, outside: Callable[[str], str | None]
    ) -> None:
        self.problems: list[HotcueError] = []
        self.inactive: dict[Mod, str] = {}
        self._outside = outside
        self._listed = {canonical(name): index for index, name in enumerate(choices.order)}
        self._verdicts: dict[str, tuple[str, str | None]] = {}
        self._all = self._one_of_each_name(list(found))
        self._live = dict(self._all)
        for name in choices.disabled:
            if manifest := self._live.pop(canonical(name), None):
                self.inactive[manifest.mod] = "disabled in the mod list"
        self._needs = {key: self._requirements(key) for key in list(self._live)}
        self.loaded = self._sorted()

    def is_deliberate(self, lower: Manifest, upper: Manifest) -> bool:
        """Whether someone chose that `upper` loads after `lower`, and not just the alphabet."""
        if self._rank(lower)[:-1] != self._rank(upper)[:-1]:
            return True
        reached, ahead = set(), {upper.key}
        while ahead:
            reached |= ahead
            ahead = {need for key in ahead for need in self._needs[key]} - reached
        return lower.key in reached

    def _rank(self, manifest: Manifest) -> tuple[int, int, str]:
        return manifest.layer, self._listed.get(manifest.key, -1), manifest.key

    def _one_of_each_name(self, found: list[Manifest]) -> dict[str, Manifest]:
        """A package replaces other copies of itself. Loose files only share a name by chance."""
        uses = Counter(manifest.key for manifest in found)
        chosen: dict[str, Manifest] = {}
        for manifest in sorted(found, key=lambda manifest: manifest.layer):
            if uses[manifest.key] > 1 and not manifest.mod.version:
                source = Path(manifest.source)
                place = f"{source.parent.name}/{source.name}"
                name = source.as_posix() if canonical(place) in chosen else place
                manifest = replace(manifest, mod=replace(manifest.mod, name=name))
            if rival := chosen.get(manifest.key):
                loser, manifest = sorted(
                    (rival, manifest), key=lambda m: (self._rank(m), _version(m.mod.version))
                )
                if loser.mod.location != manifest.mod.location:
                    self.inactive[loser.mod] = f"replaced by {manifest}"
                if self._rank(loser) == self._rank(manifest):
                    cause = f"{loser} and {manifest} are one mod, and the second is used. Remove the other."
                    self.problems.append(HotcueError(cause, loser.source))
                if (loser.mod.origin, manifest.mod.origin) == ("stock", "installed"):
                    manifest = replace(manifest, layer=loser.layer)  # Other mods still override it.
            chosen[manifest.key] = manifest
        return chosen

    def _refuse(self, key: str, reason: str) -> None:
        if manifest := self._live.pop(key, None):
            self.inactive[manifest.mod] = reason
        manifest = self._all[key]
        self.problems.append(HotcueError(f"{manifest.mod} is not loaded: it {reason}.", manifest.source))

    def _requirements(self, key: str) -> list[str]:
        """The mods that this one needs. It is refused for each requirement that is not met."""
        needs = []
        for text in self._all[key].requires:
            if text not in self._verdicts:
                self._verdicts[text] = self._judge(text)
            name, complaint = self._verdicts[text]
            if complaint:
                self._refuse(key, complaint)
            elif name in self._all and name != key:
                needs.append(name)
        return needs

    def _judge(self, text: str) -> tuple[str, str | None]:
        """The name that a requirement asks for, if it applies here, and what is wrong, if anything."""
        name, wanted = canonical(text), None
        if not name.replace("-", "").isalnum():  # A bare name is not worth importing the parser for.
            from packaging.requirements import Requirement

            try:
                wanted = Requirement(text)
                if wanted.marker and not wanted.marker.evaluate({"extra": ""}):
                    return "", None
            except ValueError as error:
                return "", f"has the invalid requirement {text!r} ({str(error).splitlines()[0]})"
            name = canonical(wanted.name)
        other = self._all.get(name)
        version = other.mod.version if other else self._outside(name)
        if version is None:
            return name, f"requires {text}, which is missing. Install that, or put it in a mods folder"
        if version and wanted and not wanted.specifier.contains(_version(version), prereleases=True):
            return name, f"requires {text}, but there is {other or f'{name} {version}'}"
        return name, None

    def _sorted(self) -> list[Manifest]:
        while True:
            graph = TopologicalSorter({key: self._needs[key] for key in self._live})
            try:
                graph.prepare()
                break
            except CycleError as error:
                cycle = error.args[1][::-1]
                for key in cycle[1:]:
                    self._refuse(key, f"is in a cycle of requirements: {' requires '.join(cycle)}")
        loaded: list[Manifest] = []
        ready: list[tuple[int, int, str]] = []
        while graph.is_active():
            for key in graph.get_ready():
                heappush(ready, self._rank(self._all[key]))
            key = heappop(ready)[-1]
            graph.done(key)
            if key not in self._live:
                continue
            if absent := [self._all[need].mod for need in self._needs[key] if need not in self._live]:
                self._refuse(key, f"requires {absent[0]}, which is {self._state_of(absent[0])}")
            else:
                loaded.append(self._all[key])
        return loaded

    def _state_of(self, mod: Mod) -> str:
        return "disabled" if self.inactive[mod].startswith("disabled") else "not loaded"


def _version(text: str) -> Version:
    from packaging.version import InvalidVersion, Version

    try:
        return Version(text)
    except InvalidVersion:
        return Version("0")
