"""Great Expectations' built-in expectations and their arguments.

They are declared here so that a job is checked, and a schema offered to editors, without importing a library that
takes seconds to load. A test holds the table to the library's own.
"""

import re
from enum import Enum, auto
from typing import NamedTuple


class Scope(Enum):
    """What an expectation must see at once, which decides how large data is put to it."""

    ROW = auto()  # each row on its own
    ORDER = auto()  # each row and the one before it
    REPEATS = auto()  # the rows that share a value
    SPREAD = auto()  # each row against its whole column
    COLUMN = auto()  # a figure of a whole column
    TABLE = auto()  # the names and types of columns, or the number of rows

    @property
    def names_rows(self) -> bool:
        return self not in (Scope.COLUMN, Scope.TABLE)


class Signature(NamedTuple):
    scope: Scope
    required: str
    optional: str = ""

    @property
    def arguments(self) -> list[str]:
        return f"{self.required} {self.optional}".split()


ON_TEXT = re.compile("regex|like_pattern|lengths|parseable|json_schema|strftime")
BOUNDS = "min_value max_value strict_min strict_max"
PAIR = "column_A column_B"

_SIGNATURES: dict[Scope, dict[str, tuple[str, ...]]] = {
    Scope.ROW: {
        "column_values_to_be_between": ("column", BOUNDS),
        "column_values_to_be_in_set": ("column value_set",),
        "column_values_to_not_be_in_set": ("column value_set",),
        "column_values_to_be_null": ("column",),
        "column_values_to_not_be_null": ("column",),
        "column_value_lengths_to_be_between": ("column", BOUNDS),
        "column_value_lengths_to_equal": ("column value",),
        "column_values_to_be_dateutil_parseable": ("column",),
        "column_values_to_be_json_parseable": ("column",),
        "column_values_to_match_json_schema": ("column json_schema",),
        "column_values_to_match_strftime_format": ("column strftime_format",),
        "column_values_to_match_regex": ("column regex",),
        "column_values_to_not_match_regex": ("column regex",),
        "column_values_to_match_regex_list": ("column regex_list", "match_on"),
        "column_values_to_not_match_regex_list": ("column regex_list",),
        "column_values_to_match_like_pattern": ("column like_pattern", "escape"),
        "column_values_to_not_match_like_pattern": ("column like_pattern", "escape"),
        "column_values_to_match_like_pattern_list": ("column like_pattern_list", "match_on escape"),
        "column_values_to_not_match_like_pattern_list": ("column like_pattern_list", "escape"),
        "column_pair_values_a_to_be_greater_than_b": (PAIR, "or_equal ignore_row_if"),
        "column_pair_values_to_be_equal": (PAIR, "ignore_row_if"),
        "column_pair_values_to_be_in_set": (f"{PAIR} value_pairs_set", "ignore_row_if"),
        "multicolumn_sum_to_equal": ("column_list sum_total", "ignore_row_if"),
        "multicolumn_values_to_be_equal": ("column_list", "ignore_row_if"),
        "select_column_values_to_be_unique_within_record": ("column_list", "ignore_row_if"),
    },
    Scope.ORDER: {
        "column_values_to_be_increasing": ("column", "strictly"),
        "column_values_to_be_decreasing": ("column", "strictly"),
    },
    Scope.REPEATS: {
        "column_values_to_be_unique": ("column",),
        "compound_columns_to_be_unique": ("column_list", "ignore_row_if"),
    },
    Scope.SPREAD: {
        "column_value_z_scores_to_be_less_than": ("column threshold double_sided",),
        "column_values_to_not_be_outliers": ("column", "method multiplier"),
    },
    Scope.COLUMN: {
        "column_min_to_be_between": ("column", BOUNDS),
        "column_max_to_be_between": ("column", BOUNDS),
        "column_mean_to_be_between": ("column", BOUNDS),
        "column_median_to_be_between": ("column", BOUNDS),
        "column_stdev_to_be_between": ("column", BOUNDS),
        "column_sum_to_be_between": ("column", BOUNDS),
        "column_quantile_values_to_be_between": ("column quantile_ranges", "allow_relative_error"),
        "column_unique_value_count_to_be_between": ("column", BOUNDS),
        "column_proportion_of_unique_values_to_be_between": ("column", BOUNDS),
        "column_proportion_of_non_null_values_to_be_between": ("column", BOUNDS),
        "column_distinct_values_to_be_in_set": ("column value_set",),
        "column_distinct_values_to_contain_set": ("column value_set",),
        "column_distinct_values_to_equal_set": ("column value_set",),
        "column_most_common_value_to_be_in_set": ("column value_set", "ties_okay"),
        "column_kl_divergence_to_be_less_than": (
            "column partition_object threshold",
            "internal_weight_holdout tail_weight_holdout bucketize_data",
        ),
    },
    Scope.TABLE: {
        "column_to_exist": ("column", "column_index"),
        "column_type_to_be": ("column type_",),
        "column_values_to_be_of_type": ("column type_", "mostly"),
        "column_values_to_be_in_type_list": ("column type_list", "mostly"),
        "table_column_count_to_be_between": ("", "min_value max_value"),
        "table_column_count_to_equal": ("value",),
        "table_columns_to_match_ordered_list": ("column_list",),
        "table_columns_to_match_set": ("column_set", "exact_match"),
        "table_row_count_to_be_between": ("", BOUNDS),
        "table_row_count_to_equal": ("value",),
    },
}

CATALOGUE = {
    f"expect_{name}": Signature(scope, *arguments)
    for scope, signatures in _SIGNATURES.items()
    for name, arguments in signatures.items()
}
# It finds its failing rows by a query, which is read as a condition and never run as SQL.
QUERY = "unexpected_rows_expectation"
CATALOGUE[QUERY] = Signature(Scope.ROW, "unexpected_rows_query")
NEED_A_DATABASE = ("expect_query_results_to_match_comparison", "expect_table_row_count_to_equal_other_table")
