"""All that is wrong with a game's mods and data, found by loading them into a host that never ticks."""

from __future__ import annotations

import logging

from hotcue import GameAPI

from .. import Fault, Host, HotcueError, hookimpl
from ..mods import Game


class _Problems(list[HotcueError]):
    """`host.faults` keeps only the most recent."""

    @hookimpl
    def hotcue_fault(self, fault: Fault) -> None:
        self.append(HotcueError(fault.cause, fault.file, fault.line))


def find_problems(game: Game) -> tuple[list[str], list[HotcueError]]:
    """The behaviors that were checked, and each problem once."""
    logging.getLogger("hotcue").addHandler(logging.NullHandler())  # Or faults would also go to stderr.
    found = _Problems()
    try:
        api = game.api_class()
    except HotcueError as error:
        found.append(error)
        api = GameAPI
    # A host checks calls against a class, and the base class would object to all of them.
    factory = (lambda owner: GameAPI()) if api is GameAPI else api
    with Host(game.name, factory, watch=False, plugins=[found], **game.options()) as host:
        names = host.catalog.names()
        for name in names:
            found.extend(host.check(name))
        if game.data or any(mod.data for mod in host.catalog.mods):
            from ..content import problems

            found.extend(problems(host))
        elif not names and not found:
            cause = f"{game.name!r} has nothing to check. Is that the game's name? Name its mods with --mods."
            found.append(HotcueError(cause))
    unique = {str(problem): problem for problem in found}.values()
    return names, sorted(unique, key=lambda problem: (problem.file or "", problem.line or 0))
