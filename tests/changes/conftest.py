from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from plumbstat.analyses.changes import compare_runs
from plumbstat.analyses.driver import analyse
from plumbstat.job.kinds import options_of
from plumbstat.records.dataset import ROW, Dataset
from plumbstat.records.run import RunRecord, StoredRun


def one_run(frame, previous=None, block_rows=None, **analyses):
    """A run as the flow makes it, without Prefect or a folder."""
    numbered = frame.with_row_index(ROW)
    data = Dataset.of(numbered)
    results = {name: analyse(data, options_of(options)) for name, options in analyses.items()}
    if block_rows:
        data = replace(data, blocks=tuple(block.lazy() for block in numbered.iter_slices(block_rows)))
    now = datetime.now(UTC)
    job = {"analyses": analyses}
    record = RunRecord(name="job", id=now.isoformat(), as_of=now, started=now, job_file="job.yaml", job=job)
    run = StoredRun(Path(), record, {}, results)
    return replace(run, tables=compare_runs(run, data, previous))


def one_week(random, week, rows=200, shift=0.0, week_effect=0.0, errors="normal", shops=3):
    """Sales are 20 + 2 spend - price + 1.5 in the north, with errors whose standard deviation is 1."""
    spend, price = random.normal(5, 2, rows), random.lognormal(1, 0.4, rows)
    region = random.choice(["north", "south", "west"], rows, p=[0.5, 0.3, 0.2])
    noise = {
        "normal": lambda: random.normal(size=rows),
        "long_tailed": lambda: random.standard_t(4, rows) / np.sqrt(2),
        "skewed": lambda: random.exponential(size=rows) - 1,
    }[errors]()
    lift = shift + week_effect * random.normal()
    return pl.DataFrame(
        {
            "order": np.arange(rows) + week * rows,
            "day": pl.Series([date(2024, 1, 1) + timedelta(weeks=week)]).new_from_index(0, rows),
            "week": np.full(rows, week),
            "shop": np.arange(rows) % shops,
            "spend": spend,
            "price": price,
            "region": region,
            "sales": 20 + 2 * spend - price + 1.5 * (region == "north") + noise + lift,
            "won": (random.logistic(size=rows) < spend - 5.5 + lift).astype(int),
        }
    )


@pytest.fixture(scope="session")
def run_on():
    return one_run


@pytest.fixture(scope="session")
def week():
    return one_week


@pytest.fixture(scope="session")
def alarms():
    return lambda run: run.tables["change_checks"].filter(verdict="warn").collect()
