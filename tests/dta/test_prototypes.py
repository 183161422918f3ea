import pytest

from hotcue_host.data import Database
from hotcue_host.dta.plugin import hotcue_formats


def load():
    return Database(["data"], formats=hotcue_formats())


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3", 3),
        ("hay", "hay"),
        ("", []),
        ("1 2.5", [1, 2.5]),
        ("(4)", [4]),
        ("(0 1) (2 3)", [[0, 1], [2, 3]]),
        ("(name fred)", {"name": "fred"}),
        ("(range 200) (step 2)", {"range": 200, "step": 2}),
        ("((drum (0 1)) (bass 2))", {"drum": [0, 1], "bass": 2}),
        ("(bass drum keys)", ["bass", "drum", "keys"]),
        ("(bat 3) (rat 1) (bat 5)", [["bat", 3], ["rat", 1], ["bat", 5]]),
        ("((x 1) (y 2)) ((x 3) (y 4))", [{"x": 1, "y": 2}, {"x": 3, "y": 4}]),
        ('{print "hi" $x}', '{print "hi" $x}'),
    ],
)
def test_what_follows_a_name(files, text, value):
    files({"data/things/cart.dta": f"(a {text})"})
    data = load()
    assert not data.errors
    assert repr(data.dump()["things"]["cart"]["a"]).translate({40: 91, 41: 93}).replace(",]", "]") == repr(
        value
    )


def test_two_words_are_a_list_where_their_siblings_are(files):
    files({"data/songs.dta": "(a (solo (bass drum)) (by (name ann))) (b (solo (keys)))"})
    assert load()["songs", "a"] == {"solo": ("bass", "drum"), "by": {"name": "ann"}}


def test_of_a_name_given_twice_the_first_is_used_and_a_difference_is_told(files, caplog):
    files({"data/songs.dta": "(a (year 1) (key c)\n(year 1)\n(year 2))"})
    assert load()["songs", "a"] == {"year": 1, "key": "c"}
    assert [message.split(", ")[1] for message in caplog.messages] == [
        "line 3: (year ...) is given twice; the first is used"
    ]


def test_prototypes_inherit_patch_and_name_behaviors(files):
    files(
        {
            "data/enemies.dta": """
                (rat (hp 2) (tags (small)) (behaviors chase))
                (king_rat (extends rat) (tags ($append royal)) (behaviors (summon (count 3)) flee))
                (nobody)
            """
        }
    )
    data = load()
    assert not data.errors
    assert (data["enemies", "king_rat"]["hp"], data["enemies", "king_rat"]["tags"]) == (2, ("small", "royal"))
    assert data.entry("enemies", "king_rat").behaviors == {"chase": {}, "summon": {"count": 3}, "flee": {}}
    assert data["enemies", "nobody"] == {}


def test_an_edit_to_an_include_is_reloaded_and_traced(files):
    files({"data/enemies/rat.dta": "#include_opt ../_parts/extra.dta\n#merge ../_parts/base.dta"})
    files({"data/_parts/base.dta": "\n(hp 2)"})
    data = load()
    origin = data.why("enemies", "rat", "hp")[0]
    assert (origin.file.endswith("base.dta"), origin.line) == (True, 2)
    files({"data/_parts/base.dta": "(hp 30)", "data/_parts/extra.dta": "(fur grey)"})
    data.refresh()
    assert data["enemies", "rat"] == {"hp": 30, "fur": "grey"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("// rats", "comments start with ;"),
        ("(hp 20 (range 0 10))", "10"),
        ("(hp 2 (range 0))", "should be like"),
        ("(hp 2 (step big))", "big is not a number"),
        ("#include ../../secret.dta", "stay inside"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(files, text, words):
    files({"data/enemies/rat.dta": f"(a 1)\n{text}", "secret.dta": "(b 2)"})
    (error,) = load().errors
    assert (words in error.cause, error.line) == (True, 2)
