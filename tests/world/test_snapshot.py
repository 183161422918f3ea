import copy
import json

import pytest

from hotcue_host.errors import HotcueError

FILES = {
    "actors/bird.toml": 'behaviors = ["flock"]\nspeed = 2.0\n',
    "actors/cat.toml": "lives = 9\n",
    "traits.toml": "[tired]\nspeed = 1.0\n",
}
FLOCK = {"x": 0.0, "speed": 0.0}


def populate(world):
    birds = [world.spawn("bird", x=float(x)) for x in range(5)]
    cat = world.spawn("cat", name="Tom")
    world.add_trait(birds[1], "tired")
    world.destroy(birds[0])
    world.link(cat, "hunts", birds[2], timeout=1.0, since=3)
    world.set_parent(birds[3], cat)
    return birds, cat


@pytest.mark.parametrize("arrays", [False, True])
def test_restore_brings_back_the_same_objects_in_the_same_rows(make, arrays):
    world = make(FILES, flock=FLOCK).world
    birds, cat = populate(world)
    crowd = world.crowd("flock")
    members, state, plain = crowd.members(), world.snapshot(arrays), world.snapshot()
    for _ in range(2):
        crowd.x += 10
        world.destroy(cat)
        later = world.spawn("bird", x=3.0)
        world.step(5)
        world.restore(state)
        assert (crowd.members(), world.snapshot()) == (members, plain)
        assert cat and not later and later.x == 3.0
        assert (world.parent(birds[3]), world.entity(later.id) is later) == (cat, False)
    world.step(1.0)
    assert world.targets(cat, "hunts") == []


def test_a_snapshot_loads_into_a_new_world_with_edited_data_and_columns(make):
    world = make(FILES, flock=FLOCK).world
    birds, cat = populate(world)
    world.crowd("flock").speed[world.crowd("flock").row(birds[4])] = 7
    state = json.loads(json.dumps(world.snapshot()))
    edited = FILES | {"actors/bird.toml": 'behaviors = ["flock"]\nspeed = 3.0\n'}
    other = make(edited, flock={"speed": 0.0, "age": 1}).world
    promised = other.entity(cat.id)
    assert not promised
    other.restore(state)
    assert promised and promised.name == "Tom"
    found = [(bird.x, bird.speed, bird.age) for bird in other.query(prototype="bird")]
    assert found == [(1, 1, 1), (2, 3, 1), (3, 3, 1), (4, 7, 1)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state.pop("links"),
        lambda state: state.update(next_id=2),
        lambda state: state["shapes"][0].update(prototype="actors/dog"),
        lambda state: state["shapes"][0].update(traits={"lost": True}),
        lambda state: state["shapes"].append(state["shapes"][0]),
        lambda state: state["shapes"][-1]["groups"][0]["values"]["name"].clear(),
        lambda state: state["tables"][0]["columns"]["x"]["values"].pop(),
        lambda state: state["tables"][0]["columns"]["x"].update(type="object"),
        lambda state: state["tables"][0]["columns"]["speed"].update(set=[99]),
        lambda state: state["tables"].append(state["tables"][0]),
        lambda state: state["links"].append([2, "hunts", 99, {}, None]),
        lambda state: state["links"].append([6, "parent", 4, {}, None]),
    ],
)
def test_a_damaged_snapshot_changes_nothing(make, damage):
    world = make(FILES, flock=FLOCK).world
    populate(world)
    state = copy.deepcopy(world.snapshot())
    damage(state)
    world.spawn("cat")
    before = world.snapshot()
    with pytest.raises(HotcueError, match="the saved world"):
        world.restore(state)
    assert world.snapshot() == before
