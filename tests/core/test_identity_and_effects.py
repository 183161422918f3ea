"""A swap splits no object in two, and does nothing twice."""

import gc
import weakref
from functools import partial

import pytest


def project(root, name, text):
    d = root / name
    d.mkdir(parents=True, exist_ok=True)
    (d / "pyproject.toml").write_text(
        f'[project]\nname="{name}"\nversion="1"\n[project.entry-points."hotcue.rig"]\nguard="{name}"'
    )
    (d / f"{name}.py").write_text(text)
    return d


def pkg(rig, **files):
    for n, t in files.items():
        rig.write(t, f"guard/{'__init__' if n == 'init' else n}.py")
    rig.handle = rig.open().attach(1, "guard")
    return rig.handle.instance


def test_helper_constructor_using_global_api(rig):
    rig.start("""
        API = None
        class Minion:
            def __init__(self): API.say("spawn")
        class Guard:
            edit = «1|2»
            def Initialize(self, api):
                global API
                API = api
                self.pet = Minion()
    """)
    rig.swap()
    rig.host.snapshot()
    assert rig.said == ["spawn"]


def test_two_renames_same_rhs(rig):
    g = rig.start("""
        class Guard:
            def Initialize(self, api):
                self.«vx|vel_x» = 0.0
                self.«vy|vel_y» = 0.0
    """).instance
    g.vx, g.vy = 3.0, 4.0
    rig.swap()
    assert (g.vel_x, g.vel_y) == (3.0, 4.0)


def test_replaced_field_held_by_timer(rig):
    g = rig.start("""
        class Gun:
            def __init__(self): self.ammo = «5|9»
            def fire(self): self.ammo -= 1
        class Guard:
            def Initialize(self, api):
                self.gun = Gun()
                api.after(1, self.gun.fire, repeat=True)
    """).instance
    rig.swap()
    rig.play(2)
    assert g.gun.ammo == 7


def test_module_object_held_by_game(rig):
    g = rig.start("""
        class Score:
            def __init__(self): self.n, self.bonus = 0, «1|2»
            def add(self): self.n += self.bonus
        SCORE = Score()
        class Guard:
            def Initialize(self, api): api.hold(SCORE.add)
            def look(self): return SCORE.n
    """).instance
    rig.swap()
    rig.held[0]()
    assert g.look() == 2


def test_follower_shares_leaders_default(rig):
    a = rig.start(
        "class Squad:\n    def __init__(self): self.alarm, self.pace = False, «1|2»\nclass Guard:\n    def __init__(self): self.squad = Squad()"
    ).instance
    b = rig.host.attach(2, "guard").instance
    b.squad = a.squad
    rig.swap()
    assert b.squad is a.squad


def test_scripted_field_replaced(rig):
    g = rig.start(
        "from hotcue import wait\nclass Guard:\n    def __init__(self): self.stats = {'hp': 5, 'speed': «1|2»}\n    async def Run(self):\n        stats = self.stats\n        await wait(2)\n        stats['hp'] -= 1",
        frames=1,
    ).instance
    rig.swap()
    rig.play(3)
    assert g.stats == {"hp": 4, "speed": 2}


def test_unshare_two_fields(rig):
    g = rig.start(
        "class Guard:\n    def __init__(self): «self.a = self.b = [1]|self.a, self.b = [2], [3]»"
    ).instance
    rig.swap()
    assert (g.a, g.b) == ([2], [3])


def test_migrate_old_is_old(rig):
    rig.start(
        "class Guard:\n    def __init__(self): self.l = [«1|2»]\n    «|def Migrate(self, old): self.was = list(old['l'])»"
    )
    assert rig.swap().was == [1]


def test_constant_with_time_in_name(rig):
    rig.start("""
        from dataclasses import dataclass
        @dataclass
        class Attack:
            time: float
            damage: int = «1|2»
        SWING = Attack(time=0.5)
        class Guard:
            def look(self): return SWING.damage
    """)
    assert rig.swap().look() == 2


def test_random_module_value_via_helper_kept(rig):
    g = rig.start("""
        import random
        def roll(): return random.random()
        SECRET = roll()
        DOORS = [random.random() for _ in range(3)]
        class Guard:
            edit = «1|2»
            def look(self): return SECRET, DOORS
    """).instance
    before = repr(g.look())
    assert repr(rig.swap().look()) == before


