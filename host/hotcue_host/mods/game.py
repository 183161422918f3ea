"""How a game describes itself to the command line and to tests."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ..errors import HotcueError, suggest
from .installed import Installed
from .manifests import games_of, read_toml

DEFAULT = "arena"
KEYS = ("game", "api", "api-version", "mod-list", "mods", "data", "headless")
_FORMS = {"api": "module:Class", "headless": "module:function"}


@dataclass(frozen=True)
class Game:
    """A `[tool.hotcue]` table. An installed game offers the same as a dict, in the group `hotcue_games`."""

    name: str
    api: str = "hotcue:GameAPI"
    api_version: str | None = None
    mods: tuple[Path, ...] = ()
    data: tuple[Path, ...] = ()
    mod_list: Path | None = None
    api_file: Path | None = None
    """The pyproject.toml that named the API. Its project need not be installed."""
    headless: str | None = None
    headless_file: Path | None = None

    @classmethod
    def find(cls, start: Path, name: str | None = None) -> Game:
        """The game that `start` belongs to. A nearer pyproject.toml overrides a farther one."""
        tables = list(_tables_above(start.resolve()))
        name = name or next((table["game"] for _, table, _ in tables if "game" in table), DEFAULT)
        game = cls(name)._with(_published(name), None)
        for file, table, games in reversed(tables):
            if table.get("game", name) == name:
                game = game._with(table, file)
            if name in games:
                game = replace(game, mods=(*game.mods, file.parent))
        return game

    def api_class(self) -> Any:
        return _imported("the API", "api", self.api, self.api_file)

    def headless_function(self) -> Any:
        """What builds the game with no window, for a replay."""
        if self.headless is None:
            raise HotcueError(
                f"{self.name!r} does not say how it is built with no window. Add headless = "
                '"module:function" to [tool.hotcue], for a function of (seed, mods) that returns its Host.'
            )
        return _imported("the function", "headless", self.headless, self.headless_file)

    def options(self) -> dict[str, Any]:
        """The keywords that give a `Host` these mods and data."""
        return {key: getattr(self, key) for key in ("mods", "data", "api_version", "mod_list")}

    def _with(self, table: Mapping[str, Any], file: Path | None) -> Game:
        base = file.parent if file else Path.cwd()
        return Game(
            self.name,
            table.get("api", self.api),
            table.get("api-version", self.api_version),
            tuple(base / path for path in table.get("mods", self.mods)),
            tuple(base / path for path in table.get("data", self.data)),
            base / table["mod-list"] if "mod-list" in table else self.mod_list,
            file if "api" in table else self.api_file,
            table.get("headless", self.headless),
            file if "headless" in table else self.headless_file,
        )


def _imported(what: str, key: str, name: str, file: Path | None) -> Any:
    """As for a script, the folder of its project joins `sys.path`."""
    if file:
        sys.path += [root for root in map(str, (file.parent, file.parent / "src")) if root not in sys.path]
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        advice = "for a module that is installed, on PYTHONPATH, or beside this file"
        cause = f'{what} {name!r} cannot be imported ({error}). Write {key} = "{_FORMS[key]}", {advice}.'
        raise HotcueError(cause, file) from error


def _tables_above(start: Path) -> Iterator[tuple[Path, dict[str, Any], list[str]]]:
    """Each project's table, nearest first, and the games that the project is a mod of."""
    for folder in (start, *start.parents):
        if (file := folder / "pyproject.toml").is_file():
            content = read_toml(file)
            games = games_of(content, file)
            table = _checked(content.get("tool", {}).get("hotcue", {}), file)
            yield file, ({"game": games[0]} if games else {}) | table, games


def _checked(table: object, file: Path) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise HotcueError("tool.hotcue must be a table: write [tool.hotcue].", file)
    for key, value in table.items():
        if key not in KEYS:
            raise HotcueError(f"[tool.hotcue] has no key {key!r}. {suggest(key, KEYS)}", file)
        is_list = key in ("mods", "data")
        if not isinstance(value, list if is_list else str) or not all(type(item) is str for item in value):
            wanted = 'a list of folders, as in ["folder"]' if is_list else "text in quotes"
            raise HotcueError(f"{key} in [tool.hotcue] must be {wanted}, not {value!r}.", file)
        if key in _FORMS and not re.fullmatch(r"[\w.]+:\w+", str(value)):
            raise HotcueError(f'{key} in [tool.hotcue] must be like "{_FORMS[key]}", not {value!r}.', file)
    return table


def _published(name: str) -> Mapping[str, Any]:
    for point in Installed().entry_points("hotcue_games"):
        if point.name == name:
            try:
                return dict(point.load())
            except Exception as error:
                raise HotcueError(
                    f"the game {name!r} cannot be read from {point.value}: {error!r}"
                ) from error
    return {}
