"""`plumbstat run`."""

from datetime import datetime
from pathlib import Path

import click

jobs_argument = click.argument("jobs", metavar="JOB.yaml...", nargs=-1, required=True, type=click.Path(path_type=Path))
out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="reports",
    show_default=True,
    help="The folder that holds the runs of every job.",
)


def moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError as error:
        raise click.BadParameter(f"{error}. Write a date or a time, as in 2024-03-04 or 2024-03-04T06:00.") from None


@click.command("run")
@jobs_argument
@out_option
@click.option(
    "--as-of",
    metavar="DATE",
    multiple=True,
    type=moment,
    help="Backfill: run as of this date or time, on the job's clock, and leave `latest` alone. May be repeated.",
)
def command(jobs: tuple[Path, ...], out: Path, as_of: tuple[datetime, ...]) -> None:
    """Run jobs as Prefect flow runs, and publish their reports."""
    from plumbstat.cli.running import run_and_exit

    run_and_exit(jobs, out, as_of)
