"""The tables with a row per input row."""

import numpy as np
import polars as pl

from plumbstat.analyses.frames import frame_of
from plumbstat.analyses.groups import GROUP
from plumbstat.analyses.models.row_table import row_columns
from plumbstat.analyses.models.rows import Arrays
from plumbstat.analyses.models.survey import TARGET
from plumbstat.analyses.regress.diagnosis import ROW_OUTPUTS
from plumbstat.analyses.regress.fitting import scale_of
from plumbstat.job.regress import Regress
from plumbstat.records.design import Design

_INFLUENTIAL_FROM = 0.1
_MOST_INFLUENTIAL = 10
_IN_ORIGINAL_UNITS = {
    "actual_original": TARGET,
    "predicted_median": "predicted",
    "low_original": "pred_low",
    "high_original": "pred_high",
}


def outputs_for(design: Design) -> tuple[str, ...]:
    return (*ROW_OUTPUTS, "predicted_mean") if scale_of(design.formula.target) else ROW_OUTPUTS


def prediction_table(design: Design, options: Regress, frame: pl.DataFrame, arrays: Arrays) -> pl.DataFrame:
    columns = {name: arrays[name] for name in outputs_for(design)}
    columns |= {"actual": arrays[TARGET], "residual": arrays[TARGET] - arrays["predicted"]}
    if scale := scale_of(design.formula.target):
        columns |= {name: scale.back(arrays[source]) for name, source in _IN_ORIGINAL_UNITS.items()}
    described = row_columns(frame, arrays, options)
    predictors = {column for variable in design.formula.variables for column in variable.columns}
    if len(predictors) == 1 and not design.categorical:
        described["predictor_value"] = frame[predictors.pop()]
    return frame_of({**columns, **described})


def influential_rows(predictions: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
    if isinstance(predictions, pl.LazyFrame):
        distance = pl.col("cooks_distance")
        predictions = predictions.filter(distance >= _INFLUENTIAL_FROM, distance.is_not_nan()).collect()
    distances, groups = predictions["cooks_distance"].to_numpy(), predictions[GROUP].to_numpy()
    rows = np.flatnonzero(distances >= _INFLUENTIAL_FROM)
    rows = rows[np.lexsort((-distances[rows], groups[rows]))]
    place = np.arange(rows.size) - groups[rows].searchsorted(groups[rows])
    return predictions[pl.Series(rows[place < _MOST_INFLUENTIAL].astype(np.uint32))]
