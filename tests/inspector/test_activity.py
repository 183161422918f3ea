import time

from hotcue_host.inspector import activity

SCENE = """\
from hotcue import wait

class Scene:
    over = False

    async def Run(self):
        await wait(60)
        self.over = True

def CreateInstance():
    return Scene()
"""
PATROL = SCENE.replace("await wait(60)", "while True: await wait(1)")


def test_pause_step_and_time_scale(game):
    game.post("time", paused=True, scale=0.5)
    game.host.tick(0.1)
    game.post("step", frames=3)
    assert game.get("state").items() >= {"frame": 3, "paused": True, "scale": 0.5}.items()
    assert game.refusal("time", scale=-1).startswith("400")


def test_rewind_is_there_only_if_the_game_has_it(game):
    assert "Host(rewind=True)" in game.refusal("rewind", seconds=2)


def test_rewinding_and_looping_keep_an_earlier_change(start):
    game = start(rewind=True)
    host = game.host
    step = host.recorded(lambda: host.tick(0.25))
    host.attach("north", "guard")
    step()
    game.run("find")
    game.run("set @1.guard.mood cross")
    for _ in range(7):
        step()
    game.post("rewind", seconds=1)
    assert (host.time, host.handles()[0].instance.mood) == (1, "cross")
    game.post("loop", seconds=0.5)
    for _ in range(9):
        step()
    assert game.get("state")["looping"] and host.time <= 1
    game.post("loop")
    assert not host.rewind.looping


def test_only_a_script_with_an_end_is_skipped(start):
    game = start({"mods/scene.py": SCENE, "mods/patrol.py": PATROL})
    scene, _ = game.host.attach("stage", "scene"), game.host.attach("stage", "patrol")
    game.host.tick(0.1)
    assert game.get("scenes")["scenes"] == [{"key": "@1", "label": "stage", "behavior": "scene"}]
    assert "never ends" in game.refusal("skip", key="@1", behavior="patrol")
    assert game.post("skip", key="@1", behavior="scene") == {"finished": True}
    assert scene.instance.over


def test_frame_time_is_charged_to_the_behavior_and_its_mod(start, monkeypatch):
    monkeypatch.setattr(activity, "SAMPLE", 0)
    slow = "import time\nclass S:\n    def Run(self): time.sleep(0.005)\ndef CreateInstance(): return S()\n"
    game = start({"mods/pack/sloth.py": slow})
    game.host.tick(0.1)
    game.host.attach("north", "sloth")
    game.host.tick(0.1)
    frames = game.get("frames", after=1)
    (sample,) = frames["samples"]
    assert sample["mean"] >= sample["behaviors"]["sloth"] >= 4
    assert frames["mods"] == {"sloth": "pack"}


def test_a_flood_of_one_event_does_not_hide_a_rare_one(game):
    game.host.attach("north", "guard")
    for step in range(5000):
        game.host.emit("noise", step=step)
    game.host.send("north", "secret", code=[1])
    game.host.tick(0.1)
    events = game.get("events")["events"]
    assert len(events) == 11
    assert (
        events[-1].items()
        >= {"name": "secret", "payload": "code=[1]", "to": {"key": "@1", "label": "north"}}.items()
    )
    assert game.get("events", after=events[-1]["number"])["events"] == []


def test_a_busy_game_is_heard_only_while_someone_reads(game):
    for _ in range(100):
        game.host.emit("noise")
    time.sleep(activity.SAMPLE)
    game.host.tick(0.1)
    assert not game.host.extensions.has("hotcue_event")
    assert game.get("events")["counts"] == {"noise": 100}
    assert game.host.extensions.has("hotcue_event")


def test_faults_and_swaps_keep_their_source(game):
    for name in ("north", "south"):
        game.host.attach(name, "guard")
    game.host.emit("trip")
    game.host.tick(0.1)
    game.write("mods/guard.py", "\n\n" + game.read("mods/guard.py").replace("/ 0", "/ 2"))
    game.host.reload()
    fault, swap = game.get("log")["log"]
    assert (fault["times"], fault["lines"][fault["line"] - fault["first"]].strip()) == (
        2,
        "return self.speed / 0",
    )
    assert swap["summary"].startswith("swapped guard")
    assert "/ 2" in game.get("source", file=swap["files"][0]["file"])["lines"][21]


def test_a_fault_that_was_rolled_back_leads_to_the_saved_line(game):
    game.host.attach("north", "guard")
    game.write("mods/guard.py", game.read("mods/guard.py").replace("speed * dt", "sped * dt"))
    game.host.reload()
    game.host.tick(0.1)
    _, fault, rollback = game.get("log")["log"]
    lines = game.get("source", file=fault["file"], running=fault["running"])["lines"]
    assert rollback["rolled_back"] and "self.sped" in lines[fault["line"] - 1]


def test_a_mod_is_switched_off_and_on(start):
    game = start({"mods/hard/data/actors/enemy.toml": "hp = 99\n"})
    enemy = game.host.world.spawn("enemy")
    game.post("mod", name="hard", on=False)
    assert enemy.hp == 10
    assert {mod["name"]: mod["off"] for mod in game.get("mods")["mods"]} == {
        "guard": None,
        "hard": "disabled in the mod list",
    }
    game.post("mod", name="hard", on=True)
    assert enemy.hp == 99
