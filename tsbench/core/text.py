"""Bytes as text, for every kind of file that a user may save."""

# Left to choose among all code pages, detection takes Western headers such as "W/m²" for Central European.
# It prefers sound UTF-8 to a code page only once it has also tried ASCII.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def decode(content: bytes) -> tuple[str, str] | None:
    """The text and its encoding, or None if it is not text in a usual one."""
    import charset_normalizer  # most reports read no user's file

    match = charset_normalizer.from_bytes(
        content,
        cp_isolation=_ENCODINGS,
        threshold=1.0,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        return None
    return text, "utf_8" if match.encoding == "ascii" else match.encoding
