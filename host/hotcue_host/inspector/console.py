"""The console: its own commands, the game's, the extensions' and the mods'."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable, Generator, Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from msgspec import UNSET

from ..data.values import leaves
from ..errors import HotcueError, place, suggest
from .changes import Changes, spell
from .knobs import Address, fields_of, is_entity, tunables
from .level import Level
from .owners import Owners
from .showing import Json, fields, is_plain, show

if TYPE_CHECKING:
    from ..host import Host

#: A function of a behavior's module, or a method of its instances, with a name that starts so is a command.
PREFIX = "command_"
_WORD = re.compile(r"\s*(?:([A-Za-z_]\w*)=)?(\S*)")
_MOST_TEXT = 20_000


class Console:
    def __init__(
        self, host: Host, owners: Owners, changes: Changes, level: Level, events: Iterable[str]
    ) -> None:
        self._host, self._owners, self._changes, self._level, self._events = (
            host,
            owners,
            changes,
            level,
            events,
        )
        own = "help get set reset why save undo redo find spawn delete send emit ask attach"
        self.commands: dict[str, Callable[..., object]] = {
            name: getattr(self, f"_{name}") for name in own.split()
        }

    @cached_property
    def _by_prefix(self) -> dict[str, Callable[[str], object]]:
        """Asked for once, so that a language's variables last from line to line."""
        offers = self._host.extensions.call("hotcue_console", host=self._host)
        return {start: command for offer in offers for start, command in offer.items()}

    def _all(self) -> dict[str, Callable[..., object]]:
        """Mods' commands are looked up each time, so they follow swaps."""
        found: dict[str, Callable[..., object]] = {}
        for behavior in self._host.timings():
            module = getattr(self._host.factory(behavior), "__globals__", {})
            found |= {name[len(PREFIX) :]: each for name, each in module.items() if _is_command(name, each)}
            for cls in (each for each in module.values() if type(each) is type):
                for name, method in (item for base in cls.__mro__ for item in vars(base).items()):
                    if _is_command(name, method):
                        found[name[len(PREFIX) :]] = self._on_instances(name, method)
        return found | self.commands

    def _on_instances(self, name: str, method: Callable[..., object]) -> Callable[..., object]:
        def command(*args: Any, **keywords: Any) -> object:
            instances = [layer.instance for handle in self._host.handles() for layer in handle.layers]
            answers = [
                getattr(each, name)(*args, **keywords) for each in instances if hasattr(type(each), name)
            ]
            return [each for each in answers if each is not None] or f"done by {len(answers)}"

        command.__signature__ = inspect.signature(partial(method, None))  # type: ignore[attr-defined]
        command.__doc__ = method.__doc__
        return command

    def run(self, line: str) -> Generator[None, None, Json]:
        name, _, rest = (line := line.strip()).partition(" ")
        commands = self._all()
        starts = [start for start in self._by_prefix if line.startswith(start)]
        if name in commands:
            args, keywords = self._parse(rest, keys=name not in ("set", "find"))
            try:
                inspect.signature(commands[name]).bind(*args, **keywords)
            except TypeError as error:
                raise HotcueError(f"{error}. Write: {_usage(name, commands[name])}") from None
            answer = commands[name](*args, **keywords)
            if inspect.isgenerator(answer):
                answer = yield from answer
        elif starts:
            answer = self._by_prefix[max(starts, key=len)](line)
        else:
            raise HotcueError(f"there is no command {name[:40]!r}. {suggest(name[:40], commands)}")
        text = "" if answer is None else answer if type(answer) is str else show(answer)
        return {"text": text[:_MOST_TEXT]}

    def _parse(self, text: str, keys: bool) -> tuple[list[Any], dict[str, Any]]:
        """A word is JSON, with `keys` an owner's key, or else text."""
        args, keywords, at = [], {}, 0
        while (word := _WORD.match(text, at)) and word[0].strip():
            try:
                value, at = json.JSONDecoder().raw_decode(text, word.start(2))
                if text[at : at + 1].strip():
                    raise ValueError
            except ValueError:
                if word[2].startswith(('"', "[", "{")):
                    raise HotcueError(
                        f"{text[word.start(2) :][:40]} is not JSON. Is something left open?"
                    ) from None
                value, at = {"True": True, "False": False, "None": None}.get(word[2], word[2]), word.end()
                value = self._owners.find(word[2]) if keys and re.fullmatch(r"[#@]\d+", word[2]) else value
            if word[1]:
                keywords[word[1]] = value
            else:
                args.append(value)
        return args, keywords

    def complete(self, line: str) -> Json:
        """What the last word could become."""
        *before, word = line[:1000].lstrip().split(" ")
        names: Iterable[str] = ()
        if not before:
            names = self._all()
        elif before in (["get"], ["set"], ["reset"], ["why"], ["save"]):
            names = self._names(word)
        elif before == ["spawn"]:
            names = (name if "/" in word else name.rpartition("/")[2] for name in self._level.prototypes())
        elif before == ["emit"] or (before[0] in ("send", "ask") and len(before) == 2):
            names = self._events
        elif before[0] == "attach" and len(before) == 2:
            names = self._host.catalog.names()
        return {"words": sorted({name for name in names if name.startswith(word)})[:100]}

    def _names(self, word: str) -> Iterable[str]:
        """One step of a value's name at a time."""
        host, (head, dot, _) = self._host, word.partition(".")
        kind, slash, id = head.partition("/")
        if head[:1] in ("#", "@"):
            owner = self._owners.find(head)
            names = [*(host.world.values(owner) if is_entity(host, owner) else fields(owner))]
            names += [
                f"{b}.{name}"
                for b, handle in self._owners.handles(owner).items()
                for name in fields_of(handle)
            ]
            return [f"{head}.{name}" for name in names]
        if slash and dot:
            return [".".join((head, *keys)) for keys, _ in leaves(host.data[kind, id])]
        if slash:
            return [f"{kind}/{id}." for id in host.data.ids(kind)]
        if dot and head in host.catalog.names():
            return tunables(host, head)
        starts = [*(f"{name}." for name in host.catalog.names()), *(f"{kind}/" for kind in host.data.kinds())]
        return [*starts, *host.tuning, *host.tuning.asked]

    def _address(self, name: object) -> Address:
        head, _, rest = str(name).partition(".")
        if head[:1] in ("#", "@"):
            behavior, dot, field = rest.partition(".")
            return ("field", head, behavior, field) if dot else ("property", head, rest)
        return ("data", *head.split("/", 1), rest) if "/" in head else ("tuning", str(name))

    # The commands. Their signatures and docstrings are the help.

    def _help(self) -> str:
        """List the commands."""
        lines = [f"{_usage(name, each):42} {_summary(each)}" for name, each in self._all().items()]
        return "\n".join(
            [*lines, *(f"{start + '...':42} {_summary(each)}" for start, each in self._by_prefix.items())]
        )

    def _get(self, name: str) -> str:
        """Show guard.speed, actors/grunt.health, #12.health or #12.guard.speed."""
        if (value := self._changes.knob(self._address(name)).get()) is UNSET:
            raise HotcueError(f"nothing sets {name}")
        return json.dumps(value, ensure_ascii=False) if is_plain(value) else show(value)

    def _set(self, name: str, value: Any) -> str:
        """Change a value now."""
        self._changes.set(self._address(name), value)
        return f"{name} = {self._get(name)}"

    def _reset(self, name: str) -> None:
        """Drop a live value."""
        self._changes.reset(self._address(name))

    def _why(self, name: str) -> str:
        """Say where a value came from."""
        return "\n".join(
            f"{each.get('text') or json.dumps(each['value'])}  {each['where']}"
            + (f"  {place(each['file'], each['line'])}" if "file" in each else "")
            for each in self._changes.knob(self._address(name)).origins()
        )

    def _save(self, name: str = "") -> str:
        """Write one live value, or all, to their files."""
        addresses = (
            [self._address(name)] if name else [row["address"] for row in self._changes.unsaved()["unsaved"]]
        )
        return (
            "\n".join(f"{spell(a)} saved in {self._changes.save(a)['file']}" for a in addresses)
            or "nothing to save"
        )

    def _undo(self) -> str:
        """Take back the last change."""
        return f"undid {self._changes.undo()['label']}"

    def _redo(self) -> str:
        """Make it again."""
        return f"redid {self._changes.redo()['label']}"

    def _find(self, *words: object, **values: object) -> Generator[None, None, str]:
        """List owners, with their keys."""
        query = [*map(str, words), *(f"{name}={value}" for name, value in values.items())]
        found = yield from self._owners.search(" ".join(query), 0, 20)
        lines = [f"{each['key']} {each['label']}  {' '.join(each['behaviors'])}" for each in found["owners"]]
        return "\n".join([*lines, f"{found['total']:,}{'+' * found['more']} in all"])

    def _spawn(self, prototype: str, x: float = 0, y: float = 0, **values: Any) -> str:
        """Make an entity."""
        made = self._level.spawn(str(prototype), float(x), float(y))
        for name, value in values.items():
            self._changes.set(("property", made["key"], name), value)
        return f"{made['key']} {made['label']}"

    def _delete(self, owner: Any) -> None:
        """Destroy an entity."""
        self._level.delete(self._owners.key(owner))

    def _send(self, owner: Any, event: str, /, **payload: Any) -> None:
        """Queue an event for one owner."""
        self._host.send(self._attended(owner), str(event), **payload)

    def _emit(self, event: str, /, **payload: Any) -> None:
        """Queue an event for all."""
        self._host.emit(str(event), **payload)

    def _ask(self, owner: Any, event: str, /, **payload: Any) -> str:
        """Deliver an event now, and show the answer."""
        return show(self._host.ask(self._attended(owner), str(event), **payload))

    def _attach(self, owner: Any, behavior: str, /, **params: Any) -> str:
        """Give an owner a behavior."""
        self._host.attach(owner, str(behavior), **params)
        return f"{behavior} is on {self._owners.key(owner)}"

    def _attended(self, owner: Any) -> Any:
        if not (is_entity(self._host, owner) or self._host.handles(owner)):
            raise HotcueError(f"no behavior is on {show(owner)}. `find` lists the owners")
        return owner


def _is_command(name: object, value: object) -> bool:
    return type(name) is str and name.startswith(PREFIX) and inspect.isfunction(value)


def _usage(name: str, command: Callable[..., object]) -> str:
    def spelt(each: inspect.Parameter) -> str:
        if each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            return "[name=value ...]" if each.kind is each.VAR_KEYWORD else f"[{each.name} ...]"
        return each.name if each.default is each.empty else f"[{each.name}]"

    return " ".join([name, *map(spelt, inspect.signature(command).parameters.values())])


def _summary(command: object) -> str:
    return (inspect.getdoc(command) or "").partition("\n")[0]
