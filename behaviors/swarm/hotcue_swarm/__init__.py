"""A swarm circles a lure and keeps out of its own way. One instance steers every agent, a column at a time.

Change a number or a rule while `hotcue demo --swarm 100000` plays, and save.
"""

import numpy as np
from numpy.typing import NDArray

from hotcue import Crowd, Event, GameAPI, batch, listens, tunable

Column = NDArray[np.float32]
GRID = 256  # Cells along each side of the map of how crowded places are. It wraps around.


class Swarm:
    swirl = tunable(1.0, min=-3, max=3, step=0.1, doc="How strongly agents circle, and which way")
    pull = tunable(1.0, min=0, max=5, step=0.1, doc="How strongly each seeks its own orbit")
    shyness = tunable(0.5, min=0, max=5, step=0.1, doc="How strongly agents leave crowded places")
    agility = tunable(2.5, min=0, max=20, step=0.5, doc="How quickly they turn")
    elbow_room = tunable(12.0, min=2, max=100, step=1, doc="Pixels over which crowding is felt")

    def Initialize(self, api: GameAPI) -> None:
        self.crowd = Crowd.of(api)
        self.lure = (0.0, 0.0)

    def Run(self, dt: float) -> None:
        crowd = self.crowd
        to_x, to_y = self.lure[0] - crowd.x, self.lure[1] - crowd.y
        distance = np.sqrt(to_x * to_x + to_y * to_y) + 1
        to_x /= distance
        to_y /= distance
        inward = np.clip(distance / crowd.orbit - 1, -1, 1) * self.pull
        away_x, away_y = self.away_from_crowding()

        want_x = (to_x * inward + to_y * self.swirl + away_x) * crowd.speed
        want_y = (to_y * inward - to_x * self.swirl + away_y) * crowd.speed
        turn = min(1.0, self.agility * dt)
        crowd.vx += (want_x - crowd.vx) * turn
        crowd.vy += (want_y - crowd.vy) * turn
        crowd.x += crowd.vx * dt
        crowd.y += crowd.vy * dt

    def away_from_crowding(self) -> tuple[Column, Column]:
        """Counting agents by cell costs the same however close they are, unlike listing their pairs."""
        column = np.floor(self.crowd.x / self.elbow_room).astype(np.intp) & (GRID - 1)
        row = np.floor(self.crowd.y / self.elbow_room).astype(np.intp) & (GRID - 1)
        cell = row * GRID + column
        counts = np.bincount(cell, minlength=GRID * GRID).astype(np.float32).reshape(GRID, GRID)
        pressure = np.log1p(counts) * self.shyness
        slope_x = np.roll(pressure, 1, axis=1) - np.roll(pressure, -1, axis=1)
        slope_y = np.roll(pressure, 1, axis=0) - np.roll(pressure, -1, axis=0)
        return slope_x.take(cell), slope_y.take(cell)

    @listens("lure")
    def OnEvent(self, event: Event) -> None:
        self.lure = (float(event.x), float(event.y))


@batch(x=0.0, y=0.0, vx=0.0, vy=0.0, speed=100.0, orbit=200.0)
def CreateInstance() -> Swarm:
    return Swarm()
