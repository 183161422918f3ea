"""`hotcue dta check` and `hotcue dta eval`. Every `hotcue` command imports this, so the rest loads on use."""

import sys
from pathlib import Path

import click

from ..errors import HotcueError

MAX_TICKS = 100_000


@click.group()
def dta() -> None:
    """Check and evaluate DTA."""


@dta.command()
@click.argument("files", nargs=-1, required=True, type=Path)
@click.option("--root", type=Path, help="The folder that includes are read from; by default each file's own.")
def check(files: tuple[Path, ...], root: Path | None) -> None:
    """Check the syntax of DTA files, running nothing. A missing include is only a warning."""
    from .reader import Reader

    failed = False
    for file in files:
        reader, problem = Reader(root, lenient=True), None
        try:
            reader.read(file)
        except HotcueError as error:
            failed, problem = True, error
        for warning in reader.warnings:
            _show(f"warning: {warning}\n", err=True)
        _show(f"error: {problem}\n" if problem else f"{file}: ok\n", err=bool(problem))
    sys.exit(int(failed))


@dta.command("eval", context_settings={"ignore_unknown_options": True})
@click.argument("text")
@click.option("--dt", default=1.0, type=click.FloatRange(1e-6), help="The time that a tick gives to tasks.")
def evaluate(text: str, dt: float) -> None:
    """Evaluate TEXT (- for standard input), play its tasks to their end, and print the last value."""
    import logging
    from tempfile import TemporaryDirectory

    from hotcue import GameAPI

    from .. import Host
    from ..text import decode
    from .budget import MAX_TEXT
    from .failures import reword
    from .interpreter import Interpreter
    from .writer import show

    # A task's fault is raised, and so is shown once, like any other error.
    logging.getLogger("hotcue").addFilter(lambda record: record.levelno < logging.ERROR)
    api = GameAPI()
    script = Interpreter(api, output=_show)
    with TemporaryDirectory() as mods:
        Path(mods, "eval.dta").write_text("(Initialize)")  # Tasks need a behavior to belong to.
        with Host("dta", lambda owner: api, mods=[mods], watch=False, max_dt=dt, raise_faults=True) as host:
            handle = host.attach("eval", "eval")
            value = script.run(decode(sys.stdin.buffer.read()) if text == "-" else text)
            while handle.scripts:
                if host.frame >= MAX_TICKS:
                    raise HotcueError(f"a task is still running after {MAX_TICKS:,} ticks; is it endless?")
                try:
                    host.tick(dt)
                except Exception as error:
                    reword(error)
                    raise
    for warning in script.warnings:
        _show(f"warning: {warning}\n", err=True)
    _show(show(value, MAX_TEXT) + "\n")


def _show(text: str, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    stream.write(text.encode(stream.encoding, "backslashreplace").decode(stream.encoding))
