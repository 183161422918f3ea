"""The controls of game time."""

from __future__ import annotations

import ast
from collections.abc import Generator
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from ..errors import HotcueError
from .activity import Frames
from .owners import Owners
from .showing import Json

if TYPE_CHECKING:
    from ..host import Host
    from ..replay.rewind import Rewind
    from ..runtime.handle import Handle

Scale = Annotated[float, Meta(ge=0, le=16)]
Steps = Annotated[int, Meta(ge=1, le=600)]
Seconds = Annotated[float, Meta(gt=0, le=3600)]


class Clock:
    def __init__(self, host: Host, owners: Owners, frames: Frames) -> None:
        self._host, self._owners, self._frames = host, owners, frames

    def set(self, paused: bool | None = None, scale: Scale | None = None) -> None:
        host = self._host
        host.paused = host.paused if paused is None else paused
        host.time_scale = host.time_scale if scale is None else scale

    def step(self, frames: Steps = 1) -> Generator[None, None, None]:
        self._host.paused = True
        for _ in range(frames):
            yield
            self._frames.begin()
            self._host.step()

    def rewind(self, seconds: Seconds) -> None:
        self._rewind().back(seconds)

    def loop(self, seconds: Seconds | None = None) -> None:
        """Play the last `seconds` over and over, or without them stop that."""
        if seconds:
            self._rewind().loop(seconds)
        else:
            self._rewind().stop()

    def _rewind(self) -> Rewind:
        if self._host.rewind is None:
            raise HotcueError("this game has not switched rewind on. It needs Host(rewind=True)")
        return self._host.rewind

    def scenes(self) -> Generator[None, None, Json]:
        """What might be a cutscene: a script with an end, on one of the first few owners of its behavior."""
        found = []
        behaviors = map(self._host.library.get, self._host.timings())
        for handle in [handle for behavior in behaviors for handle in islice(behavior.handles, 3)]:
            yield
            if handle.state == "running" and handle.scenes() and not _is_endless(handle):
                found.append(self._owners.mention(handle.owner) | {"behavior": handle.name})
        return {"scenes": found}

    def skip(self, key: str, behavior: str) -> Json:
        if _is_endless(handle := self._owners.handle(key, behavior)):
            raise HotcueError(f"{behavior} is in a loop that never ends, so there is no end to skip to")
        return {"finished": self._host.skip(handle)}


def _is_endless(handle: Handle) -> bool:
    """Skipping such a script would play ten minutes of its shots and shouts in one frame."""
    trees = {each.filename: each.tree for layer in handle.layers for each in layer.blueprint.sources}
    for file, line, _ in (frame for script in handle.scenes() for frame in script.stack):
        for node in ast.walk(trees[file]) if file in trees else ():
            if isinstance(node, ast.While) and isinstance(node.test, ast.Constant):
                ends = any(isinstance(inner, ast.Break | ast.Return) for inner in ast.walk(node))
                if node.lineno <= line <= (node.end_lineno or 0) and not ends:
                    return True
    return False
