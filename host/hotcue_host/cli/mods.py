"""`hotcue list`, `check`, `enable`, `disable` and `order`."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from ..errors import HotcueError, place
from ..mods import Catalog, Extensions, Game, Mod
from ..mods.game import DEFAULT

game_option = click.option("--game", "name", help="By default, the one in pyproject.toml, or else the arena.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table.")
mods_option = click.option(
    "--mods",
    "folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Another mods folder, or a mod project. Repeatable.",
)


def pass_catalog(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--game` and `--mods`, and hand it the catalog that they name."""

    @game_option
    @mods_option
    @wraps(command)
    def run(name: str | None, folders: Iterable[Path], **arguments: Any) -> None:
        catalog = open_catalog(find_game(name, folders))
        command(catalog, **arguments)
        if not arguments.get("as_json"):
            for problem in catalog.problems:
                print(f"problem: {problem}", file=sys.stderr)

    return run


@click.command("list")
@pass_catalog
@json_option
def list_mods(catalog: Catalog, as_json: bool) -> None:
    """Show the mods in load order, and what each overrides. Runs no mod code."""
    mods = _describe(catalog)
    if as_json:
        _print_json({"game": catalog.game, "mods": mods, "problems": _as_records(catalog.problems)})
        return
    rows = [
        (mod["name"], mod["version"], mod["origin"], mod["reason"] or _offer(mod), _short(mod["location"]))
        for mod in mods
    ]
    if rows:
        _print_table(("mod", "version", "from", "provides", "location"), rows)
    else:
        print(f"{catalog.game} has no mods. Name a folder with --mods, or start one with `hotcue new NAME`.")


@click.command()
@game_option
@mods_option
@json_option
def check(name: str | None, folders: Iterable[Path], as_json: bool) -> None:
    """Load every behavior and all data without playing. Exits with 1 if anything is wrong."""
    from .checking import find_problems

    with redirect_stdout(sys.stderr):  # A mod may print as it loads.
        try:
            game = find_game(name, folders)
            name, (names, problems) = game.name, find_problems(game)
        except HotcueError as error:
            names, problems = [], [error]
    if as_json:
        _print_json({"ok": not problems, "behaviors": names, "problems": _as_records(problems)})
    else:
        if problems:
            rows = [(place(_short(p.file), p.line) if p.file else "", p.cause) for p in problems]
            _print_table(("where", "problem"), rows)
        print(f"Checked {_count(names, 'behavior')} of {name or 'the game'}: {_count(problems, 'problem')}.")
    sys.exit(1 if problems else 0)


@click.command()
@pass_catalog
@click.argument("mod")
def enable(catalog: Catalog, mod: str) -> None:
    """Turn a mod on, also in a running game."""
    catalog.enable(mod)
    _confirm(catalog, f"Enabled {mod}")


@click.command()
@pass_catalog
@click.argument("mod")
def disable(catalog: Catalog, mod: str) -> None:
    """Turn a mod off, also in a running game."""
    catalog.disable(mod)
    _confirm(catalog, f"Disabled {mod}")


@click.command()
@pass_catalog
@click.argument("mods", nargs=-1, required=True)
def order(catalog: Catalog, mods: Sequence[str]) -> None:
    """Load these mods last, in this order. A later one overrides an earlier one."""
    catalog.reorder(mods)
    _confirm(catalog, f"Ordered {', '.join(mods)}")


def find_game(name: str | None, folders: Iterable[Path] = ()) -> Game:
    game = Game.find(Path.cwd(), name)
    if not (name or folders or game.mods) and game.name == DEFAULT and Path("mods").is_dir():
        print(
            f"No game is named, so this is about the {DEFAULT}. Use --game and --mods, or [tool.hotcue].",
            file=sys.stderr,
        )
    return replace(game, mods=(*game.mods, *folders))


def open_catalog(game: Game) -> Catalog:
    extensions: Extensions = click.get_current_context().obj
    languages = [language for offered in extensions.call("hotcue_languages") for language in offered]
    return Catalog(
        game.name,
        game.mods,
        api_version=game.api_version,
        mod_list=game.mod_list,
        suffixes=(".py", *(language.suffix for language in languages)),
        extensions=extensions,
    )


def _confirm(catalog: Catalog, done: str) -> None:
    print(f"{done} in {catalog.mod_list}")
    catalog.scan()


def _describe(catalog: Catalog) -> list[dict[str, Any]]:
    def record(mod: Mod) -> dict[str, Any]:
        return {
            "name": mod.name,
            "version": mod.version,
            "origin": mod.origin,
            "location": str(catalog.source(mod)),
            "data": mod.data and str(mod.data),
            "enabled": mod not in catalog.inactive,
            "reason": catalog.inactive.get(mod),
            "behaviors": [],
        }

    records = {mod: record(mod) for mod in (*catalog.mods, *catalog.inactive)}
    for name in catalog.names():
        providers = catalog.providers(name)
        for index, provider in enumerate(providers):
            beneath = providers[index - 1].mod.name if index else None
            relation = "wraps" if catalog.wraps(provider) else "overrides"
            behavior = {"name": name, "overrides": None, "wraps": None} | {relation: beneath}
            records[provider.mod]["behaviors"].append(behavior)
    return list(records.values())


def _offer(mod: dict[str, Any]) -> str:
    parts = [
        each["name"] + "".join(f" ({verb} {each[verb]})" for verb in ("overrides", "wraps") if each[verb])
        for each in mod["behaviors"]
    ]
    return ", ".join(parts + ["data"] * bool(mod["data"])) or "a library"


def _as_records(problems: Iterable[HotcueError]) -> list[dict[str, Any]]:
    return [{"file": problem.file, "line": problem.line, "cause": problem.cause} for problem in problems]


def _count(things: Sequence[object], noun: str) -> str:
    return f"{len(things) or 'no'} {noun}{'s' * (len(things) != 1)}"


def _short(path: str) -> str:
    here = Path.cwd()
    return str(Path(path).relative_to(here)) if Path(path).is_relative_to(here) else path


def _print_json(content: object) -> None:
    print(json.dumps(content, indent=2))


def _print_table(columns: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in columns), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))  # As Text, a mod's "[red]" is not markup.
    # In a pipe or a log each row stays on one line, so that it can be searched.
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n")
