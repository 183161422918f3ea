"""What a game imports. It knows no particular game or engine."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .errors import HotcueError
    from .hooks import hookimpl
    from .host import Host
    from .runtime.faults import Fault
    from .runtime.handle import Handle
    from .swap.report import SwapReport

__all__ = ["Fault", "Handle", "Host", "HotcueError", "SwapReport", "hookimpl"]
_HOMES = ("runtime.faults", "runtime.handle", "host", "errors", "swap.report", "hooks")


def __getattr__(name: str) -> object:
    # Lazily, since pytest imports this package in every project where Hotcue is installed.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f".{_HOMES[__all__.index(name)]}", __name__), name)
