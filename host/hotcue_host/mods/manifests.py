"""Read a `Manifest` from each form that a mod comes in."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import HotcueError
from . import peek
from .files import entries, is_litter, read
from .installed import DistInfo
from .model import LAYERS, Manifest, Mod, Origin

ARCHIVES = (".whl", ".zip")
NOT_SHIPPED = frozenset({"conftest", "docs", "examples", "noxfile", "setup", "test", "tests"})
_TARGET = re.compile(r"\s*(\w+(?:\.\w+)*)\s*(?::\s*(\w+(?:\.\w+)*)\s*)?(?:\[.*\]\s*)?")

Groups = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class Reader:
    """Reads the mods of one game. Each method gives None for what is no mod, or raises `HotcueError`."""

    game: str
    suffixes: tuple[str, ...]

    def dropped(self, path: Path, name: str | None = None) -> Manifest | None:
        """Anything in a mods folder. `name` is for what an archive holds, whose folder has none."""
        if not path.is_dir():
            if path.suffix.lower() in ARCHIVES:
                from .archives import unpack

                inside = self.dropped(unpack(path), path.stem)
                if inside is None:
                    raise HotcueError("this archive holds no behavior, project or data folder.", path)
                return replace(inside, source=str(path))
            return self._loose(path.stem, path, {path.stem: path}) if path.suffix in self.suffixes else None
        name = name or path.name
        if (path / "pyproject.toml").is_file():
            return self.project(path, "folder")
        if self._is_package(path):
            return self._loose(name, path, {name: path})
        if path.name == "data":
            return Manifest(Mod(name, "", "folder", path, path), str(path))
        children = [entry for entry in entries(path) if not is_litter(entry.name)]
        for child in children:
            if child.name.endswith(".dist-info"):
                return self.distribution(DistInfo(child.path, path), "folder")
        modules = self._modules(path)
        if modules or (path / "data").is_dir():
            return self._loose(name, path, modules)
        # Zipping or unzipping a folder usually adds a level.
        folders = [child for child in children if child.is_dir(follow_symlinks=False)]
        return self.dropped(Path(folders[0].path)) if len(folders) == 1 else None

    def is_project(self, folder: Path) -> bool:
        """Whether a mods folder is itself one mod. The text is searched, so a typo changes nothing."""
        return f"hotcue.{self.game}".encode() in (read(folder / "pyproject.toml") or b"")

    def project(self, folder: Path, origin: Origin) -> Manifest | None:
        file = folder / "pyproject.toml"
        project = _field(read_toml(file), "project", dict, file)
        if not project:
            raise HotcueError(
                "a mod's pyproject.toml needs a [project] table, with a name and a version.", file
            )
        groups = _field(project, "entry-points", dict, file)
        for group in groups:
            if group == "hotcue" and isinstance(_field(groups, group, dict, file).get(self.game), dict):
                cause = f'the group needs quotes: write [project.entry-points."hotcue.{self.game}"].'
                raise HotcueError(cause, file)
            _field(groups, group, dict, file)
        name = _field(project, "name", str, file) or folder.name
        mod = Mod(name, _field(project, "version", str, file) or "0", origin, folder)
        requires = map(str, _field(project, "dependencies", list, file))
        manifest = self._packaged(mod, str(file), groups, requires, [folder / "src", folder], None)
        for module in () if self.claims(groups) else manifest.modules:
            if peek.has_factory(manifest, module):
                fix = f'Under [project.entry-points."hotcue.{self.game}"], write name = "{module}".'
                raise HotcueError(f"{module} has a CreateInstance, and no entry point names it. {fix}", file)
        return manifest

    def distribution(self, info: DistInfo, origin: Origin) -> Manifest:
        site, source = info.site, info.path
        names, versions = info.header("Name"), info.header("Version")
        if not names or not versions:
            raise HotcueError(f"the metadata of {info.key} has no name or version. Install it again.", source)
        if project := editable_project(info):
            listed = [(read(site / name) or b"").decode() for name in info.files if name.endswith(".pth")]
            paths = [site / line for line in "\n".join(listed).splitlines() if line and line[:7] != "import "]
            location, roots, modules = project, [*paths, project / "src", project], None
        else:
            location, roots, modules = site, [site], self._recorded(site, info.files)
        mod = Mod(names[0], versions[0], origin, location)
        return self._packaged(mod, source, groups_of(info), info.header("Requires-Dist"), roots, modules)

    def claims(self, groups: Groups) -> bool:
        """Whether these entry points make a package a mod of this game."""
        return f"hotcue.{self.game}" in groups or f"hotcue.{self.game}.library" in groups

    def _packaged(
        self,
        mod: Mod,
        source: str,
        groups: Groups,
        requires: Iterable[str],
        roots: list[Path],
        modules: dict[str, Path] | None,
    ) -> Manifest:
        if not self.claims(groups) and (others := [group for group in groups if group.startswith("hotcue.")]):
            cause = f"{mod} is for another game: it has entry points in {others[0]}, not hotcue.{self.game}."
            raise HotcueError(cause, source)
        if modules is None:
            modules = next(filter(None, map(self._modules, roots)), {})
        behaviors = {}
        for group in (f"hotcue.{self.game}", f"hotcue.{self.game}.library"):
            for name, target in groups.get(group, {}).items():
                module, factory = self._target(name, target, source)
                top = module.partition(".")[0]
                if top not in modules:
                    modules[top] = self._find(top, roots, f"{mod} names {target!r} for {name!r}", source)
                if group == f"hotcue.{self.game}":
                    behaviors[name] = module, factory
        packages = [path for path in modules.values() if not path.suffix]
        shares_folder = mod.origin == "installed" and roots == [mod.location]
        homes = packages if shares_folder else [*packages, mod.location]
        location = (
            next(iter(packages or modules.values() or [Path(source)])) if shares_folder else mod.location
        )
        mod = Mod(mod.name, mod.version, mod.origin, location, _data(homes))
        return Manifest(mod, source, modules, behaviors, tuple(requires), LAYERS[mod.origin])

    def _loose(self, name: str, path: Path, modules: dict[str, Path]) -> Manifest:
        if dotted := [module for module in modules if "." in module]:
            cause = f"a behavior's name cannot have a dot. Rename it to {dotted[0].replace('.', '_')!r}."
            raise HotcueError(cause, modules[dotted[0]])
        behaviors = {
            module: (module, "CreateInstance")
            for module in modules
            if not module.startswith(("_", "test_")) and module != "conftest"
        }
        mod = Mod(name, "", "folder", path, _data([path, *modules.values()]))
        return Manifest(mod, str(path), modules, behaviors)

    def _target(self, name: str, target: object, source: str) -> tuple[str, str]:
        parts = _TARGET.fullmatch(target) if isinstance(target, str) else None
        if not parts:
            cause = (
                f'the entry point {name} = {target!r} must be "package" or "package.module:CreateInstance".'
            )
            raise HotcueError(cause, source)
        module, dot, ending = parts[1].rpartition(".")
        return module if dot + ending in self.suffixes else parts[1], parts[2] or "CreateInstance"

    def _find(self, top: str, roots: list[Path], claim: str, source: str) -> Path:
        for root in roots:
            for path in (*(root / (top + suffix) for suffix in self.suffixes), root / top):
                if path.exists():
                    return path
        raise HotcueError(f"{claim}, but there is no module or package {top!r} in {roots[-1]}.", source)

    def _is_package(self, folder: Path) -> bool:
        return any((folder / f"__init__{suffix}").is_file() for suffix in self.suffixes)

    def _modules(self, folder: Path) -> dict[str, Path]:
        paths = (Path(entry.path) for entry in entries(folder) if not is_litter(entry.name))
        return {
            path.stem: path
            for path in paths
            if path.stem not in NOT_SHIPPED and (path.suffix in self.suffixes or self._is_package(path))
        }

    def _recorded(self, site: Path, files: list[str]) -> dict[str, Path]:
        tops = dict.fromkeys(name.partition("/")[0] for name in files if name.endswith(self.suffixes))
        return {top.partition(".")[0]: site / top for top in tops if top != ".." and "-" not in top}


def groups_of(info: DistInfo) -> Groups:
    groups: dict[str, dict[str, str]] = {}
    for point in info.entry_points:
        groups.setdefault(point.group, {})[point.name] = point.value
    return groups


def games_of(pyproject: Mapping[str, Any], file: Path) -> list[str]:
    """The games that a project has entry points for."""
    groups = _field(_field(pyproject, "project", dict, file), "entry-points", dict, file)
    return [group[7:].removesuffix(".library") for group in groups if group.startswith("hotcue.")]


def read_toml(file: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise HotcueError("this file is not UTF-8. Save it again with that encoding.", file) from None
    except (OSError, ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise HotcueError(
            f"this file cannot be read: {error}", file, int(line[1]) if line else None
        ) from None


def _field(table: Mapping[str, Any], key: str, kind: type, file: Path) -> Any:
    value = table.get(key, kind())
    if not isinstance(value, kind):
        wanted = {"dict": "a table", "list": "a list", "str": "text in quotes"}[kind.__name__]
        raise HotcueError(f"{key} must be {wanted}, not {value!r}.", file)
    return value


def _data(homes: Iterable[Path]) -> Path | None:
    return next((home / "data" for home in homes if os.access(f"{home}/data/", os.F_OK)), None)


def editable_project(info: DistInfo) -> Path | None:
    if f"{info.name}/direct_url.json" not in info.files:
        return None
    import json

    try:
        origin = json.loads(info.text("direct_url.json") or "{}")
        if not origin.get("dir_info", {}).get("editable"):
            return None
        from urllib.parse import unquote

        # `url2pathname` would import all of urllib.request, which takes longer than finding the mods.
        return Path(unquote(re.sub(r"^file:(///(?=\w:)|//(?=/))?", "", origin["url"])))
    except (ValueError, KeyError, AttributeError, TypeError) as error:
        raise HotcueError(f"direct_url.json is damaged ({error}). Install it again.", info.path) from None
