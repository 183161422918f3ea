import errno
import json
import os
import random
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from hotcue import GameAPI, next_frame, tween
from hotcue_host import Host, HotcueError

SAMPLE = Path(__file__).parent / "version_1"
SCENE = """
from hotcue import wait, wait_for, race, together, tween, until
COUNT, SEEN = 0, []
class Guard:
    made = 0
    def Initialize(self, api):
        self.api, self.x = api, 0
        api.say("init")
        api.after(2.5, self.beat, repeat=True)
        self.errand = api.start(self.listen())
    def beat(self):
        global COUNT
        COUNT += 1
        Guard.made += 1
        SEEN.append(COUNT)
        self.api.emit("beat", n=COUNT)
        self.api.say((COUNT, Guard.made, len(SEEN), self.api.random.randrange(99), self.api.time))
    async def listen(self):
        for _ in range(3):
            self.api.say((await wait_for("beat", 9)).n)
        return "heard"
    async def Run(self):
        try:
            for line in ["a", "b"]:
                await together(wait(1.5), tween(lambda x: setattr(self, "x", x), 0, 9, 2))
                self.api.say((line, self.x, self.api.owner))
            self.api.say(await race(wait(20), until(lambda: COUNT > 4)))
            self.api.say(await self.errand)
        finally:
            self.api.say("finally")
    def Shutdown(self): self.api.say("shutdown")
"""


def reopened(rig, **options):
    """Load into another host, after the next edit."""
    data = rig.host.snapshot()
    rig.edit(), rig.open()
    rig.host.restore(data, **options)
    return rig.host.handles()[0].instance


@pytest.mark.parametrize("same_host", [False, True])
@pytest.mark.parametrize("frame", range(11))
def test_play_goes_on_as_if_unbroken(rig, frame, same_host):
    rig.start(SCENE)
    rig.host.attach("two", "guard")
    rig.play(frame)
    data, rest = rig.host.snapshot(), rig.play(12 - frame)
    host = rig.host if same_host else rig.open(seed=99)
    rig.said.clear()
    host.restore(data)
    assert host.snapshot() == data
    rig.play(12 - frame)
    assert (rig.said, rig.faults) == (rest, [])


def test_the_version_1_sample_opens(rig):
    shutil.copy(SAMPLE / "guard.py.txt", rig.folder / "guard.py")
    rig.open().load(SAMPLE / "save.json")
    assert repr(rig.play(9)) == (SAMPLE / "rest.txt").read_text().strip()


class Walker(GameAPI):
    def __init__(self, steps):
        self._steps = steps

    async def walk(self, route):
        for step in route:
            self._steps.append(step)
            await next_frame()
        await tween(lambda share, last=route[-1]: share == 1 and self._note(last), 0, 1, 2)
        return "there"

    def _note(self, step):
        self._steps.append(step.upper())


def test_a_script_inside_the_games_own_coroutine(rig):
    rig.write("""
        class Guard:
            async def Run(self):
                self.said = await self.api.walk("abcd"), «1|2»
    """)
    steps = []
    with Host("rig", lambda owner: Walker(steps), mods=rig.folder, watch=False) as host:
        host.attach(1, "guard")
        for _ in range(3):
            host.tick()
            host.restore(host.snapshot())
        rig.host = host
        rig.edit()
        for _ in range(4):
            host.tick()
            host.restore(host.snapshot())
        assert (steps, host.handles()[0].instance.said, rig.faults) == (list("abcdD"), ("there", 2), [])


