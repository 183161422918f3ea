"""Easing curves for `tween`. Each maps 0..1 onto a path from 0 to 1; any such function will do."""


def linear(t: float) -> float:
    return t


def ease_in(t: float) -> float:
    return t * t * t


def ease_out(t: float) -> float:
    return 1 - ease_in(1 - t)


def ease_in_out(t: float) -> float:
    return ease_in(2 * t) / 2 if t < 0.5 else 1 - ease_in(2 - 2 * t) / 2


def overshoot(t: float) -> float:
    """Pass the end by a tenth, then settle back."""
    rest = 1 - t
    return 1 - rest * rest * (2.70158 * rest - 1.70158)
