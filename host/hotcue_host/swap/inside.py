"""The three-way merge inside a value that play has changed: a table, a helper object or a tree of them."""

from __future__ import annotations

from types import FunctionType
from typing import TYPE_CHECKING, Any

from ..scripts.matching import align
from ..state.members import KIND, SEEN, Prints, cells_of, items_or_members, member_prints
from ..state.shapes import MISSING

if TYPE_CHECKING:
    from .merging import Merging


class Inside:
    """`now`, `was` and `new` are the prints of the live value, its old default and its new default."""

    def __init__(self, merging: Merging) -> None:
        self._merging, self._journal, self._layouts = merging, merging.journal, merging.layouts
        # False once an edit has met a value that play has set.
        self.is_whole = True

    def merge(self, live: Any, fresh: Any, was: Prints, new: Prints, holder: object) -> Any:
        """Gives what is to stand for `live`, which is most often itself."""
        now = member_prints(live, self._layouts, holder, is_live=True)
        if self._merging.is_same_kind(live, fresh):
            return self._within(live, fresh, now, was, new)
        if KIND in now and KIND in was and KIND in new:
            return self._value(live, fresh, now, was, new)
        self.is_whole = False
        return live

    def _value(self, live: Any, fresh: Any, now: Any, was: Any, new: Any) -> Any:
        is_open = type(now) is type(was) is type(new) is dict
        if is_open and self._merging.is_same_kind(live, fresh):
            # A dict without the keys that it began with may be the game's, which play has put here.
            if not isinstance(live, dict) or was.keys() <= now.keys():
                return self._within(live, fresh, now, was, new)
        elif is_open and now[KIND] == was[KIND] != new[KIND] and self._hands_over(live, fresh, now, was):
            return fresh
        if now == was and not (type(now) is dict or str(now).startswith(SEEN) or str(new).startswith(SEEN)):
            self._merging.unify(live, fresh, take=was != new)
        if now == was != new:
            return fresh
        self.is_whole = self.is_whole and new in (was, now)
        return live

    def _within(self, live: Any, fresh: Any, now: Prints, was: Prints, new: Prints) -> Any:
        if type(live) in (list, tuple):
            return self._items(live, fresh, now, was, new)
        if not self._stands_for(live, fresh):
            return live
        held, made = items_or_members(live, self._layouts), items_or_members(fresh, self._layouts)
        for key in (key for key in was | new if key != KIND and (key in held or key in made)):
            name, current = held.get(key) or (made[key][0], MISSING)
            prints = (each.get(key, MISSING) for each in (now, was, new))
            value = self._value(current, made[key][1] if key in made else MISSING, *prints)
            if value is not current and type(live) is FunctionType and key[0] != ".":
                self._journal.set(cells_of(live)[name], "cell_contents", value)
            elif value is not current:
                self._journal.put_member(live, name, value)
        return live

    def _items(self, live: Any, fresh: Any, now: Prints, was: Prints, new: Prints) -> Any:
        """Items have no names, so they merge only while play has added and removed none."""
        nows, olds, news = ([each[key] for key in each if key != KIND] for each in (now, was, new))
        if not (olds and news and list(map(_kind, nows)) == list(map(_kind, olds))):
            self.is_whole = self.is_whole and was == new
            return live
        if type(live) is list and not self._stands_for(live, fresh):
            return live
        items = list(fresh)
        for old, place in align(list(map(str, olds)), list(map(str, news))).items():
            items[place] = self._value(live[old], fresh[place], nows[old], olds[old], news[place])
        if list(map(id, items)) == list(map(id, live)):
            return live
        if type(live) is tuple:
            return tuple(items)
        self._journal.fill(live, list(live), items)
        return live

    def _stands_for(self, live: Any, fresh: Any) -> bool:
        """Have it so, unless one of them has been dealt with."""
        merging = self._merging
        if not merging.rehoming.has_alias(fresh):
            merging.rehoming.alias(fresh, live)
        is_first = id(live) not in merging.settled and merging.rehoming.resolve(fresh) is live
        merging.settled.add(id(live))
        return is_first

    def _hands_over(self, live: Any, fresh: Any, now: Prints, was: Prints) -> bool:
        """An object of another class takes over, if it has every field that play has set in this one."""
        if not (self._layouts[type(live)].open and self._layouts[type(fresh)].open):
            return False
        held, made = items_or_members(live, self._layouts), items_or_members(fresh, self._layouts)
        changed = [key for key in held if now[key] != was.get(key, MISSING)]
        if any(key not in made for key in changed):
            return False
        for key in changed:
            self._journal.put_member(fresh, *held[key])
        return True


def _kind(prints: Any) -> str | None:
    return prints[KIND] if type(prints) is dict else None
