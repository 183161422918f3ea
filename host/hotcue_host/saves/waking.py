"""Behaviors that a load had no mod for join the running game when their mod arrives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from ..state.image import reachable
from .encoding import Absent
from .loading import Loading
from .records import parse
from .store import Store
from .writing import Writing


def wake(store: Store) -> None:
    """It saves and loads just those, with all that they share with live state left where it is."""
    kept, runtime = store.kept, store.library.runtime
    layouts = store.library.loader.layouts()
    layouts[Absent] = replace(layouts[Absent], open=False)
    handles = [handle for behavior in runtime.ordered for handle in behavior.handles]
    instances = [layer.instance for handle in handles for layer in handle.layers]
    live = {id(value) for value, _, _ in reachable(instances, layouts)}
    writing, pinned = Writing(store, None, careful=False), list[Any]()
    records = [record for _, record in kept.handles]
    roots = [kept.absent, *(each.owner._owner for each in records), *(each.params for each in records)]
    for value, _, _ in reachable(roots, writing.encoder.layouts):
        is_opaque = not (layouts[type(value)].open or layouts[type(value)].shape)
        if type(value) is not Absent and (id(value) in live or is_opaque):
            writing.encoder.known[id(value)] = {"$": "live", "place": len(pinned)}
            pinned.append(value)
    save = parse(msgspec.json.encode(writing.dormant(kept.absent)), store.library.catalog.game)
    _Waking(store, save, pinned, instances).run()


class _Waking(Loading):
    def __init__(self, store: Store, save: Any, pinned: list[Any], instances: list[Any]) -> None:
        super().__init__(store, save, None, "fail", {})
        self._decoder.readers["live"] = lambda node, keep: pinned[node["place"]]
        self._instances = instances

    def _reset_variables(self) -> None:
        """The running game's stay as they are."""

    def _commit(self, extra: Any, events: list[Any], commits: list[Callable[[], object]]) -> None:
        earlier, rehoming = self._store.kept, self._merging.rehoming
        for stand_in, value in zip(earlier.absent, extra, strict=True):
            rehoming.alias(stand_in, value)
        rehoming.carry_all(self._instances)
        self._kept = replace(self._kept, layers=earlier.layers, scripts=earlier.scripts, parts=earlier.parts)
        self._kept.code = earlier.code
        for handle in self._attachments.handles:
            self._runtime.enrol(handle)
        self._start([])
