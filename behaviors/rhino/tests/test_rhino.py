def test_charges_until_a_wall_dazes_it(play):
    rhino = play(
        "rhino", answers={"health": 1.0, "sees_player": True, "move": True, "player_distance": 500.0}
    )
    rhino.seconds(3)
    rhino.api.pose.assert_called_with("attack")
    rhino.api.move.return_value = False
    rhino.frames(1)
    rhino.api.pose.assert_called_with("stunned")
    rhino.api.strike.assert_not_called()


def test_its_phases_follow_its_health(play):
    rhino = play("rhino", answers={"health": 1.0, "sees_player": True})
    rhino.seconds(6)
    assert {"spawn", "shoot"}.isdisjoint(rhino.names())

    rhino.api.health.return_value = 0.5
    rhino.seconds(6)
    assert rhino.api.spawn.called and rhino.api.shoot.called

    rhino.api.health.return_value = 0.1
    rhino.seconds(6)
    helpers = rhino.api.spawn.call_count
    rhino.seconds(10)
    assert (rhino.api.spawn.call_count, rhino.api.tint.call_count) == (helpers, 2)


def test_walks_round_a_pillar_before_it_charges(play):
    rhino = play("rhino", answers={"health": 1.0, "sees_player": False})
    rhino.seconds(2)
    assert rhino.api.chase.called and not rhino.api.pose.called
