"""A stored model, and its linear predictor on any rows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit

from plumbstat.analyses.models.factoring import shifted
from plumbstat.analyses.models.rows import Block, Rows, Tile
from plumbstat.analyses.models.stored import StoredFits, read_model
from plumbstat.analyses.models.survey import WEIGHT
from plumbstat.analyses.models.variables import numbers
from plumbstat.analyses.score.matching import UNKNOWN, Keys, Labels
from plumbstat.analyses.workspace import Workspace
from plumbstat.job.base import Analysis
from plumbstat.job.models import ModelAnalysis
from plumbstat.records.dataset import named
from plumbstat.records.design import design_from_text
from plumbstat.records.results import Results
from plumbstat.stats.arrays import Bools, Floats, Ints
from plumbstat.stats.tiles import Stacked, combine, squared_lengths, transposed

_OUTPUTS = ("linear", "leverage", "outside")
# A value that went through text or 32 bits may land just beyond the end of its range.
_SLACK = 1e-7
_BY_NUMBER, _BY_LEVEL = 2, 1
_PART_VALUES, _PART_GROUPS = 2_000_000, 20_000


@dataclass(frozen=True)
class Applied:
    """An entry per row, in the order given. `linear` is NaN where there is no prediction."""

    group: Ints
    linear: Floats
    leverage: Floats
    """The variance of `linear`, in units of the errors' variance."""
    flags: dict[str, Bools]
    faults: dict[str, Bools]
    """The rows that have each fault of an input, by the sentence that says so."""
    shared_variance: Floats
    """For each group, the variance that the coefficients' errors give to the weighted sum of its predictions."""
    target_size: Floats
    """For each group that has rows, the size of the largest target that it was fitted on."""


@dataclass(frozen=True)
class _Total(Stacked):
    whitened: Floats


