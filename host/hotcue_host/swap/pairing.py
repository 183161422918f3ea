"""Which new function or class each old one has become."""

from __future__ import annotations

import gc
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR, CO_OPTIMIZED
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from ..code.source import Source, nested_codes
from ..code.syntax import assignments, spell
from ..code.units import Unit, plain_names
from ..scripts.matching import align, likeness
from ..state.image import put_class_field, reachable
from ..state.shapes import Layouts

# How alike the bodies must be for a name that went and a name that came to count as a rename.
_RENAMED = 0.6
KINDS = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR
_MOST_COMPARISONS = 2500


class Coded(NamedTuple):
    code: CodeType
    source: Source
    unit: Unit

    @property
    def children(self) -> list[Coded]:
        inner = (item for item in self.code.co_consts if type(item) is CodeType)
        return [Coded(code, self.source, self.unit) for code in inner]

    @property
    def text(self) -> str:
        node = self.source.node_of(self.code)
        if node is None:
            return " ".join(self.code.co_names)
        return spell(node if self.code.co_name == "<lambda>" else node.body)

    @property
    def lines(self) -> str:
        """As typed, with whatever shares its lines."""
        first = self.code.co_firstlineno
        last = getattr(self.source.node_of(self.code), "end_lineno", first)
        return " ".join(map(self.source.line, range(first, last + 1)))[:300]

    @property
    def is_class(self) -> bool:
        return not self.code.co_flags & CO_OPTIMIZED


