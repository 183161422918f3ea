"""`hotcue replay`."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from .mods import find_game, game_option, mods_option


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@game_option
@mods_option
@click.option("--update", is_flag=True, help="Keep the input, and write what it leads to now into FILE.")
def replay(file: Path, name: str | None, folders: Iterable[Path], update: bool) -> None:
    """Play a recording with no window. Exits with 1 at the first value that differs, or after a fault."""
    from ..replay import replay

    logging.getLogger("hotcue").addHandler(logging.NullHandler())  # The outcome lists the faults.
    outcome = replay(file, find_game(name, folders), update=update)
    print(outcome)
    if update:
        print(f"Updated {file}.")
    sys.exit(0 if (not outcome.faults if update else outcome.ok) else 1)
