"""What real behaviors hold, beyond the 31 edits."""

import gc
import traceback

import pytest


class TestFields:
    def test_a_set_mark_lasts(self, rig):
        guard = rig.start("class Guard:\n    def __init__(self): self.hp = «3|1|5»").instance
        fresh = rig.host.attach(2, "guard").instance
        guard.hp = 1
        rig.swap(), rig.swap()
        assert (guard.hp, fresh.hp) == (1, 5)
        assert "hp: new default on 1 instance" in str(rig.host.swaps[-1])

    def test_a_parameter_stays_though_it_equals_the_default(self, rig):
        rig.start("class Guard:\n    def __init__(self): self.hp = «3|4»", params={"hp": 3})
        assert rig.swap().hp == 3
        rig.handle.unset("hp")
        assert rig.handle.instance.hp == 4

    def test_random_and_counted_defaults_are_left_alone_and_probing_leaves_no_trace(self, rig):
        import random

        guard = rig.start("""
            import itertools, random
            IDS, MADE, COUNT = itertools.count(), [], 0
            class Guard:
                def __init__(self):
                    global COUNT
                    COUNT += 1
                    MADE.append(self)
                    self.id, self.number, self.side = next(IDS), COUNT, random.choice([0, 1])
                    self.edit, self.made = «1|2|3», MADE
        """).instance
        side, state = guard.side, random.getstate()
        rig.swap(), rig.swap()
        assert random.getstate() == state
        second = rig.host.attach(2, "guard").instance
        assert (guard.id, guard.number, guard.side, guard.edit) == (0, 1, side, 3)
        assert (second.id, second.number, second.made) == (1, 2, [guard, second])

    def test_a_default_that_follows_a_variable_which_play_changes(self, rig):
        rig.start(
            """
            LEVEL = 1
            class Guard:
                def __init__(self): self.level, self.edit = LEVEL, «1|2|3»
                def Run(self):
                    global LEVEL
                    LEVEL += 1
        """,
            frames=2,
        )
        late = rig.host.attach(2, "guard").instance
        rig.swap(), rig.play(), rig.swap()
        assert (rig.handle.instance.level, late.level) == (1, 3)

    def test_mutable_defaults_are_fresh_for_each_and_hold_the_live_instance(self, rig):
        a = rig.start("""
            class Brain:
                def __init__(self, body): self.body = body
            class Guard:
                def __init__(self):
                    self.route = [1, «2|3»]
                    «|self.brain, self.act = Brain(self), lambda: self.route»
        """).instance
        b = rig.host.attach(2, "guard").instance
        rig.swap()
        assert a.route == b.route == [1, 3]
        assert a.act() is a.route is not b.route
        assert (a.brain.body, b.brain.body) == (a, b)

    def test_a_table_that_play_changed_merges_by_key(self, rig):
        guard = rig.start(
            "class Guard:\n    def __init__(self): self.bag = dict(gold=«0|1», keys=«0|2, gems=3»)"
        ).instance
        guard.bag["gold"] = 9
        other = rig.host.attach(2, "guard").instance
        other.bag = the_games = {"gold": 9, "keys": 0}
        assert (rig.swap().bag, the_games) == ({"gold": 9, "keys": 2, "gems": 3}, {"gold": 9, "keys": 0})

    def test_a_field_moves_to_the_class_or_becomes_a_property(self, rig):
        rig.start("""
            class Guard:
                «|speed = 2|speed = property(lambda self: 3)»
                def __init__(self): «self.speed = 1|pass»
        """)
        assert [rig.swap().speed, rig.swap().speed] == [2, 3]

    def test_arrays_vectors_and_the_games_objects(self, rig):
        guard = rig.start("""
            import numpy, pygame
            class Guard:
                def __init__(self):
                    self.moved, self.still = pygame.Vector2(«0|1», 0), pygame.Vector2(«0|1», 0)
                    self.used, self.unused = numpy.zeros(«2|3»), numpy.zeros(«2|3»)
        """).instance
        guard.moved.x, guard.used[0], guard.rig = 5, 5, rig
        rig.swap()
        assert (guard.moved.x, guard.still.x, list(guard.used), len(guard.unused)) == (5, 1, [5, 0], 3)
        assert guard.rig is rig


