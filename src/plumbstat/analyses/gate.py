"""Judge a run against what its job requires of the results."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from plumbstat.errors import InputError, counted, listing, suggestion
from plumbstat.job.base import Analysis
from plumbstat.job.models import ModelAnalysis
from plumbstat.job.operations import COMPARISONS, Requirement
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.records.run import Judgement
from plumbstat.tables import tables_of


def check_requirements(requirements: Sequence[Requirement], analyses: Mapping[str, Analysis]) -> None:
    """Refuse a requirement that no result of the job could meet, before any work is done."""
    for position, requirement in enumerate(requirements, 1):
        if requirement.analysis is not None and requirement.analysis not in analyses:
            faults = [f"there is no analysis {requirement.analysis!r}. {suggestion(requirement.analysis, analyses)}"]
        else:
            names = _concerned(requirement, analyses) if requirement.metric else []
            faults = [fault for name in names for fault in _faults(requirement, name, analyses[name])]
        if faults:
            raise InputError(f"require, item {position}: {faults[0]}")


def _concerned(requirement: Requirement, analyses: Mapping[str, object]) -> list[str]:
    return list(analyses) if requirement.analysis is None else [requirement.analysis]


def _faults(requirement: Requirement, name: str, options: Analysis) -> Iterator[str]:
    table = tables_of(options.kind).get("metrics")
    if table is None:
        yield f"{name!r} has no metrics table. Name another analysis, or require {{checks: no_failure}}."
        return
    figures = [column.name for column in table.columns if column.dtype is not None and column.dtype.is_numeric()]
    if requirement.metric not in figures:
        yield f"{name!r} has no metric {requirement.metric!r}. {suggestion(str(requirement.metric), figures)}"
    for key in ("split", "score"):
        if getattr(requirement, key) is not None and key not in table.meanings:
            yield f"the metrics of {name!r} have no {key}. Remove `{key}`."
    if requirement.split is None and "split" in table.meanings:
        yield f"{name!r} has a {requirement.metric} for each split. Add `split: test`, or train or all."
    elif isinstance(options, ModelAnalysis) and requirement.split not in (splits := _splits(options)):
        yield f"{name!r} has no split {requirement.split!r}: its options give only {listing(splits)}."
    scores = getattr(options, "scores", None)
    if scores and requirement.score not in (None, *scores):
        yield f"{name!r} has no score {requirement.score!r}. {suggestion(str(requirement.score), scores)}"


def _splits(options: ModelAnalysis) -> list[str]:
    made = {"train": True, "test": options.holdout, "all": options.refits, "cv": options.folds}
    return [split for split, is_made in made.items() if is_made]


def judge(requirements: Sequence[Requirement], analyses: Mapping[str, Results[Analysis]]) -> list[Judgement]:
    return [
        (_judge_checks if requirement.checks else _judge_metric)(requirement, name, analyses[name])
        for requirement in requirements
        for name in _concerned(requirement, analyses)
    ]


def _judge_checks(requirement: Requirement, name: str, results: Results[Analysis]) -> Judgement:
    strict = requirement.checks == "no_warning"
    asked = f"{name}: no check {'warns or fails' if strict else 'fails'}"
    alarms = results.tables["checks"].filter(pl.col("verdict").is_in(["warn", "fail"] if strict else ["fail"]))
    raised = alarms.select("check").unique(maintain_order=True).collect()["check"]
    if raised.is_empty():
        return Judgement(requirement=asked, verdict="pass", finding="None did.")
    checks = listing(check.replace("_", " ") for check in raised)
    where = f", in {counted(_count_groups(alarms, results.keys), 'group')}" if results.keys else ""
    return Judgement(requirement=asked, verdict="fail", finding=f"These did: {checks}{where}.")


def _count_groups(rows: pl.LazyFrame, keys: Sequence[str]) -> int:
    return rows.select(map(named, keys)).unique().select(pl.len()).collect().item()


def _judge_metric(requirement: Requirement, name: str, results: Results[Analysis]) -> Judgement:
    metric, bounds = str(requirement.metric), requirement.bounds
    subject = " ".join(filter(None, [requirement.split, metric, requirement.score and f"of {requirement.score}"]))
    limits = " and ".join(f"{word.replace('_', ' ')} {bound:,.12g}" for word, bound in bounds.items())
    asked = f"{name}: {subject} is {limits}"
    figures = _figures(requirement, results)
    value = pl.col(metric)
    met = pl.all_horizontal(COMPARISONS[word](value, bound) for word, bound in bounds.items())
    missed = figures.filter(~(met & value.is_not_nan()).fill_null(False))
    if missed.is_empty():
        low, high = figures[metric].sort()[[0, -1]]
        found = f"It is {_shown(low, bounds)}" + ("." if low == high else f" to {_shown(high, bounds)}.")
        return Judgement(requirement=asked, verdict="pass", finding=found)
    worst = missed.sort(metric, descending=not {"at_least", "above"} & set(bounds), nulls_last=True).row(0, named=True)
    found = "undefined" if worst[metric] is None else _shown(worst[metric], bounds)
    if "score" not in results.keys and worst.get("score") and not requirement.score:
        found += f" for {worst['score']}"
    if results.keys:
        found += " in " + " / ".join("(missing)" if worst[key] is None else str(worst[key]) for key in results.keys)
        count, total = (_count_groups(rows.lazy(), results.keys) for rows in (missed, figures))
        found += f"; missed in {count:,} of {counted(total, 'group')}"
    return Judgement(requirement=asked, verdict="fail", finding=f"It is {found}.")


def _figures(requirement: Requirement, results: Results[Analysis]) -> pl.DataFrame:
    """Load the metric, beside its group and score, with a row of nulls for each group that has none."""
    chosen = {key: value for key in ("split", "score") if (value := getattr(requirement, key)) is not None}
    keys = [named(key) for key in results.keys]
    score = ["score"] if "score" in tables_of(results.options.kind)["metrics"].meanings else []
    metric = pl.col(str(requirement.metric)).cast(pl.Float64)
    rows = results.tables["metrics"].filter(True, **chosen).select(*keys, *score, metric)
    if keys:
        groups = results.tables["groups"].select(keys)
        rows = groups.join(rows, on=keys, how="left", nulls_equal=True, maintain_order="left")
    figures = rows.collect()
    return figures if figures.height else figures.clear(1)


def _shown(value: float, bounds: Mapping[str, float]) -> str:
    """Round, but never onto a bound: 0.59997 must not read as 0.6 beside "at least 0.6"."""
    rounded = float(f"{value:.4g}")
    return f"{value if rounded in bounds.values() else rounded:,.12g}"
