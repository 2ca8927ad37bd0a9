"""Bring one column, of whatever type it came in, to the type that its roles call for."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

import polars as pl

from plumbstat.ingest.values.context import Context, Unclear
from plumbstat.ingest.values.inference import infer
from plumbstat.ingest.values.plain import read_plainly
from plumbstat.ingest.values.spellings import without
from plumbstat.ingest.values.steps import as_steps_or_dates
from plumbstat.job.base import Role
from plumbstat.job.data import DataSource

Column = TypeVar("Column", pl.Series, pl.Expr)

TEXT = (pl.String, pl.Categorical, pl.Enum)
_SAMPLE = 2000


def convert(column: pl.Series, context: Context, rows: pl.Series | None = None) -> pl.Series:
    """Convert a column, or its distinct values if `rows` counts them. Raises `Unclear` with a value of `column`."""
    source = context.source
    if not depends_on_values(column.dtype, context):
        return by_type(column, column.dtype, source)
    if column.dtype in TEXT:
        read = _from_text(by_type(column, column.dtype, source), context, rows)
    else:
        read = _narrowed(column, context)
    read = by_type(read, read.dtype, source)
    if read.dtype.is_numeric() and context.role in (Role.FLAG, Role.TIME):
        read = read.fill_nan(None) if read.dtype.is_float() else read
        try:
            read = _as_flags(read) if context.role is Role.FLAG else as_steps_or_dates(read, context)
        except Unclear as unclear:
            raise Unclear(column.filter(read == unclear.value)[0], unclear.finding) from None
    return read


def depends_on_values(dtype: pl.DataType, context: Context) -> bool:
    """Say whether the column must be seen to decide its type or to check it. If not, `by_type` is enough."""
    if dtype in TEXT:
        return not _is_declared(dtype, context) or (dtype != pl.Enum and _compares_case(context))
    long_ids = dtype == pl.Int128 or (isinstance(dtype, pl.Decimal) and dtype.scale == 0 and context.labels)
    return long_ids or (dtype.is_numeric() and context.role in (Role.TIME, Role.FLAG))


def by_type(column: Column, dtype: pl.DataType, source: DataSource) -> Column:
    """Make the changes that a column's type alone calls for."""
    if dtype in (pl.Decimal, pl.Float16):
        column, dtype = column.cast(pl.Float64), pl.Float64()
    if dtype == pl.Null:
        return column.cast(pl.String)
    if source.timezone and getattr(dtype, "time_zone", None):
        column = column.dt.convert_time_zone(source.timezone)
    if not source.missing or not (dtype.is_numeric() or dtype in (*TEXT, pl.Date)):
        return column
    codes = pl.Series(source.missing)
    if dtype.is_numeric():
        listed = column.is_in(codes.cast(dtype, strict=False).drop_nulls().implode())
    else:
        listed = column.cast(pl.String).is_in(codes.implode())
    return without(column, listed) if isinstance(column, pl.Series) else pl.when(~listed).then(column)


def _is_declared(dtype: pl.DataType, context: Context) -> bool:
    """Say whether the source has declared as labels what the job can use as labels."""
    categories = context.role is Role.PREDICTOR and dtype != pl.String
    return context.typed and (categories or context.role in (Role.LEVELS, Role.KEY, Role.ANY))


def _from_text(column: pl.Series, context: Context, rows: pl.Series | None) -> pl.Series:
    declared = _is_declared(column.dtype, context)
    maybe_labels = context.typed and context.role is Role.PREDICTOR
    if not declared and not maybe_labels and (plain := read_plainly(column.cast(pl.String), context)) is not None:
        return plain
    # Work on distinct values where they are few, as in most columns of text.
    counts: Callable[[], pl.Series]
    if rows is None and (declared or column.head(_SAMPLE).n_unique() < 0.9 * _SAMPLE):
        values, counts = column.unique(maintain_order=True), cache(column.unique_counts)
    else:
        values, counts = column, lambda: pl.ones(column.len(), pl.UInt32, eager=True) if rows is None else rows
    text = values.cast(pl.String)
    read = text if declared or (maybe_labels and _are_labels(text)) else infer(text, counts, context)
    if read.dtype == pl.String and _compares_case(context):
        read = _one_case(text, read, counts, context)
    if read.dtype == pl.String and read.equals(text):
        return column
    return read if values is column else column.cast(pl.String).replace_strict(text, read)


def _are_labels(text: pl.Series) -> bool:
    """In a typed source, words are labels, and so are digits alone: someone made them text on purpose."""
    return not text.str.contains(r"\d").any() or text.str.contains("^[0-9]+$").all()


def _compares_case(context: Context) -> bool:
    """Ids may well differ only by case. Levels, labels and the groups of `by` seldom mean to."""
    if context.source.letter_case == "distinct":
        return False
    return any(need.role in (Role.LEVELS, Role.PREDICTOR) or need.option == "by" for need in context.needs)


def _one_case(raw: pl.Series, labels: pl.Series, counts: Callable[[], pl.Series], context: Context) -> pl.Series:
    spaced = labels.str.normalize("NFKC").str.strip_chars().str.replace_all(r"\s+", " ")
    folded = spaced.str.strip_suffix(".").str.to_lowercase()
    if folded.n_unique() == labels.n_unique():
        return labels
    spellings = pl.DataFrame({"raw": raw, "label": labels, "folded": folded, "rows": counts()})
    spellings = spellings.with_columns(pl.col("rows").sum().over("label"))
    usual = spellings.select(pl.col("label").sort_by("rows", "label", descending=[True, False]).first().over("folded"))
    commonest = usual.to_series()
    if context.source.letter_case == "merge":
        context.note("has labels that differ only by letter case or spacing, merged into their commonest spelling")
        return commonest
    odd = (labels != commonest).arg_true()[0]
    how = (
        "letter case"
        if labels[odd].lower() == commonest[odd].lower()
        else "spaces, a full stop or the form of its letters"
    )
    fix = "Mend it, or set the data's `letter_case` to merge (they are one label) or distinct (they are two)."
    raise Unclear(raw[odd], f"differs from {commonest[odd]!r} only by {how}. {fix}")


def _narrowed(column: pl.Series, context: Context) -> pl.Series:
    """Make 64-bit integers of wider ones. Those too long for that are ids, unless the job needs numbers."""
    if column.dtype != pl.Int128 and not (isinstance(column.dtype, pl.Decimal) and column.dtype.scale == 0):
        return column
    narrow = column.cast(pl.Int64, strict=False)
    if narrow.null_count() == column.null_count():
        return narrow
    return column.cast(pl.Float64 if context.role is Role.NUMBER else pl.String)


def _as_flags(numbers: pl.Series) -> pl.Series:
    if (odd := (numbers != 0) & (numbers != 1)).any():
        raise Unclear(numbers.filter(odd)[0], "is neither true nor false. Write true and false, or 1 and 0.")
    return numbers.cast(pl.Boolean)
