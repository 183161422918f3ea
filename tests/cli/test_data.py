import json
import subprocess
import sys

import pytest

FILES = {
    "data/foes/grunt.toml": 'hp = 1\nname = "Grünt"\nreach = inf',
    "data/foes.csv": "id,extends,speed\nbrute,grunt,2\n",
    "hard/data/foes/grunt.toml": "# harder\nhp = 5",
    "bad.toml": "[a]\nhp = = 1",
}


@pytest.fixture
def hotcue(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    command = [sys.executable, "-m", "hotcue_host.cli", "data"]
    return lambda line: subprocess.run(
        [*command, *line.split()], cwd=tmp_path, capture_output=True, encoding="utf-8"
    )


def test_dump(hotcue):
    grunt = {"hp": 5, "name": "Grünt", "reach": float("inf")}
    dumped = json.loads(hotcue("dump data hard/data/foes/grunt.toml").stdout)
    assert dumped == {"foes": {"grunt": grunt, "brute": grunt | {"speed": 2}}}


def test_why(hotcue):
    value, origin, shadowed = hotcue("why data hard/data brute hp").stdout.splitlines()
    assert value == "foes/brute hp = 5"
    assert origin.startswith("  5, set by foes/grunt in ")
    assert origin.endswith("grunt.toml, line 2 (mod hard)")
    assert shadowed.startswith("  shadows 1, set by foes/grunt")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dump data bad.toml", "bad.toml, line 2: not valid TOML"),
        ("dump nowhere", "nowhere: there is no such file"),
        ("why data brut hp", "Did you mean 'brute'?"),
    ],
)
def test_failures(hotcue, line, message):
    run = hotcue(line)
    assert (run.returncode, run.stdout) == (1, "")
    assert message in run.stderr
    assert "Traceback" not in run.stderr
