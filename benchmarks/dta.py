"""DTA beside Python: a chase behavior on a real host, and reading as files grow."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from hotcue import GameAPI
from hotcue_host import Host, dta

from .harness import Row, side_by_side

AGENTS = 10_000

CHASE = {
    "chase.py": """
from math import sqrt

class Chase:
    def __init__(self):
        self.speed = 40.0

    def Initialize(self, api):
        self.api = api

    def Run(self, dt):
        api = self.api
        x, y = api.position()
        to_x, to_y = api.target()
        dx, dy = to_x - x, to_y - y
        distance = sqrt(dx * dx + dy * dy)
        if distance > 1.0:
            step = self.speed * dt / distance
            api.move(dx * step, dy * step)

def CreateInstance():
    return Chase()
""",
    "chase.dta": """
(speed 40.0)

(Run ($dt)
   {do ($at {position}) ($to {target})
       ($dx {- {elem $to 0} {elem $at 0}})
       ($dy {- {elem $to 1} {elem $at 1}})
       ($distance {sqrt {+ {* $dx $dx} {* $dy $dy}}})
      {if {> $distance 1.0}
         {do ($step {/ {* [speed] $dt} $distance})
            {move {* $dx $step} {* $dy $step}}}}})
""",
}


class Body(GameAPI):
    def __init__(self, at: list[float]) -> None:
        self._at = at

    def position(self) -> tuple[float, float]:
        return self._at[0], self._at[1]

    def target(self) -> tuple[float, float]:
        return 5000.0, -3000.0

    def move(self, dx: float, dy: float) -> None:
        self._at[0] += dx
        self._at[1] += dy


def chase() -> Row:
    ticks, sums = {}, {}
    with ExitStack() as stack:
        for contender, file in (("hotcue", "chase.dta"), ("Python", "chase.py")):
            mods = Path(stack.enter_context(TemporaryDirectory()))
            (mods / file).write_text(CHASE[file])
            host = stack.enter_context(Host("bench", Body, mods=[mods], watch=False, raise_faults=True))
            agents = [[float(number), 0.0] for number in range(AGENTS)]
            for agent in agents:
                host.attach(agent, "chase")
            ticks[contender] = lambda host=host: host.tick(1 / 60)
            sums[contender] = lambda agents=agents: sum(map(sum, agents))
        figures = side_by_side(ticks, AGENTS, rounds=80, checksums=sums)
    return Row(f"Tick {AGENTS:,} chasing behaviors written in DTA", "ns each", figures, {"Python": 2.0})


def reading() -> Row:
    def songs(count: int) -> str:
        entry = '(song{0} (name "Song {0}") (year {0}) (pans (-1.0 1.0 0.5)) #merge BASE) ; A comment.\n'
        return "#define BASE ((genre rock))\n" + "".join(map(entry.format, range(count)))

    small, large = songs(1_000), songs(16_000)
    table = '[song{0}]\nname = "Song {0}"\nyear = {0}\npans = [-1.0, 1.0, 0.5]\ngenre = "rock" # A comment.\n'
    toml = "".join(map(table.format, range(16_000)))
    contenders = {
        "hotcue": lambda: dta.parse(large),
        "16 files of 1,000": lambda: [dta.parse(small) for _ in range(16)],
        "tomllib": lambda: tomllib.loads(toml),
    }
    figures = side_by_side(contenders, 16_000, rounds=3)
    return Row("Read one DTA file of 16,000 entries", "ns an entry", figures, {"16 files of 1,000": 1.25})


def rows() -> Iterable[Row]:
    yield chase()
    yield reading()
