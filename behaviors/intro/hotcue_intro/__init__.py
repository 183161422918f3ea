"""The opening scene. Edit a line that has not been spoken yet, save, and the scene goes on into it."""

from hotcue import mark, together, tween
from hotcue.easing import ease_in_out
from hotcue_arena_api import ArenaAPI, View

API_VERSION = ">=1.0,<2"


class Intro:
    def Initialize(self, api: ArenaAPI) -> None:
        self.api = api
        api.begin_scene()

    async def Run(self) -> None:
        api = self.api
        x, y = api.place("centre")
        whole_arena = api.camera()
        try:
            await together(
                api.walk_player_to(x - 60, y + 20),
                api.walk_to(x + 60, y - 20),
                self.glide((x, y + 25, 2.0), 1.2),
            )
            await api.say("There you are. I'm Cue, and I run this pit.")
            await api.say("Everything that comes through those doors is a short Python file.")
            await api.say("So is this speech. Edit one, save it, and we carry on from where we were.")

            await mark("choice")
            difficulty = await api.choose("How hard shall I make it?", "normal", "easy", "hard")
            api.set_difficulty(difficulty)
            await api.say("Brave. Dash through what you can't dodge." if difficulty == "hard" else "Doors!")
            await together(api.walk_to(*api.place("north"), speed=420), self.glide(whole_arena, 0.8))
        finally:
            api.end_scene()
        api.die()

    async def glide(self, view: View, seconds: float) -> None:
        await tween(self.api.set_camera, self.api.camera(), view, seconds, ease_in_out)


def CreateInstance() -> Intro:
    return Intro()
