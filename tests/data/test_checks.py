import pytest

from hotcue_host.data import check

GAME = {
    "game/_kinds.toml": 'gems.properties.icon.asset = "icons/{id}.png"',
    "game/foes/grunt.toml": 'speed = 1\nhealth = 2\ntags = []\nweapon = "laser"\nslot1 = 1',
    "game/foes/brute.toml": 'extends = "grunt"\nspeed = 2\nslot2 = 1',
    "game/weapons/laser.toml": "",
    "game/gems/ruby.toml": "",
    "game/icons/ruby.png": "",
    "one/foes/grunt.toml": 'speed = 5\ntags."$append" = ["a"]',
    "two/foes/grunt.toml": 'health = 5\ntags."$append" = ["b"]',
}


def test_good_data_has_no_problems(tree):
    assert check(tree.load(GAME, "one", "two")) == []


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        (
            "foes/grunt",
            "speed = 6",
            "two sets speed to 6, but one sets speed to 5 in /one/foes/grunt.toml, line 1",
        ),
        ("foes/grunt", 'speed."$delete" = true', "two deletes it, but one sets"),
        ("foes/grunt.more", "health = 6", "but two sets health to 5"),
        ("foes/grunt", "helth = 6", "'helth' may be misspelt. Did you mean 'health'?"),
        ("foes/new", 'extend = "grunt"', "Did you mean 'extends'?"),
        ("foes/grunt", 'weapon = "lazer"', "'weapons/lazer', which does not exist. Did you mean 'laser'?"),
        ("foes/brute", 'speed = "fast"', 'speed is the text "fast"'),
        ("foes/grunnt", "speed = 3", "this patches nothing. Did you mean 'grunt'?"),
        (
            "gems/ruby",
            'icon = "icons/rubby.png"',
            "there is no asset icons/rubby.png. Did you mean 'ruby.png'?",
        ),
    ],
)
def test_likely_mistakes(tree, file, text, message):
    (problem,) = check(tree.load(GAME | {f"two/{file}.toml": f"\n{text}"}, "one", "two"))
    assert (problem.severity, problem.mod) == ("warning", "two")
    assert tree.short(problem).startswith(f"two/{file}.toml, line {1 if 'grunnt' in file else 2}: ")
    assert message in tree.short(problem)


def test_all_errors_come_at_once(tree):
    bad = {"one/foes.toml": 'a.extends = "b"\nb.extends = "a"\nc.extends = "grnt"', "two/foes/d.json": "{"}
    problems = check(tree.open(GAME | bad, "one", "two"))
    assert [(each.severity, each.mod) for each in problems] == [("error", "two"), *[("error", "one")] * 2]
