"""Marches from wall to wall, faster as it thins out. The slimes in front shoot."""

from hotcue import tunable


class Formation:
    speed = tunable(120.0, min=0, max=600, doc="Pixels a second, at full strength")
    drop = tunable(30.0, min=0, max=100, doc="Pixels down at each wall")

    def Initialize(self, api):
        self.api = api
        self.direction = -1
        self.strength = len(api.positions())
        api.after(0.8, self.shoot, repeat=True)

    def Run(self, dt):
        across = [x for x, _ in self.api.positions()]
        room = min(across) if self.direction < 0 else self.api.width() - max(across)
        if room < 60:
            self.direction = -self.direction
            self.api.move(0, -self.drop)
        haste = 2 - len(across) / self.strength
        self.api.move(self.direction * self.speed * haste * dt, 0)

    def shoot(self):
        slimes = self.api.positions()
        column, _ = self.api.random.choice(slimes)
        self.api.fire(column, min(y for x, y in slimes if abs(x - column) < 1) - 60, speed=300)


def CreateInstance():
    return Formation()
