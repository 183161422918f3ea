"""Edits to defaults inside values that play has changed, and to the classes of helper objects."""

import pytest

TREE = """
    class Seq:
        def __init__(self, *kids):
            self.kids, self.at = KIND(kids), 0
            for kid in kids:
                kid.parent = self
        def tick(self):
            self.kids[self.at].tick()
            self.at = (self.at + 1) % len(self.kids)
    class Say:
        def __init__(self, guard, word):
            self.guard, self.word, self.runs = guard, word, 0
        def tick(self):
            self.runs += 1
            self.guard.api.say(f"{self.word}{self.runs}")
    class Guard:
        def __init__(self):
            self.tree = Seq(Say(self, "a"), Seq(«Say(self, "b")|Say(self, "b"), Say(self, "c")|Say(self, "B"), Say(self, "c")»))
        def Run(self):
            self.tree.tick()
"""


@pytest.mark.parametrize("kind", ["list", "tuple"])
def test_a_tree_gains_nodes_and_keeps_the_state_of_the_rest(rig, kind):
    rig.start(TREE.replace("KIND", kind), frames=2)
    inner = rig.swap().tree.kids[1]
    assert rig.play(4) == ["a2", "b2", "a3", "c1"]
    assert [kid.parent is inner and kid.guard is rig.handle.instance for kid in inner.kids] == [True, True]
    rig.swap()
    assert [word[0] for word in rig.play(2)] == ["a", "B"] and "kept" not in rig.told


@pytest.mark.parametrize("home", ["self.arms", "ARMS"])
def test_a_table_of_tables_merges_at_each_depth_and_tells_of_what_it_keeps(rig, home):
    table = """{"gun": {"damage": «1|5|5», "heat": «0|0|9»«|, "range": 3|, "range": 3»}}"""
    source = """
        ARMS = TABLE
        class Guard:
            def __init__(self): self.arms = TABLE
            def Run(self):
                HOME["gun"]["heat"] += 1
                self.api.say(dict(HOME["gun"]))
    """
    rig.start(source.replace("TABLE", table).replace("HOME", home), frames=1)
    rig.swap()
    assert rig.play() == [{"damage": 5, "heat": 2, "range": 3}] and "ke" not in rig.told
    rig.swap()
    assert rig.play() == [{"damage": 5, "heat": 3, "range": 3}]
    assert "arms: set, and so kept" in rig.told or "ARMS keeps the value" in rig.told


def test_a_dict_of_the_game_deep_in_a_default_is_left_alone(rig):
    guard = rig.start("""
        class Guard:
            def __init__(self): self.notes = {"orders": {"go": «1|2, "stop": 0»}}
    """).instance
    guard.notes["orders"] = orders = {"hold": True}
    rig.swap()
    assert orders == {"hold": True} and "notes: set, and so kept" in rig.told


@pytest.mark.parametrize(
    ("default", "play"),
    [
        ('Item("fist", «1|9»)', 'self.held = Item("dagger", 1)'),
        ('[Item("bread", 1)«, Item("rope", 1)|»]', 'self.held[:] = self.held[1], Item("crown", 1)'),
        ('[Item("bread", «1|9»), Item("rope", 1)]', "self.held.reverse()"),
        ('[{"name": "bread", "size": «1|9»}]', 'self.held[0] = {"name": "crown", "size": 1}'),
        ('[{"hp": «1|9»}]', "self.held = self.api.game.party"),
        ('{"foe": {"hp": «1|9, "seen": 0»}}', 'self.held["foe"] = self.api.game.party[0]'),
        ('«Item|Other»("fist", 1)', "self.held.size += 1"),
    ],
)
def test_an_edit_does_not_land_on_what_play_has_put_in_the_place_of_a_default(rig, default, play):
    rig.party = [{"hp": 1, "name": "hero"}]
    source = """
        from dataclasses import dataclass
        @dataclass
        class Item:
            name: str
            size: int
        class Other(Item): pass
        class Guard:
            def __init__(self): self.held = DEFAULT
            def Run(self): PLAY
    """
    before = repr(rig.start(source.replace("DEFAULT", default).replace("PLAY", play), frames=1).instance.held)
    assert repr(rig.swap().held) == before and "held: set, and so kept" in rig.told


