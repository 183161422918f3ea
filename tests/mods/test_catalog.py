import shutil
import sys

import pytest

from hotcue_host.errors import HotcueError
from hotcue_host.mods import Catalog


def catalog_of(make, **options):
    return Catalog("quest", [make.mods], **options)


def loaded(catalog):
    return [mod.name for mod in catalog.mods]


def problem(catalog):
    [only] = catalog.problems
    return str(only)


def test_every_form_is_found_and_none_is_imported(make):
    boom = "raise SystemExit\ndef CreateInstance(): ...\n"
    make.file("single.py", boom)
    make.file("package/__init__.py", boom)
    make.file("bundle/one.py", boom)
    make.project("project", text=boom)
    make.installed("piped", text=boom)
    make.archive("wheeled-1.0-py3-none-any.whl", make.wheel_files("wheeled", text=boom))
    make.archive("Zipped (1).ZIP", {"zipped-main/zipped.py": boom, "__MACOSX/._zipped.py": ""})
    for litter in (".single.py.swp", "single.py~", "#single.py#", ".#single.py", "README.md"):
        make.file(litter)
    catalog = catalog_of(make)
    assert sorted(catalog.names()) == ["one", "package", "piped", "project", "single", "wheeled", "zipped"]
    assert catalog.problems == []
    for name in catalog.names():
        [provider] = catalog.providers(name)
        assert catalog.locate(provider.module, provider.mod)[1].exists()
    assert not catalog.scan()


def test_folder_beats_installed_beats_stock(make):
    make.installed("tough", points="[hotcue.arena]\ngrunt = tough:Make\n")
    make.file("grunt.py")
    providers = Catalog("arena", [make.mods]).providers("grunt")
    assert [provider.mod.name for provider in providers] == ["hotcue-grunt", "tough", "grunt"]
    assert providers[1].factory == "Make"


def test_a_later_folder_wins_and_both_files_keep_a_name(make, tmp_path):
    make.file("guard.py")
    make.file(tmp_path / "mine/guard.py")
    catalog = Catalog("quest", [make.mods, tmp_path / "mine"])
    assert [provider.mod.name for provider in catalog.providers("guard")] == [
        "mods/guard.py",
        "mine/guard.py",
    ]
    assert catalog.problems == []


def test_a_project_may_be_the_mods_folder(make):
    assert loaded(Catalog("quest", [make.project("guard").parent])) == ["guard"]


def test_data_only_mods(make):
    make.file("hard/data/actors/grunt.toml", "")
    make.installed("elite", points="[hotcue.quest.library]\nelite = elite\n")
    make.file(make.site / "elite/data/actors.csv", "")
    make.installed("other", points="[hotcue.chess.library]\nother = other\n")
    catalog = catalog_of(make)
    assert [mod.data for mod in catalog.mods] == [make.site / "elite/data", make.mods / "hard/data"]
    assert catalog.names() == []


def test_other_languages(make):
    make.file("guard.dta")
    make.file(make.project("scene").parent / "scene/intro.dta")
    pyproject = make.mods / "scene/pyproject.toml"
    pyproject.write_text(pyproject.read_text().replace('scene = "scene"', 'scene = "scene.intro.dta"'))
    assert "guard" not in catalog_of(make).names()
    catalog = catalog_of(make, suffixes=(".py", ".dta"))
    assert [catalog.providers(name)[0].module for name in catalog.names()] == ["guard", "scene.intro"]


def test_locate_gives_only_what_belongs_to_mods(make):
    make.installed("squads", requires=["hotcue"], points="")
    make.installed("ordinary", points="")
    make.installed("thegame", requires=["hotcue"], points="")
    make.project("guard", requires=["squads", "ordinary", "thegame"])
    for name in ("wave", "pytest", "shared"):
        make.file(f"{name}.py")
    catalog = catalog_of(make, shared=["thegame"])
    guard, wave = (catalog.providers(name)[0].mod for name in ("guard", "wave"))
    assert catalog.locate("squads", guard)[1] == make.site / "squads"
    assert catalog.locate("shared", guard)[1] == make.mods / "shared.py"
    assert catalog.locate("wave", wave)[1] == make.mods / "wave.py"
    for name in ("wave", "pytest", "ordinary", "thegame", "hotcue", "missing"):
        assert catalog.locate(name, guard) is None, name


