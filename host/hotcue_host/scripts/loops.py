"""Finds a `for` loop's place in items that have been edited."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sized
from contextlib import suppress
from itertools import islice
from typing import Any

from ..state.shapes import MISSING

# Further on than this, the current item is not looked for.
_REACH = 1000


def reiterate(
    items: Iterable[Any], old: Any, index: int, current: Any = MISSING
) -> Iterator[tuple[int, Any]]:
    """What is left of `items`, for a loop that has had item `index` of the iterator `old`."""
    remaining = enumerate(items)
    with suppress(Exception):  # Items need not be comparable, nor an iterator readable.
        seen = list(islice(items if isinstance(items, Sized) else _copy(items), index + _REACH))
        if isinstance(items, enumerate):  # An edit renumbers them.
            seen, current = [item for _, item in seen], current[1] if type(current) is tuple else MISSING
        if places := _places(current, seen):
            index = min(places, key=lambda place: abs(place - index))
        else:  # It was edited or deleted, which the item after it tells apart.
            following = next(_copy(old))[1]
            following = following[1] if isinstance(items, enumerate) else following
            index = min(index, max(place for place in _places(following, seen) if place <= index + 1) - 1)
    next(islice(remaining, index + 1, index + 1), None)
    return remaining


def _places(wanted: Any, items: list[Any]) -> list[int]:
    return [place for place, item in enumerate(items) if item is wanted or _plain(item) == _plain(wanted)]


def _plain(item: Any) -> Any:
    """A loop that unpacks a list has only its parts to show for it."""
    return tuple(map(_plain, item)) if isinstance(item, list | tuple) else item


def _copy(iterator: Any) -> Any:
    make, arguments, *state = iterator.__reduce__()
    twin = make(*(_copy(each) if isinstance(each, Iterator) else each for each in arguments))
    if state and state[0] is not None:
        twin.__setstate__(state[0])
    return twin
