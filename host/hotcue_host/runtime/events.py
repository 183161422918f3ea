"""Queues events, and delivers them in order."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import merge
from inspect import currentframe
from operator import length_hint
from sys import getrefcount
from traceback import walk_stack
from typing import TYPE_CHECKING, Any

from hotcue import Event

from ..errors import HotcueError
from .behavior import CallList
from .handle import GONE, Handle, Ref

if TYPE_CHECKING:
    from .runtime import Runtime

# From one behavior in one frame, plus ten for each of its instances.
MOST_EVENTS = 100_000
Entry = tuple[Ref | None, Event]
_new = object.__new__


def make_event(event: str | Event, payload: dict[str, Any]) -> Event:
    if isinstance(event, str):
        return Event(event, **payload)
    if not isinstance(event, Event) or payload:
        raise TypeError(
            f'give a name and keywords, as in ("hit", damage=3), or else one Event; not {event!r}'
        )
    return event


def _entries(queue: list[Any]) -> Iterator[Entry]:
    for place in range(0, len(queue), 3):
        yield queue[place], _event_at(queue, place)


def _event_at(queue: list[Any], place: int) -> Event:
    name, payload = queue[place + 1 : place + 3]
    return Event(name, **payload) if type(payload) is dict else payload


class Events:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._owners = runtime, runtime.owners
        self._by_identity, self._by_value = runtime.owners.by_identity, runtime.owners.by_value
        self._routes = runtime.routes
        # Three items for each: whom it is for (None for all), its name, and its payload or else the Event.
        # A tuple and an Event for each would double the cost of a send.
        self.queue: list[Any] = []
        self.listeners: dict[str, list[CallList]] = {}
        self._batch: list[Any] = []
        self._rest: Iterator[Any] = iter(())
        self._senders: list[Any] = []
        # Of the broadcast that is under way.
        self._lists: list[CallList] = []
        self._later_lists: Iterator[CallList] = iter(())
        # For detaching: places in the batch and then the queue, by owner, and for broadcasts by name too.
        self._places: dict[Ref | str | None, list[int]] = {}
        self._indexed = 0

    @property
    def pending(self) -> list[Entry]:
        return list(_entries(self.queue))

    @pending.setter
    def pending(self, entries: list[Entry]) -> None:
        self.queue, self._places, self._indexed = [], {}, 0
        self._add(entries)

    def is_busy(self) -> bool:
        return bool(self.queue or self._senders)

    def _add(self, entries: list[Entry]) -> None:
        for ref, event in entries:
            self.queue += ref, event.name, event

    def send(self, owner: object, name: str | Event, /, **payload: Any) -> None:
        """Queue an event for one owner. An owner with no behaviors does not get it."""
        try:
            if type(owner) is int or type(owner) is str:
                ref = self._by_value[owner]
            elif self._routes and self._is_routed(owner):
                ref = None
            else:
                ref = self._by_identity[id(owner)]
        except KeyError:
            ref = None
        if ref is None:
            return self._add(self.addressed(owner, make_event(name, payload)))
        if type(name) is not str:
            event = name if not payload and isinstance(name, Event) else make_event(name, payload)
            name, payload = event.name, event  # type: ignore[assignment]
        queue = self.queue  # Three appends take half as long as one `extend`.
        queue.append(ref)
        queue.append(name)
        queue.append(payload)

    def _is_routed(self, owner: object) -> bool:
        for route in self._routes:  # noqa: SIM110 - a generator costs more than the rest of a send.
            if route.redirects(owner):
                return True
        return False

    def emit(self, name: str | Event, /, **payload: Any) -> None:
        """Queue an event for every listener."""
        self._add([(None, make_event(name, payload))])

    def addressed(self, owner: object, event: Event) -> list[Entry]:
        owner = owner.ref if isinstance(owner, Handle) else owner
        if isinstance(owner, Ref):
            owner = owner._owner
        if owner is GONE:
            return []
        pairs = [(owner, event)]
        for route in self._routes:
            pairs += route.redirect(owner, event) if route.redirects(owner) else ()
        return [(ref, event) for owner, event in pairs if (ref := self._owners.find(owner)) is not None]

    def post(self, sender: Handle, to: object, name: str | Event, payload: dict[str, Any]) -> None:
        """A behavior's send, or with `...` its emit."""
        is_direct = type(to) is Ref and to._handles and not (self._routes and self._is_routed(to._owner))
        is_plain = is_direct and type(name) is str
        message, behavior = payload if is_plain else make_event(name, payload), sender.behavior
        if not behavior.sent:
            self._senders.append(behavior)
        behavior.sent.append(message)
        if len(behavior.sent) > MOST_EVENTS and behavior.is_storm(len(behavior.sent), MOST_EVENTS):
            self._end_storm(behavior.sent, getattr(name, "name", name))
        if isinstance(message, Event):
            self._add([(None, message)] if to is ... else self.addressed(to, message))
        else:
            self.queue.extend((to, name, message))

    def _end_storm(self, sent: list[object], name: object) -> None:
        if sent[0] is not None:
            dropped, payloads = set(map(id, sent)), self.queue[2::3]
            self.pending = [
                e for e, each in zip(self.pending, payloads, strict=True) if id(each) not in dropped
            ]
            sent[0] = None
        raise HotcueError(
            f"this behavior sent more than {MOST_EVENTS:,} events in one frame, and they were dropped. "
            f"Does answering {name!r} send it again?"
        )

    def ask(self, owner: object, event: Event) -> Any:
        for ref, asked in self.addressed(owner, event):
            for handle in ref._handles if ref else ():
                if handle.listens is None or asked.name in handle.listens:
                    answer = self._runtime.guard(handle, handle.on_event, asked)
                    if answer is not None:
                        return answer
        return None

    def deliver(self) -> Iterator[Entry]:
        """Gives what it has delivered, for the scripts that wait for it."""
        runtime = self._runtime
        for behavior in self._senders:
            behavior.sent.clear()
        self._senders.clear()
        batch, self.queue = self.queue, []
        if batch:
            for ref, event in _entries(batch) if runtime.extensions.has("hotcue_event") else ():
                runtime.observe("hotcue_event", event=event, owner=None if ref is None else ref._owner)
            self._batch, self._rest = batch, iter(batch)
            try:
                self._deliver(self._rest)
            finally:
                self.queue[:0] = self._rest  # Not empty only after Ctrl-C.
                self._batch, self._places, self._indexed = [], {}, 0
        return _entries(batch)

    def _deliver(self, items: Iterator[Any]) -> None:
        runtime, unshared = self._runtime, 0
        event: Any = None
        behavior: object = None
        # The last name and form to pass the filter and the meter, which need no second look.
        heard: object = ...
        form: object = ...
        for ref, name, payload in zip(items, items, items, strict=False):
            if type(payload) is dict:
                # As `zip` does with its tuples: one that nobody has kept serves again.
                if getrefcount(event) != unshared:
                    event = _new(Event)
                    unshared = getrefcount(event)
                event.__dict__ = payload
                event.name = name
            else:
                event, unshared = payload, 0
                if ref is None:
                    form, behavior = ..., self._broadcast(event)
                    continue
            if ref._form is form and name is heard:
                try:
                    on_event = ref._on_event
                    on_event(event)
                except BaseException as error:
                    runtime.fail(ref._handles[0], error)
                continue
            for handle in ref._handles:
                names = handle.listens
                if names is None or name in names:
                    if handle.behavior is not behavior:
                        behavior = runtime.meter.charge(handle.behavior)
                    heard, form = name, ref._form or ...
                    try:
                        on_event = handle.on_event
                        on_event(event)
                    except BaseException as error:
                        runtime.fail(handle, error)

    def _broadcast(self, event: Event) -> Any:
        runtime = self._runtime
        lists = self.listeners.get(event.name)
        if lists is None:
            if len(self.listeners) > 10_000:  # Names that are made up on the spot must not pile up.
                self.listeners.clear()
            found = (behavior.hears.get(key) for behavior in runtime.ordered for key in (event.name, None))
            lists = self.listeners[event.name] = [calls for calls in found if calls]
        self._lists, self._later_lists = lists, iter(lists)
        for calls in self._later_lists:
            runtime.meter.charge(calls.behavior)
            calls.call_all(event, runtime.fail)
        return runtime.meter.charging

    def _is_still_due(self, handle: Handle, place: int) -> bool:
        """Whether the event that is being delivered has yet to reach `handle`."""
        ref = self._batch[place]
        if ref is None:
            now, *later = self._lists[-1 - length_hint(self._later_lists) :]
            return now.has_yet_to_call(handle) or any(handle in calls.index for calls in later)
        # Read from the frame, since noting it for each event would slow every send.
        frames = (
            frame for frame, _ in walk_stack(currentframe()) if frame.f_code is Events._deliver.__code__
        )
        current = next((frame.f_locals["handle"] for frame in frames if frame.f_locals["self"] is self), None)
        return current in ref._handles and handle in ref._handles[ref._handles.index(current) + 1 :]

    def undelivered(self, handle: Handle) -> list[Event]:
        """What has been sent that `handle` would have heard."""
        if not (self.queue or self._batch) or handle.listens == frozenset():
            return []
        size, delivered = len(self._batch), len(self._batch) - length_hint(self._rest)

        def item(place: int) -> tuple[list[Any], int]:
            return (self._batch, place) if place < size else (self.queue, place - size)

        for place in range(self._indexed, size + len(self.queue), 3):
            items, at = item(place)
            self._places.setdefault(items[at], []).append(place)
            if items[at] is None:
                self._places.setdefault(items[at + 1], []).append(place)
        self._indexed = size + len(self.queue)
        keys = (handle.ref, *([None] if handle.listens is None else handle.listens))
        places = merge(*(self._places.get(key, ()) for key in keys))
        first = delivered - 3 * (delivered > 0 and self._is_still_due(handle, delivered - 3))
        events = (_event_at(*item(place)) for place in places if place >= first)
        return [event for event in events if handle.listens is None or event.name in handle.listens]