def test_a_value_inside_that_was_seen_to_be_set_stays_set(rig):
    rig.start("""
        class Guard:
            def __init__(self): self.stats = {"hp": «3|1|5», "age": 0}
            def Run(self): self.stats.update(hp=1, age=1)
    """, frames=1)  # fmt: skip
    rig.swap()
    assert rig.swap().stats == {"hp": 1, "age": 1}


@pytest.mark.parametrize(
    ("members", "names"), [("«|NEW = auto(); »CHASE", "NEW CHASE"), ("«CHASE|HUNT»", "HUNT")]
)
def test_a_table_follows_the_enum_of_its_keys(rig, members, names):
    guard = rig.start(f"""
        from enum import IntEnum, auto
        class State(IntEnum):
            IDLE = auto(); {members} = auto()
        class Guard:
            def __init__(self): self.time_in = dict.fromkeys(State, 0)
            def Run(self): self.time_in[max(State)] += 1
    """, frames=2).instance  # fmt: skip
    rig.swap()
    assert [key.name for key in guard.time_in] == ["IDLE", *names.split()]
    assert [*guard.time_in.values()][-1] == sum(guard.time_in.values()) == 2


def test_a_counted_field_and_a_new_parameter_do_not_keep_an_edit_from_a_helper(rig):
    rig.start("""
        import itertools
        IDS, ALL = itertools.count(), []
        class Gun:
            def __init__(self, guard, speed«|, kick=0»):
                self.guard, self.id, self.speed = guard, next(IDS), speed
                «|self.kick = kick»
        class Guard:
            def __init__(self):
                self.gun = Gun(self, «1|2, kick=3»)
                «|self.state = self.Run»
            def Run(self): ALL.append(self)
    """, frames=1)  # fmt: skip
    guard = rig.swap()
    assert vars(guard.gun) == {"guard": guard, "id": 0, "speed": 2, "kick": 3} and guard.state == guard.Run


def test_what_a_helper_took_from_a_changing_variable_is_no_constant(rig):
    rig.start("""
        wave = 0
        class Orc:
            count = 0
            def __init__(self):
                Orc.count += 1
                self.id, self.hp = Orc.count, 10 * wave
        class Guard:
            orcs = ()
            def Run(self):
                global wave
                wave += «1|2»
                self.orcs += (Orc(),)
    """, frames=2)  # fmt: skip
    assert [vars(orc) for orc in rig.swap().orcs] == [{"id": 1, "hp": 10}, {"id": 2, "hp": 20}]


def test_an_unrelated_variable_does_not_inherit_from_a_removed_one(rig):
    rig.start("""
        «greeted|GOD_MODE» = False
        class Guard:
            def Run(self):
                «global greeted; greeted = True|self.api.say(GOD_MODE)»
    """, frames=1)  # fmt: skip
    rig.swap()
    assert rig.play() == [False] and "greeted has a value from play" in rig.told


def test_a_blackboard_that_nodes_share_gains_keys_and_is_shared_with_new_nodes(rig):
    rig.start("""
        class Node:
            def __init__(self, board): self.board = board
        class Guard:
            def __init__(self):
                self.board = {"seen": 0«|, "heard": 0»}
                self.eyes = Node(self.board)
                «|self.ears = Node(self.board)»
            def Run(self): self.board["seen"] += 1
    """, frames=2)  # fmt: skip
    guard = rig.swap()
    assert guard.ears.board is guard.eyes.board is guard.board == {"seen": 2, "heard": 0}


