"""The random stream and the logger that each instance gets."""

from __future__ import annotations

import logging
from hashlib import blake2b
from random import Random
from typing import Any

_MASK = 2**64 - 1


class Stream(Random):
    """SplitMix64. Its state is one number where the standard generator's is 625, for every instance saved."""

    __hotcue_state__ = True

    def seed(self, a: Any = None, version: int = 2) -> None:
        self._state = int.from_bytes(blake2b(repr(a).encode(), digest_size=8).digest())
        self.gauss_next = None

    def _next(self) -> int:
        self._state = bits = (self._state + 0x9E3779B97F4A7C15) & _MASK
        bits = ((bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
        bits = ((bits ^ (bits >> 27)) * 0x94D049BB133111EB) & _MASK
        return bits ^ (bits >> 31)

    def random(self) -> float:
        return (self._next() >> 11) * 2.0**-53

    def getrandbits(self, k: int, /) -> int:
        bits = 0
        for _ in range(0, k, 64):
            bits = bits << 64 | self._next()
        return bits >> (-k % 64)

    def getstate(self) -> tuple[Any, ...]:
        return self._state, self.gauss_next

    def setstate(self, state: tuple[Any, ...]) -> None:
        self._state, self.gauss_next = int(state[0]), state[1]


class Log(logging.LoggerAdapter):  # type: ignore[type-arg]
    def __init__(self, behavior: str, owner: str) -> None:
        super().__init__(logging.getLogger(f"hotcue.{behavior}"))
        self.names = behavior, owner
        self._label = f"{behavior} on {owner}"

    def log(self, level: int, msg: object, *args: object, **options: Any) -> None:
        label = self._label.replace("%", "%%") if args else self._label
        options.setdefault("stacklevel", 2)
        self.logger.log(level, f"{label}: {msg}", *args, **options)

    def __call__(self, message: object, *args: object) -> None:
        self.log(logging.INFO, message, *args, stacklevel=3)
