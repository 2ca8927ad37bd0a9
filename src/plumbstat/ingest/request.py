"""Match what a job needs to the columns that a source has."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from plumbstat.errors import InputError, suggestion
from plumbstat.ingest.filtering import filter_needs
from plumbstat.ingest.formats.several import check_names
from plumbstat.ingest.kinds import kind_of
from plumbstat.ingest.table import NEAR_NAME, Table, Wanted, respelled
from plumbstat.job.base import Need, Role
from plumbstat.job.data import DataSource
from plumbstat.job.filter import Condition, parse_filter
from plumbstat.records.dataset import ROW

Needs = Callable[[Sequence[str]], list[Need]]


@dataclass(frozen=True)
class Request:
    needs: list[Need]
    used: Wanted
    """The columns that the job goes on with."""
    condition: Condition | None
    tested: Wanted
    """The columns that the filter looks at."""
    loaded: Wanted
    """Both together."""

    def spelled(self, given: pl.Schema, read: pl.Schema) -> list[str]:
        """Name the columns whose text was read as dates, and is needed too."""
        names = dict.fromkeys(need.column for need in self.needs if need.spelled)
        return [name for name in names if kind_of(given[name]) == "text" and read[name].is_temporal()]


def resolve(table: Table, source: DataSource, needs: Needs) -> Request:
    counts = Counter(name for name in table.names if name != ROW)
    names = list(counts)
    used = needs(names)
    condition = parse_filter(source.filter) if source.filter else None
    tested = list(filter_needs(condition)) if condition else []
    for need in (*used, *tested):
        if need.column not in counts:
            raise _absent(need, table, names)
        if counts[need.column] > 1:
            raise InputError(
                f"{need.option}: {table.label} has {counts[need.column]} columns named {need.column!r}, "
                "so it is unclear which is meant. Rename all but one in its header."
            )
    if not names:
        raise InputError(f"{table.label} has no columns of data. Check the export that wrote it.")
    # Even a job that uses no column is told how many rows there are.
    loaded = _by_column([*used, *tested] or [Need(names[0], Role.ANY, "data")], names)
    check_names(table.parts, loaded)
    return Request(
        used, _by_column(used, names) if tested or not used else loaded, condition, _by_column(tested, names), loaded
    )


def _by_column(needs: Sequence[Need], names: Sequence[str]) -> Wanted:
    grouped: dict[str, list[Need]] = {}
    for need in needs:
        grouped.setdefault(need.column, []).append(need)
    return {name: grouped[name] for name in names if name in grouped}


def _absent(need: Need, table: Table, names: list[str]) -> InputError:
    if other := respelled(need.column, names):
        fix = "Mend the header, or write the name as the header does"
        ticks = "" if other.isidentifier() else ", in backticks in a formula or a filter"
        return InputError(
            f"{need.option}: {table.label} has no column {need.column!r}. {NEAR_NAME.format(other)} {fix}{ticks}."
        )
    advice = [suggestion(need.column, names)] if names else []
    if not advice or not advice[0].startswith("Did you mean"):
        advice.append("Text in a filter needs quotes." if need.option == "filter" else table.hint)
    return InputError(" ".join([f"{need.option}: {table.label} has no column {need.column!r}.", *advice]).strip())
