"""Every name that compiled script uses, besides Python's built-in types."""

import math
from functools import partial
from types import MethodType

from hotcue import listens, mark, next_frame, tunable, wait, wait_for

from .nodes import wrap_int
from .runtime import Runtime
from .values import (
    PLAIN,
    SCALARS,
    Keyword,
    Object,
    Progress,
    Task,
    counted,
    elem,
    equal,
    get,
    number,
    text,
    truth,
)

__all__ = [
    "PLAIN",
    "SCALARS",
    "Keyword",
    "MethodType",
    "Object",
    "Progress",
    "Runtime",
    "Task",
    "counted",
    "elem",
    "equal",
    "get",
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