class TestInitialize:
    def test_constants_are_defaults_also_in_helpers_and_bases(self, rig):
        guard = rig.start("""
            PACE = «1|2»
            class Base:
                def Initialize(self, api):
                    self.api = api
                    «|self.owner = api.owner»
            class Guard(Base):
                def Initialize(self, api):
                    super().Initialize(api)
                    self.pace, self.hp = PACE * 2, «10|20»
                    self.reset()
                def reset(self):
                    self.__secret = «1|2»
                    «|self.seen = set()»
        """).instance
        guard.hp = 3
        rig.swap()
        assert (guard.pace, guard.hp, guard._Guard__secret, guard.seen, guard.owner) == (4, 3, 2, set(), 1)

    def test_new_lines_run_once_and_others_are_named(self, rig):
        rig.start("""
            class Guard:
                def Initialize(self, api):
                    self.api = api
                    api.say("spawn«| more»")
                    «|half = api.owner / 2
                    self.home = [api.say("home"), half]
                    self.home.append("more")
                    api.after(1, api.say, "timer")»
                edit = «1|2|3»
        """)
        guard = rig.swap()
        assert "line 4: live instances did not get this line" in str(rig.host.swaps[0])
        assert len(rig.host.swaps[0].notes) == 1
        rig.swap(), rig.play(3)
        assert (rig.said, guard.home) == (["spawn", "home", "timer"], [None, 0.5, "more"])

    def test_a_start_that_is_edited_or_comes_back_does_not_run_again(self, rig):
        rig.start("""
            class Guard:
                def Initialize(self, api):
                    «api.after(1, api.say, 0, repeat=True)|api.after(2, api.say, 0, repeat=True)|pass|api.after(2, api.say, 0, repeat=True)»
        """)
        rig.swap(), rig.swap(), rig.swap()
        assert len(rig.handle.scripts) == 1

    def test_a_rename_carries_the_value(self, rig):
        guard = rig.start(
            "class Guard:\n    def Initialize(self, api): self.«pal|friend» = api.say('made') or []"
        ).instance
        guard.pal.append(1)
        assert (rig.swap().friend, rig.said, hasattr(guard, "pal")) == ([1], ["made"], False)

    def test_a_line_that_needs_a_lost_local_is_refused(self, rig):
        rig.start("""
            class Guard:
                def Initialize(self, api):
                    pal = api.say("made")
                    «|self.pal = pal»
        """)
        rig.edit()
        assert "line 4: live objects need this line, and it uses pal" in rig.faults[0]
        assert rig.said == ["made"]


class TestMigrate:
    SOURCE = """
        SEEN = []
        class Guard:
            def __init__(self):
                self.«hp = 10|health = 100»
                self.log, self.edit = [], «1|2|3»
            «|def Migrate(self, old):
                SEEN.append(1)
                self.log.append("migrated")
                if "hp" in old:
                    self.health = 1000 // old["hp"]»
    """

    def test_it_renames_and_is_safe_to_repeat(self, rig):
        guard = rig.start(self.SOURCE).instance
        guard.hp = 4
        assert rig.swap().health == 250
        guard.health = 7
        assert (rig.swap().health, guard.log) == (7, ["migrated"] * 2)

    def test_if_it_raises_nothing_happens(self, rig):
        first = rig.start(self.SOURCE).instance
        rig.host.attach(2, "guard", hp=0)
        before, cls = dict(vars(first)), type(first)
        rig.edit()
        assert "line 10: ZeroDivisionError" in rig.faults[0]
        assert (vars(first), first.log, type(first)) == (before, [], cls)
        assert cls.__init__.__globals__["SEEN"] == []
        assert type(rig.host.attach(3, "guard").instance) is cls


