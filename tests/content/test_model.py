"""Whatever happens, and whenever in a frame, the instances are those that the data now calls for."""

import json
import random

import pytest

ORDINARY = """
class Ordinary:
    pace = 0

    def Initialize(self, api):
        self.api = api

    def Run(self):
        self.api.world.meddle()

def CreateInstance():
    return Ordinary()
"""
BATCH = """
from hotcue import Crowd, batch

class Batch:
    def Initialize(self, api):
        self.api, self.crowd = api, Crowd.of(api)

    def Run(self):
        ticks = self.crowd.ticks
        self.api.world.meddle()
        ticks += 1

@batch(pace=0, ticks=0)
def CreateInstance():
    return Batch()
"""
SINGLES, BATCHES = ("walk", "talk"), ("flock", "herd")
PROTOTYPES, TRAITS = ("ant", "bee"), ("hot", "wet")


def play_at_random(play, seed, steps):
    rng, entries, meddling = random.Random(seed), {}, []

    def invent(file):
        names = rng.sample(SINGLES + BATCHES, rng.randrange(3))
        entries[file] = {name: {"pace": rng.randrange(1, 4)} if rng.random() < 0.6 else {} for name in names}
        return {file: json.dumps({"behaviors": entries[file]})}

    def meddle():
        entity, action = rng.choice([None, *world]), rng.randrange(5)
        if entity is None or (action < 2 and len(world) < 8):
            world.spawn(rng.choice(PROTOTYPES))
        elif action < 3:
            world.destroy(entity)
        else:
            (world.add_trait if action == 3 else world.remove_trait)(entity, rng.choice(TRAITS))

    names = [f"data/bugs/{id}.json" for id in PROTOTYPES] + [f"data/traits/{id}.json" for id in TRAITS]
    files = {f"mods/{name}.py": BATCH if name in BATCHES else ORDINARY for name in SINGLES + BATCHES}
    game = play(files | {file: text for name in names for file, text in invent(name).items()})
    host, world = game.host, game.world
    world.meddle = lambda: meddling and meddling.pop()()
    saved = host.snapshot()
    for step in range(steps):
        action = rng.choice(["meddle", "meddle", "tick", "tick", "edit", "swap", "save", "load"])
        if action == "meddle":
            meddle()
        elif action == "tick":
            meddling[:] = [meddle] * 3
            host.tick()
        elif action == "edit":
            game.edit(invent(rng.choice(names)))
        elif action == "swap" and step % 4 == 0:
            columns = rng.choice(["ticks=0", "ticks=0, age=0.0"])
            game.edit({f"mods/{rng.choice(BATCHES)}.py": BATCH.replace("ticks=0", columns)})
        elif action == "save":
            saved = host.snapshot()
        elif action == "load":
            host.restore(saved)

        members = {name: set() for name in BATCHES}
        for entity in world:
            layers = [
                f"data/bugs/{entity.prototype}.json",
                *(f"data/traits/{id}.json" for id in entity.traits),
            ]
            wanted = {}
            for name, parameters in (pair for layer in layers for pair in entries[layer].items()):
                wanted[name] = parameters.get("pace", wanted.get(name, 0))
            found = sorted((handle.name, handle.instance.pace) for handle in host.handles(entity))
            assert found == sorted(pair for pair in wanted.items() if pair[0] in SINGLES), (step, action)
            for name in wanted.keys() & members.keys():
                members[name].add(entity)
        for name, expected in members.items():
            crowd = world.crowd(name)
            assert (set(crowd.members()), len(host.handles(crowd))) == (expected, bool(expected)), (
                step,
                action,
            )
        assert all(handle.owner for handle in host.handles()), (step, action)
        assert not host.faults, (step, action)


@pytest.mark.parametrize("seed", range(3))
def test_instances_follow_data_traits_swaps_and_loads(play, seed):
    play_at_random(play, seed, 120)
