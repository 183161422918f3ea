"""Suspended coroutines and generators as plain data, and the way back."""

from __future__ import annotations

import gc
import inspect
import sys
from collections.abc import Collection
from enum import Enum
from itertools import pairwise
from pathlib import Path
from types import CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Any

from hotcue import GameAPI

from ..code.routine import Line, Place
from ..code.source import Source
from ..code.spilling import BEGAN, Unresumable
from ..runtime.faults import log
from ..runtime.runtime import Runtime
from ..scripts.constants import drawn_on
from ..scripts.frames import Frame, Site, Sites, awaited_by, frame_of, has_begun, is_plain_wait, unwrapped
from ..scripts.resuming import Resumption
from ..scripts.support import Handover, pending
from ..state.shapes import ATOMS
from .decoding import Decoder, Keep
from .encoding import Encoder, Node, Unsavable
from .names import Gone

_HIDDEN = "Python does not show where it has got to. Make it an Action"


class GameSources:
    """The source of the game's own `async def` API methods, which a script may be inside when it is saved."""

    def __init__(self, runtime: Runtime) -> None:
        self._loader = runtime.loader
        self._sources: dict[str, Source] = {}

    def source_of(self, code: CodeType) -> Source | None:
        own = self._sources.get(code.co_filename)
        return (
            own
            if own and (id(code) in own.variants or id(code) in own.codes)
            else self._loader.source_of(code)
        )

    def take_in(self, function: FunctionType) -> CodeType:
        """Its twin, compiled as a mod's code is."""
        code = function.__code__
        if code.co_filename not in self._sources:
            try:
                text = "".join(inspect.findsource(function)[0]).encode()
            except OSError:
                raise Unresumable(
                    f"the source of {code.co_qualname} cannot be read. Make it an Action"
                ) from None
            self._sources[code.co_filename] = Source(Path(code.co_filename), lambda path: text, Path(), None)
        source = self._sources[code.co_filename]
        for twin in source.codes.values():
            if (twin.co_qualname, twin.co_firstlineno) == (code.co_qualname, code.co_firstlineno):
                source.variants.setdefault(id(code), (code, twin, None))
                return twin
        raise Unresumable(f"the file of {code.co_qualname} has changed since the game started")


def api_method(api: Any, name: str) -> FunctionType | None:
    """An `async def` of the API's class, by the name of the class that defines it and its own."""
    members = (
        (each for base in type(api).__mro__ for each in vars(base).values())
        if isinstance(api, GameAPI)
        else ()
    )
    return next(
        (each for each in members if inspect.iscoroutinefunction(each) and each.__qualname__ == name), None
    )


class RoutineWriter:
    def __init__(self, encoder: Encoder, game: GameSources) -> None:
        self._encoder, self._game, self._sites = encoder, game, Sites(game)  # type: ignore[arg-type]
        self._places: dict[Site, Any] = {}
        encoder.writers |= {CoroutineType: self._write, GeneratorType: self._write}

    def _write(self, routine: Any) -> Node:
        node: Node = {"$": "routine", "frames": []}
        while frame_of(routine):
            try:
                frame, name = self._read(routine)
            except Unresumable as reason:
                raise Unsavable(f"{routine.__qualname__}, which cannot be saved here: {reason}") from None
            site, step = frame.site, f", in {frame.site.code.co_qualname}, {{}}"
            if site not in self._places:
                lines = [list(line) for line in site.routine.outline]
                self._places[site] = [name, site.place and list(site.place), site.line, lines]
            fields = {
                "locals": self._encoder.fields(frame.values, step),
                "cells": self._encoder.fields(frame.cells, step),
            }
            node["frames"].append({"at": self._encoder.value(self._places[site]), **fields})
            if is_plain_wait(routine):
                break
            outer, routine = routine, unwrapped(awaited_by(routine))
            # One that state may hold as well is written as a value, so that it comes back as one object.
            is_shared = type(outer) is GeneratorType or any(routine is each for each in frame.values.values())
            if is_shared or type(routine) not in (CoroutineType, GeneratorType):
                node["iterator"] = self._encoder.value(routine)
                break
        return node

    def _read(self, routine: Any) -> tuple[Frame, Any]:
        frame: Any = frame_of(routine)
        first = frame.f_locals.get(next((name for name in frame.f_code.co_varnames if name[0] != "@"), ""))
        apis = [first, *frame.f_locals.values()] if not self._encoder.layouts.is_mod_frame(frame) else []
        method = next(filter(None, (api_method(api, frame.f_code.co_qualname) for api in apis)), None)
        if method:
            self._game.take_in(method)
        site = self._sites.waiting(frame, has_begun(routine))
        if site is None:
            is_expression = frame.f_code.co_name == "<genexpr>"
            raise Unresumable(
                "make it a list" if is_expression else "it is neither a mod's nor a method of the API"
            )
        read = self._sites.read(site, frame, routine)
        for key in [key for key in read.values if f":{BEGAN}" in key]:
            # It may be the game's, and a save can do without it.
            value, items = read.values[key], drawn_on(read.values.get(key.partition(":")[0] + ":iterator"))
            if not (type(value) in ATOMS or isinstance(value, Enum) or id(value) in map(id, items)):
                del read.values[key]
        if method and frame.f_code is method.__code__:
            read.values |= _loop_iterators(site, routine)
        name = (
            [f"api:{method.__qualname__}", 0, []]
            if method
            else self._encoder.names.of_code(site.code, frame.f_globals)
        )
        return read, name


