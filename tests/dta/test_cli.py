import subprocess
import sys

import pytest


def hotcue(*arguments, stdin=b""):
    done = subprocess.run(
        [sys.executable, "-m", "hotcue_host.cli", *arguments], input=stdin, capture_output=True
    )
    return done.returncode, done.stdout.decode().splitlines(), done.stderr.decode().splitlines()


def test_check_runs_nothing_and_only_warns_of_a_missing_include(files):
    files({"a.dta": "#autorun {print ran} {fail}\n#include gone.dta"})
    status, out, (warning,) = hotcue("dta", "check", "a.dta")
    assert (status, out) == (0, ["a.dta: ok"])
    assert warning.startswith("warning: a.dta, line 2: there is no file gone.dta")


def test_check_goes_on_after_a_bad_file(files):
    files({"ui/a.dta": "#include ../b.dta", "b.dta": "(a)\n(b))", "c.dta": "(c)"})
    status, out, errors = hotcue("dta", "check", "--root", ".", "ui/a.dta", "absent.dta", "c.dta")
    assert (status, out) == (1, ["c.dta: ok"])
    assert [line.split(": ")[1] for line in errors] == ["b.dta, line 2", "absent.dta"]


def test_eval_plays_tasks_and_prints_the_last_value():
    text = b'{delay_task 50 {print late}} {print soon} (1 "a b" {+ 1 1})'
    assert hotcue("dta", "eval", "-", stdin=text) == (0, ["soon", "late", '(1 "a b" {+ 1 1})'], [])


@pytest.mark.parametrize("call", ["{f}", "{thread_task {sleep 2} {f}}"])
def test_eval_shows_an_error_once_with_its_calls(call):
    assert hotcue("dta", "eval", "{func f () {/ 1 0}}\n" + call) == (
        1,
        [],
        ["error: <text>, line 1: division by zero", "Script calls:", "  <text>, line 1", "  <text>, line 2"],
    )
