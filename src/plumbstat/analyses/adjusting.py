"""Adjust p-values across all groups, while holding no more than the p-values and one partition's table."""

from collections.abc import Iterator, Sequence

import polars as pl

from plumbstat.analyses.checks import EVIDENCE, adjusted_p, verdicts
from plumbstat.stats.arrays import Floats
from plumbstat.stats.multiplicity import false_discovery

Piece = pl.DataFrame | pl.LazyFrame


def adjusted(pieces: Sequence[Piece], name: str) -> Iterator[pl.DataFrame]:
    """Yield each partition's piece of a table with its `p_adjusted`, and for the checks with their verdicts."""
    p_values = adjusted_p(_columns(pieces, EVIDENCE)) if name == "checks" else _adjusted_p(pieces)
    for piece in pieces:
        frame = piece.collect() if isinstance(piece, pl.LazyFrame) else piece
        own, p_values = p_values[: frame.height], p_values[frame.height :]
        yield verdicts(frame, own) if name == "checks" else frame.hstack([pl.Series("p_adjusted", own)])


def _adjusted_p(pieces: Sequence[Piece]) -> Floats:
    if "term" not in pieces[0].collect_schema():
        return false_discovery(_columns(pieces, ["p_value"])["p_value"].to_numpy())
    tests = _columns(pieces, ["p_value", "term"])
    terms = tests["term"].cast(pl.Categorical).to_physical().to_numpy()
    return false_discovery(tests["p_value"].to_numpy(), terms)


def _columns(pieces: Sequence[Piece], names: Sequence[str]) -> pl.DataFrame:
    frames = [own.select(names).collect() if isinstance(own, pl.LazyFrame) else own for own in pieces]
    return frames[0] if len(frames) == 1 else pl.concat(frame.select(names) for frame in frames)
