"""DTA as prototype and config files: arrays become the tables and lists of `hotcue_host.data`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..data import Document, Property, Source
from ..errors import HotcueError
from .hints import split_hints
from .nodes import Array, Symbol, Variable, placed, walk
from .reader import Reader
from .tokens import slip
from .writer import brief, write

Keys = tuple[str, ...]
_LISTS = ("behaviors", "traits", "$append", "$remove")


def read_document(source: Source) -> Document:
    def read(path: Path) -> bytes:
        try:
            return source.read(path)
        except HotcueError:
            path.stat()  # A missing file is for the reader to judge: its include may be optional.
            raise

    reader = Reader(source.root, read=read)
    top = reader.read(source.path)
    for item, at in placed(top):
        if _key(item) is None:
            raise HotcueError(f"{brief(item)} has no name; {slip(item) or 'write (name value)'}", *at)
    converter = _Converter(str(source.path), int(source.id is None), _names_of_word_lists(top))
    values = converter.table(top.items, ())
    return Document(
        values, converter.lines, converter.declared, warnings=reader.warnings + converter.warnings
    )


class _Converter:
    def __init__(self, file: str, entry_depth: int, word_lists: set[str]) -> None:
        self.file, self.entry_depth, self.word_lists = file, entry_depth, word_lists
        self.lines: dict[Keys, int | tuple[str, int]] = {}
        self.declared: dict[Keys, Property] = {}
        self.warnings: list[HotcueError] = []

    def table(self, rows: list[Array], keys: Keys) -> dict[str, Any]:
        values: dict[str, Any] = {}
        first: dict[str, Array] = {}
        for row in rows:
            path = (*keys, name := _key(row) or "")
            if name in first:
                twice = HotcueError(f"({name} ...) is given twice; the first is used", *row.at)
                self.warnings += [twice] * (first[name] != row)
                continue
            first[name] = row
            file, line = row.file or self.file, row.line or 1
            self.lines[path] = line if file == self.file else (file, line)
            items, hints = split_hints(row)
            if hints:
                self.declared[path] = _declaration(hints, items, row)
            values[name] = self.value(items, path)
        return values

    def value(self, items: list[Any], keys: Keys) -> Any:
        """What follows a name."""
        is_entry = len(keys) <= self.entry_depth
        if keys[-1] == "behaviors" and any(isinstance(item, Array) and _is_table(item[1:]) for item in items):
            rows = [item if isinstance(item, Array) else Array([item]) for item in items]
            return {name: value or {} for name, value in self.table(rows, keys).items()}
        if not is_entry and keys[-1] in self.word_lists and len(items) == 1 and _is_words(items[0]):
            return list(map(str, items[0]))
        if (is_entry and not items) or _is_table(items, is_entry):
            return self.table(items, keys)
        if len(items) != 1:
            return [_plain(item) for item in items]
        if type(items[0]) is Array and _is_table(items[0].items):
            return self.table(items[0].items, keys)
        value = _plain(items[0])
        if keys[-1] == "$delete":
            return bool(value)
        return [value] if keys[-1] in _LISTS and not isinstance(value, list) else value


def _key(item: Any) -> str | None:
    if type(item) is not Array or not item.items or not isinstance(item[0], str | int | float | Variable):
        return None
    return str(item[0])


def _is_table(items: list[Any], is_entry: bool = False) -> bool:
    """Whether `items` are named rows. If names repeat they stay a list, so that none is lost."""
    if not items or not all(
        _key(item) is not None and not isinstance(item[0], int | float) for item in items
    ):
        return False
    names = {_key(item) for item in items}
    if is_entry:
        return 2 * len(names) >= len(items)
    if len(items) == 1 and _is_words(items[0]):
        return len(items[0]) == 2  # (heap (name fred)) is a table, and (solo (bass drum keys)) a list.
    return len(names) == len(items)


def _is_words(node: Any) -> bool:
    return type(node) is Array and all(type(word) is Symbol for word in node)


def _names_of_word_lists(top: Array) -> set[str]:
    """Where a file has (solo (keys)) or (solo (bass drum keys)), its (solo (bass drum)) is a list too."""
    rows = (node for node in walk(top) if type(node) is Array and len(node) == 2 and _is_words(node[1]))
    return {str(row[0]) for row in rows if len(row[1]) not in (0, 2)} | set(_LISTS)


def _plain(node: Any) -> Any:
    """A value inside a list. Script is kept as its text, which an `Interpreter` can run."""
    if type(node) is Array:
        if len(node) > 1 and _is_table(node.items):
            return _Converter("", 0, set()).table(node.items, ())
        return [_plain(item) for item in node]
    if isinstance(node, Array | Variable):
        return write([node]).strip()
    return str(node) if isinstance(node, str) else node


def _declaration(hints: dict[str, Any], items: list[Any], row: Array) -> Property:
    try:
        return Property(**hints, type="list" if len(items) > 1 or isinstance(items[0], Array) else None)
    except ValueError as error:
        raise HotcueError(str(error), *row.at) from None
