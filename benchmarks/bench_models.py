"""`regress` and `classify`, with all checks and tables, beside the same work in statsmodels and others' bare fits."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import polars as pl

import plumbstat
from benchmarks.harness import Peer, Race


def simulated(rows: int, predictors: int, levels: int = 0, missing: float = 0) -> pl.DataFrame:
    rng = np.random.default_rng(rows + predictors)
    x = rng.normal(size=(predictors, rows))
    signal = rng.normal(size=predictors) / np.sqrt(predictors) @ x
    columns = {
        f"x{at}": pl.Series(np.where(rng.random(rows) < missing, np.nan, own), nan_to_null=True)
        for at, own in enumerate(x)
    }
    if levels:
        columns["kind"] = "k" + pl.Series(rng.integers(levels, size=rows)).cast(pl.String)
    outcomes = {"y": signal + rng.normal(size=rows), "event": (signal + rng.logistic(size=rows) > 1).astype(np.int64)}
    return pl.DataFrame({**columns, **outcomes})


def ragged(groups: int, flawed: bool) -> pl.DataFrame:
    """Groups of 80 to 320 rows. When flawed, one in twenty lacks a level and one in twenty is singular."""
    sizes = np.random.default_rng(0).integers(80, 321, groups)
    data = simulated(sizes.sum(), 3, levels=3).with_columns(g=np.repeat(np.arange(groups), sizes))
    lacking = pl.when(flawed, pl.col("g") % 20 == 0, pl.col("kind") == "k0").then(pl.lit("k1")).otherwise("kind")
    return data.with_columns(
        kind=lacking, x2=pl.when(flawed, pl.col("g") % 20 == 1).then(2 * pl.col("x1")).otherwise("x2")
    )


def predictors_of(data: pl.DataFrame) -> list[str]:
    return [name for name in data.columns if name not in ("y", "event", "g")]


def formula_of(data: pl.DataFrame, target: str) -> str:
    return f"{target} ~ {' + '.join(predictors_of(data))}"


def ours(call: str, data: pl.DataFrame, target: str, **options: Any) -> Any:
    formula = formula_of(data, target)
    return lambda: getattr(plumbstat, call)(data, formula=formula, **{"split": "none", **options}).tables


def as_arrays(data: pl.DataFrame, target: str) -> tuple[np.ndarray, np.ndarray]:
    """The peers get a ready design matrix, made outside their time."""
    data = data.drop_nulls()
    columns = data.select(pl.lit(1.0), *predictors_of(data))
    if "kind" in columns:
        columns = columns.to_dummies("kind").drop("kind_k0")
    return data[target].to_numpy(), columns.to_numpy().astype(float)


def statsmodels_regress(frame: Any, formula: str) -> Any:
    """The tables of `regress`, by the usual script. Inflation factors come from one inverse, not a fit per term."""
    import pandas as pd
    import statsmodels.formula.api as smf

    fit = smf.ols(formula, frame).fit()
    influence, predicted, _ = statsmodels_figures(fit)
    coefficients = fit.conf_int().assign(estimate=fit.params, error=fit.bse, p=fit.pvalues, robust=fit.HC3_se)
    rows = {"predicted": fit.fittedvalues, "residual": fit.resid, "low": predicted[:, 0], "high": predicted[:, 1]}
    _ = pd.DataFrame({**rows, "leverage": influence.hat_matrix_diag, "cooks": influence.cooks_distance[0]})
    _ = fit.wald_test_terms(scalar=True).table
    return coefficients["estimate"]


def statsmodels_arrays(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The least that statsmodels can do: a ready matrix, no test of terms and no tables."""
    import statsmodels.api as sm

    fit = sm.OLS(y, x).fit()
    statsmodels_figures(fit)
    return fit.params


def statsmodels_figures(fit: Any) -> tuple[Any, np.ndarray, np.ndarray]:
    from scipy import stats
    from statsmodels.stats import diagnostic, stattools

    warnings.simplefilter("ignore")
    x, influence = fit.model.exog, fit.get_influence()
    _ = fit.pvalues, fit.conf_int(), fit.rsquared_adj, fit.f_pvalue, fit.aic, fit.bic, fit.HC3_se
    _ = influence.hat_matrix_diag, influence.resid_studentized_internal
    _ = diagnostic.het_breuschpagan(fit.resid, x), diagnostic.acorr_breusch_godfrey(fit, nlags=1)
    _ = diagnostic.linear_reset(fit, power=3, use_f=True), stattools.durbin_watson(fit.resid)
    _ = stattools.jarque_bera(fit.resid), stats.shapiro(fit.resid) if len(x) <= 5000 else None
    inflation = np.diag(np.linalg.inv(np.atleast_2d(np.corrcoef(x[:, 1:].T))))
    return influence, fit.get_prediction().conf_int(obs=True), inflation


def statsmodels_classify(frame: Any, formula: str) -> Any:
    """The usual script for what `classify` gives, short of its robust errors, its AUC's interval and its checks."""
    import statsmodels.formula.api as smf
    from sklearn import metrics

    fit = smf.logit(formula, frame).fit(disp=False)
    chance = scikit_learn_figures(fit)
    _ = fit.llr_pvalue, fit.wald_test_terms(scalar=True), fit.get_prediction().conf_int()
    _ = metrics.precision_recall_curve(fit.model.endog, chance)
    return fit.params


