"""How a scoring job is shown. It never has groups of its own, so there is no overview or digest."""

import polars as pl

from plumbstat.errors import counted
from plumbstat.job.score import Score
from plumbstat.records.results import Results
from plumbstat.report import charts
from plumbstat.report.blocks import Block, Fact, Facts, Grid, Text
from plumbstat.report.numbers import number, percent
from plumbstat.report.sampling import thinned
from plumbstat.tables.score import FLAGS

_SAMPLE = 100_000


def findings(results: Results[Score]) -> list[str]:
    metrics, source = (results[name].row(0, named=True) for name in ("metrics", "source"))
    said = f"Scored {metrics['n_scored']:,} of {counted(metrics['n'], 'row')} with the model {source['analysis']} "
    said += f"of the job {source['job']}, as of {source['as_of'][:10]}."
    if metrics["flagged_share"] is not None:
        return [f"{said} {percent(metrics['flagged_share'], 1)} of them reach its threshold."]
    return [f"{said} The mean prediction is {number(metrics['mean_predicted'])}." if metrics["n_scored"] else said]


def detail(results: Results[Score]) -> list[Block]:
    metrics, source = (results[name].row(0, named=True) for name in ("metrics", "source"))
    facts = [
        Fact("Rows scored", number(metrics["n_scored"]), f"of {metrics['n']:,}"),
        Fact("Mean prediction", number(metrics["mean_predicted"])),
    ]
    if metrics["flagged_share"] is not None:
        facts.append(Fact("Flagged", percent(metrics["flagged_share"], 1), "at the stored threshold"))
    files = " and ".join(f"scored.{suffix}" for suffix in ("parquet", results.options.export) if suffix)
    blocks: list[Block] = [
        Facts(facts),
        Text(f"The model is {source['formula']}, from run {source['run_id']} of the job {source['job']}."),
        Text(f"The rows are in {files}, in this analysis's folder of the run.", quiet=True),
    ]
    if metrics["n_scored"]:
        predicted = results.tables["scored"].select(pl.col("predicted")).drop_nulls()
        sample = thinned(predicted, most=_SAMPLE)["predicted"]
        look_for = "Look for a shape or a range that the model's own rows did not have."
        rows = "Rows" if len(sample) == metrics["n_scored"] else "Rows of a sample"
        blocks.append(charts.figure("The predictions", look_for, charts.histogram(sample), x="Prediction", y=rows))
    marked = [(flag.name, number(metrics[f"n_{flag.name}"]), flag.meaning) for flag in FLAGS]
    return [*blocks, Grid(["Flag", "Rows", "Meaning"], marked, [False, True, False])]
