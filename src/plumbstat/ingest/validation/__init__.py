"""Validate a job's data: drop what the job says to drop, then judge the rest by the guards and expectations."""

from collections.abc import Sequence
from pathlib import Path

from plumbstat.ingest.guards import guard
from plumbstat.ingest.validation import drops, tabulate
from plumbstat.ingest.validation.run import run_expectations
from plumbstat.job.base import Need, Role
from plumbstat.job.expect import Expectation
from plumbstat.job.file import Job
from plumbstat.records.dataset import Dataset
from plumbstat.records.validation import Validated

DEFAULT_COLUMNS = 10
DEFAULT_FILLED = 0.8


def validate(dataset: Dataset, job: Job, base: Path) -> Validated:
    """Rows are dropped first, so that one which the job removes blocks nothing. `base` is the job file's folder."""
    job = job.resolved(base)
    needs = job.analysis_needs(dataset.schema.names())
    rules = default_suite(needs) if job.expect is None else job.expectations
    droppers = [rule for rule in rules if rule.on_failure == "drop"]
    removals = run_expectations(dataset, droppers)
    kept, dropped = drops.split(dataset, removals)

    entries = tabulate.guard_entries(guard(kept, needs), kept.height)
    if droppers:
        entries.append(tabulate.share_entry(dataset.height - kept.height, dataset.height, job.max_dropped))
    others = run_expectations(kept, [rule for rule in rules if rule.on_failure != "drop"])
    source = "default" if job.expect is None else "job"
    for rule in rules:
        tally = (removals if rule.on_failure == "drop" else others).pop(0)
        entries.append(tabulate.expectation_entry(tally, source, job.report.raw_rows))
    tables = tabulate.tables(entries) | ({} if dropped is None else {"dropped": dropped})
    return Validated(kept.without_spellings(), any(entry.outcome == "blocked" for entry in entries), tables)


def default_suite(needs: Sequence[Need]) -> list[Expectation]:
    """What any data should meet. It only warns, since nobody has said what this data must be."""
    names = dict.fromkeys(need.column for need in needs if need.role not in (Role.ANY, Role.KEY))
    rules = [
        {"type": "expect_table_row_count_to_be_between", "min_value": 2},
        *(
            {"type": "expect_column_values_to_not_be_null", "column": name, "mostly": DEFAULT_FILLED}
            for name in list(names)[:DEFAULT_COLUMNS]
        ),
    ]
    return [Expectation.model_validate({**rule, "on_failure": "warn"}) for rule in rules]
