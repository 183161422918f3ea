"""Closes the trap from the side opposite the red ghost."""


class Flanker:
    def Initialize(self, api):
        self.api = api

    def Run(self):
        x, y = self.api.player(ahead=2)
        partner_x, partner_y = self.api.position("red")
        self.api.head_for(2 * x - partner_x, 2 * y - partner_y)


def CreateInstance():
    return Flanker()
