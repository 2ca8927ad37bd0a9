"""Split series into trend, season and remainder."""

from dataclasses import dataclass

import numpy as np

from plumbstat.analyses.decompose.checks import findings, measures
from plumbstat.analyses.decompose.fit import fit
from plumbstat.analyses.decompose.tables import tabulate
from plumbstat.analyses.groups import Groups
from plumbstat.analyses.outcome import Outcome
from plumbstat.analyses.series.batches import Tables, in_batches, per_group
from plumbstat.analyses.series.calendar import Calendar, learn_calendar
from plumbstat.analyses.series.clock import align
from plumbstat.analyses.series.extents import series_extents
from plumbstat.analyses.series.latest import last_shortfall, shortfall_by_group
from plumbstat.analyses.series.panel import Panel, lay_out
from plumbstat.analyses.series.readings import read_steps
from plumbstat.errors import counted
from plumbstat.job.decompose import Decompose
from plumbstat.records.dataset import Dataset

LEAST_STEPS = 4


@dataclass(frozen=True)
class Plan:
    calendar: Calendar
    shortfall: float
    groups_at_once: int


def plan(data: Dataset, options: Decompose) -> Plan:
    extents = series_extents(data, options)
    calendar = learn_calendar(data, options, extents)
    return Plan(calendar, last_shortfall(data, options, calendar, extents), calendar.groups_at_once)


def analyse(groups: Groups, options: Decompose, plan: Plan) -> Outcome:
    readings = read_steps(groups, options, plan.calendar)
    panel, skipped = lay_out(readings, options, plan.calendar)
    skipped |= _not_positive(panel, options) | _too_short(panel, options)

    def work(batch: Panel) -> Tables:
        aligned = align(batch)
        fitted = fit(aligned.panel, options)
        tables = tabulate(aligned, fitted, options)
        return tables | {"metrics": tables["metrics"].hstack(measures(aligned.panel, fitted, options))}

    tables = in_batches(work, panel, skipped, panel.series.sizes)
    if not tables:
        return Outcome({}, (), skipped, readings.exclusions)
    shortfall = shortfall_by_group(plan.shortfall, panel, options, plan.calendar.end, groups.count)
    found = per_group(tables["metrics"], groups.count) | {"shortfall": shortfall}
    return Outcome(tables, findings(found, options), skipped, readings.exclusions)


def _too_short(panel: Panel, options: Decompose) -> dict[int, str]:
    period, classical = max(options.period or [1]), options.method == "classical"
    least, purpose, remedy = LEAST_STEPS, "a trend", "Use more history."
    if period > 1:
        least, purpose = 2 * period + (not classical), f"a period of {period:,}"
        remedy = "A season must repeat to be told from noise. Use more history, or set period: none for a trend alone."
    if classical and (options.trend_window or 0) >= least:
        least, purpose = (options.trend_window or 0) | 1, f"a moving average of {options.trend_window:,}"
        remedy = "Use more history, or a shorter trend_window."
    sizes = panel.series.sizes
    return {
        group: f"The series has {counted(size, 'step')}, and {purpose} needs {least:,}. {remedy}"
        for group, size in zip(panel.groups[sizes < least].tolist(), sizes[sizes < least].tolist(), strict=True)
    }


def _not_positive(panel: Panel, options: Decompose) -> dict[int, str]:
    if options.model != "multiplicative":
        return {}
    rows = np.flatnonzero(panel.series.values <= 0)
    which, firsts = np.unique(panel.series.owners(rows), return_index=True)
    examples = zip(panel.series.values[rows[firsts]], panel.axis.names(panel.times.gather(rows[firsts])), strict=True)
    return {
        group: f"A multiplicative model needs values above zero, and the series is {value:g} at {time}. "
        "Set model: additive, or model: auto."
        for group, (value, time) in zip(panel.groups[which].tolist(), examples, strict=True)
    }
