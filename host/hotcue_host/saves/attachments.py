"""The handles of a save: their owners, their APIs and their instances."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import CellType
from typing import Any

from hotcue import GameAPI

from ..code.blueprint import Blueprint
from ..code.units import cells_among
from ..errors import HotcueError
from ..runtime.behavior import Behavior, idle
from ..runtime.handle import GONE, NEW, Handle, Layer, Past, Ref
from ..runtime.queues import Queues
from ..runtime.services import Log, Stream
from ..swap.cast import pair_layers
from ..swap.journal import Journal
from ..swap.library import Library
from .decoding import Decoder, Keep
from .encoding import Absent, Node
from .names import Gone
from .records import HandleRecord, LayerRecord, Save, convert_handle, convert_layer
from .store import Kept


class Attachments:
    def __init__(
        self,
        library: Library,
        decoder: Decoder,
        journal: Journal,
        save: Save,
        kept: Kept,
        find_owner: Callable[[Any], Any] | None,
        renamed: Mapping[str, str],
    ) -> None:
        self._library = library
        self._runtime = library.runtime
        self._decoder = decoder
        self._journal = journal
        self._save, self._kept, self._find_owner, self._renamed = save, kept, find_owner, renamed
        self.handles: list[Handle] = []
        # Handles that are in play already, of which the save has only some wrappers and scripts.
        self.live: dict[tuple[str, int], Handle] = {}
        self.refs: set[Ref] = set()
        self.by_code: dict[tuple[Blueprint, str], list[Layer]] = {}
        self.scripts: dict[Handle, list[Any]] = {}
        self._behaviors: dict[str, Behavior] = {}
        self._by_key: dict[tuple[str, int], tuple[Handle, HandleRecord]] = {}
        self._dormant: dict[tuple[str, int], HandleRecord] = {}
        self._arriving: list[Layer] = []
        # Most instances have the same marks, and a set for each would outweigh the instance.
        self._marks: dict[frozenset[str], frozenset[str]] = {}
        decoder.readers |= {
            "api": self._api,
            "handle": lambda node, keep: self.handle(node),
            "inner": lambda node, keep: self._layer(node).inner,
            "instance": self._local_instance,
            "log": lambda node, keep: Log(*map(str, node["of"])),
            "owner": self._owner,
            "ref": lambda node, keep: (
                self._ref(decoder.settled(node["owner"])) if "owner" in node else Ref(GONE, None)
            ),
        }

    def find_behaviors(self) -> None:
        for saved, records in self._save.behaviors.items():
            name = self._renamed.get(saved, saved)
            behavior = (
                self._library.get(name) if self._library.catalog.providers(name) else self._running(name)
            )
            if behavior is None or not (behavior.blueprints or not any(record.layers for record in records)):
                self._dormant |= {(saved, record.serial): record for record in records}
                continue
            self._behaviors[saved] = behavior

    def pair_classes(self) -> None:
        """A behavior's class, whatever it is called now, is the one that its factory makes."""
        names = self._decoder.names
        for saved, behavior in self._behaviors.items():
            for codes in {
                tuple(layer.code for layer in record.layers) for record in self._save.behaviors[saved]
            }:
                for place, blueprint in self._pairs(codes, behavior):
                    was = "" if place is None else self._save.code[codes[place]].cls
                    with suppress(Exception):  # Then the name alone has to do.
                        if (
                            "/" in was
                            and not names.has_class(was, blueprint.provider.mod.name)
                            and names.of_class(cls := self._library.declarations.class_of(blueprint))
                        ):
                            names.successors[was] = cls

    def _running(self, name: str) -> Behavior | None:
        behavior = self._library.behaviors.get(name)
        return None if behavior is None or behavior.off else behavior

    def _pairs(self, codes: Any, behavior: Behavior) -> list[tuple[int | None, Blueprint]]:
        return pair_layers([self._save.code[key].mod for key in codes], behavior.blueprints)

    def make_handles(self) -> None:
        for name, behavior in self._behaviors.items():
            pairs: dict[tuple[str, ...], Any] = {}
            for record in self._save.behaviors[name]:
                if handle := self.live.get((name, record.serial)):
                    self._by_key[name, record.serial] = handle, record
                    continue
                ref = self._ref(self._decoder.settled(record.owner))
                handle = Handle(self._runtime, behavior, ref, record.serial, {})
                self._by_key[name, record.serial] = handle, record
                self.handles.append(handle)
                codes = tuple([layer.code for layer in record.layers])
                if codes not in pairs:
                    pairs[codes] = self._pairs(codes, behavior)
                for _, blueprint in pairs[codes]:
                    handle.layers.append(
                        Layer(handle, blueprint, handle.layers[-1] if handle.layers else None)
                    )

    def _bind_api(self, handle: Handle) -> None:
        """As late as can be, since the factory may read an owner that is itself being loaded."""
        try:
            if handle.api is None:
                self._runtime.bind_api(handle)
        except Exception as error:
            cause = f"the game's api factory failed for the owner {handle.owner!r}: {error!r}"
            raise HotcueError(cause) from error

    def fill_handles(self) -> None:
        value = self._decoder.value
        for handle in self.handles:
            self._bind_api(handle)
        for key, (handle, record) in self._by_key.items():
            if record.scripts:
                self.scripts[handle] = _checked(value(record.scripts), list)
            if key in self.live:
                self._fill_layers(
                    handle, record.layers[1:], [each for each in handle.layers[1:] if each.phase == NEW]
                )
                continue
            handle.suspended = record.suspended
            handle.parked = record.parked
            handle.frozen_at = record.frozen_at
            if record.params or record.random is not None:
                handle.params = _checked(value(record.params) or {}, dict)
                handle._random = _checked(value(record.random), Stream)
            if handle.ref._lead != record.lead:
                self._journal.set(handle.ref, "_lead", record.lead)
            self._fill_layers(handle, record.layers.copy(), handle.layers)
        for (name, _), record in self._dormant.items():
            record = convert_handle(record, value)
            record.owner = self._ref(self._decoder.settled(record.owner))
            record.frozen_at = self._save.clock.time if record.frozen_at is None else record.frozen_at
            self._kept.handles.append((name, record))

    def _fill_layers(self, handle: Handle, spare: list[LayerRecord], layers: list[Layer]) -> None:
        value = self._decoder.value
        for layer in layers:
            saved = self._saved_wrapper(layer, spare) if layer.beneath else spare[0]
            if saved is None:
                if not hasattr(layer, "instance"):
                    layer.create()
                    self._arriving.append(layer)
                continue
            spare.remove(saved)
            layer.instance = value(saved.instance)
            if type(layer.instance) is Absent:
                raise HotcueError(f"this save holds {layer.instance._reason} which is gone. Put it back.")
            layer.form = layer.blueprint.form(layer.instance)
            layer.phase = saved.phase
            marks = frozenset(saved.marks)
            layer.marks = self._marks.setdefault(marks, marks)
            if saved.past is not None or saved.script is not None:
                layer.past, layer.script = _checked(value(saved.past), Past), value(saved.script)
            self.by_code.setdefault((layer.blueprint, saved.code), []).append(layer)
        if spare:
            self._kept.layers[handle] = [convert_layer(each, value) for each in spare]

    def _saved_wrapper(self, layer: Layer, records: list[LayerRecord]) -> LayerRecord | None:
        mod = layer.blueprint.provider.mod.name
        return next((each for each in records if self._save.code[each.code].mod == mod), None)

    def layers(self) -> Iterator[Layer]:
        return (layer for handle, _ in self._by_key.values() for layer in handle.layers)

    def serials(self) -> dict[str, int]:
        return {self._renamed.get(name, name): serial for name, serial in self._save.serials.items()}

    def replace_all(self) -> None:
        """Every live behavior ends unawares, and those of the save take their place."""
        runtime, owners = self._runtime, self._runtime.owners
        for behavior in runtime.ordered:
            for handle in behavior.handles:
                handle.ended, handle.on_event = True, idle
                for script in handle._scripts:
                    runtime.support.drop([script.coro])
                    script.done, script.coro, script.request = True, None, None
                handle._scripts.clear()
            behavior.handles = {}
        runtime.scheduler.queues = Queues()
        owners.keep_only(self.refs, [entry[0].ref for entry in self._by_key.values()])
        for handle in self.handles:
            handle.behavior.handles[handle] = None
        for handle, _ in sorted(self._by_key.values(), key=lambda entry: entry[1].turn):
            owners.hold(handle.ref)
            handle.ref._set_handles((*handle.ref._handles, handle))
        for behavior in runtime.ordered:
            runtime.roster.relist(behavior)

    def start(self, changed: set[Handle]) -> None:
        """`changed` run other code than was saved: if they were parked, they get another try."""
        runtime = self._runtime
        for layer in self._arriving:
            if layer.beneath and layer.beneath.phase != NEW:
                runtime.guard(layer.handle, layer.initialize, layer.handle.api)
        for handle in self.handles:
            if handle in changed or not handle.layers:
                runtime.revive(handle)
            else:
                runtime.roster.refresh(handle)

    def handle(self, node: Node) -> Handle:
        """One that had ended is still something that state can hold."""
        name, serial = node["of"]
        if found := self._by_key.get((name, serial)):
            return found[0]
        if (name, serial) in self._dormant:
            raise Gone(f"the behavior {name}", name)
        ended = Handle(self._runtime, Behavior(str(name)), Ref(GONE, None), int(serial), {})
        ended.ended = True
        return ended

    def _api(self, node: Node, keep: Keep) -> Any:
        handle = self.handle(node)
        if handle.ended:
            handle.api = GameAPI()
            handle.api._hotcue = handle
        if handle.api is None:
            self._bind_api(handle)
        return handle.api

    def _layer(self, node: Node) -> Layer:
        layers = self.handle(node).layers
        own = [layer for layer in layers if layer.blueprint.provider.mod.name == node["mod"]]
        if not own and (node["$"] == "inner" or not layers):
            raise Gone(f"the wrapper in {node['mod']}", node["mod"])
        return (own or layers)[0]

    def _local_instance(self, node: Node, keep: Keep) -> Any:
        """Its class is made by CreateInstance, and so that is called."""
        layer, decoder = self._layer(node), self._decoder
        with self._library.declarations.leaving_no_trace(layer.blueprint):
            layer.create()
        instance = keep(layer.instance)
        cells = cells_among(vars(type(instance)).values())
        for name, cell in decoder.fields(node["cells"]).items():
            if name in cells:
                cells[name].cell_contents = _checked(cell, CellType).cell_contents
        for name, item in decoder.fields(node["fields"]).items():
            decoder.layouts[type(instance)].put(instance, name, item)
        return instance

    def _owner(self, node: Node, keep: Keep) -> Any:
        key = self._decoder.settled(node["key"])
        if self._find_owner is None:
            raise HotcueError(
                f"this save names owners by keys, such as {key!r}. Give load an owners= that finds them."
            )
        try:
            owner = self._find_owner(key)
        except LookupError:
            owner = None
        if owner is None:
            raise HotcueError(f"the game has no owner with the key {key!r}. Make its objects before loading.")
        return owner

    def _ref(self, owner: Any) -> Ref:
        if type(owner) is Absent:
            raise HotcueError(f"an owner in this save is of {owner._reason} which is not there.")
        ref = self._runtime.owners.ref(owner)
        self.refs.add(ref)
        return ref


def _checked(value: Any, cls: type) -> Any:
    if value is not None and type(value) is not cls:
        raise TypeError(f"{type(value).__name__} in place of {cls.__name__}")
    return value
