"""The plain data of a save back to values. It makes only what `names` and `kinds` allow."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import Enum, Flag
from functools import partial
from types import CellType, FunctionType, MethodType
from typing import Any

from ..code.spilling import Unresumable
from ..state.shapes import Layouts, Shape
from ..swap.classes import blank, named_tuple
from ..swap.functions import closure
from . import kinds
from .encoding import DEPTH, Absent, Node, has_method
from .names import Gone, Names, api_codes

ATOMS = frozenset({type(None), bool, int, float, str})
# Called with a value as soon as it exists, which may be before it is filled.
Keep = Callable[[Any], Any]
_BUSY = object()


def _itself(value: Any) -> Any:
    return value


def _ends_in_a_link(node: Node) -> bool:
    level = [node]
    for _ in range(DEPTH - 2):
        level = [item for each in level for item in each.get("items", ()) if type(item) is dict]
    return bool(level)


class Decoder:
    def __init__(
        self,
        names: Names,
        layouts: Layouts,
        converters: dict[type, kinds.Converter],
        shared: list[Node],
        renamed: Mapping[str, str],
    ) -> None:
        self.names, self.layouts, self._table, self._renamed = names, layouts, shared, renamed
        self.absent: list[Absent] = []
        # The objects of each of the mods' classes.
        self.made: dict[type, list[Any]] = {}
        self.unplaced: dict[int, dict[str, Any]] = {}  # As the journal's.
        self.readers: dict[str, Callable[[Node, Keep], Any]] = {
            "api closure": self._api_closure,
            "bound": self._bound,
            "builtin": lambda node, keep: names.harmless[node["name"]],
            "class": lambda node, keep: names.find_class(node["name"]),
            "closure": self._closure,
            "constant": lambda node, keep: names.find_constant(node["print"], *node["path"]),
            "function": lambda node, keep: names.find_function(node["name"]),
            "module": lambda node, keep: names.unit(node["name"]).module,
        }
        for converter in (*kinds.CONVERTERS.values(), *converters.values()):
            self.readers["=" + converter.name] = partial(self._converted, converter)
        self._values: dict[int, Any] = {}
        self._later: list[Callable[[], object]] = []
        self._last: list[Callable[[], object]] = []
        self._depth = self._making = 0

    def value(self, node: Node, keep: Keep = _itself) -> Any:
        cls = type(node)
        if cls in ATOMS:
            return node
        tag = node.get("$") if cls is dict else node[1] if node and node[0] == "$" else None
        if type(tag) is int:
            return self._shared(tag)
        self._depth += 1
        try:
            if cls is list or tag is None:
                return self._container(node[1:] if tag else node, keep)
            if tag not in self.readers:
                self.readers[tag] = self._reader(tag)
            return self.readers[tag](node, keep)
        except Gone as gone:
            return self.stand_in(node, keep, str(gone), gone.mod)
        finally:
            self._depth -= 1

    def stand_in(self, node: Node, keep: Keep, reason: str, mod: str | None) -> Absent:
        absent = keep(Absent(reason, mod))
        self.absent.append(absent)
        absent._node["$"] = node["$"]
        self.fill(lambda: absent._node.update(self.fields({n: item for n, item in node.items() if n != "$"})))
        return absent  # type: ignore[no-any-return]

    def _shared(self, number: int) -> Any:
        if number not in self._values:
            if number < 0:
                raise IndexError(number)
            self._values[number], making = _BUSY, self._making

            def keep(value: Any) -> Any:
                self._values[number], self._making = value, making
                return value

            # Until it exists, whatever may lead back to it is left empty for now.
            self._making += 1
            keep(self.value(self._table[number], keep))
        if self._values[number] is _BUSY:
            raise ValueError("a value is made of itself")
        return self._values[number]

    def read_chains(self) -> None:
        """A tuple needs what it holds first, so a long chain of them is read from its far end."""
        for number, node in reversed(list(enumerate(self._table))):
            if type(node) is dict and (node.get("$") == "tuple" or "names" in node) and _ends_in_a_link(node):
                self._shared(number)

    def fill(self, filling: Callable[..., object], *arguments: Any) -> None:
        if self._making or self._depth > 2 * DEPTH:
            self._later.append(partial(filling, *arguments))
        else:
            filling(*arguments)

    def finish(self) -> None:
        """Fill every object, but for the sets and dicts whose keys are objects."""
        while self._later:
            self._later.pop()()

    def hash_keys(self) -> None:
        """Once objects have all their fields, on which their hashes may depend."""
        for fill in self._last:
            fill()
        for cls, fields in kinds.FIELDS.items():
            for value in self.made.get(cls, ()):
                if not all(isinstance(getattr(value, name), kind) for name, kind in fields.items()):
                    raise TypeError(f"a {cls.__name__} is not one")

    def settled(self, node: Node) -> Any:
        """A value that is filled before it is given back."""
        if type(node) in ATOMS:
            return node
        making, later, self._making, self._later = self._making, self._later, 0, []
        try:
            value = self.value(node)
            self.finish()
        finally:
            self._making, self._later = making, later
        return value

    def items(self, nodes: list[Node]) -> list[Any]:
        return nodes if ATOMS.issuperset(map(type, nodes)) else list(map(self.value, nodes))

    def fields(self, nodes: dict[str, Node]) -> dict[str, Any]:
        values = nodes.copy()
        for name, node in nodes.items():
            if type(node) not in ATOMS:
                values[name] = self.value(node)
        return values

    def _container(self, node: Node, keep: Keep) -> Any:
        if ATOMS.issuperset(map(type, node if type(node) is list else node.values())):
            return node
        if type(node) is list:
            items = keep([])
            self.fill(lambda: items.extend(map(self.value, node)))
            return items
        mapping = keep({})
        self.fill(lambda: mapping.update(self.fields(node)))
        return mapping

    def _converted(self, converter: kinds.Converter, node: Node, keep: Keep) -> Any:
        return converter.from_plain(self.settled(node["value"]))

    def _reader(self, tag: str) -> Callable[[Node, Keep], Any]:
        if tag[0] == "=":
            raise Gone(f"the type {tag[1:]}, which the game has not registered,")
        cls = self.names.find_class(tag)
        return partial(self._member, cls) if issubclass(cls, Enum) else self.reader_for(cls)

    def reader_for(self, cls: type) -> Callable[[Node, Keep], Any]:
        layout = self.layouts[cls]
        shape = layout.native
        made = self.made.setdefault(cls, []) if self.layouts.is_mod_class(cls) or cls in kinds.FIELDS else []
        is_open = layout.open or not layout.shape
        is_simple, create = is_open and layout.has_dict and not layout.slots, blank(cls)

        def fill(value: Any, node: Node) -> None:
            if shape and "items" in node:
                self._fill_items(shape, value, self.items(node["items"]))
            if is_simple and "fields" in node:
                object.__getattribute__(value, "__dict__").update(self.fields(node["fields"]))
            elif is_open and "fields" in node:
                for name, item in self.fields(node["fields"]).items():
                    layout.put(value, name, item)
                    if not (layout.has_dict or name in layout.slots):
                        self.unplaced.setdefault(id(value), {})[name] = item

        def read(node: Node, keep: Keep) -> Any:
            value = self._made(cls, shape.make, node) if shape and shape.make else create()
            if "fields" in node or not (shape and shape.make):
                made.append(keep(value))
                self.fill(fill, value, node)
            return value

        return read

    def _made(self, cls: type, make: Callable[..., Any], node: Node) -> Any:
        parts = list(map(self.settled, node["items"])) if cls is frozenset else self.items(node["items"])
        if cls is MethodType and type(parts[0]) is Absent:
            raise Gone(parts[0]._reason, parts[0]._mod)
        if "names" in node and hasattr(cls, "_fields"):
            return named_tuple(cls, dict(zip(node["names"], parts, strict=True)))
        return make(cls, parts)

    def _fill_items(self, shape: Shape, value: Any, parts: list[Any]) -> None:
        keys = (
            parts[len(parts) % 2 :: 2] if isinstance(value, dict) else parts if isinstance(value, set) else ()
        )
        if shape.fill and ATOMS.issuperset(map(type, keys)):
            shape.fill(value, parts)
        elif shape.fill:
            self._last.append(partial(shape.fill, value, parts))

    def _member(self, cls: Any, node: Node, keep: Keep) -> Any:
        name = self._renamed.get(node["member"], node["member"])
        if name in cls.__members__:
            return cls.__members__[name]
        if issubclass(cls, Flag):
            parts = [self._renamed.get(part, part) for part in name.split("|")] if name else []
            if all(part in cls.__members__ for part in parts):
                return cls(sum(cls.__members__[part].value for part in parts))
        raise Gone(f"{cls.__name__}.{name}")

    def _bound(self, node: Node, keep: Keep) -> Any:
        holder, name = self.value(node["self"]), self._renamed.get(node["name"], node["name"])
        if type(holder) is Absent:
            raise Gone(holder._reason, holder._mod)
        if not has_method(holder, name, self.layouts) or not callable(
            getattr(holder if isinstance(holder, type) else type(holder), name)
        ):
            raise Gone(f"the method {name}")
        return getattr(holder, name)

    def _api_closure(self, node: Node, keep: Keep) -> FunctionType:
        (module, name, place), cells = node["code"], self.fields(node["cells"])
        codes, defaults = api_codes(module, name), self.fields(node["defaults"])
        code, namespace = codes[place] if place < len(codes) else (None, {})
        if code is None or set(code.co_freevars) != cells.keys():
            raise Gone(f"the API's {name}")
        given = tuple(defaults[name] for name in code.co_varnames[: code.co_argcount] if name in defaults)
        return FunctionType(code, namespace, None, given, tuple(cells[name] for name in code.co_freevars))

    def _closure(self, node: Node, keep: Keep) -> FunctionType:
        code = self.names.find_code(*self.settled(node["code"]))
        cells = self.fields(node["cells"])
        if not all(type(cell) is CellType for cell in cells.values()):
            raise TypeError("a closure holds something that is not a variable")
        try:
            return closure(code, cells, self.fields(node["defaults"]), lambda value: None)
        except Unresumable as reason:
            raise Gone(f"{code.code.co_qualname} as it was ({reason})") from None
