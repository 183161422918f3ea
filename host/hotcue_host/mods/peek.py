"""What a mod's source shows without being run. These guesses only choose messages and break ties."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .files import read
from .model import Manifest, Provider


def wraps(manifest: Manifest, provider: Provider) -> bool:
    """Whether the factory takes an argument."""
    takes_one = rb"(?m)^def %b\(\s*\w" % re.escape(provider.factory.encode())
    return re.search(takes_one, _source(manifest, provider.module)) is not None


def has_factory(manifest: Manifest, module: str) -> bool:
    return b"CreateInstance" in _source(manifest, module)


def helpers(manifests: Iterable[Manifest]) -> set[str]:
    """The loose modules that have no factory and that others import: libraries, and not mistakes."""
    dropped = [manifest for manifest in manifests if manifest.mod.origin == "folder"]
    suspects = {
        name
        for manifest in dropped
        for name in manifest.behaviors
        if not manifest.mod.version and not has_factory(manifest, name)
    }
    if not suspects:
        return suspects
    files = (file for manifest in dropped for path in manifest.modules.values() for file in _files(path))
    imports = (re.findall(rb"(?m)^\s*(?:from|import) .*", read(file) or b"") for file in files)
    words = re.findall(
        r"\w+", b" ".join(line for lines in imports for line in lines).decode(errors="replace")
    )
    return suspects.intersection(words)


def _source(manifest: Manifest, module: str) -> bytes:
    top, *rest = module.split(".")
    path = manifest.modules[top].joinpath(*rest)
    return read(path / "__init__.py") or read(path.with_suffix(".py")) or b""


def _files(module: Path) -> Iterator[Path]:
    return module.rglob("*.py") if module.is_dir() else iter([module])
