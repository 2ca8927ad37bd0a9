"""Work through series in batches on all cores, and describe the periods that were used."""

from collections.abc import Callable

import numpy as np
import polars as pl

from plumbstat.analyses.groups import GROUP
from plumbstat.analyses.series.panel import Panel
from plumbstat.errors import listing
from plumbstat.job.series import SeriesAnalysis
from plumbstat.stats.arrays import Floats, Ints
from plumbstat.stats.series.ragged import batches
from plumbstat.stats.threads import in_threads

Tables = dict[str, pl.DataFrame]
Measures = dict[str, Floats]


def in_batches(work: Callable[[Panel], Tables], panel: Panel, skipped: dict[int, str], costs: Ints) -> Tables:
    """Stack the tables that `work` gives for the series that are not skipped. `costs` are their sizes."""
    kept = np.flatnonzero(~np.isin(panel.groups, list(skipped)))
    if not len(kept):
        return {}
    parts = list(in_threads(lambda batch: work(panel.take(kept[batch])), batches(costs[kept])))
    return {name: pl.concat([part[name] for part in parts]) for name in parts[0]}


def per_group(metrics: pl.DataFrame, count: int) -> Measures:
    """Give each numeric column an entry per group, as findings need, with NaN for the groups that were skipped."""
    numeric = metrics.select(pl.selectors.numeric() | pl.selectors.boolean())
    columns = np.full((numeric.width, count), np.nan)
    for row, column in zip(columns, numeric, strict=True):
        row[metrics[GROUP].to_numpy()] = column.cast(pl.Float64).to_numpy()
    return dict(zip(numeric.columns, columns, strict=True))


def period_columns(panel: Panel, periods: Ints, candidates: Ints, options: SeriesAnalysis) -> dict[str, pl.Series]:
    """`candidates` are the periods for which each series was long enough."""
    shapes = np.column_stack([panel.strides, candidates[:, 0], periods])
    kinds = pl.DataFrame(shapes).select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy() - 1
    examples = shapes[np.unique(kinds, return_index=True)[1]].tolist()
    reasons = [_reason(panel.axis.cycles(stride), tested, used, options) for stride, tested, *used in examples]
    names = ("period", "second_period", "third_period")
    columns = {
        name: pl.Series(np.where(each > 0, each, np.nan), nan_to_null=True)
        for name, each in zip(names, periods.T, strict=True)
    }
    return columns | {"period_reason": pl.Series(reasons).gather(kinds)}


def _reason(cycles: dict[int, str], tested: int, periods: list[int], options: SeriesAnalysis) -> str:
    used = [period for period in periods if period]
    if options.period is not None:
        if len(used) == len(options.period) or options.period == [1]:
            return "The job sets the period." if used else "The job says that there is no season."
        return f"The job sets the period, but {'only some of its cycles' if used else 'no season'} could be used."
    if used and used[0] in cycles:
        names = listing(f"every {cycles[period]} ({period:,} steps)" for period in used)
        support = "it is used as far as " * (options.kind == "forecast")
        return f"The calendar suggests a pattern that repeats {names}, and {support}the data bears it out."
    if used:
        return f"The periodogram of the detrended series shows a cycle of {used[0]:,} steps."
    if cycles and not tested:
        return f"The series is too short to show whether a pattern repeats every {next(iter(cycles.values()))}."
    return f"No clear season was found {'in the cycles of the calendar or ' if cycles else ''}in the periodogram."
