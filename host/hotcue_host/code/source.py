"""One version of one source file: its text, its tree and its code."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path
from types import CodeType
from typing import Any

from ..errors import HotcueError
from ..hooks import Language
from ..state.fingerprint import digest
from .lowering import Lowering
from .reparsing import reparse
from .routine import Place, Routine, covers
from .syntax import BLOCKS, At, Definition, Function, changed, first_line, last_name, walk_scope


class Source:
    def __init__(
        self,
        path: Path,
        read: Callable[[Path], bytes],
        root: Path,
        language: Language | None,
        earlier: Source | None = None,
    ) -> None:
        self.path, self.filename = path, str(path)
        self.inputs: dict[Path, bytes] = {}

        def recorded(file: Path) -> bytes:
            self.inputs[file] = b""  # An optional include that is missing may yet appear.
            self.inputs[file] = read(file)
            return self.inputs[file]

        if language:
            recorded(path)
            self.tree = language.translate(path, root, recorded)
            self.text = self.inputs[path].decode("utf-8-sig", "replace")
        else:
            self.text = _decode(recorded(path), path)
            self.tree = (
                reparse(self.lines, self.filename, earlier.lines, earlier.tree)
                if earlier
                else ast.parse(self.text, self.filename)
            )
        self._may_yield = language is not None or "yield" in self.text
        self._is_python = language is None
        self._routines: dict[ast.AST, Routine | None] = {}
        self.code: CodeType = self._compile(earlier)
        self.codes: dict[int, CodeType] = {id(code): code for code in nested_codes(self.code)}
        # The ids of the functions of which the author has been told that they cannot move on.
        self.told: set[int] = set()
        # Code that takes a routine up in mid-course, with the routine's own code and the place it starts at.
        self.variants: dict[int, tuple[CodeType, CodeType, Place | None]] = {}
        self.compiled: dict[object, CodeType] = {}

    def take_variants(self, earlier: Source) -> None:
        """Those of the functions that have kept their code."""
        kept = {key for key, (_, original, _) in earlier.variants.items() if id(original) in self.codes}
        self.compiled |= {key: code for key, code in earlier.compiled.items() if id(code) in kept}
        self.variants |= {key: earlier.variants[key] for key in kept & set(map(id, self.compiled.values()))}

    def _compile(self, earlier: Source | None) -> CodeType:
        """A definition that it shares with `earlier` is compiled with no body, and is given its old code."""
        shared = set(earlier.tree.body if earlier else ()).intersection(self.tree.body)
        kept = {node for node in shared if isinstance(node, Definition) and not vars(node).get("type_params")}
        lowering, body = Lowering(self.routine_of), list[ast.stmt]()
        for node in self.tree.body:
            body += [changed(node, body=[At(node)(ast.Pass)])] if node in kept else lowering.statement(node)
        code: CodeType = compile(changed(self.tree, body=body), self.filename, "exec", dont_inherit=True)
        if not earlier:
            return code
        places = {(node.name, first_line(node)) for node in kept}
        whole = {_place(item): item for item in earlier.code.co_consts if _place(item) in places}
        code = code.replace(co_consts=tuple(whole.get(_place(item), item) for item in code.co_consts))
        return _reusing(code, {(each, each.co_qualname): each for each in earlier.codes.values()})

    @cached_property
    def lines(self) -> list[str]:
        return re.findall(r".*\n|.+", self.text)

    @cached_property
    def statements(self) -> list[Any]:
        """Every statement and clause, at any depth. Much quicker than a walk through every expression too."""
        return _gather(self.tree.body, [])

    @cached_property
    def assigned(self) -> set[tuple[str, str]]:
        """Attributes assigned outside constructors, each with its class if it is written `self.name`."""
        found, classes = set(), dict[ast.AST, str]()
        for node in self.statements:
            if isinstance(node, ast.ClassDef):
                classes |= dict.fromkeys(node.body, node.name)
            elif isinstance(node, Function):
                for each in ast.walk(node):
                    if isinstance(each, ast.Attribute) and not isinstance(each.ctx, ast.Load):
                        cls = classes.get(node, "") if getattr(each.value, "id", "") == "self" else ""
                        if not (cls and node.name in ("__init__", "__post_init__")):
                            found.add((cls, each.attr))
        return found

    @cached_property
    def digest(self) -> str:
        return digest(b"".join(self.inputs.values()).replace(b"\r", b""))

    def variant(self, code: CodeType, original: CodeType, place: Place | None) -> CodeType:
        """Take in `code`, which was compiled from a part of the function `original`."""
        # Closures that it makes share the function's own code objects, by which the next swap knows them.
        own = {_identity(item): item for item in original.co_consts if isinstance(item, CodeType)}
        items = (
            own.get(_identity(item), item) if isinstance(item, CodeType) else item for item in code.co_consts
        )
        names: Any = {"co_qualname": original.co_qualname, "co_firstlineno": original.co_firstlineno}
        code = code.replace(co_consts=tuple(items), **names)
        self.variants[id(code)] = (code, original, place)
        return code

    def line(self, number: int | None) -> str:
        return self.lines[number - 1].strip() if number and number <= len(self.lines) else ""

    def routine_of(self, node: Function) -> Routine | None:
        if node not in self._routines:
            is_async = isinstance(node, ast.AsyncFunctionDef)
            is_routine = is_async != self._yields(node) and not _is_compiled(node)
            self._routines[node] = Routine(node) if is_routine else None
        return self._routines[node]

    def _yields(self, node: Function) -> bool:
        if not self._may_yield:
            return False
        if self._is_python and not any(
            "yield" in line for line in self.lines[node.lineno - 1 : node.end_lineno]
        ):
            return False
        return any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in walk_scope(node.body))

    def node_of(self, code: CodeType) -> Any:
        """The `def`, `class` or `lambda` that `code` was compiled from, or None."""
        index = self._lambdas if code.co_name == "<lambda>" else self._definitions
        nodes = index.get((code.co_name, code.co_firstlineno), [])
        if len(nodes) > 1:
            places = [place for place in code.co_positions() if place[2] or place[3]]
            nodes = [node for node in nodes if places and covers(node, places[-1])]
        return nodes[-1] if nodes else None

    @cached_property
    def _definitions(self) -> dict[tuple[str, int], list[Any]]:
        found: dict[tuple[str, int], list[Any]] = {}
        for node in self.statements:
            if type(node) in (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef):
                found.setdefault((node.name, first_line(node)), []).append(node)
        return found

    @cached_property
    def _lambdas(self) -> dict[tuple[str, int], list[Any]]:
        found: dict[tuple[str, int], list[Any]] = {}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Lambda):
                found.setdefault(("<lambda>", node.lineno), []).append(node)
        return found


def _is_compiled(node: Function) -> bool:
    """numba would not know the helpers that a rewritten generator calls."""
    return any(last_name(getattr(each, "func", each)) in ("jit", "njit") for each in node.decorator_list)


def _reusing(code: CodeType, earlier: dict[tuple[CodeType, str], CodeType]) -> CodeType:
    """A function that an edit has neither changed nor shifted keeps its code, so nothing in it moves."""
    if CodeType not in map(type, code.co_consts):
        return code
    items = (
        earlier.get((item, item.co_qualname)) or _reusing(item, earlier) if type(item) is CodeType else item
        for item in code.co_consts
    )
    return code.replace(co_consts=tuple(items))


def _place(constant: object) -> tuple[str, int] | None:
    return (constant.co_name, constant.co_firstlineno) if type(constant) is CodeType else None


def _identity(code: CodeType) -> object:
    return code.co_name, code.co_freevars, tuple(code.co_positions())


def _decode(data: bytes, path: Path) -> str:
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeDecodeError) as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise HotcueError(
            "Python source must be UTF-8. Save the file with that encoding.", path, line
        ) from None


def nested_codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_codes(constant)


def _gather(block: list[Any], found: list[Any]) -> list[Any]:
    for node in block:
        found.append(node)
        for name in BLOCKS[type(node)]:
            _gather(getattr(node, name), found)
    return found
