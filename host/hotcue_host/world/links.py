"""Typed, many-to-many links between entities."""

from __future__ import annotations

import heapq
from dataclasses import dataclass
from typing import Any

from .entity import Entity

PARENT = "parent"
"""The kind of link from a child to its parent."""
_Index = dict[Any, dict[int, "Link"]]


@dataclass(frozen=True, eq=False, slots=True)
class Link:
    source: Entity
    kind: str
    target: Entity
    data: dict[str, Any]
    #: The world's time at which it goes, or None.
    expires: float | None = None


class Links:
    """Every answer lists links in the order in which they were made."""

    def __init__(self) -> None:
        self._made = 0
        self._numbers: dict[tuple[int, str, int], int] = {}
        #: Links by number, under `(source id, kind, target id)` with None for "any".
        self._index: _Index = {}
        self._deadlines: list[tuple[float, int]] = []

    def add(self, link: Link) -> None:
        self.remove(link.source, link.kind, link.target)
        self._made += 1
        self._numbers[link.source._id, link.kind, link.target._id] = self._made
        for key in _keys(link):
            self._index.setdefault(key, {})[self._made] = link
        if link.expires is not None:
            heapq.heappush(self._deadlines, (link.expires, self._made))

    def lead_to(self, target: Entity, kind: str) -> bool:
        return (None, kind, target._id) in self._index

    def find(self, source: Entity | None, kind: str | None, target: Entity | None) -> list[Link]:
        if any(end is not None and not end for end in (source, target)):
            return []
        return self._find(source, kind, target)

    def _find(self, source: Entity | None, kind: str | None, target: Entity | None) -> list[Link]:
        start, end = (None if entity is None else entity._id for entity in (source, target))
        if start is None or end is None:
            return list(self._index.get((start, kind, end), {}).values())
        if kind is None:
            return [link for link in self._find(source, None, None) if link.target is target]
        number = self._numbers.get((start, kind, end))
        return [] if number is None else [self._index[None, None, None][number]]

    def remove(self, source: Entity | None, kind: str | None, target: Entity | None) -> list[Link]:
        found = self._find(source, kind, target)
        for link in found:
            number = self._numbers.pop((link.source._id, link.kind, link.target._id))
            for key in _keys(link):
                del self._index[key][number]
                if not self._index[key]:
                    del self._index[key]
        return found

    def expire(self, time: float) -> None:
        # The margin keeps sixty steps of 1/60 from falling short of a second.
        while self._deadlines and self._deadlines[0][0] <= time + 1e-9:
            _, number = heapq.heappop(self._deadlines)
            if link := self._index.get((None, None, None), {}).get(number):
                self.remove(link.source, link.kind, link.target)


def _keys(link: Link) -> list[tuple[int | None, str | None, int | None]]:
    ends = (None, None), (link.source._id, None), (None, link.target._id)
    return [(source, kind, target) for source, target in ends for kind in (None, link.kind)]
