"""`hotcue new`: write a mod project."""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from string import Template

import click

from ..errors import HotcueError, suggest
from ..mods import Game
from ..mods.files import files_under
from .mods import find_game, game_option, open_catalog

TEMPLATES = Path(__file__).parent / "templates"
TAKEN = ("hotcue_arena", "hotcue_arena_api", "hotcue_host")


@click.command()
@click.argument("folder", metavar="NAME", type=click.Path(path_type=Path))
@game_option
@click.option("--from", "stock", metavar="STOCK", help="A behavior of the game to start from.")
@click.option("--template", type=click.Choice(["ai", "cutscene"]), help="By default, ai.")
def new(folder: Path, name: str | None, stock: str | None, template: str | None) -> None:
    """Write a mod project in ./NAME, with a behavior and its tests."""
    game = find_game(name)
    package = "hotcue_" + folder.name.lower().replace("-", "_")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", folder.name) or package in TAKEN:
        rule = "is Hotcue's own" if package in TAKEN else "needs letters and digits, joined by - or _"
        raise HotcueError(f"the name {folder.name!r} {rule}. Try one like night_guard.")
    if not re.fullmatch(r"[\w.-]+", game.name):
        raise HotcueError(f"the game {game.name!r} needs a name of letters, digits, - and _.")
    if stock and template:
        raise HotcueError("--from and --template both say what to start from. Give one of them.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise HotcueError("this already exists. Choose another name, or move it away.", folder)

    words, family = _words(folder.name, package, game), "arena" if game.name == "arena" else "any"
    if stock:
        kind = f"{family}_copy"
        words["target"], files = _copy_of(stock, game, package)
    else:
        kind = f"{family}_{template or 'ai'}"
        files = {f"{package}/__init__.py": _fill(f"{kind}.py.txt", words)}
    main = folder / next(iter(files))
    files |= {file: _fill(f"{file}.txt", words) for file in ("pyproject.toml", "README.md")}
    files[f"tests/test_{package.removeprefix('hotcue_')}.py"] = _fill(f"{kind}_test.py.txt", words)
    try:
        for file, content in files.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(content)
    except OSError as error:
        raise HotcueError(f"the project cannot be written: {error}", folder) from None
    path = shlex.quote(folder.as_posix() if folder.is_absolute() else f"./{folder.as_posix()}")
    print(f"Wrote {folder}. The behavior is in {main}.")
    print(f"Test it:  pytest {path}\nPlay it:  {words['play']} {path}")
    if game.api == Game.api:
        print(
            f"The API of {game.name} is not known here, so tests can call only the services of GameAPI. "
            'Install the game, or add api = "module:Class" under [tool.hotcue] in pyproject.toml.'
        )


def _words(name: str, package: str, game: Game) -> dict[str, str]:
    """What the templates' placeholders stand for."""
    api_module, _, api = game.api.partition(":")
    title = re.sub("[-_]", "", name.title())
    return {
        "name": name,
        "game": game.name,
        "package": package,
        "target": package,
        "distribution": package.replace("_", "-"),
        "Class": title + "Behavior" * (title in ("None", "True", "False", "Event", api)),
        "api_module": api_module,
        "API": api,
        "play": "hotcue demo --mods" if game.name == "arena" else "pip install -e",
    }


def _fill(template: str, words: dict[str, str]) -> bytes:
    return Template((TEMPLATES / template).read_text("utf-8")).substitute(words).encode()


def _copy_of(behavior: str, game: Game, package: str) -> tuple[str, dict[str, bytes]]:
    """The entry point and the files of a behavior's lowest provider, under a new package name."""
    catalog = open_catalog(game)
    if not (providers := catalog.providers(behavior)):
        raise HotcueError(f"{game.name} has no behavior {behavior!r}. {suggest(behavior, catalog.names())}")
    original = providers[0]
    top = original.module.partition(".")[0]
    source = catalog.modules(original.mod)[top]
    files = {f"__init__{source.suffix}": source}
    if source.is_dir():
        # The original's data stays in force, and a copy would apply each of its patches twice.
        code = (file for file in files_under(source) if not file.is_relative_to(source / "data"))
        files = {file.relative_to(source).as_posix(): file for file in code}
    imported = re.compile(rb"(?m)^(\s*from )%b\b" % re.escape(top.encode()))
    copies = {
        f"{package}/{name}": imported.sub(rb"\1" + package.encode(), file.read_bytes())
        for name, file in sorted(files.items(), key=lambda item: not item[0].startswith("__init__"))
    }
    target = package + original.module.removeprefix(top)
    return target if original.factory == "CreateInstance" else f"{target}:{original.factory}", copies
