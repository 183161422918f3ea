"""How crowds join the runtime, which knows nothing of them."""

from collections.abc import Iterable
from typing import Any, Protocol

from hotcue import Event


class Route(Protocol):
    """Stands between the game and the runtime, for behaviors that run many owners in one instance."""

    def attach(self, owner: Any, name: str, params: dict[str, Any]) -> Any:
        """What `host.attach` should return, or None to leave this to the runtime."""

    def detach(self, owner: Any, reason: str) -> None:
        """Told of every `host.detach` that is not of a handle."""

    def clear(self, keep: list[Any], reason: str) -> None:
        """Told of every `host.clear`."""

    def redirects(self, owner: Any) -> bool:
        """Whether events that are sent to `owner` are for others too."""

    def redirect(self, owner: Any, event: Event) -> Iterable[tuple[Any, Event]]:
        """Other owners that should get an event which is sent to `owner`, each with the event to give it."""

    def before_run(self) -> None:
        """In each frame, after events and scripts."""

    def after_run(self, dt: float) -> None:
        """At the end of each frame, in which game time advanced by `dt`."""
