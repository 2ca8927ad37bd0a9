"""Say what a coefficient means in the data's own units, as an association and not a cause."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from plumbstat.errors import listing
from plumbstat.job.formula import Term, Variable
from plumbstat.records.design import Design
from plumbstat.report.numbers import number

_LOG_BASES = {"log": math.e, "log1p": math.e, "log10": 10.0}


def round_step(spread: float | None, low: float, high: float) -> float:
    """Choose a power of ten by which rows commonly differ, from a column's standard deviation and its ends."""
    step = 10.0 ** math.floor(math.log10(2 * spread)) if spread else 1.0
    # Counts and flags do not rise by a tenth.
    return max(step, 1.0) if low.is_integer() and high.is_integer() else step


@dataclass(frozen=True)
class Interpreter:
    design: Design
    steps: Mapping[str, float]
    """The rise to speak of, for each coefficient of one numeric variable."""
    odds_of: str | None = None
    """For a logistic model, the outcome whose odds it gives."""

    def stands_alone(self, name: str) -> bool:
        """Not so for an intercept, or for one of several terms on the same column."""
        return self._comparison(name) is not None and len(self._family(name)) == 1

    def sentence(self, row: dict[str, Any]) -> str | None:
        """Explain a row of `coefficients` in full, if it has a meaning alone."""
        comparison = self._comparison(row["term"])
        if comparison is None or not self.stands_alone(row["term"]) or row["conf_low"] is None or row["note"]:
            return None
        _, subject, step = comparison
        estimate, low, high = (self._change(row[name] * step) for name in ("estimate", "conf_low", "conf_high"))
        change = "no clear change" if row["conf_low"] <= 0 <= row["conf_high"] else self._rise_or_fall(estimate)
        return f"{subject} goes with {change} in {self._target} ({self._span(low, high)})."

    def brief(self, name: str, estimate: float, clear: bool = True) -> str:
        """Explain any coefficient in a table's cell."""
        if (term := self._term(name)) is None:
            return ""
        variables = {variable for member in self._family(name) for variable in member}
        columns = [column for variable in variables for column in variable.columns]
        if shared := sorted({column for column in columns if columns.count(column) > 1}):
            return f"No meaning alone: other terms also move with {listing(shared)}"
        if len(term) > 1:
            return self._addition(term, name)
        if (comparison := self._comparison(name)) is None or (where := self._where_alone(term)) is None:
            return ""
        short, _, step = comparison
        change = self._change(estimate * step)
        size = f"{'odds' if self.odds_of else self._target} {self._amount(abs(change))}"
        return f"{short}{where}: " + (
            f"{size} {'higher' if change > 0 else 'lower'}" if clear else "no clear difference"
        )

    def across_groups(self, term: str, median: float, lowest: float, highest: float) -> str | None:
        """Say what a term's estimates in several groups mean, if it has a meaning alone."""
        if (comparison := self._comparison(term)) is None or not self.stands_alone(term):
            return None
        _, subject, step = comparison
        typical, low, high = (self._change(estimate * step) for estimate in (median, lowest, highest))
        return (
            f"{subject} goes with {self._rise_or_fall(typical)} in {self._target} in the median group, "
            f"and the groups range from {self._span(low, high)}."
        )

    def _term(self, name: str) -> Term | None:
        column = self.design.names.index(name)
        return next((term for term, columns in self.design.term_columns.items() if column in columns), None)

    def _family(self, name: str) -> list[Term]:
        term = self._term(name)
        return next(family for family in self.design.families if term in family)

    def _levels(self, name: str) -> dict[Variable, str]:
        """The level of each categorical variable that a coefficient stands for."""
        places = self.design.column_levels[self.design.names.index(name)]
        return {variable: self.design.levels[variable].names[at] for variable, at in places.items()}

    def _reference(self, variable: Variable) -> str:
        levels = self.design.levels[variable]
        return levels.names[levels.reference]

    def _comparison(self, name: str) -> tuple[str, str, float] | None:
        """Say what the coefficient of one variable compares, in short and in full, and in how many of its units."""
        term = self._term(name)
        if term is None or len(term) > 1:
            return None
        (variable,) = term
        if variable in self.design.levels:
            if self.design.names.index(name) not in self.design.contrasts(variable):
                return None
            own, reference = self._levels(name)[variable], self._reference(variable)
            return f"Against {reference}", f"Having {variable.inner_label} “{own}” rather than “{reference}”", 1.0
        if base := _LOG_BASES.get(variable.function or ""):
            rise, step = "10%", math.log(1.1, base)
        else:
            step = self.steps[name]
            rise = f"{step:,.0f}" if step >= 1 else f"{step:g}"
        return f"Per rise of {rise}", f"A rise of {rise} in {_logged_name(variable)}", step

    def _where_alone(self, term: Term) -> str | None:
        """Say where the interactions of a main effect vanish. One that has a column for every level never does."""
        places = {}
        for other, coded in zip(self.design.formula.terms, self.design.coding, strict=True):
            for variable in (variable for variable in other if set(term) < set(other) and variable not in term):
                if variable in coded and self.design.levels[variable].reference in coded[variable]:
                    return None
                places[variable] = self._reference(variable) if variable in coded else "0"
        return f", where {self._conditions(places)}" if places else ""

    def _addition(self, term: Term, name: str) -> str:
        levels = self._levels(name)
        numbers = [variable.label for variable in term if variable not in levels]
        parts = [
            f"to the slope of {numbers[0]}" if numbers else "",
            f"for each unit of {' times '.join(numbers[1:])}" if numbers[1:] else "",
            f"where {self._conditions(levels)}" if levels else "",
        ]
        # The table shows a logistic model's coefficients as odds ratios, which multiply.
        if self.odds_of:
            parts[0] = f"the odds ratio of {numbers[0]}" if numbers else "the odds"
        return " ".join(filter(None, ["Multiplies" if self.odds_of else "Is added", *parts]))

    def _conditions(self, values: Mapping[Variable, str]) -> str:
        return listing(
            f"{variable.inner_label if variable.as_levels else variable.label} is {value}"
            for variable, value in values.items()
        )

    @property
    def _base(self) -> float | None:
        return math.e if self.odds_of else _LOG_BASES.get(self.design.formula.target.function or "")

    @property
    def _target(self) -> str:
        return f"the odds of {self.odds_of}" if self.odds_of else _logged_name(self.design.formula.target)

    def _change(self, linear: float) -> float:
        return linear if self._base is None else math.expm1(min(linear * math.log(self._base), 700))

    def _amount(self, change: float) -> str:
        return number(change) if self._base is None else f"{number(100 * change, 2)}%"

    def _rise_or_fall(self, change: float) -> str:
        return f"a {'rise' if change > 0 else 'fall'} of {self._amount(abs(change))}"

    def _span(self, low: float, high: float) -> str:
        return " to ".join(f"{'+' if end > 0 else ''}{self._amount(end)}" for end in (low, high))


def _logged_name(variable: Variable) -> str:
    """Name what a percentage is a percentage of."""
    if variable.function == "log1p":
        return f"1 + {variable.inner_label}"
    return variable.inner_label if variable.function in _LOG_BASES else variable.label
