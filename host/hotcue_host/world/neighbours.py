"""Neighbour searches over arrays of points in the plane. A point that is not finite has no neighbours."""

from __future__ import annotations

from math import isfinite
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


def where(mask: Array) -> Array:
    return mask.nonzero()[0]  # `flatnonzero` has wrappers, which show when the crowd is small.


def usable(x: Array, y: Array, among: Any) -> Array:
    usable = np.isfinite(x) & np.isfinite(y)
    return where(usable if among is None else usable & checked_mask(among, len(x)))


def pairs(x: Array, y: Array, radius: float, among: Any = None) -> tuple[Array, Array]:
    """Each pair of points at most `radius` apart, once.

    Points are sorted by grid cell, row by row. A point's later neighbours then lie in two runs: just
    after it in its own row, and in the row above.
    """
    radius = checked_radius(radius)
    if len(x) < 2:
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    across, up = _bounds(x), _bounds(y)
    if among is not None or not all(map(isfinite, across + up)):
        rows = usable(x, y, among)
        first, second = pairs(x.take(rows), y.take(rows), radius)
        return rows.take(first), rows.take(second)
    (column, columns), (row, height) = _cells(x, *across, radius, _SLICES), _cells(y, *up, radius, 1)
    width = columns + 2 * _SLICES
    row *= width
    row += column
    cell, order = _sorted(row, width * height)
    points = np.empty(len(order), np.complex128)  # One gather then fetches both coordinates.
    points.real, points.imag = x.take(order), y.take(order)
    # Point n has the runs 2n and 2n + 1.
    stops, counts = np.empty(2 * len(cell), np.intp), np.empty(2 * len(cell), np.intp)
    counts[::2] = np.arange(1, len(cell) + 1)
    offsets = (_SLICES + 1, width - _SLICES, width + _SLICES + 1)
    stops[::2], counts[1::2], stops[1::2] = _first_at(cell, offsets)
    np.subtract(stops, counts, out=counts)
    ends = np.add.accumulate(counts)
    if (total := ends.item(-1)) > 2 * MAX_PAIRS:
        raise HotcueError(
            f"about {MAX_PAIRS:,} pairs or more lie within {radius}; use a smaller radius, or nearest()"
        )
    shifts, cuts = stops - ends, [0]
    if total > _CHUNK:
        cuts = sorted(set(ends.searchsorted(np.arange(0, total, _CHUNK), "right").tolist()))
    firsts, seconds = [], []
    for low, high in zip(cuts, [*cuts[1:], len(ends)], strict=True):
        first = np.arange(low, high).repeat(counts[low:high])
        second = shifts.take(first)
        second += np.arange((end := ends.item(high - 1)) - len(first), end)
        first >>= 1
        gaps = points.take(first)
        gaps -= points.take(second)
        squares = gaps.view(np.float64)
        squares *= squares
        close = where(squares[::2] + squares[1::2] <= radius * radius)
        firsts.append(order.take(first.take(close)))
        seconds.append(order.take(second.take(close)))
    return (np.concatenate(firsts), np.concatenate(seconds)) if cuts[1:] else (firsts[0], seconds[0])


def _bounds(values: Array) -> tuple[float, float]:
    return values.item(values.argmin()), values.item(values.argmax())  # `min` has a slow wrapper.


def _cells(values: Array, low: float, high: float, radius: float, slices: int) -> tuple[Array, int]:
    """Cells along one axis, and their count. Values within `radius` are at most `slices` cells apart."""
    size = radius / slices * (1 + 1e-6)  # The margin outweighs any rounding below.
    if high - low < size * _MAX_CELLS:
        scaled = values.astype(np.float64)
        scaled -= low
        scaled /= size
        return scaled.astype(np.int64), int((high - low) / size) + 1
    # Far-flung points must not coarsen the grid for the rest, so close the empty gaps.
    order = values.argsort()
    steps: Array = np.diff(values[order].astype(np.float64), prepend=low)
    steps = np.minimum(steps, 2 * radius) / size if radius else (steps > 0) * (slices + 1)
    cells = np.empty(len(values), np.int64)
    cells[order] = steps.cumsum()
    return cells, int(cells.max()) + 1


def _sorted(cell: Array, count: int) -> tuple[Array, Array]:
    """The sorted cells, and a stable order. Sorting packed pairs is several times faster than argsort."""
    bits = len(cell).bit_length()
    if count.bit_length() + bits > 63:
        order = cell.argsort(kind="stable")
        return cell[order], order
    packed = cell << bits
    packed |= np.arange(len(cell))
    packed.sort()
    return packed >> bits, packed & ((1 << bits) - 1)


def _first_at(cell: Array, offsets: tuple[int, ...]) -> list[Array]:
    """For each offset and point, the first point whose cell is at least that much later."""
    size = cell.item(-1) + max(offsets) + 1
    if size > 32 * len(cell):
        return [cell.searchsorted(cell + offset) for offset in offsets]
    up_to = np.bincount(cell, minlength=size)
    np.add.accumulate(up_to, out=up_to)
    return [up_to[offset - 1 :].take(cell) for offset in offsets]
