"""A .dta behavior is swapped and saved by the machinery that serves Python."""

import subprocess
import sys

import pytest

STATEFUL = """
{class Dog (tricks ()) (learn ($trick) {push_back [tricks] $trick}) (show {sprint v1 [tricks]})}
{new Dog rex}
{set $pace 1}
(speed 5) (steps 0)
(Initialize {note born} {set [pet] {new Dog}} {set [alias] [pet]})
(Run {+= [steps] $pace} {++ $frames} {[alias] learn [steps]} {rex learn $frames})
(state {sprint [speed] " " [steps] " " $frames " " {[pet] show} " " {rex show}})
"""
SCENE = """
(Initialize
   {do ($who ada)
      {thread_task
         {note open}
         {foreach $line (one two three)
            {sleep 2}
            {note $who $line}}
         {await {walk_to 3}}
         {note close}}})
"""
TASKS = """
(Initialize
   {set [bomb] {delay_task 4 {note boom}}}
   {interp_task $t 10 14 {note $t}}
   {thread_task (name a) {foreach_int $i 0 2 {wait_for bell} {note bell $i}}}
   {thread_task (name b) {await [bomb]} {wait {> {time} 5}} {note late}})
"""


def test_a_swap_keeps_state_and_takes_new_code_and_defaults(game):
    keep = game(STATEFUL)
    keep.ticks(2)
    for old, new in [
        ("v1", "v2"),
        ("(speed 5) (steps 0)", "(speed 6) (steps 50)"),
        ("$pace 1}", "$pace 10}"),
    ]:
        keep.edit(old, new)
    assert keep.ticks(1) == []
    assert keep.host.ask("a", "state") == "6 12 3 v2(1 2 12) v2(1 2 3)"


def test_what_is_added_to_a_class_or_to_initialize_reaches_live_objects(game):
    keep = game(STATEFUL)
    keep.ticks(1)
    keep.edit("(tricks ())", "(tricks ()) (toys (ball))")
    keep.edit(
        "{note born}", "{note born} {set [since] {time}} {delay_task 1 {note [since] {sprint {[pet] toys}}}}"
    )
    assert keep.ticks(3) == [(1, "(ball)")]


def test_an_edit_to_an_include_is_swapped_in(game, files):
    files({"mods/_rules.dta": "[WORD old]"})
    keep = game("#include _rules.dta (Run {note WORD})")
    keep.edit("old", "new", "mods/_rules.dta")
    assert keep.ticks(1) == ["new"]


def test_an_optional_include_is_swapped_in_when_it_appears(game, files):
    keep = game("#include_opt _debug.dta (Run {note #ifdef LOUD loud #else quiet #endif })")
    files({"mods/_debug.dta": "[LOUD 1]"})
    keep.host.reload()
    assert keep.ticks(1) == ["loud"]


def test_a_fault_in_a_task_left_in_old_code_has_its_old_line(game):
    keep = game("(Initialize {thread_task {sleep 2}\n{/ 1 0}})", raise_faults=False)
    keep.ticks(1)
    keep.edit("(Initialize {thread_task {sleep 2}\n{/ 1 0}})", "\n\n\n(Run {sprint a b c d e f} {sprint 1})")
    keep.ticks(3)
    assert (keep.host.faults[1].line, keep.host.faults[1].cause) == (2, "division by zero")


def test_migrate_is_given_the_old_properties(game):
    keep = game("(hp 1) (Run {++ [hp]})")
    keep.ticks(2)
    keep.edit(
        "(hp 1) (Run {++ [hp]})", "(life 0) (Migrate ($old) {if {$old has hp} {set [life] {* 10 {$old hp}}}})"
    )
    assert keep.handle.instance.life == 30


@pytest.mark.parametrize(
    ("old", "new", "rest"),
    [
        ("{note $who $line}", "{note $line $who}", [("two", "ada"), ("three", "ada"), "close"]),
        ("{note open}", "{note early}\n{sleep 9}\n{note open}", [("ada", "two"), ("ada", "three"), "close"]),
        ("{sleep 2}", "{sleep 1} {note and}", ["and", ("ada", "two"), "and", ("ada", "three"), "close"]),
        ("{note close}", "{sleep 1} {note $who}", [("ada", "two"), ("ada", "three"), "ada"]),
        ("(Initialize", "; A comment.\n\n(hp 3)\n(Initialize", [("ada", "two"), ("ada", "three"), "close"]),
    ],
)
def test_a_suspended_task_goes_on_in_the_edited_lines(game, old, new, rest):
    keep = game(SCENE)
    assert keep.ticks(4) == ["open", ("ada", "one")]
    keep.edit(old, new)
    assert keep.ticks(12) == rest


