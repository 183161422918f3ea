"""Ticks and events."""

from __future__ import annotations

import math
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hotcue import Event, GameAPI
from hotcue_host import Host

from .harness import Row, side_by_side

N, DT = 10_000, 1 / 60
EMPTY = "class Mind:\n    def Run(self, dt): pass\n"
CHASE = """
from math import hypot
class Mind:
    def Initialize(self, api): self.api = api
    def Run(self, dt):
        dx, dy = self.api.to_player()
        step = 40.0 * dt / (hypot(dx, dy) or 1.0)
        self.api.move(dx * step, dy * step)
"""
LUA_CHASE = """
function(apis)
  local list = {}
  for api in python.iter(apis) do list[#list + 1] = api end
  return function(dt)
    for _, api in ipairs(list) do
      local dx, dy = api.to_player()
      local step = 40.0 * dt / math.sqrt(dx * dx + dy * dy)
      api.move(dx * step, dy * step)
    end
  end
end
"""
HEAR = """
from hotcue import listens
class Mind:
    heard = 0
    @listens({name!r})
    def OnEvent(self, event): self.heard += 1
"""


class Body(GameAPI):
    def __init__(self, owner):
        self.x, self.y = float(owner), 9000.0

    def to_player(self):
        return -self.x, -self.y

    def move(self, dx, dy):
        self.x += dx
        self.y += dy


@contextmanager
def hosting(**sources: str) -> Iterator[Host]:
    """With every default: the watcher, the watchdog and fault containment are on."""
    with tempfile.TemporaryDirectory() as folder:
        for name, source in sources.items():
            Path(folder, f"{name}.py").write_text(source + "\nCreateInstance = Mind\n")
        with Host("bench", Body, mods=[folder]) as host:
            yield host
            assert not host.faults, host.faults


def minds(source: str, count: int, base: type = object) -> list:
    namespace: dict = {}
    exec(source, namespace)
    cls = namespace["Mind"] if base is object else type("Mind", (namespace["Mind"], base), {})
    made = [cls() for _ in range(count)]
    for owner, mind in enumerate(made):
        getattr(mind, "Initialize", bool)(Body(owner))
    return made


def bare(instances: list, method: str = "Run"):
    calls = [getattr(mind, method) for mind in instances]

    def frame(dt=DT):
        for call in calls:
            call(dt)

    return frame


def ticks() -> Iterator[Row]:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import lupa
    import pygame
    from panda3d.core import AsyncTaskManager, PythonTask

    with hosting(mind=EMPTY) as host:
        for owner in range(N):
            host.attach(owner, "mind")
        group = pygame.sprite.Group(minds(EMPTY.replace("Run", "update"), N, pygame.sprite.Sprite))
        contenders = {"hotcue": lambda: host.tick(DT), "bare loop": bare(minds(EMPTY, N))}
        figures = side_by_side(contenders | {"pygame Group": lambda: group.update(DT)}, N, 200)
    yield Row("Tick 10,000 empty behaviors", "ns each", figures, {"bare loop": 1.25, "pygame Group": 1 / 3})

    with hosting(mind=CHASE) as host:
        ours = [host.attach(owner, "mind").instance for owner in range(N)]
        plain, tasks = minds(CHASE, N), AsyncTaskManager("bench")
        tasked = minds(CHASE.replace("self, dt", "self, task, dt=1 / 60") + "        return 1\n", N)
        for mind in tasked:
            tasks.add(PythonTask(mind.Run))
        bodies = [Body(owner) for owner in range(N)]
        lua = lupa.LuaRuntime(unpack_returned_tuples=True).eval(LUA_CHASE)(bodies)
        contenders = {"hotcue": lambda: host.tick(DT), "bare loop": bare(plain), "Panda3D": tasks.poll}
        moved = {"hotcue": ours, "bare loop": plain, "Panda3D": tasked}
        sums = {name: (lambda m=m: round(math.fsum(each.api.y for each in m))) for name, m in moved.items()}
        sums["Lua"] = lambda: round(math.fsum(body.y for body in bodies))
        figures = side_by_side(contenders | {"Lua": lambda: lua(DT)}, N, 60, sums)
    yield Row(
        "Tick 10,000 chasing behaviors",
        "ns each",
        figures,
        {"bare loop": 1.1, "Panda3D": 1 / 3, "Lua": 1 / 3},
    )

    with hosting(**{f"mind{number}": EMPTY for number in range(1000)}) as host:
        for owner in range(N):
            host.attach(owner, f"mind{owner % 1000}")
        figures = side_by_side({"hotcue": lambda: host.tick(DT), "bare loop": bare(minds(EMPTY, N))}, N, 100)
    yield Row("Tick 10,000 empty behaviors of 1,000 kinds", "ns each", figures)