def test_a_state_object_takes_edited_constants_and_keeps_what_play_assigns(rig):
    rig.start("""
        SIGHT = «10|20»
        class Chase:
            def __init__(self, guard, zeal=«1|2»):
                self.guard, self.speed, self.sight, self.zeal = guard, «1|5», SIGHT * 2, zeal
                self.timer = «3|4»
                «|self.api = guard.api»
            def wind(self): self.timer -= 1
        class Guard:
            state = None
            def Run(self): self.state = self.state or Chase(self)
    """, frames=1)  # fmt: skip
    guard = rig.swap()
    assert vars(guard.state) == {
        "guard": guard,
        "speed": 5,
        "sight": 40,
        "zeal": 1,
        "timer": 3,
        "api": guard.api,
    }
    assert "keep the timer that they have" in rig.told and "keep the zeal" in rig.told


def test_a_field_becomes_a_property_and_a_field_again(rig):
    rig.start("""
        class Health:
            def __init__(self): self.now = 10
            «|now = property(lambda self: self._now, lambda self, value: setattr(self, "_now", value))|»
        class Guard:
            def __init__(self): self.hp, self.health = 10, Health()
            «|hp = property(lambda self: self._hp, lambda self, value: setattr(self, "_hp", value))|»
            def Run(self):
                self.hp, self.health.now = self.hp - 1, self.health.now - 2
                self.api.say((self.hp, self.health.now))
    """, frames=1)  # fmt: skip
    rig.swap()
    assert rig.play() == [(8, 6)]
    rig.swap()
    assert rig.play() == [(7, 4)]


def test_a_field_becomes_a_method_and_has_its_value_after_a_rollback(rig):
    rig.start("""
        class Guard:
            def __init__(self): «self.alert = 0|pass»
            «|def alert(self): return "method"»
            def Run(self):
                «self.alert += 1; self.api.say(self.alert)|self.api.say(self.alert()); typo»
    """, frames=2)  # fmt: skip
    rig.swap()
    assert rig.play(2) == ["method", 3]


def test_renamed_variables_keep_their_values_and_a_registry_has_no_twins(rig):
    rig.write("MOVES = {}\ndef move(f):\n    MOVES[f.__name__] = f\n    return f\n", "moves.py")
    rig.start("""
        import moves
        «SEEN|KNOWN» = []
        @moves.move
        def «jab|poke»(): return 1
        class Guard:
            «speed|pace» = 1
            def Run(self):
                «SEEN|KNOWN».append(self.«speed|pace»)
                self.api.say((«SEEN|KNOWN»[:], list(moves.MOVES)))
    """, frames=1, params={"speed": 5})  # fmt: skip
    rig.swap()
    assert rig.play() == [([5, 1], ["poke"])]
    assert "KNOWN is taken for SEEN" in rig.told and "speed is no longer used" in rig.told


def test_default_arguments_and_enum_members_keep_what_play_gave_them(rig):
    rig.start("""
        from collections import deque
        from enum import Enum
        class Team(Enum):
            RED = 1
            def __init__(self, value): self.score, self.size = 0, «1|2»
        def note(value, last=deque([0], 3), *, counts={"calls": 0}):
            last.append(value)
            counts["calls"] += 1
            return list(last), counts["calls"]
        class Guard:
            def Run(self):
                Team.RED.score += 1
                self.api.say((*note(Team.RED.score), Team.RED.size))
    """, frames=1)  # fmt: skip
    rig.swap()
    assert rig.play() == [([0, 1, 2], 2, 2)]


def test_a_bound_method_follows_a_new_override(rig):
    rig.start("""
        class Enemy:
            def chase(self): return "base"
        class Guard(Enemy):
            state = None
            «|def chase(self): return "override"»
            def Run(self):
                self.state = self.state or self.chase
                self.api.say(self.state())
    """, frames=1)  # fmt: skip
    held = rig.handle.instance.chase
    rig.swap()
    assert rig.play() == ["override"]
    assert held() == "base" and "the game holds the method that Guard.chase overrides" in rig.told


def test_a_held_lambda_is_not_taken_for_one_added_beside_it(rig):
    rig.start("""
        class Guard:
            def Initialize(self, api):
                «|api.hold(lambda: "see")»
                api.hold(lambda: «"hit"|"hit!"»)
                api.hold(lambda: "die")
    """)
    rig.swap()
    assert [callback() for callback in rig.held] == ["hit!", "die"]


