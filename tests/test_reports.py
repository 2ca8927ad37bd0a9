"""What holds for the report of every kind of analysis."""

import html
import re
import subprocess
import sys
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

import plumbstat
from plumbstat.job.kinds import KINDS
from plumbstat.report import charts, lookup
from plumbstat.report.analysis import analysis_blocks
from plumbstat.report.blocks import Figure, Folded
from plumbstat.report.grids import grid
from plumbstat.report.numbers import number

MARKUP = '</svg><script>alert("ünï 東京 & {{ 1 }}")</script>'
OPTIONS = {
    "regress": {"formula": f"y ~ `{MARKUP}` + level"},
    "classify": {"formula": f"label ~ `{MARKUP}` + level", "positive": MARKUP},
    "roc": {"label": "label", "positive": MARKUP, "scores": [MARKUP, "y"]},
    "decompose": {"time": "t", "value": MARKUP, "period": 4},
    "forecast": {"time": "t", "value": MARKUP, "period": 4, "horizon": 4},
    "describe": {"columns": [MARKUP, "y", "level"]},
    "segment": {"columns": [MARKUP, "y"], "k": 2},
}


def data(groups, rows):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, groups * rows))
    return pl.DataFrame(
        {
            MARKUP: x,
            "y": x + np.exp(noise),
            "level": pl.Series(["<b>", MARKUP])[rng.integers(2, size=x.size)],
            "label": pl.Series(["<i>", MARKUP])[(x + rng.logistic(size=x.size) > 0).astype(int)],
            "key": "<u>" + pl.Series(np.arange(x.size) // rows).cast(pl.String),
            "t": np.arange(x.size) % rows,
        }
    )


def test_every_kind_is_covered():
    assert set(OPTIONS) == set(KINDS) - {"score"}


@pytest.mark.parametrize("groups", [1, 5])
@pytest.mark.parametrize("kind", OPTIONS)
def test_users_text_stays_text_and_nothing_is_loaded(tmp_path, kind, groups):
    result = getattr(plumbstat, kind)(data(groups, 80), by="key", **OPTIONS[kind])
    page = result.report(tmp_path / "report.html").read_text("utf-8")
    assert MARKUP in html.unescape(page)
    assert page.count("<svg") == page.count("</svg>") >= page.count("<figcaption>") > 0
    assert not re.search(r"<(script|u|i)>", page)
    assert not re.search(r'(src|href)="(?!#|data:)|url\((?!#)|@import', page)


def flat(blocks):
    return [inner for block in blocks for inner in (flat(block.blocks) if isinstance(block, Folded) else [block])]


def blocks_of(result, raw_rows=True):
    return flat(analysis_blocks(replace(result._results, raw_rows=raw_rows)))


@pytest.mark.parametrize("by", [[], ["key"]])
@pytest.mark.parametrize("kind", sorted(set(OPTIONS) - {"classify", "roc"}))
def test_without_raw_rows_no_table_or_chart_holds_a_rows_value(kind, by):
    planted = pl.when(pl.int_range(pl.len()) == 159).then(987_654.0).otherwise(pl.col(MARKUP, "y")).name.keep()
    rows = data(2, 80).with_columns(planted, t=pl.int_range(160))
    result = getattr(plumbstat, kind)(rows, by=by, **OPTIONS[kind])
    for raw_rows in (True, False):
        assert bool(re.search(r"\b987,?654", repr(blocks_of(result, raw_rows)))) == raw_rows


def test_without_raw_rows_a_group_of_one_row_has_no_mean():
    result = plumbstat.describe(pl.DataFrame({"key": [0, 1, 1, 1, 1, 1], "pay": [987_654, 1, 2, 3, 4, 5]}), by="key")
    assert ["987" in repr(blocks_of(result, raw_rows)) for raw_rows in (True, False)] == [True, False]


@pytest.mark.parametrize("form", ["%B", "%b", "%Y-%m"])
def test_a_score_by_month_is_drawn_and_listed_in_the_calendars_order(form):
    months = pl.date_range(date(2024, 1, 1), date(2024, 12, 1), "1mo", eager=True).dt.strftime(form)
    rows = data(12, 40).hstack([months[np.arange(480) // 40].alias("^month$")])
    blocks = blocks_of(plumbstat.roc(rows, by="^month$", **OPTIONS["roc"]))
    chart = next(block for block in blocks if isinstance(block, Figure) and block.title.endswith("over time"))
    assert [mark["x"] for mark in chart.spec["layer"][0]["data"]["values"]] == list(months)
    assert [row[0] for row in blocks[-1].rows] == list(months)


def test_a_report_of_ten_thousand_groups_is_small_and_lists_each(tmp_path):
    result = plumbstat.regress(data(10_000, 40), by="key", **OPTIONS["regress"])
    page = result.report(tmp_path / "report.html").read_bytes()
    assert len(page) < 5e6
    assert b"&lt;u&gt;9999" in page


def test_the_lookup_keeps_skipped_and_alarmed_groups_past_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(lookup, "MOST_LISTED", 2)
    rng = np.random.default_rng(0)
    x = rng.normal(size=1002)
    rows = pl.DataFrame({"key": np.arange(1002) // 200, "x": x, "y": x + rng.normal(size=1002)})
    page = plumbstat.regress(rows, formula="y ~ x", by="key").report(tmp_path / "report.html").read_text("utf-8")
    assert re.search(r"<tr><td>5(<td>–)+<td>skipped", page.split("Look up 2 of the 6 groups")[1])
    assert "4 groups are not listed" in page


def test_the_verdict_names_the_groups_that_failed_and_is_brief():
    rng = np.random.default_rng(0)
    x, key = rng.uniform(-3, 3, size=2000), np.arange(2000) // 500
    rows = pl.DataFrame({"key": key, "x": x, "y": x + (key == 2) * x**2 + rng.normal(size=2000)})
    result = plumbstat.regress(rows, formula="y ~ x", by="key")
    headline, *lines = repr(result).splitlines()
    assert headline.startswith("Do not rely on 1 of 4 groups yet")
    line = next(line for line in lines if line.startswith("- Linearity, in key 2."))
    message = result.checks.filter(key=2, check="linearity")["message"].item()
    assert len(line) < len(message)
    assert line.endswith(message.split(". ")[-1])


@pytest.mark.parametrize(
    ("value", "text"),
    [(1.0, "1.00"), (1.00032, "1.00032"), (0.999997, "0.999997"), (1.0123, "1.012"), (1.02, "1.02"), (0.97, "0.970")],
)
def test_a_ratio_near_one_keeps_its_distance_from_one(value, text):
    assert number(value) == text


def test_a_narrow_interval_gets_the_digits_that_tell_its_ends_apart():
    figures = pl.DataFrame({"mean": [-121.356, 5.0], "low": [-121.372, 4.0], "high": [-121.341, 6.0]})
    rows = grid(figures, {name: name for name in figures.columns}).rows
    assert rows == [("-121.36", "-121.37", "-121.34"), ("5.00", "4.00", "6.00")]


def test_groups_estimates_are_given_in_the_datas_units():
    rng = np.random.default_rng(0)
    x, key = rng.uniform(1, 9, size=600), np.arange(600) // 200
    rows = pl.DataFrame({"key": key, "x": x, "y": x ** (key + 1) * rng.lognormal(sigma=1e-4, size=600)})
    said = repr(plumbstat.regress(rows, formula="log(y) ~ log(x)", by="key"))
    assert "10% in x goes with a rise of 21% in y in the median group, and the groups range from +10% to +33%" in said


def ticks(layer):
    drawn = charts.svg(charts.figure("", "", layer, x=None, y=None))
    return re.findall(r"<text[^>]*>([^<]+)</text>", drawn)


def test_a_constant_series_is_read_off_its_axis_and_years_have_no_comma():
    found = ticks(charts.line([2020, 2021, 2022], [0.854] * 3))
    assert found[:3] == ["2020", "2021", "2022"]
    assert 0.8 < float(found[3]) < 0.854 < float(found[-1]) < 0.9


def test_an_axis_of_months_names_the_year():
    months = pl.date_range(date(2020, 3, 1), date(2020, 11, 1), "1mo", eager=True)
    assert "Jul 2020" in ticks(charts.line(months, range(9)))


def test_a_result_shows_itself_in_a_notebook_and_a_terminal():
    result = plumbstat.regress(data(1, 80), formula="y ~ level")
    assert result._repr_html_().startswith("<iframe sandbox")
    assert "coefficients" in repr(result)
    assert "coefficients" in dir(result)
    with pytest.raises(AttributeError, match="It has coefficients"):
        _ = result.coeficients


def test_the_python_functions_load_no_orchestration():
    script = """
import sys, plumbstat
assert not {"numpy", "polars", "pydantic"} & set(sys.modules)
import polars as pl
plumbstat.regress(pl.DataFrame({"x": [1, 2, 3, 4], "y": [2, 1, 4, 3]}), formula="y ~ x")
print(*{"prefect", "great_expectations", "pandas", "numba", "vl_convert"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"