def _loop_iterators(site: Site, routine: Any) -> dict[str, Any]:
    """The game's code was not rewritten, so its iterators are on the stack, which the collector sees."""
    path = site.routine.steps[site.place.step].path() if site.place else []
    loops = [step for step, inner in pairwise(path) if step.kind == "For" and inner.kind != "else"]
    unreadable = [
        step for step in path if step.kind in ("With", "AsyncWith", "except", "finally", "AugAssign")
    ]
    stack = [item for item in gc.get_referents(routine) if item is not awaited_by(routine)]
    iterators, found = [item for item in stack if hasattr(type(item), "__next__")], dict[str, Any]()
    for step in reversed(loops):
        iterator = _indexed(step.node, frame_of(routine)) or (iterators.pop() if iterators else None)
        unreadable += [step] * (iterator is None)
        found |= {step.local("iterator"): enumerate(iterator or ()), step.local("count"): 0}
    if unreadable:
        raise Unresumable(_HIDDEN)
    return found


def _indexed(loop: Any, frame: Any) -> Any:
    """From 3.15, a loop over a sequence has no iterator, and only its variable tells where it is."""
    items, item = (frame.f_locals.get(getattr(node, "id", "")) for node in (loop.iter, loop.target))
    if sys.version_info >= (3, 15) and type(items) in (list, tuple, str):
        places = [place for place, each in enumerate(items) if each is item]
        if len(places) != 1:
            raise Unresumable(_HIDDEN)
        return iter(items[places[0] + 1 :])
    return None


class RoutineReader:
    def __init__(
        self, decoder: Decoder, runtime: Runtime, game: GameSources, renewed: Collection[str]
    ) -> None:
        self._decoder, self._runtime, self._game, self._renewed = decoder, runtime, game, renewed
        self._sites = Sites(game)  # type: ignore[arg-type]
        self._plans: dict[object, Any] = {}
        self.made: list[Any] = []
        self._unprimed: list[Any] = []
        decoder.readers["routine"] = self._read

    def _read(self, node: Node, keep: Keep) -> Any:
        if not node["frames"]:
            ended = pending()
            ended.close()
            return ended
        decoder = self._decoder
        frames = [
            (decoder.settled(f["at"]), decoder.fields(f["locals"]), decoder.fields(f["cells"]))
            for f in node["frames"]
        ]
        awaited = (
            Handover(self._runtime.support, decoder.value(node["iterator"]))
            if "iterator" in node
            else pending()
        )
        try:
            plans = [self._plan(*frame) for frame in frames]
        except Gone as gone:
            # Its frames are read already, and reading them again would make twins of what they hold.
            absent = decoder.stand_in({"$": "routine"}, keep, str(gone), gone.mod)
            absent._node["frames"] = [
                {"at": at, "locals": values, "cells": cells} for at, values, cells in frames
            ]
            return absent
        for (_, values, cells), plan in zip(reversed(frames), reversed(plans), strict=True):
            awaited = self._begin(plan, values, cells, awaited)
        if frames[0][0][1] is not None:
            self._unprimed.append(awaited)
        return awaited

    def restarted(self, frame: dict[str, Any]) -> Any:
        """The outermost function of a script that has lost its place, from its start. Raises `Gone`."""
        name, _, line, lines = frame["at"]
        plan = self._plan([name, None, line, lines], frame["locals"], frame["cells"])
        return self._begin(plan, frame["locals"], frame["cells"], pending())

    def _begin(self, plan: Any, values: dict[str, Any], cells: dict[str, Any], awaited: Any) -> Any:
        resumption, namespace = plan
        # A function takes its builtins when it is made, and one of the game's needs those of rewritten code.
        own, namespace["__builtins__"] = namespace["__builtins__"], self._runtime.loader.builtins
        try:
            self.made.append(resumption.begin(namespace, values, cells, awaited, lambda code: None))
        finally:
            namespace["__builtins__"] = own
        return self.made[-1]

    def _plan(self, at: list[Any], values: dict[str, Any], cells: dict[str, Any]) -> Any:
        (name, index, texts), place, line, lines = at
        key = (id(lines), place is None, *values)
        if key not in self._plans:
            self._plans[key, "held"] = lines
            try:
                if name.startswith("api:"):
                    held = [*values.values(), *gc.get_referents(*cells.values())]
                    method = next(filter(None, (api_method(api, name[4:]) for api in held)), None)
                    if method is None:
                        raise Gone(f"the API's {name[4:]}")
                    code, namespace = self._game.take_in(method), method.__globals__
                else:
                    found = self._decoder.names.find_code(name, index, tuple(texts))
                    code, namespace = found.code, vars(found.unit.module)
                start = self._sites.routine(code)
                if start is None:
                    raise Unresumable("it no longer waits")
                outline = [Line(*line) for line in lines]
                plan = Resumption(outline, place and Place(*place), start, values, cells, self._renewed)
                self._plans[key] = plan, namespace
                for number, note in plan.notes:
                    _tell(code.co_filename, number, note)
            except Unresumable as reason:
                raise Gone(f"the place in {name.rpartition(':')[2]}, once line {line}, ({reason})") from None
        return self._plans[key]

    def prime(self) -> None:
        """Take each to its wait. That runs no more than new assignments without calls."""
        while self._unprimed:
            self._runtime.support.prime(self._unprimed.pop(), _tell)


def _tell(file: str, line: int, note: str) -> None:
    log.warning("loaded into edited code: %s, line %s: %s", file, line, note)
