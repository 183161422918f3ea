"""The layers that make up each entry, as they would be with some files edited."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import UNSET

from .merge import OPERATORS
from .schema import KINDS, Property
from .state import IN_MEMORY, Part, Sheet, State, address, key_of, line_at
from .values import Keys, dig, put

Edits = Mapping[str, Sheet | None]
"""New sheets by path, with None for a file that is gone."""
_RESERVED: Mapping[str, Property] = {
    "extends": Property(type="str"),
    "traits": Property(type="list"),
    "behaviors": Property(type="list"),
}


class Layer(NamedTuple):
    path: str
    root: str
    part: Part

    def place(self, keys: Keys) -> tuple[str, int] | tuple[None, None]:
        return (None, None) if self.root == IN_MEMORY else line_at(self.part.lines, keys, self.path)


class Layers:
    """A view of `state` with `edits` on top. It changes nothing."""

    def __init__(self, state: State, edits: Edits) -> None:
        self.state, self.schema = state, state.schema
        self.edits = edits = {path: sheet for path, sheet in edits.items() if sheet or path in state.sheets}
        self.files: dict[str, list[str]] = {}
        #: For each address whose files now say something else, the last edit to do so.
        self.touched: dict[str, str] = {}
        for path in sorted(edits, key=self.position):
            before, after = _parts(state.sheets.get(path)), _parts(edits[path])
            for at in before | after:
                if (at in before) != (at in after):
                    others = [other for other in self.paths(at) if other != path]
                    self.files[at] = sorted([*others, path], key=self.position) if at in after else others
                elif before[at].meaning() == after[at].meaning():
                    continue
                self.touched[at] = path

    def sheet(self, path: str) -> Sheet:
        return self.edits.get(path) or self.state.sheets[path]

    def position(self, path: str) -> tuple[Any, ...]:
        return self.state.position(self.sheet(path))

    def paths(self, at: str) -> list[str]:
        return self.files[at] if at in self.files else self.state.files.get(at, [])

    def mentioned(self, kind: str) -> list[str]:
        """The ids that any file speaks of, even to delete them."""
        return [id for other, id in map(key_of, self.state.files) if other == kind]

    def history(self, at: str) -> list[Layer]:
        """Every layer in load order, even those that a later one deletes."""
        id = key_of(at)[1]
        return [Layer(path, (sheet := self.sheet(path)).root, sheet.parts[id]) for path in self.paths(at)]

    def of(self, at: str, generating: Keys = ()) -> list[Layer]:
        """The layers that count, lowest first. There are none if the entry does not exist."""
        layers = [*self._generated(at, generating), *self.history(at)]
        for index in range(len(layers) - 1, -1, -1):
            if layers[index].part.values.get("$delete") in (True,):
                del layers[: index + 1]
                break
        return layers if layers and layers[0].root != IN_MEMORY else []

    def _generated(self, at: str, generating: Keys) -> list[Layer]:
        kind, id = key_of(at)
        layers = []
        for source in self.schema.generators.get(kind, ()):
            if source not in generating and (origin := self.of(address(source, id), (*generating, kind))):
                values = {"extends": address(source, id), **self.schema[source].generates[kind]}
                keys = ("generates", kind)
                declaring = self.history(address(KINDS, source))
                found = [layer for layer in declaring if dig(layer.part.values, keys) is not UNSET]
                layer = (found or origin)[-1]
                lines: dict[Keys, Any] = {(): layer.place(keys)}
                layers.append(Layer(layer.path, origin[0].root, Part(values, lines)))
        return layers


def _parts(sheet: Sheet | None) -> dict[str, Part]:
    return {address(sheet.kind, id): part for id, part in sheet.parts.items()} if sheet else {}


def understood(part: Part, declared: Mapping[str, Property], inherited: Mapping[str, Any]) -> Part:
    """`part` in the light of declarations, for formats such as tables that do not say what a value is."""
    if not part.written:
        return part
    spelling = {name.partition(".")[0].lower(): name.partition(".")[0] for name in (*inherited, *declared)}

    def spelt(keys: Keys) -> Keys:
        exact = not keys or keys[0] in inherited or keys[0] in declared
        return keys if exact else (spelling.get(keys[0].lower(), keys[0]), *keys[1:])

    values = {spelt((name,))[0]: value for name, value in part.values.items()}
    doubts = {}
    for keys, text in part.written.items():
        name = ".".join(key for key in spelt(keys) if key not in OPERATORS)
        wanted = declared.get(name) or _RESERVED.get("extends" if keys[-1] == "extends" else name)
        if keys[-1] == "$delete" or isinstance(dig(part.values, keys), list | dict):
            continue
        if keys[-1] in ("$append", "$remove") or (wanted and wanted.type == "list"):
            from .readers.cells import read_list

            values = put(values, spelt(keys), read_list(text, as_text=bool(wanted and wanted.ref)))
        elif wanted and (wanted.type == "str" or wanted.ref or wanted.part):
            values = put(values, spelt(keys), text)
        elif keys in part.doubts:
            doubts[spelt(keys)] = part.doubts[keys]
        elif wanted and wanted.type == "bool" and re.fullmatch("yes|no", text, re.IGNORECASE):
            values = put(values, spelt(keys), text.lower() == "yes")
    return Part(values, {spelt(keys): line for keys, line in part.lines.items()}, part.declared, {}, doubts)
