from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from plumbstat.analyses.changes import forecasts, parts, snapshot
from plumbstat.analyses.changes.recipe import Recipe
from plumbstat.analyses.score import model
from plumbstat.report.blocks import Verdict
from plumbstat.report.changes import changes_section, with_changes
from plumbstat.report.page import render_page
from plumbstat.tables.changes import TABLES

MODEL = {"kind": "regress", "formula": "sales ~ spend + price + region"}
NAMINGS = [{}, {"time": "day"}, {"id": "order"}, {"id": "shop", "time": "day"}]


@pytest.fixture
def weeks(week):
    random = np.random.default_rng(0)
    return [week(random, number) for number in range(13)]


def table(run, name):
    return run.tables[name].collect()


def said(run):
    return " ".join(table(run, "changes")["message"])


def page(run):
    return render_page("", "", with_changes(Verdict("pass", "Fine."), run), [changes_section(run)])


@pytest.mark.parametrize("naming", NAMINGS)
def test_new_rows_are_found_in_a_rolled_revised_and_shuffled_file(naming, weeks, run_on, alarms):
    first = run_on(pl.concat(weeks[:12]), fit=MODEL | naming)
    revised = pl.col("sales") + 50 * pl.col("order").is_between(1000, 1029)
    rows = pl.concat(weeks[1:]).with_columns(revised).sample(fraction=1, shuffle=True, seed=0)
    second = run_on(rows, first, fit=MODEL | naming)
    assert "200 new, 30 revised, 200 gone and 2,170 unchanged" in said(second)
    assert alarms(second).is_empty()

    fit, new = smf.ols(MODEL["formula"], pl.concat(weeks[:12]).to_pandas()).fit(), weeks[12].to_pandas()
    bands = fit.get_prediction(new).summary_frame()
    errors = table(second, "change_errors").row(0, named=True)
    assert errors["rmse"] == pytest.approx(np.sqrt(np.mean((new.sales - bands["mean"]) ** 2)))
    assert errors["coverage"] == new.sales.between(bands.obs_ci_lower, bands.obs_ci_upper).mean()


def test_tables_have_fixed_columns_and_the_first_run_says_so(weeks, run_on):
    first = run_on(pl.concat(weeks), fit=MODEL)
    for name, schema in TABLES.items():
        assert table(first, name).columns == [column.name for column in schema.columns]
    assert "no earlier published run" in page(first)
    again = run_on(pl.concat(weeks[::-1]).cast({"spend": pl.Float32}), first, fit=MODEL)
    assert "0 new, 0 revised, 0 gone" in said(again)


def test_stored_hashes_never_change():
    rows = pl.DataFrame(
        {"id": ["A7", "7"], "day": [date(2024, 1, 1)] * 2, "x": [1.5, None], "y": ["north-east-ish", ""]}
    )
    recipe = Recipe([], "id", "day", ["y"], ["x"])
    content, identity = recipe.hashes(rows)
    assert content.tolist() == [15389249095399228582, 10848132986408031609]
    retyped = rows[1:].cast({"id": pl.Int32, "day": pl.Datetime("ms"), "y": pl.Categorical})
    assert [each[0] for each in recipe.hashes(retyped)] == [content[1], identity[1]]


def test_a_rows_hash_does_not_depend_on_its_neighbours():
    labels = pl.DataFrame({"label": ["a", "7", "a label of some length"] * 2000 + [None, "late", "007", ""]})
    recipe = Recipe([], None, None, [], ["label"])
    together = recipe.hashes(labels)[0][-7:].tolist()
    assert together == [recipe.hashes(row)[0][0] for row in labels[-7:].iter_slices(1)]
    assert len(set(together)) == 7


def test_an_outcome_that_arrives_late_was_never_seen(weeks, run_on):
    rows = pl.concat(weeks)
    waiting = rows.with_columns(sales=pl.when(pl.col("week") < 12).then("sales"))
    options = MODEL | {"id": "order"}
    assert table(run_on(rows, run_on(waiting, fit=options), fit=options), "change_errors")["n"][0] == 200


def test_rows_that_look_alike_are_followed_by_position_or_not_at_all(weeks, run_on, alarms):
    options = {"kind": "classify", "formula": "won ~ region"}
    first = run_on(pl.concat(weeks[:12]), fit=options)
    assert "200 new, 0 revised, 200 gone" in said(run_on(pl.concat(weeks[1:]), first, fit=options))
    assert "200 new, 0 revised, 0 gone" in said(run_on(pl.concat(weeks).sort("region"), first, fit=options))
    shuffled = run_on(pl.concat(weeks[1:]).sample(fraction=1, shuffle=True, seed=0), first, fit=options)
    assert "cannot be told" in said(shuffled)
    assert table(shuffled, "change_checks").is_empty()


