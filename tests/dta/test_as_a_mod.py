"""DTA is a plugin like a third party's, and its mods are found, shipped and inspected like any others."""

import ast
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

import hotcue_host

PROJECT = {
    "project/pyproject.toml": """
        [project]
        name = "keep-guard"
        version = "1.0"
        entry-points."hotcue.keep".guard = "keep_guard"
        [tool.hatch.build.targets.wheel]
        packages = ["keep_guard"]
    """,
    "project/keep_guard/__init__.dta": "#include parts/words.dta (Run {note WORD})",
    "project/keep_guard/parts/words.dta": "[WORD halt]",
    "project/keep_guard/data/actors/guard.dta": "(hp 7)",
}


@pytest.mark.parametrize("route", ["project folder", "wheel in a folder", "installed wheel"])
def test_a_mod_with_no_python_is_shipped_and_found(game, files, tmp_path, monkeypatch, route):
    files(PROJECT)
    if route != "project folder":
        build = pytest.importorskip("hatchling.build")
        (tmp_path / "mods").mkdir()
        with monkeypatch.context() as inside:
            inside.chdir("project")
            wheel = tmp_path / "mods" / build.build_wheel(os.fspath(tmp_path / "mods"))
    if route == "installed wheel":
        pip = [sys.executable, "-m", "pip", "install", "--no-index", "--target", "site", wheel]
        subprocess.run(pip, check=True, capture_output=True)
        monkeypatch.syspath_prepend(tmp_path / "site")
    keep = game(mods={"project folder": ["project"], "wheel in a folder": ["mods"]}.get(route, []))
    assert (keep.ticks(1), keep.host.data["actors", "guard"]) == (["halt"], {"hp": 7})


def test_the_inspector_shows_and_changes_it(game, files):
    pytest.importorskip("starlette")
    files({"data/props.dta": '(gate (span 4 (range 1 9) (step 2) (desc "Gate span")))'})
    text = '(speed 2 (range 0 8) (desc "Pace"))\n(Initialize\n{thread_task\n{sleep 99}})'
    host = game(text, data=["data"], inspect=True).host

    def call(name, **body):
        data = json.dumps(body).encode() if body else None
        request = Request(f"{host.inspector.url}api/{name}", data, {"Content-Type": "application/json"})
        with ThreadPoolExecutor(1) as tool:
            answer = tool.submit(lambda: json.load(build_opener(ProxyHandler({})).open(request)))
            while wait([answer], timeout=0.001).not_done:
                host.poll()
        return answer.result()

    host.tick()
    (span,) = call("entry?kind=props&id=gate")["values"]
    assert [span[key] for key in ("value", "min", "max", "step", "doc")] == [4, 1, 9, 2, "Gate span"]
    (speed,) = call("tuning?group=guard")["values"]
    assert [speed[key] for key in ("value", "min", "max", "doc")] == [2, 0, 8, "Pace"]
    call("set", address=speed["address"], value=5)
    assert call("console", line="{guard get speed}") == {"text": "(5)"}
    (owner,) = call("owners")["owners"]
    (shown,) = call(f"owner?key={owner['key']}")["behaviors"]
    assert [field["name"] for field in shown["fields"]] == ["speed"]
    assert '"line": 4' in json.dumps(shown["scripts"])


def test_the_plugins_use_only_what_a_third_party_could():
    package = Path(hotcue_host.__file__).parent
    for file in [package / "darkest.py", *(package / "dta").rglob("*.py")]:
        depth = len(file.relative_to(package).parts)
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == depth:
                assert node.module in (None, "data", "errors", "hooks", "text"), file
            elif isinstance(node, ast.ImportFrom):
                assert not (node.module or "").startswith(("hotcue.", "hotcue_host")), file


def test_the_sniper_hunts_in_the_arena_and_a_save_keeps_its_aim():
    from hotcue_arena.game import Arena
    from hotcue_arena.state import Input

    with Arena(watch=False, raise_faults=True) as arena:
        host, player = arena.host, arena.round.player
        host.detach(next(handle for handle in host.handles() if handle.name == "intro"))
        sniper = host.handles(arena.spawn_actor("sniper", player.x + 150, player.y))[0].instance
        while not sniper.shot:
            arena.step(Input())
        assert not arena.shots()
        host.restore(host.snapshot())
        for _ in range(50):
            arena.step(Input())
        assert [shot.damage for shot in arena.shots()] == [18]
