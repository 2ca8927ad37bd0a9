"""Blocking, warning and dropping, and the values that a job's text stands for."""

import json
import pickle
from datetime import date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pytest

from plumbstat.ingest.validation import pieces
from plumbstat.records.dataset import ROW
from plumbstat.report.blocks import Verdict
from plumbstat.report.page import render_page
from plumbstat.report.validation import validation_lines, validation_section

MODEL = {"analyses": {"fit": {"kind": "regress", "formula": "y ~ x"}}}
SALES = {"y": [1.0, 2, float("inf"), 4, 5, 6], "x": [1, None, None, 4, 5, 6], "city": ["a", "b", "a", "b", None, "a"]}
FINITE = {"type": "expect_column_values_to_be_between", "column": "y", "max_value": "100"}
FILLED = {"type": "expect_column_values_to_not_be_null", "column": "x"}
DROPS = [FINITE | {"on_failure": "drop"}, FILLED | {"on_failure": "drop"}]


def outcomes(result):
    return result.tables["validation"].filter(~pl.col("success")).select("type", "outcome").collect().rows()


def test_a_guard_blocks_and_shows_its_rows(validated):
    result = validated(SALES, [], **MODEL)
    assert result.blocked
    assert outcomes(result) == [("finite", "blocked")]
    assert result.tables["failing_rows"].select("row", "column", "value").collect().rows() == [(2, "y", "inf")]


@pytest.mark.parametrize("block_rows", [None, 1, 4])
def test_dropped_rows_block_nothing_and_are_kept_with_their_reasons(validated, block_rows):
    result = validated(SALES, [FILLED, *DROPS], block_rows, max_dropped=0.5, **MODEL)
    assert not result.blocked
    kept = pickle.loads(pickle.dumps(result.dataset))
    assert (kept.height, kept.collect([])[ROW].to_list()) == (4, [0, 3, 4, 5])
    assert result.tables["dropped"].select("row", "reason", "city").collect().rows() == [
        (1, "x is not missing", "b"),
        (2, "y is at most 100; x is not missing", "a"),
    ]


def test_dropping_more_than_the_stated_share_blocks(validated):
    assert not validated(SALES, DROPS, max_dropped=2 / 6).blocked
    assert ("max_dropped", "blocked") in outcomes(validated(SALES, DROPS, max_dropped=0.33))


def test_a_warning_keeps_every_row(validated):
    result = validated(SALES, [FILLED | {"on_failure": "warn"}])
    assert (result.blocked, result.dataset.height, "dropped" in result.tables) == (False, 6, False)
    assert outcomes(result) == [(FILLED["type"], "warned")]


def test_the_default_suite_only_warns(validated):
    result = validated(SALES | {"y": [1, 2, 3, 4, 5, 6]}, None, **MODEL)
    assert (result.blocked, outcomes(result)) == (False, [(FILLED["type"], "warned")])


def test_no_rows_block_whatever_the_expectations(validated):
    mean = {"type": "expect_column_mean_to_be_between", "column": "y", "min_value": 0}
    result = validated(pl.DataFrame(SALES).clear(), [*DROPS, mean])
    assert outcomes(result) == [("rows", "blocked"), (mean["type"], "blocked")]


def test_columns_named_like_ours_or_like_patterns(validated):
    frame = {"row": [1, 2], "data_row": [3, 4], "reason": ["a", "b"], "^r.*$": [None, 1], "*": [1, 1]}
    result = validated(frame, [FILLED | {"column": "^r.*$", "on_failure": "drop"}], max_dropped=1)
    dropped = result.tables["dropped"].collect()
    assert dropped.columns == ["row", "reason", "data_data_row", "data_row", "data_reason", "^r.*$", "*"]
    assert dropped.row(0)[2:] == (1, 3, "a", None, 1)


