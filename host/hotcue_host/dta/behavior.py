"""A `.dta` file as the module of a behavior."""

from __future__ import annotations

import ast
import logging
from collections.abc import Callable
from pathlib import Path

from ..errors import HotcueError
from .compiler import Program, compile_behavior
from .reader import Reader


def translate(path: Path, root: Path, read: Callable[[Path], bytes]) -> ast.Module:
    reader, program = Reader(root, read=read), Program(closed=True)
    try:
        tree = compile_behavior(reader.with_autorun(reader.read(path)), program)
    except HotcueError as error:
        raise SyntaxError(error.cause, (error.file or str(path), error.line or 1, None, None)) from None
    for warning in (*reader.warnings, *program.warnings.values()):
        logging.getLogger("hotcue.dta").warning("%s", warning)
    return tree
