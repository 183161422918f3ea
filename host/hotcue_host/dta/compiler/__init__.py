"""Translates DTA script to Python's syntax tree.

The translation is written as Python text, in which a script's own words appear only as `ascii()` literals or
through `identifier()`. Each value whose type is not known is checked before an operator touches it.
"""

from .module import compile_behavior, compile_commands
from .survey import Program

__all__ = ["Program", "compile_behavior", "compile_commands"]
