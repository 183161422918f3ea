"""Player options, and the files that remember them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Literal

from ..errors import HotcueError
from ..files import write_atomically
from .files import plain
from .formats import Source
from .schema import Invalid, Property

OPTIONS = "_options"


class Option(Property, frozen=True, kw_only=True):
    """A property that the player sets, and that is saved for everyone or with the profile."""

    category: str = "general"
    scope: Literal["global", "profile"] = "global"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.default is None:
            raise ValueError("an option needs a default")


class OptionsFile:
    """A JSON object of names and values. Those that nothing declares now, as of a removed mod, are kept."""

    def __init__(self, path: Path | None) -> None:
        self.path = path and path.resolve()
        self.values: dict[str, Any] = {}
        self.error: HotcueError | None = None
        if self.path and self.path.exists():
            from .readers.nested import read_json

            try:
                self.values = plain(read_json(Source(self.path, self.path.parent, OPTIONS, None)).values)
            except (HotcueError, Invalid, OSError, ValueError) as error:
                cause = f"{getattr(error, 'cause', error)}. Options start from their defaults"
                self.error = HotcueError(cause, self.path, getattr(error, "line", None))

    def save(self, values: dict[str, Any]) -> None:
        if self.path:
            try:
                if self.error and self.path.exists():  # the player may want to mend it
                    self.path.replace(self.path.with_suffix(".damaged"))
                write_atomically(self.path, json.dumps(values, indent=2, ensure_ascii=False).encode() + b"\n")
            except OSError as error:
                raise HotcueError(f"options cannot be saved: {error}", self.path) from error
        self.values, self.error = values, None
