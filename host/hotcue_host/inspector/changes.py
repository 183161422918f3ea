"""Changing values, taking that back, and keeping it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import UNSET

from ..data import Option
from ..errors import HotcueError, suggest
from . import saving
from .desk import Conflict
from .editors import Unfit, identity
from .knobs import Address, Attribute, Data, EntityValue, Field, Knob, Tuned, is_entity, tunables
from .owners import Owners
from .showing import Json, is_plain, present
from .sources import Sources

if TYPE_CHECKING:
    from ..host import Host


@dataclass
class Change:
    label: str
    undo: Callable[[], object]
    redo: Callable[[], object]
    #: Changes in a row with the same one, as in a drag, are undone together.
    gesture: object = None


@dataclass
class Baseline:
    """How things stood before a value was first changed."""

    value: Any
    file: Path | None
    content: bytes | None


class Changes:
    def __init__(self, host: Host, owners: Owners, sources: Sources) -> None:
        self._host, self._owners, self._sources, self.files = host, owners, sources, saving.Files(host)
        self._done: deque[Change] = deque(maxlen=1000)
        self._undone: list[Change] = []
        self._baselines: dict[Address, Baseline] = {}
        #: Goes up with every change.
        self.revision = 0

    def knob(self, address: Address) -> Knob:
        host = self._host
        match address:
            case ("tuning", name):
                return Tuned(host, address, tunables(host, name.partition(".")[0]).get(name))
            case ("data", _, _, _):
                return Data(host, address)
            case ("property", key, _):
                owner = self._owners.find(key)
                return (EntityValue if is_entity(host, owner) else Attribute)(host, address, owner)
            case ("field", key, behavior, name):
                handle = self._owners.handle(key, behavior)
                return Field(host, address, handle, tunables(host, handle.name).get(f"{handle.name}.{name}"))
        raise HotcueError(f"{list(address)[:5]} is not the address of a value")

    # Changing

    def set(self, address: Address, value: Any, gesture: str = "") -> Json:
        if not is_plain(value):
            raise HotcueError("a value is made of at most 200 numbers and short texts")
        knob = self.knob(address)
        # A new name makes a debug variable, but one among a behavior's tunables is a slip.
        is_new = isinstance(knob, Tuned) and knob.get() is UNSET
        if is_new and (known := tunables(self._host, knob.name.partition(".")[0])):
            raise HotcueError(f"there is no tunable {knob.name!r}. {suggest(knob.name, known)}")
        self.record(self.change(address, knob.fit(value)), gesture and (gesture, address))
        return present(knob.get())

    def reset(self, address: Address) -> None:
        """Drop the live value, so that it follows its origins again."""
        self.record(self.change(address, UNSET))

    def change(self, address: Address, value: Any) -> Change:
        knob = self.knob(address)
        own, old = knob.own(), knob.get()
        before = deepcopy((own, old)) if is_plain(old) else (own, old)
        self._put(knob, value)
        undo, redo = partial(self._restore, address, *before), partial(self._restore, address, value, value)
        return Change(spell(address), undo, redo)

    def _put(self, knob: Knob, value: Any) -> None:
        is_kept = isinstance(knob, Tuned | Data) and not isinstance(knob.declared(), Option)
        if is_kept and (knob.own() is UNSET or knob.address not in self._baselines):
            file = next((target.file for target in knob.targets(self.files)), None)
            self._baselines[knob.address] = Baseline(knob.get(), file, saving.read(file) if file else None)
        knob.put(deepcopy(value) if is_plain(value) else value)
        self.revision += 1

    def _restore(self, address: Address, own: Any, value: Any) -> None:
        self._put(knob := self.knob(address), own)
        # Play or a save may have moved what lies beneath.
        if value is not UNSET and not _equal(knob.get(), value):
            self._put(knob, value)

    def record(self, change: Change, gesture: object = None) -> None:
        if gesture and self._done and self._done[-1].gesture == gesture:
            change.undo = self._done.pop().undo
        change.gesture = gesture
        self._done.append(change)
        self._undone.clear()

    def undo(self) -> Json:
        """One that cannot be undone, as when its owner is gone, is dropped."""
        if not self._done:
            raise HotcueError("there is nothing to undo")
        (change := self._done.pop()).undo()
        self._undone.append(change)
        return {"label": change.label}

    def redo(self) -> Json:
        if not self._undone:
            raise HotcueError("there is nothing to redo")
        (change := self._undone.pop()).redo()
        self._done.append(change)
        return {"label": change.label}

    def summary(self) -> Json:
        labels = {"undo": self._done, "redo": self._undone}
        return {name: each[-1].label if each else None for name, each in labels.items()} | {
            "unsaved": len(self._pending())
        }

    # Saving

    def is_unsaved(self, knob: Knob) -> bool:
        return knob.address in self._baselines and knob.own() is not UNSET

    def _pending(self) -> list[Address]:
        # Whether a live value is left does not depend on its declaration, which is slow to find.
        host = self._host
        overridden = host.data.overrides() if self._baselines else {}
        for address in list(self._baselines):
            if not (
                address[1:] in overridden
                if address[0] == "data"
                else Tuned(host, address, None).own() is not UNSET
            ):
                del self._baselines[address]
        return list(self._baselines)

    def unsaved(self) -> Json:
        rows = []
        for address in self._pending():
            was = self._baselines[address]
            row = {"address": address, "name": spell(address), **present(self.knob(address).get())}
            rows.append(
                row
                | {"was": None if was.value is UNSET else present(was.value)}
                | self._sources.cite(was.file)
            )
        return {"unsaved": rows}

    def save(self, address: Address, anyway: bool = False) -> Json:
        """Write a live value to a file, load that, and keep it only if the game then has the same value."""
        if address not in self._pending():
            raise HotcueError(f"{spell(address)} has no unsaved change. Only tuning and data can be saved")
        was, value = self._baselines[address], self.knob(address).get()
        edited = was.file and saving.read(was.file) != was.content
        self.revision += 1
        if not edited or anyway:
            self._host.reload()
            self.knob(address).put(UNSET)
            try:
                before = self.knob(address).get()
                if anyway or _equal(before, was.value):
                    return self._write(address, value, before)
            except BaseException:
                self.knob(address).put(value)
                raise
            self.knob(address).put(value)
        raise Conflict(f"this has changed since {spell(address)} was set, and is left as it is", was.file)

    def _write(self, address: Address, value: Any, before: Any) -> Json:
        reason = saving.NOWHERE
        for target in list(self.knob(address).targets(self.files)):
            old = saving.read(target.file)
            try:
                new = target.rewritten(old or b"", value, before)
            except Unfit as error:
                reason = f"{target.file}: {error}"
                continue
            saving.write(target.file, new)
            self._host.reload()
            if _equal(self.knob(address).get(), value):
                for other in self._baselines.values():
                    if (other.file, other.content) == (target.file, old):
                        other.content = new
                return self._sources.cite(target.file)
            saving.write(target.file, old)
            self._host.reload()
            reason = f"written to {target.file}, it did not take effect. Does a later mod set it too?"
        raise HotcueError(f"{spell(address)} is not saved: {reason}")


def spell(address: Address) -> str:
    """As the console reads it."""
    return f"{address[1]}/{'.'.join(address[2:])}" if address[0] == "data" else ".".join(address[1:])


def _equal(one: Any, other: Any) -> bool:
    """A patch may change the order in a list of tables."""
    if all(
        isinstance(each, list | tuple) and all(isinstance(i, dict) for i in each) for each in (one, other)
    ):
        return sorted(map(identity, one)) == sorted(map(identity, other))
    return bool(one == other or identity(one) == identity(other))
