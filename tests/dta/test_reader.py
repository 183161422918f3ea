import os
import subprocess
import sys

import pytest

from hotcue_host import dta
from hotcue_host.dta import Array, Command, Property, Symbol, Variable
from hotcue_host.errors import HotcueError


def flat(array):
    return dta.write(array).replace("\n", " ").strip()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("007", 7),
        ("-12", -12),
        ("+3", 3),
        ("0x1F", 31),
        ("0xFFFFFFFF", -1),
        (".25", 0.25),
        ("-4.", -4.0),
        (".", 0.0),
        ("1.5e-2", 0.015),
        ('"two\\nlines \\qhere\\q"', 'two\nlines "here"'),
        ('"\\"', "\\"),
        ('"a (b) ; c\r\nd"', "a (b) ; c\nd"),
        ("'a b'", Symbol("a b")),
        ("''", Symbol("")),
        ("'12'", Symbol("12")),
        ("$hp", Variable("hp")),
        ("kDataUnhandled", None),
        ("TRUE", 1),
        ("'FALSE'", 0),
        *(
            (word, Symbol(word))
            for word in [
                "a;b",
                "ol'",
                "'tis",
                "640x480",
                "1f",
                "1e3",
                "-0x1",
                "0X1",
                "#",
                "$",
                "-",
                "a,b",
                "٣",
            ]
        ),
        ('"a"b', Symbol('"a"b')),
    ],
)
def test_a_token(text, value):
    (item,) = dta.parse(text)
    assert (type(item), item) == (type(value), value)


def test_brackets_and_comments():
    top = dta.parse("; (no)\n(a /* (no\n) */ {b [c]}) /*no*/ 1")
    assert top == Array([Array(["a", Command(["b", Property(["c"])])]), 1])
    assert (top[0].line, top[0][1].line, top.place_of(1).line) == (2, 3, 3)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("(a)\n)", 2, "closes nothing"),
        ("\n(a\n(b)", 2, "never closed"),
        ("(a\n}", 2, r"the \( on line 1 needs \)"),
        ('\n(a "b)', 2, "string is never closed"),
        ("\n/* a", 2, "comment is never closed"),
        ("\n#inclde a", 2, "Did you mean '#include'"),
        ("#ifdef A\n(a)", 1, "add #endif"),
        ("\n#endif", 2, "no #ifdef"),
        ("#ifdef A\n#else\n#else\n#endif", 3, "already has an #else"),
        ("#define A 1", 1, "in brackets"),
        ("#define A", 1, "in brackets"),
        ("#define (1)", 1, "needs a name"),
        ("#autorun (a)", 1, "needs a command"),
        ("#define E ()\n#merge E", 2, "nothing to merge"),
        ("\n2147483648", 2, "32 bits"),
        ("9" * 9000, 1, "32 bits"),
        ("1.0e999", 1, "32 bits"),
        ("(" * 100_000, 1, "nested more than 100"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_text_is_refused_with_its_place(text, line, words):
    with pytest.raises(HotcueError, match=words) as caught:
        dta.parse(text, "bad.dta")
    assert (caught.value.file, caught.value.line) == ("bad.dta", line)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("#define A (1 2) #define B (A 3) #undef A (A B 'B')", "(A 1 2 3 1 2 3)"),
        ("[A 1 2] [A A 3] (A)", "(1 2 3)"),
        ("[EMPTY] (a EMPTY)", "(a)"),
        ("(a [LOCAL 4] LOCAL)", "(a 4)"),
        ("#define K (hp) (f [K] [x 0] {g [Y 1]}) [x]", "(f [hp] ['x' 0] {g ['Y' 1]}) [x]"),
        ("#ifdef A 1 #else 2 #ifndef A 3 #else 4 #endif #endif", "2 3"),
        ("#ifdef A #ifdef B 1 #else 2 #endif #define C (1) #nonsense #endif C", "C"),
        ("#ifdef TRUE {if a #else {unless b #endif c}", "{if a c}"),
        ("(a #ifdef A ) (b #endif 1)", "(a 1)"),
        ("#autorun {print 1} 2", "2"),
        ("#define D (7 {f} (a 2 (y 2)) (3 c)) (a 1 (x 1)) #merge D (3 d)", "(a 1 (x 1) (y 2)) (3 c) (3 d)"),
        (
            "#define S ((s (a 1))) #define D ((s (b 2))) (one S #merge D) (two S)",
            "(one (s (a 1) (b 2))) (two (s (a 1)))",
        ),
    ],
)
def test_directives(text, result):
    assert flat(dta.parse(text)) == result


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("#define A (2)", "redefined"),
        ("// note", "comments start with ;"),
        ("(hp 5;note\n)", "space before the ;"),
        ("(speed 1,5)", "decimal point"),
        ("(flies false)", "TRUE or FALSE"),
        ("(name \u201cRat\u201d)", "straight quotes"),
        ("(hp\xa05)", "special space"),
    ],
)
def test_likely_slips_are_warned_of(text, words):
    reader = dta.Reader()
    reader.parse(f"#define A (1) #define A (1) '1,5' \"//\xa0\" a;b falsetto\n{text}")
    assert [(warning.line, words in warning.cause) for warning in reader.warnings] == [(2, True)]


