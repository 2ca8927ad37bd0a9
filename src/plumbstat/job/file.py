"""The top level of a job file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny, field_validator

from plumbstat.errors import InputError, placed
from plumbstat.job.base import Analysis, Need, as_list
from plumbstat.job.data import DataSource
from plumbstat.job.expect import Expectation, expectation_needs
from plumbstat.job.faults import Fault, shown
from plumbstat.job.kinds import options_of
from plumbstat.job.operations import Operations
from plumbstat.job.suite import Suite, entry_of

LONGEST_NAME = 60
OUR_FILES = (".html", ".json", ".parquet")
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
# Any letter of any script, but nothing that a path, a shell, a URL or Prefect would read as its own.
FOLDER_NAME = re.compile(r"\w[^\x00-\x1f\x7f!-,/:-@\[-^`{-~]*(?<![ .])")


def folder_name(name: str) -> str:
    if not FOLDER_NAME.fullmatch(name) or not name.isprintable() or len(name) > LONGEST_NAME:
        raise ValueError(
            f"{shown(name)} cannot name a folder. Use up to {LONGEST_NAME} letters, digits, spaces, dots, "
            "dashes and underscores, with a letter or digit at each end."
        )
    if name.lower().endswith(OUR_FILES) or WINDOWS_DEVICES.fullmatch(name):
        raise ValueError(f"{name!r} is kept for files of Plumbstat or of the system. Choose another name.")
    return name


class Job(Operations):
    """Data, what it must satisfy, and the analyses to run on it."""

    name: Annotated[str, AfterValidator(folder_name)]
    """The job's name, which also names the folder of its runs."""
    data: DataSource
    """The data: a path or glob relative to the job file, or keys that say how to read it."""
    expect: list[Annotated[Expectation | Suite, BeforeValidator(entry_of)]] | None = None
    """Great Expectations expectations, or the path of a suite's JSON file. Without it a small default suite runs."""
    max_dropped: float = Field(0.1, ge=0, le=1)
    """The largest share of rows that `on_failure: drop` may remove before the run is blocked."""
    analyses: dict[str, Annotated[SerializeAsAny[Analysis], BeforeValidator(options_of)]] = Field(min_length=1)
    """The analyses by name, each with its `kind` and that kind's options."""

    @field_validator("expect", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return None if given is None else as_list(given)

    @field_validator("analyses", mode="before")
    @classmethod
    def _named_as_folders(cls, given: Any) -> Any:
        if not isinstance(given, dict) or isinstance(given.get("kind"), str):
            raise ValueError(
                "each analysis needs a name, and under it its options, as in `price: {kind: regress, ...}`."
            )
        seen: dict[str, str] = {}
        for name in given:
            try:
                folder_name(str(name))
            except ValueError as error:
                raise Fault((name,), str(error)) from None
            if (other := seen.setdefault(str(name).casefold(), name)) != name:
                raise Fault((name,), f"this differs from {other!r} only by letter case, as folders may not. Rename it.")
        return given

    @property
    def expectations(self) -> list[Expectation]:
        """The expectations of a job whose suites `resolved` has read in."""
        return [entry for entry in self.expect or () if isinstance(entry, Expectation)]

    def analysis_needs(self, available: Sequence[str]) -> list[Need]:
        needs = []
        for name, options in self.analyses.items():
            with placed(f"analyses.{name}"):
                own = options.needs(available)
            # The reader and the guards know a group's key by its option being `by`.
            needs += [n if n.option == "by" else n._replace(option=f"analyses.{name}.{n.option}") for n in own]
        return needs

    def needs(self, available: Sequence[str]) -> list[Need]:
        """List the columns that the analyses and the expectations read, given the names that the data has."""
        return self.analysis_needs(available) + expectation_needs(self.expectations, available)

    def resolved(self, base: Path) -> Self:
        """Read the suites in, and anchor the analyses' paths, from the folder of the job file."""
        expect: list[Expectation] = []
        for position, entry in enumerate(self.expect or ()):
            try:
                expect += entry.read(base) if isinstance(entry, Suite) else [entry]
            except InputError as error:
                raise Fault(("expect", position), str(error)) from None
        analyses = {
            name: options.resolved(base) if hasattr(options, "resolved") else options
            for name, options in self.analyses.items()
        }
        return self.model_copy(update={"expect": None if self.expect is None else expect, "analyses": analyses})
