"""Values that a designer may tune."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")


def tunable(
    default: T,
    *,
    min: float | None = None,
    max: float | None = None,
    step: float | None = None,
    doc: str = "",
) -> T:
    """Declare the range and help text of a field or a module constant, and return `default` itself."""
    if isinstance(default, int | float) and (
        (min is not None and default < min) or (max is not None and default > max)
    ):
        raise ValueError(f"the default {default} is outside min={min}, max={max}; change one of them")
    # Noting the call site, in place of wrapping the value, is what keeps the value plain.
    caller = sys._getframe(1)
    caller.f_globals.setdefault("__tunables__", {})[caller.f_lineno] = (default, min, max, step, doc)
    return default
