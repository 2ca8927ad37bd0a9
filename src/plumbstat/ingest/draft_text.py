"""Write a drafted job as commented YAML."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from plumbstat.errors import counted
from plumbstat.ingest.draft_choice import Choice
from plumbstat.ingest.draft_profile import Profile
from plumbstat.ingest.formats.cells import as_text
from plumbstat.job.document import NULLS

MOST_RULED_COLUMNS = 15
MOST_LISTED_LEVELS = 12
NOTES = {
    "positive": "the label to detect",
    "time": "orders the rows",
    "id": "names each row",
    "every": "the step of the series",
    "aggregate": "how the rows of a step are combined",
    "by": "one analysis for each group",
}
HINTS = {
    "regress": "Least squares. A formula may also hold log(x), I(x^2) and a * b.",
    "classify": "Logistic regression, judged on rows that it was not fitted to.",
    "forecast": "Forecasts with intervals. Set horizon to choose how many steps ahead.",
    "decompose": "The trend, the season and what remains.",
    "describe": "A summary of every column. `plumbstat init --target COLUMN` drafts a model.",
}


def job_text(name: str, data: Mapping[str, Any], choice: Choice, remarks: list[str], rows: int) -> str:
    lines = [
        f"# Drafted from {counted(rows, 'row')}. It runs as it is; change what you know better.",
        f"name: {_yaml(name)}",
        f"data: {_yaml(data['path'] if list(data) == ['path'] else data)}  # a path is relative to this file",
        '# schedule: {cron: "0 6 * * MON", timezone: UTC}  # when `plumbstat serve` runs the job',
        "",
        "# The data meets all of these today. A failure blocks the run, unless on_failure is warn or drop.",
        "expect:",
        *(f"  - {_yaml(rule)}" for rule in _expectations(choice, rows)),
        "",
        *(line for remark in remarks for line in _comment(remark, "")),
        "analyses:",
    ]
    for title, options in choice.analyses.items():
        lines += [*_comment(HINTS[options["kind"]], "  "), f"  {title}:"]
        for key, value in options.items():
            lines.append(f"    {key}: {_yaml(value, in_braces=False)}{f'  # {NOTES[key]}' if key in NOTES else ''}")
    lines += [line for remark in choice.omissions for line in _comment(remark, "    ")]
    return "\n".join(lines) + "\n"


def _expectations(choice: Choice, rows: int) -> Iterator[dict[str, Any]]:
    """Block only on what would spoil the results. New data may rightly leave the ranges seen so far."""
    yield {"type": "expect_table_row_count_to_be_between", "min_value": max(rows // 2, 1), "on_failure": "warn"}
    if len(choice.unique) == 1:
        yield {"type": "expect_column_values_to_be_unique", "column": choice.unique[0]}
    elif choice.unique:
        yield {"type": "expect_compound_columns_to_be_unique", "column_list": list(choice.unique)}
    for position, column in enumerate(choice.columns[:MOST_RULED_COLUMNS]):
        for name, arguments in _rules_for(column, leading=position == 0):
            yield {"type": f"expect_column_values_to_{name}", "column": column.name, **arguments, "on_failure": "warn"}


def _rules_for(column: Profile, leading: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    if column.missing or leading:
        # Leave room for twice today's share.
        filled = round(1 - 2 * column.missing / column.rows - 0.005, 2) if column.missing else 1
        if filled > 0:
            yield "not_be_null", {"mostly": filled} if column.missing else {}
    if column.distinct == 2 or (column.kind == "text" and 0 < column.distinct <= MOST_LISTED_LEVELS):
        if column.kind in ("text", "integer"):
            yield "be_in_set", {"value_set": sorted(map(as_text, column.levels))}
    elif column.is_number and column.least is not None and column.least >= 0:
        yield "be_between", {"min_value": 0}


def _yaml(value: Any, in_braces: bool = True) -> str:
    """Write a value on one line, quoted only where it must be."""
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key}: {_yaml(inner)}' for key, inner in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    text = str(value)
    plain = r"(\w|\.\.?/)[\w ./-]*(?<! )" if in_braces else r"\w[\w ./~+`-]*(?<! )"
    if re.fullmatch(plain, text) and text not in NULLS:
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=float("inf")).strip()


def _comment(text: str, indent: str) -> list[str]:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.wrap(printable, 118, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")
