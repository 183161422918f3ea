"""Assets: found in the data roots, loaded once, counted, and reloaded when their file changes."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Generic, Self, TypeVar

from .database import Database
from .files import Root
from .stamps import ABSENT, RECENT, stamp

T = TypeVar("T")
_log = logging.getLogger("hotcue.data")


def find_asset(roots: Iterable[Root], name: str) -> Path | None:
    """The file from the last root that has it. A name never leads out of its root."""
    for root, _ in reversed(list(roots)):
        path = os.path.realpath(Path(root, name.replace("\\", "/").replace("\0", "")))
        if Path(path).is_relative_to(root) and os.path.isfile(path):  # noqa: PTH113
            return Path(path)
    return None


class Resource(Generic[T]):
    """One asset. Read `value` when it is needed, and not once for all, since a reload replaces it."""

    def __init__(self, name: str, placeholder: T, drop: Callable[[Resource[T]], None]) -> None:
        self.name, self.value, self._drop = name, placeholder, drop
        #: Where `value` came from. None while it is the placeholder.
        self.file: Path | None = None
        self.users = 0
        self.seen: tuple[Path | None, int] = (None, ABSENT)

    def release(self) -> None:
        if not self.users:
            raise RuntimeError(f"{self.name} is released more often than it was acquired")
        self.users -= 1
        if not self.users:
            self._drop(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


class Resources(Generic[T]):
    """A cache of what `load` makes of files. `unload` is given each value that is no longer in use.

    It refreshes whenever `data` does, so under a host a saved asset is reloaded unasked.
    """

    def __init__(
        self,
        data: Database,
        load: Callable[[Path], T],
        placeholder: T,
        unload: Callable[[T], object] = lambda value: None,
    ) -> None:
        self._data, self._load, self._placeholder, self._unload = data, load, placeholder, unload
        self._loaded: dict[str, Resource[T]] = {}
        self._warned: set[str] = set()
        data.on_files(self.refresh)

    def acquire(self, name: str) -> Resource[T]:
        """The asset at a path within the roots. Release it, or use it in a `with`."""
        name = Path(os.path.normpath(name.replace("\\", "/"))).as_posix()
        if name not in self._loaded:
            self._loaded[name] = Resource(name, self._placeholder, self._drop)
            self._fill(self._loaded[name], find_asset(self._data.roots, name))
        self._loaded[name].users += 1
        return self._loaded[name]

    def refresh(self, changed: Iterable[str | os.PathLike[str]] | None = None) -> list[str]:
        """Load again the assets that changed, of all or of those that `changed` may affect, and name them."""
        roots, reloaded = self._data.roots, []
        names = None if changed is None else {Path(path).name for path in changed}
        for resource in list(self._loaded.values()):
            if names is not None and names.isdisjoint(resource.name.split("/")):
                continue
            file = find_asset(roots, resource.name)
            now = stamp(str(file)) if file else ABSENT
            if (resource.seen != (file, now) or now == RECENT) and self._fill(resource, file):
                reloaded.append(resource.name)
        return reloaded

    def _fill(self, resource: Resource[T], file: Path | None) -> bool:
        resource.seen = file, stamp(str(file)) if file else ABSENT
        try:
            value = self._load(file) if file else self._placeholder
        except Exception as error:  # half-written, perhaps: what was there stays
            self._warn(resource.name, f"{file} cannot be loaded: {error}")
            return False
        if file:
            self._warned.discard(resource.name)
        else:
            self._warn(resource.name, f"there is no asset {resource.name}; a placeholder stands in for it")
        self._empty(resource)
        resource.value, resource.file = value, file
        return True

    def _empty(self, resource: Resource[T]) -> None:
        if resource.file:
            self._unload(resource.value)
        resource.value, resource.file = self._placeholder, None

    def _drop(self, resource: Resource[T]) -> None:
        del self._loaded[resource.name]
        self._empty(resource)

    def _warn(self, name: str, message: str) -> None:
        if name not in self._warned:
            self._warned.add(name)
            _log.warning("%s", message)
