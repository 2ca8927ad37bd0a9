"""Find the table among the cells of a CSV file or a sheet: under any title, and above any row of totals."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from plumbstat.errors import InputError
from plumbstat.ingest.table import Rows
from plumbstat.ingest.values import numbers
from plumbstat.ingest.values.spellings import means_missing, tidied
from plumbstat.records.dataset import plain

Cells = Sequence[str]

SAMPLE_ROWS = 200
UNITS_NOTE = "A row of units under the column names was left out."
_JUDGED_ROWS = 60
_JUDGED_COLUMNS = 100
_VALUE = re.compile(r"(?i)\W*\d[\d\s.,:/'+etz-]*\W*|true|false")
_UNIT = re.compile(r"[-%$€£¥]|[(\[][^\d()\[\]]+(?:(?<=m)[23])?[)\]]")
_TOTAL = re.compile(
    r"(?i)(?:(?:grand )?totals?|sum|summe|gesamt|gesamtergebnis|insgesamt|totale|totaal|total général|average|mean):?"
)


def find_header(rows: Sequence[Cells]) -> int:
    """Return the position of the row of column names, among trimmed rows of which at least one is not blank."""
    cut = [(position, row[:_JUDGED_COLUMNS]) for position, row in enumerate(rows) if any(row)][:_JUDGED_ROWS]
    body = [row for _, row in cut[len(cut) // 2 :]]
    columns = [[row[at] for row in body if at < len(row) and row[at]] for at in range(max(map(len, body)))]
    used = sum(2 * len(column) >= len(body) for column in columns)
    numeric = [at for at, column in enumerate(columns) if 2 * sum(map(_is_value, column)) > len(column)]
    above: list[int] = []
    for position, row in cut:
        if _is_remark(row, used):
            continue
        if numeric and all(at >= len(row) or _is_value(row[at]) or means_missing(row[at]) for at in numeric):
            # The data begins here, unless this is a row of names such as years.
            return _fullest_of_last_block(rows, above) if above else position
        if not numeric and 2 * sum(map(bool, row)) > used:
            return position
        above.append(position)
    return above[0] if above else cut[0][0]


def _is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def _is_remark(row: Cells, used: int) -> bool:
    """A title, a comment, or a detail such as "Exported:, 2024-01-31"."""
    filled = [cell for cell in row if cell]
    if len(filled) == 1:
        # In a table of two columns, the first may lack a name.
        return used > 2 or (used == 2 and (len(row) < 2 or not row[1] or bool(row[0])))
    return len(filled) == 2 and filled[0].endswith(":") and not filled[1].endswith(":")


def _fullest_of_last_block(rows: Sequence[Cells], above: list[int]) -> int:
    """Names are fuller than the group names above them, and no less full than the units below them."""
    start = above[-1]
    while start > above[0] and any(rows[start - 1]):
        start -= 1
    if not any(map(_is_value, rows[start])):
        above = [position for position in above if position >= start]
    return max(above, key=lambda position: len({cell for cell in rows[position][1:] if cell and not _is_value(cell)}))


def holds_units(row: Cells, below: Cells) -> bool:
    """Say whether a row under the header has nothing but signs such as $, % or [kg], each above a number."""
    filled = [(cell, under) for cell, under in zip(row, below, strict=False) if cell]
    return len(row) > 1 and bool(filled) and all(_UNIT.fullmatch(cell) and _is_value(under) for cell, under in filled)


def name_columns(header: Cells, body: Sequence[Cells]) -> list[tuple[int, str]]:
    """Return each column's position and name. One without a name is left out if it is empty or numbers the rows."""
    named = []
    for at in range(max(map(len, [header, *body]))):
        name = unicodedata.normalize("NFC", header[at].strip("\ufeff\u200b")) if at < len(header) else ""
        if not name:
            cells = [row[at] for row in body if at < len(row) and row[at]]
            if not cells or (at == 0 and cells[0] in "01" and all(cell.isdigit() for cell in cells)):
                continue
        named.append((at, re.sub(r"\s*\n\s*", " ", name) or f"column_{at + 1}"))
    return named


def sample_marks(body: Sequence[Cells]) -> set[str]:
    """Return the decimal marks that the first rows show, in any column."""
    columns = ([row[at] for row in body if at < len(row)] for at in range(max(map(len, body), default=0)))
    return numbers.mark_of_columns(pl.Series(cells) for cells in columns if re.search(r"\d[.,]\d", " ".join(cells)))


def without_totals(rows: Rows, last: Cells, others: Sequence[Cells]) -> Rows:
    """Leave out a last row that sums those above it. One that only says so is refused."""
    at, label = next(((at, cell) for at, cell in enumerate(last) if cell), (0, ""))
    if rows.frame.height < 3:
        return rows
    labelled = _TOTAL.fullmatch(label) is not None and all(label not in row[at : at + 1] for row in others)
    unlabelled = at > 0 and len(others) > 3 and all(row[0] for row in others)
    if not labelled and not unlabelled:
        return rows
    sums = [verdict for column in rows.frame if (verdict := _ends_in_sum(plain(column))) is not None]
    if any(sums) if labelled else (sums and all(sums)):
        note = "The last row holds totals and was left out."
        return replace(rows, frame=rows.frame.head(-1), notes=[*rows.notes, note])
    if labelled:
        raise InputError(
            f"{rows.place(rows.frame.height - 1)}: the last row is labelled {label!r}, and the columns used do not "
            "show a plain sum. Set the data's `footer_rows` to leave it out, or to 0 to keep it."
        )
    return rows


def _ends_in_sum(column: pl.Series) -> bool | None:
    """Return None if the column does not end in a number other than zero."""
    if column.dtype == pl.String and column.tail(1).str.contains(r"\d").any():
        digits = numbers.bare(tidied(column))
        column = numbers.as_numbers(digits, numbers.mark_shown(digits) or ".")
    if not column.dtype.is_numeric() or not column[-1]:
        return None
    # A total is often of values that were rounded for display.
    return bool(abs(column.head(-1).cast(pl.Float64).sum() - column[-1]) <= 0.005 * abs(column[-1]))
