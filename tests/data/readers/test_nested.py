import pytest

from hotcue_host.data import limits

TRICKY = """\
text = '''
[fake]
hp = 0'''
grid = [
[1],
["hp = 0", {hp = 0}],  # hp = 0
]
"a.b" = "\\" ["
hp = 1
[[drops]]
n = 1
[ stats . "deep\\u0020er" ]
inline = {a = 1, b.c = 2}
"""


@pytest.mark.parametrize(
    ("name", "line"), [("grid", 4), ("a.b", 8), ("hp", 9), ("drops", 10), ("stats.deep er.inline.b.c", 13)]
)
def test_lines_in_toml(tree, name, line):
    assert tree.load({"game/a/x.toml": TRICKY}).why("a", "x", name)[0].line == line


def test_lines_in_json(tree):
    data = tree.load(
        {"game/a.json": '[\n{"id": "x", "s": "\\"hp\\": {",\n"hp": 1},\n{"id": "y",\n\n"hp"\n: 2}]'}
    )
    assert [data.why("a", id, "hp")[0].line for id in "xy"] == [3, 6]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_line_ends(tree, encoding):
    data = tree.load({"game/a/x.toml": '# x\r\nname = "Größe “€5”"\r\n'.encode(encoding)})
    assert data["a", "x"] == {"name": "Größe “€5”"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a/x.toml", "a = 1\nb = 1,5", "decimal point"),
        ("a/x.toml", "a = 1\nb = True", "lower case"),
        ("a/x.toml", "a = 1\nb = grunt", "Text needs quotes"),
        ("a/x.toml", "a = 1\nb = [1,", "not valid TOML"),
        ("a/x.toml", "a = 1\nb = nan", "not a number"),
        ("a/x.json", '{"a": 1,\n"a": 2}', "already on line 1"),
        ("a/x.json", '{"a": 1,\n// note\n}', "no comments"),
        ("a/x.json", '{\n"a": "\\ud800"}', "surrogate"),
        ("a/x.json", '{\n"a": 99999999999999999999}', "64 bits"),
        ("a.json", '[{"id": "x"},\n{"hp": 1}]', 'with an "id"'),
        ("a.toml", "\nhp = 1", "maps ids to entries"),
        pytest.param("a/x.json", "\n" + "[" * 100_000, "limit of 32", id="deep json"),
        pytest.param("a/x.toml", "\na = " + "{a = " * 100_000, "limit of 32", id="deep toml"),
        pytest.param("a/x.toml", "\n" + "a." * 100_000 + "a", "limit of 32", id="long key"),
    ],
)
def test_mistakes_name_their_line(tree, name, text, message):
    error = tree.error({f"game/{name}": text})
    assert error.startswith(f"game/{name}, line 2: ")
    assert message in error


def test_a_file_past_the_limit_is_refused(tree):
    (file,) = tree.write({"game/a.json": ""})
    with file.open("wb") as stream:
        stream.truncate(limits.FILE_BYTES + 1)
    assert "over the limit of 32 MB" in tree.error({})
