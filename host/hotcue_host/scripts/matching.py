"""Finds a place again in an edited routine, from the outlines of the two versions alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache

from ..code.routine import AFTER, BEFORE, Line, Place
from ..code.spilling import Unresumable

_MOST_COMPARISONS = 250_000
Score = Callable[[int, int], int]


@dataclass(frozen=True)
class Match:
    place: Place
    # The new index of each old step that is still there.
    steps: dict[int, int]


def likeness(old: str, new: str) -> float:
    before, after = Counter(old.split()), Counter(new.split())
    return 2 * (before & after).total() / max(1, before.total() + after.total())


def anchors(old: Sequence[str], new: Sequence[str]) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """The texts that stand once in each: those that keep their order, and those that have moved."""
    once_before, once_after = Counter(old), Counter(new)
    where = {text: index for index, text in enumerate(new) if once_after[text] == once_before[text] == 1}
    pairs = [(index, where[text]) for index, text in enumerate(old) if text in where]
    order = [after for _, after in pairs]
    blocks = SequenceMatcher(None, order, sorted(order), autojunk=False).get_matching_blocks()
    kept = {pair for start, _, size in blocks for pair in pairs[start : start + size]}
    return sorted(kept), sorted(set(pairs) - kept)


def _table(old: Sequence[int], new: Sequence[int], score: Score) -> list[list[int]]:
    """`table[i][j]` is the best score of `old[:i]` against `new[:j]`."""
    if len(old) * len(new) > _MOST_COMPARISONS:
        raise Unresumable("too much around it has changed")
    table = [[0] * (len(new) + 1)]
    for before in old:
        above, row = table[-1], [0]
        for column, after in enumerate(new):
            row.append(max(row[-1], above[column + 1], above[column] + score(before, after)))
        table.append(row)
    return table


def _pairs(old: Sequence[int], new: Sequence[int], score: Score) -> dict[int, int]:
    table, found = _table(old, new, score), {}
    row, column = len(old), len(new)
    while row and column:
        if table[row][column] == table[row][column - 1]:
            column -= 1
        elif table[row][column] == table[row - 1][column]:
            row -= 1
        else:
            row, column = row - 1, column - 1
            found[old[row]] = new[column]
    return found


def align(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Which of the new texts each old one has become."""
    kept, moved = anchors(old, new)
    found = dict(kept + moved)
    left, taken = [index for index in range(len(old)) if index not in found], set(found.values())
    right = [index for index in range(len(new)) if index not in taken]
    if len(left) == len(right) or len(left) * len(right) > _MOST_COMPARISONS:
        return found | dict(zip(left, right, strict=False))
    return found | _pairs(left, right, lambda a, b: int(100 * likeness(old[a], new[b])))


def match(old: Sequence[Line], place: Place, new: Sequence[Line]) -> Match:
    """Raises `Unresumable` where the place cannot be told."""
    here = place.step
    same = next(
        (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    if same > here and place.pause != AFTER:
        return Match(place, {index: index for index in range(same)})

    @cache
    def score(before: int, after: int) -> int:
        a, b = old[before], new[after]
        if a.text == b.text:
            return 1000 + 10 * (_depth(old, before) == _depth(new, after))
        if a.awaited and b.awaited and a.kind != b.kind and a.awaited != b.awaited:
            return 0
        if bool(a.awaited) != bool(b.awaited) or (a.kind != b.kind and not a.awaited):
            return 0
        return 50 + int(600 * likeness(a.text, b.text)) + 200 * bool(a.awaited and a.awaited == b.awaited)

    kept, moved = anchors([line.text for line in old], [line.text for line in new])
    steps = dict(kept)
    bounds = [(-1, -1), *kept, (len(old), len(new))]
    for (old_start, new_start), (old_end, new_end) in zip(bounds, bounds[1:], strict=False):
        befores, afters = range(old_start + 1, old_end), range(new_start + 1, new_end)
        if here in befores:
            steps |= _around(here, befores, afters, score)
        elif old_start < here:
            steps |= _pairs(befores, afters, score)
    found = _place(old, place, new, steps)
    for before, after in moved:
        if not old[before].kind.islower() and (before < here) != (after < found.step) and before != here:
            raise Unresumable("lines were moved across it, so they would run twice or not at all")
    if any(before == here for before, _ in moved):
        raise Unresumable("the line that it waits on was moved")
    return Match(found, steps)


def _depth(lines: Sequence[Line], index: int) -> int:
    return 0 if lines[index].parent < 0 else 1 + _depth(lines, lines[index].parent)


def _around(here: int, old: range, new: range, score: Score) -> dict[int, int]:
    """The best pairing of the stretch that holds the paused step."""
    above, below = range(old.start, here), range(here + 1, old.stop)
    forward = _table(above, new, score)[-1]
    backward = _table(below[::-1], new[::-1], score)[-1][::-1]
    gone = [(forward[cut] + backward[cut], cut) for cut in range(len(new) + 1)]
    kept = [(forward[cut] + score(here, after) + backward[cut + 1], cut) for cut, after in enumerate(new)]
    kept = [(total, cut) for total, cut in kept if score(here, new[cut])]
    best = max(total for total, _ in gone + kept)
    cuts = [cut for total, cut in kept if total == best]
    if len({score(here, new[cut]) for cut in cuts} - {1000, 1010}) and len(cuts) > 1:
        raise Unresumable("several of the new lines could be the one that it waits on")
    # Among identical lines the first is taken: nothing that has run comes after it.
    cut = cuts[0] if cuts else next(cut for total, cut in gone if total == best)
    found = _pairs(above, new[:cut], score) | _pairs(below, new[cut + bool(cuts) :], score)
    return found | ({here: new[cut]} if cuts else {})


def _place(old: Sequence[Line], place: Place, new: Sequence[Line], steps: dict[int, int]) -> Place:
    here, pause = place
    if here in steps:
        before, after = old[here].awaited, new[steps[here]].awaited
        if pause < 0 or len(before) == len(after):
            return Place(steps[here], pause)
        if before.count(before[pause]) == after.count(before[pause]) == 1:
            return Place(steps[here], after.index(before[pause]))
        raise Unresumable("the awaits in its statement were added to or removed")
    # The line is gone, so the wait now stands in the gap that it left.
    while here >= 0:
        parent = old[here].parent
        siblings = [index for index in steps if old[index].parent == parent and not old[index].kind.islower()]
        if earlier := [index for index in siblings if index < here]:
            return Place(steps[max(earlier)], AFTER)
        later = [steps[index] for index in siblings if index > here]
        if parent in steps or (parent < 0 and (later or pause == BEFORE)):
            return Place(steps.get(parent, -1) + 1, BEFORE)
        if later:
            return Place(min(later), BEFORE)
        here = parent
    raise Unresumable("the line that it waits on is gone, and so are the lines around it")
