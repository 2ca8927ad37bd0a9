"""The first screen of a report: whether to trust the results, what was found and what to do."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from plumbstat.errors import counted, listing
from plumbstat.job.base import Analysis
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.report.alarms import alarms, check_title, in_full
from plumbstat.report.analysis import view_of
from plumbstat.report.blocks import Verdict
from plumbstat.report.numbers import value_text

MOST_ACTIONS = 4
LONGEST_ACTION = 160

# Two characters that are not capitals come first, so that "St. Louis" and "J. Smith" end no sentence.
_SENTENCE_END = re.compile(r"(?<=[^A-Z\s]{2}\.) (?=[A-Z])")
_ALL = "these results"
_ADVICE = ("Do not ", "Add ", "Check ", "Look ", "Set ", "Use ")


def verdict_on(analyses: Mapping[str, Results[Analysis]]) -> Verdict:
    findings: list[str] = []
    # Analyses of the same data often raise the same alarm, which is then given once.
    raised: dict[tuple[str, str], list[str]] = {}
    found = {name: alarms(results) for name, results in analyses.items()}
    for name, results in analyses.items():
        prefix = f"{name}: " if len(analyses) > 1 else ""
        if _skipped(results)[0] < results.count:
            findings += [prefix + finding for finding in view_of(results).findings(results)]
        for action in _actions(results, found[name]):
            raised.setdefault(action, []).append(name)
    actions = [(tone, f"{listing(names)}: " * (len(analyses) > 1) + text) for (tone, text), names in raised.items()]
    if not actions:
        return Verdict("pass", "The checks found no reason to doubt these results.", findings)
    actions.sort(key=lambda action: action[0] != "fail")
    shown = [action for _, action in actions[:MOST_ACTIONS]]
    if len(actions) > MOST_ACTIONS:
        shown.append(f"See the checks in the report for {len(actions) - MOST_ACTIONS} more.")
    if failures := sum(tone == "fail" for tone, _ in actions):
        headline = (
            f"Do not rely on {_concerned(analyses, found, failed=True)} yet: {counted(failures, 'check')} failed."
        )
        return Verdict("fail", headline, findings, shown)
    concerned = _concerned(analyses, found, failed=False)
    advice = f"Use {concerned} with care" if concerned == _ALL else f"Take care with {concerned}"
    return Verdict("warn", f"{advice}: {counted(len(actions), 'warning')}.", findings, shown)


def _concerned(analyses: Mapping[str, Results[Analysis]], found: Mapping[str, pl.DataFrame], failed: bool) -> str:
    """Name the results that got a verdict, so that one bad group or analysis does not discredit the rest."""
    whole, partly = [], []
    for name, results in analyses.items():
        count, total = found[name].filter(failed=failed)["group"].n_unique(), results.count
        count += 0 if failed else _skipped(results)[0]
        if count >= total:
            whole.append(f"“{name}”")
        elif count:
            partly.append(f"{count:,} of {total:,} groups" + (f" in “{name}”" if len(analyses) > 1 else ""))
    return _ALL if len(whole) == len(analyses) else listing([*whole, *partly], most=2)


def _skipped(results: Results[Analysis]) -> tuple[int, list[object], str]:
    """Count the groups that could not be analysed, and give the first one's key and reason."""
    keys = (named(key).first().alias(f"key{at}") for at, key in enumerate(results.keys))
    skipped = results.tables["groups"].filter(status="skipped")
    count, *key, reason = skipped.select(pl.len(), *keys, pl.first("reason")).collect().row(0)
    return count, key, reason


def _in_brief(message: str) -> str:
    """Keep a long message's finding and remedy. The table of checks has what lies between."""
    first, *rest = _SENTENCE_END.split(message)
    if len(message) <= LONGEST_ACTION or not rest:
        return message
    return " ".join([first, *(sentence for sentence in rest[:-1] if sentence.startswith(_ADVICE)), rest[-1]])


def _actions(results: Results[Analysis], found: pl.DataFrame) -> list[tuple[str, str]]:
    """One line for each check that alarmed anywhere, with its worst verdict."""
    actions, total = [], results.count
    first_of_worst = pl.col("position").get(pl.col("failed").arg_max())
    checks = found.group_by("check").agg(first_of_worst, pl.n_unique("group", "wording")).sort("position")
    examples = in_full(results, checks["position"]).iter_rows(named=True)
    for count, wordings, worst in zip(checks["group"], checks["wording"], examples, strict=True):
        where = ""
        if total > 1:
            example = _spelled_out(results.options.by, [worst[key] for key in results.keys])
            where = f", in {example}" if count == 1 else f", in {count:,} of {total:,} groups, such as {example}"
            if count == total and wordings == 1:
                where = f", in all {total:,} groups"
        actions.append((worst["verdict"], f"{check_title(worst['check'])}{where}. {_in_brief(worst['message'])}"))
    count, key, reason = _skipped(results)
    if count:
        example = _spelled_out(results.options.by, key)
        which = (
            f"{count:,} of {total:,} groups{', such as' if count > 1 else ','} {example},"
            if total > 1
            else "This group"
        )
        actions.append(
            ("warn", f"{which} could not be analysed. {'The first reason: ' * (count > 1)}{_in_brief(reason)}")
        )
    return actions


def _spelled_out(columns: Sequence[str], key: Sequence[object]) -> str:
    """A number alone does not say what it numbers, so it gets its column's name."""
    pairs = zip(columns, key, strict=True)
    return " / ".join(f"{name} " * isinstance(value, int | float) + value_text(value) for name, value in pairs)
