"""The tables that every analysis gives, and the columns that several kinds share."""

from plumbstat.tables.schema import Column, Table, integer, text

ROW = integer("row", "The 0-based position among the input's data rows.")
P_VALUE = Column("p_value", "How often chance alone would give a result this extreme.")

COMMON_TABLES = {
    "checks": Table(
        "A row per check.",
        (
            text("check", "The check's name."),
            text("subject", "What was checked, where an analysis has several scores or columns."),
            text(
                "verdict",
                "pass (nothing found), warn, fail, or skipped (it could not run, or another alarm explains it).",
            ),
            Column("effect", "The size of what the check looks for, on the check's own scale."),
            P_VALUE,
            Column("p_adjusted", "The p-value after allowing for the number of checks and groups."),
            text("message", "The finding, its consequence and the remedy."),
        ),
    ),
    "groups": Table(
        "A row per group.",
        (
            text("status", "ok, or skipped when the group could not be analysed."),
            text("reason", "Why the group was skipped."),
            integer("rows_read", "The group's rows in the data."),
            integer("rows_used", "The rows that the analysis used."),
            integer("rows_left_out", "The rows read but not used; `exclusions` says why."),
        ),
    ),
    "exclusions": Table(
        "A row per reason for leaving rows out. A row counts once, under the first reason that applies.",
        (text("reason", "Why the rows were left out."), integer("rows", "How many rows were left out.")),
    ),
}
