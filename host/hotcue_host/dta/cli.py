"""`hotcue dta check` and `hotcue dta eval`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import HotcueError

MAX_TICKS = 100_000


def commands() -> typer.Typer:
    app = typer.Typer(help="Check and evaluate DTA.", no_args_is_help=True)
    app.command()(check)
    app.command("eval", context_settings={"ignore_unknown_options": True})(evaluate)
    return app


def check(
    files: list[Path],
    root: Annotated[
        Path | None, typer.Option(help="The folder that includes stay in; by default each file's own.")
    ] = None,
) -> None:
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
            _show(f"warning: {warning}\n", sys.stderr)
        _show(*((f"error: {problem}\n", sys.stderr) if problem else (f"{file}: ok\n", sys.stdout)))
    raise typer.Exit(int(failed))


def evaluate(
    text: Annotated[str, typer.Argument(help="DTA script, or - to read it from standard input.")],
    dt: Annotated[float, typer.Option(min=1e-6, help="How much time a tick gives to tasks.")] = 1.0,
) -> None:
    """Evaluate DTA, play its tasks to their end, and print the last value."""
    from tempfile import TemporaryDirectory

    from hotcue import GameAPI

    from .. import Host
    from ..text import decode
    from .budget import MAX_TEXT
    from .interpreter import Interpreter
    from .writer import show

    api = GameAPI()
    script = Interpreter(api, output=lambda line: _show(line, sys.stdout))
    with TemporaryDirectory() as mods:
        Path(mods, "eval.dta").touch()  # Tasks need a behavior to belong to.
        with Host("dta", lambda owner: api, mods=[mods], watch=False, max_dt=dt, raise_faults=True) as host:
            handle = host.attach("eval", "eval")
            value = script.run(decode(sys.stdin.buffer.read()) if text == "-" else text)
            while handle.scripts:
                if host.frame >= MAX_TICKS:
                    raise HotcueError(f"a task is still running after {MAX_TICKS:,} ticks; is it endless?")
                host.tick(dt)
    for warning in script.warnings:
        _show(f"warning: {warning}\n", sys.stderr)
    _show(show(value, MAX_TEXT) + "\n", sys.stdout)


def _show(text: str, stream: Any) -> None:
    stream.write(text.encode(stream.encoding, "backslashreplace").decode(stream.encoding))
