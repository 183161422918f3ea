"""Every mod of one game: where it is, whether it loads, and what it provides."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from importlib.machinery import PathFinder
from itertools import pairwise, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import BeingInstalled, HotcueError, suggest
from . import peek
from .files import entries, is_litter, stamp, user_folder
from .installed import DistInfo, Installed, an_installer_is_at_work, is_being_installed, sites
from .manifests import ARCHIVES, Reader, groups_of
from .mod_list import FILE_NAME, ModList
from .model import Manifest, Mod, Provider, canonical
from .order import LoadOrder

if TYPE_CHECKING:
    from .extensions import Extensions

OURS = frozenset({"hotcue", "hotcue_host"})


class Catalog:
    """The mods of `game`: stock, installed, and in `folders`.

    `shared` names the game's own top-level packages, which are never loaded as part of a mod.
    `mod_list` is where the player's choices are kept: by default in the first folder, or else with
    the user's settings.
    """

    def __init__(
        self,
        game: str,
        folders: Iterable[str | os.PathLike[str]],
        *,
        api_version: str | None = None,
        mod_list: str | os.PathLike[str] | None = None,
        suffixes: Iterable[str] = (".py",),
        extensions: Extensions | None = None,
        shared: Iterable[str] = (),
    ) -> None:
        self.game, self.api_version = game, api_version
        self.folders = list(dict.fromkeys(Path(folder).resolve() for folder in folders))
        home = self.folders[0] if self.folders else user_folder("config") / canonical(game)
        self.mod_list = Path(mod_list or home / FILE_NAME).resolve()
        self.mods: list[Mod] = []
        self.inactive: dict[Mod, str] = {}
        """The mods that were found and do not load, each with the reason."""
        self.problems: list[HotcueError] = []
        self.stale = False
        """The player's choices changed, and `scan` has yet to apply them."""
        self.installing: set[Mod] = set()
        """The mods that pip or uv was replacing at the last scan. Their files are not to be read yet."""
        self._reader = Reader(game, tuple(suffixes))
        self._shared = OURS | set(shared)
        self._installed = extensions.installed if extensions else Installed()
        self._stock = stock_folder()
        self._choices = ModList()
        self._inputs: object = None
        self._read: dict[str, tuple[object, Manifest | None, HotcueError | None]] = {}
        self._found: list[Manifest] = []
        self._manifests: dict[Mod, Manifest] = {}
        self._providers: dict[str, list[Provider]] = {}
        self._exports: dict[str, tuple[Mod, Path]] = {}
        self._is_foreign: dict[str, bool] = {}
        self._helpers: set[str] | None = None
        self._used: set[Path] = set()
        self._look()

    def scan(self) -> bool:
        """Look again. True if anything differs."""
        self._installed.scan()
        return self._look()

    def names(self) -> list[str]:
        """The behaviors on offer, in load order."""
        if self._helpers is None:
            self._helpers = peek.helpers(self._manifests.values())
        return [name for name, each in self._providers.items() if name not in self._helpers or each[1:]]

    def providers(self, behavior: str) -> list[Provider]:
        """Lowest first: each one overrides or wraps those before it."""
        return list(self._providers.get(behavior, ()))

    def why_off(self, behavior: str) -> str | None:
        """If a mod that is present but not loaded offers this behavior: a sentence with the reason."""
        for mod, reason in self.inactive.items():
            if any(
                found.mod.location == mod.location and behavior in found.behaviors for found in self._found
            ):
                return f"The mod {mod} provides it, and is off: {reason}."
        return None

    def locate(self, top_level_name: str, importer: Mod) -> tuple[Mod, Path] | None:
        """The file or package folder that `importer` means by this name, if it is part of a mod."""
        if top_level_name in self._shared:
            return None
        own = self._manifests.get(importer)
        if own and top_level_name in own.modules:
            found = importer, own.modules[top_level_name]
        elif top_level_name in self._exports and not self._belongs_to_others(top_level_name):
            found = self._exports[top_level_name]
        else:
            return None
        if found[0].origin == "installed":
            self._used.add(found[1])
        return found

    def require_whole(self, mod: Mod) -> None:
        """Call before reading a mod's code, since an install may have begun after the last scan."""
        manifest = self._manifests.get(mod)
        source = manifest.source if manifest and mod.origin == "installed" else None
        has_begun = source and not self._installed.is_as_scanned(source)
        if mod in self.installing or (source and has_begun and an_installer_is_at_work(Path(source).parent)):
            raise BeingInstalled(f"{mod} is being replaced or removed, and is tried again when that ends")

    def wraps(self, provider: Provider) -> bool:
        """Whether its factory takes the behavior beneath, as far as its source shows."""
        return peek.wraps(self._manifests[provider.mod], provider)

    def modules(self, mod: Mod) -> dict[str, Path]:
        """An enabled mod's top-level modules and packages."""
        return dict(self._manifests[mod].modules)

    def source(self, mod: Mod) -> Path:
        """What the player put there: the archive, for a mod that was unpacked."""
        source = Path(next(found.source for found in self._found if found.mod.location == mod.location))
        return source if source.suffix.lower() in ARCHIVES else mod.location

    def roots(self) -> list[Path]:
        """What a `Watcher` should watch. An installed mod's code joins once `locate` has given it out."""
        paths = [*self.folders, *(Path(site, "*.dist-info") for site in sites()), *sorted(self._used)]
        paths += [mod.location for mod in self.mods if mod.origin == "stock"]
        return [*paths, self.mod_list]

    def enable(self, name: str) -> None:
        self._choose(lambda old: replace(old, disabled=_without(old.disabled, name)), name)

    def disable(self, name: str) -> None:
        self._choose(lambda old: replace(old, disabled=(*_without(old.disabled, name), name)), name)

    def reorder(self, names: Iterable[str]) -> None:
        """Load these after the other mods of their origin and folder, in this order."""
        order = tuple(names)
        self._choose(lambda old: replace(old, order=order), *order)

    def _choose(self, change: Callable[[ModList], ModList], *names: str) -> None:
        # Reading first keeps what another process chose, and refuses to overwrite a damaged list.
        choices = ModList.read(self.mod_list)
        known = {*(mod.name for mod in (*self.mods, *self.inactive)), *choices.disabled}
        for name in names:
            if canonical(name) not in map(canonical, known):
                raise HotcueError(f"there is no mod named {name!r}. {suggest(name, known)}")
        choices = change(choices)
        choices.write(self.mod_list)
        self._choices, self.stale = choices, True

    def _look(self) -> bool:
        self.stale = False
        self._helpers = None
        problems: list[HotcueError] = []
        try:
            self._choices = ModList.read(self.mod_list)
        except HotcueError as error:
            problems.append(error)
        found = self._find(problems)
        inputs = found, self._choices, list(map(str, problems)), self._installed.distributions
        if inputs == self._inputs:
            return False
        before = self._manifests, self.mods, self.inactive, list(map(str, self.problems))
        self._inputs, self._found = inputs, found
        self._arrange(LoadOrder(found, self._choices, self._version_outside), problems)
        return before != (self._manifests, self.mods, self.inactive, list(map(str, self.problems)))

    def _find(self, problems: list[HotcueError]) -> list[Manifest]:
        earlier, self._read = self._read, {}
        found: list[Manifest] = []

        def add(path: str, signature: object, reader: Callable[[], Manifest | None]) -> None:
            """Reread what changed. A mod whose metadata breaks stays as it last was."""
            known, manifest, error = earlier.get(path, (None, None, None))
            if signature is None or signature != known or error:
                try:
                    manifest, error = reader(), None
                except HotcueError as refusal:
                    error = refusal.with_traceback(None)
                except (OSError, UnicodeError) as failure:
                    error = HotcueError(f"this mod cannot be read: {failure}", path)
            self._read[path] = signature, manifest, error
            found.extend([manifest] if manifest else [])
            problems.extend([error] if error else [])

        for entry in entries(self._stock):
            if signature := stamp(Path(entry.path, "pyproject.toml")):
                add(entry.path, (signature, stamp(entry.path)), partial(self._read_stock, Path(entry.path)))
        for layer, folder in enumerate(self.folders):
            if folder.is_file():
                problems.append(HotcueError("mods= takes folders. Name the folder that holds this.", folder))
            inside = [Path(entry.path) for entry in entries(folder) if not is_litter(entry.name)]
            for path in [folder] if self._reader.is_project(folder) else inside:
                if str(path) not in self._read:
                    signature = None if path.is_dir() else stamp(path)
                    add(str(path), signature, partial(self._read_dropped, path, layer))
        for info in self._installed.distributions.values():
            add(info.path, info, partial(self._read_installed, info))
        found += self._being_replaced(found)
        for info in self._libraries(found):
            add(info.path + os.sep, info, partial(self._reader.distribution, info, "installed"))
        return found

    def _read_stock(self, folder: Path) -> Manifest | None:
        return self._reader.project(folder, "stock") if self._reader.is_project(folder) else None

    def _read_dropped(self, path: Path, layer: int) -> Manifest | None:
        manifest = self._reader.dropped(path)
        return manifest and replace(manifest, layer=layer)

    def _read_installed(self, info: DistInfo) -> Manifest | None:
        if not self._reader.claims(groups_of(info)):
            return None
        if info.is_finished():
            return self._reader.distribution(info, "installed")
        if is_being_installed(info.path):
            return None
        raise HotcueError(f"the install of {info.key} did not finish. Install it again.", info.path)

    def _being_replaced(self, found: list[Manifest]) -> list[Manifest]:
        """The installed mods that are only gone because an installer is at work on them."""
        present = {manifest.key for manifest in found if manifest.mod.origin == "installed"}
        gone = (old for old in self._found if old.mod.origin == "installed" and old.key not in present)
        kept = [old for old in gone if self._installed.is_in_flux(old.source)]
        self.installing = {old.mod for old in kept}
        return kept

    def _libraries(self, found: list[Manifest]) -> Iterable[DistInfo]:
        """What mods require that is itself built on Hotcue, and is not the game or an extension."""
        seen = {"hotcue", canonical(self.game), *(manifest.key for manifest in found)}
        wanted = list(dict.fromkeys(text for manifest in found for text in manifest.requires))
        for text in wanted:
            key = _name_in(text)
            info = None if key in seen else self._installed.distributions.get(key)
            seen.add(key)
            if info and "hotcue" in map(_name_in, requires := info.header("Requires-Dist")):
                try:
                    modules = self._reader.distribution(info, "installed").modules
                except HotcueError:
                    continue
                if info.is_finished() and not any(m in sys.modules or m in self._shared for m in modules):
                    wanted += requires
                    yield info

    def _version_outside(self, name: str) -> str | None:
        if info := self._installed.distributions.get(name):
            return next(iter(info.header("Version")), "")
        if name in (canonical(self.game), canonical(f"{self.game}-api")):
            return self.api_version or ""
        from importlib.util import find_spec

        from importlib_metadata import distributions

        # Eggs, and the libraries in a frozen game, have no dist-info.
        return "" if any(distributions(name=name)) or find_spec(name.replace("-", "_")) else None

    def _arrange(self, order: LoadOrder, problems: list[HotcueError]) -> None:
        self.mods = [manifest.mod for manifest in order.loaded]
        self.inactive, self.problems = order.inactive, problems + order.problems
        self._manifests = {manifest.mod: manifest for manifest in order.loaded}
        self._providers, self._exports, self._is_foreign = {}, {}, {}
        for manifest in sorted(order.loaded, key=lambda manifest: min(manifest.layer, 0)):
            for name, path in manifest.modules.items():
                self._exports[name] = manifest.mod, path
            for name, target in manifest.behaviors.items():
                self._providers.setdefault(name, []).append(Provider(name, manifest.mod, *target))
        if self._used:
            self._used &= {path for manifest in order.loaded for path in manifest.modules.values()}
        for providers in self._providers.values():
            if len(providers) > 1:
                self._settle_rivalry(providers, order)

    def _settle_rivalry(self, providers: list[Provider], order: LoadOrder) -> None:
        """Where only the alphabet decides, a wrapper goes on top, and any other clash is reported."""
        wrappers = set(filter(self.wraps, providers))

        def by_chance(under: Provider, over: Provider) -> bool:
            lower, upper = self._manifests[under.mod], self._manifests[over.mod]
            return over not in wrappers and not order.is_deliberate(lower, upper)

        for wrapper in [provider for provider in reversed(providers) if provider in wrappers]:
            place = providers.index(wrapper)
            passed = len(list(takewhile(partial(by_chance, wrapper), providers[place + 1 :])))
            providers.insert(place + passed, providers.pop(place))
        for under, over in pairwise(providers):
            if by_chance(under, over):
                lower, upper = self._manifests[under.mod], self._manifests[over.mod]
                cause = (
                    f"{lower} and {upper} both provide {over.behavior!r}, and the second is used. "
                    "Disable one, or choose between them with `hotcue order`."
                )
                self.problems.append(HotcueError(cause, upper.source))

    def _belongs_to_others(self, name: str) -> bool:
        """A mod's file called `random.py` or `pygame.py` must not be what other mods import."""
        if name not in self._is_foreign:
            spec = PathFinder.find_spec(name)
            origin = Path(spec.origin).resolve() if spec and spec.origin else None
            homes = (found.modules[name].resolve() for found in self._found if name in found.modules)
            self._is_foreign[name] = name in sys.stdlib_module_names or (
                origin is not None and not any(map(origin.is_relative_to, homes))
            )
        return self._is_foreign[name]


def stock_folder() -> Path:
    package = Path(__file__).resolve().parent.parent
    in_checkout = package.parent.name == "host" and not (package / "_stock").is_dir()
    return package.parent.parent / "behaviors" if in_checkout else package / "_stock"


def _without(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return tuple(other for other in names if canonical(other) != canonical(name))


def _name_in(requirement: str) -> str:
    return canonical(re.split(r"[^\w.-]", requirement, maxsplit=1)[0])
