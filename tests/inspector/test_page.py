"""In a real browser, against a game that is playing."""

MARKUP = "<img src=x onerror=alert(1)><b id=made>"


def test_a_slider_changes_the_game_and_is_written_back(game, visit):
    guard, other = game.host.attach("north", "guard"), game.host.attach("south", "guard")
    before = game.read("mods/guard.py")

    def steps(page):
        page.locator("[data-name=speed] .origin").click()
        slider = page.get_by_label("speed slider")
        box = slider.bounding_box()
        slider.hover(position={"x": box["width"] * 0.2, "y": 10})
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] + 20, box["y"] + 10, steps=4)
        page.mouse.up()
        page.wait_for_function("() => document.querySelector('.origins code')?.textContent === '200'")
        assert (guard.instance.speed, other.instance.speed) == (200, 40)
        page.get_by_label("Give this to every guard").click()
        page.get_by_label("Reset speed").wait_for(state="detached")
        assert (other.instance.speed, game.read("mods/guard.py")) == (200, before)
        page.get_by_role("button", name="1 unsaved").click()
        page.get_by_role("button", name="Save all").click()
        page.get_by_text("Saved in guard.py").wait_for()
        for undone in ("@1.guard.speed", "guard.speed"):
            page.keyboard.press("Control+z")
            page.get_by_text(f"Undid {undone}").wait_for()

    visit(game, "owners", steps)
    assert (other.instance.speed, game.read("mods/guard.py")) == (40, before.replace("40.0", "200.0"))


def test_the_console_causes_a_fault_which_leads_to_its_line(game, visit):
    game.host.attach("north", "guard")

    def steps(page):
        line = page.get_by_label("Console")
        line.press_sequentially("em")
        line.press("Tab")
        page.wait_for_function("() => document.querySelector('#line').value === 'emit '")
        line.press_sequentially("trip\n")
        line.press("ArrowUp")
        assert line.input_value() == "emit trip"
        page.get_by_role("link", name="See the fault").click()
        page.get_by_role("button", name="guard.py:20").click()
        marked = page.locator("dialog .marked")
        return marked.get_attribute("data-line"), marked.inner_text().strip()

    assert visit(game, "owners", steps) == ("20", "return self.speed / 0")


def test_an_entity_is_placed_dragged_and_saved(game, visit):
    world = game.host.world

    def steps(page):
        page.get_by_role("button", name="actors/sentry").click()
        page.get_by_role("button", name="Snap").click()
        floor = page.locator(".floor").bounding_box()

        def spot(x, y):
            return floor["x"] + floor["width"] * x / 400, floor["y"] + floor["height"] * y / 300

        page.mouse.click(*spot(200, 150))
        page.locator(".thing.chosen").wait_for()
        assert [(each.x, each.y) for each in world] == [(200, 150)]
        page.keyboard.press("Escape")
        page.mouse.down()
        page.mouse.move(*spot(300, 100), steps=3)
        page.mouse.up()
        page.locator(".thing.chosen:not(.held)").wait_for()
        page.get_by_role("button", name="Save the level").click()
        page.get_by_text("Saved in yard.toml").wait_for()

    visit(game, "level", steps)
    assert [(each.prototype, each.x, each.y, each.behaviors) for each in world] == [
        ("sentry", 300, 100, ("guard",))
    ]
    assert 'type = "sentry"\nx = 300.0\ny = 100.0' in game.read("data/levels/yard.toml")


def test_every_view_shows_markup_as_text(start, visit):
    mod = f"""
        from hotcue import tunable
        class Odd:
            text = tunable("{MARKUP}", doc="{MARKUP}")
            def OnEvent(self, event): raise ValueError(self.text)
        def CreateInstance(): return Odd()
        """
    project = f'[project]\nname = "{MARKUP}"\nentry-points."hotcue.castle"."{MARKUP}" = "odd"'
    game = start({
        "mods/odd/pyproject.toml": project,
        "mods/odd/odd.py": mod,
        "data/actors/crate.toml": f'"{MARKUP}" = "{MARKUP}"',
        "data/levels/yard.toml": f'objects = [{{ name = "{MARKUP}", x = 1, y = 1 }}]',
    })  # fmt: skip
    game.host.attach(MARKUP, MARKUP)
    game.host.emit(MARKUP, text=MARKUP)

    def steps(page):
        for view in ("owners", "tuning", "data/actors%2Fcrate", "level", "frames", "events", "log", "mods"):
            page.evaluate("view => location.hash = view", view)
            main = page.locator(f"main.{view.partition('/')[0]}-view")
            main.get_by_text(MARKUP).first.wait_for()
            assert main.locator("img, #made").count() == 0

    visit(game, "owners", steps)
