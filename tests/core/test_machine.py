"""Edits, good and broken, among ticks, attaches, detaches, events and saves, against a plain model."""

import tempfile
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from tests.core.conftest import Rig

SOURCE = """
import enum
{top}
TOTAL = 0
class Mood(enum.Enum):
    {moods}
    CALM = enum.auto()
class {name}:
    {slots}
    def __init__(self):
        self.sum, self.step, self.heard = 0, {step}, []
        {extra}
    def Initialize(self, api):
        self.api, self.mood, self.count = api, Mood.CALM, lambda: self.sum + {step}
        api.say(("Initialize", self.tag))
    def Run(self):
        global TOTAL
        {first}
        assert self.mood is Mood.CALM
        TOTAL += 1
        self.sum += self.step
    def OnEvent(self, event):
        if event.name == "report":
            return self.sum, self.step, self.heard, self.count(), TOTAL
        self.heard.append(event.n)
    def Shutdown(self):
        self.api.say(("Shutdown", self.tag))
def CreateInstance():
    return {name}()
"""
SLOTS = "__slots__ = 'sum step heard api mood count tag extra'.split()"
VERSIONS = st.fixed_dictionaries(
    {
        "step": st.integers(1, 4),
        "name": st.sampled_from(["Guard", "Sentry"]),
        "moods": st.sampled_from(["", "WARY = enum.auto()"]),
        "slots": st.sampled_from(["", SLOTS, SLOTS + " + ['more']"]),
        "extra": st.sampled_from(["", "self.extra = [self]"]),
    }
)
OWNERS = st.integers(1, 4)


@dataclass
class Model:
    tag: int
    given: int | None
    sum: int = 0
    heard: list = field(default_factory=list)
    queued: list = field(default_factory=list)


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.closing = ExitStack()
        self.rig = Rig(Path(self.closing.enter_context(tempfile.TemporaryDirectory())) / "mods", self.closing)
        self.live, self.attached, self.total = {}, 0, 0
        self.version = {"step": 1, "name": "Guard", "moods": "", "slots": "", "extra": ""}
        self.host = self.rig.open()
        self.write(self.version)
        assert self.host.check("guard") == []

    def write(self, version, top="", first=""):
        self.rig.write(SOURCE.format(top=top, first=first, **version))
        self.host.reload()

    @rule(version=VERSIONS)
    def edit(self, version):
        self.write(version)
        self.version = version

    @rule(version=VERSIONS, top=st.sampled_from(["(", "1 / 0", "import missing", "raise SystemExit"]))
    def broken_edit(self, version, top):
        self.write(version, top=top)

    @rule(version=VERSIONS)
    def edit_that_fails_in_play(self, version):
        if self.live:
            self.write(version, first=f"[][{self.host.frame}]")
            self.host.tick()
            self.deliver()

    @rule(owner=OWNERS, step=st.none() | st.integers(1, 4))
    def attach(self, owner, step):
        if owner not in self.live:
            self.attached += 1
            self.host.attach(owner, "guard", tag=self.attached, **({"step": step} if step else {}))
            self.live[owner] = Model(self.attached, step)

    @rule(owner=OWNERS)
    def detach(self, owner):
        self.host.detach(owner)
        self.live.pop(owner, None)

    @rule(owner=OWNERS, n=st.integers())
    def send(self, owner, n):
        self.host.send(owner, "note", n=n)
        if owner in self.live:
            self.live[owner].queued.append(n)

    @rule()
    def tick(self):
        self.host.tick()
        self.deliver()
        for model in self.live.values():
            model.sum += model.given or self.version["step"]
        self.total += len(self.live)

    def deliver(self):
        for model in self.live.values():
            model.heard, model.queued = model.heard + model.queued, []

    @rule()
    def round_trip(self):
        self.host.restore(self.host.snapshot())

    @invariant()
    def no_state_is_lost(self):
        step = self.version["step"]
        for owner, model in self.live.items():
            expected = model.sum, model.given or step, model.heard, model.sum + step, self.total
            assert self.host.ask(owner, "report") == expected, self.rig.faults[-1:]

    def teardown(self):
        self.closing.close()
        calls = [(method, tag + 1) for method in ("Initialize", "Shutdown") for tag in range(self.attached)]
        assert Counter(self.rig.said) == Counter(calls)


TestMachine = seed(3)(Machine).TestCase
TestMachine.settings = settings(max_examples=15, stateful_step_count=30, deadline=None, database=None)
