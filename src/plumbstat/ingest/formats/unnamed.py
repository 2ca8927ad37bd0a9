"""A column named "", as polars reads the first of a CSV file from R or pandas, is treated as it is in that file."""

from dataclasses import replace

import polars as pl

from plumbstat.ingest.formats.cells import as_text
from plumbstat.ingest.formats.layout import SAMPLE_ROWS, name_columns
from plumbstat.ingest.table import Rows, Table, Wanted
from plumbstat.job.base import Need, Role


def with_names(table: Table) -> Table:
    """Call it `column_1` and so on, or leave it out if it is empty or only numbers the rows."""
    if "" not in table.names:
        return table
    at = table.names.index("")
    first = table.load({"": [Need("", Role.ANY, "data")]}).frame.to_series().head(SAMPLE_ROWS)
    body = [[""] * at + ["" if value is None else as_text(value)] for value in first]
    name = dict(name_columns([], body)).get(at)

    def load(wanted: Wanted) -> Rows:
        rows = table.load({"" if each == name else each: needs for each, needs in wanted.items()})
        # Polars makes up a name of its own for such a column.
        return replace(rows, frame=pl.DataFrame(dict(zip(wanted, rows.frame, strict=True))))

    names = [name if position == at else each for position, each in enumerate(table.names)]
    scans = [scan.rename({"": name}) if name and name not in table.names else scan for scan in table.scans]
    return replace(table, names=list(filter(None, names)), load=load, scans=scans, parquet=None)
