"""Instances and scripts that are alike are swapped together, with the result that each would have alone."""

import pytest

GUARD = """
    from hotcue import next_frame, until

    class Idle:
        def step(self): return «1|2»

    class Guard:
        def __init__(self):
            self.hp, self.speed = «10|20», «1.0|2.0»
            «|self.armor = 3»
            «|self.bag = []; self.bags = [self.bag, self.log]»

        log = []

        def Initialize(self, api):
            self.api, owner = api, api.owner
            self.hp -= owner % 2
            if owner % 3 == 0:
                self.armor, self.speed = 7, [owner]
            self.states = {"now": Idle, "path": ((Idle, owner),), Idle: [Idle().step]}
            api.start(self.live(owner))

        async def live(self, owner):
            if owner % 4:
                left = owner
            else:
                right = -owner
            kind = Idle if owner == 5 else None
            await until(lambda: self.hp)
            while True:
                await self.pace(owner % 3 + 1)
                self.api.say((owner, left if owner % 4 else right, kind is Idle, «1|2»))

        async def pace(self, steps):
            for _ in range(steps + «0|1»):
                await next_frame()
"""


def outcome(rig, owners, text):
    rig.version, rig.said[:] = 0, []
    rig.write(text)
    guards = [rig.open().attach(owners[0], "guard").instance]
    guards += [rig.host.attach(owner, "guard").instance for owner in owners[1:]]
    rig.play(3), rig.edit()
    assert not rig.faults
    said, idle = rig.play(6), guards[0].live.__globals__["Idle"]
    for guard in guards:
        assert guard.states["now"] is guard.states["path"][0][0] is idle and guard.states[idle][0]() == 2
    fields = [{k: v for k, v in vars(guard).items() if k not in ("api", "states")} for guard in guards]
    marks = [handle.layers[0].marks for handle in rig.host.handles()]
    return [(*each, [s for s in said if s[0] == each[0]]) for each in zip(owners, fields, marks, strict=True)]


@pytest.mark.parametrize(
    "text", [GUARD, GUARD.replace("«|self.bag", "#«|self.bag")], ids=["lists", "numbers"]
)
def test_together_as_alone(rig, text):
    owners = list(range(14))
    together = outcome(rig, owners, text)
    report = rig.host.swaps[-1]
    assert (report.replaced["hp"], report.kept["hp"], report.scripts) == (7, 7, 14)
    assert together == [outcome(rig, [owner], text)[0] for owner in owners]


def test_a_refused_swap_takes_back_what_all_were_given(rig):
    rig.start("""
        class Gun: pass
        «class Knife: pass|»
        class Guard:
            def __init__(self): self.hp = «1|2»«|; self.armor = 3»
            def Initialize(self, api): self.held = [Gun, globals()["Knife"]()]; self.kind = Gun
    """)
    guards = [rig.host.attach(owner, "guard").instance for owner in range(2, 6)]
    before = [dict(vars(guard)) for guard in guards]
    rig.edit()
    assert "Knife has been removed" in rig.faults[0]
    assert [vars(guard) for guard in guards] == before
    assert all(guard.held[0] is guard.kind for guard in guards)


def test_each_gets_a_list_of_its_own_unless_the_code_shares_it(rig):
    rig.start("""
        TABLE = [1]
        class Guard:
            def __init__(self):
                self.hp = 1«|; self.own = [1]|; self.own = [1]»
                «||self.table = TABLE; self.a = self.b = []»
    """)
    guards = [rig.handle.instance, *(rig.host.attach(owner, "guard").instance for owner in (2, 3))]
    rig.swap(), rig.swap()
    assert [len({id(getattr(each, name)) for each in guards}) for name in ("own", "table", "a")] == [3, 1, 3]
    assert all(each.a is each.b for each in guards)


@pytest.mark.parametrize("slots", ["", "__slots__ = ('stats', 'api')"])
def test_a_played_table_merges_in_each(rig, slots):
    rig.start(f"""
        class Guard:
            {slots}
            def __init__(self): self.stats = dict(hp=10, speed=«1|2»)
            def Initialize(self, api): self.stats["hp"] = api.owner
    """)
    rig.host.attach(2, "guard"), rig.swap()
    assert [each.instance.stats for each in rig.host.handles()] == [{"hp": n, "speed": 2} for n in (1, 2)]


def test_a_new_table_stays_the_one_that_a_view_of_it_shows(rig):
    rig.start("""
        class Guard:
            def __init__(self):
                «pass|self.bag = {}; self.names = self.bag.keys()»
    """)
    guard = rig.swap()
    guard.bag["key"] = 1
    assert list(guard.names) == ["key"]