@pytest.mark.parametrize("naming", NAMINGS[:3])
def test_large_data_in_blocks_keeps_few_fingerprints_and_still_finds_a_shift(naming, week, run_on, alarms, monkeypatch):
    monkeypatch.setattr(snapshot, "MOST_FINGERPRINTS", 3000)
    monkeypatch.setattr(snapshot, "MOST_SAMPLED", 2000)
    random = np.random.default_rng(1)
    weeks = [week(random, number, rows=1000, shift=number == 10) for number in range(11)]
    first = run_on(pl.concat(weeks[:10]), block_rows=1500, fit=MODEL | naming)
    second = run_on(pl.concat(weeks[1:]), first, block_rows=700, fit=MODEL | naming)
    assert table(second, "baseline_rows").height <= 3000
    assert set(alarms(second)["check"]) - {"larger_errors"} == {"shifted_outcome"}
    errors = table(second, "change_errors").row(0, named=True)
    assert errors["mean_actual"] - errors["mean_predicted"] == pytest.approx(1, abs=0.2)


def test_psi_is_on_frozen_bins_with_bins_for_missing_and_out_of_range(weeks, run_on, alarms):
    old = pl.concat(weeks[:12])
    new = weeks[12].with_columns(
        spend=pl.when(pl.col("shop") > 0).then(pl.col("spend") + 5), region=pl.col("region").replace("west", "east")
    )
    options = {"kind": "describe", "columns": ["spend", "price", "region"]}
    second = run_on(pl.concat([old, new]), run_on(old, fit=options), fit=options)
    assert alarms(second)["subject"].to_list() == ["spend", "region"]
    ordered = np.sort(old["spend"])
    edges = [-np.inf, ordered[0] - 1e-9, *ordered[239::240], np.inf]
    before, now = (
        np.maximum(
            np.append(np.histogram(rows["spend"].drop_nulls() - 1e-12, edges)[0], rows["spend"].null_count())
            / rows.height,
            1e-4,
        )
        for rows in (old, new)
    )
    drift = table(second, "change_drift")
    assert drift.filter(column="spend")["psi"][0] == pytest.approx(((now - before) * np.log(now / before)).sum())
    assert drift.filter(column="region", bin="unseen levels")["share_new"][0] == (new["region"] == "east").mean()
    assert "Drift in spend" in page(second)


@pytest.mark.parametrize("shuffled", [False, True])
def test_times_ids_and_what_follows_the_week_do_not_cry_wolf(shuffled, weeks, run_on, alarms):
    weather = pl.Series(np.random.default_rng(0).normal(size=13))
    rows = pl.concat(weeks).with_columns(
        heat=pl.lit(weather).gather("week"), name=pl.format("N{}", "order"), label=pl.format("W{}", pl.col("week") + 10)
    )
    rows = rows.sample(fraction=1, shuffle=True, seed=0).drop("day", "heat") if shuffled else rows
    analyses = {
        "all": {"kind": "describe"},
        "fit": {"kind": "regress", "formula": "sales ~ spend + price + region + week"},
    }
    second = run_on(rows.filter(pl.col("week") > 0), run_on(rows.filter(pl.col("week") < 12), **analyses), **analyses)
    assert alarms(second).is_empty()
    assert "spend" in table(second, "change_checks").filter(verdict="pass")["subject"]


def test_a_change_in_one_group_of_many_is_named(week, run_on, alarms):
    random = np.random.default_rng(2)
    rows = pl.concat([week(random, number, rows=6000, shops=300) for number in range(6)]).rename({"shop": "group"})
    options = MODEL | {"by": "group", "time": "day"}
    first = run_on(rows.filter(pl.col("week") < 5), fit=options)
    moved = pl.col("sales") + 3 * ((pl.col("week") == 5) & (pl.col("group") == 17))
    second = run_on(rows.with_columns(moved, pl.col("group").cast(pl.String)), first, fit=options)
    assert set(alarms(second)["group"]) == {"17"}
    verdict = with_changes(Verdict("pass", "Fine."), second)
    assert verdict.tone == "warn"
    assert verdict.actions[0].startswith("Shifted outcome, in 17. On 20 new rows, sales ran")
    assert len(page(second)) < 60_000


def test_larger_errors_alarm_and_one_wild_row_does_not(weeks, run_on, alarms):
    first, noise = run_on(pl.concat(weeks[:12]), fit=MODEL), np.random.default_rng(0).normal(size=200)
    for added, expected in ((1.5 * noise, ["larger_errors"]), (100.0 * (np.arange(200) == 5), [])):
        rows = pl.concat([*weeks[:12], weeks[12].with_columns(pl.col("sales") + added)])
        assert alarms(run_on(rows, first, fit=MODEL))["check"].to_list() == expected


