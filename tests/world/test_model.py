"""Lookups under random edits, traits and reloads agree with a plain model that caches nothing."""

import json
import random
from dataclasses import dataclass, field

import pytest

NAMES = ["a", "b", "d", "x"]  # d is declared dense; x and a are columns only within a crowd
PROTOTYPES = ["p0", "p1", "p2", "p3"]
TRAITS = ["t0", "t1", "t2"]
BATCHES = {"flock": {"x": 7.0}, "burn": {"x": 7.0, "a": 9.0}}
KINDS = '[things.properties]\nd = { type = "float", dense = true }\n'


@dataclass
class Thing:
    prototype: str
    own: dict = field(default_factory=dict)
    added: list = field(default_factory=list)
    removed: set = field(default_factory=set)
    crowds: set = field(default_factory=set)

    def copy(self):
        return Thing(self.prototype, dict(self.own), list(self.added), set(self.removed), set(self.crowds))


class Model:
    def __init__(self, rng):
        self.rng = rng
        self.files = {"things": {}, "traits": {}}
        for kind, ids in (("things", PROTOTYPES), ("traits", TRAITS)):
            for id in ids:
                self.invent(kind, id)

    def invent(self, kind, id):
        rng, ids = self.rng, PROTOTYPES if kind == "things" else TRAITS
        entry = {name: rng.randrange(4) for name in NAMES if rng.random() < 0.35}
        if ids.index(id) and rng.random() < 0.7:
            entry["extends"] = rng.choice(ids[: ids.index(id)])
        if kind == "things" and rng.random() < 0.2:
            entry["traits"] = [rng.choice(TRAITS)]
        if rng.random() < 0.2:
            entry["behaviors"] = [rng.choice(list(BATCHES))]
        self.files[kind][id] = entry
        return entry

    def chain(self, kind, id):
        entry = self.files[kind][id]
        return [entry, *(self.chain(kind, entry["extends"]) if "extends" in entry else ())]

    def born_with(self, thing):
        chain = reversed(self.chain("things", thing.prototype))
        return list(dict.fromkeys(trait for entry in chain for trait in entry.get("traits", ())))

    def traits(self, thing):
        return [t for t in self.born_with(thing) if t not in {*thing.removed, *thing.added}] + thing.added

    def entries(self, thing):
        traits = [entry for trait in reversed(self.traits(thing)) for entry in self.chain("traits", trait)]
        return traits + self.chain("things", thing.prototype)

    def crowds(self, thing):
        return thing.crowds | {name for entry in self.entries(thing) for name in entry.get("behaviors", ())}

    def value(self, thing, name):
        places = [thing.own, *self.entries(thing), *map(BATCHES.get, self.crowds(thing)), {"d": 0}]
        return next((place[name] for place in places if name in place), None)


@pytest.mark.parametrize("seed", range(8))
def test_the_world_agrees_with_the_model(make, monkeypatch, seed):
    monkeypatch.setattr("hotcue_host.world.shapes._WORTH_INDEXING", 1 if seed % 2 else 256)
    rng = random.Random(seed)
    model = Model(rng)
    files = {f"{kind}/{id}.json": entry for kind, ids in model.files.items() for id, entry in ids.items()}
    game = make(files | {"_kinds.toml": KINDS}, **BATCHES)
    world, things, saved, heard = game.world, {}, None, []
    watched = rng.choice(NAMES)
    world.listen(watched, lambda entity, old, new: heard.append((entity, old, new)))

    for step in range(250):
        before = {entity: model.value(thing, watched) for entity, thing in things.items()}
        entity = rng.choice(list(things)) if things else None
        thing, name, trait = things.get(entity), rng.choice(NAMES), rng.choice(TRAITS)
        action = rng.choice(
            [
                "spawn",
                "set",
                "set",
                "del",
                "add",
                "remove",
                "edit",
                "destroy",
                "join",
                "hold",
                "batch",
                "save",
                "load",
            ]
        )
        if action == "spawn" or not things:
            values = {name: rng.randrange(4)} if rng.random() < 0.5 else {}
            prototype = rng.choice(PROTOTYPES)
            few = rng.random() < 0.7
            for new in (
                [world.spawn(prototype, **values)] if few else world.spawn_many(prototype, 9, **values)
            ):
                things[new] = Thing(prototype, dict(values))
        elif action == "set":
            thing.own[name] = rng.randrange(4)
            setattr(entity, name, thing.own[name])
        elif action == "del" and name in thing.own:
            del thing.own[name]
            delattr(entity, name)
        elif action == "add":
            world.add_trait(entity, trait)
            thing.added = [*(other for other in thing.added if other != trait), trait]
            thing.removed.discard(trait)
        elif action == "remove":
            world.remove_trait(entity, trait)
            if trait in model.born_with(thing):
                thing.removed.add(trait)
            thing.added = [other for other in thing.added if other != trait]
        elif action == "edit":
            world.storage.release()
            kind, id = rng.choice([("things", rng.choice(PROTOTYPES)), ("traits", trait)])
            assert not game.edit(f"{kind}/{id}.json", model.invent(kind, id)).errors
        elif action == "destroy":
            world.destroy(entity)
            assert [getattr(entity, n, None) for n in NAMES] == [model.value(thing, n) for n in NAMES]
            del things[entity]
        elif action == "join":
            thing.crowds.add(crowd := rng.choice(list(BATCHES)))
            world.join(entity, crowd)
        elif action == "hold":
            world.storage.release()
            world.stage.running = rng.random() < 0.6
            len(world.crowd(rng.choice(list(BATCHES))))
        elif action == "batch":
            crowd = world.crowd(rng.choice(list(BATCHES)))
            for member in crowd.members():
                things[member].own["x"] = model.value(things[member], "x") + 16
                before[member] = model.value(things[member], watched)
            crowd.x[crowd.having()] += 16
        elif action == "save":
            world.storage.release()
            saved = json.dumps(world.snapshot()), {entity: thing.copy() for entity, thing in things.items()}
        elif action == "load" and saved:
            world.storage.release()
            world.restore(json.loads(saved[0]))
            things, before = {entity: thing.copy() for entity, thing in saved[1].items()}, {}

        assert list(world) == list(things), (step, action)
        for entity, thing in things.items():
            assert list(entity.traits) == model.traits(thing), (step, action)
            found = {name: getattr(entity, name, None) for name in NAMES}
            assert found == {name: model.value(thing, name) for name in NAMES}, (step, action, entity)
        values = {entity: getattr(entity, name, None) for entity in things}
        assert world.query(name) == [entity for entity, value in values.items() if value is not None]
        assert world.query(**{name: 1}) == [entity for entity, value in values.items() if value == 1]
        changes = [(e, old, getattr(e, watched, None)) for e, old in before.items() if e]
        assert heard == [change for change in changes if change[1] != change[2]], (step, action)
        heard.clear()
        if not world.stage.running:
            for name in BATCHES:
                crowd = world.crowd(name)
                assert set(crowd.members()) == {
                    e for e, thing in things.items() if name in model.crowds(thing)
                }
                assert crowd.x.tolist() == [member.x for member in crowd.members()]
    assert world.stage.errors == []
