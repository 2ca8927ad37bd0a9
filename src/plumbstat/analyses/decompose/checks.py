"""Check a decomposition: enough history, no structure left, a steady season, and no outliers that matter."""

import numpy as np
import polars as pl

from plumbstat.analyses.checks import FALSE_ALARM_RATE, Finding
from plumbstat.analyses.decompose.fit import SOUND_CYCLES, Fit
from plumbstat.analyses.series.batches import Measures
from plumbstat.analyses.series.latest import last_step_finding
from plumbstat.analyses.series.panel import Panel
from plumbstat.errors import counted
from plumbstat.job.decompose import Decompose
from plumbstat.stats.arrays import Bools, Floats, Ints, ratio
from plumbstat.stats.series.averages import phase_means
from plumbstat.stats.series.cycles import Evidence, drift_test
from plumbstat.stats.series.periods import search_period
from plumbstat.stats.series.ragged import Ragged
from plumbstat.stats.series.whiteness import structure_test

# Noise lingers in most real data. Unless it is a cycle, that matters only as a share of the series' variance.
AUTOCORRELATION_THAT_MATTERS, PATTERN_SHARE_THAT_MATTERS = 0.35, 0.02
# Smoothing turns lingering noise into slow waves, of which a few in a row can pass for a cycle.
LEAST_MISSED_CYCLES = 10
# The latest steps are enough to name such a cycle, and searching a million takes longer than decomposing them.
MOST_STEPS_SEARCHED = 200_000
# A fixed season misfits any drift. STL follows it, and only its average indices age.
DRIFT_THAT_MATTERS, FOLLOWED_DRIFT_THAT_MATTERS = 0.4, 0.65
# Of the remainder's sum of squares.
OUTLIER_SHARE_THAT_MATTERS = 0.2


def measures(panel: Panel, fit: Fit, options: Decompose) -> pl.DataFrame:
    """Measure a batch on its fit without outliers, so that one wild value raises one alarm and not three."""
    series, screened = fit.series, fit.screened
    judged = ~np.isnan(screened.score)
    rest = screened.cleaned - screened.parts.trend - screened.parts.seasons.sum(axis=0)
    structure = structure_test(series.holding(np.where(judged, rest, np.nan)), fit.periods, fit.method)
    rest[np.isnan(rest)] = 0
    cleaned = screened.cleaned - series.spread(series.mean(screened.cleaned))
    remainder_share = ratio(series.reduce(np.add, rest**2), series.reduce(np.add, cleaned**2))

    drift = np.full((2, series.count), np.nan)
    which = np.flatnonzero((fit.periods[:, 0] > 0) & (series.sizes >= SOUND_CYCLES * fit.periods[:, 0]))
    if len(which):
        drift[:, which] = drift_test(
            series.holding(screened.parts.seasons[0] + rest).take(which), fit.periods[which, 0]
        )

    squares = series.reduce(np.add, np.fmax(screened.score**2, 0))
    rows = np.flatnonzero(screened.outlier)
    owner = series.owners(rows)
    age = np.full(series.count, np.inf)
    age[owner] = series.offsets[owner + 1] - 1 - rows
    # The calendar's cycle counts too where the series was too short to be tested for it.
    untested = panel.expected_periods(options) * (fit.candidates[:, 0] == 0)
    longest = np.where(fit.periods[:, 0] > 0, fit.periods.max(axis=1), untested)
    return pl.DataFrame(
        {
            "cycles": ratio(series.sizes, longest),
            "longest": longest,
            "multiplicative": fit.multiply,
            "structure": structure.effect,
            "structure_p": structure.p_value,
            "pattern_share": remainder_share * np.minimum(structure.effect**2, 1),
            "missed_period": _missed_periods(series.holding(rest), structure, fit.periods),
            # The scores are far below 1 only where the data has no noise, and the remainder is the filter's own.
            "noisy": squares > 0.3 * series.tally(judged),
            "drift": drift[0],
            "drift_p": drift[1],
            "drift_under_one": screened.whole & (drift[0] * _season_size(fit) < 1),
            "worst": series.reduce(np.fmax, np.abs(screened.score)),
            "worst_p": screened.p_value,
            "outlier_share": ratio(np.bincount(owner, screened.score[rows] ** 2, series.count), squares),
            "bend_under_one": _bent_by_under_one(fit),
            "recent_outlier": age < np.maximum(fit.periods[:, 0], 3),
            "only_last_is_outlier": (age == 0) & (np.bincount(owner, minlength=series.count) == 1),
        }
    )


