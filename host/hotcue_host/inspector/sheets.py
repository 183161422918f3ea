"""What the page shows of an owner, a group of tuning values, or an entry of the data."""

from __future__ import annotations

from functools import cache, partial
from itertools import islice
from time import monotonic
from typing import TYPE_CHECKING, Any

from msgspec import UNSET

from ..data.schema import TUNING
from ..data.values import leaves
from ..errors import HotcueError
from .changes import Changes
from .knobs import Address, Attribute, Data, EntityValue, Field, Knob, Tuned, fields_of, is_entity, tunables
from .owners import Natural, Owners, PageSize
from .showing import MOST_FIELDS, Json, fields, present, show
from .sources import Sources, excerpt, running_lines

if TYPE_CHECKING:
    from ..host import Host
    from ..runtime.handle import Handle
    from ..runtime.script import Script

_MOST_SCRIPTS, _MOST_LINKS = 30, 100
#: Seconds for which the origins and declarations of values are reused. They cost far more than the values.
_FRESH = 2.0


class Sheets:
    def __init__(self, host: Host, owners: Owners, changes: Changes, sources: Sources) -> None:
        self._host, self._owners, self._changes, self._sources = host, owners, changes, sources
        self._about: dict[Address, Json] = {}
        self._tunables = cache(partial(tunables, host))
        self._stamp: object = None

    def _freshen(self) -> None:
        if (stamp := (self._changes.revision, monotonic() // _FRESH)) != self._stamp:
            self._about, self._stamp = {}, stamp
            self._tunables.cache_clear()

    def _row(self, knob: Knob, value: Any) -> Json:
        if knob.address not in self._about:
            self._about[knob.address] = self._describe(knob)
        row = self._about[knob.address] | present(value)
        if "text" in row and (link := self._owners.link(value)):
            row["link"] = link
        return row

    def _describe(self, knob: Knob) -> Json:
        try:
            origins = knob.origins()
        except HotcueError:  # Declared, and given no value.
            origins = []
        for origin in origins:
            self._sources.cite(origin.get("file"))
        row: Json = {"address": knob.address, "name": knob.name, "origins": origins, "shared": knob.shared()}
        row |= {"own": knob.own() is not UNSET, "unsaved": self._changes.is_unsaved(knob)}
        if declared := knob.declared():
            choices = declared.choices or (self._host.data.ids(declared.ref)[:200] if declared.ref else None)
            wanted = {name: getattr(declared, name) for name in ("type", "min", "max", "step", "doc")}
            for name, value in (wanted | {"choices": choices}).items():
                row |= (
                    {name: shown["value"]}
                    if value is not None and "value" in (shown := present(value))
                    else {}
                )
        return row

    # Owners

    def owner(self, key: str) -> Json:
        self._freshen()
        host, owner = self._host, self._owners.find(key)
        sheet = self._owners.mention(owner)
        key, entity = sheet["key"], is_entity(host, owner)
        values, kind = (host.world.values(owner), EntityValue) if entity else (fields(owner), Attribute)
        sheet["properties"] = [
            self._row(kind(host, ("property", key, name), owner), value)
            for name, value in islice(values.items(), MOST_FIELDS)
        ]
        handles = self._owners.handles(owner)
        sheet["behaviors"] = [
            self._behavior(key, name, handle) for name, handle in islice(handles.items(), 50)
        ]
        if entity:
            sheet["traits"], sheet["crowds"] = owner.traits, [b for b in owner.behaviors if b not in handles]
            ends = [("to", link, link.target) for link in host.world.links(owner)[:_MOST_LINKS]]
            ends += [
                ("from", link, link.source) for link in host.world.links(None, None, owner)[:_MOST_LINKS]
            ]
            sheet["links"] = [
                {"kind": str(link.kind), "way": way, "data": show(link.data) if link.data else ""}
                | {"seconds": link.expires and present(link.expires - host.world.time).get("value")}
                | self._owners.mention(other)
                for way, link, other in ends
            ]
        return sheet

    def _behavior(self, key: str, name: str, handle: Handle) -> Json:
        declared = self._tunables(handle.name)
        rows = [
            self._row(
                Field(
                    self._host, ("field", key, name, field), handle, declared.get(f"{handle.name}.{field}")
                ),
                value,
            )
            for field, value in islice(fields_of(handle).items(), MOST_FIELDS)
        ]
        mods = [
            {"name": layer.blueprint.provider.mod.name} | self._sources.cite(layer.blueprint.file)
            for layer in reversed(handle.layers)
        ]
        scripts = [self._script(script) for script in handle.scripts[:_MOST_SCRIPTS]]
        return {"name": name, "state": handle.state, "mods": mods, "fields": rows, "scripts": scripts}

    def _script(self, script: Script) -> Json:
        stack = [
            {"function": function} | self._sources.cite(file, line) | excerpt(running_lines(file), line, 2)
            for file, line, function in script.stack[-10:]
        ]
        name = getattr(getattr(script.coro, "callback", script.coro), "__qualname__", "a wait")
        return {"name": str(name), "waiting_for": script.waiting_for, "stack": stack}

    # Tuning and data

    def groups(self) -> Json:
        """No behavior is loaded to list it."""
        tuning = self._host.tuning
        behaviors = self._host.catalog.names()
        others = {_group(name) for name in (*tuning, *tuning.asked, *tuning.declarations)}
        first = next((name for name in (*behaviors, *sorted(others)) if name in others), None)
        return {"behaviors": behaviors, "config": sorted(others - {*behaviors}), "first": first}

    def tuning(self, group: str) -> Json:
        self._freshen()
        host = self._host
        declared = self._tunables(group)
        others = [name for name in (*host.tuning, *host.tuning.asked) if _group(name) == group]
        knobs = [
            Tuned(host, ("tuning", name), declared.get(name))
            for name in {**declared, **dict.fromkeys(others)}
        ]
        return {"values": [self._row(knob, knob.get()) for knob in knobs[:MOST_FIELDS]]}

    def entries(self, q: str = "", start: Natural = 0, count: PageSize = 100) -> Json:
        data = self._host.data
        found = [f"{kind}/{id}" for kind in data.kinds() if kind != TUNING for id in data.ids(kind)]
        for word in q[:200].lower().split():
            found = [name for name in found if word in name.lower()]
        return {"total": len(found), "entries": found[start : start + count]}

    def entry(self, kind: str, id: str) -> Json:
        self._freshen()
        entry = self._host.data.entry(kind, id)
        values = [(".".join(keys), value) for keys, value in islice(leaves(entry.values), MOST_FIELDS)]
        rows = [self._row(Data(self._host, ("data", kind, id, name)), value) for name, value in values]
        return {"extends": entry.parent and "/".join(entry.parent), "values": rows}


def _group(name: str) -> str:
    return name.partition(".")[0] if "." in name else "options"
