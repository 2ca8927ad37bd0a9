"""Weekly runs on a rolling 52-week window. For a longer run: SIMULATED_WEEKS=1000 pytest -s, on this file."""

import os

import numpy as np
import polars as pl
import pytest

WEEKS = int(os.environ.get("SIMULATED_WEEKS", "20"))
# A shift is of many standard errors, so a short run need not try it every week.
SHIFTED_EVERY = 1 if "SIMULATED_WEEKS" in os.environ else 5
MODEL = {"kind": "regress", "formula": "sales ~ spend + price + region", "split": "none"}
SETTINGS = {
    "with a time": (MODEL | {"time": "day"}, {}),
    "shuffled, without time or id": (MODEL, {}),
    "long-tailed errors": (MODEL | {"time": "day"}, {"errors": "long_tailed"}),
    "skewed errors in 20 groups": (MODEL | {"time": "day", "by": "shop"}, {"errors": "skewed", "shops": 20}),
    "weeks that differ by 0.15 anyway": (MODEL | {"time": "day"}, {"week_effect": 0.15}),
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_unchanged_weeks_are_quiet_and_a_shift_is_caught_at_once(setting, run_on, week, alarms):
    options, kind = SETTINGS[setting]
    random = np.random.default_rng(7)

    def run(weeks, previous):
        rows = pl.concat(weeks).select("sales", "spend", "price", "region", "shop", *["day"] * ("time" in options))
        return run_on(rows if "time" in options else rows[random.permutation(rows.height)], previous, fit=options)

    window = [week(random, number, **kind) for number in range(52)]
    previous, false_alarms, caught = run(window, None), 0, []
    for number in range(52, 52 + WEEKS):
        shifted = week(random, number, shift=(-1.0) ** number, **kind)
        if number % SHIFTED_EVERY == 0:
            caught.append("shifted_outcome" in alarms(run([*window[1:], shifted], previous))["check"])
        window = [*window[1:], week(random, number, **kind)]
        previous = run(window, previous)
        false_alarms += bool(alarms(previous).height)
    print(f"\n{setting}: {false_alarms} of {WEEKS} unchanged weeks alarmed, and {sum(caught)} shifts were caught")
    assert false_alarms <= 0.05 * WEEKS
    assert np.mean(caught) >= 0.95
