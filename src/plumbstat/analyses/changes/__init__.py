"""What changed since the previous run.

Two runs share most of their rows, so their figures are never compared as samples. Each run keeps a `baseline`; the
next finds its `arrivals`, and tests only those: for `drift`, and against the previous model (`errors`, `ranking`).
`new_groups` have no previous model, and are set against the earlier groups.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from plumbstat.analyses.changes import setting
from plumbstat.analyses.changes.arrivals import find_arrivals
from plumbstat.analyses.changes.baseline import Baseline, classes_of, keep_baseline, read_baseline
from plumbstat.analyses.changes.drift import judge_drift
from plumbstat.analyses.changes.errors import judge_errors
from plumbstat.analyses.changes.new_groups import judge_new_groups
from plumbstat.analyses.changes.outcomes import outcomes_of
from plumbstat.analyses.changes.parts import Parts
from plumbstat.analyses.changes.snapshot import Snapshot
from plumbstat.analyses.labels import find_classes
from plumbstat.errors import InputError, counted
from plumbstat.job.base import Role
from plumbstat.records.dataset import Dataset
from plumbstat.records.results import Results
from plumbstat.records.run import StoredRun


def compare_runs(
    current: StoredRun, data: Dataset, previous: StoredRun | None, trouble: str | None = None
) -> dict[str, pl.LazyFrame]:
    """Return the tables of `tables.changes`. `trouble` says why a previous run could not be opened."""
    parts = Parts()
    if previous is None:
        parts.say("previous_run", trouble or "There is no earlier published run to compare with.")
    else:
        parts.say("previous_run", f"Compared with the published run as of {previous.record.as_of:%Y-%m-%d %H:%M}.")
        setting.compare_jobs(parts, previous.record, current.record)
        setting.compare_inputs(parts, previous.record, current.record)
        with _noting(parts, "The previous run's validation could not be compared."):
            setting.compare_validation(parts, previous, current)
    needs = [need for results in current.analyses.values() for need in results.options.needs(data.schema.names())]
    keys = {need.column for need in needs if need.role in (Role.KEY, Role.TIME)}
    for name, results in current.analyses.items():
        own = parts.of(name)
        snapshot = keep_baseline(own, results, data, keys)
        if previous is not None:
            with _noting(own, "The comparison with the previous run is incomplete."):
                _compare_analysis(own, name, current, previous, data, snapshot)
    return parts.tables(previous.record.id if previous else None)


@contextmanager
def _noting(parts: Parts, what: str) -> Iterator[None]:
    """An earlier run that is damaged, pruned meanwhile or of another shape must not stop this one."""
    try:
        yield
    except InputError as error:
        parts.say("limit", f"{what} {error}")
    except (pl.exceptions.PolarsError, OSError, KeyError) as error:
        parts.say("limit", f"{what} Its stored tables could not be used ({type(error).__name__}).")


def _compare_analysis(
    parts: Parts, name: str, current: StoredRun, previous: StoredRun, data: Dataset, snapshot: Snapshot | None
) -> None:
    results: Results[Any] = current.analyses[name]
    renamed = (
        old
        for old, each in previous.analyses.items()
        if old not in current.analyses and each.options == results.options
    )
    old_name = name if name in previous.analyses else next(renamed, None)
    if old_name is None or previous.analyses[old_name].options.kind != results.options.kind:
        parts.say("limit", f"The previous run had no {results.options.kind} of this name to compare with.")
        return
    before: Results[Any] = previous.analyses[old_name]
    setting.compare_checks(parts, before, results)
    if results.options.kind == "forecast":
        from plumbstat.analyses.changes.forecasts import judge_forecasts

        judge_forecasts(parts, before, results)
    if results.options.kind == "score" and (used := results["source"]["run_id"][0]) != before["source"]["run_id"][0]:
        parts.say("job", f"The model is now that of run {used}, so the predictions may differ for that reason.", True)
    if snapshot is None:
        return
    if results.options.kind in ("regress", "classify", "roc") and results.options.by:
        with _noting(parts, "New groups could not be set against the earlier ones."):
            judge_new_groups(parts, before, results, snapshot.sample)
    if (baseline := read_baseline(previous, old_name)) is None:
        parts.say("limit", "The previous run kept no record of its rows, so the new ones cannot be found.")
        return
    weights = getattr(before.options, "weights", None)
    arrivals = find_arrivals(data, baseline.snapshot, snapshot, [weights] if weights in data.schema.names() else [])
    parts.say("limit" if arrivals.rows is None else "rows", arrivals.account, arrivals.changed)
    if arrivals.rows is not None and arrivals.rows.height:
        judge_drift(parts, baseline.bins, baseline.noises, arrivals.rows)
        with _noting(parts, "The previous run's analysis could not be tested on the new rows."):
            _judge_previous(parts, before, baseline, arrivals.rows, data)


def _judge_previous(parts: Parts, before: Results[Any], baseline: Baseline, new: pl.DataFrame, data: Dataset) -> None:
    options = before.options
    # The ranking's compiled routines load slowly, so only the kinds that have loaded them already ask for them.
    if options.kind == "roc":
        from plumbstat.analyses.changes.ranking import judge_scores

        judge_scores(parts, before, new, find_classes(data, options.label, options), baseline.noises)
    if "model" not in before.tables:
        return
    outcomes = outcomes_of(before, new, classes_of(options, data))
    if outcomes.unpredicted:
        rows = counted(outcomes.unpredicted, "new row")
        parts.say("limit", f"The previous model could not predict {rows}, as for a group or a level that is new.", True)
    if not outcomes.group.size:
        parts.say("limit", "No new row has both an outcome and a prediction, so the previous model is untested.")
        return
    tables = judge_errors(parts, outcomes, options.level, baseline.noises)
    if outcomes.logistic:
        from plumbstat.analyses.changes.ranking import judge_classifier

        tables["group"] = tables["group"].hstack(judge_classifier(parts, before, outcomes))
    for table in tables.values():
        parts.add("change_errors", table)
