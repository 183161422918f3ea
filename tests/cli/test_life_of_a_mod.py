"""Real pip and real uv, against a game that runs in another process and is never restarted."""

import json
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from hotcue_host import hooks

# The game attaches the stock grunt, which the mod overrides. It answers each line of input with its state.
GAME = """
import json, sys, threading, time
from hotcue_arena import DATA
from hotcue_arena_api import ArenaAPI
from hotcue_host import Host
from hotcue_host.testing.stand_in import StandIn

api = StandIn(ArenaAPI, {}, list).api
with Host("arena", lambda owner: api, data=[DATA], api_version="1.0", watchdog=60) as host:
    grunt = host.attach(1, "grunt")
    grunt.instance.swings = 1000
    asked, speeds = [], []
    threading.Thread(target=lambda: [asked.append(line) for line in sys.stdin], daemon=True).start()
    while "quit\\n" not in asked:
        host.tick(0.01)
        if speeds[-1:] != [grunt.instance.speed]:
            speeds.append(grunt.instance.speed)
        if asked and asked[0] != "quit\\n":
            asked.pop(0)
            print(json.dumps([speeds, grunt.instance.swings, list(map(str, host.faults))]), flush=True)
        time.sleep(0.01)
"""


@contextmanager
def running_game(scratch):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([scratch.python, "-c", GAME], env=scratch.environment, **pipes) as game:
        expected = []

        def comes_to(speed):
            """It reaches this version, by way of no other, with its state and with no fault."""
            expected.append(speed)
            deadline = time.monotonic() + 30
            while True:
                print(file=game.stdin, flush=True)
                speeds, swings, faults = json.loads(game.stdout.readline())
                assert faults == []
                assert swings >= 1000
                if len(speeds) >= len(expected) or time.monotonic() > deadline:
                    assert speeds == expected
                    return

        try:
            yield comes_to
        finally:
            print("quit", file=game.stdin, flush=True)
    assert game.returncode == 0


def edit(file, pattern, text):
    file.write_text(re.sub(pattern, text, file.read_text("utf-8"), count=1), "utf-8")


@pytest.mark.parametrize("pip", ["pip", "uv pip"])
def test_from_new_to_uninstalled(scratch, pip):
    scratch("hotcue new grunt --from grunt")
    assert "1 passed" in scratch("pytest grunt")
    project = scratch.cwd / "grunt"
    source = project / "hotcue_grunt/__init__.py"
    edit(project / "pyproject.toml", "hotcue-grunt", "tougher")
    # Enough files, each needed, that a half-finished install would be seen.
    parts = [f"part{number}" for number in range(60)]
    edit(source, r"\nAPI_VERSION", f"\nfrom . import {', '.join(parts)}\nAPI_VERSION")
    stock = float(re.search(r"speed = tunable\(([\d.]+)", source.read_text("utf-8"))[1])
    edit(source, r"speed = tunable\([\d.]+", f"speed = tunable(min({', '.join(f'{p}.N' for p in parts)})")
    for version in (1, 2):
        edit(project / "pyproject.toml", r'version = ".*"', f'version = "{version}"')
        for part in parts:
            (source.parent / f"{part}.py").write_text(f"N = {version}\n")
        scratch.cwd = project
        scratch("hatchling build -t wheel")
    scratch.cwd = project.parent

    with running_game(scratch) as comes_to:
        comes_to(stock)
        for version in (1, 2, 1):
            scratch(f"{pip} install --no-deps grunt/dist/tougher-{version}-py3-none-any.whl")
            comes_to(version)
        for choice, speed in [("disable", stock), ("enable", 1)] * (pip != "pip"):
            scratch(f"hotcue {choice} tougher")
            comes_to(speed)
        scratch(f"{pip} install --no-deps -e ./grunt")
        comes_to(2)
        (source.parent / "part0.py").write_text("N = 0\n")
        comes_to(0)
        scratch(f"{pip} uninstall tougher" + " -y" * (pip == "pip"))
        comes_to(stock)


def test_your_first_mod(scratch):
    page = (Path(__file__).parents[2] / "docs/first-mod.md").read_text("utf-8")
    said = {}
    for language, text in re.findall(r"^```(sh|diff)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if language == "diff":
            lines = text.splitlines(keepends=True)
            before, after = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
            source = scratch.cwd / "hotcue_wasp/__init__.py"
            assert before in source.read_text("utf-8")
            edit(source, re.escape(before), after)
            continue
        for line in text.splitlines():
            if line.startswith("cd "):
                scratch.cwd /= line[3:]
            else:
                said[line] = scratch(line + " --headless --frames 600" * ("demo" in line))
    assert "2 passed" in said["pytest"]
    assert "wasp" in said["hotcue demo --mods ."]
    assert "no problems" in said["hotcue check"]
    assert re.search(r"hotcue-wasp +0.1.0 +folder +wasp", said["hotcue list"])
    assert "Successfully uninstalled" in said["pip uninstall -y hotcue-wasp"]


def test_the_example_extension_works_once_installed(scratch):
    page = (Path(__file__).parents[2] / "docs/extensions.md").read_text("utf-8")
    assert [name for name in vars(hooks) if name.startswith("hotcue_") and f"`{name}(" not in page] == []
    (scratch.cwd / "hotcue-tally").mkdir()
    for name, text in re.findall(r"^# (hotcue-tally/\S+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        (scratch.cwd / name).write_text(text, "utf-8")
    scratch("uv pip install --no-deps ./hotcue-tally")
    assert "Events are counted" in scratch("hotcue tally")
    assert "events: {" in scratch("hotcue demo --headless --frames 1")
