"""What a check reports, and how findings become verdicts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from plumbstat.analyses.frames import frame_of, worded
from plumbstat.analyses.groups import GROUP
from plumbstat.stats.arrays import Bools, Floats
from plumbstat.stats.multiplicity import false_discovery

# The most that an analysis of clean data may alarm by chance, over all of its checks and groups.
FALSE_ALARM_RATE = 0.02
EVIDENCE = ("p_value", "position", "needs_evidence")


@dataclass(frozen=True)
class Finding:
    """One check's measurements. Arrays have an entry per group.

    An alarm needs an effect that matters (`warn` or `fail`) and, where there is a `p_value`, evidence too.
    """

    check: str
    effect: Floats
    """NaN where the check could not run."""
    warn: Bools
    explain: Callable[[int], str]
    """The finding, consequence and remedy for a group; called only for those that may alarm."""
    passed: str
    """What was looked for and not found."""
    skipped: str = "There are too few rows for this check."
    fail: Bools | None = None
    p_value: Floats | None = None
    needs_evidence: bool = True
    """False when the p-value is only shown, because the alarm is about a lack of evidence."""
    subject: str | None = None
    explained_by: Mapping[str, Bools | bool] = field(default_factory=dict)
    """Earlier checks of the same subject, each with the groups in which its alarm stands for this one's too."""


def candidates(findings: Sequence[Finding], count: int) -> pl.DataFrame:
    """Tabulate findings, by group and then by check, with the alarm that each would raise given evidence."""
    shape = (count, len(findings))
    effect, p_value = np.full(shape, np.nan), np.full(shape, np.nan)
    severity = np.zeros(shape, np.uint8)
    alarms: list[str] = []
    alarm, rows_to_cause = np.zeros(shape, np.int64), np.zeros(shape, np.int16)
    positions = {(finding.check, finding.subject): position for position, finding in enumerate(findings)}
    for position, finding in enumerate(findings):
        for check, applies in reversed(list(finding.explained_by.items())):
            cause = positions[check, finding.subject]
            rows_to_cause[applies & (severity[:, cause] > 0), position] = position - cause
        ran = ~np.isnan(finding.effect)
        effect[:, position] = finding.effect
        severity[ran & finding.warn, position] = 1
        if finding.fail is not None:
            severity[ran & finding.fail, position] = 2
        if finding.p_value is not None:
            p_value[ran, position] = finding.p_value[ran]
            if finding.needs_evidence:
                severity[~(finding.p_value <= FALSE_ALARM_RATE), position] = 0
        for group in np.flatnonzero(severity[:, position]).tolist():
            alarm[group, position] = len(alarms)
            alarms.append(finding.explain(group))
    which = np.tile(np.arange(len(findings), dtype=np.uint32), count)
    quiet = [finding.passed for finding in findings] + [finding.skipped for finding in findings]
    return frame_of(
        {
            GROUP: np.repeat(np.arange(count, dtype=np.uint32), len(findings)),
            "position": which.astype(np.uint16),
            "check": worded([finding.check for finding in findings], which),
            "subject": worded([finding.subject for finding in findings], which),
            "effect": effect.ravel(),
            "p_value": p_value.ravel(),
            "needs_evidence": np.array([f.needs_evidence and f.p_value is not None for f in findings], bool)[which],
            "severity": severity.ravel(),
            "rows_to_cause": rows_to_cause.ravel(),
            "alarm": worded(alarms or [""], alarm),
            "quiet": worded(quiet, which + len(findings) * np.isnan(effect.ravel())),
        }
    )


def adjusted_p(found: pl.DataFrame) -> Floats:
    """Adjust the p-values of all groups' candidates, of which it reads the columns in `EVIDENCE`.

    Each check's are adjusted across groups by the false discovery rate, so that a fault which many groups share is
    easier to find, and then across checks by Bonferroni's rule.
    """
    p_value, position, gated = (found[name].to_numpy() for name in EVIDENCE)
    adjusted = false_discovery(p_value, position)
    checks_made = np.count_nonzero(np.bincount(position[gated & ~np.isnan(p_value)]))
    adjusted[gated] = np.minimum(adjusted[gated] * checks_made, 1)
    return adjusted


def verdicts(found: pl.DataFrame, adjusted: Floats | None = None) -> pl.DataFrame:
    """Decide the verdicts of all groups' candidates, or of some groups' given their share of `adjusted_p`."""
    adjusted = adjusted_p(found) if adjusted is None else adjusted
    gated = found["needs_evidence"].to_numpy()
    severity = np.where(gated & ~(adjusted <= FALSE_ALARM_RATE), 0, found["severity"].to_numpy())
    verdict = np.where(np.isnan(found["effect"].to_numpy()), 3, severity)
    message = found["alarm"].zip_with(pl.Series(severity > 0), found["quiet"]).alias("message")
    alarms = np.flatnonzero(severity)
    causes = alarms - found["rows_to_cause"].to_numpy()[alarms]
    if (explained := (causes < alarms) & (severity[causes] > 0)).any():
        verdict[alarms[explained]] = 3
        names = found["check"].gather(causes[explained])
        message.scatter(alarms[explained], "What the " + names + " check found accounts for this too. Settle it first.")
    words = worded(["pass", "warn", "fail", "skipped"], verdict).alias("verdict")
    return found.hstack([words, pl.Series("p_adjusted", adjusted), message])
