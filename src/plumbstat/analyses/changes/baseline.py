"""What a run keeps of an analysis's rows for the next run, and the way back from it."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from plumbstat.analyses.changes.drift import freeze_inputs
from plumbstat.analyses.changes.outcomes import Outcomes, error_noises, outcomes_of
from plumbstat.analyses.changes.parts import Parts
from plumbstat.analyses.changes.recipe import Recipe, recipe_for, ticks
from plumbstat.analyses.changes.scored_rows import scored_rows
from plumbstat.analyses.changes.snapshot import Snapshot, one_in_for, take_snapshot
from plumbstat.analyses.labels import Classes, find_classes
from plumbstat.job.base import Analysis
from plumbstat.job.classify import Classify
from plumbstat.job.models import ModelAnalysis
from plumbstat.records.dataset import ROW, Dataset
from plumbstat.records.results import Results
from plumbstat.records.run import StoredRun
from plumbstat.stats.stability import Noise, stretches


@dataclass(frozen=True)
class Baseline:
    snapshot: Snapshot
    bins: pl.DataFrame
    noises: dict[str, Noise]


def keep_baseline(parts: Parts, results: Results[Analysis], data: Dataset, keys: Collection[str]) -> Snapshot | None:
    """`keys` are the columns that any analysis of the job takes as a time, an id or a group."""
    options = results.options
    if (recipe := recipe_for(results, data.schema.names())) is None:
        return None
    # Where the analysis names no time, a date in the data still shows which rows came together.
    clock = recipe.time or next((name for name, dtype in data.schema.items() if dtype in (pl.Date, pl.Datetime)), None)
    more = [name for name in (clock, getattr(options, "weights", None)) if name]
    snapshot = take_snapshot(data, recipe, one_in_for(data.height, recipe), more)
    parts.add(
        "baseline", pl.DataFrame([{**asdict(recipe), "one_in": snapshot.one_in, "last_time": snapshot.last_time}])
    )
    if snapshot.one_in:
        parts.add("baseline_rows", snapshot.prints.drop(ROW))

    sample = snapshot.sample
    stretch = stretches(ticks(sample[clock or ROW]).fill_null(np.iinfo(np.int64).max).to_numpy())
    inputs = results["source"]["inputs"][0].to_list() if options.kind == "score" else recipe.inputs
    # A model's predictor is watched even if another analysis groups by it.
    passed_over = recipe.names if recipe.target else keys
    freeze_inputs(parts, sample, [name for name in inputs if name not in passed_over], stretch)
    if own := _own_outcomes(results, sample, data):
        for measure, noise in error_noises(own, stretch if clock else None).items():
            parts.add("baseline_noise", pl.DataFrame([{"measure": measure, **asdict(noise)}]))
    return snapshot


def _own_outcomes(results: Results[Any], sample: pl.DataFrame, data: Dataset) -> Outcomes | None:
    options = results.options
    if options.kind == "roc":
        return scored_rows(results, options.scores[0], sample, find_classes(data, options.label, options))[0]
    return outcomes_of(results, sample, classes_of(options, data)) if isinstance(options, ModelAnalysis) else None


def classes_of(options: Analysis, data: Dataset) -> Classes | None:
    return find_classes(data, options.label, options) if isinstance(options, Classify) else None


def read_baseline(run: StoredRun, analysis: str) -> Baseline | None:
    names = ("baseline", "baseline_rows", "baseline_bins", "baseline_noise")
    if not all(name in run.tables for name in names):
        return None
    kept, prints, bins, noises = (
        run.tables[name].filter(analysis=analysis).drop("analysis").collect() for name in names
    )
    if kept.is_empty():
        return None
    row = kept.row(0, named=True)
    recipe = Recipe(row["by"], row["id"], row["time"], row["target"], row["inputs"])
    by_measure = {noise.pop("measure"): Noise(**noise) for noise in noises.iter_rows(named=True)}
    return Baseline(Snapshot(recipe, row["one_in"], row["last_time"], prints, pl.DataFrame()), bins, by_measure)
