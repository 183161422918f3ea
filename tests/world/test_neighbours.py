import numpy as np
import pytest

from hotcue_host.errors import HotcueError
from hotcue_host.world import neighbours
from hotcue_host.world.nearest import nearest

RNG = np.random.default_rng(1)
LAYOUTS = {
    "empty": np.zeros((0, 2)),
    "one": np.ones((1, 2)),
    "uniform": RNG.uniform(-50, 50, (500, 2)),
    "clustered": RNG.uniform(-500, 500, (4, 2)).repeat(120, 0) + RNG.normal(0, 2, (480, 2)),
    "coincident": np.ones((300, 2)),
    "lattice": np.indices((15, 15)).reshape(2, -1).T * 5.0,
    "line": np.stack([np.zeros(200), RNG.uniform(0, 90, 200)], 1),
    "far-flung": np.vstack([RNG.uniform(0, 30, (200, 2)), [[1e30, -1e30], [1e30, -1e30], [-3e38, 3e38]]]),
    "not finite": np.vstack([RNG.uniform(0, 30, (99, 2)), [[np.nan, 1], [np.inf, 1], [np.inf, 1]]]),
}


def all_distances(points):
    with np.errstate(invalid="ignore"):
        squares = ((points[:, None].astype(float) - points) ** 2).sum(2)
    return np.where(np.isnan(squares) | np.eye(len(points), dtype=bool), np.inf, squares)


@pytest.fixture(params=LAYOUTS)
def points(request):
    return LAYOUTS[request.param].astype(np.float32)


@pytest.mark.parametrize("radius", [0, 1e-9, 5, 40, np.inf])
def test_pairs_match_brute_force(points, radius):
    among = np.arange(len(points)) % 7 > 0
    first, second = neighbours.pairs(*points.T, radius, among)
    squares = all_distances(points)
    wanted = np.argwhere(np.triu((squares <= radius**2) & (squares < np.inf) & among & among[:, None]))
    found = np.sort(np.stack([first, second], 1))
    assert np.array_equal(found[np.lexsort(found.T[::-1])], wanted)


@pytest.mark.parametrize("every", [1, 3, 1000])
def test_nearest_matches_brute_force(points, every):
    among = np.arange(len(points)) % every == 0
    rows, distances = nearest(*points.T, among)
    squares = np.where(among, all_distances(points), np.inf)
    assert np.array_equal(distances, np.sqrt(squares.min(1, initial=np.inf)))
    assert np.array_equal(rows < 0, distances == np.inf)
    assert np.array_equal(np.sqrt(squares[rows >= 0, rows[rows >= 0]]), distances[rows >= 0])


def test_nearest_from_inside_a_ring():
    angles = RNG.uniform(0, 7, 3000)
    ring = np.arange(3000) % 2 == 0
    points = np.where(ring, 500, RNG.random(3000)) * np.stack([np.cos(angles), np.sin(angles)])
    assert np.array_equal(
        nearest(*points, ring)[0], np.where(ring, all_distances(points.T), np.inf).argmin(1)
    )


def test_too_many_pairs_are_refused_and_nearest_still_answers():
    pile = np.zeros(30_000, np.float32)
    with pytest.raises(HotcueError, match="smaller radius"):
        neighbours.pairs(pile, pile, 1)
    assert not nearest(pile, pile)[1].any()


@pytest.mark.parametrize("dense", ["true", "false"])
def test_near_and_nearest_match_brute_force(make, points, dense):
    kinds = f'["*".properties]\nx = {{ dense = {dense} }}\ny = {{ dense = {dense} }}\n'
    world = make({"_kinds.toml": kinds}).world
    teams = np.arange(len(points)) % 5
    entities = world.spawn_many(None, len(points), x=points[:, 0], y=points[:, 1], team=teams)
    ranked = sorted((d, e.id, e) for e in entities if (d := (e.x - 5) ** 2 + (e.y - 5) ** 2) < np.inf)
    assert world.near(5, 5, 25) == [entity for distance, _, entity in ranked if distance <= 625]
    team = [entity for *_, entity in ranked if entity.team == 3]
    assert world.near(5, 5, np.inf, team=3) == team
    assert world.nearest(5, 5, team=3, besides=next(iter(team), None)) is next(iter(team[1:]), None)
    assert world.nearest(5, 5, "wings") is None
