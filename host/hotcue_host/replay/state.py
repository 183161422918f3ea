"""A host's state as named values, for telling where two runs part. It is read off a snapshot."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import count
from typing import TYPE_CHECKING, Any

import msgspec

from ..saves.kinds import CONVERTERS
from ..state.fingerprint import digest

if TYPE_CHECKING:
    from ..host import Host

# A number, or how a message shows any other value.
Values = dict[str, int | float | str]
Changes = dict[str, int | float | str | None]
Node = Any
# Longer texts, lists of numbers and columns are compared by a checksum, and longer paths are shortened.
_LONG = 200
_THERE, _DEFAULT = "there", "its default"
_ATOMS = frozenset({type(None), bool, int, float, str})
_MAPPINGS = ("dict", "defaultdict", "OrderedDict", "Counter")


def take(host: Host) -> Values:
    numbers = count(1)
    key = host.saves.key or (lambda owner: f"{type(owner).__name__} {next(numbers)}")
    return _Naming(msgspec.json.decode(host.snapshot(key=key))).values


def differences(now: Values, was: Values) -> Iterator[str]:
    """A field or a variable that only one side has is an edit to the code, and no difference in play."""
    for name in (now | was) if now != was else ():
        subject, _, part = name.partition(": ")
        if name in now and name in was:
            if now[name] != was[name]:
                yield f"{name} is {now[name]}, and was {was[name]}"
        elif now.get(name, was.get(name)) == _THERE and not part:
            yield f"{name} is there, and was not" if name in now else f"{name} is not there, and was"
        elif subject.startswith("entity ") and subject in now and subject in was:
            yield f"{name} is {now.get(name, 'not set')}, and was {was.get(name, 'not set')}"


class Trend:
    """A run of `Values`, kept as their departures from a guess: that each float changes as it last did."""

    def __init__(self) -> None:
        self._values: Values = {}
        self._guess: Values = {}

    def changes_to(self, values: Values) -> Changes:
        guess = self._guess
        changes: Changes = {
            name: value
            for name, value in values.items()
            if (guessed := guess.get(name)) != value or type(guessed) is not type(value)
        }
        changes |= {name: None for name in guess if name not in values}
        self._move_to(values)
        return changes

    def after(self, changes: Changes) -> Values:
        self._move_to({name: value for name, value in (self._guess | changes).items() if value is not None})
        return self._values

    def _move_to(self, values: Values) -> None:
        before, self._values = self._values, values
        self._guess = values | {
            name: value + (value - old)
            for name, value in values.items()
            if type(value) is float and type(old := before.get(name)) is float and old != value
        }


class _Naming:
    """Leaves out what describes the code and not the play, such as the line that a script waits on."""

    def __init__(self, save: dict[str, Any]) -> None:
        self.values: Values = {}
        self._shared, self._first_path = save["shared"], dict[int, str]()
        # Breadth first, so that a shared object goes by its shortest path.
        self._pending: deque[tuple[str, Node]] = deque()
        self._add("the clock: ", {"frame": save["clock"]["frame"], "time": save["clock"]["time"]})
        self._behaviors(save["behaviors"])
        for home, scopes in save["variables"].items():
            for scope, records in scopes.items():
                prefix = f"{home.partition('/')[2]}: {scope}{'.' * bool(scope)}"
                self._add(prefix, {name: _variable(record) for name, record in records.items()})
        self._drain()
        if world := save["parts"].pop("world", None):
            self._world(world)
        self._add("the game: ", save["parts"])
        self._add("the host: ", {"events": save["events"]})
        self._drain()

    def _add(self, prefix: str, nodes: dict[str, Node]) -> None:
        self._pending += [(prefix + name, node) for name, node in nodes.items()]

    def _drain(self) -> None:
        values, pending = self.values, self._pending
        while pending:
            path, node = pending.popleft()
            if type(node) is float or type(node) is int:
                values[path] = node
            elif type(node) in _ATOMS:
                values[path] = _short(repr(node))
            else:
                self._open(path if len(path) < _LONG else f"{path[:60]}..{digest(path)}..{path[-60:]}", node)

    def _behaviors(self, behaviors: dict[str, list[Node]]) -> None:
        for name, records in behaviors.items():
            for record in records:
                subject = f"{name} on {self._owner(record['owner'])}"
                subject += f" (number {record['serial']})" * (subject in self.values)
                self.values[subject] = _THERE
                state = next((state for state in ("parked", "suspended") if record.get(state)), "running")
                self.values[f"{subject}: its state"] = state
                layers = enumerate(reversed(record.get("layers", ())))
                nodes = {f"self{'.inner' * depth}": layer["instance"] for depth, layer in layers}
                nodes |= {"scripts": record.get("scripts", []), "api.random": record.get("random")}
                self._add(f"{subject}: ", nodes)

    def _owner(self, node: Node) -> str:
        node = self._itself(node)
        while type(node) is dict and (
            name := next((n for n in ("key", "value", "items") if n in node), None)
        ):
            node = self._itself(node[name])
        return _short(str(node)).replace(": ", ":")

    def _world(self, world: dict[str, Any]) -> None:
        subjects = {}
        for shape in world["shapes"]:
            traits = [name if present else f"not {name}" for name, present in shape["traits"].items()]
            for group in shape["groups"]:
                columns = {name: self._items(column) for name, column in group["values"].items()}
                if not columns and len(group["ids"]) > _LONG:  # A crowd, whose values are in a table.
                    self._add("the world: ", {f"ids of {shape['prototype']}": group["ids"]})
                    continue
                for row, id in enumerate(group["ids"]):
                    subjects[id] = subject = f"entity {id}" + f" ({shape['prototype']})" * bool(
                        shape["prototype"]
                    )
                    self.values[subject] = _THERE
                    if traits:
                        self.values[f"{subject}: traits"] = ", ".join(traits)
                    self._add(f"{subject}: ", {name: column[row] for name, column in columns.items()})
        for table in world["tables"]:
            for name, column in table["columns"].items():
                if len(table["ids"]) > _LONG:
                    self._add(
                        "the world: ", {f"column {name} from entity {table['ids'][0]}": column["values"]}
                    )
                else:
                    cells = CONVERTERS["numpy.ndarray"].from_plain(column["values"]["value"]).tolist()
                    for id, cell in zip(table["ids"], cells, strict=True):
                        self._add(f"{subjects.get(id, f'entity {id}')}: ", {name: _finite(cell)})
        self._add("the world: ", {"links": world["links"], "next id": world["next_id"]})

    def _itself(self, node: Node) -> Node:
        number = _number(node)
        return node if number is None else self._shared[number]

    def _items(self, node: Node) -> list[Node]:
        node = self._itself(node)
        return node[1:] if node and node[0] == "$" else node  # type: ignore[no-any-return]

    def _open(self, path: str, node: Node) -> None:
        if (number := _number(node)) is not None:
            node = self._shared[number]
            # Whether equal tuples are one object depends on the Python, and makes no difference.
            if not _is_constant(node) and self._first_path.setdefault(number, path) != path:
                self.values[path] = f"the same as {self._first_path[number].partition(': ')[2]}"
                return
        if type(node) is list:
            self._sequence(path, "list", self._items(node))
        elif "$" not in node:
            self._mapping(path, zip(map(repr, node), node.values(), strict=True))
        else:
            self._tagged(path, node["$"].rpartition(":")[2], node)

    def _sequence(self, path: str, kind: str, items: list[Node]) -> None:
        self.values[path] = f"{_a(kind)} of {len(items)}"
        if len(items) > _LONG and _ATOMS.issuperset(map(type, items)):
            self.values[path] = f"{len(items)} values with the checksum {digest(msgspec.json.encode(items))}"
        else:
            self._pending += [(f"{path}[{index}]", item) for index, item in enumerate(items)]

    def _mapping(self, path: str, pairs: Iterable[tuple[str, Node]]) -> None:
        items = dict(pairs)
        self.values[path] = f"a dict with the keys {_short(', '.join(items))}" if items else "an empty dict"
        self._pending += [(f"{path}[{key}]", item) for key, item in items.items()]

    def _tagged(self, path: str, tag: str, node: dict[str, Node]) -> None:
        items = node.get("items")
        self.values[path] = _a(tag)
        if tag == _DEFAULT:
            self.values[path] = tag
        elif tag == "=entity":
            value = node["value"]
            self.values[path] = f"entity {value}" if type(value) is int else f"entity {value[0]}, destroyed"
        elif tag in ("ref", "owner"):
            self.values[path] = (
                self._owner(node.get("owner", node)) if len(node) > 1 else "an owner that is gone"
            )
        elif tag[0] == "=":
            del self.values[path]
            self._pending.append((path, node["value"]))
        elif "member" in node:
            self.values[path] = f"{tag}.{node['member']}"
        elif "name" in node or "path" in node:
            self.values[path] = f"the {tag} {_name(node.get('name') or node['path'][2:])}"
        elif tag == "script":
            self._add(f"{path}.", {name: node[name] for name in ("result", "due", "request") if name in node})
            self._pending += [(path, node["runs"])] if "runs" in node else []
        elif tag == "routine":
            names = [self._function(frame["at"]) for frame in node["frames"]]
            self.values[path] = f"in {', '.join(names)}" if names else "finished"
            for name, frame in zip(names, node["frames"], strict=True):
                own = {n: v for n, v in (frame["locals"] | frame["cells"]).items() if n[0] != "@"}
                self._add(f"{path}, in {name}, ", own)
        elif "names" in node and items is not None:
            self._add(f"{path}.", dict(zip(node["names"], items, strict=True)))
        elif tag in _MAPPINGS and items is not None:
            items = items[len(items) % 2 :]
            self._mapping(path, zip(map(self._key, items[::2], count()), items[1::2], strict=True))
        elif tag in ("set", "frozenset") and items is not None:
            members = sorted(self._key(item, 0) for item in items)
            self.values[path] = f"{{{_short(', '.join(members))}}}"
        elif items is not None:
            self._sequence(path, tag, items)
        self._add(f"{path}.", node.get("fields", {}) | node.get("cells", {}))

    def _function(self, place: Node) -> str:
        code = self._itself(self._itself(place)[0])
        return _name((code if type(code) is list else code["items"])[0])

    def _key(self, node: Node, place: int, depth: int = 0) -> str:
        """How a key or a member of a set is shown. An object with an identity goes by its place."""
        node = self._itself(node)
        if type(node) in _ATOMS:
            return _short(repr(node))
        tag = node.get("$", "") if type(node) is dict else "list"
        if tag in ("=entity", "ref", "owner") or "member" in node:
            return str(node.get("member") or self._owner(node.get("owner", node)))
        if _is_constant(node) and depth < 4:
            parts = [self._key(item, place, depth + 1) for item in node["items"]]
            return f"({', '.join(sorted(parts) if tag == 'frozenset' else parts)})"
        return f"{tag.rpartition(':')[2]} {place}"


def _number(node: Node) -> int | None:
    """Its place among the shared values, if it is a reference to one."""
    if type(node) is dict:
        number = node.get("$")
    else:
        number = node[1] if type(node) is list and len(node) == 2 and node[0] == "$" else None
    return number if type(number) is int else None


def _is_constant(node: Node) -> bool:
    return type(node) is dict and (
        node.get("$") in ("tuple", "frozenset") or ("names" in node and "$" in node)
    )


def _variable(record: dict[str, Node]) -> Node:
    """One that play has brought back to its default is set or not by when snapshots happened to be taken."""
    value, default = record.get("value"), record.get("default", {}).get("print", ...)
    is_default = not record.get("is_set") or (type(value) is not str and value == default)
    return {"$": _DEFAULT} if is_default else value


def _a(noun: str) -> str:
    return f"{'an' if noun[:1].lower() in 'aeiou' else 'a'} {noun}"


def _name(name: Any) -> str:
    return ".".join(map(str, name)) if type(name) is list else str(name).rpartition(":")[2]


def _finite(cell: float) -> float | str:
    return cell if cell - cell == 0 else repr(cell)


def _short(text: str) -> str:
    return text if len(text) <= _LONG else f"{text[:40]}... (checksum {digest(text)})"
