"""The binary cache: a `State` as MessagePack, whose values are decoded only when they are used."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, Raw, Struct, msgpack

from ..files import write_atomically
from .files import Files
from .schema import Kind, Schema
from .stamps import stamp_of
from .state import Entry, Packed, Slip, State

#: With fewer entries than this, reading the files is quick and no cache is left lying about.
WORTH_CACHING = 500


class _Stored(Struct, array_like=True):
    signature: bytes
    declared: dict[str, Kind]
    stamps: dict[str, int]
    includes: dict[str, dict[str, int]]
    warnings: dict[str, list[Slip]]
    sheets: Raw
    files: Raw
    users: Raw
    entries: dict[str, Raw]


class Cache:
    """One file. It is trusted only for the same roots, declarations and reading code that wrote it."""

    def __init__(self, path: Path, files: Files, in_code: Mapping[str, Kind]) -> None:
        self.path, self._mods = path, files.mods
        modules = {__name__, *(getattr(format.read, "__module__", "") for format in files.formats.values())}
        sources = {
            Path(file) for name in modules if (file := getattr(sys.modules.get(name), "__file__", None))
        }
        code = {sibling for source in sources for sibling in source.parent.glob("*.py")}
        code.update(Path(__file__).parent.glob("readers/*.py"), [Path(sys.executable)])
        stamps = sorted(stamp_of(file.stat()) for file in code if file.exists())
        readers = {suffix: getattr(each.read, "__qualname__", "") for suffix, each in files.formats.items()}
        self._signature = msgpack.encode((files.mods, readers, in_code, stamps))

    def load(self) -> State | None:
        try:
            data = memoryview(self.path.read_bytes())
            if data[:4] != _checksum(data[4:]):
                return None
            stored = msgpack.decode(data[4:], type=_Stored)
        except (OSError, DecodeError):
            return None
        if stored.signature != self._signature:
            return None
        state = State(self._mods, Schema(stored.declared))
        state.stamps, state.includes, state.warnings = stored.stamps, stored.includes, stored.warnings
        state.sheets.packed = stored.sheets
        state.files.packed = stored.files
        state.users.packed = stored.users
        state.entries = {kind: Packed(Entry, entries) for kind, entries in stored.entries.items()}
        return state

    def save(self, state: State) -> None:
        for kind in state.entries:
            state.in_order(kind)
        entries = {kind: entries.pack() for kind, entries in state.entries.items()}
        indexes = state.sheets.pack(), state.files.pack(), state.users.pack()
        of_files = state.stamps, state.includes, state.warnings
        data = msgpack.encode(_Stored(self._signature, state.schema.declared, *of_files, *indexes, entries))
        with suppress(OSError):  # a game installed read-only just loads more slowly
            if not self.path.parent.exists():
                self.path.parent.mkdir(parents=True)
                (self.path.parent / ".gitignore").write_text("*\n", "utf-8")
            write_atomically(self.path, _checksum(data) + data)


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)
