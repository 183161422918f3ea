"""Declarations of properties and kinds, and holding a value to one."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import UNSET, Struct, structs

from ..errors import suggest
from .values import Keys, freeze, show

KINDS = "_kinds"
EVERY_KIND = "*"
TRAITS = "traits"
TUNING = "tuning"
S = TypeVar("S", bound=Struct)

_TYPES: Mapping[str, tuple[tuple[type, ...], str]] = {
    "bool": ((bool,), "true or false"),
    "float": ((float,), "a number"),
    "number": ((int, float), "a number"),
    "int": ((int,), "a whole number"),
    "str": ((str,), "text"),
    "list": ((tuple, list), "a list"),
    "table": ((dict,), "a table"),
}


class Invalid(Exception):
    """A value is wrong. Whoever catches this knows the file, and finds the line from `keys`."""

    def __init__(self, cause: str, keys: Keys = ()) -> None:
        super().__init__(cause)
        self.cause, self.keys = cause, keys


class Property(Struct, frozen=True, kw_only=True, omit_defaults=True, repr_omit_defaults=True):
    """All that may be declared of a property. Without `type`, the default or the range implies one."""

    type: Literal["bool", "int", "float", "number", "str", "list", "table"] | None = None
    default: Any = None
    min: int | float | None = None
    max: int | float | None = None
    step: int | float | None = None
    choices: tuple[Any, ...] = ()
    #: Text must match this, in which `*`, `?` and `[a-z]` are as in file names.
    pattern: str | None = None
    #: Every entry must have a value, of its own or inherited.
    required: bool = False
    doc: str = ""
    inherit: Literal["merge", "replace", "append", "never"] = "merge"
    dense: bool = False
    #: The value is an id of this kind, or a list of them.
    ref: str | None = None
    #: The value is a sub-prototype of this kind: an id stands for `{extends = id}`.
    part: str | None = None
    #: The value is a file's path, and this template of `{kind}` and `{id}` is its default.
    asset: str | None = None

    def __post_init__(self) -> None:
        if self.type is None:
            structs.force_setattr(self, "type", self._implied_type())
        elif self.type not in _TYPES:
            raise ValueError(f"{self.type!r} is not a type. {suggest(str(self.type), _TYPES)}")
        if self.default is not None:
            try:
                structs.force_setattr(self, "default", self.fit("the default", freeze(self.default)))
            except Invalid as error:
                raise ValueError(error.cause) from None

    def _implied_type(self) -> str | None:
        if self.part or self.asset:
            return "table" if self.part else "str"
        if self.inherit == "append":
            return "list"
        by_default = (name for name, (types, _) in _TYPES.items() if isinstance(self.default, types))
        return next(by_default, None if self.min is None and self.max is None else "number")

    def fit(self, name: str, value: Any) -> Any:
        """`value` as the declared type. Raises `Invalid` if it is of another, or out of range."""
        if self.type == "float" and type(value) is int:
            value = float(value)
        elif self.type == "int" and type(value) is float and value.is_integer() and abs(value) < 2**63:
            value = int(value)
        elif self.type == "bool" and type(value) is int and value in (0, 1):
            value = bool(value)
        if self.type:
            types, wanted = _TYPES[self.type]
            if not isinstance(value, types) or (type(value) is bool and self.type != "bool"):
                raise Invalid(f"{name} must be {wanted}, not {show(value)}")
        for item in value if isinstance(value, tuple) else (value,):
            if self.choices and item not in self.choices:
                raise Invalid(f"{name} cannot be {show(item)}. {suggest(str(item), map(str, self.choices))}")
            if self.pattern and not (isinstance(item, str) and fnmatchcase(item, self.pattern)):
                raise Invalid(f"{name} must be text like {self.pattern}, not {show(item)}")
            if isinstance(item, int | float):
                # Negated, so that NaN fails too.
                if self.min is not None and not item >= self.min:
                    raise Invalid(f"{name} must be at least {self.min}, not {item}")
                if self.max is not None and not item <= self.max:
                    raise Invalid(f"{name} must be at most {self.max}, not {item}")
        return value


class Kind(Struct, frozen=True, kw_only=True, omit_defaults=True):
    #: By name; `"stats.hp"` reaches into a table.
    properties: dict[str, Property] = {}
    #: Whether a property that is not declared is an error.
    closed: bool = False
    #: Other kinds that get an heir of each entry, with the values that those heirs add.
    generates: dict[str, dict[str, Any]] = {}
    #: If given, exactly the ids that there must be.
    ids: tuple[str, ...] | None = None

    def __or__(self, later: Kind) -> Kind:
        return Kind(
            properties=self.properties | later.properties,
            closed=self.closed or later.closed,
            generates=self.generates | later.generates,
            ids=self.ids if later.ids is None else later.ids,
        )


def parse(shape: type[S], table: Any, keys: Keys = ()) -> S:
    """A declaration from its table in a file."""
    for key in table if isinstance(table, dict) else ():
        if key not in (fields := shape.__struct_fields__):
            raise Invalid(f"{key!r} has no meaning in a declaration. {suggest(key, fields)}", (*keys, key))
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        raise Invalid(f"bad declaration: {error}", keys) from None


def parse_kind(table: Mapping[str, Any]) -> Kind:
    properties = table.get("properties", UNSET)
    for name, declared in properties.items() if isinstance(properties, dict) else ():
        parse(Property, declared, ("properties", name))  # one by one, for the line of the bad one
    return parse(Kind, table)


class Schema(dict[str, Kind]):
    """Each kind's declarations, including those made for every kind. Any name may be looked up."""

    def __init__(self, declared: Mapping[str, Kind]) -> None:
        self.declared = dict(declared)
        self.generators: dict[str, list[str]] = {}
        for name, kind in declared.items():
            for generated in kind.generates:
                self.generators.setdefault(generated, []).append(name)

    def __missing__(self, name: str) -> Kind:
        common = Kind() if name.startswith("_") or name == TUNING else self.declared.get(EVERY_KIND, Kind())
        if name == TRAITS:  # a default in a trait would hide the prototype's value
            bare = {
                key: structs.replace(each, default=None, asset=None, required=False)
                for key, each in common.properties.items()
            }
            common = structs.replace(common, properties=bare)
        kind = self[name] = common | self.declared.get(name, Kind())
        return kind
