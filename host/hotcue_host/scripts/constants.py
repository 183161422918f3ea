"""Finds edited constants that a script's loops have got hold of under other names."""

from __future__ import annotations

import ast
import gc
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from inspect import CO_OPTIMIZED
from typing import Any

from ..code.source import Source
from ..code.spilling import BEGAN
from ..code.syntax import last_name
from .frames import Frame

Scope = Mapping[str, Any]


def edited_sequences(
    scopes: list[tuple[Scope, Scope]], renewed: Collection[str], sources: Iterable[Source]
) -> dict[int, tuple[Any, Any]]:
    """By id, old sequences with their successors. Equal ones may be one object, and are left out."""
    found = {
        id(old[name]): (old[name], new[name])
        for old, new in scopes
        for name in renewed
        if type(old.get(name)) in (tuple, str, list) and len(old[name]) > 1 and name in new
    }
    if found:
        codes = (code for source in sources for code in source.codes.values() if code.co_flags & CO_OPTIMIZED)
        uses = Counter(id(value) for code in codes for value in code.co_consts)
        uses.update(id(old[name]) for old, _ in scopes for name in old if name not in renewed)
        return {key: pair for key, pair in found.items() if not uses[key]}
    return found


def looped_over(sources: Iterable[Source]) -> set[str]:
    loops = (node for source in sources for node in source.statements if isinstance(node, ast.For))
    return {last_name(node) for loop in loops for node in ast.walk(loop.iter)}


def outdated_items(frame: Frame, is_edited: Callable[[Any], bool]) -> Iterator[str]:
    """The variables of its loops, hidden or not, that hold edited items."""
    for step, read in frame.site.routine.loops:
        began = (name for name in frame.values if name.startswith(step.local(BEGAN)))
        names = (step.local("iterator"), *began, *read)
        yield from (name for name in names if any(map(is_edited, drawn_on(frame.values.get(name)))))


def drawn_on(value: Any) -> list[Any]:
    """What an iterator goes through. Anything else stands for itself."""
    if type(value) in (enumerate, zip):
        return [each for part in value.__reduce__()[1] for each in drawn_on(part)]
    return gc.get_referents(value) if type(value).__name__.endswith(("iterator", "reversed")) else [value]
