"""`plumbstat score`."""

from pathlib import Path
from typing import Any

import click

from plumbstat.cli.reading_flags import as_flags, reading_flags, source_from
from plumbstat.cli.terminal import Terminal
from plumbstat.errors import InputError, counted

MOST_REASONS = 5


@click.command("score")
@click.argument("run_dir", type=click.Path(path_type=Path))
@click.argument("file", required=False)
@click.option("--analysis", metavar="NAME", help="The model to apply. Needed only if the run has several.")
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write: .csv, .tsv, .parquet, .arrow or .jsonl.",
)
@click.option("--level", type=float, help="The coverage of the intervals. The default is the model's own.")
@reading_flags
def command(
    run_dir: Path, file: str | None, analysis: str | None, out: Path, level: float | None, **reading: Any
) -> None:
    """Apply a model that is stored in RUN_DIR, such as reports/houses/latest, to the rows of FILE."""
    from plumbstat.analyses.score.summary import Tally
    from plumbstat.scoring import Scoring, open_model
    from plumbstat.store.runs import RECORD
    from plumbstat.store.scored import SEPARATORS, check_suffix, write_scored

    check_suffix(out)
    record, name, results = open_model(run_dir, analysis)
    tally = Tally()
    try:
        scoring = Scoring(results, source_from(file, reading), level, record)
        if out.exists():
            if any(out.samefile(each) for each in [*scoring.input.files, *filter(Path.exists, [Path(file or "")])]):
                raise InputError(f"--out: {out} is the input, which would be lost. Choose another file.")
            if any((folder / RECORD).exists() for folder in out.resolve().parents[:2]) and out.suffix == ".parquet":
                raise InputError(f"--out: {out} belongs to a stored run. Choose a file outside the run's folder.")
        out.parent.mkdir(parents=True, exist_ok=True)
        blocks = scoring.blocks(as_text=out.suffix.lower() in SEPARATORS)
        write_scored(out, tally.counting(blocks), lambda: scoring.input.mark())
    except InputError as error:
        raise InputError(as_flags(str(error))) from None
    except OSError as error:
        raise InputError(
            f"{out} cannot be written: {error.strerror or error}. Check the folder and the disk."
        ) from None

    terminal = Terminal()
    terminal.say(f"Scored {tally.scored:,} of {counted(tally.rows, 'row')} with {name}, from run {record.id}.")
    for reason, rows in tally.reasons.most_common(MOST_REASONS):
        terminal.say(f"  - No prediction for {counted(rows, 'row')}. {reason}", "yellow")
    if outside := tally.flags["extrapolation"]:
        terminal.say(f"  - Outside the range that the model was fitted on: {counted(outside, 'row')}.", "yellow")
    terminal.say(f"Output: {out.absolute()}")
