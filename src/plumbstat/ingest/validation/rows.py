"""Judge the rows of one piece of the data."""

import polars as pl

from plumbstat.ingest.validation.question import Question
from plumbstat.ingest.validation.tally import Tally
from plumbstat.job.catalogue import Scope
from plumbstat.records.dataset import plain


def judge_rows(tally: Tally, question: Question, frame: pl.DataFrame) -> None:
    rule = tally.rule
    if len(rule.subjects) == 1 and not rule.type.endswith("be_null"):
        frame = without_nulls(frame, rule.subjects[0])
    if not frame.height:
        return
    columns = [question.convert(plain(frame[name])) for name in rule.subjects]
    if rule.scope is Scope.ROW and len(columns) == 1 and (columns[0].dtype == pl.String or "null" in rule.type):
        _judge_distinct(tally, question, frame, columns[0])
        return
    _, found = question.ask(columns, every_row=tally.drops)
    tally.checked += found["element_count"] - (found.get("missing_count") or 0)
    failing = found.get("unexpected_index_list" if tally.drops else "partial_unexpected_index_list", [])
    tally.add(frame, failing, found["unexpected_count"] or 0)


def without_nulls(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    """Great Expectations passes over them anyway, and with them pandas would turn whole numbers into floats."""
    return frame.filter(plain(frame[name]).is_not_null()) if frame[name].has_nulls() else frame


def _judge_distinct(tally: Tally, question: Question, frame: pl.DataFrame, column: pl.Series) -> None:
    """Equal values get equal verdicts, so each is judged once. pandas handles text one value at a time."""
    distinct = column.unique()
    _, found = question.ask([distinct], every_row=True)
    tally.checked += frame.height
    if failing := found.get("unexpected_index_list"):
        positions = column.is_in(distinct.gather(failing).implode(), nulls_equal=True).arg_true()
        tally.add(frame, positions, len(positions))
