"""How often the checks alarm on simulated data.

Each fit is one group of a batch, and is judged as if it stood alone: by its raw p-value, adjusted across checks only.
"""

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import plumbstat
from plumbstat.analyses import checks

FITS = 200


@pytest.fixture(autouse=True)
def _each_group_alone(monkeypatch):
    monkeypatch.setattr(checks, "false_discovery", lambda p_values, families: p_values.copy())


def alarm_rates(columns, call=plumbstat.regress, **options):
    fits, rows = columns["y"].shape
    frame = pl.DataFrame({name: values.ravel() for name, values in columns.items()})
    frame = frame.with_columns(fit=np.repeat(np.arange(fits), rows), t=np.tile(np.arange(rows), fits))
    result = call(frame, **{"formula": "y ~ x + z", "by": "fit", "time": "t", **options})
    raised = result.checks.filter(pl.col("verdict").is_in(["warn", "fail"]))
    rates = dict.fromkeys(result.checks["check"], 0.0) | {
        check: count / fits for check, count in raised["check"].value_counts().rows()
    }
    return rates | {"any": raised["fit"].n_unique() / fits}, raised


def draw(rows, errors, fits=FITS):
    rng = np.random.default_rng(rows)
    x, z, noise = rng.normal(size=(3, fits, rows))
    return {"x": x, "z": z, "y": 1 + 2 * x - z / 2 + errors(x=x, z=z, noise=noise, rng=rng)}


@pytest.mark.parametrize("rows", [20, 40, 500])
@pytest.mark.parametrize("time", ["t", None])
def test_clean_fits_rarely_raise_any_alarm(rows, time):
    assert alarm_rates(draw(rows, lambda noise, **_: noise, 500), time=time)[0]["any"] <= 0.05


def test_harmless_departures_in_large_samples_raise_none():
    def errors(x, rng, **_):
        return lfilter([1], [1, -0.03], rng.standard_t(20, x.shape)) * np.exp(0.03 * x) + 0.03 * x**2

    assert alarm_rates(draw(100_000, errors, fits=3))[0]["any"] == 0


def last_fifth(values):
    return np.arange(values.shape[1]) >= 0.8 * values.shape[1]


