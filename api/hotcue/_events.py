"""Named and typed events, and the filter that picks them."""

from __future__ import annotations

from ._typing import dataclass_transform

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, ClassVar, TypeVar

    Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass_transform(eq_default=False)
class Event:
    """Something that happened: a `name`, and the payload as attributes.

    `Event("hit", damage=3)` is a named event. A subclass is a typed one, with fields as in a
    dataclass and its own name in snake case:

        class DoorOpened(Event):    # name == "door_opened"
            door: int
    """

    # The name has a slot, so that a payload may have a "name" of its own.
    __slots__ = ("__dict__", "name")
    if TYPE_CHECKING:
        name: ClassVar[str]

    def __init__(self, /, *args: Any, **payload: Any) -> None:
        if type(self) is not Event:
            self.__dict__ = _fill_fields(type(self), args, payload)
        elif len(args) == 1 and isinstance(args[0], str):
            self.__dict__ = payload
            self.name = args[0]  # type: ignore[misc]
        else:
            raise TypeError('an event takes its name and then keywords, as in Event("hit", damage=3)')

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name is not None or "name" not in vars(cls):
            cls.name = name or _snake_case(cls.__name__)

    @property
    def payload(self) -> dict[str, Any]:
        """The payload as a dict."""
        slots = getattr(type(self), "__dataclass_fields__", ())
        return {field: getattr(self, field) for field in slots} | vars(self)

    def __repr__(self) -> str:
        fields = "".join(f", {key}={value!r}" for key, value in self.payload.items())
        return f"Event({self.name!r}{fields})"

    if TYPE_CHECKING:

        def __getattr__(self, field: str) -> Any: ...


def _snake_case(name: str) -> str:
    starts_word = (
        index > 0
        and letter.isupper()
        and (name[index - 1].islower() or name[index + 1 : index + 2].islower())
        for index, letter in enumerate(name)
    )
    return "".join("_" * start + letter.lower() for start, letter in zip(starts_word, name, strict=True))


def _fill_fields(cls: type[Event], args: tuple[Any, ...], given: dict[str, Any]) -> dict[str, Any]:
    fields = cls.__dict__.get("__event_fields__")
    if fields is None:
        own = [base for base in cls.__mro__[::-1] if issubclass(base, Event) and base is not Event]
        declared = {field: None for base in own for field in base.__annotations__ if field != "name"}
        fields = cls.__event_fields__ = tuple(declared)  # type: ignore[attr-defined]
    values = dict(zip(fields, args, strict=False), **given)
    wrong = [field for field in values if field not in fields]
    missing = [field for field in fields if field not in values and not hasattr(cls, field)]
    if wrong or missing or len(values) != len(args) + len(given):
        raise TypeError(f"{cls.__name__} takes ({', '.join(fields)}), and was given {(*args, *given)}")
    return {field: values[field] if field in values else getattr(cls, field) for field in fields}


def listens(*events: str | type[Event]) -> Callable[[Handler], Handler]:
    """Limit `OnEvent` to these events, so that other broadcasts cost this behavior nothing."""
    if not all(isinstance(event, str | type) for event in events):
        raise TypeError('listens takes event names or classes, as in @listens("hit", DoorOpened)')

    def keep(handler: Handler) -> Handler:
        names = frozenset(event if isinstance(event, str) else event.name for event in events)
        handler.__hotcue_listens__ = names  # type: ignore[attr-defined]
        return handler

    return keep
