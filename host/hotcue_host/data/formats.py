"""What a file format is, and the ones that are built in."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from ..errors import HotcueError
from ..text import decode
from . import limits
from .schema import Property
from .stamps import stamp
from .values import Keys


@dataclass
class Document:
    """What a format makes of one file. The other mappings are keyed by paths of keys into `values`."""

    values: dict[str, Any]
    #: A line, or (file, line) for what came from an included file. A missing path takes its parent's.
    lines: Mapping[Keys, int | tuple[str, int]] = field(default_factory=dict)
    #: Range, step and help that the file gives beside a value.
    declared: Mapping[Keys, Property] = field(default_factory=dict)
    #: True: `values` maps ids to entries. False: it is one entry. None: the file's place decides.
    by_id: bool | None = None
    #: Only if the kind is not the one that the file's place gives.
    kind: str | None = None
    #: For untyped formats: a value as written, which is used if it is declared as text or a list.
    written: Mapping[Keys, str] = field(default_factory=dict)
    #: Why a value cannot be trusted. An error, unless it is declared as text or a list.
    doubts: Mapping[Keys, str] = field(default_factory=dict)
    #: Slips that do not stop the file from loading.
    warnings: Sequence[HotcueError] = ()


@dataclass
class Source:
    """The file to read. Get all bytes through it: that is how the cache and reloads know of includes."""

    path: Path
    root: Path
    kind: str
    #: None for a file at the top of a root, which normally maps ids to entries.
    id: str | None
    stamps: dict[str, int] = field(default_factory=dict)

    def read(self, path: Path | str | None = None) -> bytes:
        """The bytes of this file, or of another in the same root."""
        path = self.path if path is None else Path(os.path.normpath(self.path.parent / path))
        if not is_within(os.path.realpath(path), str(self.root)):
            raise HotcueError(f"{path} is outside {self.root}; move it inside", self.path)
        self.stamps[str(path)] = stamp(str(path))
        if not path.is_file():
            raise HotcueError(f"there is no file {path}", self.path)
        if path.stat().st_size > limits.FILE_BYTES:
            raise HotcueError(f"the file is over the limit of {limits.FILE_BYTES >> 20} MB; split it", path)
        return path.read_bytes()

    def text(self, path: Path | str | None = None) -> str:
        """The same as text, with every line ending as a line feed."""
        return decode(self.read(path)).replace("\r\n", "\n").replace("\r", "\n")


@dataclass(frozen=True)
class Format:
    """`read` turns a file that ends in `suffix` into a `Document`, or raises `HotcueError`."""

    suffix: str
    read: Callable[[Source], Document]


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def _built_in(suffix: str, module: str, function: str) -> Format:
    def read(source: Source) -> Document:
        document: Document = getattr(import_module(f".readers.{module}", __package__), function)(source)
        return document

    return Format(suffix, read)


BUILT_IN = (
    _built_in(".toml", "nested", "read_toml"),
    _built_in(".json", "nested", "read_json"),
    *(_built_in(suffix, "tables", "read_csv") for suffix in (".csv", ".tsv")),
    _built_in(".xlsx", "workbook", "read_workbook"),
    *(_built_in(suffix, "tiled", "read_map") for suffix in (".tmx", ".tmj")),
)
