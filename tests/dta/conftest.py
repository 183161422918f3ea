from contextlib import ExitStack
from pathlib import Path

import pytest

from hotcue import Action, GameAPI
from hotcue_host import Host, dta

DEFAULTS = {"mods": ["mods"], "watch": False, "raise_faults": True, "seed": 1}


@pytest.fixture
def run():
    return dta.Interpreter().run


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes `{path: text}` in a scratch folder, which is also the working one."""
    monkeypatch.chdir(tmp_path)

    def write(texts):
        for name, text in texts.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    return write


class Walk(Action):
    __hotcue_state__ = True

    def __init__(self, api, goal):
        self.api, self.goal = api, goal

    def update(self, dt):
        self.api.x = min(self.goal, self.api.x + dt)
        self.result = "arrived"
        return self.api.x == self.goal


class Body(GameAPI):
    x = 0.0

    def __init__(self, notes):
        self._notes = notes

    def note(self, *values):
        self._notes.append(values[0] if len(values) == 1 else values)

    def walk_to(self, goal):
        return Walk(self, goal)

    def near(self, goal):
        return self.x == goal


class Game:
    """A host with `mods/guard.dta` attached to the owner "a". A tick is one second."""

    def __init__(self, stack, members, options):
        self.notes = []
        api = type("Body", (Body,), members)
        host = Host("keep", lambda owner: api(self.notes), **options)
        self.host = stack.enter_context(host)

    def ticks(self, count=1):
        """What the scripts noted meanwhile, and before."""
        for _ in range(count):
            self.host.tick()
        notes, self.notes[:] = self.notes[:], []
        return notes

    def edit(self, old, new, file="mods/guard.dta"):
        text = Path(file).read_text()
        assert text.count(old) == 1
        Path(file).write_text(text.replace(old, new))
        self.host.reload()


@pytest.fixture
def game(files):
    """`game(text)` plays a behavior. `members` adds to the API; other keywords go to the host."""
    with ExitStack() as stack:

        def start(text=None, *, members=(), attach=True, **options):
            files({"mods/guard.dta": text} if text else {})
            started = Game(stack, dict(members), DEFAULTS | options)
            started.handle = started.host.attach("a", "guard") if attach else None
            return started

        yield start
