"""The arena's awaitables. Each keeps its progress in plain attributes, so a swap or a save can carry it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from hotcue import Action

from .geometry import angle_of, length
from .state import Speech

if TYPE_CHECKING:
    from .body import Body

LETTERS_A_SECOND = 18


class Walk(Action[None]):
    def __init__(self, actor: Any, x: float, y: float, speed: float) -> None:
        self.actor, self.x, self.y, self.speed = actor, x, y, speed

    def update(self, dt: float) -> bool:
        actor = self.actor
        dx, dy = self.x - actor.x, self.y - actor.y
        left, step = length(dx, dy), self.speed * dt
        if left <= step:
            return self.skip()
        actor.x, actor.y, actor.angle = (
            actor.x + dx * step / left,
            actor.y + dy * step / left,
            angle_of(dx, dy),
        )
        return False

    def skip(self) -> bool:
        self.actor.x, self.actor.y = self.x, self.y
        return True


class Talk(Action[Any]):
    """A line, or with options a question. It waits its turn while another is on screen."""

    def __init__(self, body: Body, speech: Speech) -> None:
        # The game is reached through the body, which a load rebuilds.
        self.body, self.speech = body, speech

    def update(self, dt: float) -> bool:
        state, speech = self.body._arena.round, self.speech
        state.speech = state.speech or speech
        if state.speech is not speech:
            return False
        speech.age += dt
        if speech.options and speech.confirmed:
            self.result = speech.options[speech.selected]
            self.cancel()
            return True
        return (speech.confirmed or speech.age > 1.2 + len(speech.text) / LETTERS_A_SECOND) and self.skip()

    def skip(self) -> bool:
        if self.speech.options:
            return False
        self.cancel()
        return True

    def cancel(self) -> None:
        state = self.body._arena.round
        if state.speech is self.speech:
            state.speech = None
