import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

KERNEL = """
import numba
from hotcue import Crowd, batch
from rules import STEP

@numba.njit
def rows(count):
    for row in range(count):
        yield row

@numba.njit(cache=True)
def move(x):
    for row in rows(len(x)):
        x[row] += STEP

class Kernel:
    def Initialize(self, api):
        self.crowd = Crowd.of(api)

    def Run(self):
        move(self.crowd.x)

@batch(x=0.0)
def CreateInstance():
    return Kernel()
"""
GAME = """
import sys
from pathlib import Path
from hotcue import GameAPI
from hotcue_host import Host

with Host("test", lambda owner: GameAPI(), mods="mods", watch=False, watchdog=0.1) as host:
    agent = host.world.spawn()
    host.attach(agent, "kernel")
    host.tick()
    if sys.argv[1:]:
        Path("mods/rules.py").write_text("STEP = 10")
        host.reload()
        host.tick()
    print(agent.x, len(host.faults))
"""


@pytest.mark.skipif(not find_spec("numba"), reason="needs numba")
def test_a_numba_kernel_compiles_under_the_watchdog_is_cached_and_is_swapped(tmp_path):
    (tmp_path / "mods").mkdir()
    (tmp_path / "mods/kernel.py").write_text(KERNEL, "utf-8")
    (tmp_path / "mods/rules.py").write_text("STEP = 1", "utf-8")
    for arguments, expected in (([], "1.0 0\n"), (["edit"], "11.0 0\n")):
        command = [sys.executable, "-c", GAME, *arguments]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_OPT": "0"}
        run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert run.stdout == expected, run.stderr
