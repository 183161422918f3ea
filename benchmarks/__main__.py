"""`python -m benchmarks [topic...]` prints Hotcue beside its peers, as a Markdown table."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from .harness import Row

TOPICS = sorted(
    path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if "\ndef rows(" in path.read_text("utf-8")
)


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def line(row: Row) -> str:
    ours = row.figures["hotcue"]
    peers = ", ".join(f"{name} {figure(value)}" for name, value in row.figures.items() if name != "hotcue")
    verdicts = []
    for peer, most in row.targets.items():
        share = ours / row.figures[peer] if row.figures[peer] else float(ours > 0)
        verdicts.append(
            f"{share:.3g} of {peer} (at most {most:.3g}: {'holds' if share <= most else '**miss**'})"
        )
    return f"| {row.work} | {row.unit} | {figure(ours)} | {peers} | {'; '.join(verdicts)} |"


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["--rows"]:
        for row in import_module(f"benchmarks.{arguments[1]}").rows():
            print(line(row), flush=True)
        return 0
    if unknown := set(arguments) - set(TOPICS):
        sys.exit(f"no such topic: {', '.join(unknown)}. There are: {', '.join(TOPICS)}")
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"CPython {platform.python_version()}, {machine}\n")
    print("| work | unit | Hotcue | peers | target |\n|---|---|---|---|---|", flush=True)
    # A process for each topic, so that one's heap and imports do not slow the next.
    runs = [
        subprocess.run([sys.executable, "-m", "benchmarks", "--rows", name]) for name in arguments or TOPICS
    ]
    return max(run.returncode for run in runs)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
