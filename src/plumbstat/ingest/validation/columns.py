"""Expectations that must see a whole column.

Great Expectations copies a column several times over, so it gets a long one only in summary: the part, or the
figure, that decides the verdict. A summary holds at most one 8-byte number for each row.
"""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from plumbstat.ingest.validation import summaries
from plumbstat.ingest.validation.pieces import is_small, pieces_for
from plumbstat.ingest.validation.question import Question
from plumbstat.ingest.validation.rows import judge_rows
from plumbstat.ingest.validation.tally import CouldNotRun, Tally
from plumbstat.ingest.validation.values import restored
from plumbstat.records.dataset import Dataset, plain

IN_COLUMN_UNITS = re.compile("column_(min|max|mean|median|quantile|distinct|most)")
MOST_CANDIDATES = 2_000_000


def judge_column(tally: Tally, question: Question, dataset: Dataset) -> None:
    name = tally.rule.subjects[0]
    parts = (question.convert(plain(piece[name])) for piece in pieces_for(tally.rule, dataset))
    if is_small(dataset) or "kl_divergence" in question.name:
        column = pl.concat([question.convert(pl.Series([], dtype=dataset.schema[name])), *parts])
        column = column if "non_null" in question.name else column.drop_nulls()
        # pandas lets a sum of integers wrap around.
        column = column.cast(pl.Float64) if "sum" in question.name else column
    else:
        question, column = summaries.stand_in(question, parts, dataset.height)
    if not len(column) and not re.search("count|distinct|sum", question.name):
        raise CouldNotRun(f"The column {name!r} has no values.")
    tally.met, found = question.ask([column])
    dtype = dataset.schema[name] if IN_COLUMN_UNITS.search(tally.rule.type) else pl.Float64()
    observed = found.get("observed_value")
    tally.observed = restored(observed["values"] if isinstance(observed, dict) else observed, dtype)
    tally.extra = restored(found.get("partial_unexpected_list", []), dtype)
    tally.lacking = restored(found.get("partial_missing_list", []), dtype)


def judge_spread(tally: Tally, question: Question, dataset: Dataset) -> None:
    """Find the rows that lie far from the rest of their column."""
    parts = (question.convert(plain(piece[tally.rule.subjects[0]])) for piece in pieces_for(tally.rule, dataset))
    # Given an infinite value, the library would find no spread, and so pass every row.
    finite = (part.filter(part.is_finite()) for part in parts)
    window = summaries.window(question, summaries.gathered(finite, dataset.height))
    between = replace(question, name="expect_column_values_to_be_between", arguments={"column": "c0", **window})
    for piece in pieces_for(tally.rule, dataset):
        judge_rows(tally, between, piece)


def judge_repeats(tally: Tally, question: Question, dataset: Dataset) -> None:
    """Only rows whose hash repeats can be duplicates, and sorting hashes is far quicker than pandas' search."""
    if is_small(dataset):
        _judge_at_once(tally, question, list(pieces_for(tally.rule, dataset)))
        return
    keyed = (_keyed(tally, question, piece)[1] for piece in pieces_for(tally.rule, dataset))
    hashes = summaries.gathered(keyed, dataset.height)
    checked = len(hashes)
    repeated, count = summaries.repeated(hashes)
    del hashes
    candidates = []
    for piece in pieces_for(tally.rule, dataset) if count else ():
        frame, keys = _keyed(tally, question, piece)
        nearest = repeated[np.searchsorted(repeated, keys.to_numpy()).clip(max=len(repeated) - 1)]
        positions = pl.Series(np.flatnonzero(nearest == keys.to_numpy()))
        if count <= MOST_CANDIDATES:
            candidates.append(frame[positions])
        else:
            # Too many to confirm in bounded memory. Among 50M rows, two 64-bit hashes collide in 1 run of 15,000.
            tally.add(frame, positions, len(positions))
    _judge_at_once(tally, question, candidates)
    tally.checked = checked


def _keyed(tally: Tally, question: Question, piece: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """Return the rows that count, and a hash of each."""
    keys = pl.DataFrame(
        [question.convert(plain(piece[name])).alias(f"c{n}") for n, name in enumerate(tally.rule.subjects)]
    )
    ignore = question.arguments.get("ignore_row_if", "all_values_are_missing")
    if ignore != "never" and any(key.has_nulls() for key in keys):
        filled = pl.any_horizontal if ignore == "all_values_are_missing" else pl.all_horizontal
        counts = keys.select(filled(pl.all().is_not_null())).to_series()
        piece, keys = piece.filter(counts), keys.filter(counts)
    return piece, keys.hash_rows()


def _judge_at_once(tally: Tally, question: Question, frames: list[pl.DataFrame]) -> None:
    if frames:
        judge_rows(tally, question, pl.concat(frames))
