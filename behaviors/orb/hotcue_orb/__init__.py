"""The orb circles the player at a distance, and shoots. Moving is `Run`; shooting is a script beside it."""

from hotcue import tunable, until, wait
from hotcue_arena_api import ArenaAPI, polar

API_VERSION = ">=1.0,<2"


class Orb:
    speed = tunable(90.0, min=0, max=600, step=5, doc="Pixels a second")
    distance = tunable(290.0, min=50, max=700, step=10, doc="How far from the player it stays")
    reload_time = tunable(1.7, min=0.1, max=6, step=0.1, doc="Seconds between volleys")
    shots = tunable(1, min=1, max=12, step=1, doc="Shots in a volley")

    def Initialize(self, api: ArenaAPI) -> None:
        self.api = api
        self.turn = api.random.choice((-90, 90))
        api.start(self.keep_shooting())

    def Run(self, dt: float) -> None:
        api, step = self.api, self.speed * dt
        gap = api.player_distance() - self.distance
        if gap > 40 or not api.sees_player():
            api.chase(step)
            return
        api.face(api.player_angle())
        heading = api.player_angle() + (180 if gap < -40 else self.turn)
        if not api.move(*polar(heading, step)):
            self.turn = -self.turn

    async def keep_shooting(self) -> None:
        while True:
            await wait(self.reload_time * self.api.random.uniform(0.7, 1.3))
            await until(self.api.sees_player)
            self.api.pose("windup")
            await wait(0.4)
            for _ in range(self.shots):
                self.api.shoot(self.api.player_angle())
                await wait(0.12)
            self.api.pose("idle")


def CreateInstance() -> Orb:
    return Orb()
