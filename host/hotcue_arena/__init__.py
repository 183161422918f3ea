"""The reference game, a twin-stick arena. `game.Arena` is the simulation, and `window` shows it."""

from pathlib import Path

from hotcue_arena_api import VERSION

DATA = Path(__file__).parent / "data"
LARGEST_SWARM = 10_000_000
ABOUT = {
    "api": "hotcue_arena_api:ArenaAPI",
    "api-version": VERSION,
    "data": [DATA],
    "headless": "hotcue_arena.game:headless",
}
