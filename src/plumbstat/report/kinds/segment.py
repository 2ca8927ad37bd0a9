"""How `segment` is shown."""

import polars as pl

from plumbstat.errors import counted, listing
from plumbstat.job.segment import Segment
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.report import charts
from plumbstat.report.blocks import Block, Fact, Facts, Figure, Folded, Heading, Text
from plumbstat.report.grids import grid
from plumbstat.report.heatmap import heatmap
from plumbstat.report.numbers import how_many, number, percent
from plumbstat.report.sampling import thinned
from plumbstat.tables.segment import TABLES

MOST_NAMED = 3
MOST_SEGMENTS_DRAWN = 12
MOST_COLUMNS_DRAWN = 20
MOST_PROFILES = 500


def findings(results: Results[Segment]) -> list[str]:
    real = results.load("checks", ((pl.col("check") == "clusters") & (pl.col("verdict") == "pass")).sum()).item()
    columns = listing(results.load("profiles", pl.col("column").unique(maintain_order=True)).to_series(), most=5)
    if results.count > 1:
        metrics = results.load("metrics", "k")
        usual = metrics["k"].mode().sort()[0]
        return [
            f"{counted(metrics.height, 'group')} segmented on {columns}, most often into {usual} segments. "
            f"Real clusters were found in {how_many(real)} of them."
        ]
    row = results.first("metrics")
    return [
        f"The {row['n']:,} rows {'fall' if real else 'were cut'} into {row['k']} segments by {columns}, which account "
        f"for {percent(row['explained'])} of the variation.",
        *(
            f"Segment {segment['segment']} holds {percent(segment['share'])} of the rows: {segment['traits']}."
            for segment in results["segments"].head(MOST_NAMED).iter_rows(named=True)
        ),
    ]


def detail(results: Results[Segment]) -> list[Block]:
    row = results["metrics"].row(0, named=True)
    headings = {"segment": "Segment", "n": "Rows", "share": "Share", "silhouette": "Silhouette", "traits": "Marked by"}
    profile = {"segment": "Segment", "column": "Column", "mean": "Mean", "std_dev": "Std. dev."}
    profile |= {"overall_mean": "Mean of all", "standardised_mean": "Standardised"}
    shown = results["segments"].filter(pl.col("n") >= results.fewest_shown)["segment"]
    profiles = results["profiles"].filter(pl.col("segment").is_in(shown.implode()))
    shares = {"share": lambda share: percent(share, 1)}
    return [
        Facts(
            [
                Fact("Segments", str(row["k"]), "chosen by silhouette" if row["k_chosen"] else "set by the job"),
                Fact("Silhouette", number(row["silhouette"], 2), "1 is far apart, and 0 no gap"),
                Fact("Variation explained", percent(row["explained"]), f"over {counted(row['n'], 'row')}"),
            ]
        ),
        Heading("Segments"),
        grid(results["segments"], headings, TABLES["segments"], formats=shares, most=row["k"]),
        *([_profiles(profiles)] if profiles.height else []),
        Folded("The profiles in full", [grid(profiles, profile, TABLES["profiles"], most=MOST_PROFILES)]),
        *(_map(results, row["map_explained"]) if results.raw_rows and row["k"] <= len(charts.PALETTE) else []),
        *_candidates(results["candidates"], row["k"]),
    ]


def overview(results: Results[Segment]) -> list[Block]:
    metrics = results.load("metrics", "k", "silhouette")
    sizes = metrics.group_by("k").len().sort("k")
    return [
        Text("Each group is standardised and segmented on its own, so segment 1 means something else in each."),
        charts.figure(
            "Number of segments",
            "Groups that agree on the number may share a pattern.",
            charts.bars(sizes["k"].cast(pl.String), sizes["len"]),
            x="Segments",
            y="Groups",
        ),
        charts.figure(
            "Silhouette across groups",
            "Further right, segments are further apart. Skew raises it too, so trust the clusters check over it.",
            charts.histogram(metrics["silhouette"]),
            x="Silhouette",
            y="Groups",
        ),
    ]


def digest(results: Results[Segment]) -> tuple[pl.DataFrame, dict[str, str]]:
    headings = {"n": "Rows", "k": "Segments", "silhouette": "Silhouette", "explained": "Explained"}
    return results["metrics"].select(*map(named, results.keys), *headings), headings


def _profiles(profiles: pl.DataFrame) -> Figure:
    telling = profiles.group_by("column", maintain_order=True).agg(pl.col("standardised_mean").abs().max())
    shown = telling.top_k(MOST_COLUMNS_DRAWN, by="standardised_mean")["column"].to_list()
    cells = profiles.filter(pl.col("column").is_in(shown), pl.col("segment") <= MOST_SEGMENTS_DRAWN)
    return heatmap(
        "Profiles",
        "Each segment's means, in the data's own units. Blue is above the mean of all rows, and orange below."
        + (" Only the largest segments and most telling columns are drawn." if cells.height < profiles.height else ""),
        ("Segment " + cells["segment"].cast(pl.String), cells["column"], cells["standardised_mean"]),
        list(map(number, cells["mean"])),
        reach=1.5,
    )


def _map(results: Results[Segment], share: float) -> list[Block]:
    rows = thinned(results.tables["assignments"].select("segment", "map_x", "map_y"), "map_x", "map_y")
    rows = rows.sort("segment")
    return [
        charts.figure(
            "The rows on a map",
            f"Real clusters have thin stretches between them. This flat view shows {percent(share)} of the variation.",
            charts.points(rows["map_x"], rows["map_y"], series="Segment " + rows["segment"].cast(pl.String)),
            x="First principal component",
            y="Second principal component",
            height=260,
        )
    ]


def _candidates(tried: pl.DataFrame, k: int) -> list[Block]:
    if tried.height < 2:
        return []
    chosen = tried.filter(k=k)
    layers = [charts.line(tried["k"], tried["silhouette"]), charts.points(chosen["k"], chosen["silhouette"], size=80)]
    return [
        charts.figure(
            "Choosing the number of segments",
            "The highest silhouette wins. Where others come close, set k to the number that is most useful.",
            *layers,
            x="Segments",
            y="Silhouette",
            height=260,
        )
    ]