@pytest.mark.parametrize("place", ["{note first}", "{note last}"])
def test_a_task_added_to_initialize_starts_and_the_running_one_does_not_start_again(game, place):
    keep = game("(Initialize {note first} {thread_task {note old} {sleep 3} {note done}} {note last})")
    keep.ticks(1)
    keep.edit(place, place + " {thread_task {sleep 1} {note new}}")
    assert keep.ticks(6) == ["new", "done"]


def test_a_task_waiting_in_one_clause_runs_no_other_after_a_swap(game):
    keep = game("(Initialize {thread_task {switch 1 (1 {sleep 3} {note one}) (default {note other})}})")
    keep.ticks(1)
    keep.edit("{switch 1", "{switch {+ {note new} 1}")
    assert keep.ticks(5) == ["one"]


def test_every_kind_of_task_survives_a_swap(game):
    keep = game(TASKS)
    assert keep.ticks(2) == [10, 11]
    keep.edit("{note boom}", "{note BOOM}")
    keep.edit("{note $t}", "{note {- $t}}")
    keep.edit("{note bell $i}", "{note BELL $i}")
    keep.edit("{note late}", "{note LATE}")
    keep.host.emit("bell")
    assert keep.ticks(5) == [("BELL", 0), -12, "BOOM", -13, -14, "LATE"]


def test_a_bad_edit_is_refused_and_a_faulty_one_taken_back(game):
    keep = game("(n 0)\n(Run {++ [n]} {note [n]})", raise_faults=False)
    keep.edit("{note [n]})", "{note [n]}")
    assert keep.ticks(1) == [1]
    keep.edit("{note [n]}", "\n{note {/ [n] 0}})")
    assert keep.ticks(2) == [3]
    assert [(fault.line, fault.cause) for fault in keep.host.faults] == [
        (2, "SyntaxError: this ( is never closed; add )"),
        (3, "division by zero"),
    ]


def test_a_task_that_faults_waits_at_that_command_until_it_is_mended(game):
    text = "(Initialize {thread_task {note open} {note {/ 6 0}} {note close}})"
    keep = game(text, watch=True, raise_faults=False)
    assert keep.ticks(2) == ["open"]
    keep.edit("6 0", "6 2")
    assert keep.ticks(2) == [3, "close"]


def test_a_python_wrapper_stands_around_a_dta_behavior(game, files):
    wrapper = """
class Twice:
    def __init__(self, inner): self.inner = inner
    def Run(self, dt): self.inner.Run(dt); self.inner.Run(dt)
def CreateInstance(inner): return Twice(inner)
"""
    files({"over/guard.py": wrapper})
    assert game("(n 0) (Run {note {++ [n]}})", mods=["mods", "over"]).ticks(1) == [1, 2]


@pytest.mark.parametrize("text", [STATEFUL, SCENE, TASKS], ids=["state", "scene", "tasks"])
@pytest.mark.parametrize("when", [0, 2, 4, 8])
def test_a_loaded_game_plays_on_as_the_saved_one_does(game, text, when):
    first, second = game(text), game(attach=False)
    first.ticks(when)
    first.host.emit("bell")
    first.host.save("slot")
    second.host.load("slot")
    second.host.handles()[0].api.x = first.handle.api.x
    assert second.ticks(12) == first.ticks(12)
    assert second.host.ask("a", "state") == first.host.ask("a", "state")


def test_a_games_object_that_a_task_has_passed_on_does_not_stop_a_save(game):
    members = {"sprite": lambda api: object(), "draw": lambda api, sprite, layer: None}
    keep = game("(Initialize {thread_task {draw {sprite} (layer 1)} {sleep 2} {note on}})", members=members)
    keep.ticks(1)
    keep.host.restore(keep.host.snapshot())
    assert keep.ticks(3) == ["on"]


def test_a_save_loads_into_edited_script_in_another_process(game):
    keep = game(SCENE.replace("{await {walk_to 3}}", "{note {sprint [bag]}}") + "(bag (1 (a b)))")
    keep.ticks(4)
    keep.host.save("slot")
    keep.edit("{note $who $line}", "{note $line}")
    code = """
from hotcue import GameAPI
from hotcue_host import Host
class Body(GameAPI):
    def note(self, *values): print(*values)
with Host("keep", lambda owner: Body(), mods=["mods"], raise_faults=True) as host:
    host.load("slot")
    for _ in range(9): host.tick()
"""
    played = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert played.stdout.splitlines() == ["two", "three", "(1 (a b))", "close"], played.stderr
