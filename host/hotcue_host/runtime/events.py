"""Queues events, and delivers them in order."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import merge
from operator import length_hint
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


class Events:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._owners = runtime, runtime.owners
        self._by_identity, self._by_value = runtime.owners.by_identity, runtime.owners.by_value
        self._routes = runtime.routes
        self.queue: list[Entry] = []
        self.listeners: dict[str, list[CallList]] = {}
        self._batch: list[Entry] = []
        self._rest: Iterator[Entry] = iter(())
        self._senders: list[Any] = []
        # For detaching: the places of each owner's events in the batch and then the queue.
        self._places: dict[Ref | None, list[int]] = {}
        self._indexed = 0

    def send(self, owner: object, name: str | Event, /, **payload: Any) -> None:
        """Queue an event for one owner. An owner with no behaviors does not get it."""
        if type(name) is str:
            event: Any = _new(Event)
            event.__dict__ = payload
            event.name = name
        else:
            event = name if isinstance(name, Event) and not payload else make_event(name, payload)
        ref = self._by_value.get(owner) if type(owner) is int else self._by_identity.get(id(owner))
        if ref is None or self._routes:
            self.queue += self.addressed(owner, event)
        else:
            self.queue.append((ref, event))

    def emit(self, name: str | Event, /, **payload: Any) -> None:
        """Queue an event for every listener."""
        self.queue.append((None, make_event(name, payload)))

    def addressed(self, owner: object, event: Event) -> list[Entry]:
        if isinstance(owner, Ref):
            owner = owner._owner
        if owner is GONE:
            return []
        pairs = [(owner, event), *(pair for route in self._routes for pair in route.redirect(owner, event))]
        return [(ref, event) for owner, event in pairs if (ref := self._owners.find(owner)) is not None]

    def post(self, sender: Handle, to: object, name: str | Event, payload: dict[str, Any]) -> None:
        """A behavior's send, or with `...` its emit."""
        event, behavior = make_event(name, payload), sender.behavior
        if not behavior.sent:
            self._senders.append(behavior)
        behavior.sent.append(event)
        if len(behavior.sent) > MOST_EVENTS + 10 * len(behavior.handles):
            self._end_storm(behavior.sent, event)
        self.queue += [(None, event)] if to is ... else self.addressed(to, event)

    def _end_storm(self, sent: list[object], event: Event) -> None:
        if sent[0] is not None:
            dropped = set(map(id, sent))
            self.queue[:] = [entry for entry in self.queue if id(entry[1]) not in dropped]
            self._places, self._indexed, sent[0] = {}, 0, None
        raise HotcueError(
            f"this behavior sent more than {MOST_EVENTS:,} events in one frame, and they were dropped. "
            f"Does answering {event.name!r} send it again?"
        )

    def ask(self, owner: object, event: Event) -> Any:
        for ref, asked in self.addressed(owner, event):
            for handle in ref._handles if ref else ():
                if handle.listens is None or asked.name in handle.listens:
                    answer = self._runtime.guard(handle, handle.on_event, asked)
                    if answer is not None:
                        return answer
        return None

    def deliver(self) -> list[Entry]:
        runtime = self._runtime
        for behavior in self._senders:
            behavior.sent.clear()
        self._senders.clear()
        batch, self.queue = self.queue, []
        if not batch:
            return batch
        if runtime.extensions.has("hotcue_event"):
            for ref, event in batch:
                runtime.observe("hotcue_event", event=event, owner=None if ref is None else ref._owner)
        self._batch, self._rest = batch, iter(batch)
        meter, behavior = runtime.meter, None
        try:
            for ref, event in self._rest:
                if ref is None:
                    behavior = self._broadcast(event)
                    continue
                for handle in ref._handles:
                    names = handle.listens
                    if names is None or event.name in names:
                        if handle.behavior is not behavior:
                            behavior = meter.charge(handle.behavior)
                        try:
                            on_event = handle.on_event
                            on_event(event)
                        except BaseException as error:
                            runtime.fail(handle, error)
        finally:
            self.queue[:0] = self._rest  # Not empty only after Ctrl-C.
            self._batch, self._places, self._indexed = [], {}, 0
        return batch

    def _broadcast(self, event: Event) -> Any:
        runtime = self._runtime
        lists = self.listeners.get(event.name)
        if lists is None:
            if len(self.listeners) > 10_000:  # Names that are made up on the spot must not pile up.
                self.listeners.clear()
            found = (behavior.hears.get(key) for behavior in runtime.ordered for key in (event.name, None))
            lists = self.listeners[event.name] = [calls for calls in found if calls]
        for calls in lists:
            runtime.meter.charge(calls.behavior)
            calls.call_all(event, runtime.fail)
        return runtime.meter.charging

    def undelivered(self, handle: Handle) -> list[Event]:
        """What has been sent that `handle` would have heard."""
        if not (self.queue or self._batch) or handle.listens == frozenset():
            return []
        size, delivered = len(self._batch), len(self._batch) - length_hint(self._rest)

        def entry(place: int) -> Entry:
            return self._batch[place] if place < size else self.queue[place - size]

        for place in range(self._indexed, size + len(self.queue)):
            self._places.setdefault(entry(place)[0], []).append(place)
        self._indexed = size + len(self.queue)
        places = merge(self._places.get(handle.ref, ()), self._places.get(None, ()))
        events = (entry(place)[1] for place in places if place >= delivered)
        return [event for event in events if handle.listens is None or event.name in handle.listens]