class Pairing:
    """`units` gives the new unit of each old one, or None. `before` has what the old modules held."""

    def __init__(
        self, units: dict[Unit, Unit | None], everything: Iterable[Unit], before: dict[Unit, dict[str, Any]]
    ) -> None:
        self.units, self._before = units, before
        self._homes = {cls: (unit, name) for unit in everything for name, cls in unit.classes.items()}
        self._lingering: dict[int, Coded] = {}
        self._definitions: set[int] | None = None
        self.codes: dict[int, Coded] = {}
        self.old: dict[int, Coded] = {}
        # The function that each variant of the old code is a part of.
        self._originals: dict[int, CodeType] = {}
        self.classes: dict[type, type | None] = {}
        self.renamed: list[tuple[CodeType, CodeType]] = []
        self._names: dict[tuple[Unit, str], tuple[Unit, str]] = {}
        gone: list[Coded] = []
        come = {id(top.code): top for unit in everything for top in _top_level(unit.source, unit)}
        for old, new in units.items():
            for source in (*old.lingering, old.source):
                for code in source.codes.values() if source else ():
                    self.old[id(code)] = Coded(code, source, old)  # type: ignore[arg-type]
                self._originals |= {key: entry[1] for key, entry in source.variants.items()} if source else {}
                left, _ = self._by_name(_top_level(source, old), _top_level(new.source, new) if new else [])
                gone += left
        for top in self.codes.values():
            come.pop(id(top.code), None)
        # What has left a module may have moved to another, and failing that may have been renamed.
        self._by_body(*self._by_name(gone, list(come.values())))
        self._pair_classes(list(everything))

    def _by_name(self, olds: list[Coded], news: list[Coded]) -> tuple[list[Coded], list[Coded]]:
        groups: dict[str, tuple[list[Coded], list[Coded]]] = {}
        fresh = {id(new.code): new for new in news}
        for old in olds:
            if id(old.code) in fresh:
                self._pair(old, fresh[id(old.code)])
        olds = [old for old in olds if fresh.pop(id(old.code), None) is None]
        for side, items in enumerate((olds, fresh.values())):
            for item in items:
                groups.setdefault(item.code.co_name, ([], []))[side].append(item)
        gone, come = [], []
        for before, after in groups.values():
            if len(before) == len(after) == 1:
                found = {0: 0}
            else:
                found = _aligned(before, after) if before and after else {}
            for index, other in found.items():
                self._pair(before[index], after[other])
            gone += [item for index, item in enumerate(before) if index not in found]
            come += [item for index, item in enumerate(after) if index not in found.values()]
        return gone, come

    def _by_body(self, gone: list[Coded], come: list[Coded]) -> None:
        if not (gone and come):
            return
        olds, news = ([(c, c.text) for c in side if c.code.co_name[0] != "<"] for side in (gone, come))
        if len(olds) * len(news) > _MOST_COMPARISONS:  # Then only the very same body counts.
            same = {text: (new, text) for new, text in news}
            for old, text in olds:
                if heir := same.pop(text, None):
                    self._by_body([old], [heir[0]])
            return
        scores = [
            (likeness(before, after), -index, old, new)
            for old, before in olds
            for index, (new, after) in enumerate(news)
            if old.is_class == new.is_class and old.code.co_flags & KINDS == new.code.co_flags & KINDS
        ]
        taken: set[tuple[int, int]] = set()
        for score, _, old, new in sorted(scores, key=lambda entry: entry[:2], reverse=True):
            if (
                score >= _RENAMED
                and id(old.code) not in self.codes
                and (id(old.source), id(new.code)) not in taken
            ):
                taken.add((id(old.source), id(new.code)))
                self.renamed.append((old.code, new.code))
                self._pair(old, new)

    def _pair(self, old: Coded, new: Coded) -> None:
        self.codes[id(old.code)] = new
        self._names[old.unit, old.code.co_qualname] = new.unit, new.code.co_qualname
        if children := old.children:
            self._by_body(*self._by_name(children, new.children))

    def _pair_classes(self, everything: list[Unit]) -> None:
        for old, new in self.units.items():
            for name, cls in (*old.former, *old.classes.items()):
                unit, paired = self._names.get((old, name), (new, name))
                homes = [unit] if unit and paired in unit.classes else everything
                self.classes[cls] = next(
                    (each.classes[paired] for each in homes if paired in each.classes), None
                )

    def earlier(self, namespace: dict[str, Any]) -> dict[str, Any]:
        """What a module held before the swap."""
        return next((held for old, held in self._before.items() if vars(old.module) is namespace), namespace)

    def home_of(self, cls: type) -> tuple[Unit, str] | None:
        """The unit and name of a new class."""
        return self._homes.get(cls)

    def class_of(self, code: CodeType) -> type | None:
        """The new class that has `code` as a method."""
        name = code.co_qualname.rpartition(".")[0]
        homes = self._homes.items()
        return next((c for c, (u, n) in homes if n == name and u.source and id(code) in u.source.codes), None)

    def function_in(self, definition: Any) -> FunctionType | None:
        """The innermost function of the old code that it is, or stands around."""
        held, found = [definition], None
        for _ in range(4):
            own = (item for item in held if type(item) is FunctionType and id(item.__code__) in self.old)
            found = next(own, found)
            if not (held := [inner for item in held for inner in _wrapped_by(item)]):
                break
        return found

    def new_name(self, definition: Any, name: str) -> str:
        return next(
            (new.co_name for old, new in self.renamed if old is getattr(definition, "__code__", 0)), name
        )

    def definitions(self, layouts: Layouts) -> set[int]:
        """The ids of all that the old modules themselves held."""
        if self._definitions is None:
            roots = [plain_names(namespace) for namespace in self._before.values()]
            self._definitions = {id(value) for value, _, _ in reachable(roots, layouts)}
        return self._definitions

    def is_outdated(self, code: CodeType, renewed: Collection[str] = ()) -> bool:
        """Whether the edit has changed or shifted it, or given a new value to something that it names."""
        code = self._originals.get(id(code), code)
        new = self.codes.get(id(code))
        return id(code) in self.old and (
            not new or new.code is not code or any(n in renewed for n in code.co_names)
        )

    def is_edited(self, code: CodeType) -> bool:
        new = self.codes.get(id(code))
        return id(code) in self.old and not (new and _essence(new.code) == _essence(code))

    def edited_local_classes(self, patched: set[str]) -> list[CodeType]:
        """The bodies of classes that functions make, whose variables the edit has changed."""
        renewed = patched | {cls.__qualname__ for cls in self.classes}
        return [
            new.code
            for key, new in self.codes.items()
            if new.is_class and "<locals>" in new.code.co_qualname and new.code.co_qualname not in renewed
            if _variables(self.old[key]) != _variables(new)
        ]

    def keep_class(self, cls: type) -> None:
        """Objects of this old class stay in use, with its code."""
        for old, new in self.units.items():
            kept = [entry for entry in (*old.former, *old.classes.items()) if entry[1] is cls]
            if new and kept and kept[0] not in new.former:
                new.former.append(kept[0])
        for member in vars(cls).values():
            if type(member) is FunctionType:
                self.linger(member.__code__)

    def linger(self, code: CodeType) -> Coded | None:
        """Note that something goes on running `code`. Gives it if that is news to the author."""
        if not self.is_outdated(code):
            return None
        old = self.old[id(self._originals.get(id(code), code))]
        self._lingering[id(old.code)] = old
        return old if self.is_edited(old.code) and id(old.code) not in old.source.told else None

    def keep_lingering(self) -> list[Source]:
        """Old code that runs on keeps its source, and is lent the names that the edit has removed."""
        kept, wanted = [], list(self._lingering.values())
        while wanted:
            old = wanted.pop()
            heir = self.units[old.unit] or next(filter(None, self.units.values()), None)
            if heir and old.source is not heir.source and old.source not in heir.lingering:
                heir.lingering.append(old.source)
                kept.append(old.source)
            names = {name for code in nested_codes(old.code) for name in code.co_names}
            scopes: list[tuple[Any, Any]] = [(self._before.get(old.unit, {}), old.unit.module)]
            scopes += [
                (vars(cls), self.classes[cls]) for cls in old.unit.classes.values() if self.classes[cls]
            ]
            for before, holder in scopes:
                for name in [name for name in names & before.keys() if not hasattr(holder, name)]:
                    (put_class_field if isinstance(holder, type) else setattr)(holder, name, before[name])
                    wanted += filter(None, [self.old.get(id(getattr(before[name], "__code__", None)))])
        return kept

    def changed(self) -> set[tuple[str, str]]:
        """The file and name of each function that is new, or does something else than it did."""
        same = {
            id(new.code)
            for key, new in self.codes.items()
            if self.old[key].source is self.old[key].unit.source
            and _essence(self.old[key].code) == _essence(new.code)
        }
        return {
            (code.co_filename, code.co_qualname)
            for old, new in self.units.items()
            if new and new.source and new.source is not old.source
            for code in new.source.codes.values()
            if id(code) not in same and code.co_flags & CO_OPTIMIZED
        }


