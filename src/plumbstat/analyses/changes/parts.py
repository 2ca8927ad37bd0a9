"""What each comparison hands back, and how the parts become tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from plumbstat.analyses.checks import Finding, candidates, verdicts
from plumbstat.analyses.groups import GROUP
from plumbstat.analyses.score.matching import spellings
from plumbstat.tables.changes import TABLES

ALL_ROWS = pl.Series([None], dtype=pl.String)


@dataclass
class Parts:
    """Gathers rows for the tables of `tables.changes`, under the name of the analysis at hand."""

    analysis: str | None = None
    frames: dict[str, list[pl.DataFrame]] = field(default_factory=lambda: defaultdict(list))

    def of(self, analysis: str) -> "Parts":
        return Parts(analysis, self.frames)

    def add(self, table: str, rows: pl.DataFrame) -> None:
        self.frames[table].append(rows.with_columns(analysis=pl.lit(self.analysis, pl.String)))

    def say(self, topic: str, message: str, changed: bool = False) -> None:
        self.add("changes", pl.DataFrame({"topic": [topic], "changed": [changed], "message": [message]}))

    def test(self, findings: Sequence[Finding], groups: pl.Series = ALL_ROWS) -> None:
        """Verdicts wait until every analysis has been heard, so that the job as a whole keeps the false alarm rate."""
        if findings:
            taken = sum(frame["position"].n_unique() for frame in self.frames["change_checks"])
            found = candidates(findings, len(groups))
            self.add("change_checks", found.with_columns(pl.col("position") + taken, group=groups.gather(found[GROUP])))

    def tables(self, previous_run: str | None) -> dict[str, pl.DataFrame]:
        tables = {}
        for name, frames in self.frames.items():
            if frames:
                rows = pl.concat(frames, how="diagonal_relaxed")
                rows = verdicts(rows) if name == "change_checks" else rows
                tables[name] = _shaped(rows.with_columns(previous_run=pl.lit(previous_run, pl.String)), name)
        return {name: tables[name] if name in tables else _shaped(pl.DataFrame(), name) for name in TABLES}


def _shaped(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    columns = (
        rows[each.name] if each.name in rows else pl.Series(each.name, [None]).new_from_index(0, rows.height)
        for each in TABLES[name].columns
    )
    typed = pl.DataFrame(list(columns)).cast({each.name: each.dtype or pl.String for each in TABLES[name].columns})
    return typed.with_columns(pl.col(pl.Float64).fill_nan(None))


def group_names(table: pl.DataFrame, keys: Sequence[str]) -> pl.Series:
    """Name each row's group in text, which is the same whether a key was typed as 7, 7.0 or "7"."""
    if not keys:
        return ALL_ROWS.new_from_index(0, table.height).alias("group")
    columns = {
        str(position): (spellings(column) if column.dtype.is_float() else column.cast(pl.String)).fill_null("(missing)")
        for position, column in enumerate(table[key] for key in keys)
    }
    return pl.DataFrame(columns).select(group=pl.concat_str(pl.all(), separator=" / ")).to_series()
