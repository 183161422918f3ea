"""Plays a recording in a game that is built without a window, and compares."""

from __future__ import annotations

import os
import traceback
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ..errors import HotcueError
from ..files import write_atomically
from ..hooks import hookimpl
from ..mods import Game
from . import file, state
from .tape import Call, Listener

if TYPE_CHECKING:
    from ..host import Host
    from ..runtime.faults import Fault

_SHOWN = 8


@dataclass
class Outcome:
    """How a replay went. Its text is what `hotcue replay` prints."""

    #: The frame that it ended on, and how many steps it compared.
    frame: int = 0
    checked: int = 0
    #: All that differs in that frame.
    differences: list[str] = field(default_factory=list)
    #: The faults of behaviors and the exceptions of the game, whether or not the recording had them too.
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return bool(self.checked) and not (self.differences or self.faults)

    def __str__(self) -> str:
        lines = [f"frame {self.frame}: {each}" for each in self.differences[:_SHOWN]]
        if len(self.differences) > _SHOWN:
            lines.append(f"and {len(self.differences) - _SHOWN:,} more in that frame")
        if not self.differences:
            same = f"The same as recorded, up to frame {self.frame} ({self.checked:,} checks)."
            lines.append(same if self.checked else "Nothing was compared: this recording has no checks.")
        return "\n".join([*lines, *self.faults[:_SHOWN], *self.notes])


def replay(
    path: str | os.PathLike[str],
    game: Game | None = None,
    *,
    mods: Iterable[str | os.PathLike[str]] = (),
    update: bool = False,
) -> Outcome:
    """Play a recording up to its first difference. By default `game` is that of the current folder.

    With `update` all of it is played, and the file then holds the same input with the new results.
    """
    path, game = Path(path), game or Game.find(Path.cwd())
    try:
        opening, lines = file.read(path)
        # The file does not choose the game, since that would be choosing code to run.
        if opening.game != game.name:
            raise HotcueError(
                f"this is a recording of the game {opening.game[:80]!r}, not of {game.name!r}. "
                "Replay it in that game's project, or name the game with --game."
            )
        with _build(game, opening, [*game.mods, *map(Path, mods)]) as host:
            return _Player(host, opening).play(lines, path if update else None)
    except HotcueError as error:
        error.file = error.file or str(path)
        raise


def _build(game: Game, opening: file.Opening, mods: list[Path]) -> Host:
    build = game.headless_function()
    try:
        host: Host = build(opening.seed, mods, *([] if opening.setup is None else [opening.setup]))
    except HotcueError:
        raise
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        where: Any = (last.filename, last.lineno) if last.filename != __file__ else ()
        raise HotcueError(
            f"{game.headless}(seed, mods) could not build the game: {error!r}", *where
        ) from error
    if not hasattr(type(host), "recorded"):
        raise HotcueError(f"{game.headless} must return the game's Host, and returned {host!r}.")
    return host


class _Player(Listener):
    def __init__(self, host: Host, opening: file.Opening) -> None:
        self._host, self._opening, self._outcome, self._trend = host, opening, Outcome(), state.Trend()
        self._raised = ""
        for fault in host.faults:
            self.hotcue_fault(fault)
        host.extensions.register(self)
        host.tape.listen(self)

    def after(self, call: Call) -> None:
        self._raised = call.raised

    @hookimpl
    def hotcue_fault(self, fault: Fault) -> None:
        self._outcome.faults.append(f"a fault in frame {self._host.frame}: {fault}")

    def play(self, lines: Iterator[tuple[int, file.Line]], update: Path | None) -> Outcome:
        host, outcome, opening, recorder = self._host, self._outcome, self._opening, None
        with ExitStack() as closing:
            for number, line in lines:
                self._note_edits(line)
                differences = self._make(number, line) or self._compare(line)
                if not outcome.differences:
                    outcome.frame, outcome.differences = host.frame, differences
                if differences and not update:
                    for _, later in lines:
                        self._note_edits(later)
                if update and not recorder:
                    draft = Path(closing.enter_context(TemporaryDirectory()), update.name)
                    recorder = host.record(draft, setup=opening.setup, check_every=opening.check_every)
                    closing.enter_context(recorder)
            if update and recorder:
                if not recorder.active:
                    raise HotcueError(f"this recording is left as it was, after {outcome.faults[-1]}")
                recorder.stop()
                write_atomically(update, recorder.path.read_bytes())
        return outcome

    def _note_edits(self, line: file.Line) -> None:
        if line.edited and not self._outcome.notes:
            names = ", ".join(line.edited)
            self._outcome.notes.append(
                f"Note: {names} was edited while this was recorded, so it had two versions."
            )

    def _make(self, number: int, line: file.Line) -> list[str]:
        if line.call == file.START:
            return []
        call = Call(line.call, bytes(line.input), line.ticks, line.paused, line.scale)
        try:
            again = self._host.tape.prepare(call)
        except HotcueError as error:
            cause = f"what follows frame {self._host.frame} cannot be played: {error}"
            raise HotcueError(cause, line=number) from error
        self._raised = ""
        try:
            again()
        except Exception as error:
            trace = "".join(traceback.format_exception(error)).rstrip()
            self._outcome.faults.append(f"the game raised in frame {self._host.frame}: {trace}")
        # Only the kind counts, since the text may hold an address or a path.
        if self._raised.partition(":")[0] == line.raised.partition(":")[0]:
            return []
        return [f"the game raises {self._raised or 'nothing'}, and raised {line.raised or 'nothing'}"]

    def _compare(self, line: file.Line) -> list[str]:
        if line.state is None or self._outcome.differences:
            return []
        self._outcome.checked += 1
        try:
            now = state.take(self._host)
        except HotcueError as error:
            return [f"the state cannot be read, and could be: {error}"]
        return list(state.differences(now, self._trend.after(line.state)))
