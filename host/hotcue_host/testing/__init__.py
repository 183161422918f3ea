"""The pytest plugin. Every pytest run imports this file, so all else waits until the fixture is used."""

from __future__ import annotations

from collections.abc import Iterator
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
