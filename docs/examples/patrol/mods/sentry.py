"""Walks a square. Move a corner that it has not reached yet, and save."""

from hotcue import listens, tween, wait
from hotcue.easing import ease_in, ease_out


class Sentry:
    def Initialize(self, api):
        self.api = api

    async def Run(self):
        while True:
            await self.api.walk_to(6, -6)
            await self.api.walk_to(6, 6)
            await wait(1)
            await self.api.walk_to(-6, 6)
            await self.api.walk_to(-6, -6, speed=8)

    @listens("startled")
    def OnEvent(self, event):
        self.api.start(self.jump())

    async def jump(self):
        await tween(self.api.set_height, 0.0, 3.0, 0.3, ease_out)
        await tween(self.api.set_height, 3.0, 0.0, 0.3, ease_in)


def CreateInstance():
    return Sentry()
