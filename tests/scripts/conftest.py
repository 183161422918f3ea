from textwrap import dedent, indent

import pytest

from hotcue import Action, next_frame
from tests.core.conftest import Api
from tests.core.conftest import rig as rig

TOP = """\
import asyncio, time
from contextlib import asynccontextmanager, contextmanager, suppress
from hotcue import *
"""


class Walk(Action):
    def __init__(self, api, steps):
        self.api, self.left = api, steps

    def update(self, dt):
        self.left -= dt
        return self.left <= 0 and self.skip()

    def skip(self):
        self.api.say("arrived")
        self.result = "there"
        return True

    def cancel(self):
        self.api.say("stopped")


class Choice(Action):
    def __init__(self, answers):
        self.answers = answers

    def update(self, dt):
        self.result = self.answers.pop() if self.answers else None
        return self.result is not None


class Stage(Api):
    """Has each kind of awaitable that a game can offer. The player answers by appending to `rig.held`."""

    def __init__(self, owner, rig):
        self.owner, self.game = owner, rig

    def say(self, words):
        self.game.said.append(words)

    def walk(self, steps):
        return Walk(self, steps)

    def run_to(self, steps) -> Walk:
        return Walk(self, steps)

    def choose(self):
        return Choice(self.game.held)

    async def fade(self, frames):
        try:
            for _ in range(frames):
                await next_frame()
            return "faded"
        finally:
            self.say("fade over")

    async def poll(self):
        while not self.game.held:
            await next_frame()
        return self.game.held.pop()


@pytest.fixture
def scene(rig, monkeypatch):
    """Starts a behavior from the lines of its `async def Run`, in which `api` and `say` are at hand."""
    monkeypatch.setattr("tests.core.conftest.Api", Stage)

    def start(run, methods="", top="", frames=0, **options):
        text = f"{TOP}{dedent(top)}\nclass Guard:\n    async def Run(self):\n"
        text += indent(f"api = self.api; say = api.say\n{dedent(run).strip(chr(10))}\n", " " * 8)
        return rig.start(text + indent(dedent(methods), " " * 4), frames, **options)

    return start


@pytest.fixture
def timeline(rig):
    """Plays on, and gives what is said in each frame that anything is, by the frame's number."""

    def play(frames):
        numbers = range(rig.host.frame + 1, rig.host.frame + 1 + frames)
        return {number: said for number in numbers if (said := rig.play())}

    return play