def statsmodels_logit(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    import statsmodels.api as sm

    fit = sm.Logit(y, x).fit(disp=False)
    scikit_learn_figures(fit)
    return fit.params


def scikit_learn_figures(fit: Any) -> np.ndarray:
    from sklearn import calibration, metrics

    warnings.simplefilter("ignore")
    y, chance = fit.model.endog, fit.predict()
    _ = fit.pvalues, fit.conf_int(), fit.aic
    false, true, cuts = metrics.roc_curve(y, chance)
    _ = metrics.auc(false, true), metrics.average_precision_score(y, chance), metrics.brier_score_loss(y, chance)
    _ = metrics.log_loss(y, chance), metrics.confusion_matrix(y, chance >= cuts[np.argmax(true - false)])
    _ = calibration.calibration_curve(y, chance, n_bins=10, strategy="quantile")
    return chance


def same_estimates(tables: dict[str, pl.DataFrame], theirs: Any, rtol: float = 1e-6) -> None:
    np.testing.assert_allclose(tables["coefficients"]["estimate"], np.ravel(theirs), rtol=rtol, atol=rtol / 100)


def same_sorted(tables: dict[str, pl.DataFrame], theirs: Any) -> None:
    """statsmodels' formulas put levels before numbers."""
    same_estimates({"coefficients": tables["coefficients"].sort("estimate")}, np.sort(theirs))


def polars_ds_fit(data: pl.DataFrame, by: str | None = None) -> Any:
    import polars_ds

    frame = data.to_dummies("kind").drop("kind_k0").cast(pl.Float64) if "kind" in data else data
    fit = polars_ds.lin_reg(*predictors_of(frame), target="y", add_bias=True, null_policy="skip")
    return lambda: frame.group_by(by).agg(fit) if by else frame.select(fit)


def regress(rows: int, predictors: int, must_reach: float | None = None, split: Any = "none", **shape: Any) -> Race:
    data = simulated(rows, predictors, **shape)
    peers = [
        Peer(
            "statsmodels, the same work",
            partial(statsmodels_regress, data.to_pandas(), formula_of(data, "y")),
            same_sorted,
            must_reach,
        ),
        Peer(
            "statsmodels on a ready matrix, without tables",
            partial(statsmodels_arrays, *as_arrays(data, "y")),
            same_estimates,
        ),
        Peer("polars-ds, the bare fit", polars_ds_fit(data)),
    ]
    return Race(ours("regress", data, "y", split=split), peers)


def regress_groups(groups: int, flawed: bool = False) -> Race:
    data = ragged(groups, flawed)
    run = ours("regress", data, "y", by="g")
    if flawed:
        return Race(run, [Peer("ours on sound groups", ours("regress", ragged(groups, False), "y", by="g"), None, 0.5)])
    y, x = as_arrays(data, "y")
    cuts = np.flatnonzero(np.diff(data["g"])) + 1

    def loop() -> list[np.ndarray]:
        return list(map(statsmodels_arrays, np.split(y, cuts), np.split(x, cuts)))

    peers = [Peer("a statsmodels loop on ready matrices", loop, same_estimates, 25)] if groups <= 10_000 else []
    return Race(run, [*peers, Peer("polars-ds, the bare grouped fit", polars_ds_fit(data, "g"))])


def classify(rows: int, predictors: int, must_reach: float | None = None, **shape: Any) -> Race:
    from glum import GeneralizedLinearRegressor
    from sklearn.linear_model import LogisticRegression

    data = simulated(rows, predictors, **shape)
    y, x = as_arrays(data, "event")
    script = partial(statsmodels_classify, data.to_pandas(), formula_of(data, "event"))
    bare = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-6)
    glum = GeneralizedLinearRegressor(family="binomial", alpha=0, fit_intercept=False)
    peers = [
        Peer("statsmodels with scikit-learn's metrics", script, same_sorted, must_reach),
        Peer("the same on a ready matrix, with fewer figures", partial(statsmodels_logit, y, x), same_estimates),
        Peer("scikit-learn, the bare fit", lambda: bare.fit(x, y).coef_, partial(same_estimates, rtol=0.2)),
        Peer("glum, the bare fit", lambda: glum.fit(x, y).coef_, partial(same_estimates, rtol=0.2)),
    ]
    return Race(ours("classify", data, "event"), peers)


def classify_groups(groups: int) -> Race:
    data = ragged(groups, False)
    y, x = as_arrays(data, "event")
    cuts = np.flatnonzero(np.diff(data["g"])) + 1
    loop = Peer("a statsmodels loop", lambda: list(map(statsmodels_logit, np.split(y, cuts), np.split(x, cuts))))
    return Race(ours("classify", data, "event", by="g"), [loop])


RACES = {
    "regress 1M x 20": partial(regress, 1_000_000, 20, 10),
    "regress 1M x 20, with the default split and refit": partial(regress, 1_000_000, 20, split={"test": 0.2}),
    "regress 100 x 3": partial(regress, 100, 3, 1),
    "regress 10M x 1": partial(regress, 10_000_000, 1),
    "regress 100k x 200": partial(regress, 100_000, 200),
    "regress 100k x 5, 300 levels": partial(regress, 100_000, 5, levels=300),
    "regress 700k x 13, missing values": partial(regress, 700_000, 13, 10, missing=0.01),
    "regress 10,000 groups": partial(regress_groups, 10_000),
    "regress 10,000 groups, a tenth flawed": partial(regress_groups, 10_000, flawed=True),
    "regress 100,000 groups": partial(regress_groups, 100_000),
    "classify 1M x 20": partial(classify, 1_000_000, 20, 5),
    "classify 1,000 x 5": partial(classify, 1000, 5),
    "classify 2M x 6, 8 levels, missing values": partial(classify, 2_000_000, 6, 5, levels=8, missing=0.01),
    "classify 2,000 groups": partial(classify_groups, 2000),
}
