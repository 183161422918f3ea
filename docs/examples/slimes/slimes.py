"""arcade: its own Slime Invaders example, with the enemies driven by mods/formation.py. Edit that meanwhile.

`python slimes.py 600` plays that many frames as fast as it can, and prints where the slimes got to.
"""

import sys
from pathlib import Path

import arcade
from arcade.examples import slime_invaders as original

from hotcue import GameAPI
from hotcue_host import Host

LASER = ":resources:images/space_shooter/laserRed01.png"


class Slimes(GameAPI):
    """The owner is the whole sprite list, so one behavior drives the formation."""

    def __init__(self, view):
        self._view = view

    def positions(self) -> list[tuple[float, float]]:
        return [slime.position for slime in self._view.enemy_list]

    def width(self) -> float:
        return self._view.width

    def move(self, dx: float, dy: float) -> None:
        self._view.enemy_list.move(dx, dy)

    def fire(self, x: float, y: float, speed: float) -> None:
        laser = arcade.Sprite(LASER, center_x=x, center_y=y, angle=180)
        laser.change_y = -speed / 60
        self._view.enemy_bullet_list.append(laser)


class View(original.GameView):
    def __init__(self):
        super().__init__()
        self.host = Host("slimes", lambda owner: Slimes(self), mods=[Path(__file__).parent / "mods"], seed=0)

    def setup_level_one(self):
        super().setup_level_one()
        self.host.clear()
        self.host.attach(self.enemy_list, "formation")

    def update_enemies(self):
        self.host.tick(1 / 60)  # The original counts in frames.

    def allow_enemies_to_fire(self):
        """The behavior decides that now."""


def main(frames=None):
    window = arcade.Window(original.WINDOW_WIDTH, original.WINDOW_HEIGHT, original.WINDOW_TITLE)
    view = View()
    with view.host:
        view.reset()
        window.show_view(view)
        if not frames:
            return arcade.run()
        for _ in range(frames):
            view.on_update(1 / 60)
        view.on_draw()
        (x, y), lasers = view.enemy_list[0].position, len(view.enemy_bullet_list)
        print(f"first slime at ({x:.0f}, {y:.0f}), {lasers} lasers, {len(view.host.faults)} faults")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
