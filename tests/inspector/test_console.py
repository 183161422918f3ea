import pytest

BELL = '''\
def command_ring(times=1):
    """Ring the bell."""
    return "dong " * times

class Bell:
    pitch = 1

    def command_tune(self, pitch):
        self.pitch = pitch

def CreateInstance():
    return Bell()
'''


def test_spawn_set_and_send(game):
    assert game.run("spawn sentry 3 4 hp=7") == "#1 sentry"
    assert game.run('set #1.guard.mood "very cross"') == '#1.guard.mood = "very cross"'
    assert game.run("get #1.hp") == "7"
    assert game.run("why actors/sentry.hp").startswith("10  actors/enemy  ")
    assert game.run("find hp=7") == "#1 sentry  guard\n1 in all"
    game.host.tick(0.1)
    game.run("send #1 alarm where=[1, 2] by=#1 name=x")
    game.host.tick(0.1)
    assert game.run("get #1.guard.mood") == '"alarmed"'
    assert game.get("events")["events"][0]["payload"] == "where=[1, 2], by=<sentry 1>, name='x'"
    game.run("delete #1")
    assert len(game.host.world) == 0


def test_commands_of_the_game_of_a_mod_and_of_an_extension(start):
    game = start({"mods/bell.py": BELL})
    bell = game.host.attach("tower", "bell")

    @game.host.inspector.command
    def gold(amount):
        """Give the player gold."""
        return f"{amount + 1} gold"

    assert (game.run("gold 4"), game.run("ring times=2"), game.run("tune 3")) == (
        "5 gold",
        "dong dong ",
        "done by 1",
    )
    assert bell.instance.pitch == 3
    assert (game.run("{set $x 2}"), game.run("{+ $x 1}")) == ("2", "3")
    assert ["ring", "[times]", "Ring", "the", "bell."] in [
        line.split() for line in game.run("help").split("\n")
    ]
    game.write("mods/bell.py", BELL.replace("dong", "ding"))
    game.host.reload()
    assert game.run("ring") == "ding "


def test_a_command_that_exits_or_never_returns_does_not_stop_the_game(start):
    hostile = "def command_leave(): raise SystemExit(1)\ndef command_spin():\n    while True: pass\n"
    game = start({"mods/bell.py": hostile + BELL}, watchdog=0.1)
    bell = game.host.attach("tower", "bell")
    assert "SystemExit" in game.refusal("console", line="leave")
    assert "watchdog" in game.refusal("console", line="spin")
    game.host.tick(0.1)
    assert (bell.state, game.run("ring")) == ("running", "dong ")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("spwan crate", "Did you mean 'spawn'?"),
        ("spawn krate", "Did you mean 'crate'?"),
        ("set guard.speed", "Write: set name value"),
        ("set guard.speed [1", "not JSON"),
        ("send nobody hello", "no behavior is on 'nobody'"),
        ("get debug.nothing", "nothing sets"),
    ],
)
def test_mistakes(game, line, message):
    assert message in game.refusal("console", line=line)


def test_completion(game):
    game.host.world.spawn("sentry")
    expected = {
        "s": ["save", "send", "set", "spawn"],
        "set guard.s": ["guard.speed"],
        "get actors/c": ["actors/crate."],
        "get actors/enemy.r": ["actors/enemy.reach"],
        "why #1.guard.m": ["#1.guard.mood"],
        "spawn se": ["sentry"],
        "attach #1 g": ["guard"],
    }
    assert {line: game.get("complete", line=line)["words"] for line in expected} == expected
