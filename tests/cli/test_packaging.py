"""Hotcue as it is installed outside the checkout."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
CORE = PYPROJECT["project"]["dependencies"]
STOCK = sorted(f"hotcue-{file.parent.name}" for file in ROOT.glob("behaviors/*/pyproject.toml"))


def wheel_by_way_of_the_sdist(bare, project):
    build = [sys.executable, "-m", "hatchling", "build", "-d", bare.cwd, "-t"]
    subprocess.run([*build, "sdist"], cwd=project, check=True, capture_output=True)
    shutil.unpack_archive(next(bare.cwd.glob("*.tar.gz")), bare.cwd / "sdist", filter="data")
    subprocess.run([*build, "wheel"], cwd=next(bare.cwd.glob("sdist/*")), check=True, capture_output=True)
    return next(bare.cwd.glob("*.whl")).name


def git_url(bare, project):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in ("init", "add .", "commit -m all"):
        subprocess.run(["git", *identity, *step.split()], cwd=project, check=True, capture_output=True)
    return f"git+{project.as_uri()}"


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
@pytest.mark.parametrize("route", [wheel_by_way_of_the_sdist, git_url])
def test_the_demo_runs_on_the_core_dependencies_alone(bare, route):
    def origins():
        listed = json.loads(bare("hotcue list --json"))
        assert listed["problems"] == []
        assert all(Path(mod["location"]).is_relative_to(bare.site.resolve()) for mod in listed["mods"])
        return {mod["name"]: mod["origin"] for mod in listed["mods"] if mod["enabled"]}

    project = bare.cwd / "project"
    for name in ("api", "host", "behaviors"):
        shutil.copytree(ROOT / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, project)
    bare.borrow_only(*CORE, "pip", "hatchling")
    bare(f"pip install --no-compile '{route(bare, project)}'")

    bare.borrow_only(*CORE)
    summary = bare("hotcue demo --headless --frames 600")
    assert re.search(r"^600 frames.*kills: .*Grunt.*faults: 0", summary, re.DOTALL | re.MULTILINE), summary
    assert origins() == dict.fromkeys(STOCK, "stock")
    if route is git_url:
        return

    for file in (ROOT / "host").rglob("*"):
        if file.is_file() and file.suffix != ".pyc":
            assert (bare.site / file.relative_to(ROOT / "host")).exists()
    bare.borrow_only(*CORE, "pip", "hatchling")
    bare("pip install ./project/behaviors/grunt")
    shutil.rmtree(project)
    assert origins()["hotcue-grunt"] == "installed"
    assert bare("hotcue demo --headless --frames 600") == summary


def test_the_workspace_has_every_stock_mod():
    assert sorted(PYPROJECT["tool"]["uv"]["sources"]) == ["hotcue", *STOCK]
    assert set(STOCK) <= set(PYPROJECT["dependency-groups"]["dev"])


def test_the_locks_meet_the_requirements():
    """If this fails, run .ci/lock."""
    locked = (ROOT / "requirements.lock").read_text() + (ROOT / ".ci/engines.lock").read_text()
    assert [f"hotcue-{name}" for name in re.findall(r"-e ./behaviors/(.*)", locked)] == STOCK
    pins = re.findall(r"^(\S+)==(\S+)", locked, re.MULTILINE)
    groups, extras = PYPROJECT["dependency-groups"], PYPROJECT["project"]["optional-dependencies"]
    for wanted in map(Requirement, sum(extras.values(), CORE + groups["dev"] + groups["engines"])):
        if not wanted.name.startswith("hotcue"):
            versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
            assert any(version in wanted.specifier for version in versions), wanted


def test_the_contract_needs_only_the_standard_library():
    code = "import sys; sys.path.append(sys.argv[1]); import hotcue, hotcue_arena_api"
    subprocess.run([sys.executable, "-I", "-S", "-B", "-c", code, ROOT / "api"], check=True)
