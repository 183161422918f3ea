"""What rewind and a recording add to a frame of the arena, with no drawing to hide it."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from time import thread_time

from hotcue_arena import bot
from hotcue_arena.game import Arena
from hotcue_arena.state import Input

from .harness import Row

SEED, FRAMES, ROUNDS = 4, 3600, 7


def timed(arena: Arena, inputs: list[Input]) -> float:
    began = thread_time()
    for input in inputs:
        arena.step(input)
    return thread_time() - began


def in_turns(inputs: list[Input]) -> dict[str, float]:
    """Totals, so that no snapshot is left out. Each has a thread, by whose time a rewind spaces them."""
    seconds = dict.fromkeys(("hotcue", "no rewind"), 0.0)
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        threads = dict(zip(seconds, (first, second), strict=True))
        games = {
            name: thread.submit(Arena, SEED, watch=False, rewind=name == "hotcue").result()
            for name, thread in threads.items()
        }
        for start in range(0, FRAMES, 60):
            for name, thread in threads.items():
                seconds[name] += thread.submit(timed, games[name], inputs[start : start + 60]).result()
        results = {(game.round.score, len(game.host.faults)) for game in games.values()}
        for name, thread in threads.items():
            thread.submit(games[name].host.close).result()
    if len(results) > 1:
        raise AssertionError(f"the contenders did different work: {results}")
    return {name: total * 1e6 / FRAMES for name, total in seconds.items()}


def rows() -> Iterator[Row]:
    inputs = []
    with Arena(SEED, watch=False) as arena:
        for _ in range(FRAMES):
            inputs.append(bot.play(arena))
            arena.step(inputs[-1])
    rounds = sorted((in_turns(inputs) for _ in range(ROUNDS)), key=lambda us: us["hotcue"] / us["no rewind"])
    figures = rounds[ROUNDS // 2]
    yield Row("An arena frame with rewind on, over a minute", "us", figures, {"no rewind": 1.1})

    with Arena(SEED, watch=False, rewind=True) as arena:
        rewind = arena.host.rewind
        assert rewind
        timed(arena, inputs)
        yield Row("The memory of the arena's rewind", "KB", {"hotcue": rewind.size / 1000})
        began = thread_time()
        for _ in range(4):
            rewind.back(5)
        yield Row("Go back five seconds in the arena", "ms", {"hotcue": (thread_time() - began) * 1000 / 4})

    with TemporaryDirectory() as folder, Arena(SEED, watch=False) as arena:
        with arena.host.record(Path(folder, "minute.replay")) as recorder:
            seconds = timed(arena, inputs)
        yield Row("An arena frame, recorded with all its checks", "us", {"hotcue": seconds * 1e6 / FRAMES})
        yield Row("A recording of that minute", "KB", {"hotcue": recorder.path.stat().st_size / 1000})
