"""All that connects DTA to a host: four hooks. Every host imports this, so the rest loads on first use."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from ..hooks import Language, hookimpl

if TYPE_CHECKING:
    import ast
    from pathlib import Path

    from ..data import Document, Format, Source
    from ..errors import HotcueError


@hookimpl
def hotcue_languages() -> list[Language]:
    def translate(path: Path, root: Path, read: Callable[[Path], bytes]) -> ast.Module:
        from .behavior import translate

        return translate(path, root, read)

    def explain(error: BaseException) -> HotcueError | None:
        from .failures import explain

        return explain(error)

    def types() -> Iterable[type]:
        from .values import SAVED

        return SAVED

    return [Language(".dta", translate, explain, types)]


@hookimpl
def hotcue_formats() -> list[Format]:
    from ..data import Format

    def read(source: Source) -> Document:
        from .prototypes import read_document

        return read_document(source)

    return [Format(".dta", read)]


@hookimpl
def hotcue_cli(app: Any) -> None:
    from .cli import dta

    app.add_command(dta)


@hookimpl
def hotcue_console(host: Any) -> dict[str, Callable[[str], object]]:
    @cache
    def console() -> Any:
        from .console import Console

        return Console(host)

    def run(line: str) -> object:
        """Run DTA, such as {guard get speed} or {game emit alarm}."""
        return console().run(line)

    return {"{": run}
