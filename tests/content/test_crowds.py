import numpy as np
import pytest

from hotcue_host.errors import HotcueError

FLOCK = """
from hotcue import Crowd, batch, tunable

class Flock:
    wind = tunable(0.0)

    def Initialize(self, api):
        self.api = api
        self.crowd = Crowd.of(api)
        api.note("starts")

    def Run(self, dt):
        self.crowd.x += (self.crowd.speed + self.wind) * dt

    def OnEvent(self, event):
        if event.name == "hit":
            event.member.hp -= event.damage
        return self.crowd.x[self.crowd.row(event.member)] if event.name == "where" else None

    def Shutdown(self, reason):
        self.api.note(reason)

@batch(x=0.0, speed=1.0, hp=3)
def CreateInstance():
    return Flock()
"""
SINGLE = """
class Flock:
    def Initialize(self, api):
        self.api = api

    def Run(self, dt):
        self.api.body.x += 100

def CreateInstance():
    return Flock()
"""
FILES = {
    "mods/flock.py": FLOCK,
    "data/birds.toml": 'gull.behaviors = ["flock"]\ntern.behaviors.flock.speed = 2.0\n',
    "data/traits.toml": "frozen.speed = 0.0\n",
}
RUN = "self.crowd.x += (self.crowd.speed + self.wind) * dt"


def places(birds):
    return [bird.x for bird in birds]


def test_one_instance_runs_from_the_first_member_to_the_last(play):
    game = play(FILES)
    world = game.world
    birds = [*world.spawn_many("gull", 2, x=np.array([0, 10])), world.spawn("tern")]
    world.add_trait(birds[0], "frozen")
    game.host.tick()
    game.replace("data/birds.toml", "2.0", "5.0")
    game.host.tick()
    assert (places(birds), len(game.host.handles()), game.heard()) == ([0, 12, 7], 1, ["starts"])
    world.clear(reason="level over")
    assert (game.heard(), game.host.handles()) == (["level over"], [])


def test_attach_and_detach_join_and_leave(play):
    game = play(FILES)
    host, rocks = game.host, game.world.spawn_many(None, 3)
    handles = [host.attach(rock, "flock", speed=3) for rock in rocks]
    host.tick()
    host.detach(handles[0])
    host.detach(rocks[1])
    host.tick()
    assert (places(rocks), [handle.state for handle in handles]) == (
        [3, 3, 6],
        ["detached"] * 2 + ["running"],
    )
    for owner, params, message in [
        ("rock", {}, "must come from host.world"),
        (rocks[0], {"wind": 1}, "shared by all"),
        (rocks[0], {"sped": 1}, "Did you mean 'speed'"),
    ]:
        with pytest.raises(HotcueError, match=message):
            host.attach(owner, "flock", **params)


def test_clear_keeps_only_the_members_named(play):
    game = play(FILES)
    birds = game.world.spawn_many("gull", 3)
    game.host.clear(keep=[birds[1]])
    assert (game.world.crowd("flock").members(), game.heard()) == ([birds[1]], ["starts"])
    game.host.clear()
    game.world.spawn("gull")
    assert game.heard() == ["cleared", "starts"]


def test_an_instance_that_detaches_itself_ends_for_every_member(play):
    game = play(FILES | {"mods/flock.py": FLOCK.replace(RUN, RUN + '; self.api.detach("done")')})
    bird = game.world.spawn("gull")
    game.host.tick()
    game.host.tick()
    assert (bird.x, bird.behaviors, game.heard()) == (1, (), ["starts", "done"])


def test_an_event_says_which_member_it_was_sent_to(play):
    game = play(FILES)
    host, birds = game.host, game.world.spawn_many("gull", 3, x=np.arange(3))
    host.send(birds[1], "hit", damage=2)
    host.send(host.ref(birds[2]), "hit", damage=1)
    host.tick()
    assert ([bird.hp for bird in birds], host.ask(birds[2], "where")) == ([3, 1, 2], 3)
    late = game.world.spawn("gull", x=9)
    assert host.ask(late, "where") == 9
    with pytest.raises(HotcueError, match="cannot have a `member`"):
        host.send(late, "hit", member=1)