class TestObjects:
    def test_state_machines(self, rig):
        guard = rig.start(
            """
            import functools
            class Chase:
                def act(self): return «1|2»
            class Pose:
                def __init__(self, speed): self.speed = speed
            IDLE = Pose(«1|2»)
            POSES = {"run": Pose(«1|2»), "act": lambda: «1|2»}
            class Guard:
                def Initialize(self, api):
                    self.api = api
                def Run(self):
                    self.held = [Chase, Chase(), {Chase: self.«walk|stroll»}, functools.partial(self.add, 0), IDLE]
                    self.held += [POSES["run"], POSES["act"], Guard.make, (Chase,)]
                def «walk|stroll»(self):
                    self.api.say("a step along the route")
                    return «1|2»
                def add(self, n): return n + «1|2»
                @classmethod
                def make(cls): return cls, «1|2»
                def check(self):
                    cls, state, table, call, idle, run, act, make, (inner,) = self.held
                    assert cls is inner is Chase is type(state) and table[Chase] == self.«walk|stroll»
                    assert idle is IDLE and run is POSES["run"] and make()[0] is Guard
                    return {cls().act(), state.act(), table[Chase](), call(), idle.speed, run.speed, act(), make()[1]}
        """,
            frames=1,
        ).instance
        assert (guard.check(), rig.swap().check()) == ({1}, {2})

    def test_shared_and_cyclic_objects_keep_their_identity(self, rig):
        a = rig.start("""
            class Squad:
                def size(self): return «1|2»
            class Guard:
                def join(self, other):
                    self.pal, other.pal = other, self
                    self.squad = other.squad = Squad()
                    self.squad.members = {self, other}
        """).instance
        b = rig.host.attach(2, "guard").instance
        a.join(b)
        squad = a.squad
        assert rig.swap() is a is b.pal
        assert (a.squad, b.squad, squad.members, squad.size()) == (squad, squad, {a, b}, 2)

    def test_helpers_gain_fields_and_keys_are_found_again(self, rig):
        guard = rig.start(
            """
            from dataclasses import dataclass
            from typing import NamedTuple
            @dataclass(frozen=True, slots=True)
            class Cell:
                x: int
                «|z: int = 0»
            @dataclass(frozen=True)
            class Key:
                x: int
                «|z: int = 0»
            class Step(NamedTuple):
                x: int
                «|z: int = 5»
            class Gun:
                def __init__(self, ammo«|, heat=3»):
                    self.ammo = ammo
                    «|self.heat, self.log = heat, [self.ammo]»
            class Guard:
                def Run(self): self.held = {Cell(1): "c", Key(1): "k"}, Step(1), Gun(7)
                def check(self):
                    table, step, gun = self.held
                    return table[Cell(1)], table[Key(1)], step.z, gun.heat, gun.log
        """,
            frames=1,
        ).instance
        rig.swap()
        assert guard.check() == ("c", "k", 5, 3, [7])

    def test_enums(self, rig):
        guard = rig.start(
            """
            from enum import Enum, Flag, IntEnum, auto
            class Mood(Enum):
                «CALM|SERENE» = 1
                ANGRY = «2|3»
                def loud(self): return «1|2»
            class Rank(IntEnum):
                «|LOW = auto()»
                HIGH = auto()
            class Tag(Flag):
                «|NEW = auto()»
                A = auto()
                B = auto()
            PACE = {Mood.ANGRY: 1}
            class Guard:
                def Run(self):
                    self.held = [Mood(1), Mood.ANGRY, Rank.HIGH, Tag.A.__or__(Tag.B)]
                    self.api.hold(Mood.ANGRY)
                def check(self, angry):
                    now = [Mood(1), Mood["ANGRY"], Rank.HIGH, Tag.A.__or__(Tag.B)]
                    return [a is b for a, b in zip(self.held, now)], angry is Mood(3), angry.loud(), PACE[angry]
        """,
            frames=1,
        ).instance
        rig.swap()
        assert guard.check(rig.held[0]) == ([True] * 4, True, 2, 1)

    @pytest.mark.parametrize(
        ("top", "held", "message"),
        [
            ("class Mood(enum.Enum):\n    A = 1\n    «B = 2|»", "Mood(2)", "Mood.B has been removed"),
            ("«class Gun: pass|»", "globals()['Gun']()", "the class Gun has been removed"),
            ("@dataclasses.dataclass\nclass Gun:\n    «pass|ammo: int»", "Gun()", "Gun objects have no ammo"),
        ],
    )
    def test_what_cannot_move_is_refused(self, rig, top, held, message):
        source = f"import dataclasses, enum\n{top}\nclass Guard:\n    edit = «1|2»\n    def Run(self): self.held = {held}"
        guard = rig.start(source, frames=1).instance
        rig.edit()
        assert message in rig.faults[0]
        rig.play()
        assert (guard.edit, len(rig.faults)) == (1, 1)

    def test_a_slotted_instance_that_the_game_holds(self, rig):
        rig.start("""
            class Base:
                __slots__ = ()
                def poke(self): return "base"
            class Guard(Base):
                __slots__ = ("n"«|, "m"|, "m", "k"»,)
                def Initialize(self, api):
                    self.n = 0
                    api.hold(self.poke)
                def poke(self):
                    self.n += «1|10|100»
                    return super().poke()
        """)
        for _ in range(2):
            rig.swap()
            assert rig.held[0]() == "base"
        assert rig.handle.instance.n == 110

    def test_the_factory_makes_another_class(self, rig):
        rig.start(
            """
            class Guard:
                def Run(self): self.n = 1
            class Boss:
                def Run(self): self.n += 10
            def CreateInstance(): return «Guard|Boss»()
        """,
            frames=1,
        )
        rig.swap(), rig.play()
        assert rig.handle.instance.n == 11

    def test_a_class_that_the_game_holds_makes_new_objects(self, rig):
        rig.start(
            "class Shot:\n    power = «1|2|3»\nclass Guard:\n    def Run(self): self.api.hold(Shot)", frames=1
        )
        rig.swap(), rig.swap()
        assert rig.held[0]().power == 3

    @pytest.mark.parametrize(
        "source",
        [
            """
            from types import SimpleNamespace
            def CreateInstance():
                n = 0
                def Run():
                    nonlocal n
                    n += «1|10»
                «|def OnEvent(event): return n»
                return SimpleNamespace(Run=Run«|, OnEvent=OnEvent»)
            """,
            """
            def CreateInstance():
                n = 0
                class Local:
                    def Run(self):
                        nonlocal n
                        n += «1|10»
                    «|def OnEvent(self, event): return n»
                return Local()
            """,
            """
            import sys
            n = 0
            def Run():
                global n
                n += «1|10»
            «|def OnEvent(event): return n»
            def CreateInstance(): return sys.modules[__name__]
            """,
        ],
        ids=["closures", "local class", "module"],
    )
    def test_other_shapes_of_behavior(self, rig, source):
        rig.start(source, frames=2)
        rig.swap(), rig.play()
        assert rig.host.ask(1, "n") == 12
        rig.host.restore(saved := rig.host.snapshot()), rig.play()
        assert rig.host.ask(1, "n") == 22
        assert rig.open().restore(saved) is None
        assert rig.host.ask(1, "n") == 12


