"""What discovery knows about a mod."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from unicodedata import normalize

Origin = Literal["stock", "installed", "folder"]
LAYERS = {"stock": -2, "installed": -1, "folder": 0}
_SEPARATORS = re.compile(r"[-_.]+")


@dataclass(frozen=True)
class Mod:
    """One mod. No two enabled mods share a name. A mod without metadata has the version ""."""

    name: str
    version: str
    origin: Origin
    location: Path
    data: Path | None = None

    def __hash__(self) -> int:
        return hash(self.name)  # Hashing paths is slow, and this is asked at each import.

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()


@dataclass(frozen=True)
class Provider:
    """A mod's offer of a behavior: `factory` in the dotted `module`."""

    behavior: str
    mod: Mod
    module: str
    factory: str = "CreateInstance"


@dataclass(frozen=True)
class Manifest:
    """A mod, and what it offers and needs."""

    mod: Mod
    source: str
    """What was read to learn this: a file, folder, archive, pyproject.toml or dist-info."""
    modules: Mapping[str, Path] = field(default_factory=dict)
    behaviors: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The module and factory of each."""
    requires: tuple[str, ...] = ()
    layer: int = 0
    """A higher one wins: that of its origin in `LAYERS`, or which of the game's mod folders holds it."""
    key: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", canonical(self.mod.name))

    def __str__(self) -> str:
        return f"{self.mod} ({self.source})"


def canonical(name: str) -> str:
    """A name as pip compares it. `packaging.utils` has this, and takes 20 ms to import."""
    # macOS writes the accents in file names as separate characters.
    return _SEPARATORS.sub("-", name if name.isascii() else normalize("NFC", name)).lower()
