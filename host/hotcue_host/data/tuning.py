"""One layered store for config, tunable values, debug variables and player options."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..errors import HotcueError, suggest
from .database import Changes, Database
from .files import plain
from .listeners import Listeners
from .options import OPTIONS, Option, OptionsFile
from .schema import TUNING, Invalid, Property, parse
from .state import Entry, Key
from .values import differences, freeze, leaves

LAYERS = ("default", "game", "level", "user", "command line")
"""From the weakest to the strongest."""
_MOST_ASKED = 10_000  # Names that are made up on the spot must not pile up.
_log = logging.getLogger("hotcue.data")


class Tuning(Mapping[str, Any]):
    """Values by dotted name, each from the strongest layer that has it.

    The game layer is the kind `tuning` in `data`. Options are saved in `folder`, or without one not at all.
    `arguments` are `name=value`, as typed on a command line.
    """

    def __init__(
        self,
        data: Database | None = None,
        *,
        folder: str | os.PathLike[str] | None = None,
        profile: str = "default",
        arguments: Iterable[str] = (),
    ) -> None:
        self._data = Database() if data is None else data
        self.level: Key | None = None
        #: For tools: the debug variables that the game has asked for and nothing sets, with their defaults.
        self.asked: dict[str, Any] = {}
        self._in_code: dict[str, Property] = {}
        self._groups: dict[str, dict[str, Property]] = {}
        self._set: dict[str, dict[str, Any]] = {layer: {} for layer in LAYERS[1:]}
        self._arguments = dict(map(_argument, arguments))
        self._saved: dict[str, OptionsFile] = {}
        self._listeners: Listeners[frozenset[str]] = Listeners()
        self._layers: dict[str, dict[str, Any]] = {}
        self._values: dict[str, Any] = {}
        self._tuned: dict[str, Any] = {}
        #: All that is declared, in code or in `_options` files.
        self.declarations: dict[str, Property] = {}
        #: Why values are being passed over, such as a saved option that is now out of range.
        self.errors: tuple[HotcueError, ...] = ()
        self.profile = profile
        self.set_folder(folder)
        self._data.subscribe(self._data_changed)
        self._data.guard(self._objections)

    # Reading

    def __getitem__(self, name: str) -> Any:
        try:
            return self._values[name]
        except KeyError:
            raise KeyError(f"nothing sets {name!r}. {suggest(name, self._values)}") from None

    def get(self, name: str, default: Any = None) -> Any:
        if name in self._values:
            return self._values[name]
        if default is not None and len(self.asked) < _MOST_ASKED:
            self.asked[name] = default
        return default

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def group(self, prefix: str) -> dict[str, Any]:
        """The values under `prefix.` that a layer above the defaults sets, by the rest of their name."""
        start = prefix + "."
        return {name[len(start) :]: value for name, value in self._tuned.items() if name.startswith(start)}

    def why(self, name: str) -> list[tuple[str, Any]]:
        """Each layer that has a value, with that value, the strongest first."""
        return [
            (layer, self._layers[layer][name]) for layer in reversed(LAYERS) if name in self._layers[layer]
        ]

    def options(self) -> dict[str, dict[str, Option]]:
        """By category and name: what an options menu shows."""
        categories: dict[str, dict[str, Option]] = {}
        for name, option in self.declarations.items():
            if isinstance(option, Option):
                categories.setdefault(option.category, {})[name] = option
        return categories

    def analytics(self) -> str:
        """Every option's value as JSON, by scope and category. Nothing in it names the player."""
        record: dict[str, dict[str, dict[str, Any]]] = {"global": {}, "profile": {}}
        for category, options in self.options().items():
            for name, option in options.items():
                record[option.scope].setdefault(category, {})[name] = self[name]
        return json.dumps(record, sort_keys=True)

    # Changing

    def subscribe(self, listener: Callable[[frozenset[str]], object]) -> Callable[[], None]:
        """Call `listener` with the names that changed. Returns what ends that."""
        return self._listeners.add(listener)

    def declare(self, name: str, declaration: Property) -> None:
        """Give a name a default and a range. With an `Option`, the player's choice is also saved."""
        self._in_code[name] = declaration
        self._rebuild()

    def declare_group(self, prefix: str, declarations: Mapping[str, Property]) -> None:
        """Declare names under `prefix.`, in place of that group's last. Any other declaration wins."""
        group = {f"{prefix}.{name}": declaration for name, declaration in declarations.items()}
        if group != self._groups.get(prefix, {}):
            self._groups[prefix] = group
            self._rebuild()

    def set(self, name: str, value: Any, layer: str = "user") -> None:
        """A value that breaks its declaration raises. Only options outlast the process."""
        try:
            value = self.declarations.get(name, Property()).fit(name, freeze(plain(value)))
        except Invalid as error:
            raise HotcueError(error.cause) from None
        self._edit(name, layer, {name: value})

    def unset(self, name: str, layer: str = "user") -> None:
        self._edit(name, layer, {})

    def set_level(self, level: Key | None) -> None:
        """Fill the level layer from the `tuning` table of an entry, in place of all that it held."""
        if level:
            self._data.entry(*level)
        self.level, self._set["level"] = level, {}
        self._rebuild()

    def set_arguments(self, arguments: Iterable[str]) -> None:
        """Fill the command line layer from `name=value` texts, in place of all that it held."""
        self._arguments, self._set["command line"] = dict(map(_argument, arguments)), {}
        self._rebuild()

    def set_folder(self, folder: str | os.PathLike[str] | None) -> None:
        """Load the options that are saved in `folder`, and save them there from now on."""
        self._folder = None if folder is None else Path(folder)
        self._saved["global"] = self._open("options.json")
        self.set_profile(self.profile)

    def set_profile(self, profile: str) -> None:
        self.profile = profile
        self._saved["profile"] = self._open(f"profiles/profile-{quote(profile, safe='')}.json")
        self._rebuild()

    def _open(self, name: str) -> OptionsFile:
        return OptionsFile(self._folder and self._folder / name)

    def _edit(self, name: str, layer: str, new: dict[str, Any]) -> None:
        if layer not in self._set:
            raise HotcueError(f"{layer!r} is not a layer that can be set. {suggest(layer, self._set)}")
        if layer == "user" and isinstance(option := self.declarations.get(name), Option):
            file = self._saved[option.scope]
            file.save({other: value for other, value in file.values.items() if other != name} | new)
            new = {}
        elif layer == "command line":
            self._arguments.pop(name, None)
        self._set[layer].pop(name, None)
        self._set[layer] |= new
        self._rebuild()

    def _data_changed(self, changes: Changes) -> None:
        if any(key[0] in (TUNING, OPTIONS) or key == self.level for key in changes.entries):
            self._rebuild()

    def _objections(self, entries: Mapping[Key, Entry | None]) -> Iterator[tuple[Key, str, str]]:
        for key, entry in entries.items():
            if entry and key[0] == OPTIONS:
                try:
                    parse(Option, entry.values)
                except Invalid as error:
                    yield key, ".".join(error.keys) or "default", error.cause
            for name, inside, value in self.offered(entry) if entry else ():
                try:
                    self.declarations.get(name, Property()).fit(name, value)
                except Invalid as error:
                    yield key, inside, error.cause

    def offered(self, entry: Entry) -> Iterator[tuple[str, str, Any]]:
        """The entry's tuning values: the name in the store, the name in the entry, and the value."""
        if entry.kind == TUNING:
            for keys, value in leaves(entry.values):
                yield ".".join((entry.id, *keys)), ".".join(keys), value
        elif (entry.kind, entry.id) == self.level and isinstance(table := entry.values.get(TUNING), dict):
            for keys, value in leaves(table):
                yield ".".join(keys), ".".join((TUNING, *keys)), value

    def place(self, name: str) -> tuple[Any, ...]:
        """The file and line that last set `name`, as far as it has them."""
        places = [place() for _, other, _, place in self._candidates() if other == name]
        return places[-1] if places else ()

    def _candidates(self) -> Iterator[tuple[str, str, Any, Callable[[], tuple[Any, ...]]]]:
        """Layer, name, value, and a function that gives its file and line."""
        data = self._data
        keys = [
            *((TUNING, id) for id in data.ids(TUNING)),
            *filter(data.__contains__, filter(None, [self.level])),
        ]
        for key in keys:
            for name, inside, value in self.offered(data.entry(*key)):
                yield "game" if key[0] == TUNING else "level", name, value, partial(data.place, *key, inside)
        for scope, file in self._saved.items():
            for name, value in file.values.items():
                if getattr(self.declarations.get(name), "scope", "global") == scope:
                    yield "user", name, freeze(value), partial(tuple, [file.path])
        for name, text in self._arguments.items():
            yield "command line", name, _typed(text, self.declarations.get(name, Property())), tuple
        for layer, values in self._set.items():
            for name, value in values.items():
                yield layer, name, value, tuple

    def _rebuild(self) -> None:
        errors = [file.error for file in self._saved.values() if file.error]
        self.declarations = {name: each for group in self._groups.values() for name, each in group.items()}
        self.declarations |= self._in_code
        for name, table in self._data.table(OPTIONS).items():
            try:
                self.declarations[name] = parse(Option, table)
            except Invalid as error:
                where = self._data.place(OPTIONS, name, ".".join(error.keys) or next(iter(table), ""))
                errors.append(HotcueError(f"option {name}: {error.cause}", *where))
        layers: dict[str, dict[str, Any]] = {layer: {} for layer in LAYERS}
        layers["default"] = {
            name: each.default for name, each in self.declarations.items() if each.default is not None
        }
        for layer, name, value, place in self._candidates():
            try:
                layers[layer][name] = (
                    self.declarations[name].fit(name, value) if name in self.declarations else value
                )
            except Invalid as error:
                errors.append(HotcueError(f"{error.cause}, so the {layer} value is passed over", *place()))
        tuned = {name: value for layer in LAYERS[1:] for name, value in layers[layer].items()}
        values = layers["default"] | tuned
        changed = differences(self._values, values) | differences(self._tuned, tuned)
        for message in sorted(set(map(str, errors)).difference(map(str, self.errors))):
            _log.warning("%s", message)
        self._layers, self._values, self._tuned, self.errors = layers, values, tuned, tuple(errors)
        if changed:
            self._listeners.tell(changed)


def _argument(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise HotcueError(f"{text!r} must be name=value, such as guard.speed=60")
    return name.strip(), value.strip()


def _typed(text: str, declared: Property) -> Any:
    from .readers.cells import Doubt, read_cell, read_list

    if declared.type == "str" or not text:
        return text
    try:
        return freeze(read_list(text, as_text=False) if declared.type == "list" else read_cell(text, "."))
    except Doubt:
        return text
