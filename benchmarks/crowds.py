"""Batch behaviors beside C and LuaJIT, and neighbour searches beside SciPy."""

from __future__ import annotations

import ctypes
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
from lupa import luajit21
from scipy.spatial import cKDTree

from hotcue import GameAPI
from hotcue_host import Host

from .harness import Row, side_by_side

SIZES = (1_000, 100_000, 1_000_000)
DT, RADIUS = 1 / 60, 10.0
ALONE = "NumPy with no host"

# The same rule six times: step toward the origin at 40 a second, unless within 5 of it.
MODS = {
    "single": """
from math import sqrt

class Chase:
    def Initialize(self, api):
        self.body = api.body

    def Run(self, dt):
        body = self.body
        x, y = body.x, body.y
        distance = sqrt(x * x + y * y)
        if distance > 5:
            keep = 1 - 40 * dt / distance
            body.x, body.y = x * keep, y * keep

def CreateInstance():
    return Chase()
""",
    "arrays": """
import numpy as np
from hotcue import Crowd, batch

BLOCK = 100_000  # So many agents' working arrays stay in the processor's cache.
NEAR, FAR, ONE = (np.array(value, np.float32) for value in (25, np.inf, 1))  # Converted once.

class Chase:
    def Initialize(self, api):
        self.crowd = Crowd.of(api)
        self.scratch = np.empty((2, BLOCK), np.float32)

    def Run(self, dt):
        xs, ys, step = self.crowd.x, self.crowd.y, np.array(-40 * dt, np.float32)
        distance = ()
        for start in range(0, len(xs), BLOCK):
            x, y = xs[start : start + BLOCK], ys[start : start + BLOCK]
            if len(distance) != len(x):
                distance, spare = self.scratch[0, : len(x)], self.scratch[1, : len(x)]
                near = spare.view(bool)[: len(x)]
            np.square(x, distance)
            distance += np.square(y, spare)
            np.copyto(distance, FAR, where=np.less_equal(distance, NEAR, near))
            keep = np.divide(step, np.sqrt(distance, distance), distance)
            keep += ONE
            y *= keep
            x *= keep

@batch(x=0.0, y=0.0)
def CreateInstance():
    return Chase()
""",
    "kernel": """
import numba
import numpy as np
from hotcue import Crowd, batch

@numba.njit(fastmath=True, error_model="numpy")
def chase(x, y, step):
    for i in range(len(x)):
        distance = np.sqrt(x[i] * x[i] + y[i] * y[i])
        keep = np.float32(1) - step / distance if distance > np.float32(5) else np.float32(1)
        x[i] *= keep
        y[i] *= keep

class Chase:
    def Initialize(self, api):
        self.crowd = Crowd.of(api)

    def Run(self, dt):
        chase(self.crowd.x, self.crowd.y, np.float32(40 * dt))

@batch(x=0.0, y=0.0)
def CreateInstance():
    return Chase()
""",
}
C = """
#include <math.h>
void chase(float *restrict x, float *restrict y, long count, float step) {
    for (long i = 0; i < count; i++) {
        float distance = sqrtf(x[i] * x[i] + y[i] * y[i]);
        float keep = distance > 5 ? 1 - step / distance : 1;
        x[i] *= keep;
        y[i] *= keep;
    }
}
"""
C_FLAGS = {"C -O3 native": ["-O3", "-march=native", "-ffast-math"], "C -O2": ["-O2"]}
LUA_FFI = """
local ffi, sqrt = require("ffi"), math.sqrt
return function(x_address, y_address, count, step)
    local xs, ys = ffi.cast("float *", x_address), ffi.cast("float *", y_address)
    for i = 0, count - 1 do
        local x, y = xs[i], ys[i]
        local distance = sqrt(x * x + y * y)
        if distance > 5 then
            local keep = 1 - step / distance
            xs[i], ys[i] = x * keep, y * keep
        end
    end
end
"""


class Api(GameAPI):
    def __init__(self, owner):
        self.body = owner


@contextmanager
def playing(folder: Path, behavior: str, points: np.ndarray) -> Iterator[Host]:
    with Host("benchmark", Api, mods=[folder / "mods"], data=[folder / "data"], watch=False) as host:
        host.world.spawn_many(behavior, len(points), x=points[:, 0], y=points[:, 1])
        yield host
        assert not host.faults, host.faults[0]


def scattered(count: int, clustered: bool = False) -> np.ndarray:
    """One point to 100 square units. When clustered, in 20 heaps that are about ten times as dense."""
    random, side = np.random.default_rng(count), 10 * count**0.5
    if not clustered:
        return random.uniform(-side / 2, side / 2, (count, 2)).astype(np.float32)
    heaps = random.uniform(0, side, (20, 2))[random.integers(20, size=count)]
    return (heaps + random.normal(0, side / 50, (count, 2))).astype(np.float32)


def rows() -> Iterable[Row]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        for part in ("mods", "data"):
            (folder / part).mkdir()
        for behavior, source in MODS.items():
            (folder / f"mods/{behavior}.py").write_text(source, "utf-8")
        prototypes = "".join(f'[{behavior}]\nbehaviors = ["{behavior}"]\n' for behavior in MODS)
        (folder / "data/agents.toml").write_text(prototypes, "utf-8")
        compiled = dict(compile_c(folder))
        for count in SIZES:
            yield from chase(folder, count, compiled)
        for count in (10, 30, 50, 70, 100, 1_000):
            yield both_ways(folder, count)
        for count in SIZES:
            for clustered in (False, True):
                yield from neighbours(folder, count, clustered)


