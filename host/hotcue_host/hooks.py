"""The hooks through which extensions add to the host.

An extension is a module or object with functions of these names, marked `@hookimpl`. It is listed in
the entry point group `hotcue`, or passed as `Host(plugins=[...])`, and may take fewer arguments.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    import ast
    from pathlib import Path

    from hotcue import Event

    from .errors import HotcueError

hookimpl = pluggy.HookimplMarker("hotcue")
hookspec = pluggy.HookspecMarker("hotcue")


@dataclass(frozen=True)
class Language:
    """A script language that translates to Python's syntax tree, and so is swapped and saved like Python.

    `translate(path, root, read)` returns the module for the file at `path`, in the mod folder `root`. It
    gets every file's bytes from `read`, so that an edit to any of them is seen, and raises `SyntaxError`
    for bad input. Each statement, `await` and lambda needs a source position of its own.

    `explain(error)` may word a fault in that module for its author. The notes of the `HotcueError` that it
    returns take the place of Python's traceback. `types()` gives the classes of the language's own values,
    which saves then keep by their attributes.
    """

    suffix: str
    translate: Callable[[Path, Path, Callable[[Path], bytes]], ast.Module]
    explain: Callable[[BaseException], HotcueError | None] = lambda error: None
    types: Callable[[], Iterable[type]] = tuple


@hookspec
def hotcue_languages() -> Iterable[Language]:
    """Script languages that behaviors may be written in."""
    raise NotImplementedError


@hookspec
def hotcue_formats() -> Iterable[Any]:
    """Data file formats, each a `hotcue_host.data.Format`."""
    raise NotImplementedError


@hookspec
def hotcue_cli(app: Any) -> None:
    """Add commands to `app`, the `click.Group` behind the `hotcue` command."""


@hookspec
def hotcue_console(host: Any) -> Mapping[str, Callable[[str], object]]:
    """Console commands by the text that a line starts with. Each is given the whole line."""
    raise NotImplementedError


@hookspec
def hotcue_before_frame(host: Any) -> None:
    """At the start of every `tick`, also while paused, after swaps are applied."""


@hookspec
def hotcue_before_run(host: Any) -> None:
    """In each frame, after events and scripts and before the first `Run`."""


@hookspec
def hotcue_after_frame(host: Any, dt: float) -> None:
    """After each frame in which game time advanced, by `dt`."""


@hookspec
def hotcue_event(host: Any, event: Event, owner: object) -> None:
    """Before a queued event is delivered. `owner` is None for a broadcast."""


@hookspec
def hotcue_attached(host: Any, handle: Any) -> None:
    """A behavior has its parameters, and `Initialize` comes next."""


@hookspec
def hotcue_detached(host: Any, handle: Any) -> None:
    """A behavior has been shut down."""


@hookspec
def hotcue_fault(host: Any, fault: Any) -> None:
    """A `Fault` was added to `host.faults`."""


@hookspec
def hotcue_swapped(host: Any, report: Any) -> None:
    """A `SwapReport` was added to `host.swaps`."""


@hookspec
def hotcue_loaded(host: Any) -> None:
    """A load has replaced every handle."""


@hookspec
def hotcue_closing(host: Any) -> None:
    """The host is closing, and every behavior has been shut down."""
