"""Which files a value may be written to, and writing them."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.values import Keys
from ..errors import HotcueError
from ..files import write_atomically
from ..text import decode
from . import editors

if TYPE_CHECKING:
    from ..host import Host

OVERRIDES = "inspector-overrides"
NOWHERE = "there is no folder to keep it in. Give the game a mods folder, as in Host(mods=['mods'])"
_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "windows-1252", "latin-1")


@dataclass(frozen=True)
class Target:
    """A file, and `edit(text, value, before)`, which gives its new text."""

    file: Path
    edit: Callable[[str, Any, Any], str]

    def rewritten(self, old: bytes, value: Any, before: Any) -> bytes:
        """In the same encoding and with the same line ends."""
        text = decode(old) if old else ""
        ends = set(re.findall(r"\r\n?|\n", text))
        end = ends.pop() if len(ends) == 1 else "\n"
        new = self.edit(text.replace(end, "\n"), value, before).replace("\n", end)
        for encoding in _ENCODINGS:
            mark = old.removesuffix(body := text.encode(encoding, "replace"))
            if old.endswith(body) and mark in (b"", "\ufeff".encode(encoding, "ignore")):
                try:
                    return mark + new.encode(encoding)
                except UnicodeError:
                    break
        raise editors.Unfit("the file's encoding cannot hold this text")


class Files:
    def __init__(self, host: Host) -> None:
        self._host = host

    def for_tunable(self, file: str, line: int, name: str) -> Iterator[Target]:
        if file.endswith(".py") and self.may_write(Path(file)):
            yield Target(Path(file), lambda text, value, _: editors.python(text, line, name, value))

    def for_data(self, kind: str, id: str, keys: Keys) -> Iterator[Target]:
        """The entry's own file, one beside it, or an override. A parent's would change others too."""
        data = self._host.data
        layers = [layer for layer in data.layers().history(f"{kind}/{id}") if layer.root]
        try:
            origins = [
                o for o in data.why(kind, id, ".".join(keys)) if (o.kind, o.id, o.keys) == (kind, id, keys)
            ]
        except HotcueError:
            origins = []
        setters = [layer for origin in origins for layer in layers if layer.path == origin.file]
        for layer in (setters or layers)[:1]:
            file, is_table = Path(layer.path), Path(layer.root) in (Path(layer.path), Path(layer.path).parent)
            in_toml = partial(_toml, (id, *keys) if is_table else keys)
            beside = file.with_name(f"{file.name.partition('.')[0]}.tuned.toml")
            if self.may_write(file):
                if file.suffix.lower() == ".toml":
                    yield Target(file, in_toml)
                elif file.suffix.lower() in (".csv", ".tsv"):
                    yield Target(file, lambda text, value, _: editors.csv(text, id, keys, value))
                if beside != file and self.may_write(beside):
                    yield Target(beside, in_toml)
        yield from self.override(kind, id, keys)

    def for_new(self, kind: str, id: str, keys: Keys) -> Iterator[Target]:
        """For an entry that no file has yet: among the game's data."""
        for root in self._host.data.roots:
            if root.mod == "game" and self.may_write(file := Path(root.path, f"{kind}.toml")):
                yield Target(file, partial(_toml, (id, *keys)))
        yield from self.override(kind, id, keys)

    def override(self, kind: str, id: str, keys: Keys) -> Iterator[Target]:
        for folder in reversed(self._host.catalog.folders):
            # A mods folder may be a single project, which holds no further mods.
            project = any(mod.location == folder for mod in self._host.catalog.mods)
            data = folder / "data" if project else folder / OVERRIDES / "data"
            if self.may_write(file := data / f"{kind}.toml"):
                yield Target(file, partial(_toml, (id, *keys)))
                return

    def may_write(self, file: Path) -> bool:
        """Inside the game's own data or a mods folder, after following links, and not installed."""
        file = file.resolve()
        homes = [
            *(Path(r.path) for r in self._host.data.roots if r.mod == "game"),
            *self._host.catalog.folders,
        ]
        bundle = getattr(sys, "_MEIPASS", None)
        installed = {"site-packages", "dist-packages"} & set(file.parts) or (
            bundle and file.is_relative_to(bundle)
        )
        locked = file.exists() and not (os.access(file, os.W_OK) and file.stat().st_mode & 0o222)
        return any(map(file.is_relative_to, homes)) and not installed and not locked


def _toml(keys: Keys, text: str, value: Any, before: Any) -> str:
    return editors.toml(text, keys, value, before)


def read(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None


def write(file: Path, content: bytes | None) -> None:
    """Whole or not at all. None removes the file."""
    try:
        if content is None:
            file.unlink()
        else:
            write_atomically(file, content)
    except OSError as error:
        raise HotcueError(f"this cannot be written: {error.strerror}", file) from None
