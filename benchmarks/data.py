"""Loading 40,000 prototypes from the binary cache, and what one edit then costs."""

from __future__ import annotations

import time
import tomllib
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from hotcue_host.data import Database

from .harness import Row, side_by_side

PROTOTYPES = 40_000
FAMILY = 10  # a base and its heirs
KINDS = 40


def _prototype(number: int) -> str:
    parent = f'extends = "p{number - number % FAMILY}"\n' if number % FAMILY else ""
    return (
        f'{parent}name = "Prototype {number}"\nhp = {number % 997}\nspeed = {number % 89}.5\narmor = 3\n'
        f'flying = false\nmodel = "models/p{number}.glb"\ntags = ["enemy", "tier{number % 5}"]\n'
        f"drops = {{ gold = {number % 50}, chance = 0.25 }}\n"
    )


def _write(root: Path, prototypes: int, file_each: bool) -> list[Path]:
    texts: dict[Path, list[str]] = {}
    for number in range(prototypes):
        kind = f"kind{number * KINDS // prototypes}"
        path = root / kind / f"p{number}.toml" if file_each else root / f"{kind}.toml"
        texts.setdefault(path, []).append(("" if file_each else f"[p{number}]\n") + _prototype(number))
    for path, parts in texts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(parts), "utf-8")
    time.sleep(2.1)  # the cache trusts no file that is newer than this
    return list(texts)


def _load_rows(root: Path, file_each: bool) -> Iterable[Row]:
    files = _write(root, PROTOTYPES, file_each)
    layout = f"{len(files):,} files"
    kept = {}

    def parse() -> None:
        kept["tomllib"] = [tomllib.loads(file.read_text("utf-8")) for file in files]

    def parsed_hp() -> int:
        tables = kept["tomllib"]
        return sum(entry["hp"] for table in tables for entry in ([table] if file_each else table.values()))

    def hp(tables: dict) -> int:
        return sum(entry["hp"] for table in tables.values() for entry in table.values())

    started = time.perf_counter()
    Database([root])
    first = (time.perf_counter() - started) * 1e3
    figures = side_by_side(
        {
            "hotcue": lambda: kept.update(data=Database([root])),
            "hotcue, and reading every entry": lambda: kept.update(dump=Database([root]).dump()),
            "tomllib": parse,
        },
        operations=10**6,
        rounds=3,
        checksums={
            "hotcue": lambda: hp(kept["data"].dump()),
            "dump": lambda: hp(kept["dump"]),
            "tomllib": parsed_hp,
        },
    )
    figures["hotcue, with no cache yet"] = first
    yield Row(f"Load 40,000 prototypes in {layout} from the cache", "ms", figures, {"tomllib": 0.1})


def _edit_row(large: Path, small: Path) -> Row:
    _write(small, PROTOTYPES // 100, file_each=True)
    hit_points = count(1000)

    def editor(root: Path):
        data, file = Database([root]), root / "kind0" / "p0.toml"

        def edit() -> None:
            file.write_text(_prototype(0) + f"shield = {next(hit_points)}\n", "utf-8")
            assert len(data.refresh([file]).entries) == FAMILY

        return edit

    peer = "the same among 400"
    figures = side_by_side({"hotcue": editor(large), peer: editor(small)}, operations=10**6)
    return Row("Edit a file with 9 heirs among 40,000", "ms", figures, {peer: 1.5})


def rows() -> Iterable[Row]:
    with TemporaryDirectory() as folder:
        yield from _load_rows(Path(folder, "each"), file_each=True)
        yield from _load_rows(Path(folder, "tables"), file_each=False)
        yield _edit_row(Path(folder, "each"), Path(folder, "small"))
