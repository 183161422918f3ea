"""What has been happening: frame times, events, swaps and faults. Records hold only text."""

from __future__ import annotations

import textwrap
from collections import Counter, deque
from itertools import count, takewhile
from time import perf_counter
from typing import TYPE_CHECKING

from ..hooks import hookimpl
from .owners import Natural, Owners
from .showing import Json, show
from .sources import Sources, excerpt, running_lines, saved_lines

if TYPE_CHECKING:
    from hotcue import Event

    from ..host import Host
    from ..runtime.faults import Fault
    from ..swap.report import SwapReport

#: Seconds in one sample of the frame times.
SAMPLE = 0.1
#: In one sample: how many events of a name are kept, and how many in all are worth hearing with no reader.
_KEPT_OF_A_NAME, _QUIET = 10, 20
#: Seconds for which hearing stops after more than that, for each event.
_REST = 0.05
_MOST_NAMES = 200


class Journal:
    """The latest records, numbered so that a client can ask for what is new."""

    def __init__(self, size: int) -> None:
        self.records: deque[Json] = deque(maxlen=size)
        self._numbers = count(1)

    def add(self, record: Json) -> None:
        self.records.append(record | {"number": next(self._numbers)})

    def after(self, number: int) -> list[Json]:
        return list(takewhile(lambda record: record["number"] > number, reversed(self.records)))[::-1]


class Frames:
    def __init__(self, host: Host) -> None:
        self._host, self._samples = host, Journal(600)
        self._totals = host.timings(total=True)
        self._began = self._sampled = perf_counter()
        self._times: list[float] = []

    def begin(self) -> None:
        self._began = perf_counter()

    def end(self) -> bool:
        """Whether that also ended a sample."""
        began, self._began = self._began, (now := perf_counter())
        self._times.append(now - began)
        if now - self._sampled < SAMPLE:
            return False
        times, before, totals = self._times, self._totals, self._host.timings(total=True)
        spent = {
            name: (ms - before.get(name, 0)) / len(times)
            for name, ms in totals.items()
            if ms > before.get(name, 0)
        }
        mean, worst, rate = (
            1000 * sum(times) / len(times),
            1000 * max(times),
            len(times) / (now - self._sampled),
        )
        self._samples.add(
            {"frame": self._host.frame, "mean": mean, "worst": worst, "rate": rate, "behaviors": spent}
        )
        self._times, self._totals, self._sampled = [], totals, now
        return True

    @property
    def latest(self) -> float:
        return float(self._samples.records[-1]["mean"]) if self._samples.records else 0.0

    def read(self, after: Natural = 0) -> Json:
        providers = {name: self._host.catalog.providers(name) for name in self._totals}
        mods = {name: each[-1].mod.name if each else "" for name, each in providers.items()}
        return {"samples": self._samples.after(after), "mods": mods}


class Events:
    """Hearing an event costs more than delivering it, so a busy game is heard only when someone reads."""

    def __init__(self, host: Host, owners: Owners) -> None:
        self._host, self._owners, self._events = host, owners, Journal(1000)
        self.counts: Counter[str] = Counter()
        self._recent: dict[str, int] = {}
        self._read_at, self._deaf_until = -1e9, 0.0

    @hookimpl
    def hotcue_event(self, event: Event, owner: object) -> None:
        name = event.name
        if type(name) is not str:
            name = show(name)
        seen = self._recent[name] = self._recent.get(name, 0) + 1
        if seen <= _KEPT_OF_A_NAME and len(self._recent) <= _MOST_NAMES:
            try:
                payload = ", ".join(f"{key}={show(value)}" for key, value in list(event.payload.items())[:20])
                to = None if owner is None else self._owners.mention(owner)
            except Exception:  # A typed event's fields may be properties.
                payload, to = "?", {"label": "?"}
            self._events.add({"frame": self._host.frame, "name": name[:200], "to": to, "payload": payload})

    def _listen(self) -> None:
        self._deaf_until = 0.0
        self._host.extensions.register(self)

    def end_sample(self) -> None:
        heard, now = sum(self._recent.values()), perf_counter()
        if heard > _QUIET and now > self._read_at + 3:
            self._deaf_until = now + heard * _REST
            self._host.extensions.unregister(self)
        elif self._deaf_until and now > self._deaf_until:
            self._listen()
        if heard:
            self.counts.update({name[:200]: number for name, number in self._recent.items()})
            self._recent = {}
            if len(self.counts) > 2 * _MOST_NAMES:
                for name, _ in self.counts.most_common()[_MOST_NAMES:]:
                    del self.counts[name]

    def read(self, after: Natural = 0) -> Json:
        self._read_at = perf_counter()
        self._listen()
        return {"events": self._events.after(after), "counts": dict(self.counts)}


class Log:
    """Swaps and faults. A fault's source is noted at once, since mending it will move the lines."""

    def __init__(self, host: Host, sources: Sources) -> None:
        self._host, self._sources, self._log = host, sources, Journal(200)
        self.totals = {"faults": 0, "swaps": 0}
        for fault in host.faults:
            self.hotcue_fault(fault)

    @hookimpl
    def hotcue_fault(self, fault: Fault) -> None:
        self.totals["faults"] += 1
        record = {name: getattr(fault, name) for name in ("cause", "behavior", "mod", "outcome", "traceback")}
        record |= {"kind": "fault"} | self._sources.cite(fault.file, fault.line)
        if self._log.records and record.items() <= (last := self._log.records[-1]).items():
            self._log.records[-1] = last | {"times": last["times"] + 1}
            return
        if fault.file and fault.line:
            # A refused edit leaves older code running, and a rollback is about to.
            saved, loaded = saved_lines(fault.file), running_lines(fault.file)
            ran = [
                f"    {''.join(each[fault.line - 1 : fault.line]).strip()}\n" in fault.traceback
                for each in (saved, loaded)
            ]
            running = ran == [False, True]
            record |= {"running": running} | excerpt(loaded if running else saved, fault.line, 3)
        self._log.add(record | {"owner": fault.owner, "times": 1, "frame": self._host.frame})

    @hookimpl
    def hotcue_swapped(self, report: SwapReport) -> None:
        self.totals["swaps"] += 1
        record = {
            "kind": "swap",
            "rolled_back": report.rolled_back,
            "summary": report.summary,
            "text": textwrap.dedent(str(report).partition("\n")[2]),
            "frame": self._host.frame,
        }
        self._log.add(record | {"files": [self._sources.cite(file) for file in report.files]})

    def read(self) -> Json:
        return {"log": self._log.after(0)} | self.totals
