"""The scripts and timers of a save: what each waits for, and what becomes of one that has lost its place."""

from __future__ import annotations

from types import CoroutineType

from hotcue._waits import NEXT_FRAME, Action, WaitFor

from ..errors import HotcueError
from ..runtime import script as states
from ..runtime.runtime import Runtime
from ..runtime.script import Joining, OneWait, Script, Timer
from ..state.image import reachable
from .attachments import Attachments
from .decoding import Decoder, Keep
from .encoding import Absent, Node
from .names import Gone
from .routines import RoutineReader
from .store import Kept

# The scheduler tells these apart by identity.
_STATES = {state: state for state in (states.READY, states.JOINED, states.SLEEP, states.HELD)}


class Scripts:
    def __init__(
        self, decoder: Decoder, attachments: Attachments, routines: RoutineReader, kept: Kept, lost: str
    ) -> None:
        self._decoder = decoder
        self._attachments = attachments
        self._routines = routines
        self._kept = kept
        self._lost = lost
        self._turns: dict[Script, list[int]] = {}
        decoder.readers["script"] = self._read

    def _read(self, node: Node, keep: Keep) -> Script:
        script: Script = keep(Script(self._attachments.handle(node), None))
        script.done = "runs" not in node or script.handle.ended

        def fill() -> None:
            value = self._decoder.value
            script.result, script.request = value(node["result"]), None
            if not script.done:
                script.coro = value(node["runs"])
                script.parent = value(node["parent"])
                script.due = value(node["due"]) + 0.0
                request = value(node["request"])
                script.request = _STATES[request] if type(request) is str else request
                first, second = value(node["turns"])
                self._turns[script] = [int(first), int(second)]

        self._decoder.fill(fill)
        return script

    def settle(self) -> None:
        for handle, scripts in self._attachments.scripts.items():
            lost = {_root(script): absent for script in scripts if (absent := self._absent_in(script))}
            for script in scripts:
                root = _root(script)
                if root not in lost:
                    handle._scripts[_checked(script)] = None
                elif lost[root]._mod:
                    self._kept.scripts.setdefault(handle, []).append(script)
                elif self._lost == "fail":
                    raise HotcueError(
                        f"a script of {handle.name} was saved at {lost[root]._reason} which is gone. "
                        'Undo the edit, or load with lost_scripts="restart" or "drop".'
                    )
                elif script is root and self._lost == "restart" and self._restart(script):
                    handle._scripts[script] = None
                else:
                    script.done, script.coro, script.request = True, None, None

    def _absent_in(self, script: Script) -> Absent | None:
        if self._decoder.absent:
            own = [script.coro, script.request, getattr(script.coro, "callback", None)]
            own += [
                value for value, _, _ in reachable([script.request], self._decoder.layouts) if callable(value)
            ]
            return next((value for value in own if type(value) is Absent), None)
        return None

    def _restart(self, script: Script) -> bool:
        if type(script.coro) is not Absent:
            return False
        try:
            script.coro = self._routines.restarted(script.coro._node["frames"][0])
        except Gone:
            return False
        script.request, script.result = states.READY, None
        return True

    def file(self, runtime: Runtime) -> None:
        scheduler = runtime.scheduler
        scripts = [script for handle in self._attachments.scripts for script in handle._scripts]
        scripts = [script for script in scripts if script in self._turns]  # Others are in play already.
        for script in sorted(scripts, key=lambda script: self._turns[script][0]):
            if isinstance(script.request, Script) and script.request.done:
                script.request, script.result = states.READY, script.request.result
            scheduler.file(script, script.request, script.due)
        for key, waiting in scheduler.queues.waiting.items():
            scheduler.queues.waiting[key] = dict.fromkeys(
                sorted(waiting, key=lambda script: self._turns.get(script, (0, -1))[1])
            )


def _root(script: Script) -> Script:
    for _ in range(10_000):
        if script.parent is None:
            return script
        script = script.parent
    raise ValueError("a script is its own parent")


def _checked(script: Script) -> Script:
    request = script.request
    waits = isinstance(request, str | Action | WaitFor | Joining | Script) or request is NEXT_FRAME
    if not (waits and type(script.coro) in (CoroutineType, Timer, OneWait) and script.due == script.due):
        raise TypeError("a script is not one")
    if isinstance(request, Joining) and not all(
        each.parent is script or each.done for each in request.branches
    ):
        raise TypeError("a branch is not one")
    return script