def test_a_classifier_and_a_score_are_followed_on_new_rows(week, run_on, alarms):
    random = np.random.default_rng(3)
    old, new = pl.concat([week(random, number) for number in range(12)]), week(random, 12, rows=600)
    analyses = {
        "fit": {"kind": "classify", "formula": "won ~ spend"},
        "rank": {"kind": "roc", "label": "won", "scores": ["spend"]},
    }
    first = run_on(old, **analyses)
    steady = run_on(pl.concat([old, new]), first, **analyses)
    assert alarms(steady).is_empty()
    assert table(steady, "change_errors")["auc"].to_list() == pytest.approx(
        [roc_auc_score(new["won"], new["spend"])] * 2
    )
    blind = run_on(pl.concat([old, new.with_columns(pl.col("won").shuffle(0))]), first, **analyses)
    assert alarms(blind).select("analysis", "check").rows() == [("fit", "weaker_ranking"), ("rank", "weaker_ranking")]
    commoner = run_on(pl.concat([old, week(random, 12, rows=600, shift=1)]), first, **analyses)
    assert alarms(commoner).select("analysis", "check").rows() == [
        ("fit", "shifted_outcome"),
        ("rank", "shifted_outcome"),
    ]
    assert f"{old['won'].mean():.1%} were expected from the previous run" in page(commoner)
    assert "AUC of spend" in page(blind)


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"kind": "roc", "label": "won", "scores": ["x0"]}, 15),
        ({"kind": "classify", "formula": "won ~ x0"}, 60),
        ({"kind": "classify", "formula": "won ~ .", "split": "none"}, 200),
    ],
)
def test_an_auc_that_few_rows_or_its_own_fit_flattered_is_not_held_against_new_rows(options, rows, run_on, alarms):
    random, count = np.random.default_rng(0), 100 * (rows + 300)
    data = pl.DataFrame({f"x{at}": random.normal(size=count) for at in range(15)})
    data = data.with_columns(won=0.8 * pl.col("x0") + random.logistic(size=count) > 1, shop=np.arange(count) % 100)
    options = options | {"by": "shop"}
    assert alarms(run_on(data, run_on(data[: 100 * rows], fit=options), fit=options)).is_empty()


def test_only_groups_with_new_rows_are_tested_however_the_model_is_read(weeks, run_on, monkeypatch):
    rows, options = pl.concat(weeks).with_columns(shop=pl.col("order") % 20), MODEL | {"by": "shop"}
    first, later = run_on(rows[:2400], fit=options), rows.filter((pl.col("week") < 12) | pl.col("shop").is_in([3, 17]))
    whole = table(run_on(later, first, fit=options), "change_checks")
    assert set(whole["group"]) == {None, "3", "17"}
    monkeypatch.setattr(model, "_PART_VALUES", 300)
    assert_frame_equal(table(run_on(later, first, fit=options), "change_checks"), whole)


def test_pieces_change_no_table(week, run_on, alarms, monkeypatch):
    random = np.random.default_rng(5)
    rows = pl.concat([week(random, number, rows=300, shops=30, shift=9 * (number > 29)) for number in range(32)])
    old = rows.filter(pl.col("week") < 30, pl.col("shop") < 20)
    analyses = {
        "fit": MODEL | {"by": "shop", "time": "day"},
        "next": {"kind": "forecast", "time": "day", "value": "sales", "aggregate": "mean", "by": "shop"},
    }
    first = run_on(old, **analyses)
    whole = run_on(rows, first, **analyses)
    assert alarms(whole)["group"].n_unique() > 20
    for module in (parts, forecasts):
        monkeypatch.setattr(module, "PIECE_ROWS", 7)
    cut = run_on(rows, first, block_rows=1000, **analyses)
    for name in TABLES:
        assert_frame_equal(table(cut, name), table(whole, name))


def test_earlier_forecasts_meet_their_actuals(run_on, alarms):
    random = np.random.default_rng(4)
    rows = pl.DataFrame({"t": np.tile(np.arange(62), 30), "time": np.repeat(np.arange(30), 62)})
    rows = rows.with_columns(y=100 + random.normal(size=rows.height))
    options = {"kind": "forecast", "time": "t", "value": "y", "by": "time", "horizon": 4}
    first = run_on(rows.filter(pl.col("t") < 60), fit=options)
    second = run_on(rows, first, fit=options)
    scored = table(second, "change_forecasts")
    assert scored["actual"].to_list() == rows.filter(pl.col("t") >= 60)["y"].to_list()
    assert scored["forecast"].equals(first.analyses["fit"]["forecasts"].filter(pl.col("steps_ahead") <= 2)["forecast"])
    assert alarms(second).is_empty()
    jumped = run_on(
        rows.with_columns(pl.col("y") + 30 * ((pl.col("t") >= 60) & (pl.col("time") == 3))), first, fit=options
    )
    assert alarms(jumped)["group"].to_list() == ["3"]
    assert "Missed forecast, in 3" in page(jumped)


