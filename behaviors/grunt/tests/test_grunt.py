from hotcue_arena_api import Hit


def test_chases_while_the_player_is_far(play):
    grunt = play("grunt", answers={"player_distance": 500.0}, speed=60.0)
    grunt.frames(2)
    assert [call.args for call in grunt.api.chase.call_args_list] == [(1.0,), (1.0,)]
    grunt.api.strike.assert_not_called()


def test_warns_then_swings_once_then_recovers(play):
    grunt = play("grunt", answers={"player_distance": 30.0}, windup_time=0.5, recover_time=0.5)
    grunt.seconds(0.4)
    grunt.api.strike.assert_not_called()
    grunt.api.player_distance.return_value = 500.0
    grunt.seconds(1)
    grunt.api.strike.assert_called_once_with(grunt.instance.reach, grunt.instance.damage)
    assert [call.args[0] for call in grunt.api.pose.call_args_list] == ["windup", "attack", "stunned", "idle"]


def test_a_hit_spoils_the_swing(play):
    grunt = play("grunt", answers={"player_distance": 30.0})
    grunt.frames(1)
    grunt.api.player_distance.return_value = 500.0
    grunt.send(Hit(damage=1))
    grunt.seconds(2)
    grunt.api.strike.assert_not_called()
