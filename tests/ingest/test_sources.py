"""Formats other than CSV, tables in memory, several files, and the account of what was read."""

import hashlib
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from pydantic import ValidationError

from plumbstat.errors import InputError
from plumbstat.ingest import check_columns
from plumbstat.job.data import DataSource
from plumbstat.records.dataset import ROW

TABLE = {
    "day": [date(2024, 1, 31), date(2024, 2, 1), None],
    "store": ["007", None, "NA"],
    "price": [1 / 3, 1.234, None],
    "units": [1, None, 3],
    "open": [True, False, None],
}
FRAME = pl.DataFrame(TABLE)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return path


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", "write_csv"),
        ("a.parquet", "write_parquet"),
        ("no suffix", "write_parquet"),
        ("a.arrow", "write_ipc"),
        ("a.arrows", "write_ipc_stream"),
        ("a.jsonl", "write_ndjson"),
        ("a.json", "write_json"),
        ("a.xlsx", "write_excel"),
    ],
)
def test_every_format_gives_the_same_table(reader, tmp_path, name, write):
    getattr(FRAME, write)(tmp_path / name)
    frame = reader.frame(tmp_path / name).drop(ROW)
    assert frame.equals(FRAME)
    assert frame.schema == FRAME.schema


@pytest.mark.parametrize(
    "form", [pl.DataFrame.clone, pl.DataFrame.lazy, pl.DataFrame.to_arrow, lambda f: f.to_arrow().to_reader()]
)
def test_tables_in_memory(reader, form):
    assert reader(form(FRAME)) == TABLE


def test_pandas(reader):
    frame = pd.DataFrame(
        {"mixed": [1, "x", None], "grade": pd.Categorical([10, 2, 10]), 7: [1.5, float("nan"), 2.0]},
        index=pd.period_range("2024-01", periods=3, freq="M", name="month"),
    )
    assert reader(frame, "month:time mixed grade:predictor 7:number") == {
        "month": [datetime(2024, month, 1) for month in (1, 2, 3)],
        "mixed": ["1", "x", None],
        "grade": ["10", "2", "10"],
        "7": [1.5, None, 2.0],
    }


def test_declared_types_are_kept_unless_the_role_needs_another(reader):
    frame = pl.DataFrame(
        {
            "code": ["1", "2"],
            "text": ["1.5", "NA"],
            "day": ["31/01/2024", None],
            "money": [Decimal("1.25"), None],
            "nan": [float("nan"), 1.0],
            "flag": [1, 0],
            "long": pl.Series([10**20, 1], dtype=pl.Int128),
        }
    )
    got = reader.frame(frame, "code:predictor text:predictor day:time money:number nan flag:flag long:key")
    assert got.row(0) == ("1", 1.5, date(2024, 1, 31), 1.25, None, True, "1" + "0" * 20, 0)
    assert got.dtypes[3:6] == [pl.Float64, pl.Float64, pl.Boolean]
    assert "row 2 " in reader.refusal(pl.DataFrame({"x": ["1", "2", "12O"]}), "x:predictor")
    cased = pl.DataFrame({"x": ["aa", "Aa"]}, {"x": pl.Categorical})
    assert "letter_case" in reader.refusal(cased, "x:levels")
    assert reader(cased, "x:levels", letter_case="distinct") == {"x": ["aa", "Aa"]}
    assert reader(pl.DataFrame({"x": [-999, 1], "y": ["?", "a"]}), missing=[-999, "?"]) == {
        "x": [None, 1],
        "y": [None, "a"],
    }
    assert "tuple cannot be read" in reader.refusal((1, 2))


def test_a_sheet_as_people_keep_it(reader, tmp_path):
    rows = [["Sales"], [], [None, "day", " price ", "id"], [None, date(2024, 1, 31), 1.234, "007"], []]
    rows += [[None, "2024-02-01", "n/a", 12], [None, date(2024, 2, 2), "2.5", 13], [None, "Total", 3.734]]
    path = workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Data=rows)
    days = [date(2024, 1, 31), date(2024, 2, 1), date(2024, 2, 2)]
    assert reader(path) == {"day": days, "price": [1.234, None, 2.5], "id": ["007", "12", "13"]}


def test_a_stored_number_beside_typed_decimal_commas_is_not_read_as_thousands(reader, tmp_path):
    path = workbook(tmp_path / "a.xlsx", Data=[["x", "y"], [1.234, 1], ["2,5", 2], ["3,75", 3]])
    assert "decimal mark" in reader.refusal(path, "x:number")
    assert reader(path, "x:number", decimal=",") == {"x": [1.234, 2.5, 3.75]}


def test_sheets_are_chosen_and_named(reader, tmp_path):
    late = [["x", "y"], *[[at, at] for at in range(1500)], ["oops", 1]]
    path = workbook(tmp_path / "a.xlsx", North=[["x", "y"], [1, 2], [3, 4]], South=late)
    assert "'North' and 'South'" in reader.refusal(path)
    assert reader(path, "x", sheet="North") == {"x": [1, 3]}
    assert "Did you mean 'North'?" in reader.refusal(path, sheet="nort")
    assert "sheet 'South', row 1,502, column 'x': 'oops'" in reader.refusal(path, "x:number", sheet="South")


