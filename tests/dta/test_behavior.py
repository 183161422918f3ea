"""A .dta file on a real host."""

import gc
import weakref

import pytest

from hotcue import GameAPI
from hotcue_host import Host


def test_the_lifecycle(game):
    keep = game(
        """(speed 2.0)
           (Initialize ($api) {$api note born [speed]})
           (Run ($dt) {note {* [speed] $dt}})
           (Shutdown ($why) {note $why})""",
        attach=False,
    )
    keep.host.attach("a", "guard", speed=8)
    keep.host.tick(0.25)
    keep.host.detach("a", "killed")
    assert keep.notes == [("born", 8), 2.0, "killed"]


def test_properties_are_each_instances_own_and_variables_are_the_mods(game):
    keep = game("(bag ()) (Initialize {push_back [bag] {++ $made}} {note {sprint [bag]}})")
    keep.host.attach("b", "guard")
    assert keep.notes == ["(1)", "(2)"]


@pytest.mark.parametrize(
    ("handler", "answer"),
    [
        ("(hit ($by $damage) {sprint $by $damage})", "axe3"),
        ("(hit ($a $b) {sprint $a $b})", "3axe"),
        ("(hit ($event) {$event damage})", 3),
        ("(OnEvent ($e) {$e name})", "hit"),
        ("(miss {+ 1})", None),
    ],
)
def test_an_event_reaches_the_handler_of_its_name(game, handler, answer):
    assert game(handler).host.ask("a", "hit", damage=3, by="axe") == answer


def test_scripts_send_and_emit_and_tasks_wait_for_events(game):
    keep = game(
        """(Initialize {thread_task {note {{wait_for bell} tone}} {note {wait_for bell 2}}})
           (go {emit bell (tone {+ 1 1})} {send {me} knock (times 3)})
           (knock ($times) {note knock $times})"""
    )
    keep.ticks(1)
    keep.host.send("a", "go")
    assert keep.ticks(5) == [("knock", 3), 2, None]


def test_hints_make_tunables(game):
    speed = game('\n(speed 4.0 (range 0 9) (step .5) (desc "Pace"))').host.tunables("guard")["speed"]
    assert (speed.default, speed.min, speed.max, speed.step, speed.doc, speed.line) == (
        4,
        0,
        9,
        0.5,
        "Pace",
        2,
    )


def test_a_broken_behavior_is_parked_until_it_is_mended(game):
    keep = game("(speed 1)\n(Run {if_else 1})", raise_faults=False)
    (fault,) = keep.host.faults
    assert (keep.handle.state, fault.line, "takes 3 arguments" in fault.cause) == ("parked", 2, True)
    keep.edit("if_else", "note")
    assert keep.ticks(1) == [1]


def test_a_name_may_be_a_method_of_one_api_and_data_in_another(files):
    class Asked(GameAPI):
        def size(self):
            return 1

    class Told(GameAPI):
        size = 2

    files({"mods/guard.dta": "(go {$api size})"})
    with Host("keep", lambda owner: owner(), mods=["mods"], watch=False) as host:
        for owner in (Asked, Told):
            host.attach(owner, "guard")
        assert [host.ask(owner, "go") for owner in (Asked, Told) * 2] == [1, 2, 1, 2]


def test_tasks_are_awaited_cancelled_and_end_with_their_behavior(game):
    keep = game(
        """(Initialize
              {set [nag] {thread_task {while 1 {note nag} {sleep 1}}}}
              {thread_task
                 {await {delay_task 1 {note rang}}}
                 {[nag] cancel}
                 {note {await {walk_to 2}} {[nag] done}}
                 {sleep 5}
                 {note never}})"""
    )
    assert keep.ticks(5) == ["nag", "nag", "rang", ("arrived", 1)]
    keep.handle.detach()
    assert keep.ticks(9) == []


@pytest.mark.parametrize(
    "text", ["(Initialize {walk_to 2})", "(Initialize {send $this go}) (go {walk_to 2})"]
)
def test_an_action_that_nothing_awaits_goes_on_by_itself(game, text):
    keep = game(text)
    keep.ticks(4)
    assert keep.handle.api.x == 2


def test_each_task_keeps_its_own_variables(game):
    keep = game(
        """{func report () {note $i}}
           (Initialize {foreach_int $i 0 3
              {thread_task {sleep {- 3 $i}} {report} {+= $i 10} {sleep 3} {report}}})"""
    )
    assert keep.ticks(9) == [2, 1, 0, 12, 11, 10]


