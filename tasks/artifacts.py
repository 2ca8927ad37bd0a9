"""Show a run in the Prefect UI: its verdict, validation, key metrics, a chart and a link to its report."""

import base64
import hashlib
import re
from typing import Any
from urllib.parse import quote

import polars as pl
import vl_convert
from prefect.artifacts import create_image_artifact, create_link_artifact, create_markdown_artifact

from plumbstat.job.base import Analysis
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.report.blocks import Figure, Verdict
from plumbstat.report.numbers import MISSING, number, value_text
from plumbstat.report.trends import headline_metrics
from plumbstat.store.runs import REPORT, open_run
from plumbstat.tasks.markdown import escaped
from plumbstat.tasks.output import Report
from plumbstat.tasks.run import Run, computing_task

MOST_ROWS = 25


@computing_task(name="Post artifacts", task_run_name="Post artifacts")
def post_artifacts(run: Run, report: Report, reports_url: str) -> None:
    stored, name = open_run(run.staging.published), run.job.name
    url = f"{reports_url.rstrip('/')}/{quote(name)}/runs/{run.record.id}/{REPORT}"
    path = escaped(str(stored.folder / REPORT))
    create_link_artifact(url, "Open the report", _key(name, "report"), f"The report, which is also at {path}")
    create_markdown_artifact(_verdict(report.verdict, url), _key(name, "verdict"), "Verdict")
    if "validation" in stored.tables:
        rules = stored.tables["validation"].sort("success", maintain_order=True)
        shown = rules.select("rule", "outcome", "rows_failed")
        create_markdown_artifact(_table(shown), _key(name, "validation"), "Validation")
    if stored.analyses:
        tables = [
            f"### {escaped(each)}\n\n{_table(_key_metrics(results))}" for each, results in stored.analyses.items()
        ]
        create_markdown_artifact("\n\n".join(tables), _key(name, "metrics"), "Key metrics")
    figures = (block for section in report.sections for block in section.blocks if isinstance(block, Figure))
    if figure := next(figures, None):
        picture = base64.b64encode(
            vl_convert.vegalite_to_png(dict(figure.spec), scale=1.5, allowed_base_urls=[])
        ).decode()
        caption = escaped(f"{figure.title}. {figure.look_for}")
        create_image_artifact(f"data:image/png;base64,{picture}", _key(name, "chart"), caption)


def _key(job: str, what: str) -> str:
    """A key holds only a-z, digits and dashes, so a name that needs changing gets a hash to keep it apart."""
    plain = re.sub(r"[^a-z0-9]+", "-", job.lower()).strip("-")
    mark = "" if plain == job else hashlib.sha256(job.encode()).hexdigest()[:6]
    return "-".join(filter(None, [plain, mark, what]))


def _verdict(verdict: Verdict, url: str) -> str:
    parts = [f"## {escaped(verdict.headline)}", f"[Open the report](<{url}>)"]
    for heading, lines in (("What was found", verdict.findings), ("What to do", verdict.actions)):
        if lines:
            parts += [f"### {heading}", "\n".join(f"- {escaped(line)}" for line in lines)]
    return "\n\n".join(parts)


def _key_metrics(results: Results[Analysis]) -> pl.LazyFrame:
    if "metrics" not in results.tables:
        return results.tables["groups"].drop("reason")
    metrics = results.tables["metrics"]
    labels = [column for column in ("split", "score", "method", "n") if column in metrics.collect_schema()]
    return metrics.select(map(named, dict.fromkeys([*results.keys, *labels, *headline_metrics(results)])))


def _table(table: pl.LazyFrame) -> str:
    first, height = table.head(MOST_ROWS).collect(), table.select(pl.len()).collect().item()
    rows = [[escaped(_cell(value)) for value in row] for row in [first.columns, *first.rows()]]
    rows.insert(1, ["---"] * first.width)
    more = f"\n\nThe first {MOST_ROWS} of {height:,} rows." if height > MOST_ROWS else ""
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) + more


def _cell(value: Any) -> str:
    return MISSING if value is None else number(value) if isinstance(value, float) else value_text(value)
