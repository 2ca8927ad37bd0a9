"""The Python functions. They share the options, guards and code of a job, and need no Prefect."""

import html
from collections.abc import Callable, Mapping
from inspect import Parameter, Signature
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from plumbstat.analyses.driver import analyse
from plumbstat.errors import InputError
from plumbstat.ingest import read_for
from plumbstat.job.base import Analysis
from plumbstat.job.kinds import options_class, parse_options
from plumbstat.records.results import Results

Function = TypeVar("Function", bound=Callable[..., "Result"])

_DATA_HELP = "data: A path, a job's `data` mapping, or a polars, pandas or Arrow table."
_TITLES = {
    "regress": "Linear model",
    "classify": "Logistic model",
    "roc": "ROC analysis",
    "decompose": "Decomposition",
    "forecast": "Forecast",
    "describe": "Summary",
    "segment": "Segments",
}


class Result:
    """An analysis's tables, as attributes that hold polars frames. `tables` has them all by name."""

    def __init__(self, results: Results[Analysis]) -> None:
        self._results = results

    @property
    def options(self) -> Analysis:
        return self._results.options

    @property
    def tables(self) -> Mapping[str, pl.DataFrame]:
        return {name: self._results[name] for name in self._results.tables}

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._results.tables:
            raise AttributeError(f"This result has no table {name!r}. It has {', '.join(self._results.tables)}.")
        return self._results[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._results.tables]

    def report(self, path: str | PathLike[str]) -> Path:
        """Write the report as one self-contained HTML file, and return its path."""
        target = Path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(self._html(), encoding="utf-8")
        return target

    def _html(self) -> str:
        # Drawing libraries load only for those who draw.
        from plumbstat.report.analysis import analysis_blocks
        from plumbstat.report.blocks import Section
        from plumbstat.report.page import render_page
        from plumbstat.report.verdict import verdict_on

        kind = self.options.kind
        sections = [Section("Results", analysis_blocks(self._results))]
        return render_page(_TITLES[kind], "Plumbstat", verdict_on({kind: self._results}), sections)

    def _repr_html_(self) -> str:
        # A frame keeps the report's style and the notebook's apart.
        style = "width:100%;height:640px;border:1px solid #dde3e8;resize:vertical;background:white"
        return f'<iframe sandbox title="Report" style="{style}" srcdoc="{html.escape(self._html())}"></iframe>'

    def __repr__(self) -> str:
        from plumbstat.report.verdict import verdict_on

        verdict = verdict_on({self.options.kind: self._results})
        lines = [f"- {line}" for line in (*verdict.findings, *verdict.actions)]
        return "\n".join([verdict.headline, *lines, f"Tables: {', '.join(self._results.tables)}"])


def _run(kind: str, data: Any, given: dict[str, Any]) -> Result:
    options = parse_options(kind, given)
    return Result(analyse(read_for(data, options), options))


def _listing_options(function: Function) -> Function:
    """Show the options, which the job's model declares, in `help` and in a notebook's completions."""
    fields = {name: field for name, field in options_class(function.__name__).model_fields.items() if name != "kind"}
    keywords = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=Parameter.empty if field.is_required() else field.default)
        for name, field in fields.items()
    ]
    vars(function)["__signature__"] = Signature([Parameter("data", Parameter.POSITIONAL_OR_KEYWORD), *keywords])
    described = (f"{name}: {' '.join((field.description or '').split())}" for name, field in fields.items())
    function.__doc__ = "\n".join([f"{function.__doc__}\n", _DATA_HELP, *described])
    return function


@_listing_options
def regress(data: Any, **options: Any) -> Result:
    """Fit a linear model by least squares and check it, as in `regress(data, formula="y ~ x")`."""
    return _run("regress", data, options)


@_listing_options
def classify(data: Any, **options: Any) -> Result:
    """Fit a logistic model and judge its scores, as in `classify(data, formula="default ~ income")`."""
    return _run("classify", data, options)


@_listing_options
def roc(data: Any, **options: Any) -> Result:
    """Judge scores that already exist, as in `roc(data, label="default", scores=["risk"])`."""
    return _run("roc", data, options)


@_listing_options
def decompose(data: Any, **options: Any) -> Result:
    """Split series into trend, season and remainder, as in `decompose(data, time="month", value="sales")`."""
    return _run("decompose", data, options)


@_listing_options
def forecast(data: Any, **options: Any) -> Result:
    """Forecast and backtest series, as in `forecast(data, time="month", value="sales", horizon=12)`."""
    return _run("forecast", data, options)


@_listing_options
def describe(data: Any, **options: Any) -> Result:
    """Summarise columns and their correlations, as in `describe(data, columns=["price", "area"])`."""
    return _run("describe", data, options)


@_listing_options
def segment(data: Any, **options: Any) -> Result:
    """Cluster rows by k-means, as in `segment(data, columns=["spend", "visits"])`."""
    return _run("segment", data, options)


def score(
    model: str | PathLike[str] | Result, data: Any, analysis: str | None = None, level: float | None = None
) -> pl.DataFrame:
    """Apply a model to new rows, as in `score("reports/houses/latest", "new.csv", analysis="price")`.

    `model` is a run's folder, or a result of `regress` or `classify`. The rows come back in order, with predictions.
    """
    from plumbstat.scoring import Scoring, open_model

    if isinstance(model, str | PathLike):
        run, _, results = open_model(Path(model), analysis)
    elif isinstance(model, Result) and "model" in model._results.tables:
        run, results = None, model._results
    else:
        raise InputError("The first argument holds no model. Give a run's folder, or a result of regress or classify.")
    return pl.concat(Scoring(results, data, level, run).blocks())
