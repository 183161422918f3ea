"""Plain values: made immutable, compared, and reached by a path of keys."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

from msgspec import UNSET, json, msgpack

Keys = tuple[str, ...]


class Frozen(dict[str, Any]):
    """A table that many entities share, and so none may change."""

    __slots__ = ()

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("this table is shared data and cannot change; assign a changed copy: table | {...}")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return Frozen, (dict(self),)


def freeze(value: Any) -> Any:
    """`value` with its lists as tuples and its dicts as `Frozen`."""
    if isinstance(value, (list, tuple)):
        return tuple(map(freeze, value))
    if isinstance(value, dict) and type(value) is not Frozen:
        return Frozen({key: freeze(item) for key, item in value.items()})
    return value


def same(one: object, other: object) -> bool:
    """Equality that tells 1 from 1.0 and from true."""
    return one is other or (one == other and msgpack.encode(one) == msgpack.encode(other))


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> frozenset[str]:
    return frozenset(key for key in {*old, *new} if not same(old.get(key, UNSET), new.get(key, UNSET)))


def dig(value: Any, keys: Keys) -> Any:
    """What is at `keys` in nested tables, or UNSET."""
    for key in keys:
        value = value.get(key, UNSET) if isinstance(value, dict) else UNSET
    return value


def put(table: Any, keys: Keys, value: Any) -> Any:
    """A copy of `table` with `value` at `keys`."""
    if not keys:
        return value
    table = table if isinstance(table, dict) else {}
    return Frozen({**table, keys[0]: put(table.get(keys[0]), keys[1:], value)})


def leaves(table: Mapping[str, Any], above: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from leaves(value, (*above, key))
        else:
            yield (*above, key), value


def split(name: str, table: Mapping[str, Any]) -> Keys:
    """The keys that a dotted name stands for. A key of `table` with a dot in it stays whole."""
    return (name,) if name in table else tuple(name.split("."))


def show(value: object, width: int = 80) -> str:
    text = str(value) if isinstance(value, float) else json.format(json.encode(value), indent=0).decode()
    return text if len(text) <= width else text[: width - 3] + "..."
