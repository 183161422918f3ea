"""Turn trees back into text: exactly, for files, or loosely, for people."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from ..errors import HotcueError
from .nodes import INT_LIMIT, MAX_DEPTH, Array, Property, Symbol, Variable
from .tokens import UNHANDLED, is_plain_word

_WIDTH = 100


def write(items: Iterable[Any] | Mapping[Any, Any]) -> str:
    """The text of a file that reads back as `items`.

    Lists and tuples are written as arrays, a dict as `(key value)` entries, and True and False as 1 and 0.
    """
    symbols: set[str] = set()
    text = "".join(_exact(item, 0, symbols) + "\n" for item in _items(items))
    return "".join(f"#undef {macro}\n" for macro in ("TRUE", "FALSE") if macro in symbols) + text


def show(value: object, limit: int) -> str:
    """`value` as a script prints it, cut off once it is longer than `limit`."""
    if isinstance(value, str):
        return str.__str__(value)
    pieces: list[str] = []
    length, opened = 0, [(enumerate([value]), "")]  # For each open array: what is left of it, and its closer.
    while opened and length <= limit:
        index, item = next(opened[-1][0], (None, None))
        if index is None:
            piece = opened.pop()[1]
        elif isinstance(item, Array | list | tuple):
            piece = _brackets(item)[0]
            opened.append((enumerate(item if len(opened) <= MAX_DEPTH else ["..."]), _brackets(item)[1]))
        else:
            piece = _loose_atom(item)
        pieces.append(" " * bool(index) + piece)
        length += len(pieces[-1])
    return "".join(pieces)


def brief(value: object) -> str:
    """`value` as a message quotes it."""
    text = f'"{value[:70]}"' if type(value) is str else show(value, 70)
    return text if len(text) <= 70 else text[:67] + "..."


def _items(array: Iterable[Any]) -> Iterable[Any]:
    if not isinstance(array, Mapping):
        return array
    return [
        [Symbol(key) if isinstance(key, str) else key, *(_items(v) if isinstance(v, Mapping) else [v])]
        for key, v in array.items()
    ]


def _exact(node: Any, depth: int, symbols: set[str]) -> str:
    if isinstance(node, Symbol):
        symbols.add(node)
    if not isinstance(node, Array | list | tuple | Mapping):
        return _exact_atom(node)
    if depth >= MAX_DEPTH:
        raise HotcueError(f"cannot write arrays nested more than {MAX_DEPTH} deep")
    parts = [_exact(item, depth + 1, symbols) for item in _items(node)]
    if isinstance(node, Property) and parts and isinstance(node[0], Symbol):
        parts[0] = _quoted_head(node, parts[0])
    brackets = _brackets(node)
    nests = any(isinstance(item, Array | list | tuple | Mapping) for item in _items(node))
    long = nests and sum(map(len, parts)) + len(parts) + 3 * depth > _WIDTH
    return brackets[0] + ("\n" + "   " * (depth + 1) if long else " ").join(parts) + brackets[1]


def _brackets(array: object) -> str:
    return array.brackets if isinstance(array, Array) else "()"


def _quoted_head(path: Property, head: str) -> str:
    """Quotes keep a property from being read as the definition of a macro."""
    return head if len(path) == 1 and head == head.lower() else _quoted(path[0])


def _exact_atom(node: object) -> str:
    if node is None:
        return UNHANDLED
    if isinstance(node, Symbol):
        return node if is_plain_word(node) else _quoted(node)
    if isinstance(node, str) and not any(unwritable in node for unwritable in ("\\n", "\\q")):
        return _string(node)
    if isinstance(node, Variable) and node.name and is_plain_word("v" + node.name):
        return repr(node)
    if isinstance(node, int) and -INT_LIMIT <= node < INT_LIMIT:
        return str(int(node))
    if isinstance(node, float) and math.isfinite(node):
        return _float(node)
    raise HotcueError(f"DTA has no way to write {node!r:.70}")


def _quoted(symbol: str) -> str:
    if "'" in symbol or "\r\n" in symbol:
        raise HotcueError(f"DTA has no way to write the symbol {str(symbol)!r:.70}; make it a string")
    return f"'{symbol}'"


def _string(text: str) -> str:
    return '"' + text.replace('"', "\\q").replace("\n", "\\n") + '"'


def _float(number: float) -> str:
    text = repr(float(number))
    return text if "." in text else text.replace("e", ".0e")


def _loose_atom(value: object) -> str:
    if isinstance(value, str):
        return value if is_plain_word(value) else _string(value)
    if isinstance(value, int | Integral):
        return str(int(value))
    if isinstance(value, float | Real):
        return _float(float(value))
    if value is None or isinstance(value, Variable):
        return _exact_atom(value)
    # Never `repr`: it would show a script the insides of the game's objects.
    return getattr(type(value), "__dta_name__", lambda value: "")(value) or f"<{type(value).__name__}>"
