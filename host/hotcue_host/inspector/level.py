"""The plan: spawning, moving and deleting in the running game and, in step, in the level's `objects`."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from ..data import Frozen
from ..data.schema import TRAITS, TUNING
from ..errors import HotcueError, suggest
from . import saving
from .changes import Change, Changes
from .knobs import is_entity, world_of
from .owners import Gone, Natural, Owners
from .showing import Json, is_plain, peek

if TYPE_CHECKING:
    from ..host import Host

Measure = Annotated[float, Meta(ge=-1e12, le=1e12)]
MOST_SHOWN = 2000
_MOST_TILES = 40_000


class Level:
    """A level is any entry with a list of `objects`, as a Tiled map has. Its name is `kind/id`, or ""."""

    def __init__(self, host: Host, owners: Owners, changes: Changes) -> None:
        self._host, self._owners, self._changes = host, owners, changes
        self.spawner: Callable[[str, float, float], Any] = lambda name, x, y: host.world.spawn(name, x=x, y=y)
        self.destroyer: Callable[[Any], object] = lambda entity: host.world.destroy(entity, "deleted")
        self.prototypes: Callable[[], Iterable[str]] = self._all_prototypes
        #: By key, the owners that were placed from here, each with its object.
        self._placed: dict[str, Frozen] = {}

    # Reading

    def levels(self) -> Json:
        data, current = self._host.data, self._host.tuning.level
        names = [f"{kind}/{id}" for kind in self._level_kinds() for id in data.ids(kind)][:500]
        names.sort(key=lambda name: name != "/".join(current or ()))
        return {"levels": names, "prototypes": [str(name) for name in islice(self.prototypes(), 2000)]}

    def _level_kinds(self) -> list[str]:
        data = self._host.data
        return [
            kind for kind in data.kinds() if any("objects" in data[kind, id] for id in data.ids(kind)[:5])
        ]

    def _all_prototypes(self) -> list[str]:
        data, others = self._host.data, {TRAITS, TUNING, *self._level_kinds()}
        return [f"{kind}/{id}" for kind in data.kinds() if kind not in others for id in data.ids(kind)]

    def floor(self, level: str) -> Json:
        values = self._host.data[_key(level)]
        sizes = {name: _number(values.get(name)) for name in ("width", "height", "tile_width", "tile_height")}
        layers = [rows for rows in values.get("tiles", {}).values() if sum(map(len, rows)) <= _MOST_TILES]
        objects = [dict(each) if is_plain(each) else {} for each in self._objects(level)[:MOST_SHOWN]]
        unsaved = (*_key(level), "objects") in self._host.data.overrides()
        return sizes | {"tiles": layers[:8], "objects": objects, "unsaved": unsaved}

    def plan(self) -> Generator[None, None, Json]:
        """Key, label, x, y, radius and color of each thing. Of too many, the first and the latest."""
        world, half = world_of(self._host), MOST_SHOWN // 2
        total, owners = world.search("", 0, half) if world else (0, [])
        if total > half:
            owners += world.search("", max(half, total - half), half)[1]
        if not (are_entities := bool(total)):
            owners = self._host.owners()
            total, owners = len(owners), owners[:MOST_SHOWN]
        things = []
        for index, owner in enumerate(owners):
            if index % 50 == 49:
                yield
            if (not are_entities or owner) and (at := self._place(owner)):
                color, radius = peek(owner, "color"), _number(peek(owner, "radius"))
                looks = radius, color[:30] if type(color) is str else None
                things.append([*self._owners.mention(owner).values(), *at, *looks])
        return {"things": things, "left_out": total - len(owners)}

    def _place(self, owner: Any) -> tuple[float, float] | None:
        x, y = _number(peek(owner, "x")), _number(peek(owner, "y"))
        if x is None or y is None:
            return None
        if (
            is_entity(self._host, owner)
            and owner.id in self._host.world.tied
            and self._host.world.parent(owner)
        ):
            x, y, *_ = self._host.world.transform(owner)
        return x, y

    def _objects(self, level: str) -> tuple[Any, ...]:
        objects = self._host.data[_key(level)].get("objects") if level else ()
        if not (isinstance(objects, tuple) and all(isinstance(each, dict) for each in objects)):
            raise HotcueError(f"{level} is not a level, since it has no list of tables called objects")
        return objects

    def _object_of(self, key: str, level: str) -> Frozen | None:
        """The one that it was placed as, or stands on, or that alone could have made it."""
        owner, objects = self._owners.find(key), self._objects(level)
        if placed := self._placed.get(self._owners.key(owner)):
            return placed if placed in objects or not level else None
        name = owner.prototype if is_entity(self._host, owner) else None
        alike = [each for each in objects if name and str(each.get("type")).rpartition("/")[2] == name]
        if len(alike) == 1 and len(self._host.world.query(prototype=name)) == 1:
            return alike[0]  # type: ignore[no-any-return]
        at = self._place(owner) or (math.inf, math.inf)
        return next((each for each in alike if math.dist(_centre(each), at) < 0.01), None)

    # Editing. The level changes first, since the game may refuse that.

    def spawn(self, prototype: str, x: Measure, y: Measure, level: str = "") -> Json:
        known = [str(name) for name in self.prototypes()]
        ids = [name.rpartition("/")[2] for name in known]
        if prototype not in known and prototype not in ids:
            raise HotcueError(f"there is no prototype {prototype!r}. {suggest(prototype, ids)}")
        short = prototype.rpartition("/")[2]
        thing = self._new_object(short if ids.count(short) == 1 else prototype, x, y, level)
        keys: list[str] = []

        def create() -> None:
            keys.append(key := self._owners.key(self.spawner(prototype, x, y)))
            self._owners.successors.update(dict.fromkeys(keys[-2:-1], key))
            self._placed[key] = thing

        self._edit(f"spawn {prototype}", level, None, thing, create, lambda: self._destroy(keys[-1]))
        return self._owners.mention(self._owners.find(keys[-1]))

    def keep(self, key: str, level: str) -> None:
        """Make an entity that came about in play a part of the level."""
        owner = self._owners.find(key)
        if not (is_entity(self._host, owner) and owner.prototype and (at := self._place(owner))):
            raise HotcueError("only an entity with a prototype and a place can be added to a level")
        if self._object_of(key, level):
            raise HotcueError(f"{key} is a part of the level already")
        thing = self._new_object(owner.prototype, *at, level)
        self._edit(
            f"add {key}", level, None, thing, partial(self._link, key, thing), partial(self._link, key, None)
        )

    def move(
        self, x: Measure, y: Measure, key: str = "", index: Natural = 0, level: str = "", gesture: str = ""
    ) -> None:
        """An owner by `key`, or else the level's object at `index`."""
        old = self._object_of(key, level) if key else self._object_at(level, index)
        centre = _centre(old) if old else (0, 0)
        new = old and Frozen(
            old | {"x": old.get("x", 0) + x - centre[0], "y": old.get("y", 0) + y - centre[1]}
        )
        if not key:
            self._edit(f"move {_name(old)}", level, old, new, gesture=gesture)
        elif at := self._place(self._owners.find(key)):
            there, back = partial(self._put, key, x, y, new), partial(self._put, key, *at, old)
            self._edit(f"move {key}", level, old, new, there, back, gesture)
        else:
            raise HotcueError(f"{key} has no x and y")

    def delete(self, key: str = "", index: Natural = 0, level: str = "") -> None:
        """Undoing this spawns it anew with its own values, and its behaviors start afresh."""
        if not key:
            self._edit(f"delete {_name(old := self._object_at(level, index))}", level, old, None)
            return
        owner, thing = self._owners.find(key), self._object_of(key, level)
        entity, key, at = is_entity(self._host, owner), self._owners.key(owner), self._place(owner)
        if not entity and not (thing and at):
            raise HotcueError("the game's own objects can be deleted only if they were placed from here")
        values, traits = (_own_values(owner), owner.traits) if entity else ({}, ())
        prototype: Any = type(owner).__name__ if entity and owner.prototype else thing and thing["type"]
        keys = [key]

        def revive() -> None:
            if entity:
                again = self._host.world.spawn(prototype, traits=traits, **values)
            else:
                again = self.spawner(str(prototype), *at or (0, 0))
            keys.append(self._owners.key(again))
            self._owners.successors[keys[-2]] = keys[-1]
            self._link(key, thing)

        self._edit(f"delete {key}", level, thing, None, partial(self._destroy, key), revive)

    def create(self, id: str) -> Json:
        """A new level, `levels/<id>`, of all that has been placed."""
        if not id.replace("-", "_").isidentifier() or ("levels", id) in self._host.data:
            raise HotcueError(f"{id[:40]!r} is taken, or is not a name such as cellar_2")
        objects = [thing | {"id": number} for number, thing in enumerate(self._placed.values(), 1)]
        for target in self._changes.files.for_new("levels", id, ("objects",)):
            saving.write(target.file, target.rewritten(saving.read(target.file) or b"", objects, None))
            self._host.reload()
            self._placed = dict(zip(self._placed, self._objects(f"levels/{id}"), strict=True))
            return {"level": f"levels/{id}", "file": str(target.file)}
        raise HotcueError(saving.NOWHERE)

    def _edit(
        self,
        name: str,
        level: str,
        old: Frozen | None,
        new: Frozen | None,
        do: Callable[[], object] = tuple,
        undo: Callable[[], object] = tuple,
        gesture: str = "",
    ) -> None:
        """Replaces one of the level's objects, and does the same in the game."""
        in_data = Change("", tuple, tuple)
        if level and (old or new):
            objects = list(self._objects(level))
            at = objects.index(old) if old else len(objects)
            objects[at : at + 1] = [new] if new else []
            in_data = self._changes.change(("data", *_key(level), "objects"), objects)
        try:
            do()
        except BaseException:
            in_data.undo()
            raise
        change = Change(name, partial(_both, in_data.undo, undo), partial(_both, in_data.redo, do))
        self._changes.record(change, gesture and (gesture, name))

    def _new_object(self, prototype: str, x: float, y: float, level: str) -> Frozen:
        """With the keys that the others have, so that the game reads it as it reads them."""
        objects = self._objects(level)
        blank = {
            "name": "",
            "layer": "placed",
            "shape": "point",
            "width": 0.0,
            "height": 0.0,
            "rotation": 0.0,
        }
        number = max((each["id"] for each in objects if type(each.get("id")) is int), default=0) + 1
        usual = {key: value for key, value in blank.items() if objects and key in objects[0]}
        return Frozen({"id": number, "type": prototype, "x": x, "y": y} | usual)

    def _object_at(self, level: str, index: int) -> Frozen:
        if index >= len(objects := self._objects(level)):
            raise HotcueError(f"the level has no object {index}")
        return objects[index]  # type: ignore[no-any-return]

    def _link(self, key: str, thing: Frozen | None) -> None:
        key = self._owners.current(key)
        if thing:
            self._placed[key] = thing
        else:
            self._placed.pop(key, None)

    def _put(self, key: str, x: float, y: float, thing: Frozen | None) -> None:
        self._link(key, thing)
        owner = self._owners.find(key)
        if is_entity(self._host, owner) and (parent := self._host.world.parent(owner)):
            x, y, *_ = (above := self._host.world.transform(parent)).inverse() @ above._replace(x=x, y=y)
        assign: Callable[..., None] = self._host.world.set if is_entity(self._host, owner) else setattr
        for name, value in (("x", x), ("y", y)):
            assign(owner, name, round(value) if type(peek(owner, name)) is int else value)

    def _destroy(self, key: str) -> None:
        self._link(key, None)
        self.destroyer(self._owners.find(key))


def _both(in_data: Callable[[], object], in_game: Callable[[], object]) -> None:
    in_data()
    with suppress(Gone):  # It has died in play since.
        in_game()


def _own_values(entity: Any) -> dict[str, Any]:
    from ..world.entity import own_values

    return own_values(entity)


def _key(level: str) -> tuple[str, str]:
    kind, _, id = level.partition("/")
    return kind, id


def _number(value: Any) -> float | None:
    return value if type(value) in (int, float) and abs(value) < 1e15 else None


def _centre(thing: Json) -> tuple[float, float]:
    return thing.get("x", 0) + thing.get("width", 0) / 2, thing.get("y", 0) + thing.get("height", 0) / 2


def _name(thing: Any) -> str:
    return str(thing.get("name") or thing.get("type") or "object")
