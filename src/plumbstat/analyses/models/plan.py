"""Learn from the whole data what every group's model shares, and refuse what no group could fit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from plumbstat.analyses.levels import position_of, spelled
from plumbstat.analyses.models.holdout import refuse_empty_training
from plumbstat.analyses.models.variables import as_written, compiled, is_categorical
from plumbstat.analyses.rows import refuse_bad_weights
from plumbstat.errors import InputError, counted, suggestion
from plumbstat.job.formula import Call, Expression, Variable, term_label
from plumbstat.job.models import ModelAnalysis
from plumbstat.records.dataset import ROW, Dataset, named
from plumbstat.records.design import Design, Levels, design_text

MOST_COLUMNS = 2000
ZERO_WEIGHT = "the weight is zero"
# Each group holds some dozens of square matrices at once.
_SQUARE_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class ModelPlan:
    designs: list[Design]
    """One for each formula; the first is the one reported."""
    required: list[str]
    """The columns in which a missing value leaves a row out."""
    unusable: Mapping[str, pl.Expr]
    """The other reasons for leaving a row out."""
    stored_design: str

    @property
    def design(self) -> Design:
        return self.designs[0]

    @property
    def groups_at_once(self) -> int:
        return max(1, _SQUARE_VALUES_AT_ONCE // max(design.width for design in self.designs) ** 2)


def plan_model(data: Dataset, options: ModelAnalysis, unusable: Mapping[str, pl.Expr]) -> ModelPlan:
    formulas = options.formulas(data.schema.names())
    variables = list(dict.fromkeys(variable for formula in formulas for variable in formula.variables))
    target = formulas[0].target
    required = [column for variable in (target, *variables) for column in variable.columns]
    required += [need.column for need in options.option_needs() if need.option not in ("by", "id")]
    required = list(dict.fromkeys(required))
    categorical = [variable for variable in variables if is_categorical(variable, data.schema)]
    computed = [each for each in (target, *variables) if isinstance(each.expression, Call)]
    refuse_bad_weights(data, options.weights)
    if options.weights:
        unusable = {ZERO_WEIGHT: compiled(options.weights) == 0, **unusable}
    levels = {}
    if categorical or computed:
        complete = data.scan().filter(
            *(named(name).is_not_null() for name in required), *(~e for e in unusable.values())
        )
        _refuse_undefined(complete, computed)
        levels = {variable: _levels(complete, variable, data.height, options) for variable in categorical}
    _refuse_stray_references(options, categorical)
    refuse_empty_training(data, options)
    designs = [Design(formula, levels) for formula in formulas]
    for design in designs:
        _refuse_width(design)
    return ModelPlan(
        designs, required, unusable, design_text(designs[0], options.formula_texts[0], data.schema.names())
    )


def _levels(rows: pl.LazyFrame, variable: Variable, height: int, options: ModelAnalysis) -> Levels:
    (column,) = variable.columns
    found = rows.select(named(column).unique()).head(MOST_COLUMNS + 1).collect().to_series()
    if len(found) > MOST_COLUMNS or len(found) > max(0.8 * height, 20):
        count = f"more than {MOST_COLUMNS:,}" if len(found) > MOST_COLUMNS else f"{len(found):,}"
        raise InputError(
            f"formula: {variable.label} has {count} levels in {counted(height, 'row')}, too many to estimate one by "
            "one. If it names rows, take it out of the formula (and give it as id); otherwise merge its rare levels."
        )
    values: list[Any] = sorted(as_written(found).to_list())
    if not values:
        raise InputError(
            "No row can be used: each lacks a value, or has a weight of zero. Use columns with fewer gaps."
        )
    written = options.reference.get(column, options.reference.get(variable.label))
    return Levels(
        tuple(map(spelled, values)), 0 if written is None else position_of(written, values, column, "reference")
    )


def _refuse_stray_references(options: ModelAnalysis, categorical: Sequence[Variable]) -> None:
    columns = [variable.columns[0] for variable in categorical]
    for column in options.reference:
        if column not in columns and all(column != variable.label for variable in categorical):
            hint = suggestion(column, columns) if columns else "Write C(column) to treat numbers as levels."
            raise InputError(f"reference: {column!r} is not a categorical predictor of the formula. {hint}")


def _refuse_width(design: Design) -> None:
    if not design.formula.terms and not design.formula.intercept:
        raise InputError("formula: there is nothing to fit. Add a predictor, or write y ~ 1 for the mean alone.")
    if design.width > MOST_COLUMNS:
        widest = max(
            design.term_columns, key=lambda term: design.term_columns[term].stop - design.term_columns[term].start
        )
        raise InputError(
            f"formula: it makes {design.width:,} coefficients, most of them from {term_label(widest)}, and the limit "
            f"is {MOST_COLUMNS:,}. Merge rare levels, drop an interaction, or fit one model per level with by."
        )


def _refuse_undefined(rows: pl.LazyFrame, computed: Sequence[Variable]) -> None:
    """Refuse rather than leave such rows out, which would drop the smallest values and bias the fit."""
    faults = [fault for variable in computed for fault in _faults(variable, variable.expression)]
    for variable in computed:
        cause = "as after a division by zero or an overflow. Change the formula, or filter those rows out"
        faults.append((~compiled(variable.expression).is_finite(), f"formula: {variable.label} is not a number", cause))
    if not faults:
        return
    counts = rows.select(bad.sum().alias(str(at)) for at, (bad, _, _) in enumerate(faults)).collect().row(0)
    for count, (bad, finding, remedy) in zip(counts, faults, strict=True):
        if count:
            first = rows.filter(bad).select(ROW).head(1).collect().item()
            raise InputError(f"{finding} on {counted(count, 'row')} (the first is data row {first + 1:,}), {remedy}.")


def _faults(variable: Variable, expression: Expression) -> Iterator[tuple[pl.Expr, str, str]]:
    if not isinstance(expression, Call):
        return
    for argument in expression.arguments:
        yield from _faults(variable, argument)
    inner = expression.arguments[0]
    value, what = compiled(inner), inner if isinstance(inner, str) else "its argument"
    start = f"formula: in {variable.label}, {what} is"
    if expression.function in ("log", "log10"):
        yield value < 0, f"{start} negative", "which has no log. Model it without the log, or filter those rows out"
        remedy = f"which has no log. Use log1p({inner if isinstance(inner, str) else '...'}), or filter those rows out"
        yield value == 0, f"{start} zero", remedy
    elif expression.function == "log1p":
        yield (
            value <= -1,
            f"{start} -1 or less",
            "which has no log1p. Model it without the log, or filter those rows out",
        )
    elif expression.function == "sqrt":
        yield value < 0, f"{start} negative", "which has no square root. Change the formula, or filter those rows out"
