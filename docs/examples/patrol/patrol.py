"""Panda3D: a panda walks its round, and Space makes it jump. Edit mods/sentry.py while it is on its way.

`python patrol.py 600` plays that many frames with no window, and prints where the panda got to.
"""

import sys
from pathlib import Path

from direct.showbase.ShowBase import ShowBase
from panda3d.core import ClockObject, Point3

from hotcue import GameAPI, tween
from hotcue_host import Host


class Body(GameAPI):
    def __init__(self, node):
        self._node = node

    def set_height(self, height: float) -> None:
        self._node.set_z(height)

    def walk_to(self, x: float, y: float, speed: float = 4.0):
        """Await it. A tween, unlike an interval, pauses and skips with the host."""
        start, end = self._node.get_pos().xy, Point3(x, y, 0).xy
        self._node.heads_up(Point3(x, y, 0))
        return tween(self.set_position, tuple(start), tuple(end), (end - start).length() / speed)

    def set_position(self, at: tuple[float, float]) -> None:
        self._node.set_pos(*at, self._node.get_z())


def main(frames=None):
    base = ShowBase(windowType="none" if frames else "onscreen")
    panda = base.render.attach_new_node("panda")
    model = base.loader.load_model("models/panda")
    model.reparent_to(panda)
    model.set_pos_hpr_scale((0, 0, 0), (180, 0, 0), (0.3, 0.3, 0.3))

    # Each `find` gives a new NodePath for the same node, so the owner is the node's name.
    with Host(
        "patrol", lambda name: Body(base.render.find(name)), mods=[Path(__file__).parent / "mods"]
    ) as host:

        def tick(task):
            host.tick(base.clock.dt)
            return task.cont

        host.attach("panda", "sentry")
        base.task_mgr.add(tick, "hotcue")
        base.accept("space", host.send, ["panda", "startled"])
        if not frames:
            base.disable_mouse()
            base.camera.set_pos_hpr((0, -30, 18), (0, -29, 0))
            return base.run()
        base.clock.mode, base.clock.dt = ClockObject.M_non_real_time, 1 / 60
        for _ in range(frames):
            base.task_mgr.step()
        print(f"panda at ({panda.get_x():.0f}, {panda.get_y():.0f}), {len(host.faults)} faults")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