def test_includes_are_relative_read_once_and_keep_their_places(files):
    files(
        {
            "main.dta": "#include parts\\a.dta\n#include_opt no.dta\n#parts/a.dta\n(size SIZE)\n##base.dta",
            "parts/a.dta": "#include ../macros.dta\n(a)",
            "macros.dta": "\n#define SIZE (2.5)",
            "base.dta": "(size 1) (depth 3)",
        }
    )
    reads = []
    top = dta.Reader(read=lambda path: reads.append(path.name) or path.read_bytes()).read("main.dta")
    assert flat(top) == "(a) (a) (size 2.5) (depth 3)"
    assert reads.count("a.dta") == 1
    with pytest.raises(dta.NodeError, match=r"2.5 is not an int \(macros.dta, line 2\)"):
        top.find_int("size")


def test_a_missing_include_is_an_error_unless_lenient(files):
    files({"mod/main.dta": "(a)\n#merge gone.dta\n#include ../above.dta", "above.dta": "(b)"})
    with pytest.raises(HotcueError, match=r"main.dta, line 2: there is no file gone.dta"):
        dta.read("mod/main.dta")
    reader = dta.Reader(lenient=True)
    assert flat(reader.read("mod/main.dta")) == "(a)"
    assert [warning.line for warning in reader.warnings] == [2, 3]


def test_a_large_include_is_no_explosion(files, monkeypatch):
    monkeypatch.setattr("hotcue_host.dta.reader.MAX_EXPANSION", 100)
    files({"main.dta": "#include table.dta", "table.dta": "(row 1) " * 500})
    assert len(dta.read("main.dta")) == 500


@pytest.mark.parametrize("directive", ["#include", "#include_opt", "#merge"])
@pytest.mark.parametrize("path", ["../other.dta", "..\\other.dta", "{absolute}", "C:other.dta", "link.dta"])
def test_includes_stay_inside_the_root(files, tmp_path, directive, path):
    target = path.format(absolute=tmp_path / "other.dta")
    files({"other.dta": "(a 1)", "mod/main.dta": f"{directive} '{target}'"})
    if path == "link.dta":
        if os.name == "nt":
            pytest.skip("making links takes a privilege")
        (tmp_path / "mod/link.dta").symlink_to(tmp_path / "other.dta")
    with pytest.raises(HotcueError, match="includes stay inside the mod"):
        dta.read("mod/main.dta")


def test_an_include_cycle_is_named(files):
    files({"a.dta": "#include b.dta", "b.dta": "\n#merge a.dta"})
    with pytest.raises(HotcueError, match=r"b.dta, line 2: .* a.dta -> b.dta -> a.dta"):
        dta.read("a.dta")


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("(M{0} M{0})", "expand to over"),
        ("((M{0}) (M{0}))", "expand to over"),
        ("((M{0}))", "nested more than"),
    ],
)
def test_macro_explosions_are_refused(step, words):
    text = "#define M0 (x)" + "".join(f" #define M{n + 1} {step.format(n)}" for n in range(200))
    with pytest.raises(HotcueError, match=words):
        dta.parse(text)


@pytest.mark.parametrize(
    ("copies", "depth", "words"), [(4, 20, "expand to over"), (1, 40, "nested more than")]
)
def test_include_explosions_are_refused(files, copies, depth, words):
    files({f"{n}.dta": f"#include {n + 1}.dta " * copies for n in range(depth)} | {f"{depth}.dta": "x"})
    with pytest.raises(HotcueError, match=words):
        dta.read("0.dta")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(files, encoding, newline):
    files({"a.dta": f'(band "Mötley"){newline}; é{newline}(year 1.5)'.encode(encoding)})
    top = dta.read("a.dta")
    assert flat(top) == '(band "Mötley") (year 1.5)'
    assert top.find("year").line == 3


def test_a_missing_key_offers_the_nearest():
    with pytest.raises(
        dta.NodeError, match=r"no \(wieght ...\) here. Did you mean 'weight'\? \(a.dta, line 2\)"
    ):
        dta.parse("\n(cart (weight 3))", "a.dta").find("cart", "wieght")


def test_the_plugins_import_nothing_heavy():
    code = "import sys, hotcue_host.dta.plugin, hotcue_host.darkest; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"hotcue_host.dta.reader", "hotcue_host.data", "click", "bs4"} & set(loaded.split())
