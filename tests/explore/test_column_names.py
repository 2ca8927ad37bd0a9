"""polars reads some names as patterns. A column may have such a name in any role."""

import numpy as np
import polars as pl
import pytest

import plumbstat

CALLS = {
    "describe": lambda name: {"weights": name["w"]},
    "segment": lambda name: {"k": 2},
    "roc": lambda name: {"label": name["y"], "scores": [name["a"], name["b"]], "weights": name["w"]},
}


@pytest.mark.parametrize("kind", CALLS)
@pytest.mark.parametrize("turn", range(7))
def test_names_that_look_like_patterns_change_nothing(kind, turn):
    random = np.random.default_rng(0)
    columns = {
        "g": np.arange(80) % 2,
        "y": random.random(80) < 0.5,
        "a": random.random(80),
        "b": random.permutation(200)[:80],
        "w": random.random(80),
        "text": random.choice(["north", "south"], 80),
        "day": np.arange(80).astype("datetime64[D]"),
    }

    def run(names):
        name = dict(zip(columns, names, strict=True))
        data = pl.DataFrame([pl.Series(name[role], values) for role, values in columns.items()])
        return getattr(plumbstat, kind)(data, by=name["g"], **CALLS[kind](name)).tables

    got = run(np.roll(["*", "^x$", "^.*$", "^($", "x", "value", "len"], turn).tolist())
    for table, expected in run(columns).items():
        figures = [
            [column.to_list() for column in each if column.dtype != pl.String] for each in (got[table], expected)
        ]
        assert figures[0] == figures[1], table
