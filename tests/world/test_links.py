import pytest

from hotcue_host.errors import HotcueError
from hotcue_host.world import World


@pytest.fixture
def world():
    return World()


def test_links_are_many_to_many_and_seen_from_both_ends(world):
    a, b, c = world.spawn_many(None, 3)
    world.link(a, "hates", b, why="noise")
    world.link(c, "hates", b)
    world.link(a, "hates", c)
    world.link(a, "owes", b, gold=1)
    world.link(a, "owes", b, gold=5)
    assert (world.targets(a, "hates"), world.sources(b, "hates")) == ([b, c], [a, c])
    assert [link.data for link in world.links(a, target=b)] == [{"why": "noise"}, {"gold": 5}]
    assert (world.unlink(a, "hates"), world.unlink(a, "hates")) == (2, 0)
    world.link(b, "admires", b)
    world.destroy(b)
    assert world.links() == []
    with pytest.raises(HotcueError, match="not a living entity"):
        world.link(a, "hates", b)


def test_a_link_times_out_unless_it_is_renewed(world):
    a, b, c = world.spawn_many(None, 3)
    world.link(a, "saw", b, timeout=1.0)
    world.link(a, "saw", c, timeout=0.5)
    world.link(a, "saw", c, timeout=2.0)
    for _ in range(59):
        world.step(1 / 60)
    assert world.targets(a, "saw") == [b, c]
    world.step(1 / 60)
    assert world.targets(a, "saw") == [c]


def test_transforms_compose_through_parents(world):
    sun, earth, moon = world.spawn(x=100, y=0, angle=90, scale=2), world.spawn(x=10), world.spawn(x=0, y=1)
    world.set_parent(earth, sun)
    world.set_parent(moon, earth)
    assert world.transform(moon) == pytest.approx((98, 20, 90, 2))
    assert world.nearest(98, 19) is moon
    for parent in (world.spawn(x=5, y=5, angle=30, scale=0.5), None):
        world.set_parent(moon, parent, keep_place=True)
        assert world.parent(moon) is parent
        assert world.transform(moon) == pytest.approx((98, 20, 90, 2))
    assert world.children(earth) == []


def test_a_deep_hierarchy_refuses_a_cycle_and_goes_with_its_root(world):
    chain = world.spawn_many(None, 3000, x=1.0)
    for parent, child in zip(chain, chain[1:], strict=False):  # noqa: RUF007
        world.set_parent(child, parent)
    for parent in (chain[-1], chain[0]):
        with pytest.raises(HotcueError, match="its own ancestor"):
            world.set_parent(chain[0], parent)
    assert world.transform(chain[-1]).x == 3000
    world.destroy(chain[1])
    assert list(world) == chain[:1]


def test_clear_keeps_a_child_in_its_place(world):
    cart, rider, hat = world.spawn(x=5.0), world.spawn(x=1.0), world.spawn()
    world.set_parent(rider, cart)
    world.set_parent(hat, rider)
    world.clear(keep=[rider])
    assert (list(world), rider.x) == ([rider, hat], 6.0)
