"""The checks of the four assumptions of least squares."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import special

from plumbstat.analyses.checks import FALSE_ALARM_RATE, Finding
from plumbstat.analyses.models.checks import bend_and_remedy
from plumbstat.analyses.regress.evidence import LEAST_DF, Evidence
from plumbstat.analyses.regress.fitting import scale_of
from plumbstat.analyses.regress.robust import newey_west
from plumbstat.errors import listing
from plumbstat.job.regress import Clustered, NeweyWest
from plumbstat.stats import residuals
from plumbstat.stats.arrays import Bools, Floats, Ints, ratio

_UNTESTABLE = f"The fit is exact, or has fewer than {LEAST_DF} rows to spare"
_LAG_CHOICES = np.array([1, 2, 4, 8, 16, 32, 64])


def linearity(evidence: Evidence) -> Finding:
    """The effect is the share of the squared errors that the best curve would remove."""
    curve, design, fit = evidence.curve, evidence.classical.design, evidence.fit
    share = evidence.if_testable(ratio(curve.explained, evidence.diagnosis.sums.rss))
    matters = share >= 0.03
    robust_p = evidence.robust_curve_p(matters & (curve.p_value <= FALSE_ALARM_RATE))

    def explain(group: int) -> str:
        where, remedy = bend_and_remedy(design, curve.column[group])
        remedy += _or_log(evidence, group)
        return (
            f"The errors bend with {where}: a curve would remove {share[group]:.0%} of their variance. Predictions are "
            f"too high in some ranges and too low in others, and a slope is only an average. {remedy}."
        )

    return Finding(
        "linearity",
        effect=share,
        p_value=np.maximum(curve.p_value, robust_p),
        warn=matters,
        fail=(share >= 0.3) & (share * fit.rss >= 0.05 * (fit.ess + fit.rss)),
        explain=explain,
        passed="No curve that matters was found in the errors.",
        skipped=f"{_UNTESTABLE}, or has no numeric predictor that could bend.",
    )


def normality(evidence: Evidence) -> Finding:
    """The effect joins skewness and excess kurtosis. Moderately heavy tails barely move an interval, and count less."""
    sums = evidence.diagnosis.sums
    skewness, kurtosis = sums.shape
    effect = evidence.if_testable(np.hypot(skewness, kurtosis / np.where(kurtosis > 0, 3, 2)))
    shapiro = sums.shapiro_wilk.p_value

    def explain(group: int) -> str:
        skew, excess = skewness[group], kurtosis[group]
        shape = f"have heavy tails (excess kurtosis {excess:.1f})" if excess > 0 else "fall into separate clumps"
        remedy = "Look at the rows with the largest residuals" if excess > 0 else "Look for a missing category"
        if abs(skew) >= 0.7:
            shape = f"are skewed to the {'right' if skew > 0 else 'left'} (skewness {skew:.1f})"
            remedy += _or_log(evidence, group) if skew > 0 else ""
        harm = "With this many rows the coefficients' intervals hold, but prediction intervals are off"
        if sums.n[group] < 50 * max(1, skew**2):
            harm = "Prediction intervals are off, and with so few rows the coefficients' p-values are only rough"
        return f"The errors {shape}. {harm}. {remedy}."

    return Finding(
        "normality",
        effect=effect,
        p_value=np.where(np.isnan(shapiro), residuals.jarque_bera(sums).p_value, shapiro),
        warn=effect >= 0.8,
        explain=explain,
        passed="No skew or heavy tails that matter were found in the errors.",
        skipped=f"{_UNTESTABLE}.",
    )


def constant_variance(evidence: Evidence) -> Finding:
    """The effect is the standard deviation of the errors' variance across rows, over its mean."""
    sums, fit = evidence.diagnosis.sums, evidence.fit
    (by_columns, df), (by_fitted, added) = residuals.breusch_pagan(sums, fit.rank), residuals.variance_by_fitted(sums)
    beyond_chance = np.maximum(np.fmax(by_columns.statistic - df, by_fitted.statistic - added.df), 0)
    effect = evidence.if_testable(ratio(np.sqrt(beyond_chance * np.maximum(sums.variation_of_squares, 0)), sums.rss))
    allowed_for = evidence.options.errors != "classical"
    changes, overturned = _conclusions(evidence, lambda: evidence.hc3_errors)
    lean = sums.products[:, residuals.FITTED, residuals.SQUARED]
    with_fitted = by_fitted.statistic >= 0.5 * by_columns.statistic

    def explain(group: int) -> str:
        pattern, remedy = "changes with the predictors", ""
        if with_fitted[group] and abs(lean[group]) >= 0.5 * effect[group] * sums.rss[group]:
            pattern = f"{'grows' if lean[group] > 0 else 'shrinks'} with the prediction"
            remedy = _or_log(evidence, group) if lean[group] > 0 else ""
        return (
            f"The spread of errors {pattern}, so prediction intervals are too narrow for some rows and too wide for "
            f"others. {changes(group)} Set errors: HC3{remedy}."
        )

    matters = (effect >= 0.3) & (not allowed_for)
    return Finding(
        "constant_variance",
        effect=effect,
        p_value=np.minimum(2 * np.fmin(by_columns.p_value, by_fitted.p_value), 1),
        warn=matters,
        fail=matters & overturned(),
        explain=explain,
        passed="The chosen errors allow for unequal spread; prediction intervals do not."
        if allowed_for
        else "No change that matters was found in the spread of the errors.",
        skipped=f"{_UNTESTABLE}, or has no predictor.",
    )


