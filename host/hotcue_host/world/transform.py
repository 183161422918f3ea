"""Places in the plane, as the scene hierarchy composes them."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

from ..errors import HotcueError
from .entity import Entity


class Transform(NamedTuple):
    """Scale, then turn by `angle` degrees from the x axis toward the y axis, then move."""

    x: float = 0.0
    y: float = 0.0
    angle: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, entity: Entity) -> Transform:
        """From the entity's properties of these names."""
        return cls._make(getattr(entity, name, default) for name, default in cls._field_defaults.items())

    def apply(self, x: float, y: float) -> tuple[float, float]:
        point = complex(x, y) * cmath.rect(self.scale, math.radians(self.angle))
        return self.x + point.real, self.y + point.imag

    def __matmul__(self, inner: Transform) -> Transform:
        return Transform(*self.apply(inner.x, inner.y), self.angle + inner.angle, self.scale * inner.scale)

    def inverse(self) -> Transform:
        if not self.scale:
            raise HotcueError("nothing can keep its place under a parent whose scale is 0")
        back = Transform(0.0, 0.0, -self.angle, 1 / self.scale)
        return Transform(*back.apply(-self.x, -self.y), back.angle, back.scale)
