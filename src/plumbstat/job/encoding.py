"""The encoding of a file that a user saved."""


def encoding_of(raw: bytes) -> str:
    # Only UTF-8 stays on polars' fast path, and the detector would call ASCII Windows-1252.
    if raw.isascii():
        return "utf-8"
    import chardet

    found = chardet.detect(raw, max_bytes=len(raw), include_encodings=["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return (found["encoding"] or "utf-8").lower()
