"""Waking scripts, beside bare coroutines and the schedulers of asyncio, Panda3D and SimPy."""

from __future__ import annotations

import asyncio
import gc
import tracemalloc
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from types import coroutine
from typing import Any

import simpy
from panda3d.core import AsyncTask, AsyncTaskManager, ClockObject, PythonTask

from hotcue import GameAPI
from hotcue_host import Host

from .harness import Row, side_by_side

AWAKE, ASLEEP = 10_000, 100_000
# A sleeper wakes once in so many frames, and each frame wakes as many.
NAP, DT = 100, 1 / 64

ACTOR = f"""
from hotcue import next_frame, wait

class Actor:
    def __init__(self):
        self.wakes = 0

    def Initialize(self, api):
        self.api = api

    async def each_frame(self):
        while True:
            await next_frame()
            self.wakes += 1

    async def nap(self, first):
        await wait(first)
        while True:
            self.wakes += 1
            await wait({NAP * DT})

def CreateInstance():
    return Actor()
"""


class Actor:
    def __init__(self) -> None:
        self.wakes = 0


# A contender is given actors, starts a script for each, and gives back what plays one frame.
Frame = Callable[[], object]


@coroutine
def pause(frames: int | None = None) -> Any:
    yield frames


def bare_awake(actors: list[Actor]) -> Frame:
    async def script(actor: Actor) -> None:
        while True:
            await pause()
            actor.wakes += 1

    def frame() -> None:
        for send in sends:
            send(None)

    sends = [script(actor).send for actor in actors]
    frame()
    return frame


def bare_asleep(actors: list[Actor]) -> Frame:
    async def script(actor: Actor, first: int) -> None:
        await pause(first)
        while True:
            actor.wakes += 1
            await pause(NAP)

    def frame() -> None:
        now = next(frames)
        for send in buckets.pop(now):
            buckets.setdefault(now + send(None), []).append(send)

    frames, buckets = count(), {0: [script(actor, 1 + n % NAP).send for n, actor in enumerate(actors)]}
    frame()
    return frame


def asyncio_awake(actors: list[Actor], closing: ExitStack) -> Frame:
    async def script(actor: Actor) -> None:
        while True:
            await asyncio.sleep(0)
            actor.wakes += 1

    def frame() -> None:
        loop.stop()  # It stops after one pass.
        loop.run_forever()

    loop = closing.enter_context(asyncio.Runner()).get_loop()
    for actor in actors:
        loop.create_task(script(actor))
    frame()
    return frame


def with_simpy(actors: list[Actor], nap: int) -> Frame:
    def script(actor: Actor, first: int) -> Iterator[Any]:
        yield world.timeout(first)
        while True:
            actor.wakes += 1
            yield world.timeout(nap)

    world = simpy.Environment()
    for number, actor in enumerate(actors):
        world.process(script(actor, 1 + number % nap))
    world.run(0.5)
    return lambda: world.run(world.now + 1)


def with_panda(actors: list[Actor], nap: int, closing: ExitStack) -> Frame:
    """Plain task functions, which are faster there than coroutines."""

    def each_frame(actor: Actor) -> int:
        actor.wakes += 1
        return going_on

    def sleeper(actor: Actor, task: Any) -> int:
        actor.wakes += 1
        task.set_delay(nap - 1)  # It runs in the frame after the one that wakes it.
        return again

    def frame() -> None:
        clock.frame_time = next(frames)
        manager.poll()

    @closing.callback
    def end_tasks() -> None:
        """Each by its own turn, since removing them takes quadratic time."""
        nonlocal going_on, again
        going_on = again = AsyncTask.DS_done
        for _ in range(nap):
            frame()

    going_on, again, frames = AsyncTask.DS_cont, AsyncTask.DS_again, count(1)
    manager, clock = AsyncTaskManager("scripts"), ClockObject(ClockObject.M_slave)
    clock.frame_time, manager.clock = 0, clock
    for number, actor in enumerate(actors):
        task = PythonTask(each_frame if nap == 1 else sleeper, f"script {number}")
        task.set_args((actor,), nap > 1)
        if nap > 1:
            task.set_delay(1 + number % nap)
        manager.add(task)
    if nap > 1:
        frame()
    return frame


def _host(closing: ExitStack, actors: int) -> tuple[Host, list[Any]]:
    folder = Path(closing.enter_context(TemporaryDirectory()))
    (folder / "actor.py").write_text(ACTOR)
    host = closing.enter_context(Host("scripts", lambda owner: GameAPI(), mods=[folder], watch=False))
    return host, [host.attach(number, "actor").instance for number in range(actors)]


def _race(
    host: Host, own: list[Any], peers: dict[str, Callable[[list[Actor]], Frame]], wakes: int, frames: int
) -> dict[str, float]:
    casts = {"hotcue": own} | {name: [Actor() for _ in own] for name in peers}
    plays = {"hotcue": lambda: host.tick(DT)} | {name: start(casts[name]) for name, start in peers.items()}
    return side_by_side(
        {name: lambda play=play: [play() for _ in range(frames)] for name, play in plays.items()},
        wakes * frames,
        rounds=40,
        checksums={
            name: lambda cast=cast: hash(tuple(each.wakes for each in cast)) for name, cast in casts.items()
        },
    )


def awake() -> Iterator[Row]:
    with ExitStack() as closing:
        host, actors = _host(closing, AWAKE)
        for actor in actors:
            actor.api.start(actor.each_frame())
        host.tick(DT)
        peers = {
            "bare async def": bare_awake,
            "Panda3D tasks": lambda cast: with_panda(cast, 1, closing),
            "asyncio": lambda cast: asyncio_awake(cast, closing),
            "SimPy": lambda cast: with_simpy(cast, 1),
        }
        targets = {"bare async def": 1.5, "Panda3D tasks": 1 / 2, "asyncio": 1 / 5}
        yield Row(
            f"Wake {AWAKE:,} scripts every frame",
            "ns a script",
            _race(host, actors, peers, AWAKE, 5),
            targets,
        )


def asleep() -> Iterator[Row]:
    with ExitStack() as closing:
        host, actors = _host(closing, ASLEEP)
        host.tick(DT)
        gc.collect()
        tracemalloc.start()
        for number, actor in enumerate(actors):
            actor.api.start(actor.nap((1 + number % NAP) * DT))
        host.tick(DT)
        size = tracemalloc.get_traced_memory()[0] / ASLEEP
        tracemalloc.stop()
        peers = {
            "bare buckets": bare_asleep,
            "Panda3D tasks": lambda cast: with_panda(cast, NAP, closing),
            "SimPy": lambda cast: with_simpy(cast, NAP),
        }
        figures = _race(host, actors, peers, ASLEEP // NAP, 19)
        yield Row(f"{ASLEEP:,} sleeping scripts, 1% waking", "ns a wake", figures, {"Panda3D tasks": 1 / 2})
        yield Row("Memory of a sleeping script", "bytes", {"hotcue": size, "budget": 600}, {"budget": 1})
        few, (actor,) = _host(closing, 1)
        actor.api.start(actor.nap(1))
        frames = {
            "hotcue": lambda: [host.tick(0) for _ in range(1000)],
            "with one sleeper": lambda: [few.tick(0) for _ in range(1000)],
        }
        work = f"A frame in which {ASLEEP:,} scripts sleep on"
        yield Row(work, "ns a frame", side_by_side(frames, 1000), {"with one sleeper": 1.25})


def rows() -> Iterable[Row]:
    yield from awake()
    yield from asleep()