@pytest.mark.parametrize(
    ("values", "name", "arguments", "cause"),
    [
        (["9", "10"], "column_values_to_be_between", {"min_value": "5"}, "needs numbers"),
        (["a"], "column_mean_to_be_between", {"min_value": "5"}, "needs numbers"),
        ([1, 2], "column_values_to_be_between", {"min_value": "low"}, "'low' is no such value"),
        ([1, 2], "column_values_to_not_be_in_set", {"value_set": ["a"]}, "'a' is no such value"),
        ([date(2024, 1, 2)], "column_values_to_be_between", {"min_value": "01/02/2024"}, "as in 2024-12-31"),
        (["{"], "column_values_to_match_json_schema", {"json_schema": {}}, "Great Expectations says"),
        ([1], "column_kl_divergence_to_be_less_than", {"threshold": 1, "partition_object": {"weights": [1]}}, "says"),
        ([None], "column_max_to_be_between", {"max_value": "5"}, "has no values"),
        ([1], "column_values_to_not_be_null", {"row_condition": 'v == "abc"'}, "abc"),
    ],
)
def test_what_could_not_run_is_never_a_pass(judged, values, name, arguments, cause):
    found = judged({"v": values}, name, column="v", **arguments)
    assert (found["success"], found["outcome"]) == (False, "blocked")
    assert "could not run" in found["message"]
    assert cause in found["message"]


def test_an_optional_column_that_is_empty_this_time_breaks_no_bound(judged):
    found = judged({"v": pl.Series([None], dtype=pl.String)}, "column_values_to_be_between", column="v", min_value=0)
    assert (found["success"], found["message"]) == (True, "There were no values to check.")


def test_a_drop_that_could_not_run_blocks(validated):
    result = validated(SALES, [FINITE | {"column": "city", "on_failure": "drop"}])
    assert (result.blocked, result.dataset.height) == (True, 6)


BERLIN = ZoneInfo("Europe/Berlin")
LATE = [datetime(2024, 1, 31, 23, 30, tzinfo=BERLIN), datetime(2024, 2, 1, 0, 30, tzinfo=BERLIN)]


@pytest.mark.parametrize(
    ("values", "name", "arguments"),
    [
        (["007", "7"], "be_in_set", {"value_set": ["007"]}),
        (pl.Series(["No", "no"], dtype=pl.Categorical), "be_in_set", {"value_set": "No"}),
        (pl.Series(["b", "a"], dtype=pl.Enum(["b", "a"])), "be_in_set", {"value_set": "b"}),
        ([7, 8, None], "be_in_set", {"value_set": ["007", "8+"]}),
        ([2**60, 2**60 + 1, None], "be_in_set", {"value_set": [str(2**60)]}),
        ([True, False, None], "be_in_set", {"value_set": ["yes"]}),
        (pl.Series([0.1, 0.2], dtype=pl.Float32), "be_between", {"max_value": "0.1"}),
        (pl.Series([1, 200], dtype=pl.UInt8), "be_between", {"min_value": "-1", "max_value": "1e2"}),
        ([Decimal("0.10"), Decimal("0.11")], "be_between", {"max_value": "0.1"}),
        ([date(2024, 1, 31), date(9999, 12, 31)], "be_between", {"max_value": "2024-01-31"}),
        ([date(2024, 1, 31), date(2024, 2, 1)], "be_in_set", {"value_set": ["2024-01-31"]}),
        (LATE, "be_between", {"max_value": "2024-01-31"}),
        (LATE, "be_between", {"max_value": "2024-01-31T23:00Z"}),
        (LATE[::-1], "be_increasing", {}),
        ([123, 12, None], "match_regex", {"regex": r"^\d{3}$"}),
        (["a_1.", "ab1."], "match_like_pattern", {"like_pattern": "_!_%.", "escape": "!"}),
        (["ab", "ba"], "not_match_like_pattern_list", {"like_pattern_list": ["b%", "a"]}),
    ],
)
def test_values_are_read_as_their_column_is_typed(judged, values, name, arguments):
    found = judged({"v": values}, f"column_values_to_{name}", column="v", **arguments)
    assert (found["rows_checked"], found["rows"]) == (2, [1])