def test_members_come_and_go_in_mid_run(play):
    churn = "x, world = self.crowd.x, self.api.world; world.destroy(self.crowd.members(0)[0])"
    churn += "; world.spawn('gull'); x += 1"
    game = play(FILES | {"mods/flock.py": FLOCK.replace(RUN, churn)})
    game.world.spawn_many("gull", 3, x=np.array([10, 20, 30]))
    game.host.tick()
    assert (places(game.world), sorted(game.world.crowd("flock").x)) == ([21, 31, 0], [0, 21, 31])


def test_an_ordinary_behavior_shares_the_columns(play):
    game = play(FILES | {"mods/boost.py": SINGLE})
    birds = game.world.spawn_many("gull", 2)
    game.host.attach(birds[1], "boost")
    game.host.tick()
    assert game.world.crowd("flock").x.tolist() == places(birds) == [1, 101]


def test_a_swap_adds_a_column_that_migrate_can_fill(play):
    game = play(FILES)
    birds = [game.world.spawn("gull"), game.world.spawn("tern")]
    game.host.tick()
    migrate = "self.crowd.x += self.crowd.fuel\n\n    def Migrate(self, old):\n"
    migrate += "        self.crowd.fuel = self.crowd.speed * 10"
    game.edit({"mods/flock.py": FLOCK.replace("hp=3", "hp=3, fuel=0.0, age=7").replace(RUN, migrate)})
    game.host.tick()
    assert (places(birds), birds[0].age, game.heard()) == ([11, 22], 7, ["starts"])


def test_an_edited_column_default_reaches_the_rows_that_nothing_has_set(play):
    game = play(FILES)
    birds = [game.world.spawn("gull"), game.world.spawn("gull", speed=1.0), game.world.spawn("tern")]
    game.replace("mods/flock.py", "speed=1.0", "speed=4.0")
    assert [bird.speed for bird in birds] == [4, 1, 2]


def test_a_swap_that_fails_is_taken_back_with_the_column_that_it_dropped(play):
    game = play(FILES)
    bird = game.world.spawn("gull", speed=5.0)
    game.host.tick()
    game.replace("mods/flock.py", "speed=1.0, ", "")
    game.host.tick()
    assert "no column 'speed'" in game.fault()
    game.host.tick()
    assert bird.x == 10


def test_a_fault_parks_the_crowd_until_an_edit(play):
    game = play(FILES | {"mods/flock.py": FLOCK.replace(RUN, RUN + "; 1 / 0")})
    bird = game.world.spawn("gull")
    game.host.tick()
    game.host.tick()
    assert "flock on <crowd flock>" in game.fault()
    game.edit({"mods/flock.py": FLOCK})
    game.host.tick()
    assert bird.x == 2


def test_a_batch_that_is_broken_at_the_start_gets_its_members_when_mended(play):
    game = play(FILES | {"mods/flock.py": "import nowhere"})
    birds = game.world.spawn_many("tern", 2, x=np.array([1.0, 5.0]))
    game.fault()
    game.edit({"mods/flock.py": FLOCK})
    game.host.tick()
    assert (places(birds), game.heard()) == ([3, 7], ["starts"])


def test_an_edit_turns_an_ordinary_behavior_into_a_batch_and_back(play):
    game = play(FILES | {"mods/flock.py": SINGLE, "data/birds.toml": 'gull.behaviors = ["flock"]'})
    birds = [game.world.spawn("gull", x=0.0), game.world.spawn(x=0.5)]
    game.host.attach(birds[1], "flock")
    for source, instances in ((FLOCK, 1), (SINGLE, 2)):
        game.host.tick()
        game.edit({"mods/flock.py": source})
        assert len(game.host.handles()) == instances
    game.host.tick()
    assert places(birds) == [201, 201.5]


