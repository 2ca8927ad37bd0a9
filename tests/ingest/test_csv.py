"""The shape of a CSV file: its header, its rows and its bytes."""

import gzip
from datetime import date, datetime

import pytest

from plumbstat.ingest.formats import delimited
from plumbstat.records.dataset import ROW

TABLE = {"name": ["a", "b", "c"], "x": [1, 2, 4]}
ROWS = "a,1\nb,2\nc,4\n"
LONG = "".join(f"{at},{at}.5,{at},true\n" for at in range(3000))


@pytest.mark.parametrize(
    "text",
    [
        "name,x\n" + ROWS,
        "\ufeffname,x\r\n" + ROWS.replace("\n", "\r\n"),
        "name,x\r" + ROWS.replace("\n", "\r"),
        "name,x\na,1\rb,2\r\nc,4",
        "\n\nSales, by name\n\nname,x\n" + ROWS,
        "Sales,\n,\nname,x\n" + ROWS,
        "Exported:,2024-01-31\nBy,Anna\n\nname,x\n" + ROWS,
        "# a comment\nname,x\n" + ROWS,
        "sep=|\nname|x\n" + ROWS.replace(",", "|"),
        " name , x \n a , 1 \n\n  \nb,2\n,\nc,4\n\n",
        'name, x\n"a", "1"\n "b" ,2\nc,4\n',
        "name,x\n,[m2]\n" + ROWS,
        "name,x,\n" + ROWS,
        "name,x\n" + ROWS.replace("\n", ",\n"),
        ",name,x\n0,a,1\n1,b,2\n2,c,4\n",
        "name,x\n" + ROWS + "Total,7\n",
    ],
)
def test_forms_of_one_table(reader, text):
    frame = reader.frame(text)
    assert frame.to_dict(as_series=False) == TABLE | {ROW: [0, 1, 2]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("packed", [False, True])
def test_encodings_even_if_they_show_late(reader, encoding, packed):
    raw = ("city,x\n" + "Bern,1\n" * 20_000 + "Köln,2 €\n").encode(encoding)
    got = reader(gzip.compress(raw) if packed else raw, name="data.csv" + ".gz" * packed)
    assert (got["city"][-1], got["x"][-1], len(got["x"])) == ("Köln", 2, 20_001)


def test_odd_but_sound_files(reader):
    assert reader("city\nŁódź\n".encode("cp1250"), encoding="cp1250") == {"city": ["Łódź"]}
    assert reader("x\n1,5\n\n2,5\n\n") == {"x": [1.5, None, 2.5]}
    assert reader("a, EUR;b, kg\n3,5;1,2\n4,5;2,2\n") == {"a, EUR": [3.5, 4.5], "b, kg": [1.2, 2.2]}
    assert reader("x y\n1 2\n3   4\n") == {"x": [1, 3], "y": [2, 4]}
    assert reader("country,2020,2021\nA,1,2\nB,3,4\n") == {"country": ["A", "B"], "2020": [1, 3], "2021": [2, 4]}
    assert reader(",x\n2024-01-31,1\n") == {"column_1": [date(2024, 1, 31)], "x": [1]}
    assert reader('x,size\n1,5" disk\n2,a\n3,8" disk\n', "x") == {"x": [1, 2, 3]}
    assert reader('"unit\nprice",note\n1,"two\nlines, ""quoted"""\n') == {
        "unit price": [1],
        "note": ['two\nlines, "quoted"'],
    }
    assert reader("*,^a$,a\n1,2,3\n", "* ^a$") == {"*": [1], "^a$": [2]}
    assert reader("a,b\nNA,NA\nNA,NA\n1,2\n") == {"a": [None, None, 1], "b": [None, None, 2]}
    assert reader("x,y\n1,2\n", name="a[1].CSV") == {"x": [1], "y": [2]}


@pytest.mark.parametrize("roles", ["", "a:predictor b:number c:predictor d", "a:predictor"])
@pytest.mark.parametrize(
    ("last", "expected"), [("0.5", 0.5), ("007", "007"), ("NA", None), ('"1,234.5"', 1234.5), ("9" * 20, "9" * 20)]
)
def test_a_type_that_shows_late(reader, roles, last, expected):
    assert reader(f"a,b,c,d\n{LONG}{last},1,1,false\n", roles)["a"][-1] == expected


def test_a_spelling_of_dates_that_shows_late(reader):
    days = "day,n\n" + "2024-01-31,1\n" * 300
    for last, expected in ("NA", None), ('""', None), ("2024-02-01 06:00", datetime(2024, 2, 1, 6)):
        assert reader(f"{days}{last},1\n", "day:time")["day"][-1] == expected
    for last in "24-02-01", "2024-02-30":
        assert "line 302" in reader.refusal(f"{days}{last},1\n", "day:time")


@pytest.mark.parametrize("roles", ["", "a"])
@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("1,2\n", "has 2 values, and the header has 4"),
        ("1,2,3,true,5\n", "has 5 values"),
        ("1,2,3,true,\n1,2,3\n", "has 5 values"),
        ("1,2,3\n1,2,3,true,5\n", "has 3 values"),
        ('1,2,3,"tr', "quote"),
        ('1,2,3,"tr\n1,2,3,true\n1,2,3,"x\n', "quote"),
    ],
)
def test_broken_rows_are_refused_by_line(reader, roles, rows, words):
    message = reader.refusal(f"title\n\na,b,c,d\n{LONG}{rows}", roles)
    assert "line 3,004" in message
    assert words in message


