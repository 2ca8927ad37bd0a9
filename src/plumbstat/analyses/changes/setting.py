"""What differs between two runs apart from their figures: the job, the input, and which checks alarm."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from plumbstat.analyses.changes.figures import key_columns, keyed
from plumbstat.analyses.changes.parts import Parts, group_names
from plumbstat.errors import counted, listing
from plumbstat.job.base import Analysis
from plumbstat.records.results import Results
from plumbstat.records.run import RunRecord, StoredRun

_LONGEST_VALUE = 120
_ALARMS = ["warn", "fail"]
_IS_ALARM = pl.col("verdict").is_in(_ALARMS)
_KEY = ["group", "check", "subject"]


def compare_jobs(parts: Parts, before: RunRecord, now: RunRecord) -> None:
    differences = list(_differences(before.job, now.job, ""))
    for difference in differences:
        parts.say("job", difference, changed=True)
    if not differences:
        parts.say("job", "The job is unchanged.")
    if (old := before.versions.get("plumbstat")) != (new := now.versions.get("plumbstat")):
        parts.say("job", f"Plumbstat went from version {old} to {new}.", changed=True)


def _differences(before: Mapping[str, Any], now: Mapping[str, Any], place: str) -> Iterator[str]:
    for key in {**before, **now}:
        old, new, name = before.get(key), now.get(key), f"{place}{key}"
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _differences(old, new, f"{name}.")
        elif old != new:
            was, becomes = (value if isinstance(value, str) else json.dumps(value) for value in (old, new))
            if key not in before or key not in now:
                yield f"The job {'now sets' if key in now else 'no longer sets'} {name}."
            elif max(len(was), len(becomes)) > _LONGEST_VALUE:
                yield f"The job's {name} changed."
            else:
                yield f"The job's {name} changed from “{was}” to “{becomes}”."


def compare_inputs(parts: Parts, before: RunRecord, now: RunRecord) -> None:
    old, new = before.input, now.input
    if old is None or new is None:
        return
    hashes = [sorted(each.sha256 or "" for each in read.inputs) for read in (old, new)]
    if hashes[0] == hashes[1] and all(hashes[1]):
        parts.say("data", "The data is unchanged: its hash is the same as before.")
    else:
        size = f"where it had {old.rows_read:,}" if old.rows_read != new.rows_read else "as before"
        parts.say("data", f"The data changed. It has {counted(new.rows_read, 'row')}, {size}.", changed=True)
    retyped = [
        f"{name} (from {was} to {kind})"
        for name, kind in new.columns.items()
        if (was := old.columns.get(name, kind)) != kind
    ]
    if retyped:
        parts.say("data", f"The type changed of {listing(retyped)}.", changed=True)


def compare_validation(parts: Parts, previous: StoredRun, current: StoredRun) -> None:
    if all("validation" in run.tables for run in (previous, current)):
        verdict = pl.when("success").then(pl.lit("pass")).otherwise(pl.lit("warn"))
        nothing = pl.lit(None, pl.String)
        before, now = (
            run.tables["validation"].select(group=nothing, check="rule", subject=nothing, verdict=verdict).collect()
            for run in (previous, current)
        )
        _follow(parts, before, now)


def compare_checks(parts: Parts, previous: Results[Analysis], current: Results[Analysis]) -> None:
    """Many groups have millions of verdicts, so only the checks that alarmed are read, and one at a time."""
    alarms = (each.tables["checks"].filter(_IS_ALARM).select("check", "subject") for each in (previous, current))
    for check, subject in pl.concat(alarms).unique(maintain_order=True).collect().iter_rows():
        before, now = (_verdicts(each, check, subject) for each in (previous, current))
        alarmed = pl.concat(rows.filter(_IS_ALARM) for rows in (before, now))["group"]
        _follow(
            parts, *(rows.filter(rows["group"].is_in(alarmed.implode(), nulls_equal=True)) for rows in (before, now))
        )


def _verdicts(results: Results[Analysis], check: str, subject: str | None) -> pl.DataFrame:
    rows = keyed(results, "checks", "check", "subject", "verdict")
    own = rows.filter(pl.col("subject").eq_missing(pl.lit(subject, pl.String)), check=check).collect()
    return own.select("check", "subject", "verdict").hstack([group_names(own, key_columns(results))])


def _follow(parts: Parts, before: pl.DataFrame, now: pl.DataFrame) -> None:
    was, is_now = (pl.col(name).is_in(_ALARMS).fill_null(False) for name in ("before", "now"))
    before, now = (
        rows.rename({"verdict": name}).unique(_KEY, keep="first", maintain_order=True)
        for rows, name in ((before, "before"), (now, "now"))
    )
    both = now.join(before, on=_KEY, how="full", coalesce=True, nulls_equal=True, maintain_order="left_right")
    status = (
        pl.when(is_now)
        .then(pl.when(was).then(pl.lit("ongoing")).otherwise(pl.lit("new")))
        .when(pl.col("now") == "pass")
        .then(pl.lit("resolved"))
        .otherwise(pl.lit("unchecked"))
    )
    parts.add("change_verdicts", both.filter(was | is_now).with_columns(status=status))
