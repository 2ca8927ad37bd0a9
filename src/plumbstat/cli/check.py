"""`plumbstat check`."""

from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from plumbstat.cli import BAD_INPUT, BLOCKED, complain
from plumbstat.cli.run import jobs_argument, moment
from plumbstat.errors import InputError, counted, placed

COLOURS = {"blocked": "red", "warned": "yellow", "dropped": "yellow"}


@click.command("check")
@jobs_argument
@click.option(
    "--as-of",
    metavar="DATE",
    type=moment,
    help="Check the data that a run of this date or time would read.",
)
def command(jobs: tuple[Path, ...], as_of: datetime | None) -> None:
    """Check jobs and validate their data. Nothing is fitted or written, and no server starts."""
    statuses = set()
    for path in jobs:
        try:
            with TemporaryDirectory(prefix="plumbstat-") as scratch:
                statuses.add(0 if _check(path, as_of, Path(scratch)) else BLOCKED)
        except InputError as error:
            complain(error)
            statuses.add(BAD_INPUT)
    raise click.exceptions.Exit(min(statuses - {0}, default=0))


def _check(path: Path, given: datetime | None, scratch: Path) -> bool:
    """Say what a run would find before its analyses, and return whether it would reach them."""
    from plumbstat.analyses.driver import kind_module
    from plumbstat.analyses.freshness import judge_freshness
    from plumbstat.cli.terminal import Terminal
    from plumbstat.ingest import read
    from plumbstat.ingest.validation import validate
    from plumbstat.report.validation import failing_lines, validation_lines, validation_summary
    from plumbstat.tasks.preparation import JobFile

    file = JobFile.load(path)
    job, as_of = file.job, file.on_clock(given)
    file.check_input(as_of)
    reading = read(file.source(as_of), file.needs, scratch=scratch)
    validated = validate(reading.dataset, job, file.path.parent)
    lines = validation_lines(validated.tables)
    if job.freshness and not validated.blocked:
        age = judge_freshness(job.freshness, validated.dataset, reading.provenance, as_of)
        if age.verdict != "pass":
            lines.append(("blocked" if age.verdict == "fail" else "warned", f"Too old: {age.finding}"))
    blocked = any(outcome == "blocked" for outcome, _ in lines)
    # Planning fits nothing, yet finds options that the data contradicts, such as a label that it lacks.
    for name, options in {} if blocked else job.analyses.items():
        with placed(f"{path.name}: analyses.{name}"):
            kind_module(options.kind).plan(validated.dataset, options)

    terminal = Terminal()
    state, colour = ("blocked", "red") if blocked else ("ready to run", "yellow" if lines else "green")
    rows = counted(reading.dataset.height, "row")
    terminal.say(f"{job.name}: {state}. Read {rows}. {validation_summary(validated.tables)}", f"bold {colour}")
    examples = failing_lines(validated.tables) if job.report.raw_rows else []
    for position, (outcome, line) in enumerate(lines):
        terminal.say(f"  - {line}", COLOURS[outcome])
        for example in examples[position] if position < len(examples) else ():
            terminal.say(f"      {example}")
    return not blocked
