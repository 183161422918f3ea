"""TOML and JSON. Their parsers give no positions, so a pass over the text finds each key's line."""

from __future__ import annotations

import json
import re
import tomllib
from typing import Any

from ...errors import HotcueError
from .. import limits
from ..formats import Document, Source
from ..values import Keys

# Closing quotes are optional and nothing backtracks, so that broken text takes linear time too.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_WORD = rf"""(?:[\w-]++|{_STRING}|'[^'\n]*+'?)"""
_DOTTED = rf"{_WORD}(?:[ \t]*+\.[ \t]*+{_WORD})*+"
_TOML = re.compile(
    rf"""\#.*+ | "{{3}}(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{{0,5}} | '{{3}}(?:[^']++|'(?!''))*+'{{0,5}}
    | ^[ \t]*+ (?P<double>\[(?=\[))? \[ [ \t]*+ (?P<heading>{_DOTTED}) [ \t]*+ \] (?(double)\])
    | (?P<key>{_DOTTED}) (?P<assigned>[ \t]*+=)? | (?P<open>[\[{{]) | (?P<close>[\]}}])""",
    re.MULTILINE | re.VERBOSE,
)
_JSON = re.compile(rf"(?P<key>{_STRING})(?P<assigned>\s*+:)?|(?P<open>[\[{{])|(?P<close>[\]}}])")
_FENCE = ("```", "Remove the ``` lines around the text")
_JSON_HINTS = (
    _FENCE,
    (r"\s*\Z", "The file is empty, or stops short"),
    (r"//|/\*|#", "JSON has no comments"),
    (r",?\s*[\]}]", "JSON allows no comma after the last item"),
    (r"['\u2018\u201c\u201d]", 'JSON needs straight double quotes (")'),
)
_TOML_HINTS = (
    _FENCE,
    (r"=\s*[-+]?\d+,\d", "Write a decimal point, not a comma"),
    (r"=\s*(True|False|TRUE|FALSE)\b", "Write true and false in lower case"),
    (r"[\u2018\u201c\u201d]", 'Use straight quotes (")'),
    (r"\u00a0", "The line has a no-break space; type a plain one"),
    (r'=\s*".*\\', "In double quotes a backslash starts an escape; use / or single quotes"),
    (r"=\s*[A-Za-z_]", "Text needs quotes"),
)


def read_toml(source: Source) -> Document:
    text = source.text()
    lines = _key_lines(text, _TOML)
    try:
        return Document(tomllib.loads(text), lines)
    except tomllib.TOMLDecodeError as error:
        cause, _, where = str(error).rpartition(" (at ")
        line = int(found[0]) if (found := re.search(r"\d+", where)) else text.rstrip().count("\n") + 1
        written = text.split("\n")[line - 1].strip(" \t")
        hint = next((f". {hint}" for sign, hint in _TOML_HINTS if re.search(sign, written[:200])), "")
        raise HotcueError(f"not valid TOML: {cause}, in `{written[:80]}`{hint}", source.path, line) from None


def parse_json(text: str) -> tuple[Any, dict[Keys, int]]:
    lines = _key_lines(text, _JSON)
    try:
        return json.loads(text), lines
    except json.JSONDecodeError as error:
        hint = next((f". {hint}" for sign, hint in _JSON_HINTS if re.match(sign, text[error.pos :])), "")
        raise HotcueError(f"not valid JSON: {error.msg}{hint}", line=error.lineno) from None


def read_json(source: Source) -> Document:
    values, lines = parse_json(source.text())
    if isinstance(values, dict) and {"tiledversion", "layers"} <= values.keys():
        from .tiled import read_map

        return read_map(source)  # Tiled also exports its maps as .json
    if isinstance(values, list):
        return _records(values, lines)
    if not isinstance(values, dict):
        raise HotcueError("the file must hold an object, or a list of objects with ids", source.path, 1)
    return Document(values, lines)


def _records(records: list[Any], lines: dict[Keys, int]) -> Document:
    entries: dict[str, Any] = {}
    for index, record in enumerate(records):
        line = lines.get((str(index),), 1)
        if not isinstance(record, dict) or type(record.get("id")) not in (str, int):
            raise HotcueError('each item of this list must be an object with an "id"', line=line)
        if (id := str(record.pop("id"))) in entries:
            raise HotcueError(f"the id {id!r} is used twice; rename one", line=line)
        entries[id] = record
    ids = list(entries)
    return Document(entries, {(ids[int(keys[0])], *keys[1:]): n for keys, n in lines.items()}, by_id=True)


def _key_lines(text: str, tokens: re.Pattern[str]) -> dict[Keys, int]:
    """The line of each key. This runs before the parser, and refuses nesting that would swamp it."""
    lines: dict[Keys, int] = {}
    heading: Keys = ()
    keys: Keys = ()
    inside: list[tuple[Keys, int | None]] = []  # each open bracket's keys and, for a list, its count
    line, counted = 1, 0
    for token in tokens.finditer(text):
        found = token.lastgroup
        if (
            found is None
            or (found == "heading" and inside)
            or (found == "key" and len(token[0]) < limits.NESTING)
        ):
            continue
        line += text.count("\n", counted, token.start())
        counted = token.start()
        if found == "close":
            del inside[-1:]
        elif found == "open":
            if inside and (count := inside[-1][1]) is not None:
                keys = (*inside[-1][0], str(count))
                inside[-1] = inside[-1][0], count + 1
                lines[keys] = line
            inside.append((keys, 0 if token[0] == "[" else None))
        elif found != "key":
            above = () if found == "heading" else inside[-1][0] if inside else heading
            keys = above + _words(token["heading" if found == "heading" else "key"])
            heading = keys if found == "heading" else heading
            if tokens is _JSON and keys in lines and inside and inside[-1][1] is None:
                raise HotcueError(f"{keys[-1]!r} is already on line {lines[keys]}; remove one", line=line)
            for length in range(len(above) + 1, min(len(keys), limits.NESTING + 1) + 1):
                lines.setdefault(keys[:length], line)
        elif token[0].count(".") > limits.NESTING and tokens is _TOML:
            keys = _words(token[0])  # tomllib takes quadratic time over a long key, even one with no value
        if max(len(keys), len(inside)) > limits.NESTING:
            raise HotcueError(f"nested deeper than the limit of {limits.NESTING}", line=line)
    return lines


def _words(dotted: str) -> Keys:
    return (dotted,) if dotted.isidentifier() else tuple(map(_unquote, re.findall(_WORD, dotted)))


def _unquote(word: str) -> str:
    if word[0] == '"' and "\\" in word:
        try:
            return str(json.loads(word))
        except ValueError:
            pass  # the parser reports it
    return word[1:-1] if word[0] in "\"'" else word
