"""Wheels and zips, unpacked once into the user's cache."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from ..errors import HotcueError
from .files import changed_within, entries, stamp, user_folder

MOST_BYTES = 2**30
MOST_FILES = 50_000
MOST_LEVELS = 32
MOST_GROWTH = 200
"""How many times its own size an archive may unpack to, beyond `ALWAYS_FINE` bytes."""
ALWAYS_FINE = 2**25
KEPT_UNUSED = 30 * 24 * 3600


def unpack(archive: Path) -> Path:
    """The folder that holds the archive's files. Equal archives share it, and it appears whole."""
    try:
        with archive.open("rb") as file, zipfile.ZipFile(file) as packed:
            _refuse_if_unsafe(archive, packed.infolist())
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:24]
            folder = user_folder("cache") / "archives" / digest
            if not folder.exists():
                _extract(packed, folder)
        os.utime(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        cause = f"this archive is damaged, incomplete or locked ({error}). Download or build it again."
        raise HotcueError(cause, archive) from None
    except OSError as error:
        raise HotcueError(f"this archive cannot be unpacked: {error}", archive) from None
    return folder


def _refuse_if_unsafe(archive: Path, members: list[zipfile.ZipInfo]) -> None:
    # zipfile stops reading a member at its stated size, so the stated sizes can be trusted.
    size = sum(member.file_size for member in members)
    most = min(MOST_BYTES, max(ALWAYS_FINE, archive.stat().st_size * MOST_GROWTH))
    if size > most:
        raise HotcueError(f"refused: it unpacks to {size:,} bytes, and the limit is {most:,}.", archive)
    if len(members) > MOST_FILES:
        raise HotcueError(
            f"refused: it has {len(members):,} files, and the limit is {MOST_FILES:,}.", archive
        )
    for member in members:
        path = PureWindowsPath(member.filename)  # Reads both kinds of slash, and drive letters.
        if path.anchor or ".." in path.parts:
            raise HotcueError(f"refused: the path {member.filename!r} leads outside the archive.", archive)
        if len(path.parts) > MOST_LEVELS:
            raise HotcueError(f"refused: its folders nest more than {MOST_LEVELS} deep.", archive)


def _extract(packed: zipfile.ZipFile, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    for entry in entries(folder.parent):
        if not changed_within(KEPT_UNUSED, stamp(entry.path)):
            shutil.rmtree(entry.path, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        staged = Path(scratch, "files")
        staged.mkdir()
        for member in packed.infolist():
            member.filename = member.filename.replace("\\", "/")  # As Windows PowerShell writes them.
            packed.extract(member, staged)
        with suppress(OSError):  # Another game was quicker. If not, the caller finds no folder.
            staged.rename(folder)
