"""By turns, with no engine: monsters come down a corridor, each at its own pace. Edit mods/ between turns.

Type a command a line: `hit`, `confuse` or `wait`. `python dungeon.py wait hit` takes them as arguments.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

from hotcue import GameAPI
from hotcue_host import Host


@dataclass
class Monster:
    name: str
    distance: int
    pace: int  # Its turns for each of the hero's.
    health: int


class Body(GameAPI):
    def __init__(self, monster):
        self._monster = monster

    def distance(self) -> int:
        return self._monster.distance

    def step(self, closer: int) -> None:
        self._monster.distance = max(1, self._monster.distance - closer)

    def act(self, what: str) -> None:
        print(f"The {self._monster.name} {what}.")


def main(commands):
    monsters = [Monster("bat", 7, pace=2, health=2), Monster("ogre", 5, pace=1, health=9)]
    mods = [Path(__file__).parent / "mods"]
    with Host("dungeon", Body, mods=mods, alive=lambda monster: monster.health > 0, seed=0) as host:
        for monster in monsters:
            host.attach(monster, "brawler")
        for command in map(str.strip, commands):
            host.reload()
            target = min(monsters, key=lambda monster: monster.distance)
            if command == "hit" and target.distance == 1:
                # A behavior may answer with less damage.
                answer = host.ask(target, "struck", damage=3)
                target.health -= 3 if answer is None else answer
            elif command == "confuse" and len(host.handles(target)) == 1:
                host.handles(target)[0].suspend()
                host.attach(target, "confused")
            monsters = [monster for monster in monsters if monster.health > 0]
            for monster in monsters:
                for _ in range(monster.pace):
                    host.tick_owner(monster)
                    if len(minds := host.handles(monster)) == 1:
                        minds[0].resume()
            print(
                ">",
                ", ".join(f"{m.name} {m.distance} away, health {m.health}" for m in monsters) or "You win.",
            )
            if not monsters:
                break


if __name__ == "__main__":
    main(sys.argv[1:] or sys.stdin)
