"""A script reaches the public members of the API and nothing else, and cannot take all the time or memory."""

import os
from collections import deque
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from hotcue import GameAPI
from hotcue_host import dta
from hotcue_host.dta import budget
from hotcue_host.errors import HotcueError


class Sprite:
    name = "hidden"

    def __init__(self, touched):
        self._touched = touched

    def kill(self, *args):
        self._touched.append("kill")

    __call__ = kill

    def __repr__(self):
        return "hidden"


class Point(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True)
class Stats:
    hp: int
    _key: str = "hidden"


@pytest.fixture
def touched():
    return []


@pytest.fixture(params=["interpreter", "behavior", "task"])
def attempt(request, game, touched):
    """The value of a script, or the message that refuses it, by each of the three ways that code is made."""
    sprite, items = Sprite(touched), [1, 2]
    members = {
        "_private": sprite.kill,
        "module": os,
        "sprite": lambda api: sprite,
        "callback": lambda api: sprite.kill,
        "kind": lambda api: Sprite,
        "generator": lambda api: (item for item in items),
        "kinds": lambda api: list,
        "shelf": lambda api: deque([sprite]),
        "items": lambda api: items,
        "table": lambda api: {"sprite": sprite, "_key": "hidden", "hp": 4},
        "bag": lambda api: SimpleNamespace(name="hidden"),
        "point": lambda api: Point(1, 2),
        "stats": lambda api: Stats(9),
    }

    def attempt(text):
        try:
            if request.param == "interpreter":
                return dta.Interpreter(game("(Run)", members=members).handle.api).run(text)
            body = f"{{note {{do {text}}}}}"
            body = f"{{thread_task {body}}}" if request.param == "task" else body
            keep = game(f"(Initialize {body})", members=members, raise_faults=False)
            return (keep.ticks(1) or [HotcueError(keep.host.faults[0].cause)])[0]
        except HotcueError as error:
            return error

    yield attempt
    assert (items, touched) == ([1, 2], [])


REACHES = """
{_private}
{$api _hotcue}
{game __class__}
{$this _api}
{$this get __dict__}
{$this set __class__ 1}
{set [_api] 1}
[__init__]
[{sprint _ api}]
{sprint [Initialize]}
{{sprite} kill}
{{sprite} get name}
{{sprite}}
{with {sprite} [name]}
{set [s] {sprite}} {set [s name] 1}
{{callback} 1}
{{kind} mro}
{{generator} gi_frame}
{{bag} name}
{module getcwd}
{{random} seed 1}
{{me} _owner (a 1) 2}
{{table} _key}
{{{table} sprite} kill}
{{stats} _key}
{{point} _replace}
{{items} clear}
{+ 1 {elem {kinds} 0}}
{elem {shelf} 0}
{* 2 {elem {shelf} 0}}
{push_back {items} 3}
{set [s] {items}} {set [s 0] 5}
{"{0.__class__}" format $api}
{sprintf "%r" {sprite}}
{after 1 {callback}}
{start {callback}}
{__import__ os}
{eval "1"}
{new Runtime}
{{thread_task 1} script}
"""


@pytest.mark.parametrize("text", REACHES.strip().splitlines())
def test_python_is_out_of_reach(attempt, text):
    refusal = attempt(text)
    assert isinstance(refusal, HotcueError)
    assert "hidden" not in str(refusal)


def test_plain_data_is_read_and_other_values_only_passed_on(attempt):
    text = "{sprint {{point} y} {elem {point} 0} {{stats} hp} {{table} hp} {array {items}} {sprite}}"
    assert attempt(text) == "2194(1 2)<Sprite>"


def test_a_scripts_words_never_become_python(attempt):
    text = r"""{func a.b=c () {set $x;y "'\q\); #" } {set ['a b'] $x;y} ['a b']} {sprint {a.b=c} é""" + "\0}"
    assert attempt(text) == "'\"\\); #é\0"


