"""Set out what the guards and expectations found as the validation tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from plumbstat.errors import listing
from plumbstat.ingest.guards import Breach
from plumbstat.ingest.validation.tally import Tally
from plumbstat.ingest.validation.values import as_text
from plumbstat.ingest.validation.words import finding_text, rule_text, share_text
from plumbstat.records.dataset import ROW, plain
from plumbstat.tables.validation import TABLES

GUARDS = {
    "rows": "the data has rows",
    "type": "the columns used have usable types",
    "filled": "no column used is empty",
    "finite": "no value used is infinite",
}
OUTCOMES = {"block": "blocked", "warn": "warned", "drop": "dropped"}
LONGEST_VALUE = 200


@dataclass(frozen=True)
class Entry:
    """A row of the `validation` table, with its failing values."""

    source: str
    type: str
    rule: str
    outcome: str
    message: str
    on_failure: str = "block"
    column: str | None = None
    rows_checked: int | None = None
    rows_failed: int | None = None
    observed: float | None = None
    remedy: str | None = None
    failing: Sequence[tuple[int, str | None, str | None]] = ()

    @property
    def success(self) -> bool:
        return self.outcome == "passed"


def guard_entries(breaches: Sequence[Breach], height: int) -> list[Entry]:
    entries = []
    # Without rows the other guards have not run, and so have not passed.
    for name in GUARDS if height else ["rows"]:
        broken = [_breach_entry(breach, height) for breach in breaches if breach.guard == name]
        entries += broken or [Entry("guard", name, GUARDS[name], "passed", "It holds.", rows_checked=height)]
    return entries


def _breach_entry(breach: Breach, height: int) -> Entry:
    return Entry(
        *("guard", breach.guard, GUARDS[breach.guard], "blocked", breach.message),
        column=breach.column,
        rows_checked=height,
        rows_failed=breach.count,
        failing=[(row, breach.column, value) for row, value in breach.examples],
    )


def share_entry(dropped: int, height: int, limit: float) -> Entry:
    too_many = bool(height) and dropped / height > limit
    return Entry(
        source="guard",
        type="max_dropped",
        rule=f"at most {limit * 100:g}% of rows are dropped",
        outcome="blocked" if too_many else "passed",
        message=f"{share_text(dropped, height)} {'was' if dropped == 1 else 'were'} dropped.",
        rows_checked=height,
        rows_failed=dropped,
        observed=dropped / height if height else None,
        remedy="Mend the data, or raise max_dropped if so great a loss is expected." if too_many else None,
    )


def expectation_entry(tally: Tally, source: str, raw_rows: bool) -> Entry:
    rule = tally.rule
    # A rule that could not say which rows to drop has let them all through.
    action = "block" if tally.error and tally.drops else rule.on_failure
    counts = rule.scope.names_rows and not tally.error
    is_figure = isinstance(tally.observed, int | float)
    return Entry(
        source=source,
        type=rule.type,
        rule=rule_text(rule),
        outcome="passed" if tally.success else OUTCOMES[action],
        message=f"{finding_text(tally, raw_rows)} {tally.note}".strip(),
        on_failure=rule.on_failure,
        column=listing(rule.subjects, most=100) or None,
        rows_checked=tally.checked if counts else None,
        rows_failed=tally.failed if counts else None,
        observed=float(tally.observed) if is_figure else None,
        remedy=None if tally.success else _remedy(tally, source),
        failing=[] if tally.success or tally.examples is None else _failing_values(tally.examples),
    )


def _remedy(tally: Tally, source: str) -> str:
    if tally.error:
        return "Mend the column, or change the expectation to fit it."
    if source == "default":
        return "Check that the data is complete. An expect list of your own replaces this default."
    if tally.drops:
        return "See dropped.parquet for the rows."
    if tally.rule.on_failure == "warn":
        return "Check that this is as it should be."
    return f"Mend the data, change the rule, or set on_failure to warn{' or drop' * tally.rule.scope.names_rows}."


def _failing_values(examples: pl.DataFrame) -> list[tuple[int, str | None, str | None]]:
    texts = {name: as_text(plain(examples[name])).str.slice(0, LONGEST_VALUE) for name in examples.columns}
    del texts[ROW]
    return [(row, name, text[position]) for position, row in enumerate(examples[ROW]) for name, text in texts.items()]


def tables(entries: Sequence[Entry]) -> dict[str, pl.LazyFrame]:
    fields = [column.name for column in TABLES["validation"].columns[1:]]
    numbered = list(enumerate(entries, 1))
    rows = {
        "validation": [(number, *(getattr(entry, name) for name in fields)) for number, entry in numbered],
        "failing_rows": [(number, *value) for number, entry in numbered for value in entry.failing],
    }
    return {
        stem: pl.LazyFrame(rows[stem], [(column.name, column.dtype) for column in TABLES[stem].columns], orient="row")
        for stem in rows
    }
