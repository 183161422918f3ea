"""Run DTA from Python: for tools, consoles and script kept inside data."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hotcue import GameAPI

from ..errors import HotcueError
from .compiler import Program, compile_commands
from .compiler.module import PRELUDE, too_nested
from .compiler.survey import variable_name
from .failures import reword
from .nodes import Array, Command, Symbol
from .reader import Reader
from .runtime import Runtime
from .values import Object, identifier

Thunk = Callable[[Object, GameAPI | None], Any]


class Variables:
    """A script's variables, by name without the `$`. Each starts as 0."""

    def __init__(self, module: dict[str, Any]) -> None:
        self._module = module

    def __getitem__(self, name: str) -> Any:
        return self._module.get(f"var_{identifier(name)}", 0)

    def __setitem__(self, name: str, value: Any) -> None:
        self._module[f"var_{identifier(name)}"] = value


class Call(Command):
    """A command as its Python handler sees it. `value_at` and its kin evaluate; indexing does not."""

    __slots__ = ("_evaluate", "_variables")
    _evaluate: Callable[[int], Any]
    _variables: Variables

    def value_at(self, index: int) -> Any:
        super().value_at(index)
        return self._evaluate(index)

    @contextmanager
    def binding(self, index: int, value: Any) -> Iterator[None]:
        """Give the variable at `index` a value for the length of a `with`."""
        name = variable_name(super().value_at(index), self.place_of(index))
        outer, self._variables[name] = self._variables[name], value
        try:
            yield
        finally:
            self._variables[name] = outer


class Interpreter:
    """Variables, macros, funcs and objects last from one call to the next.

    Scripts reach the public members of `api`, the `GameAPI`s in `objects`, and the functions given to
    `command`. Tasks need an `api` that a host has bound. Includes stay inside `root`.
    """

    def __init__(
        self,
        api: GameAPI | None = None,
        *,
        root: str | os.PathLike[str] | None = None,
        output: Callable[[str], object] | None = None,
    ) -> None:
        self.api, self.reader, self._program = api, Reader(root), Program(closed=False)
        self._module: dict[str, Any] = {"__name__": "dta", "__lazy__": self._call_command}
        exec(PRELUDE, self._module)
        self._runtime: Runtime = self._module["__dta__"]
        if output:
            vars(self._runtime)["output"] = output
        self.variables = Variables(self._module)
        self.objects: MutableMapping[str, Any] = self._module["objects"]
        self._commands: dict[str, Callable[[Call], Any]] = {}
        self._arguments: dict[tuple[str, int, int], Thunk] = {}
        self._running = False

    @property
    def warnings(self) -> list[HotcueError]:
        return [*self.reader.warnings, *self._program.warnings.values()]

    def run(self, text: str, file: str = "<text>") -> Any:
        """Evaluate each item of `text`, and give the last value."""
        return self._run(self.reader.parse(text, file))

    def load(self, path: str | os.PathLike[str]) -> Any:
        """The same for a file."""
        return self._run(self.reader.read(Path(path)))

    def evaluate(self, node: Any, this: Object | None = None) -> Any:
        """The value of one node, such as a command found in data."""
        return self._enter(self._compile(Array([node], *_place(node))), this)

    def define(self, entry: Array) -> Object:
        """Make the object that `(name property-or-handler ...)` describes."""
        places = [entry.at, entry.at, *entry.places] if entry.places else []
        made: Object = self.evaluate(Command([Symbol("new"), Symbol("Object"), *entry], entry.at, places))
        return made

    def send(self, target: object, message: str, *args: Any) -> Any:
        """Send a message to an object, or to the name of one, and give its answer."""
        return self._enter(lambda this, api: self._runtime.send(this, api, target, message, *args))

    def command(self, name: str, handler: Callable[[Call], Any]) -> None:
        """Add a command, for the script that is run after this."""
        self._commands[name] = handler
        self._program.lazy.setdefault(name, [])

    def _run(self, top: Array) -> Any:
        return self._enter(self._compile(self.reader.with_autorun(top)))

    def _compile(self, top: Array) -> Thunk:
        program = self._program
        known = dict(program.funcs), set(program.classes)
        try:
            code = compile(compile_commands(top, program), top.file or "<text>", "exec")
        except (HotcueError, SyntaxError, RecursionError) as error:
            program.funcs, program.classes = known
            if isinstance(error, HotcueError):
                raise
            raise too_nested(top.file, getattr(error, "lineno", top.line)) from None
        exec(code, self._module)
        thunk: Thunk = self._module.pop("__run__")
        return thunk

    def _enter(self, thunk: Thunk, this: Object | None = None) -> Any:
        nested, self._running = self._running, True
        if not nested:
            self._runtime.spent = 0
        try:
            return thunk(self._module["root"] if this is None else this, self.api)
        except Exception as error:
            if not nested:
                reword(error)
            raise
        finally:
            self._running = nested

    def _call_command(self, this: Object, name: str, site: int) -> Any:
        command = self._program.lazy[name][site]

        def evaluate(index: int) -> Any:
            if (name, site, index) not in self._arguments:
                at = command.place_of(index)
                self._arguments[name, site, index] = self._compile(Array([command[index]], at, [at]))
            return self._arguments[name, site, index](this, self.api)

        call = Call(command, command.at, command.places)
        call._evaluate, call._variables = evaluate, self.variables
        return self._commands[name](call)


def _place(node: Any) -> tuple[Any, ...]:
    return (node.at, [node.at]) if isinstance(node, Array) else ()
