"""Drift in the inputs: the new rows against the previous run's, over all groups together."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import polars as pl

from plumbstat.analyses.changes.bins import Bins, freeze
from plumbstat.analyses.changes.parts import Parts
from plumbstat.analyses.checks import Finding
from plumbstat.records.dataset import plain
from plumbstat.stats.arrays import Ints
from plumbstat.stats.stability import Noise, bin_noise, stability_test

LEAST_ROWS = 30
MOST_COLUMNS = 200
# What the index must exceed its noise by. Credit scoring calls 0.1 a small shift, and 0.25 a large one.
PSI_THAT_MATTERS = 0.2
_FOLLOWS_TIME = 0.5
_NOT_JUDGED = (
    "It follows the time or the order of the file, as a date or a counter does, so new values are no surprise."
)


def freeze_inputs(parts: Parts, sample: pl.DataFrame, columns: Sequence[str], stretch: Ints) -> None:
    for name in columns[:MOST_COLUMNS]:
        column = plain(sample[name])
        if (bins := freeze(column)) and (codes := bins.of(column)) is not None:
            noise, settled = bin_noise(codes, stretch)
            counts = pl.Series(np.bincount(codes, minlength=len(bins.names)))
            table = bins.table().with_columns(column=pl.lit(name), rows=counts, follows_time=settled > _FOLLOWS_TIME)
            parts.add("baseline_bins", table)
            parts.add("baseline_noise", pl.DataFrame([{"measure": f"drift:{name}", **asdict(noise)}]))


def judge_drift(parts: Parts, frozen: pl.DataFrame, noises: Mapping[str, Noise], new: pl.DataFrame) -> None:
    findings = []
    for (name,), table in frozen.group_by("column", maintain_order=True):
        bins, column = Bins.stored(table), plain(new[name])
        if (codes := bins.of(column)) is None:
            findings.append(_skipped(name, "Its type has changed, so the earlier bins do not fit it."))
        elif table["follows_time"][0] or _counts_on(bins, column):
            findings.append(_skipped(name, _NOT_JUDGED))
        elif min(new.height, table["rows"].sum()) < LEAST_ROWS:
            findings.append(_skipped(name, f"It takes {LEAST_ROWS} new rows, and as many earlier ones, to judge this."))
        else:
            counts = np.array([table["rows"], np.bincount(codes, minlength=table.height)], float)
            findings.append(_judged(parts, name, bins, counts, noises[f"drift:{name}"]))
    parts.test(findings)


def _skipped(name: str, why: str) -> Finding:
    return Finding("input_drift", np.array([np.nan]), np.array([False]), str, "", skipped=why, subject=name)


def _judged(parts: Parts, name: str, bins: Bins, counts: np.ndarray, noise: Noise) -> Finding:
    index, by_chance, p_value = stability_test(counts[0], counts[1], noise)
    before, now = counts / counts.sum(axis=1, keepdims=True)
    shares = {"bin": bins.names, "share_before": before, "share_new": now}
    parts.add("change_drift", pl.DataFrame(shares).with_columns(column=pl.lit(name), psi=index, noise_psi=by_chance))
    most = int(np.argmax(now - before))
    message = (
        f"In the new rows, {name} has shifted by more than noise (PSI {index:.2f}, where noise gives {by_chance:.2f}). "
        f"The bin that grew most, {bins.names[most]}, went from {before[most]:.0%} to {now[most]:.0%} of the rows. "
        "Check whether its source or its units changed."
    )
    return Finding(
        "input_drift",
        np.array([index]),
        np.array([index - by_chance >= PSI_THAT_MATTERS]),
        lambda _: message,
        "No shift was found that is both more than noise and large enough to matter.",
        p_value=np.array([p_value]),
        subject=name,
    )


def _counts_on(bins: Bins, column: pl.Series) -> bool:
    """Say whether a column takes up just where it left off, as a row number or a week's number does."""
    values = column.drop_nulls()
    if values.is_empty():
        return False
    if bins.edges is None:
        known, labels = [name for own in bins.levels or () for name in own], values.cast(pl.String)
        numbered = all(any(map(str.isdigit, name)) for name in known) and len(known) > 3
        return numbered and labels.str.contains("[0-9]").all() and (labels >= max(known)).all()
    numbers, last, span = values.to_numpy(), bins.edges[-1], bins.edges[-1] - bins.edges[0]
    beyond = numbers[numbers > last]
    if not values.dtype.is_integer() or span < 3 or not beyond.size:
        return False
    return bool(np.mean(numbers >= last) >= 0.95 and beyond.min() - last <= max(span / 10, 1))
