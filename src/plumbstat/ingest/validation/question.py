"""An expectation in the form in which Great Expectations is asked it, for columns of known types."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from plumbstat.ingest.kinds import kind_of
from plumbstat.ingest.validation.tally import CouldNotRun
from plumbstat.ingest.validation.values import DATES, NUMBERS, as_text, comparable, value_for
from plumbstat.job.expect import Expectation

Types = Mapping[str, pl.DataType]

ON_NUMBERS = re.compile("mean|median|stdev|sum_to|quantile|z_scores|outliers")
COMPARES = re.compile("greater_than|to_be_equal")
BOUNDED_BY_VALUES = re.compile("column_(values|min|max|mean|median)_to_be_between")
TEXT_HINT = " If that stands for numbers or dates, see the data's missing, decimal and date_format."
NO_SPELLING = "The source stores dates and not text, so they have no format to check."


@dataclass(frozen=True)
class Question:
    name: str
    arguments: dict[str, Any]
    """Columns are named by position, so that no name of the user's reaches the library."""
    convert: Callable[[pl.Series], pl.Series] = comparable
    note: str = ""
    """Where it asks less than the expectation does."""

    def ask(self, columns: Sequence[pl.Series], *, every_row: bool = False) -> tuple[bool, dict[str, Any]]:
        """Columns have been through `convert`."""
        from plumbstat.ingest.validation.gx import ask

        arrays = [_array(column) for column in columns]
        return ask(self.name, self.arguments, {f"c{n}": array for n, array in enumerate(arrays)}, every_row=every_row)


def question_for(rule: Expectation, schema: Types) -> Question:
    arguments = {key: value for key, value in rule.arguments.items() if key not in ("row_condition", "mostly")}
    places = {"column": "c0", "column_A": "c0", "column_B": "c1"}
    arguments |= {key: place for key, place in places.items() if key in arguments}
    if "column_list" in arguments:
        arguments["column_list"] = [f"c{n}" for n in range(len(rule.subjects))]
    if rule.type.endswith("be_null"):
        return Question(rule.type, arguments, _presence)
    if "like_pattern" in rule.type:
        return Question(rule.type.replace("like_pattern", "regex"), _like_as_regex(arguments), as_text)
    if "strftime_format" in arguments and kind_of(schema[rule.subjects[0]]) in DATES:
        return Question("expect_column_values_to_be_dateutil_parseable", {"column": "c0"}, as_text, NO_SPELLING)
    if rule.on_text:
        return Question(rule.type, arguments, as_text)
    _check_types(rule, schema)
    zoned = {bool(getattr(schema[name], "time_zone", None)) for name in rule.subjects}
    mixed = len(zoned) > 1 and COMPARES.search(rule.type)
    return Question(rule.type, arguments | _typed_values(rule, schema), _on_its_clock if mixed else comparable)


def _on_its_clock(column: pl.Series) -> pl.Series:
    """Beside a date, or a time without a zone, a time counts as its own clock shows it and not as UTC."""
    return comparable(column.dt.replace_time_zone(None) if column.dtype == pl.Datetime else column)


def _array(column: pl.Series) -> np.ndarray:
    # Beside a missing value integers become floats, in which long ids would run together.
    if column.dtype.is_integer() and column.has_nulls() and (column.cast(pl.Float64).abs() > 2**53).any():
        return np.array(column.to_list(), dtype=object)
    return column.to_numpy()


def _presence(column: pl.Series) -> pl.Series:
    return pl.select(pl.when(column.is_not_null()).then(1.0)).to_series()


def _like_as_regex(arguments: dict[str, Any]) -> dict[str, Any]:
    """The library runs LIKE only in a database."""
    escape = arguments.pop("escape", None)

    def translated(pattern: str) -> str:
        parts = re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL)
        return rf"(?s)\A{''.join({'%': '.*', '_': '.'}.get(part, re.escape(part[-1])) for part in parts)}\Z"

    if "like_pattern" in arguments:
        arguments["regex"] = translated(arguments.pop("like_pattern"))
    else:
        arguments["regex_list"] = list(map(translated, arguments.pop("like_pattern_list")))
    return arguments


def _check_types(rule: Expectation, schema: Types) -> None:
    kinds = {name: kind_of(schema[name]) for name in rule.subjects}
    usable = NUMBERS if re.search("stdev|sum_to", rule.type) else (*NUMBERS, *DATES)
    for name, kind in kinds.items():
        if kind not in usable and (BOUNDED_BY_VALUES.search(rule.type) or ON_NUMBERS.search(rule.type)):
            hint = TEXT_HINT * (kind == "text")
            wanted = "numbers or dates" if "date" in usable else "numbers"
            raise CouldNotRun(f"It needs {wanted}, and the type of {name!r} is {kind}.{hint}")
    families = {"number" if kind in NUMBERS else "date" if kind in DATES else kind for kind in kinds.values()}
    if len(families) > 1 and COMPARES.search(rule.type):
        raise CouldNotRun(f"It cannot compare columns of the types {' and '.join(sorted(families))}.")


def _typed_values(rule: Expectation, schema: Types) -> dict[str, Any]:
    given = rule.arguments

    def typed(written: str | None, subject: int = 0, *, end_of_day: bool = False) -> Any:
        name = rule.subjects[subject]
        return value_for(written, name, schema[name], end_of_day=end_of_day)

    def member(written: str | None, subject: int = 0) -> Any:
        # A set may list "5+" beside 1 to 4, for data that this time holds only numbers.
        with suppress(CouldNotRun):
            return typed(written, subject)
        return written

    values: dict[str, Any] = {}
    if BOUNDED_BY_VALUES.search(rule.type):
        values["min_value"] = typed(given.get("min_value"), end_of_day=given.get("strict_min", False))
        values["max_value"] = typed(given.get("max_value"), end_of_day=not given.get("strict_max", False))
    if "value_set" in given:
        values["value_set"] = [member(value) for value in given["value_set"] if value is not None]
        if all(isinstance(value, str) for value in values["value_set"]):
            # But a set in which no member fits the column is about something else, and `typed` says so.
            values["value_set"] = list(map(typed, values["value_set"]))
    if "value_pairs_set" in given:
        values["value_pairs_set"] = [(member(first), member(second, 1)) for first, second in given["value_pairs_set"]]
    if ranges := given.get("quantile_ranges"):
        values["quantile_ranges"] = ranges | {"value_ranges": [list(map(typed, r)) for r in ranges["value_ranges"]]}
    if "values" in (partition := given.get("partition_object", {})):
        values["partition_object"] = partition | {"values": list(map(member, partition["values"]))}
    return values
