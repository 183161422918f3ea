"""What a frozen game needs that PyInstaller cannot find by following its imports."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..mods.catalog import stock_folder
from ..mods.files import files_under
from ..mods.installed import DistInfo, Installed
from ..mods.manifests import editable_project

# What mods that are dropped in later can count on, beside all that the game itself imports.
FOR_MODS = """
    abc array bisect cmath collections colorsys contextlib copy csv dataclasses datetime decimal enum
    fractions functools graphlib heapq itertools json logging math numbers operator pathlib queue random
    re statistics string struct textwrap time tomllib types typing weakref
"""
HOST = Path(__file__).parent.parent
STOCK = Path("hotcue_host", "_stock")
TOOLS = ("_pyinstaller", "_stock", "cli", "inspector", "testing")


class Bundle:
    """`files` are pairs of a file and the folder that it goes to. The sets are modules to freeze."""

    def __init__(self) -> None:
        self.files: list[tuple[str, str]] = []
        self.imports = {"hotcue", *FOR_MODS.split()}
        self.extensions: set[str] = set()
        self._sources: set[str] = set()
        for file in files_under(HOST):
            parts = file.relative_to(HOST.parent).with_suffix("").parts
            if parts[1] not in TOOLS and file.suffix == ".py":
                self.imports.add(".".join(parts).removesuffix(".__init__"))
        self._add_tree(stock_folder(), STOCK)
        for info in Installed().distributions.values():
            self._add_distribution(info)
        self.imports = {name for name in self.imports if name.partition(".")[0] not in self._sources}

    def _add_distribution(self, info: DistInfo) -> None:
        folder = Path(info.path)
        is_mod = any(point.group.startswith("hotcue.") for point in info.entry_points)
        self.extensions |= {point.module for point in info.entry_points if point.group == "hotcue"}
        if is_mod and (project := editable_project(info)):
            if project.parent != stock_folder():
                self._add_tree(project, STOCK / info.key)
        elif is_mod:
            for name in info.files:
                if not name.startswith("..") and not name.endswith(".pyc"):
                    self._add_file(folder.parent / name, Path(name).parent)
        elif info.entry_points:
            self._add_tree(folder, Path(folder.name))

    def _add_tree(self, folder: Path, to: Path) -> None:
        for file in files_under(folder):
            self._add_file(file, to / file.parent.relative_to(folder))

    def _add_file(self, file: Path, to: Path) -> None:
        self.files.append((str(file), str(to)))
        if file.name == "__init__.py":
            self._sources.add(file.parent.name)
        if file.suffix == ".py":
            with suppress(SyntaxError):  # The game reports it, as it would unfrozen.
                self.imports.update(_imported_by(file))


def _imported_by(file: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
