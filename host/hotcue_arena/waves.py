"""Lets enemies in at the doors, as the waves table says."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from hotcue_arena_api import WaveStarted

if TYPE_CHECKING:
    from .game import Arena


class Waves:
    """Only counts of arrivals are kept, so an edit to the table applies to the wave in progress."""

    def __init__(self, arena: Arena) -> None:
        self.arena = arena

    def rows(self) -> dict[str, Any]:
        """The rows of this wave. After the last wave the table starts again."""
        numbers = self.arena.tables.wave_numbers
        number = numbers[max(self.arena.round.wave - 1, 0) % len(numbers)]
        rows, wanted = self.arena.tables["waves"].items(), ("", self.arena.round.difficulty)
        return {name: row for name, row in rows if row.wave == number and row.difficulty in wanted}

    def toughness(self) -> float:
        laps = max(self.arena.round.wave - 1, 0) // len(self.arena.tables.wave_numbers)
        return float(1 + laps * self.arena.tables.rules.lap_toughness)

    def open_doors(self) -> set[str]:
        """The doors that something is about to come through."""
        waiting = self._waiting() if self.arena.round.wave else {}
        return {row.door for name, row in waiting.items() if self._due_in(name, row) < 1.2}

    def update(self) -> None:
        arena, state = self.arena, self.arena.round
        waiting = self._waiting()
        if not state.wave or not (waiting or any(not enemy.guest for enemy in arena.enemies())):
            self.begin(state.wave + 1)
            return
        for name, row in waiting.items():
            if self._due_in(name, row) <= 0:
                state.arrived[name] = state.arrived.get(name, 0) + 1
                self.admit(row.actor, row.door)
        if arena.host.frame % 30 == 0:
            self._admit_guests()

    def begin(self, number: int) -> None:
        state = self.arena.round
        state.wave, state.wave_began, state.arrived, state.guests = number, self.arena.time, {}, []
        self.arena.host.emit(WaveStarted(number))

    def admit(self, actor: str, door: str, **values: Any) -> Any:
        arena, uniform = self.arena, self.arena.round.random.uniform
        x, y = arena.level.doors[door]
        return arena.spawn_actor(actor, x + uniform(-30, 30), y + uniform(-30, 30), **values)

    def _admit_guests(self) -> None:
        """Lend a body, once a wave, to each behavior of the player's that no prototype names."""
        arena, state, catalog = self.arena, self.arena.round, self.arena.host.catalog
        named = [name for names in arena.tables.behaviors.values() for name in names]
        busy = {*named, *state.guests, *(actor.guest for actor in arena.actors())}
        for name in catalog.names():
            if name not in busy and catalog.providers(name)[0].mod.origin != "stock":
                state.guests.append(name)
                door = state.random.choice(list(arena.level.doors))
                arena.host.attach(self.admit(arena.tables.rules.guest, door, guest=name, label=name), name)

    def _waiting(self) -> dict[str, Any]:
        state = self.arena.round
        share = self.arena.difficulty.enemies
        counts = {
            name: (row, row.count and max(1, round(row.count * share))) for name, row in self.rows().items()
        }
        return {name: row for name, (row, count) in counts.items() if state.arrived.get(name, 0) < count}

    def _due_in(self, name: str, row: Any) -> float:
        state = self.arena.round
        due = self.arena.tables.rules.wave_pause + row.delay + row.every * state.arrived.get(name, 0)
        return float(state.wave_began + due - self.arena.time)
