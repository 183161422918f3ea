import os
import time

import pytest

from hotcue_host.data import Document, Format, Kind, Property

FILES = {"game/a/x.num": "n.txt", "game/a/n.txt": "1", "game/a/y.toml": 'extends = "x"\nt = {l = [1]}'}


@pytest.fixture
def start(tree):
    """Opens the data with a cache. `start.reads` counts how often the file `x.num` is parsed."""

    def read(source):
        start.reads += 1
        return Document({"n": int(source.text(source.text()))})

    def start(*mods, **options):
        return tree.open({}, *mods, formats=[Format(".num", read)], cache=tree.path / "cache", **options)

    start.reads = 0
    tree.write(FILES)
    return start


def test_a_second_start_parses_nothing_and_can_do_everything(tree, start, settled):
    first, second = start(), start()
    assert (start.reads, second.dump()) == (1, first.dump())
    assert second["a", "y"]["t"]["l"] == (1,)
    assert second.why("a", "y", "t.l")[0].line == 2
    assert ("a", "y") in second.refresh(tree.write({"game/a/n.txt": "5"})).entries


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"game/a/n.txt": "22"}, {"x": 22, "y": 22}),
        ({"game/a/y.more.toml": "n = 3"}, {"x": 1, "y": 3}),
        ({"game/a/y.toml": None}, {"x": 1}),
        ({"game/a/y.toml": "broken"}, {"x": 1}),
    ],
)
def test_edits_between_starts_are_seen(tree, start, settled, edit, expected):
    start()
    tree.write(edit)
    assert {id: values["n"] for id, values in start().table("a").items()} == expected


def test_an_edit_of_the_same_size_and_time_is_seen(tree, start):
    file, then = tree.path / "game/a/n.txt", time.time()
    os.utime(file, (then, then))
    start()
    file.write_text("2")
    os.utime(file, (then, then))
    assert start()["a", "y"]["n"] == 2


def test_other_roots_or_declarations_do_not_use_it(tree, start, settled):
    start()
    assert start(kinds={"a": Kind(properties={"d": Property(default=4)})})["a", "x"]["d"] == 4
    tree.write({"one/a/x.toml": "n = 2", "two/a/x.toml": "n = 3"})
    assert [start(*mods)["a", "y"]["n"] for mods in (("one", "two"), ("two", "one"))] == [3, 2]


def test_a_damaged_cache_is_ignored(tree, start, settled):
    expected = start().dump()
    cache = tree.path / "cache"
    cache.write_bytes(cache.read_bytes().replace(b"\xa1n\x01", b"\xa1n\x02"))
    assert (start().dump(), start.reads) == (expected, 2)


def test_only_much_data_gets_a_cache_unasked(tree):
    tree.load({"game/a.csv": "id\nx"})
    assert not (tree.path / "game/.hotcue").exists()
    tree.load({"game/a.csv": "id\n" + "\n".join(f"x{n}" for n in range(500))})
    assert (tree.path / "game/.hotcue/cache").exists()
