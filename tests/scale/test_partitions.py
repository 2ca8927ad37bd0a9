"""Results must not depend on how the rows are cut into blocks and partitions."""

import pickle

import numpy as np
import polars as pl
import pytest
from cloudpickle import dumps
from polars.testing import assert_frame_equal

from plumbstat.analyses.driver import analyse
from plumbstat.analyses.workspace import Workspace
from plumbstat.ingest import read
from plumbstat.job.kinds import parse_options

ROWS = 24_000


@pytest.fixture(scope="module")
def parquet(tmp_path_factory):
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, ROWS))
    row = np.arange(ROWS)
    frame = pl.DataFrame(
        {
            "x": x,
            # One stretch of the file has no usable row.
            "z": np.where((rng.random(ROWS) < 0.01) | (row // 3000 == 2), np.nan, z),
            "y": np.exp(x / 3 + x**2 / 9 + noise / 2 + np.sin(row / 50) / 3),
            "event": (x - z + rng.logistic(size=ROWS) > 1).astype(int),
            "kind": np.where(row > ROWS - 5, "late", rng.choice(["a", "b", "c"], ROWS)),
            "w": rng.integers(0, 4, ROWS),
            "t": row,
            "day": pl.Series(np.where(rng.random(ROWS) < 0.6, 9, rng.integers(0, 40, ROWS))).cast(pl.Date),
            "shop": rng.integers(0, 500, ROWS),
            "region": pl.Series(np.where(rng.random(ROWS) < 0.5, 7, rng.integers(0, 30, ROWS))).replace(3, None),
            "item": row % 200,
            "step": row // 200,
        }
    )
    path = tmp_path_factory.mktemp("data") / "rows.parquet"
    frame.write_parquet(path, row_group_size=1000)
    return path


def as_if_elsewhere(work, items):
    return (pickle.loads(dumps(pickle.loads(dumps(work))(pickle.loads(dumps(item))))) for item in items)


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        ("regress", {"formula": "log(y) ~ x + z + kind", "time": "t", "errors": {"lags": 3}, "folds": 2}),
        ("regress", {"formula": "y ~ x + z", "time": "day", "weights": "w", "refit": False}),
        ("regress", {"formula": ["y ~ x", "y ~ x + kind"], "errors": {"cluster": "shop"}, "split": {"key": "shop"}}),
        ("regress", {"formula": "y ~ x + z + kind", "by": "region", "id": "t"}),
        ("regress", {"formula": "y ~ x", "by": ["shop", "w"], "split": "none"}),
        ("classify", {"formula": "event ~ x + z", "weights": "w", "threshold": 0.3}),
        ("classify", {"formula": "event ~ x + z", "by": "region", "time": "day", "threshold": 0.3}),
        ("roc", {"label": "event", "scores": ["x", "z"], "by": "region"}),
        ("decompose", {"time": "step", "value": "y", "period": 12, "by": "item"}),
        ("forecast", {"time": "step", "value": "y", "period": 12, "horizon": 3, "by": "item"}),
        ("describe", {"columns": ["x", "z", "kind"], "by": "region"}),
        ("segment", {"columns": ["x", "y"], "k": 2, "by": "kind"}),
    ],
)
def test_partitions_on_disk_equal_one_pass_in_memory(parquet, tmp_path, kind, given):
    options = parse_options(kind, given)
    steps = []
    workspace = Workspace(tmp_path, as_if_elsewhere, lambda done, total: steps.append(total), most_rows=4000)
    parted = analyse(read(parquet, options.needs, block_rows=3000).dataset, options, workspace)
    whole = analyse(read(parquet, options.needs).dataset, options)
    assert max(steps) > 3
    for name in whole.tables:
        assert_frame_equal(whole[name], parted[name], rel_tol=1e-9, abs_tol=1e-9)
