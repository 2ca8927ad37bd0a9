"""The choices of period and model, the outliers and the checks, on seeded simulations."""

from datetime import datetime
from importlib.resources import files

import numpy as np
import polars as pl
import pytest

from plumbstat import decompose


def many(data, **options):
    return decompose(data, time="t", value="y", by="g", **options)


def alarms(result):
    return result.checks.filter(pl.col("verdict").is_in(["warn", "fail"]))


@pytest.mark.parametrize("options", [{}, {"robust": True}, {"method": "classical"}])
def test_clean_series_rarely_alarm_on_their_own(stack, seasonal, random, options):
    """Each is judged alone, since a batch asks for more evidence."""
    shapes = [(36, 12, "1mo"), (120, 12, "1mo"), (40, 4, "1q"), (140, 7, "1d")] * 30
    results = [many(stack([seasonal(n, period)], step), **options) for n, period, step in shapes]
    assert np.mean([alarms(result).height > 0 for result in results]) <= 0.05


@pytest.mark.parametrize("kind", ["normal", "counts", "lumpy", "noise that shrinks in logs"])
def test_clean_series_rarely_have_outliers(stack, seasonal, random, kind):
    wave = np.sin(2 * np.pi * np.arange(120) / 12)
    make = {
        "normal": lambda: seasonal(120),
        "counts": lambda: random.poisson(3 + wave),
        "lumpy": lambda: (random.random(120) < 0.15) * random.gamma(3, 10, 120),
        "noise that shrinks in logs": lambda: (100 + 2 * np.arange(120)) * (1 + wave / 5) + random.normal(0, 3, 120),
    }[kind]
    result = many(stack([make() for _ in range(500)]), robust=True)
    assert (result.metrics["n_outliers"] > 0).mean() <= 0.02
    assert alarms(result)["g"].n_unique() <= 5


@pytest.mark.parametrize("size", [12, -60, 1e6])
@pytest.mark.parametrize("options", [{}, {"robust": True}, {"method": "classical"}])
def test_an_outlier_is_flagged_without_its_echoes_and_decides_nothing(stack, seasonal, size, options):
    result = many(stack([seasonal() + size * (np.arange(96) == 40)]), **options)
    assert result.components["outlier"].arg_true().to_list() == [40]
    assert result.metrics.select("period", "model").row(0) == (12, "additive")
    assert alarms(result)["check"].to_list() == ([] if "robust" in options else ["outliers"])


def test_faults_are_found(stack, seasonal, random):
    t = np.arange(120)
    lingering = [np.convolve(random.normal(size=140), 0.8 ** np.arange(21), "valid") for _ in range(50)]
    faults = {
        "remainder_structure": [seasonal(120, noise=0) + 4 * noise for noise in lingering],
        "seasonal_drift": [seasonal(120) + t / 12 * np.cos(2 * np.pi * t / 12) for _ in range(50)],
        "history": [seasonal(30) for _ in range(50)],
    }
    for check, arrays in faults.items():
        assert alarms(many(stack(arrays))).filter(check=check).height >= 45


def test_a_slight_remainder_matters_only_if_it_is_a_cycle(stack, seasonal, random):
    lingering = [seasonal(120, noise=0) + np.convolve(random.normal(size=140), 0.8 ** np.arange(21), "valid")]
    result = many(stack([*lingering, seasonal(120) + 1.5 * np.sin(2 * np.pi * np.arange(120) / 7)]))
    assert (result.checks.filter(check="remainder_structure")["p_adjusted"] < 0.001).all()
    (series, message), *others = alarms(result)["g", "message"].rows()
    assert (series, others) == (1, [])
    assert "period: [7, 12]" in message


@pytest.mark.parametrize("values", [np.full(60, 0.1), np.zeros(60), 0.3 * np.arange(60), 5 + np.arange(60) % 12 / 7])
@pytest.mark.parametrize("method", ["stl", "classical"])
def test_data_without_noise_raises_no_alarm(stack, values, method):
    result = many(stack([values]), method=method)
    assert alarms(result).is_empty()
    assert result.metrics.select("period", "n_outliers").row(0) == (12 if values[0] == 5 else None, 0)


def test_a_series_without_a_season_gets_a_trend(stack, random):
    result = many(stack([random.normal(size=120).cumsum() for _ in range(300)]))
    assert result.metrics["period"].is_null().mean() > 0.95
    assert not result.components["trend"].has_nulls()