class TestFunctions:
    def test_callbacks_that_the_game_holds(self, rig):
        rig.start("""
            import functools
            def twice(f): return lambda *a: 2 * f(*a)
            class Base:
                def gone(self): return 2
            class Guard(Base):
                n = 1
                def Initialize(self, api):
                    self.api = api
                    for i in (2,):
                        «|self.first = lambda: "inserted"»
                        api.hold(lambda i=i: «1|i»)
                    api.hold(lambda: «len(api.game.held) and 1|self.n + 1»)
                    for each in (self.decorated, self.gone, Guard.static, cached, functools.partial(plain)):
                        api.hold(each)
                «|@twice»
                def decorated(self): return 1
                «def gone(self): return 1|»
                @staticmethod
                def static(): return «1|2»
            @functools.cache
            def cached(): return «1|2»
            def plain(n=«1|2»): return n
            EDIT = «1|2|3»
        """)
        assert [callback() for callback in rig.held] == [1] * 7
        for _ in range(2):
            rig.swap()
            assert [callback() for callback in rig.held] == [2] * 7

    def test_a_subscribed_method_can_still_be_unsubscribed(self, rig):
        guard = rig.start(
            "class Guard:\n    def Run(self): self.api.hold(self.Run) or «1|2»", frames=1
        ).instance
        rig.swap()
        assert rig.held == [guard.Run]

    def test_a_decorators_state_is_kept(self, rig):
        guard = rig.start("""
            def counted(f):
                calls = 0
                def wrapper(self):
                    nonlocal calls
                    calls += 1
                    return calls, f(self)
                return wrapper
            class Guard:
                @counted
                def act(self): return «1|2|3»
        """).instance
        assert [guard.act(), rig.swap().act(), rig.swap().act()] == [(1, 1), (2, 2), (3, 3)]

    def test_a_removed_callback_runs_on_and_the_author_is_told_once(self, rig):
        rig.start(
            """
            «def aid(): return "old"|»
            class Guard:
                edit = «1|2|3»
                def Run(self): «self.api.hold(self.poke)|pass»
                «def poke(self): return aid()|»
        """,
            frames=1,
        )
        for _ in range(2):
            rig.edit()
            assert rig.held[0]() == "old"
        (fault,) = rig.faults
        assert "line 5: Guard.poke cannot move into the new code: it has been removed" in fault

    def test_tracebacks_and_coverage_show_the_lines_that_run(self, rig):
        coverage = pytest.importorskip("coverage")
        guard = rig.start(
            "«|# one\n# two\n|(»class Guard:\n    def fail(self):\n        raise ValueError(«1|2»)"
        ).instance
        rig.swap(), rig.edit()
        measure = coverage.Coverage(data_file=None, config_file=False)
        with measure.collect(), pytest.raises(ValueError, match="2") as error:
            guard.fail()
        last = traceback.extract_tb(error.tb)[-1]
        assert (last.lineno, last.line) == (5, "raise ValueError(2)")
        assert measure.get_data().lines(str(rig.folder / "guard.py")) == [5]

    def test_an_async_generator_that_is_under_way_is_told_of(self, rig):
        rig.start(
            "async def beats():\n    yield «1|2»\nclass Guard:\n    def Run(self): self.beats = beats()",
            frames=1,
        )
        rig.edit()
        assert "beats cannot move into the new code: it is an async generator" in rig.faults[0]

    def test_a_frozen_heap(self, rig):
        rig.start("class Guard:\n    def Run(self): self.api.hold(lambda: «1|2»)", frames=1)
        gc.freeze()
        try:
            rig.swap()
        finally:
            gc.unfreeze()
        assert rig.held[0]() == 2


