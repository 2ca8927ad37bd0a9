"""The numbers of regress, against statsmodels, scipy and values from R."""

from fractions import Fraction

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats import diagnostic, stattools

import plumbstat

FORMULA = "y ~ shape + x + z"


def fit(data, **options):
    return plumbstat.regress(data, **{"formula": FORMULA, "split": "none", **options})


@pytest.mark.parametrize("rows", [40, 70_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_estimates_metrics_and_intervals(simulate, rows, weighted):
    data = simulate(rows)
    weights = data["w"].to_numpy() if weighted else np.ones(rows)
    ours, theirs = (
        fit(data, weights="w" if weighted else None),
        smf.wls(FORMULA, data.to_pandas(), weights=weights).fit(),
    )
    expected = [theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, *theirs.conf_int().to_numpy().T]
    assert_allclose(ours.coefficients[:, 1:7].to_numpy().T, expected, rtol=1e-7, atol=1e-200)
    figures = ours.metrics.select("rss", "tss", "r2", "adj_r2", "f_statistic", "aic").row(0)
    # R counts the variance as a parameter, and statsmodels does not.
    expected = (theirs.ssr, theirs.centered_tss, theirs.rsquared, theirs.rsquared_adj, theirs.fvalue, theirs.aic + 2)
    assert_allclose(figures, expected, rtol=1e-9)
    assert_allclose(ours.predictions.select("pred_low", "pred_high"), theirs.get_prediction().conf_int(obs=True))


@pytest.mark.parametrize("rows", [60, 70_000])
def test_residual_tests_and_influence_hold_across_tiles(simulate, rows):
    data = simulate(rows)
    ours, theirs = fit(data), smf.ols(FORMULA, data.to_pandas()).fit()
    tests = {name: (statistic, p_value) for name, statistic, p_value in ours.tests.rows()}
    assert_allclose(tests["breusch_pagan"], diagnostic.het_breuschpagan(theirs.resid, theirs.model.exog)[:2], 1e-6)
    assert_allclose(
        tests["breusch_godfrey"], diagnostic.acorr_breusch_godfrey(theirs, nlags=1, result_object=False)[:2], 1e-6
    )
    reset = diagnostic.linear_reset(theirs, power=3, use_f=True)
    assert_allclose(tests["reset"], (reset.fvalue, reset.pvalue), 1e-6)
    assert_allclose(tests["jarque_bera"], stattools.jarque_bera(theirs.resid)[:2], 1e-6)
    assert tests["durbin_watson"][0] == pytest.approx(stattools.durbin_watson(theirs.resid), rel=1e-10)
    influence = theirs.get_influence()
    assert_allclose(ours.predictions["leverage"], influence.hat_matrix_diag)
    assert_allclose(ours.predictions["cooks_distance"], influence.cooks_distance[0], atol=1e-15)


def test_shapiro_wilk_at_every_kind_of_size():
    sizes = [3, 4, 5, 6, 11, 12, 200, 5000, 5001]
    samples = [np.random.default_rng(size).gamma(40, size=size) for size in sizes]
    data = pl.DataFrame({"y": np.concatenate(samples), "size": np.repeat(sizes, sizes)})
    found = fit(data, formula="y ~ 1", by="size").tests.filter(pl.col("test") == "shapiro_wilk")
    assert_allclose(found[:-1].select("statistic", "p_value"), [stats.shapiro(each) for each in samples[:-1]], 1e-4)
    assert found["statistic"][-1] is None


@pytest.mark.parametrize("rows", [200, 70_000])
@pytest.mark.parametrize("errors", ["HC0", "HC1", "HC2", "HC3", {"cluster": "shop"}, {"lags": 5}])
def test_robust_errors(simulate, rows, errors):
    data = simulate(rows)
    frame = data.sort("t").to_pandas()
    settings = {"cov_type": errors}
    if errors == {"cluster": "shop"}:
        settings = {"cov_type": "cluster", "cov_kwds": {"groups": frame["shop"]}}
    elif errors == {"lags": 5}:
        settings = {"cov_type": "HAC", "cov_kwds": {"maxlags": 5, "use_correction": True}}
    ours, theirs = fit(data, errors=errors, time="t"), smf.ols(FORMULA, frame).fit(use_t=True, **settings)
    assert_allclose(ours.coefficients["std_error"], theirs.bse, 1e-8)
    assert_allclose(ours.coefficients["conf_low"], theirs.conf_int()[0], 1e-7)
    assert_allclose(ours.coefficients["robust_std_error"], theirs.HC3_se, 1e-8)
    assert ours.tests["statistic"][-1] == pytest.approx(theirs.fvalue)


def test_lags_count_time_steps_where_rows_share_them(houses):
    # sandwich::vcovPL(m, order.by = sold, lag = 3, adjust = TRUE)
    result = fit(houses, formula="log(price) ~ log(area) + year_built", time="sold", errors={"lags": 3})
    assert_allclose(result.coefficients["std_error"], [0.4676541486, 0.01682162019, 0.0002591147777], 1e-7)


def test_terms_get_type_two_tests_and_generalised_inflation_factors(houses):
    # car::Anova(m) and car::vif(m)
    terms = fit(houses, formula="log(price) ~ log(area)*central_air + building + year_built").terms
    assert_allclose(terms["statistic"], [3474.556123, 102.9413915, 69.16669637, 1518.78061, 3.852330585], 1e-7)
    assert_allclose(terms["vif"], [10.30653044, 346.3445625, 1.250727139, 1.383850374, 376.9915906], 1e-7)


def test_an_ill_conditioned_polynomial_keeps_every_term():
    x = np.arange(20, 52)
    truth = [Fraction(3, 2**power) * (-1) ** power for power in range(8)]
    y = [float(sum(b * int(value) ** power for power, b in enumerate(truth))) for value in x]
    formula = "y ~ x + " + " + ".join(f"I(x^{power})" for power in range(2, 8))
    estimates = fit(pl.DataFrame({"x": x, "y": y}), formula=formula).coefficients["estimate"]
    assert_allclose(estimates[2:], [float(b) for b in truth[2:]], 1e-3)


@pytest.mark.parametrize("gap", [1, 0.03, 0.01, 1e-3, 1e-6])
def test_many_rows_keep_their_digits_however_much_the_predictors_overlap(gap):
    x, apart, noise = np.random.default_rng(0).normal(size=(3, 9000))
    data = pl.DataFrame({"x": x, "z": x + gap * apart, "y": 3 + x + apart + noise})
    # The same model on columns that do not overlap, which any method gets right.
    plain = smf.ols("y ~ x + I((z - x) / gap)", data.to_pandas()).fit()
    found = fit(data, formula="y ~ x + z").coefficients.row(2, named=True)
    expected = plain.params.iloc[2] / gap, plain.bse.iloc[2] / gap
    assert_allclose((found["estimate"], found["std_error"]), expected, rtol=max(1e-11, 1e-14 / gap))


def test_a_level_that_only_some_of_many_rows_have(simulate):
    data = simulate(80_000).sort("shape")
    assert_allclose(fit(data).coefficients["estimate"], smf.ols(FORMULA, data.to_pandas()).fit().params, 1e-10)


def test_changing_units_changes_only_what_it_should(simulate):
    data = simulate()
    miles, kilometres = fit(data, formula="y ~ x"), fit(data.with_columns(pl.col("x") * 1.6), formula="y ~ x")
    assert kilometres.coefficients["estimate"][1] == pytest.approx(miles.coefficients["estimate"][1] / 1.6)
    assert_allclose(kilometres.metrics.select("r2", "f_statistic"), miles.metrics.select("r2", "f_statistic"))
    r = np.corrcoef(data["x"], data["y"])[0, 1]
    assert (miles.metrics["r2"][0], miles.coefficients["standardized"][1]) == pytest.approx((r**2, r))
    epoch = fit(data.with_columns(pl.col("x") * 1000 + 1.7e12, pl.col("z") / 1e9))
    assert_allclose(epoch.coefficients["statistic"][1:], fit(data).coefficients["statistic"][1:], 1e-5)


@pytest.mark.parametrize(
    "options",
    [{"solver": "gradient_descent"}, {"solver": "newton"}, {"solver": "gradient_descent", "learning_rate": 0.3}],
)
@pytest.mark.parametrize("formula", ["y ~ shape + I(x*1e6) + I(z/1e4)", "y ~ x + I(2*x) + z - 1", "y ~ 1"])
def test_the_solvers_agree(simulate, options, formula):
    data, shared = simulate(900, groups=4), {"formula": formula, "by": "g", "split": {"test": 0.2}}
    direct, iterated = fit(data, **shared), fit(data, **shared, **options)
    assert_allclose(iterated.coefficients["estimate"], direct.coefficients["estimate"], 1e-7)
    last = iterated.iterations.group_by("g", maintain_order=True).last()
    assert_allclose(last["cost"], direct.metrics.filter(pl.col("split") == "all")["rmse"] ** 2 / 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"solver": "gradient_descent", "learning_rate": 5}, "diverged: learning_rate must be below 1"),
        ({"solver": "newton", "learning_rate": 2.5}, "diverged"),
        ({"solver": "gradient_descent", "learning_rate": 1e-6, "max_iterations": 50}, "did not converge in 50"),
    ],
)
def test_a_solver_that_fails_publishes_nothing(simulate, options, words):
    with pytest.raises(plumbstat.InputError, match=words):
        fit(simulate(), **options)


