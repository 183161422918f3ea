"""`hotcue demo` in a real window, edited while it plays. What is asserted of the screen is read from Xvfb."""

import os
import queue
import re
import shutil
import struct
import subprocess
import sys
import threading
import time
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import hotcue_arena

BEHAVIORS = Path(__file__).parents[2] / "behaviors"
PATIENCE = 60
RED, GREEN, GOLD, MAGENTA = "#ff5470", "#5cf2a0", "#ffd45c", "#ff00ff"
NOTICES, SPEECH = np.s_[78:130, 50:56], np.s_[500:660, 218:224]  # The left edges of their panels.


class Demo:
    """The demo in a process of its own, on copies of the arena and of two behaviors."""

    def __init__(self, folder, display):
        self.folder, self.lines, self.told = folder, queue.Queue(), []
        own = dict.fromkeys(("PYTHONPATH", "XDG_CONFIG_HOME"), str(folder))
        self.environment = os.environ | display | own | {"PYTHONUNBUFFERED": "1"}
        shutil.copytree(Path(hotcue_arena.__file__).parent, folder / "hotcue_arena")
        (folder / "mods").mkdir()
        for name in ("grunt", "intro"):
            shutil.copy(BEHAVIORS / name / f"hotcue_{name}" / "__init__.py", folder / "mods" / f"{name}.py")
        self.process = None

    def start(self, *options):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "hotcue_host.cli", "demo", "--seed", "1", "--mods", "mods", *options],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        threading.Thread(
            target=lambda: [*map(self.lines.put, self.process.stdout), self.lines.put("")]
        ).start()
        self.shows("#0d1224")

    def edit(self, file, old, new):
        """Gives the number of the line that was edited."""
        path = self.folder / file
        text = path.read_text("utf-8")
        path.write_text(text.replace(old, new, 1), "utf-8")
        return text[: text.index(old)].count("\n") + 1

    def prints(self, pattern):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline and (line := self.lines.get(timeout=PATIENCE)):
            self.told.append(line)
            if found := re.search(pattern, line):
                return found
        pytest.fail(f"never printed {pattern!r}, but:\n{''.join(self.told[-60:])}")

    def screen(self):
        dump = (self.folder / "Xvfb_screen0").read_bytes()
        width, height = struct.unpack_from(">II", dump, 16)
        return np.frombuffer(dump[-width * height * 4 :], "<u4").reshape(height, width) & 0xFFFFFF

    def count(self, color, where=...):
        return int((self.screen()[where] == int(color[1:], 16)).sum())

    def shows(self, color, where=..., at_least=40):
        self.until(lambda: self.count(color, where) >= at_least, f"{color} to show")

    def until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if time.monotonic() > deadline or self.process.poll() is not None:
                pytest.fail(f"waited in vain for {what}:\n{''.join([*self.told, *self.lines.queue][-60:])}")
            time.sleep(0.05)

    def xdotool(self, *arguments):
        # With no window manager, keys go to the window under the pointer.
        subprocess.run(["xdotool", "mousemove", "640", "200", *arguments], env=self.environment, check=True)

    def quit(self):
        self.xdotool("key", "Escape")
        faults = int(self.prints(r"swaps: \d+, faults: (\d+)")[1])
        assert self.process.wait(PATIENCE) == 0
        return faults

    def without_intro(self):
        self.edit("hotcue_arena/data/levels/pit.tmx", ' type="cue"', "")
        self.edit("hotcue_arena/data/rules.toml", "wave_pause = 1.6", "wave_pause = 0.0")


@pytest.fixture
def demo(need, display, tmp_path):
    need(find_spec("pygame") and shutil.which("xdotool"), "pygame-ce and xdotool")
    demo = Demo(tmp_path, display)
    yield demo
    if demo.process:
        demo.process.kill()
        demo.process.wait()


def test_live_grunts_take_an_edit_and_outlive_a_syntax_error(demo):
    demo.without_intro()
    demo.edit("hotcue_arena/data/actors/grunt.toml", "health = 30.0", "health = 30000.0")
    demo.edit("mods/grunt.py", "self.swings = 0", "self.swings = self.age = 0; print('born', api.me)")
    demo.edit("mods/grunt.py", "self.timer -= dt", "self.timer -= dt; self.age += 1")
    demo.start()
    grunt = re.escape(demo.prints("born (.*)")[1])
    demo.prints("born")
    demo.prints("born")
    assert not demo.count(MAGENTA)

    addition = f"print('new', self.api.me, self.age); self.api.tint('{MAGENTA}')"
    demo.edit("mods/grunt.py", "self.age += 1", f"self.age += 1; {addition}")
    assert int(demo.prints(f"new {grunt} (.*)")[1]) > 50
    assert len(re.findall(f"born {grunt}", "".join(demo.told))) == 1
    demo.shows(MAGENTA)
    demo.shows(GREEN, NOTICES)

    line = demo.edit("mods/grunt.py", "elif self.timer > 0:", "elif self.timer > 0")
    demo.prints(rf"grunt\.py, line {line}: SyntaxError")
    demo.shows(RED, NOTICES)
    demo.prints(f"new {grunt}")
    assert demo.quit() == 1


