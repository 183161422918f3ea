"""pygame-ce: herd the sheep into the pen with the mouse, and click to bark. Edit mods/grazer.py meanwhile.

`python sheep.py 600` plays that many frames as fast as it can, and prints the score.
"""

import sys
from itertools import count
from pathlib import Path

import pygame
from pygame import Rect, Vector2

from hotcue import GameAPI
from hotcue_host import Host

FIELD, PEN = Rect(0, 0, 800, 500), Rect(620, 170, 180, 160)


class Sheep(pygame.sprite.Sprite):
    def __init__(self, at, flock):
        super().__init__(flock)
        self.image = pygame.Surface((24, 24), pygame.SRCALPHA)
        self.rect = self.image.get_frect(center=at)
        pygame.draw.aacircle(self.image, "ivory", (12, 12), 11)


class Body(GameAPI):
    def __init__(self, sheep):
        self._sheep = sheep

    def from_dog(self) -> Vector2:
        return Vector2(self._sheep.rect.center) - pygame.mouse.get_pos()

    def move(self, step: Vector2) -> None:
        self._sheep.rect = self._sheep.rect.move(step).clamp(FIELD)


def main(frames=None):
    screen, clock, flock = pygame.display.set_mode(FIELD.size), pygame.Clock(), pygame.sprite.Group()
    # `alive` detaches a sprite's behaviors when it is killed, wherever the game does that.
    with Host("sheep", Body, mods=[Path(__file__).parent / "mods"], alive=Sheep.alive, seed=0) as host:
        for index in range(12):
            host.attach(Sheep((200 + 35 * index, 130 + 60 * (index % 4)), flock), "grazer")
        for _ in range(frames) if frames else count():
            for event in pygame.event.get():
                if event.type == pygame.QUIT:
                    return
                if event.type == pygame.MOUSEBUTTONDOWN:
                    host.emit("bark")
            host.tick(1 / 60 if frames else clock.tick(60) / 1000)
            for sheep in flock:
                if PEN.contains(sheep.rect):
                    sheep.kill()
            screen.fill("darkolivegreen")
            screen.fill("tan4", PEN)
            flock.draw(screen)
            pygame.display.flip()
        print(f"{len(flock)} sheep at large, {len(host.handles())} behaviors, {len(host.faults)} faults")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