def compile_c(folder: Path) -> Iterator[tuple[str, object]]:
    (folder / "chase.c").write_text(C, "utf-8")
    for number, (name, flags) in enumerate(C_FLAGS.items() if shutil.which("cc") else ()):
        # Linking apart keeps -ffast-math from changing the whole process's floating-point mode.
        subprocess.run(["cc", *flags, "-fPIC", "-c", "chase.c"], cwd=folder, check=True)
        subprocess.run(["cc", "-shared", "chase.o", "-o", f"{number}.so", "-lm"], cwd=folder, check=True)
        function = ctypes.CDLL(str(folder / f"{number}.so")).chase
        function.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long, ctypes.c_float]
        yield name, function


def chase(folder: Path, count: int, compiled: dict) -> Iterator[Row]:
    points, rounds = scattered(count), 60
    contenders, places = {}, {}
    for name, function in {**compiled, "LuaJIT FFI": luajit21.LuaRuntime().execute(LUA_FFI)}.items():
        x, y = places[name] = points[:, 0].copy(), points[:, 1].copy()
        contenders[name] = partial(function, x.ctypes.data, y.ctypes.data, count, 40 * DT)
    rule, (x, y) = {}, places.setdefault(ALONE, (points[:, 0].copy(), points[:, 1].copy()))
    exec(MODS["arrays"], rule)
    chaser = rule["Chase"]()
    chaser.crowd, chaser.scratch = SimpleNamespace(x=x, y=y), np.empty((2, rule["BLOCK"]), np.float32)
    contenders[ALONE] = partial(chaser.Run, DT)
    with ExitStack() as hosts:
        for behavior in ("arrays", "kernel") if find_spec("numba") else ("arrays",):
            host = hosts.enter_context(playing(folder, behavior, points))
            crowd = host.world.crowd(behavior)
            contenders[behavior], places[behavior] = partial(host.tick, DT), (crowd.x, crowd.y)
        # Several frames in a row, so that each is timed with its own columns in the cache.
        frames = {name: lambda run=run: [run() for _ in range(4)] for name, run in contenders.items()}
        figures = side_by_side(frames, 4 * count, rounds // 4)
    sample = slice(None, None, max(1, count // 1000))
    with playing(folder, "single", points[sample]) as host:
        for _ in range(rounds):
            host.tick(DT)
        expected = np.array([(agent.x, agent.y) for agent in host.world])
    for name, (x, y) in places.items():
        # Rounding to float32 may put the last step on either side of the stopping line.
        gaps = np.hypot(x[sample] - expected[:, 0], y[sample] - expected[:, 1])
        assert np.quantile(gaps, 0.99) < 0.05 and gaps.max() < 41 * DT, f"{name} did different work"
    peers = {name: figure for name, figure in figures.items() if name not in MODS}
    work = f"Batch chase, {count:,} agents"
    yield Row(f"{work}, NumPy", "ns", {"hotcue": figures["arrays"], **peers}, {"LuaJIT FFI": 1 / 2})
    if "kernel" in figures and compiled:
        yield Row(f"{work}, numba", "ns", {"hotcue": figures["kernel"], **peers}, {"C -O3 native": 1.5})


def both_ways(folder: Path, count: int) -> Row:
    points = scattered(count) + 1000
    with playing(folder, "arrays", points) as batch, playing(folder, "single", points) as single:
        hosts = {"hotcue": batch, "an instance each": single}
        figures = side_by_side({name: partial(host.tick, DT) for name, host in hosts.items()}, 1000, 300)
        assert np.allclose(*([agent.x for agent in host.world] for host in hosts.values()), atol=0.05)
    return Row(f"A frame of {count:,} chasers as a batch", "us", figures)


def neighbours(folder: Path, count: int, clustered: bool) -> Iterator[Row]:
    points, rounds = scattered(count, clustered), min(100, max(3, 1_000_000 // count))
    work = f"{count:,} {'clustered' if clustered else 'uniform'}"
    with playing(folder, "arrays", points) as host:
        crowd = host.world.crowd("arrays")
        contenders = {
            "hotcue": lambda: crowd.pairs(RADIUS),
            "cKDTree": lambda: cKDTree(points).query_pairs(RADIUS, output_type="ndarray").T,
        }
        ours, theirs = (np.sort(np.minimum(a, b) * count + np.maximum(a, b)) for a, b in (
            find() for find in contenders.values()
        ))  # fmt: skip
        assert np.array_equal(ours, theirs), "the pairs differ"
        figures = side_by_side(contenders, count, rounds)
        yield Row(
            f"Neighbours within a radius, {work}", "ns", figures, {"cKDTree": 1 if clustered else 1 / 2}
        )
        if count == 100_000:
            contenders = {
                "hotcue": lambda: crowd.nearest()[1],
                "cKDTree": lambda: cKDTree(points).query(points, 2)[0][:, 1],
            }
            assert np.allclose(*(find() for find in contenders.values())), "the nearest differ"
            yield Row(f"Nearest neighbour, {work}", "ns", side_by_side(contenders, count, 3))
