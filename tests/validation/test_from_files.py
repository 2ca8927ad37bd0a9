"""Expectations on a file as it was saved, where the reader's choice of a type must not decide the verdict."""

from pathlib import Path

import polars as pl
import pytest

from plumbstat.ingest import read
from plumbstat.ingest.validation import validate
from plumbstat.job.file import Job
from plumbstat.records.dataset import ROW

DAYS = ["31/01/2024", "1/2/2024", "NA", "13/02/2024"]
VALUES = "expect_column_values_to_"


@pytest.fixture(params=["csv", "parquet"])
def run(request, tmp_path):
    """Validate columns of text, from a CSV file that is loaded or from Parquet that stays on disk in blocks."""

    def run(columns, rule, analysis=None, **keys):
        path, frame = tmp_path / f"data.{request.param}", pl.DataFrame(columns).with_row_index("n")
        getattr(frame, f"write_{request.param}")(path)
        analyses = {"a": analysis or {"kind": "describe", "columns": "n"}}
        job = Job.model_validate({"name": "a", "data": path, "expect": [rule], "analyses": analyses, **keys})
        result = validate(read(job.data, job.needs, block_rows=3).dataset, job, Path())
        found = result.tables["validation"].collect().row(-1, named=True)
        return found | {"failing": result.tables["failing_rows"].select("row", "value").collect().rows()}, result

    return run


@pytest.mark.parametrize(
    ("rule", "checked", "failing"),
    [
        ({"type": f"{VALUES}match_regex", "regex": r"^\d\d/\d\d/"}, 3, [1]),
        ({"type": f"{VALUES}match_strftime_format", "strftime_format": "%m/%d/%Y"}, 3, [0, 3]),
        ({"type": "expect_column_value_lengths_to_equal", "value": 10, "row_condition": "day > 2024-01-31"}, 2, [1]),
    ],
)
def test_patterns_judge_dates_as_they_were_written(run, rule, checked, failing):
    found, _ = run({"day": DAYS}, rule | {"column": "day"}, {"kind": "forecast", "time": "day", "value": "n"})
    assert (found["rows_checked"], found["failing"]) == (checked, [(row, DAYS[row]) for row in failing])


def test_spellings_reach_neither_the_analyses_nor_the_dropped_rows(run):
    rule = {"type": f"{VALUES}match_regex", "column": "day", "regex": r"^\d\d/", "on_failure": "drop"}
    _, result = run({"day": DAYS}, rule, {"kind": "forecast", "time": "day", "value": "n"}, max_dropped=1)
    assert set(result.dataset.scan().collect().columns) == {ROW, "n", "day"}
    assert result.tables["dropped"].collect().columns == ["row", "reason", "n", "day"]


@pytest.mark.parametrize(
    ("values", "condition"),
    [
        (["9", "10", "8", "11"], "key > 9"),
        (["no", "yes", "no", "Yes"], "key"),
        (["0", "1", "0", "1"], "key == true"),
        (["2024-01-31", "2024-02-01 10:00", "2024-01-31 23:00", "2024-03-01"], "key > 2024-01-31"),
    ],
)
def test_a_condition_reads_its_column_as_what_it_is_compared_with(run, values, condition):
    rule = {"type": f"{VALUES}be_null", "column": "n", "row_condition": condition}
    assert {row for row, _ in run({"key": values}, rule)[0]["failing"]} == {1, 3}


def test_a_condition_does_not_order_numbers_as_text(run):
    rule = {"type": f"{VALUES}not_be_null", "column": "n", "row_condition": "key > 9"}
    assert "needs numbers in 'key'" in run({"key": ["9", "10", "8", "many"]}, rule)[0]["message"]
