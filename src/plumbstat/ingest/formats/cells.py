"""Columns from Python values, which sheets, SQL rows, JSON and pandas' object columns may mix freely."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

import polars as pl

from plumbstat.ingest.values.numbers import EITHER_WAY
from plumbstat.ingest.values.spellings import means_missing

_NUMBERS = {int, float, Decimal}
_COMMA = re.compile(r"\d,\d")


def column_of(name: str, values: Sequence[Any], decimal: str | None) -> pl.Series:
    """Keep the values' type if they share one. Otherwise write them as text, to be read as a CSV file's would be."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds > {str} and all(means_missing(value.strip()) for value in values if type(value) is str):
        values, kinds = [None if type(value) is str else value for value in values], kinds - {str}
    if kinds <= {str} or kinds in ({bool}, {date}, {time}, {float}):
        return pl.Series(name, values, None if kinds else pl.String)
    if kinds <= _NUMBERS:
        if float not in kinds and all(value is None or _is_whole(value) for value in values):
            if all(value is None or abs(value) < 2**63 for value in values):
                return pl.Series(name, [None if value is None else int(value) for value in values], pl.Int64)
        else:
            return pl.Series(name, [None if value is None else float(value) for value in values], pl.Float64)
    if kinds <= {date, datetime}:
        moments = [datetime.combine(value, time()) if type(value) is date else value for value in values]
        zoned = {moment.tzinfo is not None for moment in moments if moment}
        if zoned == {True}:
            return pl.Series(name, [moment and moment.astimezone(UTC) for moment in moments])
        if zoned == {False}:
            return pl.Series(name, moments)
    texts = [None if value is None else as_text(value, decimal) for value in values]
    if float in kinds and not decimal and any(type(value) is str and _COMMA.search(value) for value in values):
        # Beside text such as 2,5 the number 1.234 would pass for thousands, which 1.2340 cannot.
        texts = [
            f"{text}0" if type(value) is float and re.match(EITHER_WAY, str(text)) else text
            for value, text in zip(values, texts, strict=True)
        ]
    return pl.Series(name, texts, pl.String)


def as_text(value: Any, decimal: str | None = None) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(float(value)).replace(".", decimal or ".")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _is_whole(value: int | Decimal) -> bool:
    return isinstance(value, int) or value.as_tuple().exponent == 0
