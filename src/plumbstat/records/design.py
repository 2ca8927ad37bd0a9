"""A formula's columns: their names, R's coding of levels, and their values on a tile."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from plumbstat.job.formula import Formula, Term, Variable, parse_formula, term_label
from plumbstat.stats.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Levels:
    names: tuple[str, ...]
    reference: int


@dataclass(frozen=True)
class Design:
    """Column 0 is the constant, which a model without an intercept carries but does not fit."""

    formula: Formula
    levels: Mapping[Variable, Levels]
    """For the categorical variables."""

    @cached_property
    def coding(self) -> list[dict[Variable, list[int]]]:
        """For each term, the levels of its categorical variables that get a column.

        As in R, the reference level is left out where an earlier term, or the intercept, stands in for it.
        """
        earlier: list[set[Variable]] = [set()] if self.formula.intercept else []
        coding = []
        for term in self.formula.terms:
            coded = {}
            for variable in (variable for variable in term if variable in self.levels):
                rest, levels = set(term) - {variable}, self.levels[variable]
                covered = any(rest <= other for other in earlier) if rest else set() in earlier
                contrast = covered and len(levels.names) > 1
                coded[variable] = [at for at in range(len(levels.names)) if not contrast or at != levels.reference]
                if not rest and not covered:
                    earlier.append(set())
            earlier.append(set(term))
            coding.append(coded)
        return coding

    @cached_property
    def term_columns(self) -> dict[Term, range]:
        ends = np.cumsum([1] + [prod(map(len, coded.values())) for coded in self.coding], dtype=object)
        return {term: range(*ends[at : at + 2]) for at, term in enumerate(self.formula.terms)}

    @cached_property
    def width(self) -> int:
        return max((columns.stop for columns in self.term_columns.values()), default=1)

    @cached_property
    def column_levels(self) -> list[dict[Variable, int]]:
        """The level of each categorical variable that a column stands for. The first variable varies fastest."""
        columns: list[dict[Variable, int]] = [{}]
        for coded in self.coding:
            columns += [dict(zip(coded, at[::-1], strict=True)) for at in product(*reversed(coded.values()))]
        return columns

    @cached_property
    def names(self) -> list[str]:
        def label(variable: Variable, at: dict[Variable, int]) -> str:
            return (
                f"{variable.label}[{self.levels[variable].names[at[variable]]}]" if variable in at else variable.label
            )

        return ["Intercept"] + [
            ":".join(label(variable, self.column_levels[column]) for variable in term)
            for term, columns in self.term_columns.items()
            for column in columns
        ]

    @cached_property
    def term_labels(self) -> list[str]:
        return [term_label(term) for term in self.formula.terms]

    @cached_property
    def numeric_columns(self) -> list[int]:
        """The columns that are one numeric variable."""
        return [at.start for term, at in self.term_columns.items() if len(term) == 1 and term[0] not in self.levels]

    def containing(self, term: Term) -> list[int]:
        """The columns of the interactions that hold a term."""
        return [column for other in self._interactions if set(term) < set(other) for column in self.term_columns[other]]

    @cached_property
    def _interactions(self) -> list[Term]:
        return [term for term in self.formula.terms if len(term) > 1]

    @cached_property
    def families(self) -> list[list[Term]]:
        """The terms, gathered where they are linked by the columns they use, as x, I(x^2) and x:z are."""
        families: list[tuple[set[str], list[Term]]] = []
        for term in self.formula.terms:
            columns = {column for variable in term for column in variable.columns}
            linked = [family for family in families if family[0] & columns]
            families = [family for family in families if not family[0] & columns]
            terms = [member for _, members in linked for member in members]
            families.append((columns.union(*(used for used, _ in linked)), [*terms, term]))
        return [terms for _, terms in families]

    @cached_property
    def categorical(self) -> list[Variable]:
        return [variable for variable in self.formula.variables if variable in self.levels]

    @cached_property
    def level_offsets(self) -> Ints:
        """Where each categorical variable's levels begin, when all are counted side by side."""
        return np.cumsum([0] + [len(self.levels[variable].names) for variable in self.categorical])

    def fill(self, matrix: Floats, take: Callable[[Variable], NDArray[Any]], origin: Floats) -> Floats:
        """Write the columns into (groups, columns, rows), from each variable's (groups, rows) values.

        `origin` is (groups, columns), and is subtracted on the way, which saves a pass over the matrix.
        """
        groups, _, rows = matrix.shape
        matrix[:, 0] = 1
        for columns, factors in self._recipe:
            block: Any = None
            for variable, levels in factors:
                values = take(variable)[:, None, :]
                if levels is not None:
                    values = values == levels
                block = values if block is None else (values[:, :, None] * block[:, None]).reshape(groups, -1, rows)
            np.subtract(block, origin[:, columns, None], out=matrix[:, columns])
        return matrix

    @cached_property
    def _recipe(self) -> list[tuple[slice, list[tuple[Variable, Ints | None]]]]:
        """Each term's columns, and its variables with the levels that they are compared with."""
        return [
            (
                slice(at.start, at.stop),
                [(v, np.array(coded[v], np.uint16)[:, None] if v in coded else None) for v in term],
            )
            for (term, at), coded in zip(self.term_columns.items(), self.coding, strict=True)
        ]

    def level_counts(self, take: Callable[[Variable], NDArray[Any]], present: Bools) -> Ints:
        groups, total = len(present), self.level_offsets[-1]
        counts = np.zeros(groups * total, np.int64)
        for variable, offset in zip(self.categorical, self.level_offsets, strict=False):
            cells = take(variable) + (offset + total * np.arange(groups)[:, None])
            counts += np.bincount(cells[present], minlength=counts.size)
        return counts.reshape(groups, total)

    def references(self, level_counts: Ints) -> dict[Variable, Ints]:
        """Each group's reference level. One that lacks the usual one takes its own first, as R does."""
        chosen = {}
        for variable, offset in zip(self.categorical, self.level_offsets, strict=False):
            levels = self.levels[variable]
            seen = level_counts[:, offset : offset + len(levels.names)] > 0
            chosen[variable] = np.where(seen[:, levels.reference], levels.reference, seen.argmax(axis=1))
        return chosen

    def contrasts(self, variable: Variable) -> list[int]:
        """The columns that compare a level of a variable with its reference."""
        reference = self.levels[variable].reference
        return [
            column
            for columns, coded in zip(self.term_columns.values(), self.coding, strict=True)
            if reference not in coded.get(variable, [reference])
            for column in columns
        ]

    def wanted(self, level_counts: Ints) -> Bools:
        """The columns to fit in each group."""
        wanted = np.ones((len(level_counts), self.width), bool)
        wanted[:, 0] = self.formula.intercept
        for variable, reference in self.references(level_counts).items():
            columns = self.contrasts(variable)
            wanted[:, columns] &= reference[:, None] != [self.column_levels[column][variable] for column in columns]
        return wanted


class _Stored(BaseModel):
    formula: str
    columns: list[str]
    """What `.` stood for."""
    levels: dict[str, Levels]


def design_text(design: Design, formula: str, available: Sequence[str]) -> str:
    """Write a design as the JSON that the `model` table holds."""
    used = {column for variable in design.formula.variables for column in variable.columns}
    levels = {variable.label: design.levels[variable] for variable in design.categorical}
    columns = [column for column in available if column in used]
    return _Stored(formula=formula, columns=columns, levels=levels).model_dump_json()


def design_from_text(text: str) -> Design:
    stored = _Stored.model_validate_json(text)
    formula = parse_formula(stored.formula, tuple(stored.columns))
    levels = {each: stored.levels[each.label] for each in formula.variables if each.label in stored.levels}
    return Design(formula, levels)
