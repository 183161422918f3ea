"""The three-way merge inside a value that play has changed: a table, a helper object or a tree of them.

Play may have put some other object where the default's was. An edit goes in only where that seems not so.
"""

from __future__ import annotations

from collections import Counter
from enum import Enum
from itertools import chain
from sys import getrefcount
from types import FunctionType
from typing import TYPE_CHECKING, Any

from ..state.fingerprint import fingerprint
from ..state.members import CHANCE, KIND, SEEN, STEP, Prints, by_key, cells_of, items_or_members
from ..state.shapes import ATOMS, MISSING

if TYPE_CHECKING:
    from .merging import Merging


class Inside:
    """`was` and `new` are the prints of the old default and the new one."""

    def __init__(self, merging: Merging, holder: object, marks: set[str]) -> None:
        """`marks` has the paths that are set, and gains those that are now seen to be."""
        self._merging, self._journal, self._layouts = merging, merging.journal, merging.layouts
        self._holder, self._marks = holder, marks
        # False once an edit has met a value that play has set.
        self.is_whole = True
        # By path: what is live there, and how many other places in the default held the same.
        self._found: dict[str, Any] = {"self": holder}
        self._repeats: Counter[str] = Counter()

    def merge(self, name: str, live: Any, fresh: Any, was: Prints, new: Prints) -> Any:
        """Gives what is to stand for `live`, which is most often itself."""
        self._name = name
        self._find(live, was, "")
        if not (self._is_fixed(self._holder, name) or self._is_original(live, was)):
            self.is_whole = False
            return live
        self._shared = set() if self._merging.is_a_load else self._held_elsewhere()
        return self._within(live, fresh, was, new, "")

    def _find(self, live: Any, was: Prints, path: str) -> None:
        self._found[path] = live
        if not any(type(prints) is dict or _is_seen(prints) for prints in was.values()):
            return  # Play may have made it large.
        for key, (_, item) in items_or_members(live, self._layouts).items():
            if type(prints := was.get(key)) is dict:
                self._find(item, prints, path + STEP + key)
            elif _is_seen(prints):
                self._repeats[str(prints)[1:]] += 1

    def _held_elsewhere(self) -> set[str]:
        """The paths of the dicts and lists that may be the game's."""
        self._found["none"] = []  # It shows how many references the counting itself makes.
        *counts, least = map(getrefcount, self._found.values())
        return {
            path
            for (path, value), count in zip(self._found.items(), counts, strict=False)
            if isinstance(value, dict | list) and count > least + 1 + self._repeats[path]
        }

    def _is_fixed(self, holder: Any, name: str) -> bool:
        """Whether this is a field in which no method puts another object."""
        return self._layouts[type(holder)].open and not self._merging.is_assigned(type(holder), name)

    def _is_original(self, live: Any, was: Prints) -> bool:
        """A dagger is not the default's fist, if they differ in a field that no method assigns."""
        if not self._layouts[type(live)].open:
            return True
        return all(
            self._is_unset(item, was[key]) or self._merging.is_assigned(type(live), key)
            for key, (_, item) in items_or_members(live, self._layouts).items()
            if key in was
            and type(was[key]) is not dict
            and (type(item) in ATOMS or isinstance(item, Enum | tuple))
        )

    def _is_unset(self, live: Any, was: Any) -> bool:
        if live is MISSING or was is MISSING or was == CHANCE:
            return live is was or was == CHANCE
        if type(was) is dict:
            if type(live).__qualname__ != was[KIND]:
                return False
            held = items_or_members(live, self._layouts)
            is_alike = was.keys() == {KIND, *held}
            return is_alike and all(self._is_unset(item, was[key]) for key, (_, item) in held.items())
        if _is_seen(was):
            return live is self._found.get(was[1:], MISSING)
        return bool(fingerprint(live, self._layouts, self._holder) == was)

    def _value(self, live: Any, fresh: Any, was: Any, new: Any, path: str, is_fixed: bool = False) -> Any:
        merging = self._merging
        is_twin = live is not MISSING and type(live) not in ATOMS and merging.is_same_kind(live, fresh)
        is_open = type(was) is dict is type(new)
        if is_twin and is_open and path not in self._shared and (is_fixed or self._is_original(live, was)):
            return self._within(live, fresh, was, new, path)
        is_leaf = not (type(was) is dict or _is_seen(was) or _is_seen(new))
        if was == new or CHANCE in (was, new):
            if is_twin and is_leaf and self._is_unset(live, was):
                merging.unify(live, fresh, take=False)
            elif is_twin and isinstance(live, list | dict | set) and not merging.rehoming.has_alias(fresh):
                merging.rehoming.alias(fresh, live)  # For new members that hold it too.
            return live
        if self._name + path not in self._marks and self._is_unset(live, was):
            if is_leaf:
                merging.unify(live, fresh, take=True)
            return fresh
        self._marks.add(self._name + path)
        self.is_whole = self.is_whole and self._is_unset(live, new)
        return live

    def _within(self, live: Any, fresh: Any, was: Prints, new: Prints, path: str) -> Any:
        if type(live) in (list, tuple):
            return self._items(live, fresh, was, new, path)
        if not self._stands_for(live, fresh):
            return live
        if isinstance(live, dict):
            return self._keys(live, fresh, was, new, path)
        held, made = items_or_members(live, self._layouts), items_or_members(fresh, self._layouts)
        for key in (key for key in was | new if key != KIND and (key in held or key in made)):
            name, current = held.get(key) or (made[key][0], MISSING)
            current = MISSING if (id(live), name) in self._merging.gained else current
            prints = was.get(key, MISSING), new.get(key, MISSING)
            is_fixed = type(prints[0]) is dict and self._is_fixed(live, name)
            value = self._value(
                current, made.get(key, (name, MISSING))[1], *prints, path + STEP + key, is_fixed
            )
            if value is not current and type(live) is FunctionType and key[0] != ".":
                self._journal.set(cells_of(live)[name], "cell_contents", value)
            elif value is not current:
                self._journal.put(live, name, value)
        return live

    def _keys(self, live: Any, fresh: Any, was: Prints, new: Prints, path: str) -> Any:
        """It is filled anew, since the edit may have changed the order of the keys, or their enum."""
        resolve, held = self._merging.rehoming.resolve, items_or_members(live, self._layouts)
        if any(resolve(held[key][0]) is not held[key][0] for key in was if key in held):
            moved = by_key(((resolve(key), value) for key, value in held.values()), self._layouts)
            names = dict(zip(held, moved, strict=True))
            held, was = moved, {names.get(old, old): prints for old, prints in was.items()}
        made = items_or_members(fresh, self._layouts)
        is_in_order = [key for key in held if key in was] == [key for key in was if key in held]
        entries = []
        for key in (made | held) if is_in_order and list(was) != list(new) else (held | made):
            name, value = held.get(key) or (made[key][0], MISSING)
            if key in was or key in new:
                prints = was.get(key, MISSING), new.get(key, MISSING)
                value = self._value(value, made.get(key, (name, MISSING))[1], *prints, path + STEP + key)
            entries += [(resolve(name), value)] * (value is not MISSING)
        before = self._layouts[type(live)].shape.parts(live)  # type: ignore[union-attr]
        parts = [*before[: len(before) % 2], *chain.from_iterable(entries)]  # A defaultdict's has a factory.
        if list(map(id, parts)) != list(map(id, before)):
            self._journal.fill(live, before, parts, len(entries))
        return live

    def _items(self, live: Any, fresh: Any, was: Prints, new: Prints, path: str) -> Any:
        """Items have no names, so they merge only while play has added, removed and moved none."""
        olds, news = ([each[key] for key in each if key != KIND] for each in (was, new))
        is_known = olds and len(olds) == len(live) and all(map(self._is_in_place, live, olds))
        pairs = _pair(olds, news).items() if is_known else ()
        places = {old: place for old, place in pairs if self._merging.is_same_kind(live[old], fresh[place])}
        # To drop an item that play has changed would lose that for good, even if the edit is taken back.
        if not (is_known and all(n in places or self._is_unset(live[n], olds[n]) for n in range(len(live)))):
            self.is_whole = self.is_whole and was == new
            return live
        if type(live) is list and not self._stands_for(live, fresh):
            return live
        items = list(fresh)
        for old, place in places.items():
            items[place] = self._value(live[old], fresh[place], olds[old], news[place], f"{path}{STEP}{old}")
        if list(map(id, items)) == list(map(id, live)):
            return live
        if type(live) is tuple:
            return tuple(items)
        self._journal.fill(live, list(live), items)
        return live

    def _is_in_place(self, item: Any, was: Any) -> bool:
        if type(was) is not dict:
            return self._is_unset(item, was)
        if isinstance(item, dict):  # Its texts are all that there is to know it by.
            held = items_or_members(item, self._layouts)
            texts = [key for key, (_, value) in held.items() if key in was and type(value) is str]
            return was.keys() <= {KIND, *held} and all(
                self._is_unset(held[key][1], was[key]) for key in texts
            )
        return self._merging.was_called(type(item), was[KIND]) and self._is_original(item, was)

    def _stands_for(self, live: Any, fresh: Any) -> bool:
        """Have it so, unless one of them has been dealt with."""
        merging = self._merging
        if not merging.rehoming.has_alias(fresh):
            merging.rehoming.alias(fresh, live)
        is_first = id(live) not in merging.settled and merging.rehoming.resolve(fresh) is live
        merging.settled.add(id(live))
        return is_first


def _pair(olds: list[Any], news: list[Any]) -> dict[int, int]:
    """Items pair by all that they hold, or else by their plain values, their names or their places."""
    found: dict[int, int] = {}
    for describe in (str, _values, _label):
        alike: dict[str, tuple[list[int], list[int]]] = {}
        for side, (items, taken) in enumerate([(olds, set(found)), (news, set(found.values()))]):
            for place in (place for place in range(len(items)) if place not in taken):
                alike.setdefault(describe(items[place]), ([], []))[side].append(place)
        for before, after in alike.values():
            found.update(zip(before, after, strict=True) if len(before) == len(after) else ())
    free = set(range(len(news))).difference(found.values()) if len(olds) == len(news) else ()
    return {place: place for place in free} | found


def _values(prints: Any) -> str:
    held = prints.values() if type(prints) is dict else ()
    return str([each for each in held if type(each) is not dict and not _is_seen(each)])


def _label(prints: Any) -> str:
    """Its class, and its first text or enum member."""
    held = prints.values() if type(prints) is dict else ()
    return str([each for each in held if type(each) is str and (each[0] == "'" or each[0].isalpha())][:2])


def _is_seen(prints: Any) -> bool:
    return type(prints) is str and prints[:1] == SEEN
