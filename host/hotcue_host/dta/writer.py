"""Turn trees back into text: exactly, for files, or loosely, for people."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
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
    pieces, length = [], 0
    for piece in _loose(value, 0):
        pieces.append(piece)
        length += len(piece)
        if length > limit:
            break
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
    brackets = node.brackets if isinstance(node, Array) else "()"
    nests = any(isinstance(item, Array | list | tuple | Mapping) for item in _items(node))
    long = nests and sum(map(len, parts)) + len(parts) + 3 * depth > _WIDTH
    return brackets[0] + ("\n" + "   " * (depth + 1) if long else " ").join(parts) + brackets[1]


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


def _loose(value: object, depth: int) -> Iterator[str]:
    if isinstance(value, Array | list | tuple):
        brackets = value.brackets if isinstance(value, Array) else "()"
        yield brackets[0]
        for index, item in enumerate(value if depth < MAX_DEPTH else islice(["..."], len(value))):
            yield " " if index else ""
            yield from _loose(item, depth + 1)
        yield brackets[1]
    elif isinstance(value, str):
        yield value if is_plain_word(value) else _string(value)
    elif isinstance(value, Real):
        yield str(int(value)) if isinstance(value, Integral) else _float(float(value))
    elif value is None or isinstance(value, Variable):
        yield _exact_atom(value)
    else:
        # Never `repr`: it would show a script the insides of the game's objects.
        yield getattr(value, "__dta_name__", None) or f"<{type(value).__name__}>"
