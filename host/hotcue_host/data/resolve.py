"""Making one entry from its layers, its parent and its declarations."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from msgspec import UNSET

from ..errors import suggest
from . import limits
from .layers import Layer, understood
from .merge import deletes, inherit, inherit_behaviors, inherit_traits, refuse_misspelt_operator
from .schema import Invalid, Property
from .state import Entry, address, key_of
from .values import Frozen, Keys, dig, put, show, split
from .why import sub_kind, target

if TYPE_CHECKING:
    from .draft import Draft

RESERVED = ("extends", "traits", "behaviors")


class Dangling(Invalid):
    def __init__(self, keys: Keys, missing: str) -> None:
        super().__init__(f"{'.'.join(keys)} names {missing!r}, which does not exist.", keys)
        self.missing = missing


class Resolver:
    """Builds the entry at one address. It goes on past a bad value, so that all are reported at once."""

    def __init__(self, draft: Draft, at: str, layers: list[Layer]) -> None:
        self.draft, self.at, self.layers = draft, at, layers
        self.kind, self.id = key_of(at)
        self.rules = draft.schema[self.kind]
        self.declared = self.rules.properties
        self.uses: dict[str, None] = {}
        self.depth = self.sub_prototypes = 0
        #: For each property that the entry sets, the last layer to do so.
        self.setters: dict[str, Layer] = {}
        self.layer = layers[-1]

    def resolve(self) -> Entry:
        parent = self._parent()
        inherited = self._inherited(parent)
        values = dict(inherited)
        beside = dict(parent.declared) if parent else {}
        for layer in self.layers:
            part = understood(layer.part, self.declared, values)
            self.layer = layer._replace(part=part)
            for keys, doubt in part.doubts.items():
                self._report(Invalid(doubt, keys))
            for name, value in part.values.items():
                if name != "extends" and (name,) not in part.doubts:
                    self._set(values, inherited, name, value)
            for keys, declaration in part.declared.items():
                beside[".".join(keys)] = declaration
        foreign = parent is not None and parent.kind != self.kind
        for declared in (self.declared, beside):
            self._hold_to(declared, values, everything=foreign or parent is None or declared is beside)
        if self.rules.closed:
            self._refuse_undeclared(beside)
        key = (parent.kind, parent.id) if parent else None
        sets, uses = tuple(self.setters), tuple(self.uses)
        return Entry(
            self.kind, self.id, Frozen(values), key, sets, beside, uses, self.depth, self.sub_prototypes
        )

    def _parent(self) -> Entry | None:
        for self.layer in reversed(self.layers):  # noqa: B020
            part = self.layer.part
            if "extends" in part.values:
                name = part.written.get(("extends",), part.values["extends"])
                try:
                    return None if name in ("", None) else self._use(name, self.kind, ())
                except Invalid as error:
                    self._report(error)
                    break
        return None

    def _use(self, name: Any, kind: str, keys: Keys) -> Entry:
        where = (*keys, "extends")
        if type(name) not in (str, int):
            raise Invalid(f"extends must be one id, not {show(name)}; traits mix in several", where)
        at = target(name, kind)
        self.uses[at] = None
        entry = self.draft.ancestor(at, self.layer, where)
        if entry is None:
            raise Dangling(where, at)
        self.depth = max(self.depth, entry.depth + len(where))
        self.sub_prototypes += entry.sub_prototypes + bool(keys)
        if self.depth > limits.ANCESTORS:
            self.depth = 0
            raise Invalid(f"extends goes deeper than the limit of {limits.ANCESTORS}", where)
        if self.sub_prototypes > limits.SUB_PROTOTYPES:
            self.sub_prototypes = 0
            raise Invalid(f"more sub-prototypes than the limit of {limits.SUB_PROTOTYPES}", where)
        return entry

    def _compose(self, name: Any, keys: Keys) -> Frozen:
        return self._use(name, sub_kind(keys, self.declared), keys).values

    def _inherited(self, parent: Entry | None) -> dict[str, Any]:
        values = dict(parent.values) if parent else {}
        for name, wanted in self.declared.items():
            if parent and name in values:
                from_template = wanted.asset and values[name] == fill(wanted.asset, parent.kind, parent.id)
                if from_template or wanted.inherit == "never":
                    del values[name]
            if name not in values:
                self._default(values, name, wanted)
        return values

    def _default(self, values: dict[str, Any], name: str, wanted: Property) -> None:
        default = fill(wanted.asset, self.kind, self.id) if wanted.asset else wanted.default
        if default is not None and dig(values, keys := split(name, values)) is UNSET:
            values[keys[0]] = put(values.get(keys[0]), keys[1:], default)

    def _set(self, values: dict[str, Any], inherited: dict[str, Any], name: str, value: Any) -> None:
        above, below, wanted = inherited.get(name, UNSET), values.get(name, UNSET), self.declared.get(name)
        try:
            if name == "$delete":
                deletes(value)  # `Layers` has acted on a true one
                return
            refuse_misspelt_operator(name, ())
            if name == "behaviors":
                value = inherit_behaviors(above, below, value, self._compose)
            elif name == "traits":
                value = inherit_traits(above, below, value, self._compose)
            elif wanted or isinstance(value, dict | list):
                if wanted and wanted.part and type(value) in (str, int):
                    value = {"extends": value}
                value = inherit(
                    wanted.inherit if wanted else "merge", above, below, value, (name,), self._compose
                )
        except Invalid as error:
            self._report(error)
            return
        self.setters[name] = self.layer
        if value is UNSET:
            values.pop(name, None)
        else:
            values[name] = value

    def _hold_to(self, declared: dict[str, Property], values: dict[str, Any], everything: bool) -> None:
        for name, wanted in declared.items():
            keys = split(name, values)
            if not (everything or keys[0] in self.setters or wanted.inherit == "never"):
                continue  # the parent has been held to the same
            self._default(values, name, wanted)
            if (value := dig(values, keys)) is UNSET:
                if wanted.required:
                    self._report(Invalid(f"{name} is required; give it a value", keys), self._setter(keys))
                continue
            try:
                value = wanted.fit(name, value)
                if wanted.asset:
                    value = fill(value, self.kind, self.id)
                if wanted.ref:
                    value = self._refer(value, wanted.ref, keys)
                values[keys[0]] = put(values[keys[0]], keys[1:], value)
            except Invalid as error:
                error.keys = keys
                self._report(error, self._setter(keys))

    def _setter(self, keys: Keys) -> Layer:
        setting = (layer for layer in reversed(self.layers) if dig(layer.part.values, keys) is not UNSET)
        return next(setting, self.setters.get(keys[0], self.layers[0]))

    def _refer(self, value: Any, kind: str, keys: Keys) -> Any:
        if isinstance(value, tuple):
            return tuple(self._refer(item, kind, keys) for item in value)
        if value in ("", None):
            return value
        if type(value) not in (str, int):
            raise Invalid(f"{'.'.join(keys)} must be an id of {kind}, not {show(value)}")
        at = address(kind, str(value))
        self.uses["?" + at] = None
        if not self.draft.exists(at):
            raise Dangling(keys, at)
        return str(value)

    def _refuse_undeclared(self, beside: Iterable[str]) -> None:
        known = {*RESERVED, *(name.partition(".")[0] for name in (*self.declared, *beside))}
        for name, layer in self.setters.items():
            if name not in known:
                hint = suggest(name, known) if self.draft.has_time_for_hints() else ""
                self._report(Invalid(f"{self.kind} have no property {name!r}. {hint}", (name,)), layer)

    def _report(self, error: Invalid, layer: Layer | None = None) -> None:
        self.draft.report(self.at, layer or self.layer, error)


def fill(template: str, kind: str, id: str) -> str:
    # Not `str.format`, which would let a data file read attributes.
    return template.replace("{kind}", kind).replace("{id}", id)
