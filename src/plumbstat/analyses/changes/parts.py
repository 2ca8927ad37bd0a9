"""What each comparison hands back, and how the parts become tables."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from io import BytesIO

import polars as pl

from plumbstat.analyses.adjusting import adjusted
from plumbstat.analyses.checks import Finding, candidates
from plumbstat.analyses.groups import GROUP
from plumbstat.tables.changes import TABLES

ALL_ROWS = pl.Series([None], dtype=pl.String)
PIECE_ROWS = 50_000


@dataclass
class _Pile:
    """The rows of one table, in pieces."""

    full: list[pl.LazyFrame] = field(default_factory=list)
    loose: list[pl.DataFrame] = field(default_factory=list)

    def add(self, rows: pl.DataFrame) -> None:
        self.loose.append(rows)
        if sum(map(len, self.loose)) >= PIECE_ROWS:
            self.full, self.loose = self.pieces(), []

    def pieces(self) -> list[pl.LazyFrame]:
        return [*self.full, _held(pl.concat(self.loose, how="diagonal_relaxed"))] if self.loose else self.full


def _held(rows: pl.DataFrame) -> pl.LazyFrame:
    """The rows of very many groups repeat the same words, so they are held compressed until they are written."""
    if rows.height < PIECE_ROWS:
        return rows.lazy()
    rows.write_parquet(packed := BytesIO(), compression_level=1, statistics=False, row_group_size=PIECE_ROWS)
    return pl.scan_parquet(packed.getvalue())


@dataclass
class Parts:
    """Gathers rows for the tables of `tables.changes`, under the name of the analysis at hand."""

    analysis: str | None = None
    piles: dict[str, _Pile] = field(default_factory=lambda: defaultdict(_Pile))
    tests: list[str] = field(default_factory=list)

    def of(self, analysis: str) -> "Parts":
        return replace(self, analysis=analysis)

    def add(self, table: str, rows: pl.DataFrame) -> None:
        self.piles[table].add(rows.with_columns(analysis=pl.lit(self.analysis, pl.String)))

    def say(self, topic: str, message: str, changed: bool = False) -> None:
        self.add("changes", pl.DataFrame({"topic": [topic], "changed": [changed], "message": [message]}))

    def test(self, findings: Sequence[Finding], groups: pl.Series = ALL_ROWS) -> None:
        """Verdicts wait until every analysis has been heard, so that the job as a whole keeps the false alarm rate."""
        position = pl.col("position") + len(self.tests)
        self.tests += [finding.check for finding in findings]
        for first in range(0, len(groups) if findings else 0, PIECE_ROWS):
            part = slice(first, first + PIECE_ROWS)
            found = candidates([_narrowed(finding, part) for finding in findings], len(names := groups[part]))
            self.add("change_checks", found.with_columns(position, group=names.gather(found[GROUP])))

    def tables(self, previous_run: str | None) -> dict[str, pl.LazyFrame]:
        tables = {}
        for name in TABLES:
            pieces = self.piles[name].pieces()
            if pieces and name == "change_checks":
                pieces = list(map(_held, adjusted(pieces, "checks")))
            tables[name] = _shaped(pieces, name, previous_run)
        return tables


def _narrowed(finding: Finding, part: slice) -> Finding:
    return replace(
        finding,
        effect=finding.effect[part],
        warn=finding.warn[part],
        fail=None if finding.fail is None else finding.fail[part],
        p_value=None if finding.p_value is None else finding.p_value[part],
        explain=lambda at: finding.explain(part.start + at),
    )


def _shaped(pieces: Iterable[pl.LazyFrame], name: str, previous_run: str | None) -> pl.LazyFrame:
    schema = {each.name: each.dtype or pl.String for each in TABLES[name].columns}
    rows = pl.concat([pl.LazyFrame(schema=schema), *pieces], how="diagonal_relaxed", parallel=False)
    rows = rows.with_columns(previous_run=pl.lit(previous_run, pl.String))
    return rows.select(pl.col(name).cast(dtype) for name, dtype in schema.items()).fill_nan(None)
