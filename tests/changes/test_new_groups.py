"""Groups that the previous run did not have, and what the first screen says of things untested."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import ndtri
from sklearn.metrics import roc_auc_score

from plumbstat.analyses.changes.figures import levels_of
from plumbstat.report.blocks import Verdict
from plumbstat.report.changes import with_changes
from plumbstat.stats.pooling import pooled

ROC = {"kind": "roc", "label": "late", "scores": ["risk"], "by": "month"}
CLASSIFY = {"kind": "classify", "formula": "late ~ risk", "by": "month"}


@pytest.fixture
def after(run_on):
    def second_run(earlier, latest, rows=2000, analysis=ROC):
        random, months = np.random.default_rng(1), []
        for month, (auc, n) in enumerate([*((auc, 2000) for auc in earlier), (latest, rows)]):
            late = np.arange(n) % 4 == 0
            risk = random.normal(late * np.sqrt(2) * ndtri(auc))
            months.append(pl.DataFrame({"month": f"m{month}", "late": late.astype(int), "risk": (risk - risk.mean())}))
        return run_on(pl.concat(months), run_on(pl.concat(months[:-1]), rank=analysis), rank=analysis), months[-1]

    return second_run


def first_screen(run):
    verdict = with_changes(Verdict("pass", "Fine."), run)
    return " ".join([*verdict.actions, *verdict.findings])


def test_a_fall_in_a_new_month_alarms(after, alarms):
    run, month = after([0.68] * 4, 0.54)
    assert alarms(run).select("check", "group").rows() == [("weaker_ranking", "m4")]
    assert "4 earlier groups pooled" in first_screen(run)
    errors = run.tables["change_errors"].collect()
    assert errors["auc"].item() == pytest.approx(roc_auc_score(month["late"], month["risk"]))
    assert errors["previous_auc"].item() == pytest.approx(0.68, abs=0.02)


@pytest.mark.parametrize(
    ("earlier", "latest"), [([0.68] * 4, 0.68), ([0.55, 0.8, 0.6, 0.78], 0.54), ([0.68] * 2, 0.68)]
)
def test_a_month_within_the_usual_spread_passes(earlier, latest, after):
    said = first_screen(after(earlier, latest)[0])
    assert f"the AUC of risk for m{len(earlier)}" in said.partition("no shift beyond noise")[2]
    assert said.partition("Not tested: ")[2] == ("" if len(earlier) >= 4 else "the outcome for m2.")


def test_what_was_not_tested_is_not_called_steady(after):
    for run, month in ((after([0.68] * 3, 0.68, rows=36)[0], "m3"), (after([0.68], 0.54)[0], "m1")):
        tested, _, untested = first_screen(run).partition("Not tested")
        assert ("AUC" in tested, f"the AUC of risk for {month}" in untested) == (False, True)
    tested, _, untested = first_screen(after([0.68] * 3, 0.68, analysis=CLASSIFY)[0]).partition("Not tested")
    assert ("outcome" in tested, "the AUC for m3" in tested, "what is new in rank" in untested) == (False, True, True)


@pytest.mark.parametrize("split", ["none", {"test": 0.5}])
def test_a_classifier_that_ranks_a_new_month_worse_alarms(split, after, alarms):
    run = after([0.75] * 4, 0.54, analysis=CLASSIFY | {"split": split})[0]
    assert alarms(run).select("check", "group").rows() == [("weaker_ranking", "m4")]


@pytest.mark.parametrize(("share", "expected"), [(0.04, []), (0.09, ["shifted_outcome"]), (0.002, ["shifted_outcome"])])
def test_a_new_month_with_more_or_fewer_positives_alarms(share, expected, run_on, alarms):
    random, month = np.random.default_rng(0), np.arange(24_000) // 3000
    late = random.random(month.size) < np.where(month < 7, 0.04, share)
    rows = pl.DataFrame({"month": month, "late": late, "risk": random.normal(late)})
    run = run_on(rows, run_on(rows.filter(month < 7), rank=ROC), rank=ROC)
    assert alarms(run)["check"].to_list() == expected


def test_a_month_that_had_only_begun_is_still_new(run_on, alarms):
    random, late = np.random.default_rng(0), np.arange(8000) % 4 == 0
    month = np.arange(8000) // 2000
    rows = pl.DataFrame({"month": month, "late": late, "risk": random.normal(late * (month < 3))})
    run = run_on(rows, run_on(rows[:6012], rank=ROC), rank=ROC)
    assert alarms(run).select("check", "group").rows() == [("weaker_ranking", "3")]


def test_larger_errors_in_a_new_week_alarm_and_one_wild_row_does_not(week, run_on, alarms):
    random = np.random.default_rng(0)
    old, new = pl.concat([week(random, number) for number in range(5)]), week(random, 5)
    options = {"kind": "regress", "formula": "sales ~ spend + price + region", "by": "week"}
    first = run_on(old, fit=options)
    for added, expected in ((0, []), (2 * random.normal(size=200), ["5"]), (30.0 * (np.arange(200) == 5), [])):
        run = run_on(pl.concat([old, new.with_columns(pl.col("sales") + added)]), first, fit=options)
        assert alarms(run)["group"].to_list() == expected
    logged = run_on(pl.concat([old, new]), first, fit=options | {"formula": "log(sales) ~ spend + price + region"})
    assert "larger_errors" not in logged.tables["change_checks"].collect()["check"]


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "regress", "formula": "sales ~ spend + price + region", "weights": "weight"},
        {"kind": "classify", "formula": "won ~ spend"},
    ],
)
def test_a_new_week_at_another_level_alarms_unless_its_inputs_explain_it(options, week, run_on, alarms):
    def run(weeks, previous):
        return run_on(pl.concat(weeks).with_columns(weight=1000), previous, fit=options | {"by": "week"})

    random = np.random.default_rng(0)
    old = [week(random, number, rows=2000) for number in range(6)]
    first = run(old, None)
    shifted = alarms(run([*old[1:], week(random, 6, rows=2000, shift=-1)], first))
    assert shifted.select("check", "group").rows() == [("shifted_outcome", "6")]
    assert shifted["effect"].item() == pytest.approx(-1, abs=0.2)
    assert ("puts sales at" in shifted["message"].item()) == (options["kind"] == "regress")
    richer = run([*old, week(random, 6, rows=4000).filter(pl.col("spend") > 4)], first).tables["change_checks"]
    assert richer.filter(check="shifted_outcome").collect()["verdict"].to_list() == ["pass"]


@pytest.mark.parametrize("dtype", [pl.Int64, pl.String, pl.Categorical])
def test_only_the_new_group_is_tested_beside_skipped_ones_whatever_its_keys_type(dtype, week, run_on, alarms):
    random, options = np.random.default_rng(0), {"kind": "regress", "formula": "sales ~ 1", "by": "week"}
    weeks = [week(random, number, rows=1 if number == 1 else 200) for number in range(7)]
    weeks[6] = weeks[6].with_columns(pl.col("sales") * 100)
    old, rows = (pl.concat(each).cast({"week": pl.String}).cast({"week": dtype}) for each in (weeks[:6], weeks[1:]))
    for first in (old, old.cast({"week": pl.String}).cast({"week": pl.Float64})):
        run = run_on(rows, run_on(first, fit=options), fit=options)
        assert alarms(run).select("check", "group").rows() == [("shifted_outcome", "6"), ("larger_errors", "6")]
        assert run.tables["change_checks"].collect().height == 2


def test_a_groups_level_is_its_prediction_for_the_typical_row(week, run_on):
    rows, formula = week(np.random.default_rng(0), 0, rows=600), "sales ~ spend * region + price"
    levels = levels_of(run_on(rows, fit={"kind": "regress", "formula": formula, "by": "shop"}).analyses["fit"], rows)
    typical = rows.select(pl.median("spend", "price"), region=pl.lit("north")).to_pandas()
    for shop, level, error in levels.select("key0", "level", "level_error").iter_rows():
        expected = smf.ols(formula, rows.filter(shop=shop).to_pandas()).fit().get_prediction(typical)
        assert (level, error) == pytest.approx((expected.predicted_mean[0], expected.se_mean[0]))
    assert levels["enough"].to_list() == [True] * 3


def test_groups_that_are_measured_exactly_give_students_prediction_interval():
    """Far above its median the prior falls as the spread's square, which adds a degree of freedom."""
    values, new = np.array([0.6, 0.72, 0.66, 0.75, 0.5]), np.array([0.3, 0.7, 1.0])
    scale = values.std() * np.sqrt(1 + 1 / 5)
    expected = stats.t.sf(new, 5, values.mean(), scale)
    assert pooled(values, np.full(5, 1e-6), 0.005).chance_above(new, np.zeros(3)) == pytest.approx(expected, rel=0.02)
