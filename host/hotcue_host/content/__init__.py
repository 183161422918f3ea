"""Joins data, tuning and the world to a `Host`: `host.data`, `host.tuning` and `host.world`."""

from .content import Content
from .vetting import problems

__all__ = ["Content", "problems"]
