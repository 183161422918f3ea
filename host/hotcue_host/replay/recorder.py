"""Writes a game's calls to a file, each step with the state that it led to."""

from __future__ import annotations

import atexit
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from ..errors import HotcueError
from ..hooks import hookimpl
from . import state
from .file import START, VERSION, WHAT, Line, Opening, Writer
from .tape import LOAD, STEPS, Call, Listener

if TYPE_CHECKING:
    from ..host import Host
    from ..swap.report import SwapReport

# So that a crash of the process costs little. Later writes are further apart, since each is the whole file.
_WRITTEN_EVERY = 300


class Recorder(Listener):
    """What `host.record` returns. It ends with `stop`, a `with` block, the host or the process."""

    def __init__(self, host: Host, path: Path, setup: Any = None, check_every: int = 1) -> None:
        if type(check_every) is not int or check_every < 1:
            raise ValueError(f"check_every is a number of steps, from 1, and cannot be {check_every!r}")
        self._host, self._tape, self._check_every = host, host.tape, check_every
        self.path, self.active = path.resolve(), False
        self._opening = Opening(f"hotcue {WHAT}", VERSION, host.game, host.seed, setup, check_every)
        self._writer, self._trend = Writer(self.path, self._opening), state.Trend()
        self._steps, self._next_write = 0, _WRITTEN_EVERY
        self._edited: list[str] = []
        self._is_disturbed = False
        self._tape.between_calls(self._start)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def _start(self) -> None:
        host = self._host
        # A game that has not begun is built again from its seed, so that its Initialize is checked too.
        is_new = not (host.frame or any(handle.time for handle in host.handles()))
        first = Line(START) if is_new else Line(LOAD, msgspec.Raw(host.snapshot()))
        first.state = self._check()
        self._writer.add(first)
        self._write()
        self.active = True
        self._tape.listen(self)
        host.extensions.register(self)
        atexit.register(self.stop)

    def stop(self) -> None:
        """End the recording, and write the file."""
        if self.active:
            self.active = False
            self._tape.leave(self)
            self._host.extensions.unregister(self)
            atexit.unregister(self.stop)
            self._write()

    def _write(self) -> None:
        try:
            self._writer.write()
        except OSError as error:
            raise HotcueError(f"the recording cannot be written: {error.strerror}.", self.path) from error

    def disturbed(self) -> None:
        self._is_disturbed = True

    def before(self, name: str) -> None:
        if self._is_disturbed:
            self.after(Call(LOAD, b""))

    def after(self, call: Call) -> None:
        if self._is_disturbed:  # The call would not lead here again, so its outcome stands for it.
            self._is_disturbed, call = False, Call(LOAD, self._tape.snapshot())
        try:
            self._add(call)
        except HotcueError as error:
            cause = f"the recording ends before frame {self._host.frame}: {error.cause}"
            try:
                self.stop()
            except HotcueError:
                cause = f"{error.cause} It ends where it was last written."
            self._host.report(HotcueError(cause, self.path))

    def _add(self, call: Call) -> None:
        input = self._tape.encoded(call)
        if isinstance(input, HotcueError):
            raise input
        line = Line(call.name, msgspec.Raw(input), call.paused, call.scale, call.ticks, call.raised)
        line.edited, self._edited = self._edited, []
        self._steps += call.name in STEPS
        if call.name in STEPS and not call.raised and self._steps % self._check_every == 0:
            line.state = self._check()
        self._writer.add(line)
        if self._steps >= self._next_write:
            self._next_write += max(_WRITTEN_EVERY, self._steps // 20)
            self._write()

    def _check(self) -> state.Changes | None:
        try:
            return self._trend.changes_to(state.take(self._host))
        except Exception as error:
            self._tape.report_once(f"check {id(self)}", error, "some frames are recorded without checks")
            return None

    @hookimpl
    def hotcue_after_frame(self) -> None:
        if not self._tape.in_call:
            cause = "the game looked `host.tick` up earlier, so its frames go unseen. Start recording first."
            self.after(Call("tick", HotcueError(cause)))

    @hookimpl
    def hotcue_swapped(self, report: SwapReport) -> None:
        self._edited += report.behaviors

    @hookimpl
    def hotcue_closing(self) -> None:
        try:
            self.stop()
        except HotcueError as error:
            self._host.report(error)
