"""The code in the manual runs.

A `python` block runs, after the blocks above it on its page. A block that opens with a comment naming a
file is written to that file. A `py` block is a fragment, and only has to parse.
"""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE = re.compile(r"(?:#|;|//) ([\w./-]+\.\w+)\n")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```py" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_code_runs(page, tmp_path):
    steps = ["from pathlib import Path as _Path"]
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if language in ("py", "python"):
            ast.parse(text)
        if named := FILE.match(text):
            steps.append(f"_Path({named[1]!r}).parent.mkdir(parents=True, exist_ok=True)")
            steps.append(f"_Path({named[1]!r}).write_text({text[named.end() :]!r}, 'utf-8')")
        elif language == "python":
            steps.append(text)
    (tmp_path / "page.py").write_text("\n".join(steps), "utf-8")
    environment = os.environ | {"SDL_VIDEODRIVER": "dummy"}
    run = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", re.sub(r"`[^`]*`", "", prose))
    assert [target for target in targets if not (page.parent / target).exists()] == []
