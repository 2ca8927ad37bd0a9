"""Count the fields of every record of a CSV file, at a small part of the cost of parsing it.

Polars pads short rows, overlooks long ones in a projection, and joins lines at a stray quote, all without a word.
This scan shows that none of that can happen. It works on bitmaps, with a bit for each byte, as simdjson does.
"""

import mmap
from dataclasses import dataclass

import numpy as np

from plumbstat.stats.arrays import Ints

Buffer = bytes | mmap.mmap
_CHUNK = 2**20
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'


@dataclass(frozen=True)
class Records:
    bounds: Ints
    """Record i, with its line end, is the bytes from `bounds[i]` up to `bounds[i + 1]`."""
    fields: Ints


def scan_records(content: Buffer, start: int, separator: str) -> Records | None:
    """Find the records from `start` on. Return None if a quote or a carriage return is out of place."""
    bounds, separators = [np.array([start])], [np.array([0])]
    seen, quoted = 0, False
    while start < len(content):
        stop = content.find(b"\n", start + _CHUNK) + 1 or len(content)
        chunk = np.frombuffer(content, np.uint8, stop - start, start)
        if chunk[-1] != _NEWLINE:
            chunk = np.append(chunk, np.uint8(_NEWLINE))
        at_newline = chunk == _NEWLINE
        ends, between = np.flatnonzero(at_newline), _bits(chunk == ord(separator))
        has_returns = content.find(b"\r", start, stop) >= 0
        if has_returns:
            returns = _bits(chunk == _RETURN)
            if (_next(returns) & ~_bits(at_newline)).any():
                return None
        if quoted or content.find(b'"', start, stop) >= 0:
            quotes = _bits(chunk == _QUOTE)
            inside = _inside(quotes, quoted)
            plain = ~(inside | quotes | between | _bits(at_newline))
            if has_returns:
                plain &= ~returns
            if ((_next(plain) & quotes) | (_next(quotes) & plain)).any():
                return None
            between &= ~inside
            ends = ends[(inside[ends >> 6] >> (ends & 63).astype(np.uint64)) & 1 == 0]
            quoted = bool(inside[-1] >> 63)
        counts = np.bitwise_count(between).cumsum(dtype=np.int64)
        later = np.bitwise_count(between[ends >> 6] >> (ends & 63).astype(np.uint64))
        separators.append(seen + counts[ends >> 6] - later)
        bounds.append(start + ends + 1)
        seen, start = seen + int(counts[-1]), stop
    return None if quoted else Records(np.concatenate(bounds), np.diff(np.concatenate(separators)) + 1)


def has_padded_digits(content: Buffer, start: int, separator: str) -> bool:
    """Say whether any field may begin with a zero and another digit."""
    data = np.frombuffer(content, np.uint8)
    for at in range(start - 1, len(data), _CHUNK // 4):
        chunk = data[at : at + _CHUNK // 4 + 2]
        before = chunk[:-2]
        # Line ends, tabs, spaces, quotes and commas all come before "-" in ASCII.
        opens = before < ord("-") if separator < "-" else (before < ord(",")) | (before == ord(separator))
        opens &= chunk[1:-1] == ord("0")
        opens &= chunk[2:] >= ord("0")
        # Most chunks are spared the last comparison.
        if opens.any() and (opens & (chunk[2:] <= ord("9"))).any():
            return True
    return False


def _bits(mask: np.ndarray) -> np.ndarray:
    packed = np.packbits(mask, bitorder="little")
    return np.concatenate([packed, np.zeros(-len(packed) % 8, np.uint8)]).view("<u8")


def _next(bits: np.ndarray) -> np.ndarray:
    """Mark the byte after each marked one."""
    moved = bits << 1
    moved[1:] |= bits[:-1] >> 63
    return moved


def _inside(quotes: np.ndarray, quoted: bool) -> np.ndarray:
    """Mark the bytes with an odd number of quotes up to them: a running XOR, within words and then across them."""
    inside = quotes.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    odd = inside >> 63
    flipped = np.bitwise_xor.accumulate(odd) ^ odd ^ np.uint64(quoted)
    return inside ^ (flipped * np.uint64(2**64 - 1))
