import copy
import gc
import tracemalloc

import numpy as np
import pytest

from hotcue_host.errors import HotcueError
from hotcue_host.world import World

FILES = {
    "actors/enemy.toml": 'team = "enemy"\nhp = 10\nloot = ["coin"]\nmovement = { extends = "walk" }\n',
    "actors/grunt.toml": 'extends = "enemy"\nspeed = 4.0\n',
    "movement.toml": "[walk]\nturn = 90\n",
    "traits.toml": '[frozen]\nspeed = 0.0\n[hasted]\nspeed = 9.0\n[iced]\ntraits = ["frozen"]\nblue = true\n',
    "_kinds.toml": '["*".properties]\nhp = { type = "int", min = 0, max = 99, default = 1 }\n',
}


@pytest.fixture
def game(make):
    return make(FILES)


@pytest.fixture
def world(game):
    return game.world


def test_a_value_comes_from_the_entity_then_the_newest_trait_then_the_prototype(world):
    grunt = world.spawn("grunt")
    world.add_trait(grunt, "hasted")
    world.add_trait(grunt, "iced")
    assert (grunt.traits, grunt.speed, grunt.hp) == (("hasted", "frozen", "iced"), 0.0, 10)
    grunt.speed = 1.0
    world.remove_trait(grunt, "iced")
    assert grunt.speed == 1.0
    del grunt.speed
    assert (grunt.speed, grunt.movement["turn"], hasattr(grunt, "blue")) == (9.0, 90, False)
    assert world.spawn("grunt", traits="frozen").speed == 0.0
    assert world.spawn().hp == 1


def test_a_value_equal_to_the_inherited_one_stays_set(game):
    plain, set_ = game.world.spawn("grunt"), game.world.spawn("grunt", speed=4.0)
    game.edit("actors/grunt.toml", 'extends = "enemy"\nspeed = 5.0\n')
    assert (plain.speed, set_.speed) == (5.0, 4.0)


def test_mutable_values_are_not_shared(world):
    one, other = world.spawn_many("grunt", 2, bag=[[]])
    one.bag[0].append("key")
    one.loot += ("gem",)
    with pytest.raises(TypeError, match="shared"):
        one.movement["turn"] = 1
    assert (other.bag, other.loot) == ([[]], ("coin",))


def test_a_destroyed_entity_is_false_and_readable_and_its_id_is_not_reused(world):
    grunt = world.spawn("grunt", hp=3)
    world.destroy(grunt)
    world.destroy(grunt)
    world.add_trait(grunt, "frozen")
    assert (bool(grunt), grunt.hp, grunt.speed, world.get(grunt.id), len(world)) == (False, 3, 4.0, None, 0)
    assert world.spawn("grunt").id > grunt.id
    assert copy.deepcopy([grunt])[0] is grunt


def test_another_worlds_entity_is_not_taken_for_ours(world):
    ours, theirs = world.spawn(), World().spawn()
    world.destroy(theirs)
    assert ours.id == theirs.id and ours and theirs and theirs not in world


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda w: w.spawn("grnut"), "no prototype 'grnut'. Did you mean 'grunt'"),
        (lambda w: w.spawn("actor/grunt"), "Did you mean 'actors'"),
        (lambda w: w.spawn("grunt", hp=100), "hp must be at most 99"),
        (lambda w: w.spawn("grunt", id=3), "cannot be called 'id'"),
        (lambda w: w.spawn("grunt", traits=["frozn"]), "Did you mean 'frozen'"),
        (lambda w: w.spawn_many("grunt", 2, hp=np.array([1, 500])), "at most 99"),
        (lambda w: w.spawn_many("grunt", 2, x=np.zeros(3)), "x needs 2 values"),
        (lambda w: w.set(w.get(1), "hp", "many"), "hp must be a whole number"),
        (lambda w: w.remove_trait(w.get(1), "frozn"), "Did you mean 'frozen'"),
        (lambda w: w.why(w.get(1), "sped"), "Did you mean 'speed'"),
        (lambda w: w.near(0, 0, -1), "radius must be zero or more"),
        (lambda w: w.crowd("plain"), "lacks @batch"),
        (lambda w: w.system(print), "a system names its properties"),
    ],
)
def test_a_wrong_call_is_named_and_changes_nothing(world, call, message):
    grunt = world.spawn("grunt")
    with pytest.raises(HotcueError, match=message):
        call(world)
    assert (list(world), grunt.hp) == ([grunt], 10)


def test_an_id_in_two_kinds_needs_its_kind(game):
    game.world.spawn("grunt")
    game.edit("sounds/grunt.toml", "volume = 1\n")
    with pytest.raises(HotcueError, match="'actors/grunt' or 'sounds/grunt'"):
        game.world.spawn("grunt")
    assert game.world.spawn("sounds/grunt").volume == 1


@pytest.mark.parametrize(
    ("typo", "message"),
    [
        ('traits = ["frozn"]', "Did you mean 'frozen'"),
        ('behaviors = ["unknown"]', "no behavior 'unknown'"),
        ("__class__ = 1", "cannot be called '__class__'"),
    ],
)
def test_an_edit_that_entities_cannot_use_is_refused_with_its_line(game, typo, message):
    grunt = game.world.spawn("grunt")
    (error,) = game.edit("actors/grunt.toml", f'extends = "enemy"\nspeed = 5.0\n{typo}\n').errors
    assert message in error.cause and error.file.endswith("grunt.toml") and error.line == 3
    assert grunt.speed == 4.0


