"""The charts of one linear model. A dot is a row, so without raw rows they show only averages and counts."""

import numpy as np
import polars as pl
from scipy.special import ndtri

from plumbstat.job.regress import Regress
from plumbstat.records.results import FEWEST_TOGETHER, Results
from plumbstat.report import charts
from plumbstat.report.blocks import Figure
from plumbstat.report.charts import GREY, INK, ORANGE, RED, figure, line, points, rule
from plumbstat.report.coefficients import design_of
from plumbstat.report.sampling import thinned

_DOTS = 500
_SAMPLE = 20_000
_STRETCHES = 200
_RESIDUAL = "Residual, in standard deviations"


def fit_plot(results: Results[Regress]) -> list[Figure]:
    design, predictions = design_of(results), results.tables["predictions"]
    target = design.formula.target.label
    rows = thinned(
        predictions.select("predictor_value", "actual", "fitted"), most=_DOTS if results.raw_rows else _SAMPLE
    )
    rows, note = rows.drop_nulls("fitted"), "A shapeless cloud means that the model explains little."
    if not results.raw_rows:
        rows, note = _averaged(rows, 40), "Each point is the average of several rows, which hides their scatter."
    if rows.is_empty():
        return []
    if not rows["predictor_value"].has_nulls():
        rows = rows.sort("predictor_value")
        x = rows["predictor_value"]
        layers = points(x, rows["actual"]), line(x, rows["fitted"], RED)
        look_for = f"Healthy: the line runs through the middle of the points all the way along. {note}"
        return [figure("The fitted line", look_for, *layers, x=design.formula.variables[0].columns[0], y=target)]
    ends = rows["fitted"].sort()[[0, -1]]
    layers = points(rows["fitted"], rows["actual"]), line(ends, ends, RED)
    look_for = f"Healthy: points close to the line. {note}"
    return [figure("Actual against fitted", look_for, *layers, x=f"Fitted {target}", y=f"Actual {target}")]


def residual_plots(results: Results[Regress]) -> list[Figure]:
    columns = ["row", "time", "actual", "fitted", "leverage", "cooks_distance"]
    predictions = results.tables["predictions"].select(*columns, residual="standardized_residual")
    sample = thinned(predictions.select("time", "actual", "fitted", "residual"), most=_SAMPLE)
    sample = sample.drop_nulls(["fitted", "residual"])
    if sample.height < 3:
        return []
    target = design_of(results).formula.target.label
    ordered, whole = sample["residual"].sort(), results["groups"]["rows_used"][0] <= _SAMPLE
    if not results.raw_rows:
        return [*_against_fitted(sample, sample.clear(), f"Fitted {target}"), _histogram(ordered, whole)]
    dots = thinned(predictions, "residual", "cooks_distance", most=_DOTS).drop_nulls("residual")
    return [
        *_against_fitted(sample, dots, f"Fitted {target}"),
        _histogram(ordered, whole),
        _quantiles(ordered),
        *_in_order(sample, dots, results.options.time, target),
        _influence(dots),
    ]


