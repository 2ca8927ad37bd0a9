"""One column at a time: what its text becomes under each role."""

from datetime import UTC, date, datetime

import pytest

DAYS = [date(2024, 1, 31), date(2024, 2, 1)]
MONTHS = [date(2024, 1, 1), date(2024, 4, 1)]


def same(got, expected):
    return got == expected and list(map(type, got)) == list(map(type, expected))


@pytest.mark.parametrize("role", ["number", "predictor", "any"])
@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["1", " 2 ", "+3", "-4"], [1, 2, 3, -4]),
        (["1.5", "2", "1e3", ".5"], [1.5, 2.0, 1000.0, 0.5]),
        (["1,5", "2", "1,234"], [1.5, 2.0, 1.234]),
        (["1.234,5", "2.000"], [1234.5, 2000.0]),
        (["1,234.5", "2,000"], [1234.5, 2000.0]),
        (["1,234,567", "2,000"], [1234567, 2000]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["12,34,567.5", "1"], [1234567.5, 1.0]),
        (["1\u00a0234,5", "2 000"], [1234.5, 2000.0]),
        (["1'234.5", "1’000"], [1234.5, 1000.0]),
        (
            ["$1,200.50", "-$3", "$-4", "($5.00)", "$ (6.00)", " $ -   ", "7"],
            [1200.5, -3.0, -4.0, -5.0, -6.0, 0.0, 7.0],
        ),
        (["1.200,50 €", "3 €"], [1200.5, 3.0]),
        (["12%", "12.3 %", "0", "-5%"], [0.12, 0.123, 0.0, -0.05]),
        (["−5", "5-", "\uff11\uff12"], [-5, -5, 12]),
        (["1", "NA", "#N/A", "", "null", "-", "NaN", "#DIV/0!", "None"], [1, *[None] * 8]),
        (["TRUE", "False", "NA"], [True, False, None]),
        (["WAHR", "FALSCH"], [True, False]),
        (["T", "F"], [True, False]),
    ],
)
def test_numbers_and_flags(reader, role, written, expected):
    assert same(reader.column(written, role), expected)


@pytest.mark.parametrize("role", ["predictor", "levels", "key", "any"])
@pytest.mark.parametrize(
    "written",
    [
        ["007", "07", "7"],
        ["12345678901234567890123", "1"],
        ["NA", "DE", "None"],
        ["yes", "no"],
        ["F", "F"],
        ["a1", "b2"],
    ],
)
def test_text_stays_as_written(reader, role, written):
    assert reader.column(written, role) == written


@pytest.mark.parametrize(
    "written",
    [["1.1", "1.10"], ["1E5", "2E3"], ["+49", "49"], ["1", "2", "x"], ["5%", "7%"], ["NA"], ["1.234", "2.345"]],
)
def test_keys_never_merge_and_are_never_refused(reader, written):
    assert reader.column(written, "key") == written


def test_roles_decide_what_text_means(reader):
    assert reader.column(["Yes", "no", "NA", "1"], "flag") == [True, False, None, True]
    assert same(reader.column(["0", "1"], "flag"), [False, True])
    assert same(reader.column(["yes", "no"], "number"), [True, False])
    assert reader.column(["0", "1", "0.0"], "levels") == [0, 1, 0]
    assert reader.column(["007", "12"], "number") == [7, 12]
    assert reader.column(['="007"', '="12"'], "key") == ["007", "12"]
    assert reader("x\nyes\nno\n", "x:number x:levels") == {"x": ["yes", "no"]}
    assert reader.column(["36 months", "60 months"], "predictor") == ["36 months", "60 months"]


def test_listed_missing_values_apply_to_text_numbers_and_dates(reader):
    text = "a,b,c\nNA,-999.0,9999-12-31\nDE,1.5,2024-01-31\n"
    got = reader(text, missing=["NA", -999, "9999-12-31"])
    assert got == {"a": [None, "DE"], "b": [None, 1.5], "c": [None, DAYS[0]]}


@pytest.mark.parametrize(
    ("written", "role", "words"),
    [
        (["1", "2", "12O"], "predictor", ["line 4", "'x'", "'12O'", "missing", "C("]),
        (["1", "2", "none"], "number", ["line 4", "'none'"]),
        (["0", "1", "1", "0", "1", "x", "y"], "predictor", ["line 7", "1 more row"]),
        (["1.234", "2.345"], "number", ["line 2", "'1.234'", "`decimal`"]),
        (["5", "1,234"], "predictor", ["line 3", "`decimal`"]),
        (["1.5", "2.5", "3,5"], "number", ["line 4", "'3,5'", "decimal mark"]),
        (["12%", "13"], "number", ["line 3", "unit"]),
        (["$1", "€2"], "predictor", ["line 3", "unit"]),
        (["1.5 kg", "2 kg"], "predictor", ["line 2", "unit"]),
        (["10²", "1"], "number", ["line 2"]),
        (["yes", "maybe"], "flag", ["line 3", "'maybe'"]),
        (["0", "2"], "flag", ["line 3", "'2'"]),
        (["01/01/2024", "01/02/2024"], "time", ["line 3", "01 February 2024", "02 January 2024", "`date_format`"]),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "time", ["line 4", "'01/15/2024'"]),
        (["2024-01-31", "2024-02-30"], "time", ["line 3", "'2024-02-30'"]),
        (["2024-01-31", "2024-02-01", "02/02/2024"], "time", ["line 4"]),
        (["2024-01-31T10:00Z", "2024-01-31T11:00"], "time", ["line 3"]),
        (["24-01-05", "24-01-06"], "time", ["`date_format`"]),
        (["45322", "45323"], "time", ["`date_format`", "excel"]),
        (["spring", "summer"], "time", ["line 2", "`date_format`"]),
        (["North", "North", "north"], "predictor", ["line 4", "'north'", "'North'", "`letter_case`"]),
        (["Yes", "yes", "yes"], "levels", ["line 2", "`letter_case`"]),
        (["ACT", "ACT", "ACT."], "by", ["line 4", "full stop"]),
        (["New York", "New York", "New  York"], "by", ["line 4", "spaces"]),
        (["North", "north"], "by", ["`letter_case`"]),
    ],
)
def test_refusals_name_the_place_and_the_fix(reader, written, role, words):
    message = reader.refusal(written, role)
    assert [word for word in ["data.csv", *words] if word not in message] == [], message


