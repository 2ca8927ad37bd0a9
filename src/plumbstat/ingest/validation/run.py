"""Run expectations over data of any size. How the data is cut into blocks changes no verdict."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from plumbstat.errors import listing
from plumbstat.ingest.kinds import kind_of
from plumbstat.ingest.validation.columns import judge_column, judge_repeats, judge_spread
from plumbstat.ingest.validation.layout import judge_table
from plumbstat.ingest.validation.pieces import applying, matching, pieces
from plumbstat.ingest.validation.question import TEXT_HINT, Question, question_for
from plumbstat.ingest.validation.rows import judge_rows, without_nulls
from plumbstat.ingest.validation.tally import CouldNotRun, Tally
from plumbstat.ingest.validation.values import DATES, NUMBERS, as_text
from plumbstat.job.catalogue import Scope
from plumbstat.job.expect import Expectation
from plumbstat.records.dataset import Dataset, plain

WHOLE = {Scope.REPEATS: judge_repeats, Scope.SPREAD: judge_spread, Scope.COLUMN: judge_column}


def run_expectations(dataset: Dataset, rules: Sequence[Expectation]) -> list[Tally]:
    tallies = [Tally(rule) for rule in rules]
    by_row: list[tuple[Tally, Question]] = []
    for tally in tallies:
        rule = tally.rule
        with _noting_errors(tally):
            absent = [name for name in rule.columns if name not in dataset.schema]
            if absent and rule.type != "expect_column_to_exist":
                raise CouldNotRun(f"The data has no column {absent[0]!r}.")
            if rule.scope is Scope.TABLE:
                judge_table(tally, dataset)
            elif not (question := _question(rule, dataset)):
                continue
            elif rule.scope in WHOLE:
                WHOLE[rule.scope](tally, question, dataset)
            else:
                tally.note = question.note
                by_row.append((tally, question))
    if by_row:
        _run_by_row(dataset, by_row)
    return tallies


def _question(rule: Expectation, dataset: Dataset) -> Question | None:
    """Return None where there is nothing to ask."""
    types = {name: dataset.schema[name] for name in rule.subjects}
    if rule.on_text and rule.subjects[0] in dataset.spelled:
        types[rule.subjects[0]] = pl.String()
    try:
        question = question_for(rule, types)
    except CouldNotRun:
        # A column without values shows no type, and is read as text.
        filled = {name: dtype for name, dtype in types.items() if any(map(len, _values(dataset, [name])))}
        if not filled and len(types) == 1:
            if rule.scope.names_rows:
                return None
            raise CouldNotRun(f"The column {rule.subjects[0]!r} has no values.") from None
        alike = question_for(rule, dict.fromkeys(types, next(iter(filled.values()), pl.Float64())) | filled)
        question = replace(alike, convert=lambda part: alike.convert(part) if part.count() else part.cast(pl.Float64))
    if rule.scope is Scope.ORDER or "greater_than" in rule.type:
        _check_sortable(dataset, [name for name, dtype in types.items() if kind_of(dtype) not in (*NUMBERS, *DATES)])
    return question


def _values(dataset: Dataset, names: Sequence[str]) -> Iterator[pl.Series]:
    return (plain(piece[name]).drop_nulls() for name in names for piece in pieces(dataset, [name]))


def _check_sortable(dataset: Dataset, names: Sequence[str]) -> None:
    """Refuse text whose alphabetical order is not that of its values, as with 9 and 10, or 01/02/2024."""
    forms: list[str] | None = None
    for text in map(as_text, filter(len, _values(dataset, names))):
        forms = forms or [r"^\p{L}", r"^\d{4}-\d\d-\d\d", r"^\d\d:\d\d", rf"^\d{{{min(len(text[0]), 99)}}}$"]
        if not (forms := [form for form in forms if text.str.contains(form).all()]):
            raise CouldNotRun(f"It cannot put the text of {listing(map(repr, names))} in order.{TEXT_HINT}")


def _run_by_row(dataset: Dataset, asked: Sequence[tuple[Tally, Question]]) -> None:
    """One pass over the data serves every expectation that needs no whole column."""
    last_rows: dict[int, pl.DataFrame] = {}
    for piece in pieces(dataset, [name for tally, _ in asked for name in tally.rule.columns]):
        for position, (tally, question) in enumerate(asked):
            if tally.error:
                continue
            with _noting_errors(tally):
                frame = applying(tally.rule, piece)
                if tally.rule.query:
                    failing = matching(tally.rule.query, frame).arg_true()
                    tally.checked += frame.height
                    tally.add(frame, failing, len(failing))
                    continue
                if tally.rule.scope is Scope.ORDER:
                    # The row carried over comes first, where it cannot fail, and has been counted already.
                    carried = last_rows.get(position, frame.clear())
                    frame = pl.concat([carried, without_nulls(frame, tally.rule.subjects[0])])
                    last_rows[position] = frame.tail(1)
                    tally.checked -= carried.height
                judge_rows(tally, question, frame)


@contextmanager
def _noting_errors(tally: Tally) -> Iterator[None]:
    try:
        yield
    except CouldNotRun as error:
        tally.error, tally.examples, tally.rows = str(error), None, []
