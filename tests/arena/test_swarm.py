"""`hotcue demo --swarm`, headless and in a real window."""

import os
import re
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from threading import Timer

import numpy as np

from hotcue_arena.swarm import GLOW

STOCK = Path(__file__).parents[2] / "behaviors/swarm/hotcue_swarm/__init__.py"
FLOOR = (0x0D, 0x12, 0x24)
LAST_LINE = "crowd.y += crowd.vy * dt\n"
NOTE = (
    "        self.noted = [column.copy() for column in (crowd.x, crowd.y, crowd.vx, crowd.vy, crowd.orbit)]\n"
)
COMPARE = """        if not crowd.age.any():
            now = crowd.x, crowd.y, crowd.vx, crowd.vy, crowd.orbit
            print("kept", len(crowd), all(map(np.array_equal, now, self.noted)), crowd.vx.all())
        crowd.age += 1
        self.lure = (1100.0, 300.0)
"""


def test_headless_runs_are_the_same(python):
    command = "-m hotcue_host.cli demo --headless --frames 30 --swarm 5000"
    first, second = (python(*command.split()) for _ in range(2))
    assert first == second
    assert "faults: 0\nswarm: 5,000 agents" in first


def test_a_new_rule_and_column_reach_a_live_crowd_that_keeps_its_state(need, display, tmp_path):
    need(find_spec("pygame"), "pygame-ce")
    source, mod = STOCK.read_text("utf-8").replace(LAST_LINE, LAST_LINE + NOTE), tmp_path / "mods/swarm.py"
    mod.parent.mkdir()
    mod.write_text(source, "utf-8")

    def wait_for(condition):
        while not condition():
            assert demo.poll() is None, demo.stdout.read()
            time.sleep(0.05)

    def agents_on_screen():
        """How many show in the left and the right half."""
        pixels = np.frombuffer((tmp_path / "Xvfb_screen0").read_bytes()[-1280 * 720 * 4 :], np.uint8)
        lit = (pixels.reshape(720, 2, 640, 4)[..., 2::-1] == np.add(FLOOR, GLOW)).all(-1)
        return lit.sum((0, 2))

    with subprocess.Popen(
        [sys.executable, "-um", "hotcue_host.cli", "demo", "--mods", "mods", "--swarm", "100000"],
        cwd=tmp_path,
        env=os.environ | display,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as demo:
        (patience := Timer(120, demo.kill)).start()
        try:
            wait_for(lambda: agents_on_screen()[0] > 10_000)
            edited = source.replace("crowd = self.crowd\n", "crowd = self.crowd\n" + COMPARE)
            edited = edited.replace("orbit=200.0", "orbit=200.0, age=0").replace("* crowd.speed", "* 2000")
            mod.write_text(edited.replace("tunable(1.0, min=-3", "tunable(0.0, min=-3"), "utf-8")
            told = next(line for line in demo.stdout if re.match("kept|.*Error", line))
            assert told == "kept 100000 True True\n"
            wait_for(lambda: (halves := agents_on_screen())[1] > 5 * halves[0] + 1000)
        finally:
            patience.cancel()
            demo.kill()
