"""The grunt chases, winds up, swings and recovers. Change a number while the arena plays, and save."""

from hotcue import Event, listens, tunable
from hotcue_arena_api import ArenaAPI, Hit, Pose

API_VERSION = ">=1.0,<2"


class Grunt:
    speed = tunable(115.0, min=0, max=600, step=5, doc="Pixels a second")
    reach = tunable(62.0, min=20, max=300, step=2, doc="How far the swing carries")
    damage = tunable(12.0, min=0, max=100, step=1, doc="Health that a swing takes")
    windup_time = tunable(0.35, min=0, max=2, step=0.05, doc="Seconds of warning before the swing")
    recover_time = tunable(0.6, min=0, max=3, step=0.05, doc="Seconds of rest after it")

    def Initialize(self, api: ArenaAPI) -> None:
        self.api = api
        self.state = "chase"
        self.timer = 0.0
        self.swings = 0

    def Run(self, dt: float) -> None:
        self.timer -= dt
        if self.state == "chase":
            self.api.chase(self.speed * dt)
            if self.api.player_distance() < self.reach * 0.8:
                self.enter("windup", "windup", self.windup_time)
        elif self.timer > 0:
            return
        elif self.state == "windup":
            self.api.strike(self.reach, self.damage)
            self.swings += 1
            self.enter("swing", "attack", 0.12)
        elif self.state == "swing":
            self.enter("recover", "stunned", self.recover_time)
        else:
            self.enter("chase", "idle", 0.0)

    @listens(Hit)
    def OnEvent(self, event: Event) -> None:
        if self.state == "windup":  # A quick shot spoils the swing.
            self.enter("recover", "stunned", self.recover_time / 2)

    def enter(self, state: str, pose: Pose, seconds: float) -> None:
        self.state, self.timer = state, seconds
        self.api.pose(pose)


def CreateInstance() -> Grunt:
    return Grunt()
