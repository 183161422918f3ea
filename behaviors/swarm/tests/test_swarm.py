from math import hypot

import numpy as np


def test_an_agent_settles_on_its_orbit_round_the_lure(play):
    swarm = play("swarm", x=900.0, y=0.0, orbit=100.0)
    swarm.host.tuning.set("swarm.swirl", 0.3)
    swarm.host.tuning.set("swarm.shyness", 0)
    swarm.host.emit("lure", x=500, y=50)
    swarm.seconds(10)
    agent = swarm.handle.owner
    assert 90 < hypot(agent.x - 500, agent.y - 50) < 115


def test_agents_leave_a_crowded_place(play):
    swarm = play("swarm")
    world = swarm.host.world
    for name in ("swirl", "pull"):
        swarm.host.tuning.set(f"swarm.{name}", 0)
    x, y = np.random.default_rng(0).normal(300, 10, (2, 2000))
    world.destroy(swarm.handle.owner)
    world.spawn_many("mote", 2000, x=x, y=y)
    swarm.host.emit("lure", x=0, y=0)
    swarm.seconds(1)
    assert world.crowd("swarm").x.std() > 20
