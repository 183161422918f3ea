"""The four kinds of value that can be changed, each behind the same few methods."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from msgspec import UNSET

from ..content.vetting import declaration
from ..data import Origin, Property
from ..data.schema import TUNING, Invalid
from ..data.values import dig, split
from ..errors import HotcueError, suggest
from .saving import Files, Target
from .showing import Json, fields, is_plain, present

if TYPE_CHECKING:
    from ..code.blueprint import Tunable
    from ..host import Host
    from ..runtime.handle import Handle

Address = tuple[str, ...]
"""("tuning", name), ("data", kind, id, name), ("property", owner, name) or
("field", owner, behavior, name)."""
_TYPES = {bool: "bool", int: "number", float: "float", str: "str", list: "list", tuple: "list", dict: "table"}


class Knob:
    """UNSET stands for no value, in and out."""

    def __init__(self, host: Host, address: Address) -> None:
        self.host, self.address, self.name = host, address, address[-1]

    def get(self) -> Any:
        raise NotImplementedError

    def own(self) -> Any:
        """The value that `put` has given it, which hides all its origins."""
        raise NotImplementedError

    def put(self, value: Any) -> None:
        raise NotImplementedError

    def declared(self) -> Property | None:
        return None

    def origins(self) -> list[Json]:
        """The one that decides first."""
        return []

    def shared(self) -> Address | None:
        """For a value of one owner, the one that all its like follow."""
        return None

    def targets(self, files: Files) -> Iterator[Target]:
        """The files that could keep it, best first."""
        return iter(())

    def fit(self, value: Any) -> Any:
        """Held to its declaration, or else to the type that it has now."""
        old = self.get()
        if old is not UNSET and not is_plain(old) and not isinstance(self, Data):
            raise HotcueError(f"{self.name} holds a {type(old).__name__}, which cannot be edited here")
        implied = Property(type=_TYPES.get(type(old)))  # type: ignore[arg-type]
        declared = self.declared()
        try:
            return (declared if declared and declared.type else implied).fit(self.name, _like(old, value))
        except Invalid as error:
            raise HotcueError(error.cause) from None


class Tuned(Knob):
    """A tunable, a config value, an option or a debug variable."""

    def __init__(self, host: Host, address: Address, tunable: Tunable | None) -> None:
        super().__init__(host, address)
        self.tunable = tunable

    def get(self) -> Any:
        unset = self.tunable.default if self.tunable else self.host.tuning.asked.get(self.name, UNSET)
        return self.host.tuning.get(self.name) if self.name in self.host.tuning else unset

    def own(self) -> Any:
        return dict(self.host.tuning.why(self.name)).get(self._layer(), UNSET)

    def put(self, value: Any) -> None:
        if value is UNSET:
            self.host.tuning.unset(self.name, self._layer())
        else:
            self.host.tuning.set(self.name, value, self._layer())

    def _layer(self) -> str:
        return "command line" if "command line" in dict(self.host.tuning.why(self.name)) else "user"

    def declared(self) -> Property | None:
        return declaration(self.tunable) if self.tunable else self.host.tuning.declarations.get(self.name)

    def origins(self) -> list[Json]:
        found = []
        for layer, value in self.host.tuning.why(self.name):
            if entry := self._entry(layer):
                found += from_data(self.host.data.why(*entry))
            elif layer != "default" or not self.tunable:
                found.append(origin({"user": "set live"}.get(layer, layer), value))
        if tunable := self.tunable:
            found.append(origin("default", tunable.default, tunable.file, tunable.line))
        return found or [origin("default", self.get())]

    def _entry(self, layer: str) -> tuple[str, str, str] | None:
        kind, (id, _, name), data = TUNING, self.name.partition("."), self.host.data
        if layer == "level" and self.host.tuning.level:
            (kind, id), name = self.host.tuning.level, f"{TUNING}.{self.name}"
        elif layer != "game":
            return None
        has = (kind, id) in data and dig(data[kind, id], tuple(name.split("."))) is not UNSET
        return (kind, id, name) if has else None

    def targets(self, files: Files) -> Iterator[Target]:
        group, *keys = self.name.split(".")
        if entry := self._entry("level") or self._entry("game"):
            yield from files.for_data(*entry[:2], tuple(entry[2].split(".")))
        elif self.tunable:
            yield from files.for_tunable(self.tunable.file, self.tunable.line, keys[-1])
            yield from files.override(TUNING, group, tuple(keys))
        elif keys:
            find = files.for_data if (TUNING, group) in self.host.data else files.for_new
            yield from find(TUNING, group, tuple(keys))


class Data(Knob):
    """A value of a prototype, or of any other entry."""

    @property
    def _place(self) -> tuple[str, str, str]:
        return self.address[1], self.address[2], self.name

    def get(self) -> Any:
        values = self.host.data[self._place[:2]]
        return dig(values, split(self.name, values))

    def own(self) -> Any:
        return self.host.data.overrides().get(self._place, UNSET)

    def put(self, value: Any) -> None:
        if value is UNSET:
            self.host.data.revert(*self._place)
        else:
            self.host.data.override(*self._place, value)

    def declared(self) -> Property | None:
        if self.name.startswith("behaviors.") and self.name.count(".") == 2:
            _, behavior, field = self.name.split(".")
            tunable = tunables(self.host, behavior).get(f"{behavior}.{field}")
            return declaration(tunable) if tunable else None
        return self.host.data.declarations(*self._place[:2]).get(self.name)

    def origins(self) -> list[Json]:
        return from_data(self.host.data.why(*self._place))

    def targets(self, files: Files) -> Iterator[Target]:
        kind, id, name = self._place
        return files.for_data(kind, id, split(name, self.host.data[kind, id]))


class Attribute(Knob):
    """A plain variable of one of the game's own objects."""

    def __init__(self, host: Host, address: Address, owner: Any) -> None:
        super().__init__(host, address)
        self.owner = owner

    def get(self) -> Any:
        if self.name not in (known := fields(self.owner)):
            raise HotcueError(f"there is no {self.name!r}. {suggest(self.name, known)}")
        return known[self.name]

    def own(self) -> Any:
        return UNSET

    def put(self, value: Any) -> None:
        if value is not UNSET:
            setattr(self.owner, self.name, value)


