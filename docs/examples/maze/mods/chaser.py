"""Goes straight for the player."""


class Chaser:
    def Initialize(self, api):
        self.api = api

    def Run(self):
        self.api.head_for(*self.api.player())


def CreateInstance():
    return Chaser()
