"""A stack of fits with their covariance, and the tables of coefficients and terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from plumbstat.analyses.frames import labelled_frame, worded
from plumbstat.records.design import Design
from plumbstat.stats.arrays import Bools, Floats, Ints, ratio
from plumbstat.stats.inference import inflation, standard_errors, t_p_value, t_quantile, wald
from plumbstat.stats.least_squares import Fit


@dataclass(frozen=True)
class Estimates:
    design: Design
    fit: Fit
    level_counts: Ints
    root: Floats
    """A root of the raw coefficients' covariance."""
    df: Floats
    """Infinite where the normal distribution applies."""
    level: float
    unknown: Bools | bool = False
    """The coefficients for which this kind of error cannot be estimated."""

    @cached_property
    def values(self) -> Floats:
        return np.where(self.fit.kept, self.fit.linear.estimates, np.nan)

    @cached_property
    def std_errors(self) -> Floats:
        return np.where(self.fit.kept & ~np.asarray(self.unknown), standard_errors(self.root), np.nan)

    @cached_property
    def statistics(self) -> Floats:
        return ratio(self.values, self.std_errors)

    @cached_property
    def critical(self) -> Floats:
        return t_quantile(self.level, self.df)[:, None]

    @cached_property
    def significant(self) -> Bools:
        return np.abs(self.statistics) > self.critical

    @cached_property
    def absent(self) -> Bools:
        """The columns of levels, or combinations of levels, that a group has no row of."""
        factor = self.fit.factor
        of_levels = np.array([bool(levels) for levels in self.design.column_levels])
        return of_levels & (factor.low[:, :-1] == 0) & (factor.high[:, :-1] == 0)

    @cached_property
    def aliased(self) -> Bools:
        return self.design.wanted(self.level_counts) & ~self.fit.kept & ~self.absent

    def joint(self, tested: list[int], given: list[int]) -> tuple[Floats, Floats]:
        """Wald's chi-squared statistic and its degrees of freedom."""
        df = self.fit.kept[:, tested].sum(axis=1).astype(float)
        if not tested:
            return df * np.nan, df
        statistic = wald(np.nan_to_num(self.values), self.root, self.fit.kept, tested, given)
        known = ~np.broadcast_to(self.unknown, self.values.shape)[:, tested].any(axis=1)
        return np.where((df > 0) & known, statistic, np.nan), df

    def inflation(self, columns: list[int]) -> Floats:
        return inflation(self.fit.r, self.fit.linear.whitener, self.fit.kept, columns)


def coefficient_table(estimates: Estimates, **more: Floats) -> pl.DataFrame:
    values, margin = estimates.values, estimates.critical * estimates.std_errors
    notes, codes = _notes(estimates)
    columns = {
        "estimate": values,
        "std_error": estimates.std_errors,
        "statistic": estimates.statistics,
        "p_value": t_p_value(estimates.statistics, estimates.df[:, None]),
        "conf_low": values - margin,
        "conf_high": values + margin,
        "correlation": np.where(column_spreads(estimates.fit)[:, :-1] > 0, estimates.fit.factor.correlations, np.nan),
        **more,
    }
    shown = slice(0 if estimates.design.formula.intercept else 1, None)
    arrays = {name: array[:, shown] for name, array in columns.items()}
    return labelled_frame("term", estimates.design.names[shown], {**arrays, "note": worded(notes, codes[:, shown])})


def column_spreads(fit: Fit) -> Floats:
    """The standard deviation of each column and of the target, and NaN for the constant."""
    spreads = np.sqrt(ratio(fit.factor.variation, fit.factor.total_weight[:, None]))
    spreads[:, 0] = np.nan
    return spreads


def term_tests(estimates: Estimates) -> tuple[Floats, Floats, Floats]:
    """Return (groups, terms) chi-squared statistics, degrees of freedom and inflation factors.

    The tests are of type II: a term is tested as if the interactions that contain it were not in the model.
    """
    spans = estimates.design.term_columns
    found = [
        (*estimates.joint(list(at), estimates.design.containing(term)), estimates.inflation(list(at)))
        for term, at in spans.items()
    ]
    statistics, df, factors = np.array(found).reshape(len(spans), 3, len(estimates.df)).transpose(1, 2, 0)
    return statistics, df, factors


def _notes(estimates: Estimates) -> tuple[list[str | None], Ints]:
    """Say why an estimate is null, or means something else than in other groups."""
    design, factor = estimates.design, estimates.fit.factor
    notes = [
        None,
        "No fitted row has this level.",
        "Aliased: it is the same on every fitted row.",
        "Aliased: the terms before it determine it.",
        "The chosen errors cannot be estimated: it rests on rows, clusters or times that are fitted exactly.",
    ]
    codes = np.zeros(estimates.values.shape, np.uint32)
    for variable, references in design.references(estimates.level_counts).items():
        levels, columns = design.levels[variable], design.contrasts(variable)
        for reference in np.unique(references[references != levels.reference]).tolist() if columns else ():
            usual, own = levels.names[levels.reference], levels.names[reference]
            # The reference also sets the meaning of the intercept, and of the terms that interact with it.
            partners = {frozenset(term) - {variable} for term in design.term_columns if variable in term}
            moved = [at for term, span in design.term_columns.items() if frozenset(term) in partners for at in span]
            codes[np.ix_(references == reference, [0, *moved, *columns])] = len(notes)
            notes.append(f"The reference level of {variable.label} is {own} here, since no fitted row has {usual}.")
    constant = factor.low[:, :-1] == factor.high[:, :-1]
    codes[estimates.fit.kept & estimates.unknown & (codes == 0)] = 4
    codes[estimates.absent] = 1
    codes[estimates.aliased] = np.where(constant, 2, 3)[estimates.aliased]
    return notes, codes
