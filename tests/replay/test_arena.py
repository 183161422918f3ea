"""Recording and rewind in the reference game, with its world, its cutscene and its boss."""

import shutil

from hotcue_arena import bot
from hotcue_arena.game import Arena
from hotcue_host.replay import state


def test_the_intro_and_a_boss_replay_in_a_new_process_until_an_edit(yard):
    """The file holds the intro from the seed, and then a load that leads to the first boss."""
    with Arena(4, watch=False) as arena:
        while not any(enemy.boss for enemy in arena.enemies()):
            arena.step(bot.play(arena))
        boss, met = arena.host.snapshot(), arena.host.frame
        rhino = arena.host.source("rhino")
    with Arena(4, watch=False) as arena:
        arena.host.record(yard.file, check_every=5)
        while arena.round.director or not arena.host.frame:
            arena.step(bot.play(arena))
        arena.host.restore(boss)
        for _ in range(240):
            arena.step(bot.play(arena))
        assert not arena.host.faults
    yard.edit('game = "yard"', 'game = "other"', "pyproject.toml")
    status, text = yard.hotcue("replay", "--game", "arena", "bug.replay")
    assert status == 0 and text.startswith(f"The same as recorded, up to frame {arena.host.frame} ("), text

    (yard.folder / "edited").mkdir()
    shutil.copy(rhino, yard.folder / "edited" / "rhino.py")
    yard.edit("tunable(560.0", "tunable(561.0", "edited/rhino.py")
    status, text = yard.hotcue("replay", "--game", "arena", "--mods", "edited", "bug.replay")
    assert status == 1 and "(actors/rhino): x is " in text, text
    assert int(text.split()[1].rstrip(":")) > met


def test_back_and_loop_are_exact_in_the_cutscene_and_in_a_fight():
    with Arena(4, watch=False, rewind=True) as arena:
        host = arena.host
        for end in (200, 900):
            seen = {}
            while host.frame < end:
                arena.step(bot.play(arena))
                if host.frame in (end - 150, end):
                    seen[host.frame] = state.take(host)
            host.rewind.loop(2.5)
            assert not list(state.differences(state.take(host), seen[end - 150]))
            for _ in range(300):
                arena.step(bot.play(arena)._replace(move_x=1.0, presses=("restart",)))
            assert not list(state.differences(state.take(host), seen[end]))
            host.rewind.stop()
        assert not host.faults
