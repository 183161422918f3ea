"""The file of a recording: lines of JSON, compressed with gzip. docs/replay.md describes them."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw

from ..errors import HotcueError
from ..files import write_atomically
from ..saves.records import MOST_BYTES, Header, Record, check_header, refuse_size
from .state import Changes
from .tape import GAME, LOAD, METHODS

WHAT, VERSION = "recording", 1
START = "start"
Amount = Annotated[float, Meta(ge=0, le=1e15)]


class Opening(Record):
    format: str
    version: int
    game: str
    seed: int | str
    setup: Any = None
    check_every: Annotated[int, Meta(ge=1)] = 1


class Line(Record):
    call: str
    input: Raw = Raw(b"null")
    paused: bool = False
    scale: float = 1.0
    ticks: list[list[Amount]] = msgspec.field(default_factory=list)
    raised: str = ""
    edited: list[str] = msgspec.field(default_factory=list)
    state: Changes | None = None


class Writer:
    def __init__(self, path: Path, opening: Opening) -> None:
        self._path, self._packed, self._size = path, bytearray(), 0
        self._packer = zlib.compressobj(9, wbits=31)
        self.add(opening)

    def add(self, line: Opening | Line) -> None:
        data = msgspec.json.encode(line) + b"\n"
        refuse_size(self._size + len(data), WHAT)
        self._size += len(data)
        self._packed += self._packer.compress(data)

    def write(self) -> None:
        """A whole file, of the lines so far."""
        write_atomically(self._path, bytes(self._packed) + self._packer.copy().flush())


def read(path: Path) -> tuple[Opening, Iterator[tuple[int, Line]]]:
    """The first line, and the others by number. All have been checked by the time this returns."""
    try:
        refuse_size(path.stat().st_size, WHAT)
        with path.open("rb") as packed:
            if packed.peek(2)[:2] != b"\x1f\x8b":
                raise HotcueError(
                    "this is not a Hotcue recording, which is a gzip file. Is it the right one?"
                )
            with gzip.open(packed) as stream:
                text = stream.read(MOST_BYTES + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise _damaged(error) from None
    except OSError as error:
        raise HotcueError(f"this recording cannot be read: {error.strerror}.") from None
    refuse_size(len(text), WHAT)
    first = io.BytesIO(text).readline()
    try:
        header = msgspec.json.decode(first, type=Header)
    except (ValueError, RecursionError):
        header = Header("", 0)
    check_header(header, WHAT, VERSION)
    opening = _parsed(first, Opening, 1)
    if not sum(1 for _ in _lines(text)):
        raise _damaged("it has no start")
    return opening, _lines(text)


def _lines(text: bytes) -> Iterator[tuple[int, Line]]:
    """One at a time, since they take several times the room once parsed."""
    stream = io.BytesIO(text)
    allowed: tuple[str, ...] = (START, LOAD)
    stream.readline()
    for number, data in enumerate(stream, 2):
        if data.isspace():
            continue
        line = _parsed(data, Line, number)
        if line.call not in allowed:
            raise _damaged(f"{line.call[:40]!r} is not a call that can stand here", number)
        allowed = (GAME, LOAD, *METHODS)
        yield number, line


def _parsed(data: bytes, kind: type[Any], number: int) -> Any:
    try:
        return msgspec.json.decode(data, type=kind)
    except (ValueError, RecursionError) as error:
        raise _damaged(error, number) from None


def _damaged(reason: object, line: int | None = None) -> HotcueError:
    return HotcueError(
        f"this recording is damaged or cut off ({reason}). Copy or record it again.", line=line
    )
