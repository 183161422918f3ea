"""What a world needs of whatever runs behaviors."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ..errors import HotcueError

if TYPE_CHECKING:
    from .entity import Entity

Behaviors = Mapping[str, Mapping[str, Any]]
"""Names, with their parameters."""


class Stage:
    """As it is, this serves a world with no host, in which behaviors are only names."""

    def is_loaded(self, behavior: str) -> bool:
        """False while its code is broken, and so may turn out to be of either sort. Unknown names raise."""
        return True

    def batch_columns(self, behavior: str) -> Mapping[str, Any] | None:
        """A batch behavior's columns and their defaults, or None for an ordinary one."""
        return None

    def bad_parameters(self, behavior: str, parameters: Mapping[str, Any]) -> Mapping[str, str]:
        """Why it cannot take some of these, by name."""
        return {}

    def rebind(self, entity: Entity, old: Behaviors, new: Behaviors) -> None:
        """The ordinary behaviors that data gives an entity have changed."""

    def release(self, entity: Entity, reason: str) -> None:
        """An entity that may have behaviors was destroyed."""

    def review_crowd(self, behavior: str, reason: str) -> None:
        """A batch behavior may have gained its first member, lost its last, or been given new parameters."""

    def hold_crowds(self) -> bool:
        """A crowd is being looked at. If behaviors are running, say so, and `settle` the world afterwards."""
        return False

    def call(self, function: Callable[..., object], *args: Any) -> object:
        """Run a system or a listener."""
        return function(*args)

    def report(self, error: HotcueError) -> None:
        logging.getLogger("hotcue.world").error("%s", error)
