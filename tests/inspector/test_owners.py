import gc
import weakref
from dataclasses import dataclass

import pytest


@dataclass
class Sprite:
    name: str
    x: float = 0.0
    y: float = 0.0


def by_name(rows):
    return {row["name"]: row for row in rows}


def wheres(row):
    return [origin["where"] for origin in row["origins"]]


def test_a_game_with_its_own_objects_gets_no_world(start):
    game = start(files={"mods/guard.py": "class G:\n    hp = 3\n\ndef CreateInstance():\n    return G()\n"})
    sprite = Sprite("north tower", 3.0, 4.0)
    game.host.attach(sprite, "guard")
    (found,) = game.get("owners")["owners"]
    assert found == {"key": "@1", "label": "north tower", "behaviors": {"guard": "running"}}
    assert by_name(game.get("owner", key="@1")["properties"])["x"]["value"] == 3.0
    assert game.get("plan")["things"] == [["@1", "north tower", 3.0, 4.0, None, None]]
    game.post("move", key="@1", x=8, y=9)
    game.post("set", address=["property", "@1", "name"], value="keep")
    assert sprite == Sprite("keep", 8.0, 9.0)
    assert game.get("levels") == {"levels": [], "prototypes": []}
    assert "world" not in vars(game.host)


def test_the_host_lists_each_owner_once_for_as_long_as_it_has_behaviors(game):
    host, before, sprite = game.host, game.host.owners(), Sprite("north")
    handles = [host.attach(sprite, "guard"), host.attach(sprite, "guard")]
    for handle in handles:
        assert [owner for owner in host.owners() if owner not in before] == [sprite]
        handle.detach()
    assert host.owners() == before


def test_it_keeps_no_owner_alive(game):
    sprite = Sprite("north")
    game.host.attach(sprite, "guard")
    game.host.send(sprite, "hello", by=sprite)
    game.host.tick(0.1)
    key = game.get("owners")["owners"][0]["key"]
    game.get("owner", key=key)
    game.post("set", address=["field", key, "guard", "speed"], value=5)
    game.host.detach(sprite)
    sprite = weakref.ref(sprite)
    gc.collect()
    assert sprite() is None
    assert "gone" in game.refusal("undo")


@pytest.mark.parametrize(
    ("words", "labels"),
    [
        ("", ["North", "7", "sentry", "crate"]),
        ("NOR", ["North"]),
        ("guard", ["North", "7", "sentry"]),
        ("running", ["7", "sentry"]),
        ("mood=calm hp=10", ["sentry"]),
        ("enemy", ["sentry"]),
        ("#2", ["crate"]),
        ("hp=3", ["crate"]),
        ("guard speed=60", ["7"]),
        ("suspended", ["North"]),
        ("nobody", []),
    ],
)
def test_search(game, words, labels):
    game.host.attach("North", "guard").suspend()
    game.host.attach(7, "guard", speed=60.0)
    game.host.world.spawn("sentry"), game.host.world.spawn("crate")
    found = game.get("owners", q=words)
    assert ([each["label"] for each in found["owners"]], found["total"]) == (labels, len(labels))


def test_pages_run_on_from_owners_into_100_000_entities(game):
    for name in "abc":
        game.host.attach(name, "guard")
    game.host.world.spawn_many("crate", 100_000)
    first, last = game.get("owners", start=2, count=2), game.get("owners", q="crate", start=99_999)
    assert (first["total"], [each["key"] for each in first["owners"]]) == (100_003, ["@1", "#1"])
    assert [each["key"] for each in last["owners"]] == ["#100000"]


def test_an_entity_with_its_origins_links_and_script(game):
    world = game.host.world
    sentry, crate = world.spawn("sentry", reach=2.0), world.spawn("crate")
    world.link(sentry, "guards", crate, timeout=5)
    game.host.handles(sentry)[0].instance.post = crate
    game.host.tick(0.25)
    sheet = game.get("owner", key="#1")
    properties, (guard,) = by_name(sheet["properties"]), sheet["behaviors"]
    assert wheres(properties["reach"]) == ["set on this one", "actors/enemy"]
    assert properties["hp"].items() >= {"value": 10, "min": 1, "max": 500, "doc": "Hits"}.items()
    assert (properties["hp"]["origins"][0]["line"], sheet["links"][0]["seconds"]) == (3, 4.75)
    assert [(link["kind"], link["way"]) for link in game.get("owner", key="#2")["links"]] == [
        ("guards", "from")
    ]

    fields = by_name(guard["fields"])
    assert list(fields) == ["speed", "mood", "walked", "post"]
    assert (wheres(fields["speed"]), fields["speed"]["origins"][0]["line"]) == (["default"], 7)
    assert (fields["walked"]["value"], wheres(fields["walked"])) == (10.0, ["set in play"])
    assert fields["post"]["link"] == {"key": "#2", "label": "crate"}
    (script,) = guard["scripts"]
    frame = script["stack"][-1]
    assert script["waiting_for"] == "the event 'alarm'"
    assert frame["lines"][frame["line"] - frame["first"]].strip() == 'await wait_for("alarm")'


def test_a_script_shows_the_code_that_runs_and_not_a_refused_edit(game):
    game.host.attach("north", "guard")
    game.host.tick(0.1)
    game.write("mods/guard.py", "def (\n\n" + game.read("mods/guard.py"))
    game.host.reload()
    key = game.get("owners")["owners"][0]["key"]
    frame = game.get("owner", key=key)["behaviors"][0]["scripts"][0]["stack"][0]
    assert "wait_for" in frame["lines"][frame["line"] - frame["first"]]


def test_two_of_one_behavior_are_told_apart(game):
    first, second = game.host.attach("north", "guard"), game.host.attach("north", "guard")
    key = game.get("owners")["owners"][0]["key"]
    game.post("behavior", key=key, behavior="guard:2", action="suspend")
    assert (first.state, second.state) == ("running", "suspended")
    assert "the action is" in game.refusal("behavior", key=key, behavior="guard", action="__init__")
