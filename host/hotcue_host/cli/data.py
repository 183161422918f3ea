"""`hotcue data`: what the data files add up to, and why."""

from __future__ import annotations

import sys
from math import isinf
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import HotcueError, suggest

if TYPE_CHECKING:
    from ..data import Database

_paths = click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH...")


@click.group("data")
def commands() -> None:
    """Resolve data files without playing.

    Each PATH is a data root or one file, and later ones patch earlier.
    """


@commands.command()
@_paths
def dump(paths: tuple[Path, ...]) -> None:
    """Print every entry as JSON, by kind and id, with inheritance and patches applied."""
    from msgspec import json

    click.echo(json.format(json.encode(_with_infinities(_load(paths).dump()))))


@commands.command()
@_paths
@click.argument("id")
@click.argument("property")
def why(paths: tuple[Path, ...], id: str, property: str) -> None:
    """Say which file, line, mod and prototype gave a value, and what that shadows.

    ID may be kind/id, and PROPERTY may be dotted to reach into a table.
    """
    from ..data.why import explain

    data = _load(paths)
    keys = [key for key in data if id in (key[1], "/".join(key))]
    if not keys:
        known = {"/".join(key) if "/" in id else key[1] for key in data}
        raise HotcueError(f"there is no entry {id!r}. {suggest(id, known)}")
    answers, errors = [], []
    for key in keys:
        try:
            answers.append(explain(data.entry(*key), property, data.why(*key, property)))
        except HotcueError as error:
            errors.append(error)
    if not answers:
        raise errors[0]
    print(*answers, sep="\n")


def _load(paths: tuple[Path, ...]) -> Database:
    from ..data import Database, Root

    for path in paths:
        if not path.exists():
            raise HotcueError("there is no such file or folder", path)
    extensions = click.get_current_context().obj
    formats = [format for answer in extensions.call("hotcue_formats") for format in answer]
    roots = [Root(paths[0]), *(Root(path, _mod_name(path.resolve())) for path in paths[1:])]
    data = Database(roots, formats=formats, cache=False)
    for error in data.errors:
        print(f"error: {error}", file=sys.stderr)
    if data.errors:
        sys.exit(1)
    return data


def _mod_name(path: Path) -> str:
    return path.parent.name if path.name == "data" else path.name


def _with_infinities(value: Any) -> Any:
    """JSON has no word for infinity, but its readers take a number this large as that."""
    if isinstance(value, dict):
        return {key: _with_infinities(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return list(map(_with_infinities, value))
    if isinstance(value, float) and isinf(value):
        from msgspec import Raw

        return Raw(b"1e999" if value > 0 else b"-1e999")
    return value
