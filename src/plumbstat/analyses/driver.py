"""Run any kind of analysis: partition the groups, call the kind, and assemble its tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from importlib import import_module
from itertools import groupby
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import numpy as np
import polars as pl

from plumbstat.analyses.adjusting import adjusted
from plumbstat.analyses.checks import candidates
from plumbstat.analyses.conforming import conform
from plumbstat.analyses.frames import frame_of, worded
from plumbstat.analyses.groups import GROUP
from plumbstat.analyses.outcome import Outcome
from plumbstat.analyses.partitions import Partition, partition
from plumbstat.analyses.workspace import Workspace, set_aside
from plumbstat.errors import InputError, counted
from plumbstat.job.base import Analysis
from plumbstat.records.dataset import Dataset
from plumbstat.records.results import Results
from plumbstat.stats.arrays import Bools, Ints
from plumbstat.tables import tables_of
from plumbstat.tables.schema import Table

SKIPPED_GROUP = "the group was skipped"
_SET_ASIDE_FROM = 1000

Tables = dict[str, pl.DataFrame | pl.LazyFrame]


def analyse(data: Dataset, options: Analysis, workspace: Workspace | None = None) -> Results[Analysis]:
    workspace = workspace or Workspace()
    plan = kind_module(options.kind).plan(data, options)
    keys, partitions = partition(data, options, getattr(plan, "groups_at_once", None), workspace)
    parts = list(_analyse_each(partitions, options, plan, workspace))

    if not any("checks" in part for part in parts):
        _refuse(pl.concat(part["groups"].lazy() for part in parts).collect())
    tables = {}
    for name, schema in tables_of(options.kind).items():
        pieces = [part[name] for part in parts if name in part]
        if pieces and _needs_all_groups(schema):
            own_keys = (each.keys for each, part in zip(partitions, parts, strict=True) if name in part)
            scratch = workspace.scratch if len(pieces) > 1 else None
            pieces = [
                _finished(*pair, name, options, scratch) for pair in zip(adjusted(pieces, name), own_keys, strict=True)
            ]
        lazy = [piece.lazy() for piece in pieces or [conform(None, name, options, keys)]]
        tables[name] = lazy[0] if len(lazy) == 1 else pl.concat(lazy, how="vertical_relaxed", parallel=False)
    return Results(options, tables)


def kind_module(kind: str) -> ModuleType:
    return import_module(f"plumbstat.analyses.{kind}")


def _needs_all_groups(schema: Table) -> bool:
    return "p_adjusted" in schema.meanings


def _analyse_each(
    partitions: Sequence[Partition], options: Analysis, plan: Any, workspace: Workspace
) -> Iterator[Tables]:
    """Partitions of small groups are shared out. One large group is led from here, and its blocks are shared out."""
    if len(partitions) == 1:
        yield _analyse_partition(options, plan, None, partitions[0])
        return
    work = partial(_analyse_partition, options, plan, workspace.scratch)
    for large, run in groupby(partitions, lambda each: each.is_one_large_group):
        yield from (map if large else workspace.map)(work, list(run))


def _analyse_partition(options: Analysis, plan: Any, scratch: Path | None, part: Partition) -> Tables:
    """A partition in which every group is skipped gives only its accounts."""
    groups = part.load(options.order)
    outcome: Outcome = kind_module(options.kind).analyse(groups, options, plan)
    ok = np.ones(groups.count, bool)
    ok[list(outcome.skipped)] = False
    given = {**outcome.tables, "checks": candidates(outcome.findings, groups.count)} if ok.any() else {}
    if outcome.skipped:
        given = {name: table.filter(pl.col(GROUP).is_in(np.flatnonzero(ok))) for name, table in given.items()}
    tables: Tables = {}
    for name, table in (given | _accounts(groups.sizes, outcome, ok)).items():
        if isinstance(table, pl.LazyFrame):
            shaped = partial(conform, name=name, options=options, keys=part.keys)
            tables[name] = table.map_batches(shaped, schema=shaped(table.clear().collect()).schema, streamable=True)
        elif _needs_all_groups(tables_of(options.kind)[name]):
            tables[name] = _set_aside_if_large(table, scratch)
        else:
            tables[name] = _finished(table, part.keys, name, options, scratch)
    return tables


def _finished(
    table: pl.DataFrame, keys: pl.DataFrame, name: str, options: Analysis, scratch: Path | None
) -> pl.DataFrame | pl.LazyFrame:
    return _set_aside_if_large(conform(table, name, options, keys), scratch)


def _set_aside_if_large(table: pl.DataFrame, scratch: Path | None) -> pl.DataFrame | pl.LazyFrame:
    return set_aside(table, scratch if table.height >= _SET_ASIDE_FROM else None)


def _accounts(sizes: Ints, outcome: Outcome, ok: Bools) -> dict[str, pl.DataFrame]:
    """Account for every row read: it is used, or left out for one named reason."""
    usable = sizes - sum(outcome.exclusions.values())
    reasons = {**outcome.exclusions, SKIPPED_GROUP: usable * ~ok}
    counts = np.column_stack(list(reasons.values()))
    group, reason = np.nonzero(counts)
    return {
        "groups": frame_of(
            {
                GROUP: np.arange(len(sizes)),
                "status": worded(["skipped", "ok"], ok),
                "reason": pl.Series([outcome.skipped.get(number) for number in range(len(sizes))], dtype=pl.String),
                "rows_read": sizes,
                "rows_used": usable * ok,
                "rows_left_out": sizes - usable * ok,
            }
        ),
        "exclusions": frame_of({GROUP: group, "reason": worded(list(reasons), reason), "rows": counts[group, reason]}),
    }


def _refuse(groups: pl.DataFrame) -> NoReturn:
    reason = Counter(groups["reason"]).most_common(1)[0][0]
    if groups.height == 1:
        raise InputError(reason)
    raise InputError(f"None of the {counted(groups.height, 'group')} can be analysed. The commonest reason: {reason}")
