"""What must not change a series' numbers, and the reports of awkward series."""

import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import plumbstat
from plumbstat.analyses.driver import analyse, kind_module
from plumbstat.ingest import read_for
from plumbstat.job.kinds import parse_options
from plumbstat.records.dataset import Dataset
from plumbstat.records.results import Results
from plumbstat.report.analysis import analysis_blocks
from plumbstat.report.blocks import Section
from plumbstat.report.page import render_page
from plumbstat.stats.series import ragged

KINDS = [
    ("decompose", {}),
    ("decompose", {"method": "classical"}),
    ("decompose", {"robust": True}),
    ("forecast", {"horizon": 100}),
]
kinds = pytest.mark.parametrize(("kind", "options"), KINDS)


@pytest.fixture
def mixed(stack, seasonal, random):
    gappy, spiked = seasonal(70), seasonal(90)
    gappy[[5, 33]], spiked[50] = np.nan, 300
    growing = seasonal(84) * np.exp(np.arange(84) / 40)
    arrays = [
        seasonal(61),
        gappy,
        spiked,
        growing,
        seasonal(50, 5),
        random.normal(size=9),
        random.poisson(0.5, 64),
        np.ones(30),
    ]
    return stack(arrays)


def tables(kind, data, **options):
    found = getattr(plumbstat, kind)(data, **({"time": "t", "value": "y", "by": "g"} | options)).tables
    # Those checks are about all the series together.
    own = found["checks"].filter(~pl.col("check").is_in(["total_bias", "last_step"]))
    return found | {"checks": own.drop("p_adjusted", "verdict", "message")}


def assert_same(got, expected):
    for name, table in expected.items():
        assert_frame_equal(got[name], table, rel_tol=1e-9, abs_tol=1e-12)


@kinds
def test_a_series_gets_the_same_numbers_alone(mixed, kind, options):
    together = tables(kind, mixed, **options)
    for (number,), part in mixed.group_by("g"):
        alone = tables(kind, part, **options)
        keep = pl.col("check") != "up_to_date"
        alone["checks"], together["checks"] = alone["checks"].filter(keep), together["checks"].filter(keep)
        assert_same(alone, {name: table.filter(g=number) for name, table in together.items()})


@kinds
def test_neither_row_order_nor_batches_matter(mixed, kind, options, monkeypatch):
    expected = tables(kind, mixed, **options)
    monkeypatch.setattr(ragged, "BATCH_VALUES", 100)
    assert_same(tables(kind, mixed.sample(fraction=1, shuffle=True, seed=3), **options), expected)


@kinds
@pytest.mark.parametrize("factor", [1e-18, 1e12])
def test_units_scale_the_results(mixed, kind, options, factor):
    data = mixed.filter(pl.col("g") < 5)
    plain, scaled = (tables(kind, each, **options) for each in (data, data.with_columns(pl.col("y") * factor)))
    table, column = ("components", "trend") if kind == "decompose" else ("forecasts", "high")
    np.testing.assert_allclose(scaled[table][column] / factor, plain[table][column], rtol=1e-6)
    np.testing.assert_allclose(scaled["checks"]["p_value"], plain["checks"]["p_value"], atol=1e-6)


@pytest.mark.parametrize("kind", ["decompose", "forecast"])
@pytest.mark.parametrize("options", [{}, {"every": "quarter", "aggregate": "sum"}])
@pytest.mark.parametrize("names", [("time", "^t.*$", "*"), ("*", "value", "^x$"), ("^.*$", "*", "key0")])
def test_columns_may_have_any_name(mixed, kind, options, names):
    by, time, value = names
    renamed = pl.DataFrame([column.alias(name) for column, name in zip(mixed, names, strict=True)])
    got = getattr(plumbstat, kind)(renamed, by=by, time=time, value=value, **options)
    expected = getattr(plumbstat, kind)(mixed, by="g", time="t", value="y", **options)
    assert got.exclusions["reason"].str.starts_with(value).any()
    for name in expected.tables.keys() - {"exclusions"}:
        assert got.tables[name].rows() == expected.tables[name].rows(), name


@pytest.mark.parametrize("kind", ["decompose", "forecast"])
def test_the_plan_is_the_same_from_blocks_and_can_be_sent(mixed, kind):
    options = parse_options(kind, {"time": "t", "value": "y", "by": "g", "every": "quarter", "aggregate": "sum"})
    whole = read_for(mixed, options)
    blocks = Dataset(
        tuple(whole.scan().slice(start, 100) for start in range(0, whole.height, 100)), whole.schema, whole.height
    )
    assert pickle.loads(pickle.dumps(kind_module(kind).plan(blocks, options))) == kind_module(kind).plan(whole, options)


def page(results):
    return render_page("Title", "", None, [Section("Results", analysis_blocks(results))])


@pytest.mark.parametrize("kind", ["decompose", "forecast"])
def test_reports_draw_awkward_series(mixed, kind):
    options = parse_options(kind, {"time": "t", "value": "y", "by": "g"})
    results = analyse(read_for(mixed, options), options)
    assert "First to look at" in page(results)
    for number in (2, 5, 7):
        assert "<svg" in page(results.only([number]))


def test_a_report_without_raw_rows_names_no_outlier(mixed):
    options = parse_options("decompose", {"time": "t", "value": "y"})
    results = analyse(read_for(mixed.filter(g=2), options), options)
    assert "2005-03-01" in page(results)
    assert "2005-03-01" not in page(Results(options, results.tables, raw_rows=False))
