"""The simulation. It draws nothing, reads no device and no clock, and follows from its seed and inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, Self

import msgspec

from hotcue_arena_api import VERSION, Pressed, polar
from hotcue_host import Host, HotcueError
from hotcue_host.world import Entity

from . import DATA, LARGEST_SWARM
from .body import Body
from .combat import Combat
from .geometry import Level, angle_of, length
from .state import DT, Effect, EffectKind, Input, Round, Speech
from .tables import Tables, problems
from .waves import Waves

if TYPE_CHECKING:
    from .swarm import Swarm


class Arena:
    """All state is in `host` (the world and the behaviors) or in `round`. `options` go to the `Host`."""

    def __init__(
        self, seed: int = 0, *, mods: Iterable[Path] = (), data: Path = DATA, swarm: int = 0, **options: Any
    ) -> None:
        self.host = Host(
            "arena", partial(Body, self), mods=mods, data=[data], seed=seed, api_version=VERSION, **options
        )
        try:
            self.tables = Tables(self.host.data)
        except HotcueError:
            self.host.close()
            raise
        self.host.data.guard(partial(problems, self.host.data))
        self.host.data.subscribe(self._read_tables)
        self.world, self.seed, self.data_folder = self.host.world, seed, data
        self.combat, self.waves = Combat(self), Waves(self)
        self.input = Input()
        self.effects: list[Effect] = []
        self.round = Round(Random(seed), self.tables.rules.difficulty)
        self.host.saves.register(Round)
        self.host.saves.register(Speech)
        self.host.saves.part("round", lambda: self.round, self._take_round)
        #: Plays one frame. Rewind and recordings keep its input.
        self.step = self.host.recorded(self._step)
        self.swarm: Swarm | None = None
        if swarm:
            from .swarm import Swarm

            self.swarm = Swarm(self.host, swarm, (self.level.width, self.level.height), seed)

        # Systems run after the behaviors, in this order, and stop when the host is paused.
        self.world.system("wounds", team="player")(self._play)
        self.world.system("pellets")(self.combat.move_shots)
        self.world.system("wounds", team="enemy")(self.combat.part_crowds)
        self.world.system("heal")(self.combat.collect_pickups)
        self.world.system("wounds")(self._bury)
        if self.host.inspector:
            self.host.inspector.place_with(self.spawn_actor, prototypes=lambda: list(self.tables["actors"]))
        self.round.player = self.spawn_actor(self.tables.rules.player, *self.level.places["start"])
        for actor, at in self.level.cast:
            self.spawn_actor(actor, *at)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.host.close()

    def _step(self, input: Input) -> None:
        self.input, self.effects = input, []
        for button in () if self.host.paused else input.presses:
            self._press(button)
        if self.swarm:
            self.swarm.follow(self.round.player.x, self.round.player.y)
        self.host.tick(DT)

    @property
    def level(self) -> Level:
        return self.tables.level

    @property
    def time(self) -> float:
        return self.host.time

    @property
    def difficulty(self) -> Any:
        rows = self.tables["difficulties"]
        return rows.get(self.round.difficulty) or rows[self.tables.rules.difficulty]

    def actors(self) -> list[Any]:
        return self.world.query("wounds")

    def enemies(self) -> list[Any]:
        return self.world.query("wounds", team="enemy")

    def shots(self) -> list[Any]:
        return self.world.query("pellets")

    def pickups(self) -> list[Any]:
        return self.world.query("heal")

    def spawn_actor(self, name: str, x: float, y: float, **values: Any) -> Any:
        self.tables.row("actors", name)
        centre_x, centre_y, _ = self.level.overview
        actor = self.world.spawn(
            f"actors/{name}", x=x, y=y, angle=angle_of(centre_x - x, centre_y - y), **values
        )
        self.level.move(actor, 0.0, 0.0)
        self.show("ring", actor, size=actor.radius * 2.5)
        return actor

    def show(self, kind: EffectKind, at: Any, **looks: Any) -> None:
        self.effects.append(Effect(kind, at.x, at.y, at.color, **looks))

    def end_scene(self) -> None:
        self.round.director = self.round.camera = None

    def restart(self) -> None:
        """A new round, without the level's opening cast."""
        old = self.round
        for entity in self.actors() + self.shots() + self.pickups():
            self.world.destroy(entity, "restarted")
        self.round = Round(
            old.random, old.difficulty, best=max(old.best, old.score), deaths=old.deaths, kills=old.kills
        )
        self.round.player = self.spawn_actor(self.tables.rules.player, *self.level.places["start"])

    def _take_round(self, saved: Any) -> Callable[[], None]:
        """Check what a save holds, so that a damaged one is refused now and cannot stop the game later."""
        try:
            msgspec.convert(vars(saved), Round)
            msgspec.convert(saved.player, Entity)
        except (TypeError, ValueError) as error:
            raise HotcueError(f"the saved round is damaged: {error}") from None
        return partial(setattr, self, "round", saved)

    def _read_tables(self, changes: object) -> None:
        try:
            self.tables = Tables(self.host.data)
        except HotcueError as error:  # A mod that arrives in play gets past the guard.
            self.host.report(error)

    def _press(self, button: str) -> None:
        state, speech = self.round, self.round.speech
        if button == "restart" or (button == "confirm" and self.time > (state.died_at or self.time) + 1):
            self.restart()
        elif button == "skip" and state.director:
            self.host.skip(state.director)
            # Only a question stops a skip. A scene that is stuck or broken must not hold the player.
            if not (state.speech and state.speech.options):
                state.speech = None
                self.end_scene()
        elif speech and button == "confirm":
            speech.confirmed = True
        elif speech and speech.options and button in ("up", "down"):
            speech.selected = (speech.selected + (1 if button == "down" else -1)) % len(speech.options)
        self.host.emit(Pressed(button))

    def _play(self, players: object, dt: float) -> None:
        state = self.round
        if state.director is not None and not state.director:
            self.end_scene()
        if not state.player:  # The inspector can destroy anything.
            state.boosts.clear()
            state.died_at = state.died_at or self.time
        for trait, boost in list(state.boosts.items()):
            if self.time >= boost.ends:
                del state.boosts[trait]
                self.world.remove_trait(state.player, trait)
        if state.died_at is None and state.director is None:
            self._steer(state.player, self.input, dt)
            self.waves.update()

    def _steer(self, player: Any, input: Input, dt: float) -> None:
        now, push = self.time, min(1.0, length(input.move_x, input.move_y))
        heading = angle_of(input.move_x, input.move_y) if push else player.angle
        if "dash" in input.presses and now >= player.dashed_at + player.dash_rest:
            player.dashed_at, player.dash_angle = now, heading
            player.safe_until = max(player.safe_until, now + player.dash_seconds + 0.1)
        if now < player.dashed_at + player.dash_seconds:
            self.level.move(player, *polar(player.dash_angle, player.dash_speed * dt))
            self.show("sparks", player, size=3, angle=player.dash_angle + 180, arc=30)
        else:
            self.level.move(player, *polar(heading, push * player.speed * dt))
        player.angle = heading if input.aim is None else input.aim
        if input.fire and now >= player.loaded_at - 1e-6:
            player.loaded_at = now + self.tables.row("weapons", player.weapon).reload
            self.combat.shoot(player, player.angle, player.weapon)

    def _bury(self, actors: list[Any], dt: float) -> None:
        state = self.round
        for actor in actors:
            if actor.wounds < actor.health or (actor == state.player and state.died_at is not None):
                continue
            self.show("burst", actor, size=actor.radius)
            self.show("ring", actor, size=actor.radius * 3.5)
            self.show("shake", actor, size=actor.radius / 6)
            if actor == state.player:
                state.died_at, state.deaths = self.time, state.deaths + 1
            else:
                self.world.destroy(actor, "killed")


def headless(seed: int, mods: Iterable[Path], swarm: object = 0) -> Host:
    """The game that `hotcue replay` plays a recording in. All but `mods` comes from the file."""
    if not (isinstance(seed, int) and isinstance(swarm, int) and 0 <= swarm <= LARGEST_SWARM):
        raise HotcueError(f"the arena needs a whole seed, and a swarm of at most {LARGEST_SWARM:,}.")
    return Arena(seed, mods=mods, swarm=swarm, watch=False).host
