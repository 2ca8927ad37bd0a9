"""Forecasts, their fallbacks and their backtests."""

import numpy as np
import polars as pl
import pytest

from plumbstat import InputError, forecast


def many(data, **options):
    return forecast(data, time="t", value="y", by="g", **({"horizon": 12} | options))


def alarms(result):
    return result.checks.filter(pl.col("verdict").is_in(["warn", "fail"]))


def test_air_passengers_is_forecast_well(air):
    made = forecast(air.head(132), time="t", value="y").forecasts
    assert ((made["forecast"] / air["y"].tail(12) - 1).abs().mean()) < 0.05


@pytest.mark.parametrize("level", [0.8, 0.95])
@pytest.mark.parametrize("wander", [0, 2])
def test_intervals_cover_what_follows(stack, seasonal, random, level, wander):
    arrays = np.array([seasonal(96, noise=2) + wander * random.normal(size=96).cumsum() for _ in range(400)])
    result = many(stack(arrays[:, :84]), level=level)
    actual = pl.Series(arrays[:, 84:].ravel())
    assert actual.is_between(result.forecasts["low"], result.forecasts["high"]).mean() == pytest.approx(
        level, abs=0.6 * (1 - level)
    )
    assert result.metrics["mase"].mean() < 0.85 * result.metrics["naive_mase"].mean()
    assert alarms(result)["g"].n_unique() <= 8


def test_a_line_with_a_season_is_continued(stack):
    values = 50 + 2 * np.arange(72) + np.tile([9, 3, -4, 0, 7, -9, 1, 2, -6, 5, -3, -5], 6)
    np.testing.assert_allclose(many(stack([values[:60]])).forecasts["forecast"], values[60:], rtol=1e-3)


def test_a_backtest_is_the_forecast_from_earlier_data_alone(stack, seasonal):
    values = seasonal(100)
    values[[30, 86, 87]] = np.nan
    data = stack([values])
    result = many(data)
    assert result.backtests.height == 3
    for fold in result.backtests.iter_rows(named=True):
        again = many(data.filter(pl.col("t") <= fold["last_time"]))
        steps = result.backtest_forecasts.filter(backtest=fold["backtest"])
        columns = ["forecast", "low", "high"]
        np.testing.assert_allclose(steps[columns], again.forecasts[columns])
        error = steps["forecast"] - steps["actual"]
        assert fold["mase"] == pytest.approx(error.abs().mean() / again.metrics["mase_scale"].item())
        assert fold["bias"] == pytest.approx(error.mean())
        assert fold["coverage"] == pytest.approx(steps["actual"].is_between(steps["low"], steps["high"]).mean())


def test_the_naive_forecast_and_the_scale_of_mase(air):
    result, values = forecast(air, time="t", value="y", folds=1), air["y"].to_numpy()
    assert result.metrics["mase_scale"].item() == pytest.approx(np.abs(values[12:] - values[:-12]).mean())
    assert result.backtest_forecasts["naive_forecast"].to_list() == values[120:132].tolist()
    naive = np.abs(values[132:] - values[120:132]).mean() / np.abs(values[12:132] - values[:120]).mean()
    assert result.metrics["naive_mase"].item() == pytest.approx(naive)


def test_each_kind_of_series_gets_its_fallback(stack, seasonal, random):
    cases = [
        ("constant", np.full(60, 7), 7),
        ("constant", np.zeros(60), 0),
        ("naive", [3, 9, 5], 5),
        ("discontinued", np.append(seasonal(48), np.zeros(12)), 0),
        ("intermittent", np.bincount([2, 7, 8, 15, 21, 24, 33, 37, 44, 46, 53, 57], minlength=60) * 5, 1),
        ("combined", np.append(np.zeros(45), random.normal(50, 1, 15)), 50),
    ]
    metrics = many(stack([values for _, values, _ in cases]), horizon=60).metrics
    assert metrics["method"].to_list() == [method for method, _, _ in cases]
    assert metrics["forecast_mean"].to_list() == pytest.approx([mean for _, _, mean in cases], rel=0.3)


