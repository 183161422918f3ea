"""`(range low high)`, `(step size)` and `(desc "text")` after a value: what the inspector shows with it."""

from __future__ import annotations

from typing import Any

from ..errors import HotcueError
from .nodes import Array, tag_of


def split_hints(entry: Array) -> tuple[list[Any], dict[str, Any]]:
    """The values after the name of `entry`, and its hints as the keywords of `tunable`."""
    values, hints = entry[1:], dict[str, Any]()
    # In a table, such as (gun (damage 3) (range 200)), these words are keys like any other.
    if not values or isinstance(tag_of(values[0]), str):
        return values, hints
    while len(values) > 1 and tag_of(values[-1]) in ("range", "step", "desc"):
        hint = values.pop()
        keys = {"range": ("min", "max"), "step": ("step",), "desc": ("doc",)}[hint[0]]
        if len(hint) != len(keys) + 1:
            raise HotcueError(f'{hint} should be like (range 0 10), (step 1) or (desc "Width")', *hint.at)
        for index, key in enumerate(keys, 1):
            (hint.text_at if key == "doc" else hint.float_at)(index)
            hints[key] = str(hint[index]) if key == "doc" else hint[index]
    return values, hints
