"""`hotcue new`: write a mod project."""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from string import Template

import click

from ..errors import HotcueError, suggest
from ..mods import Catalog
from .mods import find_game, game_option

TEMPLATES = Path(__file__).parent / "templates"
TAKEN = ("hotcue_arena", "hotcue_arena_api", "hotcue_host")


@click.command()
@click.argument("folder", metavar="NAME", type=click.Path(path_type=Path))
@game_option
@click.option("--from", "stock", metavar="STOCK", help="A stock behavior to start from.")
@click.option("--template", type=click.Choice(["ai", "cutscene"]), help="By default, ai.")
def new(folder: Path, name: str | None, stock: str | None, template: str | None) -> None:
    """Write a mod project in ./NAME, with a behavior and its tests."""
    game = find_game(name).name
    package = "hotcue_" + folder.name.lower().replace("-", "_")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", folder.name) or package in TAKEN:
        rule = "is Hotcue's own" if package in TAKEN else "needs letters and digits, joined by - or _"
        raise HotcueError(f"the name {folder.name!r} {rule}. Try one like night_guard.")
    if not re.fullmatch(r"[\w.-]+", game):
        raise HotcueError(f"the game {game!r} needs a name of letters, digits, - and _.")
    if stock and template:
        raise HotcueError("--from and --template both say what to start from. Give one of them.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise HotcueError("this already exists. Choose another name, or move it away.", folder)

    words = {
        "name": folder.name,
        "game": game,
        "package": package,
        "distribution": package.replace("_", "-"),
        "Class": re.sub(
            r"^(None|True|False|Event|Hit)$", r"\1Behavior", re.sub("[-_]", "", folder.name.title())
        ),
        "play": "hotcue demo --mods" if game == "arena" else "pip install -e",
    }
    if stock:
        kind = "copy"
        words["target"], files = _copy_of(stock, game, package)
    else:
        kind = f"{'arena' if game == 'arena' else 'any'}_{template or 'ai'}"
        words["target"], files = package, {f"{package}/__init__.py": _fill(f"{kind}.py.txt", words)}
    files |= {file: _fill(f"{file}.txt", words) for file in ("pyproject.toml", "README.md")}
    files[f"tests/test_{package.removeprefix('hotcue_')}.py"] = _fill(f"{kind}_test.py.txt", words)
    try:
        for file, content in files.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(content)
    except OSError as error:
        raise HotcueError(f"the project cannot be written: {error}", folder) from None
    print(f"Wrote {folder}. The behavior is in {folder / package / '__init__.py'}.")
    path = shlex.quote(folder.as_posix() if folder.is_absolute() else f"./{folder.as_posix()}")
    print(f"Test it:  pytest {path}\nPlay it:  {words['play']} {path}")


def _fill(template: str, words: dict[str, str]) -> bytes:
    return Template((TEMPLATES / template).read_text("utf-8")).substitute(words).encode()


def _copy_of(behavior: str, game: str, package: str) -> tuple[str, dict[str, bytes]]:
    """The entry point and the code of a behavior's lowest provider, under a new package name."""
    catalog = Catalog(game, ())
    if not (providers := catalog.providers(behavior)):
        raise HotcueError(f"{game} has no behavior {behavior!r}. {suggest(behavior, catalog.names())}")
    original = providers[0]
    top = original.module.partition(".")[0]
    source = catalog.modules(original.mod)[top]
    files = {"__init__.py": source}
    if source.is_dir():
        files = {file.relative_to(source).as_posix(): file for file in source.rglob("*.py")}
    imported = re.compile(rb"(?m)^(\s*from )%b\b" % re.escape(top.encode()))
    copies = {
        f"{package}/{name}": imported.sub(rb"\1" + package.encode(), file.read_bytes())
        for name, file in files.items()
    }
    target = package + original.module.removeprefix(top)
    return target if original.factory == "CreateInstance" else f"{target}:{original.factory}", copies
