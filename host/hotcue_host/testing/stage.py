"""Run behaviors on a real host, with no game."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar

from hotcue import Event

from ..errors import HotcueError
from ..hooks import hookimpl
from ..host import Host
from ..mods import Game
from .stand_in import StandIn

T = TypeVar("T")


class Faulted(AssertionError):
    """A behavior faulted, or an edit to it was refused."""


class Stage:
    """A host for the game and mods of the project that holds `folder`. Calling it attaches a behavior.

    `game` and `api` replace what pyproject.toml says, and `mods` adds folders.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        game: str | None = None,
        api: type | None = None,
        mods: Iterable[str | os.PathLike[str]] = (),
        seed: int = 0,
        fps: float = 60,
    ) -> None:
        about = Game.find(Path(folder), game)
        self.api, self.fps = api or about.api_class(), fps
        self._apis: dict[int | str, StandIn] = {}
        self._attaching: int | str = 0
        self._owners = count(1)
        self._faults: list[Any] = []
        self._scratch = TemporaryDirectory()
        self.host = Host(
            about.name,
            self._api_for,
            mods=[*about.mods, *mods],
            data=about.data,
            api_version=about.api_version,
            mod_list=Path(self._scratch.name, "mod-list.json"),  # The player's choices are not the test's.
            watch=False,
            seed=seed,
            max_dt=float("inf"),
            watchdog=10.0,
        )
        # What is wrong with other mods on this machine is no failure of the one under test.
        self.host.extensions.register(_Listener(self._faults))

    def __call__(self, name: str, /, *, answers: Mapping[str, Any] | None = None, **params: Any) -> Actor:
        __tracebackhide__ = True
        self.check(name)
        is_batch = hasattr(self.host.factory(name), "__hotcue_batch__")
        owner: Any = self.host.world.spawn() if is_batch else next(self._owners)
        key = name if is_batch else owner  # A crowd has one instance, and so one API.
        if key not in self._apis:
            self._apis[key] = StandIn(self.api, answers or {}, lambda: self.host.ref(next(self._owners)))
        self._attaching = key
        handle = self.checked(lambda: self.host.attach(owner, name, **params))
        return Actor(self, handle, self._apis[key])

    def check(self, name: str) -> None:
        """Load a behavior, and raise `Faulted` if it breaks the contract. None of its methods runs."""
        __tracebackhide__ = True
        try:
            problems = self.checked(lambda: self.host.check(name))
        except HotcueError as unknown:
            for problem in self.host.catalog.problems:
                unknown.add_note(str(problem))
            raise
        if problems:
            raise Faulted("\n".join(map(str, problems)))

    def checked(self, step: Callable[[], T]) -> T:
        """Run `step`, and raise `Faulted` for each fault that the host contained."""
        __tracebackhide__ = True
        result = step()
        if self._faults:
            text = "\n".join(
                f"{replace(each, outcome='')}\n{each.traceback}".strip() for each in self._faults
            )
            self._faults.clear()
            hints = (each.hint() for each in self._apis.values() if "NoneType" in text)
            raise Faulted("\n".join([text, *dict.fromkeys(filter(None, hints))]))
        return result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        __tracebackhide__ = True
        with self._scratch:
            self.checked(self.host.close)

    def _api_for(self, owner: object) -> Any:
        return self._apis[owner if isinstance(owner, int) else self._attaching].api


class Actor:
    """One attached behavior. `api` is its stand-in, and `calls` is all that it asked of that, in order."""

    def __init__(self, stage: Stage, handle: Any, stand_in: StandIn) -> None:
        self.host, self.handle, self.api, self.calls = stage.host, handle, stand_in.api, stand_in.calls
        self._stage = stage
        self._edited: dict[Path, str] = {}

    @property
    def instance(self) -> Any:
        return self.handle.instance

    def names(self) -> list[str]:
        """The names of the methods in `calls`."""
        return [name for name, _, _ in self.calls]

    def frames(self, number: int = 1) -> None:
        """Play this many frames, for every behavior on the stage."""
        __tracebackhide__ = True
        for _ in range(number):
            self._stage.checked(lambda: self.host.tick(1 / self._stage.fps))

    def seconds(self, seconds: float) -> None:
        __tracebackhide__ = True
        self.frames(round(seconds * self._stage.fps))

    def send(self, event: str | Event, /, **payload: Any) -> None:
        """Send an event, and play the frame that delivers it."""
        __tracebackhide__ = True
        self.host.send(self.handle.owner, event, **payload)
        self.frames(1)

    def ask(self, event: str | Event, /, **payload: Any) -> Any:
        __tracebackhide__ = True
        return self._stage.checked(lambda: self.host.ask(self.handle.owner, event, **payload))

    def skip(self, to: str | None = None) -> bool:
        """Fast-forward its scripts to their end, or to a mark."""
        __tracebackhide__ = True
        return self._stage.checked(lambda: self.host.skip(self.handle, to))

    def detach(self, reason: str = "detached") -> None:
        __tracebackhide__ = True
        self._stage.checked(lambda: self.host.detach(self.handle, reason))

    def edit(self, old: str, new: str, file: str | None = None) -> None:
        """Swap to the source with `old` replaced by `new`. The file on disk stays as it is.

        `file` names another file of the mod, relative to the behavior's own.
        """
        __tracebackhide__ = True
        path = self.host.source(self.handle.name)
        path = (path.parent / file).resolve() if file else path
        text = self._edited.get(path) or path.read_text("utf-8-sig")
        if text.count(old) != 1:
            raise HotcueError(f"{old!r} must be here once, and is here {text.count(old)} times.", path)
        self._edited[path] = text.replace(old, new)
        self.host.edit(path, self._edited[path])
        self._stage.checked(self.host.reload)


class _Listener:
    def __init__(self, faults: list[Any]) -> None:
        self._faults = faults

    @hookimpl
    def hotcue_fault(self, fault: Any) -> None:
        self._faults.append(fault)
