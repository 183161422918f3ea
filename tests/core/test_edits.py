import pytest

from hotcue import GameAPI
from hotcue_host import Host
from tests.core.edits import EDITS, Game, passes


class Api(Game, GameAPI):
    pass


def test_there_are_31():
    assert len({edit.title for edit in EDITS}) == 31


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.title)
def test_edit(edit, tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / "guard" / name).write_text(text)
        host.reload()

    (tmp_path / "guard").mkdir()
    game = Api()
    with Host("edits", lambda owner: game, mods=[tmp_path], watch=False) as host:
        write(edit.files(0))
        host.attach(1, "guard")
        assert passes(edit, game, write, host.tick) is None, host.faults
        assert len(host.faults) == edit.faults, host.faults
