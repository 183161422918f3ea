"""What the host has to tell, and where the files to edit are."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hotcue_host.hooks import hookimpl

if TYPE_CHECKING:
    from hotcue_host.data import Changes

    from .game import Arena


class Item(NamedTuple):
    title: str
    text: str


class News:
    """A host extension that collects swaps, faults and changes to data until they are taken."""

    def __init__(self) -> None:
        self._items: list[Item] = []

    def take(self) -> list[Item]:
        items, self._items = self._items, []
        return items

    @hookimpl
    def hotcue_fault(self, fault: Any) -> None:
        self._items.append(Item("Fault", shorten(str(fault))))

    @hookimpl
    def hotcue_swapped(self, report: Any) -> None:
        self._items.append(Item("Swapped", shorten(str(report))))

    def data_changed(self, changes: Changes) -> None:
        names = [
            f"{kind}/{id} ({', '.join(sorted(changed))})" for (kind, id), changed in changes.entries.items()
        ]
        self._items.append(Item("Reloaded", ", ".join(names[:4]) + (", ..." if names[4:] else "")))


def shorten(text: object) -> str:
    """With paths made relative to the current folder, where they lie within it."""
    return re.sub(rf"(?<![^\s('\"]){re.escape(str(Path.cwd()) + os.sep)}", "", str(text))


def sources(arena: Arena) -> dict[str, Path]:
    """The file of each behavior in the game: first those on stage or about to be."""
    tables = arena.tables
    cast = [arena.round.director] if arena.round.director else arena.enemies()
    names = [handle.name for actor in cast for handle in arena.host.handles(actor)]
    names += [name for row in arena.waves.rows().values() for name in tables.behaviors[row.actor]]
    offered = arena.host.catalog.names()
    return {name: arena.host.source(name) for name in dict.fromkeys(names + offered) if name in offered}
