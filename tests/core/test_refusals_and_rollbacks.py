"""Going back leaves the game as it was."""

K = "class Cell:\n    x = 0\n    def __hash__(self): return «self.x|%s»\n    def __eq__(self, o): return self.x == o.x\ndef cell(x):\n    c = Cell(); c.x = x; return c\nclass Guard:\n    s = None\n    def Run(self): self.s = self.s or {cell(i): 1 for i in range(9)}; self.api.say((len(self.s), sum(cell(i) in self.s for i in range(9))))\n"


def test_refused_swap_leaves_constructors(rig):
    rig.start(
        "class Shot:\n    def __init__(self, x): self.x = x\nclass Guard:\n    def Run(self): self.api.say(Shot(1).x)\n    «|def Migrate(self, old): 1/0»",
        frames=1,
    )
    rig.edit()
    assert rig.play() == [1], rig.faults[-1][-140:]


def test_refused_swap_leaves_keys_findable(rig):
    rig.start(K % "self.x * 77" + "    «|def Migrate(self, old): 1/0»", frames=1)
    rig.edit()
    assert rig.play() == [(9, 9)]


def test_typo_in_hash(rig):
    rig.start(K % "self.xx", frames=1)
    rig.edit()
    assert rig.play() == [(9, 9)], [f[-140:] for f in rig.faults]


def test_key_loses_field_collides(rig):
    rig.start(
        "import dataclasses\n@dataclasses.dataclass(frozen=True)\nclass Cell:\n    x: int\n    «y: int = 0|z: int = 0»\nclass Guard:\n    s = None\n    def Run(self): self.s = self.s or {Cell(0, i): i for i in range(9)}; self.api.say(len(self.s))",
        frames=1,
    )
    rig.edit()
    assert rig.play() == [9] or rig.host.swaps[-1].notes


def test_migrate_side_effects_undone(rig):
    rig.start(
        "class Guard:\n    def OnEvent(self, e): self.api.say(e.name)\n    «|def Migrate(self, old):\n        self.api.emit('moved'); self.api.after(1, self.api.say, 'timer'); 1/0»"
    )
    rig.edit()
    assert rig.faults
    assert rig.play(3) == []


def test_what_migrate_did_to_a_removed_field_is_undone(rig):
    rig.start("""
        class Guard:
            def __init__(self): «self.route = [1, 2]|self.goal = 0»
            «|def Migrate(self, old): self.goal = old["route"].pop(0).x»
    """)
    rig.edit()
    assert rig.faults and rig.handle.instance.route == [1, 2]


def test_rollback_with_new_field_of_new_class(rig):
    rig.start(
        """
        «|class Gun:
            def fire(self): return self.amo»
        class Guard:
            def Initialize(self, api):
                self.api = api
                «|self.gun = Gun(api) if 0 else Gun()»
            def Run(self):
                «|self.gun.fire()»
                self.api.say("run")
    """,
        frames=1,
    )
    rig.edit()
    rig.play(2)
    assert rig.play() == ["run"] and len(rig.faults) == 1, rig.told


def test_rollback_with_new_enum_member(rig):
    rig.start(
        """
        import enum
        class S(enum.Enum):
            IDLE = 1
            «|FLEE = 2»
        class Guard:
            state = S.IDLE
            def Run(self):
                «|self.state = S.FLEE; self.flee()»
                self.api.say("run")
    """,
        frames=1,
    )
    rig.edit()
    rig.play(3)
    assert rig.play() == ["run"], rig.told


def test_rollback_new_timer_stops(rig):
    rig.start("""
        class Guard:
            def Initialize(self, api):
                self.api = api
                «|api.after(1, self.beep, repeat=True)»
            «|def beep(self): self.api.say(1 / 0)»
            def Run(self): self.api.say("run")
    """)
    rig.edit()
    rig.play(5)
    assert rig.handle.state == "running" and len(rig.faults) == 1, rig.told


def test_rollback_wrong_new_value_then_fixed(rig):
    rig.start(
        """
        class Guard:
            def Initialize(self, api):
                self.api = api
                «|self.home = api.owner|self.home = [api.owner]»
            def Run(self): self.api.say(«0|self.home[0]»)
    """,
        frames=1,
    )
    rig.edit()
    rig.play(2)
    rig.edit()
    rig.play()
    assert rig.play() == [1], rig.told


def test_late_rollback_keeps_new_field_progress(rig):
    g = rig.start(
        "class Guard:\n    def __init__(self): «pass|self.xp = 0»\n    def Run(self): «pass|self.xp += 1»\n    def OnEvent(self, e): «pass|1/0|pass»"
    ).instance
    rig.edit()
    rig.play(80)
    rig.host.ask(1, "x")
    rig.edit()
    assert g.xp == 80


def test_rollback_then_fix_spawns_once(rig):
    rig.start(
        "class Guard:\n    def Initialize(self, api):\n        self.api = api\n        «|self.pet = api.say('spawn')»\n    def Run(self): «pass|1/0|pass»"
    )
    rig.edit()
    rig.play(2)
    rig.edit()
    rig.play()
    assert rig.said == ["spawn"]


def test_refused_then_state_changes_then_reload(rig):
    rig.start("""
        «class Gun: pass|»
        class Guard:
            gun = None
            def Run(self): self.api.say(«1|2»)
            «def arm(self): self.gun = Gun()|»
    """)
    rig.handle.instance.arm()
    rig.edit()
    assert rig.faults
    rig.host.detach(1)
    rig.host.attach(2, "guard")
    rig.host.reload()
    assert rig.play() == [2]


def test_undo_to_running_then_redo(rig):
    rig.start(
        """
        class Guard:
            d = 0
            def Run(self): self.api.say(«1|2/self.d|1|2/self.d»)
    """,
        frames=1,
    )
    rig.edit()
    rig.play(2)
    rig.edit()
    rig.handle.instance.d = 1
    rig.edit()
    assert rig.play() == [2]


def test_remove_helper_and_its_field(rig):
    rig.start(
        """
        «class Gun:
            def __init__(self, api): self.api = api|»
        class Guard:
            def Initialize(self, api):
                self.api = api
                «self.gun = Gun(api)|»
    """,
        frames=1,
    )
    rig.swap()


def test_result_now_kept(rig):
    rig.start("""
        class Guard:
            def Initialize(self, api):
                «|self.minion = »api.say("spawn")
    """)
    rig.edit()
    assert rig.said == ["spawn"]
