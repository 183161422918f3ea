"""A host's data and tuning, kept in step with its files, its mods and its code."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..data import Database, Frozen, Root, Tuning
from ..errors import HotcueError
from ..hooks import hookimpl
from .tunables import Tunables
from .vetting import Vetting

if TYPE_CHECKING:
    from ..host import Host
    from ..world import World
    from .stage import HostStage

_MOST_FAULTS = 20  # One slip in a table's header can be an error in each of its rows.


class Content:
    """`roots` are the game's own data folders. The mods' go on top, in load order."""

    def __init__(self, host: Host, roots: Iterable[Path]) -> None:
        self._host, self._own = host, list(roots)
        self._stage: HostStage | None = None
        formats = [each for found in host.extensions.call("hotcue_formats") for each in found]
        self._watch()  # First, so that a file saved during the load is not missed.
        self.data = Database(self._roots(), formats=formats)
        self._vetting = Vetting(host, self.data)
        self.data.guard(self._vetting.objections)
        self.tuning = Tuning(self.data)
        missing = (root for root in self._own if not root.exists())
        self._report([HotcueError("there is no such data folder", root) for root in missing])
        self._report(self.data.errors)
        self._tunables = Tunables(host, self.tuning)
        self.data.guard(self._tunables.objections)
        host.extensions.register(self._tunables)
        host.extensions.register(self)
        host.saves.register(Frozen, "table", dict, Frozen)
        host.saves.register(Database, "data", lambda _: None, lambda _: self.data)
        host.saves.register(Tuning, "tuning", lambda _: None, lambda _: self.tuning)

    @cached_property
    def world(self) -> World:
        from .stage import HostStage

        self._stage = HostStage(self._host, self.data, self._tunables, self._vetting)
        return self._stage.world

    def _roots(self) -> list[Root]:
        mods = self._host.catalog.mods
        return [*map(Root, self._own), *(Root(mod.data, mod.name) for mod in mods if mod.data)]

    def _watch(self) -> None:
        self._host.watch([root.path for root in self._roots()], self._files_changed)

    def _files_changed(self, paths: Iterable[Path] | None) -> None:
        self._report(self.data.refresh(paths).errors)

    def mods_changed(self) -> None:
        self._watch()
        self._report(self.data.set_roots(self._roots()).errors)
        self._code_changed()

    @hookimpl
    def hotcue_swapped(self) -> None:
        self._code_changed()

    def _code_changed(self) -> None:
        if self._stage:
            self._stage.code_changed()
        if self.data.errors:  # A refused file may have lacked only a behavior, or one of its fields.
            self._files_changed(())

    def _report(self, errors: Sequence[HotcueError]) -> None:
        for error in errors[:_MOST_FAULTS]:
            self._host.report(error)
        if rest := errors[_MOST_FAULTS:]:
            self._host.report(HotcueError(f"{len(rest):,} more errors are in host.data.errors", rest[0].file))
