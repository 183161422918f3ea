import copy
import gc
import pickle
import subprocess
import sys
import threading
import weakref
from dataclasses import dataclass

import pytest

from hotcue import GameAPI
from hotcue_host import Host, HotcueError

TALKER = """
class Guard:
    tag = ""
    def Initialize(self, api):
        self.api = api
        api.say(f"init {api.owner}")
    def Run(self, dt):
        self.api.say(f"run {self.api.owner}{self.tag}")
    def OnEvent(self, event):
        self.api.say(f"{event.name} {self.api.owner}")
        if event.name == "quit":
            self.api.detach("quit")
        return getattr(event, "echo", None)
    def Shutdown(self, reason):
        self.api.say(f"{reason} {self.api.owner}")
"""
CLOCK = "class Guard:\n    def Run(self, dt): self.api.say(dt)"


def test_the_order_of_a_frame(rig):
    rig.write(TALKER.replace('""', '"!"'), "alarm.py")
    rig.start(TALKER)
    rig.host.attach(2, "alarm")
    rig.host.attach(3, "guard")
    rig.host.send(3, "quit")
    rig.host.emit("boom")
    assert rig.said == ["init 1", "init 2", "init 3"]
    assert rig.play() == ["quit 3", "boom 2", "boom 1", "run 2!", "run 1", "boom 3", "quit 3"]


def test_detach_delivers_what_was_sent_and_happens_once(rig):
    handle = rig.start(TALKER)
    rig.host.send(1, "hit")
    rig.host.detach(1, reason="died")
    rig.host.send(1, "late")
    rig.host.detach(handle)
    rig.play()
    assert rig.said == ["init 1", "hit 1", "died 1"]
    assert handle.state == "detached"


def test_attach_and_detach_inside_a_frame(rig):
    rig.start("""
        class Guard:
            def Run(self):
                self.api.say(self.api.owner)
                if self.api.owner == 1 and self.api.time == 1:
                    self.api.game.host.detach(2)
                    self.api.game.host.attach(4, "guard")
    """)
    rig.host.attach(2, "guard"), rig.host.attach(3, "guard")
    assert rig.play(2) == [1, 3, 1, 3, 4]


def test_ask_gives_the_first_answer_at_once(rig):
    rig.start(TALKER)
    assert (rig.host.ask(1, "ping", echo=0), rig.host.ask(1, "ping"), rig.host.ask(9, "ping")) == (
        0,
        None,
        None,
    )


def test_a_filter_keeps_other_events_away(rig):
    rig.start("""
        from hotcue import listens
        class Guard:
            @listens("«hit|boom»")
            def OnEvent(self, event): self.api.say(event.name)
    """)
    for heard in ("hit", "boom"):
        rig.host.emit("hit"), rig.host.emit("boom"), rig.host.send(1, "hit"), rig.host.send(1, "boom")
        assert rig.play() == [heard, heard]
        rig.swap()


def test_a_run_of_like_sends_heeds_each_owner_as_it_is_then(rig):
    rig.write("""
        from hotcue import listens
        class Guard:
            @listens("hit")
            def OnEvent(self, event):
                self.api.say((self.api.owner, 6 // event.damage))
    """)
    host = rig.open()
    handles = [host.attach(owner, "guard") for owner in range(6)]
    rig.play()
    handles[1].suspend()
    host.attach(2, "guard")
    for owner in range(6):
        host.send(owner, "hit", damage=0 if owner == 4 else 2)
        host.send(owner, "miss" if owner == 5 else "hit", damage=6)
    assert rig.play() == [(0, 3), (0, 1), (2, 3), (2, 3), (2, 1), (2, 1), (3, 3), (3, 1), (5, 3)]
    assert [handle.state for handle in handles[3:]] == ["running", "parked", "running"]


def test_an_event_that_is_kept_stays_as_it_was(rig):
    rig.start("class Guard:\n    def OnEvent(self, event): event.n % 2 and self.api.say(event)")
    for n in range(5):
        rig.host.send(1, f"e{n}", n=n, name="its own")
    assert [(each.name, each.payload) for each in rig.play()] == [
        (f"e{n}", {"n": n, "name": "its own"}) for n in (1, 3)
    ]


def test_time(rig):
    rig.start(CLOCK, max_dt=0.25)
    host = rig.host
    host.tick(0.1), host.tick(9), host.tick()
    host.time_scale = 2
    host.tick(0.1)
    host.paused = True
    host.tick(0.1), host.step(0.5)
    assert rig.said == [0.1, 0.25, 1.0, 0.2, 0.5]
    assert (host.time, host.frame) == (pytest.approx(2.05), 5)
    assert host.timings()["guard"] > 0


def test_fixed_step(rig):
    rig.start(CLOCK, fixed_step=0.1)
    assert [len(rig.play(dt=dt)) for dt in (0.05, 0.05, 0.35, 0.05)] == [0, 1, 3, 1]


