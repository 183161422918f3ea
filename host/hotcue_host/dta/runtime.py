"""What compiled script calls on: objects, messages, tasks, and the one door to the game's API."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Coroutine, Mapping
from functools import cache
from types import CoroutineType, MappingProxyType
from typing import Any, NamedTuple

from hotcue import Action, Event, GameAPI, Ref

from ..errors import closest
from .budget import ITEM_BYTES
from .failures import ScriptError, nearest, no_member
from .library import Library, command
from .nodes import Array, Command, Property, Variable
from .values import Keyword, Object, Task, get, identifier, is_field, record, script_object, text
from .writer import brief

# Services that take callbacks, or keep what they are given, never get a script's values unchecked.
GUARDED = ("after", "emit", "log", "send", "start")
_KINDS = MappingProxyType({"()": Array, "{}": Command, "[]": Property})


class Builtin(NamedTuple):
    method: str
    least: int
    most: float
    takes_api: bool
    gives: str


class Runtime(Library):
    """One for each compiled module, in which it is `__dta__`. The script's state stays in the module."""

    def __init__(self, module: dict[str, Any]) -> None:
        super().__init__()
        self.module = module
        #: For each column of the generated code at which the place in the script changes: its file and line.
        self.places: list[tuple[int, str | None, int | None]] = []

    def literal(self, kind: str, *items: Any) -> Any:
        """A new array. Each tuple in `items` is the arguments for one inside it."""
        if kind == "$":
            return Variable(items[0])
        return self.hold(_KINDS[kind](self.literal(*item) if type(item) is tuple else item for item in items))

    def built(self, kind: str, *items: Any) -> Array:
        return self.hold(_KINDS[kind](map(self.stored, items)))

    def put(self, value: object, target: Any, *path: Any) -> object:
        """Set the end of a property path."""
        target, key = get(target, *path[:-1]), path[-1]
        if not isinstance(target, Object):
            if isinstance(key, str):
                raise ScriptError(f"{brief(target)} has no {brief(key)} that a script can set")
            return self.set_elem(target, key, value)
        if not is_field(key):
            raise ScriptError(f"{brief(key)} cannot be the name of a property")
        self.hold(script_object(target))
        self.reserve(2 * ITEM_BYTES)
        setattr(target, key, self.stored(value))
        return value

    # Objects

    def new(self, api: Any, cls: type[Object], name: object, *fields: Any) -> Object:
        """`fields` are names and values by turns."""
        objects, made = self.module["objects"], cls()
        vars(made).update(zip(fields[::2], fields[1::2], strict=True))
        self.hold(made)
        if text(name):
            if name in objects:
                raise ScriptError(f"there is already an object {brief(name)}; delete it, or give no name")
            made._name, objects[text(name)] = text(name), made
        if "Initialize" in cls.__handlers__:
            self.send(made, api, made, "Initialize")
        return made

    @command(gives="int")
    def delete(self, target: Any) -> int:
        if isinstance(target, Task):
            target.script.cancel()
        elif hasattr(target := self.this(target), "_api"):
            target._api.detach()
        else:
            self.module["objects"].pop(target._name, None)
            vars(target).clear()
            target._deleted = True
        return 0

    @command("object", "find_obj")
    def named(self, name: object, inner_name: object = None) -> object:
        """A mod has one namespace, so the directory in `{find_obj directory name}` makes no difference."""
        name = name if inner_name is None else inner_name
        found = self.module["objects"].get(name) if isinstance(name, str) else name
        if found is None:
            raise ScriptError(f"there is no object {brief(name)}. {nearest(name, self.module['objects'])}")
        return found

    @command(gives="int")
    def exists(self, api: Any, name: object) -> int:
        if isinstance(name, str):
            known = name in self.module["objects"] or self._is_function(name) or _is_member(api, name)
            return int(known or (name == "game" and api is not None))
        return int(isinstance(name, Object | Ref | GameAPI) and bool(name))

    def this(self, target: object) -> Object:
        return script_object(self.named(target))

    # Messages

    def receiver(self, api: Any, head: object) -> object:
        """What the head of a command stands for. The name of a function or an API member stays a name."""
        if not isinstance(head, str):
            return head
        if head in self.module["objects"]:
            return self.module["objects"][head]
        if head == "game" and api is not None and not self._is_function(head):
            return api
        if self._is_function(head) or _is_member(api, head):
            return head
        from .compiler.calls import forms

        own = [*self.module["objects"], *self.module["__funcs__"], *filter(is_field, dir(api))]
        match = closest(head[:100], [*own, *builtins(), *forms()])
        hint = f"Did you mean {match!r}?" if match else "Define it with func or new."
        raise ScriptError(f"there is no command or object {brief(head)}. {hint}")

    def is_python(self, receiver: object) -> bool:
        """Whether `(name value)` arguments are keywords for it."""
        is_script = self._is_function(receiver) if isinstance(receiver, str) else isinstance(receiver, Object)
        return not is_script

    def binds(self, receiver: object, message: object, index: int, parameter: str) -> bool:
        """Whether the argument at `index` goes to `$parameter`."""
        parameters = receiver.__handlers__.get(text(message), ()) if isinstance(receiver, Object) else ()
        return parameters[index : index + 1] == (parameter,)

    def send(self, this: Object, api: Any, head: object, *args: Any) -> Any:
        self.step(20)
        if isinstance(receiver := self.receiver(api, head), str):
            return self._call(receiver, this, api, args)
        if not args:
            raise ScriptError(f"{brief(receiver)} is no command, and no message follows it")
        message, args = text(args[0]), args[1:]
        if isinstance(receiver, Object):
            return self._handle(script_object(receiver), api, message, args)
        if isinstance(receiver, GameAPI):
            return self._member(receiver, message, args)
        if isinstance(receiver, Ref):
            return self._member(api, "send", (receiver, message, *args))
        if isinstance(receiver, Task) and message in ("done", "cancel"):
            return int(receiver.script.done) if message == "done" else self.delete(receiver)
        if (fields := record(receiver)) is not None:
            if message == "has" and args:
                return int(is_field(args[0]) and args[0] in fields)
            return get(receiver, *args) if message == "get" and args else get(receiver, message, *args)
        raise ScriptError(f"{brief(receiver)} takes no message {brief(message)} from a script")

    def handle(self, this: Object, api: Any, target: object, *args: Any) -> Any:
        """Send a message if its receiver exists and handles it."""
        if not self.exists(api, target):
            return None
        receiver, message = self.receiver(api, target), text(args[0]) if args else ""
        if isinstance(receiver, Object) and message not in receiver.__handlers__:
            return None
        if isinstance(receiver, GameAPI) and not _is_member(receiver, message):
            return None
        return self.send(this, api, receiver, *args)

    def deliver(self, behavior: Any, event: Event) -> Any:
        """Give an event to the handler of its name. Parameters take the payload by name, or else in order."""
        self.spent, payload = 0, event.payload
        name = event.name if is_field(event.name) and event.name in behavior.__handlers__ else "OnEvent"
        if (parameters := behavior.__handlers__.get(name)) is None:
            return None
        offered = {"event": event} | payload
        if name == "OnEvent":
            args = [event]
        elif all(parameter in offered for parameter in parameters):
            args = [offered[parameter] for parameter in parameters]
        elif len(parameters) == len(payload) and not any(parameter in payload for parameter in parameters):
            args = list(payload.values())
        else:
            missing = next(parameter for parameter in parameters if parameter not in offered)
            raise ScriptError(f"the event {name!r} has no field for ${missing}. {nearest(missing, payload)}")
        return self.launch(behavior._api, self._handle(behavior, behavior._api, name, tuple(args)))

    def use(self, member: Any, *given: Any) -> Any:
        """A member of the API: a method is called, a part of the API gets a message, and data is read."""
        if isinstance(member, GameAPI):
            return self._member(member, text(given[0]), given[1:]) if given else member
        if not callable(member):
            return get(member, *given)
        args, keywords = _split(given)
        return member(*args, **keywords)

    def probe(self, api: Any, name: str, member: Any, known: str) -> Any:
        """`use`, which also notes the class of `api` in the global `known` if `name` is a method of it."""
        if inspect.isfunction(getattr(type(api), name, None)) and callable(member):
            self.module[known] = type(api)
        return self.use(member)

    def _is_function(self, name: str) -> bool:
        return name in self.module["__funcs__"] or name in builtins()

    def _call(self, name: str, this: Object, api: Any, args: tuple[Any, ...]) -> Any:
        if (parameters := self.module["__funcs__"].get(name)) is not None:
            return self.module[f"func_{identifier(name)}"](this, api, *_enough(name, parameters, args))
        if builtin := builtins().get(name):
            if not builtin.least <= len(args) <= builtin.most:
                raise ScriptError(f"{name} cannot take {len(args)} arguments")
            return getattr(self, builtin.method)(*[api] * builtin.takes_api, *args)
        return self._member(api, name, args)

    def _handle(self, receiver: Object, api: Any, message: str, args: tuple[Any, ...]) -> Any:
        if (parameters := receiver.__handlers__.get(message)) is not None:
            handler = getattr(receiver, f"_on_{identifier(message)}")
            return handler(getattr(receiver, "_api", api), *_enough(message, parameters, args))
        if message in ("get", "set", "has") and args:
            path = tuple(args[0]) if isinstance(args[0], Array) and len(args[0]) else args[:1]
            if message == "set":
                return self.put(_enough("set", ("name", "value"), args)[1], receiver, *path)
            return get(receiver, *path) if message == "get" else int(_is_member(receiver, text(args[0])))
        if _is_member(receiver, message):
            return get(receiver, message)
        if message == "name":
            return receiver._name
        known = filter(is_field, [*receiver.__handlers__, *vars(receiver)])
        raise ScriptError(f"{brief(receiver)} has no handler {brief(message)}. {nearest(message, known)}")

    def _member(self, api: Any, name: str, given: tuple[Any, ...]) -> Any:
        if not _is_member(api, name):
            raise ScriptError(no_member(api, name))
        if name == "send" and given and isinstance(given[0], Object) and hasattr(given[0], "_api"):
            given = (given[0]._api.me, *given[1:])
        if name in GUARDED and _is_service(api, name):
            return self._service(api, name, *_split(given))
        return self.use(getattr(api, name), *given)

    def _service(self, api: Any, name: str, args: list[Any], payload: dict[str, Any]) -> None:
        if name == "log":
            self.step(1000 + len(line := self.sprint(*args)))
            return api.log("%s", line)  # type: ignore[no-any-return]
        if name in ("start", "after"):
            raise ScriptError(f"{name} takes Python code; use {{thread_task ...}} or {{delay_task ...}}")
        if len(args) != (2 if name == "send" else 1):
            usage = "send $owner" if name == "send" else "emit"
            raise ScriptError(f"an event's fields have names, as in {{{usage} hit (damage 3)}}")
        event = self.hold(args[-1] if isinstance(args[-1], Event) else Event(text(args[-1]), **payload))
        return getattr(api, name)(*args[:-1], event)  # type: ignore[no-any-return]

    # Tasks

    def task(self, opening: str, function: Callable[..., Coroutine[Any, Any, Any]], *args: Any) -> object:
        """`opening` is only for a swap to read: by it, the tasks of an edited Initialize are told apart."""
        script = function(*args)
        try:
            return self.hold(script)
        except ScriptError:
            script.close()
            raise

    def launch(self, api: Any, value: Any) -> Any:
        """An action of the game's that nothing awaits goes on by itself, as `{walk_to A}` does in a task."""
        if isinstance(value, Action | CoroutineType):
            return Task(api.start(self.hold(value)))
        return value


