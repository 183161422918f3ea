"""The JSON interface: every call by its method and name. Each runs on the game's thread, between frames."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..errors import HotcueError
from .activity import Events, Frames, Log
from .changes import Changes
from .clock import Clock
from .console import Console
from .level import Level
from .owners import Owners
from .sheets import Sheets
from .showing import Json
from .sources import Sources

if TYPE_CHECKING:
    from ..host import Host


class Interface:
    def __init__(self, host: Host) -> None:
        _ = host.tuning  # It must hear of every attach, to tune those instances later.
        self._host, self._owners, self._sources = host, (owners := Owners(host)), (sources := Sources())
        self._changes = changes = Changes(host, owners, sources)
        self.frames, self.events, self.log = Frames(host), Events(host, owners), Log(host, sources)
        self.level = level = Level(host, owners, changes)
        self.console = Console(host, owners, changes, level, self.events.counts)
        sheets, clock = Sheets(host, owners, changes, sources), Clock(host, owners, self.frames)
        self.calls: dict[str, Callable[..., Any]] = {
            "GET state": self._state,
            "POST time": clock.set,
            "POST step": clock.step,
            "POST rewind": clock.rewind,
            "POST loop": clock.loop,
            "GET scenes": clock.scenes,
            "POST skip": clock.skip,
            "GET owners": owners.search,
            "GET owner": sheets.owner,
            "POST behavior": self._behavior,
            "GET groups": sheets.groups,
            "GET tuning": sheets.tuning,
            "GET entries": sheets.entries,
            "GET entry": sheets.entry,
            "POST set": changes.set,
            "POST reset": changes.reset,
            "POST undo": changes.undo,
            "POST redo": changes.redo,
            "GET unsaved": changes.unsaved,
            "POST save": changes.save,
            "GET frames": self.frames.read,
            "GET events": self.events.read,
            "GET log": self.log.read,
            "GET source": sources.read,
            "GET mods": self._mods,
            "POST mod": self._mod,
            "GET levels": level.levels,
            "GET floor": level.floor,
            "GET plan": level.plan,
            "POST spawn": level.spawn,
            "POST move": level.move,
            "POST delete": level.delete,
            "POST keep": level.keep,
            "POST level": level.create,
            "POST console": self.console.run,
            "GET complete": self.console.complete,
        }

    def _state(self) -> Json:
        host = self._host
        clock = {"frame": host.frame, "time": host.time, "paused": host.paused, "scale": host.time_scale}
        about = {"game": host.game, "ms": self.frames.latest, "rewind": host.rewind is not None}
        about["looping"] = host.rewind is not None and host.rewind.looping
        return clock | about | self.log.totals | self._changes.summary()

    def _behavior(self, key: str, behavior: str, action: str) -> None:
        if action not in ("suspend", "resume", "restart", "detach"):
            raise HotcueError("the action is suspend, resume, restart or detach")
        getattr(self._owners.handle(key, behavior), action)()

    def _mods(self) -> Json:
        catalog, offers = self._host.catalog, dict[Any, list[Json]]()
        for name in catalog.names():
            for provider in (providers := catalog.providers(name)):
                above = providers[-1].mod.name if provider is not providers[-1] else None
                offers.setdefault(provider.mod, []).append({"name": name, "beneath": above})
        mods: list[Json] = [
            {"name": mod.name, "version": mod.version, "origin": mod.origin, "location": str(mod.location)}
            | {
                "data": mod.data is not None,
                "behaviors": offers.get(mod, []),
                "off": catalog.inactive.get(mod),
            }
            for mod in (*catalog.mods, *catalog.inactive)
        ]
        problems = [
            {"cause": problem.cause} | self._sources.cite(problem.file, problem.line)
            for problem in (*catalog.problems, *self._host.data.errors)
        ]
        return {"mods": mods, "problems": problems}

    def _mod(self, name: str, on: bool) -> None:
        (self._host.catalog.enable if on else self._host.catalog.disable)(name)
        self._host.reload()
