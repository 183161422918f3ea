import pytest

from hotcue_host import dta


@pytest.fixture
def run():
    return dta.Interpreter().run


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes `{path: text}` in a scratch folder, which is also the working one."""
    monkeypatch.chdir(tmp_path)

    def write(texts):
        for name, text in texts.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    return write