@cache
def builtins() -> Mapping[str, Builtin]:
    found = {}
    for method, function in inspect.getmembers(Runtime, lambda member: hasattr(member, "gives")):
        code = function.__code__
        takes_api = code.co_varnames[1:2] == ("api",)
        most = code.co_argcount - 1 - takes_api
        least = most - len(function.__defaults__ or ())
        limit = float("inf") if code.co_flags & inspect.CO_VARARGS else most
        found.update(dict.fromkeys(function.names, Builtin(method, least, limit, takes_api, function.gives)))
    return MappingProxyType(found)


def _is_member(owner: object, name: str) -> bool:
    if not is_field(name):
        return False
    for cls in type(owner).__mro__:  # These are asked first, as reading a property twice could have effects.
        if name in cls.__dict__:
            return True
    return hasattr(owner, name)


def _is_service(api: object, name: str) -> bool:
    """Whether the host's service has not been replaced by a member of the game's own."""
    inherited = getattr(type(api), name, None) is getattr(GameAPI, name)
    return inherited and name not in getattr(api, "__dict__", ())


def _split(given: tuple[Any, ...]) -> tuple[list[Any], dict[str, Any]]:
    keywords = {arg[0]: arg[1] for arg in given if type(arg) is Keyword}
    return [arg for arg in given if type(arg) is not Keyword], keywords


def _enough(name: str, parameters: tuple[str, ...], args: tuple[Any, ...]) -> tuple[Any, ...]:
    if len(args) < len(parameters):
        raise ScriptError(f"{name} needs a value for ${parameters[len(args)]}")
    return args[: len(parameters)]
