"""A Parquet file with a giant row group is streamed, and gives the rows that polars reads from it."""

from datetime import UTC, datetime
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from plumbstat.errors import InputError
from plumbstat.ingest import read
from plumbstat.ingest.formats import row_groups
from plumbstat.ingest.written import WrittenInput

FRAME = pl.DataFrame(
    {
        "x": [1.5, None, 2.5, 4.0] * 50,
        "^x$": range(200),
        "a.b": ["north", None, "south", "north"] * 50,
        "grade": pl.Series(["low", "high"] * 100, dtype=pl.Enum(["low", "unused", "high"])),
        "shop": pl.Series(["b", "a"] * 100, dtype=pl.Categorical),
        "at": pl.Series([datetime(2024, 1, 31, tzinfo=UTC)] * 200).dt.convert_time_zone("Europe/Berlin"),
        "money": [Decimal("1.25")] * 200,
    }
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, size in ("SMALL_FILE_BYTES", 0), ("LARGE_GROUP_BYTES", 1000), ("BATCH_BYTES", 2000):
        monkeypatch.setattr(row_groups, name, size)
    for year, rows in (2023, 200), (2024, 3):
        FRAME.head(rows).write_parquet(tmp_path / f"sales/year={year}/a.parquet", mkdir=True)
    (tmp_path / "scratch").mkdir()
    return tmp_path / "sales"


@pytest.mark.parametrize("roles", ["", "year", "^x$:number year"])
def test_a_run_reads_copies_in_small_groups(folder, needs, roles):
    scratch = folder.with_name("scratch")
    streamed = read(folder, needs(roles), block_rows=70, scratch=scratch).dataset
    whole = read(folder, needs(roles)).dataset
    assert_frame_equal(streamed.scan().collect(), whole.scan().collect(), check_column_order=False)
    assert sum(pl.read_parquet(copy).height for copy in scratch.iterdir()) == (0 if roles == "year" else 200)


def test_scoring_streams_the_file(folder):
    frames = [block.frame for block in WrittenInput(folder).blocks([], ["x"], as_text=False)]
    assert len(frames) > 2
    assert_frame_equal(pl.concat(frames), pl.read_parquet(folder), check_column_order=False)


def test_damage_is_told_in_our_words(folder, needs):
    path = folder / "year=2023/a.parquet"
    path.write_bytes(b"PAR1" + bytes(300) + path.read_bytes()[304:])
    with pytest.raises(InputError, match="cannot be read"):
        read(path, needs(""), scratch=folder.with_name("scratch"))
