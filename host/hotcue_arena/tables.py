"""The arena's data as the game reads it, and the checks that declarations alone cannot make."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from hotcue_host.data import Database, Entry
from hotcue_host.errors import HotcueError, suggest

from .geometry import Level, Pillar

Key = tuple[str, str]
Problem = tuple[Key, str, str]
RULES = ("rules", "arena")
NEVER_EMPTY = {"actors": ["weapon"], "waves": ["actor"], "rules": ["level", "player", "guest", "difficulty"]}


class Tables:
    """The rows as they are now, with values as attributes. Made anew after each edit."""

    def __init__(self, data: Database) -> None:
        for key, name, reason in problems(data, {}):
            raise HotcueError(f"{'/'.join(key)}: {reason}", *(data.place(*key, name) if key in data else ()))
        self._rows = {
            kind: {name: SimpleNamespace(**values) for name, values in data.table(kind).items()}
            for kind in data.kinds()
        }
        self.rules = self.row(*RULES)
        self.level = read_level(data["levels", self.rules.level])
        self.wave_numbers = sorted({row.wave for row in self["waves"].values()}) or [1]
        self.behaviors = {key: tuple(data.entry(*key).behaviors) for key in data}

    def __getitem__(self, kind: str) -> dict[str, Any]:
        return self._rows.get(kind, {})

    def row(self, kind: str, name: str) -> Any:
        if name not in self[kind]:
            raise LookupError(f"{name!r} is not among the {kind}. {suggest(str(name), self[kind])}")
        return self[kind][name]


def read_level(level: Mapping[str, Any]) -> Level:
    """From a Tiled map: objects of the class "pillar" are round obstacles, and named ones are places."""
    pillars, doors, places, cast = [], {}, {}, []
    for thing in level["objects"]:
        at = float(thing["x"] + thing["width"] / 2), float(thing["y"] + thing["height"] / 2)
        if thing["name"]:
            places[thing["name"]] = at
        if thing["type"] == "pillar":
            pillars.append(Pillar(*at, max(thing["width"], thing["height"]) / 2))
        elif thing["type"] == "door":
            doors[thing["name"]] = at
        elif thing["type"]:
            cast.append((thing["type"], at))
    size = level["width"] * level["tile_width"], level["height"] * level["tile_height"]
    return Level(*size, tuple(pillars), doors, places, tuple(cast))


def problems(data: Database, edits: Mapping[Key, Entry | None]) -> Iterator[Problem]:
    """What would be wrong after `edits`. As the database's guard, this has such an edit refused."""
    entries = {key: data.entry(*key) for key in data} | dict(edits)
    values = {key: entry.values for key, entry in entries.items() if entry}
    if RULES not in values:
        yield RULES, "level", "the rules are missing. Put rules.toml back."
        return
    for key, row in values.items():
        for name in NEVER_EMPTY.get(key[0], ()):
            if not row[name]:
                yield key, name, f"{name} cannot be empty."
        if key[0] == "actors" and not all(map(_is_corner, row["shape"])):
            yield key, "shape", "each corner of a shape is [x, y], with numbers from -4 to 4."
    rules = values[RULES]
    if level := values.get(key := ("levels", rules["level"])):
        try:
            floor = read_level(level)
        except (KeyError, TypeError):
            yield key, next(iter(level)), "a level must be a Tiled map."
        else:
            yield from _level_problems(key, floor, values, blame_level=key in edits)


def _level_problems(
    key: Key, level: Level, values: Mapping[Key, Any], blame_level: bool
) -> Iterator[Problem]:
    if not (200 <= level.width <= 8000 and 200 <= level.height <= 8000):
        yield key, "width", "each side of a level is from 200 to 8,000 pixels."
    if "start" not in level.places or not level.doors:
        yield key, "objects", 'a level needs an object named "start", and one of the class "door".'
    classes = ["pillar", "door", *(name for kind, name in values if kind == "actors")]
    for index, thing in enumerate(values[key]["objects"]):
        if (name := thing["type"]) and name not in classes:
            yield key, f"objects.{index}", f"an object has the class {name!r}. {suggest(name, classes)}"
    for wave, row in values.items():
        if wave[0] == "waves" and row["door"] not in level.doors:
            reason = f"{'/'.join(wave)} uses the door {row['door']!r}, which the level lacks."
            place = (key, "objects") if blame_level else (wave, "door")
            yield *place, f"{reason} {suggest(row['door'], level.doors)}"


def _is_corner(corner: Any) -> bool:
    is_pair = isinstance(corner, tuple) and len(corner) == 2
    return is_pair and all(isinstance(number, int | float) and abs(number) <= 4 for number in corner)
