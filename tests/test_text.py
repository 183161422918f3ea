import pytest

from hotcue_host.text import decode


@pytest.mark.parametrize("text", ["", "é", "Ã©", "日本語 😀", "+AGE- \x1b$B", "<meta charset=koi8-r> é"])
def test_valid_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_what_windows_saves(encoding):
    assert decode("Motörhead “live” €5".encode(encoding)) == "Motörhead “live” €5"
