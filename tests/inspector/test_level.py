from types import SimpleNamespace

import pytest

YARD = "levels/yard"
OBJECTS = ["data", "levels", "yard", "objects"]
MAP = """<map width="10" height="10" tilewidth="16" tileheight="16">
 <objectgroup name="things">
  <object id="1" type="pillar" x="10" y="10" width="20" height="20"/>
  <object id="2" type="crate" x="50" y="60"><point/></object>
 </objectgroup>
</map>
"""


def objects(game, id="yard"):
    return sorted((each["type"], each["x"], each["y"]) for each in game.host.data["levels", id]["objects"])


def entities(game):
    return [(each.prototype, each.x, each.y) for each in game.host.world]


def test_editing_reaches_the_game_and_the_level_and_is_undone(game):
    game.host.world.spawn("crate", x=100.0, y=50.0, hp=2)
    states = [(entities(game), objects(game))]
    for call, body in [
        ("spawn", {"prototype": "sentry", "x": 1, "y": 2}),
        ("move", {"key": "#2", "x": 5, "y": 6}),
        ("move", {"key": "#1", "x": 7, "y": 8}),
        ("delete", {"key": "#1"}),
    ]:
        game.post(call, level=YARD, **body)
        states.append((entities(game), objects(game)))
    assert states[3] == ([("crate", 7, 8), ("sentry", 5, 6)],) * 2
    assert states[4] == ([("sentry", 5, 6)],) * 2
    for call, expected in [
        *(("undo", each) for each in states[-2::-1]),
        *(("redo", each) for each in states[1:]),
    ]:
        game.post(call)
        assert (sorted(entities(game)), objects(game)) == expected
        assert all(crate.hp == 2 for crate in game.host.world.query(prototype="crate"))


def test_saving_keeps_the_comments(game):
    game.post("move", index=0, x=110, y=50, level=YARD)
    game.post("spawn", prototype="sentry", x=1, y=2, level=YARD)
    before = game.read("data/levels/yard.toml")
    game.post("save", address=OBJECTS)
    assert game.read("data/levels/yard.toml").startswith(before.replace("100.0", "110.0"))
    assert (objects(game), game.host.data.overrides()) == ([("crate", 110, 50), ("sentry", 1, 2)], {})


def test_a_tiled_map_is_patched_and_still_follows_its_own_edits(start):
    game = start({"data/levels/pit.tmx": MAP})
    for x in (40, 70):
        game.post(
            "move",
            index=[each["id"] for each in game.get("floor", level="levels/pit")["objects"]].index(1),
            x=x,
            y=20,
            level="levels/pit",
        )
        game.post("spawn", prototype="sentry", x=x, y=2, level="levels/pit")
        game.post("save", address=["data", "levels", "pit", "objects"])
    assert game.read("data/levels/pit.tmx") == MAP
    game.write("data/levels/pit.tmx", MAP.replace('x="50"', 'x="55"'))
    game.host.reload()
    assert objects(game, "pit") == [
        ("crate", 55, 60),
        ("pillar", 60, 10),
        ("sentry", 40, 2),
        ("sentry", 70, 2),
    ]


def test_what_came_about_in_play_is_saved_only_once_it_is_added(game):
    game.host.world.spawn("sentry", x=0.0, y=0.0)
    game.post("move", key="#1", x=3, y=4, level=YARD)
    assert (entities(game), objects(game)) == ([("sentry", 3, 4)], [("crate", 100, 50)])
    game.post("keep", key="#1", level=YARD)
    assert objects(game) == [("crate", 100, 50), ("sentry", 3, 4)]
    assert "already" in game.refusal("keep", key="#1", level=YARD)


def test_a_new_level_holds_what_was_placed(game):
    game.post("spawn", prototype="crate", x=1, y=2)
    game.post("move", key="#1", x=3, y=4)
    assert "not a name" in game.refusal("level", id="../cellar")
    assert game.post("level", id="cellar")["level"] == "levels/cellar"
    assert objects(game, "cellar") == [("crate", 3, 4)]


def test_a_child_is_moved_to_where_it_is_dropped(game):
    world = game.host.world
    world.set_parent(child := world.spawn(x=1.0, y=0.0), world.spawn(x=10.0, y=0.0, angle=90))
    game.post("move", key="#1", x=20, y=5)
    assert game.get("plan")["things"][0][2:4] == pytest.approx([20, 5]) == world.transform(child)[:2]


def test_an_edit_that_the_game_refuses_leaves_nothing(game):
    def refuse(name, x, y):
        raise ValueError("not on water")

    game.host.inspector.place_with(refuse)
    assert "not on water" in game.refusal("spawn", prototype="crate", x=0, y=0, level=YARD)
    assert (game.host.data.overrides(), game.get("state")["undo"]) == ({}, None)


def test_a_game_places_its_own_objects(game):
    def spawn(name, x, y):
        game.host.attach(made := SimpleNamespace(name=name, x=x, y=y), "guard")
        return made

    game.host.inspector.place_with(spawn, prototypes=lambda: ["knight"], destroy=game.host.detach)
    key = game.post("spawn", prototype="knight", x=1, y=2, level=YARD)["key"]
    game.post("delete", key=key, level=YARD)
    assert game.host.handles() == []
    game.post("undo")
    assert [thing[1:4] for thing in game.get("plan")["things"]] == [["knight", 1, 2]]
    assert "world" not in vars(game.host)