def test_overriding_run_and_on_event_is_no_news(rig):
    rig.start("""
        class Enemy:
            def Run(self): self.api.say("base")
            def OnEvent(self, event): pass
        class Guard(Enemy):
            «pass|def Run(self): self.api.say("override")»
            «|def OnEvent(self, event): pass»
    """, frames=1)  # fmt: skip
    rig.swap()
    assert rig.play() == ["override"] and not rig.host.swaps[-1].notes


def test_the_author_is_told_of_variables_in_a_class_that_play_has_made(rig):
    rig.start("""
        def make():
            class Shot:
                speed = «1|2»
            return Shot
        class Guard:
            def Run(self): self.shot = make()
    """, frames=1)  # fmt: skip
    rig.swap()
    assert "line 2: each Shot class that play has already made keeps its variables" in rig.told


def test_a_value_of_another_kind_that_play_has_set_stays(rig):
    guard = rig.start("""
        class Guard:
            def __init__(self): self.seen = «[]|{"a": {}}»
    """).instance
    guard.seen = {1}
    assert rig.swap().seen == {1} and "seen: set, and so kept" in rig.told


def test_a_table_keeps_keys_that_look_alike_and_the_order_that_play_gave_it(rig):
    rig.start("""
        from collections import OrderedDict
        THREAT = {}
        class Foe: pass
        class Guard:
            def __init__(self): self.recent = OrderedDict(a=1, b=«2|3»)
            def Run(self):
                self.api.say((len(THREAT), *self.recent.items()))
                THREAT[Foe()] = 1
                self.recent.move_to_end("a")
    """, frames=3)  # fmt: skip
    rig.swap()
    assert rig.play() == [(3, ("b", 3), ("a", 1))]


@pytest.mark.parametrize("made", ["[]", "deque()", "[Guard()]"])
@pytest.mark.parametrize("loads", [False, True])
def test_what_else_names_a_variable_that_play_has_filled_still_does(rig, made, loads):
    rig.start("""
        from collections import deque
        class Guard:
            def Run(self):
                LOG.append(1)
                self.api.say(SAME is LOG«| is CHANNELS["log"]»)
        LOG = MADE
        SAME = LOG
        «|CHANNELS = {"log": LOG}»
    """.replace("MADE", made), frames=1)  # fmt: skip
    rig.load_into_edit() if loads else rig.swap()
    assert rig.play() == [True]


@pytest.mark.parametrize(
    ("default", "show", "expected"),
    [
        ("Point(«1|2»)", "[0]", 2),
        ("Route([«1|2»])", "[0]", 2),
        ("Bag(«1|2»)", ".size", 2),
        ("{Foe(): 1, Foe(): «1|2»}", ".values().__len__()", 2),
        ("dict.fromkeys(range(«900|1100»))", ".__len__()", 1100),
    ],
)
def test_a_member_that_its_fields_or_keys_do_not_describe_is_merged_as_a_whole(rig, default, show, expected):
    rig.start("""
        from typing import NamedTuple
        class Point(NamedTuple): x: int
        class Route(list): pass
        class Foe: pass
        class Bag(dict):
            def __init__(self, size): self.size = size
        class Guard:
            def __init__(self): self.table = {"runs": 0, "it": DEFAULT}
            def Run(self):
                self.table["runs"] += 1
                self.api.say((self.table["runs"], self.table["it"]SHOW))
    """.replace("DEFAULT", default).replace("SHOW", show), frames=1)  # fmt: skip
    rig.swap()
    assert rig.play() == [(2, expected)]


@pytest.mark.parametrize("default", ["defaultdict(«list|set»)", "dict.fromkeys(range(«900|1100»))"])
def test_an_edit_that_no_member_shows_is_reported_as_kept(rig, default):
    rig.start("""
        from collections import defaultdict
        class Guard:
            def __init__(self): self.table = DEFAULT
            def Run(self): self.table[0] = 1
    """.replace("DEFAULT", default), frames=1)  # fmt: skip
    assert rig.swap().table[0] == 1 and "table: set, and so kept" in rig.told


