"""The examples of Eric Malafeew's talk "Data-Driven Programming Made Easy", with other values."""

import pytest

from hotcue import Event, GameAPI
from hotcue_host import dta
from hotcue_host.data import Database
from hotcue_host.dta import Array, Symbol
from hotcue_host.dta.plugin import hotcue_formats

SHOP = """(shop
  ("rope and hook"
    (cost 4.25)
    (weight 30))
  (lamp
    (cost 9.5)
    (weight 8)))"""


class Castle(GameAPI):
    def __init__(self):
        self.heard, self.gold, self.besieged = [], 0, True

    def ring(self, sound):
        self.heard.append(sound)

    def add_gold(self, amount):
        self.gold += amount
        return self.gold

    def hire(self, name, age, wage):
        self.heard.append((name, age, wage))

    def nearest(self, distance):
        return self.trees[distance]


class Tree(GameAPI):
    def __init__(self, height=1.0):
        self.height, self.thrown = height, None

    def grow(self, amount):
        self.height += amount
        return self.height

    def throw(self, force, spin):
        self.thrown = force, spin


@pytest.fixture
def castle():
    return Castle()


@pytest.fixture
def printed():
    return []


@pytest.fixture
def script(castle, printed):
    return dta.Interpreter(castle, output=printed.append)


def define(script, text):
    return [script.define(entry) for entry in script.reader.parse(text)]


# Working with data


def test_typed_lookups(files):
    files({"shop.dta": SHOP})
    shop = dta.read("shop.dta").find("shop")
    assert shop.find("rope and hook").find_float("cost") == 4.25
    assert shop.find_int("lamp", "weight") == shop.find_float("lamp", "weight") == 8
    with pytest.raises(dta.NodeError) as caught:
        shop.find("rope and hook").find_int("cost")
    assert str(caught.value) == "4.25 is not an int (shop.dta, line 3)"


def test_arrays_are_built_in_code_and_shared_by_reference():
    cost = Array([Symbol("cost"), 0])
    lamp = Array([Symbol("lamp"), cost])
    cost[1] = 9.5
    assert dta.write([lamp]) == "(lamp (cost 9.5))\n"


def test_macros_splice_share_their_arrays_and_outlast_the_file():
    reader = dta.Reader()
    reader.parse("[YES 1] [TEAL 0 0.5 0.5] [FRAGILE (struck {shatter})]", "macros.dta")
    top = reader.parse("(open YES) (paint TEAL) (vase FRAGILE) (pane FRAGILE)")
    assert top[:2] == dta.parse("(open 1) (paint 0 0.5 0.5)")[:]
    assert top.find("vase", "struck") is top.find("pane", "struck")


def test_a_merge_inserts_what_is_missing_and_recurses_into_the_rest(files):
    files({"mine.dta": "(cart (wheels 2))\n#merge theirs.dta", "theirs.dta": "(cart (wheels 4) (seats 3))"})
    assert dta.write(dta.read("mine.dta")) == "(cart (wheels 2) (seats 3))\n"


def test_a_config_overrides_its_defaults(files):
    defaults = "(sound (mute TRUE) (rate 44100 2))\n(net (pool (slots 64) (name lan)) (logging TRUE))"
    files({"base.dta": defaults, "app.dta": "(sound (mute FALSE))\n(net (pool (name wan)))\n#merge base.dta"})
    assert dta.write(dta.read("app.dta")).splitlines() == [
        "(sound (mute 0) (rate 44100 2))",
        "(net (pool (name wan) (slots 64)) (logging 1))",
    ]


def test_the_cache_spares_parsing_and_knows_of_macros_in_other_files(files, monkeypatch):
    monkeypatch.setattr("hotcue_host.data.stamps._COARSEST_CLOCK_NS", 0)
    files({"data/carts.dta": "#include _parts/m.dta (hay #ifdef BIG (load BIG) #endif)"})
    files({"data/_parts/m.dta": "[BIG 5]"})
    (format,), parsed = hotcue_formats(), []
    counting = type(format)(".dta", lambda source: parsed.append(source) or format.read(source))

    def start():
        return Database(["data"], formats=[counting], cache="cache")["carts", "hay"], len(parsed)

    assert [start(), start()] == [({"load": 5}, 1)] * 2
    files({"data/_parts/m.dta": "[SMALL 1]"})
    assert start() == ({}, 2)


