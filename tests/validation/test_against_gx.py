"""Every expectation gives what Great Expectations' own interface gives on the whole frame, however the data is cut."""

import great_expectations as gx
import numpy as np
import polars as pl
import pytest
from great_expectations.data_context.data_context.context_factory import project_manager
from great_expectations.expectations.registry import get_expectation_impl, list_registered_expectation_implementations

from plumbstat.ingest.validation import columns, pieces
from plumbstat.ingest.validation.words import RULES
from plumbstat.job.arguments import arguments_model
from plumbstat.job.catalogue import CATALOGUE, NEED_A_DATABASE
from plumbstat.job.expect import BOOKKEEPING

ROWS = 60
random = np.random.default_rng(3)
FRAME = pl.DataFrame(
    {
        "x": pl.Series(random.standard_t(3, ROWS).round(2)).scatter([4, 19, 20], None),
        "a": random.integers(0, 4, ROWS),
        "b": random.integers(0, 4, ROWS),
        "rising": pl.Series(np.arange(ROWS)).scatter([20, 40, 41], [3, 39, 7]).scatter([19], None),
        "tag": pl.Series(random.choice(["ab", "abc", "No", "007"], ROWS)).scatter([7], None),
        "day": random.choice(["2024-01-31", "31/01/2024", "soon"], ROWS),
        "json": random.choice(['{"n": 1}', '{"n": 9}', "[]"], ROWS),
    }
)
X, TAG, PAIR = {"column": "x"}, {"column": "tag"}, {"column_A": "a", "column_B": "b"}
CASES = [
    ("column_values_to_be_between", X | {"min_value": -1, "max_value": 1, "strict_max": True}),
    ("column_values_to_be_between", X | {"min_value": -2, "mostly": 0.8}),
    ("column_values_to_be_in_set", TAG | {"value_set": ["No", "007"]}),
    ("column_values_to_be_in_set", {"column": "a", "value_set": [0, 1, 2]}),
    ("column_values_to_not_be_in_set", TAG | {"value_set": ["7", "ab"]}),
    ("column_values_to_be_null", X),
    ("column_values_to_not_be_null", X),
    ("column_values_to_not_be_null", X | {"mostly": 0.95}),
    ("column_value_lengths_to_be_between", TAG | {"min_value": 3}),
    ("column_value_lengths_to_equal", TAG | {"value": 2}),
    ("column_values_to_be_dateutil_parseable", {"column": "day"}),
    ("column_values_to_be_json_parseable", TAG),
    ("column_values_to_match_json_schema", {"column": "json", "json_schema": {"properties": {"n": {"maximum": 5}}}}),
    ("column_values_to_match_strftime_format", {"column": "day", "strftime_format": "%Y-%m-%d"}),
    ("column_values_to_match_regex", TAG | {"regex": "^a(?=bc)"}),
    ("column_values_to_not_match_regex", TAG | {"regex": r"\d"}),
    ("column_values_to_match_regex_list", TAG | {"regex_list": ["a", "c"], "match_on": "all"}),
    ("column_values_to_not_match_regex_list", TAG | {"regex_list": ["N", "c"]}),
    ("column_pair_values_a_to_be_greater_than_b", PAIR | {"or_equal": True}),
    ("column_pair_values_a_to_be_greater_than_b", PAIR | {"column_B": "x", "ignore_row_if": "either_value_is_missing"}),
    ("column_pair_values_to_be_equal", PAIR),
    ("column_pair_values_to_be_in_set", PAIR | {"value_pairs_set": [(0, 1), (2, 2)]}),
    ("multicolumn_sum_to_equal", {"column_list": ["a", "b"], "sum_total": 3}),
    ("multicolumn_values_to_be_equal", {"column_list": ["a", "b"]}),
    ("select_column_values_to_be_unique_within_record", {"column_list": ["a", "b", "rising"]}),
    ("column_values_to_be_increasing", {"column": "rising"}),
    ("column_values_to_be_increasing", {"column": "rising", "strictly": True}),
    ("column_values_to_be_decreasing", X),
    ("column_values_to_be_unique", {"column": "rising"}),
    ("column_values_to_be_unique", TAG),
    ("compound_columns_to_be_unique", {"column_list": ["a", "b", "tag"]}),
    ("compound_columns_to_be_unique", {"column_list": ["x", "rising"], "ignore_row_if": "any_value_is_missing"}),
    ("column_value_z_scores_to_be_less_than", X | {"threshold": 1.5, "double_sided": True}),
    ("column_value_z_scores_to_be_less_than", X | {"threshold": 1, "double_sided": False}),
    ("column_values_to_not_be_outliers", X | {"multiplier": 0.5}),
    ("column_values_to_not_be_outliers", X | {"method": "std"}),
    *((f"column_{figure}_to_be_between", X | {"min_value": 0}) for figure in ("min", "max", "mean", "median", "sum")),
    ("column_stdev_to_be_between", X | {"max_value": 1}),
    (
        "column_quantile_values_to_be_between",
        X | {"quantile_ranges": {"quantiles": [0.1, 0.5, 0.95], "value_ranges": [[None, 0], [-1, 1], [0, None]]}},
    ),
    ("column_unique_value_count_to_be_between", TAG | {"max_value": 3}),
    ("column_proportion_of_unique_values_to_be_between", X | {"min_value": 0.5}),
    ("column_proportion_of_non_null_values_to_be_between", X | {"min_value": 0.96}),
    ("column_distinct_values_to_be_in_set", TAG | {"value_set": ["ab", "abc"]}),
    ("column_distinct_values_to_contain_set", {"column": "a", "value_set": [0, 1]}),
    ("column_distinct_values_to_equal_set", {"column": "a", "value_set": [0, 1, 2, 3]}),
    ("column_most_common_value_to_be_in_set", TAG | {"value_set": ["ab", "No"]}),
    (
        "column_kl_divergence_to_be_less_than",
        {"column": "a", "threshold": 0.1, "bucketize_data": False}
        | {"partition_object": {"values": [0, 1, 2, 3], "weights": [0.25] * 4}},
    ),
    ("column_to_exist", {"column": "a", "column_index": 1}),
    ("column_to_exist", {"column": "z"}),
    ("table_column_count_to_be_between", {"max_value": 3}),
    ("table_column_count_to_equal", {"value": 7}),
    ("table_columns_to_match_ordered_list", {"column_list": FRAME.columns}),
    ("table_columns_to_match_set", {"column_set": ["a", "z"], "exact_match": False}),
    ("table_row_count_to_be_between", {"min_value": ROWS, "strict_min": True}),
    ("table_row_count_to_equal", {"value": ROWS}),
]


