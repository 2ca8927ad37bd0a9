"""One expectation of a job: a Great Expectations type, its arguments, and what a failure does."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import ConfigDict, model_validator

from plumbstat.errors import suggestion
from plumbstat.job.arguments import arguments_model
from plumbstat.job.base import Model, Need, Role
from plumbstat.job.catalogue import CATALOGUE, NEED_A_DATABASE, ON_TEXT, QUERY, Scope
from plumbstat.job.conditions import query_condition, row_condition
from plumbstat.job.faults import Fault, checked, shown
from plumbstat.job.filter import Condition, columns_in

EXAMPLE = "{type: expect_column_values_to_not_be_null, column: price}"
# Suites carry these for Great Expectations' own bookkeeping, and they change no verdict.
BOOKKEEPING = (
    *("id", "meta", "notes", "result_format", "catch_exceptions", "rendered_content", "windows", "batch_id"),
    *("condition_parser", "severity", "include_config", "ge_cloud_id", "expectation_context"),
)


class Expectation(Model):
    """A Great Expectations expectation. Its own arguments stand beside `type`."""

    model_config = ConfigDict(extra="allow")

    type: str
    """The expectation's name, such as expect_column_values_to_be_between."""
    on_failure: Literal["block", "warn", "drop"] = "block"
    """Whether a failure stops the run, only warns, or drops the failing rows."""
    description: str | None = None
    """Your own words for the rule, shown in the report."""

    @model_validator(mode="before")
    @classmethod
    def _known(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        given = dict(given)
        if isinstance(given.get("kwargs"), Mapping):
            given |= given.pop("kwargs")
        name = _known_type(given.pop("type", None) or given.pop("expectation_type", None))
        if str(given.get("severity")).lower() in ("warning", "info"):
            given.setdefault("on_failure", "warn")
        stated = {key: value for key, value in given.items() if key not in BOOKKEEPING and value is not None}
        arguments = checked(arguments_model(name), stated).model_dump(mode="json", exclude_none=True)
        _check_together(name, arguments)
        return {"type": name, **arguments}

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def scope(self) -> Scope:
        return CATALOGUE[self.type].scope

    @property
    def on_text(self) -> bool:
        """Whether it judges how values are spelled."""
        return ON_TEXT.search(self.type) is not None

    @property
    def condition(self) -> Condition | None:
        """Which rows it applies to, if not all."""
        return row_condition(given) if (given := self.arguments.get("row_condition")) else None

    @property
    def query(self) -> Condition | None:
        """Which rows fail, if a query says so."""
        return query_condition(self.arguments["unexpected_rows_query"]) if self.type == QUERY else None

    @property
    def subjects(self) -> list[str]:
        """The columns that it judges."""
        if self.query:
            return list(dict.fromkeys(columns_in(self.query)))
        single = [self.arguments[key] for key in ("column", "column_A", "column_B") if key in self.arguments]
        return single if self.scope is Scope.TABLE else single or self.arguments["column_list"]

    @property
    def columns(self) -> list[str]:
        """The columns that it reads: its subjects, and those of its condition."""
        return list(dict.fromkeys([*self.subjects, *(columns_in(self.condition) if self.condition else ())]))


def expectation_needs(expectations: Sequence[Expectation], available: Sequence[str]) -> list[Need]:
    # Where the job asks whether a column exists, its absence is a finding about the data and no fault of the job.
    asked = {rule.arguments["column"] for rule in expectations if rule.type == "expect_column_to_exist"}
    absent = asked.difference(available)
    needs: list[Need] = []
    for position, rule in enumerate(expectations, 1):
        sees_layout = rule.type.startswith("expect_table_column") or "column_index" in rule.arguments
        names = available if sees_layout else rule.columns
        needs += [Need(name, Role.ANY, f"expect[{position}]", rule.on_text) for name in names if name not in absent]
    return needs


def _known_type(name: Any) -> str:
    if not isinstance(name, str):
        raise Fault(("type",), f"this must name an expectation, as in {EXAMPLE}.")
    if name in NEED_A_DATABASE:
        raise Fault(("type",), f"{name} compares two database tables, and a job has one. Do it in the data's query.")
    if name not in CATALOGUE:
        # Nearly all start alike, so a short name such as unique is nearest to the one that ends with it.
        endings = [known for known in CATALOGUE if known.endswith(f"_{name}")]
        hint = f"Did you mean {endings[0]!r}?" if endings else suggestion(name, CATALOGUE)
        raise Fault(("type",), f"there is no expectation {shown(name)}. {hint}")
    return name


def _check_together(name: str, arguments: Mapping[str, Any]) -> None:
    low, high = arguments.get("min_value"), arguments.get("max_value")
    if "min_value" in CATALOGUE[name].arguments and low is None and high is None:
        raise Fault((), "without a bound this could never fail. Give min_value, max_value or both.")
    if _is_number(low) and _is_number(high) and float(str(low)) > float(str(high)):
        raise Fault(("min_value",), f"{low} is more than max_value, {high}, so nothing could pass. Swap them.")
    if arguments["on_failure"] != "drop":
        return
    if not CATALOGUE[name].scope.names_rows:
        raise Fault(("on_failure",), f"{name} judges no single rows, so it has none to drop. Use block or warn.")
    if arguments.get("mostly", 1) < 1:
        raise Fault(("mostly",), "drop removes every failing row. Remove mostly; the job's max_dropped sets the limit.")


def _is_number(value: Any) -> bool:
    try:
        float(str(value))
    except ValueError:
        return False
    return True