@pytest.mark.parametrize(
    ("values", "sortable"),
    [
        (["007", "010", "009"], True),
        (["A1", "B", "A2"], True),
        (["2024-01-31", "2024-02-02", "2024-02-01"], True),
        (["10", "11", "9"], False),
        ([timedelta(hours=hours) for hours in (10, 11, 9)], False),
        (["10", "11", "unknown"], False),
        (["01/02/2024", "02/01/2024", "03/01/2024"], False),
    ],
)
def test_text_is_put_in_order_only_where_that_is_the_order_of_its_values(judged, values, sortable):
    frame = {"v": values, "before": [None, *values[:-1]]}
    pair = {"column_A": "v", "column_B": "before", "ignore_row_if": "either_value_is_missing"}
    for name, arguments in ("values_to_be_increasing", {"column": "v"}), ("pair_values_a_to_be_greater_than_b", pair):
        found = judged(frame, f"column_{name}", block_rows=2, **arguments)
        assert found["rows"] == [2] if sortable else "cannot put the text" in found["message"]


def test_a_pair_with_a_column_that_is_empty_this_time(judged):
    frame = {"end": pl.Series([None], dtype=pl.String), "start": [date(2024, 1, 1)]}
    pair = {"name": "column_pair_values_a_to_be_greater_than_b", "column_A": "end", "column_B": "start"}
    assert judged(frame, **pair, ignore_row_if="either_value_is_missing")["success"]
    assert judged(frame, **pair)["rows"] == [0]
    assert judged(frame | {"a": [1]}, "multicolumn_sum_to_equal", column_list=["a", "end"], sum_total=2)["rows"] == [0]


def test_a_time_is_compared_with_a_date_on_its_own_clock(judged):
    frame = {"shipped": LATE, "due": [date(2024, 2, 1)] * 2}
    assert judged(frame, "column_pair_values_a_to_be_greater_than_b", column_A="shipped", column_B="due")["rows"] == [0]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("column_value_z_scores_to_be_less_than", {"threshold": 3, "double_sided": True}),
        ("column_values_to_not_be_outliers", {"method": "std"}),
        ("column_values_to_not_be_outliers", {}),
    ],
)
def test_an_infinite_value_is_an_outlier_and_hides_no_other(judged, name, arguments):
    assert judged({"v": [float("inf"), 100.0, *[1, 2, 3] * 9]}, name, column="v", **arguments)["rows"] == [0, 1]
    assert judged({"v": [0.1] * 7}, name, column="v", **arguments)["success"]


def test_patterns_are_pythons_under_the_strings_of_pandas_3(judged):
    with pd.option_context("future.infer_string", True):
        assert judged({"v": ["Zürich"]}, "column_values_to_match_regex", column="v", regex=r"^\w+$")["success"]


def test_every_failing_row_is_found_past_the_librarys_limit_on_lists(validated):
    frame = {"x": range(1000), "code": [f"c{number}" for number in range(1000)]}
    rules = [FINITE | {"column": "x"}, {"type": "expect_column_value_lengths_to_equal", "column": "code", "value": 2}]
    kept = [validated(frame, [rule | {"on_failure": "drop"}]).dataset.height for rule in rules]
    assert kept == [101, 10]


def test_figures_of_dates_are_reported_as_dates(judged):
    found = judged({"v": [date(2024, 1, 31), None]}, "column_max_to_be_between", column="v", min_value="2024-02-01")
    assert (found["success"], found["message"]) == (False, "Found: 2024-01-31.")


def test_long_ids_beside_a_missing_one_stay_distinct(judged):
    frame = {"a": [2**60, 2**60 + 1, None], "b": [1, 1, 1]}
    assert judged(frame, "compound_columns_to_be_unique", column_list=["a", "b"])["success"]


@pytest.mark.parametrize(
    ("values", "name", "success"),
    [
        ([1, None], "int64", True),
        ([1, None], "float", True),
        ([1.5], "INTEGER", False),
        (["1"], "VARCHAR(20)", True),
        (["1"], "int", False),
        (LATE, "datetime64[ns]", True),
    ],
)
def test_types_are_judged_as_they_were_read(judged, values, name, success):
    assert judged({"v": values}, "column_values_to_be_of_type", column="v", type_=name)["success"] == success


@pytest.mark.parametrize(
    "condition",
    [
        'city == "a"',
        'col("city") == "a"',
        "city.notnull() & ~(city == 'b')",
        {"type": "comparison", "column": {"name": "city"}, "operator": "IN", "parameter": ["a"]},
        {"type": "pass_through", "pass_through_filter": "city in ['a']"},
    ],
)
def test_row_conditions(judged, condition):
    found = judged(SALES, "column_values_to_not_be_null", column="x", row_condition=condition)
    assert (found["rows_checked"], found["rows"]) == (3, [2])
    assert judged(SALES, "table_row_count_to_equal", value=3, row_condition=condition)["success"]


