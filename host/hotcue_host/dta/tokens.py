"""Cut DTA text into tokens, and drop the dead branches of conditionals."""

from __future__ import annotations

import math
import re
from collections.abc import Container, Iterator

from ..errors import HotcueError
from .nodes import INT_LIMIT, Place, Symbol, Variable, wrap_int

_ENDS = r" \t\r\n()\[\]{}"
# The longest token wins, so a quotation that runs on into a word, like "a"b, is one word.
_QUOTED = "|".join(rf"{q}[^{q}{_ENDS}]*+(?:{q}(?![^{_ENDS}])|[{_ENDS}][^{q}]*+{q})" for q in "\"'")
_TOKEN = re.compile(rf"\n|[()\[\]{{}}]|;[^\r\n]*|/\*.*?(?:\*/|\Z)|{_QUOTED}|[^{_ENDS}]+", re.DOTALL)
_NUMBER = re.compile(
    r"([-+]?)(?:0(?=[0-9]))*+([0-9]++)|(0x[0-9a-fA-F]+)|([-+]?[0-9]*\.[0-9]*)([eE][-+]?[0-9]+)?"
)
_PLAIN_WORD = re.compile(rf"(?![;\"']|/\*|[#$].)[^{_ENDS}]+")
# Words that the rules make symbols, though whoever typed them meant something else.
_SLIPS = (
    (r"//", "comments start with ;"),
    (r"(?:[-+]?\.?[0-9][0-9.]*|\$\w+);", "put a space before the ; of a comment"),
    (r"[-+]?\.?[0-9][0-9.]*,", "a decimal point is a dot, and only spaces separate items"),
    (r"(?:[Tt]rue|[Ff]alse)\Z", "write TRUE or FALSE"),
    (r"[\u201c-\u201e]", 'strings take straight quotes: "'),
    (r".*[\xa0\u2000-\u200b\u202f\u3000\ufeff]", "replace the special space in it with a plain one"),
)
_SLIP = re.compile("|".join(f"({pattern})" for pattern, _ in _SLIPS))
UNHANDLED = "kDataUnhandled"

Token = tuple[str, Place]


def scan(text: str, file: str) -> Iterator[Token]:
    line, at = 1, Place(file, 1)
    for match in _TOKEN.finditer(text if "\n" in text else text.replace("\r", "\n")):
        token = match[0]
        if token.startswith("/*"):
            if not token.endswith("*/", 2):
                raise HotcueError("this /* comment is never closed; end it with */", *at)
        elif token[0] not in ";\n":
            yield token, at
        if "\n" in token:
            line += token.count("\n")
            at = Place(file, line)


def live(tokens: Iterator[Token], macros: Container[str]) -> Iterator[Token]:
    """Conditionals are settled before any tree is built, because they may cross brackets."""
    opened: list[tuple[Place, bool, bool]] = []  # Where, whether it is taken, and whether #else has passed.
    dead = 0
    for token, at in tokens:
        if token in ("#ifdef", "#ifndef"):
            taken = (name_after(token, at, tokens) in macros) == (token == "#ifdef")
            opened.append((at, taken, False))
            dead += not taken
        elif token in ("#else", "#endif"):
            if not opened:
                raise HotcueError(f"this {token} has no #ifdef or #ifndef before it in this file", *at)
            start, taken, in_else = opened.pop()
            dead -= not taken
            if token == "#else":
                if in_else:
                    raise HotcueError(f"the conditional on line {start.line} already has an #else", *at)
                opened.append((start, not taken, True))
                dead += taken
        elif not dead:
            yield token, at
    if opened:
        raise HotcueError("this conditional is never closed; add #endif", *opened[-1][0])


def name_after(directive: str, at: Place, tokens: Iterator[Token]) -> str:
    name = next(tokens, ("(", at))[0]
    if name in ("(", ")", "[", "]", "{", "}") or name[0] == "#":
        raise HotcueError(f"{directive} needs a name after it", *at)
    return name[1:-1] if _is_quoted(name) else name


def atom(token: str, at: Place) -> int | float | str | Variable | None:
    """The value of any token but a bracket or a directive."""
    first = token[0]
    if first in "\"'":
        if _is_quoted(token):
            text = token[1:-1].replace("\r\n", "\n")
            return Symbol(text) if first == "'" else text.replace("\\n", "\n").replace("\\q", '"')
        if token.count('"') == 1 and first == '"':
            raise HotcueError('this string is never closed; end it with ", and write \\q for one inside', *at)
    elif first == "$" and len(token) > 1:
        return Variable(token[1:])
    elif first in "0123456789+-." and (number := _NUMBER.fullmatch(token)):
        return _number(number, at)
    return None if token == UNHANDLED else Symbol(token)


def slip(word: object) -> str | None:
    """The likely fix, if `word` looks like a mistake."""
    match = _SLIP.match(word) if isinstance(word, str) else None
    return match and _SLIPS[(match.lastindex or 1) - 1][1]


def is_plain_word(text: str) -> bool:
    """Whether `text` reads as that symbol without quotes."""
    return bool(_PLAIN_WORD.fullmatch(text)) and not _NUMBER.fullmatch(text) and text != UNHANDLED


def _is_quoted(token: str) -> bool:
    return token[0] in "\"'" and token.find(token[0], 1) == len(token) - 1


def _number(match: re.Match[str], at: Place) -> int | float:
    sign, digits, hexadecimal, decimal, exponent = match.groups()
    if decimal and math.isfinite(value := float(f"{decimal}0{exponent or ''}")):
        return value
    if hexadecimal and int(hexadecimal, 16) < 2 * INT_LIMIT:
        return wrap_int(int(hexadecimal, 16))
    if digits and len(digits) <= 10 and -INT_LIMIT <= int(sign + digits) < INT_LIMIT:
        return int(sign + digits)
    raise HotcueError(f"{match[0][:40]} does not fit in 32 bits; if it is a name or an id, quote it", *at)
