import pytest

from hotcue_host.data import Resources


def test_an_asset_loads_once_and_goes_with_its_last_user(tree):
    data, loads, unloads = tree.load({"game/i/a.png": "1", "mod/i/a.png": "2"}, "mod"), [], []
    assets = Resources(data, lambda path: loads.append(path) or path.read_text(), "?", unloads.append)
    first = assets.acquire("i/a.png")
    with assets.acquire("i\\a.png") as second:
        assert (second is first, second.value, len(loads)) == (True, "2", 1)
    assert unloads == []
    first.release()
    assert unloads == ["2"]
    with pytest.raises(RuntimeError, match="released more often"):
        first.release()


def test_missing_changed_and_broken_files(tree, caplog):
    assets = Resources(tree.load({"secret": "9"}), lambda path: int(path.read_text()), 0)
    assets.acquire("a.png").release()
    asset = assets.acquire("a.png")
    assets.refresh()
    assert (asset.value, len(caplog.records)) == (0, 1)
    assert assets.refresh(tree.write({"game/a.png": "1"})) == ["a.png"]
    assert assets.refresh(tree.write({"game/a.png": "half"})) == []
    assert asset.value == 1
    assets.refresh(tree.write({"game/a.png": "2"}))
    assert asset.value == 2
    assert assets.acquire("../secret").value == 0