def test_a_query_finds_its_rows_without_a_database(judged):
    query = "SELECT * FROM {batch} WHERE \"x\" IS NULL AND city <> 'a';"
    assert judged(SALES, "unexpected_rows_expectation", unexpected_rows_query=query)["rows"] == [1]


def test_mostly_is_judged_on_all_blocks_together(judged):
    frame = {"v": [None] * 2 + [1] * 18}
    assert judged(frame, "column_values_to_not_be_null", block_rows=4, column="v", mostly=0.9)["success"]
    assert not judged(frame, "column_values_to_not_be_null", block_rows=4, column="v", mostly=0.91)["success"]


@pytest.mark.parametrize("name", ["min", "mean", "median", "stdev"])
def test_a_long_column_without_values_has_no_figure(judged, monkeypatch, name):
    monkeypatch.setattr(pieces, "PIECE_ROWS", 2)
    frame = {"v": pl.Series([None] * 4, dtype=pl.Float64)}
    assert "has no values" in judged(frame, f"column_{name}_to_be_between", column="v", min_value=0)["message"]


def test_a_suite_saved_by_the_library(validated, tmp_path):
    import great_expectations as gx
    from great_expectations.expectations.row_conditions import Column

    rules = [
        gx.expectations.ExpectColumnValuesToBeBetween(column="x", min_value=2, severity="warning", notes="why"),
        gx.expectations.ExpectColumnValuesToNotBeNull(column="x", row_condition=Column("city") == "b"),
        gx.expectations.ExpectColumnValuesToBeInSet(column="x", value_set=[1, 4, 5, 6]),
    ]
    gx.get_context(mode="ephemeral")
    path = tmp_path / "suite.json"
    path.write_text(json.dumps(gx.ExpectationSuite("sales", rules).to_json_dict()))
    assert [outcome for _, outcome in outcomes(validated(SALES, str(path)))] == ["warned", "blocked"]
    assert not validated(SALES, [{"suite": str(path), "on_failure": "warn"}]).blocked


def test_a_suite_in_the_older_format(validated, tmp_path):
    rule = {"expectation_type": FILLED["type"], "kwargs": {"column": "x", "mostly": 0.9}, "meta": {}}
    (tmp_path / "old.json").write_text(json.dumps({"expectation_suite_name": "old", "expectations": [rule]}))
    assert outcomes(validated(SALES, str(tmp_path / "old.json"))) == [(FILLED["type"], "blocked")]


def test_findings_list_no_values_where_raw_rows_are_off(validated):
    rule = {"type": "expect_column_distinct_values_to_be_in_set", "column": "city", "value_set": ["a", "c"]}
    shown, hidden = (validated({"city": ["Oslo"]}, [rule], report={"raw_rows": raw}).tables for raw in (True, False))
    assert "also has Oslo" in validation_lines(shown)[0][1]
    assert "Oslo" not in validation_lines(hidden)[0][1]


def test_a_missing_key_forms_a_group_and_breaks_no_guard(validated):
    assert not validated({"x": [1], "g": [None]}, [], analyses={"all": {"kind": "describe", "by": "g"}}).blocked


def test_the_library_prints_nothing(validated, capfd):
    validated(SALES, [FINITE, {"type": "expect_column_values_to_match_regex", "column": "city", "regex": "(a)"}])
    assert capfd.readouterr() == ("", "")


def test_the_report_shows_failing_rows_as_text_unless_they_are_turned_off(validated):
    rule = {"type": "expect_column_values_to_be_in_set", "column": "city", "value_set": ["a"]}
    tables = validated({"city": ["a", "<b>Oslo"]}, [rule]).tables
    shown, hidden = (
        render_page("", "", Verdict("fail", ""), [validation_section(tables, raw)]) for raw in (True, False)
    )
    assert "&lt;b&gt;Oslo" in shown
    assert "Oslo" not in hidden
    ((outcome, line),) = validation_lines(tables)
    assert outcome == "blocked"
    assert "1 of 2 rows (50%)" in line