def events() -> Iterator[Row]:
    import blinker
    import esper
    import pyee
    from pyglet.event import EventDispatcher

    source = HEAR.format(name="alarm")
    with hosting(mind=source, deaf=HEAR.format(name="other")) as host:
        ours = [host.attach(owner, "deaf" if owner % 10 else "mind").instance for owner in range(N)]
        everyone = {name: minds(source, N) for name in ("bare loop", "pyee", "esper", "blinker")}
        heard = {name: made[::10] for name, made in everyone.items()} | {"hotcue": ours}
        direct = bare(heard["bare loop"], "OnEvent")
        emitter, signal = pyee.EventEmitter(), blinker.Signal()
        for index in range(N // 10):
            emitter.on("alarm", heard["pyee"][index].OnEvent)
            esper.set_handler("alarm", heard["esper"][index].OnEvent)
            signal.connect(heard["blinker"][index].OnEvent)
        contenders = {
            "hotcue": lambda: ([host.emit("alarm", level=1) for _ in range(10)], host.tick(DT)),
            "bare loop": lambda: [direct(1) for _ in range(10)],
            "pyee": lambda: [emitter.emit("alarm", 1) for _ in range(10)],
            "esper": lambda: [esper.dispatch_event("alarm", 1) for _ in range(10)],
            "blinker": lambda: [signal.send(1) for _ in range(10)],
        }
        sums = {name: (lambda m=m: sum(each.heard for each in m)) for name, m in heard.items()}
        figures = side_by_side(contenders, N, 60, sums)
    yield Row("Broadcast to 1,000 listeners of 10,000", "ns a listener", figures, {"pyee": 1 / 3})

    class Dispatcher(EventDispatcher):
        event_types = ("alarm",)

    with hosting(mind=source) as host:
        ours = [host.attach(owner, "mind").instance for owner in range(N)]
        heard = {name: minds(source, N) for name in ("pyglet", "esper", "pyee")} | {"hotcue": ours}
        dispatchers, emitters = [Dispatcher() for _ in range(N)], [pyee.EventEmitter() for _ in range(N)]
        names = [f"alarm {owner}" for owner in range(N)]
        for owner in range(N):
            dispatchers[owner].set_handler("alarm", heard["pyglet"][owner].OnEvent)
            esper.set_handler(names[owner], heard["esper"][owner].OnEvent)
            emitters[owner].on("alarm", heard["pyee"][owner].OnEvent)
        owners = range(N)
        contenders = {
            "hotcue": lambda: ([host.send(owner, "alarm", level=1) for owner in owners], host.tick(DT)),
            "pyglet": lambda: [dispatchers[owner].dispatch_event("alarm", 1) for owner in owners],
            "esper": lambda: [esper.dispatch_event(names[owner], 1) for owner in owners],
            "pyee": lambda: [emitters[owner].emit("alarm", 1) for owner in owners],
        }
        sums = {name: (lambda m=m: sum(each.heard for each in m)) for name, m in heard.items()}
        figures = side_by_side(contenders, N, 60, sums)
        event = Event("alarm", level=1)
        ready_made = contenders | {
            "hotcue": lambda: ([host.send(owner, event) for owner in owners], host.tick(DT))
        }
        made_before = side_by_side(ready_made, N, 60, sums)
    targets = {"pyglet": 1.0, "esper": 0.5}
    yield Row("Send to one owner and deliver it, by name and keywords", "ns", figures, targets)
    yield Row("Send to one owner and deliver it, as a ready Event", "ns", made_before, targets)


def rows() -> Iterator[Row]:
    yield from ticks()
    yield from events()
