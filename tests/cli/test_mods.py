import json
import re
from pathlib import Path

import pytest

GOOD = "class B:\n    def Run(self): ...\ndef CreateInstance():\n    return B()\n"
TABLE = '[tool.hotcue]\ngame = "castle"\napi-version = "1.2"\nmods = ["mods"]\ndata = ["data"]\n'


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def test_list_says_what_overrides_what_and_why_not(cli):
    write(
        {
            "mods/grunt.py": "raise SystemExit\ndef CreateInstance(): ...",
            "mods/orb.py": "def CreateInstance(inner): ...",
            "mods/[red]/data/actors.csv": "id\n",
        }
    )
    assert cli("disable hotcue-rhino --mods mods")[0] == 0
    status, table = cli("list --mods mods")
    assert status == 0
    for row in (
        r"grunt +folder +grunt \(overrides hotcue-grunt\) +mods.grunt.py",
        r"orb \(wraps hotcue-orb\)",
        r"\[red\] +folder +data",
        r"hotcue-rhino .* disabled in the mod list",
    ):
        assert re.search(row, table), table
    cli("enable hotcue-rhino --mods mods")
    mods = {mod["name"]: mod for mod in json.loads(cli("list --mods mods --json")[1])["mods"]}
    assert mods["hotcue-rhino"]["enabled"]
    assert mods["grunt"]["behaviors"] == [{"name": "grunt", "overrides": "hotcue-grunt", "wraps": None}]


def test_check_gives_every_problem_once(cli, tmp_path, monkeypatch):
    write(
        {
            "pyproject.toml": TABLE,
            "mods/good.py": "import helper\nprint('loading')\n" + GOOD,
            "mods/helper.py": "",
            "mods/syntax.py": "x = 1\ndef (",
            "mods/typo.py": GOOD.replace("Run", "run"),
            "mods/future.py": "API_VERSION = '>=2'\n" + GOOD,
            "mods/broken.zip": "no zip",
            "mods/needy/pyproject.toml": '[project]\nname = "needy"\ndependencies = ["absent"]\n',
            "mods/hard/data/actors/ogre.toml": 'extends = "nobody"\n',
            "data/actors/rat.toml": "health = \n",
        }
    )
    monkeypatch.chdir(tmp_path / "data")
    status, said = cli("check --json")
    problems = json.loads(said)["problems"]
    assert status == 1
    files = ["broken.zip", "future.py", "ogre.toml", "pyproject.toml", "rat.toml", "syntax.py", "typo.py"]
    assert sorted(Path(problem["file"]).name for problem in problems) == files, said
    monkeypatch.chdir(tmp_path)
    assert re.search(r"mods.syntax.py, line 2 .*7 problems", cli("check")[1], re.DOTALL)


def test_the_stock_game_is_clean(cli):
    status, said = cli("check")
    assert (status, "no problems" in said) == (0, True), said


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("api_version = '1'", "Did you mean 'api-version'"),
        ("mods = 'mods'", "must be a list of folders"),
        ("api-version = 1.2", "must be text in quotes"),
        ("api = 'nowhere:Body'", "cannot be imported"),
        ("api = 'Body'", "must be like"),
        ("mods = [", "cannot be read"),
    ],
)
def test_a_wrong_table_is_explained(cli, line, words):
    write({"pyproject.toml": f"[tool.hotcue]\n{line}\n"})
    status, said = cli("check")
    assert (status, words in said, "pyproject.toml" in said) == (1, True, True), said


def test_a_misspelt_game_does_not_pass(cli):
    status, said = cli("check --game arean")
    assert (status, "nothing to check" in said) == (1, True), said
