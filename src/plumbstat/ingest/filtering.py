"""Turn a parsed filter into a polars expression, reading each value as its column's type."""

import operator
import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from plumbstat.errors import InputError
from plumbstat.ingest.kinds import kind_of
from plumbstat.ingest.values.spellings import as_flags
from plumbstat.job.base import Need, Role
from plumbstat.job.filter import NUMBER, Among, Column, Comparison, Condition, Logic, Missing, Value
from plumbstat.records.dataset import named

# Gives the expression for a column, by its name.
Take = Callable[[str], pl.Expr]

_OPERATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NUMBER = re.compile(NUMBER)
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*")
# Ordering such values as text would give a wrong answer.
_ANY_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+.*")


def filter_needs(condition: Condition) -> Iterator[Need]:
    """List the filter's columns. What a column is compared with says what it must hold."""
    match condition:
        case Logic(_, parts):
            for part in parts:
                yield from filter_needs(part)
        case Column(name):
            yield Need(name, Role.FLAG, "filter")
        case Comparison(Column(name), _, Column(other)):
            yield from (Need(name, Role.ANY, "filter"), Need(other, Role.ANY, "filter"))
        case Comparison(Column(name), sign, Value(text)):
            yield Need(name, _role([text], ordered=sign not in ("==", "!=")), "filter")
        case Among(Column(name), values):
            yield Need(name, _role([value.text for value in values], ordered=False), "filter")
        case Missing(Column(name)):
            yield Need(name, Role.ANY, "filter")


def _role(values: list[str], *, ordered: bool) -> Role:
    if values and all(map((_ANY_DATE if ordered else _DATE).fullmatch, values)):
        return Role.TIME
    if values and all(value.lower() in ("true", "false") for value in values):
        return Role.FLAG
    if values and all(map(_NUMBER.fullmatch, values)):
        return Role.NUMBER if ordered else Role.ANY
    return Role.KEY


def expression(condition: Condition, schema: pl.Schema, take: Take = named) -> pl.Expr:
    """As in SQL, a comparison with a missing value is unknown, and such a row is not kept."""
    match condition:
        case Logic("not", (part,)):
            return ~expression(part, schema, take)
        case Logic(word, parts):
            combine = pl.all_horizontal if word == "and" else pl.any_horizontal
            return combine(expression(part, schema, take) for part in parts)
        case Column(name):
            return _comparison(name, "==", "true", schema, take)
        case Missing(Column(name)):
            return take(name).is_null()
        case Among(Column(name), values):
            return pl.any_horizontal(False, *(_comparison(name, "==", value.text, schema, take) for value in values))
        case Comparison(Column(name), sign, Value(text)):
            return _comparison(name, sign, text, schema, take)
        case Comparison(Column(name), sign, Column(other)):
            return _between_columns(name, sign, other, schema, take)
    raise AssertionError(condition)


def _between_columns(name: str, sign: str, other: str, schema: pl.Schema, take: Take) -> pl.Expr:
    kinds = [kind_of(schema[name]), kind_of(schema[other])]
    if kinds == ["text", "text"] and sign in ("==", "!="):
        return _OPERATORS[sign](take(name).cast(pl.String), take(other).cast(pl.String))
    same_zone = getattr(schema[name], "time_zone", None) == getattr(schema[other], "time_zone", None)
    if same_zone and any(
        set(kinds) <= alike for alike in ({"integer", "number", "true/false"}, {"date", "date and time"})
    ):
        return _OPERATORS[sign](take(name), take(other))
    raise InputError(f"filter: {name!r} ({kinds[0]}) cannot be compared with {other!r} ({kinds[1]}) by {sign}.")


def _comparison(name: str, sign: str, text: str, schema: pl.Schema, take: Take) -> pl.Expr:
    column, dtype = take(name), schema[name]
    kind = kind_of(dtype)
    try:
        value = _value(text, kind)
    except ValueError:
        example = {"date": " Write a date as 2024-01-31.", "date and time": ' Write a time as "2024-01-31 18:00".'}
        raise InputError(
            f"filter: the type of the column {name!r} is {kind}, so it cannot be compared with {text!r}."
            + example.get(kind, "")
        ) from None
    if kind == "text":
        column = column.cast(pl.String)
    elif isinstance(dtype, pl.Datetime) and type(value) is date:
        column = column.dt.date()  # So that `<= 2024-01-31` takes in that whole day.
    elif isinstance(value, datetime):
        zone = getattr(dtype, "time_zone", None)
        if zone and value.tzinfo:
            value = value.astimezone(ZoneInfo(zone))
        column, value = column.cast(pl.Datetime) if kind == "date" else column, value.replace(tzinfo=None)
        column = column.dt.replace_time_zone(None)
    return _OPERATORS[sign](column, pl.lit(value))


def _value(text: str, kind: str) -> Any:
    match kind:
        case "text":
            return text
        case "integer" | "number" if _NUMBER.fullmatch(text):
            return int(text) if text.lstrip("-").isdigit() and len(text) < 21 else float(text)
        case "true/false" if (flag := as_flags(pl.Series([text]), answers=True)[0]) is not None:
            return flag
        case "date" | "date and time" if _DATE.fullmatch(text):
            return date.fromisoformat(text) if len(text) == len("2024-01-31") else datetime.fromisoformat(text)
        case "time of day":
            return time.fromisoformat(text)
    raise ValueError(text)
