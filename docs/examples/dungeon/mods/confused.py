"""Stands in for a monster's own mind for three of its turns."""


class Confused:
    turns = 3

    def Initialize(self, api):
        self.api = api

    def Run(self):
        self.api.act("reels")
        self.api.step(self.api.random.choice((-1, 1)))
        self.turns -= 1
        if not self.turns:
            self.api.detach()


def CreateInstance():
    return Confused()
