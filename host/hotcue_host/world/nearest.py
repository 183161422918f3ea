"""For each of many points, the nearest other. Unlike a grid, a k-d tree stays quick on far clusters."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .neighbours import Array, squared_distances, usable, where

_LEAF_BITS = 3
_SEEKERS = 4096  # So many seekers' working arrays stay in the processor's cache.
_MOST_VISITS = 1_000_000


class _Level(NamedTuple):
    """For each node: whether it is cut across y, and where; one of its points; its bounding box."""

    is_tall: Array
    cut: Array
    middle: Array
    boxes: Any = None


def nearest(x: Array, y: Array, among: Any = None) -> tuple[Array, Array]:
    """For each point, the nearest other one in the mask `among`, and its distance; or -1 and infinity."""
    seekers, candidates = usable(x, y, None), usable(x, y, among)
    search = _Search(x.astype(np.float64), y.astype(np.float64))
    if len(candidates):
        search.plant(candidates)
        for start in range(0, len(seekers), _SEEKERS):
            search.walk(seekers[start : start + _SEEKERS])
    return search.found, np.sqrt(search.best)


class _Search:
    def __init__(self, x: Array, y: Array) -> None:
        self._x, self._y = x, y
        self.found, self.best = np.full(len(x), -1), np.full(len(x), np.inf)

    def plant(self, rows: Array) -> None:
        """A balanced tree. Sorting ranks is quick, and settles ties alike on every processor, for replays."""
        x, y, count = self._x, self._y, len(self._x)
        by_rank = rows.take(np.concatenate([each.take(rows).argsort(kind="stable") for each in (x, y)]))
        ranks = np.empty(2 * count, np.int32)
        ranks[by_rank + np.repeat([0, count], len(rows))] = np.arange(len(by_rank))
        depth = max(0, (len(rows) - 1).bit_length() - _LEAF_BITS)
        size = -(-len(rows) >> depth)
        nodes, levels = np.resize(rows, (1, size << depth)), []
        for _ in range(depth):
            sample, half = nodes[:, :: max(1, nodes.shape[1] // 8)].T, nodes.shape[1] // 2
            is_tall = np.ptp(y.take(sample), axis=0) > np.ptp(x.take(sample), axis=0)
            nodes = by_rank.take(np.sort(ranks.take(nodes + count * is_tall[:, None])))
            middle = nodes[:, half].copy()
            levels.append(_Level(is_tall, np.where(is_tall, y.take(middle), x.take(middle)), middle))
            nodes = nodes.reshape(-1, half)
        self._leaves = leaves = nodes.T.copy()
        self._leaf_x, self._leaf_y = xs, ys = x.take(leaves), y.take(leaves)
        # Each level gets the boxes of its nodes' children. Upper bounds are negated, so that all are minima.
        boxes = np.stack([xs.min(0), -xs.max(0), ys.min(0), -ys.max(0)])
        for place in reversed(range(depth)):
            levels[place] = levels[place]._replace(boxes=boxes)
            boxes = np.minimum(boxes[:, ::2], boxes[:, 1::2])
        self._levels = levels

    def walk(self, seekers: Array) -> None:
        """Each looks in its own leaf, and then behind each cut on the way that is nearer than its best."""
        x, y = self._x.take(seekers), self._y.take(seekers)
        home, passed = np.zeros(len(seekers), np.intp), []
        for level in self._levels:
            gap = np.where(level.is_tall.take(home), y, x) - level.cut.take(home)
            home = 2 * home + (gap >= 0)
            passed.append((gap * gap, home ^ 1))
        self._look_in(seekers, home)
        who = node = seekers[:0]
        for level, (gap, sibling) in zip(self._levels, passed, strict=True):
            middle = level.middle.take(node)
            self._improve(who, middle, self._to(who, self._x.take(middle), self._y.take(middle)))
            near = where(gap < self.best.take(seekers))
            who = np.concatenate([who, who, seekers.take(near)])
            node = np.concatenate([2 * node, 2 * node + 1, sibling.take(near)])
            left, right, bottom, top = level.boxes.take(node, axis=1)
            x, y = self._x.take(who), self._y.take(who)
            closest = np.minimum(np.maximum(x, left), -right), np.minimum(np.maximum(y, bottom), -top)
            keep = where(squared_distances(x, y, *closest) < self.best.take(who))
            who, node = who.take(keep), node.take(keep)
            if len(who) > _MOST_VISITS and len(seekers) > 1:  # As inside a ring, where all is equally far.
                for half in np.array_split(seekers, 2):
                    self.walk(half)
                return
        for start in range(0, len(who), _SEEKERS):
            self._look_in(who[start : start + _SEEKERS], node[start : start + _SEEKERS])

    def _to(self, who: Array, x: Array, y: Array) -> Array:
        return squared_distances(x, y, self._x.take(who), self._y.take(who))

    def _look_in(self, who: Array, leaf: Array) -> None:
        others = self._leaves.take(leaf, axis=1)
        distances = self._to(who, self._leaf_x.take(leaf, axis=1), self._leaf_y.take(leaf, axis=1))
        np.putmask(distances, others == who, np.inf)
        least = distances.min(0)
        better = where(least < self.best.take(who))
        place = distances.take(better, axis=1).argmin(0)
        self._improve(who.take(better), others[place, better], least.take(better))

    def _improve(self, who: Array, other: Array, distance: Array) -> None:
        better = where((distance < self.best.take(who)) & (other != who))
        np.minimum.at(self.best, who[better], distance[better])
        better = better[distance[better] == self.best[who[better]]]
        self.found[who[better]] = other[better]