def test_a_helper_is_no_behavior_but_a_forgotten_factory_is(make):
    make.file("guard.py", "import steering\ndef CreateInstance(): ...")
    make.file("steering.py", "def seek(): ...")
    make.file("forgot.py", "class Forgot: ...")
    assert catalog_of(make).names() == ["forgot", "guard"]


def test_order_follows_requirements_then_the_list_then_names(make):
    make.project("a", requires=["c>=1"])
    for name in "bcd":
        make.project(name)
    catalog = catalog_of(make)
    assert loaded(catalog) == ["b", "c", "a", "d"]
    catalog.reorder(["a", "c", "b"])
    assert catalog.scan()
    assert loaded(catalog) == loaded(catalog_of(make)) == ["d", "c", "a", "b"]


@pytest.mark.parametrize(
    ("requirement", "words"),
    [
        ("base>=2", "requires base>=2, but there is base 1.0"),
        ("absent", "requires absent, which is missing"),
        ("pytest<1", "requires pytest<1, but there is pytest "),
        ("quest-api>=2", "requires quest-api>=2, but there is quest-api 1.4"),
        ("base >> 1", "invalid requirement 'base >> 1'"),
    ],
)
def test_an_unmet_requirement_stops_only_that_mod(make, requirement, words):
    make.project("base", requires=["quest>=1.2", "absent; extra == 'x'", "absent; python_version < '3'"])
    make.project("needy", requires=[requirement])
    catalog = catalog_of(make, api_version="1.4")
    assert loaded(catalog) == ["base"]
    assert "needy 1.0 is not loaded" in problem(catalog)
    assert words in problem(catalog)


def test_a_cycle_names_its_members_and_takes_its_dependents(make):
    for name, requires in {"a": ["b"], "b": ["c"], "c": ["a"], "user": ["a"], "free": []}.items():
        make.project(name, requires=requires)
    catalog = catalog_of(make)
    assert loaded(catalog) == ["free"]
    reasons = {mod.name: reason for mod, reason in catalog.inactive.items()}
    assert all(f"{x} requires {y}" in reasons["a"] for x, y in ("ab", "bc", "ca"))
    assert reasons["user"] == "requires a 1.0, which is not loaded"


def test_two_claims_on_a_name_are_reported_until_someone_chooses(make):
    make.project("red", provides="guard")
    make.project("blue", provides="guard")
    make.project("wrap", provides="guard", text="def CreateInstance(inner): ...")
    catalog = catalog_of(make)
    assert all(word in problem(catalog) for word in ("red 1.0", "blue 1.0", "both provide 'guard'"))
    catalog.reorder(["blue", "wrap"])
    catalog.scan()
    assert catalog.problems == []
    assert [provider.mod.name for provider in catalog.providers("guard")] == ["red", "blue", "wrap"]


def test_wrappers_go_on_top_whatever_their_names(make):
    for name in ("armored", "burning"):
        make.project(name, provides="guard", text="def CreateInstance(inner): ...")
    make.project("guard")
    catalog = catalog_of(make)
    assert [provider.mod.name for provider in catalog.providers("guard")] == ["guard", "armored", "burning"]
    assert catalog.problems == []


def test_the_newest_of_two_wheels_is_used(make):
    for version in ("1.9", "1.10"):
        make.archive(f"guard-{version}-py3-none-any.whl", make.wheel_files("guard", version))
    catalog = catalog_of(make)
    assert [mod.version for mod in catalog.mods] == ["1.10"]
    assert "guard-1.9-py3" in problem(catalog)


def test_disabling_is_remembered_and_seen_by_another_game(make):
    make.project("base")
    make.project("user", requires=["base"])
    catalog, other = catalog_of(make), catalog_of(make)
    catalog.disable("Base")
    assert catalog.stale
    assert other.scan()
    assert loaded(other) == []
    assert "requires base 1.0, which is disabled" in problem(other)
    other.enable("base")
    assert loaded(catalog_of(make)) == ["base", "user"]
    with pytest.raises(HotcueError, match="Did you mean 'base'"):
        catalog.disable("bsae")


