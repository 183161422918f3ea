"""Follows until it is close, then loses its nerve. As a script, it needs no field to remember that."""

from math import dist

from hotcue import next_frame


class Shy:
    def Initialize(self, api):
        self.api = api

    async def Run(self):
        while True:
            while dist(self.api.position(), self.api.player()) > 3:
                await self.step(self.api.player())
            for _ in range(10):
                await self.step((0, 0))

    async def step(self, goal):
        self.api.head_for(*goal)
        await next_frame()


def CreateInstance():
    return Shy()