class TestModules:
    def test_variables_merge_like_fields(self, rig):
        guard = rig.start(
            """
            COUNT, CACHE, TABLE, LAZY = «0|50», {}, {"a": «1|2»}, None
            class Guard:
                made, pace, seen = 0, «1|2», []
                def Run(self):
                    global COUNT, LAZY, EXTRA
                    COUNT += 1
                    Guard.made += 1
                    CACHE[COUNT] = LAZY = EXTRA = "x"
                    self.seen.append(COUNT)
                def look(self): return COUNT, CACHE, TABLE, LAZY, EXTRA, Guard.made, self.pace, self.seen
        """,
            frames=1,
        ).instance
        assert rig.swap().look() == (1, {1: "x"}, {"a": 2}, "x", "x", 1, 2, [1]) == guard.look()

    def test_a_class_moves_to_another_module_and_one_is_imported_in_play(self, rig):
        rig.write("«|class Gun:\n    def fire(self): return 2»", "guard/guns.py")
        rig.write("N = «1|2»", "guard/late.py")
        rig.write(
            """
            «class Gun:
                def fire(self): return 1|from .guns import Gun»
            class Guard:
                gun = None
                def Run(self):
                    from . import late
                    self.gun = self.gun or Gun()
                    self.api.say((self.gun.fire(), late.N, isinstance(self.gun, Gun)))
            """,
            "guard/__init__.py",
        )
        rig.handle = rig.open().attach(1, "guard")
        rig.play(), rig.swap(), rig.play()
        assert rig.said == [(1, 1, True), (2, 2, True)]

    def test_users_of_a_library_come_along_and_a_broken_one_holds_nobody_back(self, rig):
        rig.write(
            "PACE = «1|1|2»\nKINDS = {}\nclass Base:\n    def Run(self): self.api.say((self.pace, len(KINDS)))",
            "lib.py",
        )
        user = "from lib import *\nclass Guard(Base):\n    pace = PACE\nKINDS[__name__] = Guard\n"
        rig.write(user + "«|(»", "other.py")
        rig.start(user)
        rig.host.attach(2, "other")
        rig.edit(), rig.edit()
        assert (rig.play(), len(rig.faults)) == ([(2, 2)] * 2, 1)

    def test_sync_run_becomes_a_script_and_back(self, rig):
        rig.start("class Guard:\n    «|async |»def Run(self): self.api.say(«1|2|3»)")
        assert [rig.play(2), rig.swap() and rig.play(2), rig.swap() and rig.play(2)] == [[1, 1], [2], [3, 3]]

    def test_a_queued_typed_event(self, rig):
        rig.start(
            """
            from hotcue import Event
            class Ping(Event):
                n: int
            class Guard:
                def Run(self): self.api.emit(Ping(«1|2»))
                def OnEvent(self, event): self.api.say((isinstance(event, Ping), event.n))
        """,
            frames=1,
        )
        rig.swap()
        assert rig.play(2) == [(True, 1), (True, 2)]

    def test_a_wrapper_comes_and_goes_and_the_inner_keeps_its_state(self, rig, tmp_path):
        rig.write(
            "class Guard:\n    n = 0\n    def Run(self):\n        self.n += 1\n        self.api.say(self.n)"
        )
        (tmp_path / "more").mkdir()
        rig.open(mods=[rig.folder, tmp_path / "more"]).attach(1, "guard")
        rig.play()
        wrapper = tmp_path / "more" / "loud"
        wrapper.mkdir()
        (wrapper / "pyproject.toml").write_text(
            '[project]\nname="loud"\nversion="1"\n[project.entry-points."hotcue.rig"]\nguard="loud"'
        )
        (wrapper / "loud.py").write_text(
            "class Loud:\n"
            "    def __init__(self, inner): self.inner = inner\n"
            "    def Initialize(self, api): self.api = api; api.say('on'); self.inner.Initialize(api)\n"
            "    def Run(self, dt): self.api.say('!'); self.inner.Run(dt)\n"
            "    def Shutdown(self): self.api.say('off'); self.inner.Shutdown()\n"
            "def CreateInstance(inner): return Loud(inner)\n"
        )
        rig.host.reload(), rig.play()
        rig.host.restore(rig.host.snapshot()), rig.play()
        rig.host.catalog.disable("loud"), rig.play()
        assert (rig.said, rig.faults) == ([1, "on", "!", 2, "!", 3, "off", 4], [])


def test_scripts_that_wait_alike_each_move_with_their_own_values(rig):
    rig.write("""
        from hotcue import until, wait
        class Calm:
            word = "«calm|CALM»"
        class Guard:
            async def Run(self):
                owner = self.api.owner
                mood = Calm if owner == 5 else None
                for lap in range(3):
                    await self.step(owner * 10 + lap, lambda: owner)
                    self.api.say(("«a|b»", lap, mood and mood is Calm))
            async def step(self, number, ask):
                try:
                    await wait(1 + number // 30)
                finally:
                    self.api.say(«number|-number» + ask())
    """)
    host = rig.open()
    for owner in range(1, 6):
        rig.handle = host.attach(owner, "guard")
    rig.play()
    rig.swap()
    assert host.swaps[-1].scripts == 5 and not rig.said
    assert rig.play() == [-9, ("b", 0, None), -18, ("b", 0, None)]
    assert rig.play()[:6] == [-27, ("b", 0, None), -36, ("b", 0, None), -45, ("b", 0, True)]