def _season_size(fit: Fit) -> Floats:
    """Return the root mean square of the shortest cycle's average indices, in the data's units."""
    series = fit.series
    indices, _ = phase_means(fit.screened.parts.seasons[0], series.offsets, fit.periods[:, 0].copy())
    return np.sqrt(series.mean(indices**2)) * np.where(fit.multiply, series.mean(fit.values.values), 1)


def _bent_by_under_one(fit: Fit) -> Bools:
    """Mark the series of whole numbers whose outliers move the fit by less than 1 at every step."""
    series, slight = fit.series, fit.screened.whole.copy()
    if len(which := np.flatnonzero(slight & (series.tally(fit.screened.outlier) > 0))):
        rows, logs = series.rows(which), np.repeat(fit.multiply[which], series.sizes[which])
        bent, free = (
            fit.in_units(parts.trend[rows] + parts.seasons[:, rows].sum(axis=0), logs)
            for parts in (fit.parts, fit.screened.parts)
        )
        slight[which] = series.take(which).reduce(np.fmax, np.abs(bent - free)) < 1
    return slight


def _missed_periods(remainder: Ragged, structure: Evidence, periods: Ints) -> Ints:
    """Return a cycle of each remainder that could be added to the periods, or 0."""
    missed = np.zeros(remainder.count, np.int64)
    may_alarm = (np.abs(structure.effect) >= AUTOCORRELATION_THAT_MATTERS) & (structure.p_value <= FALSE_ALARM_RATE)
    if len(which := np.flatnonzero(may_alarm & (periods[:, -1] == 0))):
        kept = np.minimum(remainder.sizes[which], MOST_STEPS_SEARCHED)
        missed[which] = search_period(remainder.windows(which, remainder.sizes[which] - kept, kept))
    # What is left of a season that drifts repeats at one of its harmonics, or nearly at its own period.
    cycle = np.maximum(missed, 1)[:, None]
    near = np.abs(periods - cycle) * remainder.sizes[:, None] <= 2 * periods * cycle
    fitted = ((periods > 0) & (near | (periods % cycle == 0))).any(axis=1)
    return missed * (~fitted & (missed * LEAST_MISSED_CYCLES <= remainder.sizes))


def findings(found: Measures, options: Decompose) -> list[Finding]:
    own = [check(found, options) for check in (_history, _drift, _outliers, _structure)]
    return [last_step_finding(found["shortfall"], options), *own]


def _history(found: Measures, options: Decompose) -> Finding:
    def explain(group: int) -> str:
        cover = f"The series covers only {found['cycles'][group]:.1f} cycles of {found['longest'][group]:,.0f} steps"
        if np.isnan(found["period"][group]):
            return (
                f"{cover}, too few to find a season, so the trend may hold one. Use more history, or set period: none."
            )
        return f"{cover}, so the season takes in much of the noise and looks stronger than it is. Use more history."

    return Finding(
        "history",
        found["cycles"],
        found["cycles"] < SOUND_CYCLES,
        explain,
        passed="The series covers at least three of its longest cycle.",
        skipped="The series has no season.",
    )


