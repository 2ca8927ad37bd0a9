"""How often a new group alarms. For more trials and the rates: SIMULATED_GROUPS=200 pytest -s, on this file.

Many groups are fitted once. Each trial takes a few as the earlier ones, and tests every other as if it alone were new.
"""

import os
from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy.special import ndtri

from plumbstat.analyses.changes import new_groups
from plumbstat.analyses.changes.figures import aucs_of, error_sizes_of, levels_of, rates_of
from plumbstat.analyses.checks import FALSE_ALARM_RATE
from plumbstat.analyses.driver import analyse
from plumbstat.job.kinds import options_of
from plumbstat.records.dataset import ROW, Dataset

IN_FULL = "SIMULATED_GROUPS" in os.environ
GROUPS = int(os.environ.get("SIMULATED_GROUPS", "60"))
REGRESS, CLASSIFY = ({"kind": kind, "formula": "y ~ x"} for kind in ("regress", "classify"))
ROC = {"kind": "roc", "label": "y", "scores": ["x"]}


def ranked(random, fall):
    y = np.arange(len(fall)) % 4 == 0
    return random.normal(y * np.sqrt(2) * ndtri((0.75 - fall).clip(0.02, 0.98))), y


def moved(random, shift):
    return (x := random.normal(size=len(shift))), 2 * x + shift + random.normal(size=len(x))


def commoner(random, shift):
    return (x := random.normal(size=len(shift))), x + shift + random.logistic(size=len(x)) > 1


def noisier(random, growth):
    return (x := random.normal(size=len(growth))), 2 * x + np.exp(growth) * random.standard_t(6, len(x))


def auc_test(new, earlier):
    return new_groups._weaker_ranking(new, earlier, None)[0]


def level_test(logistic):
    return partial(new_groups._shifted_outcome, logistic=logistic)


# The analysis, its rows, a group's size, the figures and their test, a real change, and spreads from none to wide.
SETTINGS = {
    "AUC of a score": (ROC, ranked, 2000, lambda fit, _: aucs_of(fit, "x"), auc_test, 0.15, [0, 0.02, 0.05]),
    "AUC of a model": (CLASSIFY, ranked, 2000, lambda fit, _: aucs_of(fit), auc_test, 0.15, [0, 0.02, 0.05]),
    "odds": (CLASSIFY, commoner, 2000, levels_of, level_test(True), 1, [0, 0.15, 1]),
    "share": (ROC, commoner, 2000, lambda fit, _: rates_of(aucs_of(fit, "x")), level_test(True), 1, [0, 0.15, 1]),
    "level": (REGRESS, moved, 200, levels_of, level_test(False), 1, [0, 0.15, 3]),
    "errors": (REGRESS, noisier, 200, lambda fit, _: error_sizes_of(fit), new_groups._larger_errors, 0.7, [0, 0.1, 1]),
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_like_groups_seldom_alarm_however_much_they_differ_and_a_change_is_found(setting):
    options, draw, size, figures_of, test, change, spreads = SETTINGS[setting]
    random, group = np.random.default_rng(0), np.repeat(np.arange(2 * GROUPS), size)
    fewest = {"errors": new_groups.LEAST_FOR_SIZE}.get(setting, new_groups.LEAST_FOR_LEVEL)
    fewest = new_groups.LEAST_FOR_AUC if test is auc_test else fewest
    for spread in spreads if IN_FULL else spreads[::2]:
        usual = np.tile(spread * ndtri((np.arange(GROUPS) + 0.5) / GROUPS), 2)
        x, y = draw(random, usual[group] + change * (group >= GROUPS))
        rows = pl.DataFrame({"month": group, "x": x, "y": y})
        fit = analyse(Dataset.of(rows.with_row_index(ROW)), options_of(options | {"by": "month"}))
        figures = figures_of(fit, rows)
        for earlier in (fewest, 12) if IN_FULL else (fewest,):
            # Beside it stands at least a test of drift, and for a model its other test, once both can run.
            level = FALSE_ALARM_RATE / (2 if options is ROC or earlier < new_groups.LEAST_FOR_LEVEL else 3)
            rates = []
            for _ in range(GROUPS):
                order = random.permutation(GROUPS)
                finding = test(figures, figures[order[:earlier]])
                alarms = finding.warn & (finding.p_value <= level)
                rates.append([alarms[order[earlier:]].mean(), alarms[GROUPS:].mean()])
            false_alarms, found = np.mean(rates, axis=0)
            print(
                f"\n{setting}, spread {spread}, {earlier} earlier: {false_alarms:.1%} false, {found:.1%} found", end=""
            )
            assert false_alarms <= 0.05
            assert found >= 0.95 or spread
