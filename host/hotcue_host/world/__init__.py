"""Entities with inherited properties, links and crowds. Optional, and the only part that needs NumPy."""

from .crowd import Crowd
from .entity import Entity
from .links import Link
from .stage import Stage
from .transform import Transform
from .world import World

__all__ = ["Crowd", "Entity", "Link", "Stage", "Transform", "World"]
