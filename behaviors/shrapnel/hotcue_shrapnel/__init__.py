"""Shrapnel rolls close, lights its fuse and bursts. It also bursts when shot, so shoot it from afar."""

from hotcue import tunable
from hotcue_arena_api import ArenaAPI

API_VERSION = ">=1.0,<2"


class Shrapnel:
    speed = tunable(150.0, min=0, max=600, step=5, doc="Pixels a second")
    trigger = tunable(130.0, min=0, max=500, step=10, doc="How near the player lights the fuse")
    fuse = tunable(0.7, min=0, max=3, step=0.1, doc="Seconds from then to the burst")
    shards = tunable(10, min=1, max=60, step=1, doc="Shots in the burst")

    def Initialize(self, api: ArenaAPI) -> None:
        self.api = api
        self.lit = False

    def Run(self, dt: float) -> None:
        if self.lit:
            return
        self.api.chase(self.speed * dt)
        if self.api.player_distance() < self.trigger:
            self.lit = True
            self.api.pose("windup")
            self.api.after(self.fuse, self.api.die)

    def Shutdown(self, reason: str) -> None:
        if reason == "killed":  # Not when the round restarts or the game closes.
            first = self.api.random.uniform(0, 360)
            for shard in range(self.shards):
                self.api.shoot(first + shard * 360 / self.shards)
            self.api.shake(5)


def CreateInstance() -> Shrapnel:
    return Shrapnel()
