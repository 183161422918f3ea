"""Adds `hotcue demo`. Every host imports this module, so the game is imported only when it is played."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from hotcue_host.hooks import hookimpl

from . import LARGEST_SWARM

if TYPE_CHECKING:
    from click import Group


@hookimpl
def hotcue_cli(app: Group) -> None:
    import click

    count, crowd = click.IntRange(0), click.IntRange(0, LARGEST_SWARM)
    folder = click.Path(exists=True, file_okay=False, path_type=Path)
    file = click.Path(dir_okay=False, path_type=Path)

    @app.command()
    @click.option("--headless", is_flag=True, help="No window: a bot plays.")
    @click.option("--frames", type=count, metavar="N", help="Stop after this many, at 60 a second.")
    @click.option("--seed", type=int, metavar="N", help="By default 0 when headless, else random.")
    @click.option("--mods", type=folder, multiple=True, help="A mods folder. Repeatable.")
    @click.option("--screenshot", type=file, help="Save the last frame here.")
    @click.option("--record", type=file, help="Keep the game here, for `hotcue replay`.")
    @click.option("--swarm", type=crowd, default=0, metavar="N", help="Add a harmless crowd of this size.")
    @click.option("--inspect", is_flag=True, help="Serve the inspector, and print its address.")
    def demo(headless: bool, **options: Any) -> None:
        """Play the arena. Edit a behavior or a data file meanwhile, and save."""
        from .demo import Demo

        Demo(**options).run(headless)
