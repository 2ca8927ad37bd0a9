"""Test the previous model on rows that it never saw: is it off to one side, and are its errors larger?"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import logit, xlogy

from plumbstat.analyses.changes.outcomes import Outcomes
from plumbstat.analyses.changes.parts import ALL_ROWS, Parts
from plumbstat.analyses.checks import Finding
from plumbstat.errors import counted
from plumbstat.stats.arrays import Bools, Floats, Ints, ratio
from plumbstat.stats.inference import f_p_value, t_p_value, t_quantile
from plumbstat.stats.stability import Noise

BIAS_THAT_MATTERS = 0.3  # residual standard deviations
ODDS_THAT_MATTER = 1.4
GROWTH_THAT_MATTERS = 1.25
_LEAST_FOR_SIZE = 10
_NONE_NEW = "Too few new rows have both an outcome and a prediction."
_ADVICE = "Find out what changed before relying on results that mix these rows with the earlier ones."


@dataclass(frozen=True)
class _Sums:
    """Sums over the new rows: by group, or as one."""

    new: Outcomes
    index: Ints
    df: Floats
    shared_variance: Floats

    def of(self, values: Floats | Bools) -> Floats:
        return np.bincount(self.index, values, minlength=len(self.df)).astype(float)

    def mean(self, values: Floats) -> Floats:
        return ratio(self.of(values * self.new.weights), self.of(self.new.weights))

    @property
    def n(self) -> Floats:
        return np.bincount(self.index, minlength=len(self.df)).astype(float)


def judge_errors(
    parts: Parts, new: Outcomes, level: float, noises: Mapping[str, Noise], basis: str = "the previous model"
) -> dict[str, pl.DataFrame]:
    """Test each group and, since a shift that all share may be too faint in any one, all together.

    Returns the rows of `change_errors`, by scope.
    """
    scopes = {"group": (_Sums(new, new.group, new.df, new.shared_variance), new.names)}
    if len(new.names) > 1:
        whole = new.df.sum(keepdims=True), new.shared_variance.sum(keepdims=True)
        scopes = {"all": (_Sums(new, np.zeros_like(new.group), *whole), ALL_ROWS)} | scopes
    tables = {}
    for scope, (sums, names) in scopes.items():
        bias, size = (noises.get(f"{measure}:{scope}", Noise()) for measure in ("bias", "size"))
        errors = new.actual - new.predicted
        figures = {
            "n": sums.n,
            "mean_actual": sums.mean(new.actual),
            "mean_predicted": sums.mean(new.predicted),
            "rmse": np.sqrt(sums.mean(errors**2)),
        }
        if new.logistic:
            figures["expected_rmse"] = np.sqrt(sums.mean(new.variances / new.weights))
            parts.test([_rate(sums, bias, basis)], names)
        else:
            spread = new.sigma * np.sqrt(1 / new.weights + new.leverage)
            inside = np.abs(errors) <= t_quantile(level, new.df)[new.group] * spread
            figures |= {"expected_rmse": np.sqrt(sums.mean(spread**2)), "coverage": ratio(sums.of(inside), sums.n)}
            parts.test([_bias(sums, bias), _size(sums, size, bias)], names)
        tables[scope] = pl.DataFrame({"group": names, **figures})
    return tables


def _bias(sums: _Sums, noise: Noise) -> Finding:
    """Null: the errors have a mean of zero. Their variance is the model's, or the new rows' own if that is larger."""
    new, n = sums.new, sums.n
    total, weight = sums.of(new.misses), sums.of(new.weights)
    own = ratio(sums.of(new.misses**2 / new.weights) - ratio(total**2, weight, 0.0), n - 1, 0.0)
    variance = np.maximum(own, 1) * (weight * noise.design_effect(n) + sums.shared_variance)
    effect, gap = ratio(total, sums.of(np.sqrt(new.weights))), sums.mean(new.actual - new.predicted)

    def explain(at: int) -> str:
        size = float(f"{abs(gap[at]):.3g}")
        return (
            f"On {counted(n[at], 'new row')}, {new.target} ran {size:,.12g} "
            f"{'above' if gap[at] > 0 else 'below'} the previous model's predictions on average, which is "
            f"{abs(effect[at]):.1f} times its usual error and more than noise. {_ADVICE}"
        )

    return Finding(
        "shifted_outcome",
        effect,
        np.abs(effect) >= BIAS_THAT_MATTERS,
        explain,
        "The new rows are not clearly above or below the previous model's predictions.",
        _NONE_NEW,
        p_value=t_p_value(ratio(total, np.sqrt(variance)), np.minimum(sums.df, noise.df(n))),
    )


def _size(sums: _Sums, noise: Noise, errors: Noise) -> Finding:
    """Null: the errors are no larger than before. An F test whose degrees of freedom allow for long tails."""
    n, df = sums.n, sums.new.df[sums.new.group]
    squares = sums.new.squares(fitted=False)
    if len(sums.df) < len(sums.new.df):
        # Over many small groups, the errors in their sigmas would add up to a rise.
        squares = squares * np.maximum(df - 2, 0) / df
    growth = np.where(n >= _LEAST_FOR_SIZE, ratio(sums.of(squares), n * noise.mean), np.nan)
    relative = max(noise.variance / noise.mean**2, 2) if noise.mean else 2
    new_df = 2 * n / (relative * noise.design_effect(n))
    old_df = np.minimum(2 * sums.df / max(errors.kurtosis - 1, 2), noise.df(n))
    effect = np.sqrt(growth)

    def explain(at: int) -> str:
        return (
            f"On {counted(n[at], 'new row')}, the previous model's errors were at least {effect[at]:.1f} times their "
            f"usual size, which is more than noise. {_ADVICE}"
        )

    return Finding(
        "larger_errors",
        effect,
        effect >= GROWTH_THAT_MATTERS,
        explain,
        "The previous model's errors on the new rows are not clearly larger than usual.",
        _NONE_NEW,
        p_value=f_p_value(growth, new_df, old_df),
    )


def _rate(sums: _Sums, noise: Noise, basis: str) -> Finding:
    """Null: there are as many positives as the probabilities add up to. The binomial deviance suits small counts."""
    new, n = sums.new, sums.n
    cases, observed = sums.of(new.weights), sums.mean(new.actual).clip(0, 1)
    expected = sums.mean(new.predicted).clip(1e-12, 1 - 1e-12)
    deviance = 2 * cases * (xlogy(observed, observed / expected) + xlogy(1 - observed, (1 - observed) / (1 - expected)))
    variance = sums.of(new.variances) * noise.design_effect(n) + sums.shared_variance
    statistic = np.sqrt(np.maximum(deviance, 0) * ratio(cases * expected * (1 - expected), variance))
    # Half a case more of each outcome keeps the odds finite.
    effect = logit((observed * cases + 0.5) / (cases + 1)) - logit((expected * cases + 0.5) / (cases + 1))

    def explain(at: int) -> str:
        return (
            f"Of {counted(cases[at], 'new case')}, {observed[at]:.1%} were positive, where {expected[at]:.1%} were "
            f"expected from {basis}. That is more than noise. {_ADVICE}"
        )

    return Finding(
        "shifted_outcome",
        effect,
        np.abs(effect) >= np.log(ODDS_THAT_MATTER),
        explain,
        f"The new rows' share of positives is not clearly different from that expected from {basis}.",
        _NONE_NEW,
        p_value=t_p_value(statistic, Noise(noise.excess, noise.stretch_rows, noise.stretches).df(n)),
    )