def test_lines_are_counted_past_blank_rows_and_quoted_line_ends(reader):
    assert "line 7," in reader.refusal('title\nx,note\n1,"a\nb"\n\n2,c\noops,d\n', "x:number")


def test_only_used_columns_can_cause_a_refusal(reader):
    text = "x,y,y,day\n1,1,a,01/02/2024\n2,oops,A,01/03/2024\n"
    assert reader(text, "x:number") == {"x": [1, 2]}
    assert "2 columns named 'y'" in reader.refusal(text, "y")
    assert "option: " in (message := reader.refusal(text, "dya"))
    assert "Did you mean 'day'?" in message


def test_rows_under_the_table(reader):
    assert "footer_rows" in reader.refusal(f"name,x\n{ROWS}Source: us\n")
    assert reader(f"name,x\n{ROWS}\nSource: us\n", footer_rows=1) == TABLE
    assert reader(f"name,x\n{ROWS}Total,7\nSource: us\n", "x", footer_rows=1) == {"x": TABLE["x"]}
    assert "footer_rows" in reader.refusal(f"name,x\n{ROWS}Total,5\n")
    assert "footer_rows" in reader.refusal(f"name,x\n{ROWS}Average,2.33\n")
    assert reader(f"name,x\n{ROWS}Total,7\n", footer_rows=0)["x"] == [1, 2, 4, 7]
    assert reader("name,x\na,1\nTotal,1\na,2\nTotal,4\n")["x"] == [1, 1, 2, 4]
    assert reader(f"name,x\n{ROWS}d,1\ne,2\n,10\n")["x"] == [1, 2, 4, 1, 2]
    assert reader("p,q\nr,s\nname,x\n" + ROWS, header_line=3) == TABLE


@pytest.mark.parametrize(
    ("content", "name", "words"),
    [
        (b"", "data.csv", "empty"),
        (b'y,"x\n1,2\n', "data.csv", "quote"),
        (b"\n \n", "data.csv", "empty"),
        (bytes(range(256)) * 9, "data.csv", "data.csv"),
        (gzip.compress(b"x\n" + b"1\n" * 999)[:-9], "data.csv.gz", "complete"),
        (b"PAR1 cut off", "data.parquet", "complete"),
        (b"PK\3\4 cut off", "data.xlsx", "workbook"),
        (b'{"x": 1}\n{"x"', "data.jsonl", "line 2"),
        (b",".join(b"c%d" % at for at in range(20_001)), "data.csv", "limit is 20,000"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_unreadable_files(reader, content, name, words):
    assert words in reader.refusal(content, "x", name=name)


@pytest.mark.parametrize("roles", ["", "b"])
def test_a_well_formed_file_stays_with_polars(reader, monkeypatch, roles):
    monkeypatch.delattr(delimited, "parse_carefully")
    monkeypatch.delattr(delimited, "decoded")
    text = "title\n\na,b,c,d\n\n" + LONG + '"1",2.5,"x,\n""y""",\n\n'
    assert len(reader(text.replace("\n", "\r\n"), roles)["b"]) == 3001
