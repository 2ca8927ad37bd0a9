"""Draft a job from a data file: profile its columns, choose analyses that fit, and make sure that they run."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from plumbstat.errors import InputError, suggestion
from plumbstat.ingest import read
from plumbstat.ingest.draft_choice import Choice, choices
from plumbstat.ingest.draft_profile import Profile, mostly_digits, profiles, sample_of
from plumbstat.ingest.guards import guard
from plumbstat.job.base import Analysis, Need, Role
from plumbstat.job.data import DataSource
from plumbstat.job.kinds import parse_options
from plumbstat.records.dataset import Dataset

# Says why an analysis cannot run on the data, if it cannot.
Trial = Callable[[Dataset, Analysis], str | None]


def draft(source: DataSource, target: str | None, trial: Trial) -> tuple[Choice, list[str], int]:
    """Return the first choice that runs, remarks on what stood in the way of better ones, and the number of rows."""
    dataset = read(source, lambda names: [Need(name, Role.ANY, "init") for name in names]).dataset
    if not dataset.height:
        raise InputError("The data has no rows, so there is nothing to draft a job from.")
    columns, sample = profiles(dataset), sample_of(dataset)
    aim = None if target is None else _target(target, {column.name: column for column in columns})
    unreadable = dict(_misreadings(source, sample, target))
    columns = [column for column in columns if column.name not in unreadable]
    remarks = [f"No model can use {name!r} as it is. {why}" for name, why in unreadable.items()]
    if aim and not aim.is_number and aim.distinct > 2:
        remarks.append(f"No model is drafted: {aim.name!r} is not a number, and has {aim.distinct:,} values, not two.")
    for choice in choices(columns, sample, aim, dataset.scan()):
        refusals = {name: _refusal(source, options, trial) for name, options in choice.analyses.items()}
        remarks += [f"{choice.analyses[name]['kind']} is left out. {why}" for name, why in refusals.items() if why]
        if running := {name: options for name, options in choice.analyses.items() if not refusals[name]}:
            return replace(choice, analyses=running), remarks, dataset.height
        if not choice.analyses:
            remarks += ["No model is drafted: no column can serve as a predictor.", *choice.omissions]
    raise InputError(" ".join(remarks))


def _target(name: str, columns: Mapping[str, Profile]) -> Profile:
    if name not in columns:
        raise InputError(f"--target: the data has no column {name!r}. {suggestion(name, columns)}")
    if columns[name].distinct < 2:
        raise InputError(f"--target: the column {name!r} never varies, so there is nothing to explain in it.")
    return columns[name]


def _misreadings(source: DataSource, sample: pl.DataFrame, target: str | None) -> Iterator[tuple[str, str]]:
    """Find out why columns of digits were read as text, by asking for them as a model would."""
    for name in mostly_digits(sample):
        try:
            _read_as_predictor(source, name)
        except InputError as error:
            # One flag settles what is only ambiguous, and without it the draft would be of another file.
            if name == target or "`date_format`" in str(error) or "`decimal`" in str(error):
                raise
            yield name, str(error)


def _read_as_predictor(source: DataSource, name: str) -> None:
    read(source, lambda _: [Need(name, Role.PREDICTOR, "init")], for_run=False)


def _refusal(source: DataSource, given: Mapping[str, Any], trial: Trial) -> str | None:
    options = parse_options(given["kind"], given)
    # Read as the run will. An error here is about the file, not the analysis, and is the user's to settle.
    dataset = read(source, options.needs).dataset
    if breaches := guard(dataset, options.needs(dataset.schema.names())):
        return breaches[0].message
    return trial(dataset, options)
