import pytest


def test_closes_in_from_afar(play):
    orb = play("orb", answers={"player_distance": 900.0, "sees_player": True}, speed=60.0)
    orb.frames(1)
    orb.api.chase.assert_called_once_with(1.0)


def test_backs_away_from_a_near_player(play):
    orb = play("orb", answers={"player_distance": 50.0, "player_angle": 0.0, "sees_player": True}, speed=60.0)
    orb.frames(1)
    assert orb.api.move.call_args.args == pytest.approx((-1, 0))


def test_shoots_a_volley_once_it_sees_the_player(play):
    orb = play("orb", answers={"player_angle": 45.0, "sees_player": False}, reload_time=2.0, shots=3)
    orb.seconds(5)
    orb.api.shoot.assert_not_called()
    orb.api.sees_player.return_value = True
    orb.seconds(1)
    assert [call.args for call in orb.api.shoot.call_args_list] == [(45.0,)] * 3
