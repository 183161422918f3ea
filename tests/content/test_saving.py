import json

import numpy as np
import pytest

from hotcue import GameAPI
from hotcue_host.errors import HotcueError

HUNT = """
from hotcue import tunable, wait

class Hunt:
    pace = tunable(1.0)
    reach = tunable(1.0)

    def Initialize(self, api):
        self.api, self.body, self.prey = api, api.body, None
        api.note("hunt starts")

    async def Run(self):
        while True:
            await wait(0.5)
            self.prey = self.api.world.nearest(self.body.x, 0, prototype="gull")
            self.api.world.link(self.body, "saw", self.prey, timeout=0.6, times=[self.api.time])
            self.api.world.destroy(self.prey)
            await wait(0.5)
            self.body.x = self.prey.x + self.pace + self.api.random.random()
            self.body.eaten += (self.prey,)

    def Shutdown(self):
        self.api.note("hunt ends")

def CreateInstance():
    return Hunt()
"""
FLOCK = """
from hotcue import Crowd, batch

class Flock:
    wind = 0.0

    def Initialize(self, api):
        self.api, self.crowd = api, Crowd.of(api)
        api.note("flock starts")

    def Run(self, dt):
        self.crowd.x += (self.crowd.speed + self.wind + self.api.random.random()) * dt

@batch(x=0.0, y=0.0, speed=1.0)
def CreateInstance():
    return Flock()
"""
FILES = {
    "mods/hunt.py": HUNT,
    "mods/flock.py": FLOCK,
    "data/beasts/cat.toml": "eaten = []\nfur = { color = 'red' }\nbehaviors.hunt.pace = 2.0\n",
    "data/beasts/gull.toml": "behaviors.flock.wind = 0.5\n",
    "data/traits.toml": "tired.speed = 0.25\n",
    "data/tuning.toml": "hunt.reach = 3.0\n",
}


def populate(game):
    world = game.world
    gulls = world.spawn_many("gull", 20, x=np.arange(20))
    cat = world.spawn("cat", x=0.0, y=0.0)
    cat.coat = cat.fur
    world.add_trait(gulls[3], "tired")
    world.set_parent(world.spawn(x=1.0, y=1.0), cat)
    world.link(cat, "fears", gulls[-1], timeout=2.0, why=["beak"])
    run(game, 3)  # The cat now holds a gull that it has destroyed.
    game.heard()
    return cat


def run(game, frames):
    for _ in range(frames):
        game.host.tick(0.25)


def picture(world):
    links = [(link.source.id, link.kind, link.target.id, link.data, link.expires) for link in world.links()]
    return [(entity.id, entity.traits, repr(sorted(world.values(entity).items()))) for entity in world], links


def test_a_new_host_plays_on_exactly_as_the_old_one(play):
    first, second = play(FILES), play(FILES)
    populate(first)
    second.host.restore(first.host.snapshot())
    for _ in range(3):
        assert picture(second.world) == picture(first.world)
        run(first, 4)
        run(second, 4)
    assert (len(second.world), second.heard()) == (18, [])


def test_loading_in_play_keeps_the_same_entity_objects(play):
    game = play(FILES)
    cat = populate(game)
    saved, then, reference = game.host.snapshot(), picture(game.world), game.host.ref(cat)
    run(game, 8)
    late = game.world.spawn("cat", x=5.0)
    game.heard()
    game.host.restore(saved)
    assert (picture(game.world), bool(late), bool(reference), game.heard()) == (then, False, True, [])
    game.world.destroy(cat)
    assert (game.heard(), bool(reference)) == (["hunt ends"], False)


def test_edits_made_since_the_save_apply(play):
    first = play(FILES)
    cat = populate(first)
    edits = {
        "data/beasts/cat.toml": "eaten = []\nbehaviors.hunt.pace = 7.0\n",
        "data/beasts/gull.toml": "behaviors.flock.wind = 9.0\n",
        "data/tuning.toml": "",
        "mods/flock.py": FLOCK.replace("speed=1.0", "speed=4.0, age=2"),
    }
    second = play(FILES | edits)
    second.host.restore(first.host.snapshot())
    crowd = second.world.crowd("flock")
    hunt, flock = (second.host.handles(owner)[0].instance for owner in (second.world.get(cat.id), crowd))
    assert (hunt.pace, hunt.reach, flock.wind) == (7, 1, 9)
    assert (set(crowd.speed), set(crowd.age), second.heard()) == ({0.25, 4}, {2}, [])


def test_a_behavior_that_the_data_has_dropped_since_is_shut_down(play):
    first, second = play(FILES), play(FILES | {"data/beasts/cat.toml": 'behaviors = ["flock"]'})
    cat = populate(first)
    second.host.restore(first.host.snapshot())
    assert second.heard() == ["hunt ends"]
    assert second.world.get(cat.id) in second.world.crowd("flock")


def test_the_api_factory_sees_the_loaded_entity(play):
    class Reader(GameAPI):
        def __init__(self, entity):
            self.name = entity.name

    source = "class Echo:\n def Initialize(self, api): self.api = api\ndef CreateInstance(): return Echo()"
    first, second = (play({"mods/echo.py": source}, api=Reader) for _ in range(2))
    first.host.attach(first.world.spawn(name="saved"), "echo")
    second.world.spawn(name="another with the same id")
    second.host.restore(first.host.snapshot())
    assert [handle.api.name for handle in second.host.handles()] == ["saved"]
    second.world.clear()
    assert second.host.handles() == []


def test_a_load_that_fails_late_changes_nothing(play):
    game, twin = play(FILES), play(FILES)
    for each in (game, twin):
        populate(each)
    saved = game.host.snapshot()
    for each in (game, twin):
        run(each, 4)
        each.world.spawn("gull", x=3.0)
    entities = list(game.world)
    game.host.saves.part("tuning", dict, lambda state: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        game.host.restore(saved)
    assert list(game.world) == entities
    for each in (game, twin):
        run(each, 8)
    assert picture(game.world) == picture(twin.world)


def test_a_save_whose_prototype_is_gone_is_refused(play):
    first, second = play(FILES), play({name: text for name, text in FILES.items() if "gull" not in name})
    populate(first)
    rock = second.world.spawn(mass=3)
    with pytest.raises(HotcueError, match="uses beasts/gull, which is not in the data"):
        second.host.restore(first.host.snapshot())
    assert (list(second.world), rock.mass) == ([rock], 3)


@pytest.mark.parametrize("key", ["given", "serials", "crowds", "tied", "shapes", "tables", "links"])
@pytest.mark.parametrize("wrong", [None, [[999, {}]], {"hunt": 1}])
def test_a_damaged_world_is_refused(play, key, wrong):
    game = play(FILES)
    populate(game)
    saved, before = json.loads(game.host.snapshot()), picture(game.world)
    saved["parts"]["world"][key] = wrong
    with pytest.raises(HotcueError, match="damaged"):
        game.host.restore(json.dumps(saved))
    assert picture(game.world) == before


def test_a_save_from_before_the_world_empties_it(play):
    game = play(FILES)
    saved = game.host.snapshot()
    cat = populate(game)
    game.host.restore(saved)
    assert (bool(cat), len(game.world), game.host.handles()) == (False, 0, [])
    game.world.spawn("gull")
    assert game.heard() == ["flock starts"]


def test_a_value_that_cannot_be_saved_is_named(play):
    game = play(FILES)
    game.world.spawn(sound=memoryview(b""))
    with pytest.raises(HotcueError, match=r"sound.*memoryview"):
        game.host.snapshot()
