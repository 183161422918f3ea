"""Adds `hotcue demo`. Every host imports this module, so the game is imported only when it is played."""

from pathlib import Path
from typing import Annotated, Any

from hotcue_host.hooks import hookimpl


@hookimpl
def hotcue_cli(app: Any) -> None:
    from typer import Option

    def demo(
        headless: Annotated[bool, Option("--headless", help="No window: a bot plays.")] = False,
        frames: Annotated[int | None, Option(min=0, help="Stop after this many, at 60 a second.")] = None,
        seed: Annotated[int | None, Option(help="By default 0 when headless, else random.")] = None,
        mods: Annotated[
            list[Path] | None, Option(exists=True, file_okay=False, help="A mods folder. Repeatable.")
        ] = None,
        screenshot: Annotated[Path | None, Option(dir_okay=False, help="Save the last frame here.")] = None,
        swarm: Annotated[int, Option(min=0, help="Add a harmless crowd of this size.")] = 0,
    ) -> None:
        """Play the arena. Edit a behavior or a data file meanwhile, and save."""
        from .demo import Demo

        Demo(frames, seed, mods or [], screenshot, swarm).run(headless)

    app.command()(demo)
