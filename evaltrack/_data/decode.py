"""Bytes into text."""

import codecs


def decode(data: bytes) -> str:
    """Follow a byte-order mark; without one, read UTF-8, or else Windows-1252."""
    from bs4.dammit import UnicodeDammit

    if data in (b"", codecs.BOM_UTF8):  # the library would log empty text as a failure
        return ""
    dammit = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])
    return dammit.unicode_markup or ""