def test_a_typo_that_was_there_from_the_start_is_reported_once(make):
    world = make({"actors/orb.toml": 'hp = 2\ntraits = ["shiny"]\n'}).world
    assert [world.spawn("orb").hp for _ in range(2)] == [2, 2]
    (error,) = world.stage.errors
    assert "orb.toml, line 2: actors/orb: there is no trait 'shiny'" in error


def test_entities_outlive_their_prototypes_file(world, tmp_path):
    grunt = world.spawn("grunt")
    (tmp_path / "actors/grunt.toml").unlink()
    world.data.refresh()
    world.add_trait(grunt, "iced")
    assert (grunt.hp, grunt.blue) == (10, True)
    with pytest.raises(HotcueError, match="no prototype 'grunt'"):
        world.spawn("grunt")


def test_a_property_can_become_dense_in_play(game):
    plain, fast = game.world.spawn("grunt"), game.world.spawn("grunt", speed=8.0)
    game.edit("_kinds.toml", "[actors.properties]\nspeed = { dense = true }\nheat = { dense = true }\n")
    assert (plain.speed, fast.speed, fast.heat, vars(fast)) == (4.0, 8.0, 0.0, {})
    with pytest.raises(HotcueError, match="speed is a column of float32, and cannot hold 'fast'"):
        fast.speed = "fast"


def test_why_lists_what_decides_and_all_that_it_shadows(world):
    grunt = world.spawn("grunt", speed=2.0, traits=["hasted"], thing=object())
    own, trait, prototype = world.why(grunt, "speed")
    assert str(own) == "2.0, set on entity 1"
    assert (trait.kind, trait.id, trait.line, trait.mod) == ("traits", "hasted", 4, "game")
    assert (prototype.id, prototype.value, prototype.line) == ("grunt", 4.0, 2)
    assert [(origin.id, origin.how) for origin in world.why(grunt, "hp")][:1] == [("enemy", "set")]
    assert world.why(grunt, "hp")[-1].how == "default"
    assert world.why(grunt, "movement.turn")[0].file.endswith("movement.toml")
    assert "object" in str(world.why(grunt, "thing")[0])


def test_queries_are_in_spawn_order(world):
    first, base, last = world.spawn("grunt"), world.spawn("enemy", team="own"), world.spawn("grunt", gun=1)
    world.add_trait(first, "frozen")
    assert world.query(prototype="enemy") == world.query("hp") == [first, base, last]
    assert world.query("speed", team="enemy") == world.query(prototype="actors/grunt") == [first, last]
    assert (world.query("gun"), world.query(traits="frozen"), world.query(id=base.id)) == (
        [last],
        [first],
        [base],
    )


def test_a_query_finds_a_rare_property_that_is_set_later_in_a_large_shape(world):
    many = world.spawn_many("grunt", 600)
    assert world.query("gun") == world.query(team="own") == []
    many[5].gun, many[9].team = 1, "own"
    late = world.spawn("grunt", gun=2)
    assert (world.query("gun"), world.query(team="own")) == ([many[5], late], [many[9]])
    world.destroy(late)
    del many[5].gun
    assert world.query("gun") == []


def test_systems_run_in_order_on_fresh_queries(world):
    calls = []
    world.system("speed", order=2)(lambda entities, dt: calls.append(("late", len(entities), dt)))
    spawner = world.system(order=1)(lambda entities, dt: calls.append(world.spawn("grunt").id))
    world.step(0.5)
    world.remove_system(spawner)
    world.step(0.5)
    assert calls == [1, ("late", 1, 0.5), ("late", 1, 0.5)]


def test_listeners_hear_of_an_edit_once_everything_has_changed(game):
    base, grunt, seen = game.world.spawn("enemy"), game.world.spawn("grunt"), []
    stop = game.world.listen("hp", lambda entity, old, new: seen.append((entity, old, new, grunt.team)))
    game.edit("actors/enemy.toml", 'team = "foe"\nhp = 20\n')
    stop()
    grunt.hp = 1
    assert seen == [(base, 10, 20, "foe"), (grunt, 10, 20, "foe")]


def test_spawn_and_destroy_are_announced(world):
    seen = []
    world.on_spawn.append(lambda entity: seen.append(entity.hp))
    world.on_destroy.append(lambda entity, reason: seen.append(reason))
    kept, _ = world.spawn_many("grunt", 2, hp=np.array([3, 4]))
    world.clear(keep=[kept])
    assert (seen, list(world)) == ([3, 4, "cleared"], [kept])


def test_search_gives_a_count_and_a_page(world):
    grunts = world.spawn_many("grunt", 7, hp=np.arange(7))
    frozen = world.spawn("enemy", traits="frozen")
    assert world.search("", 6, 5) == (8, [grunts[6], frozen])
    assert world.search("GRU", 2, 2) == (7, grunts[2:4])
    assert world.search("hp=3 team=Enemy") == world.search("4") == (1, [grunts[3]])
    assert (world.search("froz"), world.search("nothing")) == ((1, [frozen]), (0, []))


def test_an_entity_takes_under_300_bytes(world):
    world.spawn("grunt")
    gc.collect()
    tracemalloc.start()
    for _ in range(5000):
        world.spawn("grunt")
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert size / 5000 < 300
