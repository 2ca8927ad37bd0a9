"""A fitted model as readable data: the `model` table, and the way back from it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from plumbstat.analyses.frames import frame_of
from plumbstat.analyses.groups import GROUP
from plumbstat.records.design import Design, design_from_text
from plumbstat.stats.arrays import Floats
from plumbstat.stats.least_squares import Fit, Linear
from plumbstat.stats.tiles import Stacked


@dataclass(frozen=True)
class StoredFits(Stacked):
    linear: Linear
    low: Floats
    high: Floats
    sigma: Floats
    df: Floats
    correction: Floats
    threshold: Floats


def model_table(design: str, fit: Fit, **figures: Floats) -> pl.DataFrame:
    count = len(fit.n)
    arrays = {**fit.linear.parts(), "column_low": fit.factor.low, "column_high": fit.factor.high}
    return frame_of(
        {
            GROUP: np.arange(count, dtype=np.uint32),
            "design": pl.Series([design]).new_from_index(0, count),
            **{
                f"fit_{name}": pl.Series(array.reshape(count, -1)).cast(pl.List(pl.Float64))
                for name, array in arrays.items()
            },
            **figures,
        }
    )


def read_model(table: pl.DataFrame) -> tuple[Design, StoredFits]:
    """Rebuild the design, and a fit for each row of a `model` table."""
    design = design_from_text(table["design"][0])

    def array(name: str, *shape: int) -> Floats:
        return table[f"fit_{name}"].explode().to_numpy().reshape(table.height, *shape or (-1,))

    square = (design.width, design.width)
    linear = Linear(
        array("origin"),
        array("coefficients"),
        array("whitener", *square),
        array("undetermined", *square),
        array("tolerance"),
    )
    figures = (table[name].to_numpy() for name in ("sigma", "residual_df", "correction", "threshold"))
    return design, StoredFits(linear, array("column_low"), array("column_high"), *figures)
