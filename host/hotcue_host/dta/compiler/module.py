"""Whole modules: a behavior for the host, or loose commands for the interpreter."""

from __future__ import annotations

import ast
from collections.abc import Callable
from zlib import crc32

from ...errors import HotcueError, closest
from .. import prelude
from ..nodes import NOWHERE, Array, Command, placed, tag_of
from ..values import LIFECYCLE, identifier
from . import positions
from .body import Body, Lines, Unit, constant
from .calls import translate_command
from .classes import class_name, define_class, function
from .survey import Program, Routine, members, routine

PRELUDE = f"""\
from {prelude.__name__} import {", ".join(prelude.__all__)}
__dta__ = Runtime(globals())
__funcs__ = {{}}
objects = {{}}
root = Object()
"""


def compile_commands(top: Array, program: Program) -> ast.Module:
    """A module that adds to an interpreter's, and defines `__run__(self, api)` to evaluate `top`."""

    def write(unit: Unit) -> Lines:
        body = Body(unit, f"run{program.column}", NOWHERE, placed(top))
        result = body.run(placed(top), used=True)
        body.emit(f"return {result.text}")
        return body.function("def __run__(self, api)")

    return _compile(top, program, "", write)


def compile_behavior(top: Array, program: Program) -> ast.Module:
    """The entries of `top` are the behavior's properties and handlers, and its commands run as it loads."""
    commands = [item for item in placed(top) if isinstance(item[0], Command)]
    entries = [item for item in placed(top) if not isinstance(item[0], Command)]
    program.note_handlers([item for item in entries if tag_of(item[0]) != "Run"])  # No script can call it.

    def write(unit: Unit) -> Lines:
        handlers, fields = members(entries)
        versions = [
            f"API_VERSION = {constant(entry.text_at(1))}" for entry in fields if entry[0] == "API_VERSION"
        ]
        fields = [entry for entry in fields if entry[0] != "API_VERSION"]
        _check_spelling(handlers, program)
        direct = [handler for handler in handlers if handler.name in LIFECYCLE and handler.name != "OnEvent"]
        handlers = [handler for handler in handlers if handler not in direct]
        load = _entry(unit, Routine("load", (), commands, NOWHERE), "def __load__(self, api)", "")
        unit.behavior_handlers = {handler.name: handler.parameters for handler in handlers}
        define_class(unit, "Behavior", "Object", handlers, fields, top.at, _lifecycle(unit, direct, handlers))
        ending = [*versions, "def CreateInstance(): return Behavior()", "__load__(root, None)"]
        return [*load, *((0, line) for line in ending)]

    return _compile(top, program, PRELUDE, write)


def _compile(top: Array, program: Program, header: str, write: Callable[[Unit], Lines]) -> ast.Module:
    try:
        defined = program.survey(top)
        unit, text = _generate(program, defined, write)
        if program.closed and unit.bound & program.free:  # Only now is it known which bindings are shared.
            unit, text = _generate(program, defined, write)
        zero = "{} = 0\n" if program.closed else "globals().setdefault({!a}, 0)\n"
        zeros = "".join(map(zero.format, sorted(unit.globals)))
        zeros += "".join(f"{name} = None\n" for name in sorted(unit.probed))
        if program.closed:  # Each version has its own columns, so that none reads another's table.
            program.column = crc32(repr([text, *unit.sites]).encode()) % 100 * (1 << 24)
        tree, table = positions.parse(header + zeros + text, list(unit.sites), top.file or "", program.column)
    except (RecursionError, MemoryError, SyntaxError) as error:
        raise too_nested(top.file, top.line) from error
    program.column = table[-1][0] + 1
    note = ast.parse("__dta__.places += ()").body[0]
    note.value = ast.copy_location(ast.Constant(tuple(table)), note)  # type: ignore[attr-defined, arg-type]
    tree.body.insert(header.count("\n"), note)
    return tree


def too_nested(file: str | None, line: int | None) -> HotcueError:
    return HotcueError("commands are nested too deeply to compile; move some of them into a func", file, line)


def _generate(
    program: Program, defined: dict[tuple[str, str], Command], write: Callable[[Unit], Lines]
) -> tuple[Unit, str]:
    unit = Unit(program, translate_command)
    declared: Lines = []
    for (kind, name), node in defined.items():
        if kind == "func":
            func = routine(node, 1)
            declared += function(unit, f"func_{identifier(name)}", func)
            declared.append((0, f"__funcs__[{name!a}] = {func.parameters!a}"))
        else:
            define_class(unit, class_name(name), "Object", *members(placed(node, 2)), node.at)
    last = write(unit)
    lines = [*declared, *unit.definitions, *unit.subclasses, *last]
    return unit, "".join(f"{' ' * indent}{text}\n" for indent, text in lines)


def _lifecycle(unit: Unit, direct: list[Routine], handlers: list[Routine]) -> Lines:
    """The methods that the host calls."""
    routines = {"Initialize": Routine("Initialize", (), [], NOWHERE)} | {each.name: each for each in direct}
    lines: Lines = []
    for name, handler in routines.items():
        if len(handler.parameters) > (name != "Initialize"):
            takes = "no parameter but $api" if name == "Initialize" else "at most one parameter"
            raise HotcueError(f"{name} takes {takes}", *handler.at)
        unused = {"Initialize": "api", "Run": "dt", "Shutdown": "reason", "Migrate": "old"}[name]
        parameter = f"v_{identifier(handler.parameters[0])}" if handler.parameters else unused
        first = "self._api = api" if name == "Initialize" else "api = self._api"
        lines += _entry(unit, handler, f"def {name}(self, {parameter})", first)
    names = [handler.name for handler in handlers]
    if names and "OnEvent" not in names:
        lines.append((0, f"@listens({', '.join(map(ascii, names))})"))
    if names:
        lines.append((0, "def OnEvent(self, event): return __dta__.deliver(self, event)"))
    return lines


def _entry(unit: Unit, handler: Routine, header: str, first: str) -> Lines:
    body = Body(unit, handler.name, handler.at, handler.body)
    body.handlers = unit.behavior_handlers
    for parameter in handler.parameters:
        body.bind(parameter, "number" if handler.name == "Run" else "any")
    if first:
        body.emit(first)
    body.emit("__dta__.spent = 0")
    body.run(handler.body)
    return body.function(header)


def _check_spelling(handlers: list[Routine], program: Program) -> None:
    for handler in handlers:
        meant = closest(handler.name, LIFECYCLE, cutoff=0.85)
        if meant and handler.name not in LIFECYCLE and all(other.name != meant for other in handlers):
            warning = HotcueError(f"{handler.name} only handles events; did you mean {meant}?", *handler.at)
            program.warnings[handler.at] = warning
