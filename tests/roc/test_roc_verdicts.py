"""Seeded simulations of roc's intervals and checks, a trial to a group; and its report."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, ndtri

import plumbstat


def binormal(auc, positives, negatives, trials=1):
    y = np.tile(np.arange(positives + negatives) < positives, trials)
    s = np.random.default_rng(0).normal(size=len(y)) + np.sqrt(2) * ndtri(auc) * y
    return pl.DataFrame({"trial": np.arange(trials).repeat(positives + negatives), "y": y, "s": s})


def probabilities(rows, centre, trials=1, shift=0.0, stretch=1.0):
    rng = np.random.default_rng(0)
    spread = rng.normal(size=rows * trials)
    y = rng.random(len(spread)) < expit(centre + spread)
    return pl.DataFrame(
        {"trial": np.arange(trials).repeat(rows), "y": y, "s": expit(centre + shift + stretch * spread)}
    )


def roc(data, **options):
    return plumbstat.roc(data, label="y", **{"scores": "s", "by": "trial"} | options)


def alarms(data, **options):
    return dict(
        roc(data, **options).checks.filter(pl.col("verdict").is_in(["warn", "fail"]))["check", "message"].rows()
    )


@pytest.mark.parametrize("auc", [0.6, 0.75, 0.9])
@pytest.mark.parametrize("negatives", [100, 900])
def test_the_auc_interval_covers_with_100_events(auc, negatives):
    metrics = roc(binormal(auc, 100, negatives, trials=4000)).metrics
    coverage = ((metrics["auc_low"] <= auc) & (auc <= metrics["auc_high"])).mean()
    print(f"AUC {auc}, {negatives} negatives: coverage {coverage:.1%}")
    assert 0.93 <= coverage <= 0.97


@pytest.mark.parametrize(("rows", "centre"), [(50, 0), (300, -2), (300, -5), (2000, -4)])
def test_true_probabilities_seldom_look_miscalibrated(rows, centre):
    p_values = roc(probabilities(rows, centre, trials=1000)).checks.filter(check="calibration")["p_value"]
    print(f"{rows} rows about {centre}: {(p_values <= 0.02).mean():.1%} at 2%")
    assert (p_values <= 0.02).mean() <= 0.03


@pytest.mark.parametrize("fault", [{"shift": 0.5}, {"stretch": 2}, {"stretch": 0.4}])
def test_miscalibration_is_found(fault):
    assert list(alarms(probabilities(3000, -2, **fault))) == ["calibration"]


def test_a_gap_too_small_to_matter_passes_however_certain():
    check = roc(probabilities(1_000_000, -2, shift=0.04)).checks.filter(check="calibration")
    assert check["p_value"][0] < 1e-6
    assert check["verdict"][0] == "pass"


def test_an_inverted_score_is_reported_as_it_is():
    data = binormal(0.25, 100, 300)
    assert roc(data).metrics["auc"][0] < 0.3
    assert "direction: low" in alarms(data)["inverted"]
    assert not alarms(data, direction="low")
    assert "direction: high" in alarms(binormal(0.75, 100, 300), direction="low")["inverted"]


def test_chance_is_not_called_inverted():
    assert list(alarms(binormal(0.5, 25, 25, trials=2000))) == ["discrimination"]


def test_thin_data_and_a_threshold_off_the_scale_warn():
    data = binormal(0.9, 100, 100)
    assert "few_events" in alarms(binormal(0.9, 8, 100))
    assert "flags no row" in alarms(data, threshold=600)["threshold"]
    assert list(alarms(data.with_columns(s=pl.when(pl.int_range(200) % 4 > 0).then("s")))) == ["missing_scores"]


def test_the_report_says_what_the_threshold_means(tmp_path):
    data = pl.DataFrame({"y": ["cat"] * 50 + ["dog"] * 50, "s": [0.1] * 44 + [0.9] * 6 + [0.1] * 2 + [0.9] * 48})
    result = roc(data, by=[], positive="cat", direction="low", probabilities=True)
    page = result.report(tmp_path / "report.html").read_text()
    assert "s is 0.1 or less: of 100 cases where y is cat, 88 are caught; of 100 where it is dog, 4 are flagged" in page
    for part in ("Youden", "ROC curve", "Precision and recall", "Cumulative gains", "44 caught", "Mean probability"):
        assert part in page


@pytest.mark.parametrize("trials", [1, 2, 3000])
def test_the_report_copes_with_useless_scores_and_stays_small(tmp_path, trials):
    data = binormal(0.8, 10, 30, trials).with_columns(flat=0.5, partial=pl.when("y").then("s"))
    page = roc(data, scores=["partial", "flat", "s"]).report(tmp_path / "report.html").read_text()
    assert "AUC of s" in page
    assert len(page) < 1_000_000


def test_an_inverted_probability_raises_one_alarm():
    assert list(alarms(probabilities(2000, -1, stretch=-1))) == ["inverted"]


def test_a_check_that_stands_down_names_the_cause_and_keeps_its_figures():
    data = probabilities(2000, -1).with_columns(turned=1 - pl.col("s"), flat=0.9)
    checks = roc(data, scores=["s", "turned", "flat"]).checks.filter(check="calibration")
    assert checks["verdict"].to_list() == ["pass", "skipped", "warn"]
    assert "inverted" in checks["message"][1]
    assert checks["effect"][1] > 0.1


def test_every_group_below_chance_gets_one_alarm_however_thin_its_evidence():
    checks = roc(binormal(0.3, 30, 30, trials=300)).checks.filter(pl.col("verdict").is_in(["warn", "fail"]))
    assert checks["trial"].to_list() == list(range(300))
    assert set(checks["check"]) == {"inverted", "discrimination"}