def holdout_plots(results: Results[Regress]) -> list[Figure]:
    tested = results.tables["predictions"].filter(pl.col("split") == "test").select("residual").drop_nulls()
    errors = thinned(tested, most=_SAMPLE)["residual"]
    if len(errors) < 2:
        return []
    by_split = {row["split"]: row for row in results["metrics"].iter_rows(named=True)}
    names = ["Model, training rows", "Model, test rows", "The mean, test rows"]
    sizes = [by_split["train"]["rmse"], by_split["test"]["rmse"], by_split["test"]["baseline_rmse"]]
    return [
        figure(
            "Bias on the test rows",
            "Healthy: the errors centre on the dashed line.",
            charts.histogram(errors, min(30, len(errors) // 3 + 3)),
            rule(x=0, colour=INK),
            x="Actual less predicted",
            y="Test rows",
            height=140,
        ),
        figure(
            "From training to test",
            "Healthy: the model's two bars are alike, and shorter than that of predicting the mean.",
            charts.bars(sizes[:2], names[:2]),
            charts.bars(sizes[2:], names[2:], GREY),
            x="Typical error (RMSE)",
            y=None,
            height=140,
        ),
    ]


def cost_plot(results: Results[Regress]) -> list[Figure]:
    steps = results["iterations"]
    if steps.is_empty():
        return []
    layers = line(steps["iteration"], steps["cost"]), points(steps["iteration"], steps["cost"])
    title = f"The cost by iteration of {results.options.solver.replace('_', ' ').replace('newton', 'Newton’s method')}"
    look_for = "Healthy: the cost falls and then lies flat."
    scale = {"type": "symlog"} if steps["iteration"][-1] > 100 else {}
    return [figure(title, look_for, *layers, x="Iteration", y="Half the mean squared error", x_scale=scale)]


def _averaged(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    """Average every column over equal slices of the fitted values."""
    slices = min(most, rows.height // FEWEST_TOGETHER)
    ordered = (rows if slices else rows.clear()).sort("fitted")
    return ordered.group_by(slice=pl.int_range(pl.len()) * slices // pl.len(), maintain_order=True).mean()


def _against_fitted(sample: pl.DataFrame, dots: pl.DataFrame, label: str) -> list[Figure]:
    sizes = sample.select("fitted", "residual", size=pl.col("residual").abs())
    averages = _averaged(sizes, min(12, round(sample.height**0.5 / 2)))
    return [
        figure(
            "Linearity",
            "Healthy: the line of averages stays near zero, with no bend.",
            points(dots["fitted"], dots["residual"]),
            rule(y=0),
            line(averages["fitted"], averages["residual"], RED),
            x=label,
            y=_RESIDUAL,
            y_scale={"domain": {"unionWith": [-1, 1]}},
        ),
        figure(
            "Constant variance",
            "Healthy: the line of averages is level. A slope means that errors grow or shrink with the prediction.",
            points(dots["fitted"], dots["residual"].abs()),
            line(averages["fitted"], averages["size"], RED),
            x=label,
            y="Size of the residual",
            y_scale={"zero": True},
        ),
    ]


def _histogram(ordered: pl.Series, whole: bool) -> Figure:
    count, bars = len(ordered), min(40, round(len(ordered) ** 0.5) + 3)
    grid = np.linspace(ordered[0], ordered[-1], 80)
    bell = count * (ordered[-1] - ordered[0]) / bars * np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi)
    layers = charts.histogram(ordered, bars), line(grid, bell, RED)
    look_for, rows = "Healthy: the bars roughly follow the bell.", "Rows" if whole else "Rows in a sample"
    return figure("Normality: histogram", look_for, *layers, x=_RESIDUAL, y=rows)


def _quantiles(ordered: pl.Series) -> Figure:
    count = len(ordered)
    ranks = np.arange(count)
    # The tails are what a Q-Q plot is for, so only the middle is thinned.
    ranks = ranks[(np.minimum(ranks, count - 1 - ranks) < 60) | (ranks % (count // 150 + 1) == 0)]
    expected = ndtri((ranks + 0.5) / count)
    ends = expected[[0, -1]]
    layers = points(expected, ordered.gather(ranks)), line(ends, ends, RED)
    look_for = "Healthy: points along the line. Ends that curl away are heavy tails or skew."
    return figure("Normality: Q-Q plot", look_for, *layers, x="Expected under a normal distribution", y=_RESIDUAL)


def _in_order(sample: pl.DataFrame, dots: pl.DataFrame, time: str | None, target: str) -> list[Figure]:
    order, label = (dots["time"], time) if time else (dots["row"], "Row in the file")
    look_for = "Healthy: a level band with no waves or long runs on one side."
    figures = [figure("Independence", look_for, points(order, dots["residual"]), rule(y=0), x=label, y=_RESIDUAL)]
    if time:
        # The dots favour extreme rows, which would distort an average.
        step = pl.col("time").rank("dense").cast(pl.Int64) - 1
        stretches = sample.sort("time").group_by(stretch=step * _STRETCHES // (step.max() + 1), maintain_order=True)
        means = stretches.agg(pl.col("time").first(), pl.col("actual", "fitted").mean())
        names = ["Actual"] * means.height + ["Fitted"] * means.height
        both = line(pl.concat([means["time"]] * 2), pl.concat([means["actual"], means["fitted"]]), series=names)
        look_for = "Healthy: the lines share their short ups and downs, not only a long drift."
        figures.append(figure("Trending", look_for, both, x=label, y=target))
    return figures


def _influence(dots: pl.DataFrame) -> Figure:
    pulling = dots.filter(pl.col("cooks_distance") >= 0.5)
    return figure(
        "Influence",
        "Healthy: no point is both far to the right and far from zero. Large orange dots pull the fit.",
        points(dots["leverage"], dots["residual"]),
        points(pulling["leverage"], pulling["residual"], ORANGE, size=90),
        rule(y=0),
        x="Leverage",
        y=_RESIDUAL,
    )
