import pytest

from hotcue_host.mods import Catalog, archives


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"../out.py": ""}, "leads outside"),
        ({"a/../../out.py": ""}, "leads outside"),
        ({"..\\out.py": ""}, "leads outside"),
        ({"/out.py": ""}, "leads outside"),
        ({"C:out.py": ""}, "leads outside"),
        ({"a/" * 40 + "out.py": ""}, "nest more than"),
        ({"out.py": "0" * 2**21}, "unpacks to 2,097,152 bytes"),
        ({f"{number}.py": "" for number in range(11)}, "has 11 files"),
        ({"README.txt": ""}, "holds no behavior"),
    ],
)
def test_a_bad_archive_is_refused_and_the_rest_load(make, tmp_path, monkeypatch, files, words):
    monkeypatch.setattr(archives, "ALWAYS_FINE", 2**20)
    monkeypatch.setattr(archives, "MOST_FILES", 10)
    make.file("good.py")
    archive = make.archive("bad.zip", files)
    catalog = Catalog("quest", [make.mods])
    [problem] = catalog.problems
    assert (problem.file, catalog.names()) == (str(archive), ["good"])
    assert words in problem.cause
    assert list(tmp_path.rglob("out.py")) == []


def test_a_half_copied_wheel_leaves_the_old_one_in_use(make):
    wheel = make.archive("guard.whl", make.wheel_files("guard", "2.0"))
    new = wheel.read_bytes()
    make.archive("guard.whl", make.wheel_files("guard", "1.0"))
    catalog = Catalog("quest", [make.mods])
    for content, version, problems in ((new[:200], "1.0", 1), (new, "2.0", 0)):
        wheel.write_bytes(content)
        catalog.scan()
        assert (catalog.mods[0].version, len(catalog.problems)) == (version, problems)


@pytest.mark.parametrize(
    "member", ["guard.py", "guard\\__init__.py", "outer/guard/__init__.py", "__init__.py"]
)
def test_however_it_was_zipped(make, member):
    make.archive("guard.zip", {member: "def CreateInstance(): ..."})
    assert Catalog("quest", [make.mods]).names() == ["guard"]
