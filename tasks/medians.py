"""Keep the groups' medians with a run, so that the job's index need not read every group of every past run."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from plumbstat.records.run import StoredRun
from plumbstat.report.trends import followed_tables
from plumbstat.store.runs import scan_tables, write_tables

MEDIANS = "medians"
_LABELS = ("term", "split", "score")


def write_medians(run: StoredRun) -> None:
    for name, results in followed_tables(run).analyses.items():
        if results.keys:
            medians = {title: _medians(table, results.keys) for title, table in results.tables.items()}
            write_tables(run.folder / name / MEDIANS, medians)


def with_medians(run: StoredRun) -> StoredRun:
    """Put the medians, where a run has them, in place of the tables that they sum up."""
    analyses = {
        name: replace(results, tables={**results.tables, **scan_tables(run.folder / name / MEDIANS)})
        for name, results in run.analyses.items()
    }
    return replace(run, analyses=analyses)


def _medians(table: pl.LazyFrame, keys: Sequence[str]) -> pl.DataFrame:
    schema = {name: dtype for name, dtype in table.collect_schema().items() if name not in keys}
    figures = [name for name, dtype in schema.items() if dtype.is_numeric()]
    label = next((name for name in _LABELS if name in schema), None)
    # A median holds its whole column, so the columns take turns.
    if label is None:
        return pl.DataFrame([table.select(name).collect().median()[name] for name in figures])
    labels = table.select(pl.col(label).cast(pl.Categorical)).collect()
    medians = (
        labels.hstack(table.select(name).collect()).group_by(label, maintain_order=True).median()[name]
        for name in figures
    )
    return labels.unique(maintain_order=True).cast(pl.String).with_columns(medians)
