"""From what the user gave as `data` to an opened table, and to the account of its inputs."""

import glob
import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from plumbstat.errors import InputError, suggestion
from plumbstat.ingest.formats import columnar
from plumbstat.ingest.formats.delimited import open_delimited
from plumbstat.ingest.formats.jsonl import open_jsonl
from plumbstat.ingest.formats.several import join_tables
from plumbstat.ingest.formats.text import UNPACKERS, unpacked
from plumbstat.ingest.formats.unnamed import with_names
from plumbstat.ingest.table import Table, check_width
from plumbstat.job.data import DataSource
from plumbstat.job.faults import Fault, checked
from plumbstat.records.reading import Input

MOST_FILES = 20_000
_SUFFIXES = {
    "csv": (".csv", ".tsv", ".tab", ".psv"),
    "parquet": (".parquet", ".pq"),
    "arrow": (".arrow", ".feather", ".ipc", ".arrows"),
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes}
_ARROW_STREAM = b"\xff\xff\xff\xff"
_SIGNATURES = {
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    _ARROW_STREAM: "arrow",
    b"PK\3\4": "excel",
    b"\xd0\xcf\x11": "excel",
}
_NO_OPTIONS = DataSource(path=columnar.IN_MEMORY)


@dataclass(frozen=True)
class Opened:
    table: Table
    source: DataSource
    files: tuple[Path, ...] = ()


def open_data(data: Any) -> Opened:
    if isinstance(data, Mapping) and "table" in data:
        options = {name: value for name, value in data.items() if name != "table"}
        return _open_memory(data["table"], _source({**options, "path": columnar.IN_MEMORY}))
    if not isinstance(data, DataSource | Mapping | str | os.PathLike):
        return _open_memory(data, _NO_OPTIONS)
    source = _source(data)
    if source.query is not None:
        from plumbstat.ingest.formats.sql import open_query

        return Opened(with_names(open_query(source)), source)
    root, files = _find_files(Path(str(source.path)).expanduser())
    tables = [
        with_names(_open_file(file, source, partitioned="=" in str(file.parent.relative_to(root)))) for file in files
    ]
    table = tables[0] if len(tables) == 1 else join_tables(str(source.path), tables)
    check_width(table.label, len(table.names))
    return Opened(table, source, tuple(files))


def describe_file(path: Path, *, hashed: bool) -> Input:
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        digest = hashlib.file_digest(file, "sha256").hexdigest() if hashed else None
    modified = datetime.fromtimestamp(status.st_mtime, UTC)
    return Input(path=str(path.absolute()), bytes=status.st_size, modified=modified, sha256=digest)


def _source(data: Any) -> DataSource:
    try:
        return checked(DataSource, dict(data) if isinstance(data, Mapping) else data)
    except Fault as fault:
        raise InputError(str(Fault(("data", *fault.place), fault.finding))) from None


def _open_memory(data: Any, source: DataSource) -> Opened:
    if (table := columnar.open_memory(data)) is None:
        raise InputError(
            f"data: a {type(data).__name__} cannot be read. Give a path, a mapping of reading options, "
            "or a polars, pandas or Arrow table."
        )
    check_width(table.label, len(table.names))
    return Opened(with_names(table), source)


def _find_files(path: Path) -> tuple[Path, list[Path]]:
    """Return the deepest folder that exists, and the files. That folder's name is no pattern, whatever it holds."""
    if os.path.isfile(path):  # noqa: PTH113  Path.is_file raises for some paths, such as those too long.
        return path.parent, [path]
    root = next(folder for folder in (path, *path.parents) if os.path.isdir(folder))  # noqa: PTH112
    pattern = "**/*" if root == path else str(path.relative_to(root))
    files = []
    for name in glob.iglob(pattern, root_dir=root, recursive=True):  # noqa: PTH207  Path.glob takes hidden files.
        # Spark's _SUCCESS and Excel's ~$book.xlsx lie beside the data.
        aside = any(part.startswith(("_", "~$")) for part in Path(name).parts) and not pattern.startswith("_")
        if (root / name).is_file() and not aside and (root != path or _format_by_name(Path(name))):
            files.append(root / name)
        if len(files) > MOST_FILES:
            raise InputError(f"{path} matches more than the limit of {MOST_FILES:,} files. Narrow the data's `path`.")
    if files:
        return root, sorted(files, key=lambda file: re.sub("[0-9]+", lambda digits: digits[0].zfill(30), str(file)))
    if root == path:
        raise InputError(f"The folder {path} holds no CSV, Parquet, Arrow, Excel or JSON Lines file.")
    if re.search(r"[*?]", pattern):
        raise InputError(f"No file matches {path}. Check the data's `path`.")
    beside = glob.glob("*", root_dir=root) if root == path.parent else []  # noqa: PTH207
    raise InputError(f"There is no file {path}. {suggestion(path.name, beside) if beside else 'Check its folder.'}")


def _format_by_name(path: Path) -> str | None:
    return _FORMATS.get((path.with_suffix("") if path.suffix.lower() in UNPACKERS else path).suffix.lower())


def _open_file(path: Path, source: DataSource, *, partitioned: bool) -> Table:
    start = unpacked(path, 16)
    if not start:
        raise InputError(f"{path} is empty: it has no column names and no rows. Check the export that wrote it.")
    if start.startswith(b"SQLite format"):
        raise InputError(f"{path} is a SQLite database. Give the data a `query`, such as SELECT * FROM sales.")
    signed = next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), None)
    # Many an export named .xls is text.
    match source.format or signed or ("csv" if path.suffix.lower() == ".xls" else _format_by_name(path)):
        case "parquet":
            return columnar.open_parquet(path, partitioned=partitioned)
        case "arrow":
            return columnar.open_arrow(path, stream=start.startswith(_ARROW_STREAM))
        case "excel":
            from plumbstat.ingest.formats.excel import open_excel

            return open_excel(path, source)
        case "jsonl":
            return open_jsonl(path, source)
    return open_delimited(path, source)
