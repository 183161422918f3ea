"""The boss. Its fight reads from top to bottom, and can be edited in mid-charge."""

from hotcue import mark, next_frame, tunable, wait
from hotcue_arena_api import ArenaAPI, polar

API_VERSION = ">=1.0,<2"


class Rhino:
    speed = tunable(560.0, min=100, max=1500, step=20, doc="Pixels a second in a charge")
    damage = tunable(25.0, min=0, max=100, step=1, doc="Health that a charge takes")
    daze_time = tunable(1.3, min=0, max=5, step=0.1, doc="Seconds it is dazed by a wall")

    def Initialize(self, api: ArenaAPI) -> None:
        self.api = api

    async def Run(self) -> None:
        api = self.api
        await api.walk_to(*api.place("centre"), speed=220)

        await mark("charging")
        while api.health() > 0.66:
            await self.charge(warning=0.9)

        await mark("calling for help")
        api.tint("#ff9d3c")
        while api.health() > 0.33:
            for door in ("west", "east"):
                api.spawn("grunt", api.place(door))
            await self.stomp(rings=2)
            await self.charge(warning=0.7)

        await mark("enraged")
        api.tint("#ff3c50")
        while True:
            await self.stomp(rings=4)
            for _ in range(2):
                await self.charge(warning=0.45)

    async def charge(self, warning: float) -> None:
        api = self.api
        while not api.sees_player():
            api.chase(3)
            await next_frame()
        angle = api.player_angle()
        api.face(angle)
        api.pose("windup")
        await wait(warning)
        api.pose("attack")
        last = api.time
        while api.move(*polar(angle, self.speed * (api.time - last))):
            if api.player_distance() < 62:
                api.strike(62, self.damage, arc=360)
            last = api.time
            await next_frame()
        api.shake(12)
        api.pose("stunned")
        await wait(self.daze_time)
        api.pose("idle")

    async def stomp(self, rings: int) -> None:
        for ring in range(rings):
            await wait(0.45)
            self.api.shake(6)
            for shot in range(16):
                self.api.shoot((shot + ring / 2) * 360 / 16)


def CreateInstance() -> Rhino:
    return Rhino()
