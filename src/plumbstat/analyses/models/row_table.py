"""The columns that say which row a prediction is for."""

import numpy as np
import polars as pl

from plumbstat.analyses.frames import worded
from plumbstat.analyses.models.holdout import IS_TEST
from plumbstat.analyses.models.rows import Arrays
from plumbstat.job.models import ModelAnalysis
from plumbstat.records.dataset import ROW

UNSEEN = "The row has a level, or a combination of values, that the training rows lack."
_SPLITS = ["train", "test"]


def row_columns(frame: pl.DataFrame, arrays: Arrays, options: ModelAnalysis) -> dict[str, pl.Series]:
    columns = {
        "row": frame[ROW],
        "split": worded(_SPLITS, arrays[IS_TEST])
        if IS_TEST in arrays
        else pl.Series(_SPLITS).new_from_index(0, len(frame)),
    }
    if (unpredicted := np.isnan(arrays["predicted"])).any():
        columns["note"] = worded([None, UNSEEN], unpredicted)
    else:
        columns["note"] = pl.Series([None], dtype=pl.String).new_from_index(0, len(frame))
    if options.id:
        ids = frame[options.id].alias("id")
        columns["row_id"] = ids.dt.to_string("polars") if ids.dtype == pl.Duration else ids.cast(pl.String)
    if options.time:
        columns["time"] = frame[options.time]
    return columns
