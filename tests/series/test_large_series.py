"""What is held at once stays bounded, and that changes no result."""

import threading
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from plumbstat.analyses import decompose
from plumbstat.analyses.driver import analyse
from plumbstat.analyses.series.calendar import STEPS_AT_ONCE
from plumbstat.analyses.workspace import Workspace
from plumbstat.ingest import read
from plumbstat.job.kinds import parse_options
from plumbstat.stats.threads import CORES, in_threads


@pytest.mark.parametrize("aggregate", ["sum", "count", "mean", "min", "last", "median"])
def test_transactions_read_by_block_equal_those_read_whole(tmp_path, random, aggregate):
    times = pl.datetime_range(
        datetime(2023, 1, 1), datetime(2024, 6, 30, 23), "2h", time_zone="Europe/Oslo", eager=True
    )
    lagging = times[250:-200]
    rows = pl.concat([pl.DataFrame({"g": number, "t": own}) for number, own in enumerate((times, lagging))])
    values = np.where(random.random(rows.height) < 0.01, np.nan, random.gamma(3, size=rows.height))
    rows.with_columns(y=values).sample(fraction=1, shuffle=True, seed=0).write_parquet(
        path := tmp_path / "rows.parquet"
    )
    options = parse_options(
        "forecast", {"time": "t", "value": "y", "by": "g", "every": "month", "aggregate": aggregate}
    )
    data = read(path, options.needs).dataset
    whole, parted = analyse(data, options), analyse(data, options, Workspace(tmp_path, most_rows=2000))
    assert whole["metrics"]["n"].to_list() == [18, 16 if aggregate in ("sum", "count") else 18]
    for name in whole.tables:
        assert_frame_equal(whole[name], parted[name], rel_tol=1e-9)


def test_long_series_among_short_ones_do_not_overfill_a_partition():
    firsts = np.where(np.arange(5000) < 50, 0, 99_990)
    times = np.concatenate([firsts, 99_990 + np.arange(5000) % 11, np.arange(0, 100_000, 10)])
    rows = pl.DataFrame({"g": np.concatenate([np.arange(5000)] * 2 + [np.zeros(10_000, int)]), "t": times})
    options = parse_options("decompose", {"time": "t", "by": "g", "every": "1", "aggregate": "count"})
    at_once = decompose.plan(read(rows, options.needs).dataset, options).groups_at_once
    assert STEPS_AT_ONCE / 2 < at_once * 100_000 < 1.2 * STEPS_AT_ONCE


def test_partitions_reuse_their_threads_and_so_their_memory():
    def nested(_):
        return set(in_threads(lambda _: threading.current_thread(), range(3)))

    assert len(set().union(*(threads for _ in range(10) for threads in in_threads(nested, range(8))))) <= CORES
