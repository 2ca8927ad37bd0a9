"""Locks, and writes that a kill or a full disk cannot leave half done."""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for the lock on a file, and hold it."""
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def flush(path: Path) -> None:
    """Make a file, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file so that a reader finds the old content or the new, and never a part. Its permissions stay."""
    draft = path.with_name(f"{_draft_stem(path)}.{secrets.token_hex(4)}.draft")
    try:
        with draft.open("wb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
        flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def clear_drafts(path: Path) -> None:
    """Remove what killed writers of a file left. The caller holds the lock that its writers take."""
    for draft in path.parent.glob(f"{_draft_stem(path)}.*.draft"):
        draft.unlink()


def _draft_stem(path: Path) -> str:
    # Cut short, so that the draft of the longest name that a disk allows still fits.
    return f".{path.name[:50]}"
