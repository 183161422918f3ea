"""`{...}` lines in the console. The host is `game`, and each behavior's name stands for its instances."""

from __future__ import annotations

from random import Random
from typing import Any, NoReturn

from hotcue import GameAPI

from .budget import MAX_TEXT
from .failures import ScriptError
from .interpreter import Interpreter
from .values import is_field, text
from .writer import show


class Console:
    def __init__(self, host: Any) -> None:
        self._host = host
        self._printed: list[str] = []
        self._script = Interpreter(Game(host), output=self._printed.append)

    def run(self, line: str) -> str:
        """What the line printed, and then its value."""
        self._printed.clear()
        for name in {handle.name for handle in self._host.handles()}:
            self._script.objects.setdefault(name, Instances(self._host, name))
        value = self._script.run(line, "<console>")
        return "".join(self._printed) + show(value, MAX_TEXT)


class Game(GameAPI):
    random = property(lambda self: self._random)
    time = property(lambda self: self._host.time)

    def __init__(self, host: Any) -> None:
        self._host, self._random = host, Random()

    def emit(self, event: Any, /, **payload: Any) -> None:
        self._host.emit(event, **payload)

    def send(self, to: object, event: Any, /, **payload: Any) -> None:
        self._host.send(to, event, **payload)

    def ask(self, to: object, event: Any, /, **payload: Any) -> object:
        return self._host.ask(to, event, **payload)

    def pause(self) -> None:
        self._host.paused = True

    def resume(self) -> None:
        self._host.paused = False

    def data(self, kind: str, id: str) -> object:
        return self._host.data[kind, id]

    def start(self, script: Any) -> NoReturn:
        script.close()
        raise ScriptError("a task belongs to a behavior; send an event whose handler starts it")


class Instances(GameAPI):
    """Each command goes to every instance. Those that answer give an array, in attach order."""

    def __init__(self, host: Any, name: str) -> None:
        self._host, self._name = host, name

    def owners(self) -> list[object]:
        return [handle.owner for handle in self._handles()]

    def get(self, field: object) -> list[object]:
        return [getattr(handle.instance, _public(field)) for handle in self._handles()]

    def set(self, field: object, value: object) -> object:
        for handle in self._handles():
            handle.set(_public(field), value)
        return value

    def ask(self, event: str, /, **payload: Any) -> list[object]:
        return [self._host.ask(owner, event, **payload) for owner in self.owners()]

    def _handles(self) -> list[Any]:
        return [handle for handle in self._host.handles() if handle.name == self._name]


def _public(field: object) -> str:
    if not is_field(name := text(field)):
        raise ScriptError(f"{name} cannot be the name of a property")
    return name
