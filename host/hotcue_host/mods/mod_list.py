"""The player's own list: which mods are off, and which load last."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..errors import HotcueError
from ..files import write_atomically

FILE_NAME = "mod-list.json"
VERSION = 1


@dataclass(frozen=True)
class ModList:
    order: tuple[str, ...] = ()
    disabled: tuple[str, ...] = ()

    @classmethod
    def read(cls, file: Path) -> ModList:
        if not file.exists():
            return cls()
        import json

        try:
            content = json.loads(file.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            line = getattr(error, "lineno", None)
            raise HotcueError(f"the mod list cannot be read: {error}", file, line) from None
        if isinstance(content, dict) and (version := content.pop("version", VERSION)) != VERSION:
            raise HotcueError(f"this mod list has version {version!r}, and Hotcue reads {VERSION}.", file)
        if not isinstance(content, dict) or not all(
            key in ("order", "disabled") and isinstance(names, list) and all(type(n) is str for n in names)
            for key, names in content.items()
        ):
            raise HotcueError(
                'a mod list looks like {"version": 1, "order": ["a"], "disabled": ["b"]}.', file
            )
        return cls(**{key: tuple(names) for key, names in content.items()})

    def write(self, file: Path) -> None:
        import json

        content = {"version": VERSION, "order": self.order, "disabled": self.disabled}
        try:
            write_atomically(file, (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode())
        except OSError as error:
            raise HotcueError(f"the mod list cannot be written: {error}", file) from None