@pytest.mark.parametrize("period", [3, 7, 12, 24, 52])
def test_the_periodogram_finds_a_period_that_the_calendar_lacks(random, period):
    values = np.tile(random.normal(0, 4, period), 8) + random.normal(size=8 * period)
    metrics = decompose(pl.DataFrame({"t": range(len(values)), "y": values}), time="t", value="y").metrics
    assert metrics["period"].item() == period
    assert "periodogram" in metrics["period_reason"].item()


def test_hourly_data_gets_a_daily_and_a_weekly_cycle(random):
    hours = pl.datetime_range(datetime(2024, 1, 3, 5), datetime(2024, 3, 1), "1h", eager=True)
    daily, weekly = 10 * np.cos(2 * np.pi * (hours.dt.hour().to_numpy() - 14) / 24), -6.0 * (hours.dt.weekday() > 5)
    result = decompose(
        pl.DataFrame({"t": hours, "y": daily + weekly + random.normal(size=len(hours))}), time="t", value="y"
    )
    assert result.metrics.select("period", "second_period").row(0) == (24, 168)
    day, week = (result.seasonal_indices.filter(period=period)["seasonal_index"] for period in (24, 168))
    assert abs(day.arg_max() - 14) <= 1
    assert week[120:].mean() - week[:120].mean() == pytest.approx(-6, abs=0.7)


def test_the_model_follows_the_swings(stack, random):
    t = np.arange(60)
    level, wave = 100 + 2 * t, np.sin(2 * np.pi * t / 12)
    shapes = [level + 20 * wave, level * (1 + wave / 5), level * (1 + wave / 5) - 120]
    models = many(stack([shape + random.normal(0, 3, 60) for shape in shapes for _ in range(50)])).metrics["model"]
    assert (models == "multiplicative").to_numpy().reshape(3, 50).mean(axis=1) == pytest.approx([0, 1, 0], abs=0.04)


def test_a_slow_drift_matters_only_to_a_fixed_season(air):
    assert alarms(decompose(air, time="t", value="y")).is_empty()
    for options in ({"method": "classical"}, {"model": "additive"}):
        assert "seasonal_drift" in alarms(decompose(air, time="t", value="y", **options))["check"]


def test_rare_sales_show_the_opening_hours(stack, random):
    open_hours = np.isin(np.arange(8000) % 24, range(9, 17))
    sales = [random.poisson(0.1 * open_hours) * random.gamma(2, 10, 8000) for _ in range(10)]
    assert many(stack(sales, "1d").with_columns(t=pl.col("t").rank("dense"))).metrics["period"].to_list() == [24] * 10


def test_a_season_that_drifts_raises_one_alarm(stack, seasonal):
    t = np.arange(120)
    result = many(stack([seasonal(120) + t / 6 * np.cos(2 * np.pi * t / 12) for _ in range(20)]), method="classical")
    assert alarms(result)["check"].to_list() == ["seasonal_drift"] * 20
    assert result.checks.filter(check="remainder_structure")["message"].str.contains("seasonal_drift").all()


def test_few_real_series_are_said_to_have_structure():
    data = files("plumbstat.data") / "retail.csv"
    result = decompose(data, time="month", value="turnover", by=["state", "industry"])
    assert alarms(result).filter(check="remainder_structure").height <= 11


@pytest.mark.parametrize(("usual", "odd", "flagged"), [(1, 0, 0), (5, 6, 0), (5, 50, 3), (9.99, 0, 3), (0.5, 0.7, 3)])
def test_a_series_that_hardly_varies_gets_sane_scores(stack, usual, odd, flagged):
    result = many(stack([np.where(np.isin(np.arange(200), [20, 93, 197]), odd, usual)], "1d"))
    assert result.metrics["n_outliers"].item() == flagged
    assert result.components["outlier_score"].abs().max() < 15


@pytest.mark.parametrize(("size", "raised"), [(1, set()), (10, {"seasonal_drift", "outliers"})])
def test_a_timetable_alarms_only_if_its_fit_is_off_by_a_whole_unit(stack, size, raised):
    day = np.arange(280)
    usual = 6 - (day % 7 == 5)
    new_sundays, holiday = usual - (day % 7 == 6) * (day > 140), usual - 3 * (day == 100)
    result = many(stack([size * new_sundays, size * holiday], "1d"))
    assert set(alarms(result)["check"]) == raised
    assert result.components.filter(g=1)["outlier"].arg_true().to_list() == [100]