def test_options_settle_what_is_ambiguous(reader):
    assert reader.column(["1.234"], "number", decimal=",") == [1234]
    assert reader.column(["1.234"], "number", decimal=".") == [1.234]
    assert reader.column(["01/02/2024"], "time", date_format="%d/%m/%Y") == [DAYS[1]]
    assert reader.column(["2/1/24 10:30"], "time", date_format="%m/%d/%Y") == [datetime(2024, 2, 1, 10, 30)]
    assert reader.column(["2024-02-01"], "time", date_format="%d/%m/%Y") == [DAYS[1]]
    assert reader.column(["31012024"], "time", date_format="%d%m%Y") == [DAYS[0]]
    assert reader.column(["45322", "45323"], "time", date_format="excel") == DAYS
    assert reader.column(["45322.5"], "time", date_format="excel") == [datetime(2024, 1, 31, 12)]
    assert reader.column(["45322"], "time", date_format="number") == [45322]
    assert reader.column(["a", "A", "a"], "levels", letter_case="merge") == ["a"] * 3
    assert reader.column(["a", "A"], "levels", letter_case="distinct") == ["a", "A"]
    assert reader.column(["aB1", "Ab1"], "key") == ["aB1", "Ab1"]
    assert "line 3" in reader.refusal(["01/02/2024", "01/13/2024"], "time", date_format="%d/%m/%Y")
    assert "date_format" in reader.refusal(["2024 10"], "time", date_format="%Y %H")


def test_the_rest_of_the_file_settles_the_mark(reader):
    assert reader("x;unused\n1.234;0,5\n", "x:number") == {"x": [1234]}
    assert reader("x;unused\n1.234;0.5\n", "x:number") == {"x": [1.234]}
    assert reader('x,y\n1.234,"1,234"\n', "x:number y:number") == {"x": [1.234], "y": [1234]}
    assert "`decimal`" in reader.refusal("x;day\n1.234;01.2024\n", "x:number")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["2024-01-31", "2024-02-01"], DAYS),
        (["2024/1/31", "2024/2/1"], DAYS),
        (["31/01/2024", "01/02/2024"], DAYS),
        (["1/31/24", "2/1/24"], DAYS),
        (["31.01.2024", "1.2.2024"], DAYS),
        (["31-Jan-24", "01-Feb-24"], DAYS),
        (["31JAN2024", "01FEB2024"], DAYS),
        (["Wednesday, January 31st, 2024", "Thu, Feb 1, 2024"], DAYS),
        (["2024年1月31日", "2024年2月1日"], DAYS),
        (["20240131", "20240201"], DAYS),
        (["2024-01-31 00:00:00", "2024-02-01 00:00:00"], DAYS),
        (["2024-01-31T00:00:00+01:00", "2024-02-01T00:00:00+02:00"], DAYS),
        (["2024-01", "2024-04"], MONTHS),
        (["202401", "202404"], MONTHS),
        (["Jan-24", "Apr-24"], MONTHS),
        (["January 2024", "April 2024"], MONTHS),
        (["01/2024", "04/2024"], MONTHS),
        (["2024M01", "2024M04"], MONTHS),
        (["2024Q1", "Q2 2024"], MONTHS),
        (["2024-W01", "2024-W14"], MONTHS),
        (["1/13/49", "NA"], [date(1949, 1, 13), None]),
        (["2023", "2024"], [2023, 2024]),
        (["1.0", "2.0"], [1, 2]),
        (
            ["1/31/2024", "1/31/2024 12:05 AM", "1/31/2024 1:05:09 pm"],
            [datetime(2024, 1, 31, *at) for at in [(0,), (0, 5), (13, 5, 9)]],
        ),
        (["2024-01-31T10:00:00.25"], [datetime(2024, 1, 31, 10, 0, 0, 250_000)]),
        (
            ["2024-01-31T10:00:00-03:30", "2024-01-31 10:00Z"],
            [datetime(2024, 1, 31, *at, tzinfo=UTC) for at in [(13, 30), (10,)]],
        ),
    ],
)
def test_times(reader, written, expected):
    assert same(reader.column(written, "time"), expected)


def test_times_with_an_offset_are_shown_in_the_named_zone(reader):
    assert reader.column(["2024-01-31T10:00Z"], "time", timezone="Europe/Berlin")[0].hour == 11


def test_the_account_says_how_columns_were_read(reader):
    text = "Sales\n\na;b;c;d\n1,5;5%;31.01.2024;01/02/2024\nn/a;6%;01.02.2024;01/03/2024\n"
    notes = " ".join(reader.reading(text).provenance.notes)
    for words in ["semicolons", "line 3", "decimal comma", "'n/a'", "fractions", "day, month, year", "'d' was kept"]:
        assert words in notes
