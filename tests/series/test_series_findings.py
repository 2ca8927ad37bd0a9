"""What the first screen says of series."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import plumbstat
from plumbstat.report.kinds import decompose, forecast


def run(data, kind="forecast", **options):
    return getattr(plumbstat, kind)(data, time="t", value="y", **options)._results


@pytest.mark.parametrize(("kind", "view"), [("forecast", forecast), ("decompose", decompose)])
def test_steps_without_any_row_are_named(stack, random, kind, view):
    rows = stack(random.normal(50, 5, (5, 90)), "1d")

    def said(lost):
        return " ".join(view.findings(run(rows.filter(~lost), kind, by="g", gaps="zero")))

    early, late = (pl.col("t").is_between(date(2001, month, 27), date(2001, month, 28)) for month in (1, 3))
    assert "No series has a row for 2 days: 2001-03-28 and 2001-03-27" in said(late)
    assert ("overstated" in said(late)) == (kind == "forecast")
    assert "overstated" not in said(early)
    assert "No series" not in said(late & (pl.col("g") > 0))


def test_a_last_row_that_is_dropped_by_its_date_is_named(stack, seasonal):
    rows = stack([seasonal(48)]).with_columns(pl.col("t").dt.month_end())
    rows = rows.with_columns(pl.col("t").clip(upper_bound=date(2004, 12, 15)))
    assert "Left out: the last step, which is dated 2004-12-15, is unfinished." in forecast.findings(run(rows))


def test_the_first_screen_and_the_tile_give_one_coverage(stack, random):
    results = run(stack([*random.normal(size=(3, 60)).cumsum(axis=1) ** 3, *np.ones((9, 60))]), by="g", level=0.5)
    tile = next(fact for fact in forecast.overview(results)[0].items if fact.label == "Coverage")
    assert f"held {tile.value} of" in " ".join(forecast.findings(results))


def test_losing_to_the_naive_forecast_is_said(stack, random):
    seasons_that_wander = random.normal(size=(30, 20, 7)).cumsum(axis=1).reshape(30, -1)
    assert "lost in most series" in " ".join(forecast.findings(run(stack(seasons_that_wander, "1d"), by="g")))
    assert "lost in most" not in " ".join(forecast.findings(run(stack(random.normal(size=(30, 140)), "1d"), by="g")))
