"""Runs the commands that are still written for typer."""

from typing import Any

import click


class Group(click.Group):
    def add_data(self) -> None:
        from . import data

        app: Any = getattr(data, "data", None) or vars(data)["app"]
        self.add_command(app, "data") if isinstance(app, click.Command) else self.add_typer(app, "data")

    def add_typer(self, app: Any, name: str) -> None:
        @click.command(name, context_settings={"ignore_unknown_options": True}, add_help_option=False)
        @click.argument("words", nargs=-1, type=click.UNPROCESSED)
        def run(words: tuple[str, ...]) -> None:
            app.pretty_exceptions_enable = False
            app(list(words), prog_name=f"hotcue {name}")

        self.add_command(run)

    def command(self, *args: Any, **kwargs: Any) -> Any:
        def add(function: Any) -> Any:
            if hasattr(function, "__click_params__") or not function.__code__.co_argcount:
                return click.Group.command(self, *args, **kwargs)(function)
            import typer

            app = typer.Typer(add_completion=False)
            app.command()(function)
            return self.add_typer(app, args[0] if args else function.__name__)

        return add
