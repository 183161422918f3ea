"""Takes down the state of a host."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import msgspec

from hotcue import GameAPI

from ..code.blueprint import Blueprint
from ..code.units import cells_among
from ..errors import HotcueError
from ..runtime.behavior import Behavior
from ..runtime.faults import name_of
from ..runtime.handle import GONE, Handle, Inner, Layer, Ref
from ..runtime.owners import is_value
from ..runtime.script import Script
from ..runtime.services import Log
from ..state.fingerprint import fingerprint
from ..state.image import reachable
from ..state.shapes import ATOMS
from ..swap.declared import Version
from ..swap.helpers import declared_fields
from . import variables
from .encoding import Encoder, Node, Unsavable
from .records import (
    FORMAT,
    VERSION,
    ClockRecord,
    CodeRecord,
    HandleRecord,
    LayerRecord,
    Save,
    convert_handle,
    convert_layer,
)
from .routines import RoutineWriter
from .store import Store


class Writing:
    def __init__(self, store: Store, key: Callable[[Any], Any] | None, careful: bool) -> None:
        self._store, self._runtime, self._key = store, store.library.runtime, key
        self._layouts = store.memo().layouts
        self._names = store.names(self._layouts, {})
        self._encoder = self.encoder = encoder = Encoder(
            self._names, self._layouts, store.converters, careful
        )
        self._code: dict[str, CodeRecord] = {}
        self._keys: dict[Any, Any] = {}
        self._marks: dict[Layer, frozenset[str]] = {}
        self._local: dict[int, Layer] = {}
        encoder.last_resort = self._of_the_game
        encoder.writers |= {
            Ref: self._ref,
            Script: self._script,
            Handle: lambda handle: {"$": "handle", "of": _key(handle)},
            Log: lambda log: {"$": "log", "of": list(log.names)},
            Inner: self._inner,
        }
        RoutineWriter(encoder, store.game_sources)

    def text(self, extra: Any) -> bytes:
        data = msgspec.json.encode(self._save(extra))
        # With the cycles cut, all is freed now, and no collection has to go through it.
        vars(self.encoder).clear()
        vars(self).clear()
        return data

    def _save(self, extra: Any) -> Save:
        runtime, encoder, kept = self._runtime, self._encoder, self._store.kept
        order = [handle for ref in runtime.owners.held() for handle in ref._handles]
        self._turns = {handle: turn for turn, handle in enumerate(order)}
        encoder.known |= {id(handle.api): {"$": "api", "of": _key(handle)} for handle in order}
        found = list(variables.survey(self._names, self._layouts))
        changed = {each.name for each in found if each.is_set or each.members}
        versions = {
            behavior: self._versions(behavior, changed) for behavior in runtime.ordered if behavior.handles
        }
        save = self._blank()
        try:
            dumps = {name: part.dump() for name, part in self._store.parts.items()}
            self._name_owners([extra, dumps])
            save.variables = variables.write(encoder, found, self._store.leave_out)
            for behavior, codes in versions.items():
                save.behaviors[behavior.name] = [self._handle(handle, codes) for handle in behavior.handles]
            self._add_kept(save)
            events = [[ref, event] for ref, event in runtime.events.pending]
            save.events, save.extra = encoder.fields(
                {"the queued events": events, "extra": extra}, "{}"
            ).values()
            save.parts = encoder.fields(kept.parts | dumps, "{}")
            save.shared = encoder.finish()
        except Unsavable as error:
            path = "".join(reversed(error.path))
            raise HotcueError(f"{path} is {error}. It cannot be saved, and nothing was written.") from None
        return save

    def dormant(self, extra: Any, handles: list[Handle]) -> Save:
        """A save of nothing but what is kept for missing mods, some of it for the live `handles`."""
        self._add_kept(save := self._blank())
        kept, value = self._store.kept, self._encoder.value
        for handle in handles:  # The empty layer stands for those that are live.
            record = HandleRecord(None, handle.serial, 0, [LayerRecord("", None), *self._spares(handle)])
            record.scripts, self._code[""] = value(kept.scripts.get(handle)), CodeRecord("", "")
            save.behaviors.setdefault(handle.name, []).append(record)
        save.extra, save.shared = self._encoder.value(extra), self._encoder.finish()
        return save

    def _blank(self) -> Save:
        runtime, clock, game = self._runtime, self._runtime.clock, self._store.library.catalog.game
        time = ClockRecord(clock.time, clock.frame, clock.dt, clock.unspent, clock.rounding)
        return Save(
            FORMAT, VERSION, game, runtime.seed, time, runtime.serials, {}, {}, [], {}, None, self._code, []
        )

    def _add_kept(self, save: Save) -> None:
        kept, value = self._store.kept, self._encoder.value
        for home in kept.variables.keys() - save.variables.keys():
            save.variables[home] = variables.convert(kept.variables[home], value)
        for name, record in kept.handles:
            if record.owner in self._runtime.dormant and record.owner:
                record = convert_handle(record, value)
                record.owner = value(record.owner._owner)
                save.behaviors.setdefault(name, []).append(record)
                self._code |= {layer.code: kept.code[layer.code] for layer in record.layers}

    def _versions(self, behavior: Behavior, changed: set[str]) -> list[str]:
        handles, keys = [handle for handle in behavior.handles if handle.layers], []
        for place, blueprint in enumerate(behavior.blueprints if handles else ()):
            version, record = self._probe(blueprint, handles[0].layers[place].instance, changed)
            layers = [handle.layers[place] for handle in handles]
            self._marks |= zip(layers, version.marks(layers), strict=True)
            keys.append(code_key(behavior.name, version))
            self._code[keys[-1]] = record
            if "<locals>" in version.cls.__qualname__:
                self._local |= {id(handle.layers[place].instance): handle.layers[place] for handle in handles}
        return keys

    def _probe(self, blueprint: Blueprint, like: Any, changed: set[str]) -> tuple[Version, CodeRecord]:
        """The last save's serves, unless play has changed a variable that defaults may follow."""
        probes = self._store.memo().probes if changed.isdisjoint(blueprint.creation_names) else {}
        if blueprint not in probes:
            version = self._store.library.declarations.of(blueprint, like)
            probes[blueprint] = version, self._code_record(version)
        return probes[blueprint]

    def _code_record(self, version: Version) -> CodeRecord:
        declared, loader = version.declared, self._store.library.loader
        units = [unit for package in loader.in_use([version.blueprint]) for unit in package.units.values()]
        for unit in units:
            unit.constructors = unit.constructors or {
                cls: declared_fields(loader, cls) for cls in unit.classes.values()
            }
        return CodeRecord(
            version.blueprint.provider.mod.name,
            self._names.of_class(version.cls) or "",
            {name: variables.default_record(default) for name, default in declared.fields.items()},
            declared.lines,
            declared.starts,
            declared.assigned,
            declared.launches,
            {
                n: v
                for n, v in declared.shared.items()
                if type(v) is str or fingerprint(v, self._layouts) is v
            },
            {
                str(self._names.of_class(cls)): fields
                for unit in units
                for cls, fields in unit.constructors.items()
            },
        )

    def _handle(self, handle: Handle, codes: list[str]) -> HandleRecord:
        value, kept, what = self._encoder.value, self._store.kept, "its owner"
        try:
            record = HandleRecord(value(handle.ref._owner), handle.serial, self._turns[handle], [])
            what = "self"
            instances = [value(layer.instance) for layer in handle.layers]
            what = "a script"
            if handle._scripts or handle in kept.scripts:
                record.scripts = value([*handle._scripts, *kept.scripts.get(handle, ())])
            for layer, code, instance in zip(handle.layers, codes, instances, strict=False):
                past, script = layer.past and value(layer.past), layer.script and value(layer.script)
                record.layers.append(
                    LayerRecord(code, instance, sorted(self._marks[layer]), layer.phase, past, script)
                )
            what = "its parameters"
            record.params = value(handle.params) if handle.params else None
        except Unsavable as error:
            error.path.append(f"{handle.name} on {name_of(handle.owner)}: {what}")
            raise
        if handle in kept.layers:
            record.layers += self._spares(handle)
        record.random, record.lead = handle._random and value(handle._random), handle.ref._lead
        record.suspended, record.parked, record.frozen_at = handle.suspended, handle.parked, handle.frozen_at
        return record

    def _spares(self, handle: Handle) -> Iterator[LayerRecord]:
        kept = self._store.kept
        for spare in kept.layers.get(handle, ()):
            self._code[spare.code] = kept.code[spare.code]
            yield convert_layer(spare, self._encoder.value)

    def _ref(self, ref: Ref) -> Node:
        return {"$": "ref"} if ref._owner is GONE else {"$": "ref", "owner": self._encoder.value(ref._owner)}

    def _inner(self, inner: Inner) -> Node:
        layer = inner._wrapper
        return {"$": "inner", "of": _key(layer.handle), "mod": layer.blueprint.provider.mod.name}

    @cached_property
    def _queued(self) -> tuple[dict[Script, int], dict[Script, int]]:
        queues = self._runtime.scheduler.queues
        first = [
            *queues.ready,
            *queues.each_frame,
            *(s for bucket in queues.buckets.values() for s in bucket if s),
        ]
        waiting = [script for scripts in queues.waiting.values() for script in scripts]
        return {s: turn for turn, s in enumerate(first)}, {s: turn for turn, s in enumerate(waiting)}

    def _script(self, script: Script) -> Node:
        fields = {"of": _key(script.handle), "result": script.result}
        if not script.done:
            fields |= {
                "runs": script.coro,
                "request": script.request,
                "due": script.due,
                "parent": script.parent,
            }
            if script not in script.handle._scripts:
                fields["due"] = script.due + self._runtime.clock.time - self._store.kept.time
            fields["turns"] = [turns.get(script, 0) for turns in self._queued]
        return {"$": "script"} | self._encoder.fields(fields, "")

    def _of_the_game(self, value: Any) -> Node | None:
        """Owners, the APIs of behaviors that have ended, and instances of a class made in CreateInstance."""
        if isinstance(value, GameAPI) and hasattr(value, "_hotcue"):
            return {"$": "api", "of": _key(value._hotcue)}
        if layer := self._local.get(id(value)):
            cells = cells_among(vars(type(value)).values())
            cells.pop("__class__", None)
            node = self._inner_of(layer) | {"cells": self._encoder.fields(cells, "'s {}")}
            return node | {"fields": self._encoder.fields(self._layouts[type(value)].fields(value))}
        return self._by_key(value) if self._key and type(value) in self._owner_classes else None

    def _by_key(self, owner: Any) -> Node:
        key = self._key(owner)  # type: ignore[misc]
        if key is None or type(key) not in ATOMS | {tuple}:
            raise Unsavable(f"an owner whose key is {key!r}, and not a number, a string or a tuple")
        if self._keys.setdefault(key, owner) is not owner:
            raise Unsavable(f"an owner whose key, {key!r}, another has too")
        return {"$": "owner", "key": self._encoder.value(key)}

    def _name_owners(self, games_state: list[Any]) -> None:
        """A copy of an owner is no use to the game, so each goes by its key unless the game saves it too."""
        owners = [ref._owner for ref in self._runtime.owners.all() if not is_value(ref._owner)]
        by_class = {cls: self._encoder.is_registered(cls) for cls in set(map(type, owners))}
        if owners := [owner for owner in owners if not by_class[type(owner)]]:
            saved = {id(value) for value, _, _ in reachable(games_state, self._layouts)}
            for owner in owners:
                if self._key:
                    self._encoder.known[id(owner)] = self._named(owner)
                elif id(owner) not in saved and self._runtime.owners.find(owner) is not None:
                    cause = (
                        f"the owner {name_of(owner)} is not an int, a string or an entity, so it needs a key"
                    )
                    raise HotcueError(
                        f"{cause}. Give save a key= that names each owner. Nothing was written."
                    )

    def _named(self, owner: Any) -> Node:
        try:
            return self._by_key(owner)
        except Unsavable as error:
            error.path.append(name_of(owner))
            raise

    def _inner_of(self, layer: Layer) -> Node:
        return {"$": "instance", "of": _key(layer.handle), "mod": layer.blueprint.provider.mod.name}

    @cached_property
    def _owner_classes(self) -> set[type]:
        return {type(ref._owner) for ref in self._runtime.owners.all()}


def code_key(behavior: str, version: Version) -> str:
    return f"{behavior} of {version.blueprint.provider.mod.name} {version.digest}"


def _key(handle: Handle) -> list[Any]:
    return [handle.behavior.name, handle.serial]
