"""Score a run's rows with the stored model of another job."""

from pathlib import Path

import polars as pl

from plumbstat.analyses.score.summary import Tally
from plumbstat.errors import InputError, placed
from plumbstat.ingest.sources import describe_file
from plumbstat.job.score import Score
from plumbstat.records.dataset import Dataset
from plumbstat.records.reading import Reading
from plumbstat.scoring import Scoring, kept_rows, open_model
from plumbstat.store.scored import SEPARATORS, write_scored
from plumbstat.tasks.run import Run, computing_task


@computing_task(name="Score", task_run_name="Score {name}")
def run_scoring(run: Run, name: str, options: Score, data: Dataset) -> dict[str, pl.DataFrame]:
    """Write the scored rows into the run's folder, and return the small tables."""
    with run.stage(f"Score {name}"), placed(f"analyses.{name}"):
        return _score(run, run.folder / name, options, data)


def _score(run: Run, folder: Path, options: Score, data: Dataset) -> dict[str, pl.DataFrame]:
    assert run.record.input is not None
    record, analysis, results = open_model(Path(options.run), options.analysis)
    level = options.level if "level" in options.model_fields_set else None
    source, reading = run.file.source(run.as_of), Reading(data, run.record.input)
    if source.query:
        # A query need not give the same rows twice, and what it gave has its types already.
        rows = {"table": data.scan(), "letter_case": source.letter_case}
        scoring, kept = Scoring(results, rows, level, record), None
    else:
        # Files are read again, since typing them for validation has changed how their cells are written.
        scoring, kept = Scoring(results, source, level, record), kept_rows(reading)
    folder.mkdir(exist_ok=True)
    tally = Tally()
    write_scored(folder / "scored.parquet", tally.counting(scoring.blocks(kept=kept)))
    if options.export:
        path = folder / f"scored.{options.export}"
        write_scored(path, scoring.blocks(as_text=path.suffix in SEPARATORS, kept=kept), lambda: scoring.input.mark())
    now = [describe_file(file, hashed=False) for file in scoring.input.files]
    if now and now != [each.model_copy(update={"sha256": None}) for each in reading.provenance.inputs]:
        raise InputError("The data changed between its validation and its scoring. Run the job again.")
    used = {
        "job": record.name,
        "run_id": record.id,
        "as_of": record.as_of.isoformat(),
        "analysis": analysis,
        "formula": scoring.model.options.formula_texts[0],
        "inputs": scoring.model.inputs,
    }
    return tally.tables(options, used)