class Model:
    """The fits of very many groups are large, so they are read a part at a time, and dropped unless held."""

    def __init__(self, results: Results[Analysis], any_case: bool = False) -> None:
        assert isinstance(results.options, ModelAnalysis)
        self._table = table = results.tables["model"]
        self.options = results.options
        self.logistic = self.options.kind == "classify"
        self.design = design_from_text(table.head(1).select("design").collect().item())
        figures = ("sigma", "residual_df", "correction", "threshold")
        self.groups = table.select(*map(named, results.keys), *figures).collect()
        self.count = self.groups.height
        self.sigma, self.df, self.correction, self.threshold = (self.groups[name].to_numpy() for name in figures)
        self._key_names, self._any_case = results.keys, any_case
        self._part_size = min(max(_PART_VALUES // (2 * (self.design.width + 2) ** 2), 1), _PART_GROUPS)
        self._held: dict[int, StoredFits] = {}
        self._levels = {
            variable: Labels(pl.Series(levels.names, dtype=pl.String), any_case)
            for variable, levels in self.design.levels.items()
        }
        variables = self.design.formula.variables
        self.level_columns = [each.columns[0] for each in self._levels]
        self.label_columns = list(dict.fromkeys([*self.options.by, *self.level_columns]))
        self.number_columns = list(
            dict.fromkeys(name for each in variables if each not in self._levels for name in each.columns)
        )
        self.inputs = list(dict.fromkeys(name for each in variables for name in each.columns))

    @cached_property
    def _keys(self) -> Keys:
        columns = {by: self.groups[key] for by, key in zip(self.options.by, self._key_names, strict=True)}
        return Keys(columns, self._any_case)

    def hold(self) -> None:
        """Read every fit now, for a model that will be applied to many blocks."""
        self._held = {first: self._part(first) for first in range(0, self.count, self._part_size)}

    def _part(self, first: int) -> StoredFits:
        return self._held.get(first) or read_model(self._table.slice(first, self._part_size).collect())[1]

    def apply(
        self,
        labels: pl.DataFrame,
        values: pl.DataFrame,
        retyped: Mapping[str, pl.Series] | None = None,
        weights: Floats | None = None,
        group: Ints | None = None,
    ) -> Applied:
        """Predict from frames of one height that hold `label_columns` and `number_columns`.

        `group` numbers the rows' groups, where that is known without their keys.
        """
        group = self._keys.numbers(labels, retyped) if group is None else group
        height = len(group)
        flags = {name: np.zeros(height, bool) for name in ("unseen_level", "missing_input", "undefined_input")}
        flags["unseen_group"] = group == UNKNOWN
        faults = {"No model was fitted for this group.": flags["unseen_group"]}

        def mark(flag: str, rows: Bools, sentence: str) -> None:
            if rows.any():
                flags[flag] |= rows
                faults[sentence] = rows

        arrays: dict[Hashable, NDArray[Any]] = {} if weights is None else {WEIGHT: weights}
        missing = {name: values[name].is_null().to_numpy() for name in self.number_columns if values[name].has_nulls()}
        for name, rows in missing.items():
            mark("missing_input", rows, f"The value of {name} is missing, or is not a number.")
        for variable in self.design.formula.variables:
            name = variable.columns[0]
            if known := self._levels.get(variable):
                arrays[variable] = codes = known.codes_as_written(labels[name], (retyped or {}).get(name))
                mark("missing_input", codes == len(known.names), f"The value of {name} is missing.")
                mark("unseen_level", codes == UNKNOWN, f"The model never saw this level of {name}.")
            else:
                arrays[variable] = numbers(values, variable).to_numpy()
                undefined = ~np.isfinite(arrays[variable])
                for column in set(variable.columns) & set(missing):
                    undefined &= ~missing[column]
                mark("undefined_input", undefined, f"The value of {variable.label} is infinite or undefined.")

        usable = np.flatnonzero(~np.logical_or.reduce(list(flags.values())))
        outputs, shared, target_size = self._predict(arrays, usable, group)
        outside = outputs["outside"]
        # Rows that the fit cannot reach, though each of their levels is known to some group.
        unreachable = np.isnan(outputs["linear"]) & ~np.isnan(outside)
        by_level = unreachable & (outside != _BY_NUMBER) & bool(self._levels)
        mark("unseen_level", by_level, "This group's model never saw this level, or this mix of levels.")
        faults["The fitted rows never varied in the way that this row does."] = unreachable & ~by_level
        flags["extrapolation"] = ((outside > 0) | unreachable) & ~by_level
        return Applied(group, outputs["linear"], outputs["leverage"], flags, faults, shared, target_size)

    def _predict(
        self, arrays: Mapping[Hashable, NDArray[Any]], usable: Ints, group: Ints
    ) -> tuple[dict[str, Floats], Floats, Floats]:
        outputs = {name: np.full(len(group), np.nan) for name in _OUTPUTS}
        shared, target_size = np.zeros((2, self.count))
        if self.count > 1:
            usable = usable[np.argsort(group[usable].astype(np.min_scalar_type(self.count)), kind="stable")]
        sizes = np.bincount(group[usable], minlength=self.count)
        starts = np.cumsum(sizes) - sizes
        for first in range(0, self.count, self._part_size):
            part = slice(first, first + self._part_size)
            if not (rows := usable[starts[first] :][: sizes[part].sum()]).size:
                continue
            fits, as_given = self._part(first), self.count == 1 and rows.size == len(group)
            held = dict(arrays) if as_given else {name: values[rows] for name, values in arrays.items()}
            held |= {name: np.empty(rows.size) for name in _OUTPUTS}
            block = Block(pl.DataFrame(), lambda _: {}, sizes[part], held)
            total = Rows([block], self.design.width + 1, Workspace()).sweep(partial(self._on_tile, fits)).whitened
            for name in _OUTPUTS:
                outputs[name][rows] = held[name]
            shared[part], target_size[part] = np.vecdot(total, total), np.maximum(-fits.low[:, -1], fits.high[:, -1])
        return outputs, shared, target_size

    def _on_tile(self, part: StoredFits, tile: Tile) -> _Total:
        fits = part[tile.groups]
        linear = fits.linear
        # An absurd input may overflow, which leaves its row without a prediction.
        with np.errstate(over="ignore", invalid="ignore"):
            columns = shifted(tile, self.design, linear)
            slack = _SLACK * np.maximum(
                np.minimum(np.abs(fits.high), 1e3 * (fits.high - fits.low)), fits.high - fits.low
            )
            low, high = ((end - linear.origin)[:, :-1, None] for end in (fits.low - slack, fits.high + slack))
            beyond = (columns < low) | (columns > high)
            numeric = [not levels for levels in self.design.column_levels]
            outside = np.maximum(_BY_NUMBER * beyond[:, numeric].any(axis=1), _BY_LEVEL * beyond.any(axis=1))
            whitened = linear.whiten(columns)
            values, leverage = linear.predict(columns), squared_lengths(whitened)
            known = linear.estimable(columns) & np.isfinite(values + leverage)
            if not self.logistic:
                values += linear.origin[:, -1:]
            tile.put(linear=np.where(known, values, np.nan), leverage=leverage, outside=outside.astype(float))
            if (weights := tile.get(WEIGHT)) is None:
                return _Total(np.zeros((len(tile.groups), 1)))
            weights = weights * expit(values) * expit(-values) if self.logistic else weights
            return _Total(combine(np.where(known & tile.present, weights, 0), transposed(np.nan_to_num(whitened))))
