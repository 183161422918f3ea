"""Finds a `for` loop's place in items that have been edited."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import cycle, islice
from typing import Any

from ..code.spilling import Unresumable
from ..state.fingerprint import fingerprint
from ..state.shapes import ATOMS, MISSING, SHAPES, Layouts
from .matching import anchors, may_be_rewritten, pair_up

# Further on than this, the current item is not looked for.
_REACH = 1000
_MOST_COMPARISONS = 400


class Unclear(Unresumable):
    """The loop's place in its new items cannot be told."""


def reiterate(
    layouts: Layouts, made: tuple[Any, ...], old: Any, index: int, current: Any = MISSING
) -> tuple[Iterator[tuple[int, Any]], int, Any]:
    """For a loop that has had item `index` of `old`: what is left of it, and its index and item now.

    `made` has the new items twice, so that one can be used up, and then what they were made from.
    """
    items, twin, *sources = made
    if items is twin and isinstance(items, Iterator):  # One that a variable holds keeps its own place.
        return enumerate(items, index + 1), index, current
    if any(isinstance(each, Iterator) for each in sources):
        raise Unresumable("its loop draws on an iterator that is under way")
    remaining = enumerate(items)
    before, at = _had(old.__reduce__()[1][0], index, current)
    after, is_unclear = _listed(twin, index), False
    with suppress(Exception):  # An item's `repr` may fail.
        old_keys, new_keys = _keys(layouts, before, after, isinstance(items, enumerate))
        has_run = {new: was <= at for pairs in anchors(old_keys, new_keys) for was, new in pairs}
        if old_keys == new_keys:
            # A save only names a constant, so a loaded loop has the new items already, at its old position.
            (own,), keys = _keys(layouts, [current], after, isinstance(items, enumerate))
            index, is_there, has_run = _nearest(own, keys, at), own in keys, {}
        elif len(before) == len(after) and len(has_run) <= _is_numeric(before[at]) * len(after) / 2:
            # A rhythm or a row of numbers was retuned, and any that are still the same are so by chance.
            index, is_there, has_run = at, True, {}
        else:
            index, is_there = _place(before, at, after, old_keys, new_keys)
        current = after[index] if is_there else current
        is_reordered = any(has_run[new] != (new <= index) for new in has_run)
        has_both = not (set(old_keys) <= set(new_keys) or set(new_keys) <= set(old_keys))  # Gains and losses.
        is_unclear = (is_reordered and has_both) or (index != at and may_be_rewritten(old_keys, new_keys))
        if (is_reordered or not is_there) and len(after) < _REACH and type(items) is not cycle:
            # What has run is kept in front, so that it is known again if the edit is undone.
            due = [item for new, item in enumerate(after) if not has_run.get(new, new <= index)]
            done = [item for item in before[: at + 1] if item is not MISSING]
            remaining, index = enumerate(done + due), len(done) - 1
    if is_unclear:
        raise Unclear("the items of its loop could have been either moved or rewritten")
    next(islice(remaining, index + 1, index + 1), None)
    return remaining, index, current


def _is_numeric(item: Any) -> bool:
    return all(map(_is_numeric, item)) if type(item) in (tuple, list) else type(item) in (int, float)


def _listed(items: Any, index: int) -> list[Any]:
    return SHAPES[cycle].parts(items) if type(items) is cycle else list(islice(items, index + _REACH))


def _had(old: Any, index: int, current: Any) -> tuple[list[Any], int]:
    """The old items as far as they can be read, and the place of the current one among them."""
    whole, rest = [], []
    with suppress(Exception):  # An iterator need not be readable.
        if type(old) is cycle:
            lap = _listed(old, 0)
            turn = index % len(lap) + 1
            return lap[-turn:] + lap[:-turn], turn - 1
        rest, whole = _listed(_copy(old), 0), _listed(_copy(old, rewind=True), index + 1)
    return whole if len(whole) == index + 1 + len(rest) else [*[MISSING] * index, current, *rest], index


def _keys(layouts: Layouts, before: list[Any], after: list[Any], is_numbered: bool) -> list[list[str]]:
    """Texts that are equal for the same item."""
    if is_numbered:  # An edit renumbers them.
        before, after = (
            [item[-1] if type(item) is tuple else item for item in side] for side in (before, after)
        )
    kept = set(map(id, before)) & set(map(id, after))

    def key(item: Any) -> str:
        if isinstance(item, list | tuple):  # A loop that unpacks a list has only its parts to show for it.
            return str(list(map(key, item)))
        return str(id(item) if id(item) in kept and type(item) not in ATOMS else [fingerprint(item, layouts)])

    return [list(map(key, side)) for side in (before, after)]


def _place(before: list[Any], at: int, after: list[Any], old: list[str], new: list[str]) -> tuple[int, bool]:
    """The place of item `at` in `after`; or, with False, of the last one before the gap that it has left."""
    if old[: at + 1] == new[: at + 1]:
        return at, True
    if before[0] is MISSING and old[at] in new:
        return _nearest(old[at], new, at), True
    edits = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    olds, news = next((range(a, b), range(c, d)) for _, a, b, c, d in edits if a <= at < b)

    def score(a: int, b: int) -> int:
        was, now = (repr(getattr(item, "__dict__", item)).lower() for item in (before[a], after[b]))
        return 1 + (before[a] is not MISSING) * int(100 * SequenceMatcher(None, was, now).ratio())

    is_in_step = (
        len(olds) == len(news) or _is_numeric(before[at]) or len(olds) * len(news) > _MOST_COMPARISONS
    )
    pairs = dict(zip(olds, news, strict=False)) if is_in_step else pair_up(olds, news, score)
    return max((b for a, b in pairs.items() if a <= at), default=news.start - 1), at in pairs


def _nearest(key: str, keys: list[str], at: int) -> int:
    return min((b for b, each in enumerate(keys) if each == key), key=lambda b: abs(b - at), default=at)


def _copy(iterator: Any, rewind: bool = False) -> Any:
    if type(iterator).__module__ == "itertools":
        raise TypeError("a copy would share its source")
    make, arguments, *state = iterator.__reduce__()
    twin = make(*(_copy(each, rewind) if isinstance(each, Iterator) else each for each in arguments))
    if state and state[0] is not None and not rewind:
        twin.__setstate__(state[0])
    return twin
