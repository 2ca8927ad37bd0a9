"""Find the rows that a model can use, count the others by reason, and encode the usable ones as arrays."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from operator import or_
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from plumbstat.analyses.groups import Groups
from plumbstat.analyses.models.plan import ModelPlan
from plumbstat.analyses.models.rows import Arrays, Block, Rows
from plumbstat.analyses.models.variables import level_codes, numbers
from plumbstat.analyses.rows import left_out
from plumbstat.records.dataset import named
from plumbstat.stats.arrays import Bools, Ints

TARGET, WEIGHT = "target", "weight"


@dataclass(frozen=True)
class Encoder:
    plan: ModelPlan
    weights: str | None
    target: Callable[[pl.DataFrame], NDArray[Any]]

    def reasons(self, nullable: list[str]) -> dict[str, pl.Expr]:
        return {f"{column} is missing": named(column).is_null() for column in nullable} | dict(self.plan.unusable)

    def __call__(self, frame: pl.DataFrame) -> Arrays:
        arrays: dict[Hashable, NDArray[Any]] = {TARGET: self.target(frame)}
        levels = self.plan.design.levels
        for variable in {variable for design in self.plan.designs for variable in design.formula.variables}:
            if variable in levels:
                arrays[variable] = level_codes(frame[variable.columns[0]], levels[variable].names).to_numpy()
            else:
                arrays[variable] = numbers(frame, variable).to_numpy()
        if self.weights:
            arrays[WEIGHT] = frame[self.weights].cast(pl.Float64).to_numpy()
        return arrays


def survey(groups: Groups, encoder: Encoder) -> tuple[Rows, dict[str, Ints]]:
    """Return the usable rows, and each group's count of the others by reason."""
    width = max(design.width for design in encoder.plan.designs) + 1
    if isinstance(groups.rows, pl.DataFrame):
        frame = groups.rows
        reasons = encoder.reasons([column for column in encoder.plan.required if frame[column].has_nulls()])
        usable, exclusions = _sort_out(groups, reasons)
        frame = frame if usable is None else frame.filter(usable)
        block = Block(frame, encoder, groups.sizes - sum(exclusions.values()), held=encoder(frame))
        return Rows([block], width, groups.workspace), exclusions

    reasons = encoder.reasons(encoder.plan.required)
    blocks = []
    totals: dict[str, Ints] = {reason: np.zeros(1, np.int64) for reason in reasons}
    counted = groups.workspace.map(partial(_count_block, reasons), groups.rows)
    for source, (height, exclusions) in zip(groups.rows, counted, strict=True):
        applying = [~reasons[reason].fill_null(False) for reason in exclusions]
        sizes = np.array([height]) - sum(exclusions.values())
        totals |= {reason: totals[reason] + count for reason, count in exclusions.items()}
        if sizes[0]:
            blocks.append(Block(source.filter(*applying) if applying else source, encoder, sizes))
    return Rows(blocks or [Block(groups.rows[0].clear(), encoder, np.zeros(1, int))], width, groups.workspace), totals


def commonest(exclusions: Mapping[str, Ints], group: int) -> str:
    return max(exclusions, key=lambda reason: exclusions[reason][group])


def emptied(rows: Rows, exclusions: Mapping[str, Ints]) -> dict[int, str]:
    """Say why, for each group that is left with no rows."""
    return {
        group: f"No row can be used, most often because {commonest(exclusions, group)}. Mend that column, or drop it."
        for group in np.flatnonzero(rows.sizes == 0).tolist()
    }


def _count_block(reasons: Mapping[str, pl.Expr], source: pl.LazyFrame) -> tuple[int, dict[str, Ints]]:
    frame = source.collect(engine="in-memory")
    return frame.height, _sort_out(Groups(frame, np.array([frame.height])), reasons)[1]


def _sort_out(groups: Groups, reasons: Mapping[str, pl.Expr]) -> tuple[Bools | None, dict[str, Ints]]:
    """Return a mask of the usable rows, or None if all are, and the counts of the reasons that apply."""
    if not reasons:
        return None, {}
    columns = groups.frame.select(each.fill_null(False).alias(str(at)) for at, each in enumerate(reasons.values()))
    marks = {reason: column.to_numpy() for reason, column in zip(reasons, columns, strict=True) if column.any()}
    exclusions = {reason: count for reason, count in left_out(groups, marks).items() if count.any()}
    return ~reduce(or_, marks.values()) if marks else None, exclusions