def test_a_logged_target_comes_back_as_a_median_and_a_smeared_mean(houses):
    result = fit(houses, formula="log(price) ~ log(area)")
    theirs = smf.ols("np.log(price) ~ np.log(area)", houses.to_pandas()).fit()
    median = np.exp(theirs.fittedvalues)
    mean = median * np.exp(theirs.resid).mean()
    assert_allclose(result.predictions.select("predicted_median", "predicted_mean").to_numpy().T, [median, mean])
    price = houses["price"].to_numpy()
    expected = np.sqrt(np.mean((price - mean) ** 2)), np.mean(np.abs(price - median))
    assert_allclose(result.metrics.select("rmse_original", "mae_original").row(0), expected)


def test_formulas_are_compared_on_the_same_rows(simulate):
    data = simulate().with_columns(z=pl.when(pl.col("t") > 20).then("z"))
    table = fit(data, formula=["y ~ x", "y ~ x + z + shape", "y ~ w"], split={"test": 0.3}).comparisons
    small, large = (smf.ols(text, data.drop_nulls().to_pandas()).fit() for text in table["formula"][:2])
    assert table["n"].to_list() == [279] * 3
    assert table["nested_with"].to_list() == [None, "y ~ x", None]
    assert_allclose(table.select("f_statistic", "p_value").row(1), large.compare_f_test(small)[:2])
    alone = fit(data, formula="y ~ x + z + shape", split={"test": 0.3}).metrics
    assert table["test_rmse"][1] == pytest.approx(alone["rmse"][1])