def test_numpy_generator_probe_no_trace(rig):
    import numpy as np

    g = rig.start("""
        import numpy as np
        RNG = np.random.default_rng(3)
        class Guard:
            edit = «1|2»
            def __init__(self): self.r = RNG.random()
            def nxt(self): return RNG.random()
    """).instance
    rig.host.snapshot()
    r = np.random.default_rng(3)
    r.random()
    assert g.nxt() == r.random()


def test_del_runs_for_probe(rig):
    rig.start("""
        class Guard:
            alive = 0
            edit = «1|2»
            def __init__(self): Guard.alive += 1
            def __del__(self): Guard.alive -= 1
    """)
    rig.swap()

    gc.collect()
    assert rig.handle.instance.alive == 1


def test_pop_from_pool(rig):
    g = rig.start("""
        NAMES = ["a", "b"]
        class Guard:
            edit = «1|2»
            def __init__(self): self.name = NAMES.pop()
    """).instance
    rig.swap()
    assert g.name == "b"
    rig.host.restore(rig.host.snapshot())


def test_start_unwrapped_from_if(rig):
    rig.start("""
        class Guard:
            def Initialize(self, api):
                self.api = api
                «if api.owner: |»api.after(1, self.beep, repeat=True)
            def beep(self): self.api.say("tick")
    """)
    rig.edit()
    assert rig.play(1) == ["tick"]


def test_cached_property_new_code(rig):
    g = rig.start("""
        from functools import cached_property
        class Guard:
            @cached_property
            def reach(self): return «1|2»
    """).instance
    assert g.reach == 1
    assert rig.swap().reach == 2


def test_new_field_in_if_with_side_effect(rig):
    g = rig.start("""
        class Guard:
            def Initialize(self, api):
                self.api = api
                if api.owner:
                    api.say("spawn")
                    «|self.boss = True»
            def Run(self): «pass|self.api.say(self.boss)»
    """).instance
    rig.edit()
    rig.play(2)
    assert rig.said.count("spawn") == 1
    assert getattr(g, "boss", None), rig.told


def test_initialize_early_return(rig):
    rig.start(
        "class Guard:\n    def Initialize(self, api):\n        self.api = api\n        if api.owner == 1: return\n        self.x = «1|2»\n        «|self.pet = api.say('spawn')»"
    )
    rig.swap()
    assert rig.said == []


def test_explicit_base_initialize(rig):
    g = rig.start(
        "class B:\n    def Initialize(self, api): self.api = api«|; self.rage = 0»\nclass Guard(B):\n    def Initialize(self, api): B.Initialize(self, api)"
    ).instance
    rig.swap()
    assert hasattr(g, "rage") or rig.host.swaps[0].notes


def test_initialize_uses_edited_constant_told(rig):
    g = rig.start(
        "RATE = «1|5»\nclass Guard:\n    def Initialize(self, api):\n        api.after(RATE, api.say, 't', repeat=True)\n        self.reach = api.owner * RATE"
    ).instance
    rig.swap()
    assert g.reach == 5 or rig.host.swaps[0].notes


def test_slot_migrate(rig):
    rig.start(
        "class Guard:\n    __slots__ = ('api', '«hp|health»')\n    def __init__(self): self.«hp = 5|health = 50»\n    «|def Migrate(self, old):\n        if 'hp' in old: self.health = old['hp'] * 10»"
    ).instance.hp = 2
    assert rig.swap().health == 20


def test_wrapper_ctor_doubles_inner(rig, tmp_path):
    project(
        tmp_path / "more",
        "fast",
        "class W:\n    def __init__(self, inner): self.inner = inner; inner.speed *= 2\n    def Run(self, dt): self.inner.Run(dt)\ndef CreateInstance(inner): return W(inner)\n",
    )
    source = "class Guard:\n    speed = 1\n    def Run(self): self.api.say((«1|2», self.speed))"
    rig.start(source, mods=[rig.folder, tmp_path / "more"])
    rig.host.restore(rig.host.snapshot())
    rig.edit()
    assert (rig.play(), rig.faults) == ([(2, 2)], [])


def test_other_mod_holds_class_from_event(rig):
    rig.write(
        "class Guard:\n    def OnEvent(self, e): self.k = e.k\n    def Run(self): self.api.say(self.k.v)",
        "other.py",
    )
    rig.start("class K:\n    v = «1|2»\nclass Guard:\n    def Initialize(self, api): api.emit('k', k=K)")
    rig.host.attach(2, "other")
    rig.play()
    rig.swap()
    assert rig.play() == [2]


