"""A sheet of an Excel or OpenDocument workbook."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from plumbstat.errors import InputError, counted, listing, suggestion
from plumbstat.ingest.formats import layout
from plumbstat.ingest.formats.cells import as_text, column_of
from plumbstat.ingest.table import Rows, Table, Wanted, first_line
from plumbstat.ingest.values.numbers import sole
from plumbstat.job.data import DataSource

MOST_CELLS = 100_000_000


def open_excel(path: Path, source: DataSource) -> Table:
    merges = path.suffix.lower() != ".ods"
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose_sheet(path, book, source.sheet, merges=merges)
            label = f"{path}, sheet {sheet.name!r}"
            grid = _grid(label, sheet, merges=merges)
    except CalamineError as error:
        advice = "Check that it is complete and has no password."
        raise InputError(f"{path} cannot be read as a workbook: {first_line(error)}. {advice}") from None
    filled = [at for at, row in enumerate(grid) if any(cell != "" and str(cell).strip() for cell in row)]
    if not filled:
        raise InputError(f"{label} is empty: it has no column names and no rows. Set the data's `sheet`.")
    if source.header_line is None:
        header = filled[0] + layout.find_header([_texts(row) for row in grid[filled[0] :][: layout.SAMPLE_ROWS]])
    elif (header := source.header_line - 1) not in filled:
        raise InputError(f"header_line: row {source.header_line} of {label} holds no column names.")
    body = [at for at in filled if at > header]
    notes = [f"Read from the sheet {sheet.name!r}, with the column names in row {header + 1}."]
    if body and (blank := body[-1] - header - len(body)):
        notes.append(f"{counted(blank, 'blank row')} left out.")
    if len(body) > 1 and layout.holds_units(_texts(grid[body[0]]), _texts(grid[body[1]])):
        body, notes = body[1:], [*notes, layout.UNITS_NOTE]
    body = body[: max(len(body) - (source.footer_rows or 0), 0)]
    sample = [_texts(grid[at]) for at in body[: layout.SAMPLE_ROWS]]
    columns = layout.name_columns(_texts(grid[header]), sample)

    @cache
    def mark() -> str | None:
        # Only what was typed as text shows how its writer writes numbers.
        typed = [[cell if isinstance(cell, str) else "" for cell in grid[at]] for at in body[: layout.SAMPLE_ROWS]]
        return sole(layout.sample_marks(typed))

    def load(wanted: Wanted) -> Rows:
        cells = {name: [grid[row][at] for row in body] for at, name in columns if name in wanted}
        frame = pl.DataFrame([_column(name, values, source.decimal) for name, values in cells.items()])
        rows = Rows(frame, lambda row: f"{label}, row {body[row] + 1:,}", notes, mark)
        if source.footer_rows == 0 or len(body) < 2:
            return rows
        left = min(at for at, _ in columns)
        last, *others = (_texts(grid[at][left:]) for at in [body[-1], body[-2], *body[:-2][: layout.SAMPLE_ROWS]])
        return layout.without_totals(rows, last, others)

    hint = f"The names were read from row {header + 1}; if that is wrong, set the data's `header_line` or `sheet`."
    return Table(label, [name for _, name in columns], load, hint=hint)


def _choose_sheet(path: Path, book: CalamineWorkbook, name: str | None, *, merges: bool) -> CalamineSheet:
    """Without a name, take the only visible sheet that holds a table. Notes are one column wide, or two rows long."""
    if name is not None:
        if name not in book.sheet_names:
            raise InputError(f"sheet: {path} has no sheet {name!r}. {suggestion(name, book.sheet_names)}")
        return book.get_sheet_by_name(name, load_merged_cells=merges)
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    names = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown] or book.sheet_names
    sheets = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in names]
    filled = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in filled if sheet.width > 1 and sheet.height > 2] or filled or sheets[:1]
    if len(tables) != 1:
        found = listing(repr(sheet.name) for sheet in tables)
        raise InputError(f"{path} has data in the sheets {found}. Name one with the data's `sheet`.")
    return tables[0]


def _grid(label: str, sheet: CalamineSheet, *, merges: bool) -> list[list[Any]]:
    """Return the cells from A1 on. A label merged down several rows belongs to each of them."""
    if (sheet.total_height + 1) * (sheet.total_width + 1) > MOST_CELLS:
        raise InputError(f"{label} spans more than the limit of {MOST_CELLS:,} cells. Save the table as CSV.")
    grid: list[list[Any]] = sheet.to_python(skip_empty_area=False) if sheet.height else []
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merges else ():
        if left == right and top < len(grid) and left < len(grid[top]) and not isinstance(grid[top][left], float):
            for row in grid[top + 1 : bottom + 1]:
                row[left] = grid[top][left]
    return grid


def _texts(row: Sequence[Any]) -> list[str]:
    return [as_text(cell).strip() for cell in row]


def _column(name: str, cells: list[Any], decimal: str | None) -> pl.Series:
    """A sheet stores every number as a float, so whole ones become integers."""
    column = column_of("value", cells, decimal)
    if column.dtype == pl.Float64 and ((column == column.floor()) & (column.abs() < 2**53)).all():
        column = column.cast(pl.Int64)
    return column.alias(name)
