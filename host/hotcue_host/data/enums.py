"""Tying a Python enum to the ids of a kind, so that neither can drift from the other."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import Enum
from typing import TypeVar

from .database import Database
from .schema import Kind
from .values import Frozen

E = TypeVar("E", bound=Enum)


class EnumLink(Mapping[E, Frozen]):
    """Each member's current values. Its id is its value if that is text, or else its name in lower case.

    Making the link raises if a member has no entry or an entry no member. So does any later edit fail.
    """

    def __init__(self, data: Database, kind: str, enum: type[E]) -> None:
        self._data, self._kind = data, kind
        self.ids = {each: each.value if isinstance(each.value, str) else each.name.lower() for each in enum}
        self.members = {id: member for member, id in self.ids.items()}
        data.declare(kind, Kind(ids=tuple(self.members)))

    def __getitem__(self, member: E) -> Frozen:
        return self._data[self._kind, self.ids[member]]

    def __iter__(self) -> Iterator[E]:
        return iter(self.ids)

    def __len__(self) -> int:
        return len(self.ids)
