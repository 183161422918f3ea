"""What a behavior imports. Standard library only; it knows no host."""

from . import easing
from ._contract import Behavior, GameAPI, Ref, Script
from ._crowd import Crowd, batch
from ._events import Event, listens
from ._tunable import tunable
from ._waits import Action, Cancelled, mark, next_frame, race, together, tween, until, wait, wait_for

__all__ = [
    "Action",
    "Behavior",
    "Cancelled",
    "Crowd",
    "Event",
    "GameAPI",
    "Ref",
    "Script",
    "batch",
    "easing",
    "listens",
    "mark",
    "next_frame",
    "race",
    "together",
    "tunable",
    "tween",
    "until",
    "wait",
    "wait_for",
]