def test_unimported_module_side_effect(rig):
    pkg(
        rig,
        reg="MOVES = []",
        dash="from .reg import MOVES\nMOVES.append('dash')",
        init="from .reg import MOVES\n«from . import dash|»\nclass Guard:\n    def Run(self): self.api.say(list(MOVES))",
    )
    rig.swap()
    assert rig.play() == [[]]


def test_module_renamed(rig):
    body = "COUNT = [0]\nclass Gun:\n    def f(self): COUNT[0] += 1; return COUNT[0]"
    pkg(
        rig,
        guns=f"«{body}|»",
        weapons=f"«|{body}»",
        init="from .«guns|weapons» import Gun\nclass Guard:\n    g = None\n    def Run(self): self.g = self.g or Gun(); self.api.say(self.g.f())",
    )
    rig.play(2)
    rig.swap()
    assert rig.play() == [3]


def test_detach_sibling_mid_send(rig):
    rig.write("class Guard:\n    def OnEvent(self, e): self.api.say('loot heard ' + e.name)", "loot.py")
    rig.start("class Guard:\n    def OnEvent(self, e): self.api.game.host.detach(1, reason='died')")
    rig.host.attach(1, "loot")
    rig.host.send(1, "killed")
    assert rig.play() == ["loot heard killed"]


def test_two_of_one_behavior_detach_in_flight(rig):
    rig.start(
        "class Guard:\n    k = 0\n    def OnEvent(self, e):\n        self.api.say(self.k)\n        if self.k == 1: self.api.game.host.detach(1)"
    )
    rig.host.attach(1, "guard", k=1)
    rig.host.attach(1, "guard", k=2)
    rig.host.send(1, "x")
    assert sorted(rig.play()) == [0, 1, 2]


def test_a_class_method_that_the_game_holds_acts_on_the_newest_class(rig):
    rig.start("""
        class Base:
            alarms = 0

            @classmethod
            def «on_alarm|on_alarm|on_alarm|on_siren»(cls, step=«1|10|100|1000»):
                cls.alarms += step
                return cls is Guard

        class Guard(Base):
            def Initialize(self, api):
                self.own = self.«on_alarm|on_alarm|on_alarm|on_siren»
                api.hold(self.own)
    """)
    for total in (20, 220, 2220):
        guard = rig.swap()
        assert rig.held[0]() and guard.own()
        assert guard.alarms == total


def test_a_partial_that_the_game_holds_has_the_newest_class(rig):
    rig.start("""
        from functools import partial

        class Idle:
            rest = «1|2|3»

        class Guard:
            def Initialize(self, api):
                api.hold(partial(self.is_idle, Idle))
                api.hold(partial(self.is_idle, state=Idle))

            def is_idle(self, state):
                return state is Idle
    """)
    for _ in range(2):
        rig.swap()
        assert [call() for call in rig.held] == [True, True]


@pytest.mark.parametrize(
    "held", ["ring", "partial(ring)", "self.sound", "self.call", "self.shout", "self.wave", "tone", "None"]
)
def test_a_removed_function_is_reported_only_if_it_is_held(rig, held):
    rig.start(f"""
        from functools import cache, partial
        def logged(function): return lambda *arguments: function(*arguments)
        «def ring(seen=[]): return tone()|def ring(seen=[]): return tone() |»
        «@cache|@cache|»
        «def tone(n=5): return n and tone(n - 1) + 1|def tone(n=5): return n and tone(n - 1) + 1|»
        class Guard:
            def Initialize(self, api): «api.hold({held})|pass|pass»
            «def Run(self): ring()|def Run(self): ring()|»
            «def shout(self): return tone()|def shout(self): return tone()|»
            «@logged|@logged|»
            «def wave(self): return tone()|def wave(self): return tone()|»
            «@staticmethod|@staticmethod|»
            «def sound(): return tone()|def sound(): return tone()|»
            «@classmethod|@classmethod|»
            «def call(cls): return tone()|def call(cls): return tone()|»
    """)
    rig.swap(), rig.play(), rig.host.snapshot(), rig.edit()
    assert ["it has been removed" in fault for fault in rig.faults] == [True] * (held != "None")
    assert held == "None" or rig.held[0]() == 5


def test_instances_that_wait_in_a_pool_gain_a_new_field(rig):
    rig.start("""
        class Guard:
            def __init__(self): self.hp = 10«|; self.armor = 3»
        POOL = [Guard() for _ in range(3)]
        def CreateInstance(): return POOL.pop()
    """)
    rig.swap()
    assert [rig.host.attach(owner, "guard").instance.armor for owner in (2, 3)] == [3, 3]


