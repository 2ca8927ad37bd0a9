"""Write and read the files of one run."""

import json
from collections.abc import Mapping
from pathlib import Path

import polars as pl
from pydantic import ValidationError

from plumbstat.errors import InputError
from plumbstat.job.kinds import parse_options
from plumbstat.records.results import Results
from plumbstat.records.run import FORMAT_VERSION, RunRecord, StoredRun
from plumbstat.store.files import replace_text

RECORD = "run.json"
REPORT = "report.html"


def write_tables(folder: Path, tables: Mapping[str, pl.LazyFrame | pl.DataFrame]) -> None:
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        # Measurements hardly compress, so the default level takes half as long again for files no smaller.
        table.lazy().sink_parquet(folder / f"{name}.parquet", compression_level=1)


def write_record(folder: Path, record: RunRecord) -> None:
    replace_text(folder / RECORD, record.model_dump_json(indent=2) + "\n")


def read_record(folder: Path) -> RunRecord:
    path = folder / RECORD
    if not path.is_file():
        raise InputError(f"{folder} is not a run's folder: it has no {RECORD}. Give one such as reports/JOB/latest.")
    try:
        content = json.loads(path.read_bytes())
        version = content.get("format_version") if isinstance(content, dict) else None
        if not (isinstance(version, int) and version > FORMAT_VERSION):
            return RunRecord.model_validate(content)
    except (json.JSONDecodeError, UnicodeDecodeError, ValidationError):
        raise InputError(
            f"{path} is damaged, or Plumbstat did not write it. Restore it, or run the job again."
        ) from None
    raise InputError(
        f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. Upgrade Plumbstat."
    )


def open_run(folder: Path) -> StoredRun:
    # Followed now, so that a run published meanwhile cannot move `latest` between two reads.
    folder = folder.resolve()
    record = read_record(folder)
    analyses = {}
    for name in record.analyses:
        options = record.job["analyses"][name]
        tables = scan_tables(folder / name)
        if not tables:
            raise InputError(f"{folder / name} has lost its tables. Restore them, or run the job again.")
        analyses[name] = Results(parse_options(options["kind"], options), tables, record.raw_rows)
    return StoredRun(folder, record, scan_tables(folder), analyses)


def scan_tables(folder: Path) -> dict[str, pl.LazyFrame]:
    files = sorted(folder.glob("*.parquet"))
    return {file.stem: pl.scan_parquet(file, glob=False, hive_partitioning=False) for file in files}
