"""See and tune a running game from a browser. `Host(..., inspect=True)` makes one as `host.inspector`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import HotcueError
from ..hooks import hookimpl

if TYPE_CHECKING:
    from ..host import Host

Command = TypeVar("Command", bound=Callable[..., object])


class Inspector:
    def __init__(self, host: Host, port: int = 0) -> None:
        if missing := [name for name in ("starlette", "tomlkit", "uvicorn") if not find_spec(name)]:
            raise HotcueError(f"the inspector needs {', '.join(missing)}. Install hotcue[inspector].")
        from .desk import Desk
        from .interface import Interface
        from .server import Server

        self._desk, self._parts = Desk(lambda: host.tape.disturb()), Interface(host)
        self._server = Server(port, self._parts.calls, self._desk)
        #: The page's address. It holds the token, so whoever has it can drive the game.
        self.url = self._server.url
        for observer in (self, self._parts.events, self._parts.log):
            host.extensions.register(observer)

    def command(self, function: Command) -> Command:
        """A decorator that offers `function` in the console, under its name and with its docstring."""
        self._parts.console.commands[function.__name__] = function
        return function

    def place_with(
        self,
        spawn: Callable[[str, float, float], Any],
        *,
        prototypes: Callable[[], Iterable[str]] | None = None,
        destroy: Callable[[Any], object] | None = None,
    ) -> None:
        """Have the plan and the console make owners by `spawn(prototype, x, y)`, in place of the world."""
        level = self._parts.level
        level.spawner = spawn
        level.prototypes, level.destroyer = prototypes or level.prototypes, destroy or level.destroyer

    @hookimpl
    def hotcue_before_frame(self) -> None:
        if self._desk.jobs:
            self._desk.serve()
        self._parts.frames.begin()

    @hookimpl(trylast=True)
    def hotcue_after_frame(self) -> None:
        if self._parts.frames.end():
            self._parts.events.end_sample()

    @hookimpl
    def hotcue_closing(self) -> None:
        self._server.close()
