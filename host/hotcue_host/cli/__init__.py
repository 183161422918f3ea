"""The `hotcue` command."""

from __future__ import annotations

import sys

import typer

from ..errors import HotcueError
from ..mods import Extensions
from . import data, mods, new


def main() -> None:
    app = typer.Typer(
        help="Edit a game's AI and cutscenes while it plays, and lose nothing.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.command("new")(new.new)
    app.add_typer(data.app, name="data")
    app.command("list")(mods.list_mods)
    for command in (mods.check, mods.enable, mods.disable, mods.order):
        app.command()(command)
    Extensions(report=lambda error: print(f"warning: {error}", file=sys.stderr)).call("hotcue_cli", app=app)
    try:
        app(prog_name="hotcue")
    except HotcueError as error:
        sys.exit(f"error: {error}")