def test_a_reload_tells_of_the_part_that_changed(files):
    files({"data/config.dta": "(sound (rate 1)) (net (slots 2))"})
    data, told = Database(["data"], formats=hotcue_formats()), []
    data.subscribe(lambda changes: told.append(changes.entries))
    files({"data/config.dta": "(sound (rate 1)) (net (slots 30))"})
    data.refresh()
    assert told == [{("config", "net"): {"slots"}}]


def test_a_parameter_says_how_to_edit_it(files):
    files({"data/props.dta": '(gate (span 4 (range .5 9) (step .5) (desc "Gate span")))'})
    data = Database(["data"], formats=hotcue_formats())
    span = data.declarations("props", "gate")["span"]
    assert (data["props", "gate"], span.min, span.max, span.step) == ({"span": 4}, 0.5, 9, 0.5)
    assert span.doc == "Gate span"


# Scripting


def test_script_inside_data(script, castle):
    (bell,) = define(script, '(bell (size 3) (struck {ring "dong.wav"} {game add_gold 7}))')
    script.send(bell, "struck")
    assert (bell.size, castle.heard, castle.gold) == (3, ["dong.wav"], 7)


def test_data_inside_script(script, castle):
    script.run("{hire (name ada) (age 31) (wage 2.5)}")
    define(script, "(catapult (loaded ($load) {$load throw (force 40) (spin TRUE)}))")
    script.send("catapult", "loaded", log := Tree())
    assert (castle.heard, log.thrown) == ([("ada", 31, 2.5)], (40, 1))


def test_function_and_object_commands(script, castle, printed):
    script.objects["oak"] = Tree(6)
    script.run('{if {besieged} {print "alarm"}} {oak throw 2 0} {game add_gold {oak height}}')
    assert (printed, script.objects["oak"].thrown, castle.gold) == (["alarm\n"], (2, 0), 6)


def test_a_python_handler_gets_the_command_and_evaluates_what_it_asks_for(script, printed):
    script.command("plus", lambda call: call.int_at(1) + call.int_at(2))
    script.command("head", lambda call: call[1][0])
    assert script.evaluate(dta.parse("(sum {plus 3 {plus 4 5} {print never}})")[0][1]) == 12
    assert (script.run("{head {print never}}"), printed) == ("print", [])


def test_variables_are_shared_with_python(script, printed):
    script.variables["day"] = 12
    script.run('{print "today is " $day} {set $day 40}')
    assert (printed, script.variables["day"]) == (["today is 12\n"], 40)


def test_locals_are_dynamically_scoped(script):
    script.run("{set $n 1} {func twice () {* 2 $n}}")
    assert script.run("{do ($n) {set $n {add_gold 8}} {twice}}") == 16
    assert script.variables["n"] == 1


def test_objects_are_found_by_name_variable_or_command(script, castle):
    oak, elm = castle.trees = Tree(), Tree()
    script.objects["oak"], script.variables["unnamed"] = oak, elm
    assert script.run("{oak grow 4}") == 5
    script.run("{$unnamed grow 2} {set $far 1} {{nearest $far} grow 10}")
    assert (oak.height, elm.height) == (5, 13)


def test_a_python_handler_can_loop_over_a_body(script):
    trees = [Tree(1), Tree(2)]

    def each_tree(call):
        for tree in trees:
            with call.binding(1, tree):
                call.value_at(2)

    script.command("each_tree", each_tree)
    script.run("{each_tree $tree {$tree grow 0.5}}")
    assert ([tree.height for tree in trees], script.variables["tree"]) == ([1.5, 2.5], 0)


# Advanced integration


def test_a_func_gives_its_last_expression(run):
    assert run("{func less2 ($n) {- $n 1} {- $n 2}} {less2 9}") == 7


