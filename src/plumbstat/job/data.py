"""Where a job's rows come from, and how to read what a file leaves open."""

import codecs
import os
import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from plumbstat.job.base import Label, Labels, Model
from plumbstat.job.filter import parse_filter

Format = Literal["csv", "parquet", "arrow", "excel", "jsonl"]

_AS_OF = re.compile(r"\{as_of(?::([^{}]+))?\}")
_BARE_AS_OF = re.compile(rf"""(?P<quoted>"[^"]*"|'[^']*'|`[^`]*`)|{_AS_OF.pattern}""")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


def _as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


class DataSource(Model):
    """A file, a glob, a folder or a SQL query. A plain string stands for `path`."""

    path: Annotated[str, BeforeValidator(_as_text), Field(min_length=1)] | None = None
    """A file, a glob or a folder, relative to the job file. `{as_of}` or `{as_of:%Y-%m}` stands for the run's date."""
    query: str | None = Field(None, min_length=1)
    """A SQL query that returns the rows, from the database of `url_env` or the SQLite file at `path`."""
    url_env: str | None = None
    """The name of the environment variable that holds the database's URL."""
    format: Format | None = None
    """The kind of file, where its name does not tell."""
    sheet: Label | None = None
    """The sheet of an Excel workbook, by name. Needed when several sheets hold data."""
    header_line: int | None = Field(None, ge=1)
    """The line or spreadsheet row that holds the column names, counting from 1. By default it is found."""
    footer_rows: int | None = Field(None, ge=0)
    """How many rows under the table to leave out, not counting blank ones. With 0, a row of totals is kept too."""
    separator: str | None = None
    """The character between values, or `tab`. By default it is found."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only when numbers such as 1.234 can be read both ways."""
    date_format: str | None = None
    """How dates are written, such as `%d/%m/%Y`; `excel` for a spreadsheet's day numbers; `number` for no dates."""
    timezone: str | None = None
    """The zone, such as `Europe/Berlin`, in which times with an offset are shown. By default, one that fits."""
    missing: Labels = Field(default_factory=list)
    """Further values that mean "missing", such as -999. They apply to every column, text included."""
    letter_case: Literal["merge", "distinct"] | None = None
    """Whether labels that differ only by letter case are one label or two. By default they are refused."""
    encoding: str | None = None
    """The text encoding. UTF-8, UTF-16 and Windows-1252 are recognised without it."""
    filter: str | None = None
    """A condition that rows must meet, such as `price > 0 and city in ["Oslo", "Bergen"]`."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | os.PathLike) else value

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.query is None and self.url_env is not None:
            raise ValueError("url_env needs a query, such as `query: SELECT * FROM sales`.")
        if self.query is None and self.path is None:
            raise ValueError("Give a path, or a query with url_env.")
        if self.query is not None and (self.path is None) == (self.url_env is None):
            raise ValueError("A query needs either url_env, or the path of a SQLite file.")
        return self

    @field_validator("path")
    @classmethod
    def _local_path(cls, path: str | None) -> str | None:
        # The value is not repeated, since a URL may hold a password.
        if path and re.match(r"[A-Za-z][\w+.-]+://", path):
            raise ValueError("This is a URL, and only files are read. For a database, give a query and url_env.")
        if path and (field := re.search(r"\{as_of[^}]*\}", _AS_OF.sub("", path))):
            raise ValueError(f"{field[0]} is not understood. Write {{as_of}}, or a format as in {{as_of:%Y-%m}}.")
        return path

    @field_validator("url_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise ValueError("Give the name of an environment variable, such as SALES_DB, and put the URL in it.")
        return name

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        if separator is None:
            return None
        separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise ValueError(f"{separator!r} cannot separate values. Give one character, such as ';', or tab.")
        return separator

    @field_validator("date_format")
    @classmethod
    def _has_year(cls, pattern: str | None) -> str | None:
        if pattern not in (None, "excel", "number") and not re.search(r"%[-_0]?[YyFDGs+]", str(pattern)):
            raise ValueError(f'{pattern!r} has no year. Write a format such as "%d/%m/%Y" or "%m/%d/%y %H:%M".')
        return pattern

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        from zoneinfo import ZoneInfo

        try:
            return zone and ZoneInfo(zone).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{zone!r} is not a time zone. Give a name such as Europe/Berlin.") from None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        if encoding is None:
            return None
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError(f"{encoding!r} is not an encoding. Give a name such as utf-8 or cp1250.") from None
        return codecs.lookup(encoding).name

    @field_validator("filter")
    @classmethod
    def _well_formed(cls, condition: str | None) -> str | None:
        if condition is not None:
            # A date needs no quotes, so neither does what stands for one.
            condition = _BARE_AS_OF.sub(lambda found: found["quoted"] or f'"{found[0]}"', condition)
            parse_filter(condition)
        return condition

    def resolved(self, base: Path, as_of: datetime) -> "DataSource":
        """Put the run's date in the path, query and filter, and anchor the path at the job file's folder."""

        def dated(text: str | None) -> str | None:
            return text and _AS_OF.sub(lambda field: as_of.strftime(field[1] or "%Y-%m-%d"), text)

        path = dated(self.path)
        anchored = path and str((base / Path(path).expanduser()).absolute())
        return self.model_copy(update={"path": anchored, "query": dated(self.query), "filter": dated(self.filter)})