def test_a_merged_label_belongs_to_each_of_its_rows(reader, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["city", "x"])
        sheet.merge_range("A2:A3", "Oslo")
        sheet.write_column(1, 1, [1, 2])
    assert reader(tmp_path / "a.xlsx") == {"city": ["Oslo", "Oslo"], "x": [1, 2]}


def test_json_keys_and_types_may_show_late(reader):
    text = '{"x": 1}\n\n{"x": NaN, "y": "a"}\n{"x": 2.5, "y": 3}\n'
    assert reader(text, name="a.jsonl") == {"x": [1.0, None, 2.5], "y": [None, "a", "3"]}


def test_several_files_are_one_table(reader, tmp_path):
    folder = tmp_path / "sales [eu]"
    folder.mkdir()
    (folder / "part2.csv").write_text("day,x,extra\n01/02/2024,1.234,a\n")
    (folder / "part10.csv").write_text("x;day\n1,234;13/02/2024\n2,5;14/02/2024\n")
    (folder / "part11.csv").write_text("x,day\n")
    (folder / "README.md").write_text("Sales")
    expected = {"day": [date(2024, 2, day) for day in (1, 13, 14)], "x": [1.234, 1.234, 2.5]}
    assert reader(folder, "day:time x:number") == reader(folder / "*.csv", "day:time x:number") == expected
    assert "part10.csv has no column 'extra'" in reader.refusal(folder, "extra")
    (folder / "part12.csv").write_text("x,day\n1,\noops,\n")
    assert "part12.csv, line 3" in reader.refusal(folder, "x:number")
    assert "No file matches" in reader.refusal(folder / "*.tsv")
    assert "Did you mean 'part2.csv'?" in reader.refusal(folder / "part2.cvs")


def test_folders_of_parquet(reader, tmp_path):
    pl.DataFrame({"year": [2023, 2024], "x": [1, 2]}).write_parquet(tmp_path / "parts", partition_by="year")
    assert reader(tmp_path / "parts") == {"year": [2023, 2024], "x": [1, 2]}
    pl.DataFrame({"x": ["a"]}).write_parquet(tmp_path / "parts" / "odd.parquet")
    assert "text in" in reader.refusal(tmp_path / "parts", "x")


def test_the_account_of_a_file(reader):
    text = "x,y\n1,a\n2,b\n3,c\n"
    account = reader.reading(text, "x y", filter="x > 1").provenance
    assert (account.inputs[0].bytes, account.inputs[0].sha256) == (len(text), hashlib.sha256(text.encode()).hexdigest())
    assert (account.rows_read, account.rows_filtered, account.columns) == (3, 1, {"x": "integer", "y": "text"})
    assert type(account).model_validate_json(account.model_dump_json()) == account


def test_names_are_checked_without_reading_rows(tmp_path, needs):
    (tmp_path / "a.csv").write_text("price,y\n1,2\n3,4\nbroken\n")
    assert len(check_columns(tmp_path / "a.csv", needs("price:number"))) == 1
    with pytest.raises(InputError, match=r"filter: .* Did you mean 'price'"):
        check_columns({"path": tmp_path / "a.csv", "filter": "prise > 1"}, needs("y"))


def test_a_source_is_dated_and_anchored():
    source = DataSource.model_validate("in/{as_of:%Y-%m}/{as_of}_{other}.csv").resolved(
        Path("/jobs"), datetime(2024, 2, 1)
    )
    assert source.path == "/jobs/in/2024-02/2024-02-01_{other}.csv"


@pytest.mark.parametrize("condition", ["day < {as_of}", "day < '{as_of:%Y-%m}-01'", "units < {as_of:%m}"])
def test_the_runs_date_in_a_filter_needs_no_quotes(reader, tmp_path, condition):
    FRAME.write_csv(tmp_path / "a.csv")
    source = DataSource(path="a.csv", filter=condition).resolved(tmp_path, datetime(2024, 2, 1))
    assert reader(source, "store") == {"store": ["007"]}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"path": "{as_of.year}.csv"},
        {"path": "postgresql://u:p@host/db"},
        {"query": "SELECT 1"},
        {"query": "SELECT 1", "url_env": "postgresql://u:p@host/db"},
        *(
            {"path": "a.csv", key: "nonsense"}
            for key in ("separator", "decimal", "date_format", "encoding", "timezone")
        ),
    ],
)
def test_bad_sources(options):
    with pytest.raises(ValidationError):
        DataSource.model_validate(options)


def test_a_bad_option_in_python_is_told_as_in_a_job(reader):
    assert reader.refusal(FRAME, decimel=",") == "data.decimel: there is no such option. Did you mean 'decimal'?"
    assert "data.header_line: this must be at least 1" in reader.refusal(FRAME, header_line=0)


def test_reading_imports_nothing_heavy(tmp_path):
    FRAME.write_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.csv").write_text("x;Größe, m\n1,5;2,5\n")
    script = (
        "import sys; from plumbstat.ingest import read; from plumbstat.job.base import Need, Role\n"
        "for name in ('a.csv', 'a.parquet'): read(name, lambda names: [Need(n, Role.ANY, '') for n in names])\n"
        "assert not {'pandas', 'prefect', 'great_expectations', 'sqlalchemy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