def test_dt_is_checked_once_script_can_rebind_it(game):
    keep = game('{new Object o (Run ($dt $n) {+})} (Run ($dt) {o Run "ab" {* $dt 3}})', raise_faults=False)
    keep.ticks(1)
    assert keep.host.faults[0].cause == '"ab" is not a number'


def test_a_packages_includes_stay_inside_it(game, files):
    files({"mods/other/rules.dta": "(hp 1)", "mods/guard/__init__.dta": "\n#include ../other/rules.dta"})
    (fault,) = game(raise_faults=False).host.faults
    assert (fault.line, "includes stay inside the mod" in fault.cause) == (2, True)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(budget, "MAX_STEPS", 200_000)
    monkeypatch.setattr(budget, "MAX_SECONDS", 60)
    monkeypatch.setattr(budget, "MAX_MEMORY", 1 << 20)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{while 1}", "is this loop endless"),
        ("{foreach_int $i 0 2000000000}", "is this loop endless"),
        ("{func f () {f}} {f}", "nested too deeply"),
        ("{func f ($n) {if {< $n 60} {f {+ $n 1}} {f {+ $n 1}}}} {f 0}", "is this loop endless"),
        ("{set $s {sprintf %999d 1}} {sprint" + " $s" * 1002 + "}", "longer than"),
        ("{array 2000000000}", "would take over 1 MB"),
        ("{while 1 {set $o {new Object (next $o)}}}", "would take over"),
        ("{while 1 {emit echo}}", "would take over"),
        ("{while 1 {delay_task 9}}", "would take over"),
    ],
    ids=lambda text: text[:40],
)
def test_a_runaway_is_refused(small_limits, attempt, text, words):
    assert words in str(attempt(text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(Run {push_back [a] {array 2000}}) (a ())", "would take over"),
        (
            "(Run {set $s {sprintf %999d 1}} {foreach_int $i 0 200 {set [{sprint $s {++ $n}}] 1}})",
            "would take over",
        ),
        ("(Initialize {thread_task {while 1 {mark again}}})", "is this loop endless"),
        ("{func f () {thread_task {f} {f}}} (Initialize {f})", "would take over"),
        ("{while 1}", "is this loop endless"),
    ],
)
def test_so_is_one_that_spreads_over_frames_or_tasks(small_limits, game, text, words):
    keep = game(text, raise_faults=False, watchdog=None)
    keep.ticks(20)
    assert words in keep.host.faults[0].cause


def test_slow_steps_are_stopped_by_the_clock(monkeypatch, run):
    monkeypatch.setattr(budget, "MAX_STEPS", 10**15)
    monkeypatch.setattr(budget, "MAX_SECONDS", 0.02)
    with pytest.raises(dta.ScriptError, match="is this loop endless"):
        run("{while 1}")


def test_the_watchdog_stops_a_loop_that_renews_its_steps_through_the_game(game):
    members = {"poke": lambda api: keep.host.ask("a", "ping")}
    keep = game("(ping {+})\n(Run {while 1 {poke}})", members=members, raise_faults=False, watchdog=0.1)
    keep.ticks(1)
    assert (keep.host.faults[0].line, "watchdog" in keep.host.faults[0].cause) == (2, True)


def test_garbage_and_work_in_earlier_frames_do_not_count(small_limits, game):
    keep = game(
        """(Initialize {thread_task {while 1 {foreach_int $i 0 1000} {sleep 0}}})
           (Run {foreach_int $i 0 100 {set $a {array 9}} {set_elem $a 0 $a} {sprintf %999d $i}} {note 1})"""
    )
    assert len(keep.ticks(20)) == 20


def test_a_small_file_cannot_expand_into_a_huge_program():
    text = "#define M0 ({+ 1 1})" + "".join(f" #define M{n + 1} (M{n} M{n})" for n in range(15)) + " M15"
    with pytest.raises(HotcueError, match="too large"):
        dta.Interpreter(GameAPI()).run(text)
