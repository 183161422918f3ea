"""The harmless crowd of `--swarm N`. behaviors/swarm steers it; this spawns it and draws it."""

from __future__ import annotations

from typing import Any

import numpy as np

from hotcue_host import Host
from hotcue_host.errors import HotcueError

GLOW = (22, 58, 84)
"""What an agent adds to its pixel: red, green and blue."""


class Swarm:
    def __init__(self, host: Host, count: int, size: tuple[float, float], seed: int) -> None:
        self._host, self._size = host, size
        random = np.random.default_rng(abs(seed))
        x, y, orbit = random.random((3, count))
        orbit = min(size) * (0.14 + 0.5 * orbit)
        host.world.spawn_many("swarms/mote", count, x=x * size[0], y=y * size[1], orbit=orbit)

    def follow(self, x: float, y: float) -> None:
        self._host.emit("lure", x=x, y=y)

    def _places(self) -> tuple[Any, Any]:
        # A mod may replace the behavior with one that is no batch, or has other columns.
        try:
            crowd = self._host.world.crowd("swarm")
            return crowd.x, crowd.y
        except (AttributeError, HotcueError):
            return np.zeros(0), np.zeros(0)

    def draw(self, pixels: Any, scale: float = 1.0, offset: tuple[float, float] = (0, 0)) -> None:
        """Brighten the pixel under each agent on the floor. `pixels` is indexed by x, y and colour."""
        x, y = self._places()
        across, down = x * scale + offset[0], y * scale + offset[1]
        on_floor = (x >= 0) & (x < self._size[0]) & (y >= 0) & (y < self._size[1])
        on_screen = (across >= 0) & (across < pixels.shape[0]) & (down >= 0) & (down < pixels.shape[1])
        shown = np.flatnonzero(on_floor & on_screen)
        at = across[shown].astype(np.intp), down[shown].astype(np.intp)
        for colour, glow in enumerate(GLOW):
            plane = pixels[:, :, colour]
            plane[at] = np.minimum(plane[at], 255 - glow) + glow

    def summary(self) -> str:
        x, y = self._places()
        centre = f", centred on ({x.mean(dtype=float):.1f}, {y.mean(dtype=float):.1f})" if len(x) else ""
        return f"swarm: {len(x):,} agents{centre}"
