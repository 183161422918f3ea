import io

import openpyxl
import pytest

from hotcue_host.data import Kind, Property

CLEAN = "id,extends,fire_delay,price,homing,name\ngun,,0.25,1200,true,Café\nbig,gun,1.125,,false,\n"
EXPECTED = {
    "gun": {"fire_delay": 0.25, "price": 1200, "homing": True, "name": "Café"},
    "big": {"fire_delay": 1.125, "price": 1200, "homing": False, "name": "Café"},
}
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "german": "sep=;\n"
    + CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200").replace("true", "WAHR"),
    "tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "title": "Weapons, by id; draft\n,,,,,\n" + CLEAN,
    "gaps": CLEAN.replace("\n", ",,\n\n,,,\n# a note\n"),
    "spaces": CLEAN.replace(",", " , ").replace("Café", '"Café" '),
    "header": CLEAN.replace("id,extends,fire_delay", "ID,Extends,Fire Delay").replace("true", "TRUE"),
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "ansi": CLEAN.encode("cp1252"),
    "formatted": CLEAN.replace("1200", '"1,200"').replace("1.125", "112.5%"),
}


@pytest.mark.parametrize("form", SAVED)
def test_tables_as_people_save_them(tree, form):
    assert tree.load({"game/w.csv": SAVED[form]}).table("w") == EXPECTED


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,2", "already on line 2"),
        (",2", "has no id"),
        ("b,1,5", "column 3, which has no name"),
        ('b,"2\nc,3', "never closed"),
        ('b,"1,250"', "could be 1250 or 1.25"),
        ("b,1O", "'1O' is not a number"),
        ("b,#REF!", "the error #REF!"),
        ("b,$5", "currency sign"),
        ("Total,1", "a note or a total"),
        ("Exported on Monday", "a note or a total"),
    ],
)
def test_doubtful_rows_name_their_line(tree, row, message):
    error = tree.error({"game/w.csv": f"id,n\na,1\n{row}\n"})
    assert error.startswith("game/w.csv, line 3: ")
    assert message in error


def test_bad_headers(tree):
    assert "no header with an `id` column" in tree.error({"game/w.csv": "name,n\na,1"})
    assert "two columns are called 'n'" in tree.error({"game/w.csv": "id,n,N\na,1,2"})


def test_declarations_say_what_a_cell_is(tree):
    declared = {
        "version": Property(type="str"),
        "tags": Property(type="list"),
        "maxHP": Property(type="float"),
        "on": Property(type="bool"),
    }
    data = tree.load(
        {
            "game/w.csv": "id,Version,tags,MAXHP,on,behaviors,stats.a,grid,code,# notes\n"
            '007,1.10,a|2,3,Yes,"x, y",1,"[1, 2]",007,ignored',
            "mod/w.csv": "id,tags.$append\n007,b",
        },
        "mod",
        kinds={"w": Kind(properties=declared)},
    )
    assert data["w", "007"] == {
        "version": "1.10",
        "tags": ("a", 2, "b"),
        "maxHP": 3.0,
        "on": True,
        "behaviors": ("x", "y"),
        "stats": {"a": 1},
        "grid": (1, 2),
        "code": "007",
    }
    assert data.why("w", "007", "maxHP")[0].line == 2


def workbook(rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Table")
    for row in rows:
        sheet.append(row)
    change(sheet)
    book.save(stream := io.BytesIO())
    return {"game/w.xlsx": stream.getvalue()}


def test_a_workbook_reads_like_a_csv(tree):
    rows = [
        [],
        [None, "Weapons"],
        [None, "ID", "Fire Delay", "Price", "Homing", "Name"],
        [None, "gun", 0.25, 1200.0, True, "Café "],
        [None, "Heavy ones"],
        [None, "big", "1.125", None, False, "Café"],
    ]
    rows[3:5] = rows[4], rows[3]
    data = tree.load(workbook(rows, lambda sheet: [sheet.merge_cells(cells) for cells in ("D5:D6", "B4:F4")]))
    assert data.table("w") == EXPECTED
    assert type(data["w", "gun"]["price"]) is int
    assert data.why("w", "big", "homing")[0].line == 6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sheet: sheet.cell(2, 2, "=1+1"), "line 2: the formula in column B has no saved result"),
        (lambda sheet: sheet.cell(2, 2, "#DIV/0!"), "line 2: w/a: n: the spreadsheet left the error #DIV/0!"),
        (lambda sheet: sheet.cell(1_000_000, 16_000, 1), "over the limit of 4,000,000 cells"),
        (lambda sheet: sheet.parent.copy_worksheet(sheet), "name the one to use 'w'"),
    ],
)
def test_workbooks_that_would_be_misread(tree, change, message):
    assert message in tree.error(workbook([["id", "n"], ["a", 1]], change))
