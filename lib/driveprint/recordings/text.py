"""Bytes as text, for every file that people may have saved in another encoding."""

from charset_normalizer import from_bytes

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def decode_text(content: bytes) -> str:
    """Text in UTF-8, in UTF-16 or UTF-32 with a byte order mark, or in Windows-1252.

    Every kind of line end becomes a line feed.
    """
    # Numbers give no clue to a language, and look like noise to the detector. Left to weigh them
    # it takes m/s² for Japanese, so it gets few encodings and judges by which of them decodes.
    matches = from_bytes(content, steps=1, chunk_size=1, threshold=100, cp_isolation=_ENCODINGS)
    text = str(matches.best())
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
