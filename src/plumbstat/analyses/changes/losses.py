"""Signs, in all series together, that data was lost: steps without rows, series that stop, and a total far off.

Each is set against the earlier stretches of as many steps, which hold the closures and shocks that series share.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import bdtrc

from plumbstat.analyses.changes.keys import group_names, key_columns, keyed
from plumbstat.analyses.changes.recipe import ticks
from plumbstat.errors import counted
from plumbstat.job.forecast import Forecast
from plumbstat.records.results import Results
from plumbstat.stats.arrays import Bools, Floats
from plumbstat.stats.inference import t_p_value

# A holiday may close everything for this long, in microseconds; integer time counts in steps.
LONGEST_HOLIDAY, LONGEST_HOLIDAY_STEPS = 2 * 86_400_000_000, 2
# After this many steps that all had rows, an empty one is not put down to chance.
UNBROKEN_STEPS = 30
MOST_LONE_STEPS = 200_000
STOPS_THAT_MATTER, FEWEST_STOPS = 0.05, 3
MISS_THAT_MATTERS = 0.2
# Shared shocks have long tails, however long the history.
MOST_FREEDOM = 10
# Each stretch takes one bit of a series' record.
FEWEST_STRETCHES, MOST_STRETCHES = 4, 60


class Sign(NamedTuple):
    matters: bool
    p_value: float
    message: str


def signs_of_loss(previous: Results[Forecast], current: Results[Forecast], arrived: pl.DataFrame) -> list[Sign]:
    """`arrived` sums `forecast` and `actual` for each `tick`."""
    past, new = _by_time(previous), _by_time(current)
    new = new.filter(pl.col("tick") > past["tick"].max())
    if new.is_empty():
        return []
    cycle = int(previous.load("metrics", pl.median("naive_period")).item())
    signs = [_empty_steps(past, new, cycle)]
    if previous.keys:
        signs += [_stops(previous, current, past, new), _total(past, new.join(arrived, on="tick"), cycle)]
    return [sign for sign in signs if sign]


def _by_time(results: Results[Forecast]) -> pl.DataFrame:
    rows = results.tables["history"] if results.keys else results.tables["history"].tail(MOST_LONE_STEPS)
    rows = rows.group_by("time").agg(total=pl.sum("observed"), empty=pl.col("filled").all())
    steps = rows.sort("time").collect(engine="streaming")
    return steps.with_columns(tick=ticks(steps["time"]))


def _window_sums(values: Floats | Bools, length: int) -> Floats:
    sums = np.append(0.0, np.cumsum(values))
    return sums[length:] - sums[:-length]


def _empty_steps(past: pl.DataFrame, new: pl.DataFrame, cycle: int) -> Sign | None:
    """A place in the cycle that is mostly empty, such as Sunday, is a usual closure."""
    empty, place = np.append(past["empty"], new["empty"]), np.arange(past.height + new.height) % cycle
    usual = np.bincount(place[: past.height], past["empty"].to_numpy(), cycle) > 0.5 * past.height / cycle
    before, now = np.split(empty & ~usual[place], [past.height])
    if not (count := int(now.sum())):
        return None
    step = np.median(np.diff(past["tick"]))
    holiday = LONGEST_HOLIDAY_STEPS if past["time"].dtype.is_integer() else LONGEST_HOLIDAY / step
    unbroken = len(before) >= UNBROKEN_STEPS and not before.any()
    return Sign(
        count > max(holiday, _window_sums(before, min(len(now), len(before))).max()),
        0.0 if unbroken else bdtrc(count - 1, len(now), (before.sum() + 0.5) / (len(before) + 1)),
        f"There are no rows at all for {count:,} of the {counted(len(now), 'new step')}, the first at "
        f"{new['time'].filter(now)[0]}. Unless everything was closed, data is missing, and the forecasts may run low.",
    )


def _stops(
    previous: Results[Forecast], current: Results[Forecast], past: pl.DataFrame, new: pl.DataFrame
) -> Sign | None:
    """A series stops when it has a value other than zero in one stretch, and none in the next."""
    times, new_times = (steps.filter(~pl.col("empty"))["time"] for steps in (past, new))
    length = len(new_times)
    if not length or (stretches := min(len(times) // length, MOST_STRETCHES)) < FEWEST_STRETCHES:
        return None
    back = np.arange(stretches * length)[::-1] // length
    before = _active(previous, times.tail(len(back)), 1 << back)
    goes_on = _active(current, new_times, np.ones(length, np.int64))["group"]
    bits = before["bits"].to_numpy()
    stopped = before["group"].filter((bits & 1 > 0) & ~before["group"].is_in(goes_on.implode()).to_numpy())
    count, active = len(stopped), int(np.count_nonzero(bits & 1))
    if not count:
        return None
    most = max(int(np.count_nonzero((bits >> stretch) & 3 == 2)) for stretch in range(stretches - 1))
    return Sign(
        count >= max(FEWEST_STOPS, STOPS_THAT_MATTER * active, 2 * most + 1),
        bdtrc(count - 1, active, min((most + 0.5) / active, 1)),
        f"{count:,} of {active:,} series stopped at once, such as {stopped.sort()[0]}: they have only "
        f"zeros or gaps in the {counted(new.height, 'new step')}. Unless they were withdrawn, data is missing, and "
        "their forecasts run low.",
    )


def _active(results: Results[Forecast], times: pl.Series, bits: np.ndarray) -> pl.DataFrame:
    """Give each series that has a value other than zero at some of the times, with those times' bits."""
    keys, rows = key_columns(results), keyed(results, "history", "time", "observed").filter(pl.col("observed") != 0)
    marked = rows.join(pl.LazyFrame({"time": times, "bits": bits}), on="time")
    series = marked.group_by(keys).agg(pl.col("bits").bitwise_or()).collect(engine="streaming")
    return pl.DataFrame([group_names(series, keys), series["bits"]])


def _total(past: pl.DataFrame, new: pl.DataFrame, cycle: int) -> Sign | None:
    """The noise is how far the total of a stretch has been from that of the stretch before, on steps that had rows."""
    new = new.filter(~pl.col("empty"))
    if new.is_empty():
        return None
    lag = cycle * -(-int(new["steps_ahead"].to_numpy().max()) // cycle)
    totals = past.select(pl.when(~pl.col("empty")).then("total")).to_series().tail(MOST_STRETCHES * lag).to_numpy()
    actual, forecast = new.select(pl.sum("actual", "forecast")).row(0)
    stretches = (len(totals) - lag) / new.height
    if stretches < FEWEST_STRETCHES or forecast <= 0 or actual < 0 or (totals < 0).any():
        return None
    pairs = np.array([totals[lag:], totals[:-lag]])
    later, earlier = (_window_sums(row, new.height) for row in np.where(np.isnan(pairs).any(axis=0), 0, pairs))
    if not (earlier > 0).any():
        return None
    # Roots even out rises and falls, and unlike logs they allow a total of zero.
    noise = np.sqrt(np.mean((np.sqrt(later[earlier > 0] / earlier[earlier > 0]) - 1) ** 2))
    miss, score = actual / forecast - 1, (np.sqrt(actual / forecast) - 1) / max(noise, 1e-9)
    return Sign(
        abs(miss) >= MISS_THAT_MATTERS,
        t_p_value(np.array([score]), np.array([min(stretches, MOST_FREEDOM)]))[0],
        f"Added up, the new values came in {abs(miss):.0%} {'above' if miss > 0 else 'below'} the previous run's "
        "forecasts, far more than the total usually moves. Check that the newest data is complete and in the same "
        "units.",
    )
