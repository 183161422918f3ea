"""The instances in a swap: which layer of each handle becomes which, and in what order they change."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from operator import attrgetter
from types import FunctionType
from typing import Any

from hotcue import Crowd

from ..code.blueprint import Blueprint, Form
from ..errors import HotcueError
from ..runtime.behavior import Behavior
from ..runtime.handle import NEW, STARTED, Handle, Layer
from ..runtime.runtime import Runtime
from ..runtime.script import Script
from ..state.image import Image, reachable
from ..state.shapes import ATOMS
from . import classes
from .declared import Declarations, Version
from .instances import Upgrade
from .merging import Merging
from .pairing import Pairing
from .rehoming import Rehoming
from .report import SwapReport
from .routines import Routines


def pair_layers(mods: list[str], stack: list[Blueprint]) -> list[tuple[int | None, Blueprint]]:
    """Each blueprint, with the place of the layer that it takes over. `mods` provided the old layers."""
    wrappers = {name: place for place, name in enumerate(mods) if place}
    return [
        (wrappers.get(each.provider.mod.name) if n else 0, each)
        for n, each in enumerate(stack if mods else ())
    ]


class Merges:
    """Takes instances through the merge and Migrate. Loading a save does so too."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._merged: list[tuple[Upgrade, Layer, dict[str, Any] | None, Any]] = []
        self._to_run: list[tuple[Layer, Callable[[], None]]] = []
        self._upgrades: list[Upgrade] = []

    def add(self, upgrade: Upgrade, layers: list[Layer]) -> None:
        self._upgrades.append(upgrade)
        if upgrade.is_idle:
            layers = [layer for layer in layers if layer.past]
        upgrade.make_spares(layers)
        self._merged += [(upgrade, *merged) for merged in upgrade.merge_all(layers)]

    def migrate(self, rehoming: Rehoming, roots: Callable[[], list[Any]]) -> None:
        migrating = [(upgrade, layer, old) for upgrade, layer, old, _ in self._merged if old is not None]
        if migrating:
            rehoming.carry_all(handed := [old for _, _, old in migrating])
            # A field that the edit removed or replaced is no longer in its instance.
            values = [each for old in handed for each in old.values() if type(each) not in ATOMS]
            rehoming.journal.on_undo(Image([*roots(), *values], rehoming.layouts).restore)
            for layer in (layer for _, layer, _ in migrating if isinstance(layer.handle.owner, Crowd)):
                crowd = layer.handle.owner
                for column in layer.blueprint.columns or ():
                    with suppress(AttributeError):  # The edit has removed it.
                        rehoming.journal.on_undo(setattr, crowd, column, getattr(crowd, column).copy())
            scripts = {layer.handle: layer.handle.scripts for _, layer, _ in migrating}
            rehoming.journal.on_undo(self._take_back, len(self._runtime.events.queue), scripts)
        for upgrade, layer, old in migrating:
            if layer.phase == STARTED:
                upgrade.migrate(layer, old)
        self._to_run = [
            (layer, upgrade.prepare(layer, lines)) for upgrade, layer, _, lines in self._merged if lines
        ]
        for upgrade in self._upgrades:
            upgrade.finish()

    def _take_back(self, queued: int, scripts: dict[Handle, list[Script]]) -> None:
        """What Migrate has sent and started."""
        del self._runtime.events.queue[queued:]
        for handle, before in scripts.items():
            for script in set(handle.scripts).difference(before):
                script.cancel()

    def drop_unused(self, holds_removed: Callable[[Any], bool]) -> None:
        for upgrade, layer, _, _ in self._merged:
            upgrade.drop_unused(layer, holds_removed)

    def run_new_lines(self) -> None:
        for script in (script for upgrade in self._upgrades for script in upgrade.to_cancel):
            script.cancel()
        for layer, run in self._to_run:
            self._runtime.guard(layer.handle, run)


