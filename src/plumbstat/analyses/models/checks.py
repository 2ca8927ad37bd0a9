"""The checks that linear and logistic models share."""

from collections.abc import Mapping

import numpy as np

from plumbstat.analyses.checks import Finding
from plumbstat.analyses.models.estimates import Estimates
from plumbstat.analyses.models.plan import ZERO_WEIGHT
from plumbstat.analyses.models.survey import commonest
from plumbstat.errors import listing
from plumbstat.job.formula import term_label
from plumbstat.records.design import Design
from plumbstat.stats.arrays import Bools, Floats, Ints, ratio
from plumbstat.stats.inference import inflation


def significance(estimates: Estimates, p_value: Floats, explained: Floats) -> Finding:
    target, factor = estimates.design.formula.target.label, estimates.fit.factor
    constant = factor.low[:, -1] == factor.high[:, -1]

    def explain(group: int) -> str:
        if constant[group]:
            return f"{target} is the same on every row, so there is nothing to explain. Check the data."
        return (
            f"Together the predictors say no more about {target} than chance would (p = {p_value[group]:.2g}). "
            "Do not read meaning into single coefficients. Add rows, or try other predictors."
        )

    return Finding(
        "significance",
        effect=np.where(constant, 0, np.where(np.isnan(p_value), np.nan, explained)),
        p_value=p_value,
        needs_evidence=False,
        warn=constant | (p_value > 1 - estimates.level),
        explain=explain,
        passed="Together the predictors explain more than chance would.",
        skipped="The predictors cannot be tested together: there are none, or too few rows or clusters, or the errors "
        "are robust and a level has only one row.",
    )


def collinearity(estimates: Estimates) -> Finding:
    """Terms built on one column, such as x and I(x^2), overlap by design, so they are judged as one."""
    design, fit = estimates.design, estimates.fit
    families, centred = design.families, _centred(fit.r, design)
    factors = np.ones((len(estimates.df), len(families) + 1))
    blurred = np.zeros(factors.shape, bool)
    for at, family in enumerate(families):
        columns = [column for term in family for column in design.term_columns[term]]
        # The root makes a factor of many levels comparable with one column.
        df = np.maximum(fit.kept[:, columns].sum(axis=1), 1)
        factors[:, at] = np.fmax(inflation(centred, fit.linear.whitener, fit.kept, columns) ** (1 / df), 1)
        # A high factor does no harm to an estimate that is sharp all the same.
        blurred[:, at] = (np.abs(estimates.statistics[:, columns]) < 4).any(axis=1)
    inflated = (factors >= 10) & blurred | (factors >= 100)
    worst = factors.max(axis=1)

    def explain(group: int) -> str:
        if (aliased := np.flatnonzero(estimates.aliased[group])).size:
            names = listing(design.names[column] for column in aliased)
            return (
                f"There is no estimate for {names}: constant, or determined by the terms before it, which take up "
                "its effect. Remove it from the formula, or add rows on which it varies by itself."
            )
        names = listing(term_label(families[at][0]) for at in np.flatnonzero(inflated[group]))
        return (
            f"The other predictors nearly determine {names}, which makes intervals up to {np.sqrt(worst[group]):,.1f} "
            "times as wide. Predictions hold, but the separate effects are unstable. Drop or combine some."
        )

    return Finding(
        "collinearity",
        effect=worst if families else worst * np.nan,
        warn=np.any(inflated, axis=1) | np.any(estimates.aliased, axis=1),
        explain=explain,
        passed="No predictor is blurred by its overlap with the others.",
        skipped="There is no predictor.",
    )


def _centred(r: Floats, design: Design) -> Floats:
    """In `y ~ region + year - 1` the levels stand in for the intercept, and overlap with that is no fault."""
    factors = [at for term, at in design.term_columns.items() if len(term) == 1 and term[0] in design.levels]
    if design.formula.intercept or not factors:
        return r
    constant = r[:, :, factors[0]].sum(axis=2, keepdims=True)
    return r - constant * ratio(constant.mT @ r, constant.mT @ constant, 0.0)


def leakage(estimates: Estimates, suspect: Bools) -> Finding:
    """The effect is the largest share of the target's variation that one column explains alone."""
    strength = estimates.fit.factor.correlations**2
    design = estimates.design
    target = design.formula.target
    derived = [each.label for each in design.formula.variables if set(each.columns) & set(target.columns)]
    # A ratio such as price / area may well depend on area; only a target of one column is given away.
    derived = derived if len(target.columns) == 1 else []
    best, effect = strength.argmax(axis=1), strength.max(axis=1)
    enough = (estimates.fit.n >= 20) & (design.width > 1)

    def explain(group: int) -> str:
        cause = f"{design.names[best[group]]} alone explains {effect[group]:.1%} of the variation in {target.label}"
        return (
            f"{f'{derived[0]} is computed from the target' if derived else cause}. If it is only known once the "
            "outcome is, the model will fail in use however good its figures look. Remove it in that case."
        )

    return Finding(
        "leakage",
        effect=np.where(enough | bool(derived), effect, np.nan),
        warn=suspect,
        fail=np.full(len(effect), bool(derived)),
        explain=explain,
        passed="No single predictor gives the target away.",
        skipped="There is no predictor, or there are fewer than 20 rows.",
    )


def rows_left_out(sizes: Ints, exclusions: Mapping[str, Ints]) -> Finding:
    """A row without weight, such as an empty cell of a table of counts, is no loss."""
    exclusions = {reason: count for reason, count in exclusions.items() if reason != ZERO_WEIGHT}
    count = sum(exclusions.values(), np.zeros_like(sizes))
    share = ratio(count, sizes)

    def explain(group: int) -> str:
        reason = commonest(exclusions, group)
        remedy = "Fill the gaps, or do without that column"
        if not reason.endswith(" is missing"):
            remedy = "Name that label, or filter its rows out if they are not wanted"
        return (
            f"{share[group]:.0%} of the rows were left out, most often because {reason}. If those rows differ from "
            f"the rest, the results do not speak for them. {remedy}."
        )

    return Finding(
        "rows_left_out",
        effect=share,
        warn=(share >= 0.1) & (count >= 3),
        fail=(share > 0.5) & (count >= 3),
        explain=explain,
        passed="Few rows or none were left out.",
    )


def bend_and_remedy(design: Design, column: int) -> tuple[str, str]:
    """Name where a curve was found, given its place among the numeric columns or -1 for the prediction."""
    if column < 0 and not len(design.numeric_columns) == design.width - 1 == 1:
        return "the prediction", "Add squares or interactions"
    name = design.names[design.numeric_columns[max(column, 0)]]
    return name, f"Add I({name}^2), or transform {name}"
