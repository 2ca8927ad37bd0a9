"""Lost rows raise one alarm over all series, and closures and shared shocks do not."""

import os
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

DAY, SHOP, PAST = pl.col("day"), pl.col("shop"), 182
FIRST = date(2024, 1, 1)
OPTIONS = {"kind": "forecast", "time": "t", "value": "y", "by": "shop", "every": "day", "aggregate": "sum", "folds": 0}
NEW = DAY >= PAST


def sales(random, days, shops=40, shock=0.1, holidays=0.0, sundays=True):
    """Small counts, of which no one series shows a loss, under shocks that linger and that all share."""
    day = np.arange(days)
    shared = np.convolve(random.normal(0, shock * 0.7, days + 9), 0.7 ** np.arange(10), "valid")
    is_open = (random.random(days) >= holidays) & (sundays | (day % 7 != 6))
    counts = random.poisson(random.uniform(0.3, 4, (shops, 1)) * np.exp(shared + 0.3 * (day % 7 == 5)) * is_open)
    shop, day = np.nonzero(counts)
    times = pl.date_range(FIRST, FIRST + timedelta(days), eager=True).gather(day)
    return pl.DataFrame({"shop": shop, "day": day, "t": times, "y": counts[shop, day] * 9.5})


@pytest.mark.parametrize("sundays", [True, False])
@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda rows: rows.filter(~DAY.is_between(PAST + 1, PAST + 5)), "no rows at all for 5 of the"),
        (lambda rows: rows.filter(~(NEW & (SHOP < 8))), "8 of 40 series stopped at once"),
        (lambda rows: rows.with_columns(y=pl.col("y") * (1 - 0.5 * NEW)), "below the previous run's forecasts"),
    ],
)
def test_lost_data_raises_one_alarm(run_on, alarms, spoil, said, sundays):
    rows = sales(np.random.default_rng(1), PAST + 14, shock=0.05, sundays=sundays)
    first = run_on(rows.filter(~NEW), fit=OPTIONS)
    assert alarms(run_on(rows, first, fit=OPTIONS)).is_empty()
    ((group, message),) = alarms(run_on(spoil(rows), first, fit=OPTIONS))["group", "message"].rows()
    assert group is None
    assert said in message


def test_a_lone_series_that_lost_days_alarms(run_on, alarms):
    rows, options = sales(np.random.default_rng(1), PAST + 14), OPTIONS | {"by": []}
    first = run_on(rows.filter(~NEW), fit=options)
    found = alarms(run_on(rows.filter(~DAY.is_between(PAST + 1, PAST + 5)), first, fit=options))
    assert "no rows at all for 5 of the 14 new steps" in found["message"].item()


def test_one_lost_month_alarms(run_on, alarms):
    months = pl.DataFrame({"t": pl.date_range(FIRST, date(2027, 12, 1), "1mo", eager=True)}).with_row_index("month")
    rows = months.join(pl.DataFrame({"shop": range(5)}), how="cross")
    rows, options = (
        rows.with_columns(y=np.random.default_rng(1).gamma(3, size=rows.height)),
        OPTIONS | {"every": "month"},
    )
    first = run_on(rows.filter(pl.col("month") < 45), fit=options)
    found = alarms(run_on(rows.filter(pl.col("month") != 46), first, fit=options))
    assert "no rows at all for 1 of the 3 new steps" in found["message"].item()


@pytest.mark.parametrize("every", [1, 7, 14])
@pytest.mark.parametrize("setting", [{"shock": 0.25}, {"holidays": 0.03, "sundays": False}])
def test_shared_shocks_and_closures_rarely_alarm(run_on, alarms, setting, every):
    random, raised = np.random.default_rng(every), []
    for _ in range(int(os.environ.get("SIMULATED_SHOPS", "1"))):
        rows, run = sales(random, PAST + 10 * every, **setting), None
        for end in range(PAST, PAST + 11 * every, every):
            run = run_on(rows.filter(DAY.lt(end)), run, fit=OPTIONS)
            raised += [alarms(run).height > 0] * (end > PAST)
    print(f"{setting}, every {every} days: {sum(raised)} of {len(raised)} runs alarmed")
    assert sum(raised) <= max(1, 0.05 * len(raised))
