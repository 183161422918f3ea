"""Build the tree from tokens, applying macros, includes and merges in reading order."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ..errors import HotcueError, suggest
from ..text import decode
from .nodes import MAX_DEPTH, NOWHERE, Array, Command, Place, Property, Symbol, placed, tag_of
from .tokens import Token, atom, live, name_after, scan, slip

MAX_BYTES = 32 << 20
MAX_EXPANSION = 1_000_000  # Items, besides one for each character read.
MAX_INCLUDE_DEPTH = 32
_DIRECTIVES = "#define #undef #include #include_opt #merge #ifdef #ifndef #else #endif #autorun"


class Fragment(NamedTuple):
    """A macro's or a file's items, with what a copy of them would add to a tree."""

    body: Array
    size: int
    depth: int


class Reader:
    """Reads DTA. Macros last from one file to the next.

    Includes stay inside `root`, which by default is the folder of the file asked for. `lenient` only warns
    of one that is missing or lies above `root`, and does not read it.
    Each `#autorun` command is kept in `autorun`, for the caller to run.
    """

    def __init__(
        self,
        root: str | os.PathLike[str] | None = None,
        *,
        read: Callable[[Path], bytes] = Path.read_bytes,
        lenient: bool = False,
    ) -> None:
        self.root, self._read, self._lenient = root, read, lenient
        self.macros = {"TRUE": _fragment(Array([1])), "FALSE": _fragment(Array([0]))}
        self.warnings: list[HotcueError] = []
        self.autorun: list[Command] = []

    def read(self, path: str | os.PathLike[str]) -> Array:
        """The file's top-level items."""
        return self.parse(self._text(Path(path), Place(os.fspath(path), None)), path)

    def parse(self, text: str, file: str | os.PathLike[str] = "<text>") -> Array:
        """The top-level items of `text`, as if it were in `file`."""
        self._root = Path(os.path.realpath(Path(file).parent if self.root is None else self.root))
        self._including = [Path(os.path.realpath(file))]
        self._files: dict[Path, Fragment] = {}
        self._allowance = MAX_EXPANSION
        return self._tree(text, os.fspath(file))

    def with_autorun(self, top: Array) -> Array:
        """`top`, led by the `#autorun` commands met so far, which are then forgotten."""
        first, self.autorun = self.autorun, []
        return Array([*first, *top], top.at, [*(command.at for command in first), *top.places])

    def _text(self, path: Path, asked_at: Place) -> str:
        try:
            if path.is_file() and path.stat().st_size > MAX_BYTES:
                raise HotcueError(
                    f"{path.name} is over the limit of {MAX_BYTES >> 20} MB; split it", *asked_at
                )
            return decode(self._read(path))
        except OSError as error:
            raise HotcueError(f"cannot read {path.name}: {error.strerror}", *asked_at) from error

    def _tree(self, text: str, file: str) -> Array:
        self._allowance += len(text)
        tokens = live(scan(text, file), self.macros)
        top = array = Array(at=Place(file, 1))
        # For each open bracket: the array around it, the directive it belongs to, and if it is in a command.
        outer: list[tuple[Array, str, bool]] = []
        directive, in_command, quoted_head = "", False, set()
        for token, at in tokens:
            if directive and token != ("{" if directive == "#" else "("):
                raise _no_body(directive, at)
            if token in ("(", "{", "["):
                if len(outer) >= MAX_DEPTH:
                    raise _too_deep(at)
                outer.append((array, directive, in_command))
                array = (Array if token == "(" else Command if token == "{" else Property)(at=at)
                directive, in_command = "", in_command or token == "{"
            elif token in (")", "}", "]"):
                _check_closer(token, at, array if outer else None)
                closed, (array, owner, in_command) = array, outer.pop()
                if isinstance(closed, Command) and owner:
                    self.autorun.append(closed)
                elif owner:
                    self._define(owner[1:], closed)
                elif isinstance(closed, Property):
                    may_define = not in_command and id(closed) not in quoted_head
                    quoted_head.discard(id(closed))
                    self._close_square(closed, array, may_define, len(outer))
                else:
                    array.append(closed, closed.at)
            elif token[0] == "#" and len(token) > 1:
                directive = self._directive(token, at, tokens, array, len(outer))
            elif isinstance(array, Property) and not array.items:
                array.append(atom(token, at), at)  # Not expanded yet: it may be a macro being defined anew.
                if token[0] == "'":
                    quoted_head.add(id(array))
            else:
                if token[0] not in "\"'" and (fix := slip(token)) and token not in self.macros:
                    self.warnings.append(HotcueError(f"{token[:40]!r} is read as one word; {fix}", *at))
                self._add(atom(token, at), at, array, len(outer))
        if directive:
            raise _no_body(directive, at)
        if outer:
            opener, closer = array.brackets[0], array.brackets[1]
            raise HotcueError(f"this {opener} is never closed; add {closer}", *array.at)
        return top

    def _add(self, value: object, at: Place, array: Array, depth: int) -> None:
        if type(value) is Symbol and (macro := self.macros.get(value)):
            return self._splice(macro, at, array, depth)
        array.items.append(value)
        array.places.append(at)

    def _close_square(self, closed: Property, array: Array, may_define: bool, depth: int) -> None:
        """The talk's dialect defines macros in square brackets, and later ones name properties with them."""
        if may_define and defines_macro(closed, top_level=not depth):
            return self._define(closed[0], Array(closed[1:], closed.at, closed.places[1:]))
        path = Property(at=closed.at)
        for item, at in placed(closed):
            self._add(item, at, path, depth + 1)
        array.append(path, path.at)

    def _directive(self, token: str, at: Place, tokens: Iterator[Token], array: Array, depth: int) -> str:
        """Apply it, or return what the next bracket belongs to: "#" for #autorun, "#NAME" for a macro."""
        if token == "#autorun":
            return "#"
        if token not in _DIRECTIVES.split():
            if "." not in token:
                raise HotcueError(f"{token[:40]} is no directive. {suggest(token, _DIRECTIVES.split())}", *at)
            token, name = "#merge" if token.startswith("##") else "#include", token.lstrip("#")
        elif not (name := name_after(token, at, tokens)):
            raise HotcueError(f"{token} needs a name after it", *at)
        if token == "#define":
            return f"#{name}"
        if token == "#undef":
            self.macros.pop(name, None)
        elif token != "#merge":
            if source := self._include(name, at, optional=token == "#include_opt"):
                self._splice(source, at, array, depth)
        elif source := self.macros.get(name) or self._include(name, at, optional=False):
            if not source.body.items:
                raise HotcueError(f"there is nothing to merge: {name} is empty", *at)
            self._expand(source.size, at, depth + source.depth)
            self._merge(array, source.body, at)
        return ""

    def _define(self, name: str, body: Array) -> None:
        if name in self.macros and self.macros[name].body != body:
            self.warnings.append(HotcueError(f"the macro {name} is redefined; #undef it first", *body.at))
        self.macros[name] = _fragment(body)

    def _splice(self, source: Fragment, at: Place, array: Array, depth: int) -> None:
        self._expand(source.size, at, depth + source.depth)
        array.items += source.body.items
        array.places += source.body.places or [at] * len(source.body)

    def _expand(self, size: int, at: Place, depth: int = 0) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise HotcueError(f"macros, includes and merges expand to over {MAX_EXPANSION:,} items", *at)
        if depth > MAX_DEPTH:
            raise _too_deep(at)

    def _merge(self, array: Array, source: Array, at: Place) -> None:
        self._expand(len(array), at)
        index_of = {tag_of(item): index for index, item in reversed(list(enumerate(array)))}
        for entry in source:
            if type(entry) is not Array or not entry.items:
                continue
            tag = tag_of(entry)
            if tag is None or tag not in index_of:
                index_of[tag] = len(array)
                array.append(entry, entry.at)
            else:
                # A copy, because a macro may have put the same array in other places.
                match = array[index_of[tag]]
                array[index_of[tag]] = match = Array(match, match.at, match.places)
                self._merge(match, entry, at)

    def _include(self, name: str, at: Place, optional: bool) -> Fragment | None:
        outside = HotcueError(f"{name[:200]} is outside {self._root}; includes stay inside the mod", *at)
        # Decided from the text first, so that a path to another drive or machine is never even looked at.
        if not name.isprintable() or PureWindowsPath(name).anchor:
            raise outside
        path = Path(os.path.normpath(Path(at.file or "").parent / name.replace("\\", "/")))
        if not (real := Path(os.path.realpath(path))).is_relative_to(self._root):
            self._excuse(outside)
            return None
        if real in self._including:
            cycle = [file.name for file in self._including[self._including.index(real) :]]
            raise HotcueError(f"these files include each other: {' -> '.join([*cycle, real.name])}", *at)
        if len(self._including) > MAX_INCLUDE_DEPTH:
            raise HotcueError(f"includes are nested more than {MAX_INCLUDE_DEPTH} deep", *at)
        if real not in self._files:
            if (text := self._included_text(path, name, at, optional)) is None:
                return None
            self._including.append(real)
            self._files[real] = _fragment(self._tree(text, os.fspath(path)))
            self._including.pop()
        return self._files[real]

    def _included_text(self, path: Path, name: str, at: Place, optional: bool) -> str | None:
        if os.path.exists(path) and not path.is_file():  # noqa: PTH110
            raise HotcueError(f"{name} is not a file", *at)
        try:
            return self._text(path, at)
        except HotcueError as error:
            if not isinstance(error.__cause__, FileNotFoundError):
                raise
        if not optional:
            self._excuse(HotcueError(f"there is no file {name}; paths start at this file's folder", *at))
        return None

    def _excuse(self, error: HotcueError) -> None:
        if not self._lenient:
            raise error
        self.warnings.append(error)