def test_a_given_period_with_less_than_two_cycles_repeats_the_last(stack, seasonal):
    values = seasonal(18)
    result = many(stack([values]), period=12)
    assert result.metrics["method"].item() == "seasonal naive"
    assert result.forecasts["forecast"].to_list() == values[-12:].tolist()
    assert alarms(result)["check"].to_list() == ["history"]


def test_intermittent_demand_is_unbiased_and_covered(stack, random):
    sales = (random.random((200, 228)) < 0.2) * random.poisson(4, (200, 228))
    made = many(stack(sales[:, :200], "1d"), horizon=28).forecasts
    assert made["forecast"].mean() == pytest.approx(0.8, rel=0.05)
    assert (sales[:, 200:].ravel() <= made["high"].to_numpy()).mean() == pytest.approx(0.95, abs=0.02)


def test_a_shop_that_is_shut_on_sundays_sells_nothing_then(stack, random):
    result = many(stack([np.tile([9, 8, 9, 10, 14, 0, 0], 20) * random.normal(1, 0.1, 140)], "1d"), horizon=7)
    assert result.metrics["method"].item() == "combined"
    assert result.forecasts["high"].to_list()[5:] == [0, 0]


def test_only_a_series_that_was_negative_gets_negative_forecasts(stack, random):
    falling = np.linspace(100, 2, 50) + random.random(50)
    lowest = many(stack([falling, falling - 10])).forecasts.group_by("g", maintain_order=True).min()
    assert lowest["low"][0] >= 0 > lowest["forecast"][1]


def test_a_series_that_stopped_before_the_others_is_skipped_or_flagged(stack, seasonal):
    groups = many(stack([seasonal(60), seasonal(60), seasonal(60), seasonal(40)])).groups
    assert groups["reason"].str.contains("discontinued").to_list() == [None, None, None, True]
    ragged = many(stack([seasonal(60), seasonal(55), seasonal(40)]))
    assert alarms(ragged).select("g", "check").rows() == [(2, "up_to_date")]


def test_the_checks_find_forecasts_that_went_wrong(stack, seasonal):
    result = many(stack([seasonal(96) - 3 * np.maximum(np.arange(96) - 82, 0)]), folds=1)
    assert set(alarms(result)["check"]) == {"bias"}
    assert result.checks.filter(check="coverage")["message"].str.contains("bias check").any()


def test_one_value_is_too_few(air):
    with pytest.raises(InputError, match="a forecast needs 2"):
        forecast(air.head(1), time="t", value="y")


@pytest.mark.parametrize("place", [30, 66, 71])
@pytest.mark.parametrize("size", [-100, 9999])
def test_a_spike_is_passed_over_and_named(stack, seasonal, place, size):
    values = seasonal(72)
    result = many(stack([values, values + size * (np.arange(72) == place)]))
    np.testing.assert_allclose(*result.forecasts["forecast"].to_numpy().reshape(2, -1), rtol=0.02)
    assert result.history.filter(g=1)["outlier"].arg_true().to_list() == [place]
    assert alarms(result)["check"].to_list() == ["latest_value" if size > 0 else "last_step"] * (place == 71)


def test_no_backtest_stands_in_for_a_season_that_it_could_not_have_learned(stack, seasonal):
    metrics = many(stack([seasonal(24), seasonal(26)])).metrics
    assert metrics.select("period", "n_backtests").rows() == [(12, 0), (12, 1)]


def test_a_new_level_is_followed(stack, seasonal):
    result = many(stack([seasonal(72) + 40 * (np.arange(72) >= 68)]))
    assert result.metrics["n_outliers"].item() == 0
    assert result.metrics["forecast_mean"].item() > 150


def test_intervals_allow_for_growth_that_comes_in_runs(stack, random):
    growth = [np.convolve(random.normal(size=108), 0.9 ** np.arange(61), "valid") for _ in range(300)]
    paths = 500 + np.cumsum(growth, axis=1)
    result = forecast(stack(list(paths[:, :40]), "1q"), time="t", value="y", by="g", horizon=8, folds=0).forecasts
    covered = pl.Series(paths[:, 40:].ravel()).is_between(result["low"], result["high"]).mean()
    assert covered >= 0.93