@pytest.mark.parametrize("text", ['{"disabled": [', '{"version": 2}', '{"disabled": "a"}', "[]", "[" * 10**5])
def test_a_damaged_mod_list_is_reported_and_kept(make, text):
    make.file("a.py")
    catalog = catalog_of(make)
    catalog.disable("a")
    file = make.file("mod-list.json", text)
    catalog.scan()
    assert "mod-list.json" in problem(catalog)
    assert loaded(catalog) == []
    with pytest.raises(HotcueError):
        catalog.enable("a")
    assert file.read_text() == text


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("entry_points.txt", b"[hotcue.quest]\nno equals sign\n"),
        ("entry_points.txt", b"[hotcue.quest]\nbad = \xff\n"),
        ("entry_points.txt", b"[hotcue.quest]\nbad = not a module!\n"),
        ("entry_points.txt", b"[hotcue.quest]\nbad = elsewhere\n"),
        ("METADATA", b""),
    ],
)
def test_broken_metadata_stops_no_other_mod(make, file, content):
    make.installed("good")
    make.installed("unrelated", points="[console_scripts]\nbroken\n")
    (make.installed("bad") / file).write_bytes(content)
    catalog = catalog_of(make)
    assert loaded(catalog) == ["good"]
    assert "bad-1.0.dist-info" in problem(catalog)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[project]", "[project", "line 1"),
        ('"1.0"', "1.0", "version must be text in quotes"),
        ('"hotcue.quest"', "hotcue.quest", "the group needs quotes"),
        ("[project.entry-points.", "[tool.", "no entry point names it"),
        ("[project", "[tool.poetry", "needs a [project] table"),
        ("hotcue.quest", "hotcue.qeust", "for another game"),
    ],
)
def test_a_mod_stays_while_its_pyproject_is_broken(make, old, new, words):
    pyproject = make.project("guard")
    catalog = catalog_of(make)
    pyproject.write_text(pyproject.read_text().replace(old, new))
    assert catalog.scan()
    assert words in problem(catalog)
    assert loaded(catalog) == ["guard"]


def test_a_half_finished_install_is_not_loaded(make):
    make.installed("guard", finished=False)
    catalog = catalog_of(make)
    assert (loaded(catalog), catalog.problems) == ([], [])
    make.installed("guard")
    assert catalog.scan()
    assert loaded(catalog) == ["guard"]


def test_the_old_version_stands_until_an_upgrade_ends(make):
    old = make.installed("guard")
    catalog = catalog_of(make)

    def state():
        catalog.scan()
        return [mod.version for mod in catalog.mods], bool(catalog.installing)

    stash = old.rename(old.with_name("~uard-1.0.dist-info"))
    assert state() == (["1.0"], True)
    make.installed("guard", "2.0", finished=False)
    assert state() == (["1.0"], True)
    make.installed("guard", "2.0")
    shutil.rmtree(stash)
    assert state() == (["2.0"], False)


@pytest.mark.skipif(sys.platform == "win32", reason="uv's lock is not seen there")
def test_a_mod_is_not_gone_while_uv_holds_its_lock(make):
    import fcntl

    info = make.installed("guard")
    catalog = catalog_of(make)
    with (make.site / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(info)
        assert not catalog.scan()
    assert catalog.scan()
    assert loaded(catalog) == []


def test_only_installed_code_in_use_is_watched(make):
    make.installed("used")
    make.installed("idle")
    path = list(sys.path)
    catalog = catalog_of(make)
    catalog.locate("used", catalog.providers("used")[0].mod)
    assert make.site / "used" in catalog.roots()
    assert make.site / "idle" not in catalog.roots()
    assert sys.path == path


def test_an_installed_copy_of_a_stock_mod_keeps_its_place(make):
    order = Catalog("arena", []).names()
    make.installed("hotcue_grunt", "9", points="[hotcue.arena]\ngrunt = hotcue_grunt\n")
    make.installed("angry", points="[hotcue.arena]\ngrunt = angry\n")
    catalog = Catalog("arena", [])
    assert [str(provider.mod) for provider in catalog.providers("grunt")] == ["hotcue_grunt 9", "angry 1.0"]
    assert (catalog.names(), catalog.problems) == (order, [])


def test_choices_are_remembered_without_a_mods_folder(make):
    make.installed("guard")
    Catalog("quest", []).disable("guard")
    assert loaded(Catalog("quest", [])) == []
