import pytest


def test_dies_when_its_fuse_burns_down(play):
    shrapnel = play("shrapnel", answers={"player_distance": 20.0}, fuse=1.0)
    shrapnel.seconds(0.9)
    shrapnel.api.die.assert_not_called()
    shrapnel.seconds(0.2)
    shrapnel.api.die.assert_called_once_with()


def test_bursts_all_round_when_killed(play):
    shrapnel = play("shrapnel", shards=4)
    shrapnel.detach("killed")
    angles = [call.args[0] for call in shrapnel.api.shoot.call_args_list]
    assert [angle - angles[0] for angle in angles] == pytest.approx([0, 90, 180, 270])


def test_goes_quietly_when_the_round_restarts(play):
    shrapnel = play("shrapnel")
    shrapnel.detach("restarted")
    shrapnel.api.shoot.assert_not_called()
