import numpy as np
import pytest

from hotcue import batch
from hotcue_host.errors import HotcueError

FILES = {
    "actors/bird.toml": "[behaviors.flock]\nspeed = 2.0\n",
    "traits.toml": '[burning]\nbehaviors = ["burn"]\n[tired]\nspeed = 1.0\n',
}


@pytest.fixture
def game(make):
    return make(FILES, flock={"x": 0.0, "y": 0.0, "speed": 0.0, "hp": 3}, burn={"hp": 3}, odd={"hp": 1.0})


def birds(world, count=5):
    return world.spawn_many("bird", count, x=np.arange(count))


def test_a_column_is_the_entities_own_memory(game):
    members, crowd = birds(game.world), game.world.crowd("flock")
    x = crowd.x
    crowd.x += crowd.speed
    members[0].x = -1
    assert x.tolist() == [bird.x for bird in members] == [-1, 3, 4, 5, 6]
    assert x.dtype == np.float32 and x.flags.c_contiguous and np.shares_memory(x, crowd.x)
    assert game.world.why(members[0], "speed")[0].line == 2
    with pytest.raises(AttributeError, match="Did you mean 'speed'"):
        crowd.sped = 1
    with pytest.raises(TypeError, match="Cannot cast"):
        crowd.hp = crowd.x / 2


def test_overlapping_crowds_write_to_the_same_values(game):
    world = game.world
    members, log = birds(world), world.spawn(traits="burning")
    world.add_trait(members[1], "burning")
    for _ in range(2):
        world.crowd("burn").hp -= 1
        world.crowd("flock").hp += 10
    assert [entity.hp for entity in (*members, log)] == [23, 21, 23, 23, 23, 1]
    assert np.shares_memory(world.crowd("flock").hp, world.crowd("flock").hp)


def test_rows_hold_still_while_a_behavior_runs(game):
    world, crowd = game.world, game.world.crowd("flock")
    members = birds(world)
    world.stage.running = True
    x = crowd.x
    world.destroy(members[0])
    world.leave(members[1], "flock")
    world.add_trait(members[2], "burning")
    late = [world.spawn("bird", x=50), *world.spawn_many("bird", 40, x=60)]
    world.data.override("actors", "bird", "behaviors.flock.speed", 5.0)
    x += 0.5
    assert (len(crowd), crowd.members(), late[0] in crowd) == (5, members[2:], False)
    with pytest.raises(HotcueError, match="has no row"):
        crowd.row(members[0])
    assert crowd.having().tolist() == [False, False, True, True, True]
    assert crowd.near(0, 0, 3).tolist() == [2]
    assert [rows.tolist() for rows in crowd.pairs(1)] == [[2, 3], [3, 4]]
    assert crowd.nearest(x < 3)[0][2:].tolist() == [-1, 2, 2]
    assert world.nearest(49, 0) is late[0]
    world.settle()
    assert sorted(crowd.x.tolist()) == [2.5, 3.5, 4.5, 50, *[60] * 40]
    assert (members[0].x, members[1].x, set(crowd.speed.tolist())) == (0, 1, {5})


def test_edits_and_traits_reach_the_rows_that_nothing_has_set(game):
    world, crowd = game.world, game.world.crowd("flock")
    members = birds(world, 4)
    members[0].speed = 2.0
    crowd.speed[1] = 8
    world.add_trait(members[2], "tired")
    for speed in (8.0, 3.0):
        game.edit("actors/bird.toml", f"[behaviors.flock]\nspeed = {speed}\n")
    assert crowd.speed.tolist() == [2, 8, 1, 3]
    assert crowd.having(traits="tired").tolist() == [False, False, True, False]
    assert crowd.members(crowd.having(speed=8)) == [members[1]]
    (error,) = game.edit("actors/bird.toml", 'hp = 2.5\nbehaviors = ["flock"]\n').errors
    assert (error.line, "int64, and cannot hold 2.5" in error.cause, members[3].speed) == (1, True, 3)


def test_a_join_that_cannot_work_changes_nothing(game):
    world = game.world
    rock, bird = world.spawn(hp="hard"), world.spawn("bird")
    with pytest.raises(HotcueError, match="cannot hold 'hard'"):
        world.join(rock, "flock")
    with pytest.raises(HotcueError, match="the same type of default"):
        world.join(bird, "odd")
    assert (rock.behaviors, bird.behaviors, rock.hp) == ((), ("flock",), "hard")


def test_an_empty_crowd_has_empty_columns(game):
    crowd = game.world.crowd("flock")
    crowd.x += 1
    assert (len(crowd), bool(crowd), crowd.members(), len(crowd.pairs(1)[0])) == (0, False, [], 0)


@pytest.mark.parametrize("columns", [{"name": "text"}, {"near": 0.0}, {"id": 0}, {"x": np.complex64(0)}])
def test_batch_refuses_a_column_that_cannot_be(columns):
    with pytest.raises(TypeError, match="column"):
        batch(**columns)
