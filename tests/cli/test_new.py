import subprocess
import sys

import pytest

GUARD = "class Guard:\n    def Initialize(self, api):\n        pass\ndef CreateInstance(): return Guard()"


def test_every_template_passes_its_own_tests_and_check(cli, tmp_path):
    projects = {
        "night-guard": "",
        "Parley": "--template cutscene",
        "event": "--game castle",
        "random": "--game castle --template cutscene",
        "sentry": "--game castle --from guard",
    }
    (tmp_path / "pyproject.toml").write_text('[tool.hotcue]\nmods = ["mods"]\n')
    (tmp_path / "mods").mkdir()
    (tmp_path / "mods/guard.py").write_text(GUARD)
    for stock in ("grunt", "orb", "shrapnel", "rhino", "intro", "sniper", "swarm"):
        projects[f"my_{stock}"] = f"--from {stock}"
    for name, options in projects.items():
        assert cli(f"new {name} {options}")[0] == 0
        game = "castle" if "castle" in options else "arena"
        status, said = cli(f"check --game {game} --mods {name}")
        assert status == 0, said
    tests = subprocess.run([sys.executable, "-m", "pytest", *projects], capture_output=True, text=True)
    assert "16 passed" in tests.stdout, tests.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("'my mod'", "needs letters and digits"),
        ("9lives", "needs letters and digits"),
        ("host", "is Hotcue's own"),
        ("a --from gruntt", "Did you mean 'grunt'"),
        ("a --from grunt --template ai", "Give one of them"),
        ("a --game 'x\"]'", "needs a name"),
        ("taken", "already exists"),
    ],
)
def test_a_refusal_writes_nothing(cli, tmp_path, arguments, words):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/README.md").write_text("mine")
    status, said = cli(f"new {arguments}")
    assert (status, words in said) == (1, True), said
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]