def _aligned(before: list[Coded], after: list[Coded]) -> dict[int, int]:
    """Of several with one name, as lambdas are. If some came or went, an edited one needs a clear lead."""
    olds, news = [each.text for each in before], [each.text for each in after]
    found = align(olds, news)
    same = {old: new for old, new in found.items() if olds[old] == news[new]}
    left, right = set(range(len(olds))) - same.keys(), set(range(len(news))) - set(same.values())
    if len(left) == len(right) or len(left) * len(right) > _MOST_COMPARISONS:
        return found
    scores = {
        (old, new): SequenceMatcher(None, before[old].lines, after[new].lines).ratio()
        for old in left
        for new in right
    }
    for (old, new), score in sorted(scores.items(), key=lambda entry: -entry[1]):
        rivals = [*((old, other) for other in right - {new}), *((other, new) for other in left - {old})]
        if old in left and new in right and all(scores[rival] < score for rival in rivals):
            same[old], left, right = new, left - {old}, right - {new}
    return same


def _variables(body: Coded) -> str:
    lines = getattr(body.source.node_of(body.code), "body", [])
    return spell([line for line in lines if assignments(line)])


def _wrapped_by(wrapper: Any) -> list[Any]:
    if type(wrapper) is FunctionType and not (wrapper.__closure__ or vars(wrapper)):
        return []
    names = ("__wrapped__", "__func__", "func", "fget")
    cells = wrapper.__closure__ or () if type(wrapper) is FunctionType else ()
    own = [] if isinstance(wrapper, type | ModuleType) else [getattr(wrapper, name, None) for name in names]
    return [item for item in (*own, *gc.get_referents(*cells)) if item is not None]


def _top_level(source: Source | None, unit: Unit) -> list[Coded]:
    return Coded(source.code, source, unit).children if source else []


def _essence(code: CodeType) -> object:
    constants = [item.co_name if type(item) is CodeType else (type(item), item) for item in code.co_consts]
    return code.co_code, code.co_names, constants
