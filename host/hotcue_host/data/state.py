"""All that a database knows, in a shape that goes to the cache and comes back as it is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from functools import cached_property
from typing import Any, Generic, TypeVar

from msgspec import Raw, Struct, msgpack

from .schema import Property, Schema
from .values import Frozen, Keys, freeze

T = TypeVar("T")
Key = tuple[str, str]
"""A kind and an id. Indexes write it as an address, `kind/id`."""
Slip = tuple[str, str, int | None]
"""A format's warning: the cause, file and line."""
IN_MEMORY = ""
"""The root of overrides."""


def address(kind: str, id: str) -> str:
    return f"{kind}/{id}"


def key_of(address: str) -> Key:
    kind, _, id = address.partition("/")
    return kind, id


def line_at(lines: Mapping[Keys, int | tuple[str, int]], keys: Keys, file: str) -> tuple[str, int]:
    """The file and line of `keys`, or of the nearest table around them."""
    for length in range(len(keys), -1, -1):
        if place := lines.get(keys[:length]):
            return (file, place) if isinstance(place, int) else place
    return file, 1


class Part(Struct, array_like=True, gc=False):
    """What one file says of one entry. The fields are those of `Document`."""

    values: dict[str, Any]
    lines: dict[Keys, int | tuple[str, int]] = {}
    declared: dict[Keys, Property] = {}
    written: dict[Keys, str] = {}
    doubts: dict[Keys, str] = {}

    def meaning(self) -> bytes:
        return msgpack.encode((self.values, self.declared, self.written, self.doubts))


class Sheet(Struct, array_like=True, gc=False):
    """One file, parsed. An override is a sheet too, which comes after all files."""

    root: str
    kind: str
    #: Within a root: tables, then an entry's main file, then its other files by name.
    order: tuple[bool, str, int, str]
    parts: dict[str, Part]
    #: Of the file and of all that it includes.
    stamps: dict[str, int] = {}
    warnings: list[Slip] = []


class Entry(Struct, array_like=True, frozen=True, gc=False):
    """One prototype, resolved. An edit makes a new `Entry`; this one never changes."""

    kind: str
    id: str
    #: Every property: defaults, inherited ones and its own, after all patches.
    values: Frozen
    parent: Key | None = None
    #: The properties that its own files and overrides set, change or delete.
    sets: tuple[str, ...] = ()
    #: Declarations that files make beside a value, by dotted name.
    declared: dict[str, Property] = {}
    #: Addresses that it is built from, and with a leading "?" those that only have to exist.
    uses: tuple[str, ...] = ()
    depth: int = 0
    sub_prototypes: int = 0

    @property
    def own(self) -> Frozen:
        return Frozen({name: self.values[name] for name in self.sets if name in self.values})

    @property
    def behaviors(self) -> Frozen:
        """Each behavior's name and parameters, inherited ones first."""
        return as_table(self.values.get("behaviors", ()))


def as_table(behaviors: Any) -> Frozen:
    return behaviors if isinstance(behaviors, Frozen) else Frozen(dict.fromkeys(behaviors, Frozen()))


class Packed(MutableMapping[str, T], Generic[T]):
    """A dict that stays as the cache's bytes until it is used, and then each value until that one is."""

    def __init__(self, shape: Any, packed: Raw | None = None) -> None:
        self.packed = packed
        self._decode = msgpack.Decoder(shape, dec_hook=lambda _, table: freeze(table)).decode

    @cached_property
    def stored(self) -> dict[str, Any]:
        return {} if self.packed is None else msgpack.decode(self.packed, type=dict[str, Raw])

    def pack(self) -> Raw:
        return Raw(msgpack.encode(self.stored))

    def __getitem__(self, key: str) -> T:
        value: T = self.stored[key]
        if type(value) is Raw:
            value = self.stored[key] = self._decode(self.stored[key])
        return value

    def __setitem__(self, key: str, value: T) -> None:
        self.stored[key] = value

    def __delitem__(self, key: str) -> None:
        del self.stored[key]

    def __contains__(self, key: object) -> bool:
        return key in self.stored

    def __iter__(self) -> Iterator[str]:
        return iter(self.stored)

    def __len__(self) -> int:
        return len(self.stored)


class State:
    """The last good version of every file, and the entries that they add up to."""

    def __init__(self, mods: Mapping[str, str], schema: Schema) -> None:
        self.mods = mods
        self.rank = {root: rank for rank, root in enumerate([*mods, IN_MEMORY])}
        self.schema = schema
        self.sheets: Packed[Sheet] = Packed(Sheet)
        self.stamps: dict[str, int] = {}
        #: For a file that includes others, their stamps.
        self.includes: dict[str, dict[str, int]] = {}
        self.warnings: dict[str, list[Slip]] = {}
        #: For an address, the sheets that speak of it, in load order.
        self.files: Packed[list[str]] = Packed(list[str])
        #: `Entry.uses`, the other way round.
        self.users: Packed[set[str]] = Packed(set[str])
        self.entries: dict[str, Packed[Entry]] = {}
        self.unsorted: set[str] = set()

    def entry(self, address: str) -> Entry | None:
        kind, id = key_of(address)
        return self.entries[kind].get(id) if kind in self.entries else None

    def addresses(self) -> list[str]:
        return [address(kind, id) for kind, entries in self.entries.items() for id in entries]

    def in_order(self, kind: str) -> Mapping[str, Entry]:
        """A kind's entries as its files list them, whatever the order of the edits that made them."""
        if kind not in self.entries:
            return {}
        entries = self.entries[kind]
        if kind in self.unsorted:
            self.unsorted.remove(kind)
            paths = {path for id in entries for path in self.files.get(address(kind, id), ())}
            sheets = sorted((self.sheets[path] for path in paths), key=self.position)
            ids = [*(id for sheet in sheets if sheet.root for id in sheet.parts), *sorted(entries)]
            entries.stored = {id: entries.stored[id] for id in ids if id in entries.stored}
        return entries

    def position(self, sheet: Sheet) -> tuple[Any, ...]:
        return self.rank[sheet.root], sheet.order
