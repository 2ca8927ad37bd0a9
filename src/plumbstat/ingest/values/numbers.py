"""Numbers as people write them: with either decimal mark, grouped digits, currencies, percents and brackets."""

from collections.abc import Collection, Iterable

import polars as pl

from plumbstat.ingest.values.spellings import is_marker, tidied, without

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|SEK|NOK|DKK|PLN|CZK|INR|BRL|kr\.?|zł|Kč|Rs\.?"
_TYPOGRAPHY = dict.fromkeys("\u00a0\u202f\u2009", " ") | dict.fromkeys("−–", "-") | {"’": "'"}
_FULL_WIDTH = {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789.,+-%"}
_OTHER_MARK = {".": ",", ",": "."}


def _grouped(between: str) -> str:
    """Digits in threes, or in the Indian way: 12,34,567."""
    return rf"(?:[1-9][0-9]{{0,2}}(?:{between}[0-9]{{3}})*|[1-9][0-9]?(?:{between}[0-9]{{2}})+){between}[0-9]{{3}}"


def _pattern(mark: str) -> str:
    whole = "|".join(["[0-9]+", _grouped(f"[{_OTHER_MARK[mark]}]"), _grouped("[ ']")])
    return rf"^[-+]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?$|^[-+]?(?i:inf|infinity)$"


_FITS = {mark: _pattern(mark) for mark in ".,"}
# Numbers such as 1.234 and 1,234, which fit either mark.
EITHER_WAY = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def bare(text: pl.Series) -> pl.Series:
    """Take off currency and percent signs, and turn (5) and 5- into -5."""
    if not text.str.contains(r"[^-0-9.,]|[0-9]-$").any():
        return text
    return (
        text.str.replace_many(_TYPOGRAPHY | _FULL_WIDTH)
        .str.replace(rf"^(?:{_CURRENCY}) *-$|^- *(?:{_CURRENCY})$", "0")  # The accounting format's zero.
        .str.replace(rf"^'?([-+(]?) *(?:{_CURRENCY})? *", "$1")
        .str.replace(rf" *(?:{_CURRENCY}|%)(\)?)$", "$1")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2")
    )


def units(text: pl.Series) -> pl.Series:
    """Return each value's currency or percent sign, or null."""
    return text.str.replace_many(_FULL_WIDTH).str.extract(f"({_CURRENCY}|%)")


def mark_shown(digits: pl.Series) -> str | None:
    """Return the decimal mark that most of these bare numbers demand, if any does."""
    point, comma = (int(digits.str.contains(_FITS[mark]).sum()) for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def mark_of_columns(columns: Iterable[pl.Series]) -> set[str]:
    """Return the marks that columns of nothing but numbers demand. Dates, lists and codes say nothing."""
    marks = set()
    for column in columns:
        text = tidied(column.unique()).drop_nulls()
        digits = bare(text.filter(~is_marker(text)))
        mark = mark_shown(digits)
        if mark and digits.str.contains(_FITS[mark]).all() and not digits.str.contains("^0[0-9]").any():
            marks.add(mark)
    return marks


def sole(marks: Collection[str | None]) -> str | None:
    """Return the mark that is shown, unless both are."""
    return next(iter(marks)) if len(marks) == 1 else None


def as_numbers(digits: pl.Series, mark: str) -> pl.Series:
    """Read bare numbers, as integers if all are. What is no number becomes null."""
    digits = without(digits, ~digits.str.contains(_FITS[mark]))
    plain = digits.str.replace_many({_OTHER_MARK[mark]: "", " ": "", "'": "", mark: "."})
    whole = plain.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == plain.null_count() else plain.cast(pl.Float64)


def hundredths(numbers: pl.Series) -> pl.Series:
    """Divide by 100 in decimal, so that 12.3% is the very float that 0.123 is."""
    shifted = (numbers.cast(pl.String) + "e-2").cast(pl.Float64, strict=False)
    return shifted.fill_null(numbers / 100)


def are_ids(digits: pl.Series) -> bool:
    """Say whether digits would lose something as numbers: a leading zero, or precision past 64 bits."""
    if not digits.str.contains("^[0-9]+$").all():
        return False
    too_long = digits.cast(pl.Int64, strict=False).null_count() > digits.null_count()
    return too_long or digits.str.contains("^0[0-9]").any()
