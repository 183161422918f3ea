"""A maze chase: a second game on the same host. It goes by turns, and keeps its own objects.

python maze.py            a window (needs pygame-ce); the arrow keys steer
python maze.py 200        no window: 200 turns at random, then the board as text

Edit a ghost in mods/, or the maze in data/, while it plays.
"""

import random
import sys
from dataclasses import dataclass
from functools import partial
from math import dist
from pathlib import Path

from hotcue import GameAPI
from hotcue_host import Host

HERE = Path(__file__).parent
WAYS = UP, LEFT, DOWN, RIGHT = (0, -1), (-1, 0), (0, 1), (1, 0)
TILE = 40


@dataclass
class Walker:
    at: tuple[int, int]
    way: tuple[int, int] = UP
    color: str = "#ffd45c"

    def ahead(self, way, tiles=1):
        return self.at[0] + way[0] * tiles, self.at[1] + way[1] * tiles


class GhostAPI(GameAPI):
    def __init__(self, game, ghost):
        self._game, self._ghost = game, ghost

    def position(self, ghost: str | None = None) -> tuple[int, int]:
        """The tile of this ghost, or of another by name."""
        return (self._game.ghosts[ghost] if ghost else self._ghost).at

    def player(self, ahead: int = 0) -> tuple[int, int]:
        """The player's tile, or one that far in front of it."""
        return self._game.player.ahead(self._game.player.way, ahead)

    def head_for(self, x: int, y: int) -> None:
        """Step to the open tile nearest (x, y)."""
        ghost = self._ghost
        self._game.walk(ghost, min(self._game.ways(ghost), key=lambda way: dist(ghost.ahead(way), (x, y))))


class Game:
    def __init__(self):
        self.host = Host("maze", partial(GhostAPI, self), mods=[HERE / "mods"], data=[HERE / "data"], seed=0)
        self.eaten, self.score, self.caught = set(), 0, 0
        self.line_up()

    def line_up(self):
        self.host.clear()
        self.player, self.ghosts, self.turns = Walker(self.host.data["mazes", "first"]["start"]), {}, 0
        for name, row in self.host.data.table("ghosts").items():
            self.ghosts[name] = Walker((row["x"], row["y"]), color=row["color"])
            self.host.attach(self.ghosts[name], row["behavior"])

    def tiles(self):
        rows = self.host.data["mazes", "first"]["rows"]
        tiles = {(x, y): tile for y, row in enumerate(rows) for x, tile in enumerate(row)}
        return {at: " " if tile == "." and at in self.eaten else tile for at, tile in tiles.items()}

    def ways(self, walker):
        """The ways on. Turning back is for dead ends."""
        tiles, back = self.tiles(), (-walker.way[0], -walker.way[1])
        return [way for way in WAYS if way != back and tiles.get(walker.ahead(way), "#") != "#"] or [back]

    def walk(self, walker, way):
        is_open = self.tiles().get(walker.ahead(way), "#") != "#"
        if is_open:
            walker.at, walker.way = walker.ahead(way), way
        return is_open

    def turn(self, way):
        if not self.walk(self.player, way):
            self.walk(self.player, self.player.way)
        self.score += self.tiles().get(self.player.at) == "."
        self.eaten.add(self.player.at)
        self.turns += 1
        if not self.is_caught() and self.turns % 4:  # The ghosts rest one turn in four.
            self.host.tick()
        if self.is_caught():
            self.caught += 1
            self.line_up()
        elif "." not in self.tiles().values():
            self.eaten.clear()
            self.line_up()

    def is_caught(self):
        return any(ghost.at == self.player.at for ghost in self.ghosts.values())

    def status(self):
        return f"score {self.score}, caught {self.caught}, faults {len(self.host.faults)}"


def play_as_text(game, turns):
    dice = random.Random(0)
    for _ in range(turns):
        game.turn(dice.choice(game.ways(game.player)))
    board = game.tiles() | {game.player.at: "@"} | {g.at: name[0].upper() for name, g in game.ghosts.items()}
    for row in sorted({y for _, y in board}):
        print("".join(tile for (_, y), tile in board.items() if y == row))
    print(game.status())


def play_in_window(game):
    import pygame

    keys = {pygame.K_UP: UP, pygame.K_LEFT: LEFT, pygame.K_DOWN: DOWN, pygame.K_RIGHT: RIGHT}
    screen = pygame.display.set_mode([(side + 1) * TILE for side in max(game.tiles())])
    clock, way = pygame.Clock(), LEFT

    def square(at):
        return pygame.Rect(at[0] * TILE, at[1] * TILE, TILE, TILE)

    while not pygame.event.get(pygame.QUIT):
        for event in pygame.event.get(exclude=pygame.QUIT):
            way = keys.get(event.key, way) if event.type == pygame.KEYDOWN else way
        game.turn(way)
        screen.fill("#070912")
        for at, tile in game.tiles().items():
            if tile == "#":
                pygame.draw.rect(screen, "#27356b", square(at).inflate(-4, -4), border_radius=6)
            elif tile == ".":
                pygame.draw.aacircle(screen, "#e9eeff", square(at).center, 3)
        pygame.draw.aacircle(screen, game.player.color, square(game.player.at).center, 15)
        for ghost in game.ghosts.values():
            pygame.draw.rect(screen, ghost.color, square(ghost.at).inflate(-10, -10), 0, 3, 15, 15)
        pygame.display.set_caption(f"Maze chase: {game.status()}")
        pygame.display.flip()
        clock.tick(7)


if __name__ == "__main__":
    game = Game()
    with game.host:
        if sys.argv[1:]:
            play_as_text(game, int(sys.argv[1]))
        else:
            play_in_window(game)
