"""The `hotcue` command."""

from __future__ import annotations

import io
import sys

import click

from ..errors import HotcueError
from ..mods import Extensions
from . import data, mods, new, replay


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A mod's name may not fit the console's encoding.
            stream.reconfigure(errors="backslashreplace")
    app = click.Group(
        help="Edit a game's AI and cutscenes while it plays, and lose nothing.",
        commands=[new.new, mods.list_mods, mods.check, mods.enable, mods.disable, mods.order, data.commands],
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.add_command(replay.replay)
    click.version_option(package_name="hotcue")(app)
    extensions = Extensions(report=lambda error: print(f"warning: {error}", file=sys.stderr))
    extensions.call("hotcue_cli", app=app)
    try:
        app(prog_name="hotcue", obj=extensions)
    except HotcueError as error:
        sys.exit(f"error: {error}")
