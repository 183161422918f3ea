"""Finding a root's data files, naming their entries, and reading each into a `Sheet`."""

# Paths are strings here: `pathlib` would take longer than all the rest of a load from the cache.
# ruff: noqa: PTH112, PTH113, PTH116, PTH206, PTH208
from __future__ import annotations

import datetime
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import HotcueError
from . import limits
from .formats import BUILT_IN, Document, Format, Source, is_within
from .schema import Invalid
from .stamps import stamp_of
from .state import Part, Sheet, line_at
from .values import Keys, show

GAME = "game"
_HIDDEN = (".", "~", "#")  # with the lock and backup files of editors and spreadsheets


class Root(NamedTuple):
    """A data folder, or one file, and the mod that it belongs to."""

    path: str | os.PathLike[str]
    mod: str = GAME


class Files:
    """The data files of some roots, in load order."""

    def __init__(self, roots: Iterable[Root | str | os.PathLike[str]], formats: Iterable[Format]) -> None:
        named = (Root(*root) if isinstance(root, tuple) else Root(root) for root in roots)
        self.mods = {os.path.realpath(path): mod for path, mod in named}
        self.formats = {format.suffix.lower(): format for format in (*BUILT_IN, *formats)}
        self._suffixes = tuple(self.formats)

    def root_of(self, path: str) -> str | None:
        return max((root for root in self.mods if is_within(path, root)), key=len, default=None)

    def is_data(self, path: str) -> bool:
        if (root := self.root_of(path)) is None or not path.lower().endswith(self._suffixes):
            return False
        *folders, name = path[len(root) + 1 :].split(os.sep)
        return not name.startswith(_HIDDEN) and not any(map(_is_skipped, folders)) and os.path.isfile(path)

    def scan(self) -> dict[str, int]:
        """Every data file, with its stamp."""
        found: dict[str, int] = {}
        for root in self.mods:
            if os.path.isfile(root):
                found[root] = stamp_of(os.stat(root))
            else:
                self._scan(root, found, limits.NESTING)
        return found

    def _scan(self, folder: str, found: dict[str, int], depth: int) -> None:
        try:
            items = list(os.scandir(folder))
        except (FileNotFoundError, NotADirectoryError):
            return
        for item in items:
            name = item.name
            if item.is_dir(follow_symlinks=False):
                if depth and not _is_skipped(name):
                    self._scan(item.path, found, depth - 1)
            elif name.lower().endswith(self._suffixes) and not name.startswith(_HIDDEN):
                try:
                    found[item.path] = stamp_of(item.stat())
                except FileNotFoundError:
                    continue

    def read(self, path: str) -> Sheet:
        root = self.root_of(path) or path
        file = Path(path)
        name, *labels = file.stem.split(".")
        folders = path[len(root) + 1 :].split(os.sep)[:-1]
        home = file.parent if root == path else Path(root)
        source = Source(file, home, folders[0], name) if folders else Source(file, home, name, None)
        document = self._parse(source)
        try:
            values = plain(document.values)
            by_id = source.id is None if document.by_id is None else document.by_id
            if root == path and document.by_id is None and (kind := self._kind_of_lone_entry(file, values)):
                source.kind, by_id = kind, False
            parts = _parts(document, values, None if by_id else name)
        except Invalid as error:
            raise HotcueError(error.cause, *line_at(document.lines, error.keys, path)) from None
        order = (bool(folders), name, len(labels), path)
        slips = [(each.cause, each.file or path, each.line) for each in document.warnings]
        return Sheet(root, document.kind or source.kind, order, parts, source.stamps, slips)

    def _parse(self, source: Source) -> Document:
        format = self.formats.get(source.path.suffix.lower())
        if format is None:
            raise HotcueError(f"not a data file; those end in {', '.join(self.formats)}", source.path)
        try:
            return format.read(source)
        except HotcueError as error:
            error.file = error.file or str(source.path)
            raise
        except Exception as error:  # a format may be anyone's, and must not stop the game
            raise HotcueError(f"cannot be read: {type(error).__name__}: {error}", source.path) from error

    def _kind_of_lone_entry(self, file: Path, values: Mapping[str, Any]) -> str | None:
        """For a root that is one file: its kind if it is one entry, or None if it maps ids to entries."""
        name = file.name.partition(".")[0]
        kind = (file.parent.parent if file.parent.name == name else file.parent).name
        known = {
            item.partition(".")[0] for root in self.mods if os.path.isdir(root) for item in os.listdir(root)
        }
        all_tables = all(isinstance(value, dict) for value in values.values())
        return None if all_tables and (kind not in known or name in known) else kind


def plain(value: Any, keys: Keys = ()) -> Any:
    """`value` in the types that data may have. Dates and times become ISO 8601 text."""
    if type(value) is str and value.isascii():
        return value
    if isinstance(value, str):
        if re.search("[\ud800-\udfff]", value):
            raise Invalid("this text has half of a surrogate pair; mend its \\u escape", keys)
        return str.__str__(value)
    if isinstance(value, bool) or value is None:
        return value
    if isinstance(value, (int, float)):
        if value != value:
            raise Invalid("NaN is not a number; give one, or leave the value out", keys)
        if isinstance(value, int) and value.bit_length() > 63:
            raise Invalid("this is not a number that fits in 64 bits; put it in quotes if it is text", keys)
        return float(value) if isinstance(value, float) else int(value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if len(keys) > limits.NESTING:
        raise Invalid(f"nested deeper than the limit of {limits.NESTING}", keys)
    if isinstance(value, dict):
        return {plain(str(key), keys): plain(item, (*keys, str(key))) for key, item in value.items()}
    if isinstance(value, list | tuple):
        inside = (*keys, "")
        return [plain(item, inside) for item in value]
    raise Invalid(f"a {type(value).__name__} cannot be data; use numbers, text, lists and tables", keys)


def _parts(document: Document, values: dict[str, Any], only_id: str | None) -> dict[str, Part]:
    values.pop("$schema", None)  # for editors
    entries = values if only_id is None else {only_id: values}
    for id, entry in entries.items():
        if not isinstance(entry, dict):
            raise Invalid(
                f"this file maps ids to entries, so {id!r} must be a table, not {show(entry)}. "
                "Put it under a heading, or move the file to <kind>/<id>",
                (id,),
            )
    parts = {id: Part(entry) for id, entry in entries.items()}
    for notes in ("lines", "declared", "written", "doubts"):
        for keys, note in getattr(document, notes).items():
            id, *rest = keys if only_id is None else (only_id, *keys)
            if id in parts:
                getattr(parts[id], notes)[tuple(rest)] = note
    return parts


def _is_skipped(folder: str) -> bool:
    return folder.startswith((*_HIDDEN, "_"))
