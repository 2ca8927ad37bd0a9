"""A step that the data covers only in part is left out where the dates show it, and alarms where they don't."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from plumbstat import InputError, decompose, forecast

T = pl.col("t")
MONTHLY = {"every": "month", "aggregate": "sum"}


@pytest.fixture
def daily(random):
    def make(last=date(2024, 8, 15), first=date(2021, 1, 1)):
        days = pl.date_range(first, last, eager=True)
        return pl.DataFrame({"t": days, "y": random.normal(100, 10, len(days))})

    return make


def summed(rows, step, dated):
    return rows.group_by(step=T.dt.truncate(step)).agg(dated, pl.sum("y"))


def run(data, kind=decompose, **options):
    return kind(data, time="t", value="y", **options)


def warned(result):
    return result.checks.filter(verdict="warn")


@pytest.mark.parametrize(
    ("step", "last", "kept"),
    [
        ("1mo", date(2024, 8, 15), date(2024, 7, 31)),
        ("1mo", date(2024, 8, 30), date(2024, 7, 31)),
        ("1mo", date(2024, 8, 31), date(2024, 8, 31)),
        ("1q", date(2024, 8, 10), date(2024, 6, 30)),
        ("1q", date(2024, 9, 10), date(2024, 6, 30)),
        ("1w", date(2024, 8, 13), date(2024, 8, 11)),
        ("1w", date(2024, 8, 17), date(2024, 8, 11)),
    ],
)
@pytest.mark.parametrize("options", [{}, {"aggregate": "sum"}])
def test_a_sum_to_date_is_told_by_its_date(daily, step, last, kept, options):
    result = run(summed(daily(last), step, T.max()), **options)
    assert result.metrics["last_time"].item() == kept
    assert result.exclusions["reason"].str.contains(f"{last}, is unfinished").to_list() == [True] * (last != kept)


def test_a_first_sum_that_starts_late_is_told_by_its_date(daily):
    data = summed(daily(date(2024, 7, 31), date(2021, 1, 20)), "1mo", T.min())
    assert run(data).metrics.select("first_time", "last_time").row(0) == (date(2021, 2, 1), date(2024, 7, 1))


def test_few_rows_do_not_hide_that_half_of_the_month_is_to_come(daily):
    rows = daily()
    data = pl.concat([rows.sample(130, seed=1), rows.tail(1)])
    assert run(data, **MONTHLY).metrics["last_time"].item() == date(2024, 7, 1)


def test_orders_dated_ahead_do_not_finish_the_month(daily):
    ahead = pl.DataFrame({"t": [date(2024, 8, 31), date(2024, 9, 20)], "y": 5.0})
    result = run(pl.concat([daily(), ahead]), **MONTHLY)
    assert result.metrics["last_time"].item() == date(2024, 7, 1)
    assert result.exclusions["rows"].to_list() == [16, 1]


def test_a_series_that_joins_late_or_lags_loses_that_step_alone(daily):
    end = date(2024, 8, 31)
    parts = [
        daily(end),
        daily(date(2024, 8, 18)),
        daily(end, date(2021, 3, 20)),
        daily(date(2024, 8, 18)).gather_every(25),
        daily(date(2024, 5, 10)),
    ]
    data = pl.concat([part.with_columns(g=number) for number, part in enumerate(parts)])
    metrics = run(data, by="g", **MONTHLY).metrics
    assert metrics["first_time"].dt.month().to_list() == [1, 1, 4, 1, 1]
    assert metrics["last_time"].dt.month().to_list() == [8, 7, 8, 8, 8]


@pytest.mark.parametrize("kind", [decompose, forecast])
@pytest.mark.parametrize("options", [{}, MONTHLY])
@pytest.mark.parametrize(("day", "alarms"), [(15, ["last_step"]), (25, ["last_step"]), (31, [])])
def test_a_month_to_date_that_is_dated_the_first_raises_one_alarm(daily, kind, options, day, alarms):
    data = summed(daily(date(2024, 8, day)), "1mo", T.min())
    assert warned(run(data, kind, **options))["check"].to_list() == alarms


@pytest.mark.parametrize("share", [0.6, 1])
def test_the_total_shows_what_noisy_series_hide(stack, random, share):
    sales = random.gamma(3, 10, (300, 40)) * np.where(np.arange(40) == 39, share, 1)
    found = warned(run(stack(list(sales)), forecast, by="g", folds=0)).filter(check="last_step")
    assert found.height > 200 if share < 1 else found.is_empty()


def test_neither_a_seasonal_dip_nor_series_that_ended_are_a_shortfall(stack, random):
    dips = [random.normal(100, 2, 48) * np.tile([1] * 11 + [0.5], 4)]
    assert "last_step" not in warned(run(stack(dips + [random.normal(1000, 2, 47)] * 3), by="g"))["check"]


def test_a_fall_that_came_a_step_earlier_is_no_shortfall(stack, random):
    values = random.normal(100, 2, 48) - 40 * (np.arange(48) >= 46)
    assert "last_step" not in warned(run(stack([values])))["check"]


@pytest.mark.parametrize(("step", "dated"), [("1mo", T), ("1mo", T.dt.month_end()), ("1w", T)])
@pytest.mark.parametrize(("age", "alarms"), [("0d", ["last_step"]), ("-70d", [])])
def test_a_fall_that_noise_could_explain_alarms_only_in_the_step_of_today(step, dated, age, alarms):
    last = pl.lit(date.today()).dt.offset_by(age).dt.truncate(step)
    times = pl.select(t=pl.date_range(last.dt.offset_by(f"-29{step[1:]}"), last, step)).select(dated)
    data = times.with_columns(y=np.append(np.resize([100, 140, 60, 130, 70, 90, 110], 29), 70))
    assert warned(run(data, forecast, period="none"))["check"].to_list() == alarms


@pytest.mark.parametrize("options", [{}, MONTHLY])
def test_the_job_can_drop_or_keep_the_last_step(daily, options):
    rows = daily()
    months = summed(rows, "1mo", T.min())
    dropped = run(months, forecast, last_step="drop", **options)
    assert dropped.forecasts.equals(run(months.sort("t").head(-1), forecast, **options).forecasts)
    assert dropped.exclusions["rows"].to_list() == [1]
    kept = run(rows if options else months, last_step="keep", **options)
    assert kept.metrics["last_time"].item() == date(2024, 8, 1)
    assert "last_step" not in warned(kept)["check"]


def test_dropping_the_only_step_is_refused(daily):
    with pytest.raises(InputError, match="in a finished step"):
        run(daily(first=date(2024, 8, 1)), last_step="drop", **MONTHLY)


def test_the_first_year_of_the_calendar_has_no_step_before_it(daily):
    data = summed(daily(date(2, 8, 15), date(1, 1, 1)), "1mo", T.min())
    assert "last_step" in warned(run(data))["check"]
