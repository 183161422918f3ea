"""Tells, before anything is skipped, whether there can be a mark of some name."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from ..code.loader import Loader
from ..code.syntax import last_name
from ..errors import HotcueError, suggest


def check_mark(name: str, loader: Loader, apis: Iterable[object]) -> None:
    """Raises only where it is sure. A name that is worked out, or is the game's to give, may be any."""
    methods = (each for api in apis for base in type(api).__mro__ for each in vars(base).values())
    if any("mark" in each.__code__.co_names for each in methods if hasattr(each, "__code__")):
        return
    trees = (each.tree for each in loader.sources() if any(b"mark" in data for data in each.inputs.values()))
    known = set()
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.alias) and node.name == "mark" and node.asname:
            return
        if isinstance(node, ast.Call) and last_name(node.func) == "mark":
            for given in (*node.args[:1], *(keyword.value for keyword in node.keywords)):
                if not isinstance(given, ast.Constant) or given.value == name:
                    return
                known.add(str(given.value))
    raise HotcueError(f"no script has the mark {name!r}. {suggest(name, known)}")
