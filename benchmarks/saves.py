"""Saving behaviors. The world's entities are in `world`."""

from __future__ import annotations

import pickle
from collections.abc import Iterator

from .frames import hosting
from .harness import Row, side_by_side

N = 10_000
MIND = """
class Mind:
    def __init__(self):
        self.hp, self.x, self.y, self.mood, self.seen = 10, 0.0, 0.0, "calm", []
    def Initialize(self, api):
        self.api, self.x, self.y = api, api.x, api.y
        self.seen.append(int(api.x))
"""


def rows() -> Iterator[Row]:
    with hosting(mind=MIND) as host:
        states = [vars(host.attach(owner, "mind").instance) for owner in range(N)]
        plain = [{name: value for name, value in state.items() if name != "api"} for state in states]
        contenders = {
            "hotcue": lambda: host.restore(host.snapshot()),
            "pickle": lambda: pickle.loads(pickle.dumps(plain)),
        }
        figures = side_by_side(contenders, N, 7)
    yield Row("Save and load 10,000 behaviors, with their handles and APIs", "ns each", figures)
