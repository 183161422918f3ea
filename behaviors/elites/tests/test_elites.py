from pathlib import Path

from hotcue_arena import DATA
from hotcue_host.data import Database


def test_adds_to_the_arena_and_patches_it():
    data = Database([DATA, Path(__file__).parent.parent / "hotcue_elites" / "data"], cache=False)
    assert not data.errors
    assert data["actors", "brute"]["shape"] == data["actors", "grunt"]["shape"]
    assert list(data.entry("actors", "brute").behaviors) == ["grunt"]
    patch, original, *_ = data.why("actors", "rhino", "score")
    assert data["actors", "rhino"]["score"] == patch.value > original.value
