"""What the options of every analysis share."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


class Role(StrEnum):
    """What an analysis does with a column, which decides the types that the column may have."""

    NUMBER = "number"  # numbers; true and false count as 1 and 0
    PREDICTOR = "predictor"  # numbers, or levels when it holds text or true and false
    LEVELS = "levels"  # labels or levels, whatever they look like
    KEY = "key"  # identifies rows or groups
    TIME = "time"  # dates, datetimes or integers
    FLAG = "flag"  # true and false, however they are spelled
    ANY = "any"  # whatever it holds, nothing included


class Need(NamedTuple):
    """A column that the data must have, and the option that names it."""

    column: str
    role: Role
    option: str
    spelled: bool = False
    """Whether text that is read as dates is also needed as it was written."""


def as_list(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


def _as_written(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _distinct(names: list[str]) -> list[str]:
    if repeated := [name for position, name in enumerate(names) if name in names[:position]]:
        raise ValueError(f"{repeated[0]!r} is listed twice. List each column once.")
    return names


# A value in the data, kept as the user spelled it: No is not false, and 007 is not 7.
Label = Annotated[str, BeforeValidator(_as_written)]
Labels = Annotated[list[Label], BeforeValidator(as_list)]
Columns = Annotated[list[str], BeforeValidator(as_list), AfterValidator(_distinct)]


class Model(BaseModel):
    """A part of a job. An unknown key is an error, and a field's docstring is its help text."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


class Analysis(Model):
    """The options that every kind of analysis takes."""

    kind: str
    by: Columns = []
    """Columns whose values define groups; each group is analysed on its own."""
    level: float = Field(0.95, gt=0, lt=1)
    """The coverage of intervals."""

    def needs(self, available: Sequence[str]) -> list[Need]:
        """List the columns that the analysis reads, given the names that the data has."""
        return [Need(column, Role.KEY, "by") for column in self.by]

    @property
    def order(self) -> str | None:
        """The column by which each group's rows are sorted before the analysis sees them."""
        return None


OptionsT = TypeVar("OptionsT", bound=Analysis, covariant=True)
