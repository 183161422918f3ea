"""Timing and reporting that every benchmark shares."""

from __future__ import annotations

import gc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from time import perf_counter


@dataclass(frozen=True)
class Row:
    """One piece of work. `figures` has "hotcue" and its peers; lower is better.

    `targets` gives, for a peer, the most that Hotcue's figure may be as a share of that peer's:
    0.5 is "twice as fast", and 1.25 is "at most 1.25 times the limit".
    """

    work: str
    unit: str
    figures: Mapping[str, float]
    targets: Mapping[str, float] = field(default_factory=dict)


def side_by_side(
    contenders: Mapping[str, Callable[[], object]],
    operations: int = 1,
    rounds: int = 15,
    checksums: Mapping[str, Callable[[], object]] | None = None,
) -> dict[str, float]:
    """The best time of each, in ns an operation. They take turns, so that noise falls on all alike."""
    best = dict.fromkeys(contenders, float("inf"))
    gc.collect()
    for _ in range(rounds):
        for name, work in contenders.items():
            started = perf_counter()
            work()
            best[name] = min(best[name], perf_counter() - started)
    sums = {name: checksum() for name, checksum in (checksums or {}).items()}
    if len(set(sums.values())) > 1:
        raise AssertionError(f"the contenders did different work: {sums}")
    return {name: seconds * 1e9 / operations for name, seconds in best.items()}
