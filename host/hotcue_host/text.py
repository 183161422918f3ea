"""Bytes into text, for every format."""


def decode(data: bytes) -> str:
    """By the byte-order mark if there is one, else as UTF-8 if it is valid, else as Windows-1252."""
    from bs4.dammit import UnicodeDammit

    if not data:  # which the library would take for a failure, and log
        return ""
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
