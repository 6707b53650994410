"""Turns the bytes of a user's text file into text."""

from __future__ import annotations

from charset_normalizer import from_bytes

BYTE_ORDER_MARK = "\ufeff"
# A few accents in a file of numbers cannot tell 8-bit encodings apart, so only Western Windows' is a candidate.
NARROW, WIDE = ["ascii", "utf_8", "cp1252"], ["utf_16_le", "utf_16_be"]


def decoded(data: bytes) -> tuple[str, str]:
    """Returns the text with any byte-order mark, and an encoding that turns it into the same bytes again."""
    # One sample from the start, since later ones can cut UTF-16 askew; and rows of numbers are not to count as a mess.
    # Without a zero byte it is no UTF-16, though one control character would make it look neater as that.
    best = from_bytes(data, steps=1, threshold=1, cp_isolation=NARROW + WIDE if b"\0" in data else NARROW).best()
    encoding = best.encoding if best else "latin_1"  # which has a letter for every byte
    return data.decode(encoding), encoding
