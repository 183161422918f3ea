"""The built-in commands that evaluate all their arguments. The compiler's forms are the rest."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from operator import and_, or_, xor
from typing import Any, TypeVar

from ..errors import place
from .budget import ITEM_BYTES, MAX_TEXT, Budget
from .failures import ScriptError
from .nodes import Array, wrap_int
from .values import (
    SEQUENCES,
    elem,
    equal,
    index_in,
    integer,
    number,
    own_array,
    sequence,
    text,
)
from .writer import brief, show

F = TypeVar("F", bound=Callable[..., Any])
Number = int | float
_FORMAT = re.compile(r"%[-+ 0#]*[0-9]{0,3}(?:\.[0-9]{0,2})?(.?)", re.DOTALL)


def command(*names: str, gives: str = "any") -> Callable[[F], F]:
    """Offer a method to scripts, under `names` or else its own. A first parameter `api` is filled in."""

    def mark(method: F) -> F:
        method.__dict__.update(names=names or (method.__name__,), gives=gives)
        return method

    return mark


class Library(Budget):
    def output(self, line: str) -> None:
        print(line, end="")

    # Numbers

    @command("+", gives="number")
    def add(self, *values: object) -> Number:
        return _fit(reduce(lambda total, value: total + number(value), values, number(0)))

    @command("&", gives="int")
    def bit_and(self, first: object, *rest: object) -> int:
        return reduce(and_, map(integer, rest), integer(first))

    @command("|", gives="int")
    def bit_or(self, first: object, *rest: object) -> int:
        return reduce(or_, map(integer, rest), integer(first))

    @command("^", gives="int")
    def bit_xor(self, a: object, b: object) -> int:
        return int(xor(integer(a), integer(b)))

    @command(gives="number")
    def mod(self, value: object, divisor: object) -> Number:
        a, b = number(value), number(divisor)
        rest = abs(a) % abs(b) if b else 0
        # The remainder has the sign of `a`, as in C, and a negative one is then moved by `b`.
        return b - rest if rest and a < 0 else rest

    @command("int", gives="int")
    def truncate(self, value: object) -> int:
        return _whole(int, value)

    @command(gives="int")
    def floor(self, value: object) -> int:
        return _whole(math.floor, value)

    @command(gives="int")
    def ceil(self, value: object) -> int:
        return _whole(math.ceil, value)

    @command("round", gives="int")
    def nearest(self, value: object) -> int:
        return _whole(lambda x: int(x + math.copysign(0.5, x)), value)

    @command(gives="float")
    def random_float(self, api: Any, low: object = 0, high: object = 1) -> float:
        return float(_random(api).uniform(number(low), number(high)))

    @command(gives="int")
    def random_int(self, api: Any, low: object, high: object) -> int:
        if integer(low) >= integer(high):
            raise ScriptError(f"there is no int from {low} up to, but not including, {high}")
        return int(_random(api).randrange(low, high))

    @command()
    def random_elem(self, api: Any, array: Any) -> Any:
        return elem(array, _random(api).randrange(len(sequence(array)) or 1))

    # Text

    @command()
    def sprint(self, *values: object) -> str:
        return self._joined(map(self._shown, values))

    @command()
    def sprintf(self, pattern: object, *values: object) -> str:
        return self._joined(self._formatted(text(pattern), list(values)))

    @command()
    def symbol(self, value: object) -> str:
        return self.sprint(value)

    @command(gives="int")
    def has_substr(self, whole: object, part: object) -> int:
        self.step(len(text(whole)) >> 6)
        return int(text(part) in text(whole))

    @command(gives="int")
    def strlen(self, value: object) -> int:
        return len(text(value))

    @command(gives="int")
    def print(self, *values: object) -> int:
        line = self.sprint(*values)
        self.step(100 + len(line))
        self.output(line if line.endswith("\n") else line + "\n")
        return 0

    @command(gives="int")
    def notify(self, *values: object) -> int:
        warning = ScriptError(self.sprint(*values))
        self.step(1000 + len(warning.cause))
        logging.getLogger("hotcue.dta").warning("%s: %s", place(warning.file, warning.line), warning.cause)
        return 0

    @command()
    def fail(self, *values: object) -> None:
        raise ScriptError(self.sprint(*values)[:2000] or "failed")

    def _shown(self, value: object) -> str:
        shown = show(value, MAX_TEXT)
        self.step(4 if isinstance(value, str) else 4 * len(shown))
        return shown

    def _formatted(self, pattern: str, values: list[object]) -> Iterator[str]:
        end = 0
        for match in _FORMAT.finditer(pattern):
            yield pattern[end : match.start()]
            spec, letter, end = match[0], match[1], match.end()
            if spec == "%%":
                yield "%"
            elif not letter or letter not in "sdixXfeEgG":
                raise ScriptError(f"{spec[:20]} is no format; use %s, %d, %x, %f, %e, %g or %%")
            elif not values:
                raise ScriptError(f"no value is left for {spec[:20]} in {brief(pattern)}")
            else:
                yield spec % (self._shown if letter == "s" else integer if letter in "dixX" else number)(
                    values.pop(0)
                )
        yield pattern[end:]

    def _joined(self, pieces: Iterable[str]) -> str:
        kept, length = [], 0
        for piece in pieces:
            kept.append(piece)
            if (length := length + len(piece)) > MAX_TEXT:
                raise ScriptError(f"this string would be longer than {MAX_TEXT:,} characters")
        self.step(4 + (length >> 2))
        return self.hold("".join(kept))

    # Arrays

    @command()
    def array(self, size_or_array: object) -> Array:
        if isinstance(size_or_array, SEQUENCES):
            return self.hold(Array(size_or_array))
        return self.resize(self.hold(Array()), size_or_array)

    @command(gives="int")
    def size(self, array: object) -> int:
        return len(sequence(array))

    @command()
    def last_elem(self, array: object) -> Any:
        return elem(array, max(0, len(sequence(array)) - 1))

    @command()
    def set_elem(self, array: Any, index: object, value: object) -> object:
        own_array(array)[index_in(array, index)] = self.stored(value)
        return value

    @command()
    def push_back(self, array: Any, value: object) -> Array:
        self.hold(own_array(array))
        self.reserve(ITEM_BYTES)
        self.step(4)
        array.append(self.stored(value))
        return own_array(array)

    @command()
    def insert_elem(self, array: Any, index: object, value: object) -> Array:
        at = index_in(own_array(array), index, spare=1)
        self.step(len(array) >> 6)
        array.items.insert(at, self.push_back(array, value).items.pop())
        return own_array(array)

    @command()
    def pop_back(self, array: Any) -> Any:
        self.last_elem(own_array(array))
        return array.items.pop()

    @command()
    def remove_elem(self, array: Any, value: object) -> Array:
        if (at := self.index_of(own_array(array), value)) >= 0:
            del array.items[at]
        return own_array(array)

    @command()
    def resize(self, array: Any, size: object) -> Array:
        if (wanted := integer(size)) < 0:
            raise ScriptError(f"an array cannot have {wanted} items")
        extra = max(0, wanted - len(self.hold(own_array(array))))
        self.reserve(ITEM_BYTES * extra)
        array.items[wanted:] = [0] * extra
        return own_array(array)

    @command()
    def find_exists(self, array: Any, *tags: object) -> Any:
        for tag in tags:
            self.step(4 * len(sequence(array)))
            entries = (item for item in array if isinstance(item, SEQUENCES) and len(item))
            if (array := next((entry for entry in entries if equal(entry[0], tag)), None)) is None:
                break
        return array

    @command()
    def find(self, array: object, *tags: object) -> Any:
        if (found := self.find_exists(array, *tags)) is None:
            raise ScriptError(f"there is no ({' '.join(map(brief, tags))} ...) in {brief(array)}")
        return found

    def index_of(self, array: object, value: object) -> int:
        self.step(4 * len(items := sequence(array)))
        return next((index for index, item in enumerate(items) if equal(item, value)), -1)

    def each(self, array: object) -> list[Any]:
        """A copy to loop over, so that the loop may change the array."""
        return self.hold(list(sequence(array)))

    def stored(self, value: object) -> object:
        """Large values from the game count too, once a script collects them."""
        return self.hold(value) if isinstance(value, str | list | tuple | dict) else value


def _fit(value: Number) -> Number:
    return wrap_int(value) if isinstance(value, int) else value


def _whole(rounding: Callable[[Number], int], value: object) -> int:
    if not math.isfinite(exact := number(value)):
        raise ScriptError(f"{exact} cannot be made an int")
    return wrap_int(rounding(exact))


def _random(api: Any) -> Any:
    if api is None:
        raise ScriptError("random numbers come from the game's API, which can only be used from a handler")
    return api.random