@pytest.mark.parametrize(
    ("edited", "expected", "is_kept"),
    [
        ('Item("bomb", 5), Item("potion", 6), Item("rope", 1)', {"bomb": 5, "potion": 4, "rope": 1}, True),
        ('Item("rope", 2), Item("potion", 6)', {"rope": 2, "potion": 4}, True),
        ('Item("potion", 5)', {"potion": 4}, False),
        ('Item("rope", 1)', {"potion": 4, "rope": 1}, True),
        ('Drink("potion", 5), Item("rope", 1)', {"potion": 4, "rope": 1}, True),
        ('Item("bomb", 5), Item("axe", 1), Item("rope", 1)', {"potion": 4, "rope": 1}, True),
        ("", {"potion": 4, "rope": 1}, True),
    ],
)
def test_what_play_has_done_to_an_item_stays_with_that_item(rig, edited, expected, is_kept):
    rig.start("""
        class Item:
            def __init__(self, name, count): self.name, self.count = name, count
        class Drink(Item): pass
        class Guard:
            def __init__(self): self.bag = [«Item("potion", 5), Item("rope", 1)|EDITED»]
            def Run(self): self.bag[0].count -= 1
    """.replace("EDITED", edited), frames=1)  # fmt: skip
    assert [(item.name, item.count) for item in rig.swap().bag] == list(expected.items())
    assert ("kept" in rig.told) is is_kept


def test_a_setter_that_goes_and_comes_back_is_not_handed_an_old_value(rig):
    rig.start("""
        class Guard:
            def __init__(self): self._hp = 10
            hp = property(lambda self: self._hp«, print||, lambda self, hp: setattr(self, "_hp", hp)»)
            def Run(self): self._hp = self.hp - 1
    """, frames=1)  # fmt: skip
    rig.swap()
    rig.play()
    assert rig.swap().hp == 8


@pytest.mark.parametrize("line", ["self.«_hp|hp» = 10", "self.hp = «10|20»"])
@pytest.mark.parametrize("loads", [False, True])
def test_a_line_that_assigns_through_a_setter_does_not_undo_play(rig, line, loads):
    rig.start("""
        class Health:
            hp = property(lambda self: self._hp, lambda self, hp: setattr(self, "_hp", hp))
            def __init__(self): LINE
        class Guard:
            hp = Health.hp
            def Initialize(self, api):
                self.pet = api and Health()
                LINE
            def Run(self): self.hp, self.pet.hp = self.hp - 1, self.pet.hp - 1
    """.replace("LINE", line), frames=1)  # fmt: skip
    guard = rig.load_into_edit() if loads else rig.swap()
    assert (guard.hp, guard.pet.hp) == (9, 9) and "hp" not in vars(guard)


@pytest.mark.parametrize("loads", [False, True])
@pytest.mark.parametrize(("frames", "expected"), [(0, (20, 10)), (1, (9, 9))])
def test_a_property_that_becomes_a_field_has_what_lay_behind_it(rig, loads, frames, expected):
    rig.start("""
        class Health:
            «hp = property(lambda self: self._hp, lambda self, hp: setattr(self, "_hp", hp))|»
            def __init__(self): self.«_hp|hp» = 10
        class Guard:
            «hp = Health.hp|»
            def __init__(self): self.«_hp = 10|hp = 20»
            def Initialize(self, api): self.pet = api and Health()
            def Run(self): self.hp, self.pet.hp = self.hp - 1, self.pet.hp - 1
    """, frames=frames)  # fmt: skip
    guard = rig.load_into_edit() if loads else rig.swap()
    assert (guard.hp, guard.pet.hp) == expected and "_hp" not in vars(guard)


@pytest.mark.parametrize("loads", [False, True])
def test_a_slot_that_becomes_a_property_is_handed_to_it(rig, loads):
    rig.start("""
        class Health:
            __slots__ = ["«now|_now»"]
            «|now = property(lambda self: self._now, lambda self, now: setattr(self, "_now", now))»
            def __init__(self): self.«now|_now» = 10
        class Guard:
            def __init__(self): self.health = Health()
            def Run(self): self.health.now -= 1
    """, frames=1)  # fmt: skip
    assert (rig.load_into_edit() if loads else rig.swap()).health.now == 9


