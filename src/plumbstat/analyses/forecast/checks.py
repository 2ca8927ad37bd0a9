"""Check forecasts: enough history, an up-to-date series, and backtests that are accurate, unbiased and covered."""

from dataclasses import replace

import numpy as np

from plumbstat.analyses.checks import Finding
from plumbstat.analyses.forecast.total import Total
from plumbstat.analyses.series.batches import Measures
from plumbstat.analyses.series.latest import last_step_finding
from plumbstat.errors import counted
from plumbstat.job.forecast import Forecast
from plumbstat.stats.arrays import ratio
from plumbstat.stats.series.forecasting import LEAST_FOR_SMOOTHING

LOSS_THAT_MATTERS = 1.25
BIAS_THAT_MATTERS = 0.05
UNDERCOVERAGE_THAT_MATTERS = 0.15
_NO_BACKTEST = "There is no backtest to judge: the series is too short or does not vary, or folds is 0."


def findings(found: Measures, options: Forecast, horizon: int, total: Total) -> list[Finding]:
    biased = dict.fromkeys(("bias", "total_bias"), np.abs(found["bias_size"]) >= BIAS_THAT_MATTERS)
    return [
        _history(found, horizon, options.period is not None),
        _up_to_date(found, horizon),
        last_step_finding(found["shortfall"], options),
        _latest_value(found),
        _bias(found),
        replace(_total_bias(found, total), explained_by={"bias": True}),
        replace(_accuracy(found), explained_by=biased),
        replace(_coverage(found, options.level), explained_by=biased),
    ]


def _history(found: Measures, horizon: int, period_given: bool) -> Finding:
    # A season that nobody asked for and most series are too short for singles none out. The report says it once.
    steps, cycle = found["n"], found["cycle"] * (period_given | (found["usual_steps"] >= 2 * found["cycle"]))

    def explain(group: int) -> str:
        has = f"The series has only {counted(steps[group], 'step')}"
        if steps[group] < 2 * cycle[group]:
            return (
                f"{has}, and learning a season of {cycle[group]:,.0f} takes two cycles. If it has one, the forecast "
                "will be off. Use more history, or set period: none."
            )
        return f"{has}, too few to look {counted(horizon, 'step')} ahead. Treat the forecast as a rough guide."

    least = np.maximum(2 * cycle, max(horizon, LEAST_FOR_SMOOTHING))
    passed = "The history is as long as the horizon, and covers two cycles of any season that most series do."
    return Finding("history", steps, (steps < least) & ~np.isnan(found["mase_scale"]), explain, passed)


def _up_to_date(found: Measures, horizon: int) -> Finding:
    def explain(group: int) -> str:
        return (
            f"The series ends {counted(found['behind'][group], 'step')} before the data does, so its forecast is for "
            "times that have passed. Leave it out if it is discontinued, or set gaps: zero if no row means none."
        )

    passed, skipped = "The forecast reaches beyond the end of the data.", "Time is an integer, not a date."
    return Finding("up_to_date", found["behind"], found["behind"] >= horizon, explain, passed, skipped)


def _latest_value(found: Measures) -> Finding:
    def explain(_: int) -> str:
        return (
            "The latest value is far from the series' pattern, and was passed over as a one-off. If it is the start "
            "of a new level, the forecast is off until the next value arrives. Check that it is right and complete."
        )

    spike, passed = found["ends_in_spike"], "The latest value was not taken for a one-off spike."
    return Finding("latest_value", spike, spike == 1, explain, passed, explained_by={"last_step": True})


def _accuracy(found: Measures) -> Finding:
    loss = ratio(found["mase"], found["naive_mase"])

    def explain(group: int) -> str:
        naive = "cycle" if found["naive_period"][group] > 1 else "value"
        return (
            f"In backtests the errors were {loss[group]:.1f} times those of repeating the last {naive}. That simple "
            "rule may serve better here. Look for a break in the series, and leave out the history before it."
        )

    passed = "The backtests were not clearly worse than the seasonal naive forecast."
    return Finding("accuracy", loss, loss >= LOSS_THAT_MATTERS, explain, passed, _NO_BACKTEST, p_value=found["loss_p"])


def _bias(found: Measures) -> Finding:
    size = found["bias_size"]

    def explain(group: int) -> str:
        return (
            f"In backtests the forecasts ran {abs(size[group]):.0%} too {'high' if size[group] > 0 else 'low'}. The "
            "level or the trend has been moving faster than the method follows. Allow for that, and forecast often."
        )

    passed = "No bias that matters was found in the backtests."
    return Finding(
        "bias", size, np.abs(size) >= BIAS_THAT_MATTERS, explain, passed, _NO_BACKTEST, p_value=found["bias_p"]
    )


def _total_bias(found: Measures, total: Total) -> Finding:
    """The alarm falls on the series that lean the way the total does."""
    own = found["bias"]

    def explain(_: int) -> str:
        return (
            f"Added up over {total.series:,} of the series, the backtests ran {abs(total.bias):.0%} too "
            f"{'high' if total.bias > 0 else 'low'}, and this series leans the same way. Allow for that in any total, "
            "and look for promotions, a season or a change that the series share."
        )

    effect, p_value = np.where(np.isnan(own), np.nan, total.bias), np.full(len(own), total.p_value)
    matters = (np.abs(effect) >= BIAS_THAT_MATTERS) & (own * effect > 0)
    passed = "The series does not add to a clear bias in the total of the backtests."
    skipped = "There are too few series or steps with backtests to judge their total, or this one has none."
    return Finding("total_bias", effect, matters, explain, passed, skipped, p_value=p_value)


def _coverage(found: Measures, level: float) -> Finding:
    lacking = level - found["coverage"]

    def explain(group: int) -> str:
        return (
            f"In backtests the {100 * level:g}% intervals held only {found['coverage'][group]:.0%} of the actual "
            "values. The series has been less predictable than its past, so plan for a wider range."
        )

    passed = "The backtests' intervals did not miss clearly more often than they should."
    matters = lacking >= UNDERCOVERAGE_THAT_MATTERS
    return Finding("coverage", lacking, matters, explain, passed, _NO_BACKTEST, p_value=found["coverage_p"])
