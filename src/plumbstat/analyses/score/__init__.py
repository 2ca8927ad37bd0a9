"""Apply a stored model to new rows. Rows stay in their order, so this kind does not pass through the driver.

`model` gives the linear predictor, by way of `matching`. Here it becomes the columns of `scored`.
"""

import numpy as np
import polars as pl
from scipy.special import expit, ndtri

from plumbstat.analyses.score.model import Applied, Model
from plumbstat.analyses.score.units import units_of
from plumbstat.records.written import WrittenRows
from plumbstat.stats.arrays import Bools, Floats
from plumbstat.stats.inference import t_quantile
from plumbstat.tables.score import FLAGS

_OUTSIDE = "An input lies outside the range that the model was fitted on."


def score_rows(model: Model, rows: WrittenRows, level: float) -> pl.DataFrame:
    """Return the input's columns, and then ours."""
    applied = model.apply(rows.labels, rows.numbers, rows.retyped)
    notes = applied.faults | {_OUTSIDE: applied.flags["extrapolation"]}
    columns = _probabilities(model, applied, level) if model.logistic else _values(model, applied, rows, level, notes)
    ours = pl.DataFrame(columns | {flag.name: applied.flags[flag.name] for flag in FLAGS}, nan_to_null=True)
    first = np.zeros(ours.height, np.uint32)
    for number, marked in reversed(list(enumerate(notes.values(), start=1))):
        first[marked] = number
    ours = ours.hstack([pl.Series("note", [None, *notes]).gather(first)])
    names = _own_names(rows.frame.columns, ours.columns)
    return pl.DataFrame([*(column.alias(name) for column, name in zip(rows.frame, names, strict=True)), *ours])


def _probabilities(model: Model, applied: Applied, level: float) -> dict[str, Floats | pl.Series]:
    margin, predicted = ndtri((1 + level) / 2) * np.sqrt(applied.leverage), expit(applied.linear)
    threshold = pl.Series(model.threshold[applied.group], nan_to_null=True)
    return {
        "predicted": predicted,
        "flagged": pl.Series(predicted, nan_to_null=True) >= threshold,
        "pred_low": expit(applied.linear - margin),
        "pred_high": expit(applied.linear + margin),
    }


def _values(
    model: Model, applied: Applied, rows: WrittenRows, level: float, notes: dict[str, Bools]
) -> dict[str, Floats | pl.Series]:
    """As R's `predict(interval = "prediction", weights = )`. What a reader should know is added to `notes`."""
    group, units = applied.group, units_of(model.design.formula.target)
    weights = np.ones(len(group))
    if name := model.options.weights:
        given = rows.numbers[name].to_numpy() if name in rows.numbers else np.nan * weights
        weights = np.where(given > 0, given, 1)
        notes[f"Without a value of {name} above zero, the interval is that of a row with weight 1."] = ~(given > 0)
    if units.remark:
        notes[units.remark] = np.ones(len(group), bool)
    margin = (t_quantile(level, model.df) * model.sigma)[group] * np.sqrt(1 / weights + applied.leverage)
    low, high = (units.median(applied.linear + side * margin) for side in np.sign(units.slope) * np.array([-1, 1]))
    return {
        "predicted": units.median(applied.linear),
        "predicted_mean": units.mean(applied.linear, model.correction[group]),
        "pred_low": low,
        "pred_high": high,
    }


def _own_names(given: list[str], ours: list[str]) -> list[str]:
    """Our names always mean our columns, so it is the input's that give way."""
    taken, names = {*given, *ours}, []
    for name in given:
        if name in ours:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        names.append(name)
    return names
