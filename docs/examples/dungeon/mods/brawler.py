"""Closes in, then guards and strikes in turn. For this game, a frame is one turn of one monster."""

from hotcue import listens, next_frame


class Brawler:
    def Initialize(self, api):
        self.api = api
        self.guarding = False

    async def Run(self):
        while True:
            if self.api.distance() > 1:
                self.api.step(1)
            else:
                self.guarding = True
                self.api.act("raises its guard")
                await next_frame()
                self.guarding = False
                self.api.act("strikes")
            await next_frame()

    @listens("struck")
    def OnEvent(self, event):
        return event.damage - 1 if self.guarding else None


def CreateInstance():
    return Brawler()
