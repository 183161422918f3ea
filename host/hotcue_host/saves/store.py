"""What lasts from one save or load to the next."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..code.blueprint import Blueprint
from ..runtime.handle import Handle
from ..state.shapes import Layouts
from ..swap.declared import Version
from ..swap.library import Library
from .kinds import Converter
from .names import Names
from .records import CodeRecord, HandleRecord, LayerRecord, VariableRecord
from .routines import GameSources


class Part(NamedTuple):
    dump: Callable[[], Any]
    restore: Callable[[Any], Callable[[], object]]
    backup: Callable[[], Callable[[], object]] | None = None


@dataclass
class Kept:
    """What the last load had no mod for, decoded as far as it could be. Every save writes it back."""

    handles: list[tuple[str, HandleRecord]] = field(default_factory=list)
    # The wrappers of a live handle, and their scripts.
    layers: dict[Handle, list[LayerRecord]] = field(default_factory=dict)
    scripts: dict[Handle, list[Any]] = field(default_factory=dict)
    variables: dict[str, dict[str, dict[str, VariableRecord]]] = field(default_factory=dict)
    parts: dict[str, Any] = field(default_factory=dict)
    absent: list[Any] = field(default_factory=list)
    code: dict[str, CodeRecord] = field(default_factory=dict)
    # When they were loaded. No time passes for their scripts.
    time: float = 0.0


@dataclass
class Memo:
    """What one save has worked out about the code, for the next."""

    generation: int
    layouts: Layouts
    probes: dict[Blueprint, tuple[Version, CodeRecord]] = field(default_factory=dict)


@dataclass
class Store:
    library: Library
    game_sources: GameSources
    converters: dict[type, Converter] = field(default_factory=dict)
    classes: dict[type, str] = field(default_factory=dict)
    parts: dict[str, Part] = field(default_factory=dict)
    kept: Kept = field(default_factory=Kept)
    _memo: Memo | None = None
    _left_out: set[str] = field(default_factory=set)

    def leave_out(self, what: str) -> None:
        """No refusal, since it is most often a font or an image that never changes."""
        if what not in self._left_out:
            self._left_out.add(what)
            logging.getLogger("hotcue").warning(
                "%s. Saves leave it out: list it in __unsaved__ if that is right.", what
            )

    def memo(self) -> Memo:
        loader = self.library.loader
        if self._memo is None or self._memo.generation != loader.generation:
            self._memo = Memo(loader.generation, loader.layouts())
        return self._memo

    def names(self, layouts: Layouts, renamed: Mapping[str, str]) -> Names:
        return Names(self.library.loader, layouts, self.classes, renamed)
