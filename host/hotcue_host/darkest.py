"""The `.darkest` records of Darkest Dungeon as a data format. `docs/formats.md` walks through this file."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from .errors import HotcueError
from .hooks import hookimpl

if TYPE_CHECKING:
    from .data import Document, Format, Source

_TOKEN = r"""(?xi)
    //.* | (?P<type>[a-z_]\w*+): | \.(?P<key>[a-z_]\w*) | (?P<stray>[-./]++(?!\S) | "(?![^"]*+"))
    | (?P<value>"[^"]*" | (?:[-+]?[0-9]++(?:\.[0-9]++)?%?|true|false)(?=\.[a-z_]) | (?:(?!//)[^\s"])++)
"""
_CATALOGUES = ("effects", "colours", "items")  # As in x.effects.darkest: each record is an entry.
_TEXT_KEYS = ("id", "name", "launch", "target")  # Ids and rank masks may only look like numbers.


class Field(NamedTuple):
    key: str
    words: list[str]  # As written, with any quotes.
    line: int


class Record(NamedTuple):
    type: str
    fields: list[Field]
    line: int


@hookimpl
def hotcue_formats() -> list[Format]:
    from .data import Format

    return [Format(".darkest", read)]


def read(source: Source) -> Document:
    from .data import Document

    warnings: list[HotcueError] = []

    def warn(cause: str, line: int) -> None:
        warnings.append(HotcueError(cause, source.path, line))

    catalogue = source.path.stem.rpartition(".")[2].lower() in _CATALOGUES
    values: dict[str, Any] = {}
    lines: dict[tuple[str, ...], int] = {}
    texts: dict[str, dict[str, str]] = {}
    for record in records(source.text(), warn):
        fields: dict[str, Any] = {}
        for key, words, line in record.fields:
            items = [_value(word, as_text=key in _TEXT_KEYS) for word in words]
            value = items[0] if len(items) == 1 else items
            if fields.get(key, value) != value:
                warn(f".{key} is given twice; the last is used", line)
            fields[key] = value
        if not catalogue:
            values.setdefault(record.type, []).append(fields)
            lines.setdefault((record.type,), record.line)
            continue
        id = fields.get("id") or fields.get("name") or fields.get("type")
        if not isinstance(id, str):
            raise HotcueError(f'this {record.type} needs one .id or .name, such as .id "a"', line=record.line)
        if values.get(id, fields) != fields:
            warn(f"{id} is also on line {lines[(id,)]}; the last is used", record.line)
        values[id] = fields
        lines |= {(id,): record.line} | {(id, field.key): field.line for field in record.fields}
        texts[id] = {key: " ".join(words).strip('"') for key, words, _ in record.fields}
    # The game may declare a lone value as text or as a list, which must then not be split at a comma.
    written: dict[tuple[str, ...], str] = {
        (id, key): text for id in texts for key, text in texts[id].items() if not re.search("[,;|]", text)
    }
    return Document(values, lines, by_id=catalogue, written=written, warnings=warnings)


def records(text: str, warn: Callable[[str, int], object]) -> list[Record]:
    """Every record in order. Real files have stray marks and unclosed quotes, so these only `warn`."""
    found: list[Record] = []
    for line, content in enumerate(text.split("\n"), 1):
        for token in re.finditer(_TOKEN, content):
            if token["type"]:
                found.append(Record(token["type"], [], line))
            elif token["stray"]:
                warn(f"a stray {token[0][:8]} is ignored" + '; is a " missing?' * (token[0] == '"'), line)
            elif token["key"] and found:
                found[-1].fields.append(Field(token["key"], [], line))
            elif token["value"] and found and found[-1].fields:
                found[-1].fields[-1].words.append(token["value"])
            elif token["key"] or token["value"]:
                raise HotcueError(f"{token[0][:40]} belongs to nothing; write type: .key value", line=line)
    return found


def _value(word: str, as_text: bool) -> object:
    if as_text or word.startswith('"'):
        return word.strip('"')
    if (flag := word.lower().removesuffix(".")) in ("true", "false"):
        return flag == "true"
    if re.fullmatch(r"[-+]?[0-9]{1,18}", word):
        return int(word)
    if re.fullmatch(r"[-+]?(?:[0-9]{1,18}\.?[0-9]*+|\.[0-9]++)%?", word):
        return float(word.replace("%", "e-2"))
    return word