def test_promoted_goods_are_forecast_at_their_mean(stack, random):
    shape = (200, 100)
    sales = random.lognormal(4, 0.25, shape) * np.where(random.random(shape) < 0.15, random.uniform(3, 12, shape), 1)
    result = many(stack(sales, "1w"))
    assert result.forecasts["forecast"].mean() == pytest.approx(sales.mean(), rel=0.08)
    assert "total_bias" not in alarms(result)["check"]


def test_a_step_up_is_not_taken_for_skew(stack, random):
    result = many(stack([random.normal(1, 0.02, 60) * np.repeat([10, 1000], 30)]), horizon=1)
    assert result.forecasts["forecast"].item() == pytest.approx(1000, rel=0.1)


@pytest.mark.parametrize(("change", "said"), [(1.5, "too low"), (0.7, "too high"), (1, None)])
def test_a_bias_that_only_the_total_shows_raises_an_alarm(stack, random, change, said):
    sales = random.gamma(3, 10, (400, 60)) * np.where(np.arange(60) < 48, 1, change)
    found = alarms(many(stack(sales), folds=1)).filter(check="total_bias")
    if said:
        assert found.height > 200
        assert found["message"].str.contains(said).all()
    else:
        assert found.is_empty()


def test_a_surprise_that_all_series_share_is_no_bias(stack, random):
    sales = random.gamma(20, 5, (200, 60)) * np.where(np.isin(np.arange(60), [9, 20, 31, 40, 50, 52, 55]), 3, 1)
    check = many(stack(sales), folds=1, period="none").checks.filter(check="total_bias")
    assert check["effect"][0] < -0.1
    assert set(check["verdict"]) == {"pass"}


def test_history_singles_out_only_series_that_are_shorter_than_the_rest(stack, random):
    def warned(sizes, **options):
        result = many(stack([random.normal(50, 5, size) for size in sizes], "1w"), **options)
        return result.checks.filter(check="history", verdict="warn")["g"].to_list()

    assert warned([52, 51, 50, 8]) == [3]
    assert warned([120, 119, 118, 52]) == [3]
    assert warned([52, 52], period=52) == [0, 1]
    assert warned([52]) == [0]


@pytest.mark.parametrize("size", [1, 12.5])
@pytest.mark.parametrize("zeros", [[-19, -14, -12, -7, -5], [-20, -17, -11, -8, -2]])
def test_a_steady_series_with_recent_zeros_gets_an_interval(stack, size, zeros):
    values = np.full(273, size)
    values[zeros] = 0
    result = many(stack([values], "1d"), horizon=14)
    assert result.metrics["n_outliers"].item() == 0
    assert (result.forecasts["high"] - result.forecasts["low"]).min() > 0.25 * size


def test_timetables_and_prices_are_repeated_and_noisy_counts_are_not(stack, random):
    changes = random.choice([-1, 0, 1], (100, 40, 7), p=[0.04, 0.92, 0.04])
    arrays = np.abs(random.integers(2, 9, (100, 1, 1)) + changes.cumsum(axis=1)).reshape(100, -1)
    result = many(stack(arrays[:, :-14], "1d"), horizon=14)
    assert result.metrics["mase"].mean() <= 1.05 * result.metrics["naive_mase"].mean()
    assert (
        pl.Series(arrays[:, -14:].ravel()).is_between(result.forecasts["low"], result.forecasts["high"]).mean() > 0.85
    )
    price = many(stack([np.repeat([9.99, 10.49, 9.49, 10.99], [70, 60, 47, 3])], "1d"))
    assert price.forecasts["forecast"].to_list() == pytest.approx([10.99] * 12)
    noisy = [*random.poisson([[0.1], [0.7], [3]] * 30, (90, 200)), *random.binomial(1, 0.8, (90, 200))]
    repeated = many(stack(noisy, "1d"), folds=0).metrics["method"] == "repeating"
    assert not repeated[:90].any()
    assert repeated[90:].mean() < 0.15