FAULTS = {
    "curve": ("linearity", lambda x, noise, **_: noise + 0.4 * x**2),
    "curve in the weaker predictor": ("linearity", lambda z, noise, **_: noise + 0.4 * z**2),
    "fan": ("constant_variance", lambda x, noise, **_: noise * np.exp(0.5 * x)),
    "bow tie": ("constant_variance", lambda x, noise, **_: noise * (0.5 + np.abs(x))),
    "carry-over": ("independence", lambda noise, **_: lfilter([1], [1, -0.35], noise)),
    "skew": ("normality", lambda noise, **_: np.exp(noise)),
    "heavy tails": ("normality", lambda noise, rng, **_: rng.standard_t(2.5, noise.shape)),
    "typing slip": ("influence", lambda x, noise, **_: noise + 30 * (x == x.max(axis=1, keepdims=True))),
    "shift": ("holdout_bias", lambda noise, **_: noise + 0.8 * last_fifth(noise)),
    "later noise": ("holdout_drop", lambda noise, **_: noise * (1 + last_fifth(noise))),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_planted_faults_are_found(fault):
    check, errors = FAULTS[fault]
    assert alarm_rates(draw(500, errors))[0][check] >= 0.95


def test_unequal_spread_does_not_pass_for_a_curve_and_robust_errors_settle_it():
    columns = draw(300, FAULTS["fan"][1])
    assert alarm_rates(columns)[0]["linearity"] <= 0.05
    assert alarm_rates(columns, errors="HC3")[0]["constant_variance"] == 0


def test_the_message_says_which_conclusions_robust_errors_change():
    columns = draw(400, lambda z, noise, **_: z / 2 + noise * np.exp(np.abs(z)))
    raised = alarm_rates(columns)[1].filter(pl.col("check") == "constant_variance")
    overturned = raised.filter(pl.col("message").str.contains("the interval of z includes zero"))
    assert overturned.height >= 10
    assert "fail" in overturned["verdict"]


def test_rows_that_share_a_time_are_judged_by_step():
    week = np.tile(np.arange(600) // 20, (FITS, 1))
    assert alarm_rates(draw(600, lambda noise, **_: noise) | {"week": week}, time="week")[0]["any"] <= 0.05
    shocks = draw(600, lambda noise, rng, **_: noise + 0.6 * rng.normal(size=(FITS, 30)).repeat(20, axis=1))
    rates, raised = alarm_rates(shocks | {"week": week}, time="week")
    assert rates["independence"] >= 0.95
    assert "err together" in raised.filter(pl.col("check") == "independence")["message"][0]


def test_a_file_sorted_by_its_target_raises_no_alarm_about_order():
    columns = draw(300, lambda noise, **_: noise)
    order = columns["y"].argsort(axis=1)
    rates, _ = alarm_rates(
        {name: np.take_along_axis(values, order, axis=1) for name, values in columns.items()}, time=None
    )
    assert rates["independence"] == rates["trending"] == 0


def test_trending_series_are_caught_unless_they_are_really_related():
    x, other = np.random.default_rng(0).normal(size=(2, FITS, 104))
    walks = alarm_rates({"x": x.cumsum(axis=1), "y": other.cumsum(axis=1)}, formula="y ~ x")[0]
    assert walks["trending"] + walks["significance"] >= 0.85
    line = np.arange(104) / 10
    assert alarm_rates({"x": line + x, "y": line + other}, formula="y ~ x")[0]["trending"] >= 0.9
    assert alarm_rates({"x": x.cumsum(axis=1), "y": x.cumsum(axis=1) + other}, formula="y ~ x")[0]["trending"] <= 0.02


def test_overlap_leaks_and_gaps_are_named_but_a_polynomial_is_not():
    columns = draw(200, lambda noise, **_: noise, fits=5)
    assert alarm_rates(columns | {"z": columns["x"] + columns["z"] / 20})[0]["collinearity"] == 1
    assert alarm_rates(columns | {"x": columns["x"] + 30}, formula="y ~ x + I(x^2) + z")[0]["collinearity"] == 0
    assert alarm_rates(columns | {"z": columns["y"] * 1.19 + columns["z"] / 50})[0]["leakage"] == 1
    assert alarm_rates(columns | {"z": np.where(columns["z"] > 0.5, np.nan, columns["z"])})[0]["rows_left_out"] == 1
    assert (
        alarm_rates(columns | {"shop": np.tile(np.arange(8), (5, 25))}, errors={"cluster": "shop"})[0]["few_clusters"]
        == 1
    )


def labelled(rows, log_odds):
    rng = np.random.default_rng(rows)
    x, z = rng.normal(size=(2, FITS, rows))
    return {"x": x, "z": z, "y": (log_odds(x, z) + rng.logistic(size=x.shape) > 0).astype(int)}


@pytest.mark.parametrize("rows", [200, 2000])
@pytest.mark.parametrize("split", ["none", {"test": 0.2}])
def test_clean_classifiers_rarely_raise_any_alarm(rows, split):
    assert alarm_rates(labelled(rows, lambda x, z: x - z / 2 - 1), plumbstat.classify, split=split)[0]["any"] <= 0.05


@pytest.mark.parametrize(
    ("check", "rows", "log_odds"),
    [
        ("linearity", 2000, lambda x, z: x + 0.4 * z**2 - 1),
        ("calibration", 2000, lambda x, z: x - 1 + last_fifth(x)),
        ("holdout_drop", 1000, lambda x, z: 2 * x * ~last_fifth(x)),
        ("few_events", 150, lambda x, z: x - 3.3),
        ("leakage", 500, lambda x, z: 40 * x),
    ],
)
def test_faults_planted_in_classifiers_are_found(check, rows, log_odds):
    assert alarm_rates(labelled(rows, log_odds), plumbstat.classify)[0][check] >= 0.95
