import pytest


@pytest.fixture
def sniper(play):
    answers = {"sees_player": True, "player_angle": 30.0, "player_distance": 300.0}
    return play("sniper", answers=answers, reload_time=1.0, aim_time=0.5)


def test_closes_in_until_it_has_a_clear_line(play):
    sniper = play("sniper", answers={"sees_player": False}, speed=60.0)
    sniper.seconds(4)
    assert sniper.api.chase.call_args.args == (1.0,)
    sniper.api.shoot.assert_not_called()


def test_fires_where_it_aimed_though_the_player_has_moved(sniper):
    sniper.seconds(1.2)
    sniper.api.player_angle.return_value = 90.0
    sniper.seconds(0.5)
    sniper.api.shoot.assert_called_once_with(30.0)


def test_a_hit_spoils_its_aim_and_it_tries_again(sniper):
    sniper.seconds(1.2)
    sniper.send("hit", damage=1.0)
    sniper.seconds(0.8)
    sniper.api.shoot.assert_not_called()
    sniper.seconds(1)
    sniper.api.shoot.assert_called_once()


def test_an_edit_reaches_a_shot_that_is_being_aimed(sniper):
    sniper.seconds(1.2)
    sniper.edit("{shoot $angle}", "{shoot {+ $angle 5}}")
    sniper.seconds(0.5)
    sniper.api.shoot.assert_called_once_with(35.0)
