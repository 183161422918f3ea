from hotcue import wait


class Guard:
    speed = 2.0

    def Initialize(self, api):
        self.api = api
        self.hp = 5
        self.heard = set()
        self.luck = api.random.random()
        api.start(self.patrol())

    async def patrol(self):
        for lap in range(1000):
            await wait(0.5)
            self.api.move(lap * self.api.random.random())

    def Run(self, dt):
        self.api.move(self.speed * dt)

    def OnEvent(self, event):
        self.heard.add(event.name)
        if event.name == "hit":
            self.hp -= event.damage


def CreateInstance():
    return Guard()
