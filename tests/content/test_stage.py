import pytest

from hotcue_host.errors import HotcueError

NOTING = """
from hotcue import tunable

class Noting:
    pace = tunable(1)
    steps = 0

    def Initialize(self, api):
        self.api = api
        api.note(f"NAME starts at {self.pace}")

    def Run(self):
        self.steps += self.pace

    def Shutdown(self, reason):
        self.api.note(f"NAME {reason}")

def CreateInstance():
    return Noting()
"""
FILES = {
    "mods/walk.py": NOTING.replace("NAME", "walk"),
    "mods/burn.py": NOTING.replace("NAME", "burn"),
    "data/foes/grunt.toml": "behaviors.walk.pace = 2\n",
    "data/foes/brute.toml": 'extends = "grunt"\n',
    "data/traits.toml": 'burning.behaviors = ["burn"]\nslow.behaviors.walk.pace = 0\n',
}


def test_behaviors_follow_the_prototype_its_traits_and_its_end(play):
    game = play(FILES)
    world, brute = game.world, game.world.spawn("brute")
    walk = game.host.handles(brute)[0].instance
    game.host.tick()
    for trait in ("burning", "slow"):
        world.add_trait(brute, trait)
    game.host.tick()
    for trait in ("burning", "slow"):
        world.remove_trait(brute, trait)
    game.host.tick()
    world.destroy(brute, "killed")
    game.host.tick()
    assert game.heard() == ["walk starts at 2", "burn starts at 1", "burn detached", "walk killed"]
    assert (walk.steps, game.host.handles()) == (4, [])


def test_an_edit_changes_parameters_and_behaviors_and_keeps_state(play):
    game = play(FILES | {"data/tuning.toml": "walk.pace = 100"})
    walk = game.host.handles(game.world.spawn("brute"))[0].instance
    for text in ("behaviors.walk.pace = 30", 'behaviors = ["walk", "burn"]', 'behaviors = ["burn"]'):
        game.host.tick()
        game.edit({"data/foes/grunt.toml": text})
    game.host.tick()
    assert (walk.steps, game.heard()) == (132, ["walk starts at 2", "burn starts at 1", "walk detached"])


def test_what_the_game_attached_is_left_alone_until_the_entity_ends(play):
    game = play(FILES)
    world, rock = game.world, game.world.spawn()
    own = game.host.attach(rock, "burn", pace=7)
    world.add_trait(rock, "burning")
    world.remove_trait(rock, "burning")
    assert game.host.handles(rock) == [own]
    world.destroy(rock)
    assert own.state == "detached"
    with pytest.raises(HotcueError, match="not a living entity"):
        game.host.attach(rock, "burn")


def test_a_reference_is_true_exactly_while_its_entity_lives(play):
    game = play(FILES)
    world, rock, log = game.world, game.world.spawn(), game.world.spawn(traits="burning")
    references = [game.host.ref(rock), game.host.ref(log)]
    world.remove_trait(log, "burning")
    assert all(references)
    world.clear()
    assert not any(references)


def test_a_broken_behavior_starts_when_it_is_mended(play):
    game = play(FILES | {"mods/walk.py": "def CreateInstance(:"})
    game.world.spawn("brute")
    assert "walk.py, line 1" in game.fault()
    game.edit({"mods/walk.py": FILES["mods/walk.py"]})
    assert game.heard() == ["walk starts at 2"]


def test_a_bad_parameter_from_the_start_is_left_out_and_said_once(play):
    game = play(FILES | {"data/foes/grunt.toml": "[behaviors.walk]\npace = 3\npase = 4"})
    game.world.spawn_many("grunt", 2)
    assert "grunt.toml, line 3" in game.fault()
    assert game.heard() == ["walk starts at 3"] * 2


def test_initialize_may_destroy_its_entity(play):
    game = play(
        FILES
        | {"mods/walk.py": NOTING.replace("self.api = api", "self.api = api; api.world.destroy(api.body)")}
    )
    assert not game.world.spawn("grunt", traits="burning")
    assert (game.heard(), game.host.handles()) == (["NAME starts at 2", "NAME destroyed"], [])


def test_systems_run_after_behaviors_and_their_faults_are_contained(play):
    game = play(FILES)
    walk = game.host.handles(game.world.spawn("grunt"))[0].instance
    game.world.system()(lambda entities, dt: 1 / 0)
    game.world.system()(lambda entities, dt: game.notes.append((walk.steps, dt)))
    game.host.tick(0.125)
    assert "ZeroDivisionError" in game.fault()
    game.host.paused = True
    game.host.tick(0.125)
    assert game.heard()[1:] == [(2, 0.125)]


def test_raise_faults_raises_a_systems_error_and_the_world_runs_on(play):
    game = play(FILES, raise_faults=True)
    game.world.system()(lambda entities, dt: 1 / dt)
    with pytest.raises(ZeroDivisionError):
        game.host.tick(0.0)
    game.fault()
    game.host.tick(0.25)
    assert game.world.time == 0.25


def test_a_mods_object_on_an_entity_follows_a_swap(play):
    source = """
    from enum import Enum

    Mood = Enum("Mood", "CALM CROSS")

    class Walk:
        def Initialize(self, api):
            self.api, api.body.mood = api, Mood.CROSS

        def Run(self):
            self.api.note((1, self.api.body.mood is Mood.CROSS))

    def CreateInstance():
        return Walk()
    """
    game = play({"mods/walk.py": source})
    game.host.attach(game.world.spawn(), "walk")
    game.edit({"mods/walk.py": source.replace("(1,", "(2,").replace("CALM", "CALM GLAD")})
    game.host.tick()
    assert game.heard() == [(2, True)]
