def test_plays_through_and_gives_back_the_controls(play):
    intro = play("intro", answers={"choose": "hard", "camera": (1.0, 2.0, 1.0)})
    intro.seconds(3)
    intro.api.set_difficulty.assert_called_once_with("hard")
    intro.api.set_camera.assert_called_with((1.0, 2.0, 1.0))
    assert intro.names()[-2:] == ["end_scene", "die"]


def test_goes_on_into_an_edited_line(play):
    intro = play("intro")
    intro.seconds(0.5)
    intro.edit('"Doors!"', '"Go!"')
    intro.seconds(3)
    intro.api.say.assert_called_with("Go!")
    intro.api.walk_player_to.assert_called_once()


def test_gives_back_the_controls_when_cut_short(play):
    intro = play("intro")
    intro.frames(5)
    intro.detach("restarted")
    intro.api.end_scene.assert_called_once_with()
