"""Forecast series, and backtest the forecasts."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from plumbstat.analyses.forecast.checks import findings
from plumbstat.analyses.forecast.tables import forecast_batch
from plumbstat.analyses.forecast.total import Total, sample, total_bias
from plumbstat.analyses.groups import Groups
from plumbstat.analyses.outcome import Outcome
from plumbstat.analyses.series.axis import LONGEST_USUAL_CYCLE
from plumbstat.analyses.series.batches import in_batches, per_group
from plumbstat.analyses.series.calendar import STEPS_AT_ONCE, Calendar, learn_calendar
from plumbstat.analyses.series.extents import series_extents
from plumbstat.analyses.series.latest import last_shortfall, shortfall_by_group
from plumbstat.analyses.series.panel import Panel, lay_out
from plumbstat.analyses.series.readings import read_steps
from plumbstat.errors import InputError
from plumbstat.job.forecast import Forecast
from plumbstat.records.dataset import Dataset

# When this share of the series run to the end of the data, one that stops well before it has been discontinued.
COMMON_END = 2 / 3
MOST_FORECASTS = 50_000_000
_HORIZONS = {"1 year": 3, "1 quarter": 4, "1 month": 12, "1 week": 13, "1 day": 14, "1 business day": 10, "1 hour": 48}


@dataclass(frozen=True)
class Plan:
    calendar: Calendar
    horizon: int
    end: int
    """The step at which the data ends, allowing for a few series that run on."""
    common_end: bool
    groups_at_once: int
    usual_span: float
    """The median distance from a series' first step to its last, or infinity for a lone series."""
    shortfall: float
    total: Total = field(default_factory=Total)


def plan(data: Dataset, options: Forecast) -> Plan:
    extents = series_extents(data, options)
    calendar = learn_calendar(data, options, extents)
    axis, size = calendar.axis, calendar.size
    cycle = next(iter(axis.cycles(size)), 12)
    horizon = options.horizon or _HORIZONS.get(axis.step_name(size), cycle if cycle <= LONGEST_USUAL_CYCLE else 60)
    ragged = options.by and not options.gaps_are_zero
    starts, ends = np.full((2, 1), calendar.end)
    if extents is not None:
        starts, ends = calendar.steps(extents["first"]), calendar.steps(extents["last"])
    end = min(int(np.quantile(ends, 0.9, method="higher")), calendar.end) if ragged else calendar.end
    if len(ends) * horizon * (1 + options.folds) > MOST_FORECASTS:
        raise InputError(
            f"horizon: {horizon:,} steps for {len(ends):,} series and their backtests come to more than "
            f"{MOST_FORECASTS:,} forecasts. Shorten the horizon, or set fewer folds."
        )
    at_once = max(1, STEPS_AT_ONCE // (horizon * (1 + options.folds)))
    spans = (calendar.end if options.gaps_are_zero else ends) - starts
    made = Plan(
        calendar,
        horizon,
        end,
        bool((ends >= end).mean() >= COMMON_END),
        min(at_once, calendar.groups_at_once),
        float(np.median(spans)) if len(spans) > 1 else np.inf,
        last_shortfall(data, options, calendar, extents),
    )
    if extents is not None and options.folds and (drawn := sample(data, options, extents, made.groups_at_once)):
        tables = analyse(drawn, options, made).tables
        if tables:
            return replace(made, total=total_bias(tables["backtest_forecasts"].lazy().collect()))
    return made


def analyse(groups: Groups, options: Forecast, plan: Plan) -> Outcome:
    readings = read_steps(groups, options, plan.calendar)
    panel, skipped = lay_out(readings, options, plan.calendar)
    skipped |= _refusals(panel, plan)
    costs = (panel.series.sizes + 2 * plan.horizon) * (1 + options.folds)
    tables = in_batches(lambda batch: forecast_batch(batch, options, plan.horizon), panel, skipped, costs)
    if not tables:
        return Outcome({}, (), skipped, readings.exclusions)
    behind, usual_steps = np.full((2, groups.count), np.nan)
    if panel.axis.unit != "integer":
        behind[panel.groups] = np.maximum(plan.end - panel.lasts, 0) // panel.strides
    usual_steps[panel.groups] = plan.usual_span / panel.strides + 1
    shortfall = shortfall_by_group(plan.shortfall, panel, options, plan.calendar.end, groups.count)
    found = per_group(tables["metrics"], groups.count)
    found |= {"behind": behind, "usual_steps": usual_steps, "shortfall": shortfall}
    return Outcome(tables, findings(found, options, plan.horizon, plan.total), skipped, readings.exclusions)


def _refusals(panel: Panel, plan: Plan) -> dict[int, str]:
    axis, reasons = panel.axis, {}
    stopped = np.flatnonzero((plan.end - panel.lasts) // panel.strides >= max(plan.horizon, 3))
    if plan.common_end and len(stopped):
        end = axis.name(plan.end)
        for group, last in zip(
            panel.groups[stopped].tolist(), axis.names(axis.times(panel.lasts[stopped])), strict=True
        ):
            reasons[group] = (
                f"The series seems discontinued: it ends at {last}, and most others at {end}. "
                "If no row means none, set gaps: zero."
            )
    # Python's dates end with the year 9999, and times in nanoseconds early in 2262.
    nanoseconds = isinstance(axis.dtype, pl.Datetime) and axis.dtype.time_unit == "ns"
    limit = 9e18 if axis.unit == "integer" else (292 if nanoseconds else 8029) * 365 / axis.days_per_number
    beyond = panel.lasts + float(plan.horizon) * panel.strides > limit
    reasons |= dict.fromkeys(
        panel.groups[beyond].tolist(), "The forecast would outrun the calendar. Shorten the horizon."
    )
    single = panel.groups[panel.series.sizes < 2].tolist()
    return reasons | dict.fromkeys(single, "The series has 1 step, and a forecast needs 2. Use more history.")