def test_a_class_method_that_is_held_keeps_its_defaults_state_and_can_be_saved(rig):
    rig.start("""
        STEP = «1|2|3|4»
        class Guard:
            @classmethod
            def count(cls, step=STEP, seen=[]): seen.append(step); return [*seen]
            def Initialize(self, api): self.own = self.count
    """)
    for _ in range(3):
        guard = rig.swap()
        guard.count(), guard.own(), rig.host.snapshot()
    assert guard.count() == [2, 2, 3, 3, 4, 4, 4]


def test_a_class_method_that_the_game_holds_gains_a_decorator_and_super(rig):
    rig.start("""
        def twice(function): return lambda cls: 2 * function(cls)
        class Base:
            @classmethod
            def worth(cls): return 100
        class Guard(Base):
            @classmethod
            «|||@twice»
            def worth(cls): return «1|2|super().worth() + 3»
            def Initialize(self, api): api.hold(self.worth)
    """)
    assert [rig.swap() and rig.held[0]() for _ in range(3)] == [2, 103, 206]


def test_a_class_method_of_a_library_is_renewed_with_that(rig):
    rig.write("K = «1|1|2»\nclass Base:\n    @classmethod\n    def worth(cls, k=K): return k\n", "base.py")
    rig.start("""
        from base import Base
        class Guard(Base):
            def Initialize(self, api): api.hold(self.worth); «1|2»
    """)
    assert [(rig.swap().worth(), rig.held[0]()) for _ in range(2)] == [(1, 1), (2, 2)]


def test_a_partial_of_a_dead_proxy_does_not_stop_a_swap(rig):
    rig.held.append(partial(weakref.proxy(lambda: None)))
    rig.start("class Guard:\n    def Run(self): self.api.say(«1|2»)")
    assert rig.swap() and rig.play() == [2]


@pytest.mark.parametrize(
    "lines",
    [
        "@cached_property\n    def reach(self): return 1",
        "@singledispatchmethod\n    def reach(self, x): return 1",
        "@cache\n    def reach(self): return 1",
        "bag: list = field(default_factory=lambda: [1])",
        "@overload\n    def reach(self, x: int): ...",
    ],
)
def test_a_removed_function_that_only_its_class_holds_is_no_fault(rig, lines):
    rig.start(
        "from dataclasses import dataclass, field\nfrom functools import *\nfrom typing import overload\n"
        f"@dataclass\nclass Bag:\n    «{lines}|{lines}|pass»\n"
        "class Guard:\n    def Initialize(self, api): api.hold(Bag); «1|2|3»"
    )
    rig.swap(), rig.swap()


def test_a_new_field_is_bound_to_the_live_list(rig):
    rig.start("""
        class Guard:
            def __init__(self): self.log = []«|; self.note = self.log.append»
            def Run(self): «self.log.append(1)|self.note(2)»
    """)
    rig.play(), rig.swap(), rig.play()
    assert rig.handle.instance.log == [1, 2]


def test_what_a_local_class_or_a_function_holds_is_renewed(rig):
    rig.start("""
        class Idle: rest = «1|2»
        def make():
            class Local: state = Idle
            return Local
        class Guard:
            def Initialize(self, api):
                self.state, self.made = Idle, [make(), lambda: 0]
                self.made[1].state = Idle
    """)
    guard = rig.swap()
    assert [each.state for each in guard.made] == [guard.state] * 2


def test_an_iterator_through_a_set_gives_each_item_once(rig):
    rig.start("""
        class Idle: rest = «1|2»
        class Guard:
            def Initialize(self, api): self.api, self.left = api, iter({(n, Idle) for n in range(40)})
            def Run(self): self.api.say(next(self.left)[0])
    """)
    rig.play(20), rig.swap(), rig.play(20)
    assert sorted(rig.said) == [*range(40)]


def test_what_the_game_gives_a_partial_is_not_altered(rig):
    rig.start("""
        from functools import partial
        class Idle: rest = «1|2»
        class Guard:
            def Initialize(self, api):
                api.hold([Idle])
                api.hold(partial(self.Initialize, api.game.held[0], Idle))
    """)
    before = rig.held[0][0]
    rig.swap()
    assert rig.held[0] == [before] != [rig.held[1].args[1]]