def test_a_cutscene_is_skipped_to_a_mark_and_to_its_end(game):
    keep = game(
        """(Initialize {thread_task
              {await {interp_task $t 0 1 (duration 50) {set [fade] $t}}} {note [fade]}
              {mark gate} {sleep 60} {note end}})"""
    )
    keep.ticks(2)
    assert (keep.host.skip("a", "gate"), keep.notes) == (True, [1.0])
    assert (keep.host.skip("a"), keep.notes) == (True, [1.0, "end"])


def test_random_numbers_follow_the_seed(game):
    rolls = [game("(Run {note {random_int 0 1000000}})", seed=seed).ticks(2) for seed in (1, 1, 2)]
    assert rolls[0] == rolls[1] != rolls[2]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("{/ 1 0}", "division by zero"),
        ("[sped]", "there is no property [sped]. Did you mean 'speed'?"),
        ("{noet 1}", "the game's API has no 'noet'. Did you mean 'note'?"),
        ("{elem () 0}", "() has no item 0"),
        ("{jam 1}", "KeyError: 'stuck'"),
    ],
)
@pytest.mark.parametrize("caller", ["Run {slip}", "Initialize {thread_task {slip}}"])
def test_a_fault_shows_the_scripts_calls_across_files(game, files, tmp_path, caller, command, cause):
    files({"mods/_lib.dta": f"\n\n\n{{func slip () {command}}}"})
    text = f"#include _lib.dta (speed 1)\n({caller})"
    keep = game(text, members={"jam": lambda api, n: {}["stuck"]}, raise_faults=False)
    keep.ticks(2)
    (fault,) = keep.host.faults
    assert f"_lib.dta, line 4: {cause}" in str(fault)
    assert "(called from guard.dta, line 2)" in str(fault)
    mods = tmp_path / "mods"
    assert fault.traceback.endswith(f"calls:\n  {mods / '_lib.dta'}, line 4\n  {mods / 'guard.dta'}, line 2")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(Initialize ($game) {+})", "no parameter but $api"),
        ("(speed 500 (range 0 200))", "outside min=0, max=200"),
        ('(API_VERSION ">=2")', "needs API version"),
        ("{thread_task 1}", "a task belongs to a behavior"),
        ("(hit ($damge $by) {+})", "no field for $damge. Did you mean 'damage'?"),
        ("(hit {emit echo 3})", "fields have names"),
    ],
)
def test_a_mistake_in_a_behavior_is_named(game, text, words):
    keep = game(text, raise_faults=False, api_version="1.0")
    keep.host.ask("a", "hit", damage=3)
    assert (words in keep.host.faults[0].cause, keep.host.faults[0].line) == (True, 1)


def test_a_script_logs_warns_and_ends_itself(game, caplog):
    caplog.set_level("INFO")
    keep = game('(run {+})\n(Initialize {log "100%s " 1} {notify low} {delete $this})')
    keep.ticks(1)
    endings = ["did you mean Run?", "guard on 'a': 100%s 1", "guard.dta, line 2: low"]
    assert [m[-len(end) :] for m, end in zip(caplog.messages, endings, strict=True)] == endings
    assert keep.handle.state == "detached"


def test_a_detached_behavior_is_not_kept_alive(game):
    keep = game("(Initialize {$this set friends {array 1}} {set [friends 0] $this})")
    instance = weakref.ref(keep.handle.instance)
    keep.host.detach("a")
    keep.handle = None
    keep.ticks(1)
    gc.collect()
    assert instance() is None


def test_a_part_of_the_api_takes_messages(game):
    class Camera(GameAPI):
        def zoom(self, by, smooth=0):
            return by * 2 + smooth

    keep = game("(go {+ {camera zoom 3} {{camera} zoom 1 (smooth 5)}})", members={"camera": Camera()})
    assert keep.host.ask("a", "go") == 13


def test_the_console_takes_commands(game):
    keep = game("(hp 3) (hit ($damage) {-= [hp] $damage})")
    keep.host.attach("b", "guard", hp=7)
    (console,) = (
        found["{"] for found in keep.host.extensions.call("hotcue_console", host=keep.host) if "{" in found
    )
    assert console('{set $n 2} {print "hp"} {guard get hp}') == "hp\n(3 7)"
    assert console("{guard set hp 10} {game ask b hit (damage $n)} {guard ask hit (damage 1)}") == "(9 7)"
    console("{game emit hit (damage 4)}")
    keep.ticks(1)
    assert keep.handle.instance.hp == 5
    console("{game pause} {game send a hit (damage 1)}")
    keep.ticks(1)
    console("{game resume}")
    assert console("{guard get hp}") == "(5 3)"
    keep.ticks(1)
    assert console("{guard get hp}") == "(4 3)"
