"""Turn result tables into tables on the page."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

from plumbstat.errors import counted
from plumbstat.report.blocks import Badge, Cell, Grid
from plumbstat.report.numbers import MISSING, number, p_value, value_text
from plumbstat.tables.schema import Table

Format = Callable[[Any], Cell]
Row = Mapping[str, Any]

MOST_SHARPENED = 300


def badge(verdict: str) -> Badge:
    return Badge(verdict, "pass" if verdict == "ok" else verdict)


def grid(
    frame: pl.DataFrame,
    headings: Mapping[str, str],
    table: Table | None = None,
    *,
    keys: Sequence[str] = (),
    formats: Mapping[str, Format] | None = None,
    most: int = 50,
    total: int | None = None,
) -> Grid:
    """Show the first rows of the user's `keys` and of the columns in `headings`, defined as in `table`.

    `total` is the number of rows, where `frame` holds only the first.
    """
    shown, total = frame.head(most), total or frame.height
    columns = [[value_text(value) for value in shown[key]] for key in keys]
    chosen = {name: (formats or {}).get(name) or _format_for(shown[name]) for name in headings}
    cells = {name: list(map(chosen[name], shown[name])) for name in headings}
    if shown.height <= MOST_SHARPENED:
        _tell_apart(shown, {name: cells[name] for name in headings if chosen[name] is number})
    meanings = table.meanings if table else {}
    return Grid(
        header=[*keys, *headings.values()],
        rows=list(zip(*columns, *cells.values(), strict=True)),
        numeric=[False] * len(keys)
        + [each.is_numeric() or each.is_temporal() for each in (shown[name].dtype for name in headings)],
        definitions={heading: meanings[name] for name, heading in headings.items() if name in meanings},
        note=f"The first {shown.height:,} of {counted(total, 'row')}." if total > shown.height else "",
    )


def _tell_apart(frame: pl.DataFrame, cells: Mapping[str, list[Cell]]) -> None:
    """Give more digits where three figures of a row differ yet read alike, as an estimate and its interval may."""
    for at, row in enumerate(frame.iter_rows(named=True)):
        alike: dict[Cell, list[str]] = {}
        for name, column in cells.items():
            alike.setdefault(column[at], []).append(name)
        for text, names in alike.items():
            if text != MISSING and len({row[name] for name in names}) > 2:
                enough = (digits for digits in range(4, 8) if len({number(row[name], digits) for name in names}) > 2)
                digits = next(enough, 3)
                for name in names:
                    cells[name][at] = number(row[name], digits)


def _format_for(column: pl.Series) -> Format:
    if column.name in ("verdict", "status"):
        return badge
    if column.name.endswith(("p_value", "p_adjusted")):
        return p_value
    if column.dtype.is_numeric():
        return number
    return lambda value: MISSING if value is None else value_text(value)
