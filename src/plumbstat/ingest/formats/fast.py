"""Read a well-formed CSV file with polars, and make sure that it was well formed."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from plumbstat.ingest.formats.dialect import Dialect, Parsed, records_of
from plumbstat.ingest.formats.rectangle import Buffer, Records, has_padded_digits, scan_records
from plumbstat.ingest.values.plain import has_short_years

# The type to parse each wanted column as, by its position.
Types = dict[str, pl.DataType]

_TAIL_BYTES = 2**16


def parse_fast(source: Path | bytes, content: Buffer, dialect: Dialect, types: Types, footer: int) -> Parsed | None:
    """Return None unless the content is UTF-8, well quoted, and has the same number of fields in every row."""
    start = 0
    for _ in range(dialect.lines_before_data):
        start = content.find(b"\n", start) + 1 or len(content)
    if start == len(content) or dialect.separator == " " or re.search(rb"\r(?!\n)", content[:start]):
        return None
    find_records = cache(lambda: scan_records(content, start, dialect.separator))
    # When it parses every column, polars itself refuses long rows and stray quotes.
    checked_by_polars = len(types) == dialect.width > 1 and not footer
    with ThreadPoolExecutor(1) as pool:
        padded = pool.submit(
            lambda: pl.Int64 in types.values() and has_padded_digits(content, start, dialect.separator)
        )
        if not checked_by_polars:
            pool.submit(find_records)
        frame = _read(source, dialect, types, strict=checked_by_polars)
    if frame is None or padded.result():
        # A type showed itself late, or polars has read an id such as 007 as 7.
        if find_records() is None:
            return None
        frame, checked_by_polars = _read(source, dialect, dict.fromkeys(types, pl.String()), strict=False), False
    if frame is None:
        return None

    keep = None
    if not (checked_by_polars and _is_filled(frame.to_series(-1))):
        records = find_records()
        if records is None or frame.height != len(records.fields):
            return None
        keep = ~_blank(content, records, dialect)
        blank_rows = len(keep) - int(np.count_nonzero(keep))
        if footer:
            keep[np.flatnonzero(keep)[-footer:]] = False
        if ((records.fields != dialect.width) & keep).any():
            return None
        frame = frame if keep.all() else frame.filter(keep)

    def line_of(row: int) -> int:
        records, at = find_records(), row if keep is None else np.flatnonzero(keep)[row]
        return content[: records.bounds[at]].count(b"\n") + 1 if records else dialect.lines_before_data + row + 1

    return Parsed(frame, line_of, _last_rows(content, start, dialect, footer), 0 if keep is None else blank_rows)


def _read(source: Path | bytes, dialect: Dialect, types: Types, *, strict: bool) -> pl.DataFrame | None:
    # Dates are parsed as the text streams by, on every core. The reader's own parser is slower, and guesses formats.
    dates = [at for at, dtype in types.items() if dtype == pl.Date]
    parsed = types | dict.fromkeys(dates, pl.String())
    try:
        scan = pl.scan_csv(
            source,
            has_header=False,
            separator=dialect.separator,
            skip_lines=dialect.lines_before_data,
            schema={str(at): parsed.get(str(at), pl.String()) for at in range(dialect.width)},
            truncate_ragged_lines=not strict,
            missing_columns="insert",
            extra_columns="raise" if strict else "ignore",
            glob=False,
        )
        frame = scan.select(list(types)).with_columns(pl.col(dates).str.to_date("%Y-%m-%d", cache=False)).collect()
    except (pl.exceptions.PolarsError, OSError):
        return None
    return None if any(has_short_years(frame[at]) for at in dates) else frame


def _is_filled(last_column: pl.Series) -> bool:
    """A short or blank row leaves a gap in the last column."""
    if last_column.has_nulls():
        return False
    return last_column.dtype != pl.String or not ((last_column == "") | (last_column == " ")).any()


def _last_rows(content: Buffer, start: int, dialect: Dialect, footer: int) -> list[list[str]]:
    lines = content[max(start, len(content) - _TAIL_BYTES) :].decode(errors="replace").splitlines()
    filled = [line for line in lines[-1000:] if line.strip(f' \t"{dialect.separator}')]
    return [cells for line in filled[: -footer or None][-2:] for _, _, cells in records_of(line, dialect.separator)]


def _blank(content: Buffer, records: Records, dialect: Dialect) -> np.ndarray:
    """Mark records of only separators and spaces. In a table of one column they are missing values, until the end."""
    starts, stops = records.bounds[:-1], records.bounds[1:]
    nothing = b' \t\r\n"' + dialect.separator.encode()
    # Room for each field to be "", with a space: longer records are looked at only if their fields are too few.
    suspects = np.flatnonzero((stops - starts <= 4 * dialect.width + 2) | (records.fields != dialect.width))
    data, void = np.frombuffer(content, np.uint8), np.isin(np.arange(256), list(nothing))
    for step in range(4):
        suspects = suspects[void[data[np.minimum(starts[suspects] + step, np.minimum(stops[suspects], len(data)) - 1)]]]
    blank = np.zeros(len(starts), bool)
    blank[suspects] = [not content[starts[at] : stops[at]].strip(nothing) for at in suspects]
    if dialect.width == 1:
        blank = np.logical_and.accumulate(blank[::-1])[::-1]
    return blank