class TestEditedCode:
    def test_fields_and_variables_merge(self, rig):
        rig.start(
            """
            from dataclasses import dataclass
            PACE, COUNT, TABLE = «1|2», 0, dict(a=1«|, b=2»)
            @dataclass
            class Bag:
                gold: int
                «|keys: int = 3»
            class «Guard|Sentry»:
                def __init__(self):
                    self.hp, self.speed, self.tried = «10|20», «1|2», «3|4»
                def Initialize(self, api):
                    self.«pal|friend» = api.say("made") or []
                    «|self.home = api.owner»
                def Run(self):
                    global COUNT
                    COUNT += 1
                    TABLE["a"], self.hp, self.bag, self.call = 5, 9, Bag(1), lambda: «1|2»
                def look(self):
                    return PACE, COUNT, TABLE, self.hp, self.speed, self.tried, self.friend, self.home
            def CreateInstance(): return «Guard|Sentry»()
        """,
            frames=1,
            params={"tried": 3},
        )
        guard = reopened(rig)
        assert guard.look() == (2, 1, {"a": 5, "b": 2}, 9, 2, 3, [], 1)
        assert (guard.bag.keys, guard.call(), rig.said) == (3, 2, ["made"])

    def test_migrate_runs_only_on_changed_code(self, rig):
        rig.start("""
            class Guard:
                def __init__(self): self.«hp|health», self.runs = 10, 0
                def Migrate(self, old):
                    self.runs += 1
                    self.health = old.get("hp", self.health)
        """).instance.hp = 4
        assert vars(reopened(rig)).items() >= {"health": 4, "runs": 1}.items()
        assert reopened(rig).runs == 1

    LOST = """
        from hotcue import wait
        class Guard:
            async def Run(self):
                «self.api.say("old")
                await wait(2)
                self.api.say("end")|for n in range(2):
                    self.api.say(n)»
    """

    def test_a_script_goes_on_in_the_new_lines(self, rig):
        rig.start(
            "from hotcue import wait\nclass Guard:\n    async def Run(self):\n«|        self.api.say(0)\n»        await wait(2)\n        self.api.say(«1|2»)",
            frames=2,
        )
        reopened(rig)
        assert rig.play(2) == [2]

    def test_a_script_whose_place_is_gone_fails_the_load(self, rig):
        rig.start(self.LOST, frames=1)
        with pytest.raises(HotcueError, match=r"Guard\.Run, once line 5.*lost_scripts"):
            reopened(rig)

    @pytest.mark.parametrize(("choice", "said"), [("restart", [0, 1]), ("drop", [])])
    def test_or_is_restarted_or_dropped(self, rig, choice, said):
        rig.start(self.LOST, frames=1)
        reopened(rig, lost_scripts=choice)
        assert rig.play(3) == said

    def test_renamed_ids(self, rig):
        rig.start(
            "class «Gun|Rifle»: pass\nclass Guard:\n    def Run(self): self.gun = «Gun|Rifle»()", frames=1
        )
        data = rig.host.snapshot()
        rig.edit()
        (rig.folder / "guard.py").rename(rig.folder / "sentry.py")
        host = rig.open()
        with pytest.raises(HotcueError, match="the class Gun"):
            host.restore(data, renamed={"guard": "sentry"})
        host.restore(data, renamed={"guard": "sentry", "Gun": "Rifle"})
        assert [(each.name, type(each.instance.gun).__name__) for each in host.handles()] == [
            ("sentry", "Rifle")
        ]


def test_a_missing_mods_state_is_written_back_and_returns_with_it(rig):
    rig.write("class Guard:\n    pal = None", "other.py")
    guard = rig.start(SCENE).instance
    rig.host.attach(2, "other", pal=guard)
    rig.play(3)
    data, rest = rig.host.snapshot(), rig.play(9)
    (rig.folder / "guard.py").unlink()
    for _ in range(2):
        rig.open().restore(data)
        assert [handle.name for handle in rig.host.handles()] == ["other"]
        data = rig.host.snapshot()
    rig.write(SCENE)
    rig.open().restore(data)
    assert rig.host.handles(2)[0].instance.pal is rig.host.handles(1)[0].instance
    assert rig.play(9) == rest


LOUD = """
from hotcue import wait
SHOUTS = []
class Loud:
    def __init__(self, inner): self.inner, self.beats = inner, 0
    def Initialize(self, api):
        self.api = api
        self.inner.Initialize(api)
        api.say("loud")
        api.after(3, self.beat, repeat=True)
    def beat(self):
        self.beats += 1
        self.api.say(("beat", self.beats, self.inner.word))
    async def Run(self):
        for n in range(9):
            await wait(2)
            SHOUTS.append(n)
            self.api.say(tuple(SHOUTS))
def CreateInstance(inner): return Loud(inner)
"""
LISTENER = """
from hotcue import wait_for
class Guard:
    word = "halt"
    def Initialize(self, api): api.start(self.listen(api))
    async def listen(self, api): api.say((await wait_for("knock")).name)
"""


def test_two_loose_files_of_one_name_each_keep_their_own_state(rig, tmp_path):
    (over := tmp_path / "over").mkdir()
    (over / "guard.py").write_text(LOUD)
    rig.start(LISTENER, frames=4, mods=[rig.folder, over])
    data, rest = rig.host.snapshot(), rig.play(6)
    rig.open(mods=[rig.folder, over]).restore(data)
    assert rig.play(6) == rest


