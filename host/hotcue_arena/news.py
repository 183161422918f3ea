"""What the host has to tell, and where the files to edit are."""

from __future__ import annotations

import logging
import os
import re
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hotcue_host.hooks import hookimpl

if TYPE_CHECKING:
    from hotcue_host import Fault, SwapReport
    from hotcue_host.data import Changes

    from .game import Arena

log = logging.getLogger("hotcue.arena")


class Item(NamedTuple):
    title: str
    text: str
    is_bad: bool = False


class News:
    """A host extension that keeps the latest swaps, faults and changes to data for the screen."""

    def __init__(self) -> None:
        self._items: deque[Item] = deque(maxlen=3)
        self._last_fault: object = None

    def take(self) -> list[Item]:
        items, self._last_fault = list(self._items), None
        self._items.clear()
        return items

    def tell(self, title: str, text: str, is_bad: bool = False) -> None:
        """The arena's own news. The host logs its own."""
        log.info("%s %s", title, text)
        self._items.append(Item(title, shorten(text), is_bad))

    @hookimpl
    def hotcue_fault(self, fault: Fault) -> None:
        # A crowd that fails in one way is one item.
        if self._last_fault != (same := (fault.file, fault.line, fault.cause)):
            self._last_fault = same
            self._items.append(Item("fault", shorten(fault), is_bad=True))

    @hookimpl
    def hotcue_swapped(self, report: SwapReport) -> None:
        if not report.rolled_back:  # Its fault has said so.
            self._items.append(Item("swapped", shorten(report).removeprefix("swapped ")))

    def data_changed(self, changes: Changes) -> None:
        names = [
            f"{kind}/{id} ({', '.join(sorted(changed))})" for (kind, id), changed in changes.entries.items()
        ]
        self.tell("reloaded", ", ".join(names[:4]) + (", ..." if names[4:] else ""))


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return shorten(super().format(record))


def print_the_log() -> None:
    """Have swaps, faults and what behaviors log go to the terminal."""
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(_Formatter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("hotcue").setLevel(logging.INFO)


def shorten(text: object) -> str:
    """With paths made relative to the current folder, where they lie within it."""
    return re.sub(rf"(?<![^\s('\"]){re.escape(str(Path.cwd()) + os.sep)}", "", str(text))


def sources(arena: Arena) -> Iterator[tuple[str, Path]]:
    """Each behavior in the game and its file: first those on stage or about to be."""
    tables = arena.tables
    cast = [arena.round.director] if arena.round.director else arena.enemies()
    names = ["swarm"] if arena.swarm else []
    names += [handle.name for actor in cast for handle in arena.host.handles(actor)]
    names += [name for row in arena.waves.rows().values() for name in tables.behaviors["actors", row.actor]]
    offered = arena.host.catalog.names()
    return ((name, arena.host.source(name)) for name in dict.fromkeys(names + offered) if name in offered)
