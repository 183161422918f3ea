"""Reading inherited values and spawning, beside esper and tcod-ecs; saving, beside pickle."""

from __future__ import annotations

import gc
import pickle
import tracemalloc
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import esper
import tcod.ecs

from hotcue import GameAPI
from hotcue_host import Host

from .harness import Row, side_by_side

COUNT = 10_000
PROTOTYPES = "[level0]\nspeed = 3\n" + "".join(f'[level{n}]\nextends = "level{n - 1}"\n' for n in range(1, 5))


@dataclass
class Speed:
    value: int


@dataclass
class Place:
    x: float
    y: float


def rows() -> Iterable[Row]:
    with TemporaryDirectory() as folder:
        Path(folder, "actors.toml").write_text(PROTOTYPES, "utf-8")
        with Host("benchmark", lambda owner: GameAPI(), data=[folder], watch=False) as host:
            registry = tcod.ecs.Registry()
            prototype = registry.new_entity()
            prototype.components[Speed] = Speed(3)
            for _ in range(4):
                prototype = prototype.instantiate()
            yield from spawns(host.world, prototype)
            yield reads(host.world, prototype)
        yield saves(folder)


def reads(world, prototype) -> Row:
    ours = [world.spawn("level4") for _ in range(COUNT)]
    tcods = [prototype.instantiate() for _ in range(COUNT)]
    espers = [esper.create_entity(Speed(3)) for _ in range(COUNT)]
    plain = [Speed(3) for _ in range(COUNT)]
    component = esper.component_for_entity
    contenders = {
        "hotcue": lambda: [entity.speed for entity in ours],
        "attribute": lambda: [speed.value for speed in plain],
        "esper": lambda: [component(entity, Speed).value for entity in espers],
        "tcod-ecs": lambda: [entity.components[Speed].value for entity in tcods],
    }
    checksums = {name: lambda read=read: sum(read()) for name, read in contenders.items()}
    figures = side_by_side(contenders, COUNT, checksums=checksums)
    return Row("Inherited read, 5 deep", "ns", figures, {"esper": 1 / 2, "tcod-ecs": 1 / 100})


def spawns(world, prototype) -> Iterable[Row]:
    def placed(entity):
        entity.components[Place] = Place(1.0, 2.0)
        return entity

    bare = {
        "hotcue": lambda: [world.spawn("level4") for _ in range(COUNT)],
        "esper": lambda: [esper.create_entity(Speed(3)) for _ in range(COUNT)],
        "tcod-ecs": lambda: [prototype.instantiate() for _ in range(COUNT)],
    }
    with_a_place = {
        "hotcue": lambda: [world.spawn("level4", x=1.0, y=2.0) for _ in range(COUNT)],
        "esper": lambda: [esper.create_entity(Speed(3), Place(1.0, 2.0)) for _ in range(COUNT)],
        "tcod-ecs": lambda: [placed(prototype.instantiate()) for _ in range(COUNT)],
    }
    destroy = {
        "hotcue": lambda entities: [world.destroy(entity) for entity in entities],
        "esper": lambda entities: [esper.delete_entity(entity, True) for entity in entities],
        "tcod-ecs": lambda entities: [entity.clear() for entity in entities],
    }
    for work, spawn in (("an entity", bare), ("an entity with x and y", with_a_place)):
        contenders = {name: lambda name=name, spawn=spawn: destroy[name](spawn[name]()) for name in spawn}
        checksums = {name: lambda run=run: len(run()) for name, run in contenders.items()}
        figures = side_by_side(contenders, COUNT, checksums=checksums)
        yield Row(f"Spawn and destroy {work}", "ns", figures, {"esper": 1, "tcod-ecs": 1 / 15})
    yield Row("Memory of an entity", "B", {"hotcue": size(), "target": 300}, {"target": 1})
    yield Row(
        "Memory of an entity with x and y", "B", {"hotcue": size(x=1.0, y=2.0), "target": 300}, {"target": 1}
    )


def saves(folder: str) -> Row:
    """Each load replaces a world that is as full as the one saved, as a quick-load does."""
    with Host("benchmark", lambda owner: GameAPI(), data=[folder], watch=False) as host:
        world, random = host.world, Random(0)
        for n in range(COUNT):
            place = {"x": random.uniform(0, 1000), "y": random.uniform(0, 1000)}
            world.spawn(
                f"level{n % 5}", **place, hp=random.randrange(100), name=f"actor {n}", awake=n % 3 == 0
            )

        def plain() -> dict:
            return {entity.id: {"prototype": entity.prototype, **vars(entity)} for entity in world}

        kept = {"state": plain()}
        contenders = {
            "hotcue": lambda: host.restore(host.snapshot()),
            "pickle": lambda: kept.update(state=pickle.loads(pickle.dumps(kept["state"], 5))),
        }
        checksums = {"hotcue": lambda: repr(plain()), "pickle": lambda: repr(kept["state"])}
        figures = side_by_side(contenders, 10**6, checksums=checksums)
    return Row("Save and load 10,000 entities", "ms", figures, {"pickle": 2})


def size(**values) -> float:
    with Host("benchmark", lambda owner: GameAPI(), watch=False) as host:
        world = host.world
        world.spawn(**values)
        gc.collect()
        tracemalloc.start()
        for _ in range(COUNT):
            world.spawn(**values)
        used = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    return used / COUNT
