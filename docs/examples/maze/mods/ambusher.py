"""Goes where the player is about to be."""

from hotcue import tunable


class Ambusher:
    lead = tunable(4, min=0, max=12, doc="Tiles ahead of the player")

    def Initialize(self, api):
        self.api = api

    def Run(self):
        self.api.head_for(*self.api.player(ahead=self.lead))


def CreateInstance():
    return Ambusher()
