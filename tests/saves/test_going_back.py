"""Loads into a host that has played on, or whose mods have changed."""

import types

import pytest

from hotcue import GameAPI
from hotcue_host import Host, HotcueError


def fresh(rig, data, edit=False, **k):
    if edit:
        rig.version += 1
        for f in rig.sources:
            rig._save(f)
    rig.open().restore(data, **k)
    rig.handle = rig.host.handles(1)[0]
    return rig.handle.instance


def same(rig, data, edit=False, **k):
    if edit:
        rig.edit()
    rig.host.restore(data, **k)
    rig.handle = rig.host.handles(1)[0]
    return rig.handle.instance


both = pytest.mark.parametrize("load", [fresh, same])


@both
def test_constant_list_reordered(rig, load):
    rig.start(
        """
        class W:
            def __init__(self, name): self.name = name
        WEAPONS = [«|W("dagger"), »W("sword"), W("bow")]
        class Guard:
            def Run(self): self.w = next(w for w in WEAPONS if w.name == "bow")
    """,
        frames=1,
    )
    assert load(rig, rig.host.snapshot(), edit=True).w.name == "bow"


@both
def test_module_state_goes_back(rig, load):
    rig.start("""
        from collections import Counter, defaultdict, deque
        import itertools, random
        N, L, D, C, Q, IDS, R = 0, [], defaultdict(list), Counter(), deque(maxlen=2), itertools.count(), random.Random(1)
        class Board:
            def __init__(self): self.n, self.inner = 0, {"a": []}
        B = Board()
        class Guard:
            total = 0
            def Run(self):
                global N
                N += 1; L.append(N); D[N].append(1); C["a"] += 1; Q.append(N); B.n += 1; B.inner["a"].append(N); Guard.total += 1
                self.api.say(repr((N, L, dict(D), C, Q, next(IDS), R.random(), vars(B), self.total)))
    """)
    for pre in (0, 2, 1):
        rig.play(pre)
        data = rig.host.snapshot()
        want = rig.play(3)
        for _ in range(2):
            load(rig, data)
            assert rig.play(3) == want


@both
@pytest.mark.parametrize("edit", [False, True])
def test_default_arguments_and_enum_members_go_back(rig, load, edit):
    rig.start("""
        import enum, itertools
        class Side(enum.Enum):
            RED, BLUE = [1], [2]
            def __init__(self, value): self.score, self.log = 0, []
        def logged(function):
            return lambda: function()
        @logged
        def serial(*, ids=itertools.count()): return next(ids)
        class Guard:
            def __init__(self, seen=[]): self.seen = seen
            @staticmethod
            def tally(n, counts={}, step=1): counts[n] = step; return len(counts)
            def Run(self):
                self.seen.append(n := serial())
                Side.RED.score += 1; Side.BLUE.log.append(n); Side.RED.value.append(n)
                marks = getattr(Side.RED, "last", None), getattr(Side, "turns", 0)
                Side.RED.last, Side.turns = n, marks[1] + 1
                self.api.say(repr((Guard().seen, self.tally(n), Side.RED.score, Side.BLUE.log, Side.RED.value, marks)))
        «|EDITED = 1»
    """)
    for frames in (0, 2):
        rig.play(frames)
        data, want = rig.host.snapshot(), rig.play(3)
        for _ in range(2):
            load(rig, data, edit and not rig.version)
            assert (rig.play(3), rig.faults) == (want, [])


@both
def test_those_that_play_has_left_alone_follow_an_edit(rig, load):
    rig.start("""
        import enum
        class Side(enum.Enum):
            RED = 1
            def __init__(self, value): self.pace = «1|2»
        class Guard:
            def Run(self, dt, route=[«1|2»]): self.api.say((Side.RED.pace, route))
    """)
    load(rig, rig.host.snapshot(), edit=True)
    assert rig.play() == [(2, [2])]


@both
def test_deep_linked_list(rig, load):
    rig.start(
        """
        class N:
            def __init__(self, n): self.n = n
        PATH = None
        class Guard:
            e = «1|2»
            def __init__(self): self.h = self.t = None
            def Run(self):
                global PATH
                for _ in range(3000): self.h = N(self.h); self.t = (self.t, 1); PATH = N(PATH)
    """,
        frames=1,
    )
    load(rig, rig.host.snapshot())
    rig.swap()