class EntityValue(Attribute):
    def get(self) -> Any:
        return UNSET if self.name.startswith("_") else getattr(self.owner, self.name, UNSET)

    def own(self) -> Any:
        from ..world.entity import own_values

        return own_values(self.owner).get(self.name, UNSET)

    def put(self, value: Any) -> None:
        if value is not UNSET:
            self.host.world.set(self.owner, self.name, value)
        elif self.own() is not UNSET:
            delattr(self.owner, self.name)

    def declared(self) -> Property | None:
        key = prototype_of(self.owner)
        return self.host.data.declarations(*key).get(self.name) if key and key in self.host.data else None

    def origins(self) -> list[Json]:
        return from_data(self.host.world.why(self.owner, self.name))

    def shared(self) -> Address | None:
        key = prototype_of(self.owner)
        inherits = key and key in self.host.data and self.name in self.host.data[key]
        return ("data", *key, self.name) if key and inherits else None


class Field(Knob):
    """A variable of one behavior on one owner."""

    def __init__(self, host: Host, address: Address, handle: Handle, tunable: Tunable | None) -> None:
        super().__init__(host, address)
        self.handle, self.tunable = handle, tunable

    def get(self) -> Any:
        if self.name not in (known := fields_of(self.handle)):
            raise HotcueError(f"{self.handle.name} has no field {self.name!r}. {suggest(self.name, known)}")
        return known[self.name]

    def own(self) -> Any:
        return self.handle.params.get(self.name, UNSET)

    def put(self, value: Any) -> None:
        if value is UNSET:
            self.handle.unset(self.name)
            if self.tunable and self.name in (tuned := self.host.tuning.group(self.handle.name)):
                self.handle.apply(self.name, tuned[self.name])
        else:
            self.handle.set(self.name, value)

    def declared(self) -> Property | None:
        return declaration(self.tunable) if self.tunable else None

    def shared(self) -> Address | None:
        return ("tuning", f"{self.handle.name}.{self.name}") if self.tunable else None

    def origins(self) -> list[Json]:
        handle, found = self.handle, []
        if is_entity(self.host, handle.owner):
            try:
                found += from_data(self.host.world.why(handle.owner, f"behaviors.{handle.name}.{self.name}"))
            except HotcueError:  # Data gives it no such parameter.
                found = []
        if shared := self.shared():
            found += Tuned(self.host, shared, self.tunable).origins()
        for layer in () if self.tunable else handle.layers:
            if self.name in vars(cls := type(layer.instance)) and is_plain(default := vars(cls)[self.name]):
                found.append(origin("default", default, *layer.blueprint.place_of(cls)))
        for text, value in (("set on this one", self.own()), ("set in play", self.get())):
            if value is not UNSET and not (found and present(value).items() <= found[0].items()):
                found.insert(0, origin(text, value))
        return found


def origin(where: str, value: Any, file: str | None = None, line: int | None = None) -> Json:
    return {"where": where, **present(value), **({"file": file, "line": line} if file else {})}


def from_data(origins: Iterable[Origin]) -> list[Json]:
    def where(each: Origin) -> str:
        if each.kind == "entity":
            return "set on this one"
        entry = f"{each.kind}/{each.id}"
        return {"default": "default", "override": f"set live on {entry}"}.get(each.how, entry)

    return [origin(where(o), o.value, o.file, o.line) | ({"mod": o.mod} if o.mod else {}) for o in origins]


def tunables(host: Host, behavior: str) -> dict[str, Tunable]:
    """By their names in `host.tuning`. A behavior that is missing or broken has none."""
    if not host.catalog.providers(behavior):
        return {}
    host.check(behavior)  # This makes a trial instance, and tunables may be declared in __init__.
    found = host.tunables(behavior)
    return {f"{behavior}.{name.rpartition('.')[2]}": tunable for name, tunable in found.items()}


def fields_of(handle: Handle) -> dict[str, Any]:
    """A wrapper's hide those of the behavior beneath. What the host handed over is left out."""
    return {
        name: value
        for layer in handle.layers
        for name, value in fields(layer.instance).items()
        if value is None or not (value is handle.api or value is layer.inner)
    }


def world_of(host: Host) -> Any:
    """Asking a host for its world would make one."""
    return vars(host).get("world")


def is_entity(host: Host, owner: object) -> bool:
    return (world := world_of(host)) is not None and owner in world


def prototype_of(entity: Any) -> tuple[str, str] | None:
    kind, _, id = type(entity).__name__.partition("/")
    return (kind, id) if id else None


def _like(old: Any, new: Any) -> Any:
    """JSON from a browser has no tuples, and writes 2.0 as 2."""
    if type(old) is float and type(new) is int:
        return float(new)
    if isinstance(old, list | tuple) and isinstance(new, list):
        items = [
            _like(old[min(index, len(old) - 1)] if old else None, item) for index, item in enumerate(new)
        ]
        return tuple(items) if isinstance(old, tuple) else items
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: _like(old.get(key), item) for key, item in new.items()}
    return new
