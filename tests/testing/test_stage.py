import subprocess
import sys
from collections.abc import Awaitable
from unittest.mock import call

import pytest

from hotcue import GameAPI, Ref
from hotcue_host.errors import HotcueError
from hotcue_host.testing.stage import Faulted, Stage

SOURCE = """
class Guard:
    step = 1

    def Initialize(self, api):
        self.api, self.total = api, 0

    def Run(self, dt):
        self.total += self.step

    def OnEvent(self, event):
        if event.name == "talk":
            self.api.start(self.talk())
        elif event.name == "go":
            return event.do(self.api)

    async def talk(self):
        self.api.emit("heard", answer=await self.api.choose("Well?"))
        self.api.emit("heard", answer=await self.api.listen())

def CreateInstance():
    return Guard()
"""

DRIFT = """
from hotcue import Crowd, batch

class Drift:
    def Initialize(self, api):
        self.api, self.crowd = api, Crowd.of(api)

    def Run(self):
        self.crowd.x += 1
        self.api.move(len(self.crowd))

@batch(x=0.0)
def CreateInstance():
    return Drift()
"""


class Body(GameAPI):
    RANGE = 12

    def __init__(self, sprite):
        self.team = sprite.team

    @property
    def health(self) -> float: ...
    def position(self) -> tuple[float, float]: ...
    def spawn(self, kind: "OnlyForTypeCheckers") -> Ref: ...  # noqa: F821
    def choose(self, question) -> "Awaitable[str]": ...
    async def listen(self) -> int: ...
    @staticmethod
    def clamp(value): ...

    def move(self, dx, dy=0):
        raise SystemError("the game's code ran")


@pytest.fixture
def stage(tmp_path):
    (tmp_path / "guard.py").write_text(SOURCE)
    with Stage(tmp_path, game="castle", api=Body, mods=[tmp_path]) as stage:
        yield stage


def test_answers_zeros_and_the_record(stage):
    guard = stage("guard", answers={"team": "red", "clamp": lambda value: value // 2})

    def do(api):
        api.move(1, dy=2)
        return (
            api.team,
            api.health,
            api.RANGE,
            api.position(),
            api.clamp(8),
            isinstance(api.spawn("rat"), Ref),
        )

    assert guard.ask("go", do=do) == ("red", 0.0, 12, (0.0, 0.0), 4, True)
    assert guard.calls == [call.move(1, dy=2), call.position(), call.clamp(8), call.spawn("rat")]
    guard.api.move.assert_called_once_with(dx=1, dy=2)
    with pytest.raises(HotcueError, match="Did you mean 'position'"):
        stage("guard", answers={"postion": 1})


@pytest.mark.parametrize(
    ("do", "words"),
    [
        (lambda api: api.move(), "missing a required argument: 'dx'"),
        (lambda api: api.move(1, speed=2), "speed"),
        (lambda api: api.fly(), "fly"),
    ],
)
def test_a_call_that_the_game_would_refuse_fails_the_test(stage, do, words):
    guard = stage("guard")
    with pytest.raises(Faulted, match=words):
        guard.send("go", do=do)
    assert guard.calls == []


def test_a_missing_answer_is_pointed_out(stage):
    with pytest.raises(Faulted, match=r"answers=\{'clamp': \.\.\.\}"):
        stage("guard").send("go", do=lambda api: api.clamp(1) + 1)


def test_each_play_of_a_batch_behavior_adds_a_member(stage, tmp_path):
    (tmp_path / "drift.py").write_text(DRIFT)
    stage.host.reload()
    first, second = stage("drift", x=1.0), stage("drift", x=5.0)
    first.frames(2)
    assert (first.handle.owner.x, second.handle.owner.x) == (3.0, 7.0)
    assert second.calls == [call.move(2), call.move(2)]


def test_awaited_answers(stage):
    guard = stage("guard", answers={"choose": "yes", "listen": 3})
    guard.send("talk")
    guard.frames(3)
    assert guard.api.emit.call_args_list == [call("heard", answer="yes"), call("heard", answer=3)]


def test_edits_add_up_and_leave_the_file_alone(stage, tmp_path):
    guard = stage("guard")
    guard.seconds(1)
    guard.edit("step = 1", "step = 10")
    guard.edit("+= self.step", "+= 2 * self.step")
    guard.frames(1)
    assert guard.instance.total == 80
    with pytest.raises(Faulted, match=r"guard\.py"):
        guard.edit("step = 10", "step = ")
    with pytest.raises(HotcueError, match="is here 0 times"):
        guard.edit("no such text", "")
    assert (tmp_path / "guard.py").read_text() == SOURCE


def test_a_behavior_that_cannot_load_fails_at_once(stage, tmp_path):
    (tmp_path / "guard.py").write_text("import nowhere\n" + SOURCE)
    with pytest.raises(Faulted, match="nowhere"):
        stage("guard")


def test_the_plugin_costs_other_projects_two_small_files():
    code = (
        "import sys, pytest; old = {*sys.modules}; import hotcue_host.testing; print(*{*sys.modules} - old)"
    )
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert sorted(imported) == ["hotcue_host", "hotcue_host.testing"]
