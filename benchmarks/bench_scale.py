"""`plumbstat run` on Parquet that is larger than its memory, stage by stage."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil
import pyarrow.parquet as pq

from benchmarks.harness import Race

PREDICTORS = [f"x{at}" for at in range(8)]
CHUNK = 250_000
STEPS = 100


def write_rows(path: Path, rows: int, groups: int) -> None:
    """Twelve columns. `key` is in no order; `t` counts each key's rows where there are `STEPS` rows to a key."""
    writer = None
    for start in range(0, rows, CHUNK):
        rng, at = np.random.default_rng(start), np.arange(start, start + CHUNK)
        x = rng.normal(size=(len(PREDICTORS), CHUNK))
        signal = np.linspace(-0.5, 0.5, len(x)) @ x
        columns = {"y": 20 + signal + rng.normal(size=CHUNK), "event": (signal + rng.logistic(size=CHUNK) > 1) * 1}
        columns |= {"key": at * 7919 % groups, "t": at // groups}
        table = pl.DataFrame(dict(zip(PREDICTORS, x, strict=True)) | columns).to_arrow()
        writer = writer or pq.ParquetWriter(path, table.schema, use_dictionary=False)
        writer.write_table(table)
    writer.close()


def run_watched(job: Path) -> dict[str, Any]:
    """Run a job with its own embedded server, and sample the memory of every process that it starts."""
    out = job.parent / "reports"
    shutil.rmtree(out, ignore_errors=True)
    environment = os.environ | {"PREFECT_HOME": str(job.parent / "prefect"), "PREFECT_API_URL": ""}
    command = [Path(sys.executable).with_name("plumbstat"), "run", job, "--out", out]
    process = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        time.sleep(0.05)
    assert process.returncode == 0
    latest = out / "large" / "latest"
    record = json.loads((latest / "run.json").read_text())
    return {"peak": peak / 2**20, "report": (latest / "report.html").stat().st_size / 1e6, **record}


def large_job(rows: int, analysis: dict[str, Any], **keys: Any) -> Race:
    folder = Path(tempfile.mkdtemp(prefix="plumbstat-scale-"))
    atexit.register(shutil.rmtree, folder)
    write_rows(folder / "rows.parquet", rows, rows // STEPS)
    expect = [
        {"type": "expect_column_values_to_not_be_null", "column": "y"},
        {"type": "expect_column_values_to_be_between", "column": "y", "min_value": -100, "max_value": 100},
        {"type": "expect_column_mean_to_be_between", "column": "y", "min_value": 0, "max_value": 100},
    ]
    job = {"name": "large", "data": "rows.parquet", "expect": expect, "analyses": {"it": analysis}, **keys}
    (folder / "job.yaml").write_text(json.dumps(job))

    def note(found: dict[str, Any]) -> str:
        stages = ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in found["timings"].items())
        return f"all processes together peak at {found['peak']:,.0f} MiB; report {found['report']:.1f} MB; {stages}"

    return Race(partial(run_watched, folder / "job.yaml"), note=note)


TERMS = " + ".join([*PREDICTORS, "key", "t"])
REGRESS = {"kind": "regress", "formula": f"y ~ {TERMS} + event"}
CLASSIFY = {"kind": "classify", "formula": f"event ~ {TERMS} + y"}
GROUPED = {"kind": "regress", "formula": f"y ~ {' + '.join(PREDICTORS[:3])}", "by": "key"}
SERIES = {"kind": "forecast", "time": "t", "value": "y", "period": 12, "horizon": 12, "by": "key"}

RACES = {
    "scale regress 5M": partial(large_job, 5_000_000, REGRESS),
    "scale regress 50M": partial(large_job, 50_000_000, REGRESS),
    "scale classify 5M": partial(large_job, 5_000_000, CLASSIFY),
    "scale classify 50M": partial(large_job, 50_000_000, CLASSIFY),
    "scale groups 10,000": partial(large_job, 1_000_000, GROUPED),
    "scale groups 100,000": partial(large_job, 10_000_000, GROUPED),
    "scale groups 500,000": partial(large_job, 50_000_000, GROUPED),
    "scale series 10,000": partial(large_job, 1_000_000, SERIES),
    "scale series 100,000": partial(large_job, 10_000_000, SERIES),
    "scale series 500,000": partial(large_job, 50_000_000, SERIES),
    "scale dask 5M": partial(large_job, 5_000_000, REGRESS, dask="local"),
}
