"""How a special form is declared: a command that decides which of its arguments to evaluate."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ...errors import HotcueError
from ..nodes import Command
from .body import Body, Value

MANY = 1 << 30
Translate = Callable[[Body, Command, bool], Value]


class Form(NamedTuple):
    """`translate(body, command, used)` may leave out the value when that is not `used`."""

    names: list[str]
    least: int
    most: int
    translate: Translate


def form(names: str, least: int, most: int = MANY) -> Callable[[Translate], Form]:
    return lambda translate: Form(names.split(), least, most, translate)


def check_count(command: Command, least: int, most: float) -> None:
    if not least <= len(command) - 1 <= most:
        wanted = (
            f"at least {least}" if most >= MANY else str(least) if least == most else f"{least} to {most}"
        )
        noun = "argument" if wanted.endswith("1") else "arguments"
        raise HotcueError(f"{command[0]} takes {wanted} {noun}, not {len(command) - 1}", *command.at)
