"""Wanders, shies from the dog, and bolts when it barks."""

from pygame import Vector2

from hotcue import listens, tunable


class Grazer:
    speed = tunable(30.0, min=0, max=300, doc="Pixels a second while grazing")
    wariness = tunable(110.0, min=0, max=400, doc="How near the dog may come")

    def Initialize(self, api):
        self.api = api
        self.heading = Vector2(1, 0).rotate(api.random.uniform(0, 360))
        self.fright = 0.0

    def Run(self, dt):
        away = self.api.from_dog()
        if 0 < away.length() < self.wariness * (1 + self.fright):
            self.heading = away.normalize()
            self.fright = max(self.fright, 0.5)
        self.heading.rotate_ip(self.api.random.uniform(-300, 300) * dt)
        self.api.move(self.heading * self.speed * (1 + 6 * self.fright) * dt)
        self.fright = max(0.0, self.fright - dt)

    @listens("bark")
    def OnEvent(self, event):
        self.fright = 1.5


def CreateInstance():
    return Grazer()
