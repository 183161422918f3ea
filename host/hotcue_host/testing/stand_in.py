"""A recording stand-in for a game's API."""

from __future__ import annotations

import inspect
import re
import sys
import typing
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from typing import Any
from unittest.mock import Mock, call

from hotcue import Action, GameAPI, Ref

from ..errors import HotcueError, suggest

RECORDED_SERVICES = ("send", "emit", "detach")


class Answer(Action[Any]):
    """What an awaitable method returns. It finishes on the next frame."""

    def __init__(self, result: object) -> None:
        self.result = result

    def update(self, dt: float) -> bool:
        return dt > 0

    def skip(self) -> bool:
        return True


class Method(Mock):
    """A Mock that refuses, before recording it, a call that the real method would refuse."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        try:
            self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"api.{self._name}{self._signature}: {error}") from None
        self._calls.append(getattr(call, self._name)(*args, **kwargs))
        answer = super().__call__(*args, **kwargs)
        return Answer(answer) if self._is_awaited and not isinstance(answer, Awaitable) else answer

    def _get_child_mock(self, /, **kwargs: Any) -> Mock:
        return Mock(**kwargs)


class StandIn:
    """`api` is an instance of the game's API class whose public members are fakes. None of its code runs."""

    def __init__(self, cls: type, answers: Mapping[str, Any], new_ref: Callable[[], Ref]) -> None:
        if not (isinstance(cls, type) and issubclass(cls, GameAPI)):
            raise HotcueError(f"the API must be a subclass of hotcue.GameAPI, and {cls!r} is not.")
        members = _members(cls)
        for name in answers.keys() - members.keys():
            raise HotcueError(f"{cls.__name__} has no {name!r} to answer. {suggest(name, members)}")
        # Plain class attributes hide the real properties, so that a test can assign to them.
        hidden = {"__module__": cls.__module__, "__del__": lambda self: None, "__repr__": object.__repr__}
        kind: Any = type(cls)(cls.__name__, (cls,), dict.fromkeys(members) | hidden)  # type: ignore[misc]
        kind.__abstractmethods__ = frozenset()
        self.api: Any = object.__new__(kind)
        self.calls: list[Any] = []
        for name, member in members.items():
            if inspect.isroutine(member):
                value = _method(name, member, self.api, self.calls, new_ref)
                if callable(answers.get(name)):
                    value.side_effect = answers[name]
                elif name in answers:
                    value.return_value = answers[name]
            else:
                value = answers[name] if name in answers else _zero(member, new_ref)
            object.__setattr__(self.api, name, value)

    def hint(self) -> str | None:
        """What to do if a behavior tripped over a None that came from its last call."""
        for name, _, _ in self.calls[-1:]:
            method = getattr(self.api, name)
            if method.return_value is None and method.side_effect is None:
                return f"api.{name}() gave None, having no answer. Give one: answers={{{name!r}: ...}}"
        return None


def _members(api: type) -> dict[str, Any]:
    """Each public method, and the type of each public property and attribute."""
    members: dict[str, Any] = {name: vars(GameAPI)[name] for name in RECORDED_SERVICES}
    for base in reversed(api.__mro__):
        if base in GameAPI.__mro__:
            continue
        members |= dict.fromkeys(_assigned_by_init(base))
        hints = {name: _resolve(hint, base) for name, hint in _annotations(base).items()}
        members |= hints
        for name, member in vars(base).items():
            if isinstance(member, property | cached_property):
                members[name] = _returned(member.fget if isinstance(member, property) else member.func)
            elif inspect.ismemberdescriptor(member):
                members[name] = hints.get(name)
            elif inspect.isroutine(member):
                members[name] = member
            else:
                members[name] = typing.Literal[member]  # A constant keeps its value.
    return {name: member for name, member in members.items() if not name.startswith("_")}


def _assigned_by_init(cls: type) -> list[str]:
    try:
        return re.findall(r"\bself\.(\w+)\s*(?::[^=\n]+)?=(?!=)", inspect.getsource(vars(cls)["__init__"]))
    except (KeyError, OSError, TypeError):
        return []


def _method(name: str, member: Any, fake: object, calls: list[Any], new_ref: Callable[[], Ref]) -> Any:
    bound = member.__get__(fake, type(fake)) if hasattr(member, "__get__") else member
    signature = _signature(bound)
    returned = _returned(bound)
    origin = typing.get_origin(returned) or returned
    is_awaitable = isinstance(origin, type) and issubclass(origin, Awaitable)
    if is_awaitable:
        returned = (None, *typing.get_args(returned))[-1]
    is_service = member is vars(GameAPI).get(name)
    method: Any = Method(spec=bound, name=name, side_effect=bound if is_service else None)
    vars(method).update(
        _name=name,
        _signature=signature,
        _calls=calls,
        _is_awaited=is_awaitable or inspect.iscoroutinefunction(bound),
    )
    method.return_value = _zero(returned, new_ref)
    return method


def _zero(hint: Any, new_ref: Callable[[], Ref]) -> Any:
    """The plainest value of a type."""
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Literal:
        return parts[0]
    if origin is tuple and ... not in parts:
        return tuple(_zero(part, new_ref) for part in parts)
    if origin is Ref:
        return new_ref()
    if origin in (bool, int, float, str, bytes, tuple, list, dict, set, frozenset):
        return origin()
    return () if getattr(origin, "__name__", "") in ("Collection", "Iterable", "Sequence") else None


def _returned(function: Any) -> Any:
    return _resolve(_signature(function).return_annotation, function)


def _resolve(hint: Any, owner: Any) -> Any:
    """One annotation at a time, since any of them may name what only a type checker imports."""
    holder = type("Holder", (), {"__annotations__": {"hint": hint}})
    module = sys.modules.get(owner.__module__)
    try:
        resolved = typing.get_type_hints(holder, getattr(owner, "__globals__", vars(module or sys)))["hint"]
    except (AttributeError, NameError, SyntaxError, TypeError):
        return None
    return getattr(resolved, "__value__", resolved)


if sys.version_info >= (3, 14):
    from annotationlib import Format

    def _signature(function: Any) -> inspect.Signature:
        return inspect.signature(function, annotation_format=Format.FORWARDREF)

    def _annotations(cls: type) -> dict[str, Any]:
        return inspect.get_annotations(cls, format=Format.FORWARDREF)
else:
    _signature, _annotations = inspect.signature, inspect.get_annotations
