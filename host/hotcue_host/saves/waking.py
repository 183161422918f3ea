"""Behaviors and wrappers that a load had no mod for join the running game when their mod arrives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from ..runtime.handle import NEW, Handle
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
    wrapped = [handle for handle in handles if handle in kept.layers or handle in kept.scripts]
    scripts = [script for handle in wrapped for script in kept.scripts.get(handle, ())]
    roots += [(script.coro, script.request, script.result) for script in scripts]
    saved = set(map(id, scripts))
    for value, _, _ in reachable(roots, writing.encoder.layouts):
        is_opaque = not (layouts[type(value)].open or layouts[type(value)].shape)
        if type(value) is not Absent and id(value) not in saved and (id(value) in live or is_opaque):
            writing.encoder.known[id(value)] = {"$": "live", "place": len(pinned)}
            pinned.append(value)
    save = parse(msgspec.json.encode(writing.dormant(kept.absent, wrapped)), store.library.catalog.game)
    _Waking(store, save, pinned, instances, wrapped).run()


class _Waking(Loading):
    def __init__(
        self, store: Store, save: Any, pinned: list[Any], instances: list[Any], wrapped: list[Handle]
    ) -> None:
        super().__init__(store, save, None, "fail", {})
        self._decoder.readers["live"] = lambda node, keep: pinned[node["place"]]
        self._instances = instances
        for handle in wrapped:
            self._attachments.live[handle.name, handle.serial] = handle
            # So that a failure leaves them as they are.
            self._journal.set(handle, "_scripts", handle._scripts.copy())
            for layer in (layer for layer in handle.layers if layer.phase == NEW):
                for name in layer.__slots__:
                    self._journal.set(layer, name, getattr(layer, name))

    def _reset_variables(self) -> None:
        """The running game's stay as they are."""

    def _commit(self, extra: Any, events: list[Any], commits: list[Callable[[], object]]) -> None:
        earlier, rehoming = self._store.kept, self._merging.rehoming
        for stand_in, value in zip(earlier.absent, extra, strict=True):
            rehoming.alias(stand_in, value)
        rehoming.carry_all(self._instances)
        self._kept.parts = earlier.parts
        for handle in self._attachments.handles:
            self._runtime.enrol(handle)
        self._start([])
