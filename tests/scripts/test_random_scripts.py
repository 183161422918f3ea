"""Random scripts are swapped at every pause, and must do what plain Python does.

For a long run, set HOTCUE_SEEDS to a number of seeds.
"""

import os
import re
from contextlib import suppress
from dataclasses import replace
from random import Random

import pytest

from hotcue_host import Host
from tests.scripts.programs import Api, Game, Writer, blocks, render, run_plainly

SEEDS = range(int(os.environ.get("HOTCUE_SEEDS", "3")))
MOST_FRAMES = 30

# Python 3.14 frowns on `return` in a `finally`, which must be resumed all the same.
pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning")


class Play:
    def __init__(self, folder, seed, typos=False):
        self.random, self.file, self.game = Random(seed), folder / "guard.py", Game()
        self.writer, self.expected = Writer(self.random, catches_all=not typos), None
        while not self.expected or self.expected[0][-1][0] < 8:
            self.program = self.writer.program()
            self.expected = run_plainly(self.program, MOST_FRAMES)
        self.typos = self._add_typos() if typos else {}
        self.write()
        self.open(watch=typos).attach(1, "guard")

    def _add_typos(self):
        """Gives the block that holds each, by its misspelt name."""
        scripts = [function for function in self.program if function.scope.is_script]
        typos = {f"typo{n}": block for n, block in enumerate(b for s in scripts for b in blocks(s) if b)}
        for name, block in typos.items():
            block.insert(self.random.randrange(len(block)), self.writer.simple(block[0].scope, name))
        return typos

    def mend_typos(self):
        while self.host.faults and (name := re.search(r"typo\d+", self.host.faults[0].cause)):
            block = self.typos.pop(name[0])
            block[:] = [statement for statement in block if statement.clauses[0][0] != name[0]]
            del self.host.faults[0]
            self.swap()
            self.host.tick(0)

    def open(self, watch=False):
        self.host = Host("random", lambda owner: Api(self.game), mods=[self.file.parent], watch=watch)
        return self.host

    def close(self):
        """What the old host does on its way out goes to a game that nobody looks at."""
        self.game = replace(self.game, trace=list(self.game.trace))
        guards = [handle.instance for handle in self.host.handles()]
        self.host.close()
        for generator in (generator for guard in guards for generator in guard.generators):
            with suppress(Exception):  # Python complains of dropping one that yields in its `finally`.
                list(generator)

    def write(self):
        self.file.write_text(render(self.program, self.random)[0])

    def edit_ahead(self):
        reached = {key for key, frame in self.expected[1].items() if frame <= self.game.frame}
        program = self.writer.edited(self.program, reached)
        if expected := run_plainly(program, MOST_FRAMES):
            self.program, self.expected = program, expected

    def swap(self):
        swaps = len(self.host.swaps)
        self.write()
        self.host.reload()
        assert len(self.host.swaps) == swaps + 1, self.host.faults

    def save_and_load(self):
        """Into a fresh host, with the file as it now is."""
        saved = self.host.snapshot()
        self.close()
        self.write()
        self.open().restore(saved)

    def check(self, *at_each_pause):
        try:
            while not self.game.finished and self.game.frame <= MOST_FRAMES:
                for step in at_each_pause:
                    step()
                self.game.frame += 1
                self.host.tick()
                self.mend_typos()
                assert not self.host.faults, self.host.faults[0].traceback or str(self.host.faults[0])
            assert self.game.trace == self.expected[0]
        finally:
            self.close()


@pytest.mark.parametrize("seed", SEEDS)
def test_unswapped(tmp_path, seed):
    Play(tmp_path, seed).check()


@pytest.mark.parametrize("seed", SEEDS)
def test_an_edit_that_changes_nothing(tmp_path, seed):
    play = Play(tmp_path, seed)
    play.check(play.swap)


@pytest.mark.parametrize("seed", SEEDS)
def test_edits_to_lines_not_yet_reached(tmp_path, seed):
    play = Play(tmp_path, f"edits {seed}")
    play.check(play.edit_ahead, play.swap)


@pytest.mark.parametrize("seed", SEEDS)
def test_saves(tmp_path, seed):
    play = Play(tmp_path, f"saves {seed}")
    play.check(play.save_and_load)


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_saves_loaded_into_edited_code_and_then_swapped(tmp_path, seed):
    play = Play(tmp_path, f"both {seed}")
    play.check(play.edit_ahead, play.save_and_load, play.swap)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_typo_in_every_block_mended_as_it_is_met(tmp_path, seed):
    Play(tmp_path, f"typos {seed}", typos=True).check()
