"""The pytest plugin. Every pytest run imports this file, so all else waits until the fixture is used."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .stage import Stage


@pytest.fixture
def play(request: pytest.FixtureRequest) -> Iterator[Stage]:
    """`play("guard")` runs a Hotcue behavior with no game, against a stand-in for the game's API."""
    from .stage import Stage

    with Stage(request.path.parent) as stage:
        yield stage


@pytest.fixture
def replay(request: pytest.FixtureRequest) -> Callable[..., None]:
    """`replay("bug.replay")` plays a Hotcue recording beside the test. A difference or a fault fails it."""
    from ..mods import Game
    from ..replay import replay

    def check(file: str, *, game: str | None = None, mods: tuple[str, ...] = ()) -> None:
        __tracebackhide__ = True
        folder = request.path.parent
        outcome = replay(folder / file, Game.find(folder, game), mods=[folder / mod for mod in mods])
        if not outcome.ok:
            pytest.fail(
                f"{file}: {outcome}\nIf the change is meant, run: hotcue replay --update {folder / file}"
            )

    return check
