"""The tree that DTA text becomes, and typed lookups in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..errors import HotcueError, place, suggest

MAX_DEPTH = 100
INT_LIMIT = 1 << 31


class Place(NamedTuple):
    file: str | None
    line: int | None


NOWHERE = Place(None, None)


class NodeError(HotcueError):
    """A lookup found nothing, or a value of the wrong type."""

    def __str__(self) -> str:
        return f"{self.cause} ({place(self.file, self.line)})" if self.file else self.cause


class Symbol(str):
    """A bare or single-quoted word. It equals the string with the same text."""

    __slots__ = ()


class Variable:
    """`$name`."""

    __slots__ = ("name",)
    __hotcue_state__ = True

    def __init__(self, name: str) -> None:
        self.name = name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Variable) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"${self.name}"


@Sequence.register
class Array:
    """`( ... )`. Its items are numbers, strings, symbols, variables, arrays, and None for kDataUnhandled."""

    __slots__ = ("__weakref__", "file", "items", "line", "places")
    __hotcue_state__ = True
    brackets = "()"

    def __init__(self, items: Iterable[Any] = (), at: Place = NOWHERE, places: Iterable[Place] = ()) -> None:
        self.items, self.places = list(items), list(places)
        self.file, self.line = at

    @property
    def at(self) -> Place:
        """Where the opening bracket is."""
        return Place(self.file, self.line)

    def place_of(self, index: int) -> Place:
        """Where an item was written, which for one from a macro or an include may be another file."""
        return self.places[index] if len(self.places) == len(self.items) else self.at

    def value_at(self, index: int) -> Any:
        if not -len(self.items) <= index < len(self.items):
            raise NodeError(f"{self} has no item {index}", *self.at)
        return self.items[index]

    def int_at(self, index: int) -> int:
        return int(self._typed(index, int, "an int"))

    def float_at(self, index: int) -> float:
        return float(self._typed(index, int | float, "a number"))

    def text_at(self, index: int) -> str:
        return str(self._typed(index, str, "a string or a symbol"))

    def array_at(self, index: int) -> Array:
        array: Array = self._typed(index, Array, "an array")
        return array

    def get(self, tag: str | int) -> Array | None:
        """The first array inside this one that starts with `tag`."""
        return next((item for item in self.items if tag_of(item) == tag), None)

    def find(self, *tags: str | int) -> Array:
        """Follow `tags` inwards, as `get` does, and fail where one is missing."""
        array = self
        for tag in tags:
            found = array.get(tag)
            if found is None:
                known = {str(other) for other in map(tag_of, array) if other is not None}
                raise NodeError(f"there is no ({tag} ...) here. {suggest(str(tag), known)}", *array.at)
            array = found
        return array

    def find_int(self, *tags: str | int) -> int:
        return self.find(*tags).int_at(1)

    def find_float(self, *tags: str | int) -> float:
        return self.find(*tags).float_at(1)

    def find_text(self, *tags: str | int) -> str:
        return self.find(*tags).text_at(1)

    def append(self, item: Any, at: Place | None = None) -> None:
        if self.places or at:
            self.places.append(at or self.at)
        self.items.append(item)

    def _typed(self, index: int, wanted: Any, name: str) -> Any:
        from .writer import brief

        value = self.value_at(index)
        if not isinstance(value, wanted):
            raise NodeError(f"{brief(value)} is not {name}", *self.place_of(index))
        return value

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)

    def __getitem__(self, index: int | slice) -> Any:
        return self.items[index]

    def __setitem__(self, index: int, item: Any) -> None:
        self.items[index] = item

    def __eq__(self, other: object) -> bool:
        # Scripts can make arrays that hold themselves, or share so much that a plain descent would not end.
        pairs: list[tuple[Any, Any]] = [(self, other)]
        seen = set()
        while pairs:
            a, b = pairs.pop()
            if not isinstance(a, Array):
                if a != b:
                    return False
            elif type(a) is not type(b) or len(a) != len(b):
                return False
            elif (id(a), id(b)) not in seen:
                seen.add((id(a), id(b)))
                pairs += zip(a, b, strict=True)
        return True

    def __repr__(self) -> str:
        from .writer import brief

        return brief(self)


class Command(Array):
    """`{ ... }`."""

    __slots__ = ()
    brackets = "{}"


class Property(Array):
    """`[ ... ]`: a path into the fields of `$this`."""

    __slots__ = ()
    brackets = "[]"


def tag_of(item: object) -> str | int | None:
    """The word or integer that a `( )` starts with, by which lookups and merges know it."""
    if type(item) is Array and item.items and isinstance(item.items[0], str | int):
        return item.items[0]
    return None


def placed(array: Array, start: int = 0) -> list[tuple[Any, Place]]:
    """The items from `start` on, each with its place."""
    return [(array.items[index], array.place_of(index)) for index in range(start, len(array))]


def walk(node: Any) -> Iterator[Any]:
    """`node` and all that is inside it, in reading order."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Array):
            pending += reversed(node.items)


def wrap_int(number: int) -> int:
    """`number` as a signed 32-bit integer holds it."""
    return (number + INT_LIMIT) % (2 * INT_LIMIT) - INT_LIMIT
