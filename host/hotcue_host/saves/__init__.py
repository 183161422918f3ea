"""Live state to JSON and back. docs/save-format.md describes the file."""

from .saves import Saves

__all__ = ["Saves"]
