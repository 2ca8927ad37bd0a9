"""From a file's bytes to its text."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from plumbstat.errors import InputError
from plumbstat.ingest.table import first_line
from plumbstat.job.encoding import encoding_of

UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
MOST_UNPACKED_BYTES = 8 * 2**30
_PIECE = 2**24


def unpacked(path: Path, most: int | None = None) -> bytes:
    """Read a file, or its first bytes, through the compression that its name shows."""
    opener = UNPACKERS.get(path.suffix.lower())
    try:
        with (opener or open)(path, "rb") as stream:
            if most or not opener:
                return bytes(stream.read(most))
            pieces: list[bytes] = []
            while piece := stream.read(_PIECE):
                pieces.append(piece)
                if len(pieces) * _PIECE > MOST_UNPACKED_BYTES:
                    limit = f"{MOST_UNPACKED_BYTES // 2**30} GiB"
                    raise InputError(f"{path} unpacks to more than the limit of {limit}. Save it as Parquet.")
            return b"".join(pieces)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} cannot be read: {first_line(error)}. Check that it is complete.") from None


def decoded(path: Path, encoding: str | None) -> tuple[str, str]:
    """Return a file's whole text, with every line end as \\n, and its encoding."""
    raw = unpacked(path)
    encoding = encoding or encoding_of(raw)
    try:
        return with_newlines(raw.decode(encoding)), encoding
    except UnicodeError as error:
        line = raw.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{path}, line {line:,}: this is not {encoding} text. Set the data's `encoding`.") from None


def with_newlines(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