def _structure(found: Measures, options: Decompose) -> Finding:
    missed, share = found["missed_period"], found["pattern_share"]

    def explain(group: int) -> str:
        if missed[group]:
            periods = [found[name][group] for name in ("period", "second_period", "third_period")] + [missed[group]]
            listed = ", ".join(f"{period:.0f}" for period in sorted(set(filter(np.isfinite, periods))))
            return (
                f"The remainder repeats about every {missed[group]:,.0f} steps. The season misses that cycle, so the "
                f"adjusted values still hold it. Try period: [{listed}]."
            )
        remedy = "Use method: stl with a short" if options.method == "classical" else "Shorten"
        return (
            f"The remainder has a pattern of its own, which holds {share[group]:.0%} of the series' variance. The "
            f"trend and season miss that movement, so turns look smaller than they are. {remedy} trend_window, or look "
            "for a missing cycle in the periodogram and add it to period."
        )

    matters = np.abs(found["structure"]) >= AUTOCORRELATION_THAT_MATTERS
    matters &= (missed > 0) | (share >= PATTERN_SHARE_THAT_MATTERS)
    return Finding(
        "remainder_structure",
        found["structure"],
        matters & (found["noisy"] == 1),
        explain,
        passed="No pattern that matters was found in the remainder.",
        skipped="The series is too short for this check, or does not vary.",
        p_value=found["structure_p"],
        explained_by={"seasonal_drift": missed == 0, "outliers": missed == 0},
    )


def _drift(found: Measures, options: Decompose) -> Finding:
    fixed = options.method == "classical" or options.seasonal_window == "periodic"
    outgrown = (found["multiplicative"] == 0) & (found["swing_growth"] > 0.5)

    def explain(group: int) -> str:
        remedy = (
            "A fixed season misfits the early and late cycles. Use method: stl with a seasonal_window such as 7."
            if fixed
            else "The average indices are out of date. Plan with latest_index, and try a shorter seasonal_window."
        )
        if outgrown[group]:
            remedy = (
                "The swings grow with the level, which this model leaves in the remainder. Set model: multiplicative."
            )
        return (
            f"From the first cycle to the last, the season changes by {found['drift'][group]:.0%} of its size. {remedy}"
        )

    # Swings that grow with the level are a fault of the model, however well STL follows them.
    misfit = fixed | outgrown
    matters = found["drift"] >= np.where(misfit, DRIFT_THAT_MATTERS, FOLLOWED_DRIFT_THAT_MATTERS)
    # In small counts, a change of less than one is large only beside a season that is slight itself.
    matters &= found["drift_under_one"] == 0
    return Finding(
        "seasonal_drift",
        found["drift"],
        matters & (found["seasonal_strength"] >= 0.1),
        explain,
        passed="No drift that matters was found in the season.",
        skipped="The series has no season, or too few cycles for this check.",
        p_value=found["drift_p"],
    )


def _outliers(found: Measures, options: Decompose) -> Finding:
    bends = (
        (found["outlier_share"] >= OUTLIER_SHARE_THAT_MATTERS) & (found["bend_under_one"] == 0) & (not options.robust)
    )
    recent = found["recent_outlier"] == 1

    def explain(group: int) -> str:
        count = found["n_outliers"][group]
        text = (
            f"The series has {counted(count, 'outlier')}, {'' if count == 1 else 'up to '}{found['worst'][group]:,.1f} "
            f"standard deviations from the trend and season.{' One is among the latest values.' * bool(recent[group])}"
        )
        if bends[group]:
            robust = "method: stl and robust: true" if options.method == "classical" else "robust: true"
            return f"{text} Such values bend the fit. Correct any that are errors, or set {robust}."
        return f"{text} Find out whether it is an error or a real change."

    return Finding(
        "outliers",
        found["worst"],
        bends | recent,
        explain,
        passed="No outlier is recent or large enough to bend the fit.",
        skipped="The series has too few values for this check.",
        p_value=found["worst_p"],
        explained_by={"last_step": found["only_last_is_outlier"] == 1},
    )
