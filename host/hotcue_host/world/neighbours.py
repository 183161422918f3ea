"""Neighbour searches over arrays of points in the plane. A point that is not finite has no neighbours."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import HotcueError

Array = NDArray[Any]

MAX_PAIRS = 100_000_000
_CHUNK = 1 << 15  # Working arrays of this length stay in the processor's cache.
_SLICES = 4  # Cells are a radius high, and this many make a radius across.
_MAX_CELLS = 1 << 24  # Along one axis, so that a cell's number and a point's fit in 63 bits together.


def squared_distances(x: Array, y: Array, to_x: Any, to_y: Any) -> Array:
    across: Array = np.subtract(x, to_x, dtype=np.float64)
    up = np.subtract(y, to_y, dtype=np.float64)
    across *= across
    up *= up
    across += up
    return across


def checked_radius(radius: float) -> float:
    if not radius >= 0:
        raise HotcueError(f"a radius must be zero or more, not {radius}")
    return float(radius)


def checked_mask(among: Any, count: int) -> Array:
    mask = np.asarray(among)
    if mask.shape != (count,) or mask.dtype != bool:
        raise HotcueError(f"among must be a mask of {count} bools, such as crowd.hp > 0")
    return mask


def _where(mask: Array) -> Array:
    return mask.nonzero()[0]  # `flatnonzero` has wrappers, which show when the crowd is small.


def _usable(x: Array, y: Array, among: Any) -> Array:
    usable = np.isfinite(x) & np.isfinite(y)
    return _where(usable if among is None else usable & checked_mask(among, len(x)))


def pairs(x: Array, y: Array, radius: float, among: Any = None) -> tuple[Array, Array]:
    """Each pair of points at most `radius` apart, once.

    Points are sorted by grid cell, row by row. A point's later neighbours then lie in two runs: just
    after it in its own row, and in the row above.
    """
    radius = checked_radius(radius)
    rows = _usable(x, y, among)
    if len(rows) < 2:
        return rows[:0], rows[:0]
    if len(rows) < len(x):
        x, y = x[rows], y[rows]
    column, row = _cells(x, radius, _SLICES), _cells(y, radius, 1)
    width = int(column.max()) + 2 * _SLICES + 1
    cell, order = _sorted(row * width + column + _SLICES)
    points = np.empty(len(order), np.complex128)  # One gather then fetches both coordinates.
    points.real, points.imag, rows = x.take(order), y.take(order), rows.take(order)
    own_end, above, above_end = _first_at(cell, (_SLICES + 1, width - _SLICES, width + _SLICES + 1))
    stops, counts = np.empty((2, 2 * len(cell)), np.intp)  # Point n has the runs 2n and 2n + 1.
    stops[::2], counts[::2] = own_end, own_end - np.arange(1, len(cell) + 1)
    stops[1::2], counts[1::2] = above_end, above_end - above
    ends = counts.cumsum()
    if ends[-1] > 2 * MAX_PAIRS:
        raise HotcueError(
            f"about {MAX_PAIRS:,} pairs or more lie within {radius}; use a smaller radius, or nearest()"
        )
    shifts = stops - ends
    cuts = sorted(set(ends.searchsorted(np.arange(0, ends[-1], _CHUNK), "right").tolist()))
    firsts, seconds = [rows[:0]], [rows[:0]]
    for low, high in zip(cuts, [*cuts[1:], len(ends)], strict=False):
        first = np.arange(low, high).repeat(counts[low:high])
        second = shifts.take(first)
        second += np.arange(ends[high - 1] - len(first), ends[high - 1])
        first >>= 1
        gaps = points.take(first)
        gaps -= points.take(second)
        squares = gaps.view(np.float64)
        squares *= squares
        close = _where(squares[::2] + squares[1::2] <= radius * radius)
        firsts.append(rows.take(first.take(close)))
        seconds.append(rows.take(second.take(close)))
    return np.concatenate(firsts), np.concatenate(seconds)


def _cells(values: Array, radius: float, slices: int) -> Array:
    """Cell numbers along one axis, such that values within `radius` are at most `slices` cells apart."""
    size = radius / slices * (1 + 1e-6)  # The margin outweighs any rounding below.
    low, high = float(values.min()), float(values.max())
    if high - low < size * _MAX_CELLS:
        return (np.subtract(values, low, dtype=np.float64) / size).astype(np.int64)
    # Far-flung points must not coarsen the grid for the rest, so close the empty gaps.
    order = values.argsort()
    steps: Array = np.diff(values[order].astype(np.float64), prepend=low)
    steps = np.minimum(steps, 2 * radius) / size if radius else (steps > 0) * (slices + 1)
    cells = np.empty(len(values), np.int64)
    cells[order] = steps.cumsum()
    return cells


def _sorted(cell: Array) -> tuple[Array, Array]:
    """The sorted cells, and a stable order. Sorting packed pairs is several times faster than argsort."""
    bits = len(cell).bit_length()
    if int(cell.max()).bit_length() + bits > 63:
        order = cell.argsort(kind="stable")
        return cell[order], order
    packed = cell << bits | np.arange(len(cell))
    packed.sort()
    return packed >> bits, packed & ((1 << bits) - 1)


def _first_at(cell: Array, offsets: tuple[int, ...]) -> list[Array]:
    """For each offset and point, the first point whose cell is at least that much later."""
    size = int(cell[-1]) + max(offsets) + 1
    if size > 32 * len(cell):
        return [cell.searchsorted(cell + offset) for offset in offsets]
    edges = np.concatenate(([-1], cell, [size]))
    before = np.arange(len(cell) + 1, dtype=np.int32).repeat(edges[1:] - edges[:-1])
    return [before[offset:].take(cell) for offset in offsets]


def nearest(x: Array, y: Array, among: Any = None) -> tuple[Array, Array]:
    """For each point, the nearest other one in the mask `among`, and its distance; or -1 and infinity.

    All points walk down a balanced k-d tree together, dropping boxes no nearer than their best so far.
    Unlike a grid, that stays quick when the candidates are clustered or far away.
    """
    found, best = np.full(len(x), -1), np.full(len(x), np.inf)
    seekers, candidates = _usable(x, y, None), _usable(x, y, among)
    if not len(candidates):
        return found, best
    x, y = x.astype(np.float64), y.astype(np.float64)
    levels = _tree(x, y, candidates)
    # Leaves that lie side by side are close, which gives most walks a tight bound from the start.
    leaves = levels[-1][1]
    for other in (np.roll(leaves, shift) for shift in (-2, -1, 1, 2)):
        _improve(found, best, leaves, other, squared_distances(x[leaves], y[leaves], x[other], y[other]))
    for start in range(0, len(seekers), _CHUNK // 8):
        who = seekers[start : start + _CHUNK // 8]
        node = np.zeros(len(who), np.intp)
        for boxes, middles in levels:
            at_x, at_y = x.take(who), y.take(who)
            left, right, bottom, top = boxes.take(node, axis=1)
            reach = squared_distances(at_x, at_y, at_x.clip(left, right), at_y.clip(bottom, top))
            other = middles.take(node)
            _improve(found, best, who, other, squared_distances(at_x, at_y, x.take(other), y.take(other)))
            keep = _where(reach < best.take(who))
            who, node = who.take(keep).repeat(2), (node.take(keep) * 2).repeat(2)
            node[1::2] += 1
    return found, np.sqrt(best)


def _improve(found: Array, best: Array, who: Array, other: Array, distance: Array) -> None:
    better = _where((distance < best.take(who)) & (other != who))
    np.minimum.at(best, who[better], distance[better])
    better = better[distance[better] == best[who[better]]]
    found[who[better]] = other[better]


def _tree(x: Array, y: Array, rows: Array) -> list[tuple[Array, Array]]:
    """For each level, each node's bounding box and one of its points. A leaf is a single point."""
    depth = (len(rows) - 1).bit_length()
    nodes = np.resize(rows, (1, 1 << depth))
    levels = []
    while True:
        xs, ys = x[nodes], y[nodes]
        boxes = np.stack([xs.min(1), xs.max(1), ys.min(1), ys.max(1)])
        wide = boxes[1] - boxes[0] >= boxes[3] - boxes[2]
        # A stable sort settles ties alike on every processor, which replays rely on.
        nodes = np.take_along_axis(nodes, np.where(wide[:, None], xs, ys).argsort(kind="stable"), 1)
        half = nodes.shape[1] // 2
        levels.append((boxes, nodes[:, half].copy()))
        if not half:
            return levels
        nodes = nodes.reshape(-1, half)