def test_a_parameter_that_is_no_column_is_shared_and_must_agree(play):
    game = play(
        FILES | {"data/birds.toml": "gull.behaviors.flock.wind = 1.0\ntern.behaviors.flock.wind = 2.0"}
    )
    gull = game.world.spawn("gull")
    game.replace("data/birds.toml", "1.0", "9.0")
    game.host.tick()
    assert gull.x == 10
    game.world.spawn("tern")
    assert "birds.toml, line 2: birds/tern: wind is 2.0 here, and 9.0 for other members" in game.fault()


def test_the_games_alive_test_is_not_asked_about_a_crowd(play):
    game = play(FILES, alive=lambda entity: entity.hp > 0)
    birds = game.world.spawn_many("gull", 2)
    game.host.tick()
    assert places(birds) == [1, 1]


def test_a_wrapper_may_add_a_column(play):
    wrapper = """
    from hotcue import Crowd, batch

    class Ageing:
        def __init__(self, inner):
            self.inner = inner

        def Initialize(self, api):
            self.inner.Initialize(api)
            self.crowd = Crowd.of(api)

        def Run(self, dt):
            self.inner.Run(dt)
            self.crowd.age += 1

    @batch(age=0)
    def CreateInstance(inner):
        return Ageing(inner)
    """
    project = '[project]\nname = "old"\nversion = "1"\nentry-points."hotcue.test".flock = "ageing"'
    game = play(FILES)
    bird = game.world.spawn("gull")
    game.host.tick()
    game.edit({"mods/old/ageing.py": wrapper, "mods/old/pyproject.toml": project})
    game.host.tick()
    assert (bird.x, bird.age) == (2, 1)


def test_a_migrate_that_fails_leaves_the_old_columns(play):
    game = play(FILES)
    bird = game.world.spawn("gull", speed=5.0)
    migrate = "pass\n\n    def Migrate(self, old):\n        self.crowd.x += 7; self.crowd.fuel += 1 / 0"
    game.edit({"mods/flock.py": FLOCK.replace("speed=1.0", "fuel=1.0").replace(RUN, migrate)})
    assert "ZeroDivisionError" in game.fault()
    game.host.tick()
    assert (bird.x, hasattr(bird, "fuel")) == (5, False)


def test_a_default_that_would_round_a_column_is_refused(play):
    game = play(FILES)
    bird = game.world.spawn("gull", speed=1.5)
    game.replace("mods/flock.py", "speed=1.0", "speed=2")
    assert "Write 2.0" in game.fault() and bird.speed == 1.5


def test_migrate_is_not_called_on_instances_that_batch_replaces(play):
    migrate = "\n    def Migrate(self, old):\n        self.crowd.hp = 1\n\n@batch"
    game = play(FILES | {"mods/flock.py": SINGLE})
    bird = game.world.spawn("gull", x=0.0)
    game.edit({"mods/flock.py": FLOCK.replace("\n@batch", migrate)})
    game.host.tick()
    assert (bird.x, bird.hp) == (1, 3)


def test_a_crowd_may_send_ten_events_for_each_member(play, monkeypatch):
    monkeypatch.setattr("hotcue_host.runtime.events.MOST_EVENTS", 5)
    sending = "[self.api.send(member, 'hit', damage=1) for member in self.crowd.members()]"
    game = play(FILES | {"mods/flock.py": FLOCK.replace(RUN, sending)})
    birds = game.world.spawn_many("gull", 50)
    game.host.tick(), game.host.tick()
    assert {bird.hp for bird in birds} == {2}


def test_nobody_is_no_member(play):
    game = play(FILES)
    bird, crowd = game.world.spawn("gull"), game.world.crowd("flock")
    assert (crowd.members([-1, 0]), crowd.members(-1), crowd.members([])) == ([bird], [], [])


def test_a_loop_that_hangs_in_a_batch_is_still_stopped(play):
    game = play(FILES | {"mods/flock.py": FLOCK.replace(RUN, f"while True: {RUN}")}, watchdog=0.1)
    game.world.spawn_many("gull", 1000)
    game.host.tick()
    assert "watchdog" in game.fault()