def test_verdicts_are_new_then_ongoing_then_resolved(weeks, run_on):
    straight, run, statuses = pl.concat(weeks), None, []
    bent = straight.with_columns(pl.col("sales") + pl.col("spend") ** 2)
    for rows in (straight, bent, bent, straight):
        run = run_on(rows, run, fit=MODEL)
        statuses.append(set(table(run, "change_verdicts")["status"]))
    assert statuses == [set(), {"new"}, {"ongoing"}, {"resolved"}]


SHAPES = [
    {"fit": MODEL},
    {"renamed": MODEL},
    {"fit": {"kind": "regress", "formula": "log(sales) ~ C(shop)", "weights": "price", "time": "week", "id": "order"}},
    {"fit": MODEL | {"by": "shop", "time": "day"}},
    {"fit": {"kind": "classify", "formula": "won ~ spend", "by": "region", "weights": "shop"}},
    {"fit": {"kind": "roc", "label": "won", "scores": ["price"], "direction": "low", "by": "shop"}},
    {"fit": {"kind": "segment", "columns": ["spend", "price"], "k": 2}},
    {"fit": {"kind": "forecast", "time": "day", "value": "sales", "aggregate": "sum"}},
]


@pytest.mark.parametrize("earlier", SHAPES)
def test_a_previous_run_of_any_shape_is_compared_without_an_error(earlier, weeks, run_on):
    first = run_on(pl.concat(weeks[:12]), **earlier)
    for analyses in SHAPES:
        second = run_on(pl.concat(weeks[1:]), first, **analyses)
        assert "could not be used" not in said(second)
        assert ("The job is unchanged" in page(second)) == (analyses == earlier)


def test_a_lost_column_a_new_name_and_lost_tables(weeks, run_on, tmp_path):
    first, rows = run_on(pl.concat(weeks[:12]), fit=MODEL), pl.concat(weeks)
    assert "200 new" in said(run_on(rows, first, other=MODEL))
    fewer = run_on(rows.drop("price"), first, fit=MODEL | {"formula": "sales ~ spend"})
    assert "no longer reads price" in said(fewer)
    assert "formula changed from" in said(fewer)
    worded = run_on(rows.with_columns(price=pl.format("p{}", "shop")), first, fit=MODEL)
    assert "needs numbers in the column price" in said(worded)
    assert "kept no record" in said(run_on(rows, replace(first, tables={}), fit=MODEL))
    (tmp_path / "rows.parquet").write_text("damaged")
    damaged = replace(first, tables={**first.tables, "baseline_rows": pl.scan_parquet(tmp_path / "rows.parquet")})
    assert "could not be used" in said(run_on(rows, damaged, fit=MODEL))


@pytest.mark.parametrize("name", ["*", "value", "group", "analysis"])
def test_columns_of_any_name_and_type(name, weeks, run_on):
    index = pl.col("order")
    rows = pl.concat(weeks[:3]).with_columns(
        lists=pl.concat_list("shop"),
        clock=pl.time(index % 24),
        span=pl.duration(days=index % 5),
        moment=pl.col("day").cast(pl.Datetime("ns", "UTC")),
        nothing=pl.lit(None, pl.String),
        constant=1.0,
        flag=pl.when(index % 5 > 0).then(index % 2 == 0),
        huge=pl.col("spend") * 1e60,
        grade=pl.col("region").cast(pl.Enum(["north", "south", "west"])),
        day=pl.when(index % 50 > 0).then("day"),
    )
    rows = rows.hstack([rows["region"].alias(name)])
    rows = rows.hstack([rows["spend"].alias("^x$")])
    analyses = {
        "all": {"kind": "describe", "correlations": False},
        "level": {"kind": "regress", "formula": f"sales ~ `{name}` + flag + `^x$`", "time": "day", "id": "order"},
        "key": {"kind": "classify", "formula": "flag ~ spend", "by": [name, "constant"], "time": "moment"},
        "mean": {"kind": "regress", "formula": "constant ~ 1"},
    }
    second = run_on(rows, run_on(rows[:400], **analyses), **analyses)
    assert not table(second, "changes").filter(topic="limit").height
    assert table(second, "change_checks").filter(verdict="warn").is_empty()
    assert "What is new in key" in page(second)
