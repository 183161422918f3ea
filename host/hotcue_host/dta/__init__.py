"""DTA, the data and script language of Harmonix's games: read it, write it and run it."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .failures import ScriptError
    from .interpreter import Call, Interpreter
    from .nodes import Array, Command, NodeError, Property, Symbol, Variable
    from .reader import Reader, parse, read
    from .writer import write

__all__ = [
    "Array",
    "Call",
    "Command",
    "Interpreter",
    "NodeError",
    "Property",
    "Reader",
    "ScriptError",
    "Symbol",
    "Variable",
    "parse",
    "read",
    "write",
]


def __getattr__(name: str) -> Any:
    # Every host imports this package for its hooks, and few of them use it.
    if name in __all__:
        for module in ("nodes", "reader", "writer", "failures", "interpreter"):
            if found := getattr(import_module(f".{module}", __name__), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
