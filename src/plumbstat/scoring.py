"""Score an input with a stored model: what the command, the Python function and a job share."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from plumbstat.analyses.score import score_rows
from plumbstat.analyses.score.model import Model
from plumbstat.errors import InputError, listing, suggestion
from plumbstat.ingest import read
from plumbstat.ingest.written import WrittenInput
from plumbstat.job.base import Analysis
from plumbstat.records.dataset import ROW
from plumbstat.records.reading import Reading
from plumbstat.records.results import Results
from plumbstat.records.run import RunRecord
from plumbstat.stats.arrays import Bools
from plumbstat.store.runs import open_run


def open_model(folder: Path, analysis: str | None) -> tuple[RunRecord, str, Results[Analysis]]:
    """Return the run that a folder or link names, and the name and results of one of its models."""
    run = open_run(folder.expanduser())
    if run.record.status != "published":
        became = "failed" if run.record.status == "failed" else "was blocked"
        raise InputError(f"The run in {folder} {became}, so it has no model to rely on. Use the job's latest.")
    models = [name for name, results in run.analyses.items() if "model" in results.tables]
    if not models:
        raise InputError(f"The run in {folder} has no model. Only regress and classify store one.")
    if analysis is None and len(models) > 1:
        raise InputError(f"The run in {folder} has several models: {listing(models)}. Name one as the analysis.")
    if analysis is not None and analysis not in models:
        raise InputError(f"The run in {folder} has no model named {analysis!r}. {suggestion(analysis, models)}")
    name = analysis or models[0]
    return run.record, name, run.analyses[name]


def kept_rows(reading: Reading) -> Bools:
    """Mark the input's rows that a filter, or validation, has left."""
    kept = np.zeros(reading.provenance.rows_read, bool)
    for block in reading.dataset.blocks:
        kept[block.select(ROW).collect().to_series().to_numpy()] = True
    return kept


class Scoring:
    def __init__(
        self, results: Results[Analysis], data: object, level: float | None = None, run: RunRecord | None = None
    ) -> None:
        """`run` is the one that fitted the model. What its job took for missing is no number here either."""
        if level is not None and not 0 < level < 1:
            raise InputError(f"level: {level:g} is not a coverage. Give a number between 0 and 1, such as 0.9.")
        self._data, self._level = data, level or results.options.level
        source = run.job.get("data") if run else None
        self.input = WrittenInput(data, source.get("missing", ()) if isinstance(source, dict) else ())
        try:
            self.model = Model(results, any_case=self.input.source.letter_case == "merge")
            self.model.hold()
        except pl.exceptions.PolarsError:
            raise InputError("The run's model.parquet is damaged. Restore it, or run its job again.") from None

    def blocks(self, *, as_text: bool = False, kept: Bools | None = None) -> Iterator[pl.DataFrame]:
        """Yield the scored rows in order. With `as_text`, a text file's own cells stay as they were written."""
        model, weights = self.model, self.model.options.weights
        if kept is None and self.input.source.filter:
            kept = kept_rows(read(self._data, lambda _: []))
        values = [*model.number_columns, *([weights] if weights in self.input.names and not model.logistic else [])]
        for rows in self.input.blocks(model.label_columns, values, as_text=as_text, kept=kept):
            yield score_rows(model, rows, self._level)
