"""Knows the game's objects without writing to them, hashing them or comparing them."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any
from weakref import WeakValueDictionary

from hotcue import Crowd

from .handle import GONE, Ref


class Owners:
    def __init__(self, alive: Callable[[Any], object] | None) -> None:
        self.alive = alive
        self.by_value: dict[Any, Ref] = {}
        self.by_identity: dict[int, Ref] = {}
        # Owners with no behaviors, which are held only for as long as someone holds their reference.
        self._referred_to: WeakValueDictionary[tuple[bool, Any], Ref] = WeakValueDictionary()

    def _slot(self, owner: object) -> tuple[dict[Any, Ref], Any]:
        return (self.by_value, owner) if is_value(owner) else (self.by_identity, id(owner))

    def find(self, owner: object) -> Ref | None:
        """The reference to an owner that has behaviors."""
        table, key = self._slot(owner._owner if isinstance(owner, Ref) else owner)
        return table.get(key)

    def known(self, owner: object) -> Ref | None:
        if isinstance(owner, Ref):
            return owner
        table, key = self._slot(owner)
        return table[key] if key in table else self._referred_to.get((table is self.by_value, key))

    def ref(self, owner: object) -> Ref:
        ref = self.known(owner)
        if ref is None:
            table, key = self._slot(owner)
            ref = self._referred_to[table is self.by_value, key] = Ref(owner, self._test_of(owner))
        return ref

    def _test_of(self, owner: object) -> Callable[[Any], object] | None:
        alive = self.alive
        if _is_entity(owner):
            return bool if alive is None else lambda entity: entity and alive(entity)
        return None if isinstance(owner, Crowd) else alive

    def hold(self, ref: Ref) -> None:
        table, key = self._slot(ref._owner)
        table[key] = ref
        if self._referred_to:
            self._referred_to.pop((table is self.by_value, key), None)

    def let_go(self, ref: Ref) -> None:
        """Its owner has no behaviors now, and is not gone."""
        table, key = self._slot(ref._owner)
        self._referred_to[table is self.by_value, key] = table.pop(key)

    def keep_only(self, refs: set[Ref], to_be_held: list[Ref]) -> None:
        """For a load: none has behaviors now, and all but `refs` are gone."""
        staying = set(to_be_held)
        for ref in self.held():
            ref._set_handles(())
            if ref not in refs:
                self.release(ref)
            elif ref not in staying:
                self.let_go(ref)
        self.by_value.clear()
        self.by_identity.clear()

    def release(self, ref: Ref) -> None:
        if ref._owner is not GONE:
            table, key = self._slot(ref._owner)
            table.pop(key, None)
            self._referred_to.pop((table is self.by_value, key), None)
            if _is_entity(ref._owner) and ref._owner:
                self._referred_to[False, key] = ref
            else:
                ref._owner = GONE

    def held(self) -> list[Ref]:
        return [*self.by_value.values(), *self.by_identity.values()]

    def all(self) -> list[Ref]:
        return [*self.held(), *self._referred_to.values()]


def _is_entity(owner: object) -> bool:
    """An entity outlives its behaviors, and says itself whether it lives."""
    return hasattr(type(owner), "__hotcue_world__")


def is_value(owner: object) -> bool:
    cls = type(owner)
    return issubclass(cls, int | str) or (cls.__module__ == "numpy" and issubclass(cls, Integral))