def independence(evidence: Evidence) -> Finding:
    """The effect is the correlation of neighbouring steps' errors, or of errors within a step if that is the fault."""
    options, sums, counts = evidence.options, evidence.diagnosis.sums, evidence.step_counts
    # Residuals sum to zero within each level, so in a file sorted by a factor of small levels they oppose each other.
    serial = np.clip(sums.autocorrelation + ratio(sums.shared_leverage, evidence.fit.df), -1, 1)
    serial_p = 2 * special.ndtr(-np.abs(serial) * np.sqrt(evidence.fit.df))
    together = together_p = np.full(len(serial), np.nan)
    if steps := evidence.steps:
        shared = evidence.shares_times
        of_steps = np.where(counts >= LEAST_DF, steps.pairs.residual_autocorrelation, np.nan)
        centred = (of_steps + ratio(1, counts)) * np.sqrt(counts)
        serial = np.where(shared, of_steps, serial)
        serial_p = np.where(shared, np.minimum(4 * special.ndtr(-np.abs(centred)), 1), serial_p)
        together, together_p = steps.togetherness, np.minimum(2 * steps.togetherness_p, 1)
    if options.time is None:
        serial = np.where(evidence.diagnosis.pairs.sorted_by_target, np.nan, serial)

    carries = np.abs(serial) >= 0.15
    # Rows that move together count as fewer: this is by how much the variance of their mean grows.
    clumps = together * (ratio(sums.n, counts) - 1) >= 1
    errors = options.errors
    if isinstance(errors, NeweyWest):
        carries, clumps = carries & (np.abs(serial) ** (errors.lags + 1) > 0.25), np.zeros_like(clumps)
    elif isinstance(errors, Clustered):
        carries, clumps = carries & (options.time is not None), clumps & (errors.cluster != options.time)
    within = (clumps & ~(carries & (serial_p < together_p))) | np.isnan(serial)
    effect = evidence.if_testable(np.where(within, together, serial))
    p_value = np.where(within, together_p, serial_p)
    matters = carries | clumps

    doubtful = matters & (p_value <= FALSE_ALARM_RATE) & ~np.isnan(effect)
    lags = np.where(doubtful, _enough_lags(np.nan_to_num(serial), counts), -1)
    changes, overturned = _conclusions(
        evidence, lambda: newey_west(evidence.classical, evidence.holdout.final, options.time, lags).std_errors
    )

    def explain(group: int) -> str:
        if within[group]:
            finding = f"Rows that share a value of {options.time} err together"
        else:
            order = f"in the order of {options.time}" if options.time else "in file order, since no time is given"
            finding = f"Each error {'resembles' if effect[group] > 0 else 'opposes'} the one before, {order}"
        harm = "too narrow" if effect[group] > 0 else "too wide"
        other = "" if options.time else " (or {cluster: column}, if the file is sorted by a store, person or the like)"
        return (
            f"{finding} (correlation {effect[group]:.2f}), so intervals may be {harm}. {changes(group)} "
            f"Set errors: {{lags: {lags[group]}}}{other}, or add the predictor that the errors share."
        )

    order = f"in the order of {options.time}" if options.time else "in file order; give time if the rows have one"
    allowed = (
        " that the chosen errors do not allow for" if isinstance(errors, NeweyWest | Clustered) else " that matters"
    )
    return Finding(
        "independence",
        effect=effect,
        p_value=p_value,
        warn=matters,
        fail=doubtful & overturned() if doubtful.any() else None,
        explain=explain,
        passed=f"No correlation{allowed} was found between errors, {order}.",
        skipped=f"{_UNTESTABLE}, or "
        + ("has too few time steps." if options.time else "the file is sorted by its target. Give time for an order."),
    )


def _enough_lags(autocorrelation: Floats, steps: Ints) -> Ints:
    """Andrews' rule for the Bartlett kernel, rounded up to a few choices so that groups can share a pass."""
    rho = np.clip(np.abs(autocorrelation), 0, 0.97)
    wanted = np.minimum(1.1447 * np.cbrt(steps * (2 * rho / (1 - rho**2)) ** 2), steps / 4)
    return _LAG_CHOICES[np.minimum(np.searchsorted(_LAG_CHOICES, wanted), len(_LAG_CHOICES) - 1)]


def _conclusions(
    evidence: Evidence, robust_errors: Callable[[], Floats]
) -> tuple[Callable[[int], str], Callable[[], Bools]]:
    """Compare the reported conclusions with robust ones: in words, and as whether one is clearly overturned."""
    chosen, names = evidence.chosen, evidence.classical.design.names

    @cache
    def compared() -> tuple[Bools, Bools, Bools]:
        errors = robust_errors()
        holds = np.abs(chosen.values) > chosen.critical * errors
        changed = (holds != chosen.significant) & ~np.isnan(errors)
        changed[:, 0] = False
        lost = changed & chosen.significant
        return lost, changed & holds, (lost & (errors >= 1.5 * chosen.std_errors)).any(axis=1)

    def in_words(group: int) -> str:
        lost, gained, _ = compared()
        clauses = [
            f"the interval of {listing((names[column] for column in np.flatnonzero(marks[group])), 5)} {change} zero"
            for marks, change in ((lost, "includes"), (gained, "no longer includes"))
            if marks[group].any()
        ]
        if not clauses:
            return "With robust errors no conclusion changes."
        return f"With robust errors {', and '.join(clauses)}; the other conclusions stand."

    return in_words, lambda: compared()[2]


def _or_log(evidence: Evidence, group: int) -> str:
    """Suggest the log where the target is positive and not yet transformed."""
    target = evidence.classical.design.formula.target
    return f", or model log({target.label})" if evidence.fit.factor.low[group, -1] > 0 and not scale_of(target) else ""