class TestAMissingWrapper:
    @pytest.fixture
    def loud(self, rig, tmp_path):
        """The wrapper's file, which is gone when the save is loaded."""
        (over := tmp_path / "over").mkdir()
        (file := over / "guard.py").write_text(LOUD)
        rig.start(LISTENER, frames=4, mods=[rig.folder, over])
        data, self.rest = rig.host.snapshot(), rig.play(6)
        file.unlink()
        rig.open(mods=[rig.folder, over]).restore(data)
        rig.said.clear()
        return file

    @pytest.mark.parametrize("saves_again", [False, True])
    def test_it_returns_in_play_where_it_left_off(self, rig, loud, saves_again):
        rig.play(7)
        if saves_again:
            rig.host.restore(rig.host.snapshot())
        (handle,) = rig.host.handles()
        loud.write_text(LOUD)
        rig.host.reload()
        rig.play(6)
        assert (rig.said, rig.faults, rig.host.handles()) == (self.rest, [], [handle])
        assert len(json.loads(rig.host.snapshot())["behaviors"]["guard"][0]["layers"]) == 2
        rig.host.emit("knock")
        assert "knock" in rig.play()

    def test_it_may_have_been_edited(self, rig, loud):
        edited = LOUD.replace("Loud", "Louder").replace("inner, 0", "inner, 0; self.pitch = 3")
        loud.write_text(edited)
        rig.host.reload()
        assert (rig.play(6), rig.host.handles()[0].instance.pitch, rig.faults) == (self.rest, 3, [])

    def test_one_that_its_state_does_not_fit_starts_afresh_and_says_so(self, rig, loud):
        loud.write_text(LOUD.replace("async def Run", "async def other"))
        rig.host.reload()
        assert (rig.play(3), len(rig.faults)) == ([("beat", 1, "halt")], 1)
        assert rig.said[0] == "loud"


@dataclass(eq=False)
class Sprite:
    name: str


class TestTheGamesOwn:
    def test_owners_go_by_keys(self, rig):
        rig.write("class Guard:\n    foe = None")
        host, sprites = rig.open(), {name: Sprite(name) for name in "ab"}
        old = host.attach(sprites["a"], "guard", foe=[host.ref(sprites["b"]), sprites["b"]])
        with pytest.raises(HotcueError, match="key="):
            host.snapshot()
        data = host.snapshot(key=lambda sprite: sprite.name)
        with pytest.raises(HotcueError, match="no owner with the key 'b'"):
            host.restore(data, owners={"a": sprites["a"]})
        assert host.handles() == [old]
        fresh = {name: Sprite(name) for name in "ab"}
        host.restore(data, owners=fresh)
        (new,) = host.handles(fresh["a"])
        assert (new.instance.foe, old.state) == ([host.ref(fresh["b"]), fresh["b"]], "detached")

    def test_registered_types_and_parts_share_one_graph(self, rig):
        rig.write("class Guard:\n    foe = None")
        level, loaded = [Sprite("a")], []
        for host in (first := rig.open(), rig.open()):
            host.saves.register(Sprite)
            host.saves.register(os.terminal_size, "size", list, os.terminal_size)
            host.saves.part("level", lambda: level, lambda state: lambda: loaded.extend(state))
        first.attach(level[0], "guard", foe=level[0])
        assert host.restore(first.snapshot(extra=os.terminal_size((1, 2)))).lines == 2
        assert host.handles(loaded[0])[0].instance.foe is loaded[0] is not level[0]

    def test_unsaved_fields_are_made_again(self, rig):
        rig.start("""
            import threading
            __unsaved__ = ["CACHE"]
            CACHE = {}
            class Guard:
                __unsaved__ = ["lock"]
                def Initialize(self, api):
                    self.lock = threading.Lock()
                    CACHE[1] = threading.Lock()
        """)
        assert not reopened(rig).lock.locked()


class TestWhatIsLeftOut:
    def test_an_object_that_hides_its_state_is_named_once(self, rig, caplog):
        rig.start("""
            import itertools, re, sys, threading
            __unsaved__ = ["LOCK"]
            LOCK, WORD, NAMES = threading.Lock(), re.compile("a"), {"orc": itertools.chain("ab")}
            class Guard:
                def take(self, gate=threading.Lock(), out=sys.stdout): pass
        """)
        rig.host.snapshot(), rig.host.snapshot()
        assert [message.partition(",")[0] for message in caplog.messages] == [
            "guard.NAMES holds a chain",
            "guard.Guard.take().gate holds a lock",
        ]

    def test_a_default_argument_that_cannot_be_saved_is_named(self, rig):
        rig.start(
            "class Guard:\n    def Run(self, dt, files=[]): files.append(__import__('io').StringIO())", 1
        )
        with pytest.raises(HotcueError, match=r"guard\.Guard\.Run\(\)\.files\[0\] is an open file"):
            rig.host.snapshot()

    def test_so_is_a_field_that_holds_a_random_variable_which_was_left_out(self, rig, caplog):
        rig.start("""
            import random, threading
            PAIR = [random.random(), threading.Lock()]
            class Guard: pass
        """)
        rig.host.snapshot()
        assert "guard.PAIR" in caplog.text
        rig.handle.instance.pair = sys.modules[type(rig.handle.instance).__module__].PAIR
        with pytest.raises(HotcueError, match=r"self\.pair\[1\] is a _thread.lock"):
            rig.host.snapshot()


