"""A small game with objects, input and state of its own. version-1.replay is a recording of it."""

from dataclasses import dataclass

from hotcue import GameAPI
from hotcue_host import Host


@dataclass
class Keys:
    push: float = 0.0
    punch: bool = False


class Sprite:
    def __init__(self, id):
        self.id, self.x = id, 0.0


class Body(GameAPI):
    def __init__(self, sprite):
        self._sprite = sprite

    def move(self, dx):
        self._sprite.x += dx


class Yard:
    def __init__(self, seed, mods, guards=2, **options):
        self.host = host = Host("yard", Body, mods=mods, seed=seed, watch=False, **options)
        self.sprites = {id: Sprite(id) for id in range(7, 7 + guards)}
        host.saves.key, host.saves.owners = (lambda sprite: sprite.id), self.sprites
        host.saves.register(Keys)
        host.saves.part("places", lambda: [sprite.x for sprite in self.sprites.values()], self._place)
        self.step = host.recorded(self._step)
        for sprite in self.sprites.values():
            host.attach(sprite, "guard")

    def _place(self, places):
        return lambda: [
            setattr(sprite, "x", x) for sprite, x in zip(self.sprites.values(), places, strict=True)
        ]

    def _step(self, dt, keys):
        if not self.host.paused:
            self.sprites[7].x += keys.push * dt
        if keys.punch:
            self.host.send(self.sprites[7], "hit", damage=1)
        self.host.tick(dt)


def headless(seed, mods, guards=2):
    return Yard(seed, mods, guards).host
