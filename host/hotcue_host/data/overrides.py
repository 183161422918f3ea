"""Single values set in memory. Each is a sheet above all files, so it is inherited and checked like them."""

from __future__ import annotations

from collections import deque
from typing import Any

from msgspec import UNSET

from ..errors import HotcueError
from .files import plain
from .layers import Edits, Layers
from .loader import Before, Loader
from .schema import Invalid
from .state import IN_MEMORY, Part, Sheet, address
from .values import Keys, dig, put, same

Target = tuple[str, str, Keys]
"""A kind, an id, and the keys of a value in that entry."""


class Overrides:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._names: dict[Target, str] = {}
        self._undo: deque[tuple[str, Sheet | None]] = deque(maxlen=10_000)
        loader.entailed = self._superseded

    def active(self) -> dict[Target, str]:
        return {target: name for target, name in self._names.items() if name in self._loader.state.sheets}

    def set(self, target: Target, value: Any) -> Before:
        kind, id, keys = target
        name = self._names.setdefault(target, f"override {len(self._names)}")
        try:
            part = Part(
                plain(put({}, keys, {"$set": value} if isinstance(value, dict | list | tuple) else value))
            )
        except Invalid as error:
            raise HotcueError(f"{'.'.join(keys)}: {error.cause}") from None
        return self._replace(name, Sheet(IN_MEMORY, kind, (True, "", len(keys), name), {id: part}))

    def revert(self, target: Target) -> Before:
        name = self.active().get(target)
        return self._replace(name, None) if name else {}

    def undo(self) -> Before:
        if not self._undo:
            return {}
        name, sheet = self._undo.pop()
        return self._loader.insist({name: sheet})

    def _replace(self, name: str, sheet: Sheet | None) -> Before:
        old = self._loader.state.sheets.get(name)
        before = self._loader.insist({name: sheet})
        self._undo.append((name, old))
        return before

    def _superseded(self, edits: Edits) -> Edits:
        """Drop the overrides of values that `edits` change: a saved file has the last word."""
        if not (active := self.active()):
            return {}
        old, new = Layers(self._loader.state, {}), Layers(self._loader.state, edits)
        return {
            name: None
            for (kind, id, keys), name in active.items()
            if (at := address(kind, id)) in new.touched
            and not (new.of(at) and same(_written(old, at, keys), _written(new, at, keys)))
        }


def _written(layers: Layers, at: str, keys: Keys) -> list[Any]:
    found = (dig(layer.part.values, keys) for layer in layers.history(at) if layer.root)
    return [value for value in found if value is not UNSET]