def read(path: str | os.PathLike[str], root: str | os.PathLike[str] | None = None) -> Array:
    """The top-level items of a file."""
    return Reader(root).read(path)


def parse(text: str, file: str | os.PathLike[str] = "<text>") -> Array:
    """The top-level items of `text`."""
    return Reader().parse(text, file)


def defines_macro(square: Array, top_level: bool) -> bool:
    """Whether `[ ]` outside a command is a macro: two of a capital in the name, a body, and the top level."""
    if not square.items or type(square[0]) is not Symbol:
        return False
    return (square[0] != square[0].lower()) + (len(square) > 1) + top_level >= 2


def _fragment(body: Array) -> Fragment:
    size, depth, level = 0, -1, [body]
    while level:
        items = [item for array in level for item in array]
        size += sum(1 + len(item) // 32 if isinstance(item, str) else 1 for item in items)
        depth, level = depth + 1, [item for item in items if isinstance(item, Array)]
    return Fragment(body, size, depth)


def _check_closer(token: str, at: Place, array: Array | None) -> None:
    if array is None:
        raise HotcueError(f"this {token} closes nothing; remove it, or add the bracket that opens it", *at)
    if token != array.brackets[1]:
        opener = f"the {array.brackets[0]} on line {array.line}"
        raise HotcueError(f"found {token} where {opener} needs {array.brackets[1]}", *at)


def _no_body(directive: str, at: Place = NOWHERE) -> HotcueError:
    if directive == "#":
        return HotcueError("#autorun needs a command, as in #autorun {print 1}", *at)
    return HotcueError(f"a macro's items go in brackets, as in #define {directive[1:41]} (1)", *at)


def _too_deep(at: Place) -> HotcueError:
    return HotcueError(f"brackets are nested more than {MAX_DEPTH} deep", *at)
