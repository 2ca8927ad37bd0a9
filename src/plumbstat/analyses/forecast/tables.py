"""Forecast and backtest a batch of series, and turn the results into tables."""

import numpy as np
import polars as pl

from plumbstat.analyses.groups import GROUP
from plumbstat.analyses.series.batches import Tables, period_columns
from plumbstat.analyses.series.clock import align
from plumbstat.analyses.series.panel import Panel
from plumbstat.job.forecast import Forecast
from plumbstat.stats.arrays import Floats, ratio
from plumbstat.stats.series.backtests import Backtests, backtest, evidence, naive_periods, scores, seasonal_naive
from plumbstat.stats.series.forecasting import METHODS, forecast
from plumbstat.stats.series.periods import fitting_twice


def forecast_batch(real: Panel, options: Forecast, horizon: int) -> Tables:
    aligned = align(real)
    panel, (times, places) = aligned.panel, aligned.ahead(horizon)
    series, candidates, given = panel.series, panel.candidate_periods(options), options.period is not None
    made = forecast(series, candidates, given, max(horizon, int(places.max()) + 1), options.level)
    bands = np.take_along_axis(made.bands, places[None], axis=2) if aligned.follows_clock.any() else made.bands
    lags = naive_periods(series.sizes, candidates, made.periods)
    naive, scale = seasonal_naive(series, lags, horizon)
    tests = backtest(series, candidates, given, made.periods, horizon, options.level, options.folds)
    forecasts = {
        GROUP: np.repeat(panel.groups.astype(np.uint32), horizon),
        "time": times,
        "steps_ahead": np.tile(np.arange(1, horizon + 1), series.count),
    }
    mean, naive_mean = bands[0].mean(axis=1), naive.mean(axis=1)
    spikes = np.zeros(len(series.values), bool)
    spikes[made.spikes] = True
    metrics = {
        "method": pl.Series(METHODS).gather(made.method),
        "n_backtests": np.bincount(tests.series, minlength=series.count),
        "mase_scale": scale,
        "naive_period": lags,
        "forecast_mean": mean,
        "forecast_change": ratio(mean - naive_mean, naive_mean),
        "n_outliers": series.tally(spikes),
        "cycle": panel.expected_periods(options),
        "ends_in_spike": spikes[series.offsets[1:] - 1],
    }
    fitting = fitting_twice(candidates, series.sizes)
    metrics |= scores(tests, tests.series, series.count) | evidence(tests, series.offsets, spikes, options.level)
    return {
        "forecasts": pl.DataFrame(forecasts | _band_columns(bands.reshape(3, -1))),
        "metrics": pl.DataFrame(real.series_table() | period_columns(panel, made.periods, fitting, options) | metrics),
        "history": pl.DataFrame(real.steps_table() | {"outlier": spikes[aligned.places] & aligned.shown}),
        **_backtest_tables(panel, tests),
    }


def _band_columns(bands: Floats) -> dict[str, Floats]:
    return dict(zip(("forecast", "low", "high"), bands, strict=True))


def _backtest_tables(panel: Panel, tests: Backtests) -> Tables:
    groups, starts = panel.groups[tests.series], panel.series.offsets[tests.series] + tests.known
    fold, ahead = np.nonzero(tests.within)
    folds = {
        GROUP: groups,
        "backtest": tests.number,
        "last_time": panel.times.forward_fill().gather(starts - 1),
        "n": (~np.isnan(tests.actual)).sum(axis=1),
        "method": pl.Series(METHODS).gather(tests.method),
    }
    steps = {
        GROUP: groups[fold],
        "backtest": tests.number[fold],
        "time": panel.times.gather(starts[fold] + ahead),
        "steps_ahead": ahead + 1,
        "actual": tests.actual[tests.within],
        "naive_forecast": tests.naive[tests.within],
    }
    return {
        "backtests": pl.DataFrame(folds | scores(tests, np.arange(len(groups)), len(groups))),
        # An hour that the clocks skipped has no time.
        "backtest_forecasts": pl.DataFrame(steps | _band_columns(tests.bands[:, tests.within])).drop_nulls("time"),
    }
