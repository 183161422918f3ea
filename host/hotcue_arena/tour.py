"""Shows a real swap in the terminal, for where no window can be had."""

from pathlib import Path
from tempfile import TemporaryDirectory

from .game import Arena
from .geometry import length
from .state import DT, Input


def show_a_swap() -> None:
    with Arena(watch=False) as stock:
        source = stock.host.source("grunt").read_text("utf-8")
    with TemporaryDirectory() as folder:
        copy = Path(folder, "grunt.py")
        copy.write_text(source, "utf-8")
        with Arena(mods=[copy.parent], watch=False) as arena:
            arena.restart()
            for _ in range(150):
                arena.step(Input())
            print(f"\nNow a live edit, to a temporary copy of the grunt.\nBefore: {_pace(arena)}")
            copy.write_text(source.replace("self.speed * dt", "self.speed * 3 * dt"), "utf-8")
            print("Saved:  `self.speed * dt` is now `self.speed * 3 * dt`")
            arena.host.reload()
            print(f"After:  {_pace(arena)}")


def _pace(arena: Arena) -> str:
    """Play one frame, and describe the oldest enemy's part in it."""
    if not arena.enemies():
        return "no enemy is in the arena"
    enemy = arena.enemies()[0]
    x, y = enemy.x, enemy.y
    arena.step(Input())
    speed = length(enemy.x - x, enemy.y - y) / DT
    return f"grunt {enemy.id} at ({x:.0f}, {y:.0f}) walks {speed:.0f} pixels a second"
