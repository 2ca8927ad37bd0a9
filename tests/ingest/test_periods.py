"""The names of periods in a column of times."""

from datetime import date, datetime

import polars as pl
import pytest

from plumbstat import InputError
from plumbstat.ingest import read
from plumbstat.job.base import Need, Role

QUARTERS = [date(2023, 10, 1), date(2024, 1, 1)]
WEEKS = [date(2023, 12, 25), date(2024, 1, 1)]
PERIODS = {
    "Oct2023|Jan2024": QUARTERS,
    "Oct '23|Jan '24": QUARTERS,
    "2023_10|2024_01": QUARTERS,
    "Q4-23|Q1-24": QUARTERS,
    "4Q23|1Q24": QUARTERS,
    "4Q2023|1Q2024": QUARTERS,
    "2023 Qtr4|2024 Qtr1": QUARTERS,
    "2023-H2|2024-H1": [date(2023, 7, 1), date(2024, 1, 1)],
    "W52 2023|W01 2024": WEEKS,
    "202352|202401": WEEKS,
    "200013|200014": [200013, 200014],
    "2023123123|2024010100": [datetime(2023, 12, 31, 23), datetime(2024, 1, 1)],
    "20231231235959|20240101000000": [datetime(2023, 12, 31, 23, 59, 59), datetime(2024, 1, 1)],
    "FY2023|FY2024": [2023, 2024],
    "1999/00|2000/01": [1999, 2000],
    "2010-11|2011-12": [2010, 2011],
    "2011-11|2011-12": [date(2011, 11, 1), date(2011, 12, 1)],
}


def times(folder, written):
    (folder / "times.csv").write_text("t,y\n" + "".join(f"{time},1\n" for time in written.split("|")))
    reading = read(folder / "times.csv", lambda _: [Need("t", Role.TIME, "time")])
    return reading.dataset.scan().collect()["t"].to_list()


@pytest.mark.parametrize(("written", "expected"), PERIODS.items())
def test_a_period_is_read_as_its_start(tmp_path, written, expected):
    assert times(tmp_path, written) == expected


def test_a_week_that_its_year_lacks_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"'202353'.*no ISO week"):
        times(tmp_path, "202352|202353|202401")


def test_days_without_a_year_are_not_taken_for_years(tmp_path):
    with pytest.raises(InputError, match="not a date"):
        times(tmp_path, "|".join(f"Jan {day:02}" for day in range(1, 32)))


def test_weeks_are_known_though_the_first_block_crosses_no_year(reader, tmp_path):
    pl.DataFrame({"week": [202350, 202351, 202352, 202401]}).write_parquet(tmp_path / "a.parquet")
    assert reader(tmp_path / "a.parquet", "week:time", block_rows=2)["week"][-1] == date(2024, 1, 1)
