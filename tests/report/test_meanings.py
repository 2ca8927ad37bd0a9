"""What the report says of a coefficient is what the model that made the data does."""

import numpy as np
import polars as pl
import pytest

import plumbstat
from plumbstat.report.blocks import Grid
from plumbstat.report.kinds import classify, regress

RANDOM = np.random.default_rng(0)
X, Z = RANDOM.uniform(1, 9, (2, 2000))
G = RANDOM.choice(["a", "b"], 2000)
B = G == "b"
NOISE = RANDOM.normal(0, 1e-6, 2000)
CURVE = "No meaning alone: other terms also move with x"


def in_words(view, result):
    table = next(block for block in view.detail(result._results) if isinstance(block, Grid))
    return {row[0]: row[-1] for row in table.rows if row[0] != "Intercept"}


@pytest.mark.parametrize(
    ("formula", "y", "said"),
    [
        ("y ~ x + g", 2 * X - 3 * B, ["Per rise of 1: y 2.00 higher", "Against a: y 3.00 lower"]),
        ("log(y) ~ x + g", 1.2**X * 0.5**B, ["Per rise of 1: y 20% higher", "Against a: y 50% lower"]),
        ("log10(y) ~ log(x)", X**2, ["Per rise of 10%: y 21% higher"]),
        ("log(y) ~ log10(x)", 1 / X, ["Per rise of 10%: y 9.1% lower"]),
        ("y ~ log(x)", 5 * np.log(X) / np.log(1.1), ["Per rise of 10%: y 5.00 higher"]),
        ("log1p(y) ~ x", 1.5**X - 1, ["Per rise of 1: 1 + y 50% higher"]),
        ("sqrt(y) ~ x", (3 * X) ** 2, ["Per rise of 1: sqrt(y) 3.00 higher"]),
        ("y ~ x + I(x^2) + z", X + X**2 + 4 * Z, [CURVE, CURVE, "Per rise of 1: y 4.00 higher"]),
        (
            "y ~ x * g",
            2 * X + 3 * B + X * B,
            [
                "Per rise of 1, where g is a: y 2.00 higher",
                "Against a, where x is 0: y 3.00 higher",
                "Is added to the slope of x where g is b",
            ],
        ),
        (
            "y ~ x * z",
            2 * X - 3 * Z + X * Z,
            [
                "Per rise of 1, where z is 0: y 2.00 higher",
                "Per rise of 1, where x is 0: y 3.00 lower",
                "Is added to the slope of x for each unit of z",
            ],
        ),
        ("y ~ g - 1", 1 + B, ["", ""]),
    ],
)
def test_linear_meanings(formula, y, said):
    rows = pl.DataFrame({"x": X, "z": Z, "g": G, "y": y + NOISE})
    assert list(in_words(regress, plumbstat.regress(rows, formula=formula)).values()) == said


def test_odds_are_those_of_the_table_of_counts():
    # The odds are 1 in a and 3 in b, and twice as high where x is 1.
    counts = {"g": list("aabb") * 2, "x": [0, 1] * 4, "y": [1] * 4 + [0] * 4, "n": [100, 200, 300, 600] + [100] * 4}
    rows = pl.DataFrame(counts).select(pl.exclude("n").repeat_by("n").explode())
    said = in_words(classify, plumbstat.classify(rows, formula="y ~ x + g", split="none"))
    assert said == {"x": "Per rise of 1: odds 100% higher", "g[b]": "Against a: odds 200% higher"}


@pytest.mark.parametrize("weight", [1e-3, 1, 1e6])
def test_the_step_suits_most_rows_whatever_a_few_outliers_or_the_targets_units(weight):
    x = np.r_[RANDOM.normal(50, 10, 1999), 2000.5]
    rows = pl.DataFrame({"x": x, "y": weight * (x + RANDOM.normal(size=2000))})
    assert in_words(regress, plumbstat.regress(rows, formula="y ~ x"))["x"].startswith("Per rise of 10:")
