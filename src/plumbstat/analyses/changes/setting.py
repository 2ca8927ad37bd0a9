"""What differs between two runs apart from their figures: the job, the input, and which checks alarm."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from plumbstat.analyses.changes.keys import group_names, key_columns, keyed
from plumbstat.analyses.changes.parts import Parts
from plumbstat.errors import counted, listing
from plumbstat.job.base import Analysis
from plumbstat.records.results import Results
from plumbstat.records.run import RunRecord, StoredRun

_LONGEST_VALUE = 120
_ALARMS = ["warn", "fail"]
_VERDICTS = pl.Enum(["pass", *_ALARMS, "skipped"])
_STATUSES = pl.Enum(["new", "ongoing", "resolved", "unchecked"])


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
        verdict = pl.when("success").then(pl.lit("pass")).otherwise(pl.lit("warn")).cast(_VERDICTS)
        before, now = (
            run.tables["validation"].select(check="rule", verdict=verdict).collect() for run in (previous, current)
        )
        parts.add("change_verdicts", _followed(before, now, "check"))


def compare_checks(parts: Parts, previous: Results[Analysis], current: Results[Analysis]) -> None:
    """Many groups have millions of verdicts, so only the checks that alarmed are read, and one at a time."""
    alarms = (each.tables["checks"].filter(_is_alarm("verdict")) for each in (previous, current))
    checks = pl.concat(rows.select("check", "subject").unique(maintain_order=True).collect() for rows in alarms)
    for check, subject in checks.unique(maintain_order=True).iter_rows():
        followed = _followed(_verdicts(previous, check, subject), _verdicts(current, check, subject), "group")
        parts.add("change_verdicts", followed.with_columns(check=pl.lit(check), subject=pl.lit(subject, pl.String)))


def _is_alarm(column: str) -> pl.Expr:
    return pl.col(column).is_in(_ALARMS).fill_null(False)


def _verdicts(results: Results[Analysis], check: str, subject: str | None) -> pl.DataFrame:
    rows, keys = keyed(results, "checks", "check", "subject", "verdict"), key_columns(results)
    rows = rows.filter(pl.col("subject").eq_missing(pl.lit(subject, pl.String)), check=check)
    own = rows.select(*keys, pl.col("verdict").cast(_VERDICTS)).collect()
    return pl.DataFrame([group_names(own, keys), own["verdict"]])


def _followed(before: pl.DataFrame, now: pl.DataFrame, key: str) -> pl.DataFrame:
    """Pair the verdicts of which either is an alarm: those of this run in its order, and then those that it lacks."""
    alarmed = pl.concat(rows.filter(_is_alarm("verdict")) for rows in (before, now))[key].hash()
    # Hashes are joined in a fraction of the memory that names take.
    before, now = (
        rows.rename({"verdict": name})
        .with_columns(hash=pl.col(key).hash())
        .filter(pl.col("hash").is_in(alarmed.implode()))
        .filter(pl.col("hash").is_first_distinct())
        for rows, name in ((before, "before"), (now, "now"))
    )
    checked = now.join(before.drop(key), on="hash", how="left", maintain_order="left")
    both = pl.concat([checked, before.filter(~pl.col("hash").is_in(now["hash"].implode()))], how="diagonal")
    new, ongoing, resolved, unchecked = (pl.lit(status, _STATUSES) for status in _STATUSES.categories)
    status = (
        pl.when(_is_alarm("now"))
        .then(pl.when(_is_alarm("before")).then(ongoing).otherwise(new))
        .when(pl.col("now") == "pass")
        .then(resolved)
        .otherwise(unchecked)
    )
    return both.filter(_is_alarm("before") | _is_alarm("now")).select(key, "before", "now", status=status)
