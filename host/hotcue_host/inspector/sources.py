"""Source lines for the page. It can read only files that the game has pointed it to."""

from __future__ import annotations

import linecache
from pathlib import Path

from ..errors import HotcueError
from ..text import decode
from .showing import Json

MOST_BYTES = 2 << 20
_BINARY = (".xlsx", ".zip", ".whl")


class Sources:
    def __init__(self) -> None:
        self._cited: set[str] = set()

    def cite(self, file: str | Path | None, line: int | None = None) -> Json:
        if not file:
            return {}
        self._cited.add(str(file))
        return {"file": str(file), "line": line}

    def read(self, file: str, running: bool = False) -> Json:
        """A file's lines as saved, or with `running` as the game last loaded them."""
        if file not in self._cited:
            raise HotcueError("only a file that the inspector has named can be read")
        if not (lines := (running and running_lines(file)) or saved_lines(file)):
            raise HotcueError("this is not a text file of at most 2 MB", file)
        return {"lines": [line.rstrip("\r\n") for line in lines]}


def running_lines(file: str) -> list[str]:
    """The loader keeps the text of the live code here, which a refused edit leaves as it was."""
    return linecache.getlines(file)


def saved_lines(file: str) -> list[str]:
    path = Path(file)
    try:
        if path.suffix in _BINARY or not path.is_file() or path.stat().st_size > MOST_BYTES:
            return []
        return decode(path.read_bytes()).replace("\r\n", "\n").removesuffix("\n").split("\n")
    except OSError:
        return []


def excerpt(lines: list[str], line: int, around: int) -> Json:
    first = max(1, line - around)
    return {"first": first, "lines": [text.rstrip("\r\n")[:400] for text in lines[first - 1 : line + around]]}
