"""What a game sees of saves."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from ..errors import HotcueError
from ..files import write_atomically
from ..runtime.handle import NEW
from ..swap.census import no_collections
from ..swap.library import Library
from . import alone
from .kinds import Converter
from .loading import Loading
from .records import parse, refuse_size
from .routines import GameSources
from .store import Part, Store
from .waking import wake
from .writing import Writing

# A larger save is for no one to read, and indenting would double it.
_INDENTED_BELOW = 2**20


class Saves:
    def __init__(self, library: Library, make_world: Callable[[], object]) -> None:
        self._store = Store(library, GameSources(library.runtime))
        self._make_world, library.before_commit = make_world, self._wake_wrappers
        # For owners that are not values: what gives a key for one, and what gives the owner for a key.
        self.key: Callable[[Any], Any] | None = None
        self.owners: Callable[[Any], Any] | Mapping[Any, Any] | None = None

    def register(
        self,
        cls: type,
        name: str | None = None,
        to_plain: Callable[[Any], Any] | None = None,
        from_plain: Callable[[Any], Any] | None = None,
    ) -> None:
        """Let a type of the game's be saved: through two functions, or without them by its attributes."""
        if (to_plain is None) != (from_plain is None):
            raise TypeError("give both to_plain and from_plain, or neither")
        if to_plain and from_plain:
            self._store.converters[cls] = Converter(name or cls.__qualname__, to_plain, from_plain)
        else:
            self._store.classes[cls] = f"game:{name or cls.__qualname__}"

    def part(
        self,
        name: str,
        dump: Callable[[], Any],
        restore: Callable[[Any], Callable[[], object]],
        backup: Callable[[], Callable[[], object]] | None = None,
    ) -> None:
        """Add state to every save. `restore(state)` checks it, and returns what puts it in place.

        With `backup`, which returns what brings back the present state, the part is in place before
        the API factory and Migrate are called.
        """
        self._store.parts[name] = Part(dump, restore, backup)

    def snapshot(self, *, key: Callable[[Any], Any] | None = None, extra: Any = None) -> bytes:
        self._refuse_inside_frame("save")
        with no_collections():
            try:
                data = Writing(self._store, key or self.key, careful=False).text(extra)
            except ValueError:  # Half of a surrogate pair, or an integer of thousands of digits.
                data = Writing(self._store, key or self.key, careful=True).text(extra)
        refuse_size(len(data))
        return data

    def save(self, path: Path, **options: Any) -> None:
        data = self.snapshot(**options)
        write_atomically(
            path, msgspec.json.format(data, indent=1) + b"\n" if len(data) < _INDENTED_BELOW else data
        )

    def restore(
        self,
        snapshot: bytes | str,
        *,
        owners: Callable[[Any], Any] | Mapping[Any, Any] | None = None,
        lost_scripts: Literal["fail", "restart", "drop"] = "fail",
        renamed: Mapping[str, str] | None = None,
    ) -> Any:
        """Gives what was saved as `extra`."""
        self._refuse_inside_frame("load")
        if lost_scripts not in ("fail", "restart", "drop"):
            raise ValueError(f'lost_scripts is "fail", "restart" or "drop", not {lost_scripts!r}')
        find = self.owners if owners is None else owners
        with no_collections():
            save = parse(snapshot, self._store.library.catalog.game)
            if "world" in save.parts:
                self._make_world()
            find = find.__getitem__ if isinstance(find, Mapping) else find
            return Loading(self._store, save, find, lost_scripts, renamed or {}).run()

    def load(self, path: Path, **options: Any) -> Any:
        try:
            refuse_size(path.stat().st_size)
            return self.restore(path.read_bytes(), **options)
        except HotcueError as error:
            error.file = error.file or str(path)
            raise

    def encode(self, values: dict[str, Any], key: Callable[[Any], Any] | None = None) -> bytes:
        """Values apart from any save, as JSON."""
        return alone.encode(self._store, values, key)

    def decode(self, data: bytes, find_owner: Callable[[Any], Any]) -> dict[str, Any]:
        return alone.decode(self._store, data, find_owner)

    def wake(self) -> None:
        """Bring back what the last load kept for a mod that has now arrived, or been mended."""
        library = self._store.library
        names = {name for name, _ in self._store.kept.handles if library.catalog.providers(name)}
        if any(library.get(name).blueprints for name in names):
            self._wake()

    def _wake_wrappers(self) -> None:
        kept = self._store.kept
        for handle, spares in kept.layers.items():
            new = {layer.blueprint.provider.mod.name for layer in handle.layers if layer.phase == NEW}
            if any(kept.code[spare.code].mod in new for spare in spares):
                return self._wake()

    def _wake(self) -> None:
        try:
            wake(self._store)
        except Exception as error:  # A swap may be waiting to commit.
            self._store.library.runtime.faults.add(error, outcome="Its saved state is kept.")

    def _refuse_inside_frame(self, call: str) -> None:
        if self._store.library.runtime.depth:
            raise HotcueError(
                f"a behavior is running. Note the wish, and {call} after host.tick has returned."
            )
