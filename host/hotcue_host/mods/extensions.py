"""Extensions of the host itself, through pluggy. One that fails is disabled and reported."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Iterable
from types import GeneratorType
from typing import Any

import pluggy

from .. import hooks
from ..errors import HotcueError, suggest
from .installed import Installed


def _raise(error: HotcueError) -> None:
    raise error


class Extensions:
    """Those in the entry point group `hotcue`, by name, and then `plugins`. Hooks run in that order."""

    def __init__(
        self, plugins: Iterable[object] = (), report: Callable[[HotcueError], object] = _raise
    ) -> None:
        self.installed = Installed()
        self._report = report
        self._manager = pluggy.PluginManager("hotcue")
        self._manager.add_hookspecs(hooks)
        self._hooks = [name for name in vars(hooks) if name.startswith("hotcue_")]
        self._implementations: dict[str, list[pluggy.HookImpl]] = {}
        # A builtin, since each frame asks several times.
        self.has: Callable[[str], bool] = self._implementations.__contains__
        self._load_installed()
        for plugin in plugins:
            self.register(plugin)

    def names(self) -> list[str]:
        return [name for name, _ in self._manager.list_name_plugin()]

    def call(self, hook_name: str, **kwargs: object) -> list[Any]:
        """What each extension answers, leaving out None."""
        results = []
        # pluggy's own call would skip the remaining extensions when one raises.
        for hook in self._implementations.get(hook_name, ()):
            if not self._manager.has_plugin(hook.plugin_name):
                continue
            try:
                result = hook.function(*[kwargs[name] for name in hook.argnames])
                if isinstance(result, GeneratorType):
                    result = list(result)
            except (Exception, SystemExit) as error:
                self.unregister(hook.plugin)
                self._failed(hook.plugin_name, f"failed in {hook_name}", error)
            else:
                if result is not None:
                    results.append(result)
        return results

    def register(self, plugin: object, name: str | None = None) -> None:
        if self._manager.is_registered(plugin):
            return
        name = name or getattr(plugin, "__name__", type(plugin).__name__)
        while self._manager.has_plugin(name):
            name += "'"
        try:
            self._manager.register(plugin, name)
            for caller in self._manager.get_hookcallers(plugin) or ():
                self._check(caller, plugin)
        except Exception as error:
            self.unregister(plugin)
            self._failed(name, "does not fit the hooks", error)
        self._index()

    def unregister(self, plugin: object) -> None:
        if self._manager.is_registered(plugin):
            self._manager.unregister(plugin)
            self._index()

    def _check(self, caller: pluggy.HookCaller, plugin: object) -> None:
        for hook in caller.get_hookimpls():
            if hook.plugin is plugin and not caller.has_spec() and not hook.optionalhook:
                raise HotcueError(f"there is no hook {caller.name!r}. {suggest(caller.name, self._hooks)}")
            if hook.plugin is plugin and (hook.wrapper or hook.hookwrapper):
                raise HotcueError(f"{caller.name} cannot be a wrapper, since each extension is called alone")

    def _index(self) -> None:
        def turn(hook: pluggy.HookImpl) -> tuple[int, int]:
            return hook.trylast - hook.tryfirst, self.names().index(hook.plugin_name)

        found = {name: getattr(self._manager.hook, name).get_hookimpls() for name in self._hooks}
        self._implementations.clear()
        self._implementations |= {name: sorted(each, key=turn) for name, each in found.items() if each}

    def _load_installed(self) -> None:
        for point in self.installed.entry_points("hotcue"):
            try:
                plugin = point.load()
            except (Exception, SystemExit) as error:
                self._failed(point.name, f"cannot be imported from {point.value}", error)
            else:
                self.register(plugin, point.name)

    def _failed(self, name: str, what: str, error: BaseException) -> None:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename[0] != "<"]
        file, line = (frames[-1].filename, frames[-1].lineno) if frames else (None, None)
        if isinstance(error, SyntaxError):
            file, line = error.filename, error.lineno
        elif file == __file__ or isinstance(error, pluggy.PluginValidationError):
            file = line = None
        cause = str(error) if isinstance(error, HotcueError) else f"{type(error).__name__}: {error}"
        problem = HotcueError(f"the extension {name!r} {what}, and is disabled: {cause}", file, line)
        problem.__cause__ = error
        self._report(problem)
