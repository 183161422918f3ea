"""Every name that compiled script uses, besides Python's built-in types."""

import math
from functools import partial
from types import MethodType

from hotcue import listens, mark, next_frame, tunable, wait, wait_for

from .nodes import wrap_int
from .runtime import Runtime
from .values import Keyword, Object, Progress, elem, equal, get, integer, number, text, truth

__all__ = [
    "Keyword",
    "MethodType",
    "Object",
    "Progress",
    "Runtime",
    "elem",
    "equal",
    "get",
    "integer",
    "listens",
    "mark",
    "math",
    "next_frame",
    "number",
    "partial",
    "text",
    "truth",
    "tunable",
    "wait",
    "wait_for",
    "wrap_int",
]