def test_load_while_mod_is_broken(rig):
    rig.start("«|(|»class Guard:\n    n = 0\n    def Run(self): self.n += 1; self.api.say(self.n)", frames=2)
    data = rig.host.snapshot()
    rig.version = 1
    rig._save("guard.py")
    rig.open().restore(data)
    rig.edit()
    assert rig.play() == [3], rig.told


def test_missing_mod_returns_live(rig):
    rig.write(
        "«class Guard:\n    n = 0\n    def Run(self): self.n += 1; self.api.say(self.n)||class Guard:\n    n = 0\n    def Run(self): self.n += 1; self.api.say(self.n)»",
        "pet.py",
    )
    rig.start("class Guard: pass")
    rig.host.attach(1, "pet")
    rig.play(2)
    fresh(rig, rig.host.snapshot(), edit=True)
    rig.edit()
    assert rig.play() == [3]


def test_missing_mod_sibling_detached(rig):
    pet = "class Guard:\n    n = 0\n    def Run(self): self.n += 1; self.api.say(self.n)"
    rig.write(f"«{pet}||{pet}»", "pet.py")
    rig.start("class Guard: pass")
    rig.host.attach(1, "pet")
    rig.play(2)
    fresh(rig, rig.host.snapshot(), edit=True)
    rig.handle.detach()
    data = rig.host.snapshot()
    rig.version = 2
    rig._save("pet.py")
    rig.open().restore(data)
    assert rig.play() == [3]


def test_save_with_broken_factory(rig):
    rig.start("""
        FREE = [1]
        class Guard:
            def __init__(self): self.slot = FREE.pop()
    """)
    rig.host.restore(rig.host.snapshot())


def test_sys_exit_in_migrate_load(rig):
    rig.start("class Guard:\n    n = 1\n    «|def Migrate(self, old): raise SystemExit»")
    data = rig.host.snapshot()
    with pytest.raises(HotcueError):
        fresh(rig, data, edit=True)


def test_marks_from_save_do_not_alter_play(rig):
    g = rig.start("class Guard:\n    def __init__(self): self.speed = «1|2»").instance
    g.speed = 0
    rig.host.snapshot()
    g.speed = 1
    assert rig.swap().speed == 2


def test_list_owner_identity_after_load(tmp_path):
    (tmp_path / "g.py").write_text(
        "class G:\n    def Initialize(self, api): self.api = api\n    def Run(self): self.api.move()\ndef CreateInstance(): return G()"
    )

    class B(GameAPI):
        def __init__(self, o):
            self._o = o

        def move(self):
            self._o["x"] += 1

    sprite = {"id": 7, "x": 0}
    with Host("x", B, mods=[tmp_path], watch=False) as h:
        h.attach(sprite, "g")
        h.restore(h.snapshot(key=lambda o: o["id"]), owners={7: sprite})
        h.tick()
        assert sprite["x"] == 1


@pytest.mark.parametrize("kind", ["dict", "namespace", "list"])
def test_container_owner_without_key(tmp_path, kind):

    (tmp_path / "g.py").write_text("class G:\n    pass\ndef CreateInstance(): return G()")
    sprite = {"dict": {"x": 0}, "namespace": types.SimpleNamespace(x=0), "list": [0, 0]}[kind]
    with Host("x", lambda o: GameAPI(), mods=[tmp_path], watch=False) as h:
        h.attach(sprite, "g")
        try:
            h.restore(h.snapshot())
        except HotcueError:
            return
        assert h.handles(sprite)


def test_factory_alternating_class_save(rig):
    rig.write(
        "N = 0\nclass A:\n    def OnEvent(self, e): return 'a'\nclass B:\n    def OnEvent(self, e): return 'b'\nE = «1|2»\ndef CreateInstance():\n    global N\n    N += 1\n    return A() if N == 1 else B()"
    )
    rig.open()
    for i in range(3):
        rig.host.attach(i, "guard")
    data = rig.host.snapshot()
    rig.edit()
    assert [rig.host.ask(i, "x") for i in range(3)] == list("abb")
    rig.open().restore(data)
    assert [rig.host.ask(i, "x") for i in range(3)] == list("abb")
