"""What the text in a table's cell means."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterable
from typing import Any

from ..files import plain
from ..schema import Invalid

# Spreadsheets write their booleans in capitals, and in their own language.
_TRUE = ("WAHR", "VRAI", "VERDADERO", "VERDADEIRO", "VERO", "WAAR", "PRAWDA")
_FALSE = ("FALSCH", "FAUX", "FALSO", "ONWAAR", "FA\u0141SZ")
_GROUPERS = " \u00a0\u202f'\u2019"
_NUMBERS = {
    decimal: re.compile(
        rf"(?P<whole>[-+]?(?:0|[1-9][0-9]{{0,17}}|[1-9][0-9]{{0,2}}(?:[{grouper}{_GROUPERS}][0-9]{{3}}){{1,5}})?)"
        rf"(?:[{decimal}](?P<fraction>[0-9]+))?(?<=[0-9])(?P<exponent>[eE][-+]?[0-9]{{1,3}})?(?P<percent>\s?%)?"
    )
    for decimal, grouper in (".,", ",.")
}
_ERRORS = re.compile(r"#(?:N/A|[A-Z/0]+[!?])|Err:\d+")
_MONEY = re.compile(r"-?[$€£¥]\s?-?\d[\d.,]*+|-?\d[\d.,\s]*+[$€£¥]")


class Doubt(Exception):
    """The cell could mean two things, or is probably a slip."""


def number(text: str, decimal: str) -> int | float | None:
    match = _NUMBERS[decimal].fullmatch(text.replace("\u2212", "-"))
    if not match:
        return None
    whole = re.sub(f"[.,{_GROUPERS}]", "", match["whole"])
    if not any(match.group("fraction", "exponent", "percent")):
        return int(whole)
    exponent = int((match["exponent"] or "e0")[1:]) - (2 if match["percent"] else 0)
    return float(f"{whole}.{match['fraction'] or 0}e{exponent}")


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    marks: set[str] = set()
    for text in texts:
        if "." in text or "," in text:
            possible = [mark for mark in ".," if number(text, mark) is not None]
            marks.update(possible if len(possible) == 1 else ())
    return marks


def read_cell(text: str, decimal: str | None) -> Any:
    """`decimal` settles numbers such as 1,250. If it is None, they raise `Doubt`."""
    point, comma = number(text, "."), number(text, ",")
    if point is not None and comma is not None and point != comma:
        if decimal is None:
            raise Doubt(f"{text} could be {point} or {comma}. Drop the thousands mark or add a decimal")
        return point if decimal == "." else comma
    if point is not None or comma is not None:
        return comma if point is None else point
    if text.lower() in ("true", "false") or text in _TRUE or text in _FALSE:
        return text.lower() == "true" or text in _TRUE
    if text.lower() in ("inf", "-inf"):
        return float(text)
    if _MONEY.fullmatch(text):
        raise Doubt(f"{text} has a currency sign; format the column as plain numbers")
    if _ERRORS.fullmatch(text):
        raise Doubt(f"the spreadsheet left the error {text} in this cell; mend its formula")
    return _structure(text) if text[0] + text[-1] in ("[]", "{}") else text


def _structure(text: str) -> Any:
    """A list or table as JSON or TOML writes it. Anything else in brackets is text."""
    try:
        return plain(json.loads(text))
    except (ValueError, RecursionError, Invalid):
        pass
    try:
        return plain(tomllib.loads(f"cell = {text}")["cell"]) if len(text) < 2000 else text
    except (ValueError, RecursionError, Invalid):
        return text


def read_list(text: str, as_text: bool) -> list[Any]:
    """Items between bars, or else between semicolons, or else between commas."""
    text = text.removeprefix("[").removesuffix("]")
    separator = next((mark for mark in "|;" if mark in text), ",")
    items = [item for piece in text.split(separator) if (item := piece.strip())]
    return items if as_text else [_item(item) for item in items]


def _item(text: str) -> Any:
    try:
        return read_cell(text, None if "," in text else ".")
    except Doubt:
        return text