def test_a_saved_tuple_of_objects_gains_an_item(rig):
    rig.start("""
        class Gun: shots = 0
        GUNS = (Gun(), «|None, »)
        class Guard:
            def Run(self):
                GUNS[0].shots += 1
                self.api.say((GUNS[0].shots, len(GUNS)))
    """, frames=1)  # fmt: skip
    rig.load_into_edit()
    assert rig.play() == [(2, 2)]


def test_a_field_of_another_kind_is_no_successor_to_a_private_one(rig):
    rig.start("""
        class Guard:
            def __init__(self): self.«_hits = 0|hits = []»
            def Run(self): self.«_hits += 1|hits.append(1)»
    """, frames=1)  # fmt: skip
    assert rig.swap().hits == []


def test_a_default_argument_goes_with_its_method_to_a_base_class(rig):
    rig.start("""
        class Base:
            «pass|def count(self, seen=[]): return seen.append(1) or len(seen)»
        class Guard(Base):
            «def count(self, seen=[]): return seen.append(1) or len(seen)|»
            def Run(self): self.api.say(self.count())
    """, frames=2)  # fmt: skip
    rig.swap()
    assert rig.play() == [3]


def test_a_load_tells_of_what_an_edit_has_not_reached(rig, caplog):
    rig.start("""
        «kills|score» = «wins|won» = 0
        LIFE = «3|4»
        class Shot:
            def __init__(self): self.speed, self.life, self.size = «5|9», LIFE, 1
        class Guard:
            def Run(self):
                global «kills, wins|score, won»
                «kills|score» += 1
                «wins|won» += 1
                self.shot = Shot()
                self.api.say(«wins|won»)
    """, frames=1)  # fmt: skip
    rig.load_into_edit(renamed={"wins": "won"})
    assert caplog.records[-1].getMessage().splitlines()[1:] == [
        "  kills has a value from play, and is no longer declared where it was",
        "  Shot objects keep the speed that they have",
        "  Shot objects keep the life that they have",
    ]
    assert rig.play() == [2]


def test_the_author_is_told_of_edited_arguments_to_a_helpers_base(rig):
    rig.start("""
        class Shot:
            def __init__(self, speed): self.speed = speed
        class Arrow(Shot):
            def __init__(self): super().__init__(speed=«5|9»)
        class Guard:
            def Run(self): self.shot = Arrow()
    """, frames=1)  # fmt: skip
    assert rig.swap().shot.speed == 5 and "live Arrow objects keep the inherited fields" in rig.told


def test_a_node_is_known_again_though_the_table_that_it_holds_is_edited(rig):
    rig.start("""
        class Node:
            def __init__(self, board, rank): self.board, self.rank = board, rank
        class Guard:
            def __init__(self):
                self.board = {"seen": 0, "range": «5|6»}
                self.nodes = [Node(self.board, rank) for rank in range(«2|3»)]
            def Run(self): self.board["seen"] += 1
    """, frames=1)  # fmt: skip
    assert [node.board for node in rig.swap().nodes] == [{"seen": 1, "range": 6}] * 3


def test_a_load_logs_the_fields_that_it_keeps_against_an_edit(rig, caplog):
    caplog.set_level("INFO", "hotcue")
    rig.start("""
        class Guard:
            def __init__(self): self.hp = «5|9»
            def Run(self): self.hp -= 1
    """, frames=1)  # fmt: skip
    assert rig.load_into_edit().hp == 4 and "hp: set, and so kept" in caplog.records[-1].getMessage()


def test_a_builtin_method_stays_bound_to_the_live_value(rig):
    rig.start("""
        import random
        LOG, DICE = [], random.Random(1)
        note, roll = LOG.append, DICE.random
        class Guard:
            def Run(self):
                note(roll())
                self.api.say(«0|len(set(LOG))»)
    """, frames=2)  # fmt: skip
    rig.swap()
    assert rig.play() == [3]