def test_one_owner_takes_a_turn_alone(rig):
    rig.start("""
        class Guard:
            def Initialize(self, api):
                self.api = api
                api.after(2, api.say, ("timer", api.owner))
            def Run(self): self.api.say(self.api.owner)
    """)
    rig.host.attach(2, "guard")
    rig.host.tick_owner(2), rig.host.tick_owner(2), rig.host.tick_owner(1)
    assert rig.said == [2, ("timer", 2), 2, 1]


def test_a_suspended_behavior_waits_while_another_stands_in(rig):
    mind = rig.start(TALKER)
    mind.suspend()
    spell = rig.host.attach(1, "guard", tag="?")
    assert rig.play() == ["run 1?"]
    spell.detach(), mind.resume()
    assert rig.play() == ["run 1"]


def test_one_behavior_drives_a_formation(rig):
    rig.write(TALKER)
    rig.write(
        "class Guard:\n    ranks = ()\n    def Run(self):\n        for rank in self.ranks: self.api.send(rank, 'go')",
        "leader.py",
    )
    host = rig.open()
    host.attach(1, "guard"), host.attach(2, "guard")
    host.attach("wing", "leader", ranks=[host.ref(1), host.ref(2)])
    rig.play()
    host.detach(1)
    assert rig.play() == ["go 2", "run 2"]
    assert [bool(ref) for ref in host.handles("wing")[0].instance.ranks] == [False, True]


def test_randomness_follows_the_seed_and_each_instance_has_its_own(rig):
    rig.write("class Guard:\n    def Run(self): self.api.say(self.api.random.randrange(10**9))")

    def draws(seed, owners):
        for owner in owners:
            rig.open(seed=seed) if owner == 1 else None
            rig.host.attach(owner, "guard")
        return rig.play()

    assert draws(5, [1, 2]) == draws(5, [1, 2]) != draws(6, [1, 2])
    assert draws(5, [1]) == draws(5, [1, 2])[:1]


@dataclass(slots=True)
class Unhashable:
    hp: int = 1


def test_owners_are_told_apart_by_identity_never_written_to_and_let_go(rig):
    rig.write(TALKER)
    host, first, twin = rig.open(alive=lambda owner: owner.hp > 0), Unhashable(), Unhashable()
    host.attach(first, "guard", tag="a"), host.attach(twin, "guard", tag="b")
    assert pickle.loads(pickle.dumps(first)) == copy.deepcopy(first) == Unhashable()
    first.hp = 0
    assert rig.play() == ["run Unhashable(hp=1)b", "died Unhashable(hp=0)"]
    sprite = type("Sprite", (), {"hp": 1})()
    watcher = weakref.ref(sprite)
    host.attach(sprite, "guard"), host.tick(), host.detach(sprite)
    del sprite
    gc.collect()
    assert watcher() is None


def test_clear_keeps_what_it_is_told_to(rig):
    rig.start(TALKER)
    rig.host.attach(2, "guard")
    rig.host.clear(keep=[2])
    rig.play()
    assert rig.said[2:] == ["cleared 1", "run 2"]


def test_restart(rig):
    handle = rig.start(TALKER, params={"tag": "x"})
    first = handle.instance
    handle.restart()
    assert rig.said[1:] == ["restarted 1", "init 1"]
    assert rig.play() == ["run 1x"]
    assert handle.instance is not first


def test_tick_inside_a_frame_is_refused(rig):
    rig.start("class Guard:\n    def Run(self): self.api.game.host.tick()", frames=1)
    assert "cannot be called while a behavior runs" in rig.faults[0]


def test_two_hosts_have_their_own_mods_and_leave_nothing_behind(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "aid.py").write_text(f"NAME = {name!r}")
        source = "import aid\nclass G:\n    def OnEvent(self, event): return aid.NAME\nCreateInstance = G"
        (tmp_path / name / "guard.py").write_text(source)

    def traces():
        mods = {name for name in sys.modules if "guard" in name or name.endswith("aid")}
        return set(threading.enumerate()), mods, list(sys.path), list(sys.meta_path)

    Host("two", lambda owner: GameAPI()).close()  # Libraries add import hooks of their own.
    before = traces()
    with Host("two", lambda owner: GameAPI(), mods=[tmp_path / "a"]) as a:
        with Host("two", lambda owner: GameAPI(), mods=[tmp_path / "b"]) as b:
            a.attach(1, "guard"), b.attach(1, "guard")
            assert (a.ask(1, "who"), b.ask(1, "who")) == ("a", "b")
        assert a.ask(1, "who") == "a"
    assert traces() == before
    assert not list(tmp_path.rglob("__pycache__"))
    with pytest.raises(HotcueError, match="closed"):
        a.tick()


def test_a_game_with_its_own_objects_never_imports_numpy(rig, tmp_path):
    rig.write("class Guard:\n    def Run(self): pass")
    program = f"""
import sys, hotcue, hotcue_host
with hotcue_host.Host("rig", lambda owner: hotcue.GameAPI(), mods={str(rig.folder)!r}) as host:
    host.attach(1, "guard"), host.tick(), host.reload(), host.restore(host.snapshot())
print([name for name in ("numpy", "hotcue_host.world", "rich") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
