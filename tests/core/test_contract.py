"""A behavior is checked when it loads."""

import pytest

from hotcue import Event, tunable
from hotcue_host import HotcueError

RETURNS = "\ndef CreateInstance():\n    return Thing()\n"


@pytest.mark.parametrize(
    ("source", "line", "fix"),
    [
        ("class Thing:\n    def Run(self): pass\n", 1, "def CreateInstance(): return Thing()"),
        ("X = 1\ndef create_instance(): pass\n", 2, "Rename create_instance to CreateInstance"),
        ("class Thing: pass\ndef CreateInstance():\n    return Thing\n", 2, "Return an instance"),
        ("class Thing: pass\ndef CreateInstance():\n    Thing()\n", 2, "returned None"),
        ("def CreateInstance(a, b): pass\n", 1, "takes no arguments"),
        ("def CreateInstance(inner): pass\n", 1, "there is none"),
        ("class Thing:\n    def run(self, dt): pass" + RETURNS, 2, "Did you mean Run?"),
        ("class Thing:\n    def Rnu(self, dt): pass" + RETURNS, 2, "Did you mean Run?"),
        ("class Thing:\n    def update(self, dt): pass" + RETURNS, 2, "Did you mean Run?"),
        (
            "class Thing:\n    def Run(self): pass\n    def Initialise(self, api): pass" + RETURNS,
            3,
            "Initialize?",
        ),
        ("class Thing:\n    def on_event(self, event): pass" + RETURNS, 2, "Did you mean OnEvent?"),
        ("class Thing:\n    def Initialize(self): pass" + RETURNS, 2, "def Initialize(self, api)"),
        ("class Thing:\n    def Run(self, dt, more): pass" + RETURNS, 2, "def Run(self, dt)"),
        ("class Thing:\n    async def Run(self, dt): pass" + RETURNS, 2, "async def Run(self)"),
        ("class Thing:\n    async def OnEvent(self, event): pass" + RETURNS, 2, "api.start"),
        ("class Thing:\n    def Run(self): yield" + RETURNS, 2, "would never run"),
        ("class Thing: pass\nAPI_VERSION = '>=2'" + RETURNS, 2, "the game has 1.4"),
        ("class Thing:\n    def Run(self)" + RETURNS, 2, "SyntaxError"),
        ("\nimport sys\nsys.exit(3)\n", 3, "cannot exit the game"),
    ],
)
def test_a_mistake_names_file_line_and_fix_and_is_mended_by_an_edit(rig, source, line, fix):
    path = rig.folder / "guard.py"
    path.write_text(source)
    host = rig.open(api_version="1.4")
    handle = host.attach(1, "guard")
    rig.play(2)
    host.reload()
    (fault,) = rig.faults
    assert f"{path}, line {line}" in fault
    assert fix in fault
    assert handle.state == "parked"
    rig.write("class Guard:\n    def Run(self): self.api.say('mended')")
    host.reload()
    assert rig.play() == ["mended"]


def test_a_helper_that_the_behavior_calls_is_no_near_miss(rig):
    rig.start("class Guard:\n    def run(self): self.api.say(1)\n    def OnEvent(self, event): self.run()")
    assert not rig.faults


def test_unknown_names_raise_with_a_suggestion(rig):
    rig.start("class Guard:\n    speed = 1")
    with pytest.raises(HotcueError, match="Did you mean 'guard'"):
        rig.host.attach(2, "gaurd")
    with pytest.raises(HotcueError, match=r"guard\.py, line 1: .* Did you mean 'speed'"):
        rig.host.attach(2, "guard", sped=3)
    assert rig.host.handles(2) == []


def test_a_folder_mod_cannot_name_code_outside_itself(rig):
    rig.write(
        '[project]\nname="x"\nversion="1"\n[project.entry-points."hotcue.rig"]\nguard="os:getpid"',
        "x/pyproject.toml",
    )
    host = rig.open()
    try:
        assert host.attach(1, "guard").instance is None
    except HotcueError:
        assert host.catalog.problems
    assert "os" in rig.faults[0]


def test_tunables_are_plain_and_listed(rig):
    guard = rig.start(
        "from hotcue import tunable\nclass Guard:\n    speed = tunable(4.0, min=0, max=9, doc='Pace')"
    )
    assert type(guard.instance.speed) is float
    speed = rig.host.tunables("guard")["speed"]
    assert (speed.default, speed.max, speed.doc, speed.line) == (4.0, 9, "Pace", 3)
    with pytest.raises(ValueError, match="outside"):
        tunable(10, max=9)


def test_typed_events():
    class DoorOpened(Event):
        door: int
        loud: bool = False

    assert (DoorOpened(3).name, DoorOpened(3).payload) == ("door_opened", {"door": 3, "loud": False})
    with pytest.raises(TypeError, match="door, loud"):
        DoorOpened(dor=3)
