"""Which lines of an outline exclude each other, as the arms of an `if`, a `match` or a `try` do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

from ..code.routine import Line

OWN, SHARED, OTHER = 1, 0, -1
_JUMPS = ("Return", "Raise", "Break", "Continue")
_ARMS = ("If", "else", "case", "except")
Pairs = Sequence[tuple[int, int]]
Score = Callable[[int, int], int]


def around(lines: Sequence[Line], step: int) -> list[int]:
    """The blocks that hold `step`, innermost first."""
    parent = lines[step].parent
    return [] if parent < 0 else [parent, *around(lines, parent)]


def heads(lines: Sequence[Line], step: int) -> list[str]:
    return [lines[block].text for block in around(lines, step)]


def arm(lines: Sequence[Line], step: int) -> int:
    """The innermost `if` or clause that holds `step`, or -1."""
    return next((at for at in around(lines, step) if lines[at].kind in _ARMS), -1)


def has_strayed(old: Sequence[Line], here: int, new: Sequence[Line], there: int, same: Pairs) -> bool:
    """Whether the arm of `here` was deleted, and `there` is in a rival of it. `same` are unchanged lines."""
    own, found, ours = arm(old, here), arm(new, there), sides(old, here)
    had, has = (sum(line.kind in _ARMS for line in lines) for lines in (old, new))
    if min(own, found) < 0 or has >= had or any(own in (a, arm(old, a)) for a, _ in same):
        return False
    # What follows a deleted guard is no rival: it now runs in any case.
    rivals = [
        ours[a] == OTHER and (a < here or arm(old, a) != arm(old, own))
        for a, b in same
        if arm(new, b) == found
    ]
    return bool(rivals) and all(rivals)


def has_usurper(old: Sequence[Line], here: int, new: Sequence[Line], there: int, score: Score) -> bool:
    """Whether an arm that waits was added, and `there` is not under the head most like that of `here`."""
    had, has = (
        [at for at, side in enumerate(sides(lines, step)) if side == OTHER and lines[at].awaited]
        for lines, step in ((old, here), (new, there))
    )
    return len(has) > len(had) and any(
        score(own, rival) > max((score(own, head) for head in _taken(new, there)), default=0)
        for own in _taken(old, here)
        for at in has
        for rival in _taken(new, at)
    )


def _taken(lines: Sequence[Line], step: int) -> list[int]:
    """The heads of the arms that lead to `step`. An `elif` counts as an `if`, and not as an `else`."""
    return [
        head
        for inner, head in pairwise([step, *around(lines, step)])
        if lines[head].kind in _ARMS and {lines[head].kind, lines[inner].kind} != {"If", "else"}
    ]


def sides(lines: Sequence[Line], step: int) -> tuple[int, ...]:
    """For each line: whether it is in an arm that `step` is in, in another arm of the same, or in neither."""
    taken = {lines[each].parent: each for each in (step, *around(lines, step))}
    # What follows an `if` that jumps away is as good as its `else`.
    guards = {line.parent for line in lines if line.kind in _JUMPS and lines[line.parent].kind == "If"}
    found: list[int] = []
    for index, line in enumerate(lines):
        side = found[line.parent] if line.parent >= 0 else SHARED
        if (own := taken.get(line.parent)) is not None:
            kinds = {line.kind, lines[own].kind}
            if (line.parent >= 0 and lines[line.parent].kind in ("If", "Match")) or kinds == {"except"}:
                side = OTHER if index != own and any(map(str.islower, kinds)) else OWN
            if index > own and own in guards and own in taken and lines[taken[own]].kind != "else":
                side = OTHER
        elif index < step and line.parent in guards and line.kind != "else":
            side = OTHER
        found.append(side)
    return tuple(found)
