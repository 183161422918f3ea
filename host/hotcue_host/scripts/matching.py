"""Finds a place again in an edited routine, from the outlines of the two versions alone."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cache
from itertools import chain, pairwise
from operator import ne

from ..code.lint import OWN_WAITS
from ..code.routine import AFTER, BEFORE, Line, Past, Place
from ..code.spilling import Unresumable
from ..errors import closest
from .branches import OTHER, OWN, Score, arm, around, has_strayed, has_usurper, heads, sides

_MOST_COMPARISONS = 250_000
# Scores for a pair of lines: the same text; and the least lead by which one edited line beats another.
_SAME, _CLEAR_LEAD = 1000, 40
_PLAIN_PAUSES = (("wait",), ("next_frame",))
_GRAMMAR = frozenset({*dir(ast), "self", "api"})
_SEVERAL_LINES = "several of the new lines could be the one that it waits on"
_SEVERAL_BRANCHES = "several branches could be the one that it waits in"


@dataclass(frozen=True)
class Match:
    place: Place
    # The new index of each old step that is still there.
    steps: dict[int, int]
    # The same for those that no longer keep their order.
    moved: dict[int, int] = field(default_factory=dict)
    past: Past | None = None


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


def may_be_rewritten(old: Sequence[str], new: Sequence[str]) -> bool:
    """Whether texts that seem to have shifted are as simply explained by rewriting some where they stand."""
    return len(old) == len(new) and 0 < sum(map(ne, old, new)) <= 2 * (Counter(new) - Counter(old)).total()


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


def pair_up(old: Sequence[int], new: Sequence[int], score: Score) -> dict[int, int]:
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
    return found | pair_up(left, right, lambda a, b: int(100 * likeness(old[a], new[b])))


def match(old: Sequence[Line], place: Place, new: Sequence[Line]) -> Match:
    """Raises `Unresumable` where the place cannot be told."""
    here = place.step
    shared = min(len(old), len(new))
    same = next((index for index in range(shared) if old[index] != new[index]), shared)
    if same > here and place.pause != AFTER:
        return Match(place, {index: index for index in range(same)})

    score = _scorer(_respelt(old, here, new) if place.pause == BEFORE else old, new)
    landmarks = _landmarks(old), _landmarks(new)
    found = _attempt(old, place, new, score, *landmarks)
    if heads(old, here) != heads(new, found.place.step):
        found = _best_branch(old, place, new, score, found)
        if has_usurper(old, here, new, found.place.step, score):
            raise Unresumable(_SEVERAL_BRANCHES)
        if has_strayed(old, here, new, found.place.step, [*chain(*anchors(*landmarks))]):
            rival = arm(new, found.place.step)
            found = replace(
                found, place=Place(rival if new[rival].kind == "If" else new[rival].parent, AFTER)
            )
    at, ours = found.place, sides(old, here)
    if _has_twin(old, here, new, at.step):
        raise Unresumable(_SEVERAL_LINES)
    for before, after in found.moved.items():
        if before == here:
            raise Unresumable("the line that it waits on was moved")
        if ours[before] != OTHER and (before < here) != (after < at.step + (at.pause == AFTER)):
            raise Unresumable("lines were moved across it, so they would run twice or not at all")
    if place.pause == BEFORE and at.pause == BEFORE:
        pairs = found.steps | found.moved
        blocks_stand = all(block in pairs for block in around(old, here))
        return replace(found, place=_above_new_lines(at, new, set(pairs.values()), blocks_stand))
    return found


def _has_twin(old: Sequence[Line], here: int, new: Sequence[Line], there: int) -> bool:
    """Whether an identical line has as good a claim: one where it stood, or another round of its loop."""
    before, after = ([line.text for line in lines] for lines in (old, new))
    if there != here and old[here] in new[here : here + 1] and may_be_rewritten(before, after):
        return heads(old, here) == heads(new, there) == heads(new, here)
    had, has = (
        sum(lines[at].kind in ("For", "While") for at in around(lines, step))
        for lines, step in ((old, here), (new, there))
    )
    return has < had and after.count(before[here]) > before.count(before[here])


def recall(old: Sequence[Line], place: Place, new: Sequence[Line], past: Past | None) -> Match:
    """As `match`, but lines that had run when they were cut still have when they are put back."""
    found = match(old, place, new)
    if past is None:
        is_whole = all(index in found.steps or index in found.moved for index in range(place.step + 1))
        return found if is_whole else replace(found, past=Past(tuple(old), place))
    had, has, will_have = (Counter(line.text for line in lines) for lines in (past.outline, old, new))
    if (had - has) - (had - will_have):
        found = replace(found, place=match(*past, new).place)
    return replace(found, past=past if had - will_have else None)


def _best_branch(old: Sequence[Line], place: Place, new: Sequence[Line], score: Score, plain: Match) -> Match:
    """Order alone misleads where arms were added or swapped, so each arm is tried with its rivals hidden."""
    here, ours = place.step, sides(old, place.step)

    def worth(found: Match) -> int:
        theirs, pairs = sides(new, found.place.step), found.steps | found.moved
        left, right = set(range(len(old))) - {here, *pairs}, set(range(len(new))) - set(pairs.values())
        pairs |= pair_up(sorted(left), sorted(right), score)
        scores = {(a, b): score(a, b) for a, b in pairs.items() if old[a].kind != "else"}
        crossed = (scores[a, b] for a, b in scores if theirs[b] == (OWN if ours[a] == OTHER else OTHER))
        return sum(scores.values()) - max(crossed, default=0)

    rivals, blocks = [], {line.parent: index for index, line in enumerate(new) if score(here, index)}
    for theirs in dict.fromkeys(sides(new, index) for index in blocks.values()):

        def visible(a: int, b: int, theirs: Sequence[int] = theirs) -> int:
            return 0 if OTHER in (ours[a], theirs[b]) else score(a, b)

        if OTHER in ours + theirs:
            with suppress(Unresumable):
                found = _attempt(old, place, new, visible, _landmarks(old, ours), _landmarks(new, theirs))
                rivals += [found] * (found.place != plain.place)
    if not rivals:
        return plain
    best = max(rivals, key=worth)
    lead = worth(best) - worth(plain)
    if lead <= 0:
        return plain
    if lead < _CLEAR_LEAD:
        raise Unresumable(_SEVERAL_BRANCHES)
    return best


def _attempt(
    old: Sequence[Line], place: Place, new: Sequence[Line], score: Score, *landmarks: list[str]
) -> Match:
    here, (kept, moved) = place.step, anchors(*landmarks)
    steps = dict(kept)
    for (old_start, new_start), (old_end, new_end) in pairwise([(-1, -1), *kept, (len(old), len(new))]):
        befores, afters = range(old_start + 1, old_end), range(new_start + 1, new_end)
        if len(befores) * len(afters) > _MOST_COMPARISONS:  # What is the same at each end needs no comparing.
            for end in (0, -1):
                while befores and afters and old[befores[end]].text == new[afters[end]].text:
                    steps[befores[end]] = afters[end]
                    befores, afters = (side[:-1] if end else side[1:] for side in (befores, afters))
        if here in befores:
            steps |= _around(here, befores, afters, score)
        elif old_start < here:
            steps |= pair_up(befores, afters, score)
    return Match(_place(old, place, new, steps), steps, dict(moved))


def lost_cleanups(old: Sequence[Line], place: Place, new: Sequence[Line], found: Match) -> list[int]:
    """The `with` and `try` blocks around `place` whose clean-up the new code will not come to."""
    blocks, kept = around(old, place.step), around(new, found.place.step)
    ahead = {line.text for line in new[found.place.step :]}
    lost = []
    for block in blocks:
        final, heir = Line("finally", "finally", block), found.steps.get(block, -1)
        if old[block].kind.endswith("With") and heir not in kept:
            lost.append(block)
        elif final in old and (clause := old.index(final)) not in blocks:
            lines = {line.text for line in old if line.parent == clause}
            if not (heir in kept and final._replace(parent=heir) in new) and not lines <= ahead:
                lost.append(block)
    return lost


def _respelt(old: Sequence[Line], here: int, new: Sequence[Line]) -> list[Line]:
    """A line that has failed often has a misspelt name, which must not make it look less like itself."""
    known = {word for line in new for word in line.text.split()}

    def mended(word: str) -> str:
        is_suspect = word not in known and word.lstrip(".").isidentifier()
        return (is_suspect and closest(word, known, cutoff=0.66)) or word

    text, awaited = " ".join(map(mended, old[here].text.split())), old[here].awaited
    line = old[here]._replace(text=text, awaited=tuple(mended(name).lstrip(".") for name in awaited))
    return [*old[:here], line, *old[here + 1 :]]


def is_distinctive(line: Line) -> bool:
    """A bare keyword or a plain pause does not say which one it is."""
    return " " in line.text and line.awaited not in _PLAIN_PAUSES


def _landmarks(lines: Sequence[Line], side: Sequence[int] = ()) -> list[str]:
    hidden = {at for at, each in enumerate(side) if each == OTHER}
    return [
        line.text if is_distinctive(line) and at not in hidden else f"{id(lines)} {at}"
        for at, line in enumerate(lines)
    ]


def _scorer(old: Sequence[Line], new: Sequence[Line]) -> Score:
    @cache
    def letters(text: str) -> set[tuple[str, str]]:
        words = [word for word in re.findall(r"\w+", text) if word not in _GRAMMAR]
        return set(pairwise(f" {' '.join(words)} ".lower()))

    @cache
    def nesting(is_new: bool, index: int) -> list[str]:
        return heads(new if is_new else old, index)

    @cache
    def score(before: int, after: int) -> int:
        a, b = old[before], new[after]
        same_block = nesting(False, before) == nesting(True, after)
        if a.text == b.text:
            return _SAME + 100 * same_block
        if bool(a.awaited) != bool(b.awaited):
            return 0
        if set(a.awaited).isdisjoint(b.awaited) and not OWN_WAITS.isdisjoint(a.awaited + b.awaited):
            return 0  # Another method may be this one renamed, but not one of Hotcue's waits.
        ours, theirs = letters(a.text), letters(b.text)
        share = 2 * len(ours & theirs) / (len(ours) + len(theirs))
        same_wait = bool(a.awaited and a.awaited == b.awaited)
        # A loop has most of its text in common with a new line that names its items.
        is_unlike = share < 0.6 or a.kind.islower() or b.kind.islower() or "For" in (a.kind, b.kind)
        if a.kind != b.kind and not same_wait and is_unlike:
            return 0
        return 50 + int(550 * share) + 200 * same_wait + 100 * same_block

    return score


def _around(here: int, old: range, new: range, score: Score) -> dict[int, int]:
    """The best pairing of the stretch that holds the paused step."""
    above, below = range(old.start, here), range(here + 1, old.stop)
    forward = _table(above, new, score)[-1]
    backward = _table(below[::-1], new[::-1], score)[-1][::-1]
    own = [score(here, after) for after in new]
    # For each place that it may have: the total, and then how much of what has run is accounted for.
    kept = {
        cut: (forward[cut] + own[cut] + backward[cut + 1], forward[cut])
        for cut in range(len(new))
        if own[cut]
    }
    gone = {cut: (forward[cut] + backward[cut], forward[cut]) for cut in range(len(new) + 1)}
    # Among identical lines, the first after all that has run.
    survives = bool(kept) and max(kept.values())[0] >= max(gone.values())[0]
    totals = kept if survives else gone
    cut = max(totals, key=totals.__getitem__)
    if survives and own[cut] < _SAME:
        rivals = [other for other in kept if kept[cut][0] - kept[other][0] < _CLEAR_LEAD]
        if len(rivals) > 1:
            raise Unresumable(_SEVERAL_LINES)
    found = pair_up(above, new[:cut], score) | pair_up(below, new[cut + survives :], score)
    return found | ({here: new[cut]} if survives else {})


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
        if old[here].kind.islower() and parent in steps:  # A whole clause is gone, which ends its statement.
            final = Line("finally", "finally", steps[parent])
            return Place(new.index(final) + 1, BEFORE) if final in new else Place(steps[parent], AFTER)
        siblings = [index for index in steps if old[index].parent == parent and not old[index].kind.islower()]
        if earlier := [index for index in siblings if index < here]:
            return Place(steps[max(earlier)], AFTER)
        later = [steps[index] for index in siblings if index > here]
        block = steps.get(parent, -1)
        opens = any(line.parent == block and not line.kind.islower() for line in new[block + 1 : block + 2])
        if opens and (parent in steps or (parent < 0 and (later or pause == BEFORE))):
            return Place(block + 1, BEFORE)
        if later:
            return Place(min(later), BEFORE)
        here = parent
    raise Unresumable("the line that it waits on is gone, and so are the lines around it")


def _above_new_lines(place: Place, new: Sequence[Line], known: set[int], may_leave: bool) -> Place:
    """A failed statement is often mended by new lines above it or an `if` around it, so those are run."""
    first = place.step
    for index in reversed(range(place.step)):
        if index in known or (index == new[place.step].parent and not may_leave):
            break
        if new[index].parent in (-1, *around(new, first)) and not new[index].kind.islower():
            first = index
    return Place(first, BEFORE)