class Cast:
    def __init__(
        self,
        runtime: Runtime,
        declarations: Declarations,
        former: dict[Behavior, list[Blueprint]],
        report: SwapReport,
        is_empty: bool,
    ) -> None:
        """Made while the old code is still in place. It is empty when a load is about to replace them all."""
        self._runtime, self._declarations, self._former, self._report = runtime, declarations, former, report
        self._live = {
            each: [handle for handle in each.handles if handle.layers] for each in former if not is_empty
        }
        self._merges = Merges(runtime)
        self._leaving: list[Layer] = []
        self._arriving: list[Layer] = []
        self._assignments: list[tuple[Blueprint, list[Layer], list[Form]]] = []
        # Those whose lists of methods have to be made anew.
        self._stale = {each for each in self._live if len(self._live[each]) != len(each.handles)}
        self._old: dict[Blueprint, Version] = {}
        for behavior, handles in self._live.items():
            for place, blueprint in enumerate(former[behavior] if handles else ()):
                layers = [handle.layers[place] for handle in handles]
                version = self._old[blueprint] = declarations.of(blueprint, like=layers[0].instance)
                for layer, marks in zip(layers, version.marks(layers), strict=True):
                    layer.marks = marks
                del version.probe  # Or it would be moved like any object of its class.

    def _pairs(self, behavior: Behavior) -> list[tuple[int | None, Blueprint]]:
        return pair_layers([each.provider.mod.name for each in self._former[behavior]], behavior.blueprints)

    def takeovers(self) -> Iterator[tuple[Blueprint, Blueprint]]:
        for behavior, former in self._former.items():
            yield from ((former[place], new) for place, new in self._pairs(behavior) if place is not None)

    def pair_classes(self, pairing: Pairing) -> None:
        """A behavior's class, however it was rewritten, is the one that its factory makes."""
        for old, new in self.takeovers():
            if old in self._old and pairing.classes.get(self._old[old].cls, ...) is None:
                cls = self._declarations.class_of(new)
                pairing.classes[self._old[old].cls] = cls if pairing.home_of(cls) else None

    def _layers(self) -> Iterator[Layer]:
        return (layer for handles in self._live.values() for handle in handles for layer in handle.layers)

    def class_names(self) -> set[str]:
        return {version.cls.__qualname__ for version in self._old.values()}

    def instance_ids(self) -> set[int]:
        return {id(layer.instance) for layer in self._layers()}

    def state(self, everyone: bool = False) -> list[Any]:
        handles = list(self._handles(everyone))
        instances = [layer.instance for handle in handles for layer in handle.layers]
        return [*instances, *(script.coro for handle in handles for script in handle._scripts)]

    def merge(self, merging: Merging) -> None:
        for behavior, handles in self._live.items():
            pairs, former = self._pairs(behavior), self._former[behavior]
            self._report.instances += len(handles)
            versions = {blueprint: self._declarations.of(blueprint) for blueprint in behavior.blueprints}
            for api in {type(handle.api) for handle in behavior.handles}:
                for blueprint in versions:
                    blueprint.check_api(api)
            for place, new in pairs if handles else ():
                if place is not None and former[place] is not new:
                    layers = [handle.layers[place] for handle in handles]
                    self._upgrade(merging, self._old[former[place]], versions[new], layers)
            if [place for place, _ in pairs] != list(range(len(former))):
                self._stale.add(behavior)
                for handle in handles:
                    self._restack(merging, handle, pairs)

    def _upgrade(self, merging: Merging, old: Version, version: Version, layers: list[Layer]) -> None:
        journal, rehoming, new = merging.journal, merging.rehoming, version.blueprint
        was = rehoming.resolve(old.cls)
        for layer in layers if was is not version.cls or rehoming.has_alias(layers[-1].instance) else ():
            instance = rehoming.resolve(layer.instance)
            # CreateInstance now makes another class. An instance that changed its own is left alone.
            if (
                was is not version.cls
                and old.is_steady
                and version.is_steady
                and self._is_replaced(type(instance), was, version.cls, merging)
            ):
                (instance,) = classes.change_classes(journal, [instance], version.cls)
                rehoming.alias(rehoming.resolve(layer.instance), instance)
            if instance is not layer.instance:
                journal.set(layer, "instance", instance)
                self._stale.add(layer.handle.behavior)
        upgrade = Upgrade(old.declared, version, merging, self._report)
        if (old.blueprint.columns is None) != (new.columns is None):
            upgrade.migrates = False  # These instances are about to be shut down.
        _refuse_narrower(old.blueprint.columns or {}, new)
        self._merges.add(upgrade, layers)
        forms = new.forms([layer.instance for layer in layers])
        self._assignments.append((new, layers, forms))
        is_uniform = set(map(id, forms)) == {id(version.form)}
        if not (is_uniform and old.form == version.form and old.methods == version.methods):
            self._stale.add(layers[0].handle.behavior)

    def _is_replaced(self, cls: type, was: type, new: type, merging: Merging) -> bool:
        is_local = "<locals>" in cls.__qualname__
        both_local = is_local and "<locals>" in new.__qualname__
        return (cls is was or is_local) and not both_local and merging.layouts[new].open

    def _restack(self, merging: Merging, handle: Handle, pairs: list[tuple[int | None, Blueprint]]) -> None:
        layers: list[Layer] = []
        for place, blueprint in pairs:
            beneath = layers[-1] if layers else None
            if place is None:
                layer = Layer(handle, blueprint, beneath)
                layer.create()
                for name, value in handle.params.items():
                    if blueprint.takes(layer.instance, name):
                        setattr(layer.instance, name, value)
                        layer.marks |= {name}
                self._arriving.append(layer)
            else:
                layer = handle.layers[place]
                merging.journal.set(layer, "beneath", beneath)
            layers.append(layer)
        self._leaving += [layer for layer in handle.layers if layer not in layers]
        merging.journal.set(handle, "layers", layers)

    def _handles(self, everyone: bool) -> Iterator[Handle]:
        behaviors = self._runtime.ordered if everyone else self._live
        return (handle for behavior in behaviors for handle in behavior.handles)

    def carry(self, rehoming: Rehoming, objects: list[Any], everyone: bool) -> None:
        """With `everyone`, other behaviors too, which may have been sent a class or a generator."""
        self._everyone = everyone
        handles = list(self._handles(everyone))
        layers = [layer for handle in handles for layer in handle.layers]
        roots = [
            *objects,
            *map(attrgetter("instance"), layers),
            *filter(None, map(attrgetter("past"), layers)),
        ]
        roots += filter(None, map(attrgetter("params"), handles))
        rehoming.carry_all([*roots, self._runtime.events.queue])

    def migrate(self, rehoming: Rehoming, modules: list[Any]) -> None:
        # Migrate cannot reach what only a script holds.
        self._merges.migrate(rehoming, lambda: [*modules, *(layer.instance for layer in self._layers())])
        if rehoming.met_doomed:
            removed = {key for key, value in rehoming.doomed.items() if type(value) is not FunctionType}
            self._merges.drop_unused(
                lambda held: any(id(each) in removed for each, _, _ in reachable([held], rehoming.layouts))
            )

    def commit(self, rehoming: Rehoming, routines: Routines) -> None:
        runtime = self._runtime
        for blueprint, layers, forms in self._assignments:
            for layer, form in zip(layers, forms, strict=True):
                layer.blueprint, layer.form = blueprint, form
        for layer in self._leaving:
            layer.beneath = None  # So that its Shutdown does not reach the behavior that stays.
            runtime.guard(layer.handle, layer.shut_down, "removed")
        for layer in (*self._leaving, *self._layers()) if self._stale else ():
            if layer.script and not (layer.form.run_is_script and layer.phase != "ended"):
                layer.script.cancel()
                layer.script = None
        self._merges.run_new_lines()
        self.move_scripts(rehoming, routines, self._everyone)

    def move_scripts(self, rehoming: Rehoming, routines: Routines, everyone: bool) -> None:
        scripts = [script for handle in self._handles(everyone) for script in handle._scripts]
        moved, rewire = rehoming.moved, self._runtime.scheduler.rewire
        if not rehoming.is_untouched([part for each in scripts for part in (each.request, each.result)]):
            for script in scripts:
                script.request, script.result = moved(script.request), moved(script.result)
        for script, coro in zip(scripts, routines.move_all([each.coro for each in scripts]), strict=True):
            if coro is not script.coro:
                script.coro = coro
                rewire(script)
                self._report.scripts += 1
        rehoming.finish()

    def resume(self) -> None:
        """Parked instances get another try, and all take up their new methods."""
        runtime = self._runtime
        for layer in self._arriving:
            if layer.handle.layers[-1].phase != NEW:
                runtime.guard(layer.handle, layer.initialize, layer.handle.api)
        for behavior in self._live:
            is_stale = behavior in self._stale
            if is_stale:
                runtime.roster.relist(behavior)
            for handle in [handle for handle in behavior.handles if is_stale or handle.parked]:
                runtime.revive(handle)


def _refuse_narrower(before: dict[str, Any], new: Blueprint) -> None:
    for name, default in (new.columns or {}).items():
        was: Any = type(before.get(name))
        if (was, type(default)) in ((float, int), (float, bool), (int, bool)):
            cause = (
                f"{name}={default} makes a column of {type(default).__name__}s, and live members hold "
                f"{was.__name__}s. Write {was(default)}, or give the column a new name."
            )
            raise HotcueError(cause, *new.place_of(new.factory))
