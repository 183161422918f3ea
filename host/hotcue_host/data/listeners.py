"""Telling subscribers of a change that has been made."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Listeners(Generic[T]):
    def __init__(self) -> None:
        self._listeners: dict[object, Callable[[T], object]] = {}

    def add(self, listener: Callable[[T], object]) -> Callable[[], None]:
        token = object()
        self._listeners[token] = listener

        def remove() -> None:
            self._listeners.pop(token, None)

        return remove

    def tell(self, news: T) -> None:
        for listener in list(self._listeners.values()):
            try:
                listener(news)
            except Exception:  # the change stands, so the others must still hear of it
                logging.getLogger("hotcue.data").exception("a listener to changes failed")