class TestBadFiles:
    @pytest.mark.parametrize(
        ("spoil", "message"),
        [
            (lambda text: text[: len(text) // 2], "damaged or cut off"),
            (lambda text: "", "damaged or cut off"),
            (lambda text: "[" * 100_000, "not a Hotcue save|damaged"),
            (lambda text: '{"a": 1}', "not a Hotcue save"),
            (lambda text: text.replace('"version": 1', '"version": 2, "more": 0'), "newer.*Update the game"),
            (lambda text: text.replace('"rig"', '"other"'), "of the game 'other'"),
            (lambda text: text.replace('"guard/guard:Guard"', '"subprocess:Popen"'), "Popen"),
            (lambda text: text.replace('"name": "beat"', '"name": "__class__"'), "__class__"),
        ],
    )
    def test_each_gets_a_message_and_changes_nothing(self, rig, tmp_path, spoil, message):
        rig.start(SCENE, frames=3)
        rig.host.save(path := tmp_path / "slot.json")
        path.write_text(spoil(path.read_text()))
        rig.play(3)
        before = rig.host.snapshot()
        with pytest.raises(HotcueError, match=message) as refusal:
            rig.host.load(path)
        assert (refusal.value.file, rig.host.snapshot()) == (str(path), before)

    def test_an_oversized_file_is_not_read(self, rig, tmp_path):
        with (tmp_path / "slot").open("wb") as stream:
            stream.truncate(300 * 2**20)
        with pytest.raises(HotcueError, match="too large"):
            rig.open().load(tmp_path / "slot")

    @pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
    def test_as_notepad_saves_it(self, rig, tmp_path, encoding):
        rig.start(SCENE, frames=3)
        rig.host.save(path := tmp_path / "slot.json")
        before = rig.host.snapshot()
        path.write_text(path.read_text(), encoding, newline="\r\n")
        rig.host.load(path)
        assert rig.host.snapshot() == before

    def test_any_one_wrong_value_loads_or_is_refused_whole(self, rig):
        rig.start(SCENE, frames=3)
        data, chance = rig.host.snapshot(), random.Random(1)

        def places(node):
            for key, item in enumerate(node) if isinstance(node, list) else node.items():
                yield node, key
                if isinstance(item, list | dict):
                    yield from places(item)

        for _ in range(300):
            tree = json.loads(data)
            node, key = chance.choice(list(places(tree)))
            node[key] = chance.choice([None, -1, "x", [], {}, {"$": 0}, {"$": "x"}, 1e300, ["$", 999]])
            try:
                rig.host.restore(json.dumps(tree))
            except HotcueError:
                assert rig.host.snapshot() == data
            else:
                rig.play(2)
                rig.host.restore(data)


class TestWriting:
    def test_a_full_disk_leaves_the_earlier_save(self, rig, tmp_path):
        resource = pytest.importorskip("resource")
        rig.start(SCENE)
        rig.host.save(path := tmp_path / "slots" / "one.json")
        earlier, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
        rig.play(3)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            with pytest.raises(OSError, match=str(errno.EFBIG)):
                rig.host.save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (path.read_bytes(), list(path.parent.iterdir())) == (earlier, [path])

    @pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks, to be quick")
    def test_200_kills_in_mid_save_leave_a_whole_save(self, rig, tmp_path):
        rig.write("class Guard:\n    load = ''")
        program = f"""
import os, random, signal, time, hotcue, hotcue_host
host = hotcue_host.Host("rig", lambda owner: hotcue.GameAPI(), mods={str(rig.folder)!r}, watch=False, watchdog=None)
host.attach(1, "guard", load="x" * 300_000)
host.save("slot")
for kill in range(200):
    if not (child := os.fork()):
        while True:
            host.tick(), host.save("slot")
    while not os.path.exists(f".slot.{{child}}.tmp"):
        pass
    time.sleep(random.Random(kill).random() / 1000)
    os.kill(child, signal.SIGKILL), os.waitpid(child, 0)
    host.load("slot")
    assert len(host.handles()[0].instance.load) == 300_000
host.save("slot")
"""
        subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
        assert sorted(path.name for path in tmp_path.iterdir()) == ["mods", "slot"]