def test_handlers_take_arguments_and_message_this(script, castle):
    define(
        script,
        """(door (kicked ($force) {ring "thud"} {if {> $force 5} {$this burst}})
                 (burst {ring "crash"}))""",
    )
    script.run("{door kicked 5} {door kicked 6}")
    assert castle.heard == ["thud", "thud", "crash"]


def test_this_changes_after_the_arguments_are_evaluated(script):
    define(script, "(cook (greet ($who) {sprint $this $who})) (page (go {cook greet $this}))")
    assert script.send("page", "go") == "cookpage"


def test_macros_share_handlers(script, castle):
    define(
        script,
        """[LOOT (missed {ring "swish"}) (pay ($n) {game add_gold $n})]
           (purse LOOT (taken {$this pay 3}))
           (chest LOOT (taken {$this pay 50}))""",
    )
    script.run("{purse taken} {chest taken} {chest missed}")
    assert (castle.gold, castle.heard) == (53, ["swish"])


def test_instance_parameters(script):
    (ox,) = define(script, "(ox (pull {$this get might}))")
    ox.might = 14
    assert script.send(ox, "pull") == 14


def test_classes_in_script(run):
    run("{class Smith (made 0) (forge ($n) {+= [made] $n})} {new Smith Ulf} {new Smith Ida}")
    assert run("{Ulf forge 2} {Ida forge 5} {Ulf forge 1}") == 3


def test_python_sends_one_message_to_script_and_to_python(script):
    define(script, "(weed (grow ($n) {* $n 10}))")
    assert [script.send(target, "grow", 3) for target in ("weed", Tree(1))] == [30, 4]


class Struck(Event):
    force: int


def test_a_typed_message_matches_a_macro(game):
    keep = game("[STRUCK struck ($force)] (STRUCK {game note $force} {+ $force 1})")
    assert (keep.host.ask("a", Struck(6)), keep.notes) == (7, [6])


def test_a_python_behavior_handles_a_message_from_script(game, files):
    python = """
class Wall:
    def Initialize(self, api): self.api = api
    def OnEvent(self, event): self.api.note(event.name, event.force)
def CreateInstance(): return Wall()
"""
    files({"mods/wall.py": python})
    keep = game("(aim ($at) {$at struck (force 6)})")
    keep.host.attach("b", "wall")
    keep.host.send("a", "aim", at=keep.host.ref("b"))
    assert keep.ticks(2) == [("struck", 6)]


# Tasks and debugging


def test_a_delay_task(game):
    keep = game('(Initialize {scheduler delay_task 3 {note "three ticks later"}})')
    assert (keep.ticks(2), keep.ticks(1), keep.ticks(5)) == ([], ["three ticks later"], [])


def test_an_interp_task(game):
    assert game("(Initialize {scheduler interp_task $at 2 5 {note $at}})").ticks(9) == [2, 3, 4, 5]


def test_a_thread_task(game):
    keep = game("(Initialize {scheduler thread_task {walk_to 3} {wait {near 3}} {note {x}} {walk_to 5}})")
    assert (keep.ticks(2), keep.ticks(8), keep.handle.api.x) == ([], [3], 5)


def test_a_task_preserves_variables_as_they_were(game):
    keep = game(
        """(Initialize
              {set $word early}
              {scheduler delay 2 (preserve $word) {note $word}}
              {scheduler delay 2 {note $word}}
              {set $word late})"""
    )
    assert keep.ticks(4) == ["early", "late"]


def test_an_error_shows_the_calls_by_file_and_line(files):
    files({"moat.dta": '{func drain ()\n\n{fail "the plug is stuck"}}', "keep.dta": "#moat.dta\n{drain}"})
    with pytest.raises(dta.ScriptError) as caught:
        dta.Interpreter().load("keep.dta")
    assert str(caught.value).splitlines() == [
        "moat.dta, line 3: the plug is stuck",
        "Script calls:",
        "  moat.dta, line 3",
        "  keep.dta, line 2",
    ]
