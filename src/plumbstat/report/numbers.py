"""Write values for a reader."""

import math
from collections.abc import Sequence
from datetime import datetime, time
from typing import Any

from plumbstat.errors import listing

MISSING = "–"


def number(value: float | None, digits: int = 3) -> str:
    """Round to significant digits, but never round away the whole part."""
    if value is None or math.isnan(value):
        return MISSING
    if isinstance(value, int) or value == 0:
        return f"{value:,.0f}".replace("-0", "0")
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    if digits > 2 and 1e-6 < abs(value - 1) < 0.05:
        # A ratio near 1 says what it has to say by its distance from 1.
        return f"{value:.{1 - math.floor(math.log10(abs(value - 1)))}f}".rstrip("0").ljust(decimals + 2, "0")
    return f"{value:,.{decimals}f}"


def could_be_years(*values: float | None) -> bool:
    """Years are written without a comma, and other values of their size lose nothing by that."""
    return all(value is not None and 1000 <= value <= 2200 for value in values)


def how_many(count: float) -> str:
    return f"{count:,.0f}" if count else "none"


def percent(share: float | None, decimals: int = 0, signed: bool = False) -> str:
    return MISSING if share is None else f"{share:{'+' if signed else ''}z,.{decimals}%}"


def p_value(value: float | None) -> str:
    return "< 0.0001" if value is not None and value < 1e-4 else number(value, 2)


def interval(low: float | None, high: float | None) -> str:
    return MISSING if low is None or high is None else f"{number(low)} to {number(high)}"


def value_text(value: Any) -> str:
    """Write one of the user's own values, such as a key or a time, in full."""
    if value is None:
        return "(missing)"
    if isinstance(value, datetime):
        return str(value.date()) if value.time() == time() else value.isoformat(" ")
    return str(value).lower() if isinstance(value, bool) else str(value)


def group_name(key: tuple[Any, ...]) -> str:
    return " / ".join(map(value_text, key))


def listing_first(names: Sequence[str], count: int) -> str:
    """Join the first few of `count` names, as in "a, b and 3 more"."""
    return listing([*names, f"{count - len(names):,} more"] if count > len(names) else names)