@pytest.fixture(scope="module")
def batch():
    context = gx.get_context(mode="ephemeral")
    whole = context.data_sources.add_pandas("a").add_dataframe_asset("b").add_batch_definition_whole_dataframe("c")
    return whole.get_batch({"dataframe": FRAME.to_pandas()})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "arguments"), CASES)
def test_agrees_with_the_library(name, arguments, batch, judged, monkeypatch):
    theirs = batch.validate(get_expectation_impl(f"expect_{name}")(**arguments), result_format="COMPLETE")
    whole = judged(FRAME, name, **arguments)
    monkeypatch.setattr(pieces, "PIECE_ROWS", 20)
    for ours in whole, judged(FRAME, name, block_rows=30, **arguments):
        assert "could not run" not in ours["message"]
        assert ours["success"] == theirs.success
        assert ours["message"] == whole["message"]
        if (failed := theirs.result.get("unexpected_count")) is not None and "element_count" in theirs.result:
            assert ours["rows_failed"] == failed
            assert ours["rows_checked"] == theirs.result["element_count"] - (theirs.result.get("missing_count") or 0)
            assert ours["rows"] == ([] if theirs.success else theirs.result["unexpected_index_list"][:5])
        if isinstance(observed := theirs.result.get("observed_value"), int | float):
            assert ours["observed"] == pytest.approx(observed)


def test_too_many_duplicates_to_confirm_are_still_counted(judged, monkeypatch):
    whole = judged(FRAME, "compound_columns_to_be_unique", column_list=["a", "b", "tag"])
    monkeypatch.setattr(pieces, "PIECE_ROWS", 20)
    monkeypatch.setattr(columns, "MOST_CANDIDATES", 2)
    assert judged(FRAME, "compound_columns_to_be_unique", block_rows=30, column_list=["a", "b", "tag"]) == whole


def test_no_data_context_is_needed_and_the_callers_is_left_alone(judged):
    for context in None, gx.get_context(mode="ephemeral"):
        project_manager.set_project(context)
        assert judged(FRAME, "column_values_to_not_be_null", column="x")["rows"] == [4, 19, 20]
        assert vars(project_manager)["_ProjectManager__project"] is context


def test_the_catalogue_is_the_librarys():
    assert {*CATALOGUE, *NEED_A_DATABASE} == set(list_registered_expectation_implementations())
    assert {name.removeprefix("expect_") for name in CATALOGUE} == set(RULES)
    for name in CATALOGUE:
        theirs = get_expectation_impl(name).__fields__
        ours = set(arguments_model(name).model_fields) - {"on_failure"}
        assert ours - {"row_condition", "mostly"} <= set(theirs), name
        # What is left has no effect: bounds of a divergence, a condition on the names of columns.
        unused = {"library_metadata", "row_condition", *("min_value", "max_value") * ("divergence" in name)}
        assert set(theirs) - ours <= {*BOOKKEEPING, *unused}, name