def test_the_intro_goes_on_into_lines_edited_in_mid_dialogue(demo):
    demo.edit(
        "hotcue_arena/body.py", "        return Talk(", "        print('says', text)\n        return Talk("
    )
    demo.start()
    demo.prints("says There you are")
    demo.shows(GOLD, SPEECH)
    demo.xdotool("key", "p")
    demo.edit(
        "mods/intro.py",
        'await api.say("Everything that comes through those doors is a short Python file.")',
        f'api.tint("{MAGENTA}")\n            await api.say("A new line.")',
    )
    demo.prints("swapped intro")
    demo.xdotool("key", "p", "Return")
    assert demo.prints("says (.*)")[1] == "A new line."
    demo.shows(MAGENTA, SPEECH)

    demo.xdotool("key", "Tab")
    demo.prints("says How hard")
    demo.xdotool("key", "Up", "Return")
    demo.prints("says Brave")
    assert demo.quit() == 0
    assert "".join(demo.told).count("There you are") == 1


def test_data_edits_show_at_once_and_a_typo_names_its_line(demo):
    data = "hotcue_arena/data"
    demo.without_intro()
    demo.edit(f"{data}/actors/grunt.toml", "health = 30.0", "health = 30000.0")
    demo.edit(f"{data}/actors/player.toml", "grace = 0.5", "armor = true")
    demo.start()

    demo.edit(f"{data}/actors/grunt.toml", RED, MAGENTA)
    demo.prints(r"reloaded .*actors/grunt \(color\)")
    demo.shows(MAGENTA)

    demo.edit(f"{data}/weapons.csv", "5,4,#4fe3ff", "5,12,#00ff01")
    demo.shows("#00ff01")

    orb = "#c58bff"
    assert not demo.count(orb)
    demo.edit(f"{data}/waves.csv", "2c,2,east,orb,2,1,3", "2c,1,east,orb,9,0,0")
    demo.shows(orb)

    corner, steel = np.s_[90:150, 1160:1220], "#34447c"
    assert demo.count(steel, corner) == 0
    demo.edit(f"{data}/levels/pit.tmx", 'x="880" y="120"', 'x="1110" y="12"')
    demo.shows(steel, corner)

    line = demo.edit(f"{data}/actors/grunt.toml", f'color = "{MAGENTA}"', 'colour = "#00ff02"')
    demo.prints(rf"grunt\.toml, line {line}: .*Did you mean 'color'")
    demo.shows(RED, NOTICES)
    demo.shows(MAGENTA)
    assert demo.quit() == 1


def test_keys_save_load_rewind_and_loop_and_the_recording_replays(demo, python):
    demo.without_intro()
    demo.edit("mods/grunt.py", "self.timer -= dt", "self.timer -= dt; print('at', self.api.time)")
    demo.start("--record", "game.replay")
    demo.xdotool("key", "F9")
    demo.prints("no quick-save yet")

    def now():
        return float(demo.prints("^at (.*)")[1])

    def goes_back():
        """The times before and after the next jump."""
        return next((before, after) for before, after in pairwise(iter(now, None)) if after < before)

    demo.xdotool("key", "F5")
    demo.prints("saved .*quicksave")
    after_save = now()
    demo.xdotool("key", "F9")
    demo.prints("loaded .*quicksave")
    assert now() == after_save

    demo.xdotool("key", "BackSpace")
    demo.prints("rewound")
    start = now()
    demo.until(lambda: now() > start + 0.2, "play to go on")
    demo.xdotool("key", "l")
    demo.shows(GOLD, np.s_[56:60])
    for _ in range(2):  # Its first lap begins from an older snapshot.
        goes_back()
    assert goes_back() == goes_back()
    assert demo.quit() == 0
    python("-m", "hotcue_host.cli", "replay", "game.replay", "--mods", "mods", **demo.environment)
