"""What it costs to start: importing the contract, and finding 500 installed mods."""

from __future__ import annotations

import compileall
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from .harness import Row

MODS = 500
GRUNT = Path(__file__).parent.parent / "behaviors/grunt/hotcue_grunt/__init__.py"
BEHAVIOR = """
class Guard:
    def OnEvent(self, event):
        return {number}


def CreateInstance():
    return Guard()
"""
# Each pair is the libraries to import, and the work. Both end by asking the same one mod for its number.
HOTCUE = (
    "import hotcue_arena_api, importlib_metadata, packaging.requirements\n"
    "from hotcue import GameAPI\n"
    "from hotcue_host import Host",
    "host = Host('bench', lambda owner: GameAPI())\n"
    "host.attach(1, 'mod250')\n"
    "answer = host.ask(1, 'number')\n"
    "assert len(host.catalog.names()) == 500 and not any('mod251' in name for name in sys.modules)",
)
PLUGGY = (
    "import hotcue_arena_api, importlib.metadata, pluggy",
    "manager = pluggy.PluginManager('bench')\n"
    "assert manager.load_setuptools_entrypoints('hotcue.bench') == 500\n"
    "answer = manager.get_plugin('mod250').CreateInstance().OnEvent(None)",
)


def rows() -> Iterable[Row]:
    imports = {name: ("", f"import {name}; answer = 0") for name in ("hotcue", "pluggy")}
    yield Row("`import hotcue`", "ms", best_of_fresh_processes(imports), {"pluggy": 1.0})
    warm = {"hotcue": HOTCUE, "pluggy": PLUGGY}
    cold = {name: ("", "\n".join(parts)) for name, parts in warm.items()}
    for size, code in (("the grunt's size", GRUNT.read_text("utf-8")), ("six lines", "")):
        with TemporaryDirectory() as site:
            install_mods(Path(site), code)
            work = f"Start with {MODS} installed mods of {size}"
            yield Row(work, "ms", best_of_fresh_processes(warm, site), {"pluggy": 0.5})
            if code:
                yield Row("The same, counting library imports", "ms", best_of_fresh_processes(cold, site))


def best_of_fresh_processes(programs: Mapping[str, tuple[str, str]], site: str = "") -> dict[str, float]:
    best, answers = dict.fromkeys(programs, float("inf")), set()
    environment = os.environ | {"PYTHONPATH": site, "PYTHONDONTWRITEBYTECODE": ""}
    for _ in range(9):
        for name, (setup, work) in programs.items():
            code = f"import sys, time\n{setup}\nstarted = time.perf_counter()\n{work}\n"
            code += "print(time.perf_counter() - started, answer)"
            seconds, answer = subprocess.check_output([sys.executable, "-c", code], env=environment).split()
            best[name] = min(best[name], float(seconds) * 1000)
            answers.add(answer)
    if len(answers) > 1:
        raise AssertionError(f"the contenders did different work: {answers}")
    return best


def install_mods(site: Path, code: str) -> None:
    """As pip leaves them, bytecode and all."""
    for number in range(MODS):
        name, info = f"mod{number}", f"mod{number}-1.0.dist-info"
        files = {
            f"{name}/__init__.py": code + BEHAVIOR.format(number=number),
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
            "Requires-Dist: hotcue>=0.1\n",
            f"{info}/entry_points.txt": f"[hotcue.bench]\n{name} = {name}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\n",
            f"{info}/INSTALLER": "pip\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in files)
        for path, text in files.items():
            (site / path).parent.mkdir(exist_ok=True)
            (site / path).write_text(text, "utf-8")
    compileall.compile_dir(site, quiet=1)
